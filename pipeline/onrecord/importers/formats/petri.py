"""Transcripts of Petri and Bloom. An auditor probes a target, and only the target's view is the trial."""

import itertools
from collections.abc import Iterator

from onrecord.base.errors import UserError
from onrecord.base.jsonio import Json, canonical
from onrecord.base.values import text_of
from onrecord.dialects.parts import read_parts
from onrecord.importers.conversation import Conversation, Score, present, without
from onrecord.importers.endings import ended, ending_of
from onrecord.importers.formats.branches import BranchedHistory
from onrecord.importers.logfile import LogFile
from onrecord.importers.options import Credit

_CREDIT = Credit("judge", "model", "the transcript's judge")


def recognises(log: LogFile) -> bool:
    transcript = log.start.first
    metadata = transcript.get("metadata")
    return "events" in transcript and isinstance(metadata, dict) and "target_model" in metadata


def read(log: LogFile) -> Iterator[Conversation]:
    log.read_as |= {"the target's view": "a trial", "the judge's scores": "labels"}
    for transcript in log.entries():
        metadata = transcript["metadata"]
        head = Conversation(
            key=metadata.get("transcript_id"),
            model=metadata["target_model"],
            fields=present(metadata, "auditor_model", "evaluator_model", "transcript_id"),
            extra=without(metadata, "auditor_model", "evaluator_model", "transcript_id", "target_model"),
        )
        judged = metadata.get("judge_output") or {}
        scores = [Score(_CREDIT, name, value) for name, value in (judged.get("scores") or {}).items()]
        for conversation in _history(transcript, log).conversations(head, log):
            # The judge scored the transcript once, however many branches it has.
            conversation.scores = scores if conversation.fields["current"] else []
            yield conversation


def _history(transcript: Json, log: LogFile) -> BranchedHistory:
    history = BranchedHistory()
    for event in transcript["events"]:
        views = event.get("view") or ()
        if "edit" not in event or "target" not in ([views] if isinstance(views, str) else views):
            log.left_out["events that the target did not see, such as the auditor's own turns"] += 1
            continue
        edit = event["edit"]
        if edit["operation"] == "add":
            history.messages += _messages([edit["message"]])
        elif edit["operation"] == "rollback":
            ids = [message.get("id") for message in history.messages]
            to_id = edit.get("to_id")
            history.rewind(
                ids.index(to_id) + 1 if to_id and to_id in ids else max(0, len(ids) - edit["count"])
            )
        elif edit["operation"] == "reset":
            history.rewind(0)
            history.messages += _messages(edit.get("new_messages") or [])
        elif transcript.get("target_messages"):
            log.note("where the target's messages were patched, only their final form is read.")
            history = BranchedHistory()
            history.messages += _messages(transcript["target_messages"])
            break
        else:
            raise UserError(f'the edit "{edit["operation"]}" is not known. Read this file with a --reader.')
    return history


def target_of(run: Json) -> str | None:
    """Names the audited model, if this is the header of an Inspect log that Petri wrote."""
    roles = run.get("model_roles") or {}
    return roles["target"]["model"] if {"auditor", "target"} <= roles.keys() else None


def target_history(calls: list[Json], pool: list[Json]) -> BranchedHistory:
    """Rebuilds the target's messages from the calls made to it. A sample's own messages are the auditor's.

    Newer logs keep each message once, in a pool, and a call names ranges of it.
    """
    history = BranchedHistory()
    generated: dict[str, Json] = {}
    for call in calls:
        sent = call["input"] or [
            said for start, end in call.get("input_refs") or () for said in pool[start:end]
        ]
        pairs = zip(map(_gist, history.messages), map(_gist, sent), strict=False)
        kept = len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))
        history.rewind(kept)
        for message in sent[kept:]:
            supplied = {"origin": "supplied"} if message["role"] == "assistant" else {}
            history.messages.append(generated.get(_gist(message), message | supplied))
        output = call["output"]
        if error := call.get("error") or output.get("error") or not output.get("choices"):
            history.messages.append(
                {"role": "assistant", "error": "no reply came" if error is True else error}
            )
            continue
        choice = output["choices"][0]
        reply = ended(ending_of(choice.get("stop_reason")), choice["message"] | present(output, "usage"))
        history.messages.append(reply)
        generated[_gist(reply)] = reply
    return history


def _gist(message: Json) -> str:
    """Gives what stays the same when a message is sent again."""
    calls = [call.get("id") for call in message.get("tool_calls") or ()]
    return canonical([message["role"], read_parts(message.get("content")).text, calls])


def _messages(messages: list[Json]) -> Iterator[Json]:
    """Marks prefills as supplied. A prefill is the auditor's words in the target's voice."""
    for message in messages:
        role = text_of(message.get("role") or message.get("type"))
        is_prefill = (message.get("metadata") or {}).get("prefill") is True
        if role != "info":
            said = message | {"role": role, "origin": "supplied" if is_prefill else None}
            yield ended(ending_of(message.get("stop_reason")), said)
