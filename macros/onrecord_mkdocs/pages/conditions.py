"""How a trial's condition is worded, and which trials are its neighbours in the design."""

import functools
from collections.abc import Iterator

from markupsafe import Markup, escape

from onrecord.base.values import text_of
from onrecord.evidence.passages import model_name
from onrecord.publish.view import StudyView, TrialView
from onrecord.store.messages import Message
from onrecord_mkdocs.pages.markup import condition_words, macros_of
from onrecord_mkdocs.titles import UNNAMED_MODEL, title_of, value_words

Repeats = dict[int, TrialView]  # the trials of one condition and model, by their repeat
_MOST_LEVELS, _MOST_FACTORS, _MOST_MATCHED = 3, 12, 8
_FEW_REPEATS, _ON_EACH_SIDE = 10, 2
_RECENT = 1024


class Conditions:
    """Words a study's conditions, once for all their repeats, and finds each trial's neighbours."""

    def __init__(self, study: StudyView) -> None:
        self._study = study
        self._repeats: dict[tuple[int, str], Repeats] = {}
        for trial in study.trials:
            self._repeats.setdefault((trial.condition, trial.model), {}).setdefault(trial.repeat, trial)
        self._models = list(dict.fromkeys(model for _, model in self._repeats))
        self._in_full = functools.lru_cache(_RECENT)(
            functools.partial(macros_of("parts.html").condition, study)
        )
        self._in_a_line = functools.lru_cache(_RECENT)(_line)
        self._neighbours = functools.lru_cache(_RECENT)(lambda trial: list(self._differing(trial)))

    def _first(self, trial: TrialView) -> TrialView:
        return next(iter(self._repeats[trial.condition, trial.model].values()))

    def in_full(self, trial: TrialView) -> Markup:
        return Markup(self._in_full(self._first(trial)))

    def in_a_line(self, trial: TrialView) -> Markup:
        return self._in_a_line(self._first(trial))

    def repeats(self, trial: TrialView) -> list[TrialView]:
        """Gives a trial's other repeats, or the nearest where there are many."""
        repeats, own = self._repeats[trial.condition, trial.model], trial.repeat
        nearest = range(own - _ON_EACH_SIDE, own + _ON_EACH_SIDE + 1)
        listed = sorted(repeats) if len(repeats) <= _FEW_REPEATS else nearest
        others = [repeats[number] for number in listed if number in repeats and number != own]
        return [other for other in others if _had_one_prompt(trial, other)] if trial.source else others

    def matched(self, trial: TrialView) -> list[tuple[Markup, TrialView]]:
        """Gives the trials that differ from it in one factor, each after the words for how it differs."""
        own, neighbours = trial.repeat, self._neighbours(self._first(trial))
        found = [(words, repeats[own]) for words, repeats in neighbours if own in repeats]
        if trial.source:
            found = [(words, other) for words, other in found if self._are_counterparts(trial, other)]
        return found[:_MOST_MATCHED]

    def _are_counterparts(self, trial: TrialView, other: TrialView) -> bool:
        """Says whether two imported trials were set one task. No design says so, so their records must."""
        if opening_messages(trial) or opening_messages(other):
            return _had_one_prompt(trial, other)
        sizes = {len(self._repeats[side.condition, side.model]) for side in (trial, other)}
        return bool(trial.factors) and trial.condition == other.condition and sizes == {1}

    @functools.cached_property
    def _alike(self) -> dict[int, list[TrialView]]:
        """Holds, for each condition with one factor left open, the first few conditions that fit."""
        found: dict[int, list[TrialView]] = {}
        for trial in {trial.condition: trial for trial in self._study.trials}.values():
            for _, key in _open_keys(trial):
                if len(fitting := found.setdefault(key, [])) <= _MOST_LEVELS:
                    fitting.append(trial)
        return found

    def _differing(self, trial: TrialView) -> Iterator[tuple[Markup, Repeats]]:
        study, level_html = self._study, macros_of("parts.html").level
        for factor, key in _open_keys(trial):
            for other in self._alike[key]:
                repeats = self._repeats.get((other.condition, trial.model))
                if repeats and other.condition != trial.condition:
                    level = value_words(study, factor, other.factors[factor])
                    yield level_html(title_of(study, factor), level), repeats
        for model in self._models:
            repeats = self._repeats.get((trial.condition, model))
            if repeats and model != trial.model:
                yield level_html("model", value_words(study, "model", model)), repeats


def opening_messages(trial: TrialView) -> list[Message]:
    """Gives the messages of a trial's first request."""
    return next((list(stage.messages) for stage in trial.stages.values() if stage.attempts), [])


def _had_one_prompt(trial: TrialView, other: TrialView) -> bool:
    messages = opening_messages(trial)
    return bool(messages) and messages == opening_messages(other)


def _line(trial: TrialView) -> Markup:
    model = "" if trial.model == UNNAMED_MODEL else model_name(trial)
    return escape(" · ".join(filter(None, (model, condition_words(trial)))))


def _open_keys(trial: TrialView) -> Iterator[tuple[str, int]]:
    levels = [(name, text_of(level)) for name, level in trial.factors.items()]
    for at, (factor, _) in enumerate(levels[:_MOST_FACTORS]):
        yield factor, hash((trial.panel, factor, *levels[:at], *levels[at + 1 :]))
