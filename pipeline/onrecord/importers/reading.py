"""One file while it is read."""

from __future__ import annotations

import functools
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from onrecord.base.errors import UserError
from onrecord.base.files import MAX_LINE, SKIP, Mendable, lines_or_errors, open_text, read_text, readable
from onrecord.base.jsonio import Json
from onrecord.importers.archives import open_archive
from onrecord.importers.jsonstream import JsonStream, Record, outline, records
from onrecord.importers.options import Options

_PACKED = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"7z\xbc\xaf")
_JSON = re.compile(r'[\s\ufeff]*(\{|\[\s*[\[{\]"])')
_OPENING = 20
_HELD = 64 * 2**20
_PACKED_BY = 20  # about how much smaller than its text an archive or a Parquet file may be


@dataclass(frozen=True)
class Glance:
    """The start of a file, from which its format is told."""

    members: list[str] | None = None  # of an archive
    is_parquet: bool = False
    is_json: bool = False
    has_lines: bool = False  # most of its lines are whole objects
    text: str = ""
    header: Json = field(default_factory=dict)  # the one object that it holds, without that object's lists
    opening: list[Json] = field(default_factory=list)  # that object, or else the first records

    @property
    def first(self) -> Json:
        return self.opening[0] if self.opening else {}


@dataclass(eq=False)
class Reading:
    """A file, how the user asked for it to be read, and what the summary will say of it."""

    path: Path
    options: Options
    format: str = ""
    is_quiet: bool = False
    read_as: dict[str, str] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    other_readings: dict[str, Options] = field(default_factory=dict)  # less likely ones, by their reason

    @property
    def glance(self) -> Glance:
        return _glance(self)

    @functools.cached_property
    def values(self) -> dict[str, str]:
        """What `--set` gives this file."""
        path = self.path.absolute()
        return {
            name: pattern.replace("{folder}", path.parent.name).replace("{file}", path.stem)
            for name, pattern in self.options.values.items()
        }

    def records(self, where: tuple[str, ...] = ()) -> Iterator[Record]:
        """Those of the list that `where` leads to, or else those at the top of the file."""
        if self.options.damaged == SKIP:
            yield from self._sound_records(where)
            return
        try:
            yield from records(self.path, where, bool(self.options.damaged))
        except Mendable:
            raise
        except UserError as error:
            lost = "broken lines" if self.glance.has_lines else "the rest of the file"
            raise Mendable(error, (f"{lost} left out", "damaged", SKIP)) from None

    def _sound_records(self, where: tuple[str, ...]) -> Iterator[Record]:
        if self.glance.has_lines and not where:
            for line, record in lines_or_errors(self.path, lenient=True):
                if isinstance(record, UserError):
                    self.left_out[f"line {line}: {record.message.partition('. ')[0]}"] = 1
                else:
                    yield line, record
            return
        try:
            yield from records(self.path, where, lenient=True)
        except UserError as error:
            self.left_out[f"line {error.line} and all after it: {error.message.partition('. ')[0]}"] = 1

    def error(self, message: str, line: int | None = None) -> UserError:
        return UserError(message, self.path, line)

    def whole_text(self, noun: str = "text") -> str:
        """For a format that cannot be read as a stream."""
        if self.path.stat().st_size > MAX_LINE:
            raise self.error(f"the {noun} is over the limit of {MAX_LINE >> 20} MB. Split it.")
        return read_text(self.path, bool(self.options.damaged))

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    @contextmanager
    def record(self, line: int | None, name: str = "this record") -> Iterator[None]:
        """Other tools' records have no schema to check first, so a wrong shape is caught where it shows."""
        try:
            yield
        except UserError as error:
            if error.file:
                raise
            raise self.error(error.message, line) from None
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            why = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise self.error(
                f"{name} does not have the shape of {self.format} ({why}). Mend it or export it again.", line
            ) from None


def fit_in_memory(readings: Iterable[Reading]) -> bool:
    """Whether these files are small enough to be held, which is quicker than going by way of the disk."""
    size = 0
    for path in (reading.path for reading in readings if reading.path.is_file()):
        is_text = path.suffix.lower() in (".json", ".jsonl", ".ndjson", ".csv", ".tsv")
        size += path.stat().st_size * (1 if is_text else _PACKED_BY)
    return size <= _HELD


@functools.lru_cache(maxsize=1)  # an import may have thousands of files, so only the latest is held
def _glance(reading: Reading) -> Glance:
    path = reading.path
    with readable(path), path.open("rb") as file:
        mark = file.read(8)
    if mark.startswith(_PACKED):
        raise reading.error("the file is compressed. Unpack it, and import what it holds.")
    if mark.startswith(b"PAR1"):
        return Glance(is_parquet=True)
    if mark.startswith(b"PK\x03\x04"):
        with open_archive(path) as archive:
            return Glance(members=archive.namelist())
    with open_text(path, lenient=True) as file:
        return _glance_at_text(reading, file)


def _glance_at_text(reading: Reading, file: TextIO) -> Glance:
    path, text = reading.path, file.read(2**20)
    if not text.strip():
        raise reading.error("the file is empty.")
    # Where the first line is damaged, the name and a later line show that it is JSON.
    named = path.suffix.lower() in (".json", ".jsonl", ".ndjson") and re.search(
        r'^(\{?"|[\[{]$)', text, re.MULTILINE
    )
    is_asked = (
        reading.options.shape or reading.options.pattern or reading.options.format in ("table", "transcript")
    )
    if is_asked or not (_JSON.match(text) or named):
        return Glance(text=text)
    lines = [line.strip() for line in text.split("\n")[:_OPENING] if line.strip()]
    whole = [line for line in lines if line.startswith("{") and line.endswith("}")]
    if len(whole) > 1 and len(whole) * 2 > len(lines) and not text.lstrip().startswith("["):
        found = (record for _, record in itertools.islice(lines_or_errors(path, lenient=True), _OPENING))
        opening = [record for record in found if isinstance(record, dict)]
        if len(opening) * 2 > len(lines):
            return Glance(is_json=True, has_lines=True, opening=opening)
    file.seek(0)
    if header := outline(file, path):
        return Glance(is_json=True, header=header, opening=[header])
    file.seek(0)
    opening = []
    try:
        for _, record in itertools.islice(JsonStream(file, path).records(), _OPENING):
            opening.append(record)
    except UserError:
        if not opening:  # else the fault is told when the records are read, with a way to keep the first
            raise
    return Glance(is_json=True, opening=[record for record in opening if isinstance(record, dict)])
