"""A file's fields by their paths, however deep they lie, with the values that its first records hold."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from onrecord.base.errors import plural
from onrecord.base.jsonio import Json
from onrecord.base.values import text_of
from onrecord.dialects.logged import is_api_body
from onrecord.importers.infer.names import usual_role_of
from onrecord.importers.infer.sample import is_prose
from onrecord.importers.messages import as_messages
from onrecord.importers.printed import decoded, printed_reply
from onrecord.importers.rows.paths import ANY, EACH, Steps, branchings, field_name, innermost
from onrecord.importers.rows.picking import ITEMS, MOST_NAMES
from onrecord.importers.summary import one_line

_ITEMS, _DEPTH, _LINES = 30, 10, 10


@dataclass(eq=False)
class OutlineField:
    steps: Steps
    values: list[Any]
    keys: Steps  # the path of its first value, with the keys themselves

    @property
    def path(self) -> str:
        return field_name(self.steps)

    @property
    def name(self) -> str:
        """The last step that is a name."""
        return next((step for step in reversed(self.steps) if step != ANY and not step.startswith("[")), "")

    @property
    def holder(self) -> Steps:
        """The path as far as the innermost list or keyed object in which it lies."""
        return innermost(self.steps)

    def lies_in(self, holder: Steps) -> bool:
        return self.steps[: len(holder)] == holder

    def is_alongside(self, other: OutlineField) -> bool:
        """Whether the two lie in lists that stand side by side and are equally long."""
        return self.holder[1:] == other.holder[1:] == (EACH,) and len(self.values) == len(other.values)

    def path_from(self, records: Steps) -> str:
        """Writes its path as seen from picked records, which inherit the fields round them."""
        return field_name(self.steps[len(max(filter(self.lies_in, branchings(records)), default=())) :])

    @property
    def is_chat(self) -> bool:
        return bool(as_messages(self.values[0]))

    @property
    def is_text(self) -> bool:
        return any(is_prose(value) or isinstance(value, list | dict) for value in self.values)

    @property
    def size(self) -> int:
        """The number of characters in its distinct values."""
        return sum(map(len, set(map(text_of, self.values))))


def outline_fields(rows: Sequence[Json]) -> list[OutlineField]:
    found: dict[Steps, OutlineField] = {}
    for row in rows:
        for steps, keys, value in _leaves(row, (), (), is_row=len(rows) > 1):
            if value not in (None, ""):
                found.setdefault(steps, OutlineField(steps, [], keys)).values.append(value)
    return list(found.values())


def outline_lines(fields: Sequence[OutlineField]) -> Iterator[str]:
    """Shows a sample of each field, in the file's order. Of many, those with most text are kept."""
    shown = sorted(fields, key=lambda field: (not field.is_text, -field.size))[:_LINES]
    for kept in filter(shown.__contains__, fields):
        messages = as_messages(kept.values[0])
        sample = f"({plural(len(messages), 'message')})" if messages else one_line(text_of(kept.values[0]))
        yield f"  {one_line(kept.path, whole=True)}: {sample}"
    if len(fields) > len(shown):
        yield f"  and {plural(len(fields) - len(shown), 'more field')}"


def _leaves(
    value: Any, steps: Steps, keys: Steps, is_row: bool = False
) -> Iterator[tuple[Steps, Steps, Any]]:
    held = decoded(value)  # a cell may hold a list or a record as text. Any other object is a reply in JSON
    is_opened = isinstance(held, list) or (isinstance(held, dict) and any(map(usual_role_of, held)))
    value = held if is_opened and not printed_reply(value) else value
    if len(steps) > _DEPTH or (steps and (as_messages(value) or is_api_body(value))):
        yield steps, keys, value
    elif isinstance(value, dict) and _is_keyed(value) and (steps or not is_row):
        for key, item in list(value.items())[:_ITEMS]:
            yield from _leaves(item, (*steps, ANY), (*keys, key))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, (*steps, key), (*keys, key))
    elif isinstance(value, list):
        # In a pair of texts, as in [[prompt, reply], ...], each place has a meaning.
        is_tuple = steps[-1] in (EACH, ITEMS) and list(map(type, value)) == [str, str]
        for place, item in enumerate(value[:_ITEMS]):
            yield from _leaves(item, (*steps, f"[{place}]" if is_tuple else EACH), keys)
    else:
        yield steps, keys, value


def are_alike(one: set[str], other: set[str], share: float) -> bool:
    """Whether two sets of names have this share of all their names in common."""
    return len(one & other) >= share * len(one | other)


def _is_keyed(value: Json) -> bool:
    """Whether an object's keys are data, such as ids or models, since its values are all alike."""
    items = list(value.values())[:_ITEMS]
    if len(items) < 2 or any(map(usual_role_of, list(value)[:_ITEMS])):
        return False
    if all(isinstance(item, list) and item for item in items):
        items = [item[0] for item in items]
        if all(map(is_prose, items)):
            return True
    if all(isinstance(item, dict) and item for item in items):
        return all(are_alike(set(item), set(items[0]), 1 / 2) for item in items)
    is_numbered = len(value) > MOST_NAMES or all(key.isdecimal() or is_prose(key) for key in value)
    return is_numbered and all(isinstance(item, str) for item in items)
