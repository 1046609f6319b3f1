"""Reads Quarto and R Markdown. Both are Markdown, once the code that they run is set aside."""

import re
from pathlib import Path

from onrecord.verify.writeups import markdown
from onrecord.verify.writeups.documents import Document, Includes, text_in
from onrecord.verify.writeups.outline import blanked
from onrecord.verify.writeups.unmarked import in_skipped

_NOT_PROSE = re.compile(
    r"""\A---[ \t]*\n.*?\n(?:---|\.\.\.)[ \t]*$                             # front matter
      | ^[ \t]*(?P<fence>`{3,})[ \t]*\{(?P<chunk>[A-Za-z][^\n]*)\}[ \t]*$.*?^[ \t]*(?P=fence)`*[ \t]*$
      | ^[ \t]*(?P<shown>`{3,}|~{3,})[^\n`]*$.*?^[ \t]*(?P=shown)           # a plain fence, which stays
      | `(?:r|\{\w+\})[ ][^`]+`                                             # a value computed in a sentence
      | \{\{<\s*(?:include\s+["']?(?P<file>[^\n]+?)["']?\s*|[^\n]*?)>\}\}   # a shortcode
      | ^[ \t]*:{3,}[^\n]*                                                  # the edge of a div or a callout
      | \[(?:[^\[\]@\n]*[ ])?-?@[^\[\]]*\](?!\()                            # a citation
      | (?P<comment><!--.*?-->)
    """,
    re.VERBOSE | re.M | re.DOTALL,
)
_CHILDREN = re.compile(
    r"""(?:\bchild\s*=|^\#\|\s*child:)\s*(c\([^()]*\)|\[[^\]]*\]|"[^"]*"|[^\s,}]+)""", re.M
)
_ABSTRACT = re.compile(r"^abstract:[ ]*[|>]-?[ ]*\n((?:[ ].*\n|\n)+)", re.M)


def documents(path: Path) -> list[Document]:
    includes, found = Includes(path), [Document(path, text_in(path))]
    for document in found:
        text, skipped = document.text, []
        for part in _NOT_PROSE.finditer(text):
            if abstract := _ABSTRACT.search(text, *part.span()) if part[0].startswith("---") else None:
                skipped += [(0, abstract.start(1)), (abstract.end(), part.end())]
            elif not part["shown"] and not part["comment"]:
                skipped.append(part.span())
            for name in _included(part):
                # Quarto looks beside the main file. A leading slash means the project's folder, above it.
                folders = [path.parent, document.path.parent, *path.absolute().parents]
                files = [folder / name.lstrip("/") for folder in folders]
                if included := includes.follow(document, part.start(), name, files):
                    found.append(included)
        document.found = markdown.spans_in(blanked(text, skipped))
        for stretch in skipped:
            document.add(in_skipped(text, *stretch), lambda start, end: (start, end))
    return found


def _included(part: re.Match[str]) -> list[str]:
    if part["chunk"] and (children := _CHILDREN.search(part[0])):
        return re.findall(r"""[^\s,"'()\[\]][^,"'()\[\]]*""", children[1].removeprefix("c("))
    return [part["file"]] if part["file"] else []
