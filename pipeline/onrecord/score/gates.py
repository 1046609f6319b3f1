"""Gates: frozen thresholds on controls, which later panels wait for."""

from dataclasses import dataclass
from enum import StrEnum

from onrecord.design.schema import Gate
from onrecord.score.regression import columns_in
from onrecord.score.selection import Split, Trials
from onrecord.score.study import Study
from onrecord.store.events import OverrideEvent


class GateState(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    WAITING = "waiting"


@dataclass(frozen=True)
class GateResult:
    name: str
    gate: Gate
    model: str
    trials: Trials
    split: Split
    state: GateState
    override: OverrideEvent | None
    stops: tuple[str, ...]

    @property
    def open(self) -> bool:
        return self.state is GateState.PASSED or self.override is not None

    @property
    def is_decided(self) -> bool:
        """Whether it failed, or this model has no controls. Only an override then opens it."""
        return self.state is GateState.FAILED or not self.trials

    def __str__(self) -> str:
        score = f"{self.split.k}/{self.split.n(self.gate.of)} {self.gate.of}"
        threshold = f"against at least {self.gate.at_least * 100:g}%"
        return f"gate {self.name} {self.state} for {self.model}: {score}, {threshold}"


def judge_gates(study: Study) -> list[GateResult]:
    """One result for each gate and each model that plays its controls or waits for it."""
    overrides = {(event.gate, event.model): event for event in study.journal.events(OverrideEvent)}
    results = []
    for name, gate in study.design.gates.items():
        stops = tuple(panel for panel, design in study.design.panels.items() if name in design.needs)
        controls = Trials.of([study], {"panel": gate.panel})
        for model in dict.fromkeys(
            m for panel in (*gate.panel, *stops) for m in study.design.panels[panel].models
        ):
            trials = controls.where(model=model)
            with study.document.errors_at(("gates", name, "outcome")):
                split = trials.split(gate.outcome)
            count = split.n(gate.of)
            if not trials or not all(trial.finished for trial in trials):
                state = GateState.WAITING
            elif count and split.k / count >= gate.at_least:
                state = GateState.PASSED
            else:
                state = GateState.FAILED
            results.append(
                GateResult(name, gate, model, trials, split, state, overrides.get((name, model)), stops)
            )
    return results


def check_analyses(study: Study) -> None:
    """A planned analysis must name real columns and values before it is frozen."""
    for name, analysis in study.design.analyses.items():
        with study.document.errors_at(("analyses", name)):
            nothing = Trials([], [study])
            if analysis.mean:
                nothing.field(analysis.mean)
            else:
                nothing.split(analysis.outcome)
            for column in columns_in(analysis.by):
                nothing.field(column)
