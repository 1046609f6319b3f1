"""Finds in a page's HTML the words and numbers that its author typed, so that they can be linked."""

import functools
import html
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Postfix, Prefix

from onrecord.evidence.kinds import PLACEHOLDER
from onrecord.text.words import Span

_NO_TEXT = "\0"
_MARKUP = re.compile(
    rf"""<!--.*?--> | <(script|style|svg|textarea)\b.*?</\1> | {PLACEHOLDER.pattern}
      | </?[A-Za-z][\w-]*(?:"[^"]*"|'[^']*'|[^<>"'])*> | &\#?\w+;""",
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_LINK_OR_MATHS = re.compile(r'<a\s.*?</a>|<(span|div) class="arithmatex">.*?</\1>', re.DOTALL | re.IGNORECASE)
_INLINE_TAG = re.compile(r"<(/?)(em|strong|b|i|code|span|mark|sub|del|u)\b[^<>]*>")
# What Markdown does not show: footnotes' names, links' addresses, lists' numbers and tags.
_NOT_SHOWN = re.compile(r"\[\^[^\]\s]+\]|\]\([^()\s]*\)|^[ \t>]*\d+[.)]\s|</?[A-Za-z][^<>\n]*>|&\w+;", re.M)
_SIGN = re.compile(r"[\W_]+")
_LETTER = re.compile(r"[^\W_]")
CONTEXT = 300  # how many characters on each side tell one place from another
_LEAST_CONTEXT = 3


class TypedWords(NamedTuple):
    """Some words as they were typed, with the Markdown on each side where that is known."""

    text: str
    before: str = ""
    after: str = ""


class PageText:
    """The visible text of a page. Markdown alters signs and spacing, so only letters and digits count."""

    def __init__(self, markup: str) -> None:
        self._markup = markup
        self._shown = _MARKUP.sub(_as_shown, markup)  # of the same length, so that offsets are shared
        self._offsets = [letter.start() for letter in _LETTER.finditer(self._shown)]
        self._letters = _SIGN.sub("", self._shown)
        self._linkable = _LINK_OR_MATHS.sub(lambda found: _NO_TEXT * len(found[0]), markup)
        self._starts = functools.cache(self._find_starts)

    def locate(self, wanted: Sequence[TypedWords]) -> list[list[Span]]:
        """Gives for each of `wanted` the stretches of HTML that a link can wrap, in order.

        Where the same words stand several times, as in a table, each takes the place whose surroundings are
        most like its own. No two take the same letters.
        """
        places = [
            (-likeness, index, start, end)
            for index, words in enumerate(wanted)
            for likeness, start, end in self._places(words)
        ]
        taken = bytearray(len(self._letters))
        found: dict[int, list[Span]] = {}
        for _, index, start, end in sorted(places):
            if index not in found and not any(taken[start:end]):
                taken[start:end] = b"\1" * (end - start)
                found[index] = self._stretches(*self._with_signs(wanted[index].text, start, end))
        return [found.get(index, []) for index in range(len(wanted))]

    def _places(self, words: TypedWords) -> Iterator[tuple[int, int, int]]:
        """Yields each place among the letters, after the number of neighbouring letters that agree."""
        before, after = (_SIGN.sub("", _NOT_SHOWN.sub("", side)) for side in (words.before, words.after))
        key = _SIGN.sub("", words.text)
        if not self._starts(key):
            key = _SIGN.sub("", _NOT_SHOWN.sub("", words.text))
        # A number that the page does not show, as in a picture's description, must not take another's place.
        least = min(_LEAST_CONTEXT, len(before) + len(after)) if len(key) < 20 else 0
        for start in self._starts(key):
            end = start + len(key)
            likeness = Postfix.similarity(before, self._letters[max(0, start - CONTEXT) : start])
            likeness += Prefix.similarity(after, self._letters[end : end + CONTEXT])
            if likeness >= least:
                yield likeness, start, end

    def _find_starts(self, key: str) -> list[int]:
        """Finds where these letters stand, other than as a part of a longer number."""
        starts, start = [], -1
        while key and (start := self._letters.find(key, start + 1)) >= 0:
            if not (self._parts_digits(start) or self._parts_digits(start + len(key))):
                starts.append(start)
        return starts

    def _parts_digits(self, index: int) -> bool:
        if not 0 < index < len(self._offsets):
            return False
        return self._shown[self._offsets[index - 1] : self._offsets[index] + 1].isdigit()

    def _with_signs(self, typed: str, start: int, end: int) -> Span:
        """Gives the offsets of some letters in the HTML, with the signs that were typed at either end."""
        letters = [letter.start() for letter in _LETTER.finditer(typed)]
        first = self._past_signs(self._offsets[start], -1, typed[: letters[0]])
        last = self._past_signs(self._offsets[end - 1], 1, typed[letters[-1] + 1 :])
        return first, self._markup.index(";", last) + 1 if self._markup[last] == "&" else last + 1

    def _past_signs(self, offset: int, step: int, signs: str) -> int:
        for _ in signs:
            beyond = offset + step
            while self._shown[beyond : beyond + 1] == _NO_TEXT:
                beyond += step
            if not 0 <= beyond < len(self._shown) or self._shown[beyond] not in signs:
                break
            offset = beyond
        return offset

    def _stretches(self, start: int, end: int) -> list[Span]:
        """Splits a stretch at its tags, unless one link can hold them all.

        A link or a formula can hold no link, so words within one get an empty stretch just after it.
        """
        markup = self._linkable[start:end]
        if not markup.strip(_NO_TEXT):
            after = len(self._linkable) - len(self._linkable[end:].lstrip(_NO_TEXT))
            return [(after, after)]
        if _NO_TEXT not in markup and _is_balanced(markup):
            return [(start, end)]
        text = _MARKUP.sub(lambda found: found[0] if found[0][0] == "&" else _NO_TEXT * len(found[0]), markup)
        runs = re.finditer(f"[^{_NO_TEXT}]+", text)
        return [(start + run.start(), start + run.end()) for run in runs if run[0].strip()]


def _as_shown(found: re.Match[str]) -> str:
    shown = html.unescape(found[0])[:1] if found[0].startswith("&") else ""
    return shown.ljust(len(found[0]), _NO_TEXT)


def _is_balanced(markup: str) -> bool:
    depth = 0
    for tag in _INLINE_TAG.finditer(markup):
        depth += -1 if tag[1] else 1
        if depth < 0:
            return False
    return depth == 0 and "<" not in _INLINE_TAG.sub("", markup) and not PLACEHOLDER.search(markup)
