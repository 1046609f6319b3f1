"""The content of a logged message, which providers and tools write as text or as a list of parts."""

from dataclasses import dataclass, field
from typing import Any

from onrecord.base.jsonio import Json
from onrecord.base.values import text_of

_CALLS = ("tool_use", "tool_call", "toolCall", "server_tool_use", "mcp_tool_use")


@dataclass(frozen=True)
class Result:
    """What a tool returned."""

    text: str
    call_id: str | None = None
    name: str | None = None
    error: Any = None  # its message, or True


@dataclass
class Parts:
    text: str = ""
    thoughts: list[str] = field(default_factory=list)
    summaries: list[str] = field(default_factory=list)  # of reasoning that the provider keeps back
    commentary: list[str] = field(default_factory=list)  # said before the answer, and marked as no part of it
    calls: list[Json] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    refusal: str = ""
    left_out: list[str] = field(default_factory=list)  # what records cannot hold, in words


def first_of(values: Json, *names: str) -> Any:
    return next((values[name] for name in names if values.get(name) is not None), None)


def read_parts(content: Any) -> Parts:
    if isinstance(content, str):
        return Parts(content)
    found = Parts()
    if isinstance(content, dict) and "content_type" in content and "parts" in content:  # ChatGPT's own
        content = content["parts"]
    parts = content if isinstance(content, list) else [content]
    texts = [_take(part, found, isinstance(content, list)) for part in parts]
    # Anthropic splits a sentence at each citation, and Gemini's parts, which have no type, split anywhere.
    spoken = [part for part in parts if isinstance(part, dict) and "text" in part]
    runs_on = any(part.get("citations") is not None or "type" not in part for part in spoken)
    found.text = ("" if runs_on else "\n").join(filter(None, texts))
    return found


def _take(part: Any, found: Parts, in_list: bool) -> str:
    """Gives the part's text, and adds whatever else it holds to `found`."""
    if not isinstance(part, dict):
        return text_of(part)
    kind = text_of(part.get("type") or part.get("content_type"))
    if part.get("redacted") or kind == "redacted_thinking":
        found.left_out.append("encrypted reasoning, which no one can read")
        found.summaries += filter(None, [text_of(part.get("summary"))])
    elif kind in ("reasoning", "thinking") or part.get("thought") is True:
        if thought := part.get(kind) or part.get("text") or part.get("content"):
            found.thoughts.append(text_of(thought))
        else:
            found.summaries += filter(None, [text_of(part.get("summary"))])
    elif kind == "tool_call_response":  # OpenTelemetry's
        found.results.append(Result(text_of(first_of(part, "response", "result")), part.get("id")))
    elif kind in _CALLS:
        found.calls.append(part)
        if "result" in part:  # the provider ran the tool itself
            found.results.append(Result(text_of(part["result"]), part.get("id"), None, part.get("error")))
    elif call := first_of(part, "functionCall", "function_call"):
        found.calls.append(call)
    elif answer := first_of(part, "functionResponse", "function_response"):
        found.results.append(_function_response(answer))
    elif kind.endswith("tool_result"):
        inner = read_parts(part.get("content"))
        found.left_out += inner.left_out
        call_id, error = part.get("tool_use_id"), part.get("is_error")
        found.results.append(Result(inner.text, call_id, part.get("name"), error))
    elif kind == "refusal":
        found.refusal = text_of(part.get("refusal"))
    elif "text" in part or (kind == "text" and "content" in part):
        text, internal = text_of(first_of(part, "text", "content")), part.get("internal")
        if (internal if isinstance(internal, dict) else part).get("phase") != "commentary":
            return text
        found.commentary.append(text)
    elif kind.endswith("_result"):
        return text_of({key: value for key, value in part.items() if key != "encrypted_content"})
    elif (kind and in_list) or {"inlineData", "inline_data", "fileData", "file_data"} & set(part):
        found.left_out.append(f"{kind or 'inline data'} parts of messages, since records hold only text")
    else:
        return text_of(part)
    return ""


def _function_response(answer: Json) -> Result:
    """Reads Gemini's result, which is wrapped in an object, by convention under `output` or `error`."""
    value: Any = answer.get("response")
    error = None
    if isinstance(value, dict) and len(value) == 1 and set(value) <= {"output", "error"}:
        error = value.get("error")
        value = value.get("output")
    return Result(text_of(value), answer.get("id"), answer.get("name"), error)


def chat_call(call: Json) -> Json:
    """Puts any tool's record of a call into the shape that a chat message gives it."""
    function = call.get("function")
    inner = function if isinstance(function, dict) else call
    name = function if isinstance(function, str) else first_of(inner, "name", "function_name")
    arguments = text_of(first_of(inner, "arguments", "input", "args", "action"))
    call_id = first_of(call, "call_id", "tool_call_id", "id")
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
