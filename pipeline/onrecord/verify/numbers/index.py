"""Finds values by their size, by the words that name them, and by a part of their path."""

import functools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from onrecord.verify.numbers.names import words_in_name
from onrecord.verify.numbers.records import Names, TiedValue, ValueRecord
from onrecord.verify.numbers.rounding import TWO_STEPS

Ids = NDArray[np.intp]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
MOST_COMPLEMENTS = 5_000


class PathPart(NamedTuple):
    """Half of a value's path: a stretch of it, which has no `after`, or what lies round that stretch."""

    before: Names
    after: Names | None = None

    @property
    def names(self) -> Names:
        return (*self.before, *(self.after or ()))


class ValueIndex:
    """Values in order of size. A value's id is its place in that order."""

    def __init__(self, records: Sequence[ValueRecord]) -> None:
        self.records = records
        listed = [value for record in records for value in record.values]
        numbers = np.array([value.number for value in listed], float)
        self.listing_order = np.argsort(numbers, kind="stable")
        self.numbers: Floats = numbers[self.listing_order]
        self.values = [listed[place] for place in self.listing_order.tolist()]
        self.is_whole: Mask = self.numbers % 1 == 0
        self.may_be_total: Mask = np.array([value.may_be_total for value in self.values], bool)
        sizes = [len(record.values) for record in records]
        self.record_of: Ids = np.repeat(np.arange(len(records)), np.array(sizes, int))[self.listing_order]
        self.ranks: Ids = np.array([record.rank for record in records], np.intp)[self.record_of]
        self._field_ids: dict[str, int] = {}
        fields = [self._field_ids.setdefault(value.name, len(self._field_ids)) for value in self.values]
        self._field_of = np.array(fields, np.intp)
        # Of two values that fit as well, the likelier is of a higher rank, or else has a shorter name.
        lengths = np.array([len(words_in_name(name)) for name in self._field_ids], float)[self._field_of]
        self.plainness: Floats = self.ranks + 1 / (2 + lengths)
        self._in_path: dict[str, list[int]] = defaultdict(list)  # the records whose path has each name
        self._in_names: dict[str, list[int]] = defaultdict(list)  # the same, with their aliases
        for place, record in enumerate(records):
            for name in record.path:
                self._in_path[name].append(place)
            for name in (*record.path, *record.aliases):
                self._in_names[name].append(place)
        self._names_with: dict[str, list[str]] = defaultdict(list)
        for name in {**self._in_names, **self._field_ids}:
            for word in words_in_name(name):
                self._names_with[word].append(name)
        self.parts: list[PathPart] = []
        self._part_ids: dict[PathPart, int] = {}
        self.complements = functools.cache(self._complements)
        self._named_by = functools.lru_cache(500)(self._weigh_word)
        self._holding = functools.lru_cache(200)(lambda name: self._mask(self._in_path[name], [name]))

    def __len__(self) -> int:
        return len(self.values)

    def record(self, value: int) -> ValueRecord:
        record: ValueRecord = self.records[self.record_of[value]]
        return record

    def path(self, value: int) -> Names:
        return (*self.record(value).path, self.values[value].name)

    def names(self, value: int) -> Names:
        return (*self.path(value), *self.record(value).aliases)

    def words(self, value: int) -> frozenset[str]:
        return frozenset().union(*map(words_in_name, self.names(value)))

    def match(self, value: int, scale: float) -> TiedValue:
        return TiedValue(self.values[value].address, float(self.numbers[value]), scale)

    def between(self, low: float, high: float) -> slice:
        return slice(int(self.numbers.searchsorted(low)), int(self.numbers.searchsorted(high, "right")))

    def giving(self, amount: float, last_digit: float, scale: float) -> slice:
        """Gives the ids of the values that, once scaled, round to an amount."""
        reach = TWO_STEPS * last_digit
        return self.between((amount - reach) / scale, (amount + reach) / scale)

    def scores(self, words: frozenset[str], among: slice | Ids, shared_with: Ids | None = None) -> Floats:
        """Scores values by the words that they share with some text. A rarer word counts for more.

        With `shared_with`, a word counts only if it also names the value at the same place there.
        """
        total = np.zeros(self.numbers[among].shape)
        for mask, bits in map(self._named_by, sorted(filter(self._names_with.__contains__, words))):
            total += bits * (mask[among] if shared_with is None else mask[among] & mask[shared_with])
        return total

    def with_field_in(self, words: frozenset[str]) -> Mask:
        """Marks the values whose own name is wholly among some words."""
        return self._mask(
            [], [name for name in self._field_ids if frozenset() < words_in_name(name) <= words]
        )

    def part_id(self, part: PathPart) -> int:
        if part not in self._part_ids:
            self._part_ids[part] = len(self.parts)
            self.parts.append(part)
        return self._part_ids[part]

    def _weigh_word(self, word: str) -> tuple[Mask, float]:
        names = self._names_with[word]
        mask = self._mask([place for name in names for place in self._in_names[name]], names)
        return mask, round(math.log2(len(self) / max(1, int(mask.sum()))), 3)

    def _mask(self, records: list[int], fields: list[str]) -> Mask:
        of_records, of_fields = np.zeros(len(self.records), bool), np.zeros(len(self._field_ids), bool)
        of_records[records] = True
        of_fields[[self._field_ids[name] for name in fields if name in self._field_ids]] = True
        mask: Mask = of_records[self.record_of] | of_fields[self._field_of]
        return mask

    def _complements(self, part: PathPart) -> tuple[Ids, Ids]:
        """Lists the other halves that complete a part to a path, by id, and the value at each such path."""
        holding = functools.reduce(np.logical_and, map(self._holding, part.names), np.ones(len(self), bool))
        values = np.flatnonzero(holding)
        values = values[np.argsort(self.listing_order[values])[:MOST_COMPLEMENTS]]
        found: dict[int, int] = {}
        size = len(part.before)
        for value in values.tolist():
            path = self.path(value)
            if part.after is not None:
                end = len(path) - len(part.after)
                if size < end and path[:size] == part.before and path[end:] == part.after:
                    found.setdefault(self.part_id(PathPart(path[size:end])), value)
            else:
                for start in range(len(path) - size + 1):
                    if path[start : start + size] == part.before:
                        found.setdefault(self.part_id(PathPart(path[:start], path[start + size :])), value)
        return np.array(list(found), np.intp), np.array(list(found.values()), np.intp)
