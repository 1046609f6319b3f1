"""One file of a write-up, with what was found in it."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from onrecord.base.files import read_text
from onrecord.text.match import Span
from onrecord.verify.spans import Found, Quoted


@dataclass
class Document:
    path: Path
    text: str  # the whole file, to which all offsets refer
    found: Found = field(default_factory=Found)
    # What it reads in and could not be checked: the offset of each, and a sentence that says so.
    unread: list[tuple[int, str]] = field(default_factory=list)

    def lacks(self, at: int, name: str) -> None:
        self.unread.append(
            (at, f'"{name}" is read in here, but there is no such file, so it was not checked.')
        )

    def add(self, found: Found, in_file: Callable[[int, int], Span]) -> None:
        """Takes what was found in some decoded text. `in_file` leads from its offsets to the file's."""

        def moved(span: Quoted) -> Quoted:
            start, end = in_file(span.start, span.end)
            # As typed is a reading too, since a model may itself have written what looks like an escape.
            span = replace(span, readings=(*span.readings, self.text[start:end]))
            return replace(
                span, start=start, end=end, splits=tuple(tuple(map(moved, s)) for s in span.splits)
            )

        self.found.quoted += map(moved, found.quoted)
        self.found.numbers += (number.moved(in_file) for number in found.numbers)


def text_in(path: Path) -> str:
    return re.sub(r"\r\n?", "\n", read_text(path))
