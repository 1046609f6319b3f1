"""Values set aside on disk, so that joining and grouping a large file takes little memory."""

import pickle
import tempfile
from array import array
from collections.abc import Iterator
from typing import Generic, Self, TypeVar

T = TypeVar("T")


class Spool(Generic[T]):
    """A temporary file of values by key. All are put in before any is read."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=2**16)  # noqa: SIM115, it is closed on exit
        self._size = 0
        self._starts: dict[str, array[int]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def put(self, value: T, key: str = "") -> None:
        self._starts.setdefault(key, array("q")).append(self._size)
        self._size += self._file.write(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))

    def get(self, key: str = "") -> Iterator[T]:
        for start in self._starts.get(key, ()):
            self._file.seek(start)
            yield pickle.load(self._file)

    def groups(self) -> Iterator[list[T]]:
        """Yields the values of each key, in the order in which the keys first came."""
        for key in self._starts:
            yield list(self.get(key))
