"""The replies that the benchmarks are made of: real ones, recombined to any number."""

import csv
import random
import re
from pathlib import Path

import onrecord
from onrecord.base.project import Project
from support.workspace import REPO

SIZE = 6000
_SHORTEST = 300
_SENTENCE = re.compile(r"(?<=[a-z]\. )[A-Z][a-z]*(?:,? [a-z]+){11,30}\.")


def real_replies(folder=None):
    """The long cells of the CSV files under a folder, or else the long replies in the shipped records."""
    found = _cells(Path(folder)) if folder else _shipped()
    replies = sorted({text.strip() for text in found if text and len(text) >= _SHORTEST})
    if not replies:
        raise SystemExit(f"No CSV file under {folder} has a cell of {_SHORTEST} characters or more.")
    return replies


def _cells(folder):
    for path in folder.rglob("*.csv"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            for row in csv.reader(file):
                yield from row


def _shipped():
    for name in Project(REPO).study_names():
        for trial in onrecord.load(name, project=REPO):
            for stage in trial.stages.values():
                yield from (stage.reasoning, stage.answer)


def recombined(replies, size=SIZE):
    """Endless texts, each of replies drawn at random and joined."""
    rng = random.Random(0)
    while True:
        text = rng.choice(replies)
        while len(text) < size:
            text += "\n\n" + rng.choice(replies)
        yield text[:size]


def quotable(text):
    """A sentence of it that an author might quote, or None."""
    found = _SENTENCE.search(text)
    return found and found[0]
