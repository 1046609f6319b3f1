"""Errors that say where, what, and what to do."""

import difflib
import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

CONFIG_NAMES = ("mkdocs.yml", "mkdocs.yaml", "properdocs.yml", "properdocs.yaml")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def visible(text: object) -> str:
    """With control characters spelt out: text from a reply or a file must not redraw the terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], str(text).replace("\r\n", "\n"))


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


@dataclass(frozen=True, slots=True)
class Problem:
    """One finding of a check. `advice` marks a warning that `--strict` lets through."""

    file: str
    line: int
    message: str
    severity: Severity = Severity.ERROR
    advice: bool = False

    @property
    def is_error(self) -> bool:
        return self.severity is Severity.ERROR

    def __str__(self) -> str:
        return visible(f"{self.file}:{self.line}: {self.severity}: " + self.message.replace("\n", "\n    "))


class UserError(Exception):
    """Raised for bad usage or input. The command line prints its message and exits with 2."""

    def __init__(self, message: str, file: Path | str | None = None, line: int | None = None) -> None:
        self.message = message
        self.file = display_path(file) if isinstance(file, Path) else file
        self.line = line
        place = f"{self.file}:{line}" if line else self.file
        super().__init__(visible(message if self.file is None else f"{place}: {message}"))

    def problem(self, file: str = "mkdocs.yml") -> Problem:
        return Problem(self.file or file, self.line or 1, self.message)


class RecordsError(Exception):
    """Raised when the stored records are damaged. The command line then exits with 1."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__("\n".join(map(str, self.problems)))


def display_path(path: Path) -> str:
    """A path as messages print it: from the project's folder, if it is in one."""
    full = path.absolute()
    for folder in full.parents:
        if any((folder / name).is_file() for name in CONFIG_NAMES):
            return full.relative_to(folder).as_posix()
    return path.as_posix()


def relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path, folder)).as_posix()


def clipped(text: str, most: int = 80) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def excerpt(text: str, most: int = 80) -> str:
    """Gives the start of a text on one line, for a message."""
    return clipped(" ".join(text.split()), most)


def suggest(word: object, options: Iterable[object]) -> str:
    """A sentence to follow "unknown X": the likely name, or else the names there are."""
    names = list(dict.fromkeys(map(str, options)))
    lowered = {name.lower(): name for name in names}
    if close := difflib.get_close_matches(str(word).lower(), lowered, n=1, cutoff=0.7):
        return f'Did you mean "{lowered[close[0]]}"?'
    return f"Choose from: {listed(names, 20)}." if names else "There are none."


def require_known(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    """Raises UserError at the first name that is not known."""
    for name in names:
        if name not in known:
            raise UserError(f'unknown {kind} "{name}". {suggest(name, known)}')


def listed(items: Iterable[object], most: int = 5) -> str:
    names = list(map(str, items))
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def plural(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun[:-1]}ies" if noun.endswith("ly") else f"{count:,} {noun}s"
