"""Tests. Each respects the study's unit, and says whether it was planned before collection."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from onrecord.base.errors import UserError, plural, suggest
from onrecord.evidence.kinds import Cell, Figure, Grid, Group, Text, TrialSet
from onrecord.evidence.macros.base import Context, Selection, Where, macro, merged, names, selected
from onrecord.evidence.macros.claims import matched
from onrecord.evidence.macros.expect import check_expected, written
from onrecord.evidence.macros.intervals import range_of, require_separate, require_units
from onrecord.evidence.macros.rates import (
    NumberColumn,
    compared,
    counted,
    left_out,
    level_of,
    level_text,
    notes,
    split_by_outcome,
    units_of,
)
from onrecord.evidence.planning import PlanVerdict, RequestedTest, plan_verdict_of
from onrecord.evidence.wording import Words, denominator, joined, quoted, sentences
from onrecord.score import stats
from onrecord.score.selection import Trials
from onrecord.score.trial import Trial
from onrecord.score.units import Units


def p_value(p: float, expect: Any, behind: TrialSet, verdict: PlanVerdict, note: str = "") -> Figure:
    digits = check_expected(p, expect)
    if digits is not None and p >= 10**-digits / 2:  # a p-value is never 0
        text = f"p = {written(p, digits)}"
    else:
        text = "p < 0.001" if p < 0.001 else f"p = {written(p, 3)}"
    behind = replace(behind, method=sentences(behind.method, verdict.why), value=text)
    return Figure(p, text, behind, verdict.tag, unit="p", note=note)


def expectations(expect: Any, known: Sequence[str]) -> Mapping[str, Any]:
    """The `expect` of a table of results, which maps their names to what each should be."""
    if expect is not None and not isinstance(expect, Mapping):
        raise UserError(f'this gives several numbers, so name each one: expect={{"{known[-1]}": "0.12"}}.')
    for name in expect or ():
        if name not in known:
            raise UserError(f'expect names "{name}", which is not among the results. {suggest(name, known)}')
    return expect or {}


@macro
def fisher(
    context: Context,
    first: Selection,
    second: Selection,
    where: Where = None,
    /,
    *,
    of: str = "assigned",
    expect: Any = None,
    **outcome: Any,
) -> Figure:
    """Fisher's exact test of a rate in two separate selections. It prints the p-value.

    Where the study names a unit, the counts are first shrunk to what the clustered trials are worth.
    """
    outcome = merged(where, outcome)
    (one, a, _), (other, b, _) = split_by_outcome(first, outcome, of), split_by_outcome(second, outcome, of)
    require_separate(one, other)
    words, units = Words(one), units_of(context, one, other)
    samples = [units.sample(split.ones_and_zeros(of)) for split in (a, b)]
    k1, n1, k2, n2 = stats.effective_counts(samples[0], samples[1])
    counts = f"{a.k:,}/{a.n(of):,} against {b.k:,}/{b.n(of):,} {denominator(of)}"
    method = f"This is Fisher's exact test, two-sided, of {counts}."
    if units.names:
        method = sentences(
            method,
            words.clustering(units.names, stats.count_units([*samples[0], *samples[1]])),
            f"So the test is of {k1:,}/{n1:,} against {k2:,}/{n2:,}, which is what they are worth as "
            "independent trials (Rao and Scott's adjustment).",
        )
    behind = compared([(one, a), (other, b)], outcome, of, method)
    verdict = plan_verdict_of(RequestedTest("fisher", (one, other), outcome, of))
    return p_value(stats.fisher(k1, n1, k2, n2), expect, behind, verdict, words.by_unit(units.names))


@dataclass(frozen=True)
class _Pairs:
    """Trials that differ in one column alone."""

    trials: Trials
    across: str
    levels: list[str]  # as readers call them
    pairs: list[list[Trial]]

    @classmethod
    def of(cls, trials: Trials, across: str, on: Sequence[str], measured: Iterable[str]) -> _Pairs:
        levels, pairs = matched(trials, across, names(on), measured)
        if len(levels) != 2:
            raise UserError(
                f'a paired test needs two levels of "{across}", but there are {len(levels)}. Narrow it.'
            )
        words = Words(trials)
        return cls(trials, words.name(across), [words.value(across, level) for level in levels], pairs)

    @property
    def sides(self) -> list[Trials]:
        return [self.trials.subset(pair[side] for pair in self.pairs) for side in (0, 1)]

    def whole(self, values: Mapping[Trial, float]) -> list[list[Trial]]:
        return [pair for pair in self.pairs if pair[0] in values and pair[1] in values]

    def broken(self, values: Mapping[Trial, float]) -> list[list[Trial]]:
        return [pair for pair in self.pairs if pair[0] not in values or pair[1] not in values]

    def differences(self, values: Mapping[Trial, float], units: Units) -> stats.Sample:
        return [(units.of_pair(p, self.across), values[p[0]] - values[p[1]]) for p in self.whole(values)]

    def title(self, what: str) -> str:
        words = Words(self.trials)
        return f"{what}, in pairs of trials that differ only in {words.column(self.across)}, in {words.place}"


def _group(label: str, pairs: Sequence[Sequence[Trial]], reasons: Mapping[Trial, str]) -> Group:
    members = [trial for pair in pairs for trial in pair]
    return Group(label, members, {trial: reasons[trial] for trial in members if trial in reasons}, together=2)


def _pair_count(behind: TrialSet, *groups: Group) -> Figure:
    """A count that opens exactly that many pairs."""
    count = sum(len(group.ids) for group in groups) // 2
    return counted(count, replace(behind, groups=groups, method="The number counts these pairs.", value=""))


@macro
def paired(
    context: Context,
    selection: Selection,
    where: Where = None,
    /,
    *,
    across: str,
    on: Sequence[str] = (),
    of: str = "assigned",
    expect: Any = None,
    **outcome: Any,
) -> Figure:
    """An exact test of a rate between the two levels of `across`, pair by pair. It prints the p-value.

    Trials pair up when they share panel, model, repeat and every other factor, or else the columns in `on`.
    The test is McNemar's, or the sign test over units where the study names one. `.pairs`, `.first_only` and
    `.second_only` count pairs. `.units`, `.first_ahead` and `.second_ahead` count units.
    """
    outcome = merged(where, outcome)
    trials, split, _ = split_by_outcome(selection, outcome, of)
    pairs, values = _Pairs.of(trials, across, on, outcome), split.ones_and_zeros(of)
    words, units = Words(trials), units_of(context, trials)
    first, second = (f"when {words.column(across)} is {level}" for level in pairs.levels)
    labels = {
        (1, 0): f"Pairs with this outcome only {first}",
        (0, 1): f"Pairs with this outcome only {second}",
        (1, 1): "Pairs in which both have it",
        (0, 0): "Pairs in which neither has it",
    }
    whole = pairs.whole(values)
    groups = [
        _group(label, [pair for pair in whole if (values[pair[0]], values[pair[1]]) == kind], split.missing)
        for kind, label in labels.items()
    ]
    differences = pairs.differences(values, units)
    ahead, trailing = stats.leads(differences)
    if units.names:
        method = sentences(
            f"This is the exact sign test, two-sided, over all {denominator(of)}.",
            words.clustering(units.names, stats.count_units(differences)),
            f"The outcome was more common {first} in {plural(ahead, 'unit')}, and {second} in {trailing:,}.",
        )
    else:
        method = (
            f"This is McNemar's exact test, two-sided, over all {denominator(of)}. "
            f"The outcome came only {first} in {plural(ahead, 'pair')}, "
            f"and only {second} in {trailing:,}."
        )
    lost = _group("Pairs that lack a valid outcome, left out", pairs.broken(values), split.missing)
    title = pairs.title(f"Whether {words.outcome(outcome)}")
    behind = TrialSet(title, (*groups, lost), method, columns=tuple(map(words.name, outcome)))
    verdict = plan_verdict_of(RequestedTest("paired", pairs.sides, outcome, of))
    figure = p_value(stats.paired_exact(ahead, trailing), expect, behind, verdict, words.by_unit(units.names))
    counts = {"units": stats.count_units(differences), "first_ahead": ahead, "second_ahead": trailing}
    figure.parts = {
        "first_only": _pair_count(behind, groups[0]),
        "second_only": _pair_count(behind, groups[1]),
        "pairs": _pair_count(behind, *groups),
        **{name: counted(number, figure.trials) for name, number in counts.items()},
    }
    return figure


@macro
def paired_means(
    context: Context,
    selection: Selection,
    column: str,
    *,
    across: str,
    on: Sequence[str] = (),
    confidence_level: float | None = None,
    digits: int | None = None,
    expect: Any = None,
) -> Figure:
    """The paired t-test of a column of numbers, between the two levels of `across`. It prints the p-value.

    Trials pair up as in `paired`, and the standard error is clustered by the study's unit. `.difference` is
    the first level less the second, `.interval` is its interval, and `.pairs` counts the pairs.
    """
    trials, level = selected(selection), level_of(confidence_level)
    pairs, quantity = _Pairs.of(trials, across, on, [column]), NumberColumn.of(trials, column).required()
    words, units = Words(trials), units_of(context, trials)
    differences = pairs.differences(quantity.values, units)
    require_units(trials, differences)
    estimate = stats.StudentT.of_mean(differences)
    if estimate.value and not estimate.has_spread:
        raise UserError(
            f"every unit differs by {written(estimate.value)}, so a t-test has no spread to go by."
        )
    ends, broken = estimate.interval(level), pairs.broken(quantity.values)
    method = sentences(
        f"This is the paired t-test, two-sided, over {plural(len(differences), 'pair')}.",
        f"The mean difference, {pairs.levels[0]} minus {pairs.levels[1]}, is {written(estimate.value)}.",
        f"Its {level_text(level)} interval is {written(ends[0])} to {written(ends[1])}."
        if estimate.has_spread
        else "No unit differs, so there is no interval.",
        words.clustering(units.names, stats.count_units(differences)),
    )
    shown = {trial: written(value) for trial, value in quantity.values.items()}
    groups = (
        _group("Counted", pairs.whole(quantity.values), shown),
        _group("Pairs that lack a value, left out", broken, quantity.missing),
    )
    title = pairs.title(f"The mean of {words.column(column)}")
    behind = TrialSet(title, groups, method, columns=(quantity.column,))
    note = notes(words.by_unit(units.names), left_out(len(broken), "pair"))
    verdict = plan_verdict_of(RequestedTest("paired_means", pairs.sides, {}, mean=column))
    figure = p_value(estimate.p, expect, behind, verdict, note)
    figure.parts = {
        "difference": Figure(estimate.value, written(estimate.value, digits), behind),
        "interval": range_of(ends, "", digits, None, behind)
        if estimate.has_spread
        else Text("undefined", behind),
        "pairs": _pair_count(behind, groups[0]),
    }
    return figure


@macro
def holm(
    context: Context,
    family: str,
    tests: Mapping[str, Figure],
    *,
    caption: str | None = None,
    expect: Any = None,
) -> Grid:
    """Holm's correction over a named family of tests, as in `holm("main", {"tone": paired(...), ...})`.

    It prints as a table, and `result["tone"]` is one corrected p-value. `expect` maps the tests' names to
    their corrected p-values.
    """
    if not isinstance(tests, Mapping) or not tests:
        raise UserError(
            'give the family\'s name and then its tests, as in holm("main", {"tone": paired(...)}).'
        )
    for name, test in tests.items():
        if not isinstance(test, Figure) or test.unit != "p":
            raise UserError(f'"{name}" is not a p-value from a test such as fisher(...) or paired(...).')
    expected = expectations(expect, list(tests))
    members = joined([f"{name} ({test.text})" for name, test in tests.items()])
    corrected = {}
    for (name, test), p in zip(
        tests.items(), stats.holm([float(test) for test in tests.values()]), strict=True
    ):
        assert test.trials is not None
        why = f"The p-value is then corrected by Holm's method, over the family {quoted(family)}: {members}."
        note = notes(test.note, "Holm-corrected")
        corrected[name] = p_value(p, expected.get(name), test.trials, PlanVerdict(test.tag, why), note)
    rows = [
        [Cell(str(name)), Cell(tests[name]), Cell(Figure(p, p.text, p.trials))]
        for name, p in corrected.items()
    ]
    default = f"The {plural(len(tests), 'test')} of the family {quoted(family)}, with Holm's correction."
    note = "The correction limits the chance that any test of the family finds an effect that is not there."
    return Grid(caption or default, ["test", "uncorrected", "corrected"], rows, note=note, parts=corrected)
