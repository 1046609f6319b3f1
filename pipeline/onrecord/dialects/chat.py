"""The Chat Completions API, which most servers speak."""

import copy
import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from onrecord.base.jsonio import Json
from onrecord.design.schema import Model, Server
from onrecord.dialects.errors import Failure, from_error_object, gave_up
from onrecord.dialects.pieces import Pieces
from onrecord.dialects.protocol import (
    CUT_OFF,
    Joiner,
    Reply,
    Tools,
    acceptable_arguments,
    arguments_of,
    bearer,
    call_of,
    counts_reasoning,
    filled,
    own_items,
    text_or_empty,
    token_counts,
    unknown_content,
    unknown_finish,
    uses_tools,
)
from onrecord.dialects.servers import root_of, server_of
from onrecord.dialects.settings import translated
from onrecord.store.messages import Message, ProviderTurn, ToolCall

_SERVER_GAVE_UP = ("error", "abort", "insufficient_system_resource")
_WHOLE = re.compile(
    r"(?:finish_?reason[._])?(?:stop(?:ped|_sequence)?|end(?:_turn|oftext)?|eos(?:_token)?|completed?"
    r"|finished(?:_successfully)?|tool_(?:calls?|use)|function_call)",
    re.IGNORECASE,
)
# What logs and tables write for a whole reply, or where they did not keep the reason.
_WHOLE_IN_LOGS = ("done", "ok", "success", "normal", "unknown", "none", "null", "nan", "n/a")
_FILTERED = re.compile(
    r"content_filter|refusal|safety|recitation|prohibited_content|blocklist|spii|sensitive|guardrail",
    re.IGNORECASE,
)
_FOREIGN_SIGNATURE = "skip_thought_signature_validator"  # what Gemini asks for on a call that it did not make
_PART_TYPES = (None, "text", "output_text", "thinking", "reference")


class ChatCompletions:
    def url(self, server: Server, base_url: str, continuing: bool) -> str:
        if continuing and server is Server.DEEPSEEK:
            base_url = base_url.removesuffix("/v1").removesuffix("/beta") + "/beta"
        return f"{root_of(server, base_url)}/chat/completions"

    def headers(self, server: Server, key: str) -> dict[str, str]:
        return bearer(server, key)

    def request(
        self, model: Model, messages: Sequence[Message], settings: Json, prefix: Json | None, tools: Tools
    ) -> Json:
        server, with_tools = server_of(model), uses_tools(messages, tools)
        sent = []
        for message in messages:
            # Mistral takes reasoning back only as it gave it: as a part of the content.
            whole = with_tools or (message.reasoning and server is Server.MISTRAL)
            sent.append(_whole(message, server) if whole else message.as_sent())
        if with_tools:
            _mend_calls(sent, server)
        body: Json = {"model": model.name, "messages": sent} | translated(model, settings)
        if tools:
            body["tools"] = [{"type": "function", "function": asdict(tool)} for tool in tools]
        if model.stream:
            body["stream"] = True
        if model.stream and server is not Server.MISTRAL:  # which counts tokens unasked, and rejects this
            body["stream_options"] = {"include_usage": True}
        if prefix:
            sent.append(_unfinished(server, prefix))
        if prefix and server is Server.VLLM:
            body |= {"continue_final_message": True, "add_generation_prompt": False}
        return body

    def read(self, body: Json) -> Reply:
        choice = body["choices"][0]
        message = choice.get("message") or {}  # Gemini gives none where it filtered or cut off all of it
        finish = text_or_empty(choice.get("finish_reason")) or None
        blocked = finish if finish and _FILTERED.match(finish) else None
        content, reasoning, channel = _texts(message)
        logprobs = choice.get("logprobs")
        return Reply(
            *token_counts(body),
            content=content,
            reasoning=reasoning,
            channel=channel,
            commentary=text_or_empty(message.get("commentary")) or None,  # only an imported reply has it
            refusal=text_or_empty(message.get("refusal")) or None,
            blocked=blocked,
            fault=None if blocked else _fault(message, finish),
            finish=finish,
            model=text_or_empty(body.get("model")) or None,
            thought=counts_reasoning(body),
            calls=tuple(map(_call, message.get("tool_calls") or ())),
            turn=ProviderTurn("chat", (message,)),
            stored_logprobs=(logprobs.get("content") if isinstance(logprobs, dict) else None) or (),
        )

    def joiner(self) -> Joiner:
        return _ChatJoiner()

    def failure_in(self, body: Json) -> Failure | None:
        choices, choice = body.get("choices"), {}
        if isinstance(choices, list) and choices and isinstance(choices[0], dict):
            choice = choices[0]
        if error := body.get("error") or choice.get("error"):
            return from_error_object(error, body)
        finish = choice.get("finish_reason")
        if finish in _SERVER_GAVE_UP:
            return gave_up(finish, body)
        if finish == "stop" and not isinstance(choice.get("message"), dict):
            return gave_up("no message", body)
        return None


def completion(message: Json, finish: Any, model: Any = None, usage: Any = None) -> Json:
    """A reply in this API's shape, for text that did not come from a server in one."""
    body: Json = {"model": model} if model else {}
    body["choices"] = [{"message": message, "finish_reason": finish}]
    if usage:
        body["usage"] = usage
    return body


