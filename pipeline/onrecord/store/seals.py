"""A seal says how a finished journal file ends, so that a cut or a deletion shows."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from onrecord.base.project import write_atomically


@dataclass(frozen=True)
class Seal:
    lines: int
    sha256: str  # of the last line, which covers all before it
    recovered: bool = False  # a later run sealed the file, after its writer died
    format: int = 1  # of the seal itself, and not of its file

    def encode(self) -> bytes:
        return (json.dumps(asdict(self)) + "\n").encode("ascii")


def seal_path(journal_file: Path) -> Path:
    """Seals lie outside journal/, so that they outlive it."""
    return journal_file.parent.parent / "seals" / f"{journal_file.stem}.json"


def write_seal(journal_file: Path, seal: Seal) -> None:
    write_atomically(seal_path(journal_file), seal.encode())


def read_seal(journal_file: Path) -> Seal | None:
    """Raises ValueError if the seal is damaged."""
    path = seal_path(journal_file)
    if not path.is_file():
        return None
    try:
        seal = Seal(**json.loads(path.read_bytes()))
    except TypeError as error:
        raise ValueError(error) from None
    if not isinstance(seal.lines, int) or not isinstance(seal.sha256, str):
        raise ValueError("wrong types")
    return seal
