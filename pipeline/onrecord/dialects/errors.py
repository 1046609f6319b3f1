"""Names the kinds of failure, and decides which failures are worth another attempt."""

import email.utils
import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from onrecord.base.jsonio import Json, loads


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_UNKNOWN_MODEL = _any_of(
    r"model_not_found|not a valid model|invalid model|unknown model|model not exist",
    r"\bmodel\b[^.]{0,20}?\S* (?:does not exist|not found)",
)
_SPENT = _any_of(
    r"insufficient_quota|insufficient (?:balance|credits)|billing_hard_limit|credit balance is too low",
    r"all available credits|(?:any|no) credits|reached your specified (?:workspace )?API usage limits",
)
_BAD_KEY = _any_of(r"api[ _]key (?:not valid|expired)|api_key_invalid|(?:incorrect|invalid)[ _]api[ _]key")
_BAD_SETTING = _any_of(
    r"(?:unsupported|unknown)[ _]parameter|unsupported[ _]value|unknown name|unrecognized request argument",
    r"extra inputs are not permitted|does not support (?:parameter|response.format)",
    r"response_format type is unavailable|property \S+ is unsupported|argument not supported",
    r"(?:deprecated|not supported) (?:for|with|on) this model|may only be set to|cannot both be specified",
    r"does not support assistant message prefill",
)
_BLOCK = _any_of(
    r"content[ _](?:filter|(?:management[ _])?policy)|invalid_prompt|(?:bio|cyber)_policy|_policy_violation",
    r"prohibited_content|violates usage guidelines|content exists risk|data_inspection_failed",
)
# These words may also be about the account, and then no request will ever get through.
_PERHAPS_BLOCK = _any_of(
    r"moderation|flagged|guardrail|prompt injection|(?:input|prompt|content) \w* ?blocked"
)
_ACCOUNT = _any_of(r"\b(?:key|account|organi[sz]ation|region|country|IP|access)\b")
_STATUS_OF = {  # for an error inside an HTTP 200, whose code is a word
    429: _any_of(r"rate_limit"),
    401: _any_of(r"authentication_error"),
    400: _any_of(r"^invalid_|context_length_exceeded"),
}
_LONGEST_CAUSE = 300
_MAX_WAIT = 3600.0


class Kind(StrEnum):
    RATE_LIMIT = "rate_limit"
    SERVER = "server"
    TIMEOUT = "timeout"
    CONNECTION = "connection"
    UNREACHABLE = "unreachable"
    MALFORMED = "malformed"
    REJECTED = "rejected"  # this request only; it would be rejected again
    TOO_LARGE = "too_large"
    FINAL = "final"  # never on record as a failure: see `rejection` in replies.py
    SETTING = "setting"
    CONTEXT = "context"
    KEY = "key"
    MODEL = "model"
    QUOTA = "quota"


FATAL = {
    Kind.KEY: "the endpoint refused the key. Check the variable that api_key_env names",
    Kind.MODEL: "the endpoint knows no such model or address. Check `name`, and that base_url ends in /v1",
    Kind.QUOTA: "the account's quota or credit is spent. Top it up",
    Kind.SETTING: "the endpoint rejects a setting. Remove it, or set it to null in this model's `sampling`",
    Kind.CONTEXT: (
        "the model may not have seen all that the record would show. Start Ollama with a larger "
        "OLLAMA_CONTEXT_LENGTH, and give that number as the model's `context`"
    ),
}


@dataclass
class Failure(Exception):
    kind: Kind
    message: str
    status: int | None = None
    retry_after: float | None = None
    body: Any = None  # what did come: an error, a page, or a broken stream's text
    should_retry: bool | None = None  # the server's own word on it

    @property
    def worth_retrying(self) -> bool:
        if self.kind in FATAL or self.kind is Kind.FINAL:
            return False
        is_lasting = self.kind in (Kind.REJECTED, Kind.TOO_LARGE)
        return not is_lasting if self.should_retry is None else self.should_retry


def from_status(status: int, text: str, headers: Mapping[str, str]) -> Failure:
    body = parsed_body(text)
    error = error_in(body)
    said = " ".join((_message(error) or text).split())[:_LONGEST_CAUSE]
    kind = Kind.FINAL if _is_final(error, status) else _kind(status, cause_of(error) if error else text)
    wait = _retry_after(headers)
    if wait is None:
        wait = _retry_delay(error)
    should_retry = {"true": True, "false": False}.get(headers.get("x-should-retry", ""))
    kept = text[:4000] if body is None else body
    return Failure(kind, f"HTTP {status}: {said}", status, wait, kept, should_retry)


