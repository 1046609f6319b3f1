"""The one place through which a run's events pass: it admits requests, journals, and counts."""

import asyncio
import contextlib
import re
from collections import Counter
from dataclasses import dataclass, field

from onrecord.base.jsonio import Json
from onrecord.collect.calls import TOOL_FAULTS
from onrecord.collect.replay import Unanswered
from onrecord.collect.spending import cost_of, expected_tokens
from onrecord.collect.throttle import FOREVER, Throttle, Ticket
from onrecord.design.plan import Planned
from onrecord.design.schema import Design
from onrecord.dialects.errors import FATAL, Kind
from onrecord.dialects.replies import read_reply
from onrecord.score.usage import Usage
from onrecord.store.events import DeliveryEvent, Event, FailureEvent, ReplyEvent, RequestEvent
from onrecord.store.lines import now
from onrecord.store.writer import Writer

_ALIKE = 5  # rejections with one cause, before any reply, that stop a run


@dataclass
class Progress:
    total: int = 0
    done: int = 0
    failed: int = 0
    attempts: int = 0
    tokens: int = 0
    spent: float = 0.0
    usage: dict[str, Usage] = field(default_factory=dict)  # by model, earlier runs included
    failures: Counter[str] = field(default_factory=Counter)
    tool_faults: Counter[tuple[str, str]] = field(default_factory=Counter)  # by tool and error
    stopped: str | None = None  # why the run ended early


class Recorder:
    def __init__(self, design: Design, writer: Writer, concurrency: int, progress: Progress) -> None:
        self._design, self._writer, self.progress = design, writer, progress
        self._throttles = {alias: Throttle(model, concurrency) for alias, model in design.models.items()}
        self._tickets: dict[str, Ticket] = {}  # by trial, which has one request in flight at most
        self._asked: dict[str, str] = {}  # the model of each trial's latest request, which may be a seat's
        self.gave_up: set[str] = set()  # trials whose last attempt failed
        self.failed_before: set[str] = set()  # trials that an earlier run left failed
        self._replied: set[str] = set()  # models that have replied in this run
        self._rejections: Counter[tuple[str, str]] = Counter()  # by model and cause
        self._stopping = asyncio.Event()
        self._changed = asyncio.Event()

    def stop(self, why: str) -> None:
        """Sends nothing more. Requests in flight finish, and their replies are kept."""
        self.progress.stopped = self.progress.stopped or why
        self._stopping.set()
        self._wake()

    def _wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def record(self, trial: Planned, events: list[Event], size: int) -> None:
        last = events[-1]
        if isinstance(last, RequestEvent):
            await self._admit(trial, size, last)
        self.append(events)
        if isinstance(last, ReplyEvent):
            self._answered(trial, last.raw)
        elif isinstance(last, FailureEvent):
            self._failed(trial, last)
        elif isinstance(last, DeliveryEvent) and last.error in TOOL_FAULTS:
            self.progress.tool_faults[last.tool or "", last.error] += 1
        try:
            await self._writer.durable()
        except OSError as error:
            raise self._cannot_write(error) from None
        if isinstance(last, FailureEvent) and last.retry_in:
            await _first_of(self._stopping, last.retry_in)

    def append(self, events: list[Event]) -> None:
        try:
            for event in events:
                event.at = now()
                self._writer.append(event)
        except OSError as error:
            raise self._cannot_write(error) from None

    def _cannot_write(self, error: OSError) -> Unanswered:
        self.stop(f"the journal cannot be written ({error.strerror}). Free some space and run again")
        return Unanswered()

    async def _admit(self, trial: Planned, size: int, request: RequestEvent) -> None:
        self.release(trial)  # its last request may have been lost with a worker
        alias = self._asked[trial.id] = request.model or trial.model
        throttle, budget = self._throttles[alias], self._design.budget
        tokens_in, tokens_out = expected_tokens(size, request.settings)
        cost = cost_of(self._design.models[alias], tokens_in, tokens_out)
        while not self.progress.stopped:
            delay = throttle.delay(tokens_in + tokens_out)
            if budget and self.progress.spent + sum(t.cost for t in self._tickets.values()) + cost > budget:
                delay = FOREVER
                if not self._tickets:
                    self.stop(
                        f"the next request could pass the budget of {budget:g} "
                        f"({self.progress.spent:.4g} spent). Raise `budget` to go on"
                    )
                    break
            if not delay:
                self._tickets[trial.id] = throttle.admit(tokens_in + tokens_out, cost)
                self.progress.attempts += 1
                return
            await _first_of(self._changed, delay)
        raise Unanswered

    def _answered(self, trial: Planned, raw: Json) -> None:
        reply, ticket = read_reply(raw), self._tickets.pop(trial.id)
        self.gave_up.discard(trial.id)
        self._replied.add(self._asked[trial.id])
        tokens = reply.tokens_in + reply.tokens_out
        self._throttles[self._asked[trial.id]].answered(ticket, tokens)
        model = self._design.models[self._asked[trial.id]]
        self.progress.tokens += tokens
        cost = cost_of(model, reply.tokens_in, reply.tokens_out, reply.tokens_cached)
        self.progress.spent += cost if tokens else ticket.cost
        self.progress.usage.setdefault(self._asked[trial.id], Usage()).add(reply)
        self._wake()

    def _failed(self, trial: Planned, event: FailureEvent) -> None:
        kind, wait = Kind(event.kind), event.retry_in
        self.release(trial, kind is Kind.RATE_LIMIT, wait or 0)
        self.gave_up.add(trial.id)
        if wait is None:
            self.progress.failures[event.message] += 1
        if kind in FATAL:
            self.stop(f"model {self._asked[trial.id]}: {event.message.rstrip('.')}. That is, {FATAL[kind]}")
        elif kind is Kind.UNREACHABLE and wait is None:
            self.stop(f"model {self._asked[trial.id]}: {event.message}. See that it is running")
        elif kind in (Kind.REJECTED, Kind.TOO_LARGE) and wait is None and trial.id not in self.failed_before:
            self._rejected(self._asked[trial.id], event.message)

    def _rejected(self, alias: str, message: str) -> None:
        """A trial that failed before is not counted, or a few bad prompts would stop every later run."""
        cause = alias, re.sub(r"\S*\d\S*", "", message)  # without counts, times and request ids
        self._rejections[cause] += 1
        if self._rejections[cause] >= _ALIKE and alias not in self._replied:
            self.stop(
                f"model {alias}: its first {_ALIKE} requests were rejected alike. {message.rstrip('.')}"
            )

    def release(self, trial: Planned, rate_limited: bool = False, wait: float = 0) -> None:
        """Frees the place of a request that will get no reply."""
        if ticket := self._tickets.pop(trial.id, None):
            self._throttles[self._asked[trial.id]].failed(ticket, rate_limited, wait)
            self._wake()


async def _first_of(event: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(None if seconds == FOREVER else seconds):
            await event.wait()
