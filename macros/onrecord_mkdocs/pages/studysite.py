"""Every file that the site holds for one study."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
from markupsafe import Markup

from onrecord.base.jsonio import dumps
from onrecord.evidence.kinds import Grid
from onrecord.publish.view import StudyView
from onrecord_mkdocs.browser.data import chunk_size, data_file, table_of
from onrecord_mkdocs.browser.packing import zipped
from onrecord_mkdocs.pages.backlinks import Backlinks, CitedTrial
from onrecord_mkdocs.pages.conditions import Conditions
from onrecord_mkdocs.pages.escaping import encodable, to_bytes
from onrecord_mkdocs.pages.markup import render
from onrecord_mkdocs.pages.outcomes import Outcomes
from onrecord_mkdocs.pages.processes import helpers_for
from onrecord_mkdocs.pages.renderer import EvidenceRenderer
from onrecord_mkdocs.pages.studypage import study_context
from onrecord_mkdocs.pages.trialpage import TrialPages, article_of
from onrecord_mkdocs.pages.writing import FileGroup, Files

ARCHIVE = "records.zip"
_PROJECT = {
    "mkdocs.yml": b"site_name: Records\nplugins: [search, macros, onrecord]\n",
    "docs/index.md": b"# Records\n",
}
_LIST_PAGE, _LIST_OPENING = 500, 100


def early_groups(study: StudyView) -> list[FileGroup]:
    """Gives the slowest files of a large study that can be made while the pages are still being checked."""
    if not helpers_for(len(study.trials)):
        return []
    # What a masked download depends on is known only once every score is.
    return [_search_group(study)] if study.masks else [_search_group(study), _archive_group(study)]


def _search_group(study: StudyView) -> FileGroup:
    def make() -> Files:
        from onrecord_mkdocs.browser.wordindex import search_files  # which imports NumPy

        return search_files(study)

    names = "data/scopes.js", "data/words-", "data/pairs-"
    return FileGroup(f"{study.name}/", names, lambda: study.text_state, make)


def _archive_group(study: StudyView) -> FileGroup:
    """Gives the study's download, which is a project of that study alone."""

    def make() -> Files:
        own = {f"records/{study.name}/{name}": data for name, data in study.download()}
        yield ARCHIVE, zipped(_PROJECT | own)

    return FileGroup(f"{study.name}/", (ARCHIVE,), lambda: study.download_state, make)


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
        self._size = chunk_size(study)
        self._tables = [Markup(evidence.html(grid, "../../") if grid.rows else "") for grid in tables]
        gates = f"records/{study.name}/index.html#gates"
        for row in tables[1].rows:
            for cell in row:
                links.note(cell.content, gates, f"the gates of {study.name}")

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
            _search_group(self.study),
            _archive_group(self.study),
            self._group(("list-",), None, self._lists),
            self._group(("index.html",), (citers, self._tables), self._study_page),
            self._group(("browse.html", "compare.html", "data/index.js"), None, self._browser),
        ]

    def chunks(self) -> Iterator[FileGroup]:
        """Yields the files of each run of trials. They depend on a write-up only if it cites one of those."""
        for number, start in enumerate(range(0, len(self.study.trials), self._size)):
            ids = [trial.id for trial in self.study.trials[start : start + self._size]]
            cited = list(map(self._links.trials.get, ids))
            yield self._group(
                (f"data/trials-{number}.js", *ids), cited, functools.partial(self._chunk, number)
            )

    def _group(self, names: tuple[str, ...], basis: object, make: Callable[[], Files]) -> FileGroup:
        study = self.study
        return FileGroup(
            f"{study.name}/", names, lambda: (study.state, self._site_name, self._compact, basis), make
        )

    def _chunk(self, number: int) -> Files:
        start, held = number * self._size, {}
        for index, trial in enumerate(self.study.trials[start : start + self._size], start):
            cited, raw = self._links.trials.get(trial.id), self._pages.raw(index)
            if self._compact and cited is None:
                held[trial.id] = [self._pages.html(index, CitedTrial(), None), raw.decode()]
                html = render("stub.html", trial=trial, chunk=number)
            else:
                html = self._pages.html(index, cited or CitedTrial(), f"{trial.id}.json")
                held[trial.id] = [article_of(html)]
                yield f"{trial.id}.json", raw
            yield f"{trial.id}.html", to_bytes(html)
        yield data_file(f"trials-{number}", _encoded(held))

    def _browser(self) -> Files:
        yield data_file("index", dumps(table_of(self.study)).encode())
        for page in ("browse.html", "compare.html"):
            yield page, self._page(page)

    def _lists(self) -> Files:
        trials = self.study.trials
        count = max(1, -(-len(trials) // _LIST_PAGE))
        for number in range(1, count + 1):
            listed = trials[(number - 1) * _LIST_PAGE : number * _LIST_PAGE]
            rows = [(trial.id, self.outcomes.row(trial, (), "", _LIST_OPENING)) for trial in listed]
            yield f"list-{number}.html", self._page("list.html", rows=rows, number=number, count=count)

    def _study_page(self) -> Files:
        context, citers = study_context(self.study), self._links.writeups_of(self.study.name)
        plan, gates = self._tables
        page = self._page("study.html", **context, citers=citers, plan=plan, gates=gates, archive=ARCHIVE)
        yield "index.html", page

    def _page(self, template: str, **context: Any) -> bytes:
        return to_bytes(
            render(template, site_name=self._site_name, root="../../", study=self.study, **context)
        )


def _encoded(held: dict[str, list[str]]) -> bytes:
    try:
        return msgspec.json.encode(held)
    except UnicodeEncodeError:  # a lone surrogate in a factor or a label
        return msgspec.json.encode({trial: list(map(encodable, texts)) for trial, texts in held.items()})
