"""What macros share when they turn an outcome or a column into a number, with the trials behind it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from onrecord.base.errors import UserError, plural
from onrecord.evidence.kinds import Figure, Group, Text, TrialSet, groups_of
from onrecord.evidence.macros.base import Context, Selection, selected
from onrecord.evidence.macros.expect import percentage, written
from onrecord.evidence.wording import Outcome, Words, capitalised, denominator, sentences, uncapitalised
from onrecord.score import stats
from onrecord.score.selection import Split, Trials
from onrecord.score.trial import Trial
from onrecord.score.units import Units, pooled_factor


def counted(value: int, trials: TrialSet | None) -> Figure:
    return Figure(value, f"{value:,}", trials)


def listing(title: str, members: Sequence[Trial], reasons: Mapping[Trial, str] | None = None) -> Figure:
    """A count that opens exactly that many trials."""
    return counted(len(members), TrialSet(title, (Group("Counted", members, reasons),)))


def level_of(given: Any) -> float:
    """Reads a confidence level, written as 0.9 or 90."""
    if given is None:
        return stats.LEVEL
    level = float(str(given).removesuffix("%"))
    level = level / 100 if level > 1 else level
    if not 0.5 <= level < 1:
        raise UserError(f"confidence_level is a share from 0.5 to below 1, such as 0.9. It is not {given}.")
    return level


def level_text(level: float) -> str:
    return written(round(level * 100, 8)) + "%"


def units_of(context: Context, *sides: Trials) -> Units:
    """The units of an interval or a test. The author is told if the study seems to lack one."""
    units = Units(Trials.together(sides))
    if not units.declared and (pooled := next(filter(None, map(pooled_factor, sides)), None)):
        factor, levels = pooled
        context.advise(
            f'this pools repeats across the {levels:,} levels of "{factor}" as if all trials were '
            "independent, so it may claim more than the data can. If the levels are a sample of items, add "
            f"`unit: {factor}` to study.yml. If they are all that you speak of, add `unit: trial`."
        )
    return units


def interval_of(split: Split, of: str, units: Units, level: float = stats.LEVEL) -> stats.Interval:
    if not units.names:
        return stats.wilson(split.k, split.n(of), level)
    return stats.rate_interval(units.sample(split.ones_and_zeros(of)), level)


def rate_method(words: Words, split: Split, of: str, units: Units, level: float = stats.LEVEL) -> str:
    """Says how a rate was counted, with its interval."""
    method = f"This holds in {split.k:,} of {split.n(of):,} {denominator(of)}."
    if split.missing:
        lacking = f"{plural(len(split.missing), 'trial')} gave no valid outcome"
        other, total = ("Without", split.valid) if of == "assigned" else ("With", split.assigned)
        them = "it" if len(split.missing) == 1 else "them"
        method += f" {lacking}. {other} {them}, the count is {split.k:,} of {total:,}."
    if not split.n(of):
        return method
    low, high = interval_of(split, of, units, level)
    method += f" The {level_text(level)} Wilson interval is {percentage(low, 1)} to {percentage(high, 1)}."
    if not units.names:
        return method
    return sentences(method, words.clustering(units.names, units.count(split.ones_and_zeros(of))))


def rate_of(trials: Trials, split: Split, outcome: Outcome, of: str, units: Units | None = None) -> Figure:
    """A rate with the trials behind it. Pass `units` where many rates are taken from one selection."""
    k, n = split.k, split.n(of)
    method = rate_method(Words(trials), split, of, units or Units(trials))
    behind = TrialSet.divided(trials, split, outcome, of, method)
    rate = Figure(k / n if n else math.nan, f"{k:,}/{n:,}", behind, unit="%")
    counts = {"k": k, "n": n, "assigned": split.assigned, "valid": split.valid}
    rate.parts = {name: counted(number, rate.trials) for name, number in counts.items()}
    rate.parts["percent"] = (
        Figure(k / n, percentage(Fraction(k, n)), behind, unit="%") if n else Text("undefined")
    )
    return rate


def split_by_outcome(
    selection: Selection, outcome: dict[str, Any], of: str
) -> tuple[Trials, Split, Fraction]:
    """A selection's trials, how they divide by an outcome, and the share that have it."""
    trials = selected(selection)
    split = trials.split(outcome)
    if not split.n(of):
        raise UserError(
            f"none of the {len(trials)} trials of {trials.description} has a valid "
            f"outcome, so there is no rate of valid."
        )
    return trials, split, Fraction(split.k, split.n(of))


