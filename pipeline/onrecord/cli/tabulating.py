"""`table`: a result with its intervals, to look at before writing a page."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Annotated

import typer

from onrecord.base.errors import UserError
from onrecord.base.project import Project
from onrecord.base.values import typed
from onrecord.cli.common import StudyName, say, say_table, warn

if TYPE_CHECKING:
    from onrecord.evidence.kinds import Cell


def table(
    study: StudyName,
    more: Annotated[list[str] | None, typer.Argument(metavar="", hidden=True)] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN...", help="Give a row to each group of these.")
    ] = None,
    show: Annotated[str | None, typer.Option(metavar="COLUMN", help="Count this column's values.")] = None,
    mean: Annotated[str | None, typer.Option(metavar="COLUMN", help="Average this column instead.")] = None,
    where: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="Only these trials. May be repeated.")
    ] = None,
    of: Annotated[
        str, typer.Option(metavar="assigned|valid", help="The trials that a rate is out of.")
    ] = "assigned",
) -> None:
    """Print what the `table` macro gives, with 95% intervals."""
    from onrecord.evidence.macros import Context
    from onrecord.score.library import Library

    if more and not by:
        raise UserError(f'"{more[0]}" is not understood. Name one study, and columns after --by.')
    if bool(show) == bool(mean):
        raise UserError("give either --show COLUMN or --mean COLUMN.")
    filters: dict[str, list[object]] = {}
    for condition in where or ():
        column, equals, value = condition.partition("=")
        if not equals:
            raise UserError(f'--where takes COLUMN=VALUE, not "{condition}".')
        filters.setdefault(column.strip(), []).append(typed(value.strip()))

    def caution(message: str) -> None:
        warn(f"warning: {message}")

    context = Context(Library.opened(Project.find()), warn=caution, advise=caution, fail=caution)
    trials = context.call("trials", [study, {k: v if len(v) > 1 else v[0] for k, v in filters.items()}], {})
    options = {"mean": mean, "of": of, "intervals": True}
    grid = context.call("table", [trials, [*(by or ()), *(more or ())], show], options)
    say(textwrap.fill(grid.caption, 100) + "\n")
    say_table([grid.header, *([_text_of(cell) for cell in row] for row in grid.rows)])
    say("\n" + textwrap.fill(grid.note, 100))


def _text_of(cell: Cell) -> str:
    return f"{cell.content} ({cell.note})" if cell.note else str(cell.content)
