"""Whether a test is the one that was planned: the same comparison, test, scoring and unit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from onrecord.base.errors import UserError, plural
from onrecord.base.values import text_of
from onrecord.design.manifest import Manifest
from onrecord.design.parsers import CallParser
from onrecord.design.schema import Analysis, Design
from onrecord.evidence.wording import Words, joined
from onrecord.score.filters import describe
from onrecord.score.frozen import FrozenStudy, freezes_of, frozen_sources
from onrecord.score.power import RATE_TESTS
from onrecord.score.regression import columns_in
from onrecord.score.selection import Trials
from onrecord.score.study import Study
from onrecord.score.trial import describe_left_out
from onrecord.score.units import Units

PLANNED, NOT_PLANNED, UNCONFIRMED = "planned", "not planned", "planned, unconfirmed"
_TEST_NAMES = {
    **RATE_TESTS,
    "paired_means": "the paired t-test",
    "bootstrap": "a bootstrap interval",
    "regression": "a linear regression",
    "logistic": "a logistic regression",
}


@dataclass(frozen=True)
class PlanVerdict:
    """Whether a test was planned, as a tag and its reason."""

    tag: str
    why: str  # in sentences, for the reader


@dataclass(frozen=True)
class RequestedTest:
    """A test as a page asks for it. It compares two sides, or is a regression of one selection."""

    name: str
    sides: Sequence[Trials]
    outcome: Mapping[str, Any]
    of: str = "assigned"
    mean: str | None = None
    formula: str | None = None


def plan_verdict_of(test: RequestedTest) -> PlanVerdict:
    study = test.sides[0].studies[0]
    found = [
        _verdict(study, name, test)
        for name, analysis in study.design.analyses.items()
        if _is(study, analysis, test)
    ]
    why = "This comparison is not in the plan that was fixed before the data were collected."
    found.append(PlanVerdict(NOT_PLANNED, why))
    return min(found, key=lambda verdict: (verdict.tag != PLANNED, verdict.tag == NOT_PLANNED))


def _is(study: Study, analysis: Analysis, test: RequestedTest) -> bool:
    """Whether the test is of the analysis's whole comparison, for one or more models."""

    def what(outcome: Mapping[str, Any], mean: str | None, of: str) -> object:
        return mean.replace("__", ".") if mean else ({describe({k: v}) for k, v in outcome.items()}, of)

    chosen = {trial for side in test.sides for trial in side}
    if what(analysis.outcome, analysis.mean, analysis.of) != what(test.outcome, test.mean, test.of):
        return False
    if any(trial.study is not study for trial in chosen):
        return False
    models = {trial.model for trial in chosen}
    whole = {t for t in Trials.of([study], {"panel": analysis.panel}) if t.model in models}
    if test.formula is not None:
        return test.formula.replace(" ", "") == analysis.by.replace(" ", "") and whole == chosen
    if columns_in(analysis.by) != [analysis.by]:
        return False
    first, second = ({text_of(trial[analysis.by]) for trial in side} for side in test.sides)
    compared = {trial for trial in whole if text_of(trial[analysis.by]) in first | second}
    return len(first) == len(second) == 1 and first != second and compared == chosen


def _verdict(study: Study, name: str, test: RequestedTest) -> PlanVerdict:
    analysis, subject = study.design.analyses[name], _subject(study, name)
    if not frozen_in(study, name)[1]:
        return PlanVerdict(NOT_PLANNED, f"{subject} was added after its data were collected.")
    if analysis.test and test.name not in analysis.test:
        return PlanVerdict(NOT_PLANNED, f"{subject} names another test: {tests_in_words(analysis)}.")
    return scoring_of(study, name, Trials.together(test.sides))


def _subject(study: Study, analysis: str) -> str:
    return f"The analysis {Words(Trials([], [study])).named(analysis)}"


def tests_in_words(analysis: Analysis) -> str:
    return joined([_TEST_NAMES[test] for test in analysis.test], "or")


def frozen_in(study: Study, name: str) -> tuple[Manifest | None, bool]:
    """The first manifest that holds an analysis as it now stands, and whether all its data came after."""
    analysis = study.design.analyses[name]

    def holds(manifest: Manifest) -> bool:
        frozen = manifest.design.analyses.get(name)
        return frozen is not None and frozen.model_copy(update={"about": analysis.about}) == analysis

    first = next(filter(holds, study.manifests), None)
    collected_under = map(study.lineage.manifest_of, freezes_of(study, analysis.panel))
    return first, first is not None and all(map(holds, collected_under))


def scoring_of(study: Study, name: str, trials: Trials) -> PlanVerdict:
    """For an analysis that was frozen in time: are these its trials, and do they score as they did then?"""
    scoring = _scoring_of(study, name, trials)
    if not trials.left_out:
        return scoring
    tag = f"{scoring.tag}, {'but' if scoring.tag == PLANNED else 'and'} trials were left out"
    return PlanVerdict(tag, f"{scoring.why} It now leaves out {describe_left_out(trials.left_out)}.")


