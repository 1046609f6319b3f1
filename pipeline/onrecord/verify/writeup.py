"""One page under check: what it cites, and what is wrong with it."""

from __future__ import annotations

from dataclasses import dataclass, field

from onrecord.base.errors import Problem, Severity
from onrecord.evidence.kinds import Evidence
from onrecord.evidence.macros.quotes import UnmatchedQuote
from onrecord.verify.ledger import LedgerEntry, Number, Place, PlacedSpan, QuotationBlock, Source

__all__ = ["Citation", "Place", "Source", "WriteUp"]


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
