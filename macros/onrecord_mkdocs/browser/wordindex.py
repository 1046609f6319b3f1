"""Which trials hold which words, and in which scope, in shards that a browser loads as it needs them.

words.js splits a query by the same rule: runs of letters and digits, and unspaced scripts a character at a
time. Texts are indexed in batches by Arrow and NumPy, since a Python loop over words would be a third of the
build.
"""

import base64
import functools
import itertools
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from onrecord.publish.view import StudyView, TrialView
from onrecord.store.messages import Origin
from onrecord.text.fold import INVISIBLE, beyond_ascii
from onrecord.text.words import is_word
from onrecord_mkdocs.browser.data import chunk_size, data_file, has_pair_filter, word_shards
from onrecord_mkdocs.browser.pairfilter import PairFilter

_LONGEST_WORD = 40
_BATCH_BYTES, _BATCH_TRIALS = 2 * 2**20, 2**12
_SHARD_SHIFT = 32
_SCOPES = 8  # the most that an entry's number has room for
_ASCII = "".join(char.lower() if char.isalnum() else " " for char in map(chr, range(128)))
_PLAIN = _ASCII.encode() + bytes(range(128, 256))
_ONLY_ASCII = _ASCII.encode() + b" " * 128
SCOPES = ("answer", "reasoning", "calls", "delivery", "prompt")  # search.js numbers them alike


@functools.cache
def _indexed_as(char: str) -> str:
    if not char.isalnum():
        return " "
    if not is_word(char):  # of a script without spaces
        return f" {char} "
    return "σ" if char == "ς" else char.lower()[0]


@functools.cache
def _is_sign(char: str) -> bool:
    """Says whether a character is punctuation, a symbol or a space."""
    return unicodedata.category(char)[0] in "PSZ" and not char.isalnum()


def spaced_words(text: str) -> bytes:
    """Gives the text in lower case, with only spaces between its words."""
    data = text.encode("utf-8", "surrogatepass")
    if all(map(_is_sign, set(beyond_ascii(data)))):
        return data.translate(_ONLY_ASCII)
    for char in INVISIBLE:
        text = text.replace(char, "")
    text = unicodedata.normalize("NFC", text)
    wide = set(beyond_ascii(text.encode("utf-8", "surrogatepass")))
    changes = {char: _indexed_as(char) for char in wide if _indexed_as(char) != char}
    if len(changes) > 16:
        return text.translate(str.maketrans(changes)).encode().translate(_PLAIN)
    for char, replacement in changes.items():
        text = text.replace(char, replacement)
    return text.encode().translate(_PLAIN)


class _Batch(NamedTuple):
    first: int  # the number of its first trial
    entries: NDArray[Any]  # ascending. Each is a word's id with a scope, and an id's high bits are its shard
    starts: NDArray[Any]  # where each entry's trials start in `trials`
    trials: NDArray[Any]


