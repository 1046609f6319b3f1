"""Reads any text by its quotation marks and paragraphs: reStructuredText, AsciiDoc, Org or plain text."""

import re
from pathlib import Path

from onrecord.verify.writeups import markdown
from onrecord.verify.writeups.documents import Document, Includes, text_in

_DEEP_INDENT = re.compile(r"^(?: {4}|\t)[ \t]*(?=[^\s>])", re.M)
_BLOCK = re.compile(
    r"(?:^[ \t]+[^\s>].*\n\n?(?=[ \t]+[^\s>]))+|^(?:#\+begin_quote|____)\n(?s:.*?)^(?:#\+end_quote|____)$",
    re.M | re.I,
)
_UNDERLINE = re.compile(r"""^([~`^"'+#])\1{3,}$""", re.M)
_ORG_ITALICS = re.compile(r"(?<![\w/:])/(\w[^/]{0,200}?)(?<=\S)/(?![\w/])")
_INCLUDE = re.compile(r"""^[ \t]*(?:\.\. include::|include::|#\+include:)[ \t]*"?([^\s"\[<]+)""", re.M | re.I)


def documents(path: Path) -> list[Document]:
    includes, found = Includes(path), [Document(path, text_in(path))]
    for document in found:
        # The paragraphs of one block are read as one, so that an omission between them is seen.
        prose = _BLOCK.sub(lambda block: block[0].replace("\n\n", " \n"), document.text)
        # Markdown would take an indented paragraph for code. It does not take a no-break space for an indent.
        prose = _DEEP_INDENT.sub(lambda indent: "\xa0" * len(indent[0]), prose)
        prose = _UNDERLINE.sub(lambda line: "=" * len(line[0]), prose)  # which Markdown knows
        if path.suffix.lower() == ".org":
            prose = _ORG_ITALICS.sub(r"*\1*", prose)
        document.found = markdown.spans_in(prose)
        for line in _INCLUDE.finditer(prose):
            if included := includes.follow(document, line.start(), line[1], [document.path.parent / line[1]]):
                found.append(included)
    return found
