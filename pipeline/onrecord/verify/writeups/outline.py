"""The shape of a Markdown page: its blockquotes, code, headings and tables, with their places."""

import functools
import html
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

from onrecord.text.words import Span, applied

# Stands for markup. It is neither a word nor a space, so it leaves a quotation mark's sides as they are.
FILLER = "\x01"
# Admonitions, tabs, footnotes and definitions indent their content by four, as a list item can.
_CONTAINER = re.compile(
    r"^((?:[ \t]*>)*[ \t]*)(?:(?:!!!|\?\?\?\+?|===[!+]*) .*|(?:\[\^[^\]\n]+\]:|:(?= ))[ \t]*)", re.M
)
_UNREAD = re.compile(
    r"<!--(?:(?!<!--).)*?-->|<(pre|script|style|textarea)\b(?:(?!<\1).)*?</\1>", re.DOTALL | re.IGNORECASE
)
INLINE_CODE = re.compile(r"(?<![`\\])(`+)(?!`)(?:[^\n]|\n(?!\s*\n))+?(?<!`)\1(?!`)")
_HTML_QUOTE = re.compile(r"<(/?)blockquote\b[^>]*>", re.IGNORECASE)
_TYPOGRAPHY = re.compile(
    r"</?(?:(p|br|div|li|ul|ol|blockquote|h\d|pre)|em|i|b|strong|code|span|mark|a|q)\b[^>]*>", re.IGNORECASE
)
CALLOUT = re.compile(r"\s*\[!(\w+)[^\]\n]*\][+-]?[ \t]*(.*)")
_CALLOUT_KINDS = re.compile(
    "note|tip|important|warning|caution|info|todo|abstract|summary|tldr|hint|success|check|done|question"
    "|help|faq|attention|failure|fail|missing|danger|error|bug|example"
)
_HEADER = re.compile(r"^.*\|.*\n(?=[ \t>]*\|?[ \t]*:?-+:?[ \t]*(?:[|+][ \t]*:?-+:?[ \t]*)*\|?[ \t]*$)", re.M)
_CELL = re.compile(r"(?:\\.|`[^`\n]*`|[^|\n])+|(?<=\|)(?=\|)")
_LINE = re.compile(r"^[ \t>]*(.*\S)", re.M)
_FIGURE = re.compile(r"[\W_]*(?:\d|$)")
_HTML = {
    tag: re.compile(rf"<{tag}\b[^<>]*>((?:(?!<{tag}\b).)*?)</{tag}>", re.DOTALL | re.I)
    for tag in ("table", "tr", "t[dh]")
}


@dataclass(frozen=True)
class Blockquote:
    start: int  # offsets into the page
    end: int
    typed: str
    is_html: bool = False

    @property
    def words(self) -> str:
        return html_text(self.typed) if self.is_html else self.typed


@dataclass
class Outline:
    blockquotes: list[Blockquote] = field(default_factory=list)
    callouts: list[int] = field(default_factory=list)
    code: list[Span] = field(default_factory=list)
    headings: list[Span] = field(default_factory=list)
    paragraphs: list[Span] = field(default_factory=list)  # and the text of headings and list items
    unread: list[Span] = field(default_factory=list)  # comments, scripts and the like
    prose: str = ""  # the page with all but its prose blanked out


def html_text(markup: str) -> str:
    return html.unescape(_TYPOGRAPHY.sub(lambda tag: "\n" if tag[1] else "", markup))


def is_callout(text: str) -> bool:
    found = CALLOUT.match(text)
    return found is not None and bool(_CALLOUT_KINDS.fullmatch(found[1].lower()))


def blanked(text: str, spans: Iterable[Span], filler: str = " ") -> str:
    """Empties these stretches of a text, which keeps its length and its lines."""
    edits, done = [], 0
    for start, end in sorted(spans):
        start, done = max(start, done), max(end, done)
        edits.append((start, done, "\n".join(filler * len(line) for line in text[start:done].split("\n"))))
    return applied(text, edits)


@functools.cache
def _parser() -> MarkdownIt:
    # Without HTML blocks, a blockquote inside <div markdown> is seen too.
    return MarkdownIt("commonmark", {"html": False, "maxNesting": 100}).disable(
        ["inline", "text_join", "normalize"]
    )


def outline_of(text: str, opaque: Iterable[Span] = (), silent: Iterable[Span] = ()) -> Outline:
    """Parses a page. `opaque` stretches are taken as words of no meaning, and `silent` ones as absent."""
    opaque, silent = list(opaque), list(silent)
    starts = [0, *(found.end() for found in re.finditer("\n", text)), len(text) + 1]
    shape = _CONTAINER.sub(_as_list_item, blanked(blanked(text, opaque, "x"), silent, "\0").replace("\0", ""))
    outline, quoted = Outline(), []
    for token in _parser().parse(shape):
        span = (starts[token.map[0]], starts[token.map[1]] - 1) if token.map else (0, 0)
        if token.type in ("fence", "code_block"):
            outline.code.append(span)
        elif token.type == "heading_open":
            outline.headings.append(span)
        elif token.type == "inline":
            outline.paragraphs.append(span)
        elif token.type == "blockquote_open":
            quoted.append(span)
    prose = blanked(text, [*outline.code, *opaque, *silent])
    prose = blanked(prose, (found.span() for found in INLINE_CODE.finditer(prose)))
    unread = outline.unread = [found.span() for found in _UNREAD.finditer(prose)]
    prose = blanked(prose, unread)
    in_html = list(_html_quotes(text, blanked(prose, quoted)))
    enclosing: list[Span] = []  # the callouts that are open
    for start, end in quoted:
        enclosing = [span for span in enclosing if start < span[1]]
        taken = outline.blockquotes and start < outline.blockquotes[-1].end
        if taken or any(a <= start < b for a, b in (*unread, *((q.start, q.end) for q in in_html))):
            continue
        quote = _markdown_quote(text, start, end, len(enclosing) + 1)
        if is_callout(quote.typed):
            outline.callouts.append(start)
            enclosing.append((start, end))
        else:
            outline.blockquotes.append(quote)
    outline.callouts += [quote.start for quote in in_html if is_callout(quote.words)]
    outline.blockquotes += [quote for quote in in_html if not is_callout(quote.words)]
    outline.blockquotes.sort(key=lambda quote: quote.start)
    outline.prose = blanked(prose, ((quote.start, quote.end) for quote in outline.blockquotes))
    return outline


def _as_list_item(container: re.Match[str]) -> str:
    has_title = container[0].strip().startswith(("!", "?", "="))
    return container[1] + ("-   x" if has_title else "-   ")


def _markdown_quote(text: str, start: int, end: int, depth: int) -> Blockquote:
    first, *rest = text[start:end].rstrip().split("\n")
    marker = [found.start() for found in re.finditer(">", first)][depth - 1 :][:1] or [0]
    opening = re.compile(rf"(?:[ \t]*>){{0,{depth}}} ?")
    lines = [first[marker[0] + 1 :].removeprefix(" "), *(opening.sub("", line, count=1) for line in rest)]
    return Blockquote(start + marker[0], start + len(text[start:end].rstrip()), "\n".join(lines))


def _html_quotes(text: str, prose: str) -> Iterator[Blockquote]:
    depth = start = inner = 0
    for tag in _HTML_QUOTE.finditer(prose):
        if not tag[1]:
            start, inner = (tag.start(), tag.end()) if depth == 0 else (start, inner)
            depth += 1
        elif depth and not (depth := depth - 1):
            yield Blockquote(start, tag.end(), text[inner : tag.start()], is_html=True)
    if depth:
        yield Blockquote(start, len(text), text[inner:], is_html=True)


def html_quotes(markup: str) -> list[Blockquote]:
    """The blockquotes in rendered HTML."""
    prose = blanked(markup, (found.span() for found in _UNREAD.finditer(markup)))
    return [quote for quote in _html_quotes(markup, prose) if not is_callout(quote.words)]


@dataclass(frozen=True)
class TableSpans:
    span: Span
    rows: list[list[Span]]  # the header is first


def pipe_table(text: str, start: int, end: int) -> TableSpans | None:
    """The table with which a paragraph ends."""
    header = _HEADER.search(text, start, end)
    if header is None:
        return None
    lines = list(_LINE.finditer(text, header.start(), end))
    del lines[1]
    rows = [[cell.span() for cell in _CELL.finditer(text, *line.span(1))] for line in lines]
    return TableSpans((header.start(), end), rows)


def html_tables(text: str) -> Iterator[TableSpans]:
    for table in _HTML["table"].finditer(text):
        rows = [
            [cell.span(1) for cell in _HTML["t[dh]"].finditer(text, *row.span(1))]
            for row in _HTML["tr"].finditer(text, *table.span(1))
        ]
        if rows:
            yield TableSpans((table.start(1), table.end(1)), rows)


def row_label(cells: list[str]) -> str:
    """The cells that name a row: its first, and those in words that follow it before any figure does."""
    naming = itertools.takewhile(lambda cell: not _FIGURE.match(cell), cells[1:])
    return " | ".join(cell.strip("*_` ") for cell in [*cells[:1], *naming] if cell)
