"""Reads files as trials that are held in memory, for `check --against`. Nothing is written."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from onrecord.base.errors import UserError
from onrecord.importers.conversation import Conversation
from onrecord.importers.detect import grouped_by_reader, read_as
from onrecord.importers.factors import complete
from onrecord.importers.logfile import LogFile
from onrecord.importers.options import Options


def read_trials(
    rows: Mapping[Path, Collection[int] | None], options: Options
) -> dict[Path, tuple[str, list[Conversation]]]:
    """Gives the format and the conversations of each file that `import` would read.

    A file that the options do not fit is read without them, and one that is still refused is left out.
    `rows` has the places, from 0, of the rows that are needed of each file, or None for all. Where each row
    is read by itself, most others are then passed over.
    """
    read: dict[Path, tuple[str, list[Conversation]]] = {}
    plain = Options(values=options.values, damaged=options.damaged, errors_as_failed=options.errors_as_failed)
    for tried in [options] if options == plain else [options, plain]:
        logs = [LogFile(path, tried, only=only) for path, only in rows.items() if path not in read]
        for found, group in grouped_by_reader(logs, tried, skips_refused=True):
            with suppress(UserError):
                for log, trial in [(log, complete(trial, log)) for log, trial in read_as(found, group)]:
                    read.setdefault(log.path, (log.format, []))[1].append(trial)
    return read
