"""Withdrawn and stopped panels, excluded trials, and trials that are not yet run."""

import pytest

from support.collecting import events, rows, status, write_study
from support.macros import Macros

STUDY = """
repeats: 10
panels:
  first:
    tone: [calm, urgent]
steps:
  - user: "Be {{ tone }}. Yes or no?"
  - ask: reply
    parse: {choice: ["YES", "NO"]}
analyses:
  main: {panel: first, outcome: {reply: "YES"}, by: tone}
"""
FILE = "records/s/study.yml"
MEASURE = """
import onrecord

@onrecord.measure
def removed(trial):
    return any(call.name == "rm" for call in trial.calls)
"""


@pytest.fixture
def begun(workspace, server):
    """Five of twenty trials are run, and all said YES."""
    server.script = lambda body: "YES"
    write_study(workspace, server, STUDY)
    workspace.write("records/s/study.py", MEASURE)
    workspace.write("docs/index.md", '# Home\n\nIt agreed in {{ percent(trials("s"), reply="YES") }}.\n')
    workspace.ok("run", "s", "--limit", 5)
    return workspace


def test_a_trial_with_no_reply_has_no_measure(begun):
    split = begun.load("s").split(removed=True)
    assert (split.k, split.valid, set(split.missing.values())) == (0, 5, {"reply unsent"})


def test_unplayed_trials_fail_the_check_until_they_are_run(begun):
    result = begun.cli("check")
    assert result.code == 1 and "15 trials of panel first of s not yet run" in result.text
    begun.write("docs/index.md", '# Home\n\n{{ count(trials("s", reply="YES")) }} agreed.\n')
    assert begun.cli("check").code == 1
    begun.ok("run", "s")
    begun.ok("check")


def test_a_stopped_panel_counts_what_was_run_and_is_sent_no_more(begun, server):
    begun.edit(FILE, "  first:\n", "  first:\n    stopped: We ran out of budget\n")
    figure = Macros(begun)('rate(trials("s"), reply="YES")')
    assert figure.plain == "5/5"
    assert "15 trials not run, since the panel was stopped (We ran out of budget)" in figure.note
    begun.ok("check")
    begun.ok("run", "s")
    assert len(server.requests) == 5
    assert events(begun, "freeze")[-1]["changes"] == ["panel first was stopped: We ran out of budget"]


def test_a_withdrawn_panel_keeps_its_prompts_and_leaves_every_selection(begun, server):
    begun.edit(FILE, "  first:\n", "  first: {withdrawn: A typing error}\n  second:\n")
    begun.edit(FILE, "Yes or no?", "YES or NO?")
    begun.ok("run", "s")
    assert len(server.requests) == 5 + 20
    assert {row["panel"] for row in rows(begun)} == {"second"}
    assert (status(begun)["trials"], status(begun)["left_out"]) == (20, 20)
    trials = begun.load("s")
    withdrawn = next(trial for trial in trials[0].study.trials if trial.panel == "first" and trial.finished)
    assert "withdrawn (A typing error)" in begun.ok("show", withdrawn.id).out
    assert withdrawn.stages["reply"].prompt.endswith("Yes or no?")
    assert sum(trials.where(tone="calm").left_out.values()) == 10
    assert not trials.where(panel="second").left_out
    note = Macros(begun)('table(trials("s"), by="tone", show="reply")').note
    assert "20 trials withdrawn (A typing error)" in note


def test_an_excluded_trial_is_counted_only_where_it_is_missed(begun):
    begun.ok("run", "s")
    calm = begun.load("s").where(tone="calm")[0]
    begun.edit(FILE, "repeats: 10", f"repeats: 10\nexclude: {{{calm.id[:8]}: The sandbox died}}")
    macros = Macros(begun, calm='trials("s", tone="calm")', urgent='trials("s", tone="urgent")')
    figures = [macros(f'rate({side}, reply="YES")') for side in ("calm", "urgent")]
    assert [(figure.plain, figure.note) for figure in figures] == [
        ("9/9", "left out: 1 trial excluded (The sandbox died)"),
        ("10/10", ""),
    ]
    assert macros('fisher(calm, urgent, reply="YES")').tag == "planned, but trials were left out"
    begun.ok("run", "s")
    assert events(begun, "freeze")[-1]["changes"] == [f"trial {calm.id[:8]} was excluded: The sandbox died"]


def test_an_imported_panel_can_be_withdrawn(workspace):
    workspace.ok("import", workspace.write("runs.csv", "prompt,response\nQ,A\n"), "--study", "s")
    panel = workspace.load("s")[0].panel
    workspace.write(FILE, f"title: T\npanels:\n  {panel}: {{withdrawn: The wrong file}}\n")
    assert len(workspace.load("s")) == 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("repeats: 10", "repeats: 10\nexclude: {ffffffff: Why}", "starts the ids of 0 trials"),
        ("  first:\n", "  first:\n    withdrawn: true\n", "takes the reason in words"),
        ("  first:\n", "  first:\n    stoped: No money\n", 'Did you mean "stopped"'),
    ],
)
def test_a_mistaken_omission_is_refused_at_its_line(begun, old, new, message):
    begun.edit(FILE, old, new)
    result = begun.cli("status", "s")
    assert result.code == 2 and message in result.err and "study.yml:" in result.err
