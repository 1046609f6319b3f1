"""Ties a table as a whole: each line to one record, and each crossing line to one field.

The lines are the rows, or else the columns. A record is a stretch of a value's path, such as a folder, a file
or a row's label, and a field is the rest of that path. Evidence is counted in bits. A cell that agrees gains
as many as its agreement is unlikely by chance, and each choice of a record or a field costs as many as it
takes to pick that one out, which are few if its name says so.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from onrecord.verify.numbers.candidates import Choice, Choices, PartCandidates
from onrecord.verify.numbers.grids import (
    ENOUGH_BITS,
    FIELDS,
    RECORDS,
    CellNumeral,
    TableGrid,
    disagreement_bits,
)
from onrecord.verify.numbers.index import PathPart, ValueIndex
from onrecord.verify.numbers.names import words_in_name
from onrecord.verify.numbers.records import Names, TiedValue
from onrecord.verify.numbers.rounding import SCALES
from onrecord.verify.spans import Notation, Typed

MOST_BLOCKS = 4  # a table may have several parts, each with its own records
MOST_STARTS = 3
MOST_ROUNDS = 3
MOST_VOTERS = 6  # how many lines, and how many crossing lines, propose where to start
MOST_COMPARISONS = 10**9  # for each page
NEARLY_ALL = 0.75

Cell = tuple[int, int]  # a line and a crossing line
BlockCell = tuple[Cell, int, float, bool]  # with its value, its bits, and whether it agrees


@dataclass
class TiedBlock:
    """A part of a table, with a record for each of its lines and a field for each crossing line."""

    bits: float
    grid: TableGrid
    records: Choices
    fields: Choices


class TableSearch:
    def __init__(self, index: ValueIndex) -> None:
        self.index, self.comparisons = index, 0

    @property
    def is_spent(self) -> bool:
        return self.comparisons > MOST_COMPARISONS

    def tie(self, slots: Sequence[CellNumeral]) -> dict[CellNumeral, TiedValue]:
        """Gives the value of each numeral of one table for which there is enough evidence."""
        matches: dict[CellNumeral, TiedValue] = {}
        for _ in range(MOST_BLOCKS):
            rest = [slot for slot in slots if slot not in matches]
            if len(rest) < 2 or self.is_spent:
                break
            blocks = [block for by_rows in (True, False) for block in self._blocks(TableGrid(rest, by_rows))]
            best = max(blocks, key=lambda block: block.bits, default=None)
            if best is None or best.bits < ENOUGH_BITS:
                break
            matches |= self._matches(best)
        return matches

    def _blocks(self, grid: TableGrid) -> Iterator[TiedBlock]:
        """Grows a block from each of the likeliest starts, by choosing records and fields in turn."""
        explained: set[int] = set()  # the values that an earlier start led to
        starts = (start for start in self._starts(grid) if start[0] not in explained)
        made: dict[object, tuple[Choices, Choices]] = {}

        def choose(side: int, others: Choices, enough: float) -> tuple[Choices, Choices]:
            key = side, enough, frozenset((at, choice.part, choice.scale) for at, choice in others.items())
            if key not in made:  # most starts soon lead to the same choices
                made[key] = self._choose(grid, side, others, enough)
            return made[key]

        for start, line, record, crossing, field in itertools.islice(starts, MOST_STARTS):
            explained.add(start)
            records = choose(RECORDS, {crossing: field}, 0)[0] | {line: record}
            for round_ in range(MOST_ROUNDS):
                before = {at: choice.part for at, choice in records.items()}
                fields, named_fields = choose(FIELDS, records, ENOUGH_BITS if round_ else 0)
                records, named_records = choose(RECORDS, fields, ENOUGH_BITS if round_ else 0)
                if round_ and before == {at: choice.part for at, choice in records.items()}:
                    break
            cells = list(self._cells(grid, records, fields))
            block = TiedBlock(
                self._weigh(grid, cells, [*records.values(), *fields.values()]),
                grid,
                _by_names(grid, RECORDS, records, named_records, fields),
                _by_names(grid, FIELDS, fields, named_fields, records),
            )
            explained.update(value for _, value, *_ in self._cells(grid, block.records, block.fields))
            yield block
            if sum(is_right for *_, is_right in cells) == len(grid.slots):
                return

    def _starts(self, grid: TableGrid) -> Iterator[tuple[int, int, Choice, int, Choice]]:
        """Yields values of cells, each cut into a record and a field: first those that most cells share."""
        bits = np.nan_to_num(np.fmin(grid.bits[..., 0], grid.bits[..., 1]))
        most_lines = max(MOST_VOTERS, MOST_VOTERS**2 // bits.shape[1])
        lines = np.argsort(-bits.sum(axis=1), kind="stable")[:most_lines]
        crossings = np.argsort(-bits[lines].sum(axis=0), kind="stable")[: MOST_VOTERS**2 // len(lines)]
        proposals = []
        votes: dict[object, dict[int, tuple[int, float]]] = defaultdict(dict)  # for a record or a field
        for line, crossing in itertools.product(lines.tolist(), crossings.tolist()):
            slot, worth = grid.slots.get((line, crossing)), float(bits[line, crossing])
            for value, scale, score in slot.proposals if slot else ():
                for record, before, after in _halves(self.index.path(value)):
                    for_record, for_field = (line, record), (crossing, before, after, scale)
                    votes[for_record].setdefault(crossing, (value, worth))
                    votes[for_field].setdefault(line, (value, worth))
                    proposals.append((-float(score), value, for_record, for_field))
        # One value has one vote, however many cells it gives.
        weights = {key: sum(dict(own.values()).values()) for key, own in votes.items()}
        shared = sorted(
            (-weights[for_record] * weights[for_field], score, value, for_record, for_field)
            for score, value, for_record, for_field in proposals
            if len(votes[for_record]) + len(votes[for_field]) > 2
        )
        for *_, value, (line, record), (crossing, before, after, scale) in shared:
            yield value, line, Choice(PathPart(record)), crossing, Choice(PathPart(before, after), scale)

    def _choose(self, grid: TableGrid, side: int, others: Choices, enough: float) -> tuple[Choices, Choices]:
        """Makes the best choice for each line of one side, given those of the other side.

        It also gives the choice that each line's label names, where it names one.
        """
        if not others or self.is_spent:
            return {}, {}
        candidates = PartCandidates(self.index, grid, side, others)
        self.comparisons += candidates.numbers.size * grid.size(side)
        options = {at: candidates.options(at, enough) for at in range(grid.size(side))}
        chosen: Choices = {}
        taken: set[PathPart] = set()
        for at in sorted(options, key=lambda at: -options[at][0][0].evidence if options[at][0] else 0):
            if choice := next((choice for choice in options[at][0] if choice.part not in taken), None):
                chosen[at] = choice
                taken.add(choice.part)

        def fit(choice: Choice) -> tuple[float, float]:
            return choice.agreeing, -sum(_distance(choice.part, part) for part in taken)

        return chosen, {at: max(named, key=fit) for at, (_, named) in options.items() if named}

    def _cells(self, grid: TableGrid, records: Choices, fields: Choices) -> Iterator[BlockCell]:
        """Yields each cell of a block that has a value."""
        for crossing, field in fields.items():
            there = dict(zip(*(ids.tolist() for ids in self.index.complements(field.part)), strict=True))
            for line, record in records.items():
                slot, value = grid.slots.get((line, crossing)), there.get(self.index.part_id(record.part))
                if slot and value is not None and not math.isnan(bits := slot.bits[field.scale]):
                    is_right = slot.agrees(float(self.index.numbers[value]) * SCALES[field.scale])
                    yield (line, crossing), value, bits, is_right

    def _weigh(self, grid: TableGrid, cells: Sequence[BlockCell], choices: list[Choice]) -> float:
        """Gives what a block's agreeing cells gain, less the cost of its choices and of finding it."""
        agreeing = sorted((bits, cell, value) for cell, value, bits, is_right in cells if is_right)
        if len(agreeing) < 2:
            return 0
        costs = sum(choice.cost for choice in choices)
        costs += disagreement_bits(len(cells))[len(agreeing)]
        costs += math.log2(grid.slots[agreeing[-1][1]].rank(agreeing[-1][2]))
        return float(sum(bits for bits, *_ in agreeing) - costs)

    def _matches(self, block: TiedBlock) -> dict[CellNumeral, TiedValue]:
        """Keeps each cell whose value the rest of the block, or its own labels, put beyond doubt."""
        grid, records, fields = block.grid, block.records, block.fields
        cells = list(self._cells(grid, records, fields))
        # The cells of a line that stands under another's name cast no doubt on the rest.
        choices = {cell: (records[cell[0]], fields[cell[1]]) for cell, *_ in cells}
        votes = [vote for vote in cells if not any(choice.is_misplaced for choice in choices[vote[0]])]
        matches = {}
        counts: dict[str, dict[Typed, int]] = defaultdict(dict)  # the first halves of fractions, by field
        for cell, value, _, is_right in cells:
            slot, match = grid.slots[cell], self.index.match(value, SCALES[fields[cell[1]].scale])
            if not is_right and slot.may_be_cut_from(match.value * match.scale):
                continue
            # A choice that was one of many, and that no name points to, must have earned its cost twice.
            is_firm = all(own.is_named or own.evidence > ENOUGH_BITS + own.cost for own in choices[cell])
            if (is_firm and _agree_without(cell, votes)) or slot.is_named_alone(value):
                matches[slot] = match
                if slot.typed.notation is Notation.FRACTION and slot.numeral is slot.typed.numerals[0]:
                    counts[self.index.values[value].name][slot.typed] = value
        for own in counts.values():
            totals = [s for s in grid.slots.values() if s.typed in own and s.numeral is s.typed.numerals[1]]
            matches |= self._totals({slot: own[slot.typed] for slot in totals})
        return matches

    def _totals(self, counts: dict[CellNumeral, int]) -> dict[CellNumeral, TiedValue]:
        """Ties the totals of like fractions to the field beside their counts that gives most of them.

        They are mostly one number again and again, which is too little evidence for a search of all fields.
        """
        fields: dict[str, dict[CellNumeral, TiedValue]] = defaultdict(dict)
        for slot, count in counts.items():
            for value in self.index.record(count).values:
                if value.may_be_total and value is not self.index.values[count]:
                    fields[value.name][slot] = TiedValue(value.address, value.number, 1.0)
        agreeing = {name: sum(s.amount == own[s].value for s in own) for name, own in fields.items()}
        best = max(agreeing, key=agreeing.__getitem__, default="")
        return fields[best] if agreeing.get(best, 0) > max(1, len(counts) / 2) else {}


