"""Reading the journal: every line is verified, and only its place is kept in memory."""

from __future__ import annotations

import builtins
import contextlib
import functools
import itertools
import os
import re
import sys
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec

from onrecord.base.errors import Problem, RecordsError, Severity, display_path
from onrecord.base.jsonio import Json, digest, loads
from onrecord.store.events import Event
from onrecord.store.lines import BODY, FORMAT, HASH, PREV, START, intact
from onrecord.store.seals import Seal, read_seal, seal_path

E = TypeVar("E", bound=Event)
_RESTORE = "Restore it from version control or a backup."
# Writers put these fields first, which spares parsing whole replies to index them.
_HEAD = re.compile(
    rb'"prev":"[0-9a-f]{64}","type":"(\w+)","trial":"([0-9a-f]{20})",'
    rb'(?:"stage":"([\w-]+)",(?:"attempt":"([\w.-]+)",)?)?"at":"([^"\\]*)"'
)


class Entry(msgspec.Struct, frozen=True, eq=False, gc=False):
    """Where one event lies, and what it is about. It is as small as can be, since every line has one."""

    type: str
    stage: str
    attempt: str
    at: str
    file: JournalFile
    line: int
    offset: int
    size: int

    def raw(self) -> bytes:
        if sys.platform != "win32":  # there, a file that is held open cannot be replaced
            return os.pread(_held_open(self.file).descriptor, self.size, self.offset)
        with self.file.path.open("rb", buffering=0) as file:
            file.seek(self.offset)
            return file.read(self.size)

    def stored(self) -> Json:
        """Its line as JSON, hashes included."""
        event: Json = loads(self.raw())
        return event

    def read(self, kind: builtins.type[E]) -> E:
        return kind.from_stored(self.stored())


@dataclass(eq=False)
class JournalFile:
    path: Path
    size: int
    lines: int = 0
    last: str = START
    seal: Seal | None = None
    torn: bool = False
    header: Json = field(default_factory=dict)

    @property
    def format(self) -> int:
        return int(self.header.get("format", 1))

    @property
    def sealed(self) -> bool:
        return self.seal is not None and self.seal.lines == self.lines


class _Handle:
    """A journal file, held open for as long as this is in use."""

    def __init__(self, file: JournalFile) -> None:
        self.descriptor = os.open(file.path, os.O_RDONLY)
        weakref.finalize(self, os.close, self.descriptor)


_held_open = functools.lru_cache(maxsize=16)(_Handle)


@dataclass
class Journal:
    files: list[JournalFile] = field(default_factory=list)
    by_trial: dict[str, list[Entry]] = field(default_factory=dict)
    general: list[Entry] = field(default_factory=list)  # about the study as a whole, by time
    problems: list[Problem] = field(default_factory=list)

    @property
    def fingerprint(self) -> str:
        """A hash that covers every line, and through the freeze events every manifest."""
        return digest([[file.path.stem, file.lines, file.last] for file in self.files])

    def is_stale(self, folder: Path) -> bool:
        """Whether the files have grown, or more have come, since they were read."""
        return {path: path.stat().st_size for path in _files(folder)} != {f.path: f.size for f in self.files}

    def events(self, kind: type[E]) -> list[E]:
        return [entry.read(kind) for entry in self.general if entry.type == kind.type]


def _files(folder: Path) -> list[Path]:
    return sorted((folder / "journal").glob("[!.]*.jsonl"))


def read_journal(folder: Path) -> Journal:
    """Verifies and indexes a study's journal. Raises RecordsError, naming each damaged file and line."""
    journal = Journal()
    for path in _files(folder):
        file = JournalFile(path, path.stat().st_size)
        journal.files.append(file)
        try:
            _index(file, journal)
        except _Damage as damage:
            journal.problems.append(Problem(display_path(path), damage.line, str(damage)))
    expected = {path.stem for path in (folder / "seals").glob("[!.]*.json")}
    expected.update(name for file in journal.files for name in file.header.get("after", ()))
    for name in sorted(expected - {file.path.stem for file in journal.files}):
        path = folder / "journal" / f"{name}.jsonl"
        if not path.is_file():  # else another shard wrote and sealed it while these were being read
            message = f"this sealed journal file is missing. {_RESTORE}"
            journal.problems.append(Problem(display_path(path), 1, message))
    if any(problem.is_error for problem in journal.problems):
        raise RecordsError(journal.problems)
    journal.general.sort(key=lambda entry: entry.at)
    return journal


