"""Shows a write-up's own quotations and numbers on its page, each as its verdict allows."""

import re
from collections.abc import Callable, Iterator

from markdown_it import MarkdownIt
from markupsafe import Markup

from onrecord.base.cache import Cache
from onrecord.evidence.kinds import Evidence, Quotation
from onrecord.verify.checker import Checker
from onrecord.verify.ledger import CheckStatus, LedgerEntry, Number, QuotationBlock
from onrecord.verify.writeup import Citation, WriteUp
from onrecord_mkdocs.pages.cited import CitedResults
from onrecord_mkdocs.pages.escaping import encodable
from onrecord_mkdocs.pages.inline import EvidenceRenderer, quotation_url
from onrecord_mkdocs.pages.markup import macros_of
from onrecord_mkdocs.pages.pagetext import CONTEXT, PageText, TypedWords
from onrecord_mkdocs.pages.quoting import original, pieces

# Why an item is not verified, in words that follow "Not verified:".
REASONS = {
    CheckStatus.DIFFERS: "it differs from the record",
    CheckStatus.MISATTRIBUTED: "it is credited to the wrong speaker",
    CheckStatus.NOT_FOUND: "it is in no record",
    CheckStatus.SHORT: "it is too short to judge",
    CheckStatus.TYPED: "it was typed by hand, and is tied to no value",
}
_SIGN = Markup("<sup>†</sup>")  # stands for words that are in a link of the author's, or in a formula
_FOOTNOTE_MARK = re.compile(r"\[\^[^\]\s]+\]")


