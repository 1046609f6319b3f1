"""The place of a value in a JSON document."""

import json
import re

Keys = tuple[str | int, ...]  # the keys and indexes that lead to a part of a JSON document
_PLAIN_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def expression(keys: Keys) -> str:
    """Writes keys as JMESPath: ("runs", 3, "raw text") is runs[3]."raw text"."""
    steps = []
    for key in keys:
        if isinstance(key, int):
            steps.append(f"[{key}]")
        else:
            steps.append("." + (key if _PLAIN_KEY.fullmatch(key) else json.dumps(key, ensure_ascii=False)))
    return "".join(steps).removeprefix(".")
