"""The site's HTML as plain elements, which need neither its styles nor its scripts."""

from __future__ import annotations

import html
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from html.parser import HTMLParser

from markdown_it.common.html_blocks import block_names

_VOID = frozenset(
    {"area", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
)
_RAW = ("script", "style")
BLOCKS = frozenset({*block_names, "pre"})
# What only works, or only shows, when a reader clicks.
_CONTROLS = frozenset({"or-gap-text", "or-backlinks", "or-came", "headerlink", "footnote-backref"})
_STORED_LINES = frozenset({"or-text", "or-raw"})
_ASIDES = frozenset({"or-tag", "or-note"})


@dataclass(eq=False)
class Element:
    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    children: list[Element | str] = field(default_factory=list)

    @property
    def classes(self) -> set[str]:
        return set(self.attributes.get("class", "").split())

    @property
    def text(self) -> str:
        return "".join(child if isinstance(child, str) else child.text for child in self.children)

    def find(self, *tags: str) -> Iterator[Element]:
        """The outermost elements within it that have one of these tags."""
        for child in self.children:
            if isinstance(child, Element):
                yield from [child] if child.tag in tags else child.find(*tags)

    def rows(self) -> list[list[Element]]:
        """A table's cells. One that spans several columns is followed by empty ones."""
        rows: list[list[Element]] = []
        for row in self.find("tr"):
            rows.append([])
            for cell in row.find("td", "th"):
                span = cell.attributes.get("colspan", "")
                rows[-1] += [cell, *(Element("td") for _ in range(int(span) - 1 if span.isdecimal() else 0))]
        width = max(map(len, rows), default=0)
        return [row + [Element("td")] * (width - len(row)) for row in rows if row]


class _Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.open = [Element("")]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        element = Element(tag, {name: value or "" for name, value in attrs})
        self.open[-1].children.append(element)
        if tag not in _VOID:
            self.open.append(element)

    def handle_endtag(self, tag: str) -> None:
        tags = [element.tag for element in reversed(self.open)]
        if tag in tags:
            del self.open[-1 - tags.index(tag) :]

    def handle_data(self, data: str) -> None:
        self.open[-1].children.append(data)


def parse(markup: str) -> Element:
    parser = _Parser()
    parser.feed(markup)
    parser.close()
    return parser.open[0]


@dataclass(frozen=True)
class Simplifier:
    link: Callable[[str], str]  # makes an address absolute
    image: Callable[[str], str]  # gives the file of an author's own image
    chart: Callable[[str], str]  # gives the image file of the chart with this anchor

    def simplify(self, element: Element, anchor: str = "", in_evidence: bool = False) -> Element:
        classes = element.classes
        in_evidence = in_evidence or any(name.startswith("or-") for name in classes)
        anchor = element.attributes.get("id", anchor) if element.tag == "figure" else anchor
        if "or-charts" in classes:
            words = "A chart of the table below"
            return Element("p", {}, [Element("img", {"src": self.chart(anchor), "alt": words})])
        plain = Element(element.tag, dict(element.attributes))
        for child in element.children:
            if isinstance(child, str):
                plain.children.append(child)
            elif not _is_control(child, element, in_evidence):
                plain.children.append(self.simplify(child, anchor, in_evidence))
        if "or-words" in classes:  # a quotation's caption has the same link
            return Element("span", {}, plain.children)
        if "href" in plain.attributes:
            plain.attributes["href"] = self.link(plain.attributes["href"])
        if "src" in plain.attributes:
            plain.attributes["src"] = (self.image if element.tag == "img" else self.link)(
                plain.attributes["src"]
            )
        if in_evidence:
            _unstyle(plain)
        return plain


def _is_control(element: Element, parent: Element, in_evidence: bool) -> bool:
    if element.classes & _CONTROLS or (element.tag == "summary" and "or-data" in parent.classes):
        return True
    if parent.tag == "summary" and "or-speaker" in parent.classes and element.tag in ("small", "span"):
        return True  # the preview of a folded message
    return in_evidence and (element.tag in ("input", "button", "svg") or "hidden" in element.attributes)


def _unstyle(element: Element) -> None:
    """Says with tags and signs what the site's styles said."""
    classes = element.classes
    is_stored = element.tag == "blockquote" and not any(element.find(*BLOCKS))
    if classes & _STORED_LINES or is_stored:
        element.tag = "blockquote"
        _break_lines(element)
    elif classes & _ASIDES or (element.tag == "small" and element.text.strip()):
        if element.tag not in BLOCKS and not element.text.lstrip().startswith("("):
            element.children = ["(", *element.children, ")"]
    elif "or-agrees" in classes:
        element.children.append(" ✓")
    elif "or-speaker" in classes:
        element.tag, element.children = "p", [Element("strong", {}, element.children)]
    elif element.tag in ("details", "label") and "or-citation" not in classes:
        element.tag = "div" if element.tag == "details" else "span"
    kept = ("href", "id", "dir", "scope", "colspan", "src", "alt")
    element.attributes = {name: value for name, value in element.attributes.items() if name in kept}


def _break_lines(element: Element) -> None:
    """Stored text keeps its lines, and their indentation."""
    children: list[Element | str] = []
    for child in element.children:
        if isinstance(child, Element):
            _break_lines(child)
            children.append(child)
            continue
        first, *rest = re.split(r"\r\n?|\n", child)
        children.append(first)
        for line in rest:
            words = line.expandtabs(4).lstrip(" ")
            children += [Element("br"), "\xa0" * (len(line.expandtabs(4)) - len(words)) + words]
    element.children = children


def to_html(element: Element) -> str:
    inner = "".join(
        to_html(child) if isinstance(child, Element) else child if element.tag in _RAW else _as_html(child)
        for child in element.children
    )
    if not element.tag:
        return inner
    attributes = "".join(f' {name}="{html.escape(value)}"' for name, value in element.attributes.items())
    return f"<{element.tag}{attributes}>" + ("" if element.tag in _VOID else f"{inner}</{element.tag}>")


def _as_html(text: str) -> str:
    """A blog may run its templates over what is pasted in, so braces are escaped too."""
    return html.escape(text, quote=False).replace("{", "&#123;")


def blocks_in(element: Element) -> Iterator[Element]:
    """Its children as blocks. Each run of text and inline elements between two blocks is a paragraph."""
    run = Element("p")
    for child in [*element.children, Element("div")]:
        if isinstance(child, Element) and child.tag in BLOCKS:
            if run.text.strip() or any(run.find("img")):
                yield run
            run = Element("p")
            if child.children or child.tag == "hr":
                yield child
        else:
            run.children.append(child)
