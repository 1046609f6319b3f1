"""Keeps private text out of a built site, and out of what one build keeps for the next."""

import contextlib
import mmap
import re
import shutil
from collections.abc import Collection
from pathlib import Path

from onrecord.base.cache import Cache
from onrecord.base.errors import Problem, display_path
from onrecord.base.jsonio import digest
from onrecord.base.project import Project
from onrecord.publish.leaks import LeakSearch
from onrecord_mkdocs.pages.processes import helpers_for, shared
from onrecord_mkdocs.pages.writing import stamp_of

_MOST_REPORTED = 10
_NO_TEXT = re.compile(r"records/[^/]+/data/pairs-\d+\.js")  # these hold only the bits of a filter
_UNREAD, _READING, _CLEAN = range(3)


def leaks_in_site(
    search: LeakSearch, site: Path, cache: Cache, skipped: Collection[str] = ()
) -> list[Problem]:
    """Searches all but the `skipped` files. If there is a problem, the site is left empty.

    The cache knows by their sizes and times the files that an earlier build found clean.
    """
    every = (path.relative_to(site).as_posix() for path in site.rglob("*") if path.is_file())
    names = (name for name in every if name not in skipped and not _NO_TEXT.fullmatch(name))
    keys = {name: f"{name} {stamp_of(f'{site}/{name}')}" for name in sorted(names, reverse=True)}
    unread, shown = [name for name in keys if not cache.get(keys[name])], display_path(site)
    states = mmap.mmap(-1, len(unread) + 1)  # the processes share this memory

    def problems_in(name: str) -> list[Problem]:
        return search.in_file(f"{shown}/{name}", (site / name).read_bytes())

    def work() -> None:
        for number, name in enumerate(unread):
            if states[number] == _UNREAD:
                states[number] = _READING
                states[number] = _READING if problems_in(name) else _CLEAN

    shared(work, helpers_for(len(unread)))
    doubtful = sorted(name for number, name in enumerate(unread) if states[number] != _CLEAN)
    if problems := [problem for name in doubtful for problem in problems_in(name)]:
        withdraw(site)
        return problems[:_MOST_REPORTED]
    for name in unread:
        cache.set(keys[name], True)
    cache.save()
    return []


def withdraw(folder: Path) -> None:
    """Empties a built site as MkDocs does before a build, keeping hidden files such as .git."""
    for path in folder.glob("[!.]*"):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def forget_if_rules_changed(project: Project, rules: object) -> None:
    """Deletes what builds have kept under other redaction rules, since it may hold what is now private."""
    with contextlib.suppress(OSError):  # a read-only checkout has kept nothing
        mark = project.scratch("rules") / digest(rules)
        if not mark.exists():
            for name in ("site", "cache", "rules"):
                shutil.rmtree(project.scratch(name))
            (project.scratch("rules") / mark.name).touch()
