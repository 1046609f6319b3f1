"""Finds the quotations and numbers of a write-up. There is one module for each type of file.

Such a module has a line in FINDERS, and a function `find(text: str) -> Found` or, where a file can read in
others, `documents(path: Path) -> list[Document]`. What all types of file share is in `marks` (paired
quotation marks), `turns` (speakers' labels in a block), `results` (which numerals are results) and
`sentences`.
"""

from __future__ import annotations

import importlib
from pathlib import Path
from types import ModuleType

from onrecord.base.errors import Problem, Severity, UserError, display_path, listed
from onrecord.verify.writeups.documents import Document, text_in

MARKDOWN = (".md", ".markdown", ".mdown", ".mkdn", ".mkd", ".txt")
# By the file's suffix, the module in this package that reads it.
FINDERS = {
    **dict.fromkeys(MARKDOWN, "markdown"),
    **dict.fromkeys((".tex", ".ltx", ".latex"), "latex"),
    **dict.fromkeys((".qmd", ".rmd"), "quarto"),
    ".ipynb": "notebook",
}
_UNREADABLE = (".rst", ".adoc", ".org", ".mdx", ".typ", ".rnw", ".docx", ".odt")


def finder_for(path: Path) -> ModuleType:
    suffix = path.suffix.lower()
    if suffix not in FINDERS:
        raise UserError(
            f"this is not a write-up that can be checked. Its name must end in {listed(FINDERS, 20)}. "
            "A file of runs goes after --against.",
            path,
        )
    return importlib.import_module(f"{__name__}.{FINDERS[suffix]}")


def unchecked(path: Path) -> Problem | None:
    """A warning for a file among a site's pages that is a write-up, but that a build only copies."""
    suffix = path.suffix.lower()
    if suffix in FINDERS and suffix not in MARKDOWN:
        remedy = f"Check it with `onrecord check {display_path(path)}`."
    elif suffix in _UNREADABLE:
        remedy = "To check it, convert it to Markdown."
    else:
        return None
    message = f"this write-up is unchecked, because a build reads only Markdown. {remedy}"
    return Problem(display_path(path), 1, message, Severity.WARNING, advice=True)


def documents_of(path: Path) -> list[Document]:
    """A write-up, and then each file that it reads in."""
    module = finder_for(path)
    if hasattr(module, "documents"):
        return list(module.documents(path))
    text = text_in(path)
    return [Document(path, text, module.find(text))]
