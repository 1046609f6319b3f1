"""A study's search index and its download, which take longest to make and depend on no write-up."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator

from onrecord.base.errors import RecordsError, UserError
from onrecord.base.project import Project
from onrecord.publish.view import StudyView
from onrecord_mkdocs.browser.packing import zipped
from onrecord_mkdocs.pages.processes import helpers_for
from onrecord_mkdocs.pages.reuse import HeadStart, head_start, is_kept
from onrecord_mkdocs.pages.writing import FileGroup, Files

ARCHIVE = "records.zip"
_PROJECT = {
    "mkdocs.yml": b"site_name: Records\nplugins: [search, macros, onrecord]\n",
    "docs/index.md": b"# Records\n",
}


def search_index(study: StudyView) -> Iterator[tuple[str, bytes]]:
    from onrecord_mkdocs.browser.search import search_files  # a build that keeps the index needs no NumPy

    return search_files(study)


def archive(study: StudyView) -> Iterable[bytes]:
    """A project of this study alone."""
    own = ((f"records/{study.name}/{name}", data) for name, data in study.download())
    return zipped(itertools.chain(_PROJECT.items(), own))


def within(study: StudyView, files: Files) -> Files:
    return ((f"{study.name}/{name}", content) for name, content in files)


def search_group(study: StudyView) -> FileGroup:
    return FileGroup(("search", study.text_state), lambda: within(study, search_index(study)))


def archive_group(study: StudyView) -> FileGroup:
    return FileGroup(("archive", study.download_state), lambda: within(study, [(ARCHIVE, archive(study))]))


@contextlib.contextmanager
def begun_early(project: Project, studies: Iterable[StudyView]) -> Iterator[HeadStart | None]:
    """Makes these files for large studies whose records have changed, while the pages are being checked."""
    with contextlib.ExitStack() as stack:
        early = None
        # The build meets any such fault again, and reports it in its place.
        with contextlib.suppress(OSError, UserError, RecordsError):
            large = (study for study in studies if helpers_for(len(study.trials)))
            changed = [study for study in large if not is_kept(project, search_group(study))]
            groups = list(map(search_group, changed))
            # What a masked download depends on is known only once every score is.
            groups += [archive_group(study) for study in changed if not study.masks]
            if groups:
                early = stack.enter_context(head_start(project, groups))
        yield early
