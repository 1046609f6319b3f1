"""Exact matching, which alone decides whether a quotation is verified."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from onrecord.text.fold import Folded, fold, folded, skeleton
from onrecord.text.words import Span as Span
from onrecord.text.words import is_word

Spellings = Callable[[str], Iterable[str]]
OMISSION = r"\[ ?(?:\.\.\.|…) ?\]|\.\.\.(?!\.)|…"
_BREAKS = re.compile(f"({OMISSION})")
_BREAKS_AND_EDITS = re.compile(rf"({OMISSION}|\[[^\[\]]+\])")
SENTENCE_END = re.compile(r"[.!?][\"'”’)\]*_]*(?:\s+|$)|[。！？]|\n\s*\n")
_GLANCE = 40
_REACH = 4
# Each pattern is tried on what stands round a cut, written `left|right`, with letters as `a` and digits as
# `0`.
_INSIDE = re.compile(
    r"""
      [a0_]\|[a0_]
    | [a0]\|['-][a0] | [a0]['-]\|[a0]          # can't, non-bluff
    | 0\|[.,/:^–⁄][0] | 0[.,/:^–⁄]\|0          # 18.5, 5/14, 1,000
    | 0\|[/^]-0 | 0[/^]\|-0
    | [-+±]\|[$€£¥]?\.?0 | [-+±][$€£¥]\|0      # -3.5, -$4
    | (?<![a.])\.\|0                           # .5
    | 0\|[%‰]
    """,
    re.VERBOSE,
)
_JOINERS = "\u200c\u200d"
_CLAUSE_ENDS = (". ", ", ", "; ", ": ", "! ", "? ")


@dataclass(frozen=True)
class Match:
    """Spans count code points of the stored text."""

    spans: tuple[Span, ...]
    # An editor's words before each span and after the last; "" for an omission or nothing.
    insertions: tuple[str, ...]
    # All that was typed in those places, with its dots, brackets and spaces. Empty if nothing was.
    breaks: tuple[str, ...] = ()

    @classmethod
    def whole(cls, start: int, end: int) -> Match:
        return cls(((start, end),), ("", ""))

    @property
    def start(self) -> int:
        return self.spans[0][0]

    @property
    def end(self) -> int:
        return self.spans[-1][1]

    def shifted(self, by: int) -> Match:
        return replace(self, spans=tuple((start + by, end + by) for start, end in self.spans))


def pieces_of(quotation: str, edits: bool = False) -> list[str]:
    """The folded stretches between a quotation's omissions."""
    split = (_BREAKS_AND_EDITS if edits else _BREAKS).split(fold(quotation))[::2]
    return [piece.strip() for piece in split if piece.strip()]


def first_match(quotation: str, stored: str, edits: bool = False) -> Match | None:
    return next(matches(quotation, stored, edits), None)


def matches(quotation: str, stored: str, edits: bool = False) -> Iterator[Match]:
    """Each occurrence, in order. Dots and brackets are tried as text before they are taken as breaks."""
    tokens = (_BREAKS_AND_EDITS if edits else _BREAKS).split(fold(quotation))
    return in_order(folded(stored), tokens, lambda piece: [piece])


def in_order(text: Folded, tokens: list[str], spellings: Spellings) -> Iterator[Match]:
    """`tokens` alternates pieces and breaks. A piece may stand in the text in any of its `spellings`."""
    if not any(piece.strip() for piece in tokens[::2]):
        return
    for whole in spellings("".join(tokens)):
        span = None
        for span in _occurrences(text, whole, 0):
            yield Match.whole(*_stored_span(text, *span, whole))
        if span:
            return
    if len(tokens) == 1:
        return
    search, position = _Search(text, tokens, spellings), 0
    while placed := search.placed(position, joining=True) or search.placed(position, joining=False):
        yield search.match_of(placed)
        position = placed[0].start + 1


