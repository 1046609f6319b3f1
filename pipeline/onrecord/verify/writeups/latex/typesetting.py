"""Walks a parsed LaTeX file and sets down what it prints, with the author's own macros expanded."""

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
from onrecord.verify.writeups.latex import vocabulary
from onrecord.verify.writeups.latex.definitions import Definitions
from onrecord.verify.writeups.latex.printed import Block, Paragraph, Printed, Table, Unit

Node = Any  # pylatexenc has no type annotations
_LIGATURES = {"``": "“", "''": "”", "--": "–", "---": "—", "~": " ", "!`": "!‘", "?`": "?‘", "&": " "}
_PIECE = re.compile(r"(?P<paragraph>\s*\n[ \t\r]*\n\s*)|(?P<space>\s+)|#(?P<argument>\d)|.", re.DOTALL)
_TITLE = re.compile(r"title\s*=\s*([^=]*?)(?:,[\w ]+(?:=.*)?)?$")
_VERBATIM_OPTIONS = re.compile(r"(?:\[[^\]]*\]|\{[^\n]*\})*[ \t\r]*\n?")
_DEEPEST_MACRO = 8
_MOST_EXPANSIONS = 2_000  # within one use of a macro


class _Call(NamedTuple):
    """A macro of the author's that is being expanded."""

    arguments: Sequence[Sequence[Node]]
    origin: tuple[int, int]
    outer: _Call | None
    depth: int


def arguments_of(node: Node) -> list[list[Node]]:
    """An optional argument that is not given is an empty list."""
    given = node.nodeargd.argnlist if node.nodeargd else []
    return [[] if each is None else getattr(each, "nodelist", [each]) for each in given]


def macro_name(node: Node) -> str:
    return str(getattr(node, "macroname", ""))


