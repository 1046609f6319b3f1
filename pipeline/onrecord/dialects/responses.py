"""OpenAI's Responses API."""

import re
from collections.abc import Sequence
from dataclasses import asdict

from onrecord.base.jsonio import Json
from onrecord.design.schema import Model
from onrecord.dialects.chat import ChatJoiner
from onrecord.dialects.errors import Failure, gave_up
from onrecord.dialects.protocol import CUT_OFF, Dialect, Reply, Tools, fault_of, text_or_empty
from onrecord.dialects.settings import translated
from onrecord.dialects.turns import call_of, own_items, uses_tools
from onrecord.store.messages import Message, ProviderTurn

_UNFINISHED = ("failed", "cancelled", "in_progress", "queued")
# Beside its own three, the items of tools that the server runs by itself.
_ITEM_TYPES = re.compile(
    r"message|reasoning|function_call|(?:web_search|file_search|code_interpreter|mcp)_call|mcp_list_tools"
)
_PART_TYPES = ("output_text", "refusal", "reasoning_text", "summary_text")
_FINAL_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_DELTA_EVENTS = {
    "response.output_text.delta": "content",
    "response.reasoning_summary_text.delta": "reasoning",
    "response.reasoning_text.delta": "reasoning",
    "response.refusal.delta": "refusal",
}


class _ResponsesJoiner(ChatJoiner):
    """Waits for the last event, which holds the whole response, and joins the pieces in case none comes."""

    _response: Json | None = None

    def take(self, event: Json) -> None:
        kind = event.get("type", "")
        if kind in _FINAL_EVENTS:
            self._response = event["response"]
        elif kind in _DELTA_EVENTS:
            super().take({"choices": [{"delta": {_DELTA_EVENTS[kind]: event["delta"]}}]})
        else:
            super().take(event)
        self.finished = self._response is not None

    def joined(self) -> Json:
        return self._response or super().joined()

    def received(self) -> Json:
        return super().joined() | ({"response": self._response} if self.finished else {})


class Responses(Dialect):
    path, joiner = "/responses", _ResponsesJoiner

    def request(
        self, model: Model, messages: Sequence[Message], settings: Json, prefix: Json | None, tools: Tools
    ) -> Json:
        body: Json = {"store": False, "model": model.name} | translated(model, settings)
        if model.stream:
            body["stream"] = True
        whole = uses_tools(messages, tools)
        body["input"] = [item for message in messages for item in _items(message, whole)]
        if tools:
            body["tools"] = [{"type": "function", **asdict(tool), "strict": False} for tool in tools]
        if whole:  # nothing is stored on the server, so reasoning can go back only in this form
            _include(body, "reasoning.encrypted_content")
        if body.pop("logprobs", None):
            _include(body, "message.output_text.logprobs")
        if isinstance(choice := body.get("tool_choice"), dict) and "function" in choice:
            body["tool_choice"] = {"type": "function", **choice["function"]}
        if wanted := body.pop("response_format", None):
            shape = {"type": wanted["type"], **wanted.get("json_schema", {})}
            body["text"] = {**body.get("text", {}), "format": shape}
        if effort := body.pop("reasoning_effort", None):
            body["reasoning"] = {"effort": effort, **body.get("reasoning", {})}
        return body

    def read(self, body: Json) -> Reply:
        items, finish = body["output"], _finish(body)
        calls = tuple(
            call_of(item.get("call_id"), item.get("name"), item.get("arguments"))
            for item in items
            if item.get("type") == "function_call"
        )
        # Beside calls there is no answer yet, and the commentary is all that the model says.
        asides = [] if calls else [item for item in items if item.get("phase") == "commentary"]
        spoken = [item for item in items if item not in asides]
        reasoning, channel = _text(items, "reasoning_text", "\n\n"), "reasoning"
        if not reasoning:
            reasoning, channel = _text(items, "summary_text", "\n\n"), "summary"
        unknown = [item["type"] for item in items if not _ITEM_TYPES.fullmatch(item.get("type", "message"))]
        unknown += [part.get("type") for part in _parts(items) if part.get("type") not in _PART_TYPES]
        content, is_known = _text(spoken, "output_text"), finish in ("stop", "content_filter", *CUT_OFF)
        return Reply(
            content=content,
            reasoning=reasoning or None,
            channel=channel if reasoning else None,
            commentary=_text(asides, "output_text", "\n\n") or None,
            refusal=_text(items, "refusal") or None,
            blocked=finish if finish == "content_filter" else None,
            fault=fault_of(None if is_known else finish, unknown, bool(asides) and not content),
            finish=finish,
            calls=calls,
            turn=ProviderTurn("responses", tuple(items)),
            stored_logprobs=[token for part in _parts(spoken) for token in part.get("logprobs") or ()],
        )

    def failure_in(self, body: Json) -> Failure | None:
        if body.get("status") in _UNFINISHED and not body.get("error"):
            return gave_up(body["status"], body)
        return super().failure_in(body)


def is_response(body: Json) -> bool:
    return isinstance(body.get("output"), list) and (body.get("object") == "response" or "status" in body)


def _include(body: Json, name: str) -> None:
    body["include"] = list(dict.fromkeys([*body.get("include", ()), name]))


def _parts(items: Sequence[Json]) -> list[Json]:
    return [part for item in items for key in ("content", "summary") for part in item.get(key) or ()]


def _text(items: Sequence[Json], kind: str, between: str = "") -> str:
    parts = (part for part in _parts(items) if part.get("type") == kind)
    return between.join(text_or_empty(part.get("text") or part.get("refusal")) for part in parts)


def _phased(items: Sequence[Json]) -> list[Json]:
    """Lists a turn's messages, if they all say whether they were commentary or the answer."""
    messages = [
        {"role": "assistant", "content": _text([item], "output_text"), "phase": item.get("phase")}
        for item in items
        if item.get("type") == "message"
    ]
    return messages if all(message["phase"] and message["content"] for message in messages) else []


def _items(message: Message, whole: bool) -> list[Json]:
    if whole and (own := own_items(message, "responses")):
        return list(own)
    if not message.calls and (phased := _phased(own_items(message, "responses"))):
        return phased
    if message.call_id is not None:
        return [{"type": "function_call_output", "call_id": message.call_id, "output": message.content}]
    calls = [
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
        for call in message.calls
    ]
    if calls and not message.content:
        return calls
    return [{"role": message.role, "content": message.content}, *calls]


def _finish(body: Json) -> str:
    status = text_or_empty(body.get("status"))
    if status != "incomplete":
        return "stop" if status in ("", "completed") else status
    reason = text_or_empty((body.get("incomplete_details") or {}).get("reason"))
    # Whatever the reason, an incomplete reply must not be parsed as if it were whole.
    return reason if reason in CUT_OFF or reason == "content_filter" else "length"
