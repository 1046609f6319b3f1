"""A panel's prompts as they were sent, with the parts that vary between its conditions marked."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from onrecord.base.errors import clipped
from onrecord.base.values import text_of
from onrecord.evidence.passages import speaker_of
from onrecord.publish.view import TrialView
from onrecord.store.messages import Origin

_MOST_LEVELS, _MOST_COMPARED, _MOST_MESSAGES, _LONGEST = 6, 24, 12, 3000
_TOKEN = re.compile(r"\w+(?:[.']\w+)*|\s+|.", re.DOTALL)
_TEMPLATE_TAG = re.compile(r"(\{\{.*?\}\}|\{%.*?%\})", re.DOTALL)
_BRIDGED = 3  # tokens. Varying parts that are closer than this are shown as one


class ShownPrompt(NamedTuple):
    speaker: str
    origin: str
    pieces: list[list[str]]  # each has one text, or the several that stand there in different trials
    then: str  # the stage that is asked after it, if any


def _spread(trials: Sequence[TrialView]) -> list[TrialView]:
    """Picks a few trials that between them have the first levels of every factor."""
    chosen: dict[TrialView, None] = {}
    seen: dict[str, set[str]] = {}
    for trial in trials:
        for name, level in (trial.factors or {"trial": trial.id}).items():
            levels = seen.setdefault(name, set())
            if text_of(level) not in levels and len(levels) < _MOST_LEVELS:
                levels.add(text_of(level))
                chosen[trial] = None
    return list(chosen)[:_MOST_COMPARED]


def varying(texts: Sequence[str]) -> list[list[str]]:
    """Cuts the first text into pieces. Where the others differ from it, the piece lists every version."""
    from rapidfuzz.distance import Indel

    first, *others = [_TOKEN.findall(text) for text in dict.fromkeys(texts)]
    # For each other text, where each token that it shares with the first stands in it.
    shared = [
        {block.a + at: block.b + at for block in blocks for at in range(block.size)}
        for blocks in (Indel.opcodes(first, other).as_matching_blocks() for other in others)
    ]
    runs: list[list[int]] = []
    for at in range(len(first)):
        if not all(at in places for places in shared):
            continue
        if runs and runs[-1][1] == at and all(places[at] == places[at - 1] + 1 for places in shared):
            runs[-1][1] += 1
        else:
            runs.append([at, at + 1])
    pieces, done = [], [0] * (1 + len(others))
    for start, end in runs:
        ends_a_short_change = end == len(first) and start - done[0] <= 2 * _BRIDGED
        if end - start <= _BRIDGED and start > 0 and not ends_a_short_change:
            continue
        starts = [start, *(places[start] for places in shared)]
        pieces += [_versions([first, *others], done, starts), ["".join(first[start:end])]]
        done = [place + end - start for place in starts]
    pieces.append(_versions([first, *others], done, [len(tokens) for tokens in (first, *others)]))
    return [piece for piece in pieces if any(piece)]


def _versions(texts: list[list[str]], starts: list[int], ends: list[int]) -> list[str]:
    stretches = zip(texts, starts, ends, strict=True)
    return list(dict.fromkeys("".join(tokens[start:end]) for tokens, start, end in stretches))


def prompts_of(trials: Sequence[TrialView]) -> list[ShownPrompt]:
    """Gives the first prompts of one panel. Before any trial has been sent, its templates stand in."""
    started = [trial for trial in trials if trial.started]
    if not started:
        return list(_templates(trials[0]))[:_MOST_MESSAGES]
    texts: dict[tuple[str, int], list[str]] = {}
    about: dict[tuple[str, int], ShownPrompt] = {}
    for trial in _spread(started):
        for stage in trial.in_order()[:_MOST_MESSAGES]:
            for at, message in enumerate(messages := stage.messages):
                texts.setdefault((stage.name, at), []).append(clipped(message.content, _LONGEST))
                speaker = speaker_of(message.role, message.origin)
                then = stage.name if at == len(messages) - 1 else ""
                about.setdefault((stage.name, at), ShownPrompt(speaker, message.origin.value, [], then))
    return [about[key]._replace(pieces=varying(texts[key])) for key in list(texts)[:_MOST_MESSAGES]]


def _templates(trial: TrialView) -> Iterator[ShownPrompt]:
    for step in trial.design.steps:
        for role, text in (("system", step.system), ("user", step.user), ("assistant", step.assistant)):
            if text is not None:
                origin = Origin.SUPPLIED if role == "assistant" else Origin.PROMPT
                # A piece of two equal versions is marked as varying, and printed once.
                split = enumerate(_TEMPLATE_TAG.split(text))
                pieces = [[piece, piece] if at % 2 else [piece] for at, piece in split]
                yield ShownPrompt(f"{speaker_of(role, origin)}, as a template", origin.value, pieces, "")
