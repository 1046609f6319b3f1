"""Ties a table as a whole: each line to one record, and each crossing line to one field.

The lines are the rows, or else the columns. A record is a stretch of a value's path, such as a folder, a file
or a row's label, and a field is the rest of that path. Evidence is counted in bits. A cell that agrees gains
as many as its agreement is unlikely by chance, and each choice of a record or a field costs as many as it
takes to pick that one out, which are few if its name says so.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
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
    is_misplaced: bool = False  # whether the line's numbers are those of another record or field


Choices = dict[int, Choice]
Cell = tuple[int, int]  # a line and a crossing line


@dataclass
class Block:
    """A part of a table, with a record for each of its lines and a field for each crossing line."""

    bits: float
    grid: Grid
    records: Choices
    fields: Choices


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
            if best is None or best.bits < ENOUGH_BITS:
                break
            matches |= self._matches(best)
        return matches

    def _blocks(self, grid: Grid) -> Iterator[Block]:
        """Grows a block from each of the likeliest starts, by choosing records and fields in turn."""
        tried: set[tuple[int, PathPart]] = set()
        starts = 0
        for line, record, crossing, field in self._starts(grid):
            if (line, record.part) in tried or (~crossing, field.part) in tried:
                continue
            tried |= {(line, record.part), (~crossing, field.part)}
            records = self._choose(grid, RECORDS, {crossing: field}, 0)[0] | {line: record}
            for round_ in range(MOST_ROUNDS):
                before = {at: choice.part for at, choice in records.items()}
                fields, named_fields = self._choose(grid, FIELDS, records, ENOUGH_BITS if round_ else 0)
                records, named_records = self._choose(grid, RECORDS, fields, ENOUGH_BITS if round_ else 0)
                if round_ and before == {at: choice.part for at, choice in records.items()}:
                    break
            if records and fields:
                tried |= {(at, choice.part) for at, choice in records.items()}
                bits = self._weigh(grid, records, fields)
                records = _by_names(grid, RECORDS, records, named_records)
                yield Block(bits, grid, records, _by_names(grid, FIELDS, fields, named_fields))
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

    def _choose(self, grid: Grid, side: int, others: Choices, enough: float) -> tuple[Choices, Choices]:
        """Makes the best choice for each line of one side, given those of the other side.

        It also gives the choice that each line's label names, where it names one.
        """
        if not others or self.is_spent:
            return {}, {}
        parts, values = self._candidates(others)
        lines = range(grid.size(side) if len(parts) else 0)
        options = {at: self._options(grid, side, at, others, parts, values) for at in lines}
        chosen: Choices = {}
        taken: set[PathPart] = set()
        for at in sorted(options, key=lambda at: -options[at][0][0].evidence if options[at][0] else 0):
            choice = next((choice for choice in options[at][0] if choice.part not in taken), None)
            if choice and choice.agreeing >= 0.5 and choice.evidence > (0 if choice.is_named else enough):
                chosen[at] = choice
                taken.add(choice.part)
        return chosen, {at: named for at, (_, named) in options.items() if named}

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
        standing = (label * 10**4 + context) * 10**4 + self.index.plainness[first]
        ranks = len(parts) - np.sort(standing).searchsorted(standing)
        costs = np.log2(np.outer(grid.scale_ranks(at) if side == FIELDS else [1], ranks))
        evidence = gains - costs - disagreement_bits(size)[counts.astype(int)]
        merit = evidence - self.index.listing_order[first] / len(self.index) / 10**3
        is_named = (label == label.max()) & (label > label.min())

        def choice(flat: int) -> Choice:
            row, place = divmod(flat, len(parts))
            agreeing = counts[row, place] / size
            part = self.index.parts[parts[place]]
            return Choice(part, row, costs[row, place], evidence[row, place], agreeing, bool(is_named[place]))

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

    def _cells(
        self, grid: Grid, records: Choices, fields: Choices
    ) -> Iterator[tuple[Cell, int, float, bool]]:
        """Yields each cell of a block that has a value, with that value, its bits, and whether it agrees."""
        for crossing, field in fields.items():
            there = dict(zip(*(ids.tolist() for ids in self.index.complements(field.part)), strict=True))
            for line, record in records.items():
                slot, value = grid.slots.get((line, crossing)), there.get(self.index.part_id(record.part))
                if slot and value is not None and not math.isnan(bits := slot.bits[field.scale]):
                    yield (
                        (line, crossing),
                        value,
                        bits,
                        slot.agrees(self.index.numbers[value] * SCALES[field.scale]),
                    )

    def _weigh(self, grid: Grid, records: Choices, fields: Choices) -> float:
        """Gives what a block's agreeing cells gain, less the cost of its choices and of finding it."""
        cells = list(self._cells(grid, records, fields))
        agreeing = sorted((bits, cell, value) for cell, value, bits, is_right in cells if is_right)
        if len(agreeing) < 2:
            return 0
        costs = sum(choice.cost for choice in (*records.values(), *fields.values()))
        costs += disagreement_bits(len(cells))[len(agreeing)]
        costs += math.log2(grid.slots[agreeing[-1][1]].rank(agreeing[-1][2]))
        return sum(bits for bits, *_ in agreeing) - costs

    def _matches(self, block: Block) -> dict[Slot, Match]:
        """Keeps the cells that agree, and those that surely do not."""
        grid, records, fields = block.grid, block.records, block.fields
        cells = list(self._cells(grid, records, fields))
        # The cells of a line that stands under another's name cast no doubt on the rest.
        votes = [
            (cell, bits, is_right)
            for cell, _, bits, is_right in cells
            if not (records[cell[0]].is_misplaced or fields[cell[1]].is_misplaced)
        ]
        matches = {}
        for cell, value, _, is_right in cells:
            slot, match = grid.slots[cell], self.index.match(value, SCALES[fields[cell[1]].scale])
            if not is_right and slot.may_be_cut_from(match.value * match.scale):
                continue
            if is_right or _agree_without(cell, votes) or slot.is_named_alone(value):
                matches[slot] = match
        return matches


