"""Ties a number in a sentence, if the sentence names a value that gives it and none that gives its decoys.

The decoys are the forty nearest numbers of the same precision. Had the author typed one of those in error, it
would have had the same chance of a tie, so they measure how easily the results yield a coincidence.
"""

import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from onrecord.text.words import negations
from onrecord.verify.numbers.grids import DECOYS
from onrecord.verify.numbers.index import Floats, Mask, PathPart, ValueIndex
from onrecord.verify.numbers.names import share_named, words_at, words_in_name
from onrecord.verify.numbers.records import ValueRecord
from onrecord.verify.numbers.rounding import TWO_STEPS, amount, holds, last_digit
from onrecord.verify.spans import Notation, Numeral, Typed

ScaledId = tuple[int, float]  # the id of a value, and its scale
MOST_SIBLINGS = 300


class Wording:
    """The words round a number, without the numbers among them."""

    def __init__(self, typed: Typed, neighbours: Sequence[Typed] = ()) -> None:
        text = typed.sentence
        for other in (typed, *neighbours):
            text = text[: other.at] + "\0" * len(other.text) + text[other.at + len(other.text) :]
        self.text, self.at = text, typed.at
        self.first_number = self.text.find("\0")
        self.offsets = list(words_at(self.text))
        self.words = frozenset(word for word, _ in self.offsets)
        self.context = words_in_name(typed.heading)
        start = max(text.rfind(mark, 0, self.at) for mark in "\0,;")
        rest = text[self.at :].lstrip("\0")
        end = len(text) - len(rest) + min((rest + mark).find(mark) for mark in "\0,;")
        self.clause = frozenset(word for word, offset in self.offsets if start < offset < end)

    def prefers(self, own: frozenset[str], rival: frozenset[str]) -> bool:
        """Says whether the number goes with the words `own`, where the sentence has `rival` words too."""
        mentions = sorted((offset, word in own) for word, offset in self.offsets if word in own | rival)
        in_clause = {word in own for word in self.clause & (own | rival)}
        if len(in_clause) == 1:
            return in_clause.pop()
        if mentions[0][0] < self.first_number:  # this sentence puts its names before their numbers
            return [is_own for offset, is_own in mentions if offset < self.at][-1]
        return next((is_own for offset, is_own in mentions if offset > self.at), False)


def tie_in_sentence(
    index: ValueIndex, typed: Typed, wording: Wording, beside: Sequence[int], of_cells: bool
) -> list[ScaledId] | None:
    """Gives a value for each numeral, or None. `beside` are the values of its neighbours that are tied.

    `of_cells` says that the values are those of the page's tied cells, which a sentence is apt to repeat.
    """
    if typed.bound or not all(any(_giving(index, numeral)) for numeral in typed.numerals):
        return None
    near = np.isin(index.record_of, index.record_of[list(beside)]) if beside else None
    found: list[ScaledId] = []
    for numeral in typed.numerals:
        is_second = bool(found) and typed.notation is not Notation.RANGE
        allowed = _allowed(index, typed, found)
        score = functools.partial(_scores, index, wording, allowed, near)
        own, of_decoys = _contest(index, numeral, score)
        if not own or own[0] < of_decoys or (own[0] == of_decoys and not is_second):
            return None
        value, scale = own[2]
        is_evident = (near is not None and near[value]) or (of_cells and of_decoys < 0)
        is_half_named = any(share_named(name, wording.words) >= 0.5 for name in index.names(value))
        is_named = (is_evident or is_half_named) and not _has_rival(index, value, wording)
        is_likely = is_named and _chance(index, numeral, scale, score(slice(None)), value) <= 0.5
        if not holds(numeral, index.numbers[value] * scale) or not (is_second or is_likely):
            return None
        found.append((value, scale))
    return found


def named_fraction(index: ValueIndex, typed: Typed, wording: Wording) -> list[ScaledId] | None:
    """Gives the count and the total of a fraction whose words leave no doubt, even if its count is wrong.

    Its clause must hold the whole name of a count, the sentence must name no other count as well, and the
    total must stand beside that count. After a negation, the rest of the total may be what is meant.
    """
    count, total = map(amount, typed.numerals)
    scores = index.scores(wording.words, slice(None))
    named = index.is_whole & index.with_field_in(wording.clause)
    best = np.flatnonzero(named & (scores == scores.max(initial=0))).tolist()
    if typed.bound or negations(wording.text) or not best:
        return None
    value = min(best, key=lambda value: len(index.path(value)))  # a group that is not named is not meant
    totals = index.may_be_total & (index.numbers == total) & ~named
    alike = named & np.isin(index.record_of, index.record_of[totals])
    widest = [other for other in best if len(index.path(other)) == len(index.path(value))]
    is_elsewhere = index.numbers[value] != count and count in index.numbers[alike]
    if not alike[value] or np.ptp(index.numbers[widest]) or is_elsewhere or _has_rival(index, value, wording):
        return None
    return [(value, 1.0), (int((totals & (index.record_of == index.record_of[value])).argmax()), 1.0)]


