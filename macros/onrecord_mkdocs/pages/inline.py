"""Swaps each placeholder in a rendered page for the HTML of its evidence."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from markupsafe import Markup, escape

from onrecord.base.cache import Cache
from onrecord.evidence.kinds import PLACEHOLDER, Chart, Evidence, Grid, Quotation, WholeTrial
from onrecord.verify.checker import Checker
from onrecord.verify.writeup import Citation
from onrecord_mkdocs.pages.charts import drawings_of
from onrecord_mkdocs.pages.escaping import encodable
from onrecord_mkdocs.pages.markup import macros_of, span_id, trial_url
from onrecord_mkdocs.pages.quoting import pieces
from onrecord_mkdocs.pages.transcript import messages_html
from onrecord_mkdocs.pages.turns import turns_of

_TAG_OR_PLACEHOLDER = re.compile(
    rf"<!--.*?-->|<(/?)([A-Za-z][\w-]*)(?:\"[^\"]*\"|'[^']*'|[^<>\"'])*>|{PLACEHOLDER.pattern}",
    re.DOTALL | re.IGNORECASE,
)
_LINE_OPENS = re.compile(r"(?:^|\n|<(?:p|li|dd|div)\b[^<>]*>|onrecordx\d+x )[ \t]*\Z")
_LINE_CLOSES = re.compile(r"[ \t]*(?:\n|\Z|</(?:p|li|dd|div)>|onrecordx)")
_TEXT_ONLY = frozenset(
    {"a", "title", "script", "style", "textarea", "option", "button", "h1", "h2", "h3", "h4", "h5", "h6"}
)
_NUMBERED = {"table": "Table", "chart": "Figure"}
_BREAK = "<!--onrecord-->"


def quotation_url(quotation: Quotation) -> str:
    """Gives the address of a quotation's words on its trial's page, from the site's root."""
    passage = quotation.passage
    return f"{trial_url(passage.trial)}#{span_id(passage.stage.name, passage.part, quotation.match.spans)}"


class EvidenceRenderer:
    """Writes evidence as HTML. In its methods, `root` leads from the page to the site's root."""

    def __init__(self, charts: Cache) -> None:
        self._charts = charts
        self.anchored: set[Citation] = set()  # in a heading, a link or code, evidence is plain text instead

    def html(
        self, evidence: Evidence, root: str, anchor: str = "", block: bool = True, label: str = ""
    ) -> str:
        """Gives one piece of evidence, as a block or for a sentence. A `label` is such as "Table 2"."""
        extras: dict[str, Any] = {}
        if isinstance(evidence, Quotation):
            extras = {"pieces": pieces(evidence), "url": root + quotation_url(evidence), "block": block}
        elif isinstance(evidence, Chart):
            extras = {"drawings": drawings_of(evidence, root, anchor, self._charts), "label": label}
        elif isinstance(evidence, Grid):
            extras = {"label": label}
        elif isinstance(evidence, WholeTrial):
            extras = {"turns": turns_of(evidence.trial, {}), "messages": messages_html}
        elif evidence.kind == "external":
            extras = {"block": block}
        return self._written(evidence, root, anchor, **extras)

    def _written(self, evidence: Evidence, root: str, anchor: str, **extras: Any) -> str:
        """Calls the macro of evidence.html that is named after the evidence's kind."""
        name = {"claim": "number", "value": "number", "given": "text"}.get(evidence.kind, evidence.kind)

        def inner(held: Evidence, anchor: str = "", block: bool = False) -> Markup:
            return Markup(self.html(held, root, anchor, block))

        macro = getattr(macros_of("evidence.html"), name)
        return encodable(str(macro(evidence, root, anchor, inner, **extras)).strip())

    def _is_block(self, evidence: Evidence, alone: bool) -> bool:
        """Whether it stands as a block, given whether it is alone on its line."""
        return not evidence.inline or (alone and evidence.kind in ("quotation", "external"))

    def filled(self, markup: str, checker: Checker, root: str) -> str:
        """Gives a page's HTML with each placeholder swapped for its evidence."""
        if not PLACEHOLDER.search(markup):
            return markup
        open_tags: list[str] = []
        anchors: Counter[str] = Counter()
        numbered: Counter[str] = Counter()

        def plain(found: re.Match[str]) -> str:
            citation = checker.citation(found)
            return encodable(escape(citation.evidence.plain)) if citation else found[0]

        def swap(found: re.Match[str]) -> str:
            placeholder = PLACEHOLDER.fullmatch(found[0])
            if placeholder is None:
                _track(open_tags, found[1], (found[2] or "").lower())
                return PLACEHOLDER.sub(plain, found[0])
            citation = checker.citation(placeholder)
            if citation is None or _TEXT_ONLY.intersection(open_tags):
                return plain(placeholder)
            alone = _LINE_OPENS.search(
                markup[max(0, found.start() - 200) : found.start()]
            ) and _LINE_CLOSES.match(markup, found.end())
            block = self._is_block(citation.evidence, bool(alone))
            again = anchors[citation.anchor]  # a blockquote in a loop is printed more than once
            anchors[citation.anchor] += 1
            self.anchored.add(citation)
            anchor, label = f"{citation.anchor}-{again}" if again else citation.anchor, ""
            noun = _NUMBERED.get(citation.evidence.kind)
            if noun and not (isinstance(citation.evidence, Grid) and citation.evidence.folded):
                numbered[noun] += 1
                label = f"{noun} {numbered[noun]}"
            html = self.html(citation.evidence, root, anchor, block, label)
            return f"{_BREAK}</p>{html}<p>{_BREAK}" if block and "p" in open_tags else html

        swapped = _TAG_OR_PLACEHOLDER.sub(swap, markup)
        return re.sub(rf"<p>\s*(?:{_BREAK}\s*)+</p>|{_BREAK}", "", swapped)


def _track(open_tags: list[str], closing: str | None, name: str) -> None:
    if name == "p" or name in _TEXT_ONLY:
        change: Callable[[str], None] = open_tags.remove if closing else open_tags.append
        if not closing or name in open_tags:
            change(name)
