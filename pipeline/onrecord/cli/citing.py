"""`fingerprint`: whether a downloaded study is the one that a write-up cites."""

import re
from pathlib import Path
from typing import Annotated

import typer

from onrecord.base.errors import UserError
from onrecord.cli.common import say, warn

_FEWEST_DIGITS = 16


def fingerprint(
    path: Annotated[
        Path,
        typer.Argument(metavar="PATH", help="A downloaded archive, or the folder of a study or a project."),
    ],
    expected: Annotated[
        str | None,
        typer.Argument(
            metavar="[FINGERPRINT]",
            help=f"The cited fingerprint, or at least its first {_FEWEST_DIGITS} digits.",
        ),
    ] = None,
) -> None:
    """Check a downloaded study against a cited fingerprint, or print its fingerprint.

    It verifies every record's hash. It needs no project, and runs none of the study's Python.
    """
    from onrecord.publish.download import downloads_in

    # Copied out of a PDF, a fingerprint may be broken across lines.
    wanted = re.sub(r"[\s-]", "", expected or "").lower()
    if expected is not None and not re.fullmatch(rf"[0-9a-f]{{{_FEWEST_DIGITS},64}}", wanted):
        raise UserError(
            f'"{expected}" is not a fingerprint. Give its 64 hex digits, or the first {_FEWEST_DIGITS}.'
        )
    studies = downloads_in(path)
    if expected is None:
        for study in studies:
            say(f"{study.records}  {study.name}")
            say(f"{study.fingerprint}  {study.name}, with its scoring, as a page cites it")
        return
    for study in studies:
        if study.fingerprint.startswith(wanted):
            say(f"{study.name} matches: its records, labels, parsers and measures are the cited ones.")
            return
        if study.records.startswith(wanted):
            say(f"{study.name} matches: its records, frozen design and labels are the cited ones.")
            say("That fingerprint is of the records alone. Parsers, measures or exclusions may have changed.")
            return
    for study in studies:
        warn(f"{study.name} does not match: its fingerprint is {study.fingerprint}.")
    warn("This is not what was cited. Its trials, its labels or the way they are scored have changed.")
    raise typer.Exit(1)
