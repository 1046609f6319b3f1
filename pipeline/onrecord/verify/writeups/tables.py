"""The cells of the tables on a Markdown page."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from onrecord.text.match import Span

_HEADER = re.compile(r"^.*\|.*\n(?=[ \t>]*\|?[ \t]*:?-+:?[ \t]*(?:[|+][ \t]*:?-+:?[ \t]*)*\|?[ \t]*$)", re.M)
_CELL = re.compile(r"(?:\\.|`[^`\n]*`|[^|\n])+|(?<=\|)(?=\|)")
_LINE = re.compile(r"^[ \t>]*(.*\S)", re.M)
_FIGURE = re.compile(r"[\W_]*(?:\d|$)")
_HTML = {
    tag: re.compile(rf"<{tag}\b[^<>]*>((?:(?!<{tag}\b).)*?)</{tag}>", re.DOTALL | re.I)
    for tag in ("table", "tr", "t[dh]")
}


@dataclass(frozen=True)
class TableSpans:
    span: Span
    rows: list[list[Span]]  # the header is first


def pipe_table(text: str, start: int, end: int) -> TableSpans | None:
    """The table with which a paragraph ends."""
    header = _HEADER.search(text, start, end)
    if header is None:
        return None
    lines = list(_LINE.finditer(text, header.start(), end))
    del lines[1]
    rows = [[cell.span() for cell in _CELL.finditer(text, *line.span(1))] for line in lines]
    return TableSpans((header.start(), end), rows)


def html_tables(text: str) -> Iterator[TableSpans]:
    for table in _HTML["table"].finditer(text):
        rows = [
            [cell.span(1) for cell in _HTML["t[dh]"].finditer(text, *row.span(1))]
            for row in _HTML["tr"].finditer(text, *table.span(1))
        ]
        if rows:
            yield TableSpans((table.start(1), table.end(1)), rows)


def row_label(cells: list[str]) -> str:
    """The cells that name a row: its first, and those in words that follow it before any figure does."""
    naming = itertools.takewhile(lambda cell: not _FIGURE.match(cell), cells[1:])
    return " | ".join(cell.strip("*_` ") for cell in [*cells[:1], *naming] if cell)
