"""Checks that matched conditions' prompts differ only where their factors do."""

from collections.abc import Iterator
from dataclasses import dataclass

from onrecord.base.values import text_of
from onrecord.collect.rehearse import Preview, preview
from onrecord.design.plan import Planned
from onrecord.score.study import Study
from onrecord.store.messages import Origin
from onrecord.text.mending import word_difference

_MOST_PAIRS = 200  # for each factor


@dataclass(frozen=True)
class Contrast:
    factor: str
    levels: tuple[str, str]
    differences: tuple[str, ...]  # one for each message that differs, in the first such pair
    stray: tuple[str, ...]  # differences that the factor does not account for


def _messages(seen: Preview) -> list[str]:
    """The environment's replies may depend on hidden draws, so they are no part of the comparison."""
    found = []
    for question in seen.questions:
        added = (m for m in question.request.new_messages if m.origin in (Origin.PROMPT, Origin.SUPPLIED))
        found += [f"{m.role}: {m.content}" for m in added]
        if prefix := question.request.prefix:
            found.append(f"assistant: {prefix['content']}")
    return found


def _differences(one: list[str], other: list[str]) -> tuple[str, ...]:
    size = max(len(one), len(other))
    pairs = zip(one + [""] * (size - len(one)), other + [""] * (size - len(other)), strict=True)
    return tuple(
        word_difference(a, b) if a.split() != b.split() else f"white space in {a[:60]}"
        for a, b in pairs
        if a != b
    )


def contrasts(study: Study, trials: list[Planned]) -> Iterator[Contrast]:
    """Compares the prompts of matched conditions. `trials` holds one trial for each condition of a panel."""
    for factor in trials[0].condition.factors:
        groups: dict[str, list[Planned]] = {}
        for trial in trials:
            others = [level for name, level in trial.condition.factors.items() if name != factor]
            groups.setdefault(repr(others), []).append(trial)
        pairs = [(first, other) for first, *rest in groups.values() for other in rest][:_MOST_PAIRS]
        found: dict[tuple[str, str], Contrast] = {}
        for first, other in pairs:
            # The first trial with its level swapped: what then still differs is not the factor's doing.
            a, b, swapped = map(
                _messages, preview(study, [first, other, first._replace(condition=other.condition)])
            )
            levels = text_of(first.condition.factors[factor]), text_of(other.condition.factors[factor])
            contrast = Contrast(factor, levels, _differences(a, b), _differences(swapped, b))
            if levels not in found or (contrast.stray or not contrast.differences):
                found[levels] = contrast
        yield from found.values()
