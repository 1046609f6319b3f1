"""Lenient readings, patterns and functions, as a study uses them."""

import math
import re
from pathlib import Path

import pytest

from onrecord.base.errors import UserError
from onrecord.design.parsers import parser_for
from support.collecting import TWO_STAGES, in_turn, rows, statuses, write_study
from support.server import completion

LETTER = {"parse": {"choice": ["A", "B"]}}
MANUAL = (Path(__file__).parents[2] / "docs/manual/parsers.md").read_text("utf-8")
MEASURE, FUNCTION = sorted(
    re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL), key=lambda code: "amount" in code
)


def decisions(workspace):
    return [trial.stages["decision"] for trial in workspace.load("s")]


def test_lenient_rescores_what_is_on_record_and_says_how_it_read(workspace, server):
    server.script = in_turn("B", "So the answer is **B**.", "A or B")
    write_study(workspace, server, stages={"decision": LETTER}, repeats=3)
    workspace.ok("run", "s", "--concurrency", 1)
    assert statuses(workspace) == {"valid": 1, "invalid": 2}
    write_study(workspace, server, stages={"decision": LETTER | {"lenient": True}}, repeats=3)
    found = {
        stage.answer: (stage.value, stage.verdict.reading, stage.verdict.span)
        for stage in decisions(workspace)
    }
    assert found == {
        "B": ("B", "strict", None),
        "So the answer is **B**.": ("B", "lenient", (19, 20)),
        "A or B": (None, None, None),
    }


@pytest.mark.parametrize(
    ("rule", "reply", "outcome"),
    [
        (LETTER | {"lenient": True}, completion("B", "length"), "valid"),
        (LETTER, completion("B", "length"), "truncated"),
        (LETTER | {"lenient": True}, completion("", "length"), "truncated"),
        (LETTER | {"lenient": True}, completion("Answer: B", "length"), "truncated"),
        (LETTER | {"lenient": True}, completion("A", "length", reasoning="At length."), "truncated"),
        ({"parse": {"choice": [1, 10]}, "lenient": True}, completion("1", "length"), "truncated"),
        ({"parse": "number", "lenient": True}, completion("1", "length"), "truncated"),
    ],
)
def test_a_bare_choice_that_its_cap_cut_off_can_count(workspace, server, rule, reply, outcome):
    server.script = lambda body: reply
    write_study(workspace, server, stages={"decision": rule})
    workspace.ok("run", "s")
    assert statuses(workspace) == {outcome: 1}


def test_the_manual_s_measure_reads_a_stage_s_logprobs(workspace, server):
    reply = completion("A", "length")
    top = [{"token": "A", "logprob": math.log(0.75)}, {"token": "B", "logprob": math.log(0.25)}]
    reply["choices"][0]["logprobs"] = {"content": [top[0] | {"top_logprobs": top}]}
    server.script = lambda body: reply
    write_study(workspace, server, "steps: [{user: Pick.}, {ask: pick}]\n")
    workspace.write("records/s/study.py", MEASURE)
    workspace.ok("run", "s")
    assert rows(workspace)[0]["chance_of_b"] == pytest.approx(0.25)


def test_the_manual_s_function_reads_the_answer_and_an_edit_to_it_takes_effect(workspace, server):
    server.script = in_turn("I offer $1,200.", "No.")
    write_study(workspace, server, stages={"decision": {"parse": {"call": "amount"}}}, repeats=2)
    workspace.write("records/s/study.py", FUNCTION)
    workspace.ok("run", "s", "--concurrency", 1)
    assert {(s.status, s.value) for s in decisions(workspace)} == {("valid", 1200), ("invalid", None)}
    workspace.write("records/s/study.py", "def amount(answer):\n    return len(answer)\n")
    assert {stage.value for stage in decisions(workspace)} == {15, 3}


@pytest.mark.parametrize(
    ("code", "words"),
    [("def read(answer):\n    return {}[answer]\n", "study.py:2"), ("def raed(answer): ...\n", 'no "read"')],
)
def test_a_faulty_function_is_an_error_and_not_the_model_s_fault(workspace, server, code, words):
    write_study(workspace, server, stages={"decision": {"parse": {"call": "read"}}})
    workspace.write("records/s/study.py", code)
    result = workspace.cli("run", "s")
    assert (result.code, server.requests) == (2, [])
    assert words in result.err


@pytest.mark.parametrize("example", [{}, {"example": "GRADE: 7"}], ids=["without", "with"])
def test_plan_needs_an_example_to_get_past_a_pattern_and_says_so(workspace, server, example):
    write_study(
        workspace, server, TWO_STAGES, stages={"first": {"parse": {"pattern": r"GRADE: (\d)", **example}}}
    )
    result = workspace.ok("plan", "s")
    assert ("Second." in result.out, "`example`" in result.err) == (bool(example), not example)


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"lenient": True}, "lenient needs a `parse`"),
        ({"parse": {"pattern": "("}}, "not a regular expression"),
        ({"parse": {"patern": "x"}}, "pattern"),
        ({"parse": {"pattern": "<(.*)>", "json": {"n": "number"}}, "constrain": True}, "with no pattern"),
        ({"parse": {"call": 3}}, "the name of a function"),
    ],
)
def test_a_malformed_rule_says_how_to_write_it(workspace, server, rule, words):
    write_study(workspace, server, stages={"decision": rule})
    result = workspace.cli("plan", "s")
    assert result.code == 2 and words in result.err


def test_a_pattern_that_backtracks_is_given_up(monkeypatch):
    monkeypatch.setattr("onrecord.design.parsers._PATTERN_SECONDS", 0.05)
    with pytest.raises(UserError, match="Simplify it"):
        parser_for({"pattern": r"(a|aa)+$"}).read("a" * 80 + "!")
