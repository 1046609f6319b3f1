"""The replies that one row holds, each with the values that go with it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from onrecord.base.errors import UserError
from onrecord.base.jsonio import Json
from onrecord.importers.options import Role
from onrecord.importers.rows.joins import is_missing, joined_text
from onrecord.importers.rows.mapping import KEY, OF_A_REPLY, Columns, Mapping
from onrecord.importers.rows.paths import (
    EACH,
    Keys,
    Spread,
    branchings,
    is_spread,
    parsed,
    shared_steps,
    walk,
)

_ROUND = re.compile(r"[_. ]?(round|turn)[_ ]?\d+[_. ]?", re.IGNORECASE)
Hit = tuple[Columns, Keys, Any]  # the fields that go with a reply, where it lay, and the reply


@dataclass
class Slot:
    values: dict[Role, Any]
    column: str  # the field of the reply
    keys: Keys = ()
    part: str = ""  # of the field's name, where several fields lie under the same keys
    label: str = ""  # what tells it from the row's other replies, such as a model's name


class Slots:
    def __init__(self, mapping: Mapping) -> None:
        self._mapping, names = mapping, mapping.replies
        self._labels = dict(zip(names, _distinct_parts(names), strict=True)) if len(names) > 1 else {}
        self._paths = [parsed(name)[1] for name in mapping.described() if is_spread(name)]
        # Neighbouring fields in one list take turns, as `rounds[].pro` and `rounds[].con` do.
        self._runs: list[list[Columns]] = []
        for columns in mapping.turns:
            last = self._runs[-1] if self._runs else []
            if last and (_depth_shared([*last, columns]) or _are_side_by_side(last[-1], columns)):
                last.append(columns)
            else:
                self._runs.append([columns])

    def of(self, row: Json) -> list[Slot]:
        mapping, said = self._mapping, set[tuple[str, Keys]]()
        found: list[Slot] = []
        for columns, keys, reply in (hit for run in self._runs for hit in _in_order(run, row)):
            column, values = columns.get(Role.REPLY, ""), {Role.REPLY: reply}
            part, names = self._labels.get(column, ""), [key for key in keys if isinstance(key, str)]
            if columns.get(Role.PROMPT) == KEY:
                values[Role.PROMPT] = max(names or [column], key=len)
                part, names = part if names else "", [name for name in names if name != values[Role.PROMPT]]
            for role, name in columns.items():
                place, value = self._at(row, name, column, keys)
                if name == KEY:
                    value = _ROUND.sub("", part) or (names or [part or column])[-1]
                is_new = mapping.are_rivals or (name, place) not in said or role not in OF_A_REPLY
                said.add((name, place))
                if is_new and not is_missing(value):
                    values.setdefault(role, value)
            if mapping.opening and (mapping.are_rivals or not found):
                values[Role.PROMPT] = joined_text([row.get(mapping.opening), values.get(Role.PROMPT)])
            # An item of another kind, in a list of several kinds, is no turn.
            if reply is not None or not keys or values.get(Role.PROMPT) or values.get(Role.ERROR):
                found.append(Slot(values, column, keys, part if names else "", " ".join(names) or part))
        return found if mapping.are_rivals else _interleaved(found)

    def beside(self, row: Json, slot: Slot) -> Json:
        """Finds the plain fields that have no role, in the item of a list or an object that holds a rival."""
        head, steps = parsed(slot.column)
        if head or not slot.keys or branchings(steps[-1:]):
            return {}
        keys = iter(slot.keys)
        path = (next(keys) if branchings((step,)) else step for step in steps[:-1])
        _, item = next(walk(row, tuple(f"[{key}]" if isinstance(key, int) else key for key in path)))
        taken = {path[-1] for path in self._paths if path[:-1] == steps[:-1]}
        held = item.items() if isinstance(item, dict) else ()
        return {
            name: value for name, value in held if name not in taken and not isinstance(value, dict | list)
        }

    def _at(self, row: Json, name: str, reply: str, keys: Keys) -> tuple[Keys, Any]:
        """Finds where a field has the value that goes with a reply, and that value."""
        given = row.get(name)
        if name == reply or not isinstance(given, Spread):
            return (), given
        place = keys[: len(branchings(parsed(name)[1]))]
        is_alongside = not _depth_shared([{Role.REPLY: name}, {Role.REPLY: reply}])
        if is_alongside and place == keys and isinstance(place[-1], int):
            # A list of follow-ups is one shorter than the list of replies, since the question came first.
            missing = len(row[reply]) - len(given)
            if missing == 1 and self._mapping.opening and name == self._mapping.turns[0][Role.PROMPT]:
                place = (*place[:-1], place[-1] - 1)
            elif missing > 0:  # prompts that are left over had no reply
                raise UserError(
                    f"this record has {len(row[reply])} replies but {len(given)} values in {name}, so they "
                    "cannot be paired. Mend it, or leave that field out of --map."
                )
        return place, given.at.get(place)


def _distinct_parts(names: Sequence[str]) -> list[str]:
    """Finds what tells names apart: `plain` and `tuned`, for `plain_answer` and `tuned_answer`."""
    names = [re.sub(r"^\w+\((.*)\)$", r"\1", name) for name in names]  # as in lines(plain_answer)
    pieces = [re.split(r"(?<=[_. ])|(?=[_. ])", re.sub(r'"|\[\*?\]', "", name)) for name in names]
    for end in (0, -1):
        while all(len(own) > 1 for own in pieces) and len({own[end] for own in pieces}) == 1:
            for own in pieces:
                own.pop(end)
    parts = ["".join(own) for own in pieces]
    return parts if all(re.search(r"[^\W\d]{2}|[^\W\d]\d", part) for part in parts) else list(names)


def _interleaved(slots: list[Slot]) -> list[Slot]:
    """Where each item of a list is a prompt or a reply, and none is both, a prompt is the next reply's."""
    if len(slots) < 2 or not slots[0].keys or slots[0].values[Role.REPLY] is not None:
        return slots
    if any(slot.values.get(Role.PROMPT) and slot.values[Role.REPLY] is not None for slot in slots):
        return slots
    found = slots[:1]
    for slot in slots[1:]:
        if found[-1].values[Role.REPLY] is None and slot.values[Role.REPLY] is not None:
            slot.values = found.pop().values | slot.values
        found.append(slot)
    return found


