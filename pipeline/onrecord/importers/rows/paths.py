"""Paths into nested values, such as `rounds[].*.text`. They are the plain part of JMESPath."""

import functools
import json
import re
from collections.abc import Iterator
from typing import Any

from onrecord.importers.printed import decoded

EACH, ANY = "[]", "*"  # the steps that go into every item of a list, and every value of an object
Steps = tuple[str, ...]
Keys = tuple[int | str, ...]  # which item or key was taken at each such step
_STEP = r'\[\*?\]|\[\d+\]|(?:^|\.)(?:\*|"(?:[^"\\]|\\.)*"|[A-Za-z_]\w*)'
_PATH = re.compile(rf"(?P<head>|.*?(?=\[\*?\]))(?P<steps>(?:{_STEP})+)")
_INDEX = re.compile(r"\[(\d+)\]")


class Spread(list[Any]):
    """The values that a path leads to in one record, and where each of them lay."""

    def __init__(self, found: dict[Keys, Any] | None = None) -> None:
        self.at = found or {}
        super().__init__(self.at.values())


def jmespath_of(steps: Steps) -> str:
    """Writes the JMESPath that follows these steps."""
    text = ""
    for step, following in zip(steps, (*steps[1:], ""), strict=False):
        if step == EACH and _INDEX.fullmatch(following):
            text += "[*]"  # [] would flatten the inner lists
        elif step == EACH or _INDEX.fullmatch(step):
            text += step
        elif step == ANY or re.fullmatch(r"[A-Za-z_]\w*", step, re.ASCII):
            text += f".{step}"
        else:
            text += "." + json.dumps(step, ensure_ascii=False)
    return text.removeprefix(".")


def field_name(steps: Steps) -> str:
    """Writes a path as `--map` takes it."""
    return steps[0] if len(steps) == 1 and steps[0] != ANY else jmespath_of(steps)


@functools.lru_cache(maxsize=1024)
def parsed(wanted: str) -> tuple[str, Steps]:
    """Splits a path into a JMESPath that leads to a list, if any, and the plain steps from there."""
    if is_joined_in_items(wanted):
        return parsed(wanted.partition("+")[0])
    found = _PATH.fullmatch(wanted)
    if not found:
        return wanted, ()
    steps = [step.removeprefix(".").replace("[*]", EACH) for step in re.findall(_STEP, found["steps"])]
    return found["head"], tuple(json.loads(step) if step.startswith('"') else step for step in steps)


@functools.lru_cache(maxsize=1024)
def is_joined_in_items(wanted: str) -> bool:
    """Whether it joins fields of one list's items, as `turns[].claim+turns[].grounds` does."""
    lists = {innermost(parsed(piece)[1]) for piece in wanted.split("+")} if "+" in wanted else set()
    return len(lists) == 1 and all(lists)


def branchings(steps: Steps) -> list[Steps]:
    """Lists the path as far as each step that leads to several values."""
    return [steps[: place + 1] for place, step in enumerate(steps) if step in (EACH, ANY)]


def innermost(steps: Steps) -> Steps:
    return max(branchings(steps), default=())


@functools.lru_cache(maxsize=1024)
def is_spread(wanted: str) -> bool:
    """Whether a mapped path gives several values, as `rounds[].text` does."""
    return bool(branchings(parsed(wanted)[1]))


def shared_steps(one: Steps, other: Steps) -> Steps:
    differing = (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return one[: next(differing, len(other))]


def walk(value: Any, steps: Steps, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """Follows a path. An item that lacks the field gives None, where JMESPath would shift the later ones."""
    if not steps:
        yield keys, value
        return
    step, rest, value = steps[0], steps[1:], decoded(value)
    if step == EACH:
        for place, item in enumerate(value if isinstance(value, list) else ()):
            yield from walk(item, rest, (*keys, place))
    elif step == ANY:
        for key, item in value.items() if isinstance(value, dict) else ():
            yield from walk(item, rest, (*keys, key))
    elif isinstance(value, list) and (index := _INDEX.fullmatch(step)) and int(index[1]) < len(value):
        yield from walk(value[int(index[1])], rest, keys)
    else:
        yield from walk(value.get(step) if isinstance(value, dict) else None, rest, keys)
