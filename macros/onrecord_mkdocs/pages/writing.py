"""Writes the records' files in groups, and keeps those of the last build where nothing behind them changed.

MkDocs empties the site first, so the last build's records are moved aside before it does. There they are
brought up to date, and then they are moved back. Each group has a note, which is named by a hash of all that
the group is made from. A process claims a group by creating its note, and fills that in once the files are
written. The group stays for as long as its files are as the note says.
"""

import contextlib
import functools
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import NamedTuple

from onrecord.base.cache import code_version
from onrecord.base.project import Project
from onrecord.publish.files import hash_of
from onrecord_mkdocs.pages.markup import template_sources
from onrecord_mkdocs.pages.processes import in_helpers, shared

Files = Iterable[tuple[str, bytes]]  # each file's name and content
_BUFFER = 4096  # naming a size spares each file a question to the system


class FileGroup(NamedTuple):
    """Files that are made together, such as the pages of a run of trials."""

    folder: str  # under records/, and empty or ending in a slash
    names: tuple[str, ...]  # how its files' names start
    basis: Callable[[], object]  # gives all else that they depend on, besides the code
    make: Callable[[], Files]


@functools.cache
def site_code_version() -> str:
    """Covers the code that makes pages and charts, and the version of every installed package."""
    packages = sorted({path.name for folder in sys.path for path in Path(folder).glob("*-info")})
    return hash_of([code_version(), code_version(Path(__file__).parents[1]), packages, sys.version])


class RecordsWriter:
    """Brings a folder of records up to date. Paths are strings here, as a Path costs as much as a write."""

    def __init__(self, folder: Path) -> None:
        self.records, self._notes = folder / "records", folder / "groups"
        self._make_folder = functools.cache(functools.partial(os.makedirs, exist_ok=True))
        for path in (self.records, self._notes):
            path.mkdir(exist_ok=True)
        self._earlier = set(_names_in(self.records))
        self._version = hash_of([site_code_version(), template_sources()])
        self._wanted: dict[str, list[str]] = {}  # each group's files, by its key, or none until they are made
        self._ahead: list[BaseProcess] = []

    @contextlib.contextmanager
    def head_start(self, groups: Iterable[FileGroup]) -> Iterator[None]:
        """Has another process begin on these, so that `write` will find them done."""
        claimed = [(key, group) for key, group in self._missing(groups).items() if self._claim(key)]
        with in_helpers(lambda: [self._make(*job) for job in claimed], min(1, len(claimed))) as self._ahead:
            yield

    def write(self, groups: Iterable[FileGroup], helpers: int = 0) -> None:
        """Makes those that the folder lacks, in this process and in up to `helpers` more."""
        missing = self._missing(groups)

        def work() -> None:
            for key, group in missing.items():
                if self._claim(key):
                    self._make(key, group)

        shared(work, min(helpers, len(missing) - 1))
        for process in self._ahead:
            process.join()
        for key, group in missing.items():
            self._wanted[key] = self._verified(key) or self._make(key, group)

    def move_to(self, site: Path) -> None:
        """Puts what was asked for in the site. What MkDocs has put there stays, but for its stand-ins."""
        target, wanted = site / "records", {name for names in self._wanted.values() for name in names}
        for key in {note.name for note in self._notes.iterdir()} - self._wanted.keys():
            (self._notes / key).unlink()
        for name in set(_names_in(self.records)) - wanted:
            (self.records / name).unlink()
            with contextlib.suppress(OSError):  # unless they are empty
                os.removedirs((self.records / name).parent)
        if target.is_symlink():
            shutil.copytree(self.records, target, dirs_exist_ok=True)
            return
        if target.is_dir():
            for name in set(_names_in(target)) - wanted:
                (self.records / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(target / name, self.records / name)
            shutil.rmtree(target)
        shutil.move(self.records, target)

    def _missing(self, groups: Iterable[FileGroup]) -> dict[str, FileGroup]:
        """Notes that these are wanted, and gives by their keys those that the folder does not hold."""
        keyed = {hash_of([self._version, *group[:2], group.basis()]): group for group in groups}
        for key in keyed.keys() - self._wanted.keys():
            self._wanted[key] = self._verified(key)
            if not self._wanted[key]:
                (self._notes / key).unlink(missing_ok=True)
        return {key: group for key, group in keyed.items() if not self._wanted[key]}

    def _claim(self, key: str) -> bool:
        with contextlib.suppress(FileExistsError):
            (self._notes / key).touch(exist_ok=False)
            return True
        return False

    def _make(self, key: str, group: FileGroup) -> list[str]:
        names = []
        for name, content in group.make():
            names.append(group.folder + name)
            path = f"{self.records}/{names[-1]}"
            self._make_folder(path.rpartition("/")[0])
            if names[-1] in self._earlier:  # writing over it would change any copy that is a hard link to it
                Path(path).unlink(missing_ok=True)
            with open(path, "wb", buffering=_BUFFER) as file:  # noqa: PTH123
                file.write(content)
        (self._notes / key).write_text(json.dumps([names, self._seal(names)]), "ascii")
        return names

    def _verified(self, key: str) -> list[str]:
        """Gives a group's files if they are as they were written. A damaged note only has them made again."""
        with contextlib.suppress(OSError, ValueError, TypeError):
            names, seal = json.loads((self._notes / key).read_bytes())
            if seal == self._seal(names):
                return list(names)
        return []

    def _seal(self, names: list[str]) -> str:
        return hash_of([names, [stamp_of(f"{self.records}/{name}") for name in names]])


def stamp_of(path: str) -> tuple[int, int]:
    """Gives what tells that a file has changed, as it does for git, without reading it."""
    status = os.stat(path)  # noqa: PTH116
    return status.st_size, status.st_mtime_ns


def _names_in(folder: Path | str, prefix: str = "") -> Iterator[str]:
    """Yields the path of each file within a folder. It deletes links, so that nothing goes through one."""
    with os.scandir(folder) as found:
        entries = list(found)
    for entry in entries:
        if entry.is_symlink():
            Path(entry).unlink()
        elif entry.is_dir():
            yield from _names_in(entry.path, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name


def set_aside(project: Project, site: Path) -> None:
    """Moves the last site's records out of MkDocs' way. After a failed build, those from before it stay."""
    records = site / "records"
    if records.is_dir() and not records.is_symlink():
        with contextlib.suppress(OSError):  # on another drive, or in a read-only checkout, it is only slower
            earlier = project.scratch("site") / "records"
            shutil.rmtree(earlier, ignore_errors=True)
            records.rename(earlier)


@contextlib.contextmanager
def records_writer(project: Project | None = None) -> Iterator[RecordsWriter]:
    """Gives a writer, which starts from what the project has set aside, if it has one."""
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if project:
            with contextlib.suppress(OSError):  # a read-only checkout is only slower
                # In a folder of this build's own, no other build can change a file once it is verified.
                kept, own = project.scratch("site"), stack.enter_context(project.staging("building"))
                folder = kept.rename(own / "site")
                stack.callback(_put_back, folder, kept)
        yield RecordsWriter(folder)


def _put_back(folder: Path, kept: Path) -> None:
    with contextlib.suppress(OSError):  # another build may have put its own there
        folder.rename(kept)
