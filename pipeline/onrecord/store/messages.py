"""The messages of a conversation, as requests hold them."""

from dataclasses import asdict, dataclass
from enum import StrEnum

from onrecord.base.jsonio import Json


class Origin(StrEnum):
    """Who wrote a message."""

    PROMPT = "prompt"
    SUPPLIED = "supplied"  # by the researcher, in the model's voice
    ENVIRONMENT = "environment"
    GENERATED = "generated"


@dataclass(frozen=True, slots=True)
class ToolSpec:
    """A tool that a model is offered, in no provider's shape."""

    name: str
    description: str
    parameters: Json  # the JSON schema of its arguments


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str  # empty where the server or the imported file gave none
    name: str
    arguments: str  # the text that came, which need not be well-formed JSON

    def as_sent(self) -> Json:
        function = {"name": self.name, "arguments": self.arguments}
        return {"id": self.id, "type": "function", "function": function}


@dataclass(frozen=True, slots=True)
class ProviderTurn:
    """A model's turn as its provider wrote it, with its reasoning and signatures."""

    api: str
    items: tuple[Json, ...]  # one chat message, a response's output items, or a message's blocks


@dataclass(frozen=True, slots=True)
class Message:
    role: str
    content: str
    origin: Origin
    turn: ProviderTurn | None = None  # never stored, since it is read again from the reply
    calls: tuple[ToolCall, ...] = ()
    call_id: str | None = None  # of the call that this message, of role "tool", answers
    reasoning: Json | None = None  # under its key, where the panel sends reasoning back
    offered: tuple[ToolSpec, ...] = ()  # the tools on offer when the model wrote it. Never stored

    def as_sent(self) -> Json:
        """The message in the shape of a plain chat, which is what a conversation's hash covers."""
        sent: Json = {"role": self.role, "content": self.content, **(self.reasoning or {})}
        if self.calls:
            sent["tool_calls"] = [call.as_sent() for call in self.calls]
        if self.call_id is not None:
            sent["tool_call_id"] = self.call_id
        return sent

    def as_stored(self) -> Json:
        stored: Json = {"role": self.role, "content": self.content, "origin": self.origin.value}
        if self.calls:
            stored["calls"] = [asdict(call) for call in self.calls]
        if self.call_id is not None:
            stored["call_id"] = self.call_id
        return stored


@dataclass(frozen=True, slots=True)
class EarlierReply:
    """Stands for a reply that is on record, so that a long conversation's journal grows linearly."""

    stage: str
    sha256: str | None  # of its text

    def as_stored(self) -> Json:
        return {"role": "assistant", "origin": "generated", "stage": self.stage, "sha256": self.sha256}


def stored_message(stored: Json) -> Message | EarlierReply:
    if "stage" in stored:
        return EarlierReply(stored["stage"], stored.get("sha256"))
    calls = tuple(ToolCall(**call) for call in stored["calls"]) if "calls" in stored else ()
    return Message(
        stored["role"],
        stored["content"],
        Origin(stored["origin"]),
        calls=calls,
        call_id=stored.get("call_id"),
    )
