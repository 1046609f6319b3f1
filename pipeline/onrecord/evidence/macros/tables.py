"""Tables of conditions. Every trial is accounted for, with those that gave no valid outcome."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from onrecord.base.errors import UserError, listed, plural
from onrecord.base.values import text_of
from onrecord.evidence.kinds import Cell, Figure, Grid, Group, TrialSet
from onrecord.evidence.macros.base import Context, Selection, macro, names, selected
from onrecord.evidence.macros.expect import percentage, written
from onrecord.evidence.macros.plans import PROPOSED
from onrecord.evidence.macros.rates import (
    NumberColumn,
    counted,
    interval_of,
    level_text,
    listing,
    rate_of,
    units_of,
)
from onrecord.evidence.wording import NO_VALUE, Words, denominator, quoted, sentences
from onrecord.score import stats
from onrecord.score.columns import is_number, unique
from onrecord.score.filters import Field
from onrecord.score.selection import Split, Trials, check_denominator, order
from onrecord.score.status import Status
from onrecord.score.trial import Trial
from onrecord.score.units import Units

MOST_VALUES = 16
_DRAWS = 2000  # of the bootstrap behind each mean
# With more columns than this, a cell lists only the trials that it counts. Were each to list its whole row,
# the site would grow with the trials times the columns.
_MOST_FULL_COLUMNS = 6
_STATUSES = {status.value: rank for rank, status in enumerate(Status)}


@dataclass(frozen=True)
class BreakdownRow:
    """One group of a breakdown."""

    keys: tuple[Any, ...]
    trials: Trials
    hits: list[list[Trial]]  # for each value that is shown
    missing: dict[Trial, str]
    quantity: NumberColumn | None  # where the column is averaged

    @property
    def idle(self) -> bool:
        """Whether it was never run, or the column does not apply to it. A row of failures is not idle."""
        if len(self.missing) < len(self.trials):
            return False
        return set(self.missing.values()) == {NO_VALUE} or not any(trial.started for trial in self.trials)

    def split(self, index: int) -> Split:
        apart = {*self.hits[index], *self.missing}
        return Split(tuple(self.hits[index]), tuple(t for t in self.trials if t not in apart), self.missing)


class Breakdown:
    """One column of a selection, group by group: a rate for each of its values, or else its mean."""

    def __init__(
        self, trials: Trials, by: Any, show: str, of: str, wanted: Sequence[Any] | None, mean: bool = False
    ) -> None:
        check_denominator(of)
        self.trials, self.by, self.of, self.field = trials, names(by), of, trials.field(show)
        self.words, self.units = Words(trials), Units(trials)
        self.averaged = mean or (wanted is None and _is_quantity(trials, self.field))
        self.values: list[Any] = list(wanted or ())
        if wanted is None and not self.averaged:
            self.values = _occurring(trials, self.field)
        self._tests = None if wanted is None else [self.field.test(value) for value in wanted]
        rows = [self._row(keys, group) for keys, group in trials.groups(self.by).items()]
        self.rows = [row for row in rows if not row.idle] or rows
        self.idle = [row for row in rows if row.idle] if len(self.rows) < len(rows) else []
        shown = set(map(text_of, self.values))
        possible = (self.field.options() or ()) if wanted is None and not mean else ()
        self.never = [value for value in possible if text_of(value) not in shown]

    def _row(self, keys: tuple[Any, ...], group: Trials) -> BreakdownRow:
        if self.averaged:
            quantity = NumberColumn.of(group, self.field.name)
            return BreakdownRow(keys, group, [], quantity.missing, quantity)
        found = {trial: self.field.get(trial) for trial in group}
        missing = {trial: self.field.why_missing(trial) for trial, value in found.items() if value is None}
        having: dict[str, list[Trial]] = {}
        for trial, value in found.items():
            if value is not None:
                having.setdefault(text_of(value), []).append(trial)
        if self._tests is None:
            hits = [having.get(text_of(value), []) for value in self.values]
        else:
            hits = [
                [t for alike in having.values() if test(found[alike[0]]) for t in alike]
                for test in self._tests
            ]
        return BreakdownRow(keys, group, hits, missing, None)

    @property
    def titles(self) -> list[str]:
        """The headings of the columns that hold its figures."""
        if self.averaged:
            return ["mean"]
        name = self.field.name
        return [
            self.words.outcome({name: value})
            if isinstance(value, dict | list)
            else self.words.value(name, value)
            for value in self.values
        ]

    def figures(self, row: BreakdownRow, linked: bool = False) -> list[Figure]:
        """A row's mean or rates. A zero in a wide table leads nowhere, unless `linked`."""
        if row.quantity:
            mean = row.quantity.mean
            return [
                Figure(mean, written(mean) if row.quantity.values else "none", row.quantity.behind("mean"))
            ]
        return [self._rate(row, index, linked) for index in range(len(self.values))]

    def _rate(self, row: BreakdownRow, index: int, linked: bool) -> Figure:
        outcome, hits = {self.field.name: self.values[index]}, row.hits[index]
        size = len(row.trials) - (len(row.missing) if self.of == "valid" else 0)
        if len(self.values) <= _MOST_FULL_COLUMNS or not size:
            return rate_of(row.trials, row.split(index), outcome, self.of, self.units)
        text, behind = f"{len(hits):,}/{size:,}", None
        if hits or linked:
            words = Words(row.trials)
            title = f"How often {words.outcome(outcome)}, in {words.place}"
            method = f"This holds in these {len(hits):,} of the row's {size:,} {denominator(self.of)}."
            behind = TrialSet(title, (Group("With this outcome", hits),), method, columns=(self.field.name,))
        return Figure(len(hits) / size, text, behind, unit="%")

    def estimates(self, row: BreakdownRow, level: float) -> list[tuple[Cell, stats.Interval | None]]:
        """A row's figures, each with its interval, which its cell also notes."""
        write = written if self.averaged else percentage
        found: list[tuple[Cell, stats.Interval | None]] = []
        for index, figure in enumerate(self.figures(row, linked=True)):
            if math.isnan(figure):
                found.append((Cell(figure), None))
                continue
            low, high = self._interval(row, index, level)
            note = "no interval" if math.isclose(low, high) else f"{write(low)} to {write(high)}"
            found.append((Cell(figure, note=note), (low, high)))
        return found

    def _interval(self, row: BreakdownRow, index: int, level: float) -> stats.Interval:
        if row.quantity is None:
            return interval_of(row.split(index), self.of, self.units, level)
        sample = self.units.sample(row.quantity.values)
        if self._is_rate:
            return stats.rate_interval(sample, level)
        if stats.count_units(sample) == 1:  # the interval is then over that unit's own repeats
            sample = list(row.quantity.values.items())
        if stats.is_sparse(sample):  # it has no interval
            return row.quantity.mean, row.quantity.mean
        return stats.bootstrap([sample], 0, _DRAWS, level)

    @functools.cached_property
    def _is_rate(self) -> bool:
        """Whether it shows rates, or the mean of a column of zeros and ones, which is a rate too."""
        values = {value for row in self.rows if row.quantity for value in row.quantity.values.values()}
        return not self.averaged or values == {0, 1}

    def interval_note(self, level: float) -> str:
        return f"The ranges are {level_text(level)} {'Wilson' if self._is_rate else 'bootstrap'} intervals."

    def grid(self, cells: Sequence[Sequence[Cell]], caption: str | None, note: str = "") -> Grid:
        """The table, from each row's figures in `cells`."""
        words, column = self.words, self.words.column(self.field.name)
        found = {why for row in self.rows for why in row.missing.values()}
        reasons = sorted(found, key=lambda why: order(why, _STATUSES))
        rows = []
        for row, figures in zip(self.rows, cells, strict=True):
            place = Words(row.trials).place
            lacking = []
            for reason in reasons:
                members = [trial for trial, why in row.missing.items() if why == reason]
                lacking.append(
                    count_cell(f"The trials with no value of {column} ({reason}), in {place}", members)
                )
            rows.append([*_row_heads(words, self.by, row.keys, row.trials, self.units), *figures, *lacking])
        header = [*_heads(words, self.by, self.units), *self.titles, *map(words.text, reasons)]
        if self.averaged:
            what = f"The mean of {column}"
        elif self._tests and len(self.values) == 1:
            what = f"How often {words.outcome({self.field.name: self.values[0]})}"
        else:
            what = f"The counts for {column}"
        caption = caption or f"{what}{words.by(self.by)}, in {words.place}."
        not_run = frozenset(trial.id for row in self.idle for trial in row.trials if not trial.started)
        note = self._note(note, bool(reasons))
        return Grid(caption, header, rows, keys=len(self.by), note=note, not_run=not_run)

    def _note(self, own: str, lacking: bool) -> str:
        words = self.words
        if self.averaged:
            counts = "A mean leaves out the trials with no value." if lacking else ""
        else:
            counts = f"Each count is out of all the row's {denominator(self.of)}."
        never = listed([quoted(words.value(self.field.name, value)) for value in self.never], 8)
        idle = [(" · ".join(words.values(self.by, row.keys)), if_not_run(row.trials)) for row in self.idle]
        not_run = listed([name for name, proposed in idle if proposed], 8)
        empty = listed([name for name, proposed in idle if not proposed], 8)
        return sentences(
            counts,
            own,
            words.clustering(self.units.names),
            "" if lacking else "Every trial here gave a valid outcome.",
            f"Never given: {never}." if never and self.values else "",
            f"These rows were {PROPOSED}: {not_run}." if not_run else "",
            f"These rows have no value at all, and are not shown: {empty}." if empty else "",
            if_not_run(self.trials),
        )


