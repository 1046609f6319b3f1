"""Folds away what copying from a screen changes, and nothing else, keeping the way back to the original."""

import bisect
import functools
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from onrecord.text.words import applied, is_word

INVISIBLE = "\u200b\u00ad\ufeff"
CONTROLS = "\x00-\x08\x0e-\x1b"  # a screen shows none of them
_INVISIBLE = re.compile(f"[{INVISIBLE}]+")
_ALIKE = {"'": "‘’‚‛", '"': "“”„‟", "-": "\u2010\u2011\u2212"}
_PLAIN = {variant: plain for plain, variants in _ALIKE.items() for variant in variants}
_SPACE_RUN = re.compile("  +")
_ASCII_SPACES = "\t\n\v\f\r\x1c\x1d\x1e\x1f"
_NON_ASCII = re.compile(r"[!-~]?[^\x00-\x7f\s]+")
_LINE_START = re.compile(
    r"^[^\S\n]*(?:(?:#{1,6}|[-*+•]|\d{1,3}[.)])[^\S\n]+|>+(?:[^\S\n]+|$|(?=[^\W\d])))+", re.M
)
_MARKER = re.compile(r">|[^\s>]+")
_MARK_RUN = re.compile(r"\*+|_+|`+")
_MARK_SIGNS = re.compile(rf"[-*_`#>+•.) \d\\{CONTROLS}]+")  # all that decoration can be made of
_ASCII = bytes(range(128))
_LOWER_CASE = bytes(range(256)).lower()
_NOT_LETTERS = bytes(code for code in _ASCII if not chr(code).isalpha())
_NOT_ASCII_LETTERS = _NOT_LETTERS + bytes(range(128, 256))
_FOLDED_AWAY = re.compile(
    f"[\u200b\u00ad\ufeff•–—…→«»‹›「」『』，。：；、{''.join(_PLAIN)}\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"
)


class _Change(NamedTuple):
    new_start: int
    new_end: int
    old_start: int
    old_end: int


class Rewriting:
    """One rewriting of a text, and the offsets between the two versions."""

    def __init__(self, text: str, changes: Iterable[tuple[int, int, str]]) -> None:
        self._edits: list[_Change] = []
        changes, shift = list(changes), 0
        for start, end, replacement in changes:
            self._edits.append(_Change(start + shift, start + shift + len(replacement), start, end))
            shift += len(replacement) - (end - start)
        self.text = applied(text, changes)

    def back(self, index: int) -> tuple[int, int]:
        """The stretch of the old text that a character of the new one came from."""
        at = bisect.bisect_right(self._edits, index, key=lambda edit: edit.new_start) - 1
        if at < 0:
            return index, index + 1
        edit = self._edits[at]
        if index < edit.new_end:
            return edit.old_start, edit.old_end
        old = edit.old_end + index - edit.new_end
        return old, old + 1

    def forward(self, index: int) -> int:
        at = bisect.bisect_right(self._edits, index, key=lambda edit: edit.old_start) - 1
        if at < 0:
            return index
        edit = self._edits[at]
        return edit.new_start if index < edit.old_end else edit.new_end + index - edit.old_end


def _compositions(text: str) -> Iterator[tuple[int, int, str]]:
    nfc = functools.partial(unicodedata.normalize, "NFC")
    if unicodedata.is_normalized("NFC", text):
        return
    for run in _NON_ASCII.finditer(text):
        start = run.start()
        for index in range(start + 1, run.end() + 1):
            cluster, char = text[start:index], text[index : min(index + 1, run.end())]
            if char and (
                unicodedata.combining(nfc(char)[0]) or nfc(cluster + char) != nfc(cluster) + nfc(char)
            ):
                continue
            if nfc(cluster) != cluster:
                yield start, index, nfc(cluster)
            start = index


def fold(text: str) -> str:
    """A quotation as it is compared."""
    if not text.isascii():
        text = _plain_signs(_INVISIBLE.sub("", text))
        text = applied(text, _compositions(text))
    return " ".join(text.split())


def _plain_signs(text: str) -> str:
    for variant, plain in _PLAIN.items():
        text = text.replace(variant, plain)
    return text


def skeleton(text: str) -> bytes:
    """Gives a text's letters alone, with those of ASCII in lower case.

    A quotation's skeleton is always inside that of a text it matches, so this finds candidates.
    """
    data = text.encode("utf-8", "surrogatepass")
    # Most text beyond ASCII is only quotation marks and dashes, and needs no normalising.
    if not _FOLDED_AWAY.sub("", beyond_ascii(data)):
        return data.translate(_LOWER_CASE, _NOT_ASCII_LETTERS)
    text = _FOLDED_AWAY.sub("", unicodedata.normalize("NFC", _INVISIBLE.sub("", text)))
    return text.encode("utf-8", "surrogatepass").translate(_LOWER_CASE, _NOT_LETTERS)


def beyond_ascii(data: bytes) -> str:
    """The characters of some UTF-8 that are not ASCII."""
    return "" if data.isascii() else data.translate(None, _ASCII).decode("utf-8", "surrogatepass")