class _Damage(Exception):
    def __init__(self, line: int, message: str, remedy: str = _RESTORE) -> None:
        super().__init__(f"{message} {remedy}")
        self.line = line


def _index(file: JournalFile, journal: Journal) -> None:
    try:
        file.seal = read_seal(file.path)
    except ValueError:
        raise _Damage(1, f"its seal, {display_path(seal_path(file.path))}, is damaged.") from None
    by_trial = journal.by_trial
    for offset, line in _verified_lines(file):
        if head := _HEAD.match(line, BODY):
            kind, trial, stage, attempt, at = map(bytes.decode, head.groups(b""))
        else:
            event = loads(line)
            kind, trial, stage, attempt, at = (
                str(event.get(key) or "") for key in ("type", "trial", "stage", "attempt", "at")
            )
            if file.lines == 1:
                file.header = _checked_header(event, file)
                continue
        entry = Entry(sys.intern(kind), sys.intern(stage), attempt, at, file, file.lines, offset, len(line))
        (by_trial.setdefault(trial, []) if trial else journal.general).append(entry)
    if file.seal and file.lines < file.seal.lines:
        raise _Damage(file.lines + 1, f"the file is cut off: it was sealed with {file.seal.lines} lines.")
    if not file.sealed:
        journal.problems.append(_unsealed_warning(file))


def _unsealed_warning(file: JournalFile) -> Problem:
    if file.torn:
        message = "the last line is torn, as a crash leaves it, and was skipped. `onrecord run` resumes here."
        return Problem(display_path(file.path), file.lines + 1, message, Severity.WARNING)
    message = "the file has no seal yet, so a cut would not show. `onrecord run` seals it."
    return Problem(display_path(file.path), file.lines or 1, message, Severity.WARNING, advice=True)


def _checked_header(event: Json, file: JournalFile) -> Json:
    if event.get("format") not in range(1, FORMAT + 1):
        raise _Damage(1, f"the file has record format {event.get('format')}.", "Upgrade onrecord to read it.")
    if event.get("file") != file.path.stem:
        remedy = "Rename it back, or delete it if it is a copy."
        raise _Damage(1, f"the file was written as {event.get('file')}.jsonl.", remedy)
    return event


def _verified_lines(file: JournalFile) -> Iterator[tuple[int, bytes]]:
    seal, prev, offset = file.seal, START.encode(), 0
    with file.path.open("rb", buffering=2**20) as stream:
        for raw in stream:
            line, number = raw.rstrip(b"\r\n"), file.lines + 1
            beyond_seal = seal is not None and number > seal.lines
            if beyond_seal and seal and not seal.recovered:
                raise _Damage(number, "this line was added after the file was sealed.")
            if not intact(line):
                if raw.endswith(b"\n") or (seal and not beyond_seal) or _whole_line_within(line):
                    how = "edited" if raw.endswith(b"\n") else "cut off or edited"
                    raise _Damage(number, f"this line was {how}: it does not match its hash.")
                file.torn = True
                return
            if line[PREV] != prev:
                raise _Damage(
                    number, "this line does not follow the one before: lines were removed or moved."
                )
            prev = line[HASH]
            file.lines, file.last = number, prev.decode()
            if seal and number == seal.lines and file.last != seal.sha256:
                raise _Damage(number, "the file does not match its seal: it was rewritten.")
            yield offset, line
            offset += len(raw)


def verified_bytes(file: JournalFile) -> bytes:
    """The lines that were verified when the journal was read, and none that came later."""
    again = JournalFile(file.path, file.size)
    with contextlib.suppress(_Damage, FileNotFoundError):
        lines = [line + b"\n" for _, line in itertools.islice(_verified_lines(again), file.lines)]
        if again.last == file.last:
            return b"".join(lines)
    message = "this file was rewritten or removed while it was being read. Try again."
    raise RecordsError([Problem(display_path(file.path), again.lines + 1, message)])


def _whole_line_within(line: bytes) -> bool:
    """Whether it is two lines that a damaged line ending has joined, and so is no torn end."""
    second = line.find(b'{"sha256":"', 1)
    return second > 0 and intact(line[: second - 1].rstrip(b"\r"))
