"""CSV, TSV and xlsx as people save them. Every cell is text, exactly as typed."""

import csv
import functools
import itertools
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from onrecord.base.errors import UserError, listed, suggest
from onrecord.base.files import KEEP, MAX_LINE, SKIP, RecoverableError, open_text
from onrecord.base.headers import Row, find_header, numbered_apart, twice
from onrecord.base.values import NUMBER
from onrecord.base.workbooks import sheet_names, sheet_rows

EVERY_SHEET = "*"
_LOOK = 60
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_DECLARED = re.compile(r'"?sep=(.)"?[,;]*\n', re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    rows: Iterator[tuple[int, dict[str, str]]]
    notes: list[str]  # what was passed over; complete once `rows` is used up
    separator: str = ""  # a workbook has none


def guard_formula(text: str) -> str:
    """Text that a spreadsheet would run gets the apostrophe that keeps it text."""
    return "'" + text if _FORMULA.match(text) and not NUMBER.fullmatch(text) else text


@functools.lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """`Response Text`, `responseText` and `response_text` are one name."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name)).casefold()


def read_table(
    path: Path,
    sheet: str | None = None,
    damaged: str | None = None,
    is_headless: bool = False,
    keeps_index: bool = False,
) -> Table:
    """`damaged` says what to do with uneven rows: SKIP, KEEP, or the column that takes surplus cells.

    An unnamed first column is left out, unless it holds words and the caller `keeps_index`.
    """
    table_of = functools.partial(
        _table, path, damaged=damaged, is_headless=is_headless, keeps_index=keeps_index
    )
    if not zipfile.is_zipfile(path):
        separator = _separator(path)
        return table_of(_csv_rows(path, separator, bool(damaged)), separator)
    names = sheet_names(path)

    def of_sheet(name: str) -> Table:
        return table_of(sheet_rows(path, name), "")

    if len(names) < 2:
        return of_sheet(names[0]) if names else table_of(iter(()), "")
    if sheet in names:
        table, taken = of_sheet(sheet), [sheet]
    elif sheet not in (None, EVERY_SHEET):
        raise UserError(f'there is no sheet "{sheet}". {suggest(str(sheet), names)}', path)
    else:
        alike = _alike(names, of_sheet)
        if sheet is None:
            raise _which_sheet(path, names, list(alike))
        table, taken = _stacked(alike), list(alike)
    table.notes[:0] = [f'the sheet "{name}"' for name in names if name not in taken]
    return table


def _which_sheet(path: Path, names: list[str], alike: list[str]) -> RecoverableError:
    ways = [(f"the sheet {name}", "sheet", name) for name in names]
    if len(alike) > 1:
        ways.insert(0, (f"the sheets {listed(alike)} together", "sheet", EVERY_SHEET))
    message = f"the workbook has several sheets ({', '.join(names)}). Name one with --sheet."
    return RecoverableError(UserError(message, path), *ways)


def _alike(names: list[str], of_sheet: Callable[[str], Table]) -> dict[str, Table]:
    """The largest set of sheets that have most of their columns in common."""
    tables = {}
    for name in names:
        with suppress(UserError):  # a sheet of notes need not be a table
            tables[name] = of_sheet(name)
    columns = {name: set(map(column_key, table.columns)) for name, table in tables.items()}
    sets = [
        [name for name, other in columns.items() if len(own & other) * 3 >= len(own | other) * 2]
        for own in columns.values()
    ]
    return {name: tables[name] for name in max(sets, key=len, default=[])}


def _stacked(tables: dict[str, Table]) -> Table:
    """One under another, with the name of each row's sheet in a column of its own."""
    columns = tuple(dict.fromkeys(name for table in tables.values() for name in table.columns))
    key, notes = numbered_apart([*columns, "sheet"])[-1], list[str]()

    def rows() -> Iterator[tuple[int, dict[str, str]]]:
        for name, table in tables.items():
            yield from ((line, {key: name} | row) for line, row in table.rows)
            notes.extend(f'{note}, in the sheet "{name}"' for note in table.notes)

    return Table((key, *columns), rows(), notes)


def _table(
    path: Path, raw: Iterator[Row], separator: str, damaged: str | None, is_headless: bool, keeps_index: bool
) -> Table:
    notes: list[str] = []
    rows = (row for row in raw if any(cell.strip() for cell in row[1]))
    head = list(itertools.islice(rows, _LOOK))
    if not head:
        raise UserError("the file has no rows.", path)
    header = find_header(head, is_headless)
    notes += filter(None, [header.note])
    if (repeated := twice(header.names)) and not damaged:
        error = UserError(f'the column "{repeated[0]}" stands twice. Rename one.', path, header.line)
        raise RecoverableError(error, (f"the second as {repeated[0]} 2", "damaged", KEEP))
    names = numbered_apart(header.names)
    firsts = (cells[0].strip() for _, cells in head[header.rows :])
    if keeps_index and not names[0] and any(cell and not NUMBER.fullmatch(cell) for cell in firsts):
        names[0] = "column1"
    if damaged not in (None, SKIP, KEEP, *names):
        hint = suggest(str(damaged), [SKIP, KEEP, *names])
        raise UserError(f'--damaged takes skip, keep or a column, and not "{damaged}". {hint}', path)
    body = itertools.chain(head[header.rows :], rows)
    records = _records(path, names, body, notes, damaged, separator)
    return Table(tuple(filter(None, names)), records, notes, separator)


def _records(
    path: Path, names: list[str], rows: Iterator[Row], notes: list[str], damaged: str | None, separator: str
) -> Iterator[tuple[int, dict[str, str]]]:
    """A workbook has no `separator`, and its rows end at their last filled cell."""
    width = max(index for index, name in enumerate(names) if name) + 1
    for line, cells in rows:
        if [cell.strip() for cell in cells[:width]] == names[:width]:
            notes.append(f"line {line}: the header again")
            continue
        # An unnamed first column is the index that pandas and R write.
        stray = [i for i, cell in enumerate(cells) if i and cell.strip() and not (i < width and names[i])]
        is_uneven = stray or (len(cells) < width and separator)
        if is_uneven and damaged is None:
            raise _uneven(path, line, names[:width], cells, stray)
        if is_uneven and damaged == SKIP:
            notes.append(f"line {line}: a row that does not fit the header")
            continue
        if stray and damaged != KEEP and stray[-1] >= width:
            start = names.index(str(damaged))
            end = start + len(cells) - len(names) + 1
            cells, stray = [*cells[:start], separator.join(cells[start:end]), *cells[end:]], []
        row = {name: cell for name, cell in itertools.zip_longest(names, cells, fillvalue="") if name}
        yield line, row | {f"column{index + 1}": cells[index] for index in stray}


def _uneven(path: Path, line: int, names: list[str], cells: list[str], stray: list[int]) -> RecoverableError:
    skip = "rows that do not fit the header left out", "damaged", SKIP
    if not stray:
        message = (
            f"the row has {len(cells)} of the header's {len(names)} cells. The file may be cut off, or this "
            "may be a footnote or a line break outside quotes. Complete the row or delete it."
        )
        return RecoverableError(
            UserError(message, path, line), skip, ("missing cells as empty", "damaged", KEEP)
        )
    message = (
        f"cell {stray[0] + 1} has no column name above it. Name the column, "
        "or put quotes round text that holds the separator."
    )
    ways = [("unnamed cells as columns of their own", "damaged", KEEP), skip]
    # In prose a space follows the separator.
    cut = next((name for name, cell in zip(names, cells[1:], strict=False) if cell.startswith(" ")), None)
    if cut and stray[-1] >= len(names):
        ways.insert(0, (f"surplus cells joined to {cut}", "damaged", cut))
    return RecoverableError(UserError(message, path, line), *ways)


def _separator(path: Path) -> str:
    csv.field_size_limit(MAX_LINE)
    with open_text(path, lenient=True) as file:
        sample = file.read(2**20)
    if declared := _DECLARED.match(sample):
        return declared[1]
    separator, share = best_separator(sample)
    return separator if share >= 0.4 else ","


def _csv_rows(path: Path, delimiter: str, lenient: bool) -> Iterator[Row]:
    # Line endings are normalised inside cells too, so a CRLF copy reads the same as the original.
    with open_text(path, lenient=lenient) as file:
        sample = file.read(2**20)
        file.seek(0)
        if declared := _DECLARED.match(sample):
            file.readline()
        padded = re.match(
            rf"[^\n{re.escape(delimiter)}]*(?:{re.escape(delimiter)} [^\n{re.escape(delimiter)}]*)+\n", sample
        )
        # Plain TSV has no quoting, so a reply may open with a quotation mark.
        plain = delimiter == "\t" and not _quoted_properly(sample)
        lines = (line for line in file if line.strip("\n") != "\x1a")
        reader = csv.reader(
            lines,
            delimiter=delimiter,
            strict=True,
            skipinitialspace=bool(padded),
            quoting=csv.QUOTE_NONE if plain else csv.QUOTE_MINIMAL,
        )
        line = offset = 2 if declared else 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + offset
        except csv.Error as error:
            raise UserError(
                f"the row that starts here is damaged ({error}). A quotation mark may be left open, "
                'or one inside a cell not doubled ("").',
                path,
                line,
            ) from None


def _quoted_properly(sample: str) -> bool:
    try:
        for _ in csv.reader(sample.splitlines(keepends=True), delimiter="\t", strict=True):
            pass
    except csv.Error as error:
        return "end of data" in str(error)
    return True


def best_separator(sample: str) -> tuple[str, float]:
    """The one under which most rows have the same number of cells, and their share of the rows."""

    def fit(delimiter: str) -> tuple[float, int]:
        lines = (line + "\n" for line in sample.split("\n"))
        rows = itertools.islice(
            filter(any, csv.reader(lines, delimiter=delimiter, skipinitialspace=True)), _LOOK
        )
        widths = Counter(map(len, rows))
        width, count = max(
            ((w, n) for w, n in widths.items() if w > 1), key=lambda p: p[::-1], default=(1, 0)
        )
        return count / max(1, widths.total()), width

    best = max(",;\t|", key=fit)
    return best, fit(best)[0]
