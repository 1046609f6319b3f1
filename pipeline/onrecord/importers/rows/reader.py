"""Reads a file's rows into conversations, and leaves out the rows in which nothing was said."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from onrecord.base.jsonio import Json
from onrecord.base.jsonstream import Record
from onrecord.base.values import NUMBER, text_of
from onrecord.importers.conversation import Conversation
from onrecord.importers.logfile import LogFile
from onrecord.importers.options import Role
from onrecord.importers.rows.groups import grouped
from onrecord.importers.rows.joins import MappedFields
from onrecord.importers.rows.mapping import Mapping
from onrecord.importers.rows.row import RowReader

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
        yield from grouped(reader, rows)
        return
    for line, row in rows:
        with log.record(line):
            conversations = reader.conversations(line, row)
        yield from conversations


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
