"""Ties a number in a sentence, if the sentence names a value that gives it and none that gives its decoys.

The decoys are the forty nearest numbers of the same precision. Had the author typed one of those in error, it
would have had the same chance of a tie, so they measure how easily the results yield a coincidence.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from onrecord.verify.numbers.grids import DECOYS
from onrecord.verify.numbers.index import Floats, Mask, PathPart, ValueIndex
from onrecord.verify.numbers.names import share_named, words_at, words_of
from onrecord.verify.numbers.records import ValueRecord
from onrecord.verify.numbers.rounding import amount, last_digit
from onrecord.verify.spans import Notation, Numeral, Typed

Found = tuple[int, float]  # the id of a value, and its scale
MOST_SIBLINGS = 300


class Wording:
    """The words round a number, without the numbers among them."""

    def __init__(self, typed: Typed, neighbours: Sequence[Typed] = ()) -> None:
        text = typed.sentence
        self.spans = sorted((other.at, other.at + len(other.text)) for other in {typed, *neighbours})
        for start, end in self.spans:
            text = text[:start] + "\0" * (end - start) + text[end:]
        labels = f"{typed.row} | {typed.column} | " if typed.cell else ""
        self.text, self.at = labels + text, len(labels) + typed.at
        self.first_number = self.text.find("\0")
        self.offsets = list(words_at(self.text))
        self.words = frozenset(word for word, _ in self.offsets)
        self.context = words_of(typed.heading) | words_of(typed.cell.table.caption if typed.cell else "")

    def prefers(self, own: frozenset[str], rival: frozenset[str]) -> bool:
        """Says whether the number goes with the words `own`, where the sentence has `rival` words too."""
        mentions = sorted((offset, word in own) for word, offset in self.offsets if word in own | rival)
        start = max(self.text.rfind(mark, 0, self.at) for mark in "\0,;")
        rest = self.text[self.at :].lstrip("\0")
        end = len(self.text) - len(rest) + min((rest + mark).find(mark) for mark in "\0,;")
        in_clause = {is_own for offset, is_own in mentions if start < offset < end}
        if len(in_clause) == 1:
            return in_clause.pop()
        if mentions[0][0] < self.first_number:  # this sentence puts its names before their numbers
            return [is_own for offset, is_own in mentions if offset < self.at][-1]
        return next((is_own for offset, is_own in mentions if offset > self.at), False)


def tie_in_sentence(
    index: ValueIndex, typed: Typed, wording: Wording, beside: Sequence[int] = ()
) -> list[Found] | None:
    """Gives a value for each numeral, or None. `beside` are the values of its neighbours that are tied."""
    if typed.bound or not all(any(_giving(index, numeral)) for numeral in typed.numerals):
        return None
    near = np.isin(index.record_of, index.record_of[list(beside)]) if beside else None
    found: list[Found] = []
    for numeral in typed.numerals:
        allowed = None
        if typed.notation in (Notation.FRACTION, Notation.SPREAD):  # both numerals come from one record
            other = typed.numerals[not found]
            partners = [index.record_of[giving] for giving, _ in _giving(index, other)]
            allowed = np.isin(
                index.record_of, index.record_of[found[0][0]] if found else np.concatenate(partners)
            )
            allowed[[value for value, _ in found]] = False
        if typed.notation is Notation.FRACTION and allowed is not None:
            allowed &= index.is_whole & (index.numbers >= (amount(typed.numerals[0]) if found else 0))
        best = _best(index, numeral, wording, allowed, near, is_second=bool(found) and allowed is not None)
        if best is None:
            return None
        found.append(best)
    named = found if typed.notation is Notation.RANGE else found[:1]
    is_sure = all(_is_named(index, value, wording, near) for value, _ in named)
    return found if is_sure else None


def best_named(index: ValueIndex, typed: Typed, wording: Wording) -> Iterator[list[Found]]:
    """Yields the values that give a number, best named first, whether or not they beat its decoys."""

    def ranked(numeral: Numeral) -> Iterator[Found]:
        slices = list(_giving(index, numeral))
        if slices:
            values = np.concatenate([np.arange(giving.start, giving.stop) for giving, _ in slices])
            scales = np.concatenate([np.full(giving.stop - giving.start, scale) for giving, scale in slices])
            order = np.lexsort((index.listing_order[values], -index.scores(wording.words, values)))
            yield from zip(values[order].tolist(), scales[order].tolist(), strict=True)

    first, *others = typed.numerals
    partners: dict[ValueRecord, Found] = {}
    for partner in ranked(others[0]) if others else ():
        partners.setdefault(index.record(partner[0]), partner)
    for found in ranked(first):
        if not others:
            yield [found]
        elif index.record(found[0]) in partners:
            yield [found, partners[index.record(found[0])]]


def _scales(numeral: Numeral) -> tuple[float, ...]:
    """Without a percent sign, only a number with decimals may be in points."""
    if numeral.percent:
        return 100.0, 1.0
    return (1.0, 100.0) if numeral.decimals else (1.0,)


def _giving(index: ValueIndex, numeral: Numeral, shift: int = 0) -> Iterator[tuple[slice, float]]:
    """Yields the values that give a numeral, or the decoy that lies `shift` last digits from it."""
    step = last_digit(numeral)
    for scale in _scales(numeral):
        giving = index.giving(amount(numeral) + shift * step, step, scale)
        if giving.stop > giving.start:
            yield giving, scale


def _best(
    index: ValueIndex,
    numeral: Numeral,
    wording: Wording,
    allowed: Mask | None,
    near: Mask | None,
    is_second: bool,
) -> Found | None:
    """Gives the best value for a numeral, unless a decoy does as well, or for a second numeral better."""
    step, centre = last_digit(numeral), amount(numeral)
    shifts = np.arange(-DECOYS, DECOYS + 1) + max(0, DECOYS - int(centre / step + 0.5)) * (centre >= 0)
    best: tuple[float, int, Found] | None = None
    of_decoys = -1.0
    for scale in _scales(numeral):
        window = index.between(
            (centre + (shifts[0] - 0.5) * step) / scale, (centre + (shifts[-1] + 0.5) * step) / scale
        )
        scores = _scores(index, wording, window, allowed, near)
        giving = index.giving(centre, step, scale)
        own = slice(giving.start - window.start, giving.stop - window.start)
        if scores[own].size:
            place = int(np.lexsort((index.listing_order[giving], -scores[own]))[0])
            option = scores[own][place], -index.listing_order[giving][place], (giving.start + place, scale)
            best = max(best or option, option)
        scores[own] = -1
        of_decoys = max(of_decoys, scores.max(initial=-1))
    if best is None or best[0] < 0 or best[0] < of_decoys or (best[0] == of_decoys and not is_second):
        return None
    return best[2]


def _scores(
    index: ValueIndex, wording: Wording, among: slice, allowed: Mask | None, near: Mask | None
) -> Floats:
    """Scores values by the sentence's words. A tied neighbour's record counts as one more such word."""
    scores = index.scores(wording.words, among)
    if near is not None:
        scores += near[among] * np.log2(len(index) / np.count_nonzero(near))
    # The heading, and then the plainer value, settle what the sentence leaves open.
    scores = (scores * 10**4 + index.scores(wording.context, among)) * 10**4 + index.plainness[among]
    return scores if allowed is None else np.where(allowed[among], scores, -1)


def _is_named(index: ValueIndex, value: int, wording: Wording, near: Mask | None) -> bool:
    """Says whether the sentence names a value, and does not name a value beside it in its place."""
    is_beside = near is not None and near[value]
    if not is_beside and not any(share_named(name, wording.words) >= 0.5 for name in index.names(value)):
        return False
    path = index.path(value)
    for depth, name in enumerate(path):
        parts, values = index.complements(PathPart(path[:depth], path[depth + 1 :]))
        for part, other in zip(parts[:MOST_SIBLINGS].tolist(), values.tolist(), strict=False):
            sibling, *more = index.parts[part].before
            if more or index.numbers[other] == index.numbers[value]:
                continue
            if not words_of(sibling) & wording.words or share_named(sibling, wording.words) < 0.5:
                continue
            rival = (words_of(sibling) & wording.words).difference(*map(words_of, index.names(value)))
            if rival and not wording.prefers((words_of(name) & wording.words) - words_of(sibling), rival):
                return False
    return True
