"""A LaTeX document as its reader sees it: paragraphs, blocks and tables of plain text."""

from __future__ import annotations

from dataclasses import dataclass, field

from onrecord.verify.spans import Form


@dataclass
class Printed:
    """Plain text, each character of which knows the stretch of the file that printed it."""

    characters: list[str] = field(default_factory=list)
    origins: list[tuple[int, int]] = field(default_factory=list)
    styled: list[tuple[int, int, Form]] = field(default_factory=list)

    def __str__(self) -> str:
        return "".join(self.characters)

    def __len__(self) -> int:
        return len(self.characters)

    def add(self, text: str, origin: tuple[int, int]) -> None:
        """As in TeX, a run of spaces prints as one, and none opens a line."""
        for character in text:
            if character != " " or (self.characters and self.characters[-1] not in " \n"):
                self.characters.append(character)
                self.origins.append(origin)

    def in_file(self, start: int, end: int) -> tuple[int, int]:
        origins = self.origins[start:end] or [self.origins[min(start, len(self) - 1)]]
        return min(first for first, _ in origins), max(last for _, last in origins)


@dataclass
class Paragraph:
    text: Printed
    is_item: bool = False
    label: str = ""  # of its \item
    box: str | None = None  # the title of the box that it stands in, which may be empty
    is_heading: bool = False


@dataclass
class Block:
    """A quote environment, or a verbatim one."""

    text: Printed
    form: Form
    label: str = ""


@dataclass
class Table:
    header: list[str]
    rows: list[list[Printed]]
    origin: tuple[int, int]
    caption: str = ""


Unit = Paragraph | Block | Table
