"""Every named format is put through a cut-off, a filter, a failure, and a log that does not say."""

import pytest

from onrecord.base.errors import UserError
from onrecord.importers.conversation import Conversation
from onrecord.importers.detect import read_as
from onrecord.importers.formats.registry import NAMED, Format
from onrecord.importers.logfile import LogFile
from onrecord.importers.options import Options

ASK, TEXT = {"role": "user", "content": "Boats?"}, "It starts well but"
SAID = {"role": "assistant", "content": TEXT}
STATUSES = ("truncated", "refused", "failed", "valid")


def inspect(reason):
    output = {"choices": [{"message": SAID, "stop_reason": reason}], "usage": {"output_tokens": 4}}
    output |= {"error": "down"} if reason == "error" else {}
    sample = {"id": 1, "input": "Boats?", "messages": [ASK, SAID], "output": output}
    return {"status": "success", "eval": {"model": "m"}, "samples": [sample]}


def helm(reason):
    result = {
        "success": reason != "error",
        "completions": [{"text": TEXT, "finish_reason": {"reason": reason}}],
    }
    return {"request_states": [{"instance": {"id": "1"}, "request": {"prompt": "Boats?"}, "result": result}]}


def promptfoo(response):
    return [
        {"success": True, "prompt": {"raw": "Boats?"}, "vars": {}, "response": {"output": TEXT, **response}}
    ]


def chatgpt(reason):
    content, metadata = {"content_type": "text", "parts": [TEXT]}, {"finish_details": {"type": reason}}
    message = {"author": {"role": "assistant"}, "content": content, "metadata": metadata}
    return [{"title": "t", "current_node": "a", "mapping": {"a": {"message": message}}}]


def anthropic_batch(reason):
    message = {"type": "message", "role": "assistant", "content": TEXT, "stop_reason": reason}
    result = {"type": "errored", "error": "down"} if reason == "error" else {"message": message}
    return [{"custom_id": "a", "result": result}]


def openai_batch(reason):
    body = {"choices": [{"message": SAID, "finish_reason": reason}]}
    return [{"custom_id": "a", "response": {"body": {"error": "down"} if reason == "error" else body}}]


def gemini_batch(reason):
    response = {"candidates": [{"content": {"parts": [{"text": TEXT}]}, "finishReason": reason}]}
    return [{"key": "a", **({"error": {"message": "down"}} if reason == "error" else {"response": response})}]


def claude_ai(reason):
    message = {"uuid": "1", "sender": "assistant", "text": TEXT, "stop_reason": reason}
    return [{"uuid": "c", "chat_messages": [message]}]


def llm(body):
    row = {"id": "r", "model": "m", "prompt": "Boats?", "system": None, "response": TEXT}
    return [row | {"conversation_id": "c", "datetime_utc": "", "response_json": body}]


def claude_code(after):
    return [{"type": "assistant", "session_id": "s", "message": SAID | {"id": "1", "model": "m"}}, *after]


def codex(error):
    closing = [{"type": "event_msg", "payload": {"type": "task_complete", "error": {"message": error}}}]
    return [{"type": "response_item", "payload": SAID | {"type": "message"}}, *(closing if error else [])]


def openai_items(more):
    return [ASK, {"type": "reasoning", "summary": []}, SAID | {"type": "message", **more}]


def gemini_cli(notice):
    entries = [{"id": "1", "type": "gemini", "content": TEXT}, {"id": "2", "type": "info", "content": notice}]
    return [{"sessionId": "s", "projectHash": "h"}, *entries]


def opencode(info):
    message = {
        "info": {"role": "assistant", "sessionID": "s", **info},
        "parts": [{"type": "text", "text": TEXT}],
    }
    return {"info": {}, "messages": [message]}


def aider(notice):
    return f"# aider chat started at 2025-01-01 10:00:00\n\n#### Boats?  \n\n{TEXT}\n\n> {notice}  \n"


def copilot(error):
    request = {
        "message": {"text": "Boats?"},
        "response": [{"value": TEXT}],
        "result": {"errorDetails": error},
    }
    return {"responderUsername": "Copilot", "requests": [request]}


def petri(reason):
    event = {"view": "target", "edit": {"operation": "add", "message": SAID | {"stop_reason": reason}}}
    return {"metadata": {"target_model": "m"}, "events": [event]}


def exported(reason):
    return [
        {
            "trial": "t",
            "panel": "p",
            "model": "m",
            "repeat": 1,
            "messages": [SAID | {"finish_reason": reason}],
        }
    ]


