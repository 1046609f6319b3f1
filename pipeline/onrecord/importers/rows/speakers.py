"""The lines of a transcript on which somebody starts to speak."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from onrecord.base.tables import column_key
from onrecord.importers.messages import SPEAKERS
from onrecord.importers.options import Options, Role
from onrecord.importers.rows.labelled import COLOURS

_ROUND = r"(?i:round|turn) \d+"
_NAME = (
    rf"(?:{_ROUND} ?[-–—:|] )??(?P<name>(?!{_ROUND} ?[-–—:|] )[^\W\d][\w .-]{{0,30}}?)"
    rf"(?: said| [-–—|] {_ROUND})?(?: \([^)\n]{{1,40}}\))?"
)
_STYLES = tuple(
    re.compile(COLOURS + style.replace("NAME", _NAME))
    for style in (
        r"#{1,6} +(?:[^\w\s*]+ )?\**NAME:?\**:? *$",
        r"#{1,6} +NAME: +",
        r"(?:\*\*|__)NAME(?::(?:\*\*|__)|(?:\*\*|__)(?::| *$)) *",
        r"\[NAME\]:? *",
        r"(?:\[[\d :./T-]+\] )?NAME:" + COLOURS + r"(?:[ \xa0]+|$)",
    )
)
_FENCE = re.compile(r" {0,3}(```+|~~~+)(?!.*```)")
_NUMBER = re.compile(r" *\d+$")  # as in "Thought 2"
MAPPED = {
    Role.PROMPT: "user",
    Role.REPLY: "assistant",
    Role.SYSTEM: "system",
    Role.REASONING: "reasoning",
    Role.FIELD: "field",
}
_MOST_SPEAKERS = 8
_VERSIONED = re.compile(r"(chatgpt|gpt|claude|gemini)\d")
NAMES = {"prompt": "user", "response": "assistant"} | {
    name: role for name, role in SPEAKERS.items() if role in ("user", "assistant", "system")
}


class SpeakerLabel(NamedTuple):
    line: int  # counted from 0
    name: str
    role: str
    end: int


def _outside_code(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    fence = ""
    for number, line in enumerate(lines):
        mark = _FENCE.match(line)
        if mark and not fence:
            fence = mark[1]
        elif mark and mark[1].startswith(fence):
            fence = ""
        if not fence:
            yield number, line


def labels_in(lines: list[str], options: Options) -> list[SpeakerLabel]:
    """Finds where each speaker starts. One who is named but never shows in the first style has another."""
    found = list(_labels(lines, options, set()))
    named = {column_key(name) for role in MAPPED for name in options.mapped.get(role, ())}
    unseen = named - {column_key(label.name) for label in found}
    return list(_labels(lines, options, unseen)) if unseen else found


def _labels(lines: list[str], options: Options, apart: set[str]) -> Iterator[SpeakerLabel]:
    """A reply may quote a dialogue, so only the first style and each side's first name count."""
    mapped = {column_key(name): role for key, role in MAPPED.items() for name in options.mapped.get(key, ())}
    ignored = set(map(column_key, options.mapped.get(Role.IGNORE, ())))
    names = {key: role for key, role in NAMES.items() if role not in mapped.values()} | mapped
    styles: dict[str, re.Pattern[str]] = {}
    speakers: dict[str, str] = {}
    for number, line in _outside_code(lines):
        for style in _STYLES:
            found = style.match(line)
            name = found["name"] if found else ""
            if column_key(name) not in mapped and column_key(_NUMBER.sub("", name)) in mapped:
                name = _NUMBER.sub("", name)
            key = column_key(name)
            role = names.get(key) or ("assistant" if _VERSIONED.match(key) else None)
            is_heading = key == "model" and not speakers  # "Model: gpt-4o" above the conversation
            if not found or not role or key in ignored or is_heading:
                continue
            whose = key if key in apart else ""
            if styles.get(whose, style) is not style:
                continue
            if role == "system" and "assistant" in speakers and role not in speakers:
                continue
            if speakers.setdefault(role, key) == key or key in mapped:
                styles[whose] = style
                yield SpeakerLabel(number, name, role, found.end())
            break


def own_speakers(lines: list[str]) -> list[str]:
    """Finds the names that start lines again and again, all in one style."""
    for style in _STYLES:
        found = [start["name"].strip() for _, line in _outside_code(lines) if (start := style.match(line))]
        for counts in (Counter(found), Counter(_NUMBER.sub("", name) for name in found)):
            least = max(1, counts.total() / 100)
            names = [name for name, count in counts.items() if count > least and len(name.split()) <= 3]
            if 1 < len(names) <= _MOST_SPEAKERS and sum(map(counts.__getitem__, names)) * 2 > counts.total():
                return names
    return []


def own_labels(lines: list[str]) -> list[str]:
    """Lists every name that starts one of these lines, in any style."""
    found = (style.match(line) for _, line in _outside_code(lines) for style in _STYLES)
    return list(dict.fromkeys(start["name"].strip() for start in found if start))
