"""JSON and hashing, with the lone surrogates that models emit kept intact."""

import hashlib
import json
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import msgspec

Json = dict[str, Any]


def _plain(value: object) -> object:
    if isinstance(value, Fraction):
        return int(value) if value.denominator == 1 else float(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be stored as JSON")


dumps: Callable[[object], str] = json.JSONEncoder(separators=(",", ":"), default=_plain).encode
canonical: Callable[[object], str] = json.JSONEncoder(
    separators=(",", ":"), sort_keys=True, default=_plain
).encode


def loads(data: bytes | str) -> Any:
    try:
        return msgspec.json.decode(data)
    except ValueError:  # it refuses lone surrogates and NaN, which replies do contain
        return json.loads(data)


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()


def digest(value: object) -> str:
    return sha256(canonical(value))


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a JSON value with `change` applied to every string in it, keys too."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {map_strings(key, change): map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(item, change) for item in value]
    return value
