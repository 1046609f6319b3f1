"""The records' part of the site. Its pages use a shell of their own: small, and the same under any theme."""

import functools
from collections.abc import Collection, Mapping
from pathlib import Path

from onrecord.base.cache import Cache
from onrecord.base.errors import Problem
from onrecord.base.jsonio import Json, dumps, map_strings
from onrecord.evidence.kinds import Text
from onrecord.publish.leaks import LeakSearch
from onrecord.publish.view import StudyView
from onrecord.verify.checker import Checker
from onrecord.verify.report import report
from onrecord_mkdocs.browser.data import script
from onrecord_mkdocs.browser.packing import unpacked
from onrecord_mkdocs.pages.backlinks import Backlinks
from onrecord_mkdocs.pages.escaping import to_bytes
from onrecord_mkdocs.pages.leaks import leaks_in_site
from onrecord_mkdocs.pages.markup import render
from onrecord_mkdocs.pages.processes import helpers_for
from onrecord_mkdocs.pages.rebuilding import PageDownloads
from onrecord_mkdocs.pages.renderer import EvidenceRenderer
from onrecord_mkdocs.pages.setpage import SetPage
from onrecord_mkdocs.pages.studysite import ARCHIVE, StudySite
from onrecord_mkdocs.pages.writing import FileGroup, Files, RecordsWriter

# GitHub Pages allows 1 GB. A trial's text is published about three times, and its page adds some more.
_COMPACT_ABOVE, _COPIES, _PAGE_BYTES = 800 * 10**6, 3, 4000
_UNCHECKED = ("opted_out", "callouts", "pictures")  # what a page's report has besides its items
_OWN_PAGES = "index.html", "verification.html", "verification.json", "studies.js"
_MOST_KEPT = 256  # groups of files, under `serve`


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
    return path.removeprefix("records/") in _OWN_PAGES or (
        study is not None
        and (page in pages or (page[20:] in (".html", ".json") and page[:20] in study.by_id))
    )


class RecordsSite:
    """All the files under records/. Make it once the pages are filled, since that decides what is cited."""

    def __init__(
        self, checker: Checker, problems: list[Problem], site_name: str, evidence: EvidenceRenderer
    ) -> None:
        self._checker, self._problems, self._site_name = checker, problems, site_name
        self._links, self._cited = Backlinks.of(checker, evidence.anchored), evidence.cited
        for writeup in checker.writeups:
            for tie in filter(None, (number.tie for number in writeup.numbers)):
                for trials in self._cited.sets(tie):
                    self._links.cite(Text(trials.value, trials), writeup, writeup.address)
        self.downloads: PageDownloads | None = None  # set once the pages have passed
        compact = _is_compact(checker.views, checker.settings.compact)
        self._studies = {
            name: StudySite(study, checker.study_tables(name), site_name, self._links, evidence, compact)
            for name, study in checker.views.items()
            if not any(
                problem.is_error and problem.file.startswith(f"records/{name}/") for problem in problems
            )
        }
        self._made = functools.lru_cache(_MOST_KEPT)(lambda group: dict(group.make()))

    def write(self, writer: RecordsWriter, site: Path) -> None:
        writer.write(self._groups, helpers_for(sum(len(own.study.trials) for own in self._studies.values())))
        if self.downloads:
            writer.write(self.downloads.groups(lambda name: (writer.records / name).read_bytes()))
        writer.move_to(site)

    def leaks(self, site: Path, skipped: Collection[str] = ()) -> list[Problem]:
        search = LeakSearch([*self._checker.views.values(), self._cited.masking], unpacked)
        cache = Cache(self._checker.library.project, "clean", search.state)
        return leaks_in_site(search, site, cache, skipped) if search.state else []

    def file(self, name: str) -> bytes:
        """Makes one file under records/, when a reader asks for it under `serve`."""
        for group in (*self._groups, *(self.downloads.groups(self.file) if self.downloads else ())):
            own = name.removeprefix(group.folder)
            if name.startswith(group.folder) and own.startswith(group.names) and own in self._made(group):
                return bytes(self._made(group)[own])
        raise FileNotFoundError(name)

    @functools.cached_property
    def _groups(self) -> list[FileGroup]:
        """Lists all but the pages' downloads. Those that take longest come first, so the work shares well."""
        sites, own = self._studies.values(), functools.cache(self._own_files)
        return [
            FileGroup("", _OWN_PAGES, own, own),
            *(group for site in sites for group in site.overviews()),
            *(SetPage(cited, self._studies, self._site_name).group() for cited in self._links.sets.values()),
            *self._cited.groups(self._site_name),
            *(group for site in sites for group in site.chunks()),
        ]

    def _own_files(self) -> Files:
        summary = report(self._checker, self._problems)
        summary.pop("results", None)  # it names files that no page cites
        for part in ("quotations", "numbers", "problems") if self._checker.results else ():
            summary[part] = map_strings(summary[part], self._cited.public)
        findings, others = self._pages_of(summary)
        files = sorted(self._cited.hashes.items())
        studies = [site.study for site in self._studies.values()]
        context = {"site_name": self._site_name, "root": "../", "study": None, "files": files}
        contents = (
            to_bytes(render("records.html", studies=studies, citers=self._links.writeups_of, **context)),
            to_bytes(
                render("verification.html", report=summary, findings=findings, others=others, **context)
            ),
            dumps(summary).encode(),
            script(dumps({"studies": [[study.name, study.design.title] for study in studies]}).encode()),
        )
        return list(zip(_OWN_PAGES, contents, strict=True))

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