class _Placed(NamedTuple):
    """A run of tokens, from `first` to `last`, and where it stands in the folded text."""

    start: int
    end: int
    spelling: str
    first: int
    last: int


class _Search:
    """Puts each piece at its earliest place, which leaves the most room for the rest. It never goes back."""

    def __init__(self, text: Folded, tokens: list[str], spellings: Spellings) -> None:
        self._text, self._tokens, self._spellings = text, tokens, spellings
        self._stored_breaks = {typed for typed in set(tokens[1::2]) if typed in text.text}

    def placed(self, position: int, joining: bool) -> list[_Placed] | None:
        """With `joining`, pieces are kept together wherever the break between them is stored text."""
        placed: list[_Placed] = []
        for index in range(0, len(self._tokens), 2):
            if placed and joining and self._tokens[index - 1] in self._stored_breaks:
                after = placed[-2].end if len(placed) > 1 else position
                if placed[-1].last == index - 2 and (longer := self._place(placed[-1].first, index, after)):
                    placed[-1] = longer
                    continue
            if not self._tokens[index].strip():
                continue
            found = self._place(index, index, placed[-1].end if placed else position)
            if found is None:
                return None
            placed.append(found)
        return placed

    def _place(self, first: int, last: int, position: int) -> _Placed | None:
        typed = "".join(self._tokens[first : last + 1])
        # As in "[T]he" and "choose[s]", an edit may touch the word that it alters.
        loose_start = first > 0 and typed[0].isalpha() and bool(self._inserted(first - 2, first))
        loose_end = (
            last + 1 < len(self._tokens) and typed[-1].isalpha() and bool(self._inserted(last, last + 2))
        )
        found = []
        for spelling in self._spellings(typed.strip()):
            if span := next(_occurrences(self._text, spelling, position, loose_start, loose_end), None):
                found.append(_Placed(*span, spelling, first, last))
        return min(found, key=lambda run: (run.start, -run.end), default=None)

    def _inserted(self, after: int, before: int) -> str:
        breaks = (self._tokens[index] for index in range(after + 1, before) if index % 2)
        return " ".join(typed[1:-1] for typed in breaks if not _BREAKS.fullmatch(typed))

    def match_of(self, placed: list[_Placed]) -> Match:
        spans = tuple(_stored_span(self._text, run.start, run.end, run.spelling) for run in placed)
        after = [-1, *(run.last for run in placed)]
        before = [*(run.first for run in placed), len(self._tokens)]
        breaks = tuple(map(self._typed_between, after, before))
        return Match(spans, tuple(map(self._inserted, after, before)), breaks)

    def _typed_between(self, after: int, before: int) -> str:
        is_spaced_left = after < 0 or self._tokens[after].endswith(" ")
        is_spaced_right = before == len(self._tokens) or self._tokens[before].startswith(" ")
        return " " * is_spaced_left + "".join(self._tokens[after + 1 : before]) + " " * is_spaced_right


def _occurrences(
    text: Folded, piece: str, position: int, loose_start: bool = False, loose_end: bool = False
) -> Iterator[Span]:
    # No mark can fall among the first word's letters, so those can be searched for.
    opening = found[0] if (found := re.match("[A-Za-z]+", piece)) else piece[:1]
    start = text.text.find(opening, position)
    if start >= 0 and text.text.find(piece, start) < 0:
        if not text.may_hold(piece):
            return
        if not text.marks:
            opening = piece
    while start >= 0:
        end = _walk(text, piece, start)
        if end is not None and (loose_start or _is_edge(text, start)) and (loose_end or _is_edge(text, end)):
            yield start, end
        start = text.text.find(opening, start + 1)


