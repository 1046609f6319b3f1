"""The roles of a row's fields, and which prompt, speaker and so on goes with which reply."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from onrecord.base.errors import UserError
from onrecord.importers.conversation import stage_name
from onrecord.importers.messages import Cast
from onrecord.importers.options import Role, Roles
from onrecord.importers.rows.paths import Steps, branchings, is_spread, parsed, shared_steps

KEY = "@key"  # in --map, the name or key under which each reply stands
OF_A_REPLY = (Role.PROMPT, Role.REASONING, Role.ERROR, Role.FINISH)
Columns = dict[Role, str]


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
