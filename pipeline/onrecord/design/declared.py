"""The files that a study's Python declares. A comment or a docstring declares nothing."""

from __future__ import annotations

import ast
import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from onrecord.design.schema import Design

_ENTRY_MODULES = ("study", "measures")
_KEYS_OF_FUNCTIONS = ("episode", "environment", "call", "tools")


def functions_in(design: Design) -> Iterator[str]:
    """The names by which a design refers to its Python."""
    fields = {"episode", "environment", "steps", "stages"}
    panels = (panel.model_dump(include=fields) for panel in design.panels.values())
    yield from _functions([*panels, design.model_dump(include={"stages"})], False)


def _functions(value: Any, is_function: bool) -> Iterator[str]:
    if isinstance(value, str) and is_function:
        yield value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _functions(item, key in _KEYS_OF_FUNCTIONS)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _functions(item, is_function)


def declared_modules(folder: Path, functions: Iterable[str]) -> dict[Path, bytes]:
    """study.py and measures.py, the modules of these functions, and all that those import from the folder."""
    names = [*_ENTRY_MODULES, *(name.partition(".")[0] for name in functions if "." in name)]
    pending = [folder / f"{name}.py" for name in names]
    found: dict[Path, bytes] = {}
    while pending:
        path = pending.pop()
        if path not in found and path.is_file() and path.is_relative_to(folder):
            found[path] = path.read_bytes()
            pending += _imported(path, found[path])
    return dict(sorted(found.items()))


def _imported(path: Path, source: bytes) -> Iterator[Path]:
    """Each file that a relative import may stand for."""
    for node in _nodes(source):
        if isinstance(node, ast.ImportFrom) and 0 < node.level <= len(path.parents):
            for alias in node.names:
                place = path.parents[node.level - 1]
                for part in filter(None, [*(node.module or "").split("."), alias.name]):
                    place /= part
                    yield from (place.with_name(f"{part}.py"), place / "__init__.py")


def declared_data(folder: Path, sources: Iterable[bytes]) -> list[Path]:
    """The files whose path or name is a whole string in the code, as in `open(HERE / "items.csv")`."""
    strings: set[str] = set()
    for source in sources:
        nodes = _nodes(source)
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        constants = (node for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
        strings.update(node.value.replace("\\", "/") for node in constants if isinstance(node.value, str))
    paths = {string.removeprefix("./").removeprefix(f"records/{folder.name}/") for string in strings}

    def is_named(path: Path) -> bool:
        inner = path.relative_to(folder)
        if any(part.startswith(".") for part in inner.parts):
            return False
        return inner.as_posix() in paths or (path.name in paths and inner.parent.as_posix() in paths)

    return [path for path in sorted(folder.rglob("*")) if is_named(path) and path.is_file()]


def data_hashes(folder: Path, sources: Iterable[bytes]) -> dict[str, str]:
    """The hash of each declared data file, whatever its line endings, by its path in the folder."""
    return {
        path.relative_to(folder).as_posix(): hashlib.sha256(
            path.read_bytes().replace(b"\r\n", b"\n")
        ).hexdigest()
        for path in declared_data(folder, sources)
    }


def _nodes(source: bytes) -> list[ast.AST]:
    return [node for statement in statements_in(source) for node in ast.walk(statement)]


def statements_in(source: bytes) -> list[ast.stmt]:
    try:
        return ast.parse(source).body
    except (SyntaxError, ValueError):  # reported, with its line, when the module is loaded
        return []
