"""YAML read strictly: repeated keys are errors, `no` and `007` stay text, and lines are remembered."""

import contextlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from onrecord.base.errors import UserError, require_known, suggest
from onrecord.base.files import MAX_DEPTH, read_text, too_deep
from onrecord.base.values import NUMBER, typed

Where = tuple[str | int, ...]
M = TypeVar("M", bound=BaseModel)
_MAX_NODES = 2_000_000
_USUAL_MENDS = (
    "Check the indentation and brackets, and put quotes round text that holds `: ` or starts with `{{`."
)
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


class SpeltNumber(str):
    """An unquoted number in an unusual spelling, like 0.70: text in a prompt, a number in a setting."""

    __slots__ = ()


@dataclass(frozen=True)
class YamlFile:
    path: Path
    data: Any
    lines: dict[Where, int]
    files: dict[Path, bytes] = field(default_factory=dict)  # it and those that it names, as they were read

    def line_of(self, where: Sequence[str | int]) -> int:
        """The nearest line that `where` leads to. Steps that are not in the file are skipped."""
        found: Where = ()
        for step in where:
            if (*found, step) in self.lines:
                found = (*found, step)
        return self.lines.get(found, 1)

    def error(self, where: Sequence[str | int], message: str) -> UserError:
        return UserError(message, self.path, self.line_of(where))

    @contextlib.contextmanager
    def errors_at(self, where: Where, opening: str = "") -> Iterator[None]:
        """Places here any error from the block that names no file of its own."""
        try:
            yield
        except UserError as error:
            raise error if error.file else self.error(where, opening + error.message) from None

    def require(self, kind: str, names: Iterable[str], known: Collection[str], where: Where) -> None:
        """Raises at the first name that is not known."""
        with self.errors_at(where):
            require_known(kind, names, known)

    def parse(self, model: type[M], data: Any, where: Where = ()) -> M:
        try:
            return model.model_validate(data)
        except ValidationError as failure:
            # A misspelt key is also a missing one, and the misspelling is the useful half.
            first = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
            at = (*where, *first["loc"])
            raise self.error(at, _explain(model, first["type"], first["loc"], at, first["msg"])) from None


def _explain(model: type[BaseModel], kind: str, inner: Where, at: Where, text: str) -> str:
    name = next((step for step in reversed(at) if isinstance(step, str)), "the file")
    if kind == "extra_forbidden":
        return f'unknown key "{name}". {suggest(name, _keys(model, inner[:-1]))}'
    if kind == "missing":
        return f'"{name}" is missing here. Add it.'
    if kind == "value_error":
        return text.removeprefix("Value error, ")
    if kind in ("model_type", "dict_type"):
        return f'"{name}" should hold keys and values, as in {{key: value}}.'
    if kind in ("tuple_type", "list_type"):
        return f'"{name}" should be a list, as in [one, two].'
    return f'"{name}" {text.replace("Input ", "", 1)}.'


def _keys(model: type[BaseModel], where: Where) -> list[str]:
    """The keys that are allowed at a place inside a model."""
    for step in where:
        if isinstance(step, str) and step in model.model_fields:
            pending = [model.model_fields[step].annotation]
            while pending:
                kind = pending.pop()
                if isinstance(kind, type) and issubclass(kind, BaseModel):
                    model = kind
                pending += getattr(kind, "__args__", ())
    return [field.alias or name for name, field in model.model_fields.items()]


def read_yaml(path: Path) -> YamlFile:
    root, lines = yaml_nodes(read_text(path).rstrip("\x1a"), path), dict[Where, int]()
    data = None if root is None else _build(root, (), lines, path)
    return YamlFile(path, data, lines, {path: path.read_bytes()})


def yaml_nodes(text: str, path: Path) -> yaml.Node | None:
    """Parses a file's text into nodes, which keep their lines and the spelling of each value."""
    try:
        root: yaml.Node | None = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        opened = error.context_mark
        start = f", in what starts on line {opened.line + 1}" if opened and opened is not mark else ""
        hint = "Indent with spaces, not tabs." if "'\\t'" in str(error) else _USUAL_MENDS
        line = mark.line + 1 if mark else 1
        raise UserError(f"this is not valid YAML: {error.problem}{start}. {hint}", path, line) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise UserError("this line holds a control character. Delete it.", path, line) from None
    except RecursionError:
        raise too_deep(path) from None
    return root


def _build(node: yaml.Node, where: Where, lines: dict[Where, int], path: Path) -> Any:
    line = node.start_mark.line + 1
    lines.setdefault(where, line)
    if len(where) > MAX_DEPTH:
        raise too_deep(path, line)
    if len(lines) > _MAX_NODES:
        raise UserError(f"the file expands to over {_MAX_NODES:,} values, which is the limit.", path, line)
    if isinstance(node, yaml.ScalarNode):
        return _scalar(node)
    if isinstance(node, yaml.SequenceNode):
        return [_build(item, (*where, index), lines, path) for index, item in enumerate(node.value)]
    own: dict[str, Any] = {}
    merged: dict[str, Any] = {}
    for key, value in node.value:
        line = key.start_mark.line + 1
        if not isinstance(key, yaml.ScalarNode):
            raise UserError("put quotes round text that starts with `{{`.", path, line)
        if key.value == "<<":
            for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                if not isinstance(source, yaml.MappingNode):
                    raise UserError("`<<` merges keys and values. Point it at a mapping.", path, line)
                merged = _build(source, (*where, "<<"), lines, path) | merged
        elif key.value in own:
            first = lines[(*where, key.value)]
            raise UserError(f'repeated key "{key.value}", first on line {first}. Keep one.', path, line)
        else:
            lines[(*where, key.value)] = line
            own[key.value] = _build(value, (*where, key.value), lines, path)
    return merged | own


def _scalar(node: yaml.ScalarNode) -> Any:
    text: str = node.value
    if node.style:
        return text
    if text in _WORDS:
        return _WORDS[text]
    value = typed(text)
    spelt = isinstance(value, str) and NUMBER.fullmatch(text.replace(".", "", 1))  # YAML also allows "1."
    return SpeltNumber(text) if spelt else value


def as_settings(value: Any) -> Any:
    """Reads unusually spelt numbers as numbers, for values that go to an endpoint."""
    if isinstance(value, SpeltNumber):
        return int(value) if value.lstrip("+-").isdigit() else float(value)
    if isinstance(value, dict):
        return {key: as_settings(item) for key, item in value.items()}
    return [as_settings(item) for item in value] if isinstance(value, list) else value
