"""Intervals, worst cases and detectable effects. Each respects the study's unit."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from onrecord.base.errors import UserError, plural, require_known
from onrecord.evidence.kinds import Figure, Text, TrialSet
from onrecord.evidence.macros.base import Context, Selection, Where, macro, merged, names, option, selected
from onrecord.evidence.macros.expect import check_expected, check_expected_range, percentage, written
from onrecord.evidence.macros.numbers import in_points
from onrecord.evidence.macros.rates import (
    NumberColumn,
    compared,
    interval_of,
    left_out,
    level_of,
    level_text,
    notes,
    rate_method,
    side_by_side,
    split_by_outcome,
    units_of,
)
from onrecord.evidence.planning import NOT_PLANNED, PlanVerdict, RequestedTest, plan_verdict_of
from onrecord.evidence.wording import Words, sentences
from onrecord.score import stats
from onrecord.score.power import POWER, RATE_TESTS, Sizes, detectable_deviations, detectable_gap, rate_test
from onrecord.score.selection import Trials
from onrecord.score.units import Units

Ends = tuple[float | Fraction, float | Fraction]


def range_of(
    ends: Ends, unit: str, digits: int | None, expect: Any, behind: TrialSet, note: str = ""
) -> Figure:
    """An interval as a figure. `unit` is "%" for a rate, "points" for a gap in rates, or "" for a mean."""
    typed = check_expected_range(*ends, expect, unit)
    digits = typed if digits is None else digits
    texts = [percentage(end, digits) if unit else written(end, digits) for end in ends]
    text = " to ".join(texts)
    if unit == "points":
        text = text.replace("%", "") + " percentage points"
    figure = Figure(float(ends[0] + ends[1]) / 2, text, behind, note=note)
    for name, end, end_text in zip(("low", "high"), ends, texts, strict=True):
        figure.parts[name] = Figure(float(end), end_text, figure.trials)
    return figure


def require_separate(first: Trials, second: Trials) -> None:
    if shared := set(first) & set(second):
        raise UserError(
            f"the two selections share {len(shared)} trials, "
            f"such as {min(t.id for t in shared)}. Compare separate groups."
        )


def require_one_of(outcome: dict[str, Any], mean: str | None) -> None:
    if bool(mean) == bool(outcome):
        raise UserError('give either an outcome, as in decision="VERIFY", or mean="COLUMN".')


def require_units(trials: Trials, sample: stats.Sample) -> None:
    if stats.count_units(sample) < 2:
        raise UserError(f"{trials.description} has fewer than two clusters, so their spread is unknown.")


def _no_spread(column: str) -> UserError:
    return UserError(
        f'"{column}" does not vary enough between these units for its mean to have an interval. '
        f"Give an outcome instead, as in {column}=0, for an interval on how often it takes that value."
    )


def _one_or_two(first: Selection, second: Selection | Where, where: Where) -> tuple[list[Selection], Where]:
    """Sorts out a macro's second argument, which is another selection or else the outcome as a mapping."""
    if not isinstance(second, Selection):
        return [first], second
    require_separate(selected(first), selected(second))
    return [first, second], where


@macro
def interval(
    context: Context,
    selection: Selection,
    where: Where = None,
    /,
    *,
    mean: str | None = None,
    of: str = "assigned",
    confidence_level: float | None = None,
    digits: int | None = None,
    expect: Any = None,
    **outcome: Any,
) -> Figure:
    """Wilson's interval for a rate, or with `mean="COLUMN"` Student's for a mean. It has `.low` and `.high`.

    It is clustered by the study's unit. `confidence_level` is 0.95 unless you give another.
    """
    trials, outcome = selected(selection), merged(where, outcome)
    mean = option(trials, outcome, "mean", mean)
    level = level_of(option(trials, outcome, "confidence_level", confidence_level))
    require_one_of(outcome, mean)
    words, units = Words(trials), units_of(context, trials)
    note = words.by_unit(units.names)
    if not mean:
        split = split_by_outcome(selection, outcome, of)[1]
        behind = TrialSet.divided(trials, split, outcome, of, rate_method(words, split, of, units, level))
        return range_of(interval_of(split, of, units, level), "%", digits, expect, behind, note)
    quantity = NumberColumn.of(trials, mean).required()
    sample = units.sample(quantity.values)
    require_units(trials, sample)
    estimate = stats.StudentT.of_mean(sample)
    is_sparse = stats.is_sparse(sample)
    if not estimate.has_spread or (is_sparse and not stats.is_binary(sample)):
        raise _no_spread(mean)
    if is_sparse:
        name, ends = "Wilson's", stats.rate_interval(sample, level)
    else:
        name, ends = "Student's", estimate.interval(level)
    method = sentences(
        f"This is {name} {level_text(level)} interval for a mean of {written(quantity.mean)}.",
        words.clustering(units.names, stats.count_units(sample)),
    )
    return range_of(ends, "", digits, expect, quantity.behind("mean", method), notes(note, quantity.note))