def single_choices(body: Json) -> list[Json] | None:
    """A body of its own for each choice, or None if this is no chat or text completion."""
    if not isinstance(body.get("choices"), list):
        return None
    return [
        {**body, "choices": [{"message": {"content": choice.get("text")}, **choice}]}
        for choice in body["choices"]
    ]


def _unfinished(server: Server, prefix: Json) -> Json:
    text, thinking = prefix["content"], prefix["channel"] == "reasoning"
    message: Json = {"role": "assistant", "content": text}
    if thinking and server is Server.VLLM:
        message["content"] = f"<think>{text}"
    elif thinking:
        message |= {"content": "", "reasoning_content": text}
    if server is Server.DEEPSEEK:
        message["prefix"] = True
    return message


def _whole(message: Message, server: Server) -> Json:
    """A turn as its server wrote it. One that a fork supplies gets what the server demands beside calls."""
    if own := own_items(message, "chat"):
        return {"role": "assistant", "content": None if message.calls else "", **filled(own[0])}
    sent = message.as_sent()
    if message.calls and server is Server.DEEPSEEK:
        sent.setdefault("reasoning_content", "")
    if message.calls and server is Server.GEMINI:
        for call in sent["tool_calls"]:
            call["extra_content"] = {"google": {"thought_signature": _FOREIGN_SIGNATURE}}
    return sent


def _mend_calls(sent: list[Json], server: Server) -> None:
    """Gives calls the ids that some servers leave out, and arguments that the server will take back."""
    made_up: list[str] = []  # ids that still wait for their results, which come in the calls' order
    for place, message in enumerate(sent):
        if message.get("tool_call_id") == "" and made_up:
            message["tool_call_id"] = made_up.pop(0)
        if "tool_calls" not in message:
            continue
        message["tool_calls"] = copy.deepcopy(message["tool_calls"])
        for number, call in enumerate(message["tool_calls"]):
            if not call.get("id"):
                call["id"] = f"c{place:05}{number:03}"  # Mistral takes only nine letters or digits
                made_up.append(call["id"])
            text = _call(call).arguments
            if server not in (Server.OPENAI, Server.AZURE) and not (
                text.strip() and arguments_of(text) is not None
            ):
                text = json.dumps(acceptable_arguments(text))
            call["function"] = {**(call.get("function") or {}), "arguments": text}


def _call(call: Json) -> ToolCall:
    function = call.get("function") or {}
    return call_of(call.get("id"), function.get("name"), function.get("arguments"))


def _fault(message: Json, finish: str | None) -> str | None:
    imported = "role" not in message
    if finish is None or (imported and finish.lower() in _WHOLE_IN_LOGS):
        finish = "stop"
    if not _WHOLE.fullmatch(finish) and finish not in CUT_OFF:
        return unknown_finish(finish)
    content = message.get("content")
    if message.get("commentary") and not content:
        return "the reply holds commentary and no final answer"
    kinds = list(filter(message.get, ("audio", "images")))
    if isinstance(content, list):
        kinds += [p["type"] for p in content if isinstance(p, dict) and p.get("type") not in _PART_TYPES]
    elif not isinstance(content, str | None):
        kinds.append(type(content).__name__)
    return unknown_content(kinds) if kinds else None


def _texts(message: Json) -> tuple[str, str | None, str | None]:
    content = message.get("content")
    thoughts = ""
    if isinstance(content, list):
        thoughts = _joined([part.get("thinking") for part in content if isinstance(part, dict)])
        content = _joined(content)
    for key in ("reasoning_content", "reasoning", "summary"):
        if reasoning := text_or_empty(message.get(key)):
            return text_or_empty(content), reasoning, key
    details = [
        text_or_empty(d.get("text") or d.get("summary")) for d in message.get("reasoning_details") or ()
    ]
    thoughts = thoughts or "\n\n".join(filter(None, details))
    return text_or_empty(content), thoughts or None, "reasoning" if thoughts else None


def _joined(parts: Any) -> str:
    if isinstance(parts, list):
        return "".join(map(_joined, parts))
    return text_or_empty(parts.get("text") if isinstance(parts, dict) else parts)


class _ChatJoiner(Joiner):
    def __init__(self) -> None:
        self._top: Json = {}
        self._choice: Json = {"index": 0, "finish_reason": None}
        self._message = Pieces()
        self._logprobs: list[Json] = []

    @property
    def finished(self) -> bool:
        return self._choice["finish_reason"] is not None

    @property
    def failed(self) -> bool:
        return "error" in self._top or "error" in self._choice

    def take(self, event: Json) -> None:
        if event.get("type") == "error":
            self._top["error"] = event.get("error", event)
        elif not event.get("type"):
            self._top |= {k: value for k, value in event.items() if k != "choices" and value is not None}
        for choice in event.get("choices") or ():
            self._message.take(filled(choice.get("delta") or {}))
            self._logprobs += (choice.get("logprobs") or {}).get("content") or ()
            # Azure's filter may block a reply after its end, and nothing later may undo a block.
            if not _FILTERED.match(self._choice["finish_reason"] or ""):
                self._choice |= {key: choice[key] for key in ("finish_reason", "error") if choice.get(key)}

    def joined(self) -> Json:
        choice = {**self._choice, "message": {"role": "assistant", "content": None, **self._message.joined()}}
        for call in choice["message"].get("tool_calls", ()):
            call.pop("index", None)
        if self._logprobs:
            choice["logprobs"] = {"content": self._logprobs}
        return {**self._top, "choices": [choice]}
