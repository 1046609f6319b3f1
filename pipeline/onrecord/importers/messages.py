"""Lists of messages in any tool's spelling, and who speaks in them.

The Responses API lists a reply's reasoning, remarks, calls and answer apart, as items.
"""

from dataclasses import dataclass
from typing import Any

from onrecord.base.errors import UserError, suggest
from onrecord.base.jsonio import Json
from onrecord.base.tables import column_key
from onrecord.base.values import text_of
from onrecord.dialects.logged import BODY_KEYS, REASONING_KEYS, keyed
from onrecord.dialects.parts import first_of
from onrecord.importers.endings import CUT_OFF, NOT_STATED, WHOLE
from onrecord.importers.printed import decoded

SPEAKERS = {
    **dict.fromkeys(("user", "human", "prompter", "you", "me"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "ai", "bot", "model", "llm"), "assistant"),
    **dict.fromkeys(("claude", "gemini", "bard", "bing", "copilot", "grok", "deepseek"), "assistant"),
    **dict.fromkeys(
        ("tool", "function", "observation", "ipython", "functionresponse", "toolresponse", "toolresult"),
        "tool",
    ),
    **dict.fromkeys(("functioncall", "toolcall"), "call"),
    "system": "system",
    "developer": "developer",
}
SPEAKER_KEYS = ("role", "from", "speaker", "sender", "author")
_SAYING = frozenset({*BODY_KEYS, *REASONING_KEYS, "toolcalls", "functioncall", "error", "refusal"})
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


def as_messages(value: Any) -> list[Json] | None:
    """Returns the messages, if this is a list of objects that each have a speaker and say something."""
    value = decoded(value)
    if not isinstance(value, list) or not value:
        return None
    for message in value:
        if not isinstance(message, dict) or not (is_item(message) or _is_message(keyed(message))):
            return None
    return value


def _is_message(said: Json) -> bool:
    return bool(speaker_name(said)) and (not _SAYING.isdisjoint(said) or len(said) == 1)


def ends_in_reply(messages: list[Json]) -> bool:
    return usual_role(messages[-1]) in ("assistant", None)


def usual_role(message: Json) -> str | None:
    """Gives a message's role, unless its speaker has a name of their own."""
    return SPEAKERS.get(column_key(speaker_name(keyed(message))))


def speaker_name(said: Json) -> str:
    """Names the speaker of a message whose keys are in one spelling."""
    name = first_of(said, *SPEAKER_KEYS)
    if isinstance(name, dict):  # as in ChatGPT's own messages
        name = name.get("role")
    if name is None and column_key(text_of(said.get("type"))) in SPEAKERS:
        name = said["type"]
    return "" if isinstance(name, dict | list) else text_of(name).strip()


@dataclass(frozen=True)
class Cast:
    """How to take speakers that have names of their own."""

    key: str | None = None  # the field of a message that names its speaker
    seats: bool = False  # whether a name that is no usual role is a model's
    users: tuple[str, ...] = ()  # the names that are not
    supplied: int | None = None  # how many messages at the start of a list no model wrote, if the user said

    def part_of(self, said: Json) -> tuple[str, str | None]:
        """Gives a message's role, and its seat if a named model spoke it."""
        usual = speaker_name(said)
        name = usual
        if self.key and SPEAKERS.get(column_key(usual)) not in ("system", "developer", "tool"):
            name = text_of(said.get(column_key(self.key))).strip() or usual
        if not name:
            raise UserError('a message has no "role". Add one: user, assistant, system or tool.')
        if name.casefold() in map(str.casefold, self.users):
            return "user", None
        if role := SPEAKERS.get(column_key(name)):
            is_named = self.seats and role == "assistant" and column_key(name) != role
            return role, name if is_named else text_of(said.get("seat")) or None
        if self.seats or (said.get("model") and isinstance(said["model"], str)):
            return "assistant", name
        hint = suggest(name, ("user", "assistant", "system", "tool"))
        raise UserError(
            f'a message has the unknown role "{name}". {hint} If the speakers have names, give the field '
            "that holds them as --map seat=FIELD, and any who is no model as --map user=NAME."
        )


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
