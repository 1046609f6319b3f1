"""Lists the counts, shares, means and standard deviations of a table of rows, whole and in groups."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from onrecord.base.jsonio import Json
from onrecord.base.values import text_of
from onrecord.results import expression
from onrecord.verify.numbers.addresses import equals, selection
from onrecord.verify.numbers.records import Names, Value, ValueRank, ValueRecord, ratios
from onrecord.verify.numbers.sources import LONGEST_LABEL, is_plain_number

MOST_COLUMNS = 60
MOST_GROUPS = 100  # a column with more levels is not grouped by
MOST_OUTCOMES = 12  # the levels of a column with more are not counted


@dataclass(eq=False)
class RowColumn:
    """One field of a table's rows. Each row has the code of its level, or -1 where it has none."""

    name: str
    expression: str
    codes: NDArray[np.intp]
    levels: list[Any]

    @functools.cached_property
    def is_numeric(self) -> bool:
        return any(map(is_plain_number, self.levels))

    @functools.cached_property
    def is_discrete(self) -> bool:
        """Whether it sorts the rows into kinds. A column of numbers does so only if it has few levels."""
        most = MOST_OUTCOMES if self.is_numeric else MOST_GROUPS
        return len(self.levels) <= min(most, len(self.codes) / 2)

    @functools.cached_property
    def is_planned(self) -> bool:
        """Whether its levels are all equally common, as those of a condition are."""
        counts = np.bincount(self.codes + 1)
        return not counts[0] and len(set(counts[1:])) == 1

    def spread(self, by_level: Sequence[Any], missing: Any) -> NDArray[Any]:
        return np.array([*by_level, missing])[self.codes]


