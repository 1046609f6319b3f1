"""Splits names and sentences into the words by which they are compared."""

import functools
import itertools
import re
from collections.abc import Iterator

_WORD = re.compile(r"[A-Z]?[a-z]{2,}(?=[A-Z][a-z]{2})|[^\W\d_]+|\d+")
_STEM = 5  # words that start with the same five letters are taken for forms of one word


def words_at(text: str) -> Iterator[tuple[str, int]]:
    """Yields each word and its offset. Neighbours are also joined, so that "Zero-shot" meets "zeroshot"."""
    found = [(word[0].casefold(), word.start()) for word in _WORD.finditer(text)]
    for word, offset in found:
        yield _stem(word), offset
        if len(word) > _STEM and not word.isdigit():
            yield word, offset
    for (first, offset), (second, _) in itertools.pairwise(found):
        yield first + second, offset


@functools.lru_cache(maxsize=100_000)
def words_in_name(name: str) -> frozenset[str]:
    """Gives the words of a name. Its digits count only with their neighbours, as "heron7" or "4.5" do."""
    parts = _WORD.findall(name)
    bare = {part for part in parts if part.isdigit() and len(parts) > 1}
    # The level of a column goes with each of its words, so that "turn_depth=20" meets "Turn 20".
    levels = {part.casefold() + parts[-1] for part in parts[:-1]} if re.search(r"=\d+$", name) else set()
    return frozenset(word for word, _ in words_at(name)) - bare | levels


def share_named(name: str, words: frozenset[str]) -> float:
    """Gives the share of a name's parts that are among some words."""
    parts = [part.casefold() for part in _WORD.findall(name)]
    named = [_stem(part) in words and (len(parts) == 1 or not part.isdigit()) for part in parts]
    for index, (first, second) in enumerate(itertools.pairwise(parts)):
        if first + second in words:
            named[index] = named[index + 1] = True
    return sum(named) / len(parts) if parts else 0.0


def _stem(word: str) -> str:
    return word if word.isdigit() or len(word) < 4 else word.removesuffix("s")[:_STEM]
