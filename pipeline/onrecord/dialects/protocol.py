"""What each API's module provides, and what it reads from a reply."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from onrecord.base.jsonio import Json
from onrecord.design.schema import Model, Server
from onrecord.dialects.errors import Failure, from_error_object
from onrecord.store.messages import Message, ProviderTurn, ToolCall, ToolSpec

Tools = tuple[ToolSpec, ...]
CUT_OFF = frozenset(
    {
        *("length", "max_tokens", "max_output_tokens", "model_length", "repetition"),
        *("model_context_window_exceeded", "pause_turn"),
    }
)


class TokenLogprob(NamedTuple):
    token: str
    logprob: float
    top: dict[str, float]  # the likeliest tokens in its place, if `top_logprobs` asked for them


@dataclass(slots=True)  # not frozen, which would take five times as long to make
class Reply:
    """One reply. A dialect reads its text and its ending, and `read_reply` fills in the rest."""

    tokens_in: int = 0
    tokens_out: int = 0
    tokens_cached: int = 0  # of `tokens_in`, those that the server read from its cache
    content: str = ""  # as it came, before any reasoning was taken out
    answer: str = ""
    reasoning: str | None = None
    channel: str | None = None  # where the reasoning was: a key of the message, "tags", "field" or "summary"
    thought: bool = False  # whether the server says that the model reasoned, though it may not show how
    commentary: str | None = None  # said before the answer, and marked as no part of it
    refusal: str | None = None  # the model's own, where the API has a field for it
    blocked: str | None = None  # the cause that the provider gave, if its filter or policy stopped the reply
    fault: str | None = None  # why it cannot be taken as an answer, whatever its text says
    finish: str | None = None
    model: str | None = None
    calls: tuple[ToolCall, ...] = ()
    turn: ProviderTurn | None = None
    whole_answer: str | None = None  # of a continuation: the supplied start and the generated rest
    stored_logprobs: Sequence[Json] = ()

    @property
    def tool_calls(self) -> tuple[Json, ...]:
        """The calls in the shape of a chat message's."""
        if self.turn and self.turn.api == "chat":
            return tuple(self.turn.items[0].get("tool_calls") or ())
        return tuple(call.as_sent() for call in self.calls)

    @property
    def logprobs(self) -> tuple[TokenLogprob, ...]:
        tokens = []
        for entry in self.stored_logprobs:
            # Two tokens can be written alike. The likelier comes first, and is the one kept.
            top: dict[str, float] = {}
            for other in entry.get("top_logprobs") or ():
                top.setdefault(other["token"], other["logprob"])
            tokens.append(TokenLogprob(entry["token"], entry["logprob"], top))
        return tuple(tokens)


class Joiner(ABC):
    """Puts one stream's events together in the shape that the reply would have had unstreamed."""

    finished = False  # whether the reply itself is whole, though its token counts may still be to come
    failed = False  # whether the stream reported an error

    @abstractmethod
    def take(self, event: Json) -> None: ...

    @abstractmethod
    def joined(self) -> Json:
        """Gives the reply, or as much of it as has come."""

    def received(self) -> Json:
        """Gives all that came, to be kept with a failure."""
        return self.joined()


class Dialect(ABC):
    """One API. What differs between the servers that speak it is in servers.py."""

    path: str  # under a server's address
    joiner: Callable[[], Joiner]

    def url(self, server: Server, base_url: str, continuing: bool) -> str:
        if server is Server.DEEPSEEK and continuing:
            base_url = base_url.removesuffix("/v1").removesuffix("/beta") + "/beta"
        elif server is Server.AZURE and urlsplit(base_url).path in ("", "/openai"):  # as its portal shows it
            base_url = base_url.removesuffix("/openai") + "/openai/v1"
        return base_url + self.path

    def headers(self, server: Server, key: str) -> dict[str, str]:
        """Gives the headers that carry the key, and any other that the API asks for."""
        headers = {"Authorization": f"Bearer {key}"}
        if server is Server.AZURE and not key.startswith("eyJ"):  # a key, and not an Entra ID token
            headers["api-key"] = key
        return headers

    @abstractmethod
    def request(
        self, model: Model, messages: Sequence[Message], settings: Json, prefix: Json | None, tools: Tools
    ) -> Json:
        """Makes the body to send. `prefix` is the start of the model's turn, if it is to be continued."""

    @abstractmethod
    def read(self, body: Json) -> Reply:
        """Reads a reply. A body of another shape raises LookupError, TypeError or AttributeError."""

    def failure_in(self, body: Json) -> Failure | None:
        """Finds the error that a body holds, though it came with HTTP 200."""
        return from_error_object(body["error"], body) if body.get("error") else None


def text_or_empty(value: Any) -> str:
    return value if isinstance(value, str) else ""


def fault_of(unknown_finish: str | None, unknown_kinds: Iterable[Any], is_commentary: bool) -> str | None:
    """Says why a reply cannot be taken as an answer, if there is a reason."""
    if unknown_finish:
        return f"the reply ended for a reason that is not known ({unknown_finish})"
    if is_commentary:
        return "the reply holds commentary and no final answer"
    names = ", ".join(dict.fromkeys(map(str, unknown_kinds)))
    return f"the reply holds content of a type that is not known ({names})" if names else None
