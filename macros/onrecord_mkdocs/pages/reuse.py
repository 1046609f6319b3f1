"""Keeps the files of the last build where nothing behind them has changed.

MkDocs empties the site first, so the last build's folder of records is moved aside before it does. There it
is brought up to date, and then it is moved back. A group of its files stays only if it is made from the same
things as then, and nothing has touched its files since.

Files that a head start made, while MkDocs was reading the pages, are taken on the same terms.
"""

import contextlib
import os
import shutil
from collections import deque
from collections.abc import Collection, Container, Iterator, Sequence
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import IO, NamedTuple

from onrecord.base.project import Project
from onrecord_mkdocs.pages.listing import GroupKeys, Listing, listing_line
from onrecord_mkdocs.pages.processes import in_background
from onrecord_mkdocs.pages.writing import FileGroup, SiteWriter, Stamps

_LISTING = "listing.jsonl"


def set_aside(project: Project, site: Path) -> None:
    """Moves the last site's records out of MkDocs' way. After a failed build, those from before it stay."""
    records = site / "records"
    if records.is_dir() and not records.is_symlink():
        with contextlib.suppress(OSError):  # on another drive, or in a read-only checkout, it is only slower
            earlier = project.scratch("site") / "records"
            shutil.rmtree(earlier, ignore_errors=True)
            records.rename(earlier)


class HeadStart(NamedTuple):
    """Groups that another process is making."""

    keys: Collection[str]
    folder: Path
    process: BaseProcess


class _ReusingWriter(SiteWriter):
    """Writes only the groups that have changed. Every process that shares the work adds to one listing."""

    def __init__(self, site: Path, old: Listing, new: IO[bytes], early: HeadStart | None = None) -> None:
        super().__init__(site)
        self._old, self._new, self._early = old, new, early
        self._keys, self._present = GroupKeys(), old.names()

    def write_all(self, groups: Sequence[FileGroup], helpers: int) -> None:
        early = self._early
        if early is None:
            super().write_all(groups, helpers)
            return
        begun: list[FileGroup] = []
        others: deque[FileGroup] = deque()
        for group in groups:
            (begun if self._keys.of(group) in early.keys else others).append(group)
        # With one processor to spare, a helper beside the head start would only take more memory.
        while others and helpers == 1 and early.process.is_alive():
            self.write(others.popleft())
        super().write_all(list(others), helpers)
        if begun:
            early.process.join()
            self._take(begun, early.folder)

    def write(self, group: FileGroup) -> None:
        key = self._keys.of(group)
        self._note(key, self._old.verified(key, self.home) or self._make(group))

    def _take(self, groups: Sequence[FileGroup], folder: Path) -> None:
        listing = Listing(folder / _LISTING)
        for group in groups:
            key = self._keys.of(group)
            stamps = listing.verified(key, folder / "records")
            for name in stamps or ():
                shutil.move(folder / "records" / name, self._place(name))
            self._note(key, stamps or self._make(group))

    def _note(self, key: str, stamps: Stamps) -> None:
        self._new.write(listing_line(key, stamps))

    def _place(self, name: str) -> str:
        place = super()._place(name)
        if name in self._present:  # written over, it would also change any copy that is a hard link to it
            Path(place).unlink(missing_ok=True)
        return place


def is_kept(project: Project, group: FileGroup) -> bool:
    """Says whether the last build's files should hold it."""
    kept = project.scratch("site")
    return (kept / "records").is_dir() and GroupKeys().of(group) in Listing(kept / _LISTING)


@contextlib.contextmanager
def head_start(project: Project, groups: Sequence[FileGroup]) -> Iterator[HeadStart | None]:
    """Begins to make these in a folder of their own. What is not taken within the block is dropped."""
    with project.staging("early") as folder:

        def make() -> None:
            with (folder / _LISTING).open("ab", buffering=0) as new:
                _ReusingWriter(folder, Listing(folder / _LISTING), new).write_all(groups, 0)

        with in_background(make) as process:
            yield HeadStart(set(map(GroupKeys().of, groups)), folder, process) if process else None


@contextlib.contextmanager
def reusing(project: Project, site: Path, early: HeadStart | None) -> Iterator[SiteWriter]:
    """Gives a writer that keeps what it can of the folder that `set_aside` moved."""
    with contextlib.ExitStack() as stack:
        try:
            kept = project.scratch("site")
            # In a folder of this build's own, no other build can change a file once it is verified.
            own = stack.enter_context(project.staging("reusing"))
            new = stack.enter_context((own / _LISTING).open("ab", buffering=0))
            old = Listing(own / _LISTING)
            if (kept / "records").is_dir() and not (site / "records").is_symlink():
                (kept / "records").rename(own / "records")
                old = Listing(kept / _LISTING)
                _prune(own / "records", old.names())
        except OSError:  # a read-only checkout is only slower
            stack.close()
            yield SiteWriter(site)
            return
        is_aside = (own / "records").is_dir()
        yield _ReusingWriter(own if is_aside else site, old, new, early)
        if is_aside:
            _move_back(own / "records", site / "records", Listing(own / _LISTING).names())
        with contextlib.suppress(OSError):
            shutil.copyfile(own / _LISTING, kept / _LISTING)


def _prune(folder: Path | str, names: Container[str], prefix: str = "") -> None:
    """Leaves only the named files. No link is followed."""
    with os.scandir(folder) as found:
        entries = list(found)
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            _prune(entry.path, names, f"{prefix}{entry.name}/")
            with contextlib.suppress(OSError):  # unless it is empty
                Path(entry).rmdir()
        elif prefix + entry.name not in names or entry.is_symlink():
            Path(entry).unlink()


def _move_back(aside: Path, records: Path, names: Container[str]) -> None:
    """Puts the records back in the site. What MkDocs has put there stays, but for its stand-ins."""
    _prune(aside, names)
    if records.is_dir():
        for path in records.rglob("*"):
            name = path.relative_to(records).as_posix()
            if path.is_file() and name not in names:
                (aside / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, aside / name)
        shutil.rmtree(records)
    shutil.move(aside, records)