class LedgerRenderer(EvidenceRenderer):
    """Also renders what authors typed themselves. The checker must have given its verdicts.

    With `for_author`, whatever is not verified becomes a link to its verdict, which `verdicts` names.
    """

    def __init__(self, charts: Cache, checker: Checker, for_author: bool = False) -> None:
        super().__init__(charts)
        self.cited = CitedResults(checker)
        self.link_to: Callable[[str], str] = str  # rewrites a link for the page that is being filled
        self.verdicts: dict[LedgerEntry | Number, str] = {}
        for writeup in checker.writeups if for_author else ():
            unverified = (item for item in _items(writeup) if item.status in REASONS)
            self.verdicts |= {item: f"verdict-{number}" for number, item in enumerate(unverified, 1)}
        entries = (entry for writeup in checker.writeups for entry in writeup.ledger)
        self._edited = {entry.quotation: entry for entry in entries if entry.alteration}
        self._macros = macros_of("turn.html")
        self._markdown = MarkdownIt("commonmark", {"html": False}).disable("image")
        self._markdown.normalizeLink = lambda url: self.link_to(url)  # type: ignore[method-assign]

    def html(
        self, evidence: Evidence, root: str, anchor: str = "", block: bool = True, label: str = ""
    ) -> str:
        if isinstance(evidence, Quotation) and evidence in self._edited:
            return self._quoted(self._edited[evidence], root, anchor, block)
        if not isinstance(evidence, QuotationBlock):
            return super().html(evidence, root, anchor, block, label)
        anchors = [anchor, *[""] * len(evidence.entries)]
        turns = (
            self._turn(entry, root, own, block) for entry, own in zip(evidence.entries, anchors, strict=False)
        )
        return encodable("\n".join(turns))

    def _is_block(self, evidence: Evidence, alone: bool) -> bool:
        if isinstance(evidence, QuotationBlock) and not any(entry.span for entry in evidence.entries):
            return alone  # it stands for a `quote` macro that failed
        return super()._is_block(evidence, alone)

    def _turn(self, entry: LedgerEntry, root: str, anchor: str, block: bool) -> str:
        figure = self._quoted(entry, root, anchor, block)
        if entry.span is None:
            return figure
        own = map(self._own_words, (entry.span.label, entry.span.comment, entry.span.attribution))
        return str(self._macros.turn(Markup(figure), *own)).strip()

    def _own_words(self, words: str) -> Markup:
        return Markup(self._markdown.renderInline(" ".join(_FOOTNOTE_MARK.sub("", words).split())))

    def _quoted(self, entry: LedgerEntry, root: str, anchor: str, block: bool) -> str:
        """Gives a blockquote or a macro's quotation: from its record if it holds, and otherwise as typed."""
        quotation = entry.evidence
        if quotation is None or not _opens_its_record(entry):
            if not block:
                return str(self._unlinked(Markup("<q>{}</q>").format(entry.text), entry, True))
            typed = Markup(self._markdown.render(entry.text)) if entry.span else entry.text
            verdict, why = self.verdicts.get(entry), REASONS.get(entry.status, "")
            return str(self._macros.unverified(entry, typed, why, anchor, verdict)).strip()
        shown = {
            "pieces": pieces(quotation, entry.text if entry.span else ""),
            "url": root + self._url(entry),
            "note": _original(entry),
        }
        if isinstance(quotation, Quotation):
            return self._written(quotation, root, anchor, block=block, **shown)
        speaker, source = self.cited.credit(quotation)
        return self._written(quotation, root, anchor, speaker=speaker, source=source, **shown)

    def _url(self, entry: LedgerEntry) -> str:
        if entry.quotation:
            return quotation_url(entry.quotation)
        assert entry.cited
        return self.cited.quotation_url(entry.cited)

    def linked(self, markup: str, writeup: WriteUp, root: str) -> str:
        """Links or marks the quotations and numbers in a page's sentences and tables. They stay as typed."""
        items = [item for item in _items(writeup) if self._is_marked(item)]
        if not items:
            return markup
        citations = {citation.entry: citation for citation in writeup.citations if citation.entry}
        replacements = []
        for item, stretches in zip(items, PageText(markup).locate(list(map(_typed, items))), strict=True):
            for index, (start, end) in enumerate(stretches):
                words, is_last = Markup(markup[start:end]) or _SIGN, index == len(stretches) - 1
                if isinstance(item, LedgerEntry) and _opens_its_record(item):
                    citation = None if index else citations.get(item)
                    html = self._linked_quotation(words, item, root, citation, is_last)
                elif isinstance(item, Number) and item.tie and item.status is CheckStatus.AGREES:
                    title = f"Agrees with {self.cited.public(item.tie.description)}"
                    url = root + self.cited.number_url(item)
                    html = self._macros.link(words, url, "or-number or-tied", title, "")
                else:
                    html = self._unlinked(words, item, is_last)
                replacements.append((start, end, str(html)))
        parts, done = [], 0
        for start, end, text in sorted(replacements):
            parts += [markup[done:start], text]
            done = end
        return encodable("".join([*parts, markup[done:]]))

    def _is_marked(self, item: LedgerEntry | Number) -> bool:
        """Whether it stands in the page as its author typed it, and has a verdict to show there."""
        if isinstance(item, LedgerEntry) and (item.span is None or item.is_lifted):
            return False
        if isinstance(item, Number) and item.typed is None:
            return False
        return item in self.verdicts or item.status not in (
            CheckStatus.SHORT,
            CheckStatus.TYPED,
            CheckStatus.EXTERNAL,
        )

    def _linked_quotation(
        self, words: Markup, entry: LedgerEntry, root: str, citation: Citation | None, is_last: bool
    ) -> Markup:
        if citation:
            self.anchored.add(citation)
        kind = "or-span or-found" if entry.status is CheckStatus.FOUND else "or-span"
        anchor = citation.anchor if citation else ""
        link: Markup = self._macros.link(words, root + self._url(entry), kind, self._credit(entry), anchor)
        return link + " " + _original(entry) if is_last and entry.alteration else link

    def _credit(self, entry: LedgerEntry) -> str:
        """Says where a quotation stands, for its link's title."""
        quotation = entry.evidence
        assert quotation
        match = quotation.match
        if isinstance(quotation, Quotation):
            trial = quotation.passage.trial
            credit = f"{quotation.passage.speaker(match.start, match.end)}, trial {trial.id[:8]}"
            credit += f", which is {trial.standing}" if trial.standing else ""
        else:
            speaker, source = self.cited.credit(quotation)
            credit = (
                f"{speaker}, in {source}" if speaker else f"Found in {source}. Its speaker was not checked"
            )
        is_cut = "…" in (match.insertions[0], match.insertions[-1])
        return f"{credit}. It is cut from a longer sentence." if is_cut else credit

    def _unlinked(self, words: Markup, item: LedgerEntry | Number, is_last: bool) -> Markup:
        why, verdict = REASONS.get(item.status, ""), self.verdicts.get(item)
        html: Markup = self._macros.unlinked(words, item, why, verdict, is_last)
        return html


def _items(writeup: WriteUp) -> Iterator[LedgerEntry | Number]:
    yield from writeup.ledger
    yield from writeup.numbers


def _opens_its_record(entry: LedgerEntry) -> bool:
    """Whether its words hold, or are an edit that the author stands by."""
    holds = bool(entry.alteration) if entry.status is CheckStatus.ACCEPTED else not entry.status.fails
    return holds and bool(entry.evidence)


def _original(entry: LedgerEntry) -> Markup:
    """Gives the note that shows readers what an edited quotation was. It is empty for any other."""
    quotation = entry.evidence
    if not (quotation and entry.alteration):
        return Markup()
    return Markup(macros_of("evidence.html").edited(entry, original(quotation)))


def _typed(item: LedgerEntry | Number) -> TypedWords:
    if isinstance(item, LedgerEntry):
        span, source = item.span, item.source
        bounds = (span.start, span.end) if span else None
    else:
        bounds, source = (item.typed.start, item.typed.end) if item.typed else None, item.source
    if bounds is None or source is None:
        return TypedWords(item.text)
    start, end = bounds
    return TypedWords(
        item.text, source.text[max(0, start - CONTEXT) : start], source.text[end : end + CONTEXT]
    )
