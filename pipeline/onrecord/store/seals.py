"""A seal says how a finished journal file ends, so that a cut or a deletion shows."""

import json
from pathlib import Path

import msgspec

from onrecord.base.project import write_atomically


class Seal(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    lines: int
    sha256: str  # of the last line, which covers all before it
    recovered: bool = False  # a later run sealed the file, after its writer died
    format: int = 1  # of the seal itself, and not of its file

    def encode(self) -> bytes:
        return (json.dumps(msgspec.structs.asdict(self)) + "\n").encode("ascii")


def seal_path(journal_file: Path) -> Path:
    """The path of a file's seal. Seals lie outside journal/, so that they outlive it."""
    return journal_file.parent.parent / "seals" / f"{journal_file.stem}.json"


def write_seal(journal_file: Path, seal: Seal) -> None:
    write_atomically(seal_path(journal_file), seal.encode())


def read_seal(journal_file: Path) -> Seal | None:
    """Reads a file's seal, if it has one. Raises ValueError if the seal is damaged."""
    path = seal_path(journal_file)
    return msgspec.convert(json.loads(path.read_bytes()), Seal) if path.is_file() else None
