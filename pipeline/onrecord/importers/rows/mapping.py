"""The roles of a row's fields, and which prompt, speaker and so on goes with each reply in a row."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from onrecord.base.errors import UserError
from onrecord.base.jsonio import Json
from onrecord.base.values import is_missing
from onrecord.importers.conversation import stage_name
from onrecord.importers.messages import Cast
from onrecord.importers.options import Role, Roles
from onrecord.importers.rows.paths import (
    ANY,
    EACH,
    Keys,
    Spread,
    Steps,
    branchings,
    is_spread,
    parsed,
    shared_steps,
    walk,
)
from onrecord.importers.rows.picking import joined_text

KEY = "@key"  # in --map, the name or key under which each reply stands
OF_A_REPLY = (Role.PROMPT, Role.REASONING, Role.ERROR, Role.FINISH)
Columns = dict[Role, str]
_ROUND = re.compile(r"[_. ]?(round|turn)[_ ]?\d+[_. ]?", re.IGNORECASE)
Hit = tuple[Columns, Keys, Any]  # the fields that go with a reply, where it lay, and the reply


@dataclass
class Mapping:
    """Says in full how rows are read. In `roles`, an empty name stands for a reply that lacks that field."""

    roles: Roles
    cast: Cast = field(default_factory=Cast)
    nested_model: Steps = ()  # the path to a model's name inside an object, which stays a field
    is_model_set: bool = False  # by --set
    are_apart: bool = False  # the replies are those of different players, and none saw another
    restarts: bool = False  # a turn's number may come again, and then starts a new conversation
    has_blocks: bool = False  # a row with no conversation's id continues the one above it

    def __post_init__(self) -> None:
        roles = self.roles
        self.are_rivals = Role.RIVAL in roles
        self.replies = roles.get(Role.RIVAL) or roles.get(Role.REPLY, [])
        self.has_many = self.are_rivals or any(map(is_spread, self.replies))  # replies in each field
        self.has_one_reply = len(self.replies) < 2 and not self.has_many
        self.turns: list[Columns] = [{Role.REPLY: name} for name in self.replies] or [{}]
        self.opening: str | None = None  # a prompt that goes before the first of a list of prompts
        self.single: Columns = {}  # the fields that hold for the whole row
        for role, names in roles.items():
            is_several = len(names) > 1 or names[0] == KEY or is_spread(names[0])
            is_speaker = role is Role.SEAT or (role is Role.MODEL and is_several)
            if role in OF_A_REPLY or (is_speaker and not self.has_one_reply):
                self._pair(role, names)
            elif role in (Role.REPLY, Role.RIVAL, Role.FACTOR, Role.FIELD, Role.IGNORE):
                continue
            elif len(names) > 1 and role is not Role.CONVERSATION:
                raise UserError(f"only one field can be the {role}. Give --map {role}=FIELD once.")
            else:
                self.single[role] = names[0]

    @property
    def by_message(self) -> bool:
        """Whether each row is one message."""
        return Role.CONTENT in self.single

    @property
    def is_grouped(self) -> bool:
        """Whether several rows make one conversation."""
        return not {Role.CONTENT, Role.CONVERSATION, Role.TURN, Role.SEAT}.isdisjoint(self.single)

    @property
    def spoken(self) -> list[str]:
        """The fields that hold a model's words."""
        return [*self.replies, *self.roles.get(Role.MESSAGES, ()), *self.roles.get(Role.CONTENT, ())]

    def described(self) -> dict[str, str]:
        """Names the role of each field that has one, as the summary shows it."""
        found = {name: role.value for role, name in self.single.items()}
        for index, turn in enumerate(self.turns):
            where = f" of {stage_name(index)}" if len(self.turns) > 1 and not self.has_many else ""
            found |= {name: role.value if name in found else f"{role}{where}" for role, name in turn.items()}
        if self.has_many:
            found |= dict.fromkeys(self.replies, f"reply, each a {'trial' if self.are_rivals else 'turn'}")
        others = {self.opening: "first prompt", ".".join(self.nested_model): "model"}
        return found | {name: role for name, role in others.items() if name}

    def _pair(self, role: Role, names: list[str]) -> None:
        """Gives each reply the field that lies in its own list. Other fields go with the replies in order."""
        turns, outside = self.turns, [name for name in names if not is_spread(name)]
        _pair_listed(turns, role, [name for name in names if is_spread(name)])
        if role is Role.PROMPT and self.are_rivals and 1 < len(outside) < len(turns):
            outside = _by_marks(self.replies, outside)
        elif role is Role.PROMPT and outside and role in turns[0]:
            self.opening = outside[0]
        if len(outside) > len(turns):
            raise UserError(f"--map gives more fields for {role} than there are replies. Give one for each.")
        if len(outside) == 1 and (self.are_rivals or role not in OF_A_REPLY or names == [KEY]):
            outside *= len(turns)
        for turn, name in zip(turns, outside, strict=False):
            if name:
                turn.setdefault(role, name)


def _pair_listed(turns: list[Columns], role: Role, names: list[str]) -> None:
    """Several fields in one list go with its replies in order. A lone one goes with them all."""
    spread = [turn for turn in turns if is_spread(turn.get(Role.REPLY, ""))]
    if names and not spread:
        raise UserError(f"{names[0]} gives several values, so the replies must too, as in rounds[].text.")
    by_list: dict[tuple[Steps, ...], list[str]] = {}
    for name in names:
        by_list.setdefault(tuple(branchings(parsed(name)[1])), []).append(name)
    for own in by_list.values():
        for name in own:
            nearness = [len(shared_steps(parsed(name)[1], parsed(turn[Role.REPLY])[1])) for turn in spread]
            nearest = [turn for turn, near in zip(spread, nearness, strict=True) if near == max(nearness)]
            for turn in [turn for turn in nearest if role not in turn][:1] if len(own) > 1 else nearest:
                turn[role] = name
        if role not in OF_A_REPLY and (bare := [turn[Role.REPLY] for turn in nearest if role not in turn]):
            raise UserError(f"--map gives no {role} for {bare[0]}. Give one for each reply in that list.")


def name_words(name: str) -> list[str]:
    """Splits a field's name: `modelResponse_2` is model, response and 2."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+", name)]


def _by_marks(replies: Sequence[str], prompts: Sequence[str]) -> list[str]:
    """Finds each reply's prompt by the marks in their names: `ask_fr` for `gpt_fr`, `ask` for `gpt`."""
    words = {name: set(name_words(name)) for name in prompts}
    marks = {name: own - set.intersection(*words.values()) for name, own in words.items()}
    found = []
    for reply in replies:
        fitting = [name for name in prompts if marks[name] <= set(name_words(reply))]
        found += sorted(fitting, key=lambda name: -len(marks[name]))[:1]
    if len(found) != len(replies) or set(found) != set(prompts):
        raise UserError("these prompts cannot be paired with the rivals. Give one each, or join them with +.")
    return found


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
                    own = "" if ANY in part else _ROUND.sub("", part)  # a path with * names no one
                    value = own or (names or [part or column])[-1]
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
