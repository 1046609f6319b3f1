"""promptfoo's results: the JSON of versions 1 to 3, and JSON Lines."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from onrecord.base.jsonio import Json
from onrecord.base.jsonstream import Listed
from onrecord.base.values import text_of
from onrecord.importers.conversation import Conversation, Score, present
from onrecord.importers.endings import ended, ending_of
from onrecord.importers.logfile import LogFile
from onrecord.importers.options import Credit

_THINKING = "Thinking: "
_SIGNATURE = re.compile(r"\nSignature: \S*(?:\n\n|$)")  # ends the thinking of Anthropic's models
_NOTICE = re.compile(r"Content filtered by provider$|API error: ")
_GRADED = (
    "llm-",
    "model-graded",
    "factuality",
    "g-eval",
    "answer-relevance",
    "context-",
    "select-best",
    "promptfoo:redteam",
)


def _is_result(record: Any) -> bool:
    has_prompt = isinstance(record, dict) and isinstance(record.get("prompt"), dict)
    return has_prompt and "success" in record and bool({"vars", "testCase"} & set(record))


def _results_in(header: Json) -> tuple[str, ...]:
    """Finds where a file's object holds its results, if it does."""
    inner = header.get("results")
    places: dict[tuple[str, ...], object] = {("results",): inner}
    if isinstance(inner, dict):
        places = {("results", key): inner.get(key) for key in ("results", "outputs")}
    for where, found in places.items():
        if isinstance(found, Listed) and _is_result(found.first):
            return where
    return ()


def recognises(log: LogFile) -> bool:
    return bool(_results_in(log.start.header)) or _is_result(log.start.first)


def read(log: LogFile) -> Iterator[Conversation]:
    log.read_as |= {"provider": "model", "vars and metadata": "factors", "success and scores": "labels"}
    for result in log.entries(_results_in(log.start.header)):
        yield _conversation(result, log)


def _conversation(result: Json, log: LogFile) -> Conversation:
    response, test, prompt = result.get("response") or {}, result.get("testCase") or {}, result["prompt"]
    provider = result.get("provider") or {}
    conversation = Conversation(
        key=result.get("id"),
        model=provider if isinstance(provider, str) else provider.get("label") or provider.get("id"),
        fields={
            "vars": result.get("vars") or test.get("vars"),
            "prompt_label": prompt.get("label") or prompt.get("display"),
            "prompt_index": result.get("promptIdx"),
            "description": test.get("description") or result.get("description"),
            "metadata": test.get("metadata"),
        },
        extra=present(result, "testIdx", "latencyMs", "cost", "gradingResult", "metadata")
        | present(response, "cached"),
    )
    # A provider or an attack may send another prompt than the one that was written.
    sent = response.get("prompt") or (result.get("metadata") or {}).get("redteamFinalPrompt")
    conversation.user(sent or prompt.get("raw"))
    if sent:
        conversation.extra["prompt_as_written"] = prompt.get("raw")
    # A failed assertion fills `error` too, so only the lack of an output shows that the call failed.
    if response.get("output") is not None and not response.get("error"):
        reply = _reply(response, conversation, log)
        conversation.add([ended(ending_of(reply["finish_reason"]), reply)])
        conversation.scores += _scores(result, log)
    else:
        error = response.get("error") or result.get("error") or "promptfoo recorded no output"
        conversation.fail(error, text_of(response.get("output")))
        log.left_out["scores of calls that failed, since an error is not behaviour"] += 1
    return conversation


def _reply(response: Json, conversation: Conversation, log: LogFile) -> Json:
    """Parts an output, into which promptfoo also writes calls, reasoning and its own notices."""
    output, used = response["output"], response.get("tokenUsage") or {}
    reply = {
        "role": "assistant",
        "finish_reason": response.get("finishReason"),
        "usage": present({"prompt_tokens": used.get("prompt"), "completion_tokens": used.get("completion")}),
    }
    if isinstance(output, dict) and output.get("tool_calls"):
        return output | reply
    calls = output if isinstance(output, list) else [output]
    if calls and all(map(_is_call, calls)):
        return reply | {"tool_calls": calls}
    text = text_of(output)
    if response.get("isRefusal") and _NOTICE.match(text):
        conversation.extra["notice"] = text
        return reply | {"finish_reason": "content_filter"}
    if text.startswith(_THINKING):
        thought = text.removeprefix(_THINKING)
        pieces = _SIGNATURE.split(thought)
        if len(pieces) != 2:
            pieces = thought.split("\n\n")
        if len(pieces) == 2:
            reply["reasoning"], text = pieces
        else:
            conversation.fields["thinking_in_answer"] = True
            log.note(
                'some outputs start with "Thinking:" and do not show where that ends. They are kept whole, '
                "with thinking_in_answer=true. Run promptfoo with showThinking: false to get bare answers."
            )
    blocks = [_tool_use(piece) or piece for piece in text.split("\n\n")]
    return reply | {
        "content": "\n\n".join(block for block in blocks if isinstance(block, str)),
        "tool_calls": [block for block in blocks if isinstance(block, dict)],
        "refusal": bool(response.get("isRefusal")) and reply["finish_reason"] != "content_filter",
    }


def _is_call(value: object) -> bool:
    if not isinstance(value, dict):
        return False
    is_oldest = value.keys() == {"name", "arguments"} and isinstance(value["arguments"], str)
    return is_oldest or (value.get("type") == "function" and "function" in value)


def _tool_use(paragraph: str) -> Json | None:
    """Reads a call through Anthropic's API, which is written as a paragraph of JSON."""
    if paragraph.startswith('{"type":"tool_use"'):
        with contextlib.suppress(ValueError):
            return dict(json.loads(paragraph))
    return None


def _scores(result: Json, log: LogFile) -> Iterator[Score]:
    grading = result.get("gradingResult") or {}
    checks = [grading, *(grading.get("componentResults") or ())]
    broken = [check for check in checks if (check.get("metadata") or {}).get("graderError")]
    kinds = [(check.get("assertion") or {}).get("type", "") for check in checks]
    graded = any(kind.removeprefix("not-").startswith(_GRADED) for kind in kinds)
    credit = Credit("promptfoo", "model" if graded else "code", "promptfoo")
    if broken:  # the verdict on the whole is then none, and nor is the score that the grader was to give
        log.left_out["scores of a grader that failed, since its outage is not the model's failure"] += 1
        yield Score(credit, "grader_error", text_of(broken[0].get("reason")) or "the grader failed")
    else:
        reason = text_of(grading.get("reason") or result.get("error"))
        yield Score(credit, "success", result["success"], reason)
    lost = {name for check in broken for name in ("score", (check.get("assertion") or {}).get("metric"))}
    for name, value in ((result.get("namedScores") or {}) | present(result, "score")).items():
        if name not in lost:
            yield Score(credit, name, value)
