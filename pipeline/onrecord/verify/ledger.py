"""A write-up under check, and its ledger: every quotation and number, each with one verdict."""

from __future__ import annotations

import bisect
import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from onrecord.base.errors import Problem, Severity
from onrecord.base.jsonio import Json
from onrecord.evidence.kinds import Evidence, Quotation, Quotations, RecordQuotation, TrialSet
from onrecord.evidence.macros.quotes import UnmatchedQuote
from onrecord.evidence.passages import AnyPassage
from onrecord.results import ResultFile
from onrecord.text.overlap import Overlap
from onrecord.verify.attribution import Speaker
from onrecord.verify.spans import Form, Quoted, Typed


class CheckStatus(StrEnum):
    VERIFIED = "verified"
    FOUND = "found"  # the words are stored, but who said them is not known
    DIFFERS = "differs"
    MISATTRIBUTED = "misattributed"
    NOT_FOUND = "not_found"
    SHORT = "short"
    EXTERNAL = "external"
    ACCEPTED = "accepted"
    # The rest are verdicts on numbers, which may be accepted too.
    CHECKED = "checked"
    AGREES = "agrees"  # it is tied to a value in the results, and is that value
    GIVEN = "given"
    TYPED = "typed"

    @property
    def fails(self) -> bool:
        return self in (CheckStatus.DIFFERS, CheckStatus.MISATTRIBUTED, CheckStatus.NOT_FOUND)


