"""Finds for each span, trial and set of trials the pages that cite it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field

from onrecord.evidence.kinds import Chart, Quotation, TrialLink, TrialSet, WholeTrial, within
from onrecord.verify.checker import Checker
from onrecord.verify.ledger import Citation, WriteUp
from onrecord_mkdocs.pages.escaping import Mark
from onrecord_mkdocs.pages.markup import span_id
from onrecord_mkdocs.pages.transcript import Backlink

Citers = dict[str, tuple[str, str]]  # for each page, the address of its first citation, and its title
# The cells of a large table share one allowance of rows, so that the site grows no faster than the table.
_MOST_ROWS, _FEWEST_ROWS, _ROWS_FOR_A_TABLE = 100, 2, 4000
_ROWS_ALIKE = 10  # of the trials that only hold the same words as a quoted one


@dataclass
class CitedSet:
    trials: TrialSet
    rows: int  # how many trials of each group its page lists. The panel and the browser list them all
    citers: Citers = field(default_factory=dict)


@dataclass
class CitedTrial:
    spans: dict[tuple[str, str], list[Backlink]] = field(default_factory=dict)  # by stage and part
    citers: Citers = field(default_factory=dict)  # of the trial as a whole


@dataclass
class Backlinks:
    trials: dict[str, CitedTrial] = field(default_factory=dict)  # by id
    sets: dict[str, CitedSet] = field(default_factory=dict)  # by key
    # For each study, how often each page cites it. A page is its address and its title.
    studies: dict[str, Counter[tuple[str, str]]] = field(default_factory=dict)

    @classmethod
    def of(cls, checker: Checker, anchored: Container[Citation]) -> Backlinks:
        found = cls()
        for writeup in checker.writeups:
            for citation in writeup.citations:
                url = f"{writeup.address}#{citation.anchor}" if citation in anchored else writeup.address
                held = within(citation.evidence)
                for evidence in held:
                    found.cite(evidence, writeup, url, len(held))
        return found

    def writeups_of(self, study: str) -> list[tuple[str, str]]:
        """The address and title of each page that cites a study, starting with the one that does most."""
        return [page for page, _ in self.studies.get(study, Counter()).most_common()]

    def cite(self, evidence: object, writeup: WriteUp, url: str, among: int = 1) -> None:
        for study in self.note(evidence, url, writeup.title, among):
            self.studies.setdefault(study, Counter())[writeup.address, writeup.title] += 1

    def note(self, evidence: object, url: str, title: str, among: int = 1) -> set[str]:
        """Gives the studies that the evidence rests on. It stands `among` so many, as a table's cells do."""
        page, studies = url.partition("#")[0], set()
        sets, alike = [getattr(evidence, "trials", None)], None
        if isinstance(evidence, Quotation):
            passage, spans = evidence.passage, evidence.match.spans
            mark = Mark(span_id(passage.stage.name, passage.part, spans), spans, "quoted")
            cited = self.trials.setdefault(passage.trial.id, CitedTrial())
            links = cited.spans.setdefault((passage.stage.name, passage.part), [])
            links.append(Backlink(mark, url, f"Quoted in {title}"))
            studies.add(passage.trial.study.name)
            alike = evidence.also
            sets = [alike, evidence.chosen and evidence.chosen.trials]
        elif isinstance(evidence, WholeTrial | TrialLink):
            self.trials.setdefault(evidence.trial.id, CitedTrial()).citers.setdefault(page, (url, title))
            studies.add(evidence.trial.study.name)
        elif isinstance(evidence, Chart):
            sets = [point.figure.trials for point in evidence.points]
        for trials in sets:
            if isinstance(trials, TrialSet):
                most = _ROWS_ALIKE if trials is alike else _MOST_ROWS
                rows = max(_FEWEST_ROWS, min(most, _ROWS_FOR_A_TABLE // among))
                known = self.sets.setdefault(trials.key, CitedSet(trials, rows))
                known.rows = max(known.rows, rows)
                known.citers.setdefault(page, (url, title))
                studies.update(trial.study.name for group in trials.groups for trial in group.trials)
        return studies
