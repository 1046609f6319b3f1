"""One condition, model and repeat: the unit of analysis."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping
from enum import Enum
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from onrecord.base.errors import UserError, plural
from onrecord.base.jsonio import Json
from onrecord.base.values import Scalar, text_of
from onrecord.design.code import Code, blame
from onrecord.design.plan import Planned
from onrecord.design.schema import Design, Panel, Rule, rule_for
from onrecord.score.reader import EventReader, Verdicts
from onrecord.score.stage import FREE_TEXT, Attempt, Call, Delivery, Stage, TrialContext
from onrecord.score.status import Status
from onrecord.score.transcript import as_html
from onrecord.store.events import EnvironmentEvent, Event, FailureEvent, NoteEvent, RequestEvent, TrialEvent
from onrecord.store.patches import state_after
from onrecord.store.reader import Entry

E = TypeVar("E", bound=Event)
# Each kind in words that follow "this trial is" or "3 trials".
_WORDS = {
    "withdrawn": "withdrawn",
    "excluded": "excluded",
    "stopped": "not run, since the panel was stopped",
    "pilot": "from a pilot",
    "invalidated": "invalidated in the imported log",
    "abandoned": "from an abandoned branch of a conversation",
}


class Standing(NamedTuple):
    """What sets a trial apart. As text it reads like "withdrawn (The prompt had a typing error)"."""

    kind: Literal["withdrawn", "excluded", "stopped", "pilot", "invalidated", "abandoned"]
    reason: str = ""  # in the researcher's words

    def __str__(self) -> str:
        return f"{_WORDS[self.kind]} ({self.reason.rstrip('.')})" if self.reason else _WORDS[self.kind]

    @property
    def is_left_out(self) -> bool:
        """Whether the researcher took the trial out of every selection."""
        return self.kind in ("withdrawn", "excluded", "stopped")


def describe_left_out(counts: Mapping[Standing, int]) -> str:
    """Words like "2 trials excluded (The sandbox died); 15 trials withdrawn (...)". Empty for none."""
    return "; ".join(f"{plural(count, 'trial')} {standing}" for standing, count in counts.items())


class Home(Protocol):
    """What a trial needs of its study."""

    name: str
    folder: Path
    written: Design
    reader: EventReader
    verdicts: Verdicts | None
    exclusions: dict[str, str]

    @property
    def code(self) -> Code: ...

    @property
    def code_when_needed(self) -> Callable[[], Code]: ...

    def panel(self, name: str) -> Panel: ...

    def cell(self, trial: Trial, column: str) -> Any: ...


class Trial:
    """One run of one model under one condition. Its `id` is the same on any machine.

    `trial["decision"]` gives the value of any column, and `trial.stages["decision"]` gives a stage with its
    text.
    """

    __slots__ = ("_measured", "_stages", "entries", "id", "planned", "study")

    def __init__(self, study: Home, planned: Planned, entries: list[Entry]) -> None:
        self.study = study
        self.planned = planned
        self.id = planned.id
        self.entries = entries
        self._stages: dict[str, Stage] | None = None
        self._measured: dict[str, Any] | None = None

    def __repr__(self) -> str:
        return f"<Trial {self.study.name}/{self.id}>"

    def _repr_html_(self) -> str:
        """A notebook shows it as a conversation."""
        return as_html(self.heading, self.in_order())

    @property
    def heading(self) -> str:
        """Its id and its condition, on two lines."""
        condition = {"panel": self.panel, "model": self.model, "repeat": self.repeat, **self.factors}
        words = ", ".join(f"{name}: {text_of(value)}" for name, value in condition.items())
        standing = f", {self.standing}" if self.standing else ""
        return f"trial {self.id} of {self.study.name}{standing}\n{words}"

    def __getitem__(self, column: str) -> Any:
        return self.study.cell(self, column)

    @property
    def panel(self) -> str:
        """The name of its panel."""
        return self.planned.condition.panel

    @property
    def design(self) -> Panel:
        return self.study.panel(self.panel)

    @property
    def model(self) -> str:
        """Its model's short name in the study file."""
        return self.planned.model

    @property
    def repeat(self) -> int:
        """Which repeat of its condition it is, counted from 1."""
        return self.planned.repeat

    @property
    def factors(self) -> dict[str, Scalar]:
        """Its level of each factor."""
        return self.planned.condition.factors

    @property
    def vars(self) -> Json:
        """The variables that its prompts could use."""
        return self.planned.condition.vars

    @property
    def hidden(self) -> Json:
        """Variables that only the researcher could see."""
        return self.planned.condition.hidden

    @property
    def notes(self) -> Json:
        """What the episode noted down. The model saw none of it."""
        return {key: value for event in self.events(NoteEvent) for key, value in event.facts.items()}

    @property
    def deliveries(self) -> tuple[Delivery, ...]:
        """All that its tools and its environment sent to the model, each with `text` and `charged`."""
        return tuple(delivery for stage in self.stages.values() for delivery in stage.deliveries)

    @property
    def calls(self) -> tuple[Call, ...]:
        """The tool calls of all its stages."""
        return tuple(call for stage in self.stages.values() for call in stage.calls)

    @property
    def charged(self) -> float:
        """The sum of what its deliveries charged."""
        return sum(delivery.charged for delivery in self.deliveries)

    @property
    def source(self) -> Json | None:
        """The file that an imported trial came from, or None for a collected one."""
        return next((event.source for event in self.events(TrialEvent)), None)

    @property
    def state(self) -> Json:
        """The last state that its tools and its environment left in `trial.state`."""
        return self.state_before(None)

    def state_before(self, request: Entry | None) -> Json:
        """The tools' state when a request was sent, or else at the end."""
        state: Json = {}
        counted = set(self._counted_entries("delivery"))
        for entry in itertools.takewhile(lambda entry: entry is not request, self.entries):
            if entry in counted or entry.type == EnvironmentEvent.type:
                state = state_after(state, entry.stored())  # read anew, since a measure may change it
        return state

    @property
    def resumed_afresh(self) -> bool:
        """Whether it was interrupted, and went on in a fresh environment."""
        return any(event.resumed for event in self.events(EnvironmentEvent))

    @property
    def standing(self) -> Standing | None:
        """What sets it apart from the ordinary trials, if anything does: its `kind` and its `reason`."""
        panel = self.design
        if panel.withdrawn:
            return Standing("withdrawn", panel.withdrawn)
        if reason := self.study.exclusions.get(self.id):
            return Standing("excluded", reason)
        if panel.stopped and self.is_unplayed:
            return Standing("stopped", panel.stopped)
        if panel.pilot:
            return Standing("pilot")
        if self.is_invalidated:
            return Standing("invalidated")
        if self.factors.get("current") is False and "branch" in self.factors and self.source:
            return Standing("abandoned")
        return None

    @property
    def is_left_out(self) -> bool:
        """Whether it is in no selection: it is withdrawn, excluded, or was not run in a stopped panel."""
        if not (self.design.is_closed or self.id in self.study.exclusions):
            return False
        standing = self.standing
        return standing is not None and standing.is_left_out

    @property
    def is_unplayed(self) -> bool:
        """Whether it has yet to be run to its end. A trial that failed has been played."""
        if self.finished or not self.design.is_scripted or self.source:
            return False
        return not (self.entries and self.failed)

    @property
    def is_complete(self) -> bool:
        """Whether it can be scored as a whole: it has a reply, and no error or interruption ended it."""
        if self.is_unplayed or not any(entry.type == "reply" for entry in self.entries):
            return False
        if self.failed and self.source:  # a logged conversation may go on after a request that failed
            return self.error is None and self.asked()[-1].status is not Status.FAILED
        return not self.failed

    @property
    def is_invalidated(self) -> bool:
        """Whether it is a sample of an Inspect log that someone struck out there."""
        if self.factors.get("invalidated") is not True:
            return False
        source = self.source or {}
        return source.get("format") == "inspect" and "invalidation" in source.get("extra", ())

    @property
    def error(self) -> str | None:
        """What its episode raised, unless a later run got past it."""
        last = next((e for e in reversed(self.entries) if e.type in ("failure", "reply", "end")), None)
        if last is None or last.type != "failure" or last.attempt:
            return None
        return self.study.reader.read(last, FailureEvent).message

    @property
    def started(self) -> bool:
        return any(entry.type in ("request", "failure") for entry in self.entries)

    @property
    def finished(self) -> bool:
        """Whether its episode ran to the end, or stopped for good at a stage that was not valid."""
        return any(entry.type == "end" for entry in reversed(self.entries))

    @property
    def failed(self) -> bool:
        unanswered = (stage for stage in self.stages.values() if stage.counted is None)
        return any(stage.status is Status.FAILED for stage in unanswered) or self.error is not None

    def asked(self) -> list[Stage]:
        """The stages that were attempted, in the order in which they were."""
        names = dict.fromkeys(entry.stage for entry in self.entries if entry.type in ("request", "failure"))
        return [self.stages[name] for name in names if name in self.stages]

    def in_order(self) -> list[Stage]:
        """The stages that were asked, in that order, and then the rest of the plan."""
        if len(self.stages) == 1 or self.design.steps:
            return list(self.stages.values())
        return list(dict.fromkeys([*self.asked(), *self.stages.values()]))

    def events(self, kind: type[E]) -> list[E]:
        """Its events of one type, leaving out those of a second worker's line of play."""
        return [self.study.reader.read(entry, kind) for entry in self._counted_entries(kind.type)]

    def _counted_entries(self, kind: str) -> list[Entry]:
        entries = [entry for entry in self.entries if entry.type == kind]
        if len(entries) < 2 or kind not in ("note", "delivery"):
            return entries
        answered = (attempt for stage in self.stages.values() for attempt in stage.answered)
        line = {None} | {attempt.outcome.attempt for attempt in answered if attempt.outcome}
        first: dict[int, Entry] = {}
        for entry in entries:
            event = self.study.reader.stored(entry)
            if event.get("follows") in line:
                first.setdefault(event["index"], entry)
        return [first[index] for index in sorted(first)]

    @property
    def stages(self) -> dict[str, Stage]:
        """Its stages, by name."""
        if self._stages is None:
            self._assemble()
        assert self._stages is not None
        return self._stages

    def _assemble(self) -> None:
        stages: dict[str, Stage] = {}
        study = self.study
        context = TrialContext(
            self.id, self.model, self.design, study.reader, study.verdicts, stages, study.code_when_needed
        )
        for name in context.design.planned_stages():
            stages[name] = Stage(context, name, context.design.stages[name])
        attempts: dict[str, Attempt] = {}
        answered: list[tuple[Stage, Attempt]] = []
        delivered = False
        for entry in self.entries:
            if entry.type == "request":
                stage = stages.get(entry.stage)
                if stage is None:
                    stage = stages[entry.stage] = Stage(context, entry.stage, self._rule(entry))
                attempts[entry.attempt] = self._attempt(entry)
                stage.attempts.append(attempts[entry.attempt])
            elif entry.attempt in attempts:
                attempts[entry.attempt].outcome = entry
                if entry.type == "reply":
                    answered.append((stages[entry.stage], attempts[entry.attempt]))
            elif entry.type == "failure" and entry.stage in stages:
                stages[entry.stage].attempts.append(Attempt(None, entry))
            elif entry.type == "delivery":
                delivered = True
        self._count(answered)
        self._stages = stages
        if delivered and stages:
            for entry in self._counted_entries("delivery"):
                stages.get(entry.stage, next(iter(stages.values()))).delivered += (entry,)

    def _attempt(self, request: Entry) -> Attempt:
        if request.file.format == 1:  # which has neither rounds nor seats, so the line need not be read
            return Attempt(request)
        event = self.study.reader.stored(request)
        return Attempt(request, round=event.get("round", 1), model=event.get("model"))

    def _rule(self, request: Entry) -> Rule:
        """For a stage that the study file does not name: a pattern's rule, or the one its episode gave."""
        if rule := rule_for(self.design.stages, request.stage):
            return rule
        given = self.study.reader.read(request, RequestEvent).rule if self.design.episode else None
        return Rule.model_validate(given) if given else FREE_TEXT

    def _count(self, answered: list[tuple[Stage, Attempt]]) -> None:
        if len({(stage.name, attempt.round) for stage, attempt in answered}) < len(answered):
            answered = self._first_line_of_play(answered)
        for stage, attempt in sorted(answered, key=lambda pair: pair[1].round):
            stage.answered += (attempt,)
        for stage in dict.fromkeys(stage for stage, _ in answered):
            stage.settle()

    def _first_line_of_play(self, answered: list[tuple[Stage, Attempt]]) -> list[tuple[Stage, Attempt]]:
        """Of two replies to one question the earliest sent counts, and later ones must follow from it."""
        following: dict[str | None, tuple[Stage, Attempt]] = {}
        for stage, attempt in sorted(
            answered, key=lambda pair: pair[1].request.at if pair[1].request else ""
        ):
            assert attempt.request is not None
            following.setdefault(self.study.reader.stored(attempt.request).get("follows"), (stage, attempt))
        line = []
        last = None
        while last in following:
            stage, attempt = following.pop(last)
            assert attempt.request is not None
            line.append((stage, attempt))
            last = attempt.request.attempt
        return line

    def measure(self, name: str) -> Any:
        """The value of one of the study's measures. A trial with no reply, or that broke off, has none."""
        if self._measured is None:
            self._measured = {}
        if name not in self._measured:
            if not self.is_complete:
                return None
            try:
                value = self.study.code.measures[name](self)
            except Exception as error:
                if self.is_left_out or (self.design.only and self.panel not in self.study.written.panels):
                    return None  # the measure need not fit a withdrawn trial, or an earlier try
                if isinstance(error, UserError) and error.file:
                    raise
                context = (
                    f'The measure "{name}" raised this on trial {self.id}. '
                    f"Return None where it does not apply."
                )
                raise blame(error, self.study.folder, context) from None
            if isinstance(value, Enum):
                value = value.value
            elif hasattr(value, "item"):  # a NumPy scalar
                value = value.item()
            self._measured[name] = None if value != value else value  # NaN is no value
        return self._measured[name]
