"""The APIs that a model can be asked through, and which of them a stored reply came from."""

from typing import Any

from onrecord.base.jsonio import Json
from onrecord.dialects.anthropic import Messages, is_message
from onrecord.dialects.chat import ChatCompletions
from onrecord.dialects.protocol import Dialect
from onrecord.dialects.responses import Responses

DIALECTS: dict[str, Dialect] = {"chat": ChatCompletions(), "responses": Responses(), "messages": Messages()}
_TOKEN_BY_TOKEN = (
    *("logprobs", "prompt_logprobs", "completion_probabilities"),
    *("token_ids", "prompt_token_ids", "tokens"),
)


def dialect_of(body: Json) -> Dialect:
    """Tells a stored reply's API by its shape, since an imported one names none."""
    if "choices" in body:
        return DIALECTS["chat"]
    return DIALECTS["messages" if is_message(body) else "responses"]


def drop_logprobs(body: Any) -> None:
    """Deletes every list of tokens from a reply that is masked, since they spell its text out again."""
    if isinstance(body, dict):
        for key in _TOKEN_BY_TOKEN:
            if isinstance(body.get(key), list | dict):
                del body[key]
        body = list(body.values())
    if isinstance(body, list):
        for item in body:
            drop_logprobs(item)
