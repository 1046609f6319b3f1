"""Redaction rules, and the patterns of things that should not be published."""

from __future__ import annotations

import contextlib
import functools
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from ahocorasick_rs import AhoCorasick

from onrecord.base.errors import UserError
from onrecord.design.clues import Clues
from onrecord.design.credentials import credentials_in
from onrecord.design.spellings import spellings, without_escapes
from onrecord.text.fold import fold
from onrecord.text.words import Span, applied, is_word

MASK = "█"
CREDENTIALS = "(?#credentials)"  # a pattern that matches nothing, and stands for the scanner
PRESETS = {
    "api_keys": CREDENTIALS,
    "emails": r"(?<![\w.+-])[\w.+-]{1,64}@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,}",
    # Coding agents also name a folder after its path, as in -home-name-project.
    "home_folders": (
        r"(?:(?<![\w.])/home/|(?<![\w.])/Users/|[A-Za-z]:\\+Users\\+)[\w.-]+"
        r"|(?:(?<![\w-])-home-|(?<![\w-])-Users-|\b[A-Z]--Users-)\w+"
    ),
}
PATTERN_SECONDS = 2  # for one rule on one text, and as much again for each million characters
_HEX = "0123456789abcdef"
_HASH_LENGTH = 64
_SHORT = 200  # texts up to this long, such as keys and levels, recur, so their spans are remembered
_LONG = 20_000  # a text that may hold a match is read by several parts of a build, so up to this length too
_SURROGATE = re.compile("[\ud800-\udfff]")


def redaction_pattern(rule: Any) -> str:
    """The regular expression for one item of `redact`."""
    if isinstance(rule, str) and rule in PRESETS:
        return PRESETS[rule]
    if isinstance(rule, dict) and rule.keys() == {"text"} and fold(str(rule["text"] or "")):
        return _literal(str(rule["text"]))
    if isinstance(rule, dict) and rule.keys() == {"pattern"}:
        try:
            return re.compile(str(rule["pattern"])).pattern
        except re.error as error:
            raise ValueError(f"the pattern is not a regular expression: {error}.") from None
    raise ValueError(
        f"a redaction rule is {{text: WORDS}}, {{pattern: REGEX}}, or one of {', '.join(PRESETS)}."
    )


def clues_to(words: Iterable[str]) -> Clues:
    return Clues(map(_literal, words))


def _literal(text: str) -> str:
    """A first letter in lower case also matches its capital, which it gets at the start of a caption."""
    forms = [fold(text), fold(without_escapes(text))]
    forms.append(forms[0][:1].upper() + forms[0][1:])
    return "|".join(r"\s+".join(map(re.escape, form.split())) for form in dict.fromkeys(forms) if form)


@functools.lru_cache(maxsize=256)
def _compiled(pattern: str) -> list[Any]:
    """The pattern, and its folded form if it was typed with a curly apostrophe or the like."""
    import regex  # unlike re, it can give up on a match that takes too long

    def folded(found: re.Match[str]) -> str:
        return re.escape(fold(f"|{found[1]}|")[1:-1])

    compiled = [regex.compile(pattern)]
    plain = re.sub(r"\\?([^\x00-\x7f])", folded, unicodedata.normalize("NFC", pattern))
    if plain != pattern:
        with contextlib.suppress(regex.error):  # a range of such characters may no longer be a range
            compiled.append(regex.compile(plain))
    return compiled