@macro
def bootstrap(
    context: Context,
    first: Selection,
    second: Selection | Where = None,
    where: Where = None,
    /,
    *,
    mean: str | None = None,
    cluster: str | Sequence[str] | None = None,
    seed: int = 0,
    of: str = "assigned",
    confidence_level: float | None = None,
    digits: int | None = None,
    expect: Any = None,
    **outcome: Any,
) -> Figure:
    """A bootstrap interval for a rate or a `mean`, or with two selections for the first's less the second's.

    It takes the percentiles of 10,000 draws of whole units, fixed by `seed`. `cluster` names other columns to
    draw by. A rate with too few hits or misses to draw from gets Wilson's or Newcombe's interval instead.
    """
    selections, where = _one_or_two(first, second, where)
    sides, outcome = list(map(selected, selections)), merged(where, outcome)
    level = level_of(option(sides[0], outcome, "confidence_level", confidence_level))
    require_one_of(outcome, mean)
    words, everything = Words(sides[0]), Trials.together(sides)
    units = Units(everything, names(cluster)) if cluster else units_of(context, *sides)
    if mean:
        quantities = [NumberColumn.of(side, mean).required() for side in sides]
        values, behind = [quantity.values for quantity in quantities], _means_behind(quantities)
        lacking = left_out(sum(len(quantity.missing) for quantity in quantities))
    else:
        splits = [split_by_outcome(side, outcome, of)[:2] for side in selections]
        values, behind = [split.ones_and_zeros(of) for _, split in splits], compared(splits, outcome, of, "")
        lacking = ""
    samples = list(map(units.sample, values))
    for side, sample in zip(sides, samples, strict=True):
        require_units(side, sample)
    verdict, own = PlanVerdict("", ""), Units(everything)
    if len(sides) == 2 and own.names and set(units.names) != set(own.names):
        verdict = PlanVerdict(NOT_PLANNED, f"The study's own unit is {words.columns(own.names)}.")
    elif len(sides) == 2:
        verdict = plan_verdict_of(RequestedTest("bootstrap", sides, outcome, of, mean))
    ends, how = _resampled(samples, mean, seed, level)
    method = sentences(
        how,
        "It is for the first group minus the second." if len(sides) == 2 else "",
        words.clustering(units.names, units.count(trial for side in values for trial in side)),
        behind.method,
        verdict.why,
    )
    rates = "points" if len(sides) == 2 else "%"
    note = notes(words.by_unit(units.names), lacking)
    figure = range_of(ends, "" if mean else rates, digits, expect, replace(behind, method=method), note)
    figure.tag = verdict.tag
    return figure


def _resampled(samples: list[stats.Sample], mean: str | None, seed: int, level: float) -> tuple[Ends, str]:
    """The ends of a bootstrap interval, or of the one that stands in for it, and a sentence on the method."""
    low, high = stats.bootstrap(samples, seed, level=level)
    flat = math.isclose(low, high, abs_tol=stats.NO_SPREAD)
    sparse, are_rates = list(map(stats.is_sparse, samples)), all(map(stats.is_binary, samples))
    if mean and (flat or (all(sparse) and not are_rates)):
        raise _no_spread(mean)
    percent = level_text(level)
    if not (are_rates and (flat or any(sparse))):
        how = f"This is a {percent} percentile bootstrap interval, from 10,000 draws with seed {seed}."
        return (low, high), how
    why = "since the outcomes vary too little for a bootstrap"
    if len(samples) == 1:
        return stats.rate_interval(samples[0], level), f"This is Wilson's {percent} interval, {why}."
    return stats.newcombe(samples[0], samples[1], level), f"This is Newcombe's {percent} interval, {why}."


