"""Claude Code's session logs, and what it prints under `--output-format stream-json`."""

from __future__ import annotations

from collections.abc import Iterator

from onrecord.base.jsonio import Json
from onrecord.base.values import text_of
from onrecord.dialects.parts import read_parts
from onrecord.importers.conversation import Conversation, present
from onrecord.importers.endings import (
    CUT_OFF,
    FILTERED,
    NOT_STATED,
    end_latest,
    ended,
    ending_of,
    failure,
)
from onrecord.importers.formats.branches import BranchedHistory
from onrecord.importers.logfile import LogFile


def recognises(log: LogFile) -> bool:
    marks = {"sessionId", "session_id", "uuid"}
    return any(_is_message(entry) and marks & entry.keys() for entry in log.start.opening)


def _is_message(entry: Json) -> bool:
    return entry.get("type") in ("user", "assistant") and isinstance(entry.get("message"), dict)


def read(log: LogFile) -> Iterator[Conversation]:
    log.read_as |= {"each reply": "a stage", "each subagent": "a trial of its own"}
    threads: dict[str | None, _Thread] = {}
    for entry in log.entries():
        subagent = entry.get("parent_tool_use_id")
        if entry.get("isSidechain"):
            subagent = entry.get("agentId") or _sidechain_of(entry, threads)
        if (queued := entry.get("attachment") or {}).get("type") == "queued_command":
            # It came while the model was at work, and was sent with the next request.
            entry |= {"type": "user", "isMeta": True, "message": {"content": queued.get("prompt")}}
        if not _is_message(entry):
            log.left_out["summaries, snapshots and status lines, which are not messages"] += 1
        elif subagent not in threads:
            fields = {"session": entry.get("sessionId") or entry.get("session_id"), "subagent": subagent}
            extra = present(entry, "version", "timestamp")
            threads[subagent] = _Thread(Conversation(line=log.line, fields=fields, extra=extra))
        if subagent in threads:
            threads[subagent].take(entry)
    for thread in threads.values():
        yield from thread.history.conversations(thread.head, log)


def _sidechain_of(entry: Json, threads: dict[str | None, _Thread]) -> str:
    """Names a subagent by its first message, since older logs give it no name."""
    parent = entry.get("parentUuid")
    return next(
        (name for name, thread in threads.items() if name and parent in thread.lengths), entry["uuid"]
    )


class _Thread:
    def __init__(self, head: Conversation) -> None:
        self.head, self.history = head, BranchedHistory()
        self.lengths: dict[str, int] = {}  # how many messages there were after each entry
        self._is_compacted = False
        self._replies: dict[str, Json] = {}  # by their id

    def take(self, entry: Json) -> None:
        if entry.get("uuid") in self.lengths:  # a resumed session writes its history again
            return
        if entry.get("subtype") == "compact_boundary":
            self._is_compacted = True
        elif entry.get("type") == "result" and self.history.messages:
            self._close(entry)
        elif _is_message(entry) and entry["type"] == "assistant":
            self._reply(entry)
        elif _is_message(entry):
            content = entry["message"].get("content")
            is_asked = not (read_parts(content).results or entry.get("isMeta"))
            if is_asked and entry.get("parentUuid") in self.lengths:
                self.history.rewind(self.lengths[entry["parentUuid"]])
            self.history.messages.append({"role": "user", "content": content})
            if self._is_compacted or entry.get("isCompactSummary"):
                self.history.messages[-1]["compacted"], self._is_compacted = True, False
        if "uuid" in entry:
            self.lengths[entry["uuid"]] = len(self.history.messages)

    def _close(self, result: Json) -> None:
        """Applies a stream's last line, which may be the only one that says how the last reply ended."""
        messages = self.history.messages
        if messages[-1].get("ending", NOT_STATED) == NOT_STATED:
            error = result.get("result") if result.get("is_error") else None
            error = error or ("the run failed" if result.get("subtype") == "error_during_execution" else None)
            ending = ending_of(result.get("stop_reason")) if "ending" in messages[-1] else NOT_STATED
            end_latest(messages, failure(error) if error and ending not in (CUT_OFF, FILTERED) else ending)

    def _reply(self, entry: Json) -> None:
        """Adds a piece of a reply. Each block has a line of its own, and results may stand between them."""
        message = entry["message"]
        content = message.get("content") or []
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        ending, messages = ending_of(message.get("stop_reason")), self.history.messages
        if entry.get("isApiErrorMessage") or entry.get("is_api_error_message") or entry.get("error"):
            notice = {"max_output_tokens": CUT_OFF}.get(text_of(entry.get("error")), ending)
            notice = notice if notice in (CUT_OFF, FILTERED) else failure(read_parts(blocks).text)
            if not messages or messages[-1].get("ending") != notice:  # the reply may have said so itself
                end_latest(messages, notice)
        elif message.get("model") == "<synthetic>":  # Claude Code wrote it in the model's voice
            messages.append({"role": "assistant", "content": blocks, "origin": "supplied"})
        elif reply := self._replies.get(message.get("id")):
            reply["content"] += blocks
            reply |= present(message, "usage") | ({"ending": ending} if ending != NOT_STATED else {})
        else:
            messages.append(ended(ending, message | {"role": "assistant", "content": list(blocks)}))
            if message.get("id"):
                self._replies[message["id"]] = messages[-1]