class WordIndex:
    """Gathers the trials that hold each word."""

    def __init__(self, shards: int, pairs: PairFilter | None) -> None:
        self.shards, self._pairs = shards, pairs
        self._ids: dict[str, int] = {}
        self._batches: list[_Batch] = []
        self._waiting: list[tuple[int, int, bytes]] = []  # each text, after its trial and its scope
        self._size = self._first = self._count = 0

    def add(self, scopes: Sequence[str]) -> None:
        """Adds the next trial's text in each scope."""
        for scope, text in enumerate(scopes):
            if text:
                self._waiting.append((self._count - self._first, scope, spaced_words(text)))
                self._size += len(text)
        self._count += 1
        if self._size >= _BATCH_BYTES or self._count - self._first >= _BATCH_TRIALS:
            self._flush()

    def _id_of(self, word: str) -> int:
        if word not in self._ids:
            shard = (ord(word[:1] or "\0") * 31 + ord(word[1:2] or "\0")) % self.shards
            self._ids[word] = shard << _SHARD_SHIFT | len(self._ids)
        return self._ids[word]

    def _flush(self) -> None:
        if self._waiting:
            self._batches.append(self._indexed(self._waiting, self._first))
        self._waiting, self._size, self._first = [], 0, self._count

    def _indexed(self, waiting: list[tuple[int, int, bytes]], first: int) -> _Batch:
        import pyarrow as pa
        import pyarrow.compute as pc

        trials, scopes, texts = zip(*waiting, strict=True)
        ends = np.cumsum([0, *map(len, texts)], dtype=np.int32)
        joined = pa.StringArray.from_buffers(len(texts), pa.py_buffer(ends), pa.py_buffer(b"".join(texts)))
        split = pc.ascii_split_whitespace(joined)
        encoded = split.values.dictionary_encode()
        words, codes = encoded.dictionary.to_pylist(), np.from_dlpack(encoded.indices).view(np.int32)
        offsets = np.from_dlpack(split.offsets)
        if self._pairs:
            self._pairs.add(words, codes, np.array(trials) + first, offsets[1:])
        known = np.array(list(map(self._id_of, words)), dtype=np.int64)
        order = np.argsort(known)
        # One number for each word that occurs: its rank, then its scope, then its trial.
        kind = np.min_scalar_type(-(len(known) + 1) * _SCOPES * _BATCH_TRIALS)
        places = (np.array(scopes) * _BATCH_TRIALS + np.array(trials)).astype(kind)
        ranks = (np.argsort(order) * _SCOPES * _BATCH_TRIALS).astype(kind)
        found = np.sort(ranks.take(codes) + np.repeat(places, np.diff(offsets)))
        found = found[np.diff(found, prepend=-1) != 0]
        starts = np.flatnonzero(np.diff(found // _BATCH_TRIALS, prepend=-1))
        rank, scope = np.divmod(found[starts] // _BATCH_TRIALS, _SCOPES)
        return _Batch(
            first,
            known[order][rank] * _SCOPES + scope,
            np.append(starts, len(found)).astype(np.int32),
            (found % _BATCH_TRIALS).astype(np.uint16),
        )

    def files(self) -> Iterator[list[tuple[str, int, Any]]]:
        """Gives each shard's words and scopes, with the gaps between their trials, or else a bitmap."""
        self._flush()
        names = {number: word for word, number in self._ids.items()}
        for shard in range(self.shards):
            bounds = [(edge << _SHARD_SHIFT) * _SCOPES for edge in (shard, shard + 1)]
            entries, trials = [np.zeros(0, np.int64)], [np.zeros(0, np.int32)]
            for batch in self._batches:
                low, high = np.searchsorted(batch.entries, bounds)
                entries.append(np.repeat(batch.entries[low:high], np.diff(batch.starts[low : high + 1])))
                trials.append(
                    batch.trials[batch.starts[low] : batch.starts[high]].astype(np.int32) + batch.first
                )
            order = np.argsort(ids := np.concatenate(entries), kind="stable")
            ids, held = ids[order], np.concatenate(trials)[order]
            starts = np.flatnonzero(np.diff(ids, prepend=-1)).tolist()
            spans = zip(ids[starts].tolist(), starts, [*starts[1:], len(ids)], strict=False)
            yield [
                (word[:_LONGEST_WORD], entry % _SCOPES, self._postings(held[start:end]))
                for entry, start, end in spans
                if (word := names[entry // _SCOPES])
            ]

    def _postings(self, trials: NDArray[Any]) -> Any:
        if len(trials) < max(64, self._count // 32):
            return [int(trials[0]), *(trials[1:] - trials[:-1]).tolist()]
        bits = np.zeros(self._count, dtype=bool)
        bits[trials] = True
        return base64.b64encode(np.packbits(bits, bitorder="little").tobytes()).decode()


def _texts(trial: TrialView) -> list[str]:
    """Gives a trial's text in each scope. What the environment put into a prompt counts as a delivery."""
    found: dict[str, list[str]] = {scope: [] for scope in SCOPES}
    for stage in trial.stages.values():
        for message in stage.messages:
            found["delivery" if message.origin is Origin.ENVIRONMENT else "prompt"].append(message.content)
        for part in SCOPES[:-1]:
            if text := stage.part(part):
                found[part].append(text)
    return [" ".join(texts) for texts in found.values()]


def search_files(study: StudyView) -> Iterator[tuple[str, bytes]]:
    pairs = PairFilter(len(study.trials), chunk_size(study)) if has_pair_filter(study) else None
    words, held = WordIndex(word_shards(study), pairs), set[str]()
    for trial in study.trials:
        words.add(texts := _texts(trial))
        held.update(itertools.compress(SCOPES, texts))
    yield data_file("scopes", msgspec.json.encode([scope for scope in SCOPES if scope in held]))
    for number, entries in enumerate(words.files()):
        yield data_file(f"words-{number}", msgspec.json.encode(entries))
    if pairs:
        for number, bits in enumerate(pairs.files()):
            yield data_file(f"pairs-{number}", bits)
