"""What each API's module provides, and what it reads from a reply."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from onrecord.base.jsonio import Json
from onrecord.design.schema import Model, Server
from onrecord.dialects.errors import Failure, parsed_body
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
    """One reply. A dialect fills in what its API states, and `read_reply` then sets the answer apart."""

    tokens_in: int
    tokens_out: int
    tokens_cached: int  # of `tokens_in`, those that the server read from its cache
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


class Joiner(Protocol):
    """Puts one stream's events together in the shape that the reply would have had unstreamed."""

    @property
    def finished(self) -> bool:
        """Whether the reply itself is whole, though its token counts may still be to come."""

    @property
    def failed(self) -> bool:
        """Whether the stream reported an error."""

    def take(self, event: Json) -> None: ...

    def joined(self) -> Json:
        """The reply, or as much of it as has come."""

    def received(self) -> Json:
        """All that came, to be kept with a failure."""
        return self.joined()


class Dialect(Protocol):
    """One API. What differs between the servers that speak it is in servers.py."""

    def url(self, server: Server, base_url: str, continuing: bool) -> str: ...

    def headers(self, server: Server, key: str) -> dict[str, str]:
        """The headers that carry the key, and any other that the API asks for."""

    def request(
        self, model: Model, messages: Sequence[Message], settings: Json, prefix: Json | None, tools: Tools
    ) -> Json:
        """The body to send. `prefix` is the start of the model's turn, if it is to be continued."""

    def read(self, body: Json) -> Reply:
        """Raises LookupError, TypeError or AttributeError if the body has another shape."""

    def joiner(self) -> Joiner: ...

    def failure_in(self, body: Json) -> Failure | None:
        """The error that a body holds, though it came with HTTP 200."""


def text_or_empty(value: Any) -> str:
    return value if isinstance(value, str) else ""


def bearer(server: Server, key: str) -> dict[str, str]:
    headers = {"Authorization": f"Bearer {key}"}
    if server is Server.AZURE and not key.startswith("eyJ"):  # a key, and not an Entra ID token
        headers["api-key"] = key
    return headers


def call_of(identifier: Any, name: Any, arguments: Any) -> ToolCall:
    """Some servers parse a call's arguments themselves, and then there is no other text of them."""
    if arguments is not None and not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False)
    return ToolCall(text_or_empty(identifier), text_or_empty(name), arguments or "")


def arguments_of(text: str) -> Json | None:
    """A call's arguments, if they are a JSON object."""
    parsed = parsed_body(text.strip() or "{}")
    return parsed if isinstance(parsed, dict) else None


def acceptable_arguments(text: str) -> Json:
    """Most servers parse a history's calls again, and reject it whole if one of them is malformed."""
    parsed = arguments_of(text)
    return {"malformed_arguments": text} if parsed is None else parsed


def uses_tools(messages: Sequence[Message], tools: Tools) -> bool:
    """In such a conversation servers want each of the model's turns back whole, reasoning included."""
    return bool(tools) or any(message.calls for message in messages)


def own_items(message: Message, api: str) -> tuple[Json, ...]:
    """What this API itself wrote of a message. Nothing, if someone else wrote it."""
    return message.turn.items if message.turn and message.turn.api == api else ()


def filled(item: Json) -> Json:
    """Servers write empty fields, such as `tool_calls: []`, that they reject in a request."""
    return {key: value for key, value in item.items() if value not in (None, [])}


def unknown_content(kinds: Iterable[Any]) -> str | None:
    """The fault of a reply that holds content of these kinds, which cannot be read."""
    names = ", ".join(dict.fromkeys(map(str, kinds)))
    return f"the reply holds content of a type that is not known ({names})" if names else None


def unknown_finish(finish: str | None) -> str:
    return f"the reply ended for a reason that is not known ({finish})"


def token_counts(body: Json) -> tuple[int, int, int]:
    """A reply's input, output and cached tokens, or zeros where the server gave none."""
    counts = _counts(body)
    cached = counts.get("cached_tokens") or counts.get("prompt_cache_hit_tokens", 0)
    if "prompt_tokens" in counts:
        # xAI and Gemini leave reasoning out of completion_tokens, but count it in the total.
        beyond_prompt = counts.get("total_tokens", 0) - counts["prompt_tokens"]
        return counts["prompt_tokens"], max(counts.get("completion_tokens", 0), beyond_prompt), cached
    # Anthropic counts what it wrote to its cache, and what it read there, apart from the input.
    written, read = (counts.get(f"cache_{how}_input_tokens", 0) for how in ("creation", "read"))
    output = counts.get("completion_tokens", counts.get("output_tokens", 0))
    return counts.get("input_tokens", 0) + written + read, output, cached + read


def counts_reasoning(body: Json) -> bool:
    """Whether a reply's usage says that tokens went on reasoning."""
    return bool(_counts(body).get("reasoning_tokens"))


def _counts(body: Json) -> dict[str, int]:
    """The numbers in a reply's usage, with those in its details."""
    usage = body.get("usage")
    if not isinstance(usage, dict):
        return {}
    levels = [*(details for details in usage.values() if isinstance(details, dict)), usage]
    return {key: value for level in levels for key, value in level.items() if isinstance(value, int)}
