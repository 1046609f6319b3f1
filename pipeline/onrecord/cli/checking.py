"""`check` and `accept`: the author's loop."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from onrecord.base.errors import Problem, UserError, plural
from onrecord.base.project import Project
from onrecord.cli.common import AsJson, say, warn
from onrecord.cli.importing import (
    DamagedOption,
    MapOption,
    PatternOption,
    ReaderOption,
    RecordsOption,
    ShapeOption,
    SheetOption,
)

if TYPE_CHECKING:
    from onrecord.importers.options import Options
    from onrecord.verify.checker import Checker

Against = Annotated[
    list[Path] | None,
    typer.Option(
        "--against",
        metavar="PATH",
        help="Use these runs and no project: any file or folder that `import` reads. May be repeated.",
    ),
]


class Style(StrEnum):
    TEXT = "text"
    GITHUB = "github"


@dataclass(frozen=True)
class Checking:
    """A check that is ready to run, and to run again after a repair."""

    run: Callable[[], tuple[Checker, list[Problem]]]
    base: Path  # the folder from which the report names files


def prepare_check(
    files: Sequence[Path], against: Sequence[Path] | None, options: Options | None = None
) -> Checking:
    """Prepares a check of the project in this folder, or of the files `against` some results."""
    from onrecord.verify.check import check_against, check_project, require_write_ups
    from onrecord.verify.writeups import FINDERS

    if against:  # a shell turns `--against logs/*.jsonl` into one option and more arguments
        against = [*against, *(path for path in files if path.suffix.lower() not in FINDERS)]
        files = [path for path in files if path not in against]
    require_write_ups(files)
    options = options if options and options != type(options)() else None
    if not against:
        try:
            project = Project.find()
        except UserError as error:
            other_way = " With no project, name the write-up and its runs: FILE --against RUNS."
            raise UserError(error.message + other_way) from None
        return Checking(lambda: check_project(project, files), project.root)
    if not files:
        raise UserError("name the write-up too, as in `onrecord check post.md --against runs.jsonl`.")
    return Checking(lambda: check_against(files, against, options), Path.cwd())


def check(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="The write-ups to check. Without any, the whole site."),
    ] = None,
    against: Against = None,
    as_json: AsJson = False,
    fix: Annotated[
        bool, typer.Option("--fix", help="Change the drifted words of quotations to the stored ones.")
    ] = False,
    numbers: Annotated[
        bool,
        typer.Option(
            "--numbers", help="With --fix, also write typed numbers in as macros, where there is no doubt."
        ),
    ] = False,
    style: Annotated[
        Style, typer.Option("--format", help="Print FILE:LINE lines, or GitHub annotations.")
    ] = Style.TEXT,
    mapped: MapOption = None,
    records: RecordsOption = None,
    reader: ReaderOption = None,
    sheet: SheetOption = None,
    damaged: DamagedOption = None,
    shape: ShapeOption = None,
    pattern: PatternOption = None,
) -> None:
    """Give every quotation and number of a write-up a verdict, as a build would."""
    from onrecord.importers.options import reading_options
    from onrecord.verify import summary
    from onrecord.verify.fix import fix as repair
    from onrecord.verify.report import report
    from onrecord.verify.tracing.pages import Tracing

    if numbers and not fix:
        raise UserError("--numbers goes with --fix. Without them, `check` only suggests macros.")
    tell = warn if as_json else say
    options = reading_options(mapped, records, reader, sheet, damaged, shape, pattern)
    checking = prepare_check(files or (), against, options)
    checker, problems = checking.run()
    results = repair(checking.base, checker) if fix else []
    for result in results:
        tell(result)
    if any(result.changed for result in results):
        checker, problems = checking.run()
    tracing = Tracing(checker)
    results = tracing.fix(checking.base) if numbers else []
    for result in results:
        tell(result)
    if any(result.changed for result in results):
        checker, problems = checking.run()
        tracing = Tracing(checker)
    problems += tracing.disagreements()
    if as_json:
        print(json.dumps(report(checker, problems), indent=2))
    elif style is Style.GITHUB:
        for line in (*map(_annotation, problems), summary.totals(checker, problems)):
            say(line)
    else:
        *findings, totals = summary.lines(checker, problems)
        for line in (*findings, *tracing.notes(), totals):
            say(line)
    if any(problem.is_error for problem in problems):
        raise typer.Exit(1)


def _annotation(problem: Problem) -> str:
    def escaped(text: str, more: str = "") -> str:
        return "".join(f"%{ord(char):02X}" if char in "%\r\n" + more else char for char in text)

    return (
        f"::{problem.severity} "
        f"file={escaped(problem.file, ':,')},line={problem.line}::{escaped(problem.message)}"
    )


def accept(
    reason: Annotated[
        str, typer.Option(metavar="TEXT", help="Where the words are from. Readers see this beside them.")
    ],
    places: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE:LINE]...", help="As `check` prints them. With --all, whole files."),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Accept every quotation that is near nothing in the records.")
    ] = False,
    words: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Of several on one line, the one that holds this text.")
    ] = None,
    against: Against = None,
    mapped: MapOption = None,
    records: RecordsOption = None,
    reader: ReaderOption = None,
    sheet: SheetOption = None,
    damaged: DamagedOption = None,
    shape: ShapeOption = None,
    pattern: PatternOption = None,
) -> None:
    """Record that some quotations or numbers are not from the runs. The write-up itself is not changed."""
    from onrecord.importers.options import reading_options
    from onrecord.verify.accepting import Request, accept_spans
    from onrecord.verify.faults import clipped

    if not reason.strip():
        raise UserError('give a reason that readers will understand, such as --reason "an invented example".')
    if not places and not everything:
        raise UserError("name a FILE:LINE that `check` printed, or pass --all.")
    requests = []
    for place in places or ():
        found = re.fullmatch(r"(.+?):(\d+):?", place)
        if not found and not everything:
            raise UserError(
                f'"{place}" has no line. Write it as FILE:LINE, or pass --all for the whole file.'
            )
        requests.append(Request(_as_printed(found[1] if found else place), int(found[2]) if found else None))
    files = list(dict.fromkeys(request.path for request in requests))
    options = reading_options(mapped, records, reader, sheet, damaged, shape, pattern)
    checking = prepare_check(files, against, options)
    done = accept_spans(checking.run()[0], checking.base, requests, everything, words, reason.strip())
    for path, items in done.items():
        for item in items:
            say(f'{item.place.file}:{item.place.line}: accepted: "{clipped(item.text)}"')
        say(f"{plural(len(items), 'span')} recorded in {path.name}. Keep that file with the write-up.")
    if not done:
        say("There is nothing to accept: no quotation is missing from the records.")


def _as_printed(file: str) -> Path:
    """`check` names files from the project's folder, wherever it is run."""
    path = Path(file)
    if path.exists():
        return path
    return next((folder / path for folder in Path.cwd().parents if (folder / path).is_file()), path)
