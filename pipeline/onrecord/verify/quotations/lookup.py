"""Looks quotations up in a project's studies and in its files of results.

One pass over the results searches every text, whatever its role. Only the rows that hold a quotation, or
something near one, are then read as trials, to learn who said it.
"""

from __future__ import annotations

import functools
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from onrecord.base.errors import UserError
from onrecord.base.tables import column_key
from onrecord.evidence.corpus import Corpus, preference, with_speaker
from onrecord.evidence.passages import AnyPassage, RecordPassage
from onrecord.results import Keys, Record, ResultFile, Results, Shape
from onrecord.score.library import Library
from onrecord.text.overlap import most_shared
from onrecord.text.search import QuotationSearch
from onrecord.verify.ledger import WriteUp
from onrecord.verify.quotations.drafts import drafts_of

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
        if not self.results:
            for typed in quotations:
                self._holding[typed], self._closest[typed] = [], []
            return
        search = QuotationSearch[RecordPassage](quotations)
        holding = self._holding_records(quotations, search)
        if copies := [name for writeup in writeups for name in drafts_of(writeup, holding)]:
            self.results.left_out |= dict.fromkeys(copies, "a draft or copy of the write-up")
            self._search(quotations, ())
            return
        closest = search.take_closest()
        for typed, passages in closest.items():
            closest[typed] = [passage for passage in passages if most_shared(typed, passage.text)]
        in_trials = self._holding_trials(itertools.chain(*holding.values(), *closest.values()), search)
        closest_in_trials = search.take_closest()
        for typed in quotations:
            self._holding[typed] = _with_roles(in_trials[typed], holding[typed])
            self._closest[typed] = _with_roles(closest_in_trials[typed], closest[typed])

    def _holding_records(self, quotations: list[str], search: QuotationSearch[RecordPassage]) -> Places:
        holding: Places = defaultdict(list)
        overlap = max(_LEAST_OVERLAP, 2 * max(map(len, quotations)))
        for file in self.results:
            alike: Counter[object] = Counter()
            for record in _searched(file, overlap):
                if hits := self._scan(record, search):
                    look = tuple((typed, passage.keys, passage.models) for typed, passage in hits)
                    alike[look] += 1
                    for typed, passage in hits if alike[look] <= _ALIKE_KEPT else ():
                        holding[typed].append(passage)
        return holding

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
            place = functools.partial(_passage, record, keys, text, named)
            if held := search.held_in(text, place):
                _, passage = place()
                hits += [(typed, passage) for typed in held]
        return hits

    def _holding_trials(
        self, hits: Iterable[RecordPassage], search: QuotationSearch[RecordPassage]
    ) -> Places:
        """Reads the rows of these hits as trials, and searches their passages."""
        holding: Places = defaultdict(list)
        rows = self._rows_to_read(hits)
        for passage in self.trials.passages(rows) if rows else ():
            self.models.update(passage.models)
            for typed in search.held_in(passage.text, functools.partial(with_speaker, passage)):
                holding[typed].append(passage)
        return holding

    def _rows_to_read(self, hits: Iterable[RecordPassage]) -> dict[ResultFile, set[int] | None]:
        files = self.results.files
        if self.options:
            return dict.fromkeys(files)
        rows: dict[ResultFile, set[int] | None] = {}
        for record in (passage.record for passage in hits):
            known = rows.setdefault(record.file, set())
            if known is None or record.row is None:
                rows[record.file] = None
            else:
                known.add(record.row)
        rows |= {file: None for file in files if file.path.suffix.lower() in _PACKED_LOGS}
        return {file: rows[file] for file in files if file in rows}


def _with_roles(in_trials: list[RecordPassage], bare: list[RecordPassage]) -> list[RecordPassage]:
    """Drops each bare text that is a copy of a trial's, so that it cannot excuse a wrong speaker."""
    known = {(passage.text.strip(), passage.models) for passage in in_trials}

    def is_copy(passage: RecordPassage) -> bool:
        text = passage.text.strip()
        return (text, passage.models) in known or any(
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