class Folded:
    """Stored text as it is compared. `marks` is its Markdown decoration, which a quotation may leave out."""

    def __init__(self, stored: str) -> None:
        self.stored = text = stored
        self._steps: list[Rewriting] = []
        wide = set(beyond_ascii(text.encode("utf-8", "surrogatepass")))
        if not wide.isdisjoint(INVISIBLE):
            text = self._rewritten(text, ((*found.span(), "") for found in _INVISIBLE.finditer(text)))
        if wide:
            text = _plain_signs(text)
            text = self._rewritten(text, _compositions(text))
        self._lines = text  # with its line breaks, which decide what is a mark
        for space in (*_ASCII_SPACES, *filter(str.isspace, wide)):
            text = text.replace(space, " ")
        self.text = self._rewritten(text, ((*found.span(), " ") for found in _SPACE_RUN.finditer(text)))

    def _rewritten(self, text: str, changes: Iterable[tuple[int, int, str]]) -> str:
        self._steps.append(Rewriting(text, changes))
        return self._steps[-1].text

    @functools.cached_property
    def _decoration(self) -> tuple[dict[int, int], dict[int, int]]:
        """Found only when a match turns on it, which few do."""
        text, forward = self._lines, self._steps[-1].forward
        marks: dict[int, int] = {}
        partners: dict[int, int] = {}
        markers = set()

        def mark(start: int, size: int, with_space: bool) -> None:
            marks[start] = start + size + (with_space and self.text[start + size : start + size + 1] == " ")

        for opening in _LINE_START.finditer(text):
            for marker in _MARKER.finditer(text, *opening.span()):
                markers.add(marker.start())
                mark(forward(marker.start()), len(marker[0]), with_space=True)
        for first, second, size in _paired_marks(text, markers):
            one, other = forward(first), forward(second)
            fence = size >= 3 and text[first] == "`"
            partners |= {one: other, other: one}
            for start in (one, other):
                mark(start, size, with_space=fence and self.text[start - 1 : start] in ("", " "))
        return marks, partners

    @property
    def marks(self) -> dict[int, int]:
        """Where each mark starts: where it ends."""
        return self._decoration[0]

    @property
    def partners(self) -> dict[int, int]:
        """Where each paired mark starts: where the other does."""
        return self._decoration[1]

    @functools.cached_property
    def mark_ends(self) -> dict[int, int]:
        return {end: start for start, end in self.marks.items()}

    @functools.cached_property
    def _unmarked(self) -> str:
        return _MARK_SIGNS.sub("", self.text)

    def may_hold(self, piece: str) -> bool:
        """A quick test that every match passes. It spares a long search for what cannot be there."""
        return _MARK_SIGNS.sub("", piece) in self._unmarked

    def span(self, start: int, end: int) -> tuple[int, int]:
        """The code points of the stored text behind a stretch of the folded one."""
        for step in reversed(self._steps):
            start, end = step.back(start)[0], step.back(end - 1)[1]
        return start, end

    def undecorated(self, start: int, end: int) -> str:
        """A stretch in the stored wording, without its marks."""
        pieces = []
        for mark in [*sorted(mark for mark in self.marks if start <= mark < end), end]:
            if mark > start:
                pieces.append(self.stored[slice(*self.span(start, mark))])
            start = self.marks.get(mark, end)
        return "".join(pieces)


def without_decoration(text: str) -> str:
    decorated = Folded(text)
    return decorated.undecorated(0, len(decorated.text))


def _paired_marks(text: str, markers: set[int]) -> Iterator[tuple[int, int, int]]:
    """Runs of one mark that open before a word and close after one: where each starts, and their size."""
    waiting: dict[str, list[tuple[int, int]]] = {"*": [], "_": [], "`": []}
    for run in _MARK_RUN.finditer(text):
        start, end = run.span()
        if start in markers:
            continue
        char, before, after = text[start], text[start - 1 : start] or " ", text[end : end + 1] or " "
        stack, fence = waiting[char], run[0].startswith("```")
        if (
            stack
            and not fence
            and "\n\n" in text[stack[-1][0] : start]
            and not text.startswith("```", stack[-1][0])
        ):
            stack.clear()
        # The stars in (a)*(b)*(c) and 5%*-3 multiply.
        operator = char == "*" and len(run[0]) == 1 and before in ")]}%" and after in "([{-$."
        closes = fence or (not before.isspace() and not is_word(after) and not (operator and after != "."))
        opens = fence or (not after.isspace() and not is_word(before) and not operator)
        while (
            closes and stack and start < end and (char != "`" or stack[-1][1] - stack[-1][0] == end - start)
        ):
            first, last = stack.pop()
            size = min(last - first, end - start)
            if last - size > first:
                stack.append((first, last - size))
            yield last - size, start, size
            start += size
        if opens and start == run.start():
            stack.append((start, end))


folded = functools.lru_cache(maxsize=64)(Folded)
