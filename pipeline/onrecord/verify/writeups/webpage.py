"""Reads HTML."""

import html
import re
from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple

from onrecord.text.words import Span
from onrecord.verify.spans import Form
from onrecord.verify.writeups.documents import Document, text_in
from onrecord.verify.writeups.printed import Printed, PrintedBlock, PrintedParagraph, PrintedTable, Printer
from onrecord.verify.writeups.transcribing import find_in

_BLOCKS = re.compile(
    r"h[1-6r]|[oud]l|li|d[td]|p|pre|div|blockquote|section|article|aside|header|footer|main|nav|body|title"
    r"|figure|(?:fig)?caption|details|summary|table|t[rdh]|textarea"
)
# Elements whose text is a unit of its own, and the form of that unit if it is a block.
_APART = re.compile(r"h[1-6]|t[dh]|caption|blockquote|pre|script|style|svg|annotation")
_MATTERS = re.compile(rf"{_APART.pattern}|table|thead|tr|q")
_FORMS = {"blockquote": Form.BLOCK, "pre": Form.FENCE, "script": Form.PARAGRAPH, "svg": Form.PARAGRAPH}
_STYLES = dict.fromkeys(("em", "i", "b", "strong", "mark", "span"), Form.ITALICS) | {"code": Form.CODE}
_PIECE = re.compile(r"(?P<entity>&#?\w+;?)|[^&]+|&")
_MOST_COLUMNS = 100


def documents(path: Path) -> list[Document]:
    document = Document(path, text_in(path))
    page = HtmlReader(document.text)
    find_in(document, page.printer.units, page.pictures)
    return [document]


class _Element(NamedTuple):
    tag: str
    out: Printed  # the text in which it starts
    start: int
    columns: int


class HtmlReader(HTMLParser):
    """Sets down what a page prints. Comments are left out."""

    def __init__(self, markup: str) -> None:
        super().__init__(convert_charrefs=False)
        self.printer, self.pictures = Printer(), 0
        self._markup = markup
        self._line_starts = [0, *(found.end() for found in re.finditer("\n", markup))]
        self._open: list[_Element] = []
        self._tables: list[PrintedTable] = []
        self.feed(markup)
        self.close()
        self._close_from(0)
        self.printer.new_paragraph(self._here)

    @property
    def _here(self) -> Span:
        line, column = self.getpos()
        return (self._line_starts[line - 1] + column,) * 2

    def _is_within(self, *tags: str) -> bool:
        return any(element.tag in tags for element in self._open)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        printer, given = self.printer, {name: value or "" for name, value in attrs}
        if tag in ("tr", "td", "th"):  # their end tags may be left out
            self._close(("tr",) if tag == "tr" else ("td", "th"))
        if _BLOCKS.fullmatch(tag):
            printer.new_paragraph(self._here)
        self.pictures += tag in ("img", "svg", "canvas", "video", "iframe")
        for name in ("alt", "title"):
            if given.get(name):
                printer.units.append(PrintedBlock(text := Printed(), Form.PARAGRAPH))
                text.add(given[name], self._here)
        is_attribution = tag in ("cite", "footer") and self._is_within("blockquote")
        signs = {"br": "\n", "q": "“", "sup": "^"}
        printer.out.add("\n— " if is_attribution else signs.get(tag, ""), self._here)
        if tag == "table":
            self._tables.append(PrintedTable([]))
        elif tag == "tr" and self._tables:
            self._tables[-1].rows.append([])
            if self._is_within("thead"):
                self._tables[-1].header_rows = len(self._tables[-1].rows)
        if _MATTERS.fullmatch(tag) or tag in _STYLES:
            span = given.get("colspan", "")
            columns = min(int(span[:3]), _MOST_COLUMNS) if span.isdecimal() else 1
            self._open.append(_Element(tag, printer.out, len(printer.out), columns))
        if _APART.fullmatch(tag):
            printer.open()

    def handle_endtag(self, tag: str) -> None:
        self._close((tag,))
        if _BLOCKS.fullmatch(tag):
            self.printer.new_paragraph(self._here)

    def handle_data(self, data: str) -> None:
        self.printer.out.copy(data, self._here[0], verbatim=self._is_within("pre"))

    def handle_entityref(self, name: str) -> None:
        entity = _PIECE.match(self._markup, self._here[0])
        assert entity is not None
        self.printer.out.add(html.unescape(entity[0]).replace("\xa0", " "), entity.span())

    handle_charref = handle_entityref

    def _close(self, tags: tuple[str, ...]) -> None:
        """Closes the innermost of these elements within the present table, and all that is open in it."""
        for index in reversed(range(len(self._open))):
            if self._open[index].tag in tags:
                return self._close_from(index)
            if self._open[index].tag == "table":
                return None
        return None

    def _close_from(self, index: int) -> None:
        printer = self.printer
        while len(self._open) > index:
            element = self._open.pop()
            if _APART.fullmatch(element.tag):
                self._set_apart(element, printer.close())
            elif element.tag == "table":
                printer.units.append(self._tables.pop())
            elif element.tag == "q":
                printer.out.add("”", self._here)
            elif element.tag in _STYLES and element.out is printer.out:
                printer.out.styled.append((element.start, len(printer.out), _STYLES[element.tag]))

    def _set_apart(self, element: _Element, text: Printed) -> None:
        tag, table = element.tag, self._tables[-1] if self._tables else None
        if tag in ("td", "th") and table and table.rows:
            table.rows[-1] += [text] * element.columns
        elif tag in _FORMS:
            self.printer.units.append(PrintedBlock(text, _FORMS[tag]))
        elif tag not in ("style", "annotation"):
            self.printer.units.append(PrintedParagraph(text, is_heading=tag.startswith("h")))
            if tag == "caption" and table:
                table.caption = str(text)
