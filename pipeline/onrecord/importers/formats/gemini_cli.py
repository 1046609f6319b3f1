"""Gemini CLI's sessions: one JSON object, or in newer versions JSON Lines that amend it.

What it prints under `--output-format stream-json` is read too.
"""

from collections.abc import Iterator
from typing import Any

from onrecord.base.jsonio import Json
from onrecord.base.jsonstream import Listed
from onrecord.dialects.parts import read_parts
from onrecord.importers.conversation import Conversation, present
from onrecord.importers.endings import (
    CUT_OFF,
    FILTERED,
    NOT_STATED,
    ReplyEnding,
    end_latest,
    ended,
    failure,
)
from onrecord.importers.formats.branches import BranchedHistory
from onrecord.importers.logfile import LogFile

_TYPES = ("user", "gemini", "info", "warning", "error")
_AFTER_COMPRESSION = "Got it. Thanks for the additional context!"  # the program's words in the model's voice
_NOTICES = {
    "Response truncated": CUT_OFF,
    "Response stopped due to malformed": failure("the model's call was malformed"),
    "Response stopped due to": FILTERED,
    "Request cancelled": failure("the request was cancelled"),
}


def recognises(log: LogFile) -> bool:
    session = log.start.first
    messages = session.get("messages")
    first = messages.first if isinstance(messages, Listed) else None
    is_typed = isinstance(first, dict) and first.get("type") in _TYPES and "role" not in first
    return _is_printed(log) or ("sessionId" in session and (is_typed or "projectHash" in session))


def _is_printed(log: LogFile) -> bool:
    first = log.start.first
    return first.get("type") == "init" and {"session_id", "model"} <= first.keys()


def _printed(log: LogFile) -> Iterator[Conversation]:
    """Reads a stream. A reply comes in pieces, and lasts until a result or the user's next message."""
    log.read_as["the pieces of a reply, and its calls"] = "a stage"
    runs: list[tuple[Conversation, list[Json]]] = []
    for event in log.entries():
        kind = event["type"]
        if kind == "init":
            head = Conversation(line=log.line, model=event["model"], fields={"session": event["session_id"]})
            runs.append((head, []))
        elif kind in ("message", "tool_use", "tool_result"):
            _add_printed(event, runs[-1][1])
        elif kind == "result" and event.get("status") == "error":
            end_latest(runs[-1][1], failure(event.get("error")))
        elif kind == "error" and (ending := _noticed(event.get("message") or "")):
            end_latest(runs[-1][1], ending)
        else:
            log.left_out["notices and totals, which are not messages"] += 1
    for conversation, messages in runs:
        conversation.add(messages)
        yield conversation


def _add_printed(event: Json, messages: list[Json]) -> None:
    if event["type"] == "tool_result":
        result = {"role": "tool", "tool_call_id": event["tool_id"], "content": event.get("output")}
        messages.append(result | present(event, "error"))
        return
    if event.get("role") == "user":
        messages.append({"role": "user", "content": event["content"]})
        return
    if not messages or messages[-1]["role"] != "assistant":
        messages.append(ended(NOT_STATED, {"content": "", "tool_calls": []}))
    if event["type"] == "message":
        messages[-1]["content"] += event["content"]
    else:
        call = {"id": event["tool_id"], "name": event["tool_name"], "arguments": event.get("parameters")}
        messages[-1]["tool_calls"].append(call)


def read(log: LogFile) -> Iterator[Conversation]:
    if _is_printed(log):
        yield from _printed(log)
        return
    log.read_as |= {"each message of type gemini": "a stage", "thoughts": "reasoning"}
    session, history = dict[str, Any](), _Session(log)
    for record in log.entries():
        ids = list(history.entries)
        if "$rewindTo" in record:
            history.remove(ids[ids.index(record["$rewindTo"]) if record["$rewindTo"] in ids else 0 :])
        elif "$patch" in record:
            history.remove([key for key in ids if key in (record["$patch"].get("removeIds") or ())])
        elif "type" in record and "id" in record:
            history.entries[record["id"]] = record
        else:
            session |= record.get("$set", record)
            given = {entry["id"]: entry for entry in session.pop("messages", ())}
            history.entries |= given
            history.remove([key for key in ids if given and key not in given])
    fields = {"session": session.get("sessionId"), "kind": session.get("kind")}
    head = Conversation(line=1, fields=fields, extra=present(session, "startTime", "summary"))
    history.keep()
    yield from history.branches.conversations(head, log)


