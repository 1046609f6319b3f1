"""Traces the spans of a finished page back to where they were typed.

The finished page decides what is judged: it lacks the branches that were not taken, and it holds what macros
and snippets brought in. The source gives each span its line, and the offsets that `--fix` needs.
"""

import contextlib
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from onrecord.base.errors import display_path
from onrecord.base.files import read_text
from onrecord.evidence.kinds import PLACEHOLDER
from onrecord.verify.ledger import CheckStatus, Number, PlacedSpan, Source, WriteUp
from onrecord.verify.spans import Form, Quoted, Spans, Typed

_SNIPPET = re.compile(
    r"""-+8<-+[ \t]+["']([^"'\n]+)["']|^[ \t]*-+8<-+\n(.*?)^[ \t]*-+8<-+$""", re.M | re.DOTALL
)


def read_snippets(text: str, folders: Sequence[Path], known: list[Source]) -> None:
    """Adds to `known` each file that the text includes, directly or not."""
    if "8<" not in text:
        return
    for found in _SNIPPET.finditer(text):
        for name in (found[1] or found[2]).splitlines():
            file = re.sub(r":[^/\\]*$", "", name.strip())
            inside = (
                folder for folder in folders if (folder / file).resolve().is_relative_to(folder.resolve())
            )
            path = next((folder / file for folder in inside if (folder / file).is_file()), None)
            if path is None or path.suffix not in (".md", ".txt", ".html"):
                continue
            if all(source.file != display_path(path) for source in known):
                known.append(Source(display_path(path), read_text(path)))
                read_snippets(known[-1].text, folders, known)


class Origins:
    def __init__(self, writeup: WriteUp) -> None:
        self._writeup = writeup
        self._quoted: dict[tuple[str, str], deque[tuple[Source, Quoted]]] = defaultdict(deque)
        self._numbers: dict[tuple[str, str], deque[tuple[Source, Typed]]] = defaultdict(deque)

    def add(self, source: Source, found: Spans) -> None:
        for span in found.quoted:
            for part in _with_pieces(span):
                self._quoted[part.form, part.text].append((source, part))
        for number in found.numbers:
            self._numbers[number.text, number.column].append((source, number))

    def placed_parts(self, span: Quoted) -> list[PlacedSpan]:
        """Places a span. A paragraph that a macro has changed is placed piece by piece."""
        is_changed = span.form is Form.PARAGRAPH and not self._quoted[span.form, span.text]
        if is_changed and (span.splits or PLACEHOLDER.search(span.text)):
            parts = (part for split in span.splits for part in split if not only_placeholders(part.text))
            return [placed for part in parts for placed in self.placed_parts(part)]
        return [self.placed(span)]

    def placed(self, span: Quoted) -> PlacedSpan:
        if typed := self._quoted[span.form, span.text]:
            source, span = typed[0]
            for part in _with_pieces(span):
                with contextlib.suppress(ValueError):
                    self._quoted[part.form, part.text].remove((source, part))
            return PlacedSpan(span, source.place(span.start), source)
        needle = max(PLACEHOLDER.split(span.text)[::2], key=len)
        return PlacedSpan(_without_placeholders(span), self._writeup.locate(needle))

    def number(self, number: Typed) -> Number:
        if typed := self._numbers[number.text, number.column]:
            source, number = typed.popleft()
            return Number(source.place(number.start), number.text, CheckStatus.TYPED, number, source)
        return Number(self._writeup.locate(number.text), number.text, CheckStatus.TYPED, number)


def _with_pieces(span: Quoted) -> Iterator[Quoted]:
    yield span
    if span.form is Form.PARAGRAPH and span.splits:
        for part in span.splits[0]:
            yield from _with_pieces(part)


def _without_placeholders(span: Quoted) -> Quoted:
    """What a macro prints inside a quotation has its own verdict, so here it counts as an omission."""
    if not PLACEHOLDER.search(span.text):
        return span
    splits = tuple(
        tuple(_without_placeholders(part) for part in split if not only_placeholders(part.text))
        for split in span.splits
    )
    return replace(
        span, text=PLACEHOLDER.sub("[...]", span.text), readings=(), splits=tuple(filter(None, splits))
    )


def only_placeholders(text: str) -> bool:
    return bool(PLACEHOLDER.search(text)) and not re.search(r"\w", PLACEHOLDER.sub("", text))
