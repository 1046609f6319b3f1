"""Finds what `--records` and `--map` name: JMESPath, nested paths, and joins such as `context+question`."""

import functools
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import jmespath
from jmespath import functions
from jmespath.exceptions import JMESPathError, JMESPathTypeError

from onrecord.base.errors import UserError
from onrecord.base.jsonio import Json
from onrecord.base.tables import column_key
from onrecord.base.values import is_missing, text_of
from onrecord.importers.messages import as_messages
from onrecord.importers.options import NO_FIELDS, Role, Roles
from onrecord.importers.printed import decoded
from onrecord.importers.rows.dialogues import dialogue
from onrecord.importers.rows.paths import EACH, Spread, is_joined_in_items, is_spread, parsed, walk

ITEMS = "items"  # the name that a list gets where it is a record by itself
_PROJECTIONS = ("projection", "filter_projection", "flatten")
_LARGEST_SHARED = 20_000
MOST_NAMES = 40  # an object with more keys holds data under them
JOIN = "+"


class _Functions(functions.Functions):
    @functions.signature({"types": []})
    def _func_dialogue(self, said: Any) -> Any:
        """Parts a text into messages. One that cannot be parted stays as it is, and is then reported."""
        return dialogue(said) or said

    @functions.signature({"types": []})
    def _func_lines(self, parts: Any) -> Any:
        held = decoded(parts)
        if not isinstance(held, list):
            return parts
        texts = list(map(text_of, held))
        return "\n".join([text.removesuffix("\n") for text in texts[:-1]] + texts[-1:])

    @functions.signature({"types": ["object"]})
    def _func_rows(self, table: Json) -> list[Json]:
        """Turns a table that is stored by column, as pandas writes one, into rows."""
        if isinstance(table.get("columns"), list) and isinstance(table.get("data"), list):
            return [dict(zip(map(str, table["columns"]), row, strict=False)) for row in table["data"]]
        columns = {
            name: dict(enumerate(value)) if isinstance(value, list) else value
            for name, value in table.items()
            if isinstance(value, list | dict)
        }
        if not columns:
            return [table]
        keys, _ = Counter(tuple(column) for column in columns.values()).most_common(1)[0]
        columns = {name: column for name, column in columns.items() if tuple(column) == keys}
        shared = {name: value for name, value in table.items() if name not in columns}
        return [
            Picked(shared | {name: column[key] for name, column in columns.items()}, set(shared))
            for key in keys
        ]


_OPTIONS = jmespath.Options(custom_functions=_Functions())


def reached(row: Json, wanted: str) -> Json:
    """Gives the row one more field, named `wanted`, if that path or expression finds anything in it."""
    if wanted in row or re.fullmatch(r"[\w ]*", wanted) or is_joined_in_items(wanted):
        return row
    if "." in wanted and (taken := _taken(row, wanted.split("."))):
        return {**taken[0], wanted: taken[1]}
    if not is_spread(wanted) and any(column_key(name) == column_key(wanted) for name in row):
        return row
    head, steps = parsed(wanted)
    try:
        cell = head.partition("[")[0]  # it may hold a list as text
        opened = row | {cell: decoded(row[cell])} if cell in row else row
        found = dict(walk(jmespath.search(head, opened, _OPTIONS) if head else row, steps))
    except JMESPathTypeError as error:
        raise UserError(f"--map cannot work out {wanted} here: {error}.") from None
    except JMESPathError:
        return row  # it is no expression, and is reported as a field that the file lacks
    if all(value is None for value in found.values()):
        return row
    value = Spread(found) if is_spread(wanted) else found[()]
    return {name: held for name, held in row.items() if steps != (name, EACH)} | {wanted: value}


def _taken(holder: Any, steps: list[str]) -> tuple[Any, Any] | None:
    """Returns a copy of `holder` without the value that a dotted path leads to, and that value."""
    step, *rest = steps
    if isinstance(holder, list) and step.isdecimal() and int(step) < len(holder):
        place = int(step)
        if not rest:
            return holder, holder[place]
        inner = _taken(holder[place], rest)
        return inner and ([*holder[:place], inner[0], *holder[place + 1 :]], inner[1])
    if not isinstance(holder, dict) or step not in holder:
        return None
    if not rest:
        return {key: value for key, value in holder.items() if key != step}, holder[step]
    inner = _taken(holder[step], rest)
    return inner and (holder | {step: inner[0]}, inner[1])


class Picked(dict[str, Any]):
    """A record, with the names of the fields that it has only from the objects round it."""

    def __init__(self, fields: Json, inherited: set[str]) -> None:
        super().__init__(fields)
        self.inherited = inherited


def with_context(record: Json, merged: Json) -> Picked:
    """Marks the fields of `merged` that are not the record's own."""
    own = record.keys() - record.inherited if isinstance(record, Picked) else record.keys()
    return Picked(merged, merged.keys() - own)