def _by_names(grid: Grid, side: int, chosen: Choices, named: Choices) -> Choices:
    """Gives a line the choice that its label names, where its own numbers point elsewhere or nowhere."""
    settled, labels = dict(chosen), grid.labels[side]
    agreed = {choice.part for choice in chosen.values() if choice.is_named}
    for at, choice in named.items():
        present, is_single = chosen.get(at), grid.count_numbers(side, at) == 1
        names_work = len(agreed) >= max(2, NEARLY_ALL * (len(chosen) - bool(present)))
        if choice.part in agreed or (present and not _is_better_named(labels[at], choice.part, present.part)):
            continue
        if present and not is_single:
            is_swapped = any(
                other.part == present.part and labels[i] != labels[at] for i, other in named.items()
            )
            if is_swapped or (names_work and _are_siblings(choice.part, present.part)):
                settled[at] = choice._replace(is_misplaced=True)
        elif names_work and (is_single or choice.agreeing >= 0.5):
            settled[at] = choice
    return settled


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


def _are_siblings(first: PathPart, second: PathPart) -> bool:
    pairs = itertools.zip_longest(first.names, second.names)
    return len(first.names) == len(second.names) and sum(one != other for one, other in pairs) == 1


def _agree_without(cell: Cell, votes: Sequence[tuple[Cell, float, bool]]) -> bool:
    """Says whether nearly all of a block's other cells agree, and half of those in this cell's two lines."""
    others = [vote for vote in votes if vote[0] != cell]
    groups = [
        others,
        *([vote for vote in others if vote[0][side] == cell[side]] for side in (RECORDS, FIELDS)),
    ]
    return all(
        sum(bits * (is_right - least) for _, bits, is_right in group) >= 0
        for group, least in zip(groups, (NEARLY_ALL, 0.5, 0.5), strict=True)
    )
