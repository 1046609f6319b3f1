"""LaTeX. A file is typeset as plain text and written as Markdown, so that it gets the same verdicts."""

from __future__ import annotations

import re
from pathlib import Path

from onrecord.verify.writeups.documents import Document, text_in
from onrecord.verify.writeups.latex.definitions import Definitions
from onrecord.verify.writeups.latex.transcribing import Transcript
from onrecord.verify.writeups.latex.typesetting import Typesetter

_BODY = re.compile(r"^[^%\n]*\\begin\s*\{document\}", re.M)


def documents(path: Path) -> list[Document]:
    paper = _Paper(path)
    paper.read(path, in_preamble=False)
    for document, parsable in paper.body:
        transcript = Transcript(Typesetter(document.text, paper.definitions).units(parsable))
        document.add(transcript.found(), transcript.text.in_file)
    return sorted((document for document, _ in paper.body), key=lambda document: document.path != path)


class _Paper:
    """All its files are read before any is typeset, since one may use a macro that another defines."""

    def __init__(self, main: Path) -> None:
        self._main, self._seen = main, set[Path]()
        self.definitions = Definitions()
        self.body: list[tuple[Document, str]] = []

    def read(self, path: Path, in_preamble: bool) -> None:
        self._seen.add(path.resolve())
        document = Document(path, text_in(path))
        opening = _BODY.search(document.text)

        def on_input(name: str, at: int) -> None:
            before_body = in_preamble or bool(opening and at < opening.end())
            file = self._find(name, path)
            if file is None and not before_body:  # the preamble also reads files that come with TeX
                document.lacks(at, name)
            elif file and file.resolve() not in self._seen:
                self.read(file, before_body)

        parsable = self.definitions.read(document.text, on_input)
        if not in_preamble:
            self.body.append((document, parsable))

    def _find(self, name: str, within: Path) -> Path | None:
        """TeX looks where it is run: beside the main file, or above it if a chapter is checked alone."""
        folders = (self._main.parent, within.parent, self._main.absolute().parent.parent)
        paths = (folder / each for folder in folders for each in (f"{name}.tex", name))
        return next((path for path in paths if path.is_file()), None)
