"""ZIP files, with the Zstandard members that `zipfile` cannot read before Python 3.14."""

from __future__ import annotations

import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import zstandard

from onrecord.base.errors import UserError
from onrecord.base.files import MAX_LINE, parse_json
from onrecord.base.workbooks import check_archive

_ZSTANDARD = 93
_LOCAL_HEADER = struct.Struct("<26xHH")
_DAMAGE = (zipfile.BadZipFile, zlib.error, zstandard.ZstdError, struct.error, EOFError, UnicodeDecodeError)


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
    # LogFile no more than the stated size holds a member that lies about it to the limits.
    with zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True) as stream:
        data = stream.read(entry.file_size + 1)
    if len(data) != entry.file_size or zlib.crc32(data) != entry.CRC:
        raise zipfile.BadZipFile(f"{entry.filename} does not match its checksum")
    return data
