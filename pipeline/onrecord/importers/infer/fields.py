"""Gives each role the field that `--map` names, or else the one field that has a usual name for it."""

from typing import Any

from onrecord.base.errors import UserError, listed
from onrecord.base.jsonio import Json
from onrecord.base.tables import column_key
from onrecord.base.values import NUMBER, text_of
from onrecord.importers.infer.names import SETTINGS, USUAL, WEAK, named, numbered, series, usual_role_of
from onrecord.importers.infer.sample import RowSample
from onrecord.importers.logfile import AmbiguityError, LogFile
from onrecord.importers.messages import Cast, ends_in_reply, usual_role
from onrecord.importers.options import NO_FIELDS, Role, Roles
from onrecord.importers.rows.mapping import KEY, OF_A_REPLY, Mapping
from onrecord.importers.rows.paths import Steps, is_spread
from onrecord.importers.rows.picking import JOIN

THROUGH = ".."  # in --map, it stands between the first and the last of a run of columns
_SPEAKERS = (Role.SEAT, Role.SPEAKER)
_GROUPING = (Role.CONVERSATION, Role.TURN, Role.SPEAKER, Role.CONTENT)
_ALIASES = ("modelname", "modelid", "engine")  # beside `model`, they spell the same model in another way


class RoleFinder:
    def __init__(self, sample: RowSample, log: LogFile) -> None:
        self.sample, self.log, self.options = sample, log, log.options
        self.given = self._given()
        self.roles = dict(self.given)

    @property
    def free(self) -> list[str]:
        """The fields that have no role yet."""
        taken = {name for role in self.roles.keys() - {Role.CONVERSATION} for name in self.roles[role]}
        taken.update(piece for name in self.roles.get(Role.PROMPT, ()) for piece in name.split(JOIN))
        return [name for name in self.sample.names if name not in taken]

    @property
    def _replies(self) -> list[str]:
        return self.roles.get(Role.REPLY) or self.roles.get(Role.RIVAL, [])

    @property
    def _chats(self) -> list[list[Json]]:
        return self.sample.chats(self.roles[Role.MESSAGES][0]) if Role.MESSAGES in self.roles else []

    def refusal(self, reason: str, *choices: Roles) -> AmbiguityError:
        return AmbiguityError(self.log, reason, map(self.options.mapping, choices))

    def mapping(self) -> Mapping:
        roles, mapped = self.roles, self.options.mapped
        if Role.REPLY in roles and Role.RIVAL in roles:
            raise UserError("replies are either turns or rivals. Give --map reply= or rival=, not both.")
        self._find_messages()
        are_apart = self._find_replies()
        for role in (*OF_A_REPLY, Role.SYSTEM, Role.MODEL, Role.PANEL, Role.REPEAT):
            if role not in roles and (names := self._of_each_reply(role) or self._usual(role)):
                roles[role] = names
        self._settle_prompts()
        self._find_groups()
        users = tuple(mapped.get(Role.USER, ()))
        inside = [mapped[role][0] for role in _SPEAKERS if role in mapped and role not in self.given]
        supplied = int(mapped[Role.SUPPLIED][0]) if Role.SUPPLIED in mapped else None
        ids = self.given.get(Role.CONVERSATION)
        return Mapping(
            roles,
            Cast(inside[0] if inside else None, Role.SEAT in mapped or bool(users), users, supplied),
            nested_model=self._nested_model(),
            is_model_set="model" in self.options.values,
            are_apart=are_apart,
            restarts=Role.TURN in self.given,
            has_blocks=bool(ids and len(self.sample.values(ids[0])) * 2 <= len(self.sample.rows)),
        )

    def _given(self) -> Roles:
        """Resolves the names in `--map`. A field inside the messages is no field of the row."""
        names, given = self.sample.names, {}
        for role, wanted in self.options.mapped.items():
            is_own = wanted[0] == KEY or is_spread(wanted[0]) or wanted[0] in names
            is_inside = role in _SPEAKERS and not is_own and any(map(self.sample.chats, names))
            if role not in NO_FIELDS and not is_inside:
                given[role] = [name for text in wanted for name in _resolved(text, names)]
        return given

    def _usual(self, role: Role) -> list[str]:
        """Finds the one free field with a usual name for the role, and refuses if two differ."""
        keys, sample = USUAL[role], self.sample
        found = [name for name in sample.usual[role] if name in self.free and self._fits(role, name)]
        found.sort(key=lambda name: (not sample.values(name), keys.index(column_key(name))))
        if len(found) < 2:
            return found
        inputs = [name for name in found if column_key(name) == "input" and sample.values(name)]
        if inputs and column_key(found[0]) == "instruction":
            return [f"{found[0]}{JOIN}{inputs[0]}"]
        yielding = {Role.REPLY: ["answer"], Role.PROMPT: WEAK, Role.MODEL: _ALIASES}.get(role, keys)
        for other in found[1:]:
            is_twin = column_key(other) == column_key(found[0])
            if (is_twin or column_key(other) not in yielding) and sample.differ(found[0], other):
                choices = ({role: [name]} for name in found)
                raise self.refusal(f"both {found[0]} and {other} could be the {role}.", *choices)
        return found[:1]

    def _fits(self, role: Role, name: str) -> bool:
        """`thinking` may be a setting, `system` a product's name, `user` an id, and `error` a distance."""
        sample, values = self.sample, self.sample.values(name)
        if role in OF_A_REPLY[1:] and name in sample.inherited:
            return False
        if role in (Role.REASONING, Role.SYSTEM) or column_key(name) in ("user", "human", "assistant"):
            return not values or sample.has_prose(name) or isinstance(values[0], dict | list)
        if role is Role.ERROR:
            return not any("." in text and NUMBER.fullmatch(text) for text in map(text_of, values))
        return role in (Role.PROMPT, Role.REPLY) or bool(sample.chats(name)) == (role is Role.MESSAGES)

    def _find_messages(self) -> None:
        """A list of messages shows by its form what it is, so a lone one may have any name."""
        if Role.MESSAGES in self.roles:
            return
        chats = [name for name in self.free if self.sample.chats(name)]
        chats = [name for name in chats if usual_role_of(name) in (None, Role.MESSAGES)]
        usual = [name for name in chats if usual_role_of(name)]
        has_prompt = Role.PROMPT in self.roles or self.sample.usual[Role.PROMPT]
        if not usual and has_prompt and (self._replies or self.sample.usual[Role.REPLY]):
            return
        if len(found := usual or chats) > 1 and self.sample.differ(*found[:2]):
            choices = ({Role.MESSAGES: [name]} for name in found)
            raise self.refusal(f"each of {listed(found)} could be the conversation.", *choices)
        if found:
            self.roles[Role.MESSAGES] = found[:1]

    def _find_replies(self) -> bool:
        """Returns whether the replies are those of numbered players, as `answer2` is that of `player2`."""
        roles, free = self.roles, self.free
        if self._replies or Role.CONTENT in roles:
            return False
        found, chats = self._usual(Role.REPLY), self._chats
        is_weak = not found or column_key(found[0]) in WEAK
        if chats and is_weak and all(map(ends_in_reply, chats)):
            return False
        turns = {} if chats else series(free, [*USUAL[Role.REPLY], ""])
        if found and turns and numbered(turns[min(turns)]) == (column_key(found[0]), 2):
            turns = {1: found[0]} | turns
        elif not (turns and is_weak):
            turns = dict(enumerate(found))
        are_apart = len(turns) > 1 and series(free, ["player"]).keys() == turns.keys()
        names = list(turns.values())
        are_prompted = len(turns) < 2 or set(list(turns)[1:]) <= series(free, USUAL[Role.PROMPT]).keys()
        if not (are_apart or are_prompted):
            raise self.refusal(f"{listed(names)} could be successive turns or rival replies.")
        if names:
            roles[Role.REPLY] = names
        return are_apart

    def _of_each_reply(self, role: Role) -> list[str]:
        """Finds the fields that are numbered as the replies are, as `generator_2` is for `output_2`."""
        replies = self._replies
        if role not in (*OF_A_REPLY, Role.MODEL) or not any(map(numbered, replies)):
            return []
        fields = series(self.free, USUAL[role])
        names = [fields.get((numbered(reply) or ("", 1))[1], "") for reply in replies]
        if any(names) and not names[0] and role is Role.PROMPT:
            names[:1] = self._usual(role) or [""]
        return names if any(names) and (all(names) or role is not Role.MODEL) else []

    def _settle_prompts(self) -> None:
        """Joins the pieces of one prompt, and takes back the roles that a lone field cannot have."""
        roles, are_several = self.roles, len(self._replies) > 1
        prompts, chats = roles.get(Role.PROMPT, []), self._chats
        for role in OF_A_REPLY[1:]:
            if are_several and role not in self.given and len(roles.get(role, ())) == 1:
                del roles[role]
        # Beside several turns, a lone question is their topic, and may not have been said in these words.
        is_lone = are_several and Role.REPLY in roles and len(prompts) == 1
        is_topic = is_lone and column_key(prompts[0]) in WEAK - {"input"}
        is_asked = chats and "user" in map(usual_role, chats[0][:3]) and Role.SEAT not in self.options.mapped
        if Role.PROMPT not in self.given and (is_topic or is_asked):
            roles.pop(Role.PROMPT, None)
        elif prompts and not are_several and not any(map(is_spread, prompts)):
            roles[Role.PROMPT] = [JOIN.join(prompts)]

    def _find_groups(self) -> None:
        """Finds the fields that join rows into conversations. They mean something only together."""
        roles, given = self.roles, self.given
        found = {role: given.get(role) or self._usual(role) for role in _GROUPING}
        has_reply = not {Role.REPLY, Role.RIVAL, Role.MESSAGES}.isdisjoint(roles)
        has_message = found[Role.CONTENT] and (found[Role.SPEAKER] or Role.SEAT in roles)
        if has_message and (not has_reply or Role.SPEAKER in given or Role.CONTENT in given):
            for role in (Role.REPLY, Role.ERROR, *([] if Role.SEAT in roles else [Role.PROMPT])):
                roles.pop(role, None)
            roles |= {role: names for role, names in found.items() if names}
            return
        for role in _GROUPING:
            roles.pop(role, None)
        has_speaker = Role.SEAT in roles and Mapping(roles).has_one_reply
        is_asked = has_speaker or Role.CONVERSATION in given or Role.TURN in given
        if Role.MESSAGES in roles or Role.RIVAL in roles:
            if Role.TURN in given:
                raise UserError("turn= joins rows that each hold a turn, and these hold more. Leave it out.")
        elif is_asked or (found[Role.CONVERSATION] and found[Role.TURN]):
            roles |= {role: found[role] for role in (Role.CONVERSATION, Role.TURN) if found[role]}

    def _nested_model(self) -> Steps:
        """Finds the model's name in an object of settings, as in `metadata.model`, if only one has it."""
        if Role.MODEL in self.roles or "model" in self.options.values:
            return ()
        found: dict[Steps, str] = {}
        for name in (name for name in self.free if column_key(name) in SETTINGS):
            settings: Any = next(iter(self.sample.values(name)), None)
            for key in settings if isinstance(settings, dict) else ():
                if usual_role_of(key) is Role.MODEL and isinstance(settings[key], str):
                    found[name, key] = settings[key]
        return next(iter(found)) if len(set(found.values())) == 1 else ()


def _resolved(wanted: str, names: list[str]) -> list[str]:
    """Finds one field, or for FIRST..LAST those two columns and all between them."""
    first, _, last = wanted.partition(THROUGH)
    if wanted not in names and first and last:
        start, end = sorted(names.index(named(name, names)) for name in (first, last))
        return names[start : end + 1]
    if is_spread(wanted) and wanted not in names:
        raise UserError(f"{wanted} leads to nothing in this file. Check the names in it.")
    return [wanted if wanted == KEY else named(wanted, names)]
