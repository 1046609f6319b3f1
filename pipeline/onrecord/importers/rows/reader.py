"""Reads a file's rows into conversations: each by itself or several together, if anything was said in it."""

import itertools
import re
from collections.abc import Iterable, Iterator

from onrecord.base.jsonio import Json, canonical
from onrecord.base.jsonstream import Record
from onrecord.base.values import NUMBER, text_of
from onrecord.importers.conversation import Conversation, present
from onrecord.importers.factors import whole_number
from onrecord.importers.logfile import AmbiguityError, LogFile
from onrecord.importers.options import Role
from onrecord.importers.rows.mapping import Mapping
from onrecord.importers.rows.picking import MappedFields
from onrecord.importers.rows.row import RowReader, opened_with
from onrecord.importers.spool import in_groups

_TOTAL = re.compile(r"((grand |sub)?totals?|sum|mean|average)\W*", re.IGNORECASE)
_UNIT = re.compile(r"\W+|\(.*\)|\[.*\]|m?s|sec|seconds|tokens|usd", re.IGNORECASE)
_FEWEST_ABOVE = 10  # rows with a prompt, before one without can be a footer


def read_rows(
    rows: Iterable[Record], mapping: Mapping, log: LogFile, has_cells: bool
) -> Iterator[Conversation]:
    """Yields the conversations of the rows. With `has_cells`, every value is text, as in a spreadsheet."""
    log.read_as |= mapping.described()
    log.left_out.update(f"the field {name}, as asked" for name in mapping.roles.get(Role.IGNORE, ()))
    reader, fields = RowReader(log, mapping, has_cells), MappedFields(mapping.roles)
    rows = ((line, fields.added_to(row)) for line, row in rows)
    rows = (_without_margins if has_cells else _without_other_shapes)(rows, mapping, log)
    if mapping.is_grouped:
        for group in in_groups(_by_conversation(reader, rows)):
            for part in _in_order(reader, group):
                with log.record(part[0][0]):
                    yield _joined(reader, part)
        return
    for line, row in rows:
        with log.record(line):
            yield from reader.conversations(line, row)


def _without_other_shapes(rows: Iterable[Record], mapping: Mapping, log: LogFile) -> Iterator[Record]:
    """Leaves out records that have none of the mapped fields, such as a log's line of settings."""
    said = {*mapping.spoken, *(name for turn in mapping.turns for name in turn.values())}
    said.update(name.partition("[")[0] for name in mapping.replies)
    usual: set[str] = set()
    for line, row in rows:
        if not said.isdisjoint(row):
            usual = usual or set(row)
        elif len(usual.intersection(row)) * 2 < len(row):
            log.left_out["records of another shape, with no prompt and no reply"] += 1
            continue
        yield line, row


def _without_margins(rows: Iterable[Record], mapping: Mapping, log: LogFile) -> Iterator[Record]:
    """Leaves out a table's rows of units or totals, and a footer such as "Accuracy: 57%"."""
    said = {*mapping.spoken, *(name for turn in mapping.turns for name in turn.values())}
    prompt = "" if mapping.is_grouped else mapping.turns[0].get(Role.PROMPT, "")
    prompted = unprompted = 0
    for line, row in rows:
        if text_of(row.get(prompt)).strip() and any(row.get(name) for name in mapping.spoken):
            prompted += 1
        elif kind := _margin(row, said, prompted >= _FEWEST_ABOVE * max(1, unprompted), prompt):
            log.left_out[f"line {line}: {kind}"] = 1
            continue
        else:
            unprompted += not text_of(row.get(prompt)).strip()
        yield line, row


def _margin(row: Json, said: set[str], expects_prompt: bool, prompt: str) -> str | None:
    filled = {name: text for name, cell in row.items() if (text := text_of(cell).strip())}
    texts = list(filled.values())
    is_total = bool(texts and _TOTAL.fullmatch(texts[0]))
    is_lone_reply = len(texts) == 1 and prompt not in filled and not said.isdisjoint(filled)
    if said.isdisjoint(list(filled)[is_total:]) and not is_lone_reply:
        if is_total:
            return "a row of totals, with no reply"
        if all(map(_UNIT.fullmatch, texts)):
            return "a row of units, with no reply"
    is_sparse = 0 < len(texts) * 2 < len(row) and max(map(len, texts)) < 60
    is_result = not said.isdisjoint(filled) or (len(texts) > 1 and all(map(NUMBER.fullmatch, texts)))
    if expects_prompt and prompt not in filled and is_sparse and is_result:
        return "a footer, with no prompt and few other cells"
    return None


def _by_conversation(reader: RowReader, rows: Iterable[Record]) -> Iterator[tuple[str, Record]]:
    """Gives each row, which holds one turn or one message, the key of its conversation."""
    mapping = reader.mapping
    ids = mapping.roles.get(Role.CONVERSATION, [])
    roles = [Role.PANEL, Role.REPEAT]
    if not mapping.by_message and Role.SEAT not in mapping.single:
        roles.append(Role.MODEL)
    names = [*ids, *(mapping.single.get(role, "") for role in roles)]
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
        yield key, (line, row)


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
    mapping, log = reader.mapping, reader.log
    name = mapping.single.get(Role.TURN)
    if name is None:
        yield group
        return
    is_shared = mapping.by_message or Role.SEAT in mapping.single
    turns = []
    for line, row in group:
        if (number := whole_number(row.get(name))) is None:
            raise log.error(f'"{name}" should be a whole number, not "{text_of(row.get(name))}".', line)
        turns.append((number, text_of(reader.get(row, Role.SEAT) or reader.get(row, Role.SPEAKER))))
    parts = _restarts(turns, is_shared)
    if len(parts) > 1 and not mapping.restarts:
        again = parts[1].start
        (earlier, first), (line, second) = group[turns.index(turns[again])], group[again]
        reason = f"turn {turns[again][0]} of this conversation also stands on line {earlier}."
        options, ids = log.options, mapping.roles.get(Role.CONVERSATION, [])
        differing = [key for key in first if key not in mapping.described() and first[key] != second.get(key)]
        choices = [options.mapping({Role.CONVERSATION: [*ids, key]}) for key in differing[:2]]
        choices += [options.mapping({Role.TURN: [name]}), options.mapping({Role.FIELD: [*ids, name]})]
        raise AmbiguityError(log, reason, choices, line)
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
    systems = {text_of(reader.get(group[0][1], Role.SEAT)): reader.get(group[0][1], Role.SYSTEM)}
    for line, row in group:
        with reader.log.record(line):
            seat, system = text_of(reader.get(row, Role.SEAT)), reader.get(row, Role.SYSTEM)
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


def _message(reader: RowReader, row: Json) -> Json:
    speaker = reader.get(row, Role.SEAT) or reader.get(row, Role.SPEAKER)
    said = {"role": speaker, "content": reader.get(row, Role.CONTENT), "model": reader.get(row, Role.MODEL)}
    return row | said | present({role.value: row.get(name) for role, name in reader.mapping.turns[0].items()})
