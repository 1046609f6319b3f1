"""One playing of a trial, against what its journal already holds.

A trial is resumed by playing its episode again from the top. Recorded replies and results stand in until
the first that is missing, so an episode must be a pure function of them and of its seeded draws.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import random
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, NoReturn, Protocol, TypeVar

from onrecord.base.errors import UserError
from onrecord.base.jsonio import Json, canonical, dumps, loads
from onrecord.collect.calls import TrialThread, run_call, stored_state
from onrecord.collect.environment import entered
from onrecord.design.code import Code
from onrecord.design.manifest import changed_lines
from onrecord.design.plan import Planned, seed_of
from onrecord.design.schema import Design, Rule
from onrecord.design.tools import Tool, ToolContext
from onrecord.dialects.replies import read_reply
from onrecord.score.stage import Call
from onrecord.score.status import Status
from onrecord.score.trial import Trial
from onrecord.store.events import (
    DeliveryEvent,
    EnvironmentEvent,
    Event,
    NoteEvent,
    ReplyEvent,
    RequestEvent,
)
from onrecord.store.messages import EarlierReply, Message, ToolSpec
from onrecord.store.patches import state_after

Kept = TypeVar("Kept", DeliveryEvent, EnvironmentEvent)
Logged = DeliveryEvent | NoteEvent
Exchange = tuple[RequestEvent, ReplyEvent]


class Ended(BaseException):
    """Leaves an episode. Not an Exception, so that the episode's own handlers let it through."""


class StageNotValid(Ended):
    pass


class Unanswered(Ended):
    """No reply came, or the run is stopping. A later run takes the trial up here."""


class Diverged(Ended):
    """The episode no longer does what the journal says it did."""


@dataclass(frozen=True)
class Answer:
    """What `ask` returns."""

    status: Status
    value: Any
    answer: str
    reasoning: str | None
    calls: tuple[Call, ...] = ()


@dataclass
class Past:
    """What the journal holds of a trial so far."""

    answered: dict[tuple[str, int], Exchange] = field(default_factory=dict)  # by stage and round
    logged: dict[tuple[str, int], Logged] = field(default_factory=dict)  # by type and index
    finished: bool = False
    state: Json | None = None  # the tools' last state, once the trial has begun

    @classmethod
    def of(cls, trial: Trial) -> Past:
        past = cls(finished=trial.finished)
        if trial.entries:
            past.state = trial.state
            for name, stage in trial.stages.items():
                for attempt in stage.answered:
                    assert attempt.request is not None and attempt.outcome is not None
                    exchange = attempt.request.read(RequestEvent), attempt.outcome.read(ReplyEvent)
                    past.answered[name, attempt.round] = exchange
            logged: list[Logged] = [*trial.events(DeliveryEvent), *trial.events(NoteEvent)]
            for event in logged:
                past.logged[event.type, event.index] = event
        return past

    def including(self, events: Iterable[Event]) -> Past:
        """This past, and the events that have been journalled since."""
        past = Past(dict(self.answered), dict(self.logged), self.finished, self.state)
        requests = {}
        for event in events:
            if isinstance(event, RequestEvent):
                requests[event.attempt] = event
            elif isinstance(event, ReplyEvent):
                request = requests[event.attempt]
                past.answered[event.stage, request.round or 1] = request, event
            elif isinstance(event, Logged):
                past.logged[event.type, event.index] = event
            if isinstance(event, DeliveryEvent | EnvironmentEvent):
                past.state = state_after(past.state or {}, event.as_stored())
        return past

    @property
    def stages(self) -> set[str]:
        """Those whose latest reply calls no tool, and which are therefore over."""
        latest = {stage: reply for (stage, _), (_, reply) in self.answered.items()}
        return {stage for stage, reply in latest.items() if not read_reply(reply.raw).calls}

    def sent_back(self, stage: str, number: int) -> tuple[RequestEvent, EarlierReply] | None:
        """The recorded request that carried this round's reply back to its model, if there is one."""
        return self._carriers.get((stage, number))

    @functools.cached_property
    def _carriers(self) -> dict[tuple[str, int], tuple[RequestEvent, EarlierReply]]:
        last_round = dict(self.answered.keys())
        carriers = {}
        for (_, number), (request, _) in self.answered.items():
            for message in request.messages:
                if isinstance(message, EarlierReply):
                    carried = number - 1 if number > 1 else last_round.get(message.stage, 1)
                    carriers[message.stage, carried] = request, message
        return carriers


