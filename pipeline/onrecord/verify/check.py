"""Reads write-ups that are no pages of a site, in a project or against some results."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2
import yaml

from onrecord.base.errors import Problem, UserError, relative
from onrecord.base.jsonio import Json
from onrecord.base.project import Project
from onrecord.results import Results
from onrecord.score.library import Library
from onrecord.verify.checker import Checker
from onrecord.verify.ledger import PlacedSpan, Source, WriteUp
from onrecord.verify.pages import MACRO_CALL
from onrecord.verify.settings import Settings
from onrecord.verify.writeups import MARKDOWN, documents_of, reader_of
from onrecord.verify.writeups.documents import Document, text_in
from onrecord.verify.writeups.unmarked import in_skipped

if TYPE_CHECKING:
    from onrecord.importers.options import Options

_FRONT_MATTER = re.compile(r"-{3}[ \t]*\n(.*?\n)(?:\.{3}|-{3})[ \t]*\n", re.DOTALL)


def check_with_pages(checker: Checker, files: Sequence[Path]) -> list[Problem]:
    """Concludes a project's check, once its pages are read. The named files need not be pages."""
    root = checker.library.project.root
    read = {(root / writeup.source.file).resolve() for writeup in checker.writeups}
    for path in dict.fromkeys(files):
        if path.resolve() not in read:
            _read_file(checker, path, lambda file: relative(file, root))
    checker.conclude()
    return checker.problems()


def check_against(
    files: Sequence[Path], against: Sequence[Path], options: Options | None = None
) -> tuple[Checker, list[Problem]]:
    """Checks files that belong to no project against some results. It runs none of their code."""
    library = Library(Project(Path.cwd()))
    checker = Checker(library, Settings(), jinja2.Environment(), results=Results(against), options=options)
    for path in dict.fromkeys(files):
        _read_file(checker, path, Path.as_posix)
    checker.conclude()
    return checker, checker.problems()


def require_write_ups(files: Sequence[Path]) -> None:
    for path in files:
        if not path.is_file():
            what = (
                "this is a folder. Name the write-ups in it." if path.is_dir() else "there is no such file."
            )
            raise UserError(what, path)
        reader_of(path)


def _read_file(checker: Checker, path: Path, name_of: Callable[[Path], str]) -> list[WriteUp]:
    """A file and those that it reads in, but for any that have been read already."""
    read = {writeup.source.file for writeup in checker.writeups}
    writeups = []
    if path.suffix.lower() not in MARKDOWN:
        writeups = [
            _read_document(checker, document, name_of(document.path))
            for document in documents_of(path)
            if name_of(document.path) not in read
        ]
    elif name_of(path) not in read:
        writeups = [_read_markdown(checker, text_in(path), name_of(path))]
    for writeup in writeups:
        writeup.on_site = False
    return writeups


def _read_markdown(checker: Checker, text: str, name: str) -> WriteUp:
    source, meta = without_front_matter(name, text)
    # Braces are only text in a file that calls none of our macros.
    macros_run = (
        checker.has_project and meta.get("render_macros") is not False and bool(MACRO_CALL.search(text))
    )
    page = checker.page(source, name, meta, macros_run)
    page.finish(page.render(page.text, meta) if macros_run else page.text)
    writeup = page.writeup
    if not writeup.opted_out:
        whole, front_matter = Source(name, text), in_skipped(text, 0, len(text) - len(source.text))
        writeup.spans += [PlacedSpan(span, whole.place(span.start), whole) for span in front_matter.quoted]
    return writeup


def _read_document(checker: Checker, document: Document, name: str) -> WriteUp:
    source = Source(name, document.text, where=None if document.editable else document.where)
    writeup = checker.read(source, document.found)
    for at, message in document.unread:
        writeup.report(source.place(at), message)
    return writeup


def without_front_matter(name: str, text: str) -> tuple[Source, Json]:
    meta = None
    if found := _FRONT_MATTER.match(text):
        with contextlib.suppress(yaml.YAMLError, ValueError, RecursionError):
            meta = yaml.safe_load(found[1])
    if found and isinstance(meta, dict):
        return Source(name, text[found.end() :], found[0].count("\n")), meta
    return Source(name, text), {}
