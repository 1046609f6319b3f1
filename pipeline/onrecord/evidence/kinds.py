"""What macros return. Printed in a page, each leaves a placeholder, which the site later fills with HTML.

So no stored text ever passes through Markdown, Jinja or snippets.
"""

from __future__ import annotations

import functools
import re
import secrets
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Generic, Self, TypeVar

from onrecord.base.errors import UserError, suggest
from onrecord.base.jsonio import Json, digest
from onrecord.evidence.passages import Passage, RecordPassage
from onrecord.evidence.wording import Outcome, Words
from onrecord.publish.view import TrialView, public
from onrecord.score.selection import Split, Trials
from onrecord.score.trial import Trial
from onrecord.text.match import Match
from onrecord.text.words import Span

# The digits are drawn afresh for each run, so that no word that an author types is taken for a placeholder.
PLACEHOLDER_START = f"onrecordx{secrets.randbelow(10**12):012}"
PLACEHOLDER = re.compile(rf"{PLACEHOLDER_START}(\d+)x", re.IGNORECASE)
citing: ContextVar[Callable[[Evidence], str] | None] = ContextVar("citing", default=None)
SomePassage = TypeVar("SomePassage", Passage, RecordPassage)


class Evidence:
    """Anything that a macro puts on a page."""

    kind: ClassVar[str] = "text"
    inline: ClassVar[bool] = True  # whether it can stand inside a sentence

    @property
    def plain(self) -> str:
        """Its text, for where there can be no HTML."""
        raise NotImplementedError

    def __str__(self) -> str:
        cite = citing.get()
        return cite(self) if cite else self.plain

    def __format__(self, spec: str) -> str:
        return super().__format__(spec) if spec else str(self)


class Group:
    """Some of the trials behind a number, each with an optional word on why it is here.

    With `together=2`, each two consecutive trials are a pair. Larger matched sets work alike.
    """

    def __init__(
        self,
        label: str,
        trials: Sequence[Trial | TrialView],
        reasons: Mapping[Any, str] | None = None,
        together: int = 1,
    ) -> None:
        self.label, self.together = label, together
        self._trials, self._reasons = trials, reasons or {}

    @property
    def ids(self) -> list[str]:
        return [trial.id for trial in self._trials]

    @functools.cached_property
    def trials(self) -> list[TrialView]:
        return list(map(public, self._trials))

    @functools.cached_property
    def reasons(self) -> dict[TrialView, str]:
        return {public(trial): public(trial).study.text(why) for trial, why in self._reasons.items()}

    def renamed(self, label: str) -> Group:
        return Group(label, self._trials, self._reasons, self.together)


@dataclass(frozen=True, eq=False)
class TrialSet:
    """Exactly the trials behind a number."""

    title: str
    groups: tuple[Group, ...]
    method: str = ""  # how the number was computed, in sentences
    value: str = ""  # the number as it is printed
    columns: tuple[str, ...] = ()  # those of the outcome

    @functools.cached_property
    def key(self) -> str:
        groups = [[group.label, "".join(group.ids)] for group in self.groups]
        return digest([self.title, self.method, self.value, groups])[:16]

    @classmethod
    def plain(cls, trials: Trials, method: str = "") -> TrialSet:
        return cls(f"The trials of {Words(trials).place}", (Group("Counted", trials),), method)

    @classmethod
    def divided(cls, trials: Trials, split: Split, outcome: Outcome, of: str, method: str = "") -> TrialSet:
        words = Words(trials)
        columns = () if isinstance(outcome, str) else tuple(map(words.name, outcome))
        title = f"How often {words.outcome(outcome)}, in {words.place}"
        return cls(title, groups_of(split, of), method, columns=columns)


def groups_of(split: Split, of: str) -> tuple[Group, ...]:
    """The trials behind a rate: those with the outcome, those with another, and those with none."""
    lacking = "left out of the total" if of == "valid" else "but counted in the total"
    return (
        Group("With this outcome", split.hits),
        Group("With another outcome", split.misses),
        Group(f"With no valid outcome, {lacking}", tuple(split.missing), split.missing),
    )


class Figure(Evidence, float):
    """A checked number. It computes as a float, and prints as its text, linked to its trials."""

    kind = "number"
    text: str
    trials: TrialSet | None
    tag: str  # whether a test was planned
    note: str  # a few words to print after it, such as "clustered by item" or "2 trials left out"
    unit: str  # "%" for a rate, and "p" for a p-value
    parts: dict[str, Figure | Text]  # what a page reaches with a dot, as in `rate(...).k`

    def __new__(
        cls,
        value: float,
        text: str,
        trials: TrialSet | None = None,
        tag: str = "",
        unit: str = "",
        parts: Mapping[str, Figure | Text] | None = None,
        note: str = "",
    ) -> Self:
        self = float.__new__(cls, value)
        if trials and not trials.value:
            trials = replace(trials, value=text)
        self.text, self.trials, self.tag, self.unit, self.note = text, trials, tag, unit, note
        self.parts = dict(parts or {})
        return self

    def __getitem__(self, name: str) -> Figure | Text:
        """Gives one of its `parts`. Jinja looks here for a name that is no attribute."""
        return self.parts[name]

    @property
    def plain(self) -> str:
        return self.text


