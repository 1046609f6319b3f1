"""Brings what `--map` names to the top of a row: nested paths, and joins such as `context+question`."""

from __future__ import annotations

import functools
import math
import re
from typing import Any

from onrecord.base.errors import UserError
from onrecord.base.jsonio import Json
from onrecord.base.tables import column_key
from onrecord.base.values import text_of
from onrecord.importers.options import NO_FIELDS, Role, Roles
from onrecord.importers.rows.paths import Spread, is_joined_in_items
from onrecord.importers.rows.picking import reached

JOIN = "+"


class MappedFields:
    def __init__(self, roles: Roles) -> None:
        self._mapped = [name for role, names in roles.items() if role not in NO_FIELDS for name in names]
        self._paths = [name for name in self._mapped if not re.fullmatch(r"[\w ]*", name)]
        texts = (name for role in (Role.PROMPT, Role.SYSTEM, Role.REPLY) for name in roles.get(role, ()))
        self._pieces = {name: name.split(JOIN) for name in texts if JOIN in name}
        self._wanted: set[str] = set()
        self._found: set[str] = set()

    def added_to(self, row: Json) -> Json:
        """Gives the row a field for each path, and each joined text in the place of its pieces."""
        row, taken = functools.reduce(reached, self._paths, row), set()
        for name, pieces in self._pieces.items():
            if name in row:  # a field may itself be named A+B
                continue
            row = functools.reduce(reached, pieces, row)
            spelt = {column_key(key): key for key in row}
            found = {piece: piece if piece in row else spelt.get(column_key(piece)) for piece in pieces}
            if names := list(filter(None, found.values())):
                join = _joined_in_items if is_joined_in_items(name) else joined_text
                row = row | {name: join([row[key] for key in names])}
                taken.update(names)
                self._wanted.update(pieces)
                self._found.update(filter(found.get, pieces))
        taken.difference_update(self._mapped)
        return {name: value for name, value in row.items() if name not in taken} if taken else row

    @property
    def missing(self) -> list[str]:
        """The pieces of joins that no row has had."""
        return sorted(self._wanted - self._found)


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _joined_in_items(spreads: list[Spread]) -> Spread:
    places = dict.fromkeys(keys for spread in spreads for keys in spread.at)
    return Spread({keys: joined_text([spread.at.get(keys) for spread in spreads]) or None for keys in places})


def joined_text(values: list[Any]) -> str:
    if any(isinstance(value, Spread) for value in values):
        raise UserError(
            f"{JOIN} joins single texts, or fields of one list's items. Write a list as lines(FIELD)."
        )
    texts = (text_of(value) for value in values if not is_missing(value))
    return "\n\n".join(text for text in texts if text.strip())
