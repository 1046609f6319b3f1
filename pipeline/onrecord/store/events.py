"""One class for each kind of event. docs/manual/records.md says what the fields mean.

A line holds the fields in `_LEADING`, and then the others as they are declared. That order is part of the
format. A field that is None is left out, unless it is in `_NULLABLE`.
"""

import functools
from typing import Any, ClassVar, Literal, Self

import msgspec

from onrecord.base.jsonio import Json
from onrecord.store.messages import EarlierReply, Message, stored_message

_LEADING = ("trial", "stage", "attempt", "at")
_NULLABLE = frozenset(("blind", "follows", "parent", "status", "body", "retry_in"))


class Event(msgspec.Struct, kw_only=True):
    """A line of the journal. Its `type` comes from the name of its class: a ReplyEvent's is "reply"."""

    type: ClassVar[str]
    at: str = ""

    def __init_subclass__(cls) -> None:
        cls.type = cls.__name__.removesuffix("Event").lower()

    def as_stored(self) -> Json:
        stored: Json = {"type": self.type}
        for name in self._field_order():
            if (value := getattr(self, name)) is not None or name in _NULLABLE:
                stored[name] = value
        return stored

    @classmethod
    def from_stored(cls, stored: Json) -> Self:
        return cls(**{name: stored[name] for name in cls.__struct_fields__ if name in stored})

    @classmethod
    @functools.cache
    def _field_order(cls) -> list[str]:
        leading = [name for name in _LEADING if name in cls.__struct_fields__]
        return leading + [name for name in cls.__struct_fields__ if name not in leading]


class OpenEvent(Event, kw_only=True):
    """The first line of a file."""

    format: int
    file: str
    shard: list[int]
    after: list[str]


class FreezeEvent(Event, kw_only=True):
    manifest: str
    code: str
    changes: list[str]
    reason: str
    data: dict[str, str] | None = None  # hashes of the Python's data files


class CaveatEvent(Event, kw_only=True):
    model: str
    message: str


class OverrideEvent(Event, kw_only=True):
    gate: str
    model: str
    reason: str


class LabelsEvent(Event, kw_only=True):
    """One coder's labels of one trial."""

    target: str
    coding: str
    source: Literal["model", "code", "person"]
    by: str
    blind: bool | None
    file: Json
    # Each has `question`, `label`, `stage` and `text_sha256`, and may have `quote` and `comment`.
    labels: list[Json]


class TrialEvent(Event, kw_only=True):
    """Lists a trial that no design plans, such as an imported one."""

    trial: str
    panel: str
    model: str
    repeat: int
    factors: Json
    source: Json | None = None


class RequestEvent(Event, kw_only=True):
    trial: str
    stage: str
    attempt: str = ""
    follows: str | None = None
    parent: str | None = None
    messages: tuple[Message | EarlierReply, ...] = ()
    conversation: str | None = None
    settings: Json = msgspec.field(default_factory=dict)
    rule: Json | None = None
    prefix: Json | None = None
    sent_as: Json | None = None
    replica: int | None = None
    seat: str | None = None
    model: str | None = None  # the seat's, if it is not the trial's
    round: int | None = None  # from 2, as the first has no number
    tools: list[Json] | None = None  # as offered, in the first round

    @property
    def answers_calls(self) -> bool:
        """Whether it sends the result of a tool."""
        return any(message.call_id is not None for message in self.new_messages)

    @property
    def new_messages(self) -> tuple[Message, ...]:
        """The messages that it holds in full, which are those added since the reply before."""
        return tuple(message for message in self.messages if isinstance(message, Message))

    def as_stored(self) -> Json:
        return super().as_stored() | {"messages": [message.as_stored() for message in self.messages]}

    @classmethod
    def from_stored(cls, stored: Json) -> Self:
        messages = tuple(map(stored_message, stored.get("messages", ())))
        return super().from_stored(stored | {"messages": messages})


class ReplyEvent(Event, kw_only=True):
    trial: str
    stage: str
    attempt: str
    seconds: float | None = None
    raw: Json


class FailureEvent(Event, kw_only=True):
    """An attempt that got no reply or, without `attempt`, an episode that broke off."""

    trial: str
    stage: str | None = None
    attempt: str | None = None
    seconds: float | None = None
    kind: str
    status: int | None = None
    message: str
    body: Any = None
    retry_in: float | None = None

    def as_stored(self) -> Json:
        stored = super().as_stored()
        if self.attempt is None:
            del stored["status"], stored["body"], stored["retry_in"]
        return stored


class DeliveryEvent(Event, kw_only=True):
    trial: str
    stage: str | None = None
    follows: str | None = None
    index: int
    text: str
    charged: float
    data: Json
    call: int | None = None  # its place, from 0, in the reply it follows
    tool: str | None = None
    error: str | None = None
    state: Json | None = None  # format 2's copy of the tools' state
    patch: Json | None = None  # how the call changed the tools' state


class EnvironmentEvent(Event, kw_only=True):
    """A trial's environment changed the tools' state, or was entered again after the trial had begun."""

    trial: str
    resumed: bool = False
    state: Json


class NoteEvent(Event, kw_only=True):
    trial: str
    stage: str | None = None
    follows: str | None = None
    index: int
    facts: Json


class EndEvent(Event, kw_only=True):
    trial: str


def reply_to(request: RequestEvent, raw: Json, seconds: float | None = None) -> ReplyEvent:
    """Makes the event of a request's reply."""
    trial, stage, attempt = request.trial, request.stage, request.attempt
    return ReplyEvent(trial=trial, stage=stage, attempt=attempt, at=request.at, seconds=seconds, raw=raw)
