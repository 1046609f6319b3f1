"""Checks write-ups against the records. The MkDocs plugin drives this, and so does a check of single files.

Each Markdown page goes through `begin`, `render` and `finish`, and any other file through `read`. `conclude`
then gives the verdicts on all of them at once.
"""

from __future__ import annotations

import functools
import html
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from onrecord.base.errors import Problem
from onrecord.evidence.kinds import PLACEHOLDER, PLACEHOLDER_START, Evidence, External, Grid
from onrecord.evidence.macros import MACROS
from onrecord.evidence.macros.plans import gate_grid, plan_grid
from onrecord.evidence.masking import masked_evidence
from onrecord.results import Results
from onrecord.score.library import Library
from onrecord.verify import templating
from onrecord.verify.accepted import Accepted
from onrecord.verify.ledger import Block, Number, Place, Sighting, Source, Status
from onrecord.verify.numbers.tying import NumberTying
from onrecord.verify.origins import Origins, only_placeholders, read_snippets
from onrecord.verify.quotations.lookup import Lookup
from onrecord.verify.records import check_records, views_of
from onrecord.verify.running import Runner
from onrecord.verify.settings import Settings
from onrecord.verify.settling import settle
from onrecord.verify.spans import Quoted, Spans
from onrecord.verify.writeup import Citation, WriteUp
from onrecord.verify.writeups.inline import Surroundings
from onrecord.verify.writeups.markdown import MarkdownPage, block_span
from onrecord.verify.writeups.outline import Blockquote, Outline, blanked, html_quotes

if TYPE_CHECKING:
    from onrecord.importers.options import Options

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


