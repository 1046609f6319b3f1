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
from onrecord.dialects.protocol import CUT_OFF, Dialect, Joiner, Reply, Tools, fault_of, text_or_empty
from onrecord.dialects.servers import server_of
from onrecord.dialects.settings import translated
from onrecord.dialects.turns import arguments_of, call_of, filled, own_items, safe_arguments, uses_tools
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


class ChatJoiner(Joiner):
    def __init__(self) -> None:
        self._top: Json = {}
        self._choice: Json = {"index": 0, "finish_reason": None}
        self._message = Pieces()
        self._logprobs: list[Json] = []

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
        self.finished = self._choice["finish_reason"] is not None
        self.failed = "error" in self._top or "error" in self._choice

    def joined(self) -> Json:
        choice = {**self._choice, "message": {"role": "assistant", "content": None, **self._message.joined()}}
        for call in choice["message"].get("tool_calls", ()):
            call.pop("index", None)
        if self._logprobs:
            choice["logprobs"] = {"content": self._logprobs}
        return {**self._top, "choices": [choice]}


class ChatCompletions(Dialect):
    path, joiner = "/chat/completions", ChatJoiner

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
            content=content,
            reasoning=reasoning,
            channel=channel,
            commentary=text_or_empty(message.get("commentary")) or None,  # only an imported reply has it
            refusal=text_or_empty(message.get("refusal")) or None,
            blocked=blocked,
            fault=None if blocked else _fault(message, finish),
            finish=finish,
            calls=tuple(map(_call, message.get("tool_calls") or ())),
            turn=ProviderTurn("chat", (message,)),
            stored_logprobs=(logprobs.get("content") if isinstance(logprobs, dict) else None) or (),
        )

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
    """Makes a reply in this API's shape, for text that did not come from a server in one."""
    choices = [{"message": message, "finish_reason": finish}]
    return {
        key: value for key, value in {"model": model, "choices": choices, "usage": usage}.items() if value
    }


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
    """Gives a turn as its server wrote it. One that a fork supplies gets what the server demands of calls."""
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
            is_object = text.strip() and arguments_of(text) is not None
            if server not in (Server.OPENAI, Server.AZURE) and not is_object:
                text = json.dumps(safe_arguments(text))
            call["function"] = {**(call.get("function") or {}), "arguments": text}


def _call(call: Json) -> ToolCall:
    function = call.get("function") or {}
    return call_of(call.get("id"), function.get("name"), function.get("arguments"))


def _fault(message: Json, finish: str | None) -> str | None:
    is_imported = "role" not in message
    is_whole = not finish or _WHOLE.fullmatch(finish) or (is_imported and finish.lower() in _WHOLE_IN_LOGS)
    content = message.get("content")
    kinds = list(filter(message.get, ("audio", "images")))
    if isinstance(content, list):
        kinds += [p["type"] for p in content if isinstance(p, dict) and p.get("type") not in _PART_TYPES]
    elif not isinstance(content, str | None):
        kinds.append(type(content).__name__)
    is_commentary = bool(message.get("commentary")) and not content
    return fault_of(None if is_whole or finish in CUT_OFF else finish, kinds, is_commentary)


def _texts(message: Json) -> tuple[str, str | None, str | None]:
    """Gives a message's content, its reasoning, and the key that held the reasoning."""
    content, thoughts = message.get("content"), ""
    if isinstance(content, list):
        thoughts = _joined([part.get("thinking") for part in content if isinstance(part, dict)])
        content = _joined(content)
    for key in ("reasoning_content", "reasoning", "summary"):
        if reasoning := text_or_empty(message.get(key)):
            return text_or_empty(content), reasoning, key
    details = (
        detail.get("text") or detail.get("summary") for detail in message.get("reasoning_details") or ()
    )
    thoughts = thoughts or "\n\n".join(filter(None, map(text_or_empty, details)))
    return text_or_empty(content), thoughts or None, "reasoning" if thoughts else None


def _joined(parts: Any) -> str:
    if isinstance(parts, list):
        return "".join(map(_joined, parts))
    return text_or_empty(parts.get("text") if isinstance(parts, dict) else parts)
