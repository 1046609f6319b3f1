"""One file while it is read: its start, its JSON records or ZIP members, and what the summary will say."""

from __future__ import annotations

import functools
import io
import itertools
import re
import struct
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Container, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

import zstandard

from onrecord.base.errors import UserError
from onrecord.base.files import (
    MAX_LINE,
    SKIP,
    RecoverableError,
    json_lines,
    open_text,
    parse_json,
    provenance,
    read_text,
    readable,
)
from onrecord.base.jsonio import Json
from onrecord.base.jsonstream import JsonStream, Record, json_records, outline
from onrecord.base.workbooks import check_archive
from onrecord.importers.options import Options

_PACKED = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"7z\xbc\xaf")
_JSON = re.compile(r'[\s\ufeff]*(\{|\[\s*[\[{\]"])')
_LATER_JSON = re.compile(r'^(\{?"|[\[{]$)', re.MULTILINE)
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_START = 2**20
_OPENING = 20
_HELD = 64 * 2**20
_PACKED_BY = 20  # about how much smaller than its text an archive or a Parquet file may be
_ZSTANDARD = 93
_LOCAL_HEADER = struct.Struct("<26xHH")
_DAMAGE = (zipfile.BadZipFile, zlib.error, zstandard.ZstdError, struct.error, EOFError, UnicodeDecodeError)


class AmbiguityError(UserError):
    """A file could be read in several ways. `choices` are options that would each settle the doubt."""

    def __init__(self, log: LogFile, reason: str, choices: Iterable[Options] = (), line: int | None = None):
        super().__init__(reason, log.path, line)
        self.log, self.choices = log, list(choices)


@dataclass(frozen=True)
class FileStart:
    """The start of a file, from which its format is told."""

    members: list[str] | None = None  # of an archive
    is_parquet: bool = False
    is_json: bool = False
    has_lines: bool = False  # most of its lines are whole objects
    text: str = ""
    is_whole: bool = False  # the text is all of the file, and was read without a fault
    header: Json = field(default_factory=dict)  # the one object that it holds, without that object's lists
    opening: list[Json] = field(default_factory=list)  # that object, or else the first records

    @property
    def first(self) -> Json:
        return self.opening[0] if self.opening else {}


@dataclass(eq=False)
class LogFile:
    """A file, how the user asked for it to be read, and what the summary will say of it."""

    path: Path
    options: Options
    format: str = ""
    only: Collection[int] | None = None  # the places of the rows that are needed, if not all are
    limit: int | None = None  # how many records to read, if the file is only being tried
    line: int | None = None  # of the record that `entries` last gave
    first_rows: list[Json] = field(default_factory=list)  # as they were read, for a refusal's outline
    read_as: dict[str, str] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    @property
    def start(self) -> FileStart:
        return _read_start(self)

    @functools.cached_property
    def source(self) -> Json:
        return provenance(self.path)

    @functools.cached_property
    def values(self) -> dict[str, str]:
        """The values that `--set` gives this file."""
        folder, file, given = self.path.absolute().parent.name, self.path.stem, self.options.values
        return {name: given[name].replace("{folder}", folder).replace("{file}", file) for name in given}

    def records(self, where: tuple[str, ...] = (), places: Container[int] | None = None) -> Iterator[Record]:
        """Yields the records of the list that `where` leads to, or else those at the top of the file.

        In JSON Lines, a line that is not at one of the `places` is not parsed, and gives None.
        """
        if self.options.damaged == SKIP:
            yield from self._sound_records(where)
            return
        try:
            with self._open() as file:
                if places is not None and self.start.has_lines:
                    lines = (pair for pair in enumerate(file, 1) if not pair[1].isspace())
                    for place, (line, text) in enumerate(lines):
                        yield line, parse_json(text, self.path, line) if place in places else None
                else:
                    stream = JsonStream(file, self.path)
                    yield from stream.under(where) if where else stream.records()
        except RecoverableError:
            raise
        except UserError as error:
            lost = "broken lines" if self.start.has_lines else "the rest of the file"
            raise RecoverableError(error, (f"{lost} left out", "damaged", SKIP)) from None

    def entries(self, where: tuple[str, ...] = ()) -> Iterator[Any]:
        """Yields the same records, and keeps the line of the latest for its trials and for any fault."""
        for line, record in self.records(where):
            self.line = line
            yield record
        self.line = None

    def _open(self) -> AbstractContextManager[TextIO]:
        if self.start.is_whole:
            return io.StringIO(self.start.text)
        return open_text(self.path, lenient=bool(self.options.damaged))

    def _sound_records(self, where: tuple[str, ...]) -> Iterator[Record]:
        def leave_out(line: object, error: UserError) -> None:
            self.left_out[f"line {line}: {error.message.partition('. ')[0]}"] = 1

        if self.start.has_lines and not where:
            yield from json_lines(self.path, leave_out)
            return
        try:
            yield from json_records(self.path, where, lenient=True)
        except UserError as error:
            leave_out(f"{error.line} and all after it", error)

    def error(self, message: str, line: int | None = None) -> UserError:
        return UserError(message, self.path, line or self.line)

    def whole_text(self, noun: str = "text") -> str:
        """Reads all of a file whose format cannot be read as a stream."""
        if self.start.is_whole:
            return self.start.text
        if self.path.stat().st_size > MAX_LINE:
            raise self.error(f"the {noun} is over the limit of {MAX_LINE >> 20} MB. Split it.")
        return read_text(self.path, bool(self.options.damaged))

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    @contextmanager
    def record(self, line: int | None, name: str = "this record") -> Iterator[None]:
        """Reports a wrong shape at its line. Other tools' records have no schema to check first."""
        try:
            yield
        except UserError as error:
            if error.file:
                raise
            raise self.error(error.message, line) from None
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            why = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            fault = f"{'this record' if self.line else name} does not have the shape of {self.format} ({why})"
            raise self.error(f"{fault}. Mend it or export it again.", line) from None


