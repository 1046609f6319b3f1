"""Lists the values that a number may be tied to, from files and studies alike."""

from collections import deque
from pathlib import PurePosixPath
from typing import Any

from onrecord.base.errors import UserError
from onrecord.results import Shape, expression
from onrecord.verify.numbers.addresses import STUDY, address_prefix, equals, selection
from onrecord.verify.numbers.records import Value, ValueRank, ValueRecord, ratios
from onrecord.verify.numbers.sources import LONGEST_LABEL, Sources, is_plain_number
from onrecord.verify.numbers.statistics import MOST_COLUMNS, RowTable, label_of

MOST_BYTES = 500 * 2**20
MOST_VALUES = 200_000
MOST_TABLES = 1_000
MOST_GROUPINGS = 1_500
MOST_GROUPED_CELLS = 10**8
MOST_LISTED_ROWS = 1_000  # the cells of a longer table count only in its statistics
LONG_TABLE = 100  # a longer one holds single trials, more likely than summaries
MOST_OPENED_ROWS = 30  # what is nested in the rows of a longer table counts only as its columns
MOST_LISTED_ITEMS = 10  # the same, for a list of plain numbers
DEEPEST = 12


class ValueList:
    """The values of some sources. Stored numbers come first, and then statistics, the smallest first."""

    def __init__(self, sources: Sources) -> None:
        self.records: list[ValueRecord] = []
        self.shortfalls: set[str] = set()  # the limits that were reached
        self._count = 0
        self._waiting: deque[tuple[list[Any], str, str, ValueRecord, bool]] = deque()
        self._read(sources)
        tables: list[RowTable] = []
        while self._waiting and self._is_within(len(tables), MOST_TABLES, "tables of rows"):
            rows, prefix, rows_at, outer, lists_cells = self._waiting.popleft()
            tables.append(RowTable(rows, prefix, rows_at, outer))
            if tables[-1].is_cut:
                self.shortfalls.add(f"{MOST_COLUMNS} columns of a table")
            if lists_cells and len(rows) <= MOST_LISTED_ROWS:
                self._list_cells(tables[-1])
        self._summarise([table for table in tables if len(table.rows) > 2])

    def _read(self, sources: Sources) -> None:
        for name, rows in sources.studies():
            self._waiting.append((rows, address_prefix(STUDY + name), "", ValueRecord((name,)), False))
        sizes = {file: file.path.stat().st_size for file in sources.results if file.shape is not Shape.TEXT}
        size = 0
        for file in sorted(sizes, key=sizes.__getitem__):
            size += sizes[file]
            if not self._is_within(size >> 20, MOST_BYTES >> 20, "MB of files"):
                break
            try:
                document = sources.document(file.name)
            except UserError as error:
                file.damage = file.damage or error
                continue
            path = PurePosixPath(file.name)
            record = ValueRecord((*path.parent.parts, path.stem, path.suffix))
            self._walk(document, address_prefix(file.name), "", record)

    def _walk(self, part: Any, prefix: str, at: str, record: ValueRecord) -> None:
        """Lists the numbers in a part of a document. `at` is its expression, and `record` is its own."""
        if not self._has_room() or len(record.path) > DEEPEST + prefix.count("/"):
            return
        if isinstance(part, dict):
            self._list_fields(part, prefix, at, record)
            self._open_fields(part, prefix, at, record)
            # The objects in an object are rows too, if they have the same fields. So are its numbers.
            inner = list(part.values())
            is_table = all(type(row) is dict and row.keys() & inner[0].keys() for row in inner)
            if len(inner) > 2 and (is_table or all(type(item) is float for item in inner)):
                self._waiting.append((inner, prefix, f"values({at or '@'})", record, False))
        elif isinstance(part, list) and any(type(item) is dict or is_plain_number(item) for item in part):
            self._waiting.append((part, prefix, at, record, True))

    def _list_fields(self, part: dict[str, Any], prefix: str, at: str, record: ValueRecord) -> None:
        texts = [text for text in part.values() if type(text) is str and len(text) <= LONGEST_LABEL]
        record.aliases = (*record.aliases, *texts[:MOST_LISTED_ITEMS])
        for key, number in part.items():
            if is_plain_number(number):
                record.values.append(Value(key, number, prefix + _inside(at, key)))
        self._add(record)
        if record.rank is ValueRank.STORED:
            self._add(
                ValueRecord(record.path, record.aliases, ValueRank.COMPUTED, list(ratios(record.values)))
            )

    def _open_fields(self, part: dict[str, Any], prefix: str, at: str, record: ValueRecord) -> None:
        for key, inner in part.items():
            if type(inner) in (dict, list):
                self._walk(inner, prefix, _inside(at, key), ValueRecord((*record.path, key), record.aliases))

    def _list_cells(self, table: RowTable) -> None:
        outer = table.outer
        if len(table.rows) <= MOST_LISTED_ITEMS and all(map(is_plain_number, table.rows)):
            items = enumerate(table.rows)
            values = [Value(f"[{i}]", item, f"{table.prefix}{table.rows_at}[{i}]") for i, item in items]
            self._add(ValueRecord(outer.path, outer.aliases, values=values))
        labels = table.labels() if all(type(row) is dict for row in table.rows) else None
        for index, row in enumerate(table.rows if labels and self._has_room() else ()):
            levels = {column: column.levels[column.codes[index]] for column in labels or ()}
            at = selection(table.rows_at, [equals(column.expression, levels[column]) for column in levels])
            record = ValueRecord((*outer.path, *map(label_of, levels, levels.values())), outer.aliases)
            record.rank = ValueRank.STORED if len(table.rows) <= LONG_TABLE else ValueRank.IN_LONG_TABLE
            self._list_fields(row, table.prefix, at, record)
            if len(table.rows) <= MOST_OPENED_ROWS:
                self._open_fields(row, table.prefix, f"only({at})", record)

    def _summarise(self, tables: list[RowTable]) -> None:
        groupings = [(table, by) for table in tables for by in table.groupings()]
        # Conditions are mostly named in words, so those groupings go before the ones by a number.
        groupings.sort(
            key=lambda way: (len(way[1]) + sum(c.is_numeric for c in way[1]), way[0].size_of(way[1]))
        )
        cells = 0
        for done, (table, by) in enumerate(groupings):
            cells += len(table.rows) * len(table.columns)
            if not (
                self._has_room()
                and self._is_within(done, MOST_GROUPINGS, "groupings of rows")
                and self._is_within(cells, MOST_GROUPED_CELLS, "cells grouped")
            ):
                break
            for record in table.statistics(by):
                self._add(record)

    def _add(self, record: ValueRecord) -> None:
        if record.values:
            self.records.append(record)
            self._count += len(record.values)

    def _has_room(self) -> bool:
        return self._is_within(self._count, MOST_VALUES, "values")

    def _is_within(self, count: int, limit: int, noun: str) -> bool:
        if count >= limit:
            self.shortfalls.add(f"{limit:,} {noun}")
        return count < limit


def _inside(at: str, key: str) -> str:
    return f"{at}.{expression((key,))}" if at else expression((key,))
