"""Where rows come from: tables, Parquet, JSON, and text of a given shape or pattern."""

import itertools
import re
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from typing import Any

from onrecord.base.errors import UserError
from onrecord.base.files import lines_of
from onrecord.base.jsonio import Json
from onrecord.base.jsonstream import Listed, Record
from onrecord.base.tables import read_table
from onrecord.base.workbooks import parquet_rows
from onrecord.dialects.logged import is_api_body
from onrecord.importers.logfile import LogFile
from onrecord.importers.messages import as_messages
from onrecord.importers.options import Role, TextShape
from onrecord.importers.printed import decoded
from onrecord.importers.rows import labelled
from onrecord.importers.rows.picking import ITEMS, Picker, is_small, reached, with_context

_IN_A_COMPLETION = {
    "id",
    "object",
    "created",
    "model",
    "choices",
    "usage",
    "system_fingerprint",
    "service_tier",
}
_OF_A_RESPONSE = frozenset({"object", "type", "candidates"})
IN_REQUEST = ("request.messages", "request.contents")
Places = Container[int] | None


@dataclass(frozen=True)
class RowSource:
    """A file's values, which can be read more than once. Any not at the given places may be None."""

    values: Callable[[Places], Iterator[Record]]
    has_cells: bool = False  # every value is text, as in a spreadsheet
    is_document: bool = False  # the file is one JSON object
    is_picked: bool = False  # the values come from a list inside that object


def table_source(log: LogFile) -> RowSource:
    options = log.options
    if options.pattern:
        log.format = "text"
        return RowSource(lambda _: _matches(log), has_cells=True)
    if options.shape in (TextShape.LINES, TextShape.WHOLE):
        log.format = "text"
        return RowSource(lambda _: _bare_replies(log))
    if options.shape == TextShape.LABELLED:
        log.format = "labelled text"
        return RowSource(lambda _: labelled.labelled_records(log), has_cells=True)

    def values(_: Places) -> Iterator[Record]:
        is_headless = options.shape == TextShape.HEADLESS
        table = read_table(log.path, options.sheet, options.damaged, is_headless, keeps_index=True)
        yield from table.rows
        for note in table.notes:
            log.left_out[note] = 1

    return RowSource(values, has_cells=True)


def _bare_replies(log: LogFile) -> Iterator[Record]:
    if log.options.shape == TextShape.WHOLE:
        yield 1, {"reply": log.whole_text().removesuffix("\n")}
        return
    for number, line in lines_of(log.path, lenient=bool(log.options.damaged)):
        if line.strip():
            yield number, {"reply": line.removesuffix("\n")}


def parquet_source(log: LogFile) -> RowSource:
    return RowSource(lambda _: enumerate(parquet_rows(log.path), 1))


def json_source(log: LogFile, key: str | None) -> RowSource:
    """Reads the records at the top of a file, or streams those of the list under `key` in its one object."""
    if key is None:
        return RowSource(lambda places: log.records(places=places), is_document=bool(log.start.header))
    beside = {name: value for name, value in log.start.header.items() if not isinstance(value, Listed)}
    shared = {name: value for name, value in beside.items() if is_small(value)}
    for name in beside.keys() - shared.keys():
        log.left_out[f"{name}, which is too large to keep with each trial"] = 1

    def values(_: Places) -> Iterator[Record]:
        for line, record in log.records((key,)):
            yield line, with_context(record, shared | record) if isinstance(record, dict) else record

    return RowSource(values, is_picked=True)


def rows_of(source: RowSource, log: LogFile, places: Places = None) -> Iterator[tuple[int, Json]]:
    """Yields each record that `--records` picks as an object of named fields, with its line."""
    values: Iterator[Record] = itertools.islice(source.values(places), log.limit)
    if places is not None:
        values = (record for place, record in enumerate(values) if place in places)
    is_picking = log.options.records and not source.is_picked
    for line, value in itertools.islice(_picked(values, source, log) if is_picking else values, log.limit):
        row = value if isinstance(value, dict) else _as_object(value)
        if not isinstance(row, dict):
            raise log.error("this record is not an object of named fields. Mend it or delete it.", line)
        if not _OF_A_RESPONSE.isdisjoint(row) and is_api_body(row) and Role.REPLY not in log.options.mapped:
            added = row.keys() - _IN_A_COMPLETION if "choices" in row else set()  # by whoever saved it
            row = {name: value for name, value in row.items() if name in added} | {"response": row}
        for path in IN_REQUEST if "request" in row else ():
            row = reached(row, path)
        yield line, row


def _as_object(value: Any) -> Any:
    if isinstance(value, list):
        return {"messages" if as_messages(value) else ITEMS: value}
    held = decoded(value)  # a record may have been encoded twice
    return {"text": value} if isinstance(value, str) and not isinstance(held, dict) else held


def _picked(values: Iterator[Record], source: RowSource, log: LogFile) -> Iterator[Record]:
    picker = Picker(log.options.records or "")
    if not (picker.takes_items or picker.takes_record or source.is_document):
        values = iter([(1, [value for _, value in values])])
    passed = 0
    for line, value in values:
        document = [value] if picker.takes_items else _as_object(value) if picker.takes_record else value
        with log.record(line):
            found = list(picker.pick(document))
        passed += not found
        yield from ((line, record) for record in found)
    if passed:
        log.left_out["records in which --records picks nothing"] = passed


def _matches(log: LogFile) -> Iterator[Record]:
    """Makes a record of each match of `--pattern` in a text, with a field for each named group."""
    try:
        pattern = re.compile(log.options.pattern or "", re.MULTILINE | re.DOTALL)
    except re.error as error:
        raise UserError(f"--pattern is no regular expression: {error}.") from None
    if not pattern.groupindex:
        raise UserError("--pattern names no field. Write each as a group, such as (?P<reply>.*?).")
    text = log.whole_text()
    line, counted, matched = 1, 0, 0
    carried: dict[str, str] = {}
    is_found = False
    for match in pattern.finditer(text):
        line += text.count("\n", counted, match.start())
        counted, matched = match.start(), matched + len(match[0])
        fields = {name: text.strip() for name, text in match.groupdict().items() if text is not None}
        carried |= {name[1:]: fields.pop(name) for name in list(fields) if name.startswith("_")}
        if fields:
            is_found = True
            yield line, carried | fields
    if not is_found:
        raise log.error(
            "--pattern matches no record. In it, ^ is the start of a line, and . takes line breaks too."
        )
    if matched < len(text.strip()):
        log.left_out[f"the {1 - matched / len(text):.0%} of the text that --pattern does not match"] = 1
