"""Writes a typeset LaTeX file as Markdown, each character of which knows where it came from."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace

from onrecord.verify.spans import Form, Found
from onrecord.verify.writeups import markdown
from onrecord.verify.writeups.latex.printed import Block, Paragraph, Printed, Table, Unit
from onrecord.verify.writeups.marks import marked

# What Markdown would take for its own signs.
_SIGNS = re.compile(
    r"[*`|\\]|(?<![^\W_])_|_(?![^\W_])|<(?=[A-Za-z/!])|&(?=#?\w+;)|(?<=\])[(:]|\{(?=[:#. ])"
    r"|^[>#]|^[-=~!?](?=[-=~!?])",
    re.M,
)
_STYLES = {Form.ITALICS: ("<em>", "</em>"), Form.CODE: ("`", "`")}
_LABEL = re.compile(r"^[^\W\d][^:\n“”\"]{0,40}:\s", re.M)
_TAG = re.compile(r"(\w+(?: \w+){0,2}) ?[—–:] ?(?=\S)")
_NAMES_A_ROW = re.compile(r"(?=.*[^\W\d]{2})[^“”\"]{1,40}")


class Transcript:
    def __init__(self, units: Sequence[Unit]) -> None:
        self.text = Printed()
        self._origin = (0, 0)
        self._captions: list[tuple[range, str]] = []
        self._box: str | None = None
        self._write("\n")  # so that nothing is taken for front matter
        for unit in units:
            if isinstance(unit, Table):
                self._table(unit)
            elif isinstance(unit, Block):
                self._block(unit)
            else:
                self._paragraph(unit)
            self._write("\n\n")

    def found(self) -> Found:
        """A table's caption says what its numbers are, as a heading does."""
        found = markdown.find(str(self.text))
        for index, number in enumerate(found.numbers):
            if caption := next((words for table, words in self._captions if number.start in table), ""):
                found.numbers[index] = replace(number, heading=f"{number.heading}. {caption}")
        return found

    def _write(self, text: str) -> None:
        self.text.characters += text
        self.text.origins += [self._origin] * len(text)

    def _write_plain(self, words: str) -> None:
        self._write(_SIGNS.sub(lambda sign: f"&#{ord(sign[0])};", " ".join(words.split())))

    def _copy(self, text: Printed, start: int, end: int, line_break: str, styled: bool = True) -> None:
        words = str(text)
        signs = {sign.start() for sign in _SIGNS.finditer(words, start, end)}
        opening, closing, done = {}, {}, start
        quoted = marked(words) if styled and text.styled else []
        for first, last, form in sorted(text.styled) if styled else []:
            is_free = not any(a < last and first < b for a, b in quoted) and "`" not in words[first:last]
            if done <= first < last <= end and is_free:
                opening[first], closing[last - 1] = _STYLES[form]
                done = last
                if form is Form.CODE and "|" not in words[first:last]:
                    signs -= set(range(first, last))
        for at in range(start, end):
            self._origin = text.origins[at]
            character = f"&#{ord(words[at])};" if at in signs else words[at]
            self._write(opening.get(at, "") + character.replace("\n", line_break) + closing.get(at, ""))

    def _paragraph(self, paragraph: Paragraph) -> None:
        text, words = paragraph.text, str(paragraph.text).rstrip()
        if not words:
            return
        self._origin = text.origins[0]
        if paragraph.box and paragraph.box != self._box:
            self._lead_in(paragraph.box)
        self._box = paragraph.box
        if paragraph.is_heading:
            self._write("# ")
            self._copy(text, 0, len(words), " ")
        elif paragraph.box is not None:
            turns = sorted({0, *(label.start() for label in _LABEL.finditer(words)), len(words)})
            for start, end in itertools.pairwise(turns):
                label = _LABEL.match(words, start, end)
                self._item(text, label.end() if label else start, end, label[0] if label else paragraph.label)
        elif paragraph.label:
            self._item(text, 0, len(words), paragraph.label)
        else:
            self._write("- " if paragraph.is_item else "")
            self._copy(text, 0, len(words), "\n")

    def _lead_in(self, words: str) -> None:
        self._write_plain(words.rstrip(": "))
        self._write(":\n\n")

    def _item(self, text: Printed, start: int, end: int, label: str) -> None:
        """Words with a speaker's label, or in a box, may be a quotation though they have no marks."""
        # A few words in a style of their own, as in `\textsc{wrong} --- ...`, are the author's tag.
        tag = _TAG.match(str(text), start, end)
        if tag and text.origins[tag.end(1) - 1][1] < text.origins[tag.end(1)][0]:
            start, label = tag.end(), f"{label.rstrip(': ')} ({tag[1]})".strip()
        self._write("- ")
        if label:
            self._write("**")
            self._write_plain(label.rstrip(": \n"))
            self._write(":** ")
        words = str(text)[start:end].rstrip()
        in_marks = sum(last - first for first, last in marked(words))
        if in_marks > len(words) / 4:
            self._copy(text, start, start + len(words), " ")
        else:
            self._write("<em>")
            self._copy(text, start, start + len(words), " ", styled=False)
            self._write("</em>")
        self._write("\n\n")

    def _block(self, block: Block) -> None:
        text, words = block.text, str(block.text).rstrip()
        if not words:
            return
        self._origin = text.origins[0]
        if block.label:
            self._lead_in(block.label)
        if block.form is Form.BLOCK:
            self._write("> ")
            self._copy(text, 0, len(words), "\n> ", styled=False)
            self._write("\n\n<!---->")  # so that it does not run into a block that follows
            return
        fence = "~" * max(3, words.count("~") + 1)
        self._write(f"{fence}\n")
        self.text.characters += words
        self.text.origins += text.origins[: len(words)]
        self._write(f"\n{fence}")

    def _table(self, table: Table) -> None:
        start = len(self.text)
        self._origin = table.origin
        for name in table.header:
            self._write("| ")
            self._write_plain(name)
        self._write("|\n" + "|---" * len(table.header) + "|")
        above = Printed()
        for first, *rest in table.rows:
            # A label that spans several rows is typed in the first of them only.
            if str(first).strip() or not _NAMES_A_ROW.fullmatch(str(above)):
                above = first
            self._write("\n")
            for cell in (above, *rest):
                self._write("| ")
                self._copy(cell, 0, len(cell), " ")
            self._write("|")
        self._captions.append((range(start, len(self.text)), table.caption))
