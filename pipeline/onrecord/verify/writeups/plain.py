"""Reads any text by its quotation marks and paragraphs: reStructuredText, AsciiDoc, Org or plain text."""

from __future__ import annotations

import re
from pathlib import Path

from onrecord.verify.writeups import markdown
from onrecord.verify.writeups.documents import Document, text_in

_DEEP_INDENT = re.compile(r"^(?: {4}|\t)[ \t]*(?=[^\s>])", re.M)
_UNDERLINE = re.compile(r"^(?:~{4,}|`{4,})$", re.M)
_ORG_ITALICS = re.compile(r"(?<![\w/:])/(\w[^/]{0,200}?)(?<=\S)/(?![\w/])")
_INCLUDE = re.compile(r"^[ \t]*(?:\.\. (?:literal)?include::|include::|#\+include:)", re.M | re.IGNORECASE)


def documents(path: Path) -> list[Document]:
    text = text_in(path)
    # Markdown would take an indented paragraph for code. It does not take a no-break space for an indent.
    prose = _DEEP_INDENT.sub(lambda indent: "\xa0" * len(indent[0]), text)
    prose = _UNDERLINE.sub(lambda line: "=" * len(line[0]), prose)  # it would open a fence
    if path.suffix.lower() == ".org":
        prose = _ORG_ITALICS.sub(r"*\1*", prose)
    message = "a file is read in here, and was not checked. Name it in the command too."
    unread = [(found.start(), message) for found in _INCLUDE.finditer(text)]
    return [Document(path, text, markdown.find(prose), unread)]
