"""How a reply ended. Every named format says so in this one way, even if only that its log is silent."""

from dataclasses import dataclass
from typing import Any

from onrecord.base.tables import column_key
from onrecord.base.values import text_of
from onrecord.dialects.logged import error_text, finish_reason

_BROKEN = ("error", "failed", "abort", "aborted", "cancelled", "canceled")
_SILENT = ("", "unknown", "other", "none", "null", "nan", "na")


@dataclass(frozen=True)
class ReplyEnding:
    """A reason to finish, as a chat completion words it, or else the error that broke the reply off."""

    finish: str | None = None
    error: str | None = None


WHOLE = ReplyEnding("stop")
CUT_OFF = ReplyEnding("length")
FILTERED = ReplyEnding("content_filter")
NOT_STATED = ReplyEnding()


def ending_of(reason: Any) -> ReplyEnding:
    """Reads any tool's word for an ending, such as `max_tokens`, `content-filter` or `end_turn`."""
    key = column_key(text_of(reason))
    if key in _BROKEN:
        return failure(f"the reply broke off ({reason})")
    return NOT_STATED if key in _SILENT else ReplyEnding(finish_reason(text_of(reason).replace("-", "_")))


def failure(error: Any) -> ReplyEnding:
    return ReplyEnding(error=error_text(error) or "the request failed")


def ended(ending: ReplyEnding, message: dict[str, Any] | None = None) -> dict[str, Any]:
    """Makes a model's message with its ending. With no message, nothing came before the end."""
    return {"role": "assistant", **(message or {"content": ""}), "ending": ending}


def end_latest(messages: list[dict[str, Any]], ending: ReplyEnding) -> None:
    """Applies an ending that a log gives on a line of its own: to the reply before it, or else to none."""
    if messages and messages[-1].get("ending") == NOT_STATED:
        messages[-1]["ending"] = ending
    elif ending not in (WHOLE, NOT_STATED):
        messages.append(ended(ending))
