"""Rows that make a conversation together."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator

from onrecord.base.jsonio import Json, canonical
from onrecord.base.jsonstream import Record
from onrecord.base.values import text_of
from onrecord.importers.conversation import Conversation, present
from onrecord.importers.factors import whole_number
from onrecord.importers.logfile import AmbiguityError
from onrecord.importers.options import Role
from onrecord.importers.rows.row import RowReader, opened_with
from onrecord.importers.spool import Spool


def grouped(reader: RowReader, rows: Iterable[Record]) -> Iterator[Conversation]:
    """Yields the conversations of rows that each hold one turn or one message."""
    mapping = reader.mapping
    ids = mapping.roles.get(Role.CONVERSATION, [])
    roles = [Role.PANEL, Role.REPEAT]
    if not mapping.by_message and Role.SEAT not in mapping.single:
        roles.append(Role.MODEL)
    names = [*ids, *(mapping.single.get(role, "") for role in roles)]
    with Spool[Record]() as spool:
        key, blocks, is_inside = "", 0, False
        for line, row in rows:
            if not ids or any(text_of(row.get(name)).strip() for name in ids):
                blocks, is_inside = blocks + is_inside, False
                key = canonical([blocks, *(text_of(row.get(name)).strip() for name in names)])
            elif key and mapping.has_blocks:
                reader.log.note(f"a row with nothing in {ids[0]} continues the conversation above it.")
                is_inside = True
            else:
                raise reader.log.error(f'"{ids[0]}" is empty here. Fill it in on every row.', line)
            spool.put((line, row), key)
        for group in spool.groups():
            for part in _in_order(reader, group):
                with reader.log.record(part[0][0]):
                    conversation = _joined(reader, part)
                yield conversation


def _restarts(turns: list[tuple[int, str]], is_shared: bool) -> list[slice]:
    """Cuts numbered turns, each with its speaker, wherever one comes again.

    Where speakers share a number, one of them may also speak twice under it.
    """
    starts, seen = [0], set[tuple[int, str]]()
    for place, turn in enumerate(turns):
        if turn in seen and not (is_shared and turns[place - 1][0] == turn[0]):
            starts.append(place)
            seen.clear()
        seen.add(turn)
    return [slice(start, end) for start, end in itertools.pairwise([*starts, len(turns)])]


def _in_order(reader: RowReader, group: list[Record]) -> Iterator[list[Record]]:
    mapping = reader.mapping
    name = mapping.single.get(Role.TURN)
    if name is None:
        yield group
        return
    is_shared = mapping.by_message or Role.SEAT in mapping.single
    turns = []
    for line, row in group:
        if (number := whole_number(row.get(name))) is None:
            raise reader.log.error(
                f'"{name}" should be a whole number, not "{text_of(row.get(name))}".', line
            )
        turns.append((number, text_of(reader.get(row, Role.SEAT) or reader.get(row, Role.SPEAKER))))
    parts = _restarts(turns, is_shared)
    if len(parts) > 1 and not mapping.restarts:
        again = parts[1].start
        earlier, _ = group[turns.index(turns[again])]
        reason = f"turn {turns[again][0]} of this conversation also stands on line {earlier}."
        options, ids = reader.log.options, mapping.roles.get(Role.CONVERSATION, [])
        first, second = group[turns.index(turns[again])][1], group[again][1]
        differing = [key for key in first if key not in mapping.described() and first[key] != second.get(key)]
        choices = [options.mapping({Role.CONVERSATION: [*ids, key]}) for key in differing[:2]]
        choices += [options.mapping({Role.TURN: [name]}), options.mapping({Role.FIELD: [*ids, name]})]
        raise AmbiguityError(reader.log, reason, choices, group[again][0])
    for part in parts:
        yield sorted(group[part], key=lambda record: whole_number(record[1][name]) or 0)


def _joined(reader: RowReader, group: list[Record]) -> Conversation:
    mapping = reader.mapping
    heads = [reader.head(line, row) for line, row in group]
    models = {head.model for head in heads if head.model}
    whole = heads[0].copy(model=next(iter(models)) if len(models) == 1 else None, fields={})
    if name := mapping.single.get(Role.CONVERSATION):
        whole.fields[name] = reader.typed(group[0][1][name])
    for name in dict.fromkeys(name for head in heads for name in head.fields):
        values = {number: head.fields[name] for number, head in enumerate(heads, 1) if name in head.fields}
        if len(set(map(text_of, values.values()))) == 1:
            whole.fields[name] = next(iter(values.values()))
        elif mapping.cast.seats:
            whole.extra[name] = [head.fields.get(name) for head in heads]
            reader.log.note(f"{name} changes from row to row, so it is kept with each trial's source.")
        else:
            whole.fields |= {f"{name}_{number}": value for number, value in values.items()}
            reader.log.note(
                f"where {name} changes within a conversation, it is kept as {name}_1, {name}_2 and so on."
            )
    systems = {_seat(reader, group[0][1]): reader.get(group[0][1], Role.SYSTEM)}
    for line, row in group:
        with reader.log.record(line):
            seat, system = _seat(reader, row), reader.get(row, Role.SYSTEM)
            if system and system != systems.get(seat):  # each speaker may have one, and it may change
                systems[seat] = system
                whole.system(system)
            if mapping.by_message:
                if not opened_with(whole, prompt := row.get(mapping.turns[0].get(Role.PROMPT, ""))):
                    whole.user(prompt)
                whole.add([_message(reader, row)], cast=mapping.cast)
            else:
                reader.add_turns(whole, row)
    return reader.with_system(whole, group[0][1])


def _seat(reader: RowReader, row: Json) -> str:
    return text_of(reader.get(row, Role.SEAT))


def _message(reader: RowReader, row: Json) -> Json:
    speaker = reader.get(row, Role.SEAT) or reader.get(row, Role.SPEAKER)
    said = {"role": speaker, "content": reader.get(row, Role.CONTENT), "model": reader.get(row, Role.MODEL)}
    return row | said | present({role.value: row.get(name) for role, name in reader.mapping.turns[0].items()})
