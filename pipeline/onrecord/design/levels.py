"""A factor's levels: a list, named bundles of variables, or the rows of a file."""

from pathlib import Path
from typing import Any

from onrecord.base.errors import UserError, suggest
from onrecord.base.files import json_lines, parse_json, read_text
from onrecord.base.jsonio import map_strings
from onrecord.base.tables import column_key, read_table
from onrecord.base.values import text_of, typed
from onrecord.design.schema import Level
from onrecord.design.yamlfile import Where, YamlFile, read_yaml

_FILE_KEYS = ("from", "name", "only")


def beside(document: YamlFile, name: Any, where: Where) -> Path:
    """A file that the document names, which must exist."""
    path = document.path.parent / str(name).replace("\\", "/")
    if not path.is_file():
        raise document.error(where, f'there is no file "{name}" beside {document.path.name}. Check the name.')
    if path not in document.files:
        document.files[path] = path.read_bytes()
    return path


def read_items(path: Path) -> list[tuple[int, Any]]:
    """The items of a YAML, JSON, JSONL, CSV, TSV or xlsx file, each with its line."""
    suffix = path.suffix.lower()
    if suffix in (".jsonl", ".ndjson"):
        return list(json_lines(path))
    if suffix not in (".yml", ".yaml", ".json"):
        rows = read_table(path).rows
        return [(line, {key: typed(cell) for key, cell in row.items()}) for line, row in rows]
    document = YamlFile(path, parse_json(read_text(path), path), {}) if suffix == ".json" else read_yaml(path)
    if isinstance(document.data, list):
        return [(document.line_of([index]), item) for index, item in enumerate(document.data)]
    return [(1, document.data)]


def read_levels(document: YamlFile, spec: Any, where: Where) -> tuple[Level, ...]:
    key, path, only = "name", document.path, None
    if isinstance(spec, dict) and isinstance(spec.get("from"), str):
        for name in spec:
            document.require("key", [name], _FILE_KEYS, (*where, name))
        key, path = spec.get("name", key), beside(document, spec["from"], where)
        rows, only = read_items(path), spec.get("only")
        if len(rows) == 1 and _is_bundles(rows[0][1]):
            rows = [(1, {key: typed(name), **(bundle or {})}) for name, bundle in rows[0][1].items()]
    elif _is_bundles(spec):
        rows = [(document.line_of((*where, name)), {**(spec[name] or {}), key: typed(name)}) for name in spec]
    elif isinstance(spec, list):
        rows = [(document.line_of((*where, index)), item) for index, item in enumerate(spec)]
    else:
        raise document.error(
            where, f'"{where[-1]}" needs levels: [a, b], {{a: {{variable: value}}}} or {{from: levels.csv}}.'
        )
    levels: dict[str, Level] = {}
    for line, row in rows:
        plain = map_strings(row, str)  # a number in an unusual spelling, like 0.70, stays text
        level = _level(plain, key, str(where[-1]), path, line)
        if levels.setdefault(text_of(level.name), level) is not level:
            raise UserError(f'the level "{level.name}" stands twice. Give each its own name.', path, line)
    if not levels:
        raise document.error(where, f'"{where[-1]}" has no levels. Add at least one.')
    if only is None:
        return tuple(levels.values())
    names = [text_of(name) for name in (only if isinstance(only, list) else [only])]
    for name in names:
        if name not in levels:
            message = f'{path.name} has no level "{name}". {suggest(name, levels)}'
            raise document.error((*where, "only"), message)
    return tuple(levels[name] for name in dict.fromkeys(names))


def _is_bundles(spec: Any) -> bool:
    return isinstance(spec, dict) and all(
        bundle is None or isinstance(bundle, dict) for bundle in spec.values()
    )


def _level(row: Any, key: str, factor: str, path: Path, line: int) -> Level:
    variables = {}
    if isinstance(row, dict):
        columns = {column_key(column): column for column in row}
        wanted = (key, factor, "id") if key == "name" else (key,)
        column = next((columns[name] for name in map(column_key, wanted) if name in columns), None)
        if column is None:
            remedy = "Add one, or say which field names it: {from: FILE, name: FIELD}."
            raise UserError(f'this level has no "{key}". {remedy}', path, line)
        variables = {name: value for name, value in row.items() if name != column}
        row = row[column]
    if row == "":
        raise UserError("this level's name is empty. Name it, or delete the row.", path, line)
    if not isinstance(row, str | int | float):
        raise UserError("a level's name must be a word or a number. Put quotes round `null`.", path, line)
    return Level(name=row, vars=variables)