class Checker:
    def __init__(
        self,
        library: Library,
        settings: Settings,
        environment: jinja2.Environment,
        snippet_folders: Sequence[Path] = (),
        results: Results | None = None,
        options: Options | None = None,
    ) -> None:
        self.library, self.settings = library, settings
        root = library.project.root
        self.has_project = results is None
        self.results = results or Results([root / path for path in settings.results], root)
        self.writeups: list[WriteUp] = []
        self.citations: list[Citation] = []
        self.views = views_of(library)
        self.lookup = Lookup(library, self.results, options)
        self.runner = Runner(library, environment, lambda: self.writeups[-1], self._cite)
        self.environment, self.render = self.runner.environment, self.runner.render
        self.accepted: dict[WriteUp, Accepted] = {}  # the project's file, or else the one beside it
        self.unread: list[Problem] = []  # one for each write-up that a build cannot read
        self._snippet_folders = snippet_folders
        self._origins: dict[WriteUp, Origins] = {}
        self._blocks: dict[Evidence, Sighting] = {}
        self._of_project: list[Problem] = []

    def read(self, source: Source, found: Spans) -> WriteUp:
        """Takes in a file that has no macros to run, with what its finder found."""
        writeup = WriteUp(source, source.file, pictures=found.pictures)
        self.writeups.append(writeup)
        writeup.sightings = [Sighting(span, source.place(span.start), source) for span in found.quoted]
        writeup.numbers = [
            Number(source.place(n.start), n.text, Status.TYPED, n, source) for n in found.numbers
        ]
        return writeup

    def begin(
        self, source: Source, path: str, meta: Mapping[str, Any], macros_run: bool
    ) -> tuple[WriteUp, str]:
        """Takes the blockquotes out before Jinja or snippets can alter what the author typed."""
        writeup = WriteUp(source, path, opted_out=meta.get("onrecord") is False, macros_run=macros_run)
        self.writeups.append(writeup)
        if not isinstance(meta.get("onrecord", True), bool):
            writeup.report(Place(source.file, 1), "`onrecord` in the front matter is true or false.")
        text, regions = source.text, []
        if macros_run:
            regions = [r for r in templating.regions(self.environment, text) if r.lastgroup != "raw"]
        outside = [r for r in regions if not _IN_BLOCKQUOTE.match(text, text.rfind("\n", 0, r.start()) + 1)]
        printing = [r.span() for r in outside if r[0].startswith(self.environment.variable_start_string)]
        # A statement prints nothing, so it ends a blockquote as a blank line would.
        page = MarkdownPage(text, printing, silent={r.span() for r in outside}.difference(printing))
        self._origins[writeup] = Origins(writeup)
        lifted = {span for _, span in page.blocks}
        staying = Spans([span for span in page.found.quoted if span not in lifted], page.found.numbers)
        self._note(writeup, source, staying)
        read_snippets(text, self._snippet_folders, writeup.snippets)
        for snippet in writeup.snippets:
            self._note(writeup, snippet, MarkdownPage(snippet.text).found)
        # A blockquote that holds only macros is judged by what they print.
        no_macros = blanked(text, (region.span() for region in regions))
        typed = [
            (quote, Sighting(span, source.place(quote.start), source))
            for quote, span in page.blocks
            if quote.is_html or no_macros[quote.start : quote.end].strip("> \t\n")
        ]
        return writeup, self._lifted(writeup, text, typed, _LINE_BREAK)

    def _note(self, writeup: WriteUp, source: Source, found: Spans) -> None:
        if not writeup.opted_out:
            self._origins[writeup].add(source, found)

    def _lifted(
        self, writeup: WriteUp, text: str, quotes: list[tuple[Blockquote, Sighting]], line_break: str
    ) -> str:
        pieces, done = [], 0
        for quote, sighting in quotes:
            if PLACEHOLDER.search(quote.words) and not PLACEHOLDER.sub("", quote.words).strip("> \t\n"):
                mark = " ".join(found[0] for found in PLACEHOLDER.finditer(quote.words))
            elif writeup.opted_out:
                continue
            else:
                mark = self._cite(self._evidence_for(sighting, writeup), sighting.place)
                # A footnote is still the author's, so its mark stays in the page.
                marks = _FOOTNOTE_MARK.findall(quote.words)
                mark += "".join(
                    f"\n{each}".replace("\n", line_break) for each in marks if f"\n{each}:" in text
                )
            if _RULE_BELOW.match(text, quote.end):  # it would turn a lone line into a heading
                mark += line_break
            pieces += [text[done : quote.start], mark, "\n" * text.count("\n", quote.start, quote.end)]
            done = quote.end
        return "".join([*pieces, text[done:]])

    def _evidence_for(self, sighting: Sighting, writeup: WriteUp) -> Evidence:
        span = sighting.span
        if span.external is not None:
            if not span.external:
                message = "an external quotation needs its source, as in `> [!EXTERNAL] Author, Title`."
                writeup.report(sighting.place, message)
            if link := re.fullmatch(r"\[(.+)\]\((https?://\S+)\)", span.external):
                return External(span.text, link[1], link[2])
            return External(span.text, span.external)
        block = Block()
        if PLACEHOLDER.search(span.text):
            message = "this blockquote mixes macros with your own words. Open an aside with `> [!NOTE]`."
            writeup.report(sighting.place, message)
        else:
            self._blocks[block] = Sighting(span, sighting.place, sighting.source, block)
        return block

    def render_title(self, title: str, variables: Mapping[str, Any]) -> str:
        """A title holds no HTML, so its evidence is checked and then written plainly."""
        if self.environment.variable_start_string not in title:
            return title
        writeup = self.writeups[-1]
        source, known = writeup.source, list(writeup.problems)
        writeup.source = Source(source.file, title, min(source.offset, 1))
        text = self.render(title, variables)
        writeup.source = source
        if title in source.text:  # the title is the first heading, whose faults are already noted
            writeup.problems = known
        return PLACEHOLDER.sub(
            lambda found: html.escape(c.evidence.plain) if (c := self.citation(found)) else "", text
        )

    def finish(self, writeup: WriteUp, text: str) -> str:
        """Reads the page as macros and snippets left it, and keeps placeholders out of headings and code."""
        text = text.replace(_LINE_BREAK, "\n")
        unrun = self._unrun(writeup, text)
        page, origins = MarkdownPage(text, unrun), self._origins[writeup]
        writeup.callouts, writeup.pictures = len(page.outline.callouts), page.found.pictures
        self._report_unrun(writeup, text, page.outline)
        if page.blocks:
            quotes = [(quote, self._placed(writeup, quote, span)) for quote, span in page.blocks]
            text = self._lifted(writeup, text, quotes, "\n")
            unrun = self._unrun(writeup, text)
            page = MarkdownPage(text, unrun)
        if writeup.opted_out:
            writeup.unchecked_blockquotes = len(page.blocks)
        else:
            writeup.numbers = [origins.number(number) for number in page.found.numbers]
            placed = [
                (span.start, sighting)
                for span in page.found.quoted
                if not only_placeholders(span.text)
                for sighting in origins.sightings(span)
            ]
            for found in PLACEHOLDER.finditer(text):
                citation = self.citation(found)
                if citation and isinstance(citation.evidence, Block) and citation.evidence in self._blocks:
                    placed.append((found.start(), self._blocks.pop(citation.evidence)))
            writeup.sightings = [sighting for _, sighting in sorted(placed, key=lambda each: each[0])]
        writeup.markdown = PLACEHOLDER.sub(lambda found: self._printed(found, page.outline), text)
        return writeup.markdown

    def _unrun(self, writeup: WriteUp, text: str) -> list[tuple[int, int]]:
        regions = templating.regions(self.environment, text) if writeup.broken else ()
        return [region.span() for region in regions]

    def _placed(self, writeup: WriteUp, quote: Blockquote, span: Quoted) -> Sighting:
        sighting = self._origins[writeup].sighting(span)
        return sighting if sighting.source else Sighting(span, writeup.locate(quote.typed))

    def _report_unrun(self, writeup: WriteUp, text: str, outline: Outline) -> None:
        if writeup.broken:
            return
        for found in MACRO_CALL.finditer(outline.prose):
            why = _NO_MACROS_HERE if self.has_project else _NO_MACROS_ALONE
            message = f"this {found[1]}(...) was never run, so nothing checked it. {why}"
            writeup.report(writeup.locate(text[found.start() :]), message)

    def _printed(self, placeholder: re.Match[str], outline: Outline) -> str:
        """Notes that a citation reached the page. In a heading or in code it must be plain text."""
        citation = self.citation(placeholder)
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

    def sweep(self, writeup: WriteUp, markup: str) -> str:
        """The last net: a blockquote that some Markdown extension made is checked too."""
        if "<blockquote" in markup.lower() and not writeup.opted_out:
            first = len(self.citations)
            quotes = [
                (quote, Sighting(block_span(markup, quote, Surroundings()), writeup.locate(quote.words)))
                for quote in html_quotes(markup)
            ]
            markup = self._lifted(writeup, markup, quotes, "")
            for citation in self.citations[first:]:
                citation.printed = True
                if citation.evidence in self._blocks:
                    writeup.sightings.append(self._blocks.pop(citation.evidence))
        writeup.html = markup
        return markup

    def conclude(self) -> None:
        """Gives the verdicts on all pages at once, and checks that the records are fit to publish."""
        root = self.library.project.root
        accepted_in = functools.cache(lambda folder: Accepted(folder, root))
        for writeup in self.writeups:
            beside = (root / writeup.source.file).parent
            self.accepted[writeup] = accepted_in(root if self.has_project else beside)
        for path in (
            *(root / writeup.source.file for writeup in self.writeups),
            *(file.path for file in self.accepted.values()),
        ):
            self.results.leave_out(path)
        folders = {writeup: file.path.parent for writeup, file in self.accepted.items()}
        self.tying = NumberTying(self.library, self.results, self.settings, folders)
        settle(self.library, self.lookup, self.settings, self.writeups, self.accepted, self.tying)
        self._of_project = check_records(self.library) if self.has_project else []
        self._of_project += self.tying.problems()
        checked = [s.file for w in self.writeups if not w.broken for s in (w.source, *w.snippets)]
        for accepted in dict.fromkeys(self.accepted.values()):
            self._of_project += accepted.stale(checked)

    def problems(self) -> list[Problem]:
        """Those of the records and of every page, in one list."""
        on_pages = [
            p for writeup in self.writeups for p in sorted(writeup.problems, key=lambda p: (p.file, p.line))
        ]
        return list(dict.fromkeys([*self._of_project, *self.unread, *on_pages]))

    def study_tables(self, name: str) -> tuple[Grid, Grid]:
        """A study's plan and its gates, for its own page."""
        study = self.library.studies[name]
        return masked_evidence((plan_grid(study), gate_grid(study)), [self.views[name]])

    def citation(self, placeholder: re.Match[str]) -> Citation | None:
        index = int(placeholder[1])
        return self.citations[index] if index < len(self.citations) else None

    def _cite(self, evidence: Evidence, place: Place) -> str:
        writeup = self.writeups[-1]
        writeup.citations.append(Citation(evidence, writeup, place, f"evidence-{len(writeup.citations) + 1}"))
        self.citations.append(writeup.citations[-1])
        return f"{PLACEHOLDER_START}{len(self.citations) - 1}x"
