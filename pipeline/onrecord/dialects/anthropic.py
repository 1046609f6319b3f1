"""Anthropic's own API, Messages."""

import re
from collections.abc import Sequence

from onrecord.base.jsonio import Json
from onrecord.design.schema import Model, Server
from onrecord.dialects.pieces import Pieces
from onrecord.dialects.protocol import CUT_OFF, Dialect, Joiner, Reply, Tools, fault_of, text_or_empty
from onrecord.dialects.settings import translated
from onrecord.dialects.turns import arguments_of, call_of, filled, own_items, safe_arguments, uses_tools
from onrecord.store.messages import Message, Origin, ProviderTurn

_VERSION = "2023-06-01"
_DEFAULT_CAP = 4096  # beside the thinking budget. The API takes no request without a cap
_ENDINGS = (None, "end_turn", "stop_sequence", "tool_use", "refusal", *CUT_OFF)
_BLOCK_TYPES = re.compile(r"text|(?:redacted_)?thinking|(?:server_|mcp_)?tool_use|\w+_tool_result")
_THINKING = ("thinking", "redacted_thinking")
_SUMMARISES = re.compile(r"claude(?!-3)")  # from Claude 4 on, what comes back is a summary of the thinking


class _MessagesJoiner(Joiner):
    def __init__(self) -> None:
        self._message: Json = {"type": "message", "stop_reason": None}
        self._blocks: dict[int, Pieces] = {}

    def take(self, event: Json) -> None:
        match event.get("type"):
            case "message_start":
                self._message |= event["message"]
            case "content_block_start":
                self._blocks[event["index"]] = Pieces()
                self._blocks[event["index"]].take(event["content_block"])
            case "content_block_delta":
                delta = {key: value for key, value in event["delta"].items() if key != "type"}
                if "citation" in delta:
                    delta = {"citations": [delta["citation"]]}
                self._blocks[event["index"]].take(delta)
            case "message_delta":
                usage = (self._message.get("usage") or {}) | filled(event.get("usage") or {})
                self._message |= {**event["delta"], "usage": usage}
            case "error":
                self._message["error"] = event["error"]
        self.finished, self.failed = self._message["stop_reason"] is not None, "error" in self._message

    def joined(self) -> Json:
        blocks = [pieces.joined() for pieces in self._blocks.values()]
        for block in blocks:
            # Arguments that are cut off or malformed stay as the text that came.
            if "partial_json" in block and (arguments := arguments_of(block["partial_json"])) is not None:
                block["input"] = arguments
                del block["partial_json"]
        return {**self._message, "content": blocks}


class Messages(Dialect):
    path, joiner = "/v1/messages", _MessagesJoiner

    def url(self, server: Server, base_url: str, continuing: bool) -> str:
        return base_url.removesuffix("/v1") + self.path

    def headers(self, server: Server, key: str) -> dict[str, str]:
        return {"x-api-key": key, "anthropic-version": _VERSION}

    def request(
        self, model: Model, messages: Sequence[Message], settings: Json, prefix: Json | None, tools: Tools
    ) -> Json:
        body: Json = {"model": model.name} | _own_settings(translated(model, settings))
        # A system message that comes later stays where it is, for the server to take or reject.
        count = next((n for n, m in enumerate(messages) if m.role not in ("system", "developer")), 0)
        if count:
            body["system"] = "\n\n".join(message.content for message in messages[:count])
        if not tools and (tools := next((m.offered for m in reversed(messages) if m.offered), ())):
            body["tool_choice"] = {"type": "none"}  # earlier thinking is bound to the list, so that stays
        body["messages"] = _conversation(messages[count:], tools)
        if tools:
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in tools
            ]
        if model.stream:
            body["stream"] = True
        return body

    def read(self, body: Json) -> Reply:
        blocks, finish = body["content"], text_or_empty(body.get("stop_reason")) or None
        thoughts = [block["thinking"] for block in blocks if block["type"] == "thinking"]
        reasoning = "\n\n".join(filter(None, thoughts)) or None
        channel = "summary" if _SUMMARISES.search(text_or_empty(body.get("model"))) else "thinking"
        unknown = (block["type"] for block in blocks if not _BLOCK_TYPES.fullmatch(block["type"]))
        return Reply(
            content="".join(block["text"] for block in blocks if block["type"] == "text"),
            reasoning=reasoning,
            channel=channel if reasoning else None,
            blocked=finish if finish == "refusal" else None,  # by a classifier: the model refuses in words
            fault=fault_of(None if finish in _ENDINGS else finish, unknown, is_commentary=False),
            finish=finish,
            thought=any(block["type"] in _THINKING for block in blocks),
            calls=tuple(
                call_of(block.get("id"), block.get("name"), block.get("partial_json", block.get("input")))
                for block in blocks
                if block["type"] == "tool_use"
            ),
            turn=ProviderTurn("messages", tuple(blocks)),
        )


