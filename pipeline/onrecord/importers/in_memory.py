"""Reads files as trials that are held in memory, for `check --against`. Nothing is written."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from onrecord.base.errors import UserError
from onrecord.importers.conversation import Conversation
from onrecord.importers.detect import grouped_by_reader, read_as
from onrecord.importers.factors import complete
from onrecord.importers.logfile import LogFile
from onrecord.importers.options import Options


@dataclass
class FileTrials:
    """One file's conversations, or the reason why it does not read as trials."""

    path: Path
    format: str = ""
    conversations: list[Conversation] = field(default_factory=list)
    refusal: UserError | None = None


def read_trials(
    paths: Sequence[Path], options: Options, only: Mapping[Path, Collection[int]] | None = None
) -> list[FileTrials]:
    """Reads each file as `import` would, and returns one result for each path, in their order.

    A file that the options do not fit is read without them. One that is still refused has no conversations,
    and does not stop the others. `only` gives the places, from 0, of the rows that are needed of a file.
    Where each row is read by itself, most others are then passed over.
    """
    results = {path: FileTrials(path) for path in paths}
    plain = Options(values=options.values, damaged=options.damaged, errors_as_failed=options.errors_as_failed)

    def refused(log: LogFile, error: UserError) -> None:
        results[log.path] = FileTrials(log.path, refusal=results[log.path].refusal or error)

    for tried in [options] if options == plain else [options, plain]:
        unread = [path for path, result in results.items() if not result.conversations]
        logs = (LogFile(path, tried, only=(only or {}).get(path)) for path in unread)
        for found, group in grouped_by_reader(logs, tried, refused):
            try:
                for log, conversation in read_as(found, group):
                    result = results[log.path]
                    result.format, result.refusal = log.format, None
                    result.conversations.append(complete(conversation, log))
            except UserError as error:
                for log in group:
                    refused(log, error)
    return list(results.values())
