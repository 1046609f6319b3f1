"""Writes the repairs of `check --fix` into files, and touches nothing else in them."""

import bisect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from onrecord.base.project import write_atomically
from onrecord.text.words import Edit, applied
from onrecord.verify.ledger import Place


@dataclass(frozen=True)
class Fixed:
    place: Place
    changed: bool
    words: str  # the difference, or why it was left alone

    def __str__(self) -> str:
        return f"{self.place}: {'fixed' if self.changed else 'left alone'}: {self.words}"


# Takes a file's text, and gives the edits with the difference that they make, or no edits and the reason.
Repair = Callable[[str], tuple[Sequence[Edit], str]]


def apply_repairs(base: Path, repairs: Sequence[tuple[Place, Repair]]) -> list[Fixed]:
    """A file keeps its line endings and byte-order mark, and a symbolic link stays one."""
    results = []
    for file in dict.fromkeys(place.file for place, _ in repairs):
        own = [(place, repair) for place, repair in repairs if place.file == file]
        path = (base / file).resolve()
        try:
            original = path.read_bytes().decode("utf-8")
        except (UnicodeDecodeError, FileNotFoundError):
            results += [
                Fixed(place, False, "only a file that is saved as UTF-8 is changed") for place, _ in own
            ]
            continue
        text = re.sub(r"\A\ufeff", " ", re.sub(r"\r\n?", "\n", original))
        taken: list[Edit] = []
        for place, repair in own:
            edits, words = repair(text)
            if any(new.start <= old.end and old.start <= new.end for new in edits for old in taken):
                continue  # a snippet or a loop showed the same words twice
            taken += edits
            results.append(Fixed(place, bool(edits), words))
        if taken:
            write_atomically(path, _applied(original, taken).encode("utf-8"))
    return sorted(dict.fromkeys(results), key=lambda result: result.place)


def _applied(original: str, edits: list[Edit]) -> str:
    """The edits count each line ending as one character, and the original may have two."""
    doubled = [found.start() - count for count, found in enumerate(re.finditer("\r\n", original))]
    ending = "\r\n" if doubled else "\n"

    def at(index: int) -> int:
        return index + bisect.bisect_left(doubled, index)

    return applied(
        original, [Edit(at(start), at(end), text.replace("\n", ending)) for start, end, text in edits]
    )