class Picker:
    """Applies `--records`. Each record also gets the plain fields of the objects that it lies in."""

    def __init__(self, text: str) -> None:
        try:
            self._compiled = jmespath.compile(text)
        except JMESPathError as error:
            why = str(error).partition("\n")[0].removesuffix(", for expression:").rstrip(":")
            raise UserError(
                f"--records needs a JMESPath expression, as in 'runs[].samples[]' ({why})."
            ) from None
        self._text = text
        self._named: set[str] = set()  # the keys that it spells out; any other on the way is data
        self._listed: set[str] = set()  # those that it takes side by side, as in [a, b], are data too
        nodes = [self._compiled.parsed]
        while nodes:
            node = nodes.pop()
            children = [child for child in node["children"] if isinstance(child, dict)]
            if node["type"] == "field":
                self._named.add(node["value"])
            elif node["type"] == "multi_select_list":
                self._listed.update(child["value"] for child in children if child["type"] == "field")
            nodes += children

    @property
    def takes_items(self) -> bool:
        """Whether it starts at a list and looks at one item at a time, as `[?type=='chat']` does."""
        node = self._compiled.parsed
        if node["type"] not in _PROJECTIONS:
            return False
        while node["type"] in _PROJECTIONS:
            node = node["children"][0]
        return node["type"] in ("identity", "current")

    @property
    def takes_record(self) -> bool:
        """Whether it starts at a field, and so applies to each record of a file that has several."""
        return bool(re.match(r'\s*(\*|\[?"|\[[^\W\d]|rows\(|\w+\b(?!\s*\())', self._text))

    def pick(self, document: Any) -> Iterator[Any]:
        if isinstance(document, dict):
            document = {key: decoded(v) if key in self._named else v for key, v in document.items()}
        try:
            found = self._compiled.search(document, _OPTIONS)
        except JMESPathError as error:
            raise UserError(f"--records cannot be worked out here: {error}.") from None
        # The messages that a filter picks out of a log stay rows of their own.
        tops = found if self.takes_items and _is_of_each(found, document) else [found]
        picked = [record for top in tops for record in _flat(top)]
        originals = [id(_unwrapped(record)) for record in picked]
        places = dict(self._places(document, set(originals), {}, ()))
        for record, original in zip(picked, originals, strict=True):
            shared, keys = places.get(original, ({}, ()))
            if isinstance(record, list):
                record = {"messages": record}
            yield _in_context(record if isinstance(record, dict) else {"value": record}, shared, keys)

    def _places(
        self, value: Any, wanted: set[int], shared: Json, keys: tuple[tuple[str, Any], ...]
    ) -> Iterator[tuple[int, tuple[Json, tuple[tuple[str, bool], ...]]]]:
        """Finds the picked records in the document again, since JMESPath does not say where they lay."""
        if id(value) in wanted and isinstance(value, dict | list):
            yield id(value), (shared, tuple((key, held is value) for key, held in keys))
        elif isinstance(value, list):
            for item in value:
                yield from self._places(item, wanted, shared, keys)
        elif isinstance(value, dict):
            plain = {name: item for name, item in value.items() if not isinstance(item, dict | list)}
            for key, item in value.items():
                if key in plain:
                    continue
                beside = plain
                if key in self._named:
                    others = (name for name in value if name != key and name not in self._listed)
                    beside = {name: value[name] for name in others if is_small(value[name])}
                is_data = key in self._listed or key not in self._named
                inner = (*keys, (key, item)) if is_data else keys
                yield from self._places(item, wanted, _merged(shared, beside), inner)


def _is_of_each(found: Any, items: list[Any]) -> bool:
    """Whether what was found is the items themselves, or an object that each holds."""
    held = [value for item in items if isinstance(item, dict) for value in item.values()]
    return isinstance(found, list) and set(map(id, found)) <= set(map(id, [*items, *held]))


def _unwrapped(record: Any) -> Any:
    """`{items: @}` makes a record of a list."""
    return record[ITEMS] if isinstance(record, dict) and list(record) == [ITEMS] else record


def _flat(found: Any) -> Iterator[Any]:
    if isinstance(found, list) and not as_messages(found):
        for item in found:
            yield from _flat(item)
    elif found is not None:
        yield found


def is_small(value: Any) -> bool:
    """Whether a value can be kept with each record. A long list or a large object is other data."""
    return not isinstance(value, dict | list) or (len(value) <= 50 and len(text_of(value)) <= _LARGEST_SHARED)


def _merged(outer: Json, inner: Json) -> Json:
    hidden = {f"outer_{name}": outer[name] for name in inner if outer.get(name, inner[name]) != inner[name]}
    return outer | hidden | inner


def _in_context(record: Json, shared: Json, keys: tuple[tuple[str, bool], ...]) -> Json:
    """The key that holds a record is its `id`, and one that holds several is their `group`."""
    record = with_context(record, _merged(shared, record))
    for key, holds_one in keys:
        name = "id" if holds_one else "group"
        while name in record:
            name += "_key"
        record[name] = key
    return record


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
