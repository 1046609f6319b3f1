"""Which chunks of trials may hold two words in a row, so that a search for a phrase need not fetch them all.

It is a Bloom filter for each chunk. A pair's hash picks a shard and three of its rows, and a row has a bit
for every chunk, so one small file answers for the whole study. search.js computes the same hash.
"""

import functools
import itertools
import re
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SHARDS = _ROWS = 256
_PASSED_OVER = re.compile("[0-9]{0,3}")  # a phrase may leave out the numbers of a list


def _hash_of(word: str) -> int:
    return -1 if _PASSED_OVER.fullmatch(word) else zlib.crc32(word.encode())


class PairFilter:
    def __init__(self, trials: int, chunk: int) -> None:
        self._chunk = chunk
        self._bits = np.zeros((-(-trials // chunk // 8), _SHARDS * _ROWS), dtype=np.uint8)
        self._hash_of = functools.lru_cache(2**16)(_hash_of)

    def add(
        self, words: Sequence[str], codes: NDArray[Any], trials: NDArray[Any], ends: NDArray[Any]
    ) -> None:
        """Adds a run of texts. `codes` are indices into `words`, and each text has a trial and an end."""
        hashes = np.array(list(map(self._hash_of, words)), dtype=np.int64)
        last_ends = dict(zip((trials // self._chunk).tolist(), ends.tolist(), strict=True))
        for chunk, (start, end) in zip(last_ends, itertools.pairwise([0, *last_ends.values()]), strict=True):
            run = hashes.take(codes[start:end])
            run = run[run >= 0].astype(np.uint32)
            pairs = (run[:-1] * np.uint32(0x9E3779B1) + run[1:]) * np.uint32(0x85EBCA6B)
            found, shard = np.zeros(_SHARDS * _ROWS, dtype=np.uint8), pairs >> 24 << 8
            for shift in (16, 8, 0):
                found.put(shard | pairs >> shift & 255, 1 << chunk % 8)
            self._bits[chunk // 8] |= found

    def files(self) -> Iterator[bytes]:
        for shard in range(_SHARDS):
            yield self._bits[:, shard * _ROWS : (shard + 1) * _ROWS].T.tobytes()
