import pytest

from support.collecting import error, events, snapshot, status, write_study

STUDY = """
repeats: 4
panels:
  expansion: {needs: sane, vars: {kind: expansion}}
  control: {vars: {kind: control}}
gates:
  sane: {panel: control, outcome: {decision: A}, at_least: 0.75}
steps:
  - user: "{{ kind }} {{ repeat }}"
  - {ask: decision, parse: {choice: [A, B]}}
"""


def right(times, otherwise="B"):
    return lambda body: "A" if int(body["messages"][0]["content"][-1]) <= times else otherwise


def asked(server):
    return [body["messages"][0]["content"].split()[0] for body in server.requests]


def test_controls_go_first_and_a_passed_gate_lets_the_rest_follow_in_the_same_run(workspace, server):
    server.script = right(3)
    write_study(workspace, server, STUDY)
    workspace.ok("run", "s")
    assert asked(server) == ["control"] * 4 + ["expansion"] * 4


def test_a_failed_gate_stops_its_panels_until_it_is_overridden_on_record(workspace, server):
    server.script = right(2)
    write_study(workspace, server, STUDY)
    result = workspace.cli("run", "s")
    assert result.code == 1 and "gate sane failed for m: 2/4 assigned, against at least 75%" in result.err
    assert workspace.cli("run", "s", "--override", "sane").code == 2
    assert 'Did you mean "sane"?' in workspace.cli("run", "s", "--override", "san", "--reason", "x").err
    assert asked(server) == ["control"] * 4
    workspace.ok("run", "s", "--override", "sane", "--reason", "To see.", "--limit", 1)
    workspace.ok("run", "s")
    assert asked(server).count("expansion") == 4
    assert [event["reason"] for event in events(workspace, "override")] == ["To see."]
    assert status(workspace)["gates"] == [
        {"gate": "sane", "model": "m", "state": "failed", "overridden": True}
    ]


@pytest.mark.parametrize(("of", "state"), [("assigned", "failed"), ("valid", "passed")])
def test_a_gate_counts_the_denominator_that_it_names(workspace, server, of, state):
    server.script = right(2, "Neither.")
    write_study(workspace, server, STUDY.replace("0.75", f"0.75, of: {of}"))
    workspace.cli("run", "s")
    assert status(workspace)["gates"][0]["state"] == state


def test_a_gate_waits_while_a_control_is_unanswered_and_no_override_skips_that(workspace, server):
    server.script = right(3, error(400, "No"))
    write_study(workspace, server, STUDY)
    result = workspace.cli("run", "s", "--override", "sane", "--reason", "Impatient.")
    assert result.code == 1 and "gate sane waiting" in result.err
    assert ("expansion" in asked(server), events(workspace, "override")) == (False, [])


@pytest.mark.parametrize(
    ("old", "new"), [("0.75", "0.5"), ("needs: sane, ", ""), ("decision: A", "decision: B")]
)
def test_a_gate_cannot_be_moved_once_its_controls_are_in(workspace, server, old, new):
    server.script = right(2)
    write_study(workspace, server, STUDY)
    workspace.cli("run", "s")
    workspace.edit("records/s/study.yml", old, new)
    result = workspace.cli("run", "s")
    assert (result.code, len(server.requests)) == (2, 4)
    assert "recorded: " in result.err


def test_a_gate_on_a_misspelt_outcome_is_refused_before_it_is_frozen(workspace, server):
    write_study(workspace, server, STUDY.replace("{decision: A}", "{decison: A}"))
    before = snapshot(workspace)
    result = workspace.cli("run", "s")
    assert (result.code, snapshot(workspace)) == (2, before)
    assert "study.yml:9: " in result.err and 'Did you mean "decision"?' in result.err


def test_a_misspelt_needs_is_not_taken_for_a_factor(workspace, server):
    write_study(workspace, server, STUDY.replace("needs: sane", "need: [sane]"))
    assert 'unknown key "need". Did you mean "needs"?' in workspace.cli("run", "s").err
