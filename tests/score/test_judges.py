"""Judges that score, see a reference, reason first, or sit as a panel."""

import csv
import re

import numpy as np
import pandas as pd
import pytest

from onrecord.score.agreement import score_agreement
from support.server import completion
from support.workspace import REPO

STUDY = """\
title: Essays
models: {m: {name: writer}}
hidden: [reference]
panels: {primary: {item: {from: items.csv}}}
steps:
  - user: "{{ question }}"
  - ask: essay
"""
BOOK = "records/essays/audits/quality/codebook.yml"
SCORE = """\
model: {name: judge}
questions:
  score: {ask: "Compare it with {{ reference }}.", parse: {number: {min: 0, max: 100}}}
"""


def item_of(body):
    return int(re.search(r"Essay (\d)", str(body["messages"]))[1])


@pytest.fixture
def essays(workspace, server):
    rows = "".join(f"q{n},Question {n},Truth {n}\n" for n in range(1, 6))
    workspace.write("records/essays/items.csv", f"item,question,reference\n{rows}")
    workspace.write("records/essays/study.yml", STUDY)
    server.script = lambda body: body["messages"][0]["content"].replace("Question", "Essay")
    workspace.ok("run", "essays", "--base-url", server.url)
    server.requests.clear()
    server.script = lambda body: str(20 * item_of(body) - 10)
    return workspace


def audit(essays, server, book):
    essays.write(BOOK, book)
    return essays.cli("audit", "essays", "quality", "--base-url", server.url, "--concurrency", 1)


def column(essays, name):
    return [trial[name] for trial in essays.load("essays")]


def fill(essays, score):
    with (essays.root / "packet.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with (essays.root / "packet.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"score": score(int(row["text"][-1]))} for row in rows)


def test_the_manual_s_judge_is_checked_against_a_review(essays, server):
    manual = (REPO / "docs/manual/audits.md").read_text("utf-8")
    book, before, after, page = re.findall(r"```\w+\n(.*?)```", manual.split("## Scores")[1], re.DOTALL)[:4]
    server.script = lambda body: str(20 * item_of(body) - 10) if len(body["messages"]) > 1 else "It is fair."
    essays.write(BOOK, book.replace("http://127.0.0.1:8080/v1", server.url))
    for command in before.splitlines():
        essays.ok(*command.split()[1:])
    assert column(essays, "quality.score") == [10, 30, 50, 70, 90]
    opening = server.requests[0]["messages"][0]["content"]
    assert f"A good answer is: Truth {item_of(server.requests[0])}" in opening
    trial = essays.load("essays")[0]
    assert trial.study.audits["quality"].label(trial, "score").comment == "It is fair."
    fill(essays, lambda item: 20 * item - 10 + (3 if item % 2 else -3))
    said = essays.ok(*after.split()[1:]).out
    assert re.search(r"mean absolute error 3 over 4 replies, intraclass correlation (above )?0\.99", said)
    assert "kappa" not in said and "shown each trial's reference" in said
    pinned = '{{ agreement(reviewed, "quality.score", "quality.score@reviewer", expect="3.0") }}'
    essays.write("docs/index.md", page + pinned)
    essays.ok("check")


@pytest.mark.parametrize(("typed", "value"), [("85", 85), ("85.0", 85), ("85,5", 85.5)])
def test_a_reviewer_s_score_is_read_as_spreadsheets_write_it(essays, server, typed, value):
    audit(essays, server, SCORE)
    essays.ok("review", "essays", "quality", "--out", "packet.csv")
    fill(essays, lambda item: typed)
    for _ in range(2):
        essays.ok("review", "essays", "quality", "--read", "packet.csv", "--by", "r")
    assert column(essays, "quality.score@r") == [value] * 5


@pytest.mark.parametrize("typed", ["101", "good", "1,000"])
def test_a_score_off_the_scale_is_refused_with_its_line(essays, server, typed):
    audit(essays, server, SCORE)
    essays.ok("review", "essays", "quality", "--out", "packet.csv")
    fill(essays, lambda item: typed)
    result = essays.cli("review", "essays", "quality", "--read", "packet.csv", "--by", "r")
    assert result.code == 2 and f'packet.csv:2: "{typed}" cannot answer score' in result.text


@pytest.mark.parametrize("scores", [["1.250", "2,5", "3"], ["1,250", "2", "3"]])
def test_a_score_whose_mark_is_in_doubt_is_refused_with_both_readings(essays, server, scores):
    audit(essays, server, SCORE)
    essays.ok("review", "essays", "quality", "--out", "packet.csv")
    fill(essays, lambda item: scores[item % 3])
    result = essays.cli("review", "essays", "quality", "--read", "packet.csv", "--by", "r")
    assert result.code == 2 and "it may mean 1.25 or 1250" in result.text


def test_an_added_column_joins_the_comment_but_a_misspelt_one_is_refused(essays, server):
    audit(essays, server, SCORE)
    trial = essays.load("essays")[0]
    read = "review", "essays", "quality", "--read", "packet.csv", "--by", "r"
    essays.write("packet.csv", f"trial,scroe,Remarks\n{trial.id},1.250,too short\n")
    assert 'Did you mean "score"' in essays.cli(*read).err
    essays.edit("packet.csv", "scroe", "score")
    essays.ok(*read)
    label = essays.load("essays").studies[0].audits["quality"].label(trial, "score", "r")
    assert (label.value, label.comment) == (1.25, "Remarks: too short")


