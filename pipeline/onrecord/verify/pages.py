"""Follows one Markdown page through Jinja, snippets and Markdown, and notes what it quotes and types."""

import functools
import html
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from onrecord.evidence.kinds import PLACEHOLDER, Evidence, External
from onrecord.evidence.macros import MACROS
from onrecord.text.words import applied
from onrecord.verify import templating
from onrecord.verify.ledger import PlacedSpan, QuotationBlock, Source, WriteUp
from onrecord.verify.origins import Origins, only_placeholders, read_snippets
from onrecord.verify.running import Runner
from onrecord.verify.spans import Quoted, Spans
from onrecord.verify.writeups.inline import Surroundings
from onrecord.verify.writeups.markdown import MarkdownPage, block_span
from onrecord.verify.writeups.outline import Blockquote, Outline, blanked, html_quotes

MACRO_CALL = re.compile(
    rf"(?:\{{\{{-?|\{{%-?\s*(?:call|set\s+\w+\s*=))\s*(?:onrecord\.)?({'|'.join(MACROS)})\s*\("
)
_NO_MACROS_HERE = (
    "Macros do not run in a snippet, in a raw block, or on a page with macros off. "
    'Use {% include "FILE" %} for a snippet, or show the call as code.'
)
_NO_MACROS_ALONE = "With --against, a write-up runs no code. Check it in its own project, if you trust it."
_IN_BLOCKQUOTE = re.compile(r"[-*+\d. \t]*>")
_RULE_BELOW = re.compile(r"[ \t]*\n[ \t]*-{3,}[ \t]*(?:\n|\Z)")
_FOOTNOTE_MARK = re.compile(r"\[\^[^\]\s]+\](?!:)")
# Stands for a line break that must be added only after Jinja has run, so that Jinja's line numbers stay those
# of the page. It is a Unicode noncharacter, which no text holds.
_LINE_BREAK = "\ufdd0"
_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>{}&#]")


