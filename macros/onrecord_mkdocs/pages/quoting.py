"""The words of a quotation as HTML: the stored text, in the type that the author gave it."""

import functools
import itertools
import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markupsafe import Markup
from rapidfuzz.distance import Indel

from onrecord.evidence.kinds import Quotation, RecordQuotation
from onrecord.text.match import sentences_round
from onrecord.text.words import Span
from onrecord_mkdocs.pages.escaping import Mark, exact, marked

# The tags round one character, outermost first. None is for one of Markdown's own signs, which is not shown.
Style = tuple[str, ...] | None
_SIGNS = re.compile(r"^[ \t]*#{1,6}[ \t]+|[*_`]", re.M)
# Markdown would take the signs of 0.5*30 + 0.5*0, or of __init__, for emphasis.
_LITERAL_SIGNS = re.compile(r"(?<=[\w)])\*+(?=[\w(])|__+")
_STAND_INS = str.maketrans("*_", "\ue000\ue001")
_HEADING = 'strong class="or-quoted-heading"'


def pieces(quotation: Quotation | RecordQuotation, typed: str = "") -> list[tuple[str, Markup, str]]:
    """Lists what is printed, in order: stored text, an omission with what it hides, or an editor's words.

    `typed` is the Markdown of a blockquote, whose bold type, italics, code and headings are kept.
    """
    stored, match = quotation.stored, quotation.match
    highlights = quotation.highlights if isinstance(quotation, Quotation) else ()
    stressed = [Mark("", [span], "stressed") for span in highlights]
    styles = iter(_styles("".join(stored[start:end] for start, end in match.spans), typed))
    found: list[tuple[str, Markup, str]] = []
    for index, (start, end) in enumerate(match.spans):
        hidden = stored[match.spans[index - 1][1] : start] if index else ""
        if match.insertions[index] or hidden.strip():
            opens_a_word = not index and not stored[start - 1 : start].strip()
            before = " " if hidden[:1].isspace() else ""
            after = " " if hidden[-1:].isspace() or opens_a_word else ""
            found += [
                ("text", Markup(before), ""),
                ("gap", exact(hidden.strip()), match.insertions[index]),
                ("text", Markup(after), ""),
            ]
        elif hidden:
            found.append(("text", exact(hidden), ""))
        if typed:
            found.append(("text", _styled(stored[start:end], styles), ""))
        else:
            found.append(("text", marked(stored[start:end], stressed, start), ""))
    if match.insertions[-1]:
        found += [
            ("text", Markup("" if stored[match.end : match.end + 1].isalnum() else " "), ""),
            ("gap", Markup(), match.insertions[-1]),
        ]
    return found


def original(quotation: Quotation | RecordQuotation) -> str:
    """Gives the whole stored sentences that an edited quotation comes from."""
    span: Span = sentences_round(quotation.match.start, quotation.match.end, quotation.stored)
    return quotation.stored[slice(*span)].strip()


def _styled(text: str, styles: Iterator[Style]) -> Markup:
    runs = []
    for style, run in itertools.groupby(zip(text, styles, strict=False), key=lambda pair: pair[1]):
        if style is not None:
            opening = "".join(f"<{tag}>" for tag in style)
            closing = "".join(f"</{tag.split()[0]}>" for tag in reversed(style))
            runs.append(Markup(opening) + exact("".join(char for char, _ in run)) + Markup(closing))
    return Markup().join(runs)


def _styles(stored: str, typed: str) -> Sequence[Style]:
    """Gives each stored character the style of the typed one that it lines up with."""
    styles: list[Style] = [()] * len(stored)
    if not typed or not _SIGNS.search(stored + "\n" + typed):
        return styles
    for signs in _SIGNS.finditer(stored):
        styles[signs.start() : signs.end()] = [None] * len(signs[0])
    shown = [(char, style) for text, style in _runs(typed) for char in text]
    lined_up = Indel.opcodes("".join(char for char, _ in shown), stored).as_matching_blocks()
    for block in lined_up:
        styles[block.b : block.b + block.size] = [style for _, style in shown[block.a : block.a + block.size]]
    return styles


def _runs(typed: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yields the text that some Markdown shows, in runs, each with the tags that are open round it."""
    typed = _LITERAL_SIGNS.sub(lambda signs: signs[0].translate(_STAND_INS), typed)
    tags: list[str] = []
    for block in _parser().parse(typed):
        if block.nesting == 1:
            tags = [_HEADING] if block.type == "heading_open" else []
        elif block.nesting == -1:
            yield "\n", ()
        for token in block.children or ():
            text = token.content.replace("\ue000", "*").replace("\ue001", "_")
            if token.nesting == 1:
                tags.append(token.tag)
            elif token.nesting == -1:
                tags.pop()
            elif token.type == "code_inline" and token.markup == "`":
                yield text, (*tags, "code")
            else:
                yield token.markup + text + token.markup, tuple(tags)


@functools.cache
def _parser() -> MarkdownIt:
    return MarkdownIt("zero").enable(["heading", "emphasis", "backticks", "escape"])
