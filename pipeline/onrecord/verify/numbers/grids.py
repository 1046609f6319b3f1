"""Lays out the numerals of a typed table as arrays, with what the agreement of each would be worth."""

import functools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from onrecord.verify.numbers.index import Floats, ValueIndex
from onrecord.verify.numbers.names import share_named, words_in_name
from onrecord.verify.numbers.rounding import SCALES, TWO_STEPS, amount, holds, last_digit, scales_of
from onrecord.verify.spans import Notation, Numeral, Typed

ENOUGH_BITS = math.log2(100)  # chance gives as much one time in a hundred
MOST_PROPOSALS = 20
RECORDS, FIELDS = 0, 1  # the two sides of a grid: its lines, and its crossing lines
DECOYS = 20  # on either side of a number


class CellNumeral:
    """One numeral in a table."""

    def __init__(self, index: ValueIndex, typed: Typed, numeral: Numeral, place: int) -> None:
        assert typed.cell
        self.index, self.typed, self.numeral, self.cell = index, typed, numeral, typed.cell
        self.place = place  # among the numerals of its cell
        self.amount, self.last_digit = amount(numeral), last_digit(numeral)
        self.words = words_in_name(typed.row) | words_in_name(typed.column)
        self.scales = SCALES[:1] if typed.notation is Notation.FRACTION else scales_of(numeral)
        self.bits = [self._bits(scale) if scale in self.scales else math.nan for scale in SCALES]

    def _bits(self, scale: float) -> float:
        """Measures how unlikely it is that a value of about this size gives the numeral by chance."""
        width = max(abs(self.amount) / 2, DECOYS * self.last_digit)
        near = self.index.between((self.amount - width) / scale, (self.amount + width) / scale)
        giving = self.index.giving(self.amount, self.last_digit, scale)
        rivals = near.stop - near.start + 2 * width / self.last_digit
        return math.log2(rivals / max(1, giving.stop - giving.start))

    def agrees(self, value: float) -> bool:
        return holds(self.numeral, value)

    def may_be_cut_from(self, value: float) -> bool:
        """Says whether it is a value in thousands with the rest cut off, as 397K is of 397,900."""
        return self.numeral.scale > 0 and 0 < value - self.amount < self.last_digit

    @functools.cached_property
    def proposals(self) -> list[tuple[int, int, float]]:
        """Lists the best-named values that give it, each with the index of its scale and its score."""
        found: list[tuple[float, float, int, int]] = []
        context = words_in_name(self.cell.table.caption) | words_in_name(self.typed.heading)
        for scale in self.scales:
            giving = self.index.giving(self.amount, self.last_digit, scale)
            scores = self.index.scores(self.words | context, giving)
            order = -self.index.plainness[giving]
            for place in np.lexsort((order, -scores))[:MOST_PROPOSALS].tolist():
                found.append((-scores[place], order[place], giving.start + place, SCALES.index(scale)))
        return [(value, scale, -score) for score, _, value, scale in sorted(found)[:MOST_PROPOSALS]]

    def rank(self, value: int) -> int:
        """Counts the values that its row's and column's labels name at least as well as this one."""
        scores = self.index.scores(self.words, slice(None))
        return int(np.count_nonzero(scores >= scores[value]))

    def is_named_alone(self, value: int) -> bool:
        """Says whether its labels name this value in full, and name no other number as well."""
        words = self.index.words(value)
        if not all(share_named(label, words) == 1 for label in (self.typed.row, self.typed.column)):
            return False
        scores = self.index.scores(self.words, slice(None))
        rivals = (scores >= scores[value]) & (self.index.ranks >= self.index.ranks[value])
        return bool(np.ptp(self.index.numbers[rivals]) < 1e-9)


def slots_of(index: ValueIndex, numbers: Sequence[Typed]) -> Iterator[CellNumeral]:
    """Yields the numerals of one table. A bound, such as "<0.001", keeps its place and is left out."""
    places = Counter[tuple[int, int]]()
    for typed in numbers:
        assert typed.cell
        for numeral in typed.numerals:
            if not typed.bound:
                yield CellNumeral(index, typed, numeral, places[typed.cell.row, typed.cell.column])
            places[typed.cell.row, typed.cell.column] += 1


class TableGrid:
    """A table with its rows or its columns as lines. Each numeral of a cell has its own crossing line."""

    def __init__(self, slots: Sequence[CellNumeral], by_rows: bool) -> None:
        lines: dict[int, int] = {}
        crossings: dict[tuple[int, int], int] = {}
        self.slots: dict[tuple[int, int], CellNumeral] = {}
        for slot in slots:
            along, across = (slot.cell.row, slot.cell.column)[:: 1 if by_rows else -1]
            line = lines.setdefault(along, len(lines))
            self.slots[line, crossings.setdefault((across, slot.place), len(crossings))] = slot
        table = slots[0].cell.table
        of_lines, of_crossings = (table.rows, table.columns)[:: 1 if by_rows else -1]
        self.labels = [of_lines[along] for along in lines], [of_crossings[across] for across, _ in crossings]
        self.context = words_in_name(table.caption) | words_in_name(slots[0].typed.heading)
        self.amounts, self.reaches = np.full((2, len(lines), len(crossings)), np.nan)
        self.bits = np.full((len(lines), len(crossings), len(SCALES)), np.nan)
        for cell, slot in self.slots.items():
            self.amounts[cell], self.reaches[cell] = slot.amount, TWO_STEPS * slot.last_digit
            self.bits[cell] = slot.bits

    def size(self, side: int) -> int:
        return len(self.labels[side])

    def line(self, side: int, at: int, across: list[int]) -> tuple[Floats, Floats, Floats]:
        """Gives the amounts, reaches and bits of the cells where a line meets some of the other side's."""
        cells = (across, at) if side else (at, across)
        return self.amounts[cells], self.reaches[cells], self.bits[cells]

    def scale_ranks(self, crossing: int) -> list[int]:
        """Ranks each scale by how usual it is for the numerals of a crossing line."""
        usual = next(slot.scales for cell, slot in self.slots.items() if cell[1] == crossing)
        return [(*usual, *SCALES).index(scale) + 1 for scale in SCALES]

    def slots_in(self, side: int, at: int, across: Iterable[int]) -> list[CellNumeral]:
        cells = ((other, at) if side else (at, other) for other in across)
        return [self.slots[cell] for cell in cells if cell in self.slots]


@functools.cache
def disagreement_bits(size: int) -> Floats:
    """Gives the cost of saying which of so many cells agree, for each number of them."""
    return np.array([math.log2(math.comb(size, count)) for count in range(size + 1)])
