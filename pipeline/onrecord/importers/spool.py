"""Sets values aside on disk, so that joining and grouping a large file takes little memory."""

import pickle
import tempfile
from array import array
from collections.abc import Hashable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def in_groups(keyed: Iterable[tuple[Hashable, T]]) -> Iterator[list[T]]:
    """Reads all the pairs, and then yields the values of each key, in the order in which the keys came."""
    starts: dict[Hashable, array[int]] = {}
    size = 0
    with tempfile.TemporaryFile(buffering=2**16) as file:
        for key, value in keyed:
            starts.setdefault(key, array("q")).append(size)
            size += file.write(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
        for own in starts.values():
            group = []
            for start in own:
                file.seek(start)
                group.append(pickle.load(file))
            yield group
