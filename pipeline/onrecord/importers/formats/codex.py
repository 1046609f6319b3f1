"""Codex's session logs, which it calls rollouts. They hold items of the Responses API.

What `codex exec --json` prints is put into the same items.
"""

from collections.abc import Iterator

from onrecord.base.jsonio import Json
from onrecord.dialects.logged import error_text
from onrecord.importers.conversation import Conversation, present, without
from onrecord.importers.endings import (
    CUT_OFF,
    FILTERED,
    NOT_STATED,
    WHOLE,
    end_latest,
    ended,
    failure,
)
from onrecord.importers.formats.branches import BranchedHistory
from onrecord.importers.logfile import LogFile
from onrecord.importers.messages import is_generated, is_item

_OUTCOME = ("aggregated_output", "exit_code", "status", "result", "error")
_INCOMPLETE = "Incomplete response returned, reason: "
_ENDS = ("task_complete", "turn.completed", "turn.failed", "turn_aborted", "error")


def recognises(log: LogFile) -> bool:
    return any(
        (entry.get("type") in ("session_meta", "response_item") and "payload" in entry)
        or entry == {"record_type": "state"}
        or (entry.get("type") == "thread.started" and "thread_id" in entry)
        for entry in log.start.opening
    )


def read(log: LogFile) -> Iterator[Conversation]:
    log.read_as |= {"each reply": "a stage", "summaries of reasoning": "reasoning"}
    head, history, model = Conversation(line=1), BranchedHistory(), None
    for entry in log.entries():
        item = entry.get("payload", entry)  # the oldest logs hold bare items
        kind = item.get("type")
        if entry.get("type") == "session_meta" or (log.line == 1 and "instructions" in entry):
            if not head.fields:
                head = _head(item)
        elif entry.get("type") == "turn_context":
            model = item.get("model")
        elif kind == "thread_rolled_back":
            asked = [at for at, said in enumerate(history.messages) if said.get("role") == "user"]
            if item["num_turns"] and asked:
                history.rewind(asked[-item["num_turns"] :][0])
        elif entry.get("type") != "event_msg" and (kind == "message" or is_item(item)):
            said = item | {"model": model}
            history.messages.append(said | {"ending": NOT_STATED} if is_generated(item) else said)
        elif entry.get("type") == "compacted":
            history.messages += _compacted(item)
        elif entry.get("type") == "response_item" and kind == "agent_message":  # from another agent
            history.messages.append({"role": "user", "content": item.get("content")})
        elif entry.get("type") == "response_item":
            log.left_out[f"items of the type {kind}"] += 1
        elif kind == "thread.started":
            if history.messages and item["thread_id"] != head.fields.get("session"):
                yield from history.conversations(head, log)
                history = BranchedHistory()
            head = Conversation(line=log.line, fields={"session": item["thread_id"]})
        elif kind == "item.completed" and item["item"]["type"] != "error":
            history.messages += _printed(item["item"])
        elif kind in _ENDS and entry.get("type") != "error":  # `exec` prints errors that it retries
            _end(item, history.messages)
        else:
            log.left_out["events, which repeat the messages or describe the session"] += 1
    yield from history.conversations(head, log)


def _end(event: Json, messages: list[Json]) -> None:
    """Applies the event that closes a turn. Codex reports a cut-off or a filter as an error."""
    error = error_text(event if event["type"] == "error" else event.get("error"))
    reason = error.partition(_INCOMPLETE)[2]
    if not messages or messages[-1].get("ending", NOT_STATED) != NOT_STATED:
        return
    if reason:
        ending = FILTERED if reason.startswith("content_filter") else CUT_OFF
    elif event["type"] == "turn_aborted":  # Codex logs only whole items, so this ends the next request
        messages.append(ended(failure(f"the turn was aborted ({event.get('reason')})")))
        return
    else:
        ending = failure(error) if error else WHOLE
    end_latest(messages, ending)


def _compacted(entry: Json) -> list[Json]:
    """Lists the messages that stand for the earlier ones from here on."""
    items = entry.get("replacement_history") or ()
    kept = [item | {"origin": "supplied"} for item in items if "role" in item]
    first, *others = kept or [{"role": "user", "content": entry.get("message")}]
    return [first | {"compacted": True}, *others]


def _head(session: Json) -> Conversation:
    head = Conversation(
        line=1, fields={"session": session.get("id")}, extra=present(session, "cli_version", "timestamp")
    )
    head.system(session.get("base_instructions") or session.get("instructions"))
    return head


def _printed(item: Json) -> list[Json]:
    """Converts an item of `codex exec --json`, which holds a call and its result together."""
    kind, name = item["type"], item.get("tool") or item["type"]
    if kind == "agent_message":
        return [ended(NOT_STATED, {"content": item["text"]})]
    if kind == "reasoning":
        return [{"type": "reasoning", "summary": [item], "ending": NOT_STATED}]
    arguments = item.get("arguments") or without(item, "id", "type", *_OUTCOME)
    output = (item.get("result") or {}).get("content") or item.get("aggregated_output")
    error = item.get("error") or item.get("status") in ("failed", "declined")
    return [
        {"type": "function_call", "call_id": item["id"], "name": name, "arguments": arguments},
        {"role": "tool", "tool_call_id": item["id"], "content": output, "error": error},
    ]
