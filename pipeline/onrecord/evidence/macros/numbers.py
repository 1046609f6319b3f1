"""Counts, rates, means and their differences."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from onrecord.base.errors import UserError, require_known
from onrecord.evidence.kinds import Figure, TrialSet
from onrecord.evidence.macros.base import Context, Selection, Where, macro, merged, selected
from onrecord.evidence.macros.expect import as_points, check_expected, percentage, written
from onrecord.evidence.macros.rates import NumberColumn, counted, listing, notes, rate_of, split_by_outcome
from onrecord.evidence.wording import Words, sentences, uncapitalised
from onrecord.score.usage import tally

_COUNTED = ("trials", "requests", "attempts", "replies")


@macro
def count(
    context: Context,
    selection: Selection,
    where: Where = None,
    /,
    *,
    unit: str = "trials",
    expect: Any = None,
    **filters: Any,
) -> Figure:
    """How many trials pass the filters. `unit` counts their "requests", "attempts" or "replies" instead."""
    everything, outcome = selected(selection, may_be_empty=True), merged(where, filters)
    trials = everything.where(outcome)
    require_known("unit", [unit], _COUNTED)
    if unit == "trials":
        number = len(trials)
    elif unit == "replies":
        number = sum(stage.counted is not None for trial in trials for stage in trial.stages.values())
    else:
        number = tally(list(trials))[unit]
    check_expected(number, expect)
    if unit != "trials":
        return counted(number, TrialSet.plain(trials, f"The number counts the {unit} of these trials."))
    if outcome:
        return counted(number, TrialSet.divided(everything, everything.split(outcome), outcome, "assigned"))
    return counted(number, TrialSet.plain(trials))


@macro
def rate(
    context: Context,
    selection: Selection,
    where: Where = None,
    /,
    *,
    of: str = "assigned",
    expect: Any = None,
    **outcome: Any,
) -> Figure:
    """How many trials have an outcome, printed as 11/16.

    The denominator is every assigned trial, or with `of="valid"` those that gave a valid outcome. The result
    also has `.k`, `.n`, `.assigned`, `.valid` and `.percent`.
    """
    outcome = merged(where, outcome)
    trials, split, share = split_by_outcome(selection, outcome, of)
    check_expected(share, expect, (split.k, split.n(of)))
    return rate_of(trials, split, outcome, of)


@macro
def percent(
    context: Context,
    selection: Selection,
    where: Where = None,
    /,
    *,
    of: str = "assigned",
    digits: int | None = None,
    expect: Any = None,
    **outcome: Any,
) -> Figure:
    """A rate printed as a percentage, with `digits` decimals or as many as `expect` has."""
    outcome = merged(where, outcome)
    trials, split, share = split_by_outcome(selection, outcome, of)
    typed = check_expected(share, expect, (split.k, split.n(of)), percent=True)
    behind = rate_of(trials, split, outcome, of).parts["percent"].trials
    text = percentage(share, typed if digits is None else digits)
    return Figure(float(share), text, behind and replace(behind, value=text), unit="%")


def _summary(
    what: str,
    summarise: Callable[[Sequence[float]], float],
    selection: Selection,
    column: str,
    digits: int | None,
    expect: Any,
) -> Figure:
    quantity = NumberColumn.of(selected(selection), column).required()
    result = summarise(list(quantity.values.values()))
    typed = check_expected(result, expect)
    text = written(result, typed if digits is None else digits)
    figure = Figure(result, text, quantity.behind(what), note=quantity.note)
    words = Words(quantity.trials)
    lacking = f"The trials with no value of {words.column(column)}, in {words.place}"
    figure.parts["n"] = counted(len(quantity.values), figure.trials)
    figure.parts["left_out"] = listing(lacking, tuple(quantity.missing), quantity.missing)
    return figure


@macro
def mean(
    context: Context, selection: Selection, column: str, *, digits: int | None = None, expect: Any = None
) -> Figure:
    """The mean of a column of numbers, over trials.

    A trial with no finite value is left out, and the page says how many were. `.n` and `.left_out` are the
    two counts.
    """
    return _summary("mean", statistics.fmean, selection, column, digits, expect)


@macro
def median(
    context: Context, selection: Selection, column: str, *, digits: int | None = None, expect: Any = None
) -> Figure:
    """The median of a column of numbers, over trials. It leaves trials out as `mean` does."""
    return _summary("median", statistics.median, selection, column, digits, expect)


@macro
def total(
    context: Context, selection: Selection, column: str, *, digits: int | None = None, expect: Any = None
) -> Figure:
    """The sum of a column of numbers. It leaves trials out as `mean` does."""
    return _summary("total", math.fsum, selection, column, digits, expect)


def in_points(share: float, digits: int | None) -> str:
    return as_points(share, digits) + " percentage points"


@macro
def difference(
    context: Context, first: Figure, second: Figure, *, digits: int | None = None, expect: Any = None
) -> Figure:
    """The first checked number less the second. Rates differ in percentage points."""
    if not isinstance(first, Figure) or not isinstance(second, Figure):
        raise UserError("difference takes two checked numbers, as in difference(rate(a, ...), rate(b, ...)).")
    of_rates = first.unit == "%"
    if of_rates != (second.unit == "%"):
        raise UserError("one of these is a rate and the other is not, so they cannot be subtracted.")
    result = round(first - second, 12)
    if not math.isfinite(result):
        raise UserError(f"{first.text} minus {second.text} is not a number.")
    typed = check_expected(result, expect, percent=of_rates)
    digits = typed if digits is None else digits
    text = in_points(result, digits) if of_rates else written(result, digits)
    sets = [(name, figure.trials) for name, figure in (("First", first), ("Second", second)) if figure.trials]
    if not sets:
        return Figure(result, text)
    groups = tuple(
        g.renamed(f"{name} number: {uncapitalised(g.label)}") for name, behind in sets for g in behind.groups
    )
    method = sentences(
        f"It is {first.text} minus {second.text}.",
        *(f"The {name.lower()} is {uncapitalised(behind.title)}." for name, behind in sets),
    )
    columns = tuple(dict.fromkeys(column for _, behind in sets for column in behind.columns))
    behind = TrialSet("The difference between two numbers", groups, method, columns=columns)
    lacking = [
        f"{name}: {figure.note}" for name, figure in (("first", first), ("second", second)) if figure.note
    ]
    return Figure(result, text, behind, note=notes(*lacking))
