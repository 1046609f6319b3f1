"""Writes rendered files into a folder, and never replaces or deletes a file that `render` did not write."""

import contextlib
import hashlib
import json
import shutil
from collections.abc import Mapping
from pathlib import Path

from onrecord.base.errors import UserError, listed
from onrecord.base.project import write_atomically

_LISTING = ".onrecord-rendered"  # the hash of each file that was written here


def write_rendered(folder: Path, files: Mapping[str, bytes | Path], replaces_all: bool) -> None:
    """Each file is given by its content or by a copy. `replaces_all` deletes those of earlier renderings."""
    earlier = _read_listing(folder)
    hashes = {name: _hash(_content(source)) for name, source in files.items()}
    present = {name: _hash_at(folder / name) for name in {*hashes, *earlier}}
    foreign = [
        name for name in sorted(hashes) if present[name] not in (None, hashes[name], earlier.get(name))
    ]
    if foreign:
        raise UserError(
            f"this would replace {listed(foreign)}, which `render` did not write, or which you have changed "
            "since. Move that away or choose another --output. Nothing was written.",
            folder,
        )
    for name, source in files.items():
        if present[name] == hashes[name]:
            continue
        if isinstance(source, bytes):
            write_atomically(folder / name, source)
        else:  # one of a whole site's many files, which would take long to sync one by one
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / name)
    if replaces_all:
        for name in earlier.keys() - hashes.keys():
            if present[name] == earlier.pop(name):
                (folder / name).unlink()
    write_atomically(folder / _LISTING, json.dumps(earlier | hashes, indent=0, sort_keys=True).encode())


def _read_listing(folder: Path) -> dict[str, str]:
    with contextlib.suppress(OSError, ValueError, AttributeError):
        listing = json.loads((folder / _LISTING).read_bytes())
        inside = folder.resolve()
        return {
            name: digest for name, digest in listing.items() if inside in (folder / name).resolve().parents
        }
    return {}


def _content(source: bytes | Path) -> bytes:
    return source if isinstance(source, bytes) else source.read_bytes()


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _hash_at(path: Path) -> str | None:
    """None where nothing stands. A folder in a file's place is never ours."""
    if path.is_file():
        return _hash(path.read_bytes())
    return "folder" if path.exists() else None
