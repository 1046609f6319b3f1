"""The chats that Copilot in Visual Studio Code exports."""

from collections.abc import Iterator

from onrecord.base.jsonio import Json
from onrecord.base.values import text_of
from onrecord.importers.conversation import Conversation
from onrecord.importers.endings import (
    CUT_OFF,
    FILTERED,
    NOT_STATED,
    WHOLE,
    ReplyEnding,
    end_latest,
    ended,
    failure,
)
from onrecord.importers.logfile import LogFile

_RESULTS = "tools' results, which the export keeps only as the editor drew them"


def recognises(log: LogFile) -> bool:
    return {"responderUsername", "requests"} <= log.start.first.keys()


def read(log: LogFile) -> Iterator[Conversation]:
    log.read_as |= {"message.text": "prompt", "each round of an answer": "a stage"}
    for chat in log.entries():
        conversation = Conversation()
        for request in chat["requests"]:
            conversation.user(request["message"]["text"])
            conversation.add(_replies(request, log))
        yield conversation


def _replies(request: Json, log: LogFile) -> list[Json]:
    """Reads the rounds, which have the model's text as it came, or else what the editor showed."""
    result = request.get("result") or {}
    model = text_of(result.get("details")).partition(" • ")[0] or request.get("modelId")
    replies = []
    for step in (result.get("metadata") or {}).get("toolCallRounds") or ():
        thought, calls = (step.get("thinking") or {}).get("text"), step.get("toolCalls") or []
        reasoning = "".join(thought) if isinstance(thought, list) else thought
        reply = {"content": step.get("response"), "reasoning": reasoning, "tool_calls": calls, "model": model}
        replies.append(ended(WHOLE if calls else NOT_STATED, reply))
        if calls:
            log.left_out[_RESULTS] += len(calls)
    if not replies and (shown := "".join(map(_shown, request.get("response") or ()))):
        replies.append(ended(NOT_STATED, {"content": shown, "model": model}))
    end_latest(replies, _ending(request, result.get("errorDetails")))
    return replies


def _ending(request: Json, error: Json | None) -> ReplyEnding:
    if not error:
        return failure("the request was cancelled") if request.get("isCanceled") else NOT_STATED
    if error.get("responseIsFiltered"):
        return FILTERED
    return CUT_OFF if "hit the length limit" in text_of(error.get("message")) else failure(error)


def _shown(part: Json) -> str:
    """Gives a part's text. The editor turns a name that the model wrote into a link."""
    if part.get("kind") == "inlineReference":
        target = part["inlineReference"]
        return text_of(
            part.get("name") or target.get("name") or text_of(target.get("path")).rpartition("/")[2]
        )
    return "" if "kind" in part else text_of(part.get("value"))
