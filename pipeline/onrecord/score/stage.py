"""One named question to the model: its attempts, its rounds of tool calls, its text, and its status."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from onrecord.base.jsonio import Json, canonical, sha256
from onrecord.design import parsers
from onrecord.design.code import Code
from onrecord.design.schema import Panel, Rule
from onrecord.dialects.protocol import Reply, TokenLogprob
from onrecord.dialects.replies import carried
from onrecord.score.reader import EventReader, Verdicts
from onrecord.score.status import Status, Verdict, goes_on, judge, judge_last_round
from onrecord.store.events import DeliveryEvent, FailureEvent, RequestEvent
from onrecord.store.messages import EarlierReply, Message, Origin, ToolCall, ToolSpec
from onrecord.store.reader import Entry

PARTS = ("prompt", "reasoning", "calls", "answer", "delivery")
BETWEEN = "\n\n"  # joins the pieces of a part, such as a prompt's messages or a stage's calls
FREE_TEXT = Rule()


@dataclass(frozen=True, slots=True)
class Delivery:
    """What the environment supplied and charged, whatever the model later says."""

    text: str
    charged: float
    data: Json
    tool: str | None = None  # the name that was called, if this is a call's result
    error: str | None = None  # why the call has no proper result: "malformed", "raised" or "not run"

    @classmethod
    def of(cls, event: DeliveryEvent) -> Delivery:
        return cls(event.text, event.charged, event.data, event.tool, event.error)


@dataclass(frozen=True, slots=True)
class Call:
    """A model's call of a tool."""

    id: str
    name: str
    arguments: Any  # a dict, or the text that came if that is no JSON object
    text: str  # `name(arguments)`, with the arguments exactly as they came
    result: Delivery | None = None

    @classmethod
    def of(cls, call: ToolCall, result: Delivery | None = None) -> Call:
        return cls(call.id, call.name, _arguments(call.arguments), f"{call.name}({call.arguments})", result)


def _arguments(text: str) -> Any:
    try:
        value = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError):
        return text
    return value if isinstance(value, dict) else text


@dataclass(slots=True)
class Attempt:
    request: Entry | None  # None where the episode failed before it could ask
    outcome: Entry | None = None
    round: int = 1
    model: str | None = None  # only where a seat asked another model than the trial's

    @property
    def result(self) -> str:
        return "interrupted" if self.outcome is None else self.outcome.type


@dataclass(frozen=True, slots=True)
class Round:
    """One reply within a stage. A stage without tools has one round."""

    attempt: Attempt
    reply: Reply
    calls: tuple[Call, ...]
    final: bool  # whether this reply's text is the stage's answer

    @property
    def results(self) -> tuple[Delivery, ...]:
        return tuple(call.result for call in self.calls if call.result)

    @property
    def remark(self) -> str:
        """What the model said as it made its calls, unless that is the stage's answer."""
        return "" if self.final else self.reply.answer

    def call_texts(self) -> list[str]:
        """This round's pieces of the stage's `calls` part."""
        texts = [call.text for call in self.calls]
        return [self.remark, *texts] if self.remark.strip() else texts


def calls_with_results(reply: Reply, deliveries: Iterable[DeliveryEvent]) -> tuple[Call, ...]:
    """`deliveries` follow the reply. Results go by position, since servers leave out ids and repeat them."""
    results = {event.call: Delivery.of(event) for event in deliveries}
    return tuple(Call.of(call, results.get(position)) for position, call in enumerate(reply.calls))


def conversation_hash(parent: str | None, message: Json) -> str:
    """The hash of a conversation, from the hash of all before its last message."""
    return sha256((parent or "") + canonical(message))


@dataclass(frozen=True, slots=True)
class TrialContext:
    """What the stages of one trial share."""

    id: str
    model: str
    design: Panel
    reader: EventReader
    verdicts: Verdicts | None  # where they are kept between checks
    stages: Mapping[str, Stage]
    code: Callable[[], Code] | None = None  # loads the study's Python, if a parser needs it

    @property
    def imported(self) -> bool:
        return not self.design.is_scripted


