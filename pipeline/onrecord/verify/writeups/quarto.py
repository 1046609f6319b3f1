"""Quarto and R Markdown. Both are Markdown, once the code that they run is set aside."""

from __future__ import annotations

import re
from pathlib import Path

from onrecord.verify.writeups import markdown
from onrecord.verify.writeups.documents import Document, text_in

_NOT_PROSE = re.compile(
    r"""\A---[ \t]*\n.*?\n(?:---|\.\.\.)[ \t]*$                             # front matter
      | ^[ \t]*(?P<fence>`{3,})[ \t]*\{(?P<chunk>[A-Za-z][^\n]*)\}[ \t]*$.*?^[ \t]*(?P=fence)`*[ \t]*$
      | ^[ \t]*(?P<shown>`{3,}|~{3,})[^\n`]*$.*?^[ \t]*(?P=shown)           # a plain fence, which stays
      | `(?:r|\{\w+\})[ ][^`]+`                                             # a value computed in a sentence
      | \{\{<\s*(?:include\s+["']?(?P<file>[^\n]+?)["']?\s*|[^\n]*?)>\}\}   # a shortcode
      | ^[ \t]*:{3,}[^\n]*                                                  # the edge of a div or a callout
      | \[-?@[^\[\]]*\]                                                     # a citation
    """,
    re.VERBOSE | re.M | re.DOTALL,
)
_CHILD = re.compile(r"""(?:\bchild\s*=\s*["']|^\#\|\s*child:\s*["']?)([^"'\n]+)""", re.M)


def documents(path: Path) -> list[Document]:
    found = {path.resolve(): Document(path, text_in(path))}
    pending = list(found.values())
    for document in pending:
        document.found = markdown.find(prose_of(document.text))
        for at, name in _included(document.text):
            # Quarto looks beside the main file. A leading slash means the project's folder, above it.
            folders = [path.parent, document.path.parent, *path.absolute().parents]
            file = next((each for f in folders if (each := f / name.lstrip("/")).is_file()), None)
            if file is None:
                document.lacks(at, name)
            elif file.resolve() not in found and file.suffix.lower() in (".qmd", ".rmd", ".md"):
                found[file.resolve()] = Document(file, text_in(file))
                pending.append(found[file.resolve()])
    return pending


def prose_of(text: str) -> str:
    """It keeps every offset and every line."""
    return _NOT_PROSE.sub(lambda found: found[0] if found["shown"] else re.sub(r"[^\n]", " ", found[0]), text)


def _included(text: str) -> list[tuple[int, str]]:
    names = []
    for found in _NOT_PROSE.finditer(text):
        if found["file"]:
            names.append((found.start(), found["file"]))
        elif found["chunk"] and (child := _CHILD.search(found[0])):
            names.append((found.start(), child[1].strip()))
    return names