class PageReader:
    """Takes a page's text after each step of a build, in order: `render`, `finish` and `sweep`.

    `text` is what the first of them starts from.
    """

    def __init__(
        self, writeup: WriteUp, runner: Runner, snippet_folders: Sequence[Path], has_project: bool
    ) -> None:
        self.writeup = runner.writeup = writeup
        self._runner, self._has_project = runner, has_project
        self._origins = Origins(writeup)
        self._parsed = functools.lru_cache(1)(MarkdownPage)  # most pages are the same after each step
        self._blocks: dict[Evidence, PlacedSpan] = {}
        self.text = self._without_blockquotes(snippet_folders)

    def _without_blockquotes(self, snippet_folders: Sequence[Path]) -> str:
        """Takes the blockquotes out before Jinja or snippets can alter what the author typed."""
        writeup, source = self.writeup, self.writeup.source
        text, regions = source.text, []
        if writeup.macros_run:
            regions = [r for r in templating.regions(self._runner.environment, text) if r.lastgroup != "raw"]
        outside = [r for r in regions if not _IN_BLOCKQUOTE.match(text, text.rfind("\n", 0, r.start()) + 1)]
        prints = self._runner.environment.variable_start_string
        printing = frozenset(region.span() for region in outside if region[0].startswith(prints))
        # A statement prints nothing, so it ends a blockquote as a blank line would.
        page = self._parsed(text, printing, frozenset(r.span() for r in outside).difference(printing))
        lifted = {span for _, span in page.blocks}
        staying = Spans([span for span in page.found.quoted if span not in lifted], page.found.numbers)
        self._note(source, staying)
        read_snippets(text, snippet_folders, writeup.snippets)
        for snippet in writeup.snippets:
            self._note(snippet, MarkdownPage(snippet.text).found)
        # A blockquote that holds only macros is judged by what they print.
        no_macros = blanked(text, (region.span() for region in regions))
        typed = [
            (quote, PlacedSpan(span, source.place(quote.start), source))
            for quote, span in page.blocks
            if quote.is_html or no_macros[quote.start : quote.end].strip("> \t\n")
        ]
        return self._lifted(text, typed, _LINE_BREAK)

    def _note(self, source: Source, found: Spans) -> None:
        if not self.writeup.opted_out:
            self._origins.add(source, found)

    def _lifted(self, text: str, quotes: list[tuple[Blockquote, PlacedSpan]], line_break: str) -> str:
        edits = []
        for quote, placed in quotes:
            if PLACEHOLDER.search(quote.words) and not PLACEHOLDER.sub("", quote.words).strip("> \t\n"):
                mark = " ".join(found[0] for found in PLACEHOLDER.finditer(quote.words))
            elif self.writeup.opted_out:
                continue
            else:
                mark = self._runner.cite(self.writeup, self._evidence_for(placed), placed.place)
                # A footnote is still the author's, so its mark stays in the page.
                marks = _FOOTNOTE_MARK.findall(quote.words)
                mark += "".join(line_break + note for note in marks if f"\n{note}:" in text)
            if _RULE_BELOW.match(text, quote.end):  # it would turn a lone line into a heading
                mark += line_break
            edits.append((quote.start, quote.end, mark + "\n" * text.count("\n", quote.start, quote.end)))
        return applied(text, edits)

    def _evidence_for(self, placed: PlacedSpan) -> Evidence:
        span = placed.span
        if span.external is not None:
            if not span.external:
                message = "an external quotation needs its source, as in `> [!EXTERNAL] Author, Title`."
                self.writeup.report(placed.place, message)
            if link := re.fullmatch(r"\[(.+)\]\((https?://\S+)\)", span.external):
                return External(span.text, link[1], link[2])
            return External(span.text, span.external)
        block = QuotationBlock()
        if PLACEHOLDER.search(span.text):
            message = "this blockquote mixes macros with your own words. Open an aside with `> [!NOTE]`."
            self.writeup.report(placed.place, message)
        else:
            self._blocks[block] = PlacedSpan(span, placed.place, placed.source, block)
        return block

    def render(self, text: str, variables: Mapping[str, Any]) -> str:
        return self._runner.render(self.writeup, text, variables)

    def render_title(self, title: str, variables: Mapping[str, Any]) -> str:
        """A title holds no HTML, so its evidence is checked and then written plainly."""
        if self._runner.environment.variable_start_string not in title:
            return title
        source, known = self.writeup.source, list(self.writeup.problems)
        self.writeup.source = Source(source.file, title, min(source.offset, 1))
        text = self.render(title, variables)
        self.writeup.source = source
        if title in source.text:  # the title is the first heading, whose faults are already noted
            self.writeup.problems = known
        return PLACEHOLDER.sub(
            lambda found: html.escape(c.evidence.plain) if (c := self._runner.citation(found)) else "", text
        )

    def finish(self, text: str) -> str:
        """Reads the page as macros and snippets left it, and keeps placeholders out of headings and code."""
        text = text.replace(_LINE_BREAK, "\n")
        page, origins = self._page_of(text), self._origins
        self.writeup.callouts, self.writeup.pictures = len(page.outline.callouts), page.found.pictures
        self._report_unrun(text, page.outline)
        if page.blocks:
            quotes = [(quote, self._placed(quote, span)) for quote, span in page.blocks]
            text = self._lifted(text, quotes, "\n")
            page = self._page_of(text)
        if self.writeup.opted_out:
            self.writeup.unchecked_blockquotes = len(page.blocks)
        else:
            self.writeup.numbers = [origins.number(number) for number in page.found.numbers]
            ordered = [
                (span.start, placed)
                for span in page.found.quoted
                if not only_placeholders(span.text)
                for placed in origins.placed_parts(span)
            ]
            for found in PLACEHOLDER.finditer(text):
                citation = self._runner.citation(found)
                if citation and citation.evidence in self._blocks:
                    ordered.append((found.start(), self._blocks.pop(citation.evidence)))
            self.writeup.spans = [placed for _, placed in sorted(ordered, key=lambda pair: pair[0])]
        self.writeup.markdown = PLACEHOLDER.sub(lambda found: self._printed(found, page.outline), text)
        return self.writeup.markdown

    def _page_of(self, text: str) -> MarkdownPage:
        unrun = templating.regions(self._runner.environment, text) if self.writeup.broken else ()
        return self._parsed(text, frozenset(region.span() for region in unrun), frozenset())

    def _placed(self, quote: Blockquote, span: Quoted) -> PlacedSpan:
        placed = self._origins.placed(span)
        return placed if placed.source else PlacedSpan(span, self.writeup.locate(quote.typed))

    def _report_unrun(self, text: str, outline: Outline) -> None:
        if self.writeup.broken:
            return
        for found in MACRO_CALL.finditer(outline.prose):
            why = _NO_MACROS_HERE if self._has_project else _NO_MACROS_ALONE
            message = f"this {found[1]}(...) was never run, so nothing checked it. {why}"
            self.writeup.report(self.writeup.locate(text[found.start() :]), message)

    def _printed(self, placeholder: re.Match[str], outline: Outline) -> str:
        """Notes that a citation reached the page. In a heading or in code it must be plain text."""
        citation = self._runner.citation(placeholder)
        if citation is None:
            return placeholder[0]
        citation.printed = True
        in_heading = any(start <= placeholder.start() < end for start, end in outline.headings)
        in_code = any(start <= placeholder.start() < end for start, end in outline.code)
        if not in_heading and not in_code:
            return placeholder[0]
        if citation.evidence.kind not in ("number", "claim", "value", "given", "link"):
            where = "code. To show the call itself, put {% raw %} and {% endraw %} round it."
            if in_heading:
                where = "a heading. Move it below the heading."
            citation.writeup.report(citation.place, f"stored text and tables cannot stand in {where}")
            return ""
        plain = citation.evidence.plain
        return _MARKDOWN_SIGNS.sub(lambda sign: f"&#{ord(sign[0])};", plain) if in_heading else plain

    def sweep(self, markup: str) -> str:
        """The last net: a blockquote that some Markdown extension made is checked too."""
        if "<blockquote" in markup.lower() and not self.writeup.opted_out:
            first = len(self._runner.citations)
            quotes = []
            for quote in html_quotes(markup):
                span = block_span(markup, quote, Surroundings())
                quotes.append((quote, PlacedSpan(span, self.writeup.locate(quote.words))))
            markup = self._lifted(markup, quotes, "")
            for citation in self._runner.citations[first:]:
                citation.printed = True
                if citation.evidence in self._blocks:
                    self.writeup.spans.append(self._blocks.pop(citation.evidence))
        self.writeup.html = markup
        return markup
