"""The words that a label cites, and where they stand in a trial."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from onrecord.design.redaction import MASK
from onrecord.score.stage import PARTS, Stage
from onrecord.score.transcript import TAG, laid_out
from onrecord.text.match import Match, first_match

# Words that stand in several places are taken from the model's own acts first.
_PARTS_IN_TURN = ("calls", "answer", "reasoning", "delivery", "prompt")
_PLACE = re.compile(rf"(.+)-({'|'.join(PARTS)})-(\d+)-(\d+)")


class CitedSpan(NamedTuple):
    """One quotation of a label. The offsets in `match` are into `stage.part(part)`."""

    quote: str
    stage: str | None = None
    part: str = ""
    match: Match | None = None
    found: bool = False  # true without a match for text in no part, such as a call in a supplied history


def find_spans(quote: str, stages: Sequence[Stage], part: str | None) -> list[CitedSpan]:
    """Looks for a quotation in one part of these stages, or with no `part` anywhere in them.

    A judge may copy the transcript's tags with its words. The stretches between them are then found apart.
    """
    whole = _find(quote, stages, part)
    stretches = [] if whole.found or part else [text.strip() for text in TAG.split(quote) if text.strip()]
    return [_find(text, stages, part) for text in stretches] or [whole]


def _find(quote: str, stages: Sequence[Stage], part: str | None) -> CitedSpan:
    for stage, name, text in _texts(stages, part):
        for spelling in _spellings(quote, name):
            if match := first_match(spelling, text):
                return CitedSpan(quote, stage.name, name, match if name else None, found=True)
    return CitedSpan(quote)


def _texts(stages: Sequence[Stage], part: str | None) -> Iterator[tuple[Stage, str, str]]:
    for name in [part] if part else _PARTS_IN_TURN:
        yield from ((stage, name, stage.part(name) or "") for stage in stages)
    for stage, blocks in laid_out(() if part else stages):
        yield from ((stage, "", block.text) for block in blocks if block.part is None)


def _spellings(quote: str, part: str) -> list[str]:
    """A call's arguments are JSON, whose escapes a judge may undo. Masked words count as left out."""
    forms = [quote]
    if part in ("calls", ""):
        forms += [json.dumps(quote, ensure_ascii=ascii_only)[1:-1] for ascii_only in (False, True)]
    return list(dict.fromkeys([*forms, *(re.sub(f"{MASK}+", " […] ", form) for form in forms)]))


def span_at(place: str, stages: Sequence[Stage], part: str | None) -> CitedSpan:
    """The words that a reviewer selected, from their place, which reads STAGE-PART-START-END."""
    found = _PLACE.fullmatch(place)
    stage = next((stage for stage in stages if found and stage.name == found[1]), None)
    if found and stage and part in (None, found[2]):
        text, start, end = stage.part(found[2]) or "", int(found[3]), int(found[4])
        if end <= len(text) and text[start:end].strip():
            return CitedSpan(text[start:end], stage.name, found[2], Match.whole(start, end), found=True)
    return CitedSpan(place)
