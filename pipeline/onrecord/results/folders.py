"""Finds the files of results under the paths that a user names."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path

from onrecord.base.errors import UserError, relative
from onrecord.results.files import ResultFile, Shape

MAX_FILES = 100_000
MAX_FOLDER_DEPTH = 40
progress: ContextVar[Callable[[str], None] | None] = ContextVar("progress", default=None)


class Results:
    """The files under some paths, in a fixed order. Each is named by its path from `base`.

    Hidden files and folders are passed over, and so are links that loop or lead out of their folder.
    """

    def __init__(self, paths: Iterable[Path] = (), base: Path | None = None) -> None:
        self.paths, self.base = list(paths), base or Path.cwd()
        self.left_out: dict[str, str] = {}  # the name of each file or link that is no evidence, and why
        self._files: dict[str, ResultFile] = {}  # by their real paths
        for path in self.paths:
            if path.is_dir():
                self._walk(path, relative(path, self.base), path.resolve(), 0)
            elif path.is_file():
                self._add(path, relative(path, self.base), str(path.resolve()))
            else:
                raise UserError("there is no such file or folder of results.", path)

    @property
    def files(self) -> list[ResultFile]:
        """Those that count as evidence. Binary files are among them, and have no records."""
        return [file for file in self._files.values() if file.name not in self.left_out]

    def __iter__(self) -> Iterator[ResultFile]:
        """Yields the files that can be read as records."""
        files = self.files
        for number, file in enumerate(files, 1):
            if tell := progress.get():
                tell(f"Reading file {number:,} of {len(files):,}: {file.name}")
            if file.shape is not Shape.BINARY:
                yield file

    def __bool__(self) -> bool:
        return bool(self.paths)

    def at(self, path: Path) -> ResultFile | None:
        """Gives the file at a path, if it is one of these."""
        return self._files.get(str(path.resolve()))

    def leave_out(self, path: Path) -> None:
        """Forgets a file that is no result, such as the write-up itself."""
        self._files.pop(str(path.resolve()), None)

    def _add(self, path: Path, name: str, real: str) -> None:
        self._files.setdefault(real, ResultFile(path, name))
        if len(self._files) > MAX_FILES:
            raise UserError(
                f"the results hold over {MAX_FILES:,} files, which is the limit. Name a smaller folder."
            )

    def _walk(self, folder: Path, name: str, root: Path, depth: int) -> None:
        if depth > MAX_FOLDER_DEPTH:
            raise UserError(f"folders are nested over {MAX_FOLDER_DEPTH} deep, which is the limit.", folder)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError:
            self.left_out[name] = "a folder that cannot be opened"
            return
        real_folder = folder.resolve()
        for entry in entries:
            if entry.name.startswith("."):
                continue
            path, inner = folder / entry.name, f"{name}/{entry.name}".removeprefix("./")
            if entry.is_symlink():
                target = Path(os.path.realpath(path))
                if not target.is_relative_to(root) or not target.exists():
                    self.left_out[inner] = "a link that leads nowhere or out of the folder"
                elif target.is_file():  # a linked folder is walked where it really stands
                    self._add(path, inner, str(target))
            elif entry.is_dir():
                self._walk(path, inner, root, depth + 1)
            elif entry.is_file():
                self._add(path, inner, str(real_folder / entry.name))
