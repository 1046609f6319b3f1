"""Reads one row of named fields into conversations."""

from collections.abc import Iterator
from typing import Any

from onrecord.base.errors import UserError
from onrecord.base.jsonio import Json
from onrecord.base.tables import column_key
from onrecord.base.values import is_missing, text_of, typed
from onrecord.dialects.logged import error_text, from_message, keyed, logged_completion, replies_in, unread
from onrecord.dialects.parts import Parts
from onrecord.dialects.replies import read_reply
from onrecord.importers.conversation import Conversation, present, without
from onrecord.importers.factors import whole_number
from onrecord.importers.logfile import LogFile
from onrecord.importers.messages import as_messages, ends_in_reply, speaker_name, usual_role
from onrecord.importers.options import Role
from onrecord.importers.printed import printed_reply
from onrecord.importers.rows.mapping import Mapping, Slot, Slots
from onrecord.importers.rows.paths import ANY, Spread, parsed, walk
from onrecord.importers.rows.picking import MOST_NAMES, is_small

Values = dict[Role, Any]  # what a row holds for one turn
_SAID = (Role.REPLY, Role.PROMPT, Role.REASONING, Role.ERROR)
_NO_ERROR = frozenset({"", "0", "false", "no", "none", "null", "nan", "na", "ok"})