class Place(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Source:
    """A page or a snippet, without its front matter."""

    file: str
    text: str
    offset: int = 0  # the lines of front matter before it
    # For a Word or PDF file, whose text was extracted: how a reader finds an offset, as "page 3, “The…”".
    where: Callable[[int], str] | None = None

    @functools.cached_property
    def _line_ends(self) -> list[int]:
        return [found.start() for found in re.finditer("\n", self.text)]

    def place(self, index: int) -> Place:
        return Place(self.file, self.offset + bisect.bisect_left(self._line_ends, index) + 1)

    def described(self, line: int) -> str:
        """Says how to find a line of extracted text. It is empty for a file that has lines of its own."""
        return self.where(self._line_ends[line - 2] + 1 if line > 1 else 0) if self.where else ""


@dataclass(eq=False)
class QuotationBlock(Quotations):
    """A blockquote that was taken out of its page. It gets one entry, or one for each speaker's turn."""

    entries: list[LedgerEntry] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class PlacedSpan:
    """A quoted span in a write-up."""

    span: Quoted
    place: Place
    source: Source | None = None  # what its offsets count in, or None if a macro wrote it
    block: QuotationBlock | None = None

    def place_of(self, part: Quoted) -> Place:
        if self.source is None or not self.source.text[self.span.start : part.start].count("\n"):
            return self.place
        return self.source.place(part.start)


@dataclass(frozen=True)
class Nearest:
    """A stored passage that is close to a quotation."""

    passage: AnyPassage
    overlap: Overlap
    by_speaker: bool  # whether it is from the speaker that the write-up names, if it names one

    @property
    def text(self) -> str:
        return self.passage.text[self.overlap.start : self.overlap.end]


@dataclass(eq=False)
class LedgerEntry:
    """The verdict on one quotation."""

    place: Place
    text: str
    status: CheckStatus
    span: Quoted | None = None  # None for a macro
    placed: PlacedSpan | None = None
    speaker: Speaker = field(default_factory=Speaker)  # whom the write-up credits
    quotation: Quotation | None = None  # where the words were found, in whoever's mouth
    cited: RecordQuotation | None = None  # the same, where they stand in a file of results and in no study
    nearest: list[Nearest] = field(default_factory=list)  # best first
    # Why it is misattributed or cannot be shown, the source of an external one, or the reason it is accepted.
    note: str = ""
    problem: Problem | None = None  # what was reported of it
    call: UnmatchedQuote | None = None  # for a macro whose words are not at its address
    alteration: str = ""  # how its brackets or dots change the passage in `quotation`

    @property
    def form(self) -> Form:
        return self.span.form if self.span else Form.MACRO

    @property
    def source(self) -> Source | None:
        """The text in which the offsets of `span` count, unless a macro wrote the words."""
        return self.placed.source if self.placed else None

    @property
    def evidence(self) -> Quotation | RecordQuotation | None:
        return self.quotation or self.cited

    @property
    def stored(self) -> str:
        """The stored wording that it should have, whole. Empty if nothing is near."""
        if found := self.evidence:
            return found.stored[found.match.start : found.match.end]
        return self.nearest[0].text if self.nearest else ""

    @property
    def is_lifted(self) -> bool:
        """Whether it is a blockquote's own words, which a page prints from the records."""
        return bool(self.placed and self.placed.block) and self.form is Form.BLOCK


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


@dataclass(eq=False)
class Number:
    """The verdict on one number."""

    place: Place
    text: str
    status: CheckStatus
    typed: Typed | None = None  # None for a macro
    source: Source | None = None  # what the offsets of `typed` count in, or None if a macro wrote it
    suggestions: list[str] = field(default_factory=list)  # macro calls that give it, best first
    note: str = ""
    tie: Tie | None = None  # its source, if it agrees or differs
    lost_source: str = ""  # the address that it is pinned to, if that gives no value now


@dataclass(eq=False)
class Citation:
    """One place at which a page prints a piece of evidence."""

    evidence: Evidence
    writeup: WriteUp
    place: Place
    anchor: str
    printed: bool = False  # whether it reached the page, and was not in a branch that was not taken
    entry: LedgerEntry | None = None  # for words that stay as the author typed them, and are only linked


@dataclass(eq=False)
class WriteUp:
    source: Source
    path: str  # under docs/
    opted_out: bool = False
    broken: bool = False  # its template could not be run to the end
    macros_run: bool = False
    on_site: bool = True  # False for a file that is checked by itself
    url: str = ""
    title: str = ""
    snippets: list[Source] = field(default_factory=list)
    citations: list[Citation] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    markdown: str = ""  # after macros and snippets, with a placeholder for each piece of evidence
    html: str = ""  # the same, after Markdown
    values: dict[str, object] = field(default_factory=dict)  # what the page names with `set`
    spans: list[PlacedSpan] = field(default_factory=list)  # its quoted spans, before they are judged
    ledger: list[LedgerEntry] = field(default_factory=list)
    numbers: list[Number] = field(default_factory=list)
    # Its failed `quote` macros, each with what stands in the page for it.
    unmatched: list[tuple[Place, UnmatchedQuote, QuotationBlock]] = field(default_factory=list)
    hand_typed: list[tuple[Place, str]] = field(default_factory=list)  # its unchecked results
    callouts: int = 0
    pictures: int = 0  # which are not checked
    unchecked_blockquotes: int = 0

    @property
    def items(self) -> list[LedgerEntry | Number]:
        return [*self.ledger, *self.numbers]

    @property
    def address(self) -> str:
        return self.url or "index.html"

    def report(
        self, place: Place, message: str, severity: Severity = Severity.ERROR, advice: bool = False
    ) -> Problem:
        if where := self.source.described(place.line):
            message += f"\nIt is in {where}"
        problem = Problem(place.file, place.line, message, severity, advice)
        if problem not in self.problems:
            self.problems.append(problem)
        return problem

    def locate(self, text: str) -> Place:
        """Where text that came from a macro or snippet was typed, or else what may have made it."""
        first = next((line.strip() for line in text.split("\n") if line.strip()), "")
        for needle in (first, first[:30], "--8<--", "include"):
            for source in (*self.snippets, self.source):
                if needle and (index := source.text.find(needle)) >= 0:
                    return source.place(index)
        return self.source.place(0)
