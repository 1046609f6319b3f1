"""Walks a parsed LaTeX file and sets down what it prints."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from pylatexenc import latexwalker as tex
from pylatexenc.latex2text import LatexNodes2Text
from pylatexenc.macrospec import EnvironmentSpec, MacroSpec

from onrecord.verify.spans import Form
from onrecord.verify.writeups.documents import Document
from onrecord.verify.writeups.latex import vocabulary
from onrecord.verify.writeups.latex.definitions import Definitions
from onrecord.verify.writeups.printed import Printed, PrintedBlock, PrintedParagraph, PrintedTable, Printer

Node = Any  # pylatexenc has no type annotations
_LIGATURES = {"``": "“", "''": "”", "--": "–", "---": "—", "~": " ", "!`": "!‘", "?`": "?‘", "&": " "}
_PIECE = re.compile(r"(?P<paragraph>\s*\n[ \t\r]*\n\s*)|(?P<space>\s+)|#(?P<argument>\d)|.", re.DOTALL)
_TITLE = re.compile(r"title\s*=\s*([^=]*?)(?:,[\w ]+(?:=.*)?)?$")
_VERBATIM_OPTIONS = re.compile(r"(?:\[[^\]]*\]|\{[^\n]*\})*[ \t\r]*\n?")
_HEADING = re.compile(r"^\\(?:(?:sub)*section|end\{document)\b", re.M)
_LONGEST_SETTING = 20  # characters. A longer argument that does not print may hold words
_DEEPEST_MACRO = 8
_MOST_EXPANSIONS = 2_000  # within one use of a macro


class _Call(NamedTuple):
    """A macro of the author's that is being expanded."""

    arguments: Sequence[Sequence[Node]]
    origin: tuple[int, int]
    outer: _Call | None
    depth: int


def macro_arguments(node: Node) -> list[list[Node]]:
    """An optional argument that is not given is an empty list."""
    given = node.nodeargd.argnlist if node.nodeargd else []
    return [[] if part is None else getattr(part, "nodelist", [part]) for part in given]


def macro_name(node: Node) -> str:
    return str(getattr(node, "macroname", ""))