def _by_names(grid: TableGrid, side: int, chosen: Choices, named: Choices, others: Choices) -> Choices:
    """Gives a line the choice that its label names, where its own numbers point elsewhere or nowhere."""
    settled, labels = dict(chosen), grid.labels[side]
    agreed = {choice.part for choice in chosen.values() if choice.is_named}
    for at, choice in named.items():
        present, is_single = chosen.get(at), len({s.typed for s in grid.slots_in(side, at, others)}) == 1
        names_work = len(agreed) >= max(2, NEARLY_ALL * (len(chosen) - bool(present)))
        if choice.part in agreed or (
            present and not _shared_words(labels[at], present.part) < _shared_words(labels[at], choice.part)
        ):
            continue
        # If no cell agrees, it must be the odd line out, with a label of its own. Half of "9/12" has none.
        is_odd = len(agreed) >= NEARLY_ALL * len(named.keys() | chosen.keys())
        is_plain = is_single or (is_odd and labels.count(labels[at]) == 1)
        is_meant = is_plain and any(_distance(choice.part, part) <= 2 for part in agreed)
        if present and not is_single:
            is_swapped = any(
                other.part == present.part and labels[i] != labels[at] for i, other in named.items()
            )
            is_strange = (
                not _shared_words(labels[at], present.part) and _distance(choice.part, present.part) == 1
            )
            if is_swapped or (names_work and is_strange):
                settled[at] = choice._replace(is_misplaced=True)
        elif names_work and (choice.agreeing >= 0.5 or choice.evidence > 0 or is_meant):
            settled[at] = choice._replace(is_misplaced=choice.agreeing < 0.5 and not is_single)
    return settled


