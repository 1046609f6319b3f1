"""A page as Markdown. The author's own text stays as typed, and each piece of evidence is written into it."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple
from urllib.parse import quote

from onrecord.evidence.kinds import PLACEHOLDER
from onrecord.text.words import applied
from onrecord_mkdocs.render.tree import BLOCKS, Element, blocks_in, to_html

# Dialects differ in what a backslash escapes, but all read a character reference as text.
_SIGNS = re.compile(
    r"""[\\`*\[\]<>&|{}~^$\#@] | (?<![^\W_])_ | _(?![^\W_]) | !$ | :(?=//|\w+:) | (?<=www)\. | ([=+])(?=\1)
      | ^[-+=:!?](?![^\W\d]) | (?<=^\d)[.)](?!\d) | (?<=^\d\d)[.)](?!\d) | (?<=^\d\d\d)[.)](?!\d)""",
    re.VERBOSE,
)
_NAMED = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_CODE = r"^[ \t]*(?P<fence>`{3,}|~{3,}).*?^[ \t]*(?P=fence)|(?P<ticks>`+)(?:(?!\n\n).)+?(?P=ticks)"
_ADDRESS = re.compile(
    rf"""{_CODE}|(?P<before>\]\([ \t]*|^[ ]{{0,3}}\[[^\]^\n]+\]:[ \t]*|\b(?:href|src)=["'])"""
    r"""(?P<address><[^<>\n]+>|[^\s()"'<>]+)""",
    re.M | re.DOTALL,
)
_CODE_OR_LINK = re.compile(rf"{_CODE}|\[[^\[\]]*\]\([^()]*\)|<[A-Za-z][^<>]*>", re.M | re.DOTALL)
_LINE_MARKERS = re.compile(r"(?:[ \t]|[-*+:][ \t]|\d+[.)][ \t]|>)*")
_IN_HTML = re.compile(
    r"[ \t]*</?(?:div|p|table|t[rdh]|li|d[dt]|figure|figcaption|summary)\b(?![^>]*markdown)"
)


class Link(NamedTuple):
    typed: str
    url: str
    anchor: str


def markdown_text(text: str) -> str:
    text = re.sub(r"[ \t\r\n]+", " ", text)
    words = text.lstrip(" ")
    return text[: len(text) - len(words)] + _SIGNS.sub(lambda s: _NAMED.get(s[0], f"&#{ord(s[0])};"), words)


def with_absolute_links(page: str, absolute: Callable[[str], str]) -> str:
    """Rewrites the addresses of the author's own links and images, outside code."""

    def rewritten(found: re.Match[str]) -> str:
        if not found["address"]:
            return found[0]
        return found["before"] + _address(absolute(found["address"].strip("<>")))

    return _ADDRESS.sub(rewritten, page)


def with_links(page: str, links: Sequence[Link], anchors: bool) -> str:
    """Words in code, in a link or across paragraphs cannot be made a link, and stay as they are."""
    closed = [found.span() for found in _CODE_OR_LINK.finditer(page)]
    edits, done = [], 0
    for typed, url, anchor in links:
        start = page.find(typed, done)
        end = start + len(typed)
        crosses = any(a < end and start < b and not (start <= a and b <= end) for a, b in closed)
        if start < 0 or crosses or "\n\n" in typed or "](" in typed or typed.count("[") != typed.count("]"):
            continue
        edits.append((start, end, _target(anchor) * anchors + f"[{typed}]({_address(url)})"))
        done = end
    return applied(page, edits)


def _target(anchor: str) -> str:
    return f'<span id="{anchor}"></span>'


def with_evidence(page: str, evidence: Callable[[re.Match[str]], Element], anchors: bool) -> str:
    """`anchors` keeps the targets to which the record pages link back."""

    def written(found: re.Match[str]) -> str:
        element = evidence(found)
        line = page[page.rfind("\n", 0, found.start()) + 1 : found.start()]
        if _IN_HTML.match(line):
            return to_html(element).replace("\n", " ")
        ids = [
            e.attributes["id"] for e in element.children if isinstance(e, Element) and "id" in e.attributes
        ]
        anchor = _target(ids[0]) if anchors and ids else ""
        if not any(element.find(*BLOCKS)):
            return anchor + _inline(element, " ").strip(" ")
        markers = _LINE_MARKERS.match(line)
        assert markers is not None
        lines = [anchor, ""] if anchor else []
        if line[markers.end() :].strip():
            lines = ["", "", *lines]
        lines += [*to_markdown(element).split("\n"), "", ""]
        return ("\n" + re.sub(r"[^>\t]", " ", markers[0])).join(lines)

    return PLACEHOLDER.sub(written, page)


def to_markdown(element: Element) -> str:
    return "\n\n".join(filter(None, map(_block, blocks_in(element))))


def _block(element: Element) -> str:
    if element.tag == "table":
        header, *rows = ([_inline(cell, " ").strip(" ") for cell in row] for row in element.rows())
        return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
    if element.tag == "blockquote":
        return "\n".join(f"> {line}" if line else ">" for line in to_markdown(element).split("\n"))
    if element.tag == "pre":
        return "\n".join(f"    {line}" for line in element.text.strip("\n").split("\n"))
    if any(element.find(*BLOCKS)):
        return to_markdown(element)
    lines = (line.strip(" ") for line in _inline(element, "\n").strip(" \n").split("\n"))
    return re.sub(r"(?:  \n){2,}", "\n\n", "  \n".join(lines))


def _inline(element: Element, line_break: str) -> str:
    inner = "".join(
        markdown_text(child) if isinstance(child, str) else _inline(child, line_break)
        for child in element.children
    )
    if element.tag == "br":
        return line_break
    if element.tag == "img":
        return f"![{markdown_text(element.attributes['alt'])}]({_address(element.attributes['src'])})"
    if element.tag == "a" and "href" in element.attributes:
        return f"[{inner}]({_address(element.attributes['href'])})"
    if element.tag == "q":
        return f"“{inner}”"
    if element.tag in ("strong", "b") and inner.strip():
        return f"**{inner.strip()}**"
    if element.tag == "mark":
        return f"<mark>{inner}</mark>"
    return inner


def _address(url: str) -> str:
    return quote(url, safe="%/:?#&=@+,;~!$*'")
