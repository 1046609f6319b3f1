"""How much of a quotation stands in a stored text, counted in words. It decides what is "near"."""

import difflib
import functools
import itertools
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from onrecord.text.conventions import ASIDE, CLOSING, OMISSION, is_insertion
from onrecord.text.fold import skeleton
from onrecord.text.words import placed_words, with_line_breaks, word_count, words_of

_OMISSION = re.compile(OMISSION)
_EDITORS = re.compile(rf"{ASIDE}|\[[^\[\]]{{2,}}\]")
_ENDING = re.compile(r"%?\)?[.!?。！？]*")
# A stretch of stored words that the quotation skips costs this many matched words for each, up to a limit.
_GAP_COST, _MOST_GAP_COST = 0.15, 6
_ENOUGH = ((9, 0.6), (12, 0.3))  # so many shared words are near at this smaller share
_SMALL = 100_000


@dataclass(frozen=True)
class Overlap:
    start: int  # the stretch of the stored text that the quotation would cover
    end: int
    words: int  # in the quotation
    shared: int  # of those, the ones that stand in the stretch in order, in runs of two or more
    apart: int  # the words to change, to make the one into the other
    # Whether the shared words are the writer's to use: one unchanged run that a sentence of their own
    # leads into or out of, or the names in a stored list that has no spaces.
    is_woven_in: bool = False

    def excerpt(self, stored: str) -> str:
        """The stored stretch on one line, widened to the spaces round it, so that it can be quoted."""
        before = re.split(r"\s", stored[max(0, self.start - 40) : self.start])[-1]
        after = re.split(r"\s", stored[self.end : self.end + 40])[0]
        return " ".join((before + stored[self.start : self.end] + after).split()).rstrip(CLOSING)

    @property
    def share(self) -> float:
        return self.shared / self.words

    @property
    def is_near(self) -> bool:
        """Words from elsewhere seldom share more than 0.7, and then only a few words."""
        if self.share >= 0.75 or any(
            self.shared >= words and self.share >= share for words, share in _ENOUGH
        ):
            return True
        return self.words >= 4 and self.apart <= max(1, self.words // 4)

    @property
    def is_related(self) -> bool:
        return self.is_near or (self.share >= 0.5 and self.shared >= 4)

    @property
    def rank(self) -> tuple[int, int]:
        """The closest sorts first."""
        return -self.shared, self.apart


def stretches(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[bool, int, int, int, int]]:
    """Two lists of words side by side: whether a stretch is the same in both, and its bounds in each."""
    from rapidfuzz.distance import Indel

    # difflib keeps long runs whole, which reads best, but it is too slow on long and repetitive text.
    if len(old) * len(new) <= _SMALL:
        steps = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    else:
        steps = Indel.opcodes(old, new).as_list()  # type: ignore[assignment]
    for same, group in itertools.groupby(steps, lambda step: step[0] == "equal"):
        run = list(group)
        yield same, run[0][1], run[-1][2], run[0][3], run[-1][4]


@functools.lru_cache(maxsize=4096)
def related(typed: str, stored: str) -> Overlap | None:
    """Gives the overlap, if it is enough to be worth showing."""
    shared = overlap(typed, stored) if most_shared(typed, stored) else None
    return shared if shared and shared.is_related else None


@functools.lru_cache(maxsize=4096)
def most_shared(typed: str, stored: str) -> int:
    """Gives a quick upper bound on the shared words, or 0 if that is too few for the two to be related."""
    wanted, letters = _own_words(typed, stored), _lower_letters(stored)
    held = {at + step for at, pair in enumerate(_pairs(tuple(wanted))) if pair in letters for step in (0, 1)}
    # A changed word can take one neighbour out of its run too.
    at_best = Overlap(0, 0, len(wanted), len(held), apart=(len(wanted) - len(held)) // 2)
    return len(held) if held and at_best.is_related else 0


@functools.lru_cache(maxsize=16)
def _pairs(words: tuple[str, ...]) -> list[bytes]:
    return [skeleton(first + second) for first, second in itertools.pairwise(words)]


@functools.lru_cache(maxsize=256)
def _lower_letters(text: str) -> bytes:
    return skeleton(with_line_breaks(text).lower())


def _own_words(typed: str, stored: str) -> list[str]:
    return words_of(_EDITORS.sub(lambda found: " " if _is_the_editors(found[0], stored) else found[0], typed))


def overlap(typed: str, stored: str) -> Overlap | None:
    """None if no two words in a row are shared."""
    from rapidfuzz.distance import Levenshtein

    wanted, (words, places) = _own_words(typed, stored), placed_words(stored)
    pairs, among = list(itertools.pairwise(wanted)), list(itertools.pairwise(words))
    omits = bool(_OMISSION.search(typed))
    anchors: list[tuple[int, int]] = []
    # A wider window finds a quotation that leaves words out. It is taken only if it holds clearly more.
    for width in (len(pairs) + len(pairs) // 4 + 3, 3 * len(pairs) + 30, len(among)):
        found = _anchors(pairs, among, width, omits)
        if not anchors or len(found) >= len(anchors) + 2:
            anchors = found
        if len(anchors) + 2 >= len(pairs) or width >= len(among):
            break
    if not anchors:
        return None
    (first_typed, first), (last_typed, last) = anchors[0], anchors[-1]
    start = max(0, first - first_typed)
    end = min(len(words), last + len(wanted) - last_typed)
    # A word that was dropped next to an end pushes that end's own word further out.
    if start and words[start] != wanted[0] == words[start - 1]:
        start -= 1
    if end < len(words) and words[end - 1] != wanted[-1] == words[end]:
        end += 1
    shared = len({index + step for index, _ in anchors for step in (0, 1)})
    ending = _ENDING.match(stored, places[end - 1][1])
    apart = Levenshtein.distance(wanted, words[start:end])
    stretch = places[start][0], ending.end() if ending else places[end - 1][1]
    own = {first_typed, len(wanted) - last_typed - 2}
    is_unchanged = last - first == last_typed - first_typed == len(anchors) - 1
    is_list = word_count(stored[slice(*stretch)]) < shared / 4
    is_woven_in = is_list or (is_unchanged and own != {0} and own.isdisjoint((1, 2)))
    return Overlap(*stretch, len(wanted), shared, apart, is_woven_in)


def _is_the_editors(words: str, stored: str) -> bool:
    return words not in stored and (words.startswith("[^") or is_insertion(words))


def _anchors(
    pairs: Sequence[Hashable], among: Sequence[Hashable], width: int, omits: bool
) -> list[tuple[int, int]]:
    """The pairs of words that both hold, in order, as their places in each."""
    from rapidfuzz.distance import Indel

    start = _best_window(pairs, among, width)
    blocks = Indel.opcodes(pairs, among[start : start + width]).as_matching_blocks()[:-1]
    # Chance matches far from the rest are left out: this keeps the run of blocks that gains most.
    best, best_gain, first, gain = blocks[:0], 0.0, 0, 0.0
    for index, block in enumerate(blocks):
        if index:
            skipped = (block.b - blocks[index - 1].b) - (block.a - blocks[index - 1].a)
            if skipped > 0:
                gain -= min(0.5 + skipped * _GAP_COST, 1.5 if omits else _MOST_GAP_COST)
        if gain <= 0:
            first, gain = index, 0.0
        gain += block.size
        if gain > best_gain:
            best, best_gain = blocks[first : index + 1], gain
    return [(block.a + step, start + block.b + step) for block in best for step in range(block.size)]


def _best_window(pairs: Sequence[Hashable], among: Sequence[Hashable], width: int) -> int:
    """Where the window starts that holds the most of the pairs."""
    lacking = Counter(pairs)
    hits = [at for at, pair in enumerate(among) if pair in lacking]
    best = most = held = oldest = 0
    for at in hits:
        held += lacking[among[at]] > 0
        lacking[among[at]] -= 1
        while hits[oldest] <= at - width:
            lacking[among[hits[oldest]]] += 1
            held -= lacking[among[hits[oldest]]] > 0
            oldest += 1
        if held > most:
            best, most = hits[oldest], held
    return best
