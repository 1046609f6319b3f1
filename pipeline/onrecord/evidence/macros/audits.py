"""Audits on a page: who checked what, and how far codings agree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from onrecord.base.errors import UserError, suggest
from onrecord.base.values import text_of
from onrecord.evidence.kinds import Cell, Figure, Grid, Group, Text, TrialSet
from onrecord.evidence.macros.base import Context, Selection, macro, names, selected
from onrecord.evidence.macros.expect import check_expected, places_for, written
from onrecord.evidence.macros.rates import rate_of
from onrecord.evidence.wording import Words, denominator, quoted
from onrecord.score import stats
from onrecord.score.agreement import ScoreAgreement, score_agreement
from onrecord.score.audits import Audit, statement
from onrecord.score.filters import Field
from onrecord.score.labels import OWN
from onrecord.score.selection import Split, Trials
from onrecord.score.trial import Trial


@macro
def audited(context: Context, study: str, audit: str, *, by: str = OWN) -> Selection:
    """Selects the trials that an audit covers, or with `by` those of them that one reviewer labelled."""
    opened = context.library.study(study).audit(audit)
    if by not in opened.codings:
        raise UserError(
            f'nobody called "{by}" has reviewed {audit}. {suggest(by, filter(None, opened.codings))}'
        )
    trials = opened.selection
    if by:
        trials = trials.subset((t for t in trials if t.id in opened.codings[by]), f"reviewed by {by}")
    return Selection(trials)


@macro
def labelled_by(context: Context, study: str, audit: str) -> Text:
    """Says who gave an audit's labels, whether blind, and how many of them a person reviewed."""
    opened = context.library.study(study).audit(audit)
    method = f"These are the trials of the audit {Words(opened.selection).named(audit)}."
    return Text(statement(opened), TrialSet.plain(opened.selection, method))


@macro
def agreement(
    context: Context, selection: Selection, first: str, second: str, *, expect: Any = None
) -> Figure:
    """How far two codings agree, over the trials that both label.

    For labels it prints the share that agree, and `.kappa` is Cohen's kappa. For a question that is parsed
    as a number it prints the mean absolute error. Any two columns of numbers have that as `.mae`, and the
    intraclass correlation as `.icc`.
    """
    trials = selected(selection)
    fields = trials.field(first), trials.field(second)
    pairs, missing = {}, {}
    for trial in trials:
        if lacking := next((field for field in fields if field.get(trial) is None), None):
            missing[trial] = f"{lacking.name}: {lacking.why_missing(trial)}"
        else:
            pairs[trial] = text_of(fields[0].get(trial)), text_of(fields[1].get(trial))
    if not pairs:
        raise UserError(f"no trial of {trials.description} has both {first} and {second}.")
    codings = _Codings(trials, (fields[0].name, fields[1].name), pairs, missing)
    scores = score_agreement(list(pairs.values()))
    if scores and any(_is_score(field) for field in fields):
        digits = check_expected(scores.mean_absolute_error, expect)
        parts = codings.score_parts(scores, digits)
        figure = codings.error(scores, digits)
        figure.note = "mean absolute error"
    else:
        figure = codings.share()
        check_expected(figure, expect, (sum(a == b for a, b in pairs.values()), len(pairs)))
        parts = {"kappa": codings.kappa(), **(codings.score_parts(scores) if scores else {})}
    figure.parts.update(parts)
    return figure


def _is_score(field: Field) -> bool:
    audit = field.first.audit
    return isinstance(audit, Audit) and audit.holds_scores(field.name)


@dataclass(frozen=True)
class _Codings:
    """Two columns side by side."""

    trials: Trials
    columns: tuple[str, str]
    pairs: dict[Trial, tuple[str, str]]
    missing: dict[Trial, str]

    def share(self) -> Figure:
        agreeing = tuple(trial for trial, (a, b) in self.pairs.items() if a == b)
        differing = tuple(trial for trial, (a, b) in self.pairs.items() if a != b)
        outcome = f"{Words(self.trials).columns(self.columns)} agree"
        rate = rate_of(self.trials, Split(agreeing, differing, self.missing), outcome, "valid")
        assert rate.trials is not None
        rate.trials = replace(rate.trials, groups=self._groups(), columns=self.columns)
        return rate

    def kappa(self) -> Figure | Text:
        method = (
            "Cohen's kappa is 1 where two sets of labels always agree, and 0 where they agree only by chance."
        )
        return self._statistic(stats.kappa(list(self.pairs.values())), 2, "Cohen's kappa", method)

    def error(self, scores: ScoreAgreement, digits: int | None) -> Figure:
        value, text = scores.mean_absolute_error, written(scores.mean_absolute_error, digits)
        method = "This is how far apart the two scores of a trial are, on average."
        return Figure(value, text, self._behind(text, "The mean absolute error", method))

    def score_parts(self, scores: ScoreAgreement, digits: int | None = None) -> dict[str, Figure | Text]:
        method = (
            "This is ICC(2,1), for absolute agreement. It is 1 where the scores are identical, and near 0 "
            "where they are unrelated. A constant offset between them lowers it."
        )
        icc = self._statistic(scores.intraclass_correlation, 2, "The intraclass correlation", method)
        count = str(len(self.pairs))
        compared = Figure(len(self.pairs), count, self._behind(count, "The trials scored", ""))
        return {"mae": self.error(scores, digits), "icc": icc, "n": compared}

    def _statistic(self, value: float | None, digits: int, name: str, method: str) -> Figure | Text:
        if value is None:
            return Text("undefined", self._behind("undefined", name, f"{method} Here nothing varies."))
        text = written(value, places_for(value, digits))
        return Figure(value, text, self._behind(text, name, method))

    def _groups(self) -> tuple[Group, ...]:
        words = Words(self.trials)
        both = {
            trial: " against ".join(words.values(self.columns, pair)) for trial, pair in self.pairs.items()
        }
        return (
            Group("The two agree", [t for t, (a, b) in self.pairs.items() if a == b], both),
            Group("The two differ", [t for t, (a, b) in self.pairs.items() if a != b], both),
            Group("With a label missing, left out", list(self.missing), self.missing),
        )

    def _behind(self, value: str, name: str, method: str) -> TrialSet:
        title = f"{name} between {Words(self.trials).columns(self.columns)}"
        return TrialSet(title, self._groups(), method, value, self.columns)


@macro
def codings(
    context: Context,
    selection: Selection,
    columns: Sequence[str],
    value: Any,
    *,
    by: str | Sequence[str] = (),
    of: str = "assigned",
    caption: str = "",
) -> Grid:
    """A table of how often each of several `columns` of labels gives the label `value`.

    It sets different readings of the same replies side by side, and never pools them.
    """
    trials = selected(selection)
    words, keys = Words(trials), names(by)
    rows = []
    for levels, group in trials.groups(keys).items():
        rates = [rate_of(group, group.split({name: value}), {name: value}, of) for name in names(columns)]
        rows.append([*map(Cell, words.values(keys, levels)), *map(Cell, rates)])
    label = words.value(names(columns)[0], value)
    header = [words.heading(column) for column in (*keys, *names(columns))]
    note = f"Each cell counts the trials labelled {quoted(label)}, out of all the row's {denominator(of)}."
    return Grid(
        caption or f"How often each labeller gave the label {quoted(label)}{words.by(keys)}.",
        header,
        rows,
        keys=len(keys),
        note=note,
    )