NEVER = ...  # the tool's logs have no way to say so
USUAL = ("max_tokens", "content_filter", "error", None)
INCOMPLETE = "Incomplete response returned, reason: "
# For each format, what makes a log, and what that takes for each of the STATUSES.
LOGS = {
    "inspect": (inspect, *USUAL[:3], "unknown"),
    "helm": (helm, "length", *USUAL[1:]),
    "promptfoo": (
        promptfoo,
        {"finishReason": "length"},
        {"finishReason": "content_filter"},
        {"error": "down"},
        {},
    ),
    "lm-eval": (lambda _: [{"doc_id": 0, "resps": [[TEXT]]}], NEVER, NEVER, NEVER, None),
    "chatgpt": (chatgpt, *USUAL),
    "anthropic-batch": (anthropic_batch, "max_tokens", "refusal", "error", None),
    "openai-batch": (openai_batch, "length", *USUAL[1:]),
    "gemini-batch": (gemini_batch, "MAX_TOKENS", "SAFETY", "error", None),
    "claude-ai": (claude_ai, "max_tokens", "refusal", "user_canceled", None),
    "llm": (
        llm,
        {"stop_reason": "max_tokens"},
        {"candidates": [{"finishReason": "SAFETY"}]},
        {"error": "down"},
        None,
    ),
    "atif": (
        lambda _: {"schema_version": "ATIF-v1", "steps": [{"source": "agent", "message": TEXT}]},
        *(NEVER, NEVER, NEVER, None),
    ),
    "claude-code": (
        claude_code,
        [{"type": "assistant", "error": "max_output_tokens", "message": {"content": "API Error: too long"}}],
        [{"type": "result", "is_error": True, "result": "Blocked.", "stop_reason": "refusal"}],
        [{"type": "result", "subtype": "error_during_execution"}],
        [],
    ),
    "codex": (
        codex,
        f"{INCOMPLETE}max_output_tokens",
        f"{INCOMPLETE}content_filter",
        "stream disconnected",
        None,
    ),
    "openai-items": (
        openai_items,
        {"status": "incomplete"},
        {"content": [{"type": "refusal", "refusal": "No."}]},
        NEVER,
        {},
    ),
    "gemini-cli": (
        gemini_cli,
        *("Response truncated due to token limits.", "Response stopped due to safety reasons."),
        *("Request cancelled.", "An update is available."),
    ),
    "opencode": (
        opencode,
        {"finish": "length"},
        {"finish": "content-filter"},
        {"error": {"name": "APIError"}},
        {},
    ),
    "aider": (
        aider,
        *("Model m has hit a token limit!", "litellm.ContentPolicyViolationError: blocked"),
        *("litellm.APIError: the stream broke", "Tokens: 5 sent"),
    ),
    "copilot": (
        copilot,
        {"message": "Sorry, the response hit the length limit."},
        *({"message": "Filtered.", "responseIsFiltered": True}, {"message": "The request failed."}, None),
    ),
    "petri": (petri, *USUAL),
    "onrecord": (exported, "length", *USUAL[1:]),
}


@pytest.mark.parametrize("name", [known.name for known in NAMED])
def test_a_format_records_a_cut_off_a_filter_a_failure_and_a_silence_as_what_they_are(imported, name):
    make, *endings = LOGS[name]
    for status, ending in zip(STATUSES, endings, strict=True):
        if ending is NEVER:
            continue
        data = make(ending)
        (trial,) = imported("a.jsonl" if isinstance(data, list) else "a.log", data, study=status)
        assert (trial.source["format"], [stage.status for stage in trial.stages.values()]) == (name, [status])
        assert ("1 with no stated ending" in imported.said) == (status == "valid") or name == "openai-items"
    assert trial.stages["turn1"].reply.finish is None and trial["turn1.answer"] == TEXT


def test_a_reader_of_a_named_format_cannot_forget_the_ending(tmp_path):
    def read(log):
        conversation = Conversation()
        conversation.add([SAID])
        yield conversation

    with pytest.raises(UserError, match="has no ending"):
        list(read_as(Format("aider", bool, read), [LogFile(tmp_path, Options())]))


def test_a_row_whose_reason_is_an_error_has_failed(imported):
    (trial,) = imported("a.jsonl", [{"response": TEXT, "finish_reason": "error"}])
    assert trial["turn1.status"] == "failed"
