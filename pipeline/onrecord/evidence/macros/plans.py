"""What was planned, what came later, and what the gates said."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from onrecord.base.errors import UserError
from onrecord.design.manifest import history
from onrecord.design.titles import model_title
from onrecord.evidence.kinds import Cell, Grid
from onrecord.evidence.macros.base import Context, macro
from onrecord.evidence.macros.expect import written
from onrecord.evidence.macros.rates import rate_of
from onrecord.evidence.planning import (
    PLANNED,
    UNCONFIRMED,
    PlanVerdict,
    frozen_in,
    scoring_of,
    tests_in_words,
)
from onrecord.evidence.wording import Words, capitalised, denominator, name_in_words, quoted, sentences
from onrecord.score.gates import GateState, judge_gates
from onrecord.score.regression import columns_in
from onrecord.score.selection import Trials
from onrecord.score.study import Study
from onrecord.store.events import OverrideEvent

PROPOSED = "proposed, not run"
_NAMED = re.compile(r"(?:^|(?<=added )|(?<=; ))(panels?|model|analysis|gate) ([\w-]+(?:, [\w-]+)*)")
_TONES = {GateState.PASSED: "good", GateState.FAILED: "poor", GateState.WAITING: ""}


class _Step(NamedTuple):
    kind: str
    at: str  # empty for what has not happened
    what: str


def plan_grid(study: Study, caption: str | None = None) -> Grid:
    """A study's history as a table. The freezes keep the order of their links, since clocks may disagree."""
    words, steps = Words(Trials([], [study])), []
    analyses = {name: frozen_in(study, name) for name in study.design.analyses}
    for manifest, kind, what in history(study.manifests):
        steps.append(
            _Step(kind, manifest.at, sentences(f"{capitalised(_in_words(words, what))}.", manifest.reason))
        )
        for name, (first, in_time) in analyses.items():
            if first is manifest and kind != "Tried":
                steps.append(_analysis(study, name, manifest.at, in_time))
    for override in _overrides(study, words):
        later = (index for index, step in enumerate(steps) if step.at > override.at)
        steps.insert(next(later, len(steps)), override)
    steps += [_analysis(study, name, "", False) for name, (first, _) in analyses.items() if first is None]
    # What was withdrawn, stopped or excluded stands among the amendments once a run has dated it.
    steps += [
        _Step("Amendment, not yet dated", "", f"{capitalised(what)}.") for what in study.undated_omissions
    ]
    started = {trial.panel for trial in study.trials if trial.started}
    for name, panel in study.design.panels.items():
        if name not in started and not panel.is_closed:
            what = sentences(f"{capitalised(PROPOSED)}.", panel.title)
            steps.append(_Step(f"Panel {quoted(words.value('panel', name))}", "", what))
    rows = [
        [Cell(words.text(kind)), Cell(at[:16].replace("T", " ")), Cell(words.text(what.strip()))]
        for kind, at, what in steps
    ]
    return Grid(
        caption or f"What was planned for {words.place}, and when.",
        ["Step", "When (UTC)", "What"],
        rows,
        style="prose",
        note="Any analysis that is not listed here was chosen after seeing the data.",
    )


def _in_words(words: Words, changes: str) -> str:
    """A step of the history, with each panel, model, analysis and gate as readers know it."""

    def reworded(found: re.Match[str]) -> str:
        kind, names = found[1], found[2].split(", ")
        if kind == "model":
            return f"model {words.value(kind, found[2])}"
        titles = [words.value("panel", name) if "panel" in kind else name_in_words(name) for name in names]
        noun = "panel" if kind == "panels" and len(names) == 1 else kind
        return f"{noun} {', '.join(map(quoted, titles))}"

    return _NAMED.sub(reworded, words.text(changes))


def _analysis(study: Study, name: str, at: str, in_time: bool) -> _Step:
    analysis = study.design.analyses[name]
    trials = Trials.of([study], {"panel": analysis.panel})
    words = Words(trials)
    if analysis.mean:
        what = f"the mean of {words.column(analysis.mean)}"
    else:
        what = f"how often {words.outcome(analysis.outcome)}" + (
            f", among {denominator('valid')}" if analysis.of == "valid" else ""
        )
    what = sentences(
        f"{words.named(name)} compares {what}{words.by(columns_in(analysis.by))}, in {words.place}.",
        f"The test is {tests_in_words(analysis)}." if analysis.test else "",
        analysis.about,
    )
    if not in_time:
        return _Step("Analysis, added after its data" if at else "Analysis, not frozen", at, what)
    try:
        verdict = scoring_of(study, name, trials)
    except UserError as error:  # a frozen analysis cannot be edited, so it must not stop the build
        verdict = PlanVerdict(UNCONFIRMED, f"It can no longer be computed: {error.message}")
    return _Step(f"Analysis, {verdict.tag}", at, what if verdict.tag == PLANNED else f"{what} {verdict.why}")


def _overrides(study: Study, words: Words) -> Iterator[_Step]:
    """The overrides of gates. Those of one command are one step."""
    together: dict[tuple[str, str, str], list[OverrideEvent]] = {}
    for event in study.journal.events(OverrideEvent):
        together.setdefault((event.at[:16], event.model, event.reason), []).append(event)
    for (_, model, reason), events in together.items():
        gates = ", ".join(words.named(event.gate) for event in events)
        title = model_title(study.design, model)
        yield _Step("Gates overridden", events[0].at, f"{gates}, for {title}. {reason}")


def gate_grid(study: Study, caption: str | None = None) -> Grid:
    words, rows = Words(Trials([], [study])), []
    for result in judge_gates(study):
        gate, state = result.gate, result.state.value + (", overridden" if result.override else "")
        rows.append(
            [
                Cell(name_in_words(words.text(result.name))),
                Cell(words.value("model", result.model)),
                Cell(state, _TONES[result.state]),
                Cell(rate_of(result.trials, result.split, gate.outcome, gate.of)),
                Cell(f"{written(round(gate.at_least * 100, 8))}% of {denominator(gate.of)}"),
                Cell(words.outcome(gate.outcome)),
            ]
        )
    return Grid(
        caption or f"The gates of {words.place}.",
        ["Gate", "Model", "State", "Result", "Needed", "What is counted"],
        rows,
        keys=2,
        note="A gate is a control that a model must pass before the later parts of the study are run.",
    )


@macro
def planned(context: Context, study: str, *, caption: str | None = None) -> Grid:
    """A study's history: its freeze, its analyses, each amendment, and the panels that were never run."""
    grid = plan_grid(context.library.study(study), caption)
    grid.folded = True
    return grid


@macro
def gates(context: Context, study: str, *, caption: str | None = None) -> Grid:
    """Each gate's result for each model, and any override."""
    grid = gate_grid(context.library.study(study), caption)
    if not grid.rows:
        raise UserError(f"study {study} has no gates.")
    return grid