def is_message(body: Json) -> bool:
    return isinstance(body.get("content"), list) and ("stop_reason" in body or body.get("type") == "message")


def _own_settings(settings: Json) -> Json:
    """Puts the settings that a study writes as for a chat into this API's shapes."""
    thinking = settings.get("thinking")
    budget = thinking.get("budget_tokens", 0) if isinstance(thinking, dict) else 0
    settings.setdefault("max_tokens", _DEFAULT_CAP + budget)
    if isinstance(settings.get("stop_sequences"), str):
        settings["stop_sequences"] = [settings["stop_sequences"]]
    output = {}
    if "json_schema" in settings.get("response_format", {}):
        schema = settings.pop("response_format")["json_schema"]["schema"]
        output["format"] = {"type": "json_schema", "schema": schema}
    if (effort := settings.pop("reasoning_effort", None)) == "none":
        settings.setdefault("thinking", {"type": "disabled"})
    elif effort:
        output["effort"] = effort
    if isinstance(thinking, dict) and thinking.get("type") == "adaptive":  # which is hidden unless asked for
        settings["thinking"] = {"display": "summarized", **thinking}
    if output:
        settings["output_config"] = output | settings.get("output_config", {})
    choice = settings.get("tool_choice")
    if isinstance(choice, str):
        settings["tool_choice"] = {"type": "any" if choice == "required" else choice}
    elif choice and "function" in choice:
        settings["tool_choice"] = {"type": "tool", "name": choice["function"]["name"]}
    if settings.pop("parallel_tool_calls", True) is False:
        choice = settings.get("tool_choice", {"type": "auto"})
        settings["tool_choice"] = choice | {"disable_parallel_tool_use": True}
    return settings


def _conversation(messages: Sequence[Message], tools: Tools) -> list[Json]:
    with_tools, bound = uses_tools(messages, tools), _first_under(messages, tools)
    sent: list[Json] = []
    results: list[Json] = []  # those that answer one turn's calls must all stand in one message
    for place, message in enumerate(messages):
        if message.call_id is None:
            results = []
            content = _content(message, with_tools, keeps_thinking=place >= bound)
            if content or message is messages[-1]:  # the API rejects an empty turn, and joins its neighbours
                sent.append({"role": message.role, "content": content})
            continue
        if not results:
            sent.append({"role": "user", "content": results})
        results.append({"type": "tool_result", "tool_use_id": message.call_id, "content": message.content})
    return sent


def _first_under(messages: Sequence[Message], tools: Tools) -> int:
    """Finds the place from which the model was sent these tools. The API rejects thinking from before it."""
    first = 0
    listed: Tools = ()
    for place, message in enumerate(messages):
        listed = message.offered or listed
        if message.origin is Origin.GENERATED and listed != tools:
            first = place + 1
    return first


def _content(message: Message, with_tools: bool, keeps_thinking: bool) -> str | list[Json]:
    blocks = list(own_items(message, "messages")) if with_tools or message.reasoning else []
    if not blocks and not message.calls:
        return message.content if message.content.strip() else ""
    if not blocks:
        blocks = [{"type": "text", "text": message.content}]
        for call in message.calls:
            blocks.append(
                {"type": "tool_use", "id": call.id, "name": call.name, "partial_json": call.arguments}
            )
    sent = []
    for block in map(filled, blocks):
        if block["type"] in _THINKING and not keeps_thinking:
            continue
        if "partial_json" in block:
            block["input"] = safe_arguments(block.pop("partial_json"))
        if block["type"] != "text" or block["text"].strip():  # the API writes empty text, and rejects it
            sent.append(block)
    return sent
