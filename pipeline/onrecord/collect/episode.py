"""The Episode: what an async function gets to play one trial."""

import functools
import random
from typing import Any

from onrecord.base.errors import UserError, suggest
from onrecord.base.jsonio import canonical
from onrecord.base.values import text_of
from onrecord.collect.replay import Replay, own_copy
from onrecord.collect.seat import Seat
from onrecord.design.plan import seed_of
from onrecord.design.schema import NAME
from onrecord.design.templates import fill_template
from onrecord.store.events import NoteEvent


class Episode(Seat):
    """What an episode's function is given: the trial's own conversation, with the methods of a `Seat`.

    `id`, `model`, `repeat`, `factors`, `vars` and `hidden` are the trial's. `stages` holds what each `ask`
    has returned so far, by the stage's name.

    A trial is resumed by playing its episode again against the recorded replies, so an episode may take
    randomness only from `rng` and `rng_for`.
    """

    def __init__(self, replay: Replay) -> None:
        trial = replay.trial
        super().__init__(replay, None, trial.model, self.render)
        self.id = trial.id
        self.repeat = trial.repeat
        self.factors = dict(trial.condition.factors)
        self.vars = own_copy(trial.condition.vars)
        self.hidden = own_copy(trial.condition.hidden)
        self.stages = replay.stages
        self._seats: dict[str, Seat] = {}
        self._generators: dict[str, random.Random] = {}

    @functools.cached_property
    def rng(self) -> random.Random:
        """The trial's own seeded generator."""
        self._replay.drew = True
        return random.Random(seed_of(self._replay.design, self._replay.trial, "episode"))

    def rng_for(self, *factors: str) -> random.Random:
        """A seeded generator that is the same in all trials with these factors' levels, and no others.

        `rng_for("item")` shuffles an item's options in one way for every condition, model and repeat.
        "repeat" and "model" may be named too.
        """
        levels = {"repeat": self.repeat, "model": self.model, **self.factors}
        if not factors:
            raise UserError('rng_for needs the factors that share its draws, as in rng_for("item")')
        for factor in factors:
            if factor not in levels:
                raise UserError(f'this trial has no factor "{factor}". {suggest(factor, levels)}')
        seed = canonical([self._replay.design.seed, {name: text_of(levels[name]) for name in factors}])
        return self._generators.setdefault(seed, random.Random(seed))

    def seat(self, name: str, model: str | None = None) -> Seat:
        """A further conversation, with any model of the study or else the trial's own.

        The same name gives the same seat. No seat sees another's messages unless the episode passes them on.
        """
        models = self._replay.design.models
        if not isinstance(name, str) or not NAME.fullmatch(name):
            raise UserError(f'"{name}" cannot name a seat. Use one plain word, like "seller"')
        if model is not None and model not in models:
            raise UserError(f'the seat "{name}" has the unknown model "{model}". {suggest(model, models)}')
        seat = self._seats.setdefault(name, Seat(self._replay, name, model or self.model, self.render))
        if model not in (None, seat.model):
            raise UserError(
                f'the seat "{name}" already has the model {seat.model}. Give this one another name'
            )
        return seat

    def render(self, template: str, **more: Any) -> str:
        """Fills a template from the visible variables and the earlier stages. Hidden ones are not there."""
        values = {name: stage.value for name, stage in self.stages.items()}
        answers = {name: stage.answer for name, stage in self.stages.items()}
        return fill_template(
            template, {"repeat": self.repeat, "answers": answers, **self.vars, **values, **more}
        )

    def note(self, /, **facts: Any) -> None:
        """Records facts for the researcher's eyes only, such as a hidden draw."""
        self._replay.log(NoteEvent, {"facts": facts})
