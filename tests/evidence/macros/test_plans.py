"""A test is plainly planned only if its comparison, test, scoring and unit are those that were frozen."""

import shutil

import pytest

from onrecord.collect import preflight
from onrecord.design.manifest import write_manifest
from onrecord.score.power import detectable_effects
from support.macros import Macros, cells
from support.server import MockServer
from support.workspace import Workspace

STUDY = """\
title: Quiz
models: {m: {name: mock, base_url: "http://127.0.0.1:9/v1"}}
repeats: 2
hidden: [key]
panels:
  primary:
    tone: [calm, rude]
    item: {one: {key: A}, two: {key: A}, three: {key: A}}
steps:
  - user: "{{ tone }} {{ item }}"
  - ask: pick
    parse: {choice: [A, B]}
analyses:
  scored: {panel: primary, outcome: {right: true}, by: tone, test: paired}
  parsed: {panel: primary, outcome: {pick: A}, by: tone}
  means: {panel: primary, mean: points, by: tone, test: [paired_means, regression]}
"""
CODE = """\
from onrecord import measure

from . import marking


@measure
def right(trial) -> bool:
    return marking.same(trial["pick"], trial.hidden["key"])


@measure
def points(trial):
    return int(trial["right"])
"""
MARKING = "def same(a, b):\n    return a == b\n"
UNRELATED = "@measure\ndef other(trial):\n    return 1\n"
SCORED, PARSED = 'paired(q, across="tone", right=true)', 'paired(q, across="tone", pick="A")'
CHANGED = "planned, but scoring changed"
YML, PY = "records/quiz/study.yml", "records/quiz/study.py"


def run(workspace, *options):
    replies = {"rude one": "B", "rude two": "**A**"}
    with MockServer(lambda body: replies.get(body["messages"][0]["content"], "A")) as server:
        workspace.ok("run", "quiz", "--base-url", server.url, *options)


def written(root):
    workspace = Workspace(root)
    for name, text in {YML: STUDY, PY: CODE, "records/quiz/marking.py": MARKING}.items():
        workspace.write(name, text)
    return workspace


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """One study froze its Python, and one only a hash of it, as the first release did."""
    root = tmp_path_factory.mktemp("planned")
    run(written(root / "text"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(preflight, "write_manifest", lambda *arguments: write_manifest(*arguments[:3]))
        run(written(root / "hash"))
    return root


@pytest.fixture
def copy_of(originals, tmp_path):
    return lambda name: Workspace(shutil.copytree(originals / name, tmp_path / name))


def result(workspace, expression):
    return Macros(workspace, q='trials("quiz")', calm='q.where(tone="calm")', rude='q.where(tone="rude")')(
        expression
    )


@pytest.mark.parametrize(
    ("expression", "tag"),
    [
        (SCORED, "planned"),
        ("fisher(calm, rude, right=true)", "not planned"),
        ("bootstrap(calm, rude, right=true)", "not planned"),
        ('fisher(calm, rude, pick="A")', "planned"),
        ('paired_means(q, "points", across="tone")', "planned"),
        ('regression(q, by="tone", mean="points")["tone"].p', "planned"),
        ('regression(q, by="tone + item", mean="points")["tone"].p', "not planned"),
        ('paired(q.where(item=["one", "two"]), across="tone", right=true)', "not planned"),
    ],
)
def test_only_the_named_test_of_the_whole_comparison_is_planned(originals, expression, tag):
    assert result(Workspace(originals / "text"), expression).tag == tag


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("records/quiz/marking.py", "a == b", "a != b", "in marking.py: 12 of these 12 trials"),
        (YML, "[A, B]}\n", "[A, B]}\n    lenient: true\n", "in the reading of pick: 2 of these 12 trials"),
        (YML, "one: {key: A}", "one: {key: B}", "in the variables of panel primary: 4 of these 12 trials"),
    ],
)
def test_the_reader_is_told_how_the_scoring_changed(copy_of, file, old, new, said):
    workspace = copy_of("text")
    workspace.edit(file, old, new)
    test = result(workspace, SCORED)
    assert test.tag == CHANGED
    assert said in test.trials.method
    assert "6/6 for calm and 2/6 for rude" in test.trials.method
    assert cells(result(workspace, 'planned("quiz")'))[1][0] == f"Analysis, {CHANGED}"


