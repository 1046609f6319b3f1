"""An audit's label: the words that it cites, and how several judges' answers become one."""

import json
import re
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from onrecord.base.values import text_of
from onrecord.design.codebook import Question, Source
from onrecord.design.redaction import MASK
from onrecord.score.columns import is_number
from onrecord.score.stage import PARTS, Stage
from onrecord.score.transcript import TAG, laid_out
from onrecord.text.match import Match, first_match

OWN = ""  # the coding that the codebook describes; a review's is named after its reviewer
ACCEPTED, REJECTED, TIED, NOT_ASKED = "accepted", "rejected", "tied", "not asked"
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


@dataclass(frozen=True, slots=True)
class Label:
    """One answer to one question about one trial, with who gave it and the words that it cites."""

    question: str
    value: Any
    state: str  # accepted; rejected, where a quotation is not found; tied; or the status of the judge's reply
    source: Source
    by: str
    blind: bool | None
    stage: str | None  # that was labelled, or None for a whole transcript
    text_sha256: str | None
    comment: str = ""
    citations: tuple[CitedSpan, ...] = ()


Coding = dict[str, dict[str, Label]]  # by trial, then question


def combined_label(labels: Sequence[Label], question: Question) -> Label:
    """The mean of the usable scores, or else the most frequent label. A tie gives no value."""
    usable = [label for label in labels if label.state == ACCEPTED]
    by = " and ".join(dict.fromkeys(label.by for label in labels))
    if not usable:
        comment = f"None of the {len(labels)} answers is usable. {labels[0].comment}"
        return replace(labels[0], by=by, comment=comment.strip())
    value = _combined_value([label.value for label in usable], question)
    answers = "; ".join(text_of(label.value) for label in usable)
    comment = f"Combined from {len(usable)} usable answers of {len(labels)}: {answers}."
    agreeing = next((label for label in usable if label.value == value), None)
    label = agreeing or replace(usable[0], citations=())
    return replace(label, value=value, state=TIED if value is None else ACCEPTED, by=by, comment=comment)


def _combined_value(values: list[Any], question: Question) -> Any:
    if question.keys:
        return {
            key: _one_of([value[key] for value in values], not question.options_of(key))
            for key in question.keys
        }
    return _one_of(values, not question.options)


def _one_of(values: list[Any], may_average: bool) -> Any:
    if may_average and all(is_number(value) for value in values):
        return statistics.fmean(values)
    ranked = Counter(map(text_of, values)).most_common(2)
    if len(ranked) == 2 and ranked[0][1] == ranked[1][1]:
        return None
    return next(value for value in values if text_of(value) == ranked[0][0])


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
