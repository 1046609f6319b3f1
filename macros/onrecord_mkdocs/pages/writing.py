"""Writes the records' files in groups, such as the pages of a run of trials."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from onrecord_mkdocs.pages.processes import share

# Each file's path under records/, with its content. A large one comes in pieces.
Files = Iterable[tuple[str, bytes | Iterable[bytes]]]
Stamps = dict[str, tuple[int, int]]  # each file's size and time of change, by its path
_BUFFER = 4096  # naming a size spares each file a question to the system


class FileGroup(NamedTuple):
    """Files that are made together."""

    basis: object  # all that they depend on, besides the code
    make: Callable[[], Files]


class SiteWriter:
    """Writes every group anew. Paths are plain strings here, since making a Path costs as much as a write."""

    def __init__(self, site: Path) -> None:
        self.home = site / "records"
        self._folders: set[str] = set()

    def write_all(self, groups: Sequence[FileGroup], helpers: int) -> None:
        share(len(groups), lambda at: self.write(groups[at]), helpers)

    def _place(self, name: str) -> str:
        """Gives the path of a file, and makes its folder if need be."""
        folder = name.rpartition("/")[0]
        if folder not in self._folders:
            (self.home / folder).mkdir(parents=True, exist_ok=True)
            self._folders.add(folder)
        return f"{self.home}/{name}"

    def write(self, group: FileGroup) -> None:
        self._make(group)

    def _make(self, group: FileGroup) -> Stamps:
        stamps = {}
        for name, content in group.make():
            with open(place := self._place(name), "wb", buffering=_BUFFER) as file:  # noqa: PTH123
                file.writelines([content] if isinstance(content, bytes) else content)
            stamps[name] = stamp_of(place)
        return stamps


def stamp_of(path: str) -> tuple[int, int]:
    """Gives what tells that a file has changed, as it does for git, without reading it."""
    status = os.stat(path)  # noqa: PTH116
    return status.st_size, status.st_mtime_ns
