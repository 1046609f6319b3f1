"""The names of a file's fields, and a sample of their values."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from onrecord.base.jsonio import Json
from onrecord.base.jsonstream import Record
from onrecord.base.tables import column_key
from onrecord.base.values import is_missing
from onrecord.importers.infer.names import ROLES_OF
from onrecord.importers.logfile import LogFile
from onrecord.importers.messages import as_messages
from onrecord.importers.options import Role
from onrecord.importers.rows.picking import MappedFields, Picked

FIRST_ROWS = 200
_NOTHING: tuple[object, ...] = (None, "", [], {})
_PROSE = re.compile(r"\S+\s+\S+\s+\S|\w[.?!]$|[。？！]|[\u0e00-\u0e7f\u3040-\u9fff]{8}")


def is_prose(value: Any) -> bool:
    """Whether a value is text of three words or more, or ends as a sentence does."""
    return isinstance(value, str) and bool(_PROSE.search(value[:300]))


class RowSample:
    """Takes names from every row, and values from the first rows and from the first that fills each field."""

    def __init__(self, rows: Iterable[Record], log: LogFile) -> None:
        self.rows: list[Json] = []
        self.inherited: set[str] = set()  # the fields that records have only from the objects round them
        self._spelling: dict[str, str] = {}  # each name, and the first that the file used for that field
        firsts, filled, fields = dict[str, str](), set[str](), MappedFields(log.options.mapped)
        for _, stored in rows:
            if isinstance(stored, Picked) and not self.rows:
                self.inherited = stored.inherited
            row = fields.added_to(stored)
            news = [name for name in row if name not in filled] if not filled.issuperset(row) else []
            for name in news:
                if name not in self._spelling:
                    first = firsts.setdefault(column_key(name) if name in stored else name, name)
                    self._spelling[name] = name if first in row else first
            news = [name for name in news if row[name] not in _NOTHING]
            filled.update(news)
            if len(self.rows) < FIRST_ROWS or (news and len(self.rows) < 2 * FIRST_ROWS):
                self.rows.append({self._spelling[name]: value for name, value in row.items()})
                log.first_rows.append(stored)
        if fields.missing:
            raise log.error(f'there is no field "{fields.missing[0]}". Check the names in --map.')
        self.names = list(dict.fromkeys(self._spelling.values()))
        self.usual: defaultdict[Role, list[str]] = defaultdict(list)  # the fields with a role's usual names
        for name in self.names:
            for role in ROLES_OF.get(column_key(name), ()):
                self.usual[role].append(name)

    def respelled(self, row: Json) -> Json:
        if len(self.names) == len(self._spelling):
            return row
        return {self._spelling.get(name, name): value for name, value in row.items()}

    def values(self, name: str) -> list[Any]:
        found = (row.get(name) for row in self.rows)
        return [value for value in found if value not in _NOTHING and not is_missing(value)]

    def has_prose(self, name: str) -> bool:
        return any(map(is_prose, self.values(name)))

    def chats(self, name: str) -> list[list[Json]]:
        """Lists a field's values as lists of messages, if the first is one."""
        values = self.values(name)
        return list(filter(None, map(as_messages, values))) if values and as_messages(values[0]) else []

    def differ(self, one: str, other: str) -> bool:
        return any(row[one] != row[other] for row in self.rows if row.get(one) and row.get(other))