def _halves(path: Names) -> Iterator[tuple[Names, Names, Names]]:
    """Yields each way to take a record out of a path: any start of it, or one or two names within it."""
    for end in range(1, len(path) + 1):
        for start in {0, max(end - 2, 0), end - 1}:
            yield path[start:end], path[:start], path[end:]


def _shared_words(label: str, part: PathPart) -> frozenset[str]:
    return words_in_name(label) & frozenset().union(*map(words_in_name, part.names))


def _distance(first: PathPart, second: PathPart) -> int:
    """Counts the places at which two parts have different names."""
    return sum(one != other for one, other in itertools.zip_longest(first.names, second.names))


def _agree_without(cell: Cell, votes: Sequence[BlockCell]) -> bool:
    """Says whether nearly all of a block's other cells agree, and half of those in this cell's two lines.

    They must also hold most of the bits, since a wrong field may well agree wherever the value is 100%.
    """
    others = [vote for vote in votes if vote[0] != cell]
    lines = [[vote for vote in others if vote[0][side] == cell[side]] for side in (RECORDS, FIELDS)]
    return sum(bits if is_right else -bits for *_, bits, is_right in others) > 0 and all(
        sum(is_right for *_, is_right in group) >= least * len(group)
        for group, least in zip((others, *lines), (NEARLY_ALL, 0.5, 0.5), strict=True)
    )
