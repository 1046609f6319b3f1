"""Readers from outside: the user's own function, and formats that installed packages add."""

from __future__ import annotations

import functools
import runpy
import sys
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from onrecord.base.errors import UserError, suggest
from onrecord.base.files import readable
from onrecord.design.code import blame
from onrecord.importers.conversation import Conversation
from onrecord.importers.logfile import LogFile

GROUP = "onrecord.formats"
Reader = Callable[[Path], Iterable[Conversation]]


def own_reader(given: str) -> Callable[[LogFile], Iterator[Conversation]]:
    """Loads the reader that `FILE.py:FUNCTION` names."""
    file, _, name = given.rpartition(":")
    if not file or not name.isidentifier():
        raise UserError(f'--reader needs a file and a function, as in --reader my.py:read, not "{given}".')
    path = Path(file).absolute()
    with readable(path):
        path.read_bytes()
    sys.path.insert(0, str(path.parent))
    try:
        names = runpy.run_path(str(path))
    except Exception as error:
        raise blame(error, path.parent) from None
    finally:
        sys.path.remove(str(path.parent))
    if not callable(names.get(name)):
        own = [key for key, value in names.items() if getattr(value, "__module__", None) == names["__name__"]]
        raise UserError(f'there is no function "{name}". {suggest(name, own)}', path)
    return functools.partial(read_with, names[name], path.parent)


def read_with(reader: Reader, folder: Path, log: LogFile) -> Iterator[Conversation]:
    """Runs a reader. An exception is reported at the line in `folder` that raised it."""
    with readable(log.path):
        log.path.open("rb").close()
    try:
        for conversation in reader(log.path):
            if not isinstance(conversation, Conversation):
                kind = type(conversation).__name__
                raise UserError(f"the reader gave a {kind}, and should yield onrecord.Conversation objects")
            yield conversation
    except Exception as error:
        raise blame(error, folder, f"It was reading {log.path}.") from None


class InstalledFormat:
    """A module or object with `recognises(path)` and `read(path)`, named by an entry point."""

    def __init__(self, entry: EntryPoint) -> None:
        self.name, self._entry = entry.name, entry

    def recognises(self, log: LogFile) -> bool:
        """A package that is broken, or that fails on another format's file, must not stop other imports."""
        try:
            return bool(self._entry.load().recognises(log.path))
        except Exception as error:
            log.note(f"the format {self.name} could not tell whether it reads this file ({error!r}).")
            return False

    def read(self, log: LogFile) -> Iterator[Conversation]:
        return read_with(lambda path: self._entry.load().read(path), Path(sys.prefix), log)


def added_formats() -> list[InstalledFormat]:
    return [InstalledFormat(entry) for entry in entry_points(group=GROUP)]
