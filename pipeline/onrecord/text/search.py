"""Looks many quotations up in a stream of texts, with one pass over the letters of each."""

import functools
import itertools
import operator
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator
from typing import Generic, NamedTuple, TypeVar

from ahocorasick_rs import BytesAhoCorasick, Implementation

from onrecord.text.conventions import stands_in, sure_pieces
from onrecord.text.fold import skeleton
from onrecord.text.match import pieces_of
from onrecord.text.words import placed_words, with_line_breaks

Where = TypeVar("Where")

_SHINGLE_LETTERS = range(8, 13)  # or fewer, in a short quotation
_ENDING_LETTERS = 16
_SHINGLES = 20  # for each quotation, about
_TABLED_LETTERS = 2**17
_EACH_SPEAKER = 4  # candidates kept for each model, and for the prompts
_REMEMBERED = 2**15  # texts
_DIGITS = bytes(code if chr(code) in "0123456789" else 32 for code in range(256))
_NUMBER = re.compile("[0-9]+")
_BRACKETS = re.compile(r"\[[^\[\]]*\]")
_KEY = operator.itemgetter(0)  # of a hit
_ANY = b""


class _Scan(NamedTuple):
    """What one text has of the quotations."""

    held: list[str]
    resembled: list[tuple[str, int]]  # the others, each with its count of shingles in the text
    numbers: set[bytes]  # those of the quotations' numbers that it has
    look: int  # the same for texts that would get the same scores


