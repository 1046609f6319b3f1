"""How far two codings agree: kappa for labels, and error and correlation for scores."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from onrecord.base.errors import plural
from onrecord.base.values import NUMBER, text_of
from onrecord.score.audits import Audit
from onrecord.score.stats import kappa

Pairs = Sequence[tuple[Any, Any]]


@dataclass(frozen=True)
class ScoreAgreement:
    mean_absolute_error: float
    intraclass_correlation: float | None  # None with one pair, or where nothing varies


@dataclass(frozen=True)
class CodingComparison:
    """One question's labels in a review, or from one judge, set against the audit's own."""

    question: str
    coding: str
    summary: str
    differing: dict[str, tuple[str, str]]  # by trial: the audit's own label, and the other


def compare_codings(audit: Audit) -> Iterator[CodingComparison]:
    """Compares every other coding with the audit's own. Scores that differ most come first."""
    for coding in filter(None, audit.codings):
        for name, question in audit.book.questions.items():
            labels = {t.id: (audit.value(t, name), audit.value(t, name, coding)) for t in audit.selection}
            pairs = {
                trial: (text_of(a), text_of(b)) for trial, (a, b) in labels.items() if None not in (a, b)
            }
            if not pairs:
                continue
            differing = [(trial, pair) for trial, pair in pairs.items() if pair[0] != pair[1]]
            two_valued = {text for pair in pairs.values() for text in pair} <= {"0", "1"}
            if scores := not (question.options or two_valued) and score_agreement(list(pairs.values())):
                differing.sort(key=lambda item: -abs(float(item[1][0]) - float(item[1][1])))
                summary = (
                    f"mean absolute error {scores.mean_absolute_error:.3g} "
                    f"over {plural(len(pairs), audit.book.noun)}, "
                    f"intraclass correlation {_two_places(scores.intraclass_correlation)}"
                )
            else:
                beyond_chance = _two_places(kappa(list(pairs.values())))
                summary = f"agrees on {len(pairs) - len(differing)}/{len(pairs)}, kappa {beyond_chance}"
            yield CodingComparison(name, coding, summary, dict(differing))


def _two_places(value: float | None) -> str:
    if value is None:
        return "undefined"
    return "above 0.99" if 0.995 <= value < 1 else f"{value:.2f}"


def score_agreement(pairs: Pairs) -> ScoreAgreement | None:
    """How close two sets of scores are. None unless every value is a number."""
    if not pairs or not all(NUMBER.fullmatch(text_of(value)) for pair in pairs for value in pair):
        return None
    scores = [(float(first), float(second)) for first, second in pairs]
    return ScoreAgreement(statistics.fmean(abs(a - b) for a, b in scores), _intraclass(scores))


def _intraclass(scores: list[tuple[float, float]]) -> float | None:
    """Shrout and Fleiss's ICC(2,1). It measures absolute agreement, so a constant offset lowers it."""
    count = len(scores)
    if count < 2:
        return None
    differences = [a - b for a, b in scores]
    # The mean squares of a two-way analysis of variance, which are this simple with two raters.
    between_replies = statistics.variance([a + b for a, b in scores]) / 2
    between_raters = count * statistics.fmean(differences) ** 2 / 2
    residual = statistics.variance(differences) / 2
    spread = between_replies + residual + 2 * (between_raters - residual) / count
    return None if math.isclose(spread, 0) else (between_replies - residual) / spread
