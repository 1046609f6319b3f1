"""The difference between two JSON values, so that a state that grows does not fill the journal with copies.

docs/manual/records.md gives the four shapes of a patch.
"""

from collections.abc import Callable, Sequence
from typing import Any

from onrecord.base.jsonio import Json, dumps

_SHORTEST_SPLICED = 200  # characters. A shorter value is easier to read whole


def patch_between(old: Any, new: Any) -> Json:
    """A patch that turns `old` into `new`."""
    if type(old) is not type(new) or len(dumps(new)) < _SHORTEST_SPLICED:
        return {"value": new}
    if isinstance(new, dict) and list(new) == [key for key in old | new if key in new]:  # in the same order
        changed = (key for key in new if key not in old or dumps(old[key]) != dumps(new[key]))
        within = {key: patch_between(old.get(key), new[key]) for key in changed}
        return {"within": within, "drop": [key for key in old if key not in new]}
    if not isinstance(new, str | list):
        return {"value": new}
    # Items are compared as JSON, where 1, 1.0 and true differ.
    before, after = (side if isinstance(side, str) else list(map(dumps, side)) for side in (old, new))
    start = _common_start(before, after)
    end = _common_start(before[start:][::-1], after[start:][::-1])
    cut, insert = len(old) - start - end, new[start : len(new) - end]
    if isinstance(new, list) and cut == len(insert) == 1:
        return {"item": start, "patch": patch_between(old[start], new[start])}
    return {"at": start, "cut": cut, "insert": insert}


def _common_start(one: Sequence[str], other: Sequence[str]) -> int:
    shorter = min(len(one), len(other))
    if one[:shorter] == other[:shorter]:
        return shorter
    return next(index for index in range(shorter) if one[index] != other[index])


def patched(old: Any, patch: Json) -> Any:
    """The value that a patch makes of `old`, which is left as it was."""
    if "value" in patch:
        return patch["value"]
    if "at" in patch:
        return old[: patch["at"]] + patch["insert"] + old[patch["at"] + patch["cut"] :]
    if "item" in patch:
        return [patched(item, patch["patch"]) if n == patch["item"] else item for n, item in enumerate(old)]
    kept = {key: value for key, value in old.items() if key not in patch["drop"]}
    return kept | {key: patched(old.get(key), inner) for key, inner in patch["within"].items()}


def state_after(state: Json, event: Json) -> Json:
    """The tools' state after a stored event, which may hold a patch, a whole state, or neither."""
    after: Json = patched(state, event["patch"]) if "patch" in event else event.get("state", state)
    return after


def map_patch(patch: Json, change: Callable[[Any], Any]) -> Json:
    """A patch in which `change` has been applied to each key and value of the state, and to nothing else."""
    if "item" in patch:
        return patch | {"patch": map_patch(patch["patch"], change)}
    mapped = patch | {key: change(patch[key]) for key in ("value", "insert", "drop") if key in patch}
    if "within" in patch:
        mapped["within"] = {change(key): map_patch(inner, change) for key, inner in patch["within"].items()}
    return mapped
