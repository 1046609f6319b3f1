"""Reads the files that are in no named format: `infer` says how, or refuses, and `rows` does it."""

from collections.abc import Iterator

from onrecord.base.jsonstream import Listed
from onrecord.importers.conversation import Conversation
from onrecord.importers.formats.registry import Format
from onrecord.importers.infer.fields import RoleFinder
from onrecord.importers.infer.files import check_transcript, is_transcript, records_key, require_table
from onrecord.importers.infer.guards import Guards
from onrecord.importers.infer.sample import FIRST_ROWS, RowSample
from onrecord.importers.logfile import LogFile, fit_in_memory
from onrecord.importers.rows.reader import read_rows
from onrecord.importers.rows.sources import RowSource, json_source, parquet_source, rows_of, table_source
from onrecord.importers.rows.transcripts import labels_in, read_transcript


def read_source(source: RowSource, log: LogFile) -> Iterator[Conversation]:
    """Goes through the rows twice: first to learn what their fields are, and then to read them."""
    places = None
    if log.only is not None and not (log.options.records or source.is_picked or source.is_document):
        places = {*range(FIRST_ROWS), *log.only}
    is_held = places is not None or fit_in_memory([log])
    held = list(rows_of(source, log, places)) if is_held else None
    with log.record(None, "the file"):
        sample = RowSample(rows_of(source, log) if held is None else held, log)
        if not sample.rows and log.options.records:
            raise log.error(f"--records picks nothing: {log.options.records}. Check the names in it.")
        if not sample.rows:
            return
        finder = RoleFinder(sample, log)
        mapping = finder.mapping()
        Guards(finder, mapping).check()
    rows = rows_of(source, log) if held is None or (places and mapping.is_grouped) else held
    respelled = ((line, sample.respelled(row)) for line, row in rows)
    yield from read_rows(respelled, mapping, log, source.has_cells)


def _read_json(log: LogFile) -> Iterator[Conversation]:
    return read_source(json_source(log, records_key(log)), log)


def _read_table(log: LogFile) -> Iterator[Conversation]:
    require_table(log)
    return read_source(table_source(log), log)


def _read_transcript(log: LogFile) -> Iterator[Conversation]:
    lines = log.whole_text("transcript").rstrip("\x1a").split("\n")
    labels = labels_in(lines, log.options)
    check_transcript(lines, labels, log)
    return read_transcript(lines, labels, log)


def _is_sharegpt(log: LogFile) -> bool:
    messages = log.start.first.get("conversations")
    first = messages.first if isinstance(messages, Listed) else None
    if isinstance(messages, list) and messages:
        first = messages[0]
    return isinstance(first, dict) and "from" in first


def _is_table(log: LogFile) -> bool:
    members = log.start.members
    return members is None or any(name.startswith("xl/") for name in members)


GENERAL = (
    Format("sharegpt", _is_sharegpt, _read_json),
    Format("chat", lambda log: log.start.is_json, _read_json),
    Format("parquet", lambda log: log.start.is_parquet, lambda log: read_source(parquet_source(log), log)),
    Format("transcript", is_transcript, _read_transcript),
    Format("table", _is_table, _read_table),
)
