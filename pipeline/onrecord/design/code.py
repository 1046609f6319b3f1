"""A study's own Python: study.py and measures.py, and the modules they import from beside them."""

import importlib.util
import itertools
import sys
import traceback
import types
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from pathlib import Path
from typing import Any, TypeVar

from onrecord.base.errors import UserError, suggest
from onrecord.base.jsonio import digest

F = TypeVar("F", bound=Callable[..., Any])
PACKAGE = "_onrecord_study_"  # the start of the name of each package that holds a study's Python
ENTRY_MODULES = ("study", "measures")
_MEASURE = "__onrecord_measure__"
_serial = itertools.count()


def measure(function: F) -> F:
    """Marks a function of a `Trial`, in study.py or measures.py, as a column with the function's name.

    The function must depend on nothing but the trial, and returns None where it does not apply. Its docstring
    describes the column on the study's page.
    """
    setattr(function, _MEASURE, True)
    return function


class _FreshLoader(SourceFileLoader):
    """Skips bytecode, whose check by size and second can serve a scorer that has since changed."""

    frozen: bytes | None = None  # an earlier text of the file, to run in its place

    def get_code(self, fullname: str) -> types.CodeType:
        source = self.get_data(self.path) if self.frozen is None else self.frozen
        return self.source_to_code(source, self.path)


@dataclass
class _FrozenFinder:
    """Serves a study's modules from their frozen text. They keep their paths, to find their data files."""

    folder: Path
    sources: Mapping[str, bytes]

    def find_spec(self, fullname: str, target: object = None) -> ModuleSpec | None:
        path = self.folder / f"{fullname.rpartition('.')[2]}.py"
        if path.name not in self.sources:
            return None
        loader = _FreshLoader(fullname, str(path))
        loader.frozen = self.sources[path.name]
        return importlib.util.spec_from_file_location(fullname, path, loader=loader)


def code_hash(sources: Mapping[str, bytes]) -> str:
    return digest({name: source.hex() for name, source in sources.items()})


@dataclass(frozen=True)
class Code:
    """A study's Python, loaded."""

    folder: Path
    package: str
    names: dict[str, Any]

    @property
    def measures(self) -> dict[str, Callable[[Any], Any]]:
        return {name: item for name, item in self.names.items() if getattr(item, _MEASURE, None) is True}

    def sources(self) -> dict[str, bytes]:
        paths = sorted(self.folder.glob("*.py"))
        return {path.name: path.read_bytes().replace(b"\r\n", b"\n") for path in paths}

    def sha256(self) -> str:
        return code_hash(self.sources())

    def without_paths(self, message: str) -> str:
        """A message that is fit for the records, which say nothing of the machine that wrote them."""
        for folder, name in ((self.folder.parent.parent, "."), (Path.home(), "~")):
            if len(folder.parts) > 1:
                # An OSError gives its path as a repr, which doubles the backslashes of Windows.
                for spelling in (str(folder), repr(str(folder))[1:-1]):
                    message = message.replace(spelling, name)
        return message

    def lookup(self, dotted: str) -> Any:
        """`name` in study.py or measures.py, or `module.name` in a file beside them."""
        head, *rest = dotted.split(".")
        if head in self.names:
            found = self.names[head]
        elif rest and (self.folder / f"{head}.py").is_file():
            found = _import(self.folder, self.package, head)
        else:
            raise UserError(f'the study\'s Python has no "{head}". {suggest(head, self.names)}')
        for name in rest:
            if not hasattr(found, name):
                public = [other for other in dir(found) if not other.startswith("_")]
                raise UserError(f'the study\'s Python has no "{dotted}". {suggest(name, public)}')
            found = getattr(found, name)
        return found


def load_code(folder: Path, frozen: Mapping[str, bytes] | None = None) -> Code:
    """Loads a study's Python as a new package, so that studies cannot collide and edits take effect.

    `frozen` is an earlier text of the files, to be run in their place.
    """
    folder = folder.absolute()
    package = types.ModuleType(f"{PACKAGE}{next(_serial)}")
    package.__path__ = [str(folder)]
    sys.modules[package.__name__] = package
    sys.path_importer_cache[str(folder)] = FileFinder(str(folder), (_FreshLoader, [".py"]))
    if frozen is not None:
        package.__path__.insert(0, package.__name__)
        sys.path_importer_cache[package.__name__] = _FrozenFinder(folder, frozen)
    files = {path.name for path in folder.glob("*.py")} if frozen is None else frozen
    names: dict[str, Any] = {}
    for module in ENTRY_MODULES:
        if f"{module}.py" in files:
            found = vars(_import(folder, package.__name__, module))
            names.update({name: item for name, item in found.items() if not name.startswith("_")})
    return Code(folder, package.__name__, names)


def _import(folder: Path, package: str, module: str) -> types.ModuleType:
    try:
        return importlib.import_module(f"{package}.{module}")
    except Exception as error:
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        local = missing and (folder / f"{missing}.py").is_file()
        raise blame(error, folder, f"Write `from . import {missing}`." if local else "") from None


def blame(error: BaseException, folder: Path, context: str = "") -> UserError:
    """An exception from a study's Python, as an error at the line that raised it."""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno))
    inside = [(Path(name), line) for name, line in places if Path(name).is_relative_to(folder.absolute())]
    path, line = inside[-1] if inside else (None, None)
    text = error.message if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
    return UserError(f"{text.rstrip('.')}. {context}".rstrip(), path, line)
