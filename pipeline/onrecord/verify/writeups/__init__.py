"""Finds the quotations and typed numbers of a write-up, in whatever format it is written.

Each format has a module with a function `documents(path) -> list[Document]`, and a line in READERS.
`markdown` does the finding. Most other readers set down what their file prints (`printed`), which
`transcribing` then writes as Markdown, so that all formats get the same verdicts.
"""

import importlib
from pathlib import Path

from onrecord.base.errors import Problem, Severity, UserError, display_path
from onrecord.verify.writeups.documents import Document

MARKDOWN = (".md", ".markdown", ".mdown", ".mkdn", ".mkd")
# By the file's suffix, the module in this package that reads it. Any other text is read by `plain`.
READERS = {
    **dict.fromkeys((*MARKDOWN, ".mdx", ".txt", ".text", ".rst", ".adoc", ".asciidoc", ".org"), "plain"),
    **dict.fromkeys((".tex", ".ltx", ".latex"), "latex"),
    **dict.fromkeys((".qmd", ".rmd"), "quarto"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "webpage"),
    ".ipynb": "notebook",
    ".typ": "typst",
    ".docx": "word",
    ".pdf": "pdf",
}
_UNREADABLE = (".doc", ".odt", ".rtf", ".pages", ".epub", ".ppt", ".pptx", ".odp", ".key", ".gdoc")
_RESULTS = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".xlsx", ".parquet", ".yml", ".yaml", ".eval")


def is_writeup(path: Path) -> bool:
    """Whether a file's name says that it is a write-up, even one in a format that cannot be read."""
    return path.suffix.lower() in (*READERS, *_UNREADABLE)


def reader_of(path: Path) -> str:
    """The name of the module that reads a file. Refuses results, and formats that cannot be read."""
    suffix = path.suffix.lower()
    if suffix in READERS:
        return READERS[suffix]
    if suffix in _RESULTS:
        raise UserError("this is not a write-up. A file of results goes after --against.", path)
    with path.open("rb") as file:
        is_binary = b"\0" in file.read(4096)
    if is_binary or suffix in _UNREADABLE:
        raise UserError(
            f"a write-up in this format ({suffix or 'binary'}) cannot be read. "
            "Save it as Word (.docx), HTML, PDF or text, and check that.",
            path,
        )
    return "plain"


def documents_of(path: Path) -> list[Document]:
    """Reads a write-up, and then each file that it includes."""
    reader = importlib.import_module(f"{__name__}.{reader_of(path)}")
    try:
        documents: list[Document] = reader.documents(path)
    except RecursionError:
        raise UserError("this write-up is nested too deeply to read. Close what it opens.", path) from None
    if not documents[0].text.strip():
        raise UserError("this write-up holds no text, so there is nothing to check. Export it again.", path)
    return documents


def unchecked(path: Path) -> Problem | None:
    """A warning for a file among a site's pages that is a write-up, but that a build only copies.

    Text, HTML and PDF files get none, since there they are mostly attachments and figures.
    """
    if not is_writeup(path) or path.suffix.lower() in (*MARKDOWN, ".txt", ".html", ".htm", ".pdf"):
        return None
    message = (
        "this write-up is unchecked, because a build reads only Markdown. "
        f"Check it with `onrecord check {display_path(path)}`."
    )
    return Problem(display_path(path), 1, message, Severity.WARNING, advice=True)
