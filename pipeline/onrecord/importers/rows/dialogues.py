"""Conversations that are kept as text, with a speaker's name before each message: "Ann: Hi"."""

import re
from collections import Counter
from typing import Any

from onrecord.base.jsonio import Json
from onrecord.base.tables import column_key
from onrecord.importers.messages import SPEAKERS
from onrecord.importers.printed import decoded

_SPEAKING = re.compile(
    r"""(?: ^ | (?P<mark> \|[A-Z]+\| ) [ ]? )  # the start of a line, or a mark such as |EOM|
    [*#\[]* (?: [^\w\s\x00-\x7f]+ )? [ ]?      # Markdown, and an emoji
    (?P<name> [^\W\d] [\w .()-]{0,30}? )
    [*\]]* : \** (?! [\d/] )""",
    re.MULTILINE | re.VERBOSE,
)
Spoken = list[tuple[str, str]]


def dialogue(value: Any) -> list[Json]:
    """Parts a text, or a list of texts, into messages. There are none if it names no speakers."""
    value, said = decoded(value), []
    if isinstance(value, str):
        said = _parted(value.strip())
    elif isinstance(value, list) and all(isinstance(text, str) for text in value):
        said = _in_list(value)
    return [{"speaker": name, "content": text.strip()} for name, text in said]


def _parted(text: str) -> Spoken:
    said = _in_text(text, must_recur=True)
    return _in_text(text, must_recur=False) if len(dict(said)) < 2 else said


def _in_list(texts: list[str]) -> Spoken:
    found = [_SPEAKING.match(text.strip()) for text in texts]
    said = [(start["name"], start.string[start.end() :]) for start in found if start]
    return said if len(said) == len(texts) else []


def _in_text(text: str, must_recur: bool) -> Spoken:
    """A name that is no usual role must come again, or it is only a word before a colon."""
    if not _SPEAKING.match(text):
        return []
    starts = list(_SPEAKING.finditer(text))
    counts = Counter(start["name"] for start in starts)
    marked = [start for start in starts if start["mark"] or not start.start()]
    if len(marked) > 1:
        starts = marked
    elif must_recur:
        starts = [
            start for start in starts if counts[start["name"]] > 1 or column_key(start["name"]) in SPEAKERS
        ]
    if not starts or starts[0].start():
        return []
    ends = [*(start.start() for start in starts[1:]), None]
    return [(start["name"], text[start.end() : end]) for start, end in zip(starts, ends, strict=True)]