class RowReader:
    def __init__(self, log: LogFile, mapping: Mapping, has_cells: bool) -> None:
        self.log, self.mapping, self._has_cells = log, mapping, has_cells
        self._factors = mapping.roles.get(Role.FACTOR, [])
        self._used = {*mapping.described(), *mapping.roles.get(Role.IGNORE, ())} - set(self._factors)
        self._used -= set(mapping.replies if mapping.are_apart else ())
        self._slots = Slots(mapping)

    def get(self, row: Json, role: Role) -> Any:
        value = row.get(self.mapping.single.get(role))  # type: ignore[arg-type]
        return None if is_missing(value) else value

    def typed(self, value: Any) -> Any:
        return typed(value.strip()) if self._has_cells and isinstance(value, str) else value

    def _model(self, row: Json) -> Any:
        path = self.mapping.nested_model
        return next(walk(row, path))[1] if path else self.get(row, Role.MODEL)

    def head(self, line: int, row: Json) -> Conversation:
        """Makes a conversation with all that the row says of it, and no turns."""
        fields = present({name: self.typed(value) for name, value in row.items() if name not in self._used})
        repeat, model = self.get(row, Role.REPEAT), self._model(row)
        if text_of(repeat).strip() and whole_number(repeat) is None:
            fields[self.mapping.single[Role.REPEAT]] = repeat
        if isinstance(model, dict):
            fields["model_details"], model = model, model.get("name") or model.get("id")
        return Conversation(
            line=line,
            model=text_of(model).strip() or None,
            panel=text_of(self.get(row, Role.PANEL)).strip() or None,
            repeat=None if repeat is None else whole_number(repeat),
            factors={name: fields.pop(name) for name in self._factors if name in fields},
            fields=fields,
        )

    def conversations(self, line: int, row: Json) -> list[Conversation]:
        """Reads a row into one conversation, or into several if it holds rivals or repeats."""
        mapping, head, chat = self.mapping, self.head(line, row), self._chat(row)
        if any(details := [unread(message) for message in chat]):
            head.extra["messages"] = details
            self.log.note("further fields of single messages are kept with each trial's source.")
        if mapping.are_rivals:
            found = list(self._rivals(head, row, chat))
        elif not mapping.has_one_reply:
            self._add_history(head, chat)
            self.add_turns(head, row)
            found = [head]
        elif Role.MESSAGES in mapping.single and not self._reply_is_apart(row, chat):
            found = [self._whole_chat(head, row, chat)]
        else:
            found = list(self._each_reply(head, self._slots.of(row)[0], chat))
        return [self.with_system(conversation, row) for conversation in found]

    def with_system(self, conversation: Conversation, row: Json) -> Conversation:
        if conversation.turns and (system := self.get(row, Role.SYSTEM)):
            opening = Conversation()
            opening.system(system)
            messages = conversation.turns[0].messages
            messages[:0] = [message for message in opening.waiting.messages if message not in messages]
        return conversation

    def add_turns(self, conversation: Conversation, row: Json) -> None:
        """Adds the successive turns that a row holds, in columns or in lists."""
        slots = self._slots.of(row)
        while len(slots) > 1 and _never_came(slots[-1].values):
            slots.pop()
        for columns in self.mapping.turns:
            asked, said = (row.get(columns.get(role, "")) for role in (Role.PROMPT, Role.REPLY))
            if isinstance(asked, Spread) and isinstance(said, Spread) and len(asked) > len(said):
                what = f"texts in {columns[Role.PROMPT]} beyond the last reply"
                self.log.left_out[what] += len(asked) - len(said)
        for slot in slots:
            if seat := text_of(self.get(row, Role.SEAT)):
                slot.values |= {Role.SEAT: seat, Role.MODEL: self._model(row)}
                if opened_with(conversation, slot.values.get(Role.PROMPT)):
                    del slot.values[Role.PROMPT]  # the topic stands on every speaker's row
            turn = conversation.waiting
            turn.column, turn.restart = slot.column, self.mapping.are_apart
            self._add_turn(conversation, slot.values)

    def _add_history(self, conversation: Conversation, chat: list[Json]) -> None:
        """Replies before the one in a field of its own count as supplied, unless the user says how many."""
        if chat:
            conversation.add(chat, history=self.mapping.cast.supplied is None, cast=self.mapping.cast)

    def _rivals(self, head: Conversation, row: Json, chat: list[Json]) -> Iterator[Conversation]:
        slots = self._slots.of(row)
        if any(parsed(name)[1][:1] == (ANY,) for name in self.mapping.replies):
            head.fields = without(head.fields, *(str(slot.keys[0]) for slot in slots if slot.keys))
        are_many = len(slots) > MOST_NAMES
        small = {name for name, value in head.fields.items() if not are_many or is_small(value)}
        for slot in slots:
            if slot.column not in row:
                self.log.left_out[f"{slot.column}, in records that lack it"] += 1
                continue
            shared = self._share(head.fields, small, slot, len(slots))
            rival = head.copy(fields=self._slots.beside(row, slot) | shared)
            rival.model = text_of(slot.values.pop(Role.MODEL, None)).strip() or head.model
            rival.fields |= present({"column": slot.part})
            if slot.label.isdecimal() or (slot.label and slot.keys and are_many):
                rival.fields["id_key" if "id" in rival.fields else "id"] = slot.label
            elif slot.label and not (rival.model or self.mapping.is_model_set):
                rival.model = slot.label
            elif slot.label not in ("", rival.model):
                rival.fields["column"] = slot.label
            yield from self._each_reply(rival, slot, chat)

    def _share(self, fields: Json, small: set[str], slot: Slot, count: int) -> Json:
        """Gives a rival its own value from each list or object that has one for every rival."""
        key, own = slot.keys[0] if len(slot.keys) == 1 else None, {}
        for name, value in fields.items():
            is_listed = isinstance(value, list) and isinstance(key, int) and key < len(value) == count
            if is_listed or (isinstance(value, dict) and key in value):
                own[name] = value[key]
            elif name in small:
                own[name] = value
            else:
                self.log.left_out[f"{name}, which is too large to keep with each trial"] = 1
        holder = parsed(slot.column)[1][:-1]
        return without(own, *holder) if key is not None and len(holder) == 1 else own

    def _chat(self, row: Json) -> list[Json]:
        if not (given := self.get(row, Role.MESSAGES)):
            return []
        if messages := as_messages(given):
            return messages
        name = self.mapping.single[Role.MESSAGES]
        if name.startswith("dialogue("):
            raise UserError(
                "dialogue() finds no speakers' names in this record. Leave it out with --records."
            )
        raise UserError(f'"{name}" should be a list of messages, each with a role and its content. Mend it.')

    def _reply_is_apart(self, row: Json, chat: list[Json]) -> bool:
        """Whether the reply is in a field of its own, and is not the last of the messages."""
        name = self.mapping.turns[0].get(Role.REPLY, "")
        if name in row and not (chat and ends_in_reply(chat)):
            return True
        return row.get(name) not in (None, "") and not is_last_reply(row[name], chat)

    def _whole_chat(self, head: Conversation, row: Json, chat: list[Json]) -> Conversation:
        columns, values = self.mapping.turns[0], self._slots.of(row)[0].values
        kept = {role: name for role, name in columns.items() if role is not Role.ERROR}
        if values[Role.REPLY]:  # it repeats the last message
            more = present({role.value: values.get(role) for role in (Role.REASONING, Role.FINISH)})
            chat = [*chat[:-1], chat[-1] | more]
            kept = {role: name for role, name in kept.items() if role is Role.PROMPT}
        head.add(chat, cast=self.mapping.cast)
        opening = head.turns[0] if head.turns else head.waiting
        if values.get(Role.PROMPT) and not any(message.role == "user" for message in opening.messages):
            asking = Conversation()
            asking.user(values[Role.PROMPT])
            opening.messages += asking.waiting.messages
            del kept[Role.PROMPT]
        elif values.get(Role.PROMPT):
            self.log.note(f"where a chat has its own prompt, {columns[Role.PROMPT]} is kept as a field.")
        head.fields |= {name: self.typed(row.get(name)) for name in kept.values()}
        if failure := _failure(values):
            _fail_last(head, failure, columns[Role.ERROR])
        return head

    def _each_reply(self, head: Conversation, slot: Slot, chat: list[Json]) -> Iterator[Conversation]:
        self._add_history(head, chat)
        head.waiting.column = slot.column
        given = slot.values[Role.REPLY]
        is_several = isinstance(given, list) and given and all(isinstance(item, str) for item in given)
        replies = given if is_several else [given]
        choices = [(reply, at) for reply in replies for at in range(len(replies_in(reply)) or 1)]
        for reply, choice in choices:
            conversation = head.copy() if len(choices) > 1 else head
            self._add_turn(conversation, slot.values | {Role.REPLY: reply}, choice)
            yield conversation

    def _add_turn(self, conversation: Conversation, values: Values, choice: int = 0) -> None:
        given, speaker, seat = values[Role.REPLY], text_of(values.get(Role.SEAT)).strip(), None
        if messages := as_messages(given):
            if "user" not in map(usual_role, messages[:2]):
                conversation.user(values.get(Role.PROMPT))
            self._add_chat(conversation, messages, speaker or None)
            return
        if isinstance(given, dict) and as_messages([given]) and not ends_in_reply([given]):
            raise UserError(
                f'the message that is to be the reply has the role "{speaker_name(keyed(given))}". '
                "If each record holds one message of a conversation, pick them with --records."
            )
        conversation.user(values.get(Role.PROMPT))
        if speaker:
            role, seat = self.mapping.cast.part_of({"role": speaker})
            if role != "assistant":
                conversation.add([{"role": role, "content": given}])
                return
        if printed := printed_reply(given):
            self.log.note("where a whole answer of an API was saved as text, its reply was taken out of it.")
        raw, parts = _replies(printed or given, values)[choice]
        failure = _failure(values)
        is_nan = (given is not None and is_missing(given)) or (self._has_cells and given in ("nan", "NaN"))
        text = read_reply(raw).content if failure or is_nan else ""
        if is_nan or (failure and _is_no_reply(text, failure)):
            conversation.fail(failure or "the file holds NaN in place of a reply", text)
        else:
            if failure:
                raw = raw | {"error": failure}
                self.log.note("where a row has both a reply and an error, the reply stands.")
            conversation.answer(raw, parts, model=text_of(values.get(Role.MODEL)).strip() or None)
        conversation.turns[-1].seat = seat

    def _add_chat(self, conversation: Conversation, messages: list[Json], seat: str | None) -> None:
        """A chat that is a speaker's own, or has a system message of its own, continues no other."""
        first = conversation.waiting
        start = len(conversation.turns) - 1
        if start and (seat or usual_role(messages[0]) == "system"):
            first.restart = True
            self.log.note("each chat in a record starts afresh, and they stand one after another.")
        conversation.add(messages, cast=self.mapping.cast)
        for turn in conversation.turns[start:]:
            turn.seat = turn.seat or seat