class Mask:
    """Hides what rules match. It keeps a text's length, so offsets into it hold for the original too.

    `words` are hidden too, wherever they stand whole. `ids` never are, and neither is part of a hash.
    """

    def __init__(
        self, patterns: Iterable[str], words: Collection[str] = (), ids: Collection[str] = ()
    ) -> None:
        self.patterns, self.words, self._ids = tuple(patterns), words, ids
        self.has_credentials = CREDENTIALS in self.patterns
        own = [pattern for pattern in self.patterns if pattern != CREDENTIALS]
        self._compiled = [compiled for pattern in own for compiled in _compiled(pattern)]
        self._clues = Clues([*(compiled.pattern for compiled in self._compiled), *map(_literal, words)])
        self._finder = WordFinder(words) if words else None
        # Short texts are many, and must not crowd out the long ones, which are slow to read.
        self._of_short, self._of_long = (functools.lru_cache(4096)(self._spans) for _ in range(2))

    def __call__(self, text: str) -> str:
        return applied(text, ((start, end, MASK * (end - start)) for start, end in self.spans(text)))

    def with_words(self, words: Collection[str]) -> Mask:
        """The same rules, with these as its `words`."""
        return Mask(self.patterns, words, self._ids) if words else self

    def including(self, words: Collection[str]) -> Mask:
        """A mask that hides these words as well, wherever they stand whole."""
        if not words:
            return self
        whole = [f"(?<![A-Za-z0-9])(?:{_literal(word)})(?![A-Za-z0-9])" for word in words if fold(word)]
        return Mask([*self.patterns, *whole], self.words, self._ids)

    def spans(self, text: str) -> list[Span]:
        """What it hides, in order and with no overlap. Raises UserError if a rule takes too long."""
        if len(text) <= _SHORT:
            return self._of_short(text)
        if not self.may_match(text):
            return []
        return self._of_long(text) if len(text) <= _LONG else self._spans(text)

    def may_match(self, text: str) -> bool:
        """A quick test, which passes every text that has something to hide, and any JSON that holds one."""
        return bool(self._clues.possible(text) or (self.has_credentials and credentials_in(text)))

    def _spans(self, text: str) -> list[Span]:
        found: list[Span] = []
        numbers = self._clues.possible(text)
        possible = [pattern for number, pattern in enumerate(self._compiled) if number in numbers]
        for spelling in spellings(text):
            spans = [spelling.back(*span) for span in self._matches(spelling.text, possible)]
            if spelling.one_line and found:  # or `Name: .*` would now run on to the end of the text
                spans = _apart_from(found, spans, len(text))
            found += spans
        return _joined(span for span in found if not self._in_id(text, *span))

    def _matches(self, text: str, patterns: list[Any]) -> Iterator[Span]:
        seconds = PATTERN_SECONDS * (1 + len(text) / 10**6)
        for pattern in patterns:
            try:
                yield from [match.span() for match in pattern.finditer(text, timeout=seconds) if match[0]]
            except TimeoutError:
                raise SlowRule(
                    f"the redaction pattern {pattern.pattern} took over {PATTERN_SECONDS} seconds on one "
                    "text. Simplify it: a repeat inside a repeat, as in (a+)+, is the usual cause."
                ) from None
        if self.has_credentials and (secrets := credentials_in(text)):
            yield from WordFinder(secrets).spans(text)
        if self._finder:
            yield from (span for span in self._finder.spans(text) if stands_whole(text, *span))

    def _in_id(self, text: str, start: int, end: int) -> bool:
        words = text[start:end]
        if words.strip(_HEX):
            return False
        before, after = text[max(0, start - _HASH_LENGTH) : start], text[end : end + _HASH_LENGTH]
        run = before[len(before.rstrip(_HEX)) :] + words + after[: len(after) - len(after.lstrip(_HEX))]
        return run in self._ids or (len(run) == _HASH_LENGTH and run != words and not run.isdigit())


class SlowRule(UserError):
    """A pattern that backtracks."""


class WordFinder:
    """Finds any number of fixed strings in one pass."""

    def __init__(self, words: Iterable[str]) -> None:
        self._automaton = AhoCorasick([_encodable(word) for word in words])

    def spans(self, text: str) -> list[Span]:
        try:
            found = self._automaton.find_matches_as_indexes(text, overlapping=True)
        except UnicodeEncodeError:
            return self.spans(_encodable(text))
        return [(start, end) for _, start, end in found]


def _encodable(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text)


def stands_whole(text: str, start: int, end: int) -> bool:
    """Whether a stretch neither begins nor ends inside a word."""
    return not any(0 < at < len(text) and is_word(text[at - 1]) and is_word(text[at]) for at in (start, end))


def _apart_from(taken: list[Span], spans: list[Span], length: int) -> list[Span]:
    covered = bytearray(length)
    for start, end in taken:
        covered[start:end] = b"\1" * (end - start)
    return [(start, end) for start, end in spans if covered.find(1, start, end) < 0]


def _joined(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start < joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined
