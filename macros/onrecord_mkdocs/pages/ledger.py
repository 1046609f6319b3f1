"""A write-up's own quotations on its page: blocks with their labels, and links on spans in sentences."""

from __future__ import annotations

import html
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markupsafe import Markup

from onrecord.base.cache import Cache
from onrecord.evidence.kinds import PLACEHOLDER, Evidence
from onrecord.verify.ledger import Block, Entry, Status
from onrecord.verify.writeup import WriteUp
from onrecord_mkdocs.pages.inline import EvidenceRenderer, quotation_url
from onrecord_mkdocs.pages.markup import encodable, render

_PIECE = re.compile(
    rf"""(?P<unseen><!--.*?-->|<(?P<raw>script|style|svg|textarea)\b.*?</(?P=raw)>|{PLACEHOLDER.pattern})
      | <(?P<closing>/?)(?P<tag>[A-Za-z][\w-]*)(?:"[^"]*"|'[^']*'|[^<>"'])*>
      | &\#?\w+; | .""",
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_INLINE_TAG = re.compile(r"<(/?)(em|strong|b|i|code|span|mark|sub|del|u)\b[^<>]*>")
_FOOTNOTE_MARK = re.compile(r"\[\^[^\]\s]+\]")
_NOT_SHOWN = re.compile(r"[*_`>#]|^\s*(?:[-+]|\d+[.)])\s")


class LedgerRenderer(EvidenceRenderer):
    def __init__(self, charts: Cache) -> None:
        super().__init__(charts)
        self.link_to: Callable[[str], str] = str  # rewrites a link for the page that is being filled
        self._markdown = MarkdownIt("commonmark", {"html": False})
        self._markdown.normalizeLink = lambda url: self.link_to(url)  # type: ignore[method-assign]

    def html(
        self, evidence: Evidence, root: str, anchor: str = "", block: bool = True, label: str = ""
    ) -> str:
        if not isinstance(evidence, Block):
            return super().html(evidence, root, anchor, block, label)
        turns = [
            self._turn(entry, root, "" if index else anchor) for index, entry in enumerate(evidence.entries)
        ]
        return encodable("\n".join(turns) or render("turn.html", entry=None).strip())

    def _turn(self, entry: Entry, root: str, anchor: str) -> str:
        assert entry.span
        own = {name: self._own(getattr(entry.span, name)) for name in ("label", "comment", "attribution")}
        figure = self.html(entry.quotation, root, anchor) if entry.quotation else ""
        typed = self._markdown.render(entry.text) if entry.status is Status.ACCEPTED else ""
        return render(
            "turn.html", entry=entry, anchor=anchor, figure=Markup(figure), typed=Markup(typed), **own
        ).strip()

    def _own(self, words: str) -> Markup:
        return Markup(self._markdown.renderInline(" ".join(_FOOTNOTE_MARK.sub("", words).split())))

    def linked(self, markup: str, writeup: WriteUp, root: str) -> str:
        """Links each verified span to its trial and marks each accepted one. Their words stay as typed."""
        citations = {citation.entry: citation for citation in writeup.citations if citation.entry}
        entries = [e for e in writeup.ledger if e.span and not e.is_lifted and e.status is not Status.SHORT]
        if not any(entry in citations or entry.status is Status.ACCEPTED for entry in entries):
            return markup
        page, inserts = _Text(markup), []
        for entry in entries:
            for number, (start, end) in enumerate(page.next(entry.text)):
                if entry in citations and entry.quotation:
                    self.anchored.add(citations[entry])
                    opening = _link(entry, root, "" if number else citations[entry].anchor)
                    inserts += [(start, opening), (end, "</a>")]
                elif entry.status is Status.ACCEPTED:
                    opening = Markup('<span class="or-accepted" title="Not from the runs: {}">').format(
                        entry.note
                    )
                    inserts += [(start, opening), (end, "</span>")]
        pieces, done = [], 0
        for at, text in sorted(inserts, key=lambda insert: insert[0]):
            pieces += [markup[done:at], str(text)]
            done = at
        return encodable("".join([*pieces, markup[done:]]))


def _link(entry: Entry, root: str, anchor: str) -> Markup:
    assert entry.quotation
    passage, match = entry.quotation.passage, entry.quotation.match
    title = f"{passage.speaker(match.start, match.end)}, trial {passage.trial.id[:8]}"
    if "…" in (match.insertions[0], match.insertions[-1]):
        title += ". It is cut from a longer sentence."
    if entry.alteration:
        title = f"Edited: {entry.note}. The record has: “{entry.stored}”. {title}"
    name = Markup(' id="{}"').format(anchor) if anchor else ""
    url = root + quotation_url(entry.quotation)
    return Markup('<a{} class="or-span" href="{}" title="{}">').format(name, url, title)


@dataclass(slots=True)
class _Character:
    start: int
    end: int
    shown: str
    is_free: bool  # False inside a link, which cannot hold another


class _Text:
    """The visible text of a page's HTML. Markdown alters marks and spacing, so words are found by letters."""

    def __init__(self, markup: str) -> None:
        self._markup = markup
        self._characters: list[_Character] = []
        in_link = False
        for piece in _PIECE.finditer(markup):
            if (piece["tag"] or "").lower() == "a":
                in_link = not piece["closing"]
            elif not piece["tag"] and not piece["unseen"]:
                self._characters.append(_Character(*piece.span(), html.unescape(piece[0])[:1], not in_link))
        self._places = [at for at, character in enumerate(self._characters) if character.shown.isalpha()]
        self._letters = "".join(self._characters[at].shown for at in self._places)
        self._done = 0

    def next(self, typed: str) -> list[tuple[int, int]]:
        """Where the next occurrence of some words stands in the HTML, as stretches that a tag can wrap."""
        typed = _NOT_SHOWN.sub("", _FOOTNOTE_MARK.sub("", typed)).strip()
        letters = [at for at, char in enumerate(typed) if char.isalpha()]
        key = "".join(typed[at] for at in letters)
        at = self._letters.find(key, self._done)
        at = at if at >= 0 else self._letters.find(key)
        if at < 0 or not key:
            return []
        self._done = at + len(key)
        first = self._widened(self._places[at], -1, typed[: letters[0]])
        last = self._widened(self._places[self._done - 1], 1, typed[letters[-1] + 1 :])
        stretches = list(self._stretches(self._characters[first : last + 1]))
        for character in self._characters[first : last + 1]:
            character.is_free = False
        return stretches

    def _widened(self, index: int, step: int, signs: str) -> int:
        """Takes in the digits and signs beyond the first or last letter."""
        for _ in signs:
            beyond = index + step
            if not 0 <= beyond < len(self._characters) or self._characters[beyond].shown not in signs:
                break
            index = beyond
        return index

    def _stretches(self, characters: list[_Character]) -> Iterator[tuple[int, int]]:
        start, end = characters[0].start, characters[-1].end
        if all(each.is_free for each in characters) and _is_balanced(self._markup[start:end]):
            yield start, end
            return
        runs: list[list[int]] = []
        for each in (each for each in characters if each.is_free):
            if runs and runs[-1][1] == each.start:
                runs[-1][1] = each.end
            else:
                runs.append([each.start, each.end])
        yield from ((start, end) for start, end in runs if self._markup[start:end].strip())


def _is_balanced(markup: str) -> bool:
    depth = 0
    for tag in _INLINE_TAG.finditer(markup):
        depth += -1 if tag[1] else 1
        if depth < 0:
            return False
    return depth == 0 and "<" not in _INLINE_TAG.sub("", markup) and not PLACEHOLDER.search(markup)
