"""Every file that the site holds for one study."""

import functools
import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
from markupsafe import Markup

from onrecord.base.jsonio import dumps
from onrecord.evidence.kinds import Grid
from onrecord.publish.view import StudyView
from onrecord_mkdocs.browser.data import chunk_size, data_file, table_of
from onrecord_mkdocs.pages import studydata, writing
from onrecord_mkdocs.pages.backlinks import Backlinks, CitedTrial
from onrecord_mkdocs.pages.conditions import Conditions
from onrecord_mkdocs.pages.escaping import encodable, to_bytes
from onrecord_mkdocs.pages.inline import EvidenceRenderer
from onrecord_mkdocs.pages.markup import render
from onrecord_mkdocs.pages.outcomes import Outcomes
from onrecord_mkdocs.pages.studypage import study_context
from onrecord_mkdocs.pages.trialpage import TrialPages, article_of
from onrecord_mkdocs.pages.writing import FileGroup

Files = Iterator[tuple[str, bytes]]
_LIST_PAGE, _LIST_OPENING = 500, 100


class StudySite:
    """Makes one study's pages and data files."""

    def __init__(
        self,
        study: StudyView,
        tables: tuple[Grid, Grid],
        site_name: str,
        links: Backlinks,
        evidence: EvidenceRenderer,
        compact: bool,
    ) -> None:
        self.study, self._site_name, self._links, self._compact = study, site_name, links, compact
        self._evidence, self._size = evidence, chunk_size(study)
        self._plan, self._gates = tables
        for row in self._gates.rows:
            for cell in row:
                links.note(
                    cell.content, f"records/{study.name}/index.html#gates", f"the gates of {study.name}"
                )

    @functools.cached_property
    def _conditions(self) -> Conditions:
        return Conditions(self.study)

    @functools.cached_property
    def outcomes(self) -> Outcomes:
        return Outcomes(self.study, self._conditions)

    @functools.cached_property
    def _pages(self) -> TrialPages:
        return TrialPages(self.study, self._site_name, self.outcomes, self._conditions)

    @functools.cached_property
    def position(self) -> dict[str, int]:
        return {trial.id: index for index, trial in enumerate(self.study.trials)}

    def overviews(self) -> list[FileGroup]:
        """Lists the files about the study as a whole, starting with those that take longest."""
        citers = self._links.writeups_of(self.study.name)
        return [
            studydata.search_group(self.study),
            studydata.archive_group(self.study),
            self._group(("page", citers, self._tables), lambda: [("index.html", self._study_page())]),
            self._group("lists", self._lists),
            self._group("table", lambda: [self._table()]),
        ]

    def chunks(self) -> Iterator[FileGroup]:
        trials = self.study.trials
        for number, start in enumerate(range(0, len(trials), self._size)):
            cited = [self._links.trials.get(trial.id) for trial in trials[start : start + self._size]]
            yield self._group((number, cited), functools.partial(self._chunk, number))

    def _group(self, basis: object, make: Callable[[], writing.Files]) -> FileGroup:
        return FileGroup(
            (self.study.state, self._site_name, self._compact, basis),
            lambda: studydata.within(self.study, make()),
        )

    def file(self, name: str) -> bytes | None:
        """Makes one file, when a reader asks for it."""
        found = re.fullmatch(r"([0-9a-f]{20})\.(?:html|json)|data/trials-(\d+)\.js", name)
        if name == studydata.ARCHIVE:
            return b"".join(studydata.archive(self.study))
        if found and (found[2] or found[1] in self.position):
            number = int(found[2]) if found[2] else self.position[found[1]] // self._size
            return dict(self._chunk(number)).get(name)
        if name.startswith("data/") and name != "data/index.js":
            return self._kept_search_index.get(name)
        return self._kept_overviews.get(name)

    @functools.cached_property
    def _kept_search_index(self) -> dict[str, bytes]:
        return dict(studydata.search_index(self.study))

    @functools.cached_property
    def _kept_overviews(self) -> dict[str, bytes]:
        return dict([self._table(), *self._lists(), ("index.html", self._study_page())])

    def _chunk(self, number: int) -> Files:
        """Makes the files of a run of trials, which depend on a write-up only if it cites one of them."""
        trials, held = self.study.trials, {}
        for at in range(number * self._size, min(len(trials), (number + 1) * self._size)):
            trial = trials[at]
            cited = self._links.trials.get(trial.id)
            static = not self._compact or cited is not None
            html, raw = (
                self._pages.html(at, cited or CitedTrial(), f"{trial.id}.json" if static else None),
                self._pages.raw(at),
            )
            held[trial.id] = [article_of(html)] if static else [html, raw.decode()]
            if static:
                yield f"{trial.id}.json", raw
            yield (
                f"{trial.id}.html",
                to_bytes(html if static else render("stub.html", trial=trial, chunk=number)),
            )
        yield data_file(f"trials-{number}", _encoded(held))

    def _table(self) -> tuple[str, bytes]:
        return data_file("index", dumps(table_of(self.study)).encode())

    def _lists(self) -> Files:
        for page in ("browse.html", "compare.html"):
            yield page, self._page(page)
        trials = self.study.trials
        count = max(1, -(-len(trials) // _LIST_PAGE))
        for number in range(1, count + 1):
            listed = trials[(number - 1) * _LIST_PAGE : number * _LIST_PAGE]
            rows = [(trial.id, self.outcomes.row(trial, (), "", _LIST_OPENING)) for trial in listed]
            yield f"list-{number}.html", self._page("list.html", rows=rows, number=number, count=count)

    def _page(self, template: str, **context: Any) -> bytes:
        return to_bytes(
            render(template, site_name=self._site_name, root="../../", study=self.study, **context)
        )

    @functools.cached_property
    def _tables(self) -> dict[str, Markup]:
        grids = {"plan": self._plan, "gates": self._gates}
        return {
            name: Markup(self._evidence.html(grid, "../../") if grid.rows else "")
            for name, grid in grids.items()
        }

    def _study_page(self) -> bytes:
        return self._page(
            "study.html",
            **study_context(self.study),
            citers=self._links.writeups_of(self.study.name),
            **self._tables,
            archive=studydata.ARCHIVE,
        )


def _encoded(held: dict[str, list[str]]) -> bytes:
    try:
        return msgspec.json.encode(held)
    except UnicodeEncodeError:  # a lone surrogate in a factor or a label
        return msgspec.json.encode({trial: list(map(encodable, texts)) for trial, texts in held.items()})
