"""Expands a design into its trials."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from onrecord.base.jsonio import Json, canonical, sha256
from onrecord.base.values import Scalar, text_of
from onrecord.design.schema import Design, Level, Panel

MOST_TRIALS = 1_000_000


class Condition(NamedTuple):
    panel: str
    factors: dict[str, Scalar]
    vars: Json  # all that a template may see
    hidden: Json


class Planned(NamedTuple):
    id: str
    condition: Condition
    model: str
    repeat: int


def condition_of(name: str, panel: Panel, levels: dict[str, Level]) -> Condition:
    factors = {factor: level.name for factor, level in levels.items()}
    variables = dict(panel.vars)
    for level in levels.values():
        variables.update(level.vars)
    variables.update(factors)
    hidden = {key: variables.pop(key) for key in panel.hidden if key in variables}
    return Condition(name, factors, variables, hidden)


def size_of(panel: Panel) -> int:
    """How many trials a panel crosses out to, worked out without listing them."""
    sizes = {factor: len(levels) for factor, levels in panel.factors.items()}
    if panel.distinct:
        sizes[panel.distinct[-1]] -= 1  # nothing is paired with itself
    return math.prod(sizes.values()) * len(panel.models) * panel.repeats


def expand(study: str, design: Design) -> Iterator[Planned]:
    """Lists a design's trials, in the order of the study file."""
    for name, panel in design.panels.items():
        yield from _expand_panel(study, name, panel)


def _expand_panel(study: str, name: str, panel: Panel) -> Iterator[Planned]:
    """Lists a panel's trials. The recipe for their ids is part of the record format."""
    only = set(panel.only)
    for combination in itertools.product(*panel.factors.values()):
        condition = condition_of(name, panel, dict(zip(panel.factors, combination, strict=True)))
        if len({condition.factors[side] for side in panel.distinct}) < len(panel.distinct):
            continue  # nothing is paired with itself
        levels = {factor: text_of(level) for factor, level in condition.factors.items()}
        for model in panel.models:
            stem = canonical([study, name, levels, model])
            for repeat in range(1, panel.repeats + 1):
                trial = sha256(f"{stem}{repeat}")[:20]
                if not only or trial in only:
                    yield Planned(trial, condition, model, repeat)


class Plans:
    """Expands the designs of one study. They have most panels in common, and each is expanded once."""

    def __init__(self, study: str) -> None:
        self._study = study
        self._expanded: list[tuple[str, Panel, list[Planned]]] = []

    def of(self, design: Design) -> list[Planned]:
        return [trial for name, panel in design.panels.items() for trial in self._of_panel(name, panel)]

    def _of_panel(self, name: str, panel: Panel) -> list[Planned]:
        for other_name, other, trials in self._expanded:
            if (other_name, other) == (name, panel):
                return trials
        trials = list(_expand_panel(self._study, name, panel))
        self._expanded.append((name, panel, trials))
        return trials


def interleaved(trials: Iterable[Planned], seed: int) -> list[Planned]:
    """Shuffles trials, with every condition once before any is repeated, so drift falls on all alike."""
    return sorted(trials, key=lambda trial: (trial.repeat, sha256(f"{seed}:{trial.id}")))


def seed_of(design: Design, trial: Planned, purpose: str) -> int:
    """A trial's seed for one purpose. With `seeds: shared`, repeat n has the same in every condition."""
    shared = design.panels[trial.condition.panel].seeds == "shared"
    return int(sha256(f"{design.seed}:{trial.repeat if shared else trial.id}:{purpose}")[:8], 16) >> 1