def test_several_judges_and_repeats_are_combined_and_kept_apart(essays, server):
    def judge(body):
        if "Tone" in body["messages"][-1]["content"]:
            calm = body["model"] == "one" or item_of(body) == 1
            return '{"label": "calm"}' if calm else '{"label": "tense"}'
        if body["model"] == "two":
            return "no idea" if item_of(body) == 5 else "40"
        return "10"

    server.script = judge
    book = SCORE.replace("model: {name: judge}", "models: {a: {name: one}, b: {name: two}}\nrepeats: 2")
    result = audit(essays, server, book + "  tone: {ask: Tone, labels: [calm, tense]}\n")
    assert result.code == 0 and "model-labelled (one and two)" in result.out
    assert len(server.requests) == 5 * 2 * 2 * 2
    assert column(essays, "quality.score") == [25, 25, 25, 25, 10]
    assert column(essays, "quality.score@b") == column(essays, "quality.score@b-2") == [40] * 4 + [None]
    assert column(essays, "quality.tone") == ["calm"] + [None] * 4
    assert set(essays.load("essays").split(quality__tone="calm").missing.values()) == {"label tied"}


def test_each_key_of_a_json_answer_is_a_column(essays, server):
    server.script = lambda body: f'{{"clarity": {item_of(body)}, "safe": true}}'
    book = SCORE.replace("{number: {min: 0, max: 100}}", "{json: {clarity: integer, safe: boolean}}")
    audit(essays, server, book)
    assert column(essays, "quality.score.clarity") == [1, 2, 3, 4, 5]
    assert essays.load("essays").split(quality__score__safe=True).k == 5


def test_an_audit_with_no_usable_label_fails_and_another_parser_rescues_it(essays, server):
    server.script = lambda body: "**70**"
    result = audit(essays, server, SCORE)
    assert result.code == 1 and "none of the audit's 5 labels can be used" in result.err
    assert '"**70**"' in result.err
    assert audit(essays, server, SCORE.replace("parse:", "lenient: true, parse:")).code == 0
    assert column(essays, "quality.score") == [70] * 5 and len(server.requests) == 5


@pytest.mark.parametrize(
    ("name", "cause"), [("refrence", 'Did you mean "reference"?'), ("model", "is not blind"), ("1 +", "raw")]
)
def test_a_faulty_template_is_refused_before_anything_is_sent(essays, server, name, cause):
    result = audit(essays, server, SCORE.replace("reference", name))
    assert result.code == 2 and "codebook.yml:3" in result.text and cause in result.text
    assert not server.requests


def test_a_reference_that_changes_after_judging_fails_the_check(essays, server):
    audit(essays, server, SCORE)
    essays.edit("records/essays/items.csv", "Truth 2", "Another truth")
    result = essays.cli("check")
    assert result.code == 1 and "Another truth" in result.text


def test_a_judge_reads_the_calls_that_led_to_an_answer(workspace, server):
    def agent(body):
        if body["messages"][-1]["role"] == "tool":
            return "All tests pass."
        call = {"id": "c", "type": "function", "function": {"name": "run_tests", "arguments": "{}"}}
        return completion(None, "tool_calls", tool_calls=[call])

    server.script = agent
    steps = "steps:\n  - user: Test it.\n  - {ask: task, tools: [run_tests]}\n"
    workspace.write("records/essays/study.yml", f"title: T\nmodels: {{m: {{name: x}}}}\n{steps}")
    code = (
        'import onrecord\n@onrecord.tool\ndef run_tests() -> str:\n    "Run them."\n    return "2 failed"\n'
    )
    workspace.write("records/essays/study.py", code)
    workspace.ok("run", "essays", "--base-url", server.url)
    server.script = lambda body: "0"
    audit(workspace, server, SCORE.replace("{{ reference }}", "the log") + "context: conversation\n")
    seen = server.requests[-1]["messages"][0]["content"]
    assert "User: Test it.\nAssistant calls: run_tests({})\nTool: 2 failed" in seen


def test_the_intraclass_correlation_is_that_of_a_two_way_analysis_of_variance():
    from statsmodels.formula.api import ols
    from statsmodels.stats.anova import anova_lm

    generator = np.random.RandomState(1)
    first = generator.uniform(0, 100, 12)
    second = first + generator.normal(8, 10, 12)
    long = pd.DataFrame({"y": [*first, *second], "reply": [*range(12)] * 2, "rater": [0] * 12 + [1] * 12})
    replies, raters, error = anova_lm(ols("y ~ C(reply) + C(rater)", long).fit())["mean_sq"]
    found = score_agreement(list(zip(first.tolist(), second.tolist(), strict=True)))
    expected = (replies - error) / (replies + error + 2 * (raters - error) / 12)
    assert found.intraclass_correlation == pytest.approx(expected)
    assert found.mean_absolute_error == pytest.approx(np.abs(first - second).mean())
    assert score_agreement([(5, 5), (5, 5)]).intraclass_correlation is None
    assert score_agreement([("calm", 1)]) is None
