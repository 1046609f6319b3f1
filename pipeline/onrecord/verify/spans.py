"""What a finder reports of a write-up: its quoted spans and typed numbers, with no verdict yet.

`start` and `end` are offsets into the text that the finder was given.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum


class Form(StrEnum):
    """How a span is set off from the author's own words."""

    BLOCK = "block"
    MARKS = "marks"
    ITALICS = "italics"
    CODE = "code"
    FENCE = "fence"
    CELL = "cell"
    UNPAIRED = "unpaired"  # after a quotation mark that is never closed, or that is spaced oddly
    TURN = "turn"  # the rest of a line that opens with a speaker's label
    MACRO = "macro"

    @property
    def declared(self) -> bool:
        """Whether the form says that this is a quotation. Any other counts only if it is from the runs."""
        return self in (Form.BLOCK, Form.MARKS, Form.MACRO)


@dataclass(frozen=True, eq=False)
class Quoted:
    """Words that may be a quotation. Its offsets leave out the marks and the speaker's label."""

    start: int
    end: int
    text: str  # as a reader sees it, with the file's own escapes and tags undone
    form: Form
    # Other spellings that are tried too, such as the words with their escapes left in.
    readings: tuple[str, ...] = ()
    # A speaker's label, and an attribution line. Both say outright who spoke.
    label: str = ""
    attribution: str = ""
    # The author's own words that follow a marked span in a block.
    comment: str = ""
    # The words round it that may name a model, nearest first: its sentence or lead-in, its column's
    # header, its row, and its heading.
    around: tuple[str, ...] = ()
    # The part of its sentence that stands before it. None for a block, which all of its lead-in does.
    before: str | None = None
    # Its paragraph or whole lead-in. A model that is named there may have spoken, whatever the heading says.
    paragraph: str = ""
    # Ways to take it apart if it is not found whole, coarsest first: a block's turns, or the marked
    # spans within a cell.
    splits: tuple[tuple[Quoted, ...], ...] = ()
    # A code fence's string literals. They are judged only if the fence as a whole is near nothing.
    strings: tuple[Quoted, ...] = ()
    # The source of a quotation that the author has marked as from elsewhere.
    external: str | None = None

    def with_parts(self) -> Iterator[Quoted]:
        yield self
        yield from self.strings
        for split in self.splits:
            for part in split:
                yield from part.with_parts()


@dataclass(frozen=True, eq=False)
class Typed:
    """A result that was typed by hand, such as 69%, 11/16 or p < 0.05."""

    start: int
    end: int
    text: str
    sentence: str = ""
    at: int = 0  # where it starts in its sentence
    row: str = ""  # in a table, the cells that name its row
    column: str = ""  # in a table, its column's header
    heading: str = ""


@dataclass
class Found:
    """Each list is in the order of the text."""

    quoted: list[Quoted] = field(default_factory=list)
    numbers: list[Typed] = field(default_factory=list)
