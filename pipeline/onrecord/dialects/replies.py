"""Reads a raw reply, in any dialect, into an answer and its reasoning."""

from dataclasses import replace

from onrecord.base.jsonio import Json, sha256
from onrecord.dialects.apis import dialect_of
from onrecord.dialects.errors import Failure, Kind, cause_of, error_in, is_bad_generation, parsed_body
from onrecord.dialects.protocol import CUT_OFF, Reply, text_or_empty
from onrecord.dialects.reasoning import CLOSE, OPEN, SUMMARY_OPEN, split_reasoning
from onrecord.dialects.servers import token_cap
from onrecord.dialects.turns import arguments_of
from onrecord.store.events import RequestEvent
from onrecord.store.messages import Message, Origin


def read_reply(raw: Json, reasoning_field: str | None = None, request: RequestEvent | None = None) -> Reply:
    """Reads a stored reply. Its `request` is needed where that offers tools or starts the model's turn."""
    prefix = request.prefix if request else None
    reply = _read_rejection(raw["rejection"]["body"]) if "rejection" in raw else _read_body(raw)
    if prefix is not None:
        if prefix["channel"] == "reasoning" and _adds_no_reasoning(reply):
            reply.reasoning = ""
        reply.content, reply.reasoning = _rejoined(prefix, reply.content, reply.reasoning)
    parts = split_reasoning(reply.content, reply.reasoning, reply.channel, reasoning_field)
    reply.answer, reply.reasoning, reply.channel = parts
    if request and _is_cut_in_a_call(reply, request):
        reply.finish = "length"
    return reply if prefix is None else _generated_only(reply, prefix, reasoning_field)


def _read_body(body: Json) -> Reply:
    reply, counts = dialect_of(body).read(body), _counts(body)
    reply.tokens_in, reply.tokens_out, reply.tokens_cached = _tokens(counts)
    reply.model = text_or_empty(body.get("model")) or None
    reply.thought |= bool(counts.get("reasoning_tokens"))
    return reply


def rejection(status: int | None, body: object) -> Json:
    """Wraps an error that is the final outcome of its request, to be stored in the place of a reply.

    Asking again until a reply got through would leave on record only what a filter lets pass.
    """
    return {"rejection": {"status": status, "body": body}}


def _read_rejection(body: object) -> Reply:
    counted = body.get("response", body) if isinstance(body, dict) else None  # a stream's last event has one
    error, tokens = error_in(body), _tokens(_counts(counted))
    cause = " ".join(cause_of(error).split())
    if is_bad_generation(error):
        fault = f"the server found the reply malformed ({cause})"
        return Reply(*tokens, content=text_or_empty(error.get("failed_generation")), fault=fault)
    return Reply(*tokens, blocked=cause)


def _counts(body: object) -> dict[str, int]:
    """Gathers the numbers in a reply's usage, with those in its details."""
    usage = body.get("usage") if isinstance(body, dict) else None
    if not isinstance(usage, dict):
        return {}
    levels = [*(details for details in usage.values() if isinstance(details, dict)), usage]
    return {key: value for level in levels for key, value in level.items() if isinstance(value, int)}


def _tokens(counts: dict[str, int]) -> tuple[int, int, int]:
    """Gives the input, output and cached tokens, or zeros where the server gave none."""
    cached = counts.get("cached_tokens") or counts.get("prompt_cache_hit_tokens", 0)
    if "prompt_tokens" in counts:
        # xAI and Gemini leave reasoning out of completion_tokens, but count it in the total.
        beyond_prompt = counts.get("total_tokens", 0) - counts["prompt_tokens"]
        return counts["prompt_tokens"], max(counts.get("completion_tokens", 0), beyond_prompt), cached
    # Anthropic counts what it wrote to its cache, and what it read there, apart from the input.
    written, read = counts.get("cache_creation_input_tokens", 0), counts.get("cache_read_input_tokens", 0)
    output = counts.get("completion_tokens", counts.get("output_tokens", 0))
    return counts.get("input_tokens", 0) + written + read, output, cached + read


def _is_cut_in_a_call(reply: Reply, request: RequestEvent) -> bool:
    """Whether the cap on tokens broke a call off. Some servers report that as an ordinary call."""
    if not reply.calls or reply.finish in CUT_OFF:
        return False
    cap, arguments = token_cap(request.settings), reply.calls[-1].arguments
    return cap is not None and reply.tokens_out >= cap and not (arguments and arguments_of(arguments))


def reply_from(text: str) -> Json:
    """Parses the body of an HTTP 200, and raises Failure unless it is a reply."""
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
    """Makes the message by which later requests in its conversation send a reply back.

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
    text = reply.answer or reply.refusal or ""
    message = Message("assistant", text, Origin.GENERATED, reply.turn, reply.calls)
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
    """Whether the model ended supplied reasoning at once, so that its text is the answer."""
    if reply.reasoning is not None or reply.turn is None or CLOSE in reply.content:
        return False
    return any(item.get("reasoning_content") == "" for item in reply.turn.items)


def _rejoined(prefix: Json, content: str, reasoning: str | None) -> tuple[str, str | None]:
    """Puts the prefix before the content or reasoning that goes on from it, unless the server repeated it."""
    start: str = prefix["content"]
    if prefix["channel"] == "content":
        return content if prefix["echoed"] and content.startswith(start) else start + content, reasoning
    inline = reasoning is None
    rest = content if reasoning is None else reasoning
    repeated = rest.lstrip().removeprefix(OPEN).lstrip() if inline else rest
    whole = repeated if prefix["echoed"] and repeated.startswith(start) else start + rest
    return (OPEN + whole, None) if inline else (content, whole)


def _generated_only(reply: Reply, prefix: Json, field: str | None) -> Reply:
    """Takes the supplied prefix out of the answer and the reasoning, since it is not the model's words."""
    if prefix["channel"] == "content":
        answer, reasoning, _ = split_reasoning(prefix["content"], None, None, field)
    else:
        answer, reasoning = "", prefix["content"].strip()
    rest = (reply.reasoning or "").lstrip().removeprefix((reasoning or "").lstrip())
    return replace(
        reply, answer=reply.answer.removeprefix(answer), reasoning=rest or None, whole_answer=reply.answer
    )