class Stage:
    """One named question to a model, with what came of it.

    Its text is read from the journal when it is asked for, so that large studies fit in memory.
    """

    __slots__ = ("_trial", "_verdict", "answered", "attempts", "counted", "delivered", "name", "rule")

    def __init__(self, trial: TrialContext, name: str, rule: Rule) -> None:
        self._trial = trial
        self.name = name
        self.rule = rule
        self.attempts: list[Attempt] = []
        self.answered: tuple[Attempt, ...] = ()  # the attempt that counts in each round
        self.counted: Attempt | None = None  # the last of them, once the stage is over
        self.delivered: tuple[Entry, ...] = ()
        self._verdict: Verdict | None = None

    def __repr__(self) -> str:
        return f"<Stage {self._trial.id}/{self.name}>"

    def read_through(self, trial: TrialContext, verdict: Verdict) -> Stage:
        """A copy whose text comes through another reader, and whose verdict is given."""
        stage = Stage(trial, self.name, self.rule)
        stage.attempts, stage.counted, stage.delivered = self.attempts, self.counted, self.delivered
        stage.answered, stage._verdict = self.answered, verdict
        return stage

    @property
    def request(self) -> RequestEvent | None:
        """The first request that was answered, or else the last one sent."""
        for attempt in self.answered or reversed(self.attempts):
            if attempt.request:
                return self._trial.reader.read(attempt.request, RequestEvent)
        return None

    @property
    def seat(self) -> str | None:
        """The seat that was asked, or None for the trial's own conversation."""
        request = self.request
        return request.seat if request else None

    @property
    def model(self) -> str:
        """Who spoke: the short name of its seat's model, or else of the trial's."""
        request = self.request if any(attempt.model for attempt in self.attempts) else None
        return request.model if request and request.model else self._trial.model

    @property
    def tools(self) -> tuple[ToolSpec, ...]:
        """The tools on offer, each with its `name`, `description` and `parameters`."""
        request = self.request
        return tuple(ToolSpec(**tool) for tool in request.tools or ()) if request else ()

    @property
    def is_continued(self) -> bool:
        """Whether the start of the model's turn was supplied, by a fork or a prefill."""
        request = self.request
        return bool(request and request.prefix)

    @property
    def reply(self) -> Reply | None:
        """The reply that ended the stage."""
        return self.reply_to(self.counted) if self.counted else None

    def reply_to(self, attempt: Attempt) -> Reply:
        assert attempt.outcome is not None
        request = attempt.request if self._depends_on_request else None
        return self._trial.reader.reply(attempt.outcome, self.rule.reasoning_field, request)

    @property
    def _depends_on_request(self) -> bool:
        """Whether a reply may continue a supplied start, or hold a call that its cap on tokens cut off."""
        return bool(self._trial.design.fork or self.rule.prefill or self.rule.tools)

    @property
    def rounds(self) -> tuple[Round, ...]:
        """Each reply in turn, with its calls and their results."""
        following: dict[str | None, list[DeliveryEvent]] = {}
        for event in self._delivery_events():
            following.setdefault(event.follows, []).append(event)
        rounds = []
        for attempt in self.answered:
            assert attempt.outcome is not None
            reply = self.reply_to(attempt)
            calls = calls_with_results(reply, following.get(attempt.outcome.attempt, ()))
            rounds.append(Round(attempt, reply, calls, attempt is self.counted))
        return tuple(rounds)

    @property
    def calls(self) -> tuple[Call, ...]:
        """Every call of a tool, in order. Each has a `name`, `arguments` and a `result`."""
        return tuple(call for turn in self.rounds for call in turn.calls)

    def settle(self) -> None:
        """Decides whether the last answered round ended the stage, or a further one is due."""
        last = self.answered[-1]
        if any(attempt.round > last.round for attempt in self.attempts):
            return
        if not (self.rule.tools and goes_on(self.reply_to(last), self.rule, last.round)):
            self.counted = last

    @property
    def verdict(self) -> Verdict:
        """How its status came about: `why` it is not valid, or the `reading` and `span` of its value."""
        if self._verdict is None:
            kept, design = self._trial.verdicts, self._trial.design
            reply = self.counted.outcome if self.counted else None
            # Not kept: a verdict that depends on its request, or one under an episode's own rule.
            if kept and reply and not self._depends_on_request and design.stages.get(self.name) is self.rule:
                self._verdict = kept.of(reply, self.rule, self._judge)
            else:
                self._verdict = self._judge()
        return self._verdict

    def _judge(self) -> Verdict:
        if reply := self.reply:
            trial = self._trial
            code = trial.code() if trial.code and isinstance(self.rule.parser, parsers.CallParser) else None
            # An imported log does not say which tools a stage had, and may end on a call.
            judging = judge if trial.imported else judge_last_round
            verdict = judging(reply, self.rule, code)
            return verdict if self.rule.parse else replace(verdict, value=None)
        pending = [a for a in self.attempts if a.request is None or a.round > len(self.answered)]
        failures = [a.outcome for a in pending if a.outcome and a.result == "failure"]
        if failures:
            return Verdict(Status.FAILED, why=self._trial.reader.read(failures[-1], FailureEvent).message)
        if self.attempts and self._trial.imported:
            return Verdict(Status.UNSENT, why="the imported file holds no reply")
        if self.answered:
            return Verdict(Status.UNSENT, why=f"it was interrupted after round {len(self.answered)}")
        return Verdict(Status.UNSENT, why="its attempt was interrupted" if self.attempts else "")

    @property
    def status(self) -> Status:
        """Whether it got a usable answer, as a `Status`."""
        return self.verdict.status

    @property
    def refused_by(self) -> str | None:
        """Who refused: "model", "provider" or "study". None unless the stage is refused."""
        return self.verdict.refused_by

    @property
    def value(self) -> Any:
        """The parsed answer. None unless the stage is valid."""
        if self.status is Status.VALID and not self.rule.parse:
            return (self.answer or "").strip()
        return self.verdict.value

    @property
    def answer(self) -> str | None:
        """The model's answer without its reasoning, or None if there was no reply."""
        reply = self.reply
        return None if reply is None else reply.answer or reply.refusal or ""

    @property
    def reasoning(self) -> str | None:
        """The model's reasoning, in all its rounds, or None if it gave none."""
        thoughts = [self.reply_to(attempt).reasoning for attempt in self.answered]
        present = [thought for thought in thoughts if thought is not None]
        return BETWEEN.join(present) if present else None

    @property
    def logprobs(self) -> tuple[TokenLogprob, ...]:
        """The tokens of its last reply with their log probabilities, if `sampling` asked for them."""
        reply = self.reply
        return reply.logprobs if reply else ()

    @property
    def messages(self) -> tuple[Message, ...]:
        """The messages added since the stage before, and the supplied start of a continued turn."""
        request = self.request
        if request is None:
            return ()
        if request.prefix:
            return (*request.new_messages, Message("assistant", request.prefix["content"], Origin.SUPPLIED))
        return request.new_messages

    @property
    def starts_afresh(self) -> bool:
        """Whether its conversation carries no earlier reply."""
        return self._before() is None

    def _before(self) -> Stage | None:
        """The stage whose conversation this one continues."""
        request = self.request
        if request is None:
            return None
        earlier = (message for message in request.messages if isinstance(message, EarlierReply))
        return next((self._trial.stages[message.stage] for message in earlier), None)

    @property
    def prompt(self) -> str | None:
        """The text of the messages that were added since the stage before."""
        messages = self.messages
        return BETWEEN.join(message.content for message in messages) if messages else None

    def _delivery_events(self) -> list[DeliveryEvent]:
        return [self._trial.reader.read(entry, DeliveryEvent) for entry in self.delivered]

    @property
    def deliveries(self) -> tuple[Delivery, ...]:
        """Its tools' results, and what the environment delivered after it."""
        return tuple(map(Delivery.of, self._delivery_events()))

    @property
    def delivery(self) -> str | None:
        """The text of its tools' results, and of what the environment delivered after it."""
        return BETWEEN.join(delivery.text for delivery in self.deliveries) if self.delivered else None

    def part(self, name: str) -> str | None:
        """The text of one of PARTS, or None if the stage has none."""
        if name == "calls":
            return self._calls_text()
        text: str | None = getattr(self, name)
        return text

    def _calls_text(self) -> str | None:
        if len(self.answered) < 2 and not any(self.reply_to(attempt).calls for attempt in self.answered):
            return None
        return BETWEEN.join(text for turn in self.rounds for text in turn.call_texts()) or None

    def conversation(self) -> list[Json]:
        """All the messages of its first request, as they were sent."""
        chain = [self]
        while earlier := chain[-1]._before():
            chain.append(earlier)
        sent = []
        for request in filter(None, (stage.request for stage in reversed(chain))):
            for message in request.messages:
                if isinstance(message, Message):
                    sent.append(message.as_sent())
                    continue
                sent += self._trial.stages[message.stage]._exchange(message.sha256)
                if sent and not request.answers_calls and not self._trial.imported:
                    sent[-1].pop("tool_calls", None)  # format 1 left calls out of the next request
        return sent

    def transcript(self) -> list[Json]:
        """Its conversation, and then its own replies with the results between them."""
        return self.conversation() + self._exchange(None)

    def _exchange(self, hash_sent: str | None) -> list[Json]:
        """Its replies, with the results between them, as a later stage sends them back."""
        sent = []
        for attempt in self.answered:
            if attempt.round > 1 and attempt.request:
                request = self._trial.reader.read(attempt.request, RequestEvent)
                sent += [message.as_sent() for message in request.new_messages]
            reply = self.reply_to(attempt)
            sent.append(carried(reply, self._trial.design.send_reasoning, hash_sent).as_sent())
        return sent