class Typesetter:
    def __init__(self, text: str, definitions: Definitions) -> None:
        self._raw, self._definitions = text, definitions
        self._context = _context_for(definitions)
        self._parsed = functools.cache(self._parse)
        self._units: list[Unit] = []
        self._out = Printed()
        self._inline = 0  # above zero, all goes into one text: a cell's, a label's or a block's
        self._call: _Call | None = None
        self._expansions = 0
        self._label = self._caption = ""
        self._is_item = False
        self._box: str | None = None

    def units(self, parsable: str) -> list[Unit]:
        nodes = self._parse(parsable)
        body = [node for node in nodes if getattr(node, "environmentname", "") == "document"]
        self._walk(body or nodes)
        self._end_paragraph()
        return self._units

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
                self._out.add(_LIGATURES.get(node.specials_chars, ""), self._origin(node))
            elif isinstance(node, tex.LatexGroupNode | tex.LatexMathNode):
                self._walk(node.nodelist)

    def _characters(self, node: Node) -> None:
        call = self._call
        for piece in _PIECE.finditer(node.chars):
            origin = call.origin if call else (node.pos + piece.start(), node.pos + piece.end())
            if piece["paragraph"]:
                self._break(origin)
            elif piece["argument"] and call:
                self._call = call.outer
                for argument in call.arguments[int(piece["argument"]) - 1 :][:1]:
                    self._walk(argument)
                self._call = call
            else:
                self._out.add(" " if piece["space"] else piece[0].replace("`", "‘"), origin)

    def _macro(self, node: Node) -> None:
        name, arguments, origin = node.macroname, arguments_of(node), self._origin(node)
        last = arguments[-1] if arguments else []
        if name in self._definitions.macros and name not in vocabulary.STRUCTURE:
            self._expand(name, arguments, origin)
        elif name in vocabulary.MACROS:
            for index, piece in enumerate(re.split(r"#(\d)", vocabulary.MACROS[name][1])):
                if index % 2 == 0:
                    self._out.add(piece, origin)
                elif int(piece) <= len(arguments):
                    self._walk(arguments[int(piece) - 1])
            if name in ("ldots", "dots") and node.macro_post_space:
                self._out.add(" ", origin)
        elif name == "verb" and node.nodeargd:
            self._styled(Form.CODE, node.nodeargd.verbatim_text, origin)
        elif name in vocabulary.STYLES:
            start, out = len(self._out), self._out
            self._walk(last)
            if out is self._out:
                out.styled.append((start, len(out), vocabulary.STYLES[name]))
        elif name in vocabulary.LINE_BREAKS:
            self._out.add("\n", origin)
        elif name in vocabulary.PARAGRAPH_BREAKS:
            self._break(origin)
        elif name == "item":
            self._item(str(self._text_of(last)).strip(), origin)
        elif name in vocabulary.BOX_MACROS:
            with self._boxed("", origin):
                self._walk(last)
        elif name in vocabulary.STRUCTURE:
            self._set_apart(name, self._text_of(last))
        else:
            self._out.add(_symbol(node), origin)

    def _styled(self, form: Form, text: str, origin: tuple[int, int]) -> None:
        start = len(self._out)
        self._out.add(text, origin)
        self._out.styled.append((start, len(self._out), form))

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
        if name in vocabulary.HEADINGS and not self._inline:
            self._end_paragraph()
            self._label, self._is_item = "", False
        elif name.startswith("caption"):
            self._caption = str(text)
        self._units.append(Paragraph(text, is_heading=name in vocabulary.HEADINGS))

    def _item(self, label: str, origin: tuple[int, int]) -> None:
        self._break(origin)
        if not self._inline:
            self._label, self._is_item = label, True
        elif label:
            self._out.add(f"{label.rstrip(':')}: ", origin)

    def _environment(self, node: Node) -> None:
        name, origin, known = node.environmentname, self._origin(node), self._definitions
        if name in vocabulary.UNPRINTED:
            return
        self._break(origin)
        if name in known.verbatim:
            self._verbatim(node)
        elif self._inline:
            self._walk(node.nodelist)
        elif name in known.quotes:
            self._units.append(Block(self._text_of(node.nodelist), Form.BLOCK, self._title(node)))
        elif name in vocabulary.TABLES:
            self._table(node.nodelist, (origin[0], origin[0]))
        elif name in known.boxes:
            with self._boxed(self._title(node), origin):
                self._walk(node.nodelist)
        else:
            self._container(node)
        self._break(origin)

    def _container(self, node: Node) -> None:
        """A list keeps its items' labels to itself, and a float gives its caption to its tables."""
        first, item = len(self._units), (self._label, self._is_item)
        self._walk(node.nodelist)
        self._end_paragraph()
        self._label, self._is_item = item
        if "table" in node.environmentname or "figure" in node.environmentname:
            for unit in self._units[first:]:
                if isinstance(unit, Table) and not unit.caption:
                    unit.caption = self._caption
            self._caption = ""

    def _title(self, node: Node) -> str:
        texts = [str(self._text_of(argument)) for argument in arguments_of(node)]
        titles = [found[1] if (found := _TITLE.search(text)) else text for text in texts]
        return " ".join(title for title in titles if "=" not in title).strip()

    def _verbatim(self, node: Node) -> None:
        if self._call:
            return
        start, end = self._raw.index("}", node.pos) + 1, node.pos + node.len
        if self._raw.endswith(closing := f"\\end{{{node.environmentname}}}", 0, end):
            end -= len(closing)
        options = _VERBATIM_OPTIONS.match(self._raw, start, end)
        text = self._out if self._inline else Printed()
        for at in range(options.end() if options else start, end):
            text.add(self._raw[at], (at, at + 1))
        if not self._inline:
            self._units.append(Block(text, Form.FENCE, self._box or ""))

    def _table(self, nodes: Sequence[Node], origin: tuple[int, int]) -> None:
        rows: list[list[Printed]] = []
        headers: list[list[str]] = []
        above_rule = 0
        for row in _split(nodes, lambda node: macro_name(node) in ("\\", "tabularnewline")):
            if not above_rule and any(macro_name(node) in vocabulary.RULES for node in row):
                above_rule = len(rows)
            cells: list[Printed] = []
            names: list[str] = []
            for cell in _split(row, lambda node: getattr(node, "specials_chars", "") == "&"):
                text, width = self._text_of(cell), self._width(cell)
                cells += [text, *(Printed() for _ in range(width - 1))]
                names += [str(text).strip()] * width
            if any(names):
                rows.append(cells)
                headers.append(names)
        headers = headers[: above_rule if 0 < above_rule < min(len(rows), 4) else 1]
        width = max(map(len, rows), default=0)
        header = [" ".join(row[at] for row in headers if at < len(row)).strip() for at in range(width)]
        if rows:
            self._units.append(Table(header, rows[len(headers) :], origin))

    def _width(self, cell: Sequence[Node]) -> int:
        spans = [arguments_of(node) for node in cell if macro_name(node) == "multicolumn"]
        count = str(self._text_of(spans[0][0])).strip() if spans and spans[0] else ""
        return min(int(count), 100) if count.isdecimal() else 1

    def _text_of(self, nodes: Sequence[Node]) -> Printed:
        outer, self._out = self._out, Printed()
        self._inline += 1
        self._walk(nodes)
        self._inline -= 1
        text, self._out = self._out, outer
        return text

    @contextlib.contextmanager
    def _boxed(self, title: str, origin: tuple[int, int]) -> Iterator[None]:
        self._break(origin)
        outer, self._box = self._box, title
        yield
        self._break(origin)
        self._box = outer

    def _break(self, origin: tuple[int, int]) -> None:
        if not self._inline:
            self._end_paragraph()
        elif self._out and self._out.characters[-1] != "\n":
            self._out.add("\n", origin)

    def _end_paragraph(self) -> None:
        if str(self._out).strip():
            self._units.append(Paragraph(self._out, self._is_item, self._label, self._box))
        self._out = Printed()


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
        macros=[MacroSpec(*each) for each in (macros | vocabulary.STRUCTURE).items()],
        environments=[EnvironmentSpec(*each) for each in environments.items()],
    )
    return context
