"""Ollama drops the oldest messages of a conversation that is too long for it, and does not say so."""

import json

from onrecord.base.jsonio import Json
from onrecord.design.schema import Model
from onrecord.dialects.errors import Failure, Kind
from onrecord.dialects.replies import read_reply

_DEFAULT_CONTEXT = 4096
_BYTES_PER_TOKEN = 3  # fewer than in ordinary text, so as to err on the side of doubt


def check_context(model: Model, request: Json, raw: Json) -> None:
    """Raises Failure if the request may have been longer than the server's context.

    Where the model does not state its context, it is taken to be the smallest usual size that holds
    the tokens which the server says that it read.
    """
    sent = json.dumps(
        [request.get(key) for key in ("system", "messages", "input", "tools")], ensure_ascii=False
    )
    estimate = len(sent.encode("utf-8", "surrogatepass")) // _BYTES_PER_TOKEN
    read = read_reply(raw).tokens_in
    context = model.context or max(_DEFAULT_CONTEXT, 1 << (read - 1).bit_length())
    if estimate > context:
        message = (
            f"the conversation may take up to {estimate:,} tokens. Ollama read {read:,}, "
            f"and silently drops what is beyond its context, which is taken to be {context:,}"
        )
        raise Failure(Kind.CONTEXT, message, 200, body=raw)
