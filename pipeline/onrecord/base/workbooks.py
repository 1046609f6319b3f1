"""The rows of the tables that are not stored as text: xlsx workbooks and Parquet files."""

import datetime
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from onrecord.base.errors import UserError
from onrecord.base.headers import Row
from onrecord.base.values import as_json, text_of

MAX_UNPACKED = 8 * 2**30
MAX_RATIO = 1000
_LOOK = 60
_ESCAPED = re.compile(r"_x([0-9A-Fa-f]{4})_")  # how a workbook holds control characters


def check_archive(archive: zipfile.ZipFile, path: Path) -> None:
    unpacked = sum(entry.file_size for entry in archive.infolist())
    if unpacked > MAX_UNPACKED or unpacked > max(MAX_RATIO * path.stat().st_size, 2**26):
        raise UserError(
            f"the archive unpacks to {unpacked >> 20:,} MB. The limits are {MAX_UNPACKED >> 30} GB "
            f"and {MAX_RATIO} times its packed size. Split it.",
            path,
        )


def sheet_names(path: Path) -> list[str]:
    """Those that have something in their first rows."""
    with _opened(path) as book:
        firsts = {sheet.title: sheet.iter_rows(max_row=_LOOK, values_only=True) for sheet in book.worksheets}
        return [name for name, rows in firsts.items() if any(map(any, rows))]


def sheet_rows(path: Path, name: str) -> Iterator[Row]:
    with _opened(path) as book:
        for line, values in enumerate(book[name].iter_rows(values_only=True), 1):
            yield line, list(map(_cell_text, values))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            check_archive(archive, path)
        with path.open("rb") as file:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # writers often state a wrong size
            yield book
    except UserError:
        raise
    except Exception as error:  # openpyxl lets its parsers' errors through, even between rows
        raise UserError(f"this is not a readable xlsx workbook ({error}). Save it again.", path) from None


def _cell_text(value: object) -> str:
    if isinstance(value, str):
        return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), value).replace("\r\n", "\n")
    if isinstance(value, datetime.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return text_of(value)


def parquet_rows(path: Path) -> Iterator[Any]:
    import pyarrow
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            for batch in file.iter_batches(256):
                yield from map(as_json, batch.to_pylist())
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise UserError(f"the Parquet file is damaged or cut off ({error}). Copy it again.", path) from None
