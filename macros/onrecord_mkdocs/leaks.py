"""Searches a built site for private text, and takes the site away if any is there."""

from collections.abc import Collection, Iterable
from pathlib import Path

from onrecord.base.errors import Problem
from onrecord.publish.leaks import LeakSearch, withdraw
from onrecord.publish.records import MaskedRecords
from onrecord.publish.view import StudyView
from onrecord_mkdocs.browser.packing import unpacked

_MOST_REPORTED = 10


def leaks_in_site(
    studies: Iterable[StudyView | MaskedRecords], folder: Path, skipped: Collection[str] = ()
) -> list[Problem]:
    """`skipped` are the files that came from the theme. If there is a problem, the folder is left empty."""
    problems = LeakSearch(studies, unpacked).in_folder(folder, skipped)
    if problems:
        withdraw(folder)
    return problems[:_MOST_REPORTED]