def fit_in_memory(logs: Iterable[LogFile]) -> bool:
    """Whether these files are small enough to be held, which is quicker than going by way of the disk."""
    size = 0
    for path in (log.path for log in logs if log.path.is_file()):
        is_text = path.suffix.lower() in (*JSON_SUFFIXES, ".csv", ".tsv")
        size += path.stat().st_size * (1 if is_text else _PACKED_BY)
    return size <= _HELD


@functools.lru_cache(maxsize=1)  # an import may have thousands of files, so only the latest is held
def _read_start(log: LogFile) -> FileStart:
    path = log.path
    with readable(path), path.open("rb") as file:
        mark = file.read(8)
    if mark.startswith(_PACKED):
        raise log.error("the file is compressed. Unpack it, and import what it holds.")
    if mark.startswith(b"PAR1"):
        return FileStart(is_parquet=True)
    if mark.startswith(b"PK\x03\x04"):
        with open_archive(path) as archive:
            return FileStart(members=archive.namelist())
    try:
        return _start_of_text(log, lenient=False)
    except RecoverableError:  # stray bytes are reported when the records are read
        return _start_of_text(log, lenient=True)


def _start_of_text(log: LogFile, lenient: bool) -> FileStart:
    path, options = log.path, log.options
    with open_text(path, lenient=lenient) as file:
        text = file.read(_START)
        if not text or text.isspace():
            raise log.error("the file is empty.")
        start = functools.partial(FileStart, text=text, is_whole=len(text) < _START and not lenient)
        # Where the first line is damaged, the name and a later line show that it is JSON.
        is_json = _JSON.match(text) or (path.suffix.lower() in JSON_SUFFIXES and _LATER_JSON.search(text))
        if not is_json or options.shape or options.pattern or options.format in ("table", "transcript"):
            return start()
        if opening := _opening_lines(text, path):
            return start(is_json=True, has_lines=True, opening=opening)
        file.seek(0)
        if header := outline(file, path):
            return start(is_json=True, header=header, opening=[header])
        file.seek(0)
        try:
            for _, record in itertools.islice(JsonStream(file, path).records(), _OPENING):
                opening.append(record)
        except UserError:
            if not opening:  # else the fault is told when the records are read, with a way to keep the first
                raise
    return start(is_json=True, opening=[record for record in opening if isinstance(record, dict)])


def _opening_lines(text: str, path: Path) -> list[Json]:
    """Parses the first lines, if most of them are whole objects."""
    lines = list(filter(None, map(str.strip, text.split("\n", _OPENING)[:_OPENING])))
    opening = []
    for line in lines if len(lines) > 1 and not lines[0].startswith("[") else ():
        if line.startswith("{") and line.endswith("}"):
            with suppress(UserError):
                opening.append(parse_json(line, path))
    return opening if len(opening) > 1 and len(opening) * 2 > len(lines) else []


@contextmanager
def open_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            check_archive(archive, path)
            if any(entry.flag_bits & 1 for entry in archive.infolist()):
                raise UserError("the archive has a password. Unpack it, and import the files in it.", path)
            yield archive
    except (*_DAMAGE, NotImplementedError) as error:
        raise UserError(f"the archive is damaged or cut off ({error}). Copy it again.", path) from None


def read_member(archive: zipfile.ZipFile, name: str, path: Path) -> Any:
    """Parses a member. It may be packed with Zstandard, which `zipfile` cannot read before Python 3.14."""
    entry = archive.getinfo(name)
    if entry.file_size > MAX_LINE:
        raise UserError(f"{name} unpacks to over the limit of {MAX_LINE >> 20} MB for one record.", path)
    if entry.compress_type == _ZSTANDARD:
        data = _unpack_zstandard(entry, path)
    else:
        with archive.open(entry) as member:
            data = member.read(entry.file_size + 1)
    try:
        return parse_json(data.decode("utf-8-sig"), path)
    except UserError as error:
        raise UserError(f"in {name}, line {error.line}: {error.message}", path) from None


def _unpack_zstandard(entry: zipfile.ZipInfo, path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(entry.header_offset)
        file.seek(sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))), 1)
        packed = file.read(min(entry.compress_size, MAX_LINE))
    # Reading no more than the stated size holds a member that lies about it to the limits.
    with zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True) as stream:
        data = stream.read(entry.file_size + 1)
    if len(data) != entry.file_size or zlib.crc32(data) != entry.CRC:
        raise zipfile.BadZipFile(f"{entry.filename} does not match its checksum")
    return data
