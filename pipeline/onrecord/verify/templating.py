"""Makes a Jinja environment safe for write-ups: no call is swallowed, and no mistake is silent."""

from __future__ import annotations

import functools
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from types import FrameType
from typing import Any, NoReturn

import jinja2
from jinja2.ext import Extension

from onrecord.text.words import Edit, applied

# `## Title {#id}` would open a comment that swallows every call up to the next `#}`. So comments get a
# delimiter that nobody types, and only those that really are comments are given it.
_COMMENT_START = "\ue000#"
STRING = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_COMMENT = r"\{#(?![^{}\n]*(?<!#)\})(?:[-+]?\s.*?|[^\n]*?)#\}"
_ONLY_A_NUMBER = re.compile(r"\{\{[-+*/.,()\d ]+\}\}")
_TAKES_BRACES = re.compile(r"(?:[\^_]|\\[A-Za-z]+(?:\{+[^{}]*\}+)*)\Z")
_MATHEMATICS = re.compile(r"\$\$[^$]+\$\$|\$(?=\S)[^$\n]+(?<=\S)\$|\\\(.*?\\\)")


@functools.cache
def _regions(variable_start: str, variable_end: str, block_start: str, block_end: str) -> re.Pattern[str]:
    opens, closes = re.escape(block_start) + r"[-+]?\s*", r"\s*[-+]?" + re.escape(block_end)

    def tag(end: str) -> str:
        return rf"(?:{STRING}|(?!{re.escape(end)})[^\"'])*+{re.escape(end)}"

    return re.compile(
        rf"(?P<raw>{opens}raw{closes}.*?{opens}endraw{closes})"
        rf"|(?P<call>{opens}call\s+(?:onrecord\.)?(?:quote|external)\b{tag(block_end)}(?P<body>.*?){opens}endcall{closes})"
        rf"|(?P<tag>{re.escape(variable_start)}{tag(variable_end)}|{re.escape(block_start)}{tag(block_end)})"
        rf"|(?P<comment>{_COMMENT})",
        re.DOTALL,
    )


def regions(environment: jinja2.Environment, source: str) -> Iterator[re.Match[str]]:
    """The stretches of a page that are Jinja. Each match's `lastgroup` is raw, call, tag or comment."""
    e = environment
    return _regions(
        e.variable_start_string, e.variable_end_string, e.block_start_string, e.block_end_string
    ).finditer(source)


def literal(text: str) -> str:
    """Writes text as a Jinja string that gives it back exactly."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in escaped) + '"'


def quote_call(address: str, words: str) -> str:
    """Writes the macro that quotes some words at an address."""
    return f"{{{{ quote({literal(address)}, {literal(' '.join(words.split()))}) }}}}"


def _is_mathematics(tag: re.Match[str]) -> bool:
    """Whether doubled braces are LaTeX's, as in `$10^{{12}}$`. Jinja would print the number without them."""
    if not _ONLY_A_NUMBER.fullmatch(tag[0]):
        return False
    line_start = tag.string.rfind("\n", 0, tag.start()) + 1
    if _TAKES_BRACES.search(tag.string, line_start, tag.start()):
        return True
    return any(math.start() < tag.start() < math.end() for math in _MATHEMATICS.finditer(tag.string))


class _AsTyped(Extension):
    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return applied(source, self._edits(source))

    def _edits(self, source: str) -> Iterator[Edit]:
        opens, closes = self.environment.block_start_string, self.environment.block_end_string
        raw, end = f"{opens} raw {closes}", f"{opens} endraw {closes}"
        for region in regions(self.environment, source):
            if region.lastgroup == "comment" and self.environment.comment_start_string == _COMMENT_START:
                yield Edit(region.start(), region.start() + 2, _COMMENT_START)
            elif region.lastgroup == "call" and "endraw" not in region["body"]:
                yield Edit(*region.span("body"), raw + region["body"] + end)
            elif region.lastgroup == "tag" and _is_mathematics(region):
                yield Edit(*region.span(), raw + region[0] + end)


class Failed(jinja2.ChainableUndefined):
    """What a macro gives after its fault is noted.

    Whatever is built on it stays quiet, so one fault is one message.
    """

    def __call__(self, *args: Any, **kwargs: Any) -> Failed:  # type: ignore[override]
        return self

    def __str__(self) -> str:
        return "?"

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __call__  # type: ignore[assignment]
    __lt__ = __le__ = __gt__ = __ge__ = __round__ = __neg__ = __call__  # type: ignore[assignment]

    def __float__(self) -> float:  # type: ignore[override]
        return 0.0

    def __int__(self) -> int:  # type: ignore[override]
        return 0


def prepared(
    environment: jinja2.Environment, on_undefined: Callable[[jinja2.Undefined], None]
) -> jinja2.Environment:
    """An unknown name may still be tested with `if` or given a `default`. Any other use is reported."""

    class Reported(jinja2.Undefined):
        def _use(self, *args: Any, **kwargs: Any) -> Failed:
            on_undefined(self)
            return Failed()

        __call__ = __getitem__ = _use  # type: ignore[assignment]

        def __getattr__(self, name: str) -> Failed:
            if name.startswith("__") or name == "jinja_pass_arg":
                raise AttributeError(name)
            return self._use()

        def __str__(self) -> str:
            # `{{ "x" if false }}` gives an undefined with no name, which Jinja means to print as nothing.
            is_nothing = self._undefined_name is None and "inline if" in (self._undefined_hint or "")
            return "" if is_nothing else str(self._use())

        def __iter__(self) -> Iterator[NoReturn]:
            return iter(self._use())

        def __len__(self) -> int:
            return len(self._use())

    comments = (
        _COMMENT_START if environment.comment_start_string == "{#" else environment.comment_start_string
    )
    return environment.overlay(
        comment_start_string=comments, undefined=Reported, extensions=[_AsTyped], optimized=False
    )


def calling_line() -> tuple[jinja2.Template, int] | None:
    """The innermost template that is running, and its line."""
    return _first_template(traceback.walk_stack(sys._getframe()))


def raising_line(error: Exception) -> tuple[jinja2.Template, int] | None:
    """The innermost template that an exception came through, and its line."""
    return _first_template(reversed(list(traceback.walk_tb(error.__traceback__))))


def _first_template(frames: Iterable[tuple[FrameType, int]]) -> tuple[jinja2.Template, int] | None:
    for frame, code_line in frames:
        if template := frame.f_globals.get("__jinja_template__"):
            return template, next((line for line, code in _line_table(template) if code <= code_line), 1)
    return None


@functools.lru_cache(maxsize=8)
def _line_table(template: jinja2.Template) -> list[tuple[int, int]]:
    return template.debug_info[::-1]  # Jinja would parse it again for each macro of a page