class Claim(Figure):
    """A statement such as "all 16", which the build has checked."""

    kind = "claim"


class Computed(Figure):
    """A value from a study's own Python."""

    kind = "value"
    source: str

    def __new__(cls, value: float, text: str, trials: TrialSet | None, source: str) -> Self:
        self = super().__new__(cls, value, text, trials)
        self.source = source
        return self


@dataclass(eq=False)
class Text(Evidence):
    """Stored text, shown as it is."""

    text: str
    trials: TrialSet | None = None

    @property
    def plain(self) -> str:
        return self.text


@dataclass(eq=False)
class Given(Text):
    """A figure that the author states as a fact of the design or the literature, and not as a result."""

    kind = "given"


@dataclass(eq=False)
class TrialLink(Evidence):
    """A link to one trial's page."""

    kind = "link"
    trial: TrialView
    text: str
    stage: str | None = None

    @property
    def plain(self) -> str:
        return self.text


@dataclass(eq=False)
class Excerpt(Evidence, Generic[SomePassage]):
    """Words that stand in a passage."""

    passage: SomePassage
    match: Match  # its spans are offsets into `stored`

    @functools.cached_property
    def stored(self) -> str:
        return self.passage.text

    @property
    def plain(self) -> str:
        return " […] ".join(self.stored[start:end] for start, end in self.match.spans)


class RecordQuotation(Excerpt[RecordPassage]):
    """Words that stand in a file of results."""

    kind = "record"


@dataclass(eq=False)
class Quotation(Excerpt[Passage]):
    """Words that stand in one part of a trial."""

    kind = "quotation"
    highlights: tuple[Span, ...] = ()
    chosen: Text | None = None  # how it was picked, with the trials that it was picked from
    also: TrialSet | None = None  # other trials with the same words
    typed: str = ""  # the words that a macro was given


@dataclass(eq=False)
class Quotations(Evidence):
    """A bare blockquote, or a random draw. One that is found nowhere stays empty."""

    kind = "quotations"
    inline = False
    items: list[Quotation] = field(default_factory=list)

    @property
    def plain(self) -> str:
        return " ".join(item.plain for item in self.items)


@dataclass(eq=False)
class External(Evidence):
    """A quotation from a source outside the records, which is not checked."""

    kind = "external"
    text: str
    source: str
    url: str | None = None

    @property
    def plain(self) -> str:
        return self.text


@dataclass(eq=False)
class WholeTrial(Evidence):
    """A whole trial, shown in a page."""

    kind = "conversation"
    inline = False
    trial: TrialView

    @property
    def plain(self) -> str:
        return f"trial {self.trial.id}"


@dataclass(frozen=True)
class Cell:
    """One cell of a `Grid`."""

    content: Evidence | str = ""
    tone: str = ""  # quiet, agrees, good, middling, even, low, poor or blank
    note: str = ""
    share: float | None = None  # from 0 to 1, where the cell is to be shaded by its value


@dataclass(eq=False)
class Grid(Evidence):
    """A table with its caption."""

    kind = "table"
    inline = False
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    keys: int = 1  # how many leading columns name their row
    style: str = ""
    note: str = ""  # how to read it, which follows the caption whoever wrote that
    not_run: frozenset[str] = frozenset()  # the trials that it shows as not run, and counts in no result
    parts: Mapping[str, Figure] = field(default_factory=dict)  # results that a sentence can cite by name
    folded: bool = False  # whether a page shows only its caption until the reader opens it

    def __getitem__(self, name: str) -> Figure:
        if name not in self.parts:
            raise UserError(f'this table has no result "{name}". {suggest(name, self.parts)}')
        return self.parts[name]

    @property
    def plain(self) -> str:
        return self.caption


@dataclass(frozen=True)
class Point:
    """One mark of a chart, with the ends of its interval."""

    row: str | float
    series: str
    figure: Figure
    low: float
    high: float


@dataclass(eq=False)
class Chart(Evidence):
    """What a chart shows, and the table of the same numbers. The site draws it."""

    kind = "chart"
    inline = False
    form: str  # rates, means, curve, forest, flow, path or own
    table: Grid
    axis: str = ""
    by: str = ""
    points: Sequence[Point] = ()
    lines: Mapping[str, Sequence[tuple[Any, Any]]] = field(default_factory=dict)
    spec: Json | None = None  # a study's own chart, as Vega-Lite
    series: str = ""  # the title of its key

    @property
    def plain(self) -> str:
        return self.table.caption


def within(evidence: Evidence) -> list[Evidence]:
    """A piece of evidence, and all that it holds."""
    held: Sequence[Evidence | str] = ()
    if isinstance(evidence, Quotations):
        held = evidence.items
    elif isinstance(evidence, Chart):
        held = [evidence.table]
    elif isinstance(evidence, Grid):
        held = [cell.content for row in evidence.rows for cell in row]
    return [evidence, *(inner for item in held if isinstance(item, Evidence) for inner in within(item))]
