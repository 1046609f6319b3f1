"""Looks quotations up in a project's studies and in its files of results.

One pass over the results searches every text, whatever its role. Only the rows that hold a quotation, or
something near one, are then read as trials, to learn who said it.
"""

from __future__ import annotations

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from onrecord.base.errors import UserError
from onrecord.base.tables import column_key
from onrecord.evidence.cited import AnyPassage, RecordPassage
from onrecord.evidence.corpus import Corpus, preference, with_speaker
from onrecord.results import Keys, Record, ResultFile, Results, Shape
from onrecord.score.library import Library
from onrecord.text.overlap import most_shared
from onrecord.text.search import QuotationSearch
from onrecord.verify.quotations.drafts import drafts_of
from onrecord.verify.writeup import WriteUp

if TYPE_CHECKING:
    from onrecord.importers.options import Options
    from onrecord.verify.quotations.trials import TrialReader

Places = dict[str, list[RecordPassage]]  # by quotation
Texts = list[tuple[Keys, str]]

_PACKED_LOGS = (".eval", ".zip")
_MODEL_KEY = re.compile(r"(.*)model(?:name|id)?")
_LONGEST_NAME = 100
_ALIKE_KEPT = 3  # records of one file and model that hold the same quotations in the same fields
_BLOCK, _LEAST_OVERLAP = 24_000, 8_000  # characters


class QuotationLookup:
    """`options` say how to read files as trials, if the user gave any."""

    def __init__(self, library: Library, results: Results, options: Options | None = None) -> None:
        self.corpus, self.results, self.options = Corpus(library), results, options
        self.models: set[str] = set()  # all that the results name
        self._holding: Places = {}
        self._closest: Places = {}

    @functools.cached_property
    def trials(self) -> TrialReader:
        from onrecord.verify.quotations.trials import TrialReader

        return TrialReader(self.options)

    def seats(self) -> set[str]:
        """Gives the names under which models spoke in the results."""
        return self.trials.seats if self.results else set()

    def formats(self) -> dict[ResultFile, str]:
        """Gives the format of each file that was read as trials."""
        return self.trials.formats if self.results else {}

    def holding(
        self, quotations: Collection[str], writeups: Sequence[WriteUp] = ()
    ) -> dict[str, list[AnyPassage]]:
        """Gives the passages in which each stands. A file that is a draft of the `writeups` is left out."""
        if missing := [typed for typed in quotations if typed not in self._holding]:
            self._search(missing, writeups)
        found: dict[str, list[AnyPassage]] = {}
        for typed, in_studies in self.corpus.holding(quotations).items():
            found[typed] = [*in_studies, *self._holding[typed]]
            if self._holding[typed]:
                found[typed].sort(key=preference)
        return found

    def candidates(self, typed: str) -> list[AnyPassage]:
        """Gives the passages that come closest to a quotation which was looked up and not found."""
        return [*self.corpus.candidates([typed])[typed], *self._closest[typed]]

    def _search(self, quotations: list[str], writeups: Sequence[WriteUp]) -> None:
        holding: Places = {typed: [] for typed in quotations}
        closest = dict(holding)
        if self.results:
            holding, closest = self._search_records(quotations)
            if copies := [name for writeup in writeups for name in drafts_of(writeup, holding)]:
                self.results.left_out |= dict.fromkeys(copies, "a draft or copy of the write-up")
                holding, closest = self._search_records(quotations)
            self._add_trials(holding, closest)
        self._holding |= holding
        self._closest |= closest

    def _search_records(self, quotations: list[str]) -> tuple[Places, Places]:
        search = QuotationSearch[RecordPassage](quotations)
        holding: Places = {typed: [] for typed in quotations}
        overlap = max(_LEAST_OVERLAP, 2 * max(map(len, quotations)))
        for file in self.results:
            alike: Counter[object] = Counter()
            for record in _searched(file, overlap):
                hits = self._scan(record, search)
                look = tuple((typed, passage.keys, passage.models) for typed, passage in hits)
                alike[look] += 1
                for typed, passage in hits if alike[look] <= _ALIKE_KEPT else ():
                    holding[typed].append(passage)
        closest = {
            typed: [passage for passage in search.closest(typed) if most_shared(typed, passage.text)]
            for typed in quotations
        }
        return holding, closest

    def _scan(
        self, record: Record, search: QuotationSearch[RecordPassage]
    ) -> list[tuple[str, RecordPassage]]:
        try:
            texts = record.texts()
        except UserError as error:
            record.file.damage = record.file.damage or error
            return []
        named = _models_among(texts)
        self.models.update(name for _, name in named)
        hits = []
        for keys, text in texts:
            scan = search.scan(text)
            if scan.held:
                passage = _passage(record, keys, text, named)[1]
                hits += [(typed, passage) for typed in scan.held]
            if scan.shingles:
                search.offer(text, scan, functools.partial(_passage, record, keys, text, named))
        return hits

    def _add_trials(self, holding: Places, closest: Places) -> None:
        """Puts the passages of trials in place of the bare texts that they were read from."""
        rows = self._rows_to_read(
            passage for found in (*holding.values(), *closest.values()) for passage in found
        )
        if not rows:
            return
        search = QuotationSearch[RecordPassage](holding)
        in_trials: Places = defaultdict(list)
        for passage in self.trials.passages(rows):
            self.models.update(passage.models)
            scan = search.scan(passage.text)
            for typed in scan.held:
                in_trials[typed].append(passage)
            search.offer(passage.text, scan, functools.partial(with_speaker, passage))
        for typed in holding:
            holding[typed] = _with_roles(in_trials[typed], holding[typed])
            closest[typed] = _with_roles(search.closest(typed), closest[typed])

    def _rows_to_read(self, hits: Iterable[RecordPassage]) -> dict[ResultFile, set[int] | None]:
        files = self.results.files
        if self.options:
            return dict.fromkeys(files)
        rows: dict[ResultFile, set[int] | None] = {}
        for record in (passage.record for passage in hits):
            known, row = rows.get(record.file, set()), record.row
            rows[record.file] = None if known is None or row is None else known | {row}
        rows |= {file: None for file in files if file.path.suffix.lower() in _PACKED_LOGS}
        return {file: rows[file] for file in files if file in rows}


