"""Refuses a Mapping from usual names that could make a false record. An option settles each doubt."""

import itertools
import re
from collections.abc import Iterator

from onrecord.base.errors import listed, plural
from onrecord.base.jsonio import Json
from onrecord.base.tables import column_key
from onrecord.base.values import NUMBER, meaning_of, text_of
from onrecord.dialects.logged import keyed, replies_in
from onrecord.importers.infer.fields import RoleFinder
from onrecord.importers.infer.names import WEAK, usual_role_of
from onrecord.importers.infer.sample import is_prose
from onrecord.importers.messages import (
    SPEAKER_KEYS,
    SPEAKERS,
    as_messages,
    ends_in_reply,
    is_item,
    speaker_name,
    usual_role,
)
from onrecord.importers.options import Role, Roles
from onrecord.importers.printed import decoded
from onrecord.importers.rows.mapping import Mapping
from onrecord.importers.rows.row import is_last_reply

_FEWEST_ALIKE = 5  # fewer conversations could well open alike by chance
_LOCAL_NUMBER = re.compile(r"-?\d{1,3}([.,\s]\d{3})*(,\d+|\.\d+)?")
Doubt = tuple[str, list[Roles]]  # its reason, and the roles that would each settle it


class Guards:
    def __init__(self, finder: RoleFinder, mapping: Mapping) -> None:
        self._finder, self._mapping, self._sample, self._given = finder, mapping, finder.sample, finder.given
        self._free = finder.free
        self._texts = list(filter(self._sample.has_prose, self._free))
        self._chat = mapping.single.get(Role.MESSAGES, "")

    def check(self) -> None:
        """Raises the first doubt. If there is none, it notes what the summary should point out."""
        mapping, sample, log = self._mapping, self._sample, self._finder.log
        if not mapping.spoken:
            if any(text_of(value).startswith(("[PASS]", "[FAIL]")) for value in sample.rows[0].values()):
                raise log.error("promptfoo's CSV mixes verdicts into replies. Use --output results.json.")
            raise self._finder.refusal("no field holds a reply under a usual name, and there may be none.")
        guards = [self._speakers, self._chats, self._rows]
        if len(mapping.replies) == 1 and not mapping.are_rivals:
            guards[:0] = [self._reply, self._beside_reply, self._prompt]
        for reason, choices in itertools.chain.from_iterable(guard() for guard in guards):
            raise self._finder.refusal(reason, *choices)
        if self._texts:
            log.note(f"no stage holds the text in {listed(self._texts)}. To read it, name it with --map.")
        if local := [name for name in self._free if any(map(_is_local_number, sample.values(name)[:9]))]:
            log.note(f"numbers with commas or spaces in them stay text, as in {listed(local)}.")

    def _reply(self) -> Iterator[Doubt]:
        (name,), values = self._mapping.replies, self._sample.values(self._mapping.replies[0])
        others = [other for other in self._texts if usual_role_of(other) in (None, Role.CONTENT)]
        if Role.REPLY in self._given:
            return
        if column_key(name) == "answer":
            yield f"{name} could be a model's reply or the answer key.", []
        if others and (column_key(name) in WEAK or not values):
            yield f"both {name} and {others[0]} could be the reply.", []
        if name.endswith("s"):  # a cell may hold their list as text
            values = list(map(decoded, values))
        for value in (value for value in values if isinstance(value, list | dict) and not as_messages(value)):
            first = value[0] if isinstance(value, list) else value
            is_part = isinstance(first, dict) and "type" in first
            if isinstance(value, list) and len(value) > 1 and not is_part:
                yield f"the items of {name} could be repeats or successive turns.", []
            if isinstance(first, dict) and not is_part and not replies_in(first):
                yield f"{name} has fields of its own, and one of those could be the reply.", []
        for row in self._sample.rows if self._chat else ():
            chat = as_messages(row.get(self._chat))
            if row.get(name) and chat and ends_in_reply(chat) and not is_last_reply(row[name], chat):
                reason = f"both {name} and the last of {self._chat} could be the reply."
                yield reason, [{Role.REPLY: [name]}, {Role.FIELD: [name]}]

    def _beside_reply(self) -> Iterator[Doubt]:
        """A model's name may be that of another text, and `reasoning` a judge's or a worked solution."""
        names, (reply,) = self._sample.names, self._mapping.replies
        model, name = self._mapping.single.get(Role.MODEL), self._mapping.turns[0].get(Role.REASONING, "")
        others = [text for text in self._texts if usual_role_of(text) is Role.REPLY]
        others = [text for text in others if column_key(text) not in WEAK]
        if model and others and Role.MODEL not in self._given and not usual_role_of(reply):
            reason = f"{model} could name the model that wrote {reply}, or the one that wrote {others[0]}."
            yield reason, [{Role.FIELD: [model]}, {Role.MODEL: [model]}]
        is_bare = column_key(name) == "reasoning" and Role.REASONING not in self._given
        if is_bare and self._sample.values(name):
            start, end = sorted(map(names.index, (name, reply)))
            following = names[end + 1 : end + 2] if names[end] == name else []
            scores = [value for other in following for value in self._sample.values(other)[:1]]
            is_scored = any(meaning_of(value) is not None for value in scores)
            if is_scored or set(names[start:end]) & set(self._free):
                reason = f"{name} could be the model's, or a judge's, or a worked solution."
                yield reason, [{Role.FIELD: [name]}, {Role.REASONING: [name]}]

    def _prompt(self) -> Iterator[Doubt]:
        """Another text before the reply may hold the prompt and more, or the prompt may be only its name."""
        sample, name = self._sample, self._mapping.turns[0].get(Role.PROMPT, "")
        rows = [row for row in sample.rows if isinstance(row.get(name), str) and row[name].strip()]
        earlier = sample.names[: sample.names.index(self._mapping.replies[0])]
        if not rows or Role.PROMPT in self._given:
            return
        for other in filter(earlier.__contains__, self._texts):
            is_fuller = sample.differ(name, other) and all(row[name] in str(row.get(other)) for row in rows)
            if is_fuller or all(re.fullmatch(r"[\w.-]*\w", row[name], re.ASCII) for row in rows):
                reason = f"both {name} and {other} could be the prompt that was sent."
                yield reason, [{Role.PROMPT: [other]}, {Role.PROMPT: [name]}]

    def _speakers(self) -> Iterator[Doubt]:
        """A speaker with a name of their own could be a model or a person."""
        mapping, key = self._mapping, self._mapping.single.get(Role.SPEAKER)
        said = [keyed(message) for chat in self._sample.chats(self._chat) for message in chat[:50]]
        said = [message for message in said if usual_role(message) in ("user", "assistant", None)]
        said += [{"role": speaker} for speaker in self._sample.values(key or "")]
        unknown = [message for message in said if not usual_role(message) and not is_item(message)]
        names = list(dict.fromkeys(text_of(message["name"]) for message in said if message.get("name")))
        if mapping.cast.seats or not (unknown or (len(names) > 1 and not mapping.cast.key)):
            return
        if unknown:
            key = key or next((key for key in SPEAKER_KEYS if key in unknown[0]), "role")
            names = list(dict.fromkeys(map(speaker_name, unknown)))
        topics = [text for text in self._texts if text not in self._chat]
        seats = {Role.SEAT: [key or "name"], Role.PROMPT: [] if mapping.turns[0] else topics[:1]}
        choices = [seats, *(seats | {Role.USER: [user]} for user in (names[0], names[-1]))]
        if unknown:
            yield f'a message has the unknown role "{names[0]}", which could be a model or a person.', choices
        choices.append({Role.SPEAKER: ["role"]})
        yield f"the messages have both roles and names ({listed(names)}).", choices

    def _chats(self) -> Iterator[Doubt]:
        name, chats = self._chat, self._sample.chats(self._chat)
        if not chats or self._mapping.replies or Role.MESSAGES in self._given:
            return
        as_it_is, last = {Role.MESSAGES: [name]}, chats[0][-1].get("content", "")
        if self._texts and not all(map(ends_in_reply, chats)):
            reason = f"{name} does not always end in a reply, and {self._texts[-1]} could hold it."
            reply = {Role.REPLY: self._texts[-1:]}
            yield reason, [reply, reply | {Role.SUPPLIED: ["0"]}, as_it_is]
        for key in last if isinstance(last, dict) else ():
            if usual_role_of(key) is Role.REPLY and is_prose(last[key]):
                inside = {Role.REPLY: [f"{name}[-1].content.{key}"], Role.PROMPT: [f"{name}[-2].content"]}
                inside[Role.FIELD] = [name]
                yield f"the reply could be a whole object, or its {key}.", [inside, as_it_is]
        if self._mapping.cast.supplied is None and (count := _shared_opening(chats)):
            reason = f"every conversation opens with the same {plural(count, 'message')}, as if examples."
            yield reason, [{Role.SUPPLIED: [str(count)]}, {Role.SUPPLIED: ["0"]}]

    def _rows(self) -> Iterator[Doubt]:
        """Rows of messages may be several conversations, and rows that are read apart may be one."""
        sample, mapping, single = self._sample, self._mapping, self._mapping.single
        is_one_chat = Role.SPEAKER in single and not {Role.CONVERSATION, Role.TURN, Role.SEAT} & single.keys()
        is_apart = mapping.has_one_reply and not (mapping.is_grouped or self._chat)
        for name in self._free:
            role, levels = usual_role_of(name), set(map(text_of, sample.values(name)))
            if is_one_chat and Role.CONTENT not in self._given and len(levels) > 1:
                pairs = {text_of([row.get(name), row.get(single[Role.SPEAKER])]) for row in sample.rows}
                if len(pairs) >= 2 * len(levels):
                    reason = f"these messages could be one conversation, or one for each {name}."
                    yield reason, [{Role.CONVERSATION: [name]}, {Role.CONTENT: [single[Role.CONTENT]]}]
            # Where rows have no prompt, a field of any name may say who spoke each.
            names_speakers = role is Role.SPEAKER or (len(levels) > 1 and Role.PROMPT not in mapping.roles)
            if is_apart and names_speakers and "user" in map(SPEAKERS.get, map(column_key, levels)):
                yield f"by {name}, some rows are the user's.", [{Role.SEAT: [name]}, {Role.FIELD: [name]}]
            is_shared = role is Role.CONVERSATION and len(levels) < len(sample.values(name))
            if is_apart and role and len(levels) > 1 and (role is Role.TURN or is_shared):
                reason = f"by {name}, rows could be the turns of conversations, or each a trial."
                yield reason, [{role: [name]}, {Role.FIELD: [name]}]


def _is_local_number(value: object) -> bool:
    return isinstance(value, str) and bool(_LOCAL_NUMBER.fullmatch(value)) and not NUMBER.fullmatch(value)


def _shared_opening(chats: list[list[Json]]) -> int:
    """Counts the messages with which all conversations open, as far as the last reply among those."""
    alike = itertools.takewhile(lambda said: said.count(said[0]) == len(chats), zip(*chats, strict=False))
    replies = [place for place, said in enumerate(alike, 1) if usual_role(said[0]) == "assistant"]
    count = max(replies, default=0)
    return count if len(chats) >= _FEWEST_ALIKE and all(len(chat) > count for chat in chats) else 0
