"""Says what a folder's files were made from, and whether they are still as they were written."""

import contextlib
import functools
import importlib.metadata
import json
import sys
from pathlib import Path

from onrecord.base.cache import code_version
from onrecord.publish.state import hash_of
from onrecord_mkdocs.pages.markup import environment
from onrecord_mkdocs.pages.writing import FileGroup, Stamps, stamp_of

_LIBRARIES = (
    "altair",
    "deflate",
    "jinja2",
    "markupsafe",
    "msgspec",
    "numpy",
    "pyarrow",
    "pydantic",
    "rapidfuzz",
    "regex",
    "vl-convert-python",
)


@functools.cache
def site_code_version() -> str:
    """Covers the code that makes pages and charts, and the libraries that it calls."""
    libraries = [importlib.metadata.version(name) for name in _LIBRARIES]
    own = code_version(), code_version(Path(__file__).parents[1])
    return hash_of([own, libraries, sys.version])


class GroupKeys:
    """Gives each group a key, which covers its basis, the code and the templates."""

    def __init__(self) -> None:
        loader = environment().loader
        assert loader is not None
        templates = [(name, loader.get_source(environment(), name)[0]) for name in loader.list_templates()]
        self._version = hash_of([site_code_version(), templates])

    def of(self, group: FileGroup) -> str:
        return hash_of([self._version, group.basis])


def listing_line(key: str, stamps: Stamps) -> bytes:
    return json.dumps([key, list(stamps), hash_of([key, stamps])]).encode() + b"\n"


class Listing:
    """Lists the files of each group, on a line each. A damaged line only has its group made again."""

    def __init__(self, path: Path) -> None:
        self._groups: dict[str, tuple[list[str], str]] = {}
        for line in path.read_bytes().splitlines() if path.is_file() else []:
            with contextlib.suppress(ValueError, TypeError):
                key, names, seal = json.loads(line)
                self._groups[key] = list(map(str, names)), seal

    def __contains__(self, key: str) -> bool:
        return key in self._groups

    def names(self) -> set[str]:
        return {name for names, _ in self._groups.values() for name in names}

    def verified(self, key: str, folder: Path) -> Stamps | None:
        """Gives a group's files, if the folder holds them unchanged."""
        names, seal = self._groups.get(key, ([], ""))
        try:
            stamps = {name: stamp_of(f"{folder}/{name}") for name in names}
        except OSError:
            return None
        return stamps if hash_of([key, stamps]) == seal else None
