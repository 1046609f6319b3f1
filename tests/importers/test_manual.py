"""Each shape in the manual is read by the options that stand beside it."""

import itertools
import json
import re
import shlex

import pytest

from support.workspace import REPO

MANUAL = (REPO / "docs/manual/importing.md").read_text(encoding="utf-8")
ROWS = re.findall(r"^\| `(\{.*?\})`[^|]* \| `(--.*?)` \|", MANUAL, re.MULTILINE)


def filled(shape):
    """The record, with a text of its own for each ellipsis."""
    numbers = itertools.count()
    shape = shape.replace("{…}", '{"response": …}').replace("[…]", '[{"response": …}]')
    shape = shape.replace(
        ", …}", ', "role": "user", "content": …}, {"name": "Bo", "role": "user", "text": …}'
    )
    shape = re.sub(r"(?<=[ \[])…(?=[,}\]])", '"…"', shape)
    return json.loads(re.sub("…", lambda _: f"This is text {next(numbers)}.", shape))


def test_the_manual_has_such_rows():
    assert len(ROWS) >= 10


@pytest.mark.parametrize(("shape", "options"), ROWS)
def test_the_options_beside_a_shape_read_it(imported, shape, options):
    record = filled(shape)
    trials = imported("a.json", [record] if "[?" in options else record, *shlex.split(options))
    answers = [stage.answer for trial in trials for stage in trial.stages.values()]
    answers = [line for answer in answers for line in answer.split("\n")] if "lines(" in options else answers
    answers = [part for answer in answers for part in answer.split("\n\n")] if "+" in options else answers
    assert answers and all(re.fullmatch(r"This is text \d\.", answer) for answer in answers)
    assert len(set(answers)) == len(answers)
