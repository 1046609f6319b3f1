"""Reads a raw reply, in any dialect, into an answer and its reasoning."""

from dataclasses import replace

from onrecord.base.jsonio import Json, sha256
from onrecord.dialects.apis import dialect_of
from onrecord.dialects.errors import Failure, Kind, parsed_body
from onrecord.dialects.protocol import CUT_OFF, Reply, arguments_of
from onrecord.dialects.reasoning import CLOSE, OPEN, SUMMARY_OPEN, split_reasoning
from onrecord.dialects.rejections import read_rejection
from onrecord.dialects.servers import token_cap
from onrecord.store.events import RequestEvent
from onrecord.store.messages import Message, Origin

__all__ = ["Reply", "carried", "checked", "read_reply", "reply_from"]


def read_reply(raw: Json, reasoning_field: str | None = None, request: RequestEvent | None = None) -> Reply:
    """Reads a stored reply. Its `request` is needed where that offers tools or starts the model's turn."""
    prefix = request.prefix if request else None
    reply = read_rejection(raw) if "rejection" in raw else dialect_of(raw).read(raw)
    if prefix is not None:
        if prefix["channel"] == "reasoning" and _adds_no_reasoning(reply):
            reply.reasoning = ""
        reply.content, reply.reasoning = _rejoined(prefix, reply.content, reply.reasoning)
    parts = split_reasoning(reply.content, reply.reasoning, reply.channel, reasoning_field)
    reply.answer, reply.reasoning, reply.channel = parts
    if request and _is_cut_in_a_call(reply, request):
        reply.finish = "length"
    return reply if prefix is None else _generated_only(reply, prefix, reasoning_field)


def _is_cut_in_a_call(reply: Reply, request: RequestEvent) -> bool:
    """Whether the cap on tokens broke a call off. Some servers report that as an ordinary call."""
    if not reply.calls or reply.finish in CUT_OFF:
        return False
    cap, arguments = token_cap(request.settings), reply.calls[-1].arguments
    return cap is not None and reply.tokens_out >= cap and not (arguments and arguments_of(arguments))


def reply_from(text: str) -> Json:
    """The body of an HTTP 200, if it is a reply."""
    body = parsed_body(text)
    if isinstance(body, list) and len(body) == 1:  # Gemini's way with errors
        body = body[0]
    if not isinstance(body, dict):
        what = {"": "nothing but blank lines", "<": "HTML"}.get(text.lstrip()[:1], "no JSON object")
        raise Failure(Kind.MALFORMED, f"HTTP 200 holding {what}", 200, body=text[:4000])
    return checked(body)


def checked(body: Json) -> Json:
    """Raises Failure unless the body is a reply."""
    if failure := dialect_of(body).failure_in(body):
        raise failure
    try:
        reply = read_reply(body)
    except (LookupError, TypeError, AttributeError):
        raise Failure(Kind.MALFORMED, "HTTP 200 holding no choices", 200, body=body) from None
    if not (reply.finish or reply.content or reply.reasoning or reply.refusal or reply.calls):
        raise Failure(Kind.MALFORMED, "HTTP 200 holding neither text nor a finish reason", 200, body=body)
    return body


def carried(reply: Reply, with_reasoning: bool, hash_sent: str | None = None) -> Message:
    """The reply as later requests in its conversation send it back.

    `hash_sent` is that of the text which a recorded request did send. Record format 1 knew fewer
    markers of reasoning, and a trial that it began must go on with the conversation that it really had.
    """
    message = _carried(reply, with_reasoning)
    if hash_sent is None or hash_sent == sha256(message.content):
        return message
    content = (reply.commentary or "") + reply.content
    for text in (content, content.partition(CLOSE)[2].lstrip()):
        if sha256(text) == hash_sent:
            return Message("assistant", text, Origin.GENERATED, calls=reply.calls)
    return message


def _carried(reply: Reply, with_reasoning: bool) -> Message:
    if reply.whole_answer is not None:  # the server's own turn may lack the start that was supplied
        return Message("assistant", reply.whole_answer, Origin.GENERATED, calls=reply.calls)
    message = Message(
        "assistant", reply.answer or reply.refusal or "", Origin.GENERATED, reply.turn, reply.calls
    )
    if reply.reasoning is None:
        return message
    inline = reply.channel in ("tags", "field") or reply.content.lstrip().startswith(SUMMARY_OPEN)
    if with_reasoning and inline:
        return replace(message, content=reply.content)
    if with_reasoning:
        key = "reasoning_content" if reply.channel == "reasoning_content" else "reasoning"
        return replace(message, content=reply.answer, reasoning={key: reply.reasoning})
    # No server needs reasoning back that stood in the text of a plain answer.
    return replace(message, turn=None) if inline and not reply.calls else message


def _adds_no_reasoning(reply: Reply) -> bool:
    """The model may end supplied reasoning at once. Its answer must then not be taken for more of it."""
    if reply.reasoning is not None or reply.turn is None or CLOSE in reply.content:
        return False
    return any(item.get("reasoning_content") == "" for item in reply.turn.items)


def _rejoined(prefix: Json, content: str, reasoning: str | None) -> tuple[str, str | None]:
    """llama.cpp repeats the prefix in its reply, and other servers do not."""
    start: str = prefix["content"]
    if prefix["channel"] == "content":
        return content if prefix["echoed"] and content.startswith(start) else start + content, reasoning
    inline = reasoning is None
    rest = content if reasoning is None else reasoning
    repeated = rest.lstrip().removeprefix(OPEN).lstrip() if inline else rest
    whole = repeated if prefix["echoed"] and repeated.startswith(start) else start + rest
    return (OPEN + whole, None) if inline else (content, whole)


def _generated_only(reply: Reply, prefix: Json, field: str | None) -> Reply:
    """The supplied prefix is part of the prompt: it is never shown as the model's words."""
    if prefix["channel"] == "content":
        answer, reasoning, _ = split_reasoning(prefix["content"], None, None, field)
    else:
        answer, reasoning = "", prefix["content"].strip()
    rest = (reply.reasoning or "").lstrip().removeprefix((reasoning or "").lstrip())
    return replace(
        reply, answer=reply.answer.removeprefix(answer), reasoning=rest or None, whole_answer=reply.answer
    )
