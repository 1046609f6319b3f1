"""A first pass over a LaTeX file: what it defines, which files it reads in, and what is not to be parsed.

A definition's body and a verbatim block need not be well formed, so both are blanked out for the parser.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import regex

from onrecord.verify.writeups.latex.vocabulary import BOXES, QUOTES, VERBATIM

_BRACED = r"(?(DEFINE)(?P<braced>\{(?:[^{}\\%]++|\\.|%[^\n]*+|(?&braced))*+\}))"
_TOKEN = regex.compile(
    _BRACED
    + r"""(?: %[^\n]*
      | \\verb\*?(?P<bar>[^\w\s*])[^\n]*?(?P=bar)
      | \\(?:url|href)\{(?P<address>[^{}]*)\}
      | (?P<skipped>\\iffalse\b.*?\\(?:fi|else)\b)
      | \\begin\s*\{(?P<opened>[^{}]+)\}
      | \\(?:input|include|subfile)\b\s*(?:\{(?P<file>[^{}\#]+)\}|(?P<file>[\w./-]+))
      | \\(?:sub)?import\*?\s*\{(?P<folder>[^{}]*)\}\s*\{(?P<file>[^{}]+)\}
      | (?:\\(?:(?:re)?new|provide|DeclareRobust)[cC]ommand\*?\s*\{?\s*\\(?P<macro>[A-Za-z@]+)\s*\}?
          |\\[gex]?def\s*\\(?P<macro>[A-Za-z@]+)(?P<parameters>(?:\#\d)*)
          |\\(?P<maker>(?:re)?newenvironment|lstnewenvironment|newtcolorbox|newtcblisting|newmdenv)\*?
             \s*(?:\[[^\]]*\])?\s*\{(?P<environment>[^{}]+)\}
          |\\(?P<maker>DefineVerbatimEnvironment)\s*\{(?P<environment>[^{}]+)\}
        )(?:\s*\[(?P<count>\d)\](?:\s*\[(?P<default>[^\]]*)\])?)?(?:(?:\s|%[^\n]*)*(?P<body>(?&braced)))?
         (?(maker)(?:(?:\s|%[^\n]*)*(?&braced))?)
      | \\.
    )""",
    regex.VERBOSE | regex.DOTALL,
)


class Definition(NamedTuple):
    """A macro or an environment of the author's own."""

    arity: int
    default: str | None  # of its first argument, which is then optional
    body: str

    @property
    def arguments(self) -> str:
        """As the parser spells them."""
        optional = "" if self.default is None else "["
        return optional + "{" * (self.arity - len(optional))


@dataclass
class Definitions:
    macros: dict[str, Definition] = field(default_factory=dict)
    environments: dict[str, Definition] = field(default_factory=dict)
    verbatim: set[str] = field(default_factory=lambda: set(VERBATIM))
    quotes: set[str] = field(default_factory=lambda: set(QUOTES))
    boxes: set[str] = field(default_factory=lambda: set(BOXES))

    def read(self, text: str, on_input: Callable[[str, int], None]) -> str:
        """Gives the text to parse, which keeps its length. `on_input` gets each file's name and offset."""
        blank: list[tuple[int, int]] = []
        at = 0
        while found := _TOKEN.search(text, at):
            at = found.end()
            if found["opened"] in self.verbatim:
                end = text.find(f"\\end{{{found['opened']}}}", at)
                blank.append((at, len(text) if end < 0 else end))
                at = blank[-1][1]
            elif found["address"]:
                blank.append(found.span("address"))
            elif found["file"]:
                on_input(
                    f"{found['folder'] or '.'}/{found['file'].strip()}".removeprefix("./"), found.start()
                )
                blank.append(found.span())
            elif found["skipped"] or found["macro"] or found["environment"]:
                self._define(found)
                blank.append(found.span())
        pieces, done = [], 0
        for start, end in blank:
            pieces += [text[done:start], " " * (end - start)]
            done = end
        return "".join([*pieces, text[done:]])

    def _define(self, found: regex.Match[str]) -> None:
        count = int(found["count"] or (found["parameters"] or "").count("#"))
        definition = Definition(count, found["default"], (found["body"] or "{}")[1:-1])
        if found["macro"]:
            self.macros[found["macro"]] = definition
        elif name := found["environment"]:
            self.environments[name] = definition
            opens = set(re.findall(r"\\(?:begin\s*\{)?([A-Za-z]+)", definition.body))
            if re.search("lst|listing|Verbatim", found["maker"]) or opens & self.verbatim:
                self.verbatim.add(name)
            elif opens & self.quotes:
                self.quotes.add(name)
            elif found["maker"] in ("newtcolorbox", "newmdenv") or opens & self.boxes:
                self.boxes.add(name)
