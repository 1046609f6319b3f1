"""An error that is the final outcome of its request, stored in the place of a reply.

Asking again until a reply got through would leave on record only what a filter lets pass.
"""

from onrecord.base.jsonio import Json
from onrecord.dialects.errors import cause_of, error_in, is_bad_generation
from onrecord.dialects.protocol import Reply, text_or_empty, token_counts


def rejection(status: int | None, body: object) -> Json:
    return {"rejection": {"status": status, "body": body}}


def read_rejection(raw: Json) -> Reply:
    body = raw["rejection"]["body"]
    error = error_in(body)
    counted = body.get("response", body) if isinstance(body, dict) else None  # a stream's last event has one
    tokens = token_counts(counted if isinstance(counted, dict) else {})
    cause = " ".join(cause_of(error).split())
    if is_bad_generation(error):
        fault = f"the server found the reply malformed ({cause})"
        return Reply(*tokens, content=text_or_empty(error.get("failed_generation")), fault=fault)
    return Reply(*tokens, blocked=cause)
