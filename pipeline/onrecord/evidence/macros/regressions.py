"""A regression on a page: a table of its terms, each of which a sentence can cite."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from onrecord.base.errors import UserError, plural
from onrecord.base.values import text_of
from onrecord.evidence.kinds import Cell, Figure, Grid, Group, Text, TrialSet
from onrecord.evidence.macros.base import Context, Selection, Where, macro, merged, selected
from onrecord.evidence.macros.comparisons import expectations, p_value
from onrecord.evidence.macros.expect import check_expected, written
from onrecord.evidence.macros.intervals import range_of, require_one_of
from onrecord.evidence.macros.rates import (
    NumberColumn,
    left_out,
    level_of,
    level_text,
    notes,
    split_by_outcome,
    units_of,
)
from onrecord.evidence.planning import PlanVerdict, RequestedTest, plan_verdict_of
from onrecord.evidence.wording import Words, denominator, joined, quoted, sentences
from onrecord.score.regression import Term, columns_in, regress


@macro
def regression(
    context: Context,
    selection: Selection,
    where: Where = None,
    /,
    *,
    by: str,
    mean: str | None = None,
    logistic: bool = False,
    of: str = "assigned",
    confidence_level: float | None = None,
    digits: int | None = None,
    caption: str | None = None,
    expect: Any = None,
    **outcome: Any,
) -> Grid:
    """A regression of an outcome or a `mean` on the columns in `by`, with errors clustered by the unit.

    In `by`, `a + b` gives each column a term and `a * b` adds their interaction. A column of numbers gets a
    slope, unless it is written `C(name)`. The model is linear, or with `logistic=true` in log odds.

    It prints as a table. `result["tone"]` and `result["tone:model"]` are terms, and a column with more than
    two levels has one for each, as `result["tone=rude"]`. A term has `.p`, `.interval` and `.error`. `expect`
    maps names such as "tone", "tone.p" and "tone.interval" to their values.
    """
    trials, outcome, level = selected(selection), merged(where, outcome), level_of(confidence_level)
    require_one_of(outcome, mean)
    words, units = Words(trials), units_of(context, trials)
    if mean and logistic:
        raise UserError('a logistic regression needs an outcome, as in decision="VERIFY", and not a mean.')
    if mean:
        quantity = NumberColumn.of(trials, mean).required()
        values, missing, what = quantity.values, dict(quantity.missing), words.column(mean)
    else:
        split = split_by_outcome(selection, outcome, of)[1]
        values, missing = split.ones_and_zeros(of), dict(split.missing) if of == "valid" else {}
        what = f"whether {words.outcome(outcome)}"
    for field in map(trials.field, columns_in(by)):
        missing |= {t: f"no value of {field.name}" for t in values if field.get(t) is None}
    used = trials.subset(trial for trial in trials if trial not in missing)
    fit = regress(used, values, by, units, logistic)
    verdict = plan_verdict_of(
        RequestedTest("logistic" if logistic else "regression", [trials], outcome, of, mean, by)
    )
    references = [
        f"{words.value(name, first)} for {words.column(name)}" for name, first in fit.references.items()
    ]
    method = sentences(
        f"The model is a {'logistic' if logistic else 'linear'} regression on {words.named(by)}.",
        f"It is fitted to {plural(len(used), 'trial')}.",
        f"It leaves out {plural(len(missing), 'trial')} with a missing value." if missing else "",
        "" if mean else f"Estimates are {'log odds' if logistic else 'shares'}, among all {denominator(of)}.",
        f"Levels are compared with {joined(references)}." if references else "",
        words.clustering(units.names, fit.units) or "Standard errors are robust to unequal variances.",
        "A term has no interval or p-value if it rests on one unit, or if nothing varies."
        if not all(term.estimate.has_spread for term in fit.terms)
        else "",
    )
    groups = Group("Counted", used), Group("Left out, with a missing value", tuple(missing), missing)
    title = f"regression of {what} on {words.columns(columns_in(by))}, in {words.place}"
    behind = TrialSet(
        f"A {title}", groups, method, columns=tuple(map(words.name, [mean] if mean else outcome))
    )
    keys = _keys(fit.terms)
    expected = expectations(expect, [key + part for part in (".p", ".interval", "") for key in keys])
    note = notes(words.by_unit(units.names), left_out(len(missing)))
    writer = _Writer(behind, verdict, note, level, digits, expected)
    parts, rows = {}, []
    for key, term in zip(keys, fit.terms, strict=True):
        label = _label(words, term)
        figure = parts[key] = writer.figure(key, label, term)
        rows.append([Cell(label), *_cells(figure)])
    header = ["term", "estimate", f"{level_text(level)} interval", "p-value"]
    note = sentences(method, f"It is {verdict.tag}.", verdict.why)
    return Grid(caption or f"A {title}.", header, rows, note=note, parts=parts)


def _cells(term: Figure) -> list[Cell]:
    """A term's three cells. They lead to one set of trials, which a long table then lists once a row."""
    estimate, interval, p = term, term.parts["interval"], term.parts["p"]
    assert term.trials is not None
    behind = replace(term.trials, value=f"{estimate.text} ({interval.text}), {p.text}")
    return [
        Cell(Figure(part, part.text, behind) if isinstance(part, Figure) else part.text)
        for part in (estimate, interval, p)
    ]


@dataclass(frozen=True)
class _Writer:
    """What all the terms of one regression share."""

    behind: TrialSet
    verdict: PlanVerdict
    note: str
    level: float
    digits: int | None
    expected: Mapping[str, Any]

    def figure(self, key: str, label: str, term: Term) -> Figure:
        estimate, value = term.estimate, round(term.estimate.value, 12)
        typed = check_expected(value, self.expected.get(key))
        text = written(value, typed if self.digits is None else self.digits)
        behind = replace(self.behind, method=f"This is for the term {quoted(label)}. {self.behind.method}")
        figure = Figure(value, text, behind, note=self.note)
        ends, p = (self.expected.get(f"{key}.{part}") for part in ("interval", "p"))
        if not estimate.has_spread:
            if ends is not None or p is not None:
                why = "rests on one unit" if math.isnan(estimate.error) else "has no spread"
                raise UserError(f'the term "{key}" {why}, so it has no interval or p-value.')
            figure.parts = dict.fromkeys(("interval", "p", "error"), Text("undefined", figure.trials))
            return figure
        figure.parts = {
            "interval": range_of(estimate.interval(self.level), "", self.digits, ends, behind),
            "p": p_value(estimate.p, p, behind, self.verdict, self.note),
            "error": Figure(estimate.error, written(estimate.error, self.digits), behind),
        }
        return figure


def _keys(terms: list[Term]) -> list[str]:
    """Names each term by its columns, and by their levels too where several terms share those columns."""
    short = [":".join(column for column, _ in term.parts) or "intercept" for term in terms]
    sharing = Counter(short)
    return [key if sharing[key] == 1 else _full_key(term) for key, term in zip(short, terms, strict=True)]


def _full_key(term: Term) -> str:
    return ":".join(column if level is None else f"{column}={text_of(level)}" for column, level in term.parts)


def _label(words: Words, term: Term) -> str:
    parts = [
        words.column(name) if level is None else words.outcome({name: level}) for name, level in term.parts
    ]
    return " × ".join(part.removeprefix("the ") for part in parts) or "the intercept"
