"""One file of a write-up, with what was found in it, and the files that it may include."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from onrecord.base.files import read_text
from onrecord.verify.spans import Form, Quoted, Spans, ToFile

_OPENING_WORDS = 6


@dataclass
class Document:
    path: Path
    # What all offsets refer to: the whole file or, for Word and PDF, its text with a paragraph to a line.
    text: str
    found: Spans = field(default_factory=Spans)
    # What could not be checked: the offset of each such thing, and a sentence that says so.
    unread: list[tuple[int, str]] = field(default_factory=list)
    editable: bool = True  # whether `text` is the file's own, so that a repair may be written to it
    pages: list[int] = field(default_factory=list)  # in a PDF, the page of each character

    def where(self, at: int) -> str:
        """How a reader finds this offset in a file that has no lines. Empty for any other file."""
        if self.editable:
            return ""
        start = self.text.rfind("\n", 0, at) + 1
        words = self.text[start : self.text.find("\n", at)].split()
        opening = " ".join(words[:_OPENING_WORDS]) + ("…" if words[_OPENING_WORDS:] else "")
        number = self.text.count("\n", 0, start) + 1
        return f"page {self.pages[at]}, “{opening}”" if self.pages else f"paragraph {number}, “{opening}”"

    def add(self, found: Spans, to_file: ToFile) -> None:
        """Takes what was found in some decoded text. `to_file` leads from its offsets to the file's."""

        def moved(span: Quoted) -> Quoted:
            start, end = to_file(span.start, span.end)
            readings = span.readings
            # As typed is a reading too, since a model may itself have written what looks like an escape.
            if span.form is not Form.PARAGRAPH and self.text[start:end] != span.text:
                readings += (self.text[start:end],)
            splits = tuple(tuple(map(moved, split)) for split in span.splits)
            strings = tuple(map(moved, span.strings))
            return replace(span, start=start, end=end, readings=readings, splits=splits, strings=strings)

        self.found.quoted += map(moved, found.quoted)
        self.found.quoted.sort(key=lambda span: span.start)
        self.found.numbers += (number.moved(to_file) for number in found.numbers)
        self.found.pictures += found.pictures


class Includes:
    """Finds the files that a write-up includes. It gives each once, and none from outside its tree."""

    def __init__(self, main: Path) -> None:
        self._root = tree_of(main)
        self._seen = {main.resolve()}

    def follow(self, within: Document, at: int, name: str, paths: Iterable[Path]) -> Document | None:
        """Reads the first of the paths that is a file. If it cannot, it notes why in `within`."""
        files = [path for path in paths if os.path.isfile(path)]  # noqa: PTH113 - a name may be too long
        file = next((file for file in files if file.resolve().is_relative_to(self._root)), None)
        if file is None:
            reason = (
                "it lies outside the write-up's repository or folder" if files else "there is no such file"
            )
            within.unread.append((at, f'"{name}" is read in here, but {reason}, so it was not checked.'))
        if file is None or file.resolve() in self._seen:
            return None
        self._seen.add(file.resolve())
        return Document(file, text_in(file))


def tree_of(path: Path) -> Path:
    """The repository or project in which a file stands, or else its own folder."""
    folders = path.resolve().parents
    marks = (".git", "mkdocs.yml", "_quarto.yml")
    return next((folder for folder in folders if any((folder / mark).exists() for mark in marks)), folders[0])


def text_in(path: Path) -> str:
    return re.sub(r"\r\n?", "\n", read_text(path))