def side_by_side(title: str, sides: Sequence[tuple[Trials, Sequence[Group]]], method: str) -> TrialSet:
    """The groups of several selections, each named by what sets its selection apart."""
    first = sides[0][0]
    shared = [step for step in first.steps if all(step in trials.steps for trials, _ in sides)]
    common = Trials.together([trials[:0] for trials, _ in sides])
    common.steps = tuple(shared)
    names, groups = [], []
    for trials, own in sides:
        apart = Trials((), trials.studies)
        apart.steps = tuple(step for step in trials.steps if step not in shared)
        name = Words(apart).narrowing() if trials.studies == common.studies else f"in {Words(apart).place}"
        names.append(name or "in the rest")
        groups += [group.renamed(f"{capitalised(names[-1])}: {uncapitalised(group.label)}") for group in own]
    return TrialSet(
        f"{title} {', compared with '.join(names)}, in {Words(common).place}", tuple(groups), method
    )


def compared(
    sides: Sequence[tuple[Trials, Split]], outcome: Mapping[str, Any], of: str, method: str
) -> TrialSet:
    trials, split = sides[0]
    if len(sides) == 1:
        return TrialSet.divided(trials, split, outcome, of, method)
    words = Words(trials)
    groups = [(side, groups_of(divided, of)) for side, divided in sides]
    behind = side_by_side(f"How often {words.outcome(outcome)}", groups, method)
    return replace(behind, columns=tuple(map(words.name, outcome)))


@dataclass(frozen=True)
class NumberColumn:
    """A column of numbers. Trials with no finite number are left out, and counted."""

    trials: Trials
    column: str
    values: dict[Trial, float]
    missing: dict[Trial, str]

    @classmethod
    def of(cls, trials: Trials, column: str) -> NumberColumn:
        field = trials.field(column)
        values, missing = {}, {}
        for trial in trials:
            value = field.get(trial)
            if value is None:
                missing[trial] = field.why_missing(trial)
            elif math.isfinite(number := field.number(value)):
                values[trial] = number
            else:
                missing[trial] = "not a number" if math.isnan(number) else "infinite"
        return cls(trials, field.name, values, missing)

    def required(self) -> NumberColumn:
        if not self.values:
            raise UserError(f'no trial of {self.trials.description} has a value for "{self.column}".')
        return self

    @property
    def mean(self) -> float:
        return math.fsum(self.values.values()) / len(self.values) if self.values else math.nan

    @property
    def note(self) -> str:
        return left_out(len(self.missing))

    @property
    def groups(self) -> tuple[Group, ...]:
        return (
            Group(
                "Counted", tuple(self.values), {trial: written(value) for trial, value in self.values.items()}
            ),
            Group("With no value, left out", tuple(self.missing), self.missing),
        )

    def behind(self, what: str, method: str = "") -> TrialSet:
        """The trials behind a summary, which `what` names, such as "mean"."""
        words = Words(self.trials)
        over = f"It is taken over {plural(len(self.values), 'trial')}."
        if self.missing:
            over += f" It leaves out {plural(len(self.missing), 'trial')} with no value."
        title = f"The {what} of {words.column(self.column)}, in {words.place}"
        return TrialSet(title, self.groups, sentences(method, over), columns=(self.column,))


def left_out(count: int, noun: str = "trial") -> str:
    return f"{plural(count, noun)} left out" if count else ""


def notes(*phrases: str) -> str:
    return ", ".join(filter(None, phrases))
