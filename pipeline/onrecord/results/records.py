"""A record is one row, one item of a list, one object, or some lines of a file."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from onrecord.base.files import MAX_DEPTH, too_deep

if TYPE_CHECKING:
    from onrecord.results.files import ResultFile

Keys = tuple[str | int, ...]  # the keys and indexes that lead to a part of a JSON document
_PLAIN_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def expression(keys: Keys) -> str:
    """Writes keys as JMESPath: ("runs", 3, "raw text") is runs[3]."raw text"."""
    steps = []
    for key in keys:
        if isinstance(key, int):
            steps.append(f"[{key}]")
        else:
            steps.append("." + (key if _PLAIN_KEY.fullmatch(key) else json.dumps(key, ensure_ascii=False)))
    return "".join(steps).removeprefix(".")


@dataclass(eq=False, slots=True)
class Record:
    file: ResultFile
    keys: Keys  # where it stands in the file's document
    data: Any  # plain JSON: usually an object, and a string for lines of text
    line: int | None = None  # where it starts, if the file has lines or rows
    outer: Record | None = None  # the object in which it stands, which may hold a run's settings

    @property
    def place(self) -> str:
        """Says where it stands in its file, as "line 12" or "results[3]". It is empty for a whole file."""
        if self.line is None:
            return expression(self.keys)
        if len(self.keys) > 1:
            return f"sheet {self.keys[0]}, row {self.line}"
        return f"line {self.line}"

    @property
    def row(self) -> int | None:
        """Its position, if its file is a plain list of rows."""
        return self.keys[0] if len(self.keys) == 1 and isinstance(self.keys[0], int) else None

    def fields(self) -> list[tuple[Keys, Any]]:
        """Lists every string, number, truth value and null in it, each with its keys within the record."""
        found: list[tuple[Keys, Any]] = []
        self._collect(self.data, (), found)
        return found

    def _collect(self, part: Any, keys: Keys, found: list[tuple[Keys, Any]]) -> None:
        if len(keys) > MAX_DEPTH:
            raise too_deep(self.file.path, self.line)
        if not isinstance(part, dict | list):
            found.append((keys, part))
            return
        for key, inner in part.items() if isinstance(part, dict) else enumerate(part):
            if type(inner) is dict or type(inner) is list:
                self._collect(inner, (*keys, key), found)
            else:
                found.append(((*keys, key), inner))

    def texts(self) -> list[tuple[Keys, str]]:
        return [(keys, value) for keys, value in self.fields() if type(value) is str and value]

    def values(self) -> list[tuple[Keys, int | float]]:
        """Lists its finite numbers."""
        return [
            (keys, value)
            for keys, value in self.fields()
            if type(value) is int or (type(value) is float and math.isfinite(value))
        ]


def records_in(file: ResultFile, part: Any, keys: Keys = (), outer: Record | None = None) -> Iterator[Record]:
    """Divides a document into records, so that each of its values stands in exactly one.

    An item of a list is a record, with all that it holds. An object that stands in no list is a record of
    its own plain fields.
    """
    if len(keys) > MAX_DEPTH:
        raise too_deep(file.path)
    if isinstance(part, list):
        yield from (Record(file, (*keys, index), item, None, outer) for index, item in enumerate(part))
    elif not isinstance(part, dict):
        yield Record(file, keys, part, None, outer)
    else:
        if plain := {key: value for key, value in part.items() if not _holds_records(value)}:
            outer = Record(file, keys, plain, None, outer)
            yield outer
        for key, value in part.items():
            if key not in plain:
                yield from records_in(file, value, (*keys, key), outer)


def _holds_records(value: Any) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict | list) for item in value)
    return isinstance(value, dict)