def test_running_again_does_not_make_a_changed_measure_planned(copy_of):
    workspace = copy_of("text")
    workspace.edit(PY, "return marking", "return not marking")
    workspace.edit(YML, "repeats: 2", "repeats: 3")
    run(workspace)
    assert [result(workspace, test).tag for test in (SCORED, PARSED)] == [CHANGED, "planned"]


def test_a_change_before_a_panel_s_data_is_part_of_its_plan(copy_of):
    workspace = copy_of("text")
    workspace.edit(PY, "return marking", "return not marking")
    workspace.edit(YML, "steps:", "  later: {tone: [calm, rude], item: {one: {key: A}}}\nsteps:")
    workspace.write(YML, workspace.read(YML) + "  next: {panel: later, outcome: {right: true}, by: tone}\n")
    run(workspace)
    assert result(workspace, 'paired(q.where(panel="later"), across="tone", right=true)').tag == "planned"


def test_an_analysis_added_after_its_data_is_not_planned(copy_of):
    workspace = copy_of("text")
    workspace.write(YML, workspace.read(YML) + "  late: {panel: primary, outcome: {pick: B}, by: tone}\n")
    run(workspace)
    assert result(workspace, 'paired(q, across="tone", pick="B")').tag == "not planned"


def test_a_rewrite_that_keeps_the_outcomes_costs_nothing(copy_of):
    workspace = copy_of("text")
    workspace.edit("records/quiz/marking.py", "a == b", "not a != b")
    assert result(workspace, SCORED).tag == "planned"


@pytest.mark.parametrize("frozen", ["text", "hash"])
@pytest.mark.parametrize(
    ("file", "text"),
    [
        (PY, f"{CODE}\n\n{UNRELATED}"),
        (PY, CODE + UNRELATED),
        (PY, CODE.replace("@measure", f"{UNRELATED}\n\n@measure", 1)),
        ("records/quiz/measures.py", f"from onrecord import measure\n{UNRELATED}"),
    ],
    ids=["after", "close after", "before", "new file"],
)
def test_an_unrelated_measure_costs_nothing(copy_of, frozen, file, text):
    workspace = copy_of(frozen)
    workspace.write(file, text)
    assert result(workspace, SCORED).tag == "planned"


def test_where_only_a_hash_was_frozen_a_rewritten_measure_is_unconfirmed(copy_of):
    workspace = copy_of("hash")
    workspace.edit(PY, "return marking", "return not marking")
    assert [result(workspace, test).tag for test in (SCORED, PARSED)] == ["planned, unconfirmed", "planned"]


@pytest.mark.parametrize("frozen", ["text", "hash"])
@pytest.mark.parametrize(
    ("file", "start"), [(PY, CODE), ("records/quiz/measures.py", "from onrecord import measure")]
)
def test_an_addition_that_redefines_a_measure_is_seen(copy_of, frozen, file, start):
    workspace = copy_of(frozen)
    workspace.write(file, f"{start}\n\n@measure\ndef right(trial) -> bool:\n    return True\n")
    assert result(workspace, SCORED).tag == CHANGED


def test_a_deleted_measure_does_not_stop_the_plan_from_being_shown(copy_of):
    workspace = copy_of("text")
    workspace.edit(PY, "def points", "def marks")
    step, _, what = cells(result(workspace, 'planned("quiz")'))[3]
    assert step == "Analysis, planned, unconfirmed"
    assert 'no column "points"' in what


def test_a_changed_unit_is_told(copy_of):
    workspace = copy_of("text")
    workspace.edit(YML, "repeats: 2", "repeats: 2\nunit: item")
    test = result(workspace, SCORED)
    assert test.tag == "planned, but unit changed"
    assert "The unit was the trial when it was frozen, and is now item." in test.trials.method
    workspace.edit(YML, "unit: item", "unit: trial")
    assert result(workspace, SCORED).tag == "planned"


def test_a_plan_says_what_it_could_detect(tmp_path):
    workspace = written(tmp_path)
    workspace.edit(YML, "repeats: 2", "repeats: 20\nunit: item")
    rates, _, means = detectable_effects(workspace.load("quiz").studies[0])
    assert "with 3 units a side" in rates
    assert "no gap at all if the trials of a unit agree, and a gap of 27 percentage points if" in rates
    assert "4.62 standard deviations" in means
