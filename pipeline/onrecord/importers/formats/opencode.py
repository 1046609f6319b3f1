"""The sessions that `opencode export` prints."""

from collections.abc import Iterator

from onrecord.base.jsonio import Json
from onrecord.base.jsonstream import Listed
from onrecord.importers.conversation import Conversation, present
from onrecord.importers.endings import CUT_OFF, FILTERED, ReplyEnding, ended, ending_of, failure
from onrecord.importers.logfile import LogFile

_BOOKKEEPING = ("step-start", "snapshot", "patch")
_ERRORS = {"MessageOutputLengthError": CUT_OFF, "ContentFilterError": FILTERED}


def recognises(log: LogFile) -> bool:
    messages = log.start.first.get("messages")
    first = messages.first if isinstance(messages, Listed) else None
    return isinstance(first, dict) and "parts" in first and "sessionID" in (first.get("info") or ())


def read(log: LogFile) -> Iterator[Conversation]:
    log.read_as["each step of the assistant"] = "a stage"
    for session in log.entries():
        info = session["info"]
        conversation = Conversation(key=info.get("id"), fields=present(info, "title", "version"))
        conversation.add(said for message in session["messages"] for said in _messages(message, log))
        yield conversation


def _messages(message: Json, log: LogFile) -> Iterator[Json]:
    """Parts a message into steps. Older versions keep several calls to the model in one message."""
    info = message["info"]
    steps: list[list[Json]] = [[]]
    for part in message["parts"]:
        if part["type"] == "step-start" and steps[-1]:
            steps.append([])
        if part.get("ignored") or (part.get("synthetic") and info["role"] == "assistant"):
            log.left_out["texts that the program wrote, or that no model saw"] += 1
        elif part["type"] not in _BOOKKEEPING:
            steps[-1].append(part)
    for parts in steps:
        reason = next((part.get("reason") for part in parts if part["type"] == "step-finish"), None)
        ending = _ending(info, reason) if parts is steps[-1] else ending_of(reason)
        tools = [part for part in parts if part["type"] == "tool"]
        content = [part for part in parts if part["type"] not in ("tool", "step-finish")]
        calls = [tool["state"] | {"id": tool["callID"], "name": tool["tool"]} for tool in tools]
        if content or tools or ending in (CUT_OFF, FILTERED) or ending.error:
            step = {"role": info["role"], "model": info.get("modelID"), "content": content}
            yield ended(ending, step | {"tool_calls": calls})
        for tool in tools:
            state = tool["state"]
            if result := present({"content": state.get("output"), "error": state.get("error")}):
                yield {"role": "tool", "tool_call_id": tool["callID"], **result}
    if info.get("summary") is True and not info.get("error"):  # it stands for all earlier messages
        yield {"role": "assistant", "content": content, "origin": "supplied", "compacted": True}


def _ending(info: Json, reason: str | None) -> ReplyEnding:
    error, ending = info.get("error") or {}, ending_of(reason or info.get("finish"))
    if not error or ending in (CUT_OFF, FILTERED):
        return ending
    return _ERRORS.get(error["name"]) or failure((error.get("data") or {}).get("message") or error["name"])
