"""A model's calls and earlier turns, in the form in which servers want them back."""

import json
from collections.abc import Sequence
from typing import Any

from onrecord.base.jsonio import Json
from onrecord.dialects.errors import parsed_body
from onrecord.dialects.protocol import Tools, text_or_empty
from onrecord.store.messages import Message, ToolCall


def call_of(identifier: Any, name: Any, arguments: Any) -> ToolCall:
    """Makes a call. Some servers parse its arguments themselves, and then there is no other text of them."""
    if arguments is not None and not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False)
    return ToolCall(text_or_empty(identifier), text_or_empty(name), arguments or "")


def arguments_of(text: str) -> Json | None:
    """Parses a call's arguments, if they are a JSON object."""
    parsed = parsed_body(text.strip() or "{}")
    return parsed if isinstance(parsed, dict) else None


def safe_arguments(text: str) -> Json:
    """Wraps malformed arguments in an object, since most servers reject a history that holds any."""
    parsed = arguments_of(text)
    return {"malformed_arguments": text} if parsed is None else parsed


def uses_tools(messages: Sequence[Message], tools: Tools) -> bool:
    """Whether a conversation has tools. Servers then want each turn back whole, reasoning included."""
    return bool(tools) or any(message.calls for message in messages)


def own_items(message: Message, api: str) -> tuple[Json, ...]:
    """Gives what this API itself wrote of a message, which is nothing if someone else wrote it."""
    return message.turn.items if message.turn and message.turn.api == api else ()


def filled(item: Json) -> Json:
    """Drops the empty fields, such as `tool_calls: []`, that servers write but reject in a request."""
    return {key: value for key, value in item.items() if value not in (None, [])}
