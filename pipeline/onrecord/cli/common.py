"""What the commands share: their usual arguments, and writing to a terminal."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from onrecord.base.errors import visible
from onrecord.base.project import Project

if TYPE_CHECKING:
    from onrecord.score.library import AuditedStudy

StudyName = Annotated[str, typer.Argument(metavar="STUDY", help="A folder under records/.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
BaseUrls = Annotated[
    list[str] | None,
    typer.Option(
        "--base-url", metavar="URL", help="Use this endpoint for every model. Repeat it for replicas."
    ),
]
Concurrency = Annotated[
    int, typer.Option(min=1, metavar="N", help="Have at most this many requests in flight.")
]
Limit = Annotated[int | None, typer.Option(min=0, metavar="N", help="Play at most this many trials.")]
Panels = Annotated[
    list[str] | None, typer.Option("--panel", metavar="NAME", help="Only this panel. May be repeated.")
]


def say(text: object = "") -> None:
    print(visible(text))


def warn(text: object) -> None:
    print(visible(text), file=sys.stderr)


def indented(text: str, by: str = "    ") -> str:
    return by + text.replace("\n", "\n" + by)


def say_table(rows: Sequence[Sequence[object]]) -> None:
    widths = [max(len(str(row[index])) for row in rows) for index in range(len(rows[0]))]
    numeric = [isinstance(cell, int) for cell in rows[-1]]
    for row in rows:
        cells = zip(map(str, row), widths, numeric, strict=True)
        say(
            "  ".join(
                cell.rjust(width) if right else cell.ljust(width) for cell, width, right in cells
            ).rstrip()
        )


def study_named(name: str) -> AuditedStudy:
    """Opens a study for reading, and passes on what is amiss with it."""
    from onrecord.score.library import open_study

    study = open_study(Project.find(), name)
    for problem in study.problems():
        if not problem.advice:
            warn(problem)
    return study
