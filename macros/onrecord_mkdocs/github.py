"""A Markdown extension that renders pages as GitHub does, for posts that were written there.

It takes the place of Python-Markdown's own parsing, and hands it a finished tree, so that MkDocs still
rewrites links and makes the table of contents. As on GitHub, scripts, styles and frames are dropped.
"""

import functools
import html
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit
from xml.etree.ElementTree import Element, TreeBuilder

import nh3
from markdown import Extension, Markdown
from markdown.extensions.codehilite import CodeHilite
from markdown.preprocessors import Preprocessor
from markdown.treeprocessors import Treeprocessor
from markdown_it import MarkdownIt
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.gfm import gfm_plugin

from onrecord_mkdocs.render import tree

_TAGS = nh3.ALLOWED_TAGS | {"input", "section", "tfoot"}
_ATTRIBUTES = {
    **nh3.ALLOWED_ATTRIBUTES,
    "*": {"id", "class", "title", "lang", "dir", "align", "style"},
    "a": {"href", "name"},
    "details": {"open"},
    "input": {"type", "checked", "disabled"},
}
# The theme's classes for what the parser calls an alert, and for footnotes.
_CLASSES = {
    "markdown-alert-title": "admonition-title",
    "markdown-alert markdown-alert-": "admonition ",
    "footnotes": "footnote",
}


class GitHubMarkdown(Extension, Preprocessor):
    """Takes a page's text away from Python-Markdown's parser, and then gives it the tree of that text.

    The plugin sets `is_on_site`, which says whether a link on the present page leads to a file.
    """

    def __init__(self, is_on_site: Callable[[str], bool] = lambda link: True) -> None:
        super().__init__()
        self._tree = _Tree(is_on_site)

    def extendMarkdown(self, md: Markdown) -> None:
        md.preprocessors.register(self, "onrecord_github", 30.5)  # after the checker has read the page
        # After all that would read text as Markdown again, and before the table of contents.
        md.treeprocessors.register(self._tree, "onrecord_github", 5.5)

    def run(self, lines: list[str]) -> list[str]:
        self._tree.text = "\n".join(lines)
        return []


makeExtension = GitHubMarkdown


def to_tree(text: str) -> Element:
    """Renders Markdown as GitHub would. The tree's text has its ampersands escaped."""
    markup = nh3.clean(
        _parser().render(text),
        tags=_TAGS,
        attributes=_ATTRIBUTES,
        filter_style_properties={"text-align"},
        link_rel=None,
    )
    return _build(tree.parse(markup), TreeBuilder())


class _Tree(Treeprocessor):
    def __init__(self, is_on_site: Callable[[str], bool]) -> None:
        super().__init__()
        self.text, self._is_on_site = "", is_on_site

    def run(self, root: Element) -> None:
        page = to_tree(self.text)
        root.text, root[:] = page.text, page[:]
        for picture in list(root.iter("img")):
            address = picture.get("src", "")
            scheme, host, path, _, _ = urlsplit(address)
            if scheme or host or not self._is_on_site(path):
                # Showing it would make each reader's browser ask another host, or ask for nothing.
                picture.tag, picture.text = "a", html.escape(f"Picture: {picture.get('alt') or address}")
                picture.attrib = {"href": address}
        for link in root.iter("a"):
            scheme, host, path, _, _ = urlsplit(link.get("href", ""))
            if path and not (scheme or host or self._is_on_site(path)):
                link.tag, link.attrib = "span", {"title": f"{path} is not on this site"}
            for inner in link.iterfind(".//a") if link.tag == "a" else ():  # a badge within its own link
                inner.tag, inner.attrib = "span", {}


def _build(element: tree.Element, builder: TreeBuilder) -> Element:
    """Adds an element to a tree of the kind that Python-Markdown has."""
    attributes = element.attributes
    for theirs, ours in _CLASSES.items():
        if attributes.get("class", "").startswith(theirs):
            attributes["class"] = attributes["class"].replace(theirs, ours)
    if element.tag == "input":
        attributes |= {"type": "checkbox", "disabled": "", "aria-label": "Done"}
    builder.start(element.tag, attributes)
    for child in element.children:
        if isinstance(child, str):
            builder.data(child.replace("&", "&amp;"))
        else:
            _build(child, builder)
    return builder.end(element.tag)


@functools.cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").use(gfm_plugin).use(anchors_plugin, max_level=6)
    # Without spaces or digits beside the signs, "$5 and $6" is no formula.
    parser.use(
        dollarmath_plugin, allow_labels=False, allow_space=False, allow_digits=False, double_inline=True
    )
    for name in ("math_inline", "math_inline_double", "math_block", "fence"):
        parser.add_render_rule(name, _code_or_maths)
    return parser


def _code_or_maths(renderer: Any, tokens: list[Any], index: int, options: Any, env: Any) -> str:
    """Writes maths as pymdownx.arithmatex does, for findings.js to draw, and code as the theme colours it."""
    token = tokens[index]
    language = token.info.strip().partition(" ")[0]
    if token.type.startswith("math_inline"):
        opening, closing = (r"\(", r"\)") if token.type == "math_inline" else (r"\[", r"\]")
        return f'<span class="arithmatex">{opening}{html.escape(token.content.strip("`"))}{closing}</span>'
    if token.type == "math_block" or language == "math":
        return f'<div class="arithmatex">\\[{html.escape(token.content)}\\]</div>\n'
    code = CodeHilite(token.content, lang=language or "text", css_class="highlight", guess_lang=False)
    return code.hilite(shebang=False)
