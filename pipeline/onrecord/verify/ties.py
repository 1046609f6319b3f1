"""The tie between a typed number and the value in the results that it reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from onrecord.base.jsonio import Json
from onrecord.evidence.kinds import TrialSet
from onrecord.results import ResultFile


@dataclass(frozen=True, eq=False)
class SourceRows:
    """The record that holds a value, or the rows from which it was computed. Nothing in it is masked."""

    file: ResultFile
    description: str  # such as "the mean of score, over the rows where model is heron-7"
    rows: Sequence[Json]  # flat, with only the fields that the value or its address uses
    marked: tuple[str, ...] = ()  # the fields that give the value
    hits: Sequence[bool] | None = None  # for a count or a share, whether each row was counted


@dataclass(frozen=True, eq=False)
class Tie:
    """The source of a number. Each sequence has an item for each numeral, so "9 of 12" has two."""

    addresses: tuple[str, ...]
    values: tuple[float, ...]  # as they are stored
    scales: tuple[float, ...]  # what each value is multiplied by in the write-up: 100 for a percentage
    correct: str  # the number's own text, with the values written in at the precision typed
    description: str  # in plain words, with the name of the file or the study
    # Reads what a reader should be shown: one item for each record or set of rows that is involved.
    evidence: Callable[[], list[SourceRows | TrialSet]]
    pinned: bool = False

    @property
    def address(self) -> str:
        return " and ".join(self.addresses)
