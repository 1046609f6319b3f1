"""A quotation of a file of results, which cites a record where another would cite a trial."""

from __future__ import annotations

import functools
from dataclasses import dataclass

from onrecord.evidence.kinds import Evidence
from onrecord.results import Keys, Record, expression
from onrecord.text.match import Match


@dataclass(frozen=True, eq=False)
class RecordPassage:
    """One text of a record. Nothing in it is masked."""

    record: Record
    keys: Keys  # of the field, within the record
    text: str
    # Where the file was read as trials: "answer", "prompt" or another part. Otherwise the role is unknown.
    part: str = ""
    models: tuple[str, ...] = ()  # the model of that trial, or else those that the record names

    @property
    def field(self) -> str:
        """The field's own name. It is empty for lines of text."""
        return expression(self.keys)

    @property
    def source(self) -> str:
        """The file, the record and the field, as in "results/out.json, trials[3], natural"."""
        return ", ".join(filter(None, (self.record.file.name, self.record.place, self.field)))

    def speaker(self, start: int = 0, end: int = 0) -> str:
        """Says who wrote it, as far as is known."""
        if not self.part:
            return f"the field {self.field}" if self.field else "lines of text"
        return ", ".join((*self.models, self.part))


@dataclass(eq=False)
class RecordQuotation(Evidence):
    kind = "record"
    passage: RecordPassage
    match: Match  # its spans are offsets into `stored`

    @functools.cached_property
    def stored(self) -> str:
        return self.passage.text

    @property
    def plain(self) -> str:
        return " […] ".join(self.stored[start:end] for start, end in self.match.spans)
