"""Gets each question answered: every attempt is on record before it is sent."""

import dataclasses
import functools
import random
import secrets
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from msgspec.structs import replace

from onrecord.base.errors import UserError
from onrecord.base.jsonio import dumps
from onrecord.collect.endpoint import Endpoint
from onrecord.collect.keys import key_for
from onrecord.collect.play import Ending, Played, episode_failure, play
from onrecord.collect.replay import Exchange, Kept, Past, PendingRequest, Unanswered
from onrecord.design.code import Code
from onrecord.design.plan import Planned
from onrecord.design.schema import Design, Server
from onrecord.dialects.errors import Failure
from onrecord.dialects.servers import why_no_continuing
from onrecord.dialects.settings import sent_otherwise
from onrecord.store.events import Event, FailureEvent, RequestEvent, reply_to

Record = Callable[[Planned, list[Event], int], Awaitable[None]]
"""Journals events durably, given the size of the prompt if the last is a request. Raises Unanswered."""

T = TypeVar("T")
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 60.0
_KEY_IN_TRIAL = "a message, delivery or note holds an endpoint's key, which is never recorded. Take it out."


class Player:
    """Plays trials in this process. Under Ray each worker has one."""

    def __init__(self, design: Design, code: Code, keys: dict[str, str | None], concurrency: int) -> None:
        self._design = design
        self._code = code
        self._concurrency = concurrency
        self._has_keys = False
        self._endpoints: dict[str, Endpoint] = {}
        for alias, key in keys.items():
            self._connect(alias, key)

    def _connect(self, alias: str, key: str | None) -> None:
        self._has_keys |= bool(key)
        self._endpoints[alias] = Endpoint(self._design.models[alias], key, self._concurrency)

    async def close(self) -> None:
        for endpoint in self._endpoints.values():
            await endpoint.close()

    async def play(self, trial: Planned, past: Past, record: Record) -> Played:
        respond, keep = functools.partial(self._respond, record), functools.partial(self._keep, record, trial)
        played = await play(self._design, self._code, trial, past, respond, keep)
        if self._holds_key([event for event in played.events if not isinstance(event, FailureEvent)]):
            panel = self._design.panels[trial.condition.panel]
            failure = episode_failure(trial.id, panel, panel.stages, _KEY_IN_TRIAL)
            return Played(Ending.RAISED, [failure], _KEY_IN_TRIAL)
        events = [type(event).from_stored(self._scrub(event.as_stored())) for event in played.events]
        return dataclasses.replace(played, events=events, message=self._scrub(played.message))

    def _holds_key(self, events: list[Event]) -> bool:
        """Such a trial is failed, not scrubbed: its record would no longer match its replay."""
        if not self._has_keys:
            return False
        stored = [event.as_stored() for event in events]
        return dumps(self._scrub(stored)) != dumps(stored)

    def _scrub(self, value: T) -> T:
        for endpoint in self._endpoints.values():
            value = endpoint.without_key(value)
        return value

    async def _keep(self, record: Record, trial: Planned, result: Kept) -> Kept:
        """A tool may read a key by accident. The model then gets the same scrubbed text as the record."""
        result = type(result).from_stored(self._scrub(result.as_stored()))
        await record(trial, [result], 0)
        return result

    async def _respond(self, record: Record, question: PendingRequest) -> Exchange:
        if question.model not in self._endpoints:
            self._connect(question.model, key_for(question.model, self._design.models[question.model]))
        if self._holds_key([*question.before, question.request]):
            raise UserError(_KEY_IN_TRIAL)
        trial = question.trial
        endpoint = self._endpoints[question.model]
        prefix = question.request.prefix
        if prefix:
            if why := why_no_continuing(endpoint.model, prefix["channel"]):
                raise UserError(f"model {question.model} takes no prefill: {why}")
            prefix = {**prefix, "echoed": endpoint.server is Server.LLAMA_CPP}
        settings = question.request.settings
        body = endpoint.dialect.request(endpoint.model, question.messages, settings, prefix, question.tools)
        translated = sent_otherwise(body, settings)
        planned = replace(question.request, prefix=prefix, sent_as=translated or None)
        before, size = question.before, question.size
        for tries in range(self._design.retries + 1):
            replica = (replica_for(trial, len(endpoint.urls)) + tries) % len(endpoint.urls)
            request = replace(planned, attempt=secrets.token_hex(6), replica=replica + 1)
            await record(trial, [*before, request], size)
            before = []
            started = time.monotonic()
            try:
                raw = await endpoint.send(body, replica, prefix is not None)
            except Failure as failure:
                again = failure.worth_retrying and tries < self._design.retries
                wait = _wait(failure, tries) if again else None
                await record(trial, [_failure_event(request, failure, started, wait)], 0)
                if again:
                    continue
                break
            reply = reply_to(request, raw, round(time.monotonic() - started, 3))
            await record(trial, [reply], 0)
            return request, reply
        raise Unanswered


def replica_for(trial: Planned, count: int) -> int:
    """A condition's repeats take the replicas in turn, so no condition is tied to one machine."""
    if count == 1:
        return 0
    return (random.Random(repr(trial.condition.factors)).randrange(count) + trial.repeat) % count


def _wait(failure: Failure, tries: int) -> float:
    if failure.retry_after is not None:
        return failure.retry_after
    return round(min(_LONGEST_WAIT, _FIRST_WAIT * 2.0 ** min(tries, 10)) * random.uniform(0.5, 1), 3)


def _failure_event(
    request: RequestEvent, failure: Failure, started: float, wait: float | None
) -> FailureEvent:
    return FailureEvent(
        trial=request.trial,
        stage=request.stage,
        attempt=request.attempt,
        seconds=round(time.monotonic() - started, 3),
        kind=failure.kind,
        status=failure.status,
        message=failure.message,
        body=failure.body,
        retry_in=wait,
    )
