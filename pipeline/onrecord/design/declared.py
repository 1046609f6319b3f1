"""The files that a study's Python declares. A comment or a docstring declares nothing."""

import ast
import hashlib
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import Any

from onrecord.base.jsonio import digest
from onrecord.base.project import STUDY_FILE
from onrecord.design.code import ENTRY_MODULES
from onrecord.design.schema import Design
from onrecord.design.yamlfile import read_yaml

_KEYS_OF_FUNCTIONS = ("episode", "environment", "call", "tools")
_NOT_SCORING = ("title", "about", "titles", "aliases", "models", "retries", "budget", "publish")


def functions_in(design: Design) -> Iterator[str]:
    """The names by which a design refers to its Python."""
    fields = {"episode", "environment", "steps", "stages"}
    panels = (panel.model_dump(include=fields) for panel in design.panels.values())
    yield from _texts_under(_KEYS_OF_FUNCTIONS, [*panels, design.model_dump(include={"stages"})])


def _texts_under(keys: Container[str], value: Any, is_wanted: bool = False) -> Iterator[str]:
    if isinstance(value, str) and is_wanted:
        yield value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _texts_under(keys, item, key in keys)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts_under(keys, item, is_wanted)


def scoring_hash(folder: Path) -> str:
    """A hash of all that turns a study's records into its scores. None of its Python is run.

    It covers the study file and the codebooks, the files that the study file reads, the Python and its data.
    Descriptions, models' addresses, comments in YAML and line endings make no difference.
    """
    paths = [folder / STUDY_FILE, *sorted(folder.glob("audits/*/codebook.yml"))]
    written = [
        {key: value for key, value in data.items() if key not in _NOT_SCORING}
        for path in paths
        if path.is_file() and isinstance(data := read_yaml(path).data, dict)
    ]
    modules = declared_modules(folder, _texts_under((*_KEYS_OF_FUNCTIONS, "rule"), written))
    named = (name.replace("\\", "/") for name in _texts_under(("from", "fork"), written[:1]))
    inside = [folder / name for name in named if ".." not in name and not Path(name).is_absolute()]
    files = _hashes(folder, [*modules, *filter(Path.is_file, inside)])
    return digest([written, files | data_hashes(folder, modules.values())])


def declared_modules(folder: Path, functions: Iterable[str]) -> dict[Path, bytes]:
    """study.py and measures.py, the modules of these functions, and all that those import from the folder."""
    names = [*ENTRY_MODULES, *(name.partition(".")[0] for name in functions if "." in name)]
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
    """The hash of each data file that the code declares, by its path in the folder."""
    return _hashes(folder, declared_data(folder, sources))


def _hashes(folder: Path, paths: Iterable[Path]) -> dict[str, str]:
    contents = ((path.relative_to(folder), path.read_bytes().replace(b"\r\n", b"\n")) for path in paths)
    return {name.as_posix(): hashlib.sha256(data).hexdigest() for name, data in contents}


def _nodes(source: bytes) -> list[ast.AST]:
    return [node for statement in statements_in(source) for node in ast.walk(statement)]


def statements_in(source: bytes) -> list[ast.stmt]:
    try:
        return ast.parse(source).body
    except (SyntaxError, ValueError):  # reported, with its line, when the module is loaded
        return []
