"""Finds possible quotations that nothing marks: each paragraph, its sentences, and their clauses.

This one rule catches words that were pasted with no mark, and those in any container that no reader knows.
"""

import bisect
import functools
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from onrecord.text.words import Span, word_count
from onrecord.verify.spans import Form, Quoted, Spans
from onrecord.verify.writeups.marks import SENTENCE_END
from onrecord.verify.writeups.outline import FILLER

FEWEST_UNMARKED_WORDS = 8  # an author's own shorter sentences stand in some record too often
_DIRECTIVE = (
    r"^[ \t\xa0]*(?:[#+:.=~{%<@\\/-]{2}|:\w+:|____|\[\w+[,\]]).*"  # a line of some markup, as ":::{aside}"
)
# Where a stretch is divided, coarsest first: round directives, at sentences, and at colons, markup and lines.
_DIVIDERS = (
    re.compile(rf"\n(?={_DIRECTIVE})|{_DIRECTIVE}(?=\n)", re.M),
    SENTENCE_END,
    re.compile(rf"[|{{}}\[\]<>=()“”\"—{FILLER}]+|[:：;]+(?!\w)|[.!?]\s|--+|\n(?=\s*[^\sa-z])"),
)
_WORDS = re.compile(r"(?:`[^\w\s]*|[*_]*)[^\W_](?:.*[^\W_])?(?:[^\w\s]*`|[%)])?[.!?。！？*_]*", re.DOTALL)
_LIST_MARK = re.compile(r"\W*\d+[.)]\s")
# In code, a string ends at its mark, and a template's placeholder stands for other words.
_BETWEEN_SIGNS = re.compile(r"(?:\\.|(?<=\w)'(?=\w)|[^\"'{}\n]|\n(?![ \t]*\n))+")
_word_count = functools.lru_cache(8)(word_count)  # a piece is often the same at each level


class Unmarked:
    """Divides a text whose markup is blanked out. `span_at` makes a possible quotation of a stretch."""

    def __init__(self, text: str, span_at: Callable[[int, int], Quoted], offset: int = 0) -> None:
        self._text, self._span_at, self._offset = text, span_at, offset

    def around(self, spans: Sequence[Quoted], start: int, end: int) -> list[Quoted]:
        """The stretch between two offsets as possible quotations, which split into the spans found in it."""
        return self._divided(start, end, [self._with_sentences(span) for span in spans], level=0)

    def _bounds(self, span: Quoted) -> Span:
        return span.start - self._offset, span.end - self._offset

    def _with_sentences(self, span: Quoted) -> Quoted:
        """A cell, or a stretch in italics, may hold a pasted sentence among the author's own."""
        if span.form.declared or span.form is Form.CODE:
            return span
        parts = self.around(span.splits[0] if span.splits else (), *self._bounds(span))
        is_one_paragraph = len(parts) == 1 and parts[0].form is Form.PARAGRAPH
        if is_one_paragraph and self._is_all(parts[0], *self._bounds(span)):
            return replace(span, splits=parts[0].splits)
        return replace(span, splits=(tuple(parts),) if parts else ())

    def _is_all(self, span: Quoted, start: int, end: int) -> bool:
        first, last = self._bounds(span)
        return not _WORDS.search(self._text[start:first] + self._text[last:end])

    def _divided(self, start: int, end: int, spans: list[Quoted], level: int) -> list[Quoted]:
        """Each piece of a stretch as a possible quotation, which splits into finer pieces and these spans."""
        if level == len(_DIVIDERS):
            return spans
        result, starts = [], [self._bounds(span)[0] for span in spans]
        for first, last in self._pieces(start, end, spans, level):
            within = spans[bisect.bisect_left(starts, first) : bisect.bisect_left(starts, last)]
            mark = _LIST_MARK.match(self._text, first, last)
            words = _WORDS.search(self._text, mark.end() if mark else first, last)
            if not words or _word_count(words[0]) < FEWEST_UNMARKED_WORDS:
                result += within
                continue
            parts = self._divided(first, last, within, level + 1)
            if len(parts) == 1 and self._is_all(parts[0], *words.span()):
                result += parts
            else:
                result.append(replace(self._span_at(*words.span()), splits=(tuple(parts),) if parts else ()))
        return result

    def _pieces(self, start: int, end: int, spans: list[Quoted], level: int) -> Iterator[Span]:
        text = list(self._text[start:end])
        for first, last in map(self._bounds, spans):  # no span is divided
            first, last = max(first - start, 0), min(last - start, len(text))
            text[first:last] = "X" * (last - first)
        cuts = _DIVIDERS[level].finditer("".join(text))
        return itertools.pairwise([start, *(start + cut.end() for cut in cuts), end])


def in_skipped(text: str, start: int, end: int) -> Spans:
    """The possible quotations in a stretch that a reader skipped, such as code or front matter."""
    unmarked = Unmarked(text, lambda first, last: Quoted(first, last, text[first:last], Form.PARAGRAPH))
    pieces = _BETWEEN_SIGNS.finditer(text, start, end)
    return Spans([span for piece in pieces for span in unmarked.around((), *piece.span())])