class QuotationSearch(Generic[Where]):
    """Tells which quotations a text holds, and keeps the texts that come closest to the others."""

    def __init__(self, quotations: Collection[str]) -> None:
        self._sieve = _Sieve({typed: sure_pieces(typed) for typed in quotations if pieces_of(typed)})
        shingles = {typed: _shingles(typed) for typed in quotations}
        owners: dict[bytes, list[str]] = {ending: [] for ending in self._sieve.endings}
        for typed, runs in shingles.items():
            for run in runs:
                owners.setdefault(run, []).append(typed)
        self._owners = list(owners.values())
        self._least = {typed: 1 + len(runs) // 6 for typed, runs in shingles.items()}
        # A full table searches twice as fast, but takes up to a kilobyte for each letter of the keys.
        kind = Implementation.DFA if sum(map(len, owners)) <= _TABLED_LETTERS else None
        self._automaton = BytesAhoCorasick(list(owners) or [b"\0"], implementation=kind)
        self._numbers = {typed: _numbers(typed) for typed in quotations}
        self._all_numbers = set().union(*self._numbers.values())
        self._closest: dict[str, _Closest[Where]] = defaultdict(_Closest)
        self._unheld = set(quotations)
        self._scans: dict[int, _Scan] = {}  # by the text's hash, since texts repeat
        self._resembled = functools.lru_cache(256)(self._count_shingles)
        self._looks: Counter[int] = Counter()

    def held_in(self, text: str, place: Callable[[], tuple[Hashable, Where]]) -> list[str]:
        """Gives the quotations that stand in a text, allowing an editor's conventions.

        It keeps the text if it is among the closest to another. `place` then gives its speaker and its place.
        """
        if hash(text) not in self._scans:
            if len(self._scans) == _REMEMBERED:
                self._scans.clear()
            self._scans[hash(text)] = self._scan(text)
        scan = self._scans[hash(text)]
        if scan.resembled:
            self._offer(scan, *place(), hash(text))
        return scan.held

    def _scan(self, text: str) -> _Scan:
        letters = skeleton(with_line_breaks(text))
        hits = frozenset(map(_KEY, self._automaton.find_matches_as_indexes(letters, overlapping=True)))
        held = [typed for typed in self._sieve.passed(text, letters, hits) if stands_in(typed, text)]
        self._unheld.difference_update(held)
        resembled = self._resembled(hits)
        has_numbers = any(self._numbers[typed] for typed, _ in resembled)
        numbers = _numbers(text) & self._all_numbers if has_numbers else set()
        return _Scan(held, resembled, numbers, hash((hits, frozenset(numbers))))

    def _count_shingles(self, hits: frozenset[int]) -> list[tuple[str, int]]:
        counts = Counter(itertools.chain.from_iterable(map(self._owners.__getitem__, hits)))
        enough = (typed for typed, count in counts.items() if count >= self._least[typed])
        return [(typed, counts[typed]) for typed in enough if typed in self._unheld]

    def _offer(self, scan: _Scan, speaker: Hashable, where: Where, text_hash: int) -> None:
        look = hash((scan.look, speaker))
        self._looks[look] += 1
        if self._looks[look] <= _EACH_SPEAKER:
            for typed, count in scan.resembled:
                score = count + len(self._numbers[typed] & scan.numbers) / 4
                self._closest[typed].offer(score, speaker, where, text_hash)

    def take_closest(self) -> dict[str, list[Where]]:
        """Gives the places that are most like each quotation which no text holds, and forgets them."""
        closest = {typed: self._closest[typed].places() for typed in self._unheld}
        self._closest.clear()
        self._looks.clear()
        return defaultdict(list, closest)


class _Closest(Generic[Where]):
    """The best few distinct texts of each speaker, among those with at least half of the best score."""

    def __init__(self) -> None:
        self._top = 0.0
        self._by_speaker: dict[Hashable, list[tuple[float, int, Where]]] = defaultdict(list)

    def offer(self, score: float, speaker: Hashable, where: Where, text_hash: int) -> None:
        if score < self._top / 2:
            return
        self._top = max(self._top, score)
        kept = self._by_speaker[speaker]
        if (len(kept) < _EACH_SPEAKER or score > kept[-1][0]) and all(text_hash != old[1] for old in kept):
            kept.append((score, text_hash, where))
            kept.sort(key=lambda candidate: -candidate[0])
            del kept[_EACH_SPEAKER:]

    def places(self) -> list[Where]:
        kept = sorted(itertools.chain(*self._by_speaker.values()), key=lambda candidate: -candidate[0])
        return [where for score, _, where in kept if score >= self._top / 2]


class _Sieve:
    """Tells which quotations a text could hold, by their letters and then by their numbers.

    Letters alone would not do: replies often differ in nothing but a number. Nor would the numbers
    without their places, since every reply that has a list holds 1, 2 and 3.
    """

    def __init__(self, pieces: dict[str, list[str]]) -> None:
        self._numbers = {typed: _numbers(" ".join(parts)) for typed, parts in pieces.items()}
        shared = Counter(number for numbers in self._numbers.values() for number in numbers)
        # The quotations by the letters of their longest piece, and then by their rarest number.
        self._groups: dict[bytes, dict[bytes, list[str]]] = defaultdict(lambda: defaultdict(list))
        # The numbers in that piece, by how many letters after its start they stand.
        self._placed: dict[str, list[tuple[int, str]]] = {}
        for typed, parts in pieces.items():
            longest = max(parts, key=lambda piece: len(skeleton(piece)))
            letters = skeleton(longest)
            self._placed[typed] = [placed for placed in _placed_numbers(longest, len(letters)) if placed[0]]
            rarest = min(sorted(self._numbers[typed]), key=shared.__getitem__, default=_ANY)
            self._groups[letters][rarest].append(typed)
        self.endings: dict[bytes, list[bytes]] = defaultdict(list)
        for letters in filter(None, self._groups):
            self.endings[letters[-_ENDING_LETTERS:]].append(letters)
        self._ending_in = list(self.endings.values())
        self._letterless = [_ANY] if _ANY in self._groups else []

    def passed(self, text: str, letters: bytes, hits: frozenset[int]) -> list[str]:
        """`hits` number the keys that the text has, of which the first are the `endings`."""
        ended = [key for hit in hits if hit < len(self._ending_in) for key in self._ending_in[hit]]
        keys = [key for key in ended if key in letters] + self._letterless
        if not keys:
            return []
        numbers = {_ANY}
        if any(self._groups[key].keys() != numbers for key in keys):
            numbers |= _numbers(text)
        fitting = [
            (typed, key)
            for key in keys
            for number in self._groups[key].keys() & numbers
            for typed in self._groups[key][number]
            if self._numbers[typed] <= numbers
        ]
        reach = max(
            (letters.rfind(key) + len(key) for typed, key in fitting if self._placed[typed]), default=0
        )
        held = set(_placed_numbers(with_line_breaks(text), reach)) if reach else set()
        return [
            typed
            for typed, key in fitting
            if any(
                all((start + count, number) in held for count, number in self._placed[typed])
                for start in _starts(key, letters)
            )
        ]


def _starts(key: bytes, letters: bytes) -> Iterator[int]:
    start = -1
    while (start := letters.find(key, start + 1)) >= 0:
        yield start


def _numbers(text: str) -> set[bytes]:
    return set(text.encode("utf-8", "surrogatepass").translate(_DIGITS).split())


def _placed_numbers(text: str, reach: int) -> Iterator[tuple[int, str]]:
    """Each number after its count of letters before it, for as long as that count is within `reach`."""
    count = done = 0
    for number in _NUMBER.finditer(text):
        count += len(skeleton(text[done : number.start()]))
        if count > reach:
            return
        yield count, number[0]
        done = number.end()


def _shingles(typed: str) -> list[bytes]:
    """Picks short runs of a quotation's letters, each across a place where two of its words meet.

    Of each few neighbours in a long quotation it takes the one with the least checksum. So a sentence and its
    paragraph get many of the same runs, which keeps the automaton small.
    """
    own = with_line_breaks(_BRACKETS.sub("", typed))
    words = list(filter(None, (skeleton(own[start:end]) for start, end in placed_words(own)[1])))
    letters = b"".join(words)
    fewest = max(3, min(_SHINGLE_LETTERS[0], len(letters) // 4))
    runs, joint = [], 0
    for first, second in itertools.pairwise(words):
        joint += len(first)
        size = max(fewest, min(_SHINGLE_LETTERS[-1], len(first + second)))
        # It stays within the two words if they are long enough, so that a changed third cannot spoil it.
        _, start, _ = sorted([joint - len(first), joint - size // 2, joint + len(second) - size])
        start = max(0, min(start, len(letters) - size))
        runs.append(letters[start : start + size])
    width = max(1, 2 * len(runs) // _SHINGLES - 1)
    windows = (runs[at : at + width] for at in range(0, len(runs) - width + 1, max(1, width // 8)))
    return list(dict.fromkeys(min(window, key=zlib.crc32) for window in windows))
