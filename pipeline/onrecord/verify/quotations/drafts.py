"""Tells which files among the results are drafts or copies of a write-up, and so are no evidence for it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from onrecord.evidence.cited import RecordPassage
from onrecord.results import ResultFile, Shape

Prose = Sequence[Sequence[str]]  # a write-up's unmarked paragraphs, each as its sentences
_MANY = 5


def drafts(writeups: Sequence[Prose], holding: Mapping[str, list[RecordPassage]]) -> set[str]:
    """Names the files in which one text repeats a write-up's opening paragraph and another, or most of them.

    A reply that the author pasted with no mark is repeated in the results too. But it follows the author's
    own opening, and is the smaller part of the write-up.
    """
    names = set()
    for paragraphs in writeups:
        repeated: dict[tuple[ResultFile, str], set[int]] = defaultdict(set)
        for index, sentences in enumerate(paragraphs):
            for passage in (passage for sentence in sentences for passage in holding.get(sentence, ())):
                file = passage.record.file
                repeated[file, "" if file.shape is Shape.TEXT else passage.text].add(index)
        for (file, _), indexes in repeated.items():
            is_most = len(indexes) >= _MANY and 2 * len(indexes) > len(paragraphs)
            if is_most or (0 in indexes and len(indexes) > 1):
                names.add(file.name)
    return names
