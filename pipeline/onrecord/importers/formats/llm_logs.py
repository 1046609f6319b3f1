"""What `llm logs --json` prints. Each row is one reply, and rows with one id are a conversation."""

from collections.abc import Iterator

from onrecord.base.jsonio import Json
from onrecord.dialects.parts import first_of
from onrecord.importers.conversation import Conversation, present
from onrecord.importers.endings import ReplyEnding, ending_of, failure
from onrecord.importers.logfile import LogFile
from onrecord.importers.spool import in_groups

_REASONS = ("finish_reason", "stop_reason", "finishReason", "done_reason", "reason", "status")
_ALWAYS = frozenset({"id", "model", "prompt", "system", "response", "conversation_id"})


def recognises(log: LogFile) -> bool:
    keys = log.start.first.keys()
    return keys == _ALWAYS or keys >= _ALWAYS | {"datetime_utc"}


def read(log: LogFile) -> Iterator[Conversation]:
    log.read_as |= {"rows with one conversation_id": "a trial", "response": "reply"}
    for group in in_groups((row["conversation_id"] or row["id"], (log.line, row)) for row in log.entries()):
        line, first = group[0]
        conversation = Conversation(
            line=line,
            model=first["model"] if all(row["model"] == first["model"] for _, row in group) else None,
            fields=present(first, "conversation_id"),
            settings=first.get("options_json") or {},
            extra=present(first, "datetime_utc"),
        )
        conversation.system(_with_fragments(first, "system", log))
        for line, row in group:
            with log.record(line):
                _add(row, conversation, log)
        yield conversation


def _add(row: Json, conversation: Conversation, log: LogFile) -> None:
    for result in row.get("tool_results") or ():
        call_id, error = result.get("tool_call_id"), result.get("exception")
        conversation.result(result.get("output"), call_id=call_id, error=error)
    conversation.user(_with_fragments(row, "prompt", log))
    if row.get("attachments"):
        log.left_out["attachments, since records hold only text"] += len(row["attachments"])
    conversation.reply(
        row["response"], reasoning=row.get("reasoning"), calls=row.get("tool_calls") or (), model=row["model"]
    )
    body = row.get("response_json")
    conversation.turns[-1].end(_ending(body if isinstance(body, dict) else {}))


def _ending(body: Json) -> ReplyEnding:
    """Finds the reason in what the model's plugin kept of the API's answer."""
    if error := body.get("error"):
        return failure(error)
    inner = (body.get("choices") or body.get("candidates") or [body.get("incomplete_details") or body])[0]
    return ending_of(first_of(inner, *_REASONS))


def _with_fragments(row: Json, name: str, log: LogFile) -> str:
    fragments = [fragment["content"] for fragment in row.get(f"{name}_fragments") or ()]
    if fragments:
        log.note("llm shortens fragments of a prompt, unless the log was printed with --expand.")
    return "\n".join(filter(None, [*fragments, row[name]]))
