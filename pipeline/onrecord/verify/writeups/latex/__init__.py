"""Reads LaTeX. Each file is set down as it prints, with the author's own macros expanded."""

import os
import re
from pathlib import Path

from onrecord.verify.writeups.documents import Document, Includes, text_in
from onrecord.verify.writeups.latex.definitions import Definitions
from onrecord.verify.writeups.latex.typesetting import Typesetter
from onrecord.verify.writeups.transcribing import find_in
from onrecord.verify.writeups.unmarked import in_skipped

_BODY = re.compile(r"^[^%\n]*\\begin\s*\{document\}", re.M)


def documents(path: Path) -> list[Document]:
    paper = _Paper(path)
    for document, parsable in paper.files:
        typesetter = Typesetter(document, paper.definitions)
        typesetter.typeset(parsable)
        find_in(document, typesetter.units, typesetter.pictures)
    files = [document for document, _ in paper.files] + paper.listings
    return sorted(files, key=lambda document: document.path != path)


class _Paper:
    """Reads all of a paper's files before any is typeset, since one may use a macro that another defines."""

    def __init__(self, main: Path) -> None:
        self._main, self._includes = main, Includes(main)
        self.definitions = Definitions()
        self.files: list[tuple[Document, str]] = []  # each with the text to parse
        self.listings: list[Document] = []
        self._read(Document(main, text_in(main)), in_preamble=False)

    def _read(self, document: Document, in_preamble: bool) -> None:
        opening = _BODY.search(document.text)

        def on_input(name: str, at: int, is_listing: bool) -> None:
            before_body = in_preamble or bool(opening and at < opening.end())
            # TeX looks where it is run: beside the main file, or above it if a chapter is checked alone.
            folders = (self._main.parent, document.path.parent, self._main.absolute().parent.parent)
            paths = [folder / file for folder in folders for file in (f"{name}.tex", name)]
            if before_body and not any(map(os.path.isfile, paths)):
                return  # the preamble also reads files that come with TeX
            if (included := self._includes.follow(document, at, name, paths)) and is_listing:
                included.found = in_skipped(included.text, 0, len(included.text))
                self.listings.append(included)
            elif included:
                self._read(included, before_body)

        self.files.append((document, self.definitions.read(document, on_input)))