def _scoring_of(study: Study, name: str, trials: Trials) -> PlanVerdict:
    analysis = study.design.analyses[name]
    opening = f"{_subject(study, name)} was fixed before its data were collected"
    if not analysis.test:
        opening += ", without naming a test"
    planned = PlanVerdict(PLANNED, f"{opening}.")
    freeze = next(iter(freezes_of(study, analysis.panel)), None)
    if freeze is None:
        return planned
    used = [*analysis.outcome, *filter(None, [analysis.mean]), *columns_in(analysis.by)]
    columns = [study.columns[column] for column in used]
    if any(column.audit for column in columns):
        return PlanVerdict(
            UNCONFIRMED, f"{opening}. It rests on an audit's labels, which were not frozen with it."
        )
    design, sources = study.lineage.manifest_of(freeze).design, frozen_sources(study, freeze)
    if sources is None:
        rules = (rule for column in columns for rule in study.stage_rules.get(column.stage or "", ()))
        if any(c.kind == "measure" for c in columns) or any(isinstance(r.parser, CallParser) for r in rules):
            why = "The code that scores the replies has changed since, and its earlier version was not kept"
            return PlanVerdict(UNCONFIRMED, f"{opening}. {why}, so the two cannot be compared.")
        sources = study.code.sources()
    changes = _changes(study, design, sources, analysis.panel)
    if not changes and _units(design, analysis.panel) == _units(study.design, analysis.panel):
        return planned
    try:
        frozen = FrozenStudy(study, design, sources)
        difference = _difference(
            analysis, trials, Trials([frozen.by_id[t.id] for t in trials], [frozen]), changes
        )
    except UserError as error:
        why = f"The scoring cannot be compared with the frozen one: {error.message}"
        return PlanVerdict(UNCONFIRMED, f"{opening}. {why}")
    return PlanVerdict(difference.tag, f"{opening}. {difference.why}") if difference else planned


def _units(design: Design, panels: Sequence[str]) -> list[tuple[str, ...]]:
    return [design.panels[name].unit or design.unit for name in panels]


def _changes(study: Study, frozen: Design, sources: dict[str, bytes], panels: Sequence[str]) -> list[str]:
    """What differs now, of all that could bear on an outcome."""
    now = study.code.sources()
    in_use = (path.name for path in study.modules)
    changes = [name for name in (*sources, *in_use) if sources.get(name) != now.get(name)]
    for name in panels:
        old, new = frozen.panels[name], study.design.panels[name]
        stages = old.stages | new.stages
        changes += [f"the reading of {s}" for s in stages if old.stages.get(s) != new.stages.get(s)]
        if (old.vars, old.factors) != (new.vars, new.factors):
            changes.append(f"the variables of panel {name}")
    return list(dict.fromkeys(changes))


def _difference(analysis: Analysis, now: Trials, then: Trials, changes: list[str]) -> PlanVerdict | None:
    words = Words(now)
    differing = sum(a != b for a, b in zip(_scores(analysis, now), _scores(analysis, then), strict=True))
    tags, why = [], []
    if differing:
        tags.append("scoring")
        why.append(
            f"The scoring has changed since, in {words.text(joined(changes))}: "
            f"{differing:,} of these {plural(len(now), 'trial')} came out differently under the frozen one."
        )
        if analysis.outcome:
            why.append(f"The counts were then {_counts(analysis, then, words)}.")
    units = Units(now), Units(then)
    if units[0].numbered(now) != units[1].numbered(then):
        new, old = (words.columns(unit.names) or "the trial" for unit in units)
        tags.append("unit")
        why.append(f"The unit was {old} when it was frozen, and is now {new}.")
    return PlanVerdict(f"planned, but {joined(tags)} changed", " ".join(why)) if tags else None


def _scores(analysis: Analysis, trials: Trials) -> list[tuple[object, ...]]:
    """All that the analysis reads of each trial."""
    fields = [trials.field(name) for name in (*columns_in(analysis.by), *filter(None, [analysis.mean]))]
    outcomes = trials.split(analysis.outcome).ones_and_zeros(analysis.of) if analysis.outcome else {}
    return [(outcomes.get(trial), *(text_of(field.get(trial)) for field in fields)) for trial in trials]


def _counts(analysis: Analysis, trials: Trials, words: Words) -> str:
    by, counts = columns_in(analysis.by)[0], []
    for (level,), group in trials.groups([by]).items():
        split = group.split(analysis.outcome)
        counts.append(f"{split.k:,}/{split.n(analysis.of):,} for {words.value(by, level)}")
    return joined(counts)
