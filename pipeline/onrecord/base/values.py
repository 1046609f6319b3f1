"""How the values in a trial's row are written and compared."""

import datetime
import json
import math
import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

Scalar = str | int | float | bool
# A number as programs write it. All that asks whether some text is a number uses this pattern.
NUMBER = re.compile(r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
# Those that are surely quantities: 007 and 12e3 may be ids.
_QUANTITY = re.compile(r"-?(?:(?:0|[1-9]\d{0,99})(?:\.\d{1,99})?|\.\d{1,99})(?:[eE][-+]\d{1,3})?", re.ASCII)
_TRUTHS = frozenset(("true", "True", "TRUE", "false", "False", "FALSE"))


def text_of(value: Any) -> str:
    """A value as tables, filters and URLs write it. Equal values have equal text: 4, 4.0 and "4"."""
    if isinstance(value, str):
        return str(value)
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float | Fraction):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, dict | list | tuple):
        return json.dumps(value, ensure_ascii=False, default=text_of)
    return str(value)


def meaning_of(value: Any) -> Fraction | str | None:
    """The number, or "true" or "false", that a value stands for in any spelling. An id like 007 has none."""
    text = text_of(value)
    if text in _TRUTHS:
        return text.lower()
    return Fraction(text) if _QUANTITY.fullmatch(text) else None


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def is_nan(value: Any) -> bool:
    """Whether it is what programs write in place of a missing number."""
    return isinstance(value, str | float) and str(value) in ("NaN", "nan")


def typed(text: str) -> Scalar:
    """A number where the text is that number's own spelling, else the text: "7" is 7, "007" is not."""
    for kind in (int, float):
        try:
            number = kind(text)
        except ValueError:
            continue
        if repr(number) == text and text not in ("nan", "inf", "-inf"):
            return number
    return text


def as_json(value: Any, allowance: Iterator[int] | None = None) -> Any:
    """Copies a value from Arrow, NumPy or YAML as plain JSON. Each part uses up one item of `allowance`."""
    if allowance is not None and next(allowance, None) is None:
        raise ValueError("its aliases repeat too much of it.")
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {text_of(key): as_json(item, allowance) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item, allowance) for item in value]
    if isinstance(value, bytes):  # such as a picture
        return f"({len(value)} bytes)" if b"\0" in value else value.decode(errors="replace")
    if isinstance(value, datetime.date):
        return value.isoformat()
    return value if isinstance(value, str | int | float | None) else str(value)