class RowTable:
    """A list of objects in a file, or the trials of a study."""

    def __init__(self, rows: Sequence[Any], prefix: str, rows_at: str, outer: ValueRecord) -> None:
        self.rows, self.prefix, self.rows_at, self.outer = rows, prefix, rows_at, outer
        cells: dict[Names, dict[int, Any]] = {}
        for index, row in enumerate(rows):
            _gather(row, (), index, cells)
        common = sorted(cells, key=lambda keys: -len(cells[keys]))[:MOST_COLUMNS]
        self.is_cut = len(cells) > MOST_COLUMNS
        self.columns = [_coded(keys, cells[keys], len(rows)) for keys in cells if keys in common]

    def labels(self) -> list[RowColumn] | None:
        """Finds the columns that tell the rows apart: text if that is enough, and then whole numbers."""
        full = [column for column in self.columns if column.codes.min() >= 0]
        texts = [column for column in full if not column.is_numeric]
        # A decimal is a label only in the first column, where a threshold or a temperature stands.
        numbers = [c for c in full if c is self.columns[0] or all(type(level) is int for level in c.levels)]
        chosen: list[RowColumn] = []
        distinct = 0
        for column in (*texts, *numbers):
            if (count := len(self._groups([*chosen, column])[0])) > distinct:
                chosen, distinct = [*chosen, column], count
            if distinct == len(self.rows):
                return [column for column in chosen if len(column.levels) > 1] or chosen
        return None

    def groupings(self) -> Iterator[tuple[RowColumn, ...]]:
        """Yields the ways to group the rows: not at all, by one column, and by two."""
        factors = [column for column in self.columns if column.is_discrete and len(column.levels) > 1]
        yield ()
        yield from ((factor,) for factor in factors)
        yield from itertools.combinations([c for c in factors if c.is_planned or not c.is_numeric], 2)

    def size_of(self, by: Sequence[RowColumn]) -> int:
        """Estimates how many values a grouping gives."""
        return math.prod(len(column.levels) for column in by) * (len(self.columns) + 1)

    def statistics(self, by: Sequence[RowColumn]) -> Iterator[ValueRecord]:
        """Yields a record for each group. Two columns that divide the rows no better than one give none."""
        firsts, group_of = self._groups(by)
        if len(by) > 1 and not max(len(column.levels) for column in by) < len(firsts) <= len(self.rows) / 2:
            return
        numeric = [column for column in self._numeric if column not in by]
        tests = [test for test in self._tests if test[0] not in by]
        frame = pd.DataFrame({index: self._numeric[column] for index, column in enumerate(numeric)})
        summaries = []
        if numeric:
            grouped = frame.groupby(group_of)
            summaries = [grouped.agg(how).to_numpy().tolist() for how in ("count", "sum", "median", "std")]
        sizes = np.bincount(group_of).tolist()
        hits = [np.bincount(group_of, passes).tolist() for *_, passes in tests]
        present = {column: np.bincount(group_of, column.codes >= 0).tolist() for column, *_ in tests}
        for group, first in enumerate(firsts):
            if any(column.codes[first] < 0 for column in by):
                continue
            levels = [column.levels[column.codes[first]] for column in by]
            where = [equals(column.expression, level) for column, level in zip(by, levels, strict=True)]
            path = (*self.outer.path, *map(label_of, by, levels))
            record = ValueRecord(path, self.outer.aliases, ValueRank.COMPUTED)
            rows = selection(self.rows_at, where)
            record.values.append(Value("count", sizes[group], f"{self.prefix}count({rows})"))
            totals = []
            for column, *summary in zip(numeric, *(part[group] for part in summaries), strict=True):
                values = list(self._summaries(column, rows, *summary))
                record.values += values
                totals += values[:1]
            record.values += ratios(totals) if len(by) < 2 else ()
            for (column, name, test, _), counts in zip(tests, hits, strict=True):
                if valid := present[column][group]:
                    count = f"{self.prefix}count({rows}, &{test})"
                    record.values.append(Value(name, counts[group], count, may_be_total=False))
                    share = f"{self.prefix}share({rows}, &{test})"
                    record.values.append(Value(f"share {name}", counts[group] / sizes[group], share))
                if valid and column.codes.min() < 0:
                    kept = selection(self.rows_at, [*where, f"{column.expression}!=`null`"])
                    share = f"{self.prefix}share({kept}, &{test})"
                    record.values.append(Value(f"valid share {name}", counts[group] / valid, share))
                    record.values.append(Value(f"valid {column.name}", valid, f"{self.prefix}count({kept})"))
            yield record

    def _summaries(
        self, column: RowColumn, rows: str, count: int, total: float, median: float, deviation: float
    ) -> Iterator[Value]:
        if not count:
            return
        numbers = {"total": total, "mean": total / count}
        if count > 1:
            numbers |= {"stdev": deviation, "pstdev": deviation * math.sqrt(1 - 1 / count), "median": median}
        for name, number in numbers.items():
            yield Value(f"{name} {column.name}", number, f"{self.prefix}{name}({rows}, &{column.expression})")

    def _groups(self, by: Sequence[RowColumn]) -> tuple[list[int], NDArray[np.intp]]:
        """Gives the first row of each group, and the group of each row."""
        group_of = np.zeros(len(self.rows), np.intp)
        for column in by:
            group_of = pd.factorize(group_of * (len(column.levels) + 1) + column.codes + 1)[0]
        return np.unique(group_of, return_index=True)[1].tolist(), group_of

    @functools.cached_property
    def _numeric(self) -> dict[RowColumn, NDArray[np.float64]]:
        return {
            column: column.spread(
                [float(v) if is_plain_number(v) else math.nan for v in column.levels], math.nan
            )
            for column in self.columns
            if column.is_numeric
        }

    @functools.cached_property
    def _tests(self) -> list[tuple[RowColumn, str, str, NDArray[np.bool_]]]:
        """Lists what can be counted: each level of an outcome, and that two columns are equal."""
        tests = []
        for column in self.columns:
            is_truth = all(type(level) is bool for level in column.levels)
            is_planned = column.is_planned and len(column.levels) != 2  # an outcome may split evenly in two
            if is_truth or (column.is_discrete and len(column.levels) <= MOST_OUTCOMES and not is_planned):
                for code, level in enumerate(column.levels):
                    name = column.name if level is True else f"{column.name}={text_of(level)}"
                    tests.append((column, name, equals(column.expression, level), column.codes == code))
        answers = [c for c in self.columns if all(type(level) in (str, int) for level in c.levels)]
        for first, second in itertools.combinations(answers, 2):
            codes = {level: code for code, level in enumerate(first.levels)}
            shared = [codes.get(level, -2) for level in second.levels]
            # Answers and their key draw on the same levels. A row with neither would count as equal.
            is_pair = 2 * (len(shared) - shared.count(-2)) > max(2, min(len(codes), len(shared)))
            if is_pair and max(first.codes.min(), second.codes.min()) >= 0:
                same = second.spread(shared, -2) == first.codes
                if same.any() and not same.all():
                    sparser = first if first.codes.min() < 0 else second
                    test = f"{first.expression}=={second.expression}"
                    tests.append((sparser, f"{first.name} = {second.name}", test, same))
        return tests


def label_of(column: RowColumn, level: Any) -> str:
    """Names a row or a group. Text stands alone, so that it joins the same name in another file."""
    if isinstance(level, str):
        return level
    return column.name if level is True else f"{column.name}={text_of(level)}"


def _gather(part: Any, keys: Names, index: int, cells: dict[Names, dict[int, Any]]) -> None:
    """Adds a row's numbers, truth values and short texts to their columns."""
    fields: Json = part if type(part) is dict else {"": part}
    for key, value in fields.items():
        kind = type(value)
        if kind is dict:
            if len(keys) < 4:
                _gather(value, (*keys, key), index, cells)
        elif (kind is str and len(value) <= LONGEST_LABEL) or kind is bool or is_plain_number(value):
            cells.setdefault((*keys, key) if fields is part else (), {})[index] = value


def _coded(keys: Names, cells: dict[int, Any], size: int) -> RowColumn:
    levels: dict[tuple[bool, Any], int] = {}  # in Python, True and 1 would be one level
    codes = np.full(size, -1, np.intp)
    codes[list(cells)] = [
        levels.setdefault((type(cell) is bool, cell), len(levels)) for cell in cells.values()
    ]
    return RowColumn(".".join(keys), expression(keys) or "@", codes, [level for _, level in levels])
