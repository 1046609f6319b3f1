"""`import`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from onrecord.base.errors import UserError
from onrecord.base.project import Project
from onrecord.cli.common import say
from onrecord.cli.sharing import warn_of_secrets

_MAP = (
    "Read a field, or a JMESPath expression, in a role: --map reply=text. The roles are reply, rival, "
    "prompt, system, reasoning, messages, error, finish_reason, model, panel, repeat, conversation, turn, "
    "role, content, seat, user, supplied, failed, factor, field and ignore. May be repeated."
)
_SET = (
    "Give every trial this factor value, model, panel or repeat. {file} and {folder} stand for the names "
    "of its file and folder: --set model={folder}. May be repeated."
)
_KEY = "How labels join: their column, and the trials' field or `row`, the row number. May be repeated."
_FORMATS = "The format, such as inspect, chat or table. It is told from the content unless given."
_RECORDS = "A JMESPath expression that picks the records out of each file: --records 'runs[].samples[]'."
_DAMAGED = (
    "What to do with rows that do not fit a table's header, and broken JSON: skip them, keep "
    "their cells as they stand, or join their surplus cells to the column of this name."
)
_SHEET = "The sheet of a workbook, or '*' for all that have the same columns."
_PATTERN = (
    "For text of any other layout: a regular expression that matches each record, with a named group for "
    "each field, as in '^Q: (?P<prompt>.*?)^A: (?P<reply>.*?)^Score'."
)
_SHAPE = (
    "For a file that names no fields: headless is a table whose first row is data, labelled is text with "
    "the same labels in each record, lines has a reply on each line, and whole is one reply."
)
_READER = "Your own function, which takes a file's path and yields its conversations."

# How a file is read. `check --against` takes these too.
MapOption = Annotated[list[str] | None, typer.Option("--map", metavar="ROLE=FIELD", help=_MAP)]
RecordsOption = Annotated[str | None, typer.Option("--records", metavar="EXPR", help=_RECORDS)]
ReaderOption = Annotated[str | None, typer.Option("--reader", metavar="FILE.py:FUNCTION", help=_READER)]
SheetOption = Annotated[str | None, typer.Option("--sheet", metavar="NAME", help=_SHEET)]
DamagedOption = Annotated[str | None, typer.Option("--damaged", metavar="skip|keep|COLUMN", help=_DAMAGED)]
PatternOption = Annotated[str | None, typer.Option("--pattern", metavar="REGEX", help=_PATTERN)]
ShapeOption = Annotated[str | None, typer.Option("--shape", metavar="SHAPE", help=_SHAPE)]


def import_(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Logs, tables or transcripts.")],
    study: Annotated[str, typer.Option(metavar="NAME", help="A folder under records/, made if need be.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the summary and write nothing.")] = False,
    errors_as_failed: Annotated[
        bool, typer.Option("--errors-as-failed", help="Record stored errors and empty replies as failed.")
    ] = False,
    mapped: MapOption = None,
    records: RecordsOption = None,
    reader: ReaderOption = None,
    values: Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help=_SET)] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of labels, here or beside each file.")
    ] = None,
    labelled_by: Annotated[
        str | None,
        typer.Option(metavar="KIND:NAME", help="Who gave them: model:NAME, code:NAME or person:NAME."),
    ] = None,
    keys: Annotated[list[str] | None, typer.Option("--key", metavar="COLUMN[=FIELD]", help=_KEY)] = None,
    audit: Annotated[str, typer.Option(metavar="NAME", help="The audit that holds the labels.")] = "labels",
    sheet: SheetOption = None,
    damaged: DamagedOption = None,
    shape: ShapeOption = None,
    pattern: PatternOption = None,
    format_: Annotated[str | None, typer.Option("--format", metavar="FORMAT", help=_FORMATS)] = None,
) -> None:
    """Bring other tools' logs into a study. Replies become the stages turn1, turn2, ..."""
    from onrecord.importers.advice.refusal import advising
    from onrecord.importers.detect import find_logs, read_all
    from onrecord.importers.options import LabelTable, reading_options, split_pairs
    from onrecord.importers.writer import import_conversations
    from onrecord.score.library import open_study

    if labels is None and (labelled_by or keys):
        raise UserError("--labelled-by and --key describe a table of labels. Name it with --labels FILE.")
    options = replace(
        reading_options(mapped, records, reader, sheet, damaged, shape, pattern),
        values=dict(split_pairs("--set", "model=gpt-4o", values or ())),
        format=format_ and format_.lower(),
        labels=LabelTable.parse(labels, labelled_by, keys or (), audit) if labels else None,
        errors_as_failed=errors_as_failed,
        dry_run=dry_run,
    )
    with advising(files, study, options):
        project, logs = Project.find(), find_logs(files, options)
        say(import_conversations(project, study, logs, read_all(logs, options)))
    if not dry_run:
        warn_of_secrets(open_study(Project.find(), study))
