"""Finds where punctuation divides prose: at paired quotation marks of any language, and at sentences."""

import bisect
import re
from collections.abc import Iterator

from onrecord.text.words import Span, is_word

_BRACKETS = ("「」", "『』", "〝〞", "〝〟", "｢｣", "❝❞", "❛❜")
# Within each of these families, which mark opens and which closes depends on the language.
_FAMILIES = ('"“”„‟＂', "'‘’‚", "«»", "‹›")
_ANY_MARK = re.compile(f"[{''.join(_BRACKETS + _FAMILIES)}]")
_LEFT_OVER = re.compile(r'["“„«״]([^"“”„«»״]+)["“”»״]|["“„«]([^"“”„«».!?。]+)')
_ELISION = re.compile(r"(?:\d\ds?|em|til|tis|twas|n|cause|s|t)\b")
SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bal)(?<!\bDr)(?<!\bcf)[.!?][)\]*_]*\s+(?![a-z])|[。！？]"
)


def marked_spans(text: str) -> list[Span]:
    """The outermost pairs in a paragraph or cell. Each span takes in its two marks."""
    if not _ANY_MARK.search(text):
        return []
    pairs = [pair for family in _FAMILIES for pair in _by_context(text, family)]
    pairs += [pair for brackets in _BRACKETS for pair in _by_shape(text, brackets)]
    return outermost_of(pairs)


def outermost_of(spans: list[Span]) -> list[Span]:
    outermost: list[Span] = []
    for start, end in sorted(spans):
        if not outermost or start >= outermost[-1][1]:
            outermost.append((start, end))
    return outermost


def unpaired(text: str) -> Iterator[Span]:
    """What follows each double mark that is left over, up to the next one or the end of its sentence.

    `text` has its pairs blanked out.
    """
    for found in _LEFT_OVER.finditer(text):
        yield found.span(found.lastindex or 0)


def _by_shape(text: str, brackets: str) -> Iterator[Span]:
    opened = []
    for mark in re.finditer(f"[{brackets}]", text):
        if mark[0] == brackets[0]:
            opened.append(mark.start())
        elif opened:
            yield opened.pop(), mark.end()


def _by_context(text: str, family: str) -> Iterator[Span]:
    places = [mark.start() for mark in re.finditer(f"[{family}]", text) if not _inside_word(text, mark)]
    opened: list[int] = []
    for at, following in zip(places, [*places[1:], None], strict=False):
        if opened and _closes(text, at, text[opened[-1]]):
            closed_later = following is not None and not _opens(text, following)
            if not (len(opened) == 1 and closed_later and _may_be_a_sign(text, at)):
                yield opened.pop(), at + 1
        elif _opens(text, at) and not (opened and text.endswith("\n\n", 0, at)):
            opened.append(at)


def _sides(text: str, at: int) -> tuple[str, str]:
    return text[max(at - 1, 0) : at] or " ", text[at + 1 : at + 2] or " "


def _inside_word(text: str, mark: re.Match[str]) -> bool:
    return mark[0] in "'’‘" and all(map(is_word, _sides(text, mark.start())))


def _opens(text: str, at: int) -> bool:
    mark, (before, after) = text[at], _sides(text, at)
    if mark in "„‚«‹":
        return True
    if mark in "'’‘" and _ELISION.match(text, at + 1):
        return False
    if mark == "“":
        return not (after.isspace() and not before.isspace())
    return not is_word(before) and not after.isspace() and not (before in ".,!?)" and not after.isalnum())


def _closes(text: str, at: int, opener: str) -> bool:
    mark, (before, after) = text[at], _sides(text, at)
    if mark in "„‚" or (mark == opener and mark in "“‘«‹" and (before.isspace() or after.isalnum())):
        return False
    if mark != opener and mark in "”«»‹›":
        return True
    if before.isspace() or before in "([{":
        return after.isspace() or after in ".,;:)|"
    # Korean joins a particle to the closing mark.
    return not (is_word(after) and after.isascii()) or (mark not in "'’‘" and before in ".!?。")


def _may_be_a_sign(text: str, at: int) -> bool:
    """Whether a mark may be an inch sign or an apostrophe, as in `12" wide` and `the models' prompts`."""
    before, after = _sides(text, at)
    return after == " " and (before.isdigit() or (before == "s" and text[at] in "'’"))


class Sentences:
    """The sentences of a paragraph. Blank out its quotations first, so that their stops end nothing."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._starts = [0, *(end.end() for end in SENTENCE_END.finditer(text)), len(text) + 1]

    def bounds(self, at: int) -> tuple[int, int]:
        index = bisect.bisect_right(self._starts, at)
        return self._starts[index - 1], self._starts[index]

    def last(self) -> str:
        start, end = self.bounds(max(len(self._text.rstrip()) - 1, 0))
        return " ".join(self._text[start:end].split())
