"""Reads Typst. Nothing is evaluated: markup is set down as it prints, and strings in code are skipped."""

import re
from collections.abc import Iterator
from pathlib import Path

from onrecord.verify.spans import Form
from onrecord.verify.writeups.documents import Document, Includes, text_in, tree_of
from onrecord.verify.writeups.printed import Printed, PrintedBlock, PrintedParagraph, PrintedTable, Printer
from onrecord.verify.writeups.transcribing import find_in

_SHARED = r"""(?P<comment>(?<!:)//[^\n]*|/\*.*?\*/) | (?P<open>[\[({]) | (?P<close>[\])}])
    | (?P<fence>`{3,})(?:\w*[ \t]*\n)?(?P<listing>.*?)(?P=fence) | `(?P<raw>[^`]*)`"""
_MARKUP = re.compile(
    _SHARED
    + r"""| \\(?P<escaped>\S) | (?P<newline>\\) | ^[ \t]*=+[ ](?P<heading>)
    | (?P<paragraph>\n(?=[ \t]*(?:\n|[-+/][ ])))(?:[ \t]*[-+/][ ])?
    | \#(?P<statement>(?:set|show|let|import|include|if|for)\b) | \#(?P<call>[\w-]+(?:\.[\w-]+)*|(?=[({]))
    | (?P<unprinted><[\w:.-]+>|(?<!\w)@[\w:.-]*\w|\$|(?<![^\W_])[*_]|[*_](?![^\W_]))
    | (?P<symbol>---?|~|plus\.minus) | [^\W_]+ | .""",
    re.VERBOSE | re.DOTALL | re.M,
)
_CODE = re.compile(
    _SHARED
    + r"""| (?P<key>[\w-]+): | (?P<call>[\w.-]+)(?=[(\[]) | "(?P<string>(?:[^"\\]|\\.)*)" | \w+ | .""",
    re.VERBOSE | re.DOTALL,
)
_SYMBOLS = {"--": "–", "---": "—", "~": " ", "plus.minus": "±"}
_INLINE = re.compile(r"emph|strong|text|link|underline|highlight|smallcaps|sub|super|raw|box|table\.\w+")
_ARGUMENTS = re.compile(r"(?:\.[a-z-]+)?([(\[{])")  # of a function, or of a method on its result
_COLUMNS = re.compile(r"columns:\s*(?:(\d+)|\(([^()]*)\))")


def documents(path: Path) -> list[Document]:
    includes, found = Includes(path), [Document(path, text_in(path))]
    for document in found:
        reader = _Reader(document)
        find_in(document, reader.units, reader.pictures)
        for at, name in reader.included:
            file = (tree_of(path) if name.startswith("/") else document.path.parent) / name.lstrip("/")
            if included := includes.follow(document, at, name, [file]):
                found.append(included)
    return found


class _Reader(Printer):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self.pictures = 0
        self.included: list[tuple[int, str]] = []
        self._document, self._text, self._at = document, document.text, 0
        self._cells: list[Printed] | None = None  # of the table whose arguments are being read
        self._markup("")
        self.new_paragraph((0, 0))

    def _tokens(self, pattern: re.Pattern[str], closing: str) -> Iterator[re.Match[str]]:
        """The tokens up to the closing sign, but for comments and raw text, which are set down here."""
        start = self._at
        while token := pattern.match(self._text, self._at):
            if token[0] == closing:
                self._at += closing != "\n"
                return
            self._at = token.end()
            if token["listing"]:
                self.new_paragraph(token.span())
                self.units.append(PrintedBlock(listing := Printed(), Form.FENCE))
                listing.copy(token["listing"], token.start("listing"), verbatim=True)
            elif token["raw"]:
                self.out.styled.append((len(self.out), len(self.out) + len(token["raw"]), Form.CODE))
                self.out.copy(token["raw"], token.start("raw"), verbatim=True)
            elif not token["comment"]:
                yield token
        if closing.strip():
            message = f'the "{closing}" for this is missing, so the rest of the file may have been misread.'
            self._document.unread.append((start, message))

    def _markup(self, closing: str) -> None:
        for token in self._tokens(_MARKUP, closing):
            if token["paragraph"]:
                self.new_paragraph(token.span())
            elif token["heading"] is not None:
                self.new_paragraph(token.span())
                self.units.append(PrintedParagraph(self._content("\n"), is_heading=True))
            elif token["statement"]:
                self._code("\n", token["statement"])
            elif token["call"] is not None:
                self._call(token["call"])
            elif token["escaped"] or token["newline"] or token["symbol"]:
                self.out.add(token["escaped"] or _SYMBOLS.get(token[0], "\n"), token.span())
            elif not token["unprinted"]:
                self.out.copy(token[0], token.start())
                if token[0] == "[":  # a pair of brackets in markup prints as it is
                    self._markup("]")
                    self.out.copy("]", self._at - 1)

    def _content(self, closing: str = "]") -> Printed:
        self.open()
        self._markup(closing)
        return self.close()

    def _call(self, name: str) -> None:
        """Reads a function's arguments. Their content is set apart, unless it only changes the style."""
        start, outer, here = self._at, self._cells, (self._at, self._at)
        self.pictures += name == "image"
        if not (_INLINE.fullmatch(name) or name == "footnote") and self._text.startswith(("(", "["), start):
            self.new_paragraph(here)
        cells = self._cells = [] if name == "table" else outer if name.startswith("table.") else None
        while opening := _ARGUMENTS.match(self._text, self._at):
            self._at = opening.end()
            self._argument(opening[1], name)
        self._cells = outer
        if name == "table" and cells:
            columns = _COLUMNS.search(self._text, start, self._at)
            width = int(columns[1] or columns[2].strip(", \n").count(",") + 1) if columns else 1
            self.units.append(
                PrintedTable([cells[at : at + width] for at in range(0, len(cells), width or 1)])
            )

    def _argument(self, opening: str, function: str) -> None:
        if opening != "[":
            self._code(")" if opening == "(" else "}", function)
        elif self._cells is not None:
            self._cells.append(self._content())
        elif function == "quote":
            self.units.append(PrintedBlock(self._content(), Form.BLOCK))
        elif function == "footnote":
            self.units.append(PrintedParagraph(self._content()))
        else:
            self._markup("]")
            if not _INLINE.fullmatch(function):
                self.new_paragraph((self._at, self._at))

    def _code(self, closing: str, function: str) -> None:
        key = ""  # the name of the argument that is being read
        for token in self._tokens(_CODE, closing):
            key = token["key"] or ("" if token[0] == "," else key)
            if token["call"]:
                self._call(token["call"])
            elif token["open"]:
                self._argument(token["open"], "" if key else function)
            elif token["string"] and function == "include":
                self.included.append((token.start(), token["string"]))
            elif token["string"]:
                text = Printed()
                text.copy(token["string"], token.start("string"))
                if self._cells is not None and not key:
                    self._cells.append(text)
                else:
                    self.units.append(PrintedBlock(text, Form.PARAGRAPH))
