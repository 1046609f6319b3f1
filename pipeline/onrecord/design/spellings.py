"""The spellings of a text under which a redaction rule is tried, each with the way back to the text."""

import functools
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from onrecord.text.fold import Folded, Rewriting
from onrecord.text.words import Span

# JSON inside JSON doubles the backslashes, so any number of them makes an escape.
_ESCAPE = re.compile(  # it starts with one plain character, which is far quicker to search for
    r"\\\\*(?:(?i:u(d[89ab]\w\w)\\+u(d[c-f]\w\w)|u([0-9a-f]{4}))|([nrt\"'/]))?", re.ASCII
)
_NAMED = {"n": "\n", "r": "\r", "t": "\t"}
_WORTH_FOLDING = re.compile(r"[^ -~\n]|  ")
_DECORATION = re.compile(
    r"^ ?(?:(?:#{1,6}|[-*+•]|\d{1,3}[.)]) |>+ ?)++"  # what opens a heading, an item or a quotation
    r"|(?<![\w*`])[*_`]+|(?<![*_`])[*_`]++(?!\w)",  # marks before or after a word
    re.M,
)
_LINE_BREAK = re.compile(r" ?\n[ \n]*")


class Spelling(NamedTuple):
    text: str
    back: Callable[[int, int], Span]  # from a stretch of this text to that of the original
    one_line: bool = False  # its line breaks have become spaces


def spellings(text: str) -> Iterator[Spelling]:
    """The text, and then with more and more undone: escapes, what quotations fold, Markdown, line breaks."""
    spelling = Spelling(text, lambda start, end: (start, end))
    yield spelling
    for step in (_unescaped, _folded, _undecorated, _on_one_line):
        following = step(spelling)
        if following.text != spelling.text:
            spelling = following
            yield spelling


def plainest(text: str) -> str:
    *_, last = spellings(text)
    return last.text


def without_escapes(text: str) -> str:
    return _ESCAPE.sub(_character, text) if "\\" in text else text


def _unescaped(spelling: Spelling) -> Spelling:
    return _rewritten(spelling, _ESCAPE, _character) if "\\" in spelling.text else spelling


def _character(escape: re.Match[str]) -> str:
    high, low, single, named = escape.groups()
    if named:
        return _NAMED.get(named, named)
    try:
        return bytes.fromhex(single or high + low).decode("utf-16-be") if single or high else "\\"
    except ValueError:  # half of a surrogate pair, or not hex
        return escape[0]


def _folded(spelling: Spelling) -> Spelling:
    if not _WORTH_FOLDING.search(spelling.text):
        return spelling
    # Line breaks are kept through the fold, since a rule like `Name: .*` stops at them.
    folded = Folded(spelling.text.replace("\n", "\0"))
    return Spelling(folded.text.replace("\0", "\n"), lambda *span: spelling.back(*folded.span(*span)))


def _undecorated(spelling: Spelling) -> Spelling:
    return _rewritten(spelling, _DECORATION, lambda found: "")


def _on_one_line(spelling: Spelling) -> Spelling:
    if "\n" not in spelling.text:
        return spelling
    return _rewritten(spelling, _LINE_BREAK, lambda found: " ")._replace(one_line=True)


def _rewritten(old: Spelling, pattern: re.Pattern[str], change: Callable[[re.Match[str]], str]) -> Spelling:
    @functools.cache
    def offsets() -> Rewriting:  # worked out only when a rule matches, which is seldom
        return Rewriting(old.text, ((*found.span(), change(found)) for found in pattern.finditer(old.text)))

    def back(start: int, end: int) -> Span:
        return old.back(offsets().back(start)[0], offsets().back(end - 1)[1])

    return Spelling(pattern.sub(change, old.text), back)
