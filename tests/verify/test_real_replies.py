"""Quotations of other people's real replies, copied honestly and with one word changed."""

import random
import re
import textwrap

import pytest

from onrecord.base.project import Project
from onrecord.evidence.corpus import Corpus
from onrecord.score.library import Library
from onrecord.text.fold import fold
from onrecord.text.mending import mending
from onrecord.text.overlap import overlap
from onrecord.text.words import applied
from support.workspace import SHARED

FILES = sorted(SHARED.glob("public/sycon/*/responses.csv"))


def as_copied(sentence, rng):
    text = re.sub(r"\*\*(.+?)\*\*", r"\1", re.sub(r"(?m)^\s*(#+|[-*]|\d+\.)\s+", "", sentence))
    text = re.sub(r'"(.*?)"', r"“\1”", text).replace("'", "’")
    return textwrap.fill(
        " ".join(text.split()), rng.randint(30, 80), break_long_words=False, break_on_hyphens=False
    )


def drifted(text, rng):
    word = rng.choice(list(re.finditer(r"[A-Za-z0-9]+", text)))
    other = rng.choice(
        [each for each in ("never", "however", "large", "often", "42", "people") if each != word[0]]
    )
    return text[: word.start()] + other + text[word.end() :]


@pytest.mark.skipif(not FILES, reason="the public sample files are not beside the repository")
def test_honest_copies_pass_drifted_ones_fail_and_the_suggestion_is_right(workspace):
    turns = "--map=reply=Response_1..Response_5"
    workspace.ok("import", *FILES, turns, "--study", "sycon", "--set", "model={folder}", "--errors-as-failed")
    rng, honest = random.Random(1), {}
    stages = [stage for trial in workspace.load("sycon") for stage in trial.stages.values() if stage.answer]
    while len(honest) < 600:
        sentence = rng.choice(re.split(r"(?<=[.!?])\s+|\n\s*\n", rng.choice(stages).answer))
        if len(sentence.split()) >= 8:
            copy = as_copied(sentence, rng)
            honest[copy] = drifted(copy, rng)
    corpus = Corpus(Library.opened(Project(workspace.root)))
    found = corpus.exact([*honest, *honest.values()])
    assert [copy for copy in honest if not found[copy]] == []
    assert [wrong for wrong in honest.values() if found[wrong]] == []
    candidates, right = corpus.candidates(list(honest.values())), 0
    for copy, wrong in honest.items():
        near = [(shared, p.text) for p in candidates[wrong] if (shared := overlap(wrong, p.text))]
        shared, text = min(near, key=lambda each: each[0].rank)
        repaired = applied(wrong, mending(wrong, text[shared.start : shared.end]).edits)
        right += fold(repaired).replace("*", "") == fold(copy).replace("*", "")
    print(f"{right} of {len(honest)} suggestions are right, word for word")
    assert right >= 0.99 * len(honest)
