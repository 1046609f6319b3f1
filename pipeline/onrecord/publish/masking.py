"""Applies a mask to an event, to a design, or to any value."""

import re
from collections.abc import Callable, Iterator
from dataclasses import asdict
from enum import Enum
from numbers import Real
from typing import Any

from pydantic import BaseModel

from onrecord.base.jsonio import Json
from onrecord.base.values import text_of
from onrecord.design.redaction import MASK, Mask
from onrecord.dialects.apis import drop_logprobs
from onrecord.store.messages import ToolCall, ToolSpec
from onrecord.store.patches import map_patch
from onrecord.text.match import first_match

Change = Callable[[str], str]

# An event's ids, hashes and dates stay, so that it keeps its place.
_PLACE = frozenset(
    [
        "sha256",
        "prev",
        "type",
        "at",
        "trial",
        "stage",
        "attempt",
        "follows",
        "parent",
        "conversation",
        "manifest",
        "code",
        "target",
        "after",
    ]
)
# Where numbers are data. Elsewhere they are settings and counts, which must stay numbers to be read.
_DATA_OF_EVENTS = frozenset(("facts", "data", "state", "factors", "labels", "body"))
_DATA_OF_DESIGNS = frozenset(("name", "vars", "outcome", "hidden", "notes", "state"))
_COUNTS_OF_REPLIES = frozenset(("usage", "timings", "logprobs", "index"))
_HASH = re.compile("[0-9a-f]{64}")


def masked_value(value: Any, mask: Change, numbers: bool = True) -> Any:
    """A copy with all its text masked. With `numbers`, a number that a rule matches becomes masked text."""
    if isinstance(value, str):
        return value if isinstance(value, Enum) else mask(value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Real):
        return _masked_number(value, mask) if numbers else value
    if isinstance(value, dict):
        return {
            masked_value(key, mask, numbers): item
            if _is_hash(key, item)
            else masked_value(item, mask, numbers)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [masked_value(item, mask, numbers) for item in value]
    if isinstance(value, tuple):
        return tuple(masked_value(item, mask, numbers) for item in value)
    if isinstance(value, BaseModel):
        return _masked_model(value, mask)
    if isinstance(value, ToolCall | ToolSpec):  # as a fork holds them
        return type(value)(**masked_value(asdict(value), mask, False))
    text = text_of(value)
    return value if mask(text) == text else mask(text)


def _is_hash(key: Any, item: Any) -> bool:
    return str(key).endswith("sha256") and isinstance(item, str) and _HASH.fullmatch(item) is not None


def _masked_number(number: Real, mask: Change) -> Real | str:
    """Digits after the point are no secret by themselves: 1/3 stays under a rule for ten digits."""
    text = text_of(number)
    masked = mask(text)
    return masked if MASK in masked[: text.find(".") if "." in text else None] else number


def _masked_model(model: BaseModel, mask: Change) -> BaseModel:
    fields = {name: getattr(model, name) for name in type(model).model_fields}
    for name, value in fields.items():
        if not _is_hash(name, value):
            fields[name] = masked_value(value, mask, name in _DATA_OF_DESIGNS)
    return model.model_construct(**fields)


def masked_event(event: Json, mask: Change) -> Json:
    masked = dict(event)
    for key in event.keys() - _PLACE:
        if key == "raw":
            masked[key] = _masked_reply(event[key], mask)
        elif key == "patch":
            masked[key] = map_patch(event[key], lambda value: masked_value(value, mask))
        else:
            masked[key] = masked_value(event[key], mask, key in _DATA_OF_EVENTS)
    if masked.get("body") != event.get("body"):  # a failure may hold the part of a stream that came
        drop_logprobs(masked["body"])
    return masked


def _masked_reply(raw: Json, mask: Change) -> Json:
    """The numbers at a reply's top level, such as its date, are the server's own, and so is its id."""
    own = {key: value for key, value in raw.items() if isinstance(value, Real) or key == "id"}
    masked: Json = (
        _masked_body({key: None if key in own else value for key, value in raw.items()}, mask) | own
    )
    if masked != raw:
        drop_logprobs(masked)
    return masked


def _masked_body(value: Any, mask: Change) -> Any:
    if isinstance(value, dict):
        return {
            mask(key): masked_value(item, mask, False)
            if key in _COUNTS_OF_REPLIES
            else _masked_body(item, mask)
            for key, item in value.items()
        }
    if not isinstance(value, list):
        return masked_value(value, mask)
    masked = [_masked_body(item, mask) for item in value]
    # A reply may come in parts, which are read as one text, so a secret may begin in one and end in the next.
    parts = [
        (part["text"], copy)
        for part, copy in zip(value, masked, strict=True)
        if isinstance(part, dict) and isinstance(part.get("text"), str) and "text" in copy
    ]
    if len(parts) > 1:
        whole, at = mask("".join(text for text, _ in parts)), 0
        for text, copy in parts:
            copy["text"] = mask(whole[at : at + len(text)])
            at += len(text)
    return masked


def joined_parts(value: Any) -> Iterator[str]:
    """Yields each text of a reply that came in parts, since a secret may span two of them."""
    if isinstance(value, list):
        texts = [part.get("text") for part in value if isinstance(part, dict)]
        if len(texts) > 1:
            yield "".join(text for text in texts if isinstance(text, str))
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from joined_parts(item)


def parts_quoted(quote: str, text: str, mask: Mask) -> set[str]:
    """What a quotation holds of a text's secrets. No rule would match such a part by itself."""
    secrets = mask.spans(text) if quote else []
    if not secrets:
        return set()
    match = first_match(quote, text)
    if match is None:
        return {word for start, end in secrets for word in re.findall(r"\w\w+", text[start:end])}
    shared = (text[max(start, a) : min(end, b)] for start, end in secrets for a, b in match.spans)
    return {part.strip() for part in shared if part.strip()}


def masked_quotation(quote: str, text: str, mask: Mask) -> str:
    """A label's quotation from a text, as it stands in the masked text."""
    match = first_match(quote, text) if quote else None
    if match is None:
        return mask.including(parts_quoted(quote, text, mask))(quote)
    masked = mask(text)
    return " […] ".join(masked[start:end] for start, end in match.spans)
