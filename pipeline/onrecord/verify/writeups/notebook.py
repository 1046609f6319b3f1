"""Reads a Jupyter notebook, but for its outputs. Lines are those of the notebook's own file."""

import json
import re
from pathlib import Path

from onrecord.base.errors import UserError
from onrecord.text.words import Span
from onrecord.verify.writeups import markdown
from onrecord.verify.writeups.documents import Document, text_in
from onrecord.verify.writeups.outline import blanked
from onrecord.verify.writeups.unmarked import in_skipped

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"(\s*:)?')
_CHARACTER = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|.")


def documents(path: Path) -> list[Document]:
    document = Document(path, text_in(path))
    text = ""
    origins: list[Span] = []
    code: list[Span] = []
    for is_markdown, cell in _cells(document):
        opening = len(text)
        for start, end in cell:
            text += json.loads(document.text[start:end])
            origins += [found.span() for found in _CHARACTER.finditer(document.text, start + 1, end - 1)]
        if not is_markdown:
            code.append((opening, len(text)))
        # The cells are read as one text, so that a heading or a lead-in carries over to the next. The rule
        # between them ends a list or a blockquote.
        text += "\n\n<!---->\n\n"
        origins += [(cell[-1][1], cell[-1][1])] * (len(text) - len(origins))
    found = markdown.spans_in(blanked(text.replace("\r\n", " \n"), code))
    found.quoted += (span for stretch in code for span in in_skipped(text, *stretch).quoted)
    document.add(found, lambda start, end: (origins[start][0], origins[max(start, end - 1)][1]))
    return [document]


def _cells(document: Document) -> list[tuple[bool, list[Span]]]:
    """Whether each cell is Markdown, and where the strings of its source stand in the file."""
    try:
        notebook = json.loads(document.text)
    except json.JSONDecodeError as error:
        raise UserError(
            f"this notebook is not valid JSON: {error.msg}.", document.path, error.lineno
        ) from None
    # The same notebook, with each string value replaced by its offsets.
    places = json.loads(_STRING.sub(lambda found: found[0] if found[1] else _place(found), document.text))
    try:
        cells = []
        for cell, place in zip(notebook["cells"], places["cells"], strict=True):
            if cell.get("source"):
                lines = place["source"] if isinstance(cell["source"], list) else [place["source"]]
                cells.append(
                    (cell["cell_type"] == "markdown", [(line["start"], line["end"]) for line in lines])
                )
        return cells
    except (KeyError, TypeError, AttributeError):
        raise UserError(
            "this is not a notebook in format 4, with a list of cells. Open it in Jupyter and save it again.",
            document.path,
        ) from None


def _place(string: re.Match[str]) -> str:
    return f'{{"start": {string.start()}, "end": {string.end()}}}'