class _Session:
    """The entries that the model is sent now, and the messages of those that it no longer is."""

    def __init__(self, log: LogFile) -> None:
        self.entries: dict[str, Json] = {}  # a later line with the same id replaces an earlier one
        self.branches, self._log = BranchedHistory(), log
        self._earlier: list[Json] = []  # the messages before the latest compression
        self._carried: set[str] = set()  # the entries that were kept through it

    def remove(self, ids: list[str]) -> None:
        """Takes entries out: after a failed request, as the user goes back, or else by compression."""
        kept = {key: entry for key, entry in self.entries.items() if key not in ids}
        replies = [key for key in self.entries if _is_reply(self.entries[key]) and key not in self._carried]
        if set(replies).isdisjoint(ids) and self._carried.isdisjoint(ids):
            self._log.left_out.update("requests that got no reply, and were taken back" for _ in ids[:1])
        elif list(self.entries)[: len(kept)] == list(kept):
            self.keep()
        else:
            said = list(self.entries)[: list(self.entries).index(replies[-1]) + 1] if replies else []
            self._earlier, self._carried = self._messages(said), set(kept)
        self.entries = kept

    def keep(self) -> None:
        """Keeps the conversation as it now stands, as the latest branch."""
        self.branches.rewind(0)
        self.branches.messages += self._messages(list(self.entries))

    def _messages(self, ids: list[str]) -> list[Json]:
        entries = [self.entries[key] for key in ids]
        # Newer versions write a result both with its call and in the next message.
        sent = {result.call_id for entry in entries for result in read_parts(entry.get("content")).results}
        messages: list[Json] = []
        noticed = None
        for entry in entries:
            if entry["type"] == "user":
                messages += [ended(noticed)] if noticed else []
                messages.append({"role": "user", "content": entry.get("content")})
                noticed = None
            elif entry["type"] == "gemini":
                is_own = _is_reply(entry) and entry["id"] not in self._carried
                origin = None if is_own else "supplied"
                messages.append(ended(noticed or NOT_STATED, _reply(entry) | {"origin": origin}))
                noticed = None
                for call in entry.get("toolCalls") or ():
                    if call.get("result") and call.get("id") not in sent:
                        result = {"role": "tool", "tool_call_id": call.get("id"), "content": call["result"]}
                        messages.append(result)
            else:
                text = read_parts(entry.get("content")).text
                ending, has_reply = _noticed(text), bool(messages) and "ending" in messages[-1]
                if ending and has_reply:
                    end_latest(messages, ending)
                elif ending:  # the notice may be written before the reply that it is about
                    noticed = ending
                elif entry["type"] == "error" and messages and not has_reply:
                    messages.append(ended(failure(text)))
                else:
                    self._log.left_out["notices to the user, which the model never saw"] += 1
        if self._earlier and messages:
            messages[0]["compacted"] = True
        return [*self._earlier, *messages, *([ended(noticed)] if noticed else [])]


def _is_reply(entry: Json) -> bool:
    is_counted = entry.get("model") or entry.get("tokens")
    is_fixed = not is_counted and read_parts(entry.get("content")).text == _AFTER_COMPRESSION
    return entry["type"] == "gemini" and not is_fixed


def _noticed(text: str) -> ReplyEnding | None:
    return next((ending for words, ending in _NOTICES.items() if words in text), None)


def _reply(entry: Json) -> Json:
    tokens = entry.get("tokens") or {}
    return {
        "content": entry.get("content"),
        "reasoning": "\n\n".join(
            thought.get("description") or thought.get("subject", "")
            for thought in entry.get("thoughts") or ()
        ),
        "usage": present({"prompt_tokens": tokens.get("input"), "completion_tokens": tokens.get("output")}),
        **present(entry, "model", "toolCalls"),
    }
