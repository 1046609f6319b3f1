"""Writes what a document prints as Markdown, each character of which knows where it came from."""

import re
from collections.abc import Sequence
from pathlib import Path

from onrecord.text.words import word_count
from onrecord.verify.spans import FEWEST_WORDS, Form
from onrecord.verify.writeups.documents import Document
from onrecord.verify.writeups.markdown import MarkdownPage
from onrecord.verify.writeups.marks import marked_spans
from onrecord.verify.writeups.printed import Printed, PrintedBlock, PrintedParagraph, PrintedTable, Unit
from onrecord.verify.writeups.unmarked import in_skipped

# What Markdown would take for its own signs.
_SIGNS = re.compile(
    r"[*`|\\]|(?<![^\W_])_|_(?![^\W_])|<(?=[A-Za-z/!])|&(?=#?\w+;)|(?<=\])[(:]|\{(?=[:#. ])"
    r"|^[>#]|^[-=~!?](?=[-=~!?])",
    re.M,
)
_STYLES = {Form.ITALICS: ("<em>", "</em>"), Form.CODE: ("`", "`")}
_TAG = re.compile(r"(\w+(?: \w+){0,2}) ?[—–:] ?(?=\S)")
_NAMES_A_ROW = re.compile(r"(?=.*[^\W\d]{2})[^“”\"]{1,40}")


def find_in(document: Document, units: Sequence[Unit], pictures: int = 0) -> None:
    """Adds to a document the quotations and numbers of what it prints."""
    copy = _MarkdownCopy()
    for unit in units:
        if isinstance(unit, PrintedBlock) and unit.form is Form.PARAGRAPH:
            document.add(in_skipped(str(unit.text), 0, len(unit.text)), unit.text.to_file)
        else:
            copy.write(unit)
    document.add(MarkdownPage(str(copy.text), captions=copy.captions).found, copy.text.to_file)
    document.found.pictures = pictures


def extracted(path: Path, units: Sequence[Unit], pictures: int, paged: bool = False) -> Document:
    """A document for a file that is not text. Each paragraph and each row gets a line, for FILE:LINE.

    `paged` says that the origin of each character is its page.
    """
    characters: list[str] = []
    pages: list[int] = []
    for unit in units:
        for row in unit.rows if isinstance(unit, PrintedTable) else [[unit.text]]:
            for text in {id(cell): cell for cell in row if str(cell).strip()}.values():
                pages += (page for page, _ in (*text.origins, text.origins[-1]))
                text.origins = [(at, at + 1) for at in range(len(characters), len(characters) + len(text))]
                characters += str(text).replace("\n", " ") + "\t"
            characters[-1:] = "\n" * bool(characters)
    document = Document(path, "".join(characters), editable=False, pages=pages if paged else [])
    find_in(document, units, pictures)
    return document


class _MarkdownCopy:
    def __init__(self) -> None:
        self.text = Printed()
        self.captions: dict[int, str] = {}  # by the offset at which each table starts
        self._origin = (0, 0)
        self._box: str | None = None

    def write(self, unit: Unit) -> None:
        if isinstance(unit, PrintedTable):
            self._table(unit)
        elif words := str(unit.text).rstrip():
            self._origin = unit.text.origins[0]
            if isinstance(unit, PrintedBlock):
                self._block(unit, words)
            else:
                self._paragraph(unit, words)
        self._write("\n\n")

    def _write(self, text: str) -> None:
        self.text.characters += text
        self.text.origins += [self._origin] * len(text)

    def _write_plain(self, words: str) -> None:
        self._write(_SIGNS.sub(lambda sign: f"&#{ord(sign[0])};", " ".join(words.split())))

    def _copy(self, text: Printed, start: int, end: int, line_break: str, styled: bool = True) -> None:
        words = str(text)
        changed = {sign.start(): f"&#{ord(sign[0])};" for sign in _SIGNS.finditer(words, start, end)}
        changed |= {at: line_break for at in range(start, end) if words[at] == "\n"}
        quoted, done = marked_spans(words) if styled and text.styled else [], start
        for first, last, form in sorted(text.styled) if styled else []:
            is_free = not any(a < last and first < b for a, b in quoted) and "`" not in words[first:last]
            is_short = form is Form.ITALICS and word_count(words[first:last]) < FEWEST_WORDS
            if done <= first < last <= end and is_free and not is_short:
                if form is Form.CODE and not re.search(r"[|\n]", words[first:last]):
                    changed |= dict(enumerate(words[first:last], first))
                changed[first] = _STYLES[form][0] + changed.get(first, words[first])
                changed[last - 1] = changed.get(last - 1, words[last - 1]) + _STYLES[form][1]
                done = last
        for at in [*sorted(changed), end]:
            self.text.characters += words[start:at]
            self.text.origins += text.origins[start:at]
            if end:
                self._origin = text.origins[min(at, end - 1)]
            self._write(changed.get(at, ""))
            start = at + 1

    def _paragraph(self, paragraph: PrintedParagraph, words: str) -> None:
        """A box's title is a lead-in, which holds for the items of a list that follows it."""
        text, start, label = paragraph.text, 0, paragraph.label.rstrip(": \n")
        if paragraph.box and paragraph.box != self._box:
            self._lead_in(paragraph.box)
        self._box = paragraph.box
        if paragraph.is_heading:
            self._write("# ")
        elif paragraph.is_item or paragraph.box is not None:
            self._write("- ")
        if label:
            # A few words in a style of their own, as in `\textsc{wrong} --- ...`, are the author's tag.
            tag = _TAG.match(words)
            if tag and text.origins[tag.end(1) - 1][1] < text.origins[tag.end(1)][0]:
                start, label = tag.end(), f"{label} ({tag[1]})"
            self._write("**")
            self._write_plain(label)
            self._write(":** ")
        self._copy(text, start, len(words), " " if paragraph.is_heading or label else "\n")

    def _lead_in(self, words: str) -> None:
        self._write_plain(words.rstrip(": "))
        self._write(":\n\n")

    def _block(self, block: PrintedBlock, words: str) -> None:
        if block.label:
            self._lead_in(block.label)
        if block.form is Form.BLOCK:
            self._write("> ")
            self._copy(block.text, 0, len(words), "\n> ", styled=False)
            self._write("\n\n<!---->")  # so that it does not run into a block that follows
            return
        fence = "~" * max(3, words.count("~") + 1)
        self._write(f"{fence}\n")
        self.text.characters += words
        self.text.origins += block.text.origins[: len(words)]
        self._write(f"\n{fence}")

    def _table(self, table: PrintedTable) -> None:
        rows = [row for row in table.rows if any(str(cell).strip() for cell in row)]
        if not rows:
            return
        self.captions[len(self.text)] = " ".join(table.caption.split())
        header_rows = table.header_rows if 0 < table.header_rows < min(len(rows), 4) else 1
        for column in range(max(map(len, rows))):
            self._write("|")
            for cell in (row[column] for row in rows[:header_rows] if column < len(row)):
                self._write(" ")
                self._copy(cell, 0, len(cell), " ")
        self._write("|\n" + "|---" * max(map(len, rows)) + "|")
        above = Printed()
        for row in rows[header_rows:]:
            # A label that spans several rows is typed in the first of them only.
            if str(row[0]).strip() or not _NAMES_A_ROW.fullmatch(str(above)):
                above = row[0]
            self._write("\n")
            for before, cell in zip([None, *row], [above, *row[1:]], strict=False):
                self._write("| ")
                self._copy(cell, 0, 0 if cell is before else len(cell), " ")
            self._write("|")