def _is_quantity(trials: Trials, field: Field) -> bool:
    if field.options() is not None:
        return False
    seen = [value for value in map(field.get, trials) if value is not None]
    return bool(seen) and all(map(is_number, seen))


def _occurring(trials: Trials, field: Field) -> list[Any]:
    """The values to give a column each. One that no trial gave would be a column of zeros."""
    seen, options = unique(map(field.get, trials)), field.options()
    if options is None and len(seen) > MOST_VALUES:
        raise UserError(
            f'"{field.name}" has {len(seen)} different values here. '
            f"Show a status or a measure, or pick some with value=[...]."
        )
    if seen and all(map(is_number, seen)):
        return sorted(seen)
    ranks = {text_of(value): rank for rank, value in enumerate(options or ())}
    plain = [text_of(value) if isinstance(value, dict | list) else value for value in seen]
    return sorted(plain, key=lambda value: order(value, ranks)) or list(options or ())


def break_down(trials: Trials, by: Any, of: str, show: str | None, value: Any, mean: str | None) -> Breakdown:
    """Makes a breakdown from the arguments that `table` and `chart` share."""
    if mean and not show and value is None:
        return Breakdown(trials, by, mean, of, None, mean=True)
    if mean or not show:
        raise UserError('say which one column to use, as in show="decision" or mean="score".')
    if value is not None and not isinstance(value, list | tuple):
        value = [value]
    if value is not None and not value:
        raise UserError(f'the list of values for "{show}" is empty.')
    return Breakdown(trials, by, show, of, value)