def _walk(text: Folded, piece: str, start: int) -> int | None:
    """Where the piece ends, if it reads from `start` with any of the text's marks left out."""
    stored = text.text
    if stored.startswith(piece, start):
        return start + len(piece)
    ahead, letters = skeleton(stored[start : start + _GLANCE]), skeleton(piece[:_GLANCE])
    if not (ahead.startswith(letters) or letters.startswith(ahead)):
        return None
    marks, pending, seen = text.marks, [(start, 0)], set()
    while marks and pending:
        here, done = pending.pop()
        while done < len(piece) and here < len(stored):
            if done and here in marks and (marks[here], done) not in seen:
                seen.add((marks[here], done))
                pending.append((marks[here], done))
            if stored[here] != piece[done]:
                break
            here, done = here + 1, done + 1
        if done == len(piece):
            return here
    return None


def _stored_span(text: Folded, start: int, end: int, piece: str) -> Span:
    if end - start != len(piece):  # marks were left out: take in their partners, so that the span is balanced
        while start in text.mark_ends and start <= text.partners.get(text.mark_ends[start], -1) < end:
            start = text.mark_ends[start]
        while start <= text.partners.get(end, -1) < end:
            end = text.marks[end]
        end -= text.text[end - 1] == " "
    return text.span(start, end)


def sentences_round(start: int, end: int, text: str) -> Span:
    """Widens a span to the whole sentences that it touches."""
    earlier = [stop.end() for stop in SENTENCE_END.finditer(text, 0, start)]
    later = SENTENCE_END.search(text, end - 1)
    return earlier[-1] if earlier else 0, later.end() if later else len(text)


def first_sentence(text: str) -> Span:
    """Not ended by a list's "1.", by the usual abbreviations, or by a stop inside a quotation."""
    start = len(text) - len(text.lstrip())
    for end in SENTENCE_END.finditer(text, start):
        before = text[start : end.start()]
        sentence = text[start : end.end()]
        is_open = sentence.count('"') % 2 or sentence.count("“") > sentence.count("”")
        closes_later = re.match(r'[^\n]*["”]', text[end.end() :]) and "\n" not in end[0]
        goes_on = end[0].rstrip()[-1:] in ('"', "”") and text[end.end() : end.end() + 1].islower()
        if (is_open and closes_later) or goes_on:
            continue
        if not re.search(r"(?:^|\n)\W*\d*$|\b(?:e\.g|i\.e|vs|Mr|Mrs|Ms|Dr|St)$", before):
            return start, start + len(text[start : end.end()].rstrip())
    return start, len(text.rstrip())


def _shape(chars: str) -> str:
    return "".join("0" if c.isdigit() else "a" if is_word(c) else "¦" if c == "|" else c for c in chars)


def _is_edge(text: Folded, index: int) -> bool:
    """Whether a match may begin or end here, which it may not inside a word or a number."""
    if index in (0, len(text.text)) or " " in text.text[index - 1 : index + 1]:
        return True
    if text.text[index : index + 2] in _CLAUSE_ENDS and text.text[index - 1] not in _JOINERS:
        return True  # whatever the marks are, which take long to find
    left, right = _left_of(text, index), _right_of(text, index)
    if not left or not right or left[-1] == " " or right[0] == " ":
        return True
    attached = unicodedata.category(right[0]).startswith("M") or "\U0001f3fb" <= right[0] <= "\U0001f3ff"
    if attached or right[0] in _JOINERS or left[-1] in _JOINERS:
        return False
    return not _INSIDE.search(f"{_shape(left)}|{_shape(right)}")


def _left_of(text: Folded, index: int) -> str:
    """Marks are passed over: the edge of **18**.5 is still inside the number."""
    chars = ""
    while index > 0 and len(chars) < _REACH:
        if index in text.mark_ends and text.text[index - 1] != " ":
            index = text.mark_ends[index]
        else:
            index -= 1
            chars = text.text[index] + chars
    return chars


def _right_of(text: Folded, index: int) -> str:
    chars = ""
    while index < len(text.text) and len(chars) < _REACH:
        if index in text.marks:
            index = text.marks[index]
        else:
            chars += text.text[index]
            index += 1
    return chars