def _means_behind(quantities: list[NumberColumn]) -> TrialSet:
    first = quantities[0]
    if len(quantities) == 1:
        return first.behind("mean")
    title = f"The mean of {Words(first.trials).column(first.column)}"
    behind = side_by_side(title, [(side.trials, side.groups) for side in quantities], "")
    return replace(behind, columns=(first.column,))


@macro
def bounds(
    context: Context,
    first: Selection,
    second: Selection | Where = None,
    where: Where = None,
    /,
    *,
    digits: int | None = None,
    expect: Any = None,
    **outcome: Any,
) -> Figure:
    """The worst and best case for a rate, had each missing outcome gone one way or the other.

    With two selections it is for the first's rate less the second's.
    """
    selections, where = _one_or_two(first, second, where)
    outcome = merged(where, outcome)
    sides = [split_by_outcome(selection, outcome, "assigned")[:2] for selection in selections]
    cases = [(Fraction(s.k, s.assigned), Fraction(s.k + len(s.missing), s.assigned)) for _, s in sides]
    method = (
        "These are the lowest and highest results that the trials with no valid outcome could have led to."
    )
    behind = compared(sides, outcome, "assigned", method)
    if len(cases) == 1:
        return range_of(cases[0], "%", digits, expect, behind)
    (low, high), (other_low, other_high) = cases
    return range_of((low - other_high, high - other_low), "points", digits, expect, behind)


@macro
def detectable(
    context: Context,
    selection: Selection,
    *,
    across: str,
    baseline: float | None = None,
    test: str | None = None,
    power: float = POWER,
    confidence_level: float | None = None,
    digits: int | None = None,
    expect: Any = None,
) -> Figure:
    """The smallest gap in a rate, between two levels of `across`, that these trials could detect.

    It is a rise from the rate `baseline`, or else a gap round 50%, which is the hardest case. `test` is
    "fisher" or "paired": by default the one that the study's analysis names, or else Fisher's. Each unit
    counts once. `.standardised` is the gap in a mean that a t-test could detect, in standard deviations.
    """
    trials, level = selected(selection), level_of(confidence_level)
    if not 0.5 <= power < 1 or not 0 <= (baseline or 0) < 1:
        raise UserError("power and baseline are shares below 1, as in power=0.8, baseline=0.25.")
    words, units, sizes = Words(trials), units_of(context, trials), Sizes.of(trials, across).units
    test = test or _planned_test(trials, words.name(across))
    require_known("test", [test], RATE_TESTS)
    gap, noun = detectable_gap(test, sizes, baseline, power, level), "unit" if units.names else "trial"
    if gap is None:
        raise UserError(f"with {plural(sizes[0], noun)} a side, no gap is wide enough to give that power.")
    start = (
        "between two rates either side of 50%"
        if baseline is None
        else f"above a rate of {percentage(baseline)}"
    )
    method = sentences(
        f"With {sizes[0]:,} and {plural(sizes[1], noun)}, {RATE_TESTS[test]} at the "
        f"{level_text(1 - level)} level finds a gap of this size {start} with {percentage(power)} power.",
        "The two trials of a pair are taken to be independent." if test == "paired" else "",
        words.clustering(units.names),
    )
    title = f"The smallest gap across {words.column(across)} that could be detected, in {words.place}"
    behind = replace(TrialSet.plain(trials, method), title=title)
    typed = check_expected(gap, expect, percent=True)
    text = in_points(gap, typed if digits is None else digits)
    figure = Figure(gap, text, behind, note=words.by_unit(units.names))
    size = detectable_deviations(sizes, test == "paired", power, level)
    figure.parts["standardised"] = Figure(size, written(size, 2), behind) if size else Text("undefined")
    return figure


def _planned_test(trials: Trials, across: str) -> str:
    """The test that the first analysis of this comparison names."""
    panels = {trial.panel for trial in trials}
    for study in trials.studies:
        for analysis in study.design.analyses.values():
            if analysis.by == across and analysis.outcome and panels <= set(analysis.panel):
                return rate_test(analysis)
    return "fisher"
