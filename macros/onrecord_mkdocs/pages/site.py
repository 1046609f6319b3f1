"""The records' part of the site. Its pages use a shell of their own: small, and the same under any theme."""

import functools
from collections.abc import Iterator, Mapping

from onrecord.base.errors import Problem
from onrecord.base.jsonio import Json, dumps, map_strings
from onrecord.publish.records import MaskedRecords
from onrecord.publish.view import StudyView
from onrecord.verify.checker import Checker
from onrecord.verify.report import report
from onrecord_mkdocs.browser.data import script
from onrecord_mkdocs.pages.backlinks import Backlinks
from onrecord_mkdocs.pages.cited import CITED
from onrecord_mkdocs.pages.escaping import to_bytes
from onrecord_mkdocs.pages.ledger import LedgerRenderer
from onrecord_mkdocs.pages.markup import SETS, render
from onrecord_mkdocs.pages.processes import helpers_for
from onrecord_mkdocs.pages.rebuilding import PageDownloads
from onrecord_mkdocs.pages.setpage import SetPage
from onrecord_mkdocs.pages.studydata import ARCHIVE
from onrecord_mkdocs.pages.studysite import StudySite
from onrecord_mkdocs.pages.writing import FileGroup, SiteWriter

# GitHub Pages allows 1 GB. A trial's text is published about three times, and its page adds some more.
_COMPACT_ABOVE, _COPIES, _PAGE_BYTES = 800 * 10**6, 3, 4000
_UNCHECKED = ("opted_out", "callouts", "pictures")  # what a page's report has besides its items
_SETS = SETS.removeprefix("records/")
_OWN_PAGES = (
    "records/index.html",
    "records/verification.html",
    "records/verification.json",
    "records/studies.js",
)


def _is_compact(studies: Mapping[str, StudyView], setting: str) -> bool:
    size = sum(
        _COPIES * sum(f.size for f in s.journal_files) + _PAGE_BYTES * len(s.trials) for s in studies.values()
    )
    return setting == "true" or (setting == "auto" and size > _COMPACT_ABOVE)


def will_exist(studies: Mapping[str, StudyView], path: str) -> bool:
    """Whether a link to this address will lead somewhere."""
    _, name, page = [*path.split("/", 2), "", ""][:3]
    study = studies.get(name)
    pages = ("index.html", "browse.html", "compare.html", "list-1.html", ARCHIVE)
    return path in _OWN_PAGES or (
        study is not None
        and (page in pages or (page[20:] in (".html", ".json") and page[:20] in study.by_id))
    )


