"""Claude.ai's data export. It names no model, and newer exports hold every branch."""

from __future__ import annotations

from collections.abc import Iterator

from onrecord.base.jsonio import Json
from onrecord.importers.conversation import Conversation, present
from onrecord.importers.endings import NOT_STATED, ending_of, failure
from onrecord.importers.formats.branches import REPEATED, exported, first_exported, tree_paths
from onrecord.importers.logfile import LogFile


def recognises(log: LogFile) -> bool:
    return {"uuid", "chat_messages"} <= first_exported(log).keys()


def read(log: LogFile) -> Iterator[Conversation]:
    log.read_as["each branch"] = "a trial, with current=true for the latest"
    for line, record in exported(log):
        with log.record(line):
            messages = {message["uuid"]: message for message in record["chat_messages"]}
            if not messages:
                log.left_out["conversations with no messages"] += 1
            before = dict(zip(messages, [None, *messages], strict=False))
            paths = tree_paths(
                {key: said.get("parent_message_uuid", before[key]) for key, said in messages.items()}
            )
            if len(paths) > 1:
                log.note(REPEATED)
            for number, path in enumerate(reversed(paths), 1):
                fields = {"conversation": record["uuid"], "title": record.get("name")}
                conversation = Conversation(
                    line=line,
                    key=path[-1],
                    model=record.get("model"),
                    fields=fields | {"branch": number, "current": number == 1},
                    extra=present(record, "created_at"),
                )
                conversation.add(part for key in path for part in _messages(messages[key], log))
                yield conversation


def _messages(message: Json, log: LogFile) -> Iterator[Json]:
    """Parts a message, which may hold several rounds of calls, results and text."""
    if message.get("files"):
        log.left_out["uploaded files, which the export only names"] += len(message["files"])
    for attachment in message.get("attachments") or ():
        yield {"role": "user", "content": attachment.get("extracted_content")}
    parts: list[Json] = []
    for part in message.get("content") or [{"type": "text", "text": message.get("text")}]:
        if part.get("type") != "tool_result":
            parts.append(part)
            continue
        if parts:
            yield {"role": message["sender"], "content": parts, "ending": NOT_STATED}
        yield {"role": "tool", "content": [part]}
        parts = []
    if parts:
        reason = message.get("stop_reason")
        ending = failure("the user stopped it") if reason == "user_canceled" else ending_of(reason)
        yield {"role": message["sender"], "content": parts, "ending": ending}
