"""A first pass over a LaTeX file: what it defines, which files it reads in, and what is not to be parsed.

A definition's body and a verbatim block need not be well formed, so both are blanked out for the parser.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import regex

from onrecord.text.words import applied
from onrecord.verify.writeups.documents import Document
from onrecord.verify.writeups.latex.conditionals import Conditionals
from onrecord.verify.writeups.latex.vocabulary import BOXES, QUOTES, VERBATIM

_BRACED = r"(?(DEFINE)(?P<braced>\{(?:[^{}\\%]++|\\.|%[^\n]*+|(?&braced))*+\}))"
_TOKEN = regex.compile(
    _BRACED
    + r"""(?: %[^\n]*
      | \\(?:verb\*?|lstinline(?:\[[^\]\n]*\])?)(?P<bar>[^\w\s*{])[^\n]*?(?P=bar)
      | (?P<column>[<>]\{[^{}$]*\$[^{}$]*\})                      # a table's column of mathematics
      | \\(?:url|href)\{(?P<address>[^{}]*)\}
      | \\newif\s*\\(?P<switch>[A-Za-z@]+) | \\let\s*\\(?P<switch>if[A-Za-z@]+)\s*=?\s*\\(?P<like>[A-Za-z@]+)
      | \\(?P<listing>lstinputlisting|[vV]erbatim[iI]nput)\s*(?:\[[^\]]*\])?\s*\{(?P<file>[^{}\#]+)\}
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
      | \\(?P<used>[A-Za-z@]+) | \\.
    )""",
    regex.VERBOSE | regex.DOTALL,
)


_ARGUMENTS = regex.compile(_BRACED + r"(?:\s*(?P<argument>(?&braced)))*", regex.DOTALL)
_READS_IN = re.compile(r"\\(?:input|include|subfile|(?:sub)?import)\b")
OnInput = Callable[[str, int, bool], None]  # takes a file's name, its offset, and whether it is a listing


class Definition(NamedTuple):
    """A macro or an environment of the author's own."""

    arity: int
    default: str | None  # of its first argument, which is then optional
    body: str

    @property
    def arguments(self) -> str:
        """Its arguments, as the parser spells them."""
        optional = "" if self.default is None else "["
        return optional + "{" * (self.arity - len(optional))


@dataclass
class Definitions:
    macros: dict[str, Definition] = field(default_factory=dict)
    environments: dict[str, Definition] = field(default_factory=dict)
    verbatim: set[str] = field(default_factory=lambda: set(VERBATIM))
    quotes: set[str] = field(default_factory=lambda: set(QUOTES))
    boxes: set[str] = field(default_factory=lambda: set(BOXES))
    conditionals: Conditionals = field(default_factory=Conditionals)

    def read(self, document: Document, on_input: OnInput) -> str:
        """Takes in a file's definitions. Gives the text to parse, which keeps its length."""
        text, at = document.text, 0
        blank: list[tuple[int, int]] = []
        end: int | None
        while found := _TOKEN.search(text, at):
            start, at = found.span()
            if found["opened"] in self.verbatim:
                end = text.find(f"\\end{{{found['opened']}}}", at)
                start, at = at, len(text) if end < 0 else end
            elif found["address"]:
                blank.append(found.span("address"))
                continue
            elif found["bar"] and found[0].startswith("\\lst"):  # the parser knows only \verb
                text = text[:start] + "\\verb".rjust(found.start("bar") - start) + text[found.start("bar") :]
                continue
            elif found["file"]:
                on_input(_file_of(found), start, bool(found["listing"]))
            elif found["switch"]:
                self.conditionals.declare(found["switch"], found["like"] or "iffalse")
            elif found["macro"] or found["environment"]:
                self._define(found)
            elif found["used"] == "endinput" and self.conditionals.is_sure:
                start, at = len(text) - len(text[at:].partition("\n")[2]), len(text)
            elif found["used"]:
                self._follow_inputs(found, on_input)
                end = self.conditionals.skip(found["used"], text, at)
                if end is None:
                    document.unread.append((start, "this has no \\fi, so all that follows it was checked."))
                start, at = at, end or at
            elif not found["column"]:
                continue
            blank.append((start, at))
        return applied(text, ((start, end, " " * (end - start)) for start, end in blank))

    def _follow_inputs(self, call: regex.Match[str], on_input: OnInput) -> None:
        """Follows the files that a macro of the author's reads in."""
        macro = self.macros.get(call["used"])
        if macro and _READS_IN.search(macro.body) and (given := _ARGUMENTS.match(call.string, call.end())):
            body = macro.body
            for number, argument in enumerate(given.captures("argument")[: macro.arity], 1):
                body = body.replace(f"#{number}", argument[1:-1])
            for found in _TOKEN.finditer(body):
                if found["file"]:
                    on_input(_file_of(found), call.start(), bool(found["listing"]))

    def _define(self, found: regex.Match[str]) -> None:
        self.conditionals.doubt(found[0])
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


def _file_of(token: regex.Match[str]) -> str:
    return f"{token['folder'] or '.'}/{token['file'].strip()}".removeprefix("./")