class RecordsSite:
    """All the files under records/. Make it once the pages are filled, since that decides what is cited."""

    def __init__(
        self, checker: Checker, problems: list[Problem], site_name: str, evidence: LedgerRenderer
    ) -> None:
        self._checker, self._problems, self._site_name = checker, problems, site_name
        self._links, self._cited = Backlinks.of(checker, evidence.anchored), evidence.cited
        for writeup in checker.writeups:
            for tie in filter(None, (number.tie for number in writeup.numbers)):
                for trials in self._cited.sets(tie):
                    self._links.note_tied(trials, writeup)
        self.downloads: PageDownloads | None = None  # set once the pages have passed
        # All whose rules the last search must apply.
        self.masked: list[StudyView | MaskedRecords] = [*checker.views.values(), self._cited.masking]
        compact = _is_compact(checker.views, checker.settings.compact)
        self._studies = {
            name: StudySite(study, checker.study_tables(name), site_name, self._links, evidence, compact)
            for name, study in checker.views.items()
            if not any(
                problem.is_error and problem.file.startswith(f"records/{name}/") for problem in problems
            )
        }

    def write(self, writer: SiteWriter) -> None:
        sites = self._studies.values()
        own = [(name.removeprefix("records/"), data) for name, data in self._own_files()]
        groups = [
            FileGroup(own, lambda: own),
            *(group for site in sites for group in site.overviews()),
            *map(self._set_group, self._links.sets),
            *map(self._cited_group, self._cited.pages),
            *(group for site in sites for group in site.chunks()),
        ]
        writer.write_all(groups, helpers_for(sum(len(site.study.trials) for site in sites)))
        if self.downloads:
            writer.write_all(self.downloads.groups(writer.home), 0)

    def file(self, path: str) -> bytes | None:
        """Makes one file, when a reader asks for it under `serve`."""
        _, name, rest = [*path.split("/", 2), "", ""][:3]
        key = rest.partition(".")[0]
        if path.startswith(f"{SETS}/") and key in self._links.sets:
            page = SetPage(self._links.sets[key], self._studies)
            return {f"{key}.html": page.html(self._site_name), f"{key}.js": page.script()}.get(rest)
        if path.startswith(f"{CITED}/") and key in self._cited.pages:
            return dict(self._cited.files(key, self._site_name)).get(f"{name}/{rest}")
        if self.downloads and (download := self.downloads.file(path)):
            return download
        if name in self._studies:
            return self._studies[name].file(rest)
        return dict(self._own_files()).get(path) if path in _OWN_PAGES else None

    def _own_files(self) -> Iterator[tuple[str, bytes]]:
        summary = report(self._checker, self._problems)
        summary.pop("results", None)  # it names files that no page cites
        for part in ("quotations", "numbers", "problems") if self._checker.results else ():
            summary[part] = map_strings(summary[part], self._cited.public)
        findings, others = self._pages_of(summary)
        files = sorted(self._cited.hashes.items())
        studies = [site.study for site in self._studies.values()]
        context = {"site_name": self._site_name, "root": "../", "study": None, "files": files}
        index, page, data, listing = _OWN_PAGES
        citers = self._links.writeups_of
        yield index, to_bytes(render("records.html", studies=studies, citers=citers, **context))
        yield (
            page,
            to_bytes(
                render("verification.html", report=summary, findings=findings, others=others, **context)
            ),
        )
        yield data, dumps(summary).encode()
        yield listing, script(dumps({"studies": [[s.name, s.design.title] for s in studies]}).encode())

    def _pages_of(self, summary: Json) -> tuple[list[Json], list[Json]]:
        """Gives the pages that have anything to report, each with its items: the findings, and the others.

        Where no page is named as findings, as on a site of one post, they all are.
        """
        pages = {page["file"]: {**page, "quotations": [], "numbers": []} for page in summary["pages"]}
        for part in ("quotations", "numbers"):
            for item in summary[part]:
                is_edit = item["status"] == "accepted" and "alteration" in item
                pages[item["page"]][part].append({**item, "status": "edited"} if is_edit else item)
        writeups, is_findings = self._checker.writeups, self._checker.settings.is_findings
        named = {writeup.source.file for writeup in writeups if is_findings(writeup.path, False)}
        homes = {writeup.source.file for writeup in writeups if writeup.path in ("index.md", "README.md")}
        findings: list[Json] = []
        others: list[Json] = []
        for file, page in pages.items():
            if page["quotations"] or page["numbers"] or any(page[key] for key in _UNCHECKED):
                (findings if not named or file in named | homes else others).append(page)
        return findings, others

    def _cited_group(self, key: str) -> FileGroup:
        return FileGroup((key, self._site_name), functools.partial(self._cited.files, key, self._site_name))

    def _set_group(self, key: str) -> FileGroup:
        cited = self._links.sets[key]
        page = SetPage(cited, self._studies)
        data = page.script()  # it holds all that the page says of the set itself
        states = [site.study.state for site in self._studies.values()]
        return FileGroup(
            (key, data, cited.rows, cited.citers, states, self._site_name),
            lambda: [
                (f"{_SETS}/{key}.html", page.html(self._site_name)),
                (f"{_SETS}/{key}.js", data),
            ],
        )
