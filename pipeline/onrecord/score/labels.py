"""One answer to one question of an audit, and how several judges' answers become one."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from onrecord.base.values import text_of
from onrecord.design.codebook import Question, Source
from onrecord.score.columns import is_number
from onrecord.score.spans import CitedSpan

OWN = ""  # the coding that the codebook describes; a review's is named after its reviewer
ACCEPTED, REJECTED, TIED, NOT_ASKED = "accepted", "rejected", "tied", "not asked"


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


def combined(labels: Sequence[Label], question: Question) -> Label:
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
