"""Ties a table as a whole: each line to one record, and each crossing line to one field.

The lines are the rows, or else the columns. A record is a stretch of a value's path, such as a folder, a file
or a row's label, and a field is the rest of that path. Evidence is counted in bits. A cell that agrees gains
as many as its agreement is unlikely by chance, and each choice of a record or a field costs as many as it
takes to pick that one out, which are few if its name says so.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onrecord.verify.numbers.grids import ENOUGH_BITS, Grid, Slot, disagreement_bits
from onrecord.verify.numbers.index import Floats, Ids, PathPart, ValueIndex
from onrecord.verify.numbers.names import share_named, words_of
from onrecord.verify.numbers.records import Match, Names
from onrecord.verify.numbers.rounding import SCALES

MOST_BLOCKS = 4  # a table may have several parts, each with its own records
MOST_STARTS = 3
MOST_ROUNDS = 3
MOST_VOTERS = 8  # how many lines, and how many crossing lines, propose where to start
MOST_PROPOSALS = 25  # by each of their cells
MOST_COMPARISONS = 10**9
NEARLY_ALL = 0.75
RECORDS, FIELDS = 0, 1  # the two sides of a grid: its lines, and its crossing lines


class Choice(NamedTuple):
    """The record of a line, or the field of a crossing line."""

    part: PathPart
    scale: int = 0  # for a field, an index into SCALES
    cost: float = 0.0
    evidence: float = 0.0
    agreeing: float = 0.0  # the share of its cells that agree
    is_named: bool = False  # whether no other choice fits the line's label better, and some fit it worse
    is_forced: bool = False  # whether its name decided against its numbers


Choices = dict[int, Choice]


@dataclass
class Block:
    """A part of a table, with the values that its cells were given."""

    bits: float
    matches: dict[Slot, Match]


class TableSearch:
    def __init__(self, index: ValueIndex) -> None:
        self.index, self.comparisons = index, 0

    @property
    def is_spent(self) -> bool:
        return self.comparisons > MOST_COMPARISONS

    def tie(self, slots: Sequence[Slot]) -> dict[Slot, Match]:
        """Gives the value of each numeral of one table for which there is enough evidence."""
        matches: dict[Slot, Match] = {}
        for _ in range(MOST_BLOCKS):
            rest = [slot for slot in slots if slot not in matches]
            if len(rest) < 2 or self.is_spent:
                break
            grids = [Grid(self.index, rest, by_rows) for by_rows in (True, False)]
            best = max(
                (block for grid in grids for block in self._blocks(grid)), key=lambda b: b.bits, default=None
            )
            if best is None or best.bits < ENOUGH_BITS or not best.matches:
                break
            matches |= best.matches
        return matches

    def _blocks(self, grid: Grid) -> Iterator[Block]:
        """Grows a block from each of the likeliest starts, by choosing records and fields in turn."""
        tried: set[tuple[int, PathPart]] = set()
        starts = 0
        for line, record, crossing, field in self._starts(grid):
            if (line, record.part) in tried or (~crossing, field.part) in tried:
                continue
            tried |= {(line, record.part), (~crossing, field.part)}
            records = self._choose(grid, RECORDS, {crossing: field}, 0) | {line: record}
            fields: Choices = {}
            for round_ in range(MOST_ROUNDS):
                before = {at: choice.part for at, choice in records.items()}
                fields = self._choose(grid, FIELDS, records, ENOUGH_BITS if round_ else 0)
                records = self._choose(grid, RECORDS, fields, ENOUGH_BITS if round_ else 0)
                if round_ and before == {at: choice.part for at, choice in records.items()}:
                    break
            if records and fields:
                tried |= {(at, choice.part) for at, choice in records.items()}
                yield self._block(grid, records, fields)
            if (starts := starts + 1) == MOST_STARTS:
                return

    def _starts(self, grid: Grid) -> Iterator[tuple[int, Choice, int, Choice]]:
        """Yields cells with a record and a field each, first those that most other cells could share."""
        bits = np.nan_to_num(grid.bits[..., :2].min(axis=2))
        lines = np.argsort(-bits.sum(axis=1), kind="stable")[
            : max(MOST_VOTERS, MOST_VOTERS**2 // bits.shape[1])
        ]
        crossings = np.argsort(-bits[lines].sum(axis=0), kind="stable")[: MOST_VOTERS**2 // len(lines)]
        proposals = []
        votes: dict[tuple[int, tuple[object, ...]], dict[int, float]] = defaultdict(dict)
        for (line, crossing), slot in grid.slots.items():
            for value, scale, score in (
                slot.proposals(MOST_PROPOSALS) if line in lines and crossing in crossings else ()
            ):
                worth = slot.bits[scale]
                for record, before, after in _halves(self.index.path(value)):
                    for_record, for_field = votes[line, record], votes[~crossing, (before, after, scale)]
                    for_record[crossing] = for_field[line] = worth
                    proposals.append(
                        (for_record, for_field, score, line, crossing, record, before, after, scale)
                    )
        totals = {id(cast): sum(cast.values()) for cast in votes.values()}
        shared = [proposal for proposal in proposals if len(proposal[0]) + len(proposal[1]) > 2]
        shared.sort(key=lambda proposal: (-totals[id(proposal[0])] * totals[id(proposal[1])], -proposal[2]))
        for *_, line, crossing, record, before, after, scale in shared:
            yield line, Choice(PathPart(record)), crossing, Choice(PathPart(before, after), scale)

    def _choose(self, grid: Grid, side: int, others: Choices, enough: float) -> Choices:
        """Makes the best choice for each line of one side, given those of the other side."""
        if not others or self.is_spent:
            return {}
        parts, values = self._candidates(others)
        if not len(parts):
            return {}
        options = {at: self._options(grid, side, at, others, parts, values) for at in range(grid.size(side))}
        chosen: Choices = {}
        taken: set[PathPart] = set()
        for at in sorted(options, key=lambda at: -options[at][0][0].evidence if options[at][0] else 0):
            free = (choice for choice in options[at][0] if choice.part not in taken)
            choice = next(free, None)
            if choice and choice.agreeing >= 0.5 and choice.evidence > (0 if choice.is_named else enough):
                chosen[at] = choice
                taken.add(choice.part)
        named = {at: option[1] for at, option in options.items() if option[1]}
        return self._by_names(grid, side, chosen, named) if enough else chosen

    def _by_names(self, grid: Grid, side: int, chosen: Choices, named: Choices) -> Choices:
        """Gives a line the choice that its label names, where its own numbers point elsewhere or nowhere."""
        settled = dict(chosen)
        agreed = sum(choice.is_named for choice in chosen.values())
        for at, choice in named.items():
            present, label = chosen.get(at), grid.labels[side][at]
            if present and (present.is_named or not _is_better_named(label, choice.part, present.part)):
                continue
            names_work = agreed >= max(2, NEARLY_ALL * (len(chosen) - bool(present)))
            is_swapped = present and any(
                other.part == present.part and grid.labels[side][other_at] != label and other_at in chosen
                for other_at, other in named.items()
            )
            may_be_mistyped = choice.agreeing >= 0.5 or grid.count_numbers(side, at) == 1
            is_taken = any(other.is_named and other.part == choice.part for other in chosen.values())
            if not is_taken and (is_swapped or (names_work and (present or may_be_mistyped))):
                settled[at] = choice._replace(is_forced=True)
        return settled

    def _candidates(self, others: Choices) -> tuple[Ids, Ids]:
        """Gives the parts that complete some of the other side's, and the value for each pair, or -1."""
        found = [self.index.complements(choice.part) for choice in others.values()]
        parts = np.unique(np.concatenate([ids for ids, _ in found]))
        values = np.full((len(parts), len(others)), -1, np.intp)
        for column, (ids, own) in enumerate(found):
            values[parts.searchsorted(ids), column] = own
        is_common = (values >= 0).sum(axis=1) * 4 >= len(others)
        return parts[is_common], values[is_common]

    def _options(
        self, grid: Grid, side: int, at: int, others: Choices, parts: Ids, values: Ids
    ) -> tuple[list[Choice], Choice | None]:
        """Gives the best few choices for one line, and the one that its label names in full, if one is."""
        amounts, reaches, bits = grid.line(side, at, list(others))
        is_typed = ~np.isnan(amounts)
        size = int(is_typed.sum())
        if not size:
            return [], None
        numbers = np.where(values >= 0, self.index.numbers[values], np.nan)
        theirs = np.array([choice.scale for choice in others.values()])
        scales = (
            [theirs] if side == RECORDS else [np.full(len(others), scale) for scale in range(len(SCALES))]
        )
        gains, counts = np.zeros((2, len(scales), len(parts)))
        for row, scale in enumerate(scales):
            worth = bits[np.arange(len(others)), scale]
            agrees = (np.abs(numbers * np.array(SCALES)[scale] - amounts) <= reaches) & ~np.isnan(worth)
            gains[row], counts[row] = agrees @ np.nan_to_num(worth), agrees.sum(axis=1)
        self.comparisons += numbers.size * len(scales)
        label = self._name_scores(words_of(grid.labels[side][at]), values)
        context = self._name_scores(grid.context, values)
        first = values[np.arange(len(parts)), (values >= 0).argmax(axis=1)]
        standing = (label * 10**4 + context) * 10**4 - self.index.is_computed[first]
        ranks = len(parts) - np.sort(standing).searchsorted(standing)
        costs = np.log2(ranks * len(scales))
        evidence = gains - costs - disagreement_bits(size)[counts.astype(int)]
        merit = evidence - self.index.listing_order[first] / len(self.index) / 10**3
        is_named = (label == label.max()) & (label > label.min())

        def choice(flat: int) -> Choice:
            row, place = divmod(flat, len(parts))
            agreeing = counts[row, place] / size
            part = self.index.parts[parts[place]]
            return Choice(part, row, costs[place], evidence[row, place], agreeing, bool(is_named[place]))

        best = np.flatnonzero(evidence > 0)
        best = best[np.argsort(-merit.ravel()[best], kind="stable")[: grid.size(side)]]
        named = None
        if is_named.any():
            flat = int(np.where(is_named, gains * 10**3 + merit, -np.inf).argmax())
            if side == FIELDS and not gains.flat[flat]:  # no cell shows its scale, so take the nearest
                place = flat % len(parts)
                misses = np.nansum(np.abs(np.outer(SCALES, numbers[place]) - amounts), axis=1)
                flat = int(np.where(np.isnan(bits).all(axis=0), np.inf, misses).argmin()) * len(parts) + place
            words = frozenset().union(*map(words_of, self.index.names(first[flat % len(parts)])))
            named = choice(flat) if share_named(grid.labels[side][at], words) == 1 else None
        return [choice(flat) for flat in best.tolist()], named

    def _name_scores(self, words: frozenset[str], values: Ids) -> Floats:
        """Scores each candidate by the words that all of its values share with some text."""
        scores = np.zeros(len(values))
        for mask, bits in map(self.index.named_by, self.index.known(words)):
            scores += bits * (mask[values] | (values < 0)).all(axis=1)
        return scores

    def _block(self, grid: Grid, records: Choices, fields: Choices) -> Block:
        """Weighs a block, and keeps the cells that agree and those that surely do not."""
        agreeing: dict[tuple[int, int], float] = {}
        odd: dict[tuple[int, int], float] = {}
        values: dict[tuple[int, int], int] = {}
        for crossing, field in fields.items():
            there = dict(zip(*(ids.tolist() for ids in self.index.complements(field.part)), strict=True))
            for line, record in records.items():
                slot, value = grid.slots.get((line, crossing)), there.get(self.index.part_id(record.part))
                if slot and value is not None and not math.isnan(slot.bits[field.scale]):
                    values[line, crossing] = value
                    is_right = slot.agrees(self.index.numbers[value] * SCALES[field.scale])
                    (agreeing if is_right else odd)[line, crossing] = slot.bits[field.scale]
        if not agreeing:
            return Block(0, {})
        forced = {cell for cell in odd if records[cell[0]].is_forced or fields[cell[1]].is_forced}
        doubted = {cell: bits for cell, bits in odd.items() if cell not in forced}
        costs = [choice.cost for choice in (*records.values(), *fields.values()) if not choice.is_forced]
        first = max(agreeing, key=agreeing.__getitem__)
        bits = (
            sum(agreeing.values()) - sum(costs) - disagreement_bits(len(values) - len(forced))[len(doubted)]
        )
        # A line under another's name was found by its numbers, so they are evidence for the block too.
        bits += sum(
            odd[cell] for cell in forced if grid.count_numbers(RECORDS, cell[0]) > 1 and len(fields) > 1
        )
        bits -= math.log2(grid.slots[first].rank(values[first]))
        kept = list(agreeing)
        for cell in odd:
            is_alone = len(records) == 1 or len(fields) == 1
            against = odd if is_alone else doubted
            shares = [_share_agreeing(agreeing, against, cell, side) for side in (None, RECORDS, FIELDS)]
            if (shares[0] >= NEARLY_ALL and min(shares) > 0.5) or grid.slots[cell].is_named_alone(
                values[cell]
            ):
                kept.append(cell)
        matches = {grid.slots[c]: self.index.match(values[c], SCALES[fields[c[1]].scale]) for c in kept}
        return Block(bits, matches)


def _halves(path: Names) -> Iterator[tuple[Names, Names, Names]]:
    """Yields each way to take a record out of a path: any start of it, or one or two names within it."""
    for end in range(1, len(path) + 1):
        for start in {0, max(end - 2, 0), end - 1}:
            yield path[start:end], path[:start], path[end:]


def _is_better_named(label: str, better: PathPart, present: PathPart) -> bool:
    own, other = (
        words_of(label) & frozenset().union(*map(words_of, part.names)) for part in (present, better)
    )
    return own < other


def _share_agreeing(
    agreeing: dict[tuple[int, int], float],
    odd: dict[tuple[int, int], float],
    cell: tuple[int, int],
    side: int | None,
) -> float:
    """Gives the share of the other cells' bits that agree, in the block or in one of a cell's two lines."""
    totals = Counter[bool]()
    for is_right, cells in ((True, agreeing), (False, odd)):
        totals[is_right] = sum(
            b for c, b in cells.items() if c != cell and (side is None or c[side] == cell[side])
        )
    return totals[True] / totals.total() if totals.total() else 1.0
