"""One class for each kind of event. docs/manual/records.md says what the fields mean.

Fields are written in the order in which they are declared, and that order is part of the format.
"""

import functools
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Literal, Self

from onrecord.base.jsonio import Json
from onrecord.store.messages import EarlierReply, Message, stored_message

_OPTIONAL = {"optional": True}  # marks a field that is left out of the line when it is None


@dataclass(slots=True, kw_only=True)
class Event:
    type: ClassVar[str]

    def as_stored(self) -> Json:
        stored: Json = {"type": self.type}
        for name, optional in self._fields().items():
            value = getattr(self, name)
            if value is not None or not optional:
                stored[name] = value
        return stored

    @classmethod
    def from_stored(cls, stored: Json) -> Self:
        return cls(**{name: stored[name] for name in cls._fields() if name in stored})

    @classmethod
    @functools.cache
    def _fields(cls) -> dict[str, bool]:
        """Each field's name, and whether it is optional."""
        return {member.name: "optional" in member.metadata for member in fields(cls)}


@dataclass(slots=True, kw_only=True)
class OpenEvent(Event):
    """The first line of a file."""

    type: ClassVar[str] = "open"
    at: str = ""
    format: int
    file: str
    shard: list[int]
    after: list[str]


@dataclass(slots=True, kw_only=True)
class FreezeEvent(Event):
    type: ClassVar[str] = "freeze"
    at: str = ""
    manifest: str
    code: str
    changes: list[str]
    reason: str
    data: dict[str, str] | None = field(default=None, metadata=_OPTIONAL)  # hashes of the Python's data files


@dataclass(slots=True, kw_only=True)
class CaveatEvent(Event):
    type: ClassVar[str] = "caveat"
    at: str = ""
    model: str
    message: str


@dataclass(slots=True, kw_only=True)
class OverrideEvent(Event):
    type: ClassVar[str] = "override"
    at: str = ""
    gate: str
    model: str
    reason: str


@dataclass(slots=True, kw_only=True)
class LabelsEvent(Event):
    """One coder's labels of one trial."""

    type: ClassVar[str] = "labels"
    at: str = ""
    target: str
    coding: str
    source: Literal["model", "code", "person"]
    by: str
    blind: bool | None
    file: Json
    # Each has `question`, `label`, `stage` and `text_sha256`, and may have `quote` and `comment`.
    labels: list[Json]


@dataclass(slots=True, kw_only=True)
class TrialEvent(Event):
    """Lists a trial that no design plans, such as an imported one."""

    type: ClassVar[str] = "trial"
    trial: str
    at: str = ""
    panel: str
    model: str
    repeat: int
    factors: Json
    source: Json | None = field(default=None, metadata=_OPTIONAL)


@dataclass(slots=True, kw_only=True)
class RequestEvent(Event):
    type: ClassVar[str] = "request"
    trial: str
    stage: str
    attempt: str = ""
    at: str = ""
    follows: str | None = None
    parent: str | None = None
    messages: tuple[Message | EarlierReply, ...] = ()
    conversation: str | None = field(default=None, metadata=_OPTIONAL)
    settings: Json = field(default_factory=dict)
    rule: Json | None = field(default=None, metadata=_OPTIONAL)
    prefix: Json | None = field(default=None, metadata=_OPTIONAL)
    sent_as: Json | None = field(default=None, metadata=_OPTIONAL)
    replica: int | None = field(default=None, metadata=_OPTIONAL)
    seat: str | None = field(default=None, metadata=_OPTIONAL)
    model: str | None = field(default=None, metadata=_OPTIONAL)  # the seat's, if it is not the trial's
    round: int | None = field(default=None, metadata=_OPTIONAL)  # from 2, as the first has no number
    tools: list[Json] | None = field(default=None, metadata=_OPTIONAL)  # as offered, in the first round

    @property
    def answers_calls(self) -> bool:
        """Whether it sends the result of a tool."""
        return any(message.call_id is not None for message in self.new_messages)

    @property
    def new_messages(self) -> tuple[Message, ...]:
        """The messages that it holds in full, which are those added since the reply before."""
        return tuple(message for message in self.messages if isinstance(message, Message))

    def as_stored(self) -> Json:
        return Event.as_stored(self) | {"messages": [message.as_stored() for message in self.messages]}

    @classmethod
    def from_stored(cls, stored: Json) -> Self:
        messages = tuple(map(stored_message, stored.get("messages", ())))
        return super(RequestEvent, cls).from_stored(stored | {"messages": messages})


@dataclass(slots=True, kw_only=True)
class ReplyEvent(Event):
    type: ClassVar[str] = "reply"
    trial: str
    stage: str
    attempt: str
    at: str = ""
    seconds: float | None = field(default=None, metadata=_OPTIONAL)
    raw: Json


@dataclass(slots=True, kw_only=True)
class FailureEvent(Event):
    """An attempt that got no reply or, without `attempt`, an episode that broke off."""

    type: ClassVar[str] = "failure"
    trial: str
    stage: str | None = field(default=None, metadata=_OPTIONAL)
    attempt: str | None = field(default=None, metadata=_OPTIONAL)
    at: str = ""
    seconds: float | None = field(default=None, metadata=_OPTIONAL)
    kind: str
    status: int | None = None
    message: str
    body: Any = None
    retry_in: float | None = None

    def as_stored(self) -> Json:
        stored = Event.as_stored(self)
        if self.attempt is None:
            del stored["status"], stored["body"], stored["retry_in"]
        return stored


@dataclass(slots=True, kw_only=True)
class DeliveryEvent(Event):
    type: ClassVar[str] = "delivery"
    trial: str
    stage: str | None = field(default=None, metadata=_OPTIONAL)
    at: str = ""
    follows: str | None = None
    index: int
    text: str
    charged: float
    data: Json
    call: int | None = field(default=None, metadata=_OPTIONAL)  # its place, from 0, in the reply it follows
    tool: str | None = field(default=None, metadata=_OPTIONAL)
    error: str | None = field(default=None, metadata=_OPTIONAL)
    state: Json | None = field(default=None, metadata=_OPTIONAL)  # format 2's copy of the tools' state
    patch: Json | None = field(default=None, metadata=_OPTIONAL)  # how the call changed the tools' state


@dataclass(slots=True, kw_only=True)
class EnvironmentEvent(Event):
    """A trial's environment changed the tools' state, or was entered again after the trial had begun."""

    type: ClassVar[str] = "environment"
    trial: str
    at: str = ""
    resumed: bool = False
    state: Json


@dataclass(slots=True, kw_only=True)
class NoteEvent(Event):
    type: ClassVar[str] = "note"
    trial: str
    stage: str | None = field(default=None, metadata=_OPTIONAL)
    at: str = ""
    follows: str | None = None
    index: int
    facts: Json


@dataclass(slots=True, kw_only=True)
class EndEvent(Event):
    type: ClassVar[str] = "end"
    trial: str
    at: str = ""


AnyEvent = (
    OpenEvent
    | FreezeEvent
    | CaveatEvent
    | OverrideEvent
    | LabelsEvent
    | TrialEvent
    | RequestEvent
    | ReplyEvent
    | FailureEvent
    | DeliveryEvent
    | EnvironmentEvent
    | NoteEvent
    | EndEvent
)


def reply_to(request: RequestEvent, raw: Json, seconds: float | None = None) -> ReplyEvent:
    return ReplyEvent(
        trial=request.trial,
        stage=request.stage,
        attempt=request.attempt,
        at=request.at,
        seconds=seconds,
        raw=raw,
    )