def error_in(body: Any) -> Json:
    """Finds a body's error object. Gemini wraps it in a list, and xAI gives its words as `error`."""
    if isinstance(body, list) and body:
        body = body[0]
    if not isinstance(body, dict):
        return {}
    choices = body["choices"] if isinstance(body.get("choices"), list) else []
    for holder in (body, body.get("response"), *choices):
        if isinstance(holder, dict) and isinstance(holder.get("error"), dict):
            return dict(holder["error"])
    return {"message": body["error"], **body} if body.get("error") else body


def _message(error: Json) -> str:
    said = error.get("message") or error.get("detail")
    if isinstance(said, dict):
        said = said.get("detail") or said.get("message")
    if isinstance(said, list):  # the faults that a validator found, each with a copy of the input
        faults = (fault for fault in said if isinstance(fault, dict))
        return "; ".join(f"{'.'.join(map(str, f.get('loc') or ()))}: {f.get('msg')}" for f in faults)
    return said if isinstance(said, str) else ""


def cause_of(error: Json) -> str:
    """Gives only the error's own words. The rest may echo the prompt, which must never stop a run."""
    codes = [error[key] for key in ("code", "type") if isinstance(error.get(key), str)]
    own_words = re.split(r"""["']input["']:|input_value=""", _message(error))[0][:_LONGEST_CAUSE]
    return ": ".join(filter(None, [" ".join(dict.fromkeys(codes)), own_words])) or "no cause given"


def is_bad_generation(error: Json) -> bool:
    """Whether it is Groq's error for a model that wrote malformed JSON or a malformed call."""
    return "failed_generation" in error


def _is_final(error: Json, status: int) -> bool:
    """Whether it is a bad generation, or says that a filter or a policy blocked this one request."""
    cause = cause_of(error_in(error))
    is_block = status in (200, 400, 403, 422, 451) and _BLOCK.search(cause)
    is_flagged = status in (403, 451) and _PERHAPS_BLOCK.search(cause) and not _ACCOUNT.search(cause)
    return bool(is_bad_generation(error) or is_block or is_flagged)


def _kind(status: int, cause: str) -> Kind:
    if status == 402 or _SPENT.search(cause):
        return Kind.QUOTA
    if status == 429:
        return Kind.RATE_LIMIT
    if status >= 500 or status in (408, 409, 425, 498):  # Groq's 498 is a lack of spare capacity
        return Kind.SERVER
    if status in (404, 405) or 300 <= status < 400 or _UNKNOWN_MODEL.search(cause):
        return Kind.MODEL
    if status in (401, 403) or _BAD_KEY.search(cause):
        return Kind.KEY
    return Kind.SETTING if _BAD_SETTING.search(cause) else Kind.REJECTED


def _retry_delay(error: Json) -> float | None:
    """Reads the wait that Gemini asks for in the body."""
    details = error.get("details")
    for detail in details if isinstance(details, list) else ():
        if isinstance(detail, dict) and re.fullmatch(r"\d+(\.\d+)?s", str(detail.get("retryDelay"))):
            return min(float(detail["retryDelay"][:-1]), _MAX_WAIT)
    return None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    text = headers.get("retry-after", "")
    try:
        seconds = float(headers["retry-after-ms"]) / 1000 if "retry-after-ms" in headers else float(text)
    except ValueError:
        date = email.utils.parsedate_tz(text)
        if date is None:
            return None
        seconds = email.utils.mktime_tz(date) - time.time()
    return min(max(seconds, 0.0), _MAX_WAIT) if math.isfinite(seconds) else None


def parsed_body(text: str) -> Any:
    try:
        return loads(text)
    except (ValueError, RecursionError):
        return None


def from_error_object(given: Any, body: Json) -> Failure:
    """Makes a failure of an error that came inside an HTTP 200."""
    error = given if isinstance(given, dict) else {"message": str(given)}
    code, cause = str(error.get("code")), cause_of(error)
    if re.fullmatch(r"[45][0-9][0-9]", code):
        status = int(code)
    else:
        status = next((status for status, words in _STATUS_OF.items() if words.search(cause)), 500)
    kind = Kind.FINAL if _is_final(error, 200 if status == 500 else status) else _kind(status, cause)
    said = (_message(error) or str(error))[:_LONGEST_CAUSE]
    return Failure(kind, f"HTTP 200 holding an error: {said}", 200, _retry_delay(error), body)


def gave_up(reason: str, body: Json) -> Failure:
    return Failure(Kind.SERVER, f"the server gave up on the reply ({reason})", 200, body=body)