class Typesetter(Printer):
    def __init__(self, document: Document, definitions: Definitions) -> None:
        super().__init__()
        self.pictures = 0
        self._document, self._raw, self._definitions = document, document.text, definitions
        self._context = _context_for(definitions)
        self._parsed = functools.cache(self._parse)
        self._call: _Call | None = None
        self._expansions = 0
        self._label = self._caption = ""
        self._is_item = False
        self._box: str | None = None

    def typeset(self, parsable: str) -> None:
        nodes = self._parse(parsable)
        names = [getattr(node, "environmentname", "") for node in nodes]
        if "document" in names:
            # Of the preamble, only an environment such as the abstract is sure to print.
            nodes = nodes[: names.index("document") + 1]
            for node in nodes:
                if not hasattr(node, "environmentname"):
                    self._skip([node])
            nodes = [node for node in nodes if hasattr(node, "environmentname")]
        self._walk(nodes)
        self.new_paragraph((0, 0))

    def paragraph(self) -> PrintedParagraph:
        return PrintedParagraph(self.out, self._is_item, self._label, self._box)

    def _skip(self, nodes: Sequence[Node]) -> None:
        """Keeps what is not known to print, to be searched for possible quotations only."""
        first, pictures = len(self.units), self.pictures
        if len(text := self._text_of(nodes)) > _LONGEST_SETTING:
            self.units.append(PrintedBlock(text, Form.PARAGRAPH))
        for index, unit in enumerate(self.units[first:], first):
            if isinstance(unit, PrintedParagraph):
                self.units[index] = PrintedBlock(unit.text, Form.PARAGRAPH)
        self.pictures = pictures

    def _keep_place(self, nodes: Sequence[Node]) -> None:
        """Reports mathematics or a setting that runs over a heading, since it can only be left open."""
        is_typed = nodes and not self._call
        if is_typed and _HEADING.search(self._raw, nodes[0].pos, nodes[-1].pos + nodes[-1].len):
            message = "a brace or a $ seems to be left open here, so what follows may have been misread."
            self._document.unread.append((nodes[0].pos, message))

    def _parse(self, text: str) -> list[Node]:
        return list(tex.LatexWalker(text, self._context, tolerant_parsing=True).get_latex_nodes()[0])

    def _origin(self, node: Node) -> tuple[int, int]:
        return self._call.origin if self._call else (node.pos, node.pos + node.len)

    def _walk(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            if isinstance(node, tex.LatexCharsNode):
                self._characters(node)
            elif isinstance(node, tex.LatexMacroNode):
                self._macro(node)
            elif isinstance(node, tex.LatexEnvironmentNode):
                self._environment(node)
            elif isinstance(node, tex.LatexSpecialsNode):
                self.out.add(_LIGATURES.get(node.specials_chars, ""), self._origin(node))
            elif isinstance(node, tex.LatexMathNode):
                self._keep_place(node.nodelist)
                self._walk(node.nodelist)
            elif isinstance(node, tex.LatexGroupNode):
                self._styled(Form.ITALICS, node.nodelist)

    def _characters(self, node: Node) -> None:
        call = self._call
        for piece in _PIECE.finditer(node.chars):
            origin = call.origin if call else (node.pos + piece.start(), node.pos + piece.end())
            if piece["paragraph"]:
                self.new_paragraph(origin)
            elif piece["argument"] and call:
                self._call = call.outer
                for argument in call.arguments[int(piece["argument"]) - 1 :][:1]:
                    self._walk(argument)
                self._call = call
            else:
                self.out.add(" " if piece["space"] else piece[0].replace("`", "‘"), origin)

    def _macro(self, node: Node) -> None:
        name, arguments, origin = node.macroname, macro_arguments(node), self._origin(node)
        last = arguments[-1] if arguments else []
        if name in self._definitions.macros and name not in vocabulary.STRUCTURE:
            self._expand(name, arguments, origin)
        elif name in vocabulary.MACROS:
            printed = vocabulary.MACROS[name][1]
            self.pictures += name == "includegraphics"
            for number, argument in enumerate(arguments, 1):
                if argument and f"#{number}" not in printed:
                    self._keep_place(argument)
                    self._skip(argument)
            for index, piece in enumerate(re.split(r"#(\d)", printed)):
                if index % 2 == 0:
                    self.out.add(piece, origin)
                elif int(piece) <= len(arguments):
                    self._walk(arguments[int(piece) - 1])
            if name in ("ldots", "dots") and node.macro_post_space:
                self.out.add(" ", origin)
        elif name == "verb" and node.nodeargd:
            start = len(self.out)
            self.out.add(node.nodeargd.verbatim_text, origin)
            self.out.styled.append((start, len(self.out), Form.CODE))
        elif name in vocabulary.STYLES:
            self._styled(vocabulary.STYLES[name], last)
        elif name in vocabulary.LINE_BREAKS:
            self.out.add("\n", origin)
        elif name in vocabulary.PARAGRAPH_BREAKS:
            self.new_paragraph(origin)
        elif name == "item":
            self._item(str(self._text_of(last)).strip(), origin)
        elif name in vocabulary.BOX_MACROS:
            with self._boxed("", origin):
                self._walk(last)
        elif name in vocabulary.STRUCTURE:
            self._set_apart(name, self._text_of(last))
        else:
            self.out.add(_symbol(node), origin)

    def _styled(self, form: Form, nodes: Sequence[Node]) -> None:
        start, out = len(self.out), self.out
        self._walk(nodes)
        if out is self.out:
            out.styled.append((start, len(out), form))

    def _expand(self, name: str, arguments: list[list[Node]], origin: tuple[int, int]) -> None:
        definition, outer = self._definitions.macros[name], self._call
        self._expansions = self._expansions + 1 if outer else 0
        if outer and (outer.depth >= _DEEPEST_MACRO or self._expansions > _MOST_EXPANSIONS):
            return
        self._call = _Call(arguments, origin, outer, outer.depth + 1 if outer else 0)
        self._walk(self._parsed(definition.body))
        self._call = outer

    def _set_apart(self, name: str, text: Printed) -> None:
        """A heading, a caption or a footnote is a paragraph of its own."""
        if name in vocabulary.HEADINGS and not self.is_inline:
            self.new_paragraph((0, 0))
            self._label, self._is_item = "", False
        elif name.startswith("caption"):
            self._caption = str(text)
        self.units.append(PrintedParagraph(text, is_heading=name in vocabulary.HEADINGS))

    def _item(self, label: str, origin: tuple[int, int]) -> None:
        self.new_paragraph(origin)
        if not self.is_inline:
            self._label, self._is_item = label, True
        elif label:
            self.out.add(f"{label.rstrip(':')}: ", origin)

    def _environment(self, node: Node) -> None:
        name, origin, known = node.environmentname, self._origin(node), self._definitions
        if name == "comment":
            return
        if name in vocabulary.SKIPPED:
            self.pictures += name == "tikzpicture"
            self._skip(node.nodelist)
            return
        for argument in macro_arguments(node):
            self._keep_place(argument)
            if name not in known.boxes | known.quotes:  # whose title is read
                self._skip(argument)
        self.new_paragraph(origin)
        if name in known.verbatim:
            self._verbatim(node)
        elif self.is_inline:
            self._walk(node.nodelist)
        elif name in known.quotes:
            self.units.append(PrintedBlock(self._text_of(node.nodelist), Form.BLOCK, self._title(node)))
        elif name in vocabulary.TABLES:
            self._table(node.nodelist)
        elif name in known.boxes:
            with self._boxed(self._title(node), origin):
                self._walk(node.nodelist)
        else:
            self._container(node)
        self.new_paragraph(origin)

    def _container(self, node: Node) -> None:
        """A list keeps its items' labels to itself, and a float gives its caption to its tables."""
        first, item = len(self.units), (self._label, self._is_item)
        self._walk(node.nodelist)
        self.new_paragraph((0, 0))
        self._label, self._is_item = item
        if "table" in node.environmentname or "figure" in node.environmentname:
            for unit in self.units[first:]:
                if isinstance(unit, PrintedTable) and not unit.caption:
                    unit.caption = self._caption
            self._caption = ""

    def _title(self, node: Node) -> str:
        texts = [str(self._text_of(argument)) for argument in macro_arguments(node)]
        titles = [found[1] if (found := _TITLE.search(text)) else text for text in texts]
        return " ".join(title for title in titles if "=" not in title).strip()

    def _verbatim(self, node: Node) -> None:
        if self._call:
            return
        start, end = self._raw.index("}", node.pos) + 1, node.pos + node.len
        if self._raw.endswith(closing := f"\\end{{{node.environmentname}}}", 0, end):
            end -= len(closing)
        options = _VERBATIM_OPTIONS.match(self._raw, start, end)
        text = self.out if self.is_inline else Printed()
        start = options.end() if options else start
        text.copy(self._raw[start:end], start, verbatim=True)
        if not self.is_inline:
            self.units.append(PrintedBlock(text, Form.FENCE, self._box or ""))

    def _table(self, nodes: Sequence[Node]) -> None:
        table = PrintedTable([], header_rows=0)
        for row in _split(nodes, lambda node: macro_name(node) in ("\\", "tabularnewline")):
            if not table.header_rows and any(macro_name(node) in vocabulary.RULES for node in row):
                table.header_rows = len(table.rows)
            cells: list[Printed] = []
            for cell in _split(row, lambda node: getattr(node, "specials_chars", "") == "&"):
                cells += [self._text_of(cell)] * self._width(cell)
            if any(str(cell).strip() for cell in cells):
                table.rows.append(cells)
        self.units.append(table)

    def _width(self, cell: Sequence[Node]) -> int:
        spans = [macro_arguments(node) for node in cell if macro_name(node) == "multicolumn"]
        count = str(self._text_of(spans[0][0])).strip() if spans and spans[0] else ""
        return min(int(count), 100) if count.isdecimal() else 1

    def _text_of(self, nodes: Sequence[Node]) -> Printed:
        self.open()
        self._walk(nodes)
        return self.close()

    @contextlib.contextmanager
    def _boxed(self, title: str, origin: tuple[int, int]) -> Iterator[None]:
        self.new_paragraph(origin)
        outer, self._box = self._box, title
        yield
        self.new_paragraph(origin)
        self._box = outer


def _split(nodes: Sequence[Node], is_divider: Callable[[Node], bool]) -> Iterator[list[Node]]:
    part: list[Node] = []
    for node in nodes:
        if is_divider(node):
            yield part
            part = []
        else:
            part.append(node)
    yield part


def _symbol(node: Node) -> str:
    """An escape, an accent or a sign. A macro that the library does not know prints nothing."""
    try:
        return str(_converter().node_to_text(node))
    except (IndexError, KeyError, TypeError, AttributeError):  # its arguments are missing
        return ""


@functools.cache
def _converter() -> Any:
    return LatexNodes2Text()


def _context_for(definitions: Definitions) -> Any:
    macros = {name: arguments for name, (arguments, _) in vocabulary.MACROS.items()}
    macros |= {name: definition.arguments for name, definition in definitions.macros.items()}
    environments = {name: definition.arguments for name, definition in definitions.environments.items()}
    environments |= vocabulary.ENVIRONMENTS | dict.fromkeys(definitions.verbatim, "")
    context = tex.get_default_latex_context_db()
    context.add_context_category(
        "onrecord",
        prepend=True,
        macros=[MacroSpec(*spec) for spec in (macros | vocabulary.STRUCTURE).items()],
        environments=[EnvironmentSpec(*spec) for spec in environments.items()],
    )
    return context