@dataclass(frozen=True)
class PendingRequest:
    """One request, before it is put into an endpoint's dialect."""

    trial: Planned
    rule: Rule
    messages: list[Message]  # the whole conversation
    tools: tuple[ToolSpec, ...]
    request: RequestEvent  # what each attempt will put on record
    before: list[Event]  # deliveries and notes to journal with it

    @property
    def stage(self) -> str:
        return self.request.stage

    @property
    def model(self) -> str:
        return self.request.model or self.trial.model

    @property
    def size(self) -> int:
        """The characters of its prompt, from which its tokens are estimated."""
        texts = [message.content for message in self.messages]
        texts += [call.arguments for message in self.messages for call in message.calls]
        texts += [dumps(asdict(tool)) for tool in self.tools]
        return sum(map(len, texts))


Respond = Callable[[PendingRequest], Awaitable[Exchange]]
"""Gets a question answered. Raises Unanswered."""


class Keep(Protocol):
    async def __call__(self, event: Kept, /) -> Kept:
        """Journals an event durably, and gives it back as it was recorded. Raises Unanswered."""


class Replay:
    """What all the seats of a trial share. Without `keep`, it ends where it would have to run a tool."""

    def __init__(
        self, design: Design, code: Code, trial: Planned, past: Past, respond: Respond, keep: Keep | None
    ) -> None:
        self.design, self.code, self.trial, self.past = design, code, trial, past
        self.panel = design.panels[trial.condition.panel]
        self.stages: dict[str, Answer] = {}
        self.unrecorded: list[Event] = []
        self.ended: Ended | None = None  # kept, since a bare `except` in the episode would swallow it
        self.follows: str | None = None  # the attempt of the latest reply
        self.drew = False
        self._respond, self._keep = respond, keep
        self._to_replay = dict.fromkeys(past.answered)
        self._counts = {"delivery": 0, "note": 0}
        self._state = past.state or {}  # recorded calls are not run again, so only the last state matters
        self._env: Any = None
        self._thread = TrialThread()
        self._busy = False

    def end(self, ended: Ended) -> NoReturn:
        self.ended = ended
        raise ended

    @contextlib.asynccontextmanager
    async def setting(self) -> AsyncIterator[None]:
        """Holds all that the trial's tools need while it is played: their state, thread and environment."""
        fork = self.panel.fork
        with contextlib.closing(self._thread):
            if fork and fork.state and not (self.past.state or self.past.answered):
                await self._keep_state(fork.state)
            if not (self.panel.environment and self._keep):
                yield
                return
            context = self._context("environment")
            async with entered(self.code.lookup(self.panel.environment), context, self._thread) as self._env:
                state = loads(stored_state(context, "the environment"))
                await self._keep_state(state, resumed=bool(self.past.answered))
                try:
                    yield
                finally:
                    context.state.clear()
                    context.state.update(own_copy(self._state))
            # What it finds as it is left is a result only of a trial that has ended.
            if isinstance(self.ended, StageNotValid | None):
                await self._keep_state(loads(stored_state(context, "the environment")))

    async def _keep_state(self, state: Json, resumed: bool = False) -> None:
        if self._keep and (resumed or dumps(state) != dumps(self._state)):
            with contextlib.suppress(Unanswered):  # the journal cannot be written, and the run is stopping
                event = await self._keep(EnvironmentEvent(trial=self.trial.id, resumed=resumed, state=state))
                self._state = event.state

    @contextlib.contextmanager
    def step(self) -> Iterator[None]:
        """Holds the trial while it waits, since a replay must meet its events in one order."""
        if self.ended:
            raise self.ended
        if self._busy:
            raise UserError("an episode asks one stage at a time. Await each ask before the next")
        self._busy = True
        try:
            yield
        except Unanswered as ended:
            self.end(ended)
        finally:
            self._busy = False

    async def exchange(self, question: PendingRequest) -> Exchange:
        """The recorded reply to a question, or else a new one."""
        key = question.stage, question.request.round or 1
        if key in self._to_replay:
            del self._to_replay[key]
            request, reply = self.past.answered[key]
            recorded, now = _as_asked(request), _as_asked(question.request)
            for what in recorded:
                self._same(f"{what} stage {question.stage}", recorded[what], now[what])
        else:
            self._require_all_replayed()
            self.unrecorded = []
            request, reply = await self._respond(question)
        self.follows = reply.attempt
        return request, reply

    def skipped(self) -> Diverged | None:
        """Every recorded stage must be replayed before a new one is asked, or the episode ends."""
        if not self._to_replay:
            return None
        stage, _ = next(iter(self._to_replay))
        return Diverged(
            f"the episode no longer asks stage {stage}, which trial {self.trial.id} has on record."
        )

    def _require_all_replayed(self) -> None:
        if skipped := self.skipped():
            self.end(skipped)

    def log(self, kind: type[Logged], content: Json, place: Json | None = None) -> None:
        """Records a note or a delivery. It follows the latest stage, unless `place` says otherwise."""
        if self.ended:
            raise self.ended
        index = self._next_index(kind)
        content = loads(dumps(content))
        if recorded := self.past.logged.get((kind.type, index)):
            self._same(f"{kind.type} {index + 1}", {key: getattr(recorded, key) for key in content}, content)
            return
        place = place or {"stage": next(reversed(self.stages), None), "follows": self.follows}
        self.unrecorded.append(kind(trial=self.trial.id, index=index, **place, **content))

    async def result_of(self, call: Call, tools: Mapping[str, Tool], place: Json) -> DeliveryEvent:
        """The recorded result of a call. Only a call that has none is run."""
        index = self._next_index(DeliveryEvent)
        event = self.past.logged.get(("delivery", index))
        if isinstance(event, DeliveryEvent):
            self._same(f"delivery {index + 1}", {key: getattr(event, key) for key in place}, place)
        else:
            self._require_all_replayed()
            if self._keep is None:
                raise Unanswered
            content = await run_call(call, tools, self._context(f"call {index}"), self.code, self._thread)
            event = await self._keep(DeliveryEvent(trial=self.trial.id, index=index, **place, **content))
            self._state = state_after(self._state, event.as_stored())
        return event

    def _context(self, purpose: str) -> ToolContext:
        """Each call gets copies, since a replay would lose any change that is not to `state`."""
        trial, condition = self.trial, self.trial.condition
        return ToolContext(
            trial.id,
            trial.model,
            trial.repeat,
            dict(condition.factors),
            own_copy(condition.vars),
            own_copy(condition.hidden),
            own_copy(self._state),
            random.Random(seed_of(self.design, trial, purpose)),
            self._env,
        )

    def _next_index(self, kind: type[Logged]) -> int:
        self._counts[kind.type] += 1
        return self._counts[kind.type] - 1

    def _same(self, what: str, recorded: Any, now: Any) -> None:
        if canonical(recorded) != canonical(now):
            detail = changed_lines(recorded, now)
            self.end(Diverged(f"{what} differs from the record of trial {self.trial.id}:\n{detail}"))


def own_copy(variables: Json) -> Json:
    """An episode that shuffles a list in place must not shuffle it for the trials after it."""
    return {
        name: copy.deepcopy(value) if isinstance(value, list | dict) else value
        for name, value in variables.items()
    }


def _as_asked(request: RequestEvent) -> Json:
    """All of a request that a replay must repeat, under the words that name it in a message."""
    rule = request.rule or {}
    return {
        "the prompt of": "\n".join(f"{sent.role}: {sent.content}" for sent in request.new_messages),
        "the settings of": request.settings,
        "the prefill of": (request.prefix or {}).get("content"),
        "the seat of": [request.seat, request.model],
        "the offer of tools in": request.tools,
        "the handling of calls in": {key: rule.get(key) for key in ("max_rounds", "by_hand")},
        "the conversation before": request.conversation,
    }