def _with_roles(in_trials: list[RecordPassage], bare: list[RecordPassage]) -> list[RecordPassage]:
    """Drops each bare text that is a copy of a trial's, so that it cannot excuse a wrong speaker."""
    known = {(passage.text.strip(), passage.models) for passage in in_trials}

    def is_copy(passage: RecordPassage) -> bool:
        text = passage.text.strip()
        return any(
            (text in other or other in text)
            and (not passage.models or not set(models).isdisjoint(passage.models) or not models)
            for other, models in known
        )

    return [*in_trials, *(passage for passage in bare if not is_copy(passage))]


def _searched(file: ResultFile, overlap: int) -> Iterator[Record]:
    """Yields a file's records, or blocks of its lines if it is text or too damaged to give any record."""
    record = None
    for record in () if file.shape is Shape.TEXT else file.records():
        yield record
    if file.shape is Shape.TEXT or (record is None and file.damage):
        yield from _blocks(file, overlap)


def _blocks(file: ResultFile, overlap: int) -> Iterator[Record]:
    """Joins a text file's lines into blocks, which overlap so that each quotation is whole in one."""
    lines: list[str] = []
    first, size = 1, 0
    for record in file.records(as_lines=True):
        lines.append(record.data)
        size += len(record.data)
        if size > _BLOCK + 2 * overlap:
            yield Record(file, (), "\n".join(lines), first)
            kept = size = 0
            while size < overlap and len(lines[-1 - kept]) < _BLOCK:
                kept += 1
                size += len(lines[-kept])
            first += len(lines) - kept
            lines = lines[len(lines) - kept :]
    yield Record(file, (), "\n".join(lines), first)


@functools.lru_cache(4096)
def _model_field(keys: Keys) -> str | None:
    """Says whose model a field names: "" for the record's own, "judge" for `judge_model`, or else None."""
    names = [column_key(key) for key in keys if isinstance(key, str)]
    if not names:
        return None
    found = _MODEL_KEY.fullmatch("".join(names) if names[-1] in ("name", "id") else names[-1])
    return found[1] if found else None


def _models_among(texts: Texts) -> Texts:
    return [
        (keys, text)
        for keys, text in texts
        if len(text) <= _LONGEST_NAME and _model_field(keys[-2:]) is not None and text.count(" ") < 6
    ]


@functools.lru_cache(64)
def _models_round(outer: Record | None) -> Texts:
    return [*_models_among(outer.texts()), *_models_round(outer.outer)] if outer else []


def _passage(record: Record, keys: Keys, text: str, named: Texts) -> tuple[tuple[str, ...], RecordPassage]:
    """Makes a text's passage, with the models that its record names if one of them is plainly its own."""
    named = [(field, name) for field, name in named if _is_beside(field, keys)] + _models_round(record.outer)
    own = [(field, name) for field, name in named if _model_field(field[-2:]) == ""]
    enclosing = [(field, name) for field, name in own if field[:-1] and field[:-1] == keys[: len(field) - 1]]
    models = tuple(dict.fromkeys(name for _, name in enclosing or named)) if own else ()
    return with_speaker(RecordPassage(record, keys, text, models))


def _is_beside(field: Keys, text: Keys) -> bool:
    """Whether a field stands in no other item of a list than the text does."""
    last = max((index for index, key in enumerate(field) if isinstance(key, int)), default=-1)
    return field[: last + 1] == text[: last + 1]