def _in_order(run: list[Columns], row: Json) -> list[Hit]:
    hits: list[Hit] = []
    for columns in run:
        name = columns.get(Role.REPLY, "")
        given = row.get(name)
        if isinstance(given, Spread):
            hits += [(columns, keys, value) for keys, value in given.at.items()]
        elif given is not None or not is_spread(name):
            hits.append((columns, (), given))
    if len(hits) < 2:
        return hits
    if run[0].get(Role.SEAT) == KEY and isinstance(hits[0][1][-1], int):
        # Where each speaker has a list, the first items of all come before the second.
        return sorted(hits, key=lambda hit: [key for key in hit[1] if isinstance(key, int)])
    depth = _depth_shared(run)
    places = list(dict.fromkeys(keys[:depth] for _, keys, _ in hits))
    if all(isinstance(key, int) for keys in places for key in keys):
        places.sort()
    order = {keys: number for number, keys in enumerate(places)}
    return sorted(hits, key=lambda hit: order[hit[1][:depth]])


def _are_side_by_side(one: Columns, other: Columns) -> bool:
    """Whether these are the lists of two speakers, such as `pro[].text` and `con[].text`."""
    first, second = (parsed(columns.get(Role.REPLY, ""))[1] for columns in (one, other))
    is_alike = len(first) == len(second) and sum(a != b for a, b in zip(first, second, strict=True)) == 1
    return one.get(Role.SEAT) == KEY and is_alike and EACH in first


def _depth_shared(turns: list[Columns]) -> int:
    """Counts the lists, one inside another, in which all these replies lie together."""
    head, steps = parsed(turns[0].get(Role.REPLY, ""))
    for other_head, other in (parsed(turn.get(Role.REPLY, "")) for turn in turns):
        steps = shared_steps(steps, other) if head == other_head else ()
    return len(branchings(steps))