def _replies(given: Any, values: Values) -> list[tuple[Json, Parts]]:
    """Puts a reply into the shape that records store. An API's whole answer may hold several."""
    if isinstance(given, str) and Role.REASONING not in values and Role.FINISH not in values:
        return [(logged_completion(given), Parts())]
    message = {
        "content": given if isinstance(given, list) and given else text_of(given),
        "reasoning": text_of(values.get(Role.REASONING)),
        "finish_reason": text_of(values.get(Role.FINISH)).strip(),
    }
    return replies_in(given) or [from_message(message)]


def is_last_reply(given: Any, chat: list[Json]) -> bool:
    """Whether a field repeats the last message of a chat."""
    raw, _ = _replies(printed_reply(given) or given, {})[0]
    return read_reply(raw).content == read_reply(from_message(chat[-1])[0]).content


def opened_with(conversation: Conversation, prompt: Any) -> bool:
    return any(message.content == prompt for turn in conversation.turns[:1] for message in turn.messages)


def _never_came(values: Values) -> bool:
    """Whether the conversation ended before this turn. An empty text alone may be an empty reply."""
    is_blank = all(map(is_missing, present({role.value: values.get(role) for role in _SAID}).values()))
    return is_blank and (Role.PROMPT in values or values[Role.REPLY] is None)


def _failure(values: Values) -> str | None:
    text = error_text(values.get(Role.ERROR) or None).strip()
    return None if column_key(text) in _NO_ERROR else text


def _is_no_reply(text: str, failure: str) -> bool:
    """Whether it is empty, or only tells of the error. A flag such as 1 may stand in any text."""
    return not text.strip() or failure == text.strip() or (len(failure) > len("true") and failure in text)


def _fail_last(conversation: Conversation, failure: str, name: str) -> None:
    """An error beside a finished chat is about something else, such as its scoring."""
    last = conversation.turns[-1]
    reply = read_reply(last.raw) if last.raw else None
    if reply and (reply.calls or not _is_no_reply(reply.content, failure)):
        conversation.fields[name] = failure
    else:
        last.fail(failure)
