"""The items of OpenAI's Responses API, which list a reply's reasoning, remarks, calls and answer apart."""

from __future__ import annotations

from typing import Any

from onrecord.base.jsonio import Json
from onrecord.base.values import text_of
from onrecord.importers.endings import CUT_OFF, NOT_STATED, WHOLE

_CALLS = (
    *("function_call", "custom_tool_call", "local_shell_call"),
    *("web_search_call", "tool_search_call", "image_generation_call"),
)
_RESULTS = (
    "function_call_output",
    "custom_tool_call_output",
    "local_shell_call_output",
    "tool_search_output",
)
_ENDINGS = {"completed": WHOLE, "incomplete": CUT_OFF}


def is_item(value: Any) -> bool:
    """Whether this is an item other than a message."""
    if not isinstance(value, dict) or "role" in value or "value" in value:
        return False
    return value.get("type") in (*_CALLS, *_RESULTS, "reasoning")


def is_generated(item: Json) -> bool:
    """Whether a model wrote this item or message."""
    return item.get("role") == "assistant" or (is_item(item) and item["type"] not in _RESULTS)


def items_as_messages(items: list[Any]) -> list[Any]:
    """Makes one message of the items of each reply. A list of plain messages comes back as it is."""
    if not any(is_item(item) or (isinstance(item, dict) and "phase" in item) for item in items):
        return items
    messages: list[Json] = []
    reply: Json | None = None
    has_answer = False
    for item in items:
        kind = item.get("type")
        if kind in _RESULTS:
            output = text_of(item["tools"]) if "tools" in item else item.get("output")
            item = {"role": "tool", "tool_call_id": item.get("call_id"), "content": output}
        if not is_generated(item) or item.get("error") or item.get("origin"):
            messages.append(item)
            reply = None
            continue
        if reply is None or (has_answer and kind not in _CALLS):
            reply = {"role": "assistant", "content": [], "tool_calls": [], "model": item.get("model")}
            messages.append(reply)
            has_answer = False
        reply["ending"] = _ENDINGS.get(item.get("status"), NOT_STATED)
        if item.get("ending", NOT_STATED) != NOT_STATED:
            reply["ending"] = item["ending"]
        if kind in _CALLS:
            reply["tool_calls"].append({"name": kind.removesuffix("_call"), **item})
        else:
            reply["content"] += _parts(item)
            is_aside = kind == "reasoning" or item.get("phase") == "commentary"
            has_answer = not is_aside and bool(item.get("content"))
        if reply["ending"] not in (WHOLE, NOT_STATED):
            reply = None
    return messages


def _parts(item: Json) -> list[Json]:
    content = item.get("content") or []
    if item.get("type") == "reasoning":
        key = "text" if content else "summary"
        return [{"type": "reasoning", key: part.get("text")} for part in content or item.get("summary") or ()]
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [part | {"phase": item.get("phase")} for part in parts]