def count_cell(title: str, members: Sequence[Trial], tone: str = "") -> Cell:
    return Cell(listing(title, members), tone) if members else Cell("0", "quiet")


def if_not_run(trials: Trials) -> str:
    return "" if any(trial.started for trial in trials) else f"{PROPOSED.capitalize()}."


def _heads(words: Words, by: Sequence[str], units: Units) -> list[str]:
    return [*map(words.heading, by), "trials", *(["units"] if units.names else [])]


def _row_heads(
    words: Words, by: Sequence[str], keys: Sequence[Any], group: Trials, units: Units
) -> list[Cell]:
    cells = [*map(Cell, words.values(by, keys)), Cell(counted(len(group), TrialSet.plain(group)))]
    if units.names:
        count = units.count(group)
        method = f"These {plural(len(group), 'trial')} make {plural(count, 'unit')}."
        method = sentences(method, words.clustering(units.names))
        cells.append(Cell(counted(count, TrialSet.plain(group, method))))
    return cells


@macro
def table(
    context: Context,
    selection: Selection,
    by: str | Sequence[str] = (),
    show: str | None = None,
    *,
    mean: str | None = None,
    of: str = "assigned",
    value: Any = None,
    intervals: bool = False,
    caption: str | None = None,
) -> Grid:
    """A row for each group in `by`, with how often the column `show` took each value.

    `value` picks the values to show. `mean="COLUMN"` gives a mean instead, as `show` does for a measure of
    numbers. With neither, the table counts trials. Values that no trial gave, and rows that were never run,
    are named below the table instead of filling it with zeros. `intervals=true` adds 95% intervals.
    """
    trials = selected(selection)
    if show or mean:
        breakdown = break_down(trials, by, of, show, value, mean)
        if intervals:
            units_of(context, *(row.trials for row in breakdown.rows))
            cells = [[cell for cell, _ in breakdown.estimates(row, stats.LEVEL)] for row in breakdown.rows]
            return breakdown.grid(cells, caption, breakdown.interval_note(stats.LEVEL))
        cells = [
            [Cell(f, "" if f.trials else "quiet") for f in breakdown.figures(row)] for row in breakdown.rows
        ]
        return breakdown.grid(cells, caption)
    words, units, by = Words(trials), Units(trials), names(by)
    rows = [_row_heads(words, by, keys, group, units) for keys, group in trials.groups(by).items()]
    caption = caption or f"The number of trials{words.by(by)}, in {words.place}."
    note = sentences(words.clustering(units.names), if_not_run(trials))
    return Grid(caption, _heads(words, by, units), rows, keys=len(by), note=note)
