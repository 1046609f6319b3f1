"""A document as its reader sees it: paragraphs, blocks and tables of plain text."""

import itertools
from dataclasses import dataclass, field

from onrecord.text.words import Span
from onrecord.verify.spans import Form


@dataclass
class Printed:
    """Plain text, each character of which knows the stretch of the file that printed it."""

    characters: list[str] = field(default_factory=list)
    origins: list[Span] = field(default_factory=list)
    styled: list[tuple[int, int, Form]] = field(default_factory=list)  # stretches in italics or as code

    def __str__(self) -> str:
        return "".join(self.characters)

    def __len__(self) -> int:
        return len(self.characters)

    def add(self, text: str, origin: Span) -> None:
        """Adds text that one stretch printed. A run of spaces prints as one, and none opens a line."""
        for character in text:
            if character != " " or (self.characters and self.characters[-1] not in " \n"):
                self.characters.append(character)
                self.origins.append(origin)

    def copy(self, text: str, start: int, verbatim: bool = False) -> None:
        """Adds text that stands at this offset in the file. Unless `verbatim`, white space is one space."""
        if verbatim:
            self.characters += text
            self.origins += itertools.pairwise(range(start, start + len(text) + 1))
            return
        for at, character in enumerate(text, start):
            self.add(" " if character.isspace() else character, (at, at + 1))

    def to_file(self, start: int, end: int) -> Span:
        origins = self.origins[start:end] or [self.origins[min(start, len(self) - 1)]]
        return min(origins)[0], max(origins)[1]


@dataclass
class PrintedParagraph:
    text: Printed
    is_item: bool = False
    label: str = ""  # of an item in a list
    box: str | None = None  # the title of the box that it stands in, which may be empty
    is_heading: bool = False


@dataclass
class PrintedBlock:
    """A block quotation, a listing, or as Form.PARAGRAPH a stretch that the reader skipped."""

    text: Printed
    form: Form
    label: str = ""


@dataclass
class PrintedTable:
    """A cell that spans several columns stands in each of them, as the same object."""

    rows: list[list[Printed]]
    header_rows: int = 1
    caption: str = ""


Unit = PrintedParagraph | PrintedBlock | PrintedTable


class Printer:
    """Collects the units of a document, as a reader walks through it."""

    def __init__(self) -> None:
        self.units: list[Unit] = []
        self.out = Printed()  # the text that is being written
        self._outer: list[Printed] = []

    @property
    def is_inline(self) -> bool:
        """Whether all goes into one text: that of a cell, a label or a block."""
        return bool(self._outer)

    def open(self) -> None:
        """Starts a text of its own, which `close` gives."""
        self._outer.append(self.out)
        self.out = Printed()

    def close(self) -> Printed:
        text, self.out = self.out, self._outer.pop()
        return text

    def new_paragraph(self, origin: Span) -> None:
        if not self.is_inline:
            if str(self.out).strip():
                self.units.append(self.paragraph())
            self.out = Printed()
        elif self.out and self.out.characters[-1] != "\n":
            self.out.add("\n", origin)

    def paragraph(self) -> PrintedParagraph:
        """The unit for the paragraph that has just ended."""
        return PrintedParagraph(self.out)
