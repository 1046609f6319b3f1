"""`check` and `accept`: the author's loop."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from onrecord.base.errors import Problem, UserError, plural, visible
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
        help="Use these results and no project: any file or folder, of any shape. May be repeated.",
    ),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="model=NAME",
        help="Name the model of results that name none. {file} and {folder} stand for each file's own.",
    ),
]
Run = Callable[[], tuple["Checker", list[Problem]]]
_COLOURED = re.compile(
    r"(?P<red>\[-.+?-\]|(?<=\d: )error:)|(?P<green>\{\+.+?\+\})|(?P<yellow>(?<=\d: )warning:)"
)


class Style(StrEnum):
    TEXT = "text"
    GITHUB = "github"


@dataclass(frozen=True)
class Checking:
    """A check that is ready to run, and to run again after a repair."""

    run: Run
    base: Path  # the folder from which the report names files


def prepare_check(
    files: Sequence[Path], against: Sequence[Path] | None, options: Options | None = None
) -> Checking:
    """Prepares a check of the project in this folder, or of the files `against` some results."""
    from onrecord.verify.check import check_against, require_write_ups

    if against:
        files, more = _without_results(files, against)
        if not files:
            raise UserError("name the write-up too, as in `onrecord check post.md --against results/`.")
        require_write_ups(files)
        return Checking(_with_progress(lambda: check_against(files, [*against, *more], options)), Path.cwd())
    require_write_ups(files)
    if options:
        raise UserError("the options that say how results are read go with --against.")
    try:
        project = Project.find()
    except UserError as error:
        other_way = " With no project, name the write-up and its results: FILE --against PATH."
        raise UserError(error.message + other_way) from None
    return Checking(_with_progress(lambda: check_project(project, files)), project.root)


def check_project(project: Project, files: Sequence[Path] = ()) -> tuple[Checker, list[Problem]]:
    """Checks the whole site through MkDocs itself, or only the named files."""
    from onrecord.verify.check import check_with_pages
    from onrecord_mkdocs.check import read_pages
    from onrecord_mkdocs.pages.cited import CitedResults

    checker, problems, _ = read_pages(project, files)
    problems += check_with_pages(checker, files)
    if checker.results:
        problems += CitedResults(checker).problems
    return checker, problems


def _without_results(files: Sequence[Path], against: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """Tells write-ups from results, since a shell turns `--against logs/*` into one option and arguments."""
    from onrecord.results import ResultFile, Shape
    from onrecord.verify.writeups import is_writeup

    globs = {(path.parent, path.suffix) for path in against if path.is_file()}
    writeups = [path for path in files if is_writeup(path)]
    writeups = [path for path in writeups if (path.parent, path.suffix) not in globs] or writeups
    if not writeups:
        unknown = (path for path in files if not path.is_dir())
        writeups = [path for path in unknown if ResultFile(path, "").shape in (Shape.TEXT, Shape.BINARY)][:1]
    return writeups, [path for path in files if path not in writeups]


def _with_progress(run: Run) -> Run:
    """Shows in a terminal which file is being read."""
    if not sys.stderr.isatty():
        return run

    def shown() -> tuple[Checker, list[Problem]]:
        from rich.console import Console
        from rich.text import Text

        from onrecord.results.folders import progress

        with Console(stderr=True).status("Checking") as status:
            progress.set(lambda words: status.update(Text(visible(words))))
            return run()

    return shown


def _options(values: list[str] | None, *given: Any) -> Options | None:
    """Gathers the options that say how results are read as trials. It is None if there are none."""
    if not values and not any(given):
        return None
    from onrecord.importers.options import reading_options, split_pairs

    return replace(reading_options(*given), values=dict(split_pairs("--set", "model=gpt-4o", values or ())))


def print_report(checker: Checker, problems: list[Problem], notes: Sequence[str] = ()) -> None:
    from onrecord.verify.summary import coverage_line, sections, totals

    ending = list(filter(None, [coverage_line(checker), totals(checker, problems)]))
    text = visible("\n\n".join(map("\n".join, filter(None, [*sections(checker, problems), notes, ending]))))
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        text = _COLOURED.sub(lambda found: typer.style(found[0], fg=found.lastgroup, bold=True), text)
    typer.echo(text)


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
        typer.Option("--numbers", help="With --fix, also write the right value into each pinned number."),
    ] = False,
    style: Annotated[
        Style, typer.Option("--format", help="Print FILE:LINE lines, or GitHub annotations.")
    ] = Style.TEXT,
    mapped: MapOption = None,
    values: SetOption = None,
    records: RecordsOption = None,
    reader: ReaderOption = None,
    sheet: SheetOption = None,
    damaged: DamagedOption = None,
    shape: ShapeOption = None,
    pattern: PatternOption = None,
) -> None:
    """Give every quotation and number of a write-up a verdict, as a build would."""
    from onrecord.verify import summary
    from onrecord.verify.checker import Checker
    from onrecord.verify.pinning import fix_numbers, pin_advice
    from onrecord.verify.report import report

    if numbers and not fix:
        raise UserError("--numbers goes with --fix.")
    tell = warn if as_json else say
    options = _options(values, mapped, records, reader, sheet, damaged, shape, pattern)
    checking = prepare_check(files or (), against, options)
    checker, problems = checking.run()
    for repair in [Checker.fix_quotations] * fix + [fix_numbers] * numbers:
        results = repair(checker, checking.base)
        for result in results:
            tell(result)
        if any(result.changed for result in results):
            checker, problems = checking.run()
    if as_json:
        print(json.dumps(report(checker, problems), indent=2))
    elif style is Style.GITHUB:
        for line in (*map(_annotation, problems), summary.totals(checker, problems)):
            say(line)
    else:
        print_report(checker, problems, pin_advice(checker))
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
    values: SetOption = None,
    records: RecordsOption = None,
    reader: ReaderOption = None,
    sheet: SheetOption = None,
    damaged: DamagedOption = None,
    shape: ShapeOption = None,
    pattern: PatternOption = None,
) -> None:
    """Record that some quotations or numbers are not from the runs. The write-up itself is not changed."""
    from onrecord.base.errors import excerpt
    from onrecord.verify.accepting import Request, accept_spans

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
        requests.append(Request(as_printed(found[1] if found else place), int(found[2]) if found else None))
    files = list(dict.fromkeys(request.path for request in requests))
    options = _options(values, mapped, records, reader, sheet, damaged, shape, pattern)
    checking = prepare_check(files, against, options)
    done = accept_spans(checking.run()[0], checking.base, requests, everything, words, reason.strip())
    for path, items in done.items():
        for item in items:
            say(f'{item.place}: accepted: "{excerpt(item.text)}"')
        say(f"{plural(len(items), 'span')} recorded in {path.name}. Keep that file with the write-up.")
    if not done:
        say("There is nothing to accept: no quotation is missing from the records.")


def as_printed(file: str) -> Path:
    """`check` names files from the project's folder, wherever it is run."""
    path = Path(file)
    if path.exists():
        return path
    return next((folder / path for folder in Path.cwd().parents if (folder / path).is_file()), path)
