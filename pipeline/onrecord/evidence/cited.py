"""A quotation of a file of results, which cites a record where another would cite a trial."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace

from onrecord.evidence.kinds import Evidence
from onrecord.evidence.passages import GENERATED, Passage
from onrecord.results import Keys, Record, expression
from onrecord.text.match import Match

_PARTS = {"calls": "tool calls", "delivery": "a tool's result"}


@dataclass(frozen=True, eq=False)
class RecordPassage:
    """One text of a record. Nothing in it is masked.

    Where the file reads as trials, the record is one turn of a trial, with its parts as fields.
    """

    record: Record
    keys: Keys  # of the field, within the record
    text: str
    models: tuple[str, ...] = ()  # the model of that turn, or else those that the record names
    part: str = ""  # "answer", "prompt" or another part of a turn. It is empty where the role is unknown
    conversation: object = None  # the same for all passages of one trial
    turn: int = 0
    standing: str = ""  # as for a trial

    @property
    def generated(self) -> bool:
        return self.part in GENERATED

    @property
    def supplied(self) -> bool:
        return bool(self.part) and not self.generated

    @property
    def field(self) -> str:
        """The field's own name. It is empty for lines of text."""
        return expression(self.keys)

    @property
    def source(self) -> str:
        """The file, the record and the field, as in "results/out.json, trials[3], natural"."""
        turn = f"turn {self.turn + 1}" if self.turn else ""
        within = turn if self.part else self.field
        return ", ".join(filter(None, (self.record.file.name, self.record.place, within)))

    def speaker(self, start: int = 0, end: int = 0) -> str:
        """Says who wrote it, as far as is known."""
        if self.part:
            return ", ".join((*(self.models if self.generated else ()), _PARTS.get(self.part, self.part)))
        what = f"the field {self.field}" if self.field else "plain text"
        return f"{what}, in a record of {' and '.join(self.models)}" if self.models else what

    def narrowed(self, start: int, end: int) -> tuple[RecordPassage, int]:
        """Cuts a block of plain text down to the lines of a span. Also gives the offset of those lines."""
        record = self.record
        if self.keys or record.keys or record.line is None:
            return self, 0
        first = self.text.rfind("\n", 0, start) + 1
        text = self.text[first:end] + self.text[end:].partition("\n")[0]
        line = record.line + self.text.count("\n", 0, first)
        return replace(self, record=Record(record.file, (line - 1,), text, line), text=text), first


AnyPassage = Passage | RecordPassage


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
