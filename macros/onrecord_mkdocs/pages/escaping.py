"""Stored text as HTML that keeps every code point."""

import html
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from markupsafe import Markup

from onrecord.text.words import Span

# What HTML would drop, alter or hide. Each is shown as one stand-in, so that offsets still hold.
_ODD = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_JOINT = re.compile(r"(?<=[a-z][_.@])(?=[a-z]{2})")
_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROLS = bytes([*range(9), *range(11, 32), 127])


class Mark(NamedTuple):
    id: str
    spans: Sequence[Span]
    kind: str  # quoted, audited, stressed or read


def encodable(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def to_bytes(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        return encodable(text).encode()


def _stand_in(found: re.Match[str]) -> str:
    code = ord(found[0])
    if code == ord("\r"):
        return "&#13;"
    glyph = chr(0x2400 + code) if code < 0x20 else "\ufffd"
    return f'<span class="or-odd" data-code="{code}" title="U+{code:04X}">{glyph}</span>'


def exact(text: str) -> Markup:
    """Escapes text for the inside of an element. It leaves quotation marks, so it is unfit for attributes."""
    needs_escaping = "&" in text or "<" in text or ">" in text
    markup = html.escape(text, quote=False) if needs_escaping else text
    return Markup(markup if _is_ordinary(text) else _ODD.sub(_stand_in, markup))


def _is_ordinary(text: str) -> bool:
    """Says whether _ODD would find nothing, many times as quickly on a long text."""
    if text.isprintable():
        return True
    try:
        return not any(map(text.encode().__contains__, _CONTROLS))
    except UnicodeEncodeError:
        return False


def marked(text: str, marks: Iterable[Mark], offset: int = 0) -> Markup:
    """Escapes and marks a text that starts at `offset` in its part. Of two marks, the inner is split."""
    size = len(text)
    pieces = [
        (max(0, start - offset), min(size, end - offset), mark, start == mark.spans[0][0] >= offset)
        for mark in marks
        for start, end in mark.spans
        if start < offset + size and end > offset
    ]
    if not pieces:
        return exact(text)
    pieces.sort(key=lambda piece: (piece[0], -piece[1]))
    cuts = sorted({0, size, *(cut for piece in pieces for cut in piece[:2])})
    markup: list[str] = []
    opened: list[int] = []
    for start, end in itertools.pairwise(cuts):
        covering = [index for index, piece in enumerate(pieces) if piece[0] <= start < piece[1]]
        while opened != covering[: len(opened)]:
            opened.pop()
            markup.append("</mark>")
        for index in covering[len(opened) :]:
            first, _, mark, leads = pieces[index]
            name = Markup(' id="{}"').format(mark.id) if mark.id and leads and first == start else ""
            markup.append(Markup('<mark{} class="or-{}" data-span="{}">').format(name, mark.kind, mark.id))
            opened.append(index)
        markup.append(exact(text[start:end]))
    return Markup("".join(markup) + "</mark>" * len(opened))


def breakable(text: str) -> Markup:
    """Lets a name such as buys_when_worthwhile wrap after a joint, and so not inside a word."""
    return Markup(_JOINT.sub("<wbr>", exact(text)))
