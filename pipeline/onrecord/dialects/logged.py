"""Replies as other people's logs hold them. Those in no API's stored shape become chat completions."""

from typing import Any

from onrecord.base.jsonio import Json
from onrecord.base.tables import column_key
from onrecord.base.values import text_of
from onrecord.dialects import chat, responses
from onrecord.dialects.errors import parsed_body
from onrecord.dialects.parts import Parts, chat_call, first_of, read_parts
from onrecord.dialects.replies import read_reply

BODY_KEYS = ("content", "value", "text", "parts", "message")
REASONING_KEYS = ("reasoningcontent", "reasoning", "thinking")
_FINISH_KEYS = ("finishreason", "stopreason", "donereason")
_MESSAGE_KEYS = {
    *("role", "from", "speaker", "sender", "author", "type", "origin", "restart", "seat", "ending"),
    *("compacted", "refusal", "error", "toolcalls", "functioncall", "toolcallid", "model", "usage"),
    *(BODY_KEYS + REASONING_KEYS + _FINISH_KEYS),
}
_CUT = ("length", "maxtokens", "maxoutputtokens", "modellength", "truncated", "modelcontextwindowexceeded")
_FILTERED = ("contentfilter", "refusal", "safety", "recitation", "blocklist", "prohibitedcontent", "spii")
_FINISH = dict.fromkeys(_CUT, "length") | dict.fromkeys(_FILTERED, "content_filter")
_GEMINI = ("candidates", "promptFeedback", "prompt_feedback")


def keyed(message: Json) -> Json:
    """Respells a message's keys, so that they can be looked up in one spelling, such as `toolcalls`."""
    said = {column_key(key): value for key, value in message.items()}
    if said.keys() == {"role", "prompt"}:  # as OpenCompass writes them
        said["content"] = said.pop("prompt")
    return said


def unread(message: Json) -> Json:
    """Picks the fields of a message that are no part of its turn, such as a time or a weight."""
    return {
        key: value
        for key, value in message.items()
        if column_key(key) not in _MESSAGE_KEYS and value not in (None, "", [], {})
    }


def error_text(error: Any) -> str:
    while isinstance(error, dict) and (inner := error.get("message") or error.get("error")):
        error = inner
    return text_of(error)


def finish_reason(finish: Any) -> Any:
    """Words a cut-off or a filter as a chat completion does. Any other reason stays as it is."""
    return _FINISH.get(column_key(text_of(finish)), finish) if finish else None


def logged_completion(
    text: str, finish: Any = None, model: Any = None, usage: Any = None, **more: Any
) -> Json:
    """Makes a reply in the shape of a chat completion. `more` goes into its message."""
    filled = {key: value for key, value in more.items() if value}
    return chat.completion({"content": text, **filled}, finish_reason(finish), model, usage)


def from_message(message: Json) -> tuple[Json, Parts]:
    """Makes a reply of a model's message. Its parts may hold the results of tools that the provider ran."""
    said = keyed(message)
    parts = read_parts(first_of(said, *BODY_KEYS))
    calls = [*(said.get("toolcalls") or ()), *filter(None, [said.get("functioncall")]), *parts.calls]
    refusal = said.get("refusal") or parts.refusal
    text, commentary = parts.text, "\n\n".join(parts.commentary)
    if calls and not text:  # there is no answer yet, and the commentary is all that the model says
        text, commentary = commentary, ""
    reasoning = text_of(first_of(said, *REASONING_KEYS) or "\n\n".join(parts.thoughts))
    raw = logged_completion(
        text,
        first_of(said, *_FINISH_KEYS),
        said.get("model"),
        said.get("usage"),
        reasoning_content=reasoning,
        summary=None if reasoning else "\n\n".join(parts.summaries),
        commentary=commentary,
        tool_calls=[chat_call(call) for call in calls],
        refusal=parts.text if refusal is True else refusal,
    )
    return raw, parts


def call_as_message(body: Any) -> Json:
    """Reads a call that is a message of its own, with JSON for its text, as ShareGPT writes one."""
    call = parsed_body(body) if isinstance(body, str) else body
    calls = [item for item in (call if isinstance(call, list) else [call]) if isinstance(item, dict)]
    return {"content": "", "tool_calls": calls or [{"arguments": body}]}


def is_api_body(body: Any) -> bool:
    """Whether this is the whole body that some API answered with."""
    if not isinstance(body, dict):
        return False
    is_message = body.get("type") == "message" and "stop_reason" in body
    return is_message or _has_choices(body) or responses.is_response(body) or _is_gemini(body)


def _has_choices(body: Json) -> bool:
    choices = body.get("choices")
    return isinstance(choices, list) and bool(choices) and all(map(_is_a_choice, choices))


def _is_a_choice(choice: Any) -> bool:
    """Whether it is an API's. An option of a multiple-choice question has a `text` too, but also a label."""
    keys = set(choice) if isinstance(choice, dict) else set()
    is_text = "text" in keys and ("finish_reason" in keys or keys <= {"text", "index", "logprobs"})
    return is_text or "message" in keys


def _is_gemini(body: Json) -> bool:
    candidates = body.get("candidates") or []
    if not isinstance(candidates, list) or not any(body.get(key) for key in _GEMINI):
        return False
    return all(isinstance(c, dict) and {"content", "finishreason"} & set(keyed(c)) for c in candidates)


def replies_in(body: Any) -> list[tuple[Json, Parts]]:
    """Reads each reply in a response or a lone message. There is none if `body` is something else."""
    if not isinstance(body, dict):
        return []
    if _has_choices(body):
        # The choice of a text completion has only `text`.
        choices = ({"message": {"content": choice.get("text")}, **choice} for choice in body["choices"])
        found = [(body | {"choices": [choice]}, Parts()) for choice in choices]
    elif responses.is_response(body):
        found = [(body, Parts())]
    elif _is_gemini(body):
        found = [from_message(message) for message in _gemini_messages(keyed(body))]
    elif isinstance(body.get("message"), dict) and "content" in body["message"]:
        found = [from_message(body | body["message"])]  # Ollama
    elif "content" in body and ("role" in body or not unread(body)):
        found = [from_message(body)]
    else:
        found = []
    for raw, _ in found:
        read_reply(raw)  # a body that cannot be read must fail now, and not in every later build
    return found


def _gemini_messages(body: Json) -> list[Json]:
    counts = keyed(body.get("usagemetadata") or {})
    shared = {"model": body.get("modelversion")}
    if counts:
        written = (counts.get("candidatestokencount") or 0) + (counts.get("thoughtstokencount") or 0)
        shared["usage"] = {"prompt_tokens": counts.get("prompttokencount"), "completion_tokens": written}
    if not body.get("candidates"):  # the prompt was blocked
        return [shared | {"finish_reason": "content_filter"}]
    return [
        shared | (candidate.get("content") or {}) | {"finish_reason": candidate.get("finishreason")}
        for candidate in map(keyed, body["candidates"])
    ]
