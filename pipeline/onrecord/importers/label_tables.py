"""Labels from a separate table, joined to conversations by key."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from onrecord.base.errors import UserError, listed, suggest
from onrecord.base.files import RecoverableError, provenance
from onrecord.base.jsonio import Json
from onrecord.base.jsonstream import Record, records
from onrecord.base.tables import column_key, read_table
from onrecord.base.values import text_of, typed
from onrecord.importers.conversation import Conversation, Score, present
from onrecord.importers.factors import GIVEN, Place
from onrecord.importers.infer.names import USUAL, named, numbered
from onrecord.importers.options import LabelTable, Role

ROW = "row"


def table_for(labels: LabelTable, data: Path) -> Path:
    """Finds the table of labels: from here, or else beside the imported file."""
    beside = data.parent / labels.path
    return beside if not labels.path.exists() and beside.exists() else labels.path


def _rows(path: Path) -> Iterator[Record]:
    if path.suffix.lower() not in (".json", ".jsonl", ".ndjson"):
        for line, cells in read_table(path).rows:
            yield line, {name: typed(cell.strip()) for name, cell in cells.items()}
        return
    for line, row in records(path):
        if not isinstance(row, dict):
            raise UserError("this record is not an object of named fields. Mend the line.", path, line)
        yield line, row


class LabelJoin:
    def __init__(self, path: Path, labels: LabelTable) -> None:
        self.path, self._wanted = path, labels.keys
        self.credit = labels.credit
        try:
            self._all = list(_rows(path))
        except RecoverableError as fault:  # the options that would get round it are not for labels
            raise UserError(fault.message, fault.file, fault.line) from None
        self.file = provenance(path)
        self._columns = list(dict.fromkeys(name for _, row in self._all for name in row))
        self.keys: list[tuple[str, str]] = []
        self._by_key: dict[tuple[str, ...], Record] = {}
        self._matched: dict[int, str] = {}
        self._fields: dict[str, None] = {}

    def scores(self, conversation: Conversation, fields: dict[Place, Any], row: int) -> list[Score]:
        own: Json = {"model": conversation.model, "panel": conversation.panel, "repeat": conversation.repeat}
        values = {
            place[-1]: fields[place] for place in sorted(fields, key=lambda p: (p[0] == GIVEN, -len(p)))
        }
        values = {ROW: row, "trial": conversation.key} | own | values
        self._fields |= dict.fromkeys(values)
        if not self.keys:
            self._index(list(values))
        by_name = {column_key(name): value for name, value in values.items()}
        found = self._by_key.get(
            tuple(text_of(by_name.get(column_key(field))).strip() for _, field in self.keys)
        )
        if found is None:
            return []
        line, labels = found
        where = f"the one on line {conversation.line}" if conversation.line else f"{conversation.key}"
        if line in self._matched:
            raise UserError(
                f"this row fits two conversations, {self._matched[line]} and {where}. "
                "Add another --key that tells them apart, such as model or repeat.",
                self.path,
                line,
            )
        self._matched[line] = where
        keys = [column for column, _ in self.keys]
        return [
            Score(self.credit, name, value, turn=_turn(name, conversation))
            for name, value in present(labels).items()
            if name not in keys
        ]

    def _index(self, fields: list[str]) -> None:
        try:
            self.keys = [(named(column, self._columns), field) for column, field in self._wanted]
        except UserError as error:
            raise UserError(error.message, self.path) from None
        if not self.keys:
            known = {column_key(field) for field in fields} - {ROW}
            shared = [column for column in self._columns if column_key(column) in known]
            if not any(column_key(column).endswith(("id", "key", "trial")) for column in shared):
                first = self._columns[0] if self._columns else "id"
                raise UserError(
                    f"the labels share no id with the conversations. Say how they join: --key {first}=FIELD, "
                    f"or --key {first}=row if it counts the rows from 1.",
                    self.path,
                )
            identifying = ("id", "key", "trial", "model", "panel", "repeat")
            self.keys = [(column, column) for column in shared if column_key(column).endswith(identifying)]
        for line, row in self._all:
            key = tuple(text_of(row.get(column)).strip() for column, _ in self.keys)
            if not all(key):
                raise UserError(
                    f"this row lacks its key, {listed(c for c, _ in self.keys)}. Fill it in.", self.path, line
                )
            if key in self._by_key:
                raise UserError(
                    f"the key {', '.join(key)} also stands on line {self._by_key[key][0]}. "
                    "Keep one row, or add another --key.",
                    self.path,
                    line,
                )
            if any(field == ROW and value == "0" for (_, field), value in zip(self.keys, key, strict=True)):
                raise UserError("this key is 0, but rows are counted from 1. Add 1 to each.", self.path, line)
            self._by_key[key] = line, row

    def unmatched(self) -> list[int]:
        """Lists the lines that fit no conversation. It is an error if that is all of them."""
        for _, field in self.keys:
            if column_key(field) not in map(column_key, self._fields):
                raise UserError(
                    f'the conversations have no field "{field}". {suggest(field, self._fields)}', self.path
                )
        if not self._matched:
            raise UserError("no row's key is that of a conversation. Check --key.", self.path)
        return [line for line, _ in self._all if line not in self._matched]


def _turn(column: str, conversation: Conversation) -> int:
    """Finds the turn that a column labels: the one that it is named like, or else the last."""
    for index, turn in enumerate(conversation.turns):
        if turn.column and column_key(turn.column) == column_key(column):
            return index
    stem, number = numbered(column) or ("", 0)
    is_turn = "turn" in column.lower() or stem in USUAL[Role.REPLY]
    return number - 1 if is_turn and 0 < number <= len(conversation.turns) else -1