def _allowed(index: ValueIndex, typed: Typed, found: Sequence[ScaledId]) -> Mask | None:
    """Marks the values that the next numeral may take. Both of a fraction or a spread share one record."""
    if typed.notation not in (Notation.FRACTION, Notation.SPREAD):
        numeral = typed.numerals[len(found)]  # a bare "1" is a count, and no rounding of 0.9
        is_bare = abs(numeral.value) < 10 and last_digit(numeral) == 1 and not numeral.percent
        return index.is_whole if is_bare else None
    if found:
        allowed: Mask = index.record_of == index.record_of[found[0][0]]
        allowed[found[0][0]] = False
    else:
        partners = [index.record_of[giving] for giving, _ in _giving(index, typed.numerals[1])]
        allowed = np.isin(index.record_of, np.concatenate(partners))
    if typed.notation is Notation.FRACTION:
        count, total = map(amount, typed.numerals)
        allowed &= index.is_whole & (
            index.may_be_total & (index.numbers >= count) if found else index.numbers < max(total, count + 1)
        )
    return allowed


def best_named(index: ValueIndex, typed: Typed, words: frozenset[str]) -> Iterator[list[ScaledId]]:
    """Yields the values that give a number, best named first, whether or not they beat its decoys."""

    def ranked(numeral: Numeral) -> Iterator[ScaledId]:
        found = [(at, scale) for ids, scale in _giving(index, numeral) for at in range(ids.start, ids.stop)]
        values = np.array([value for value, _ in found], np.intp)
        order = np.lexsort((index.listing_order[values], -index.scores(words, values)))
        return (found[place] for place in order.tolist())

    first, *others = typed.numerals
    partners: dict[ValueRecord, ScaledId] = {}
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


def _giving(index: ValueIndex, numeral: Numeral) -> Iterator[tuple[slice, float]]:
    """Yields the values that give a numeral, at each scale."""
    for scale in _scales(numeral):
        giving = index.giving(amount(numeral), last_digit(numeral), scale)
        if giving.stop > giving.start:
            yield giving, scale


def _contest(
    index: ValueIndex, numeral: Numeral, score: Callable[[slice], Floats]
) -> tuple[tuple[float, int, ScaledId] | None, float]:
    """Gives the best value for a numeral, after its score and precedence, and the best score of a decoy."""
    step, centre = last_digit(numeral), amount(numeral)
    low = centre - (DECOYS + 0.5) * step
    low = max(low, -TWO_STEPS * step) if centre >= 0 else low
    options, of_decoys = [], -1.0
    for scale in _scales(numeral):
        window = index.between(low / scale, (low + (2 * DECOYS + 1) * step) / scale)
        scores, giving = score(window), index.giving(centre, step, scale)
        own = scores[giving.start - window.start : giving.stop - window.start]
        if own.max(initial=-1) >= 0:
            place = int(np.lexsort((index.listing_order[giving], -own))[0])
            options.append((own[place], -index.listing_order[giving][place], (giving.start + place, scale)))
        own[:] = -1
        of_decoys = max(of_decoys, scores.max(initial=-1))
    return max(options, default=None), of_decoys


def _chance(index: ValueIndex, numeral: Numeral, scale: float, scores: Floats, value: int) -> float:
    """Gives how many of the values that score as well would give a numeral by chance.

    Decoys do not measure this for a number that is far commoner than its neighbours, as 0 and 100% are.
    """
    giving = index.giving(amount(numeral), last_digit(numeral), scale)
    as_well = scores >= np.floor(scores[value] / 10**4) * 10**4  # leaving plainness aside
    return int(as_well.sum()) * int(giving.stop - giving.start - 1) / len(index)


def _scores(
    index: ValueIndex, wording: Wording, allowed: Mask | None, near: Mask | None, among: slice
) -> Floats:
    """Scores values by the sentence's words. A tied neighbour's record counts as one more such word."""
    scores = index.scores(wording.words, among)
    if near is not None:
        scores += near[among] * np.log2(len(index) / np.count_nonzero(near))
    # The heading, and then the plainer value, settle what the sentence leaves open.
    scores = (scores * 10**4 + index.scores(wording.context, among)) * 10**4 + index.plainness[among]
    return scores if allowed is None else np.where(allowed[among], scores, -1)


def _has_rival(index: ValueIndex, value: int, wording: Wording) -> bool:
    """Says whether the sentence gives the number to a value beside this one, such as another model's."""
    path = index.path(value)
    for depth, name in enumerate(path):
        parts, values = index.complements(PathPart(path[:depth], path[depth + 1 :]))
        for part, other in zip(parts[:MOST_SIBLINGS].tolist(), values.tolist(), strict=False):
            sibling, *more = index.parts[part].before
            if more or index.numbers[other] == index.numbers[value]:
                continue
            if not words_in_name(sibling) & wording.words or share_named(sibling, wording.words) < 0.5:
                continue
            rival = (words_in_name(sibling) & wording.words) - index.words(value)
            if rival and not wording.prefers(
                (words_in_name(name) & wording.words) - words_in_name(sibling), rival
            ):
                return True
    return False
