import json
import shutil
from pathlib import Path

import pytest

from onrecord.store.lines import FORMAT
from support.collecting import by_turn, calling, snapshot

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format1"
FORMAT_2 = FIXTURE.with_name("format2")


@pytest.fixture
def old(workspace):
    shutil.copytree(FIXTURE / "records", workspace.root / "records")
    return workspace


def test_the_fixture_holds_every_type_of_event():
    lines = [
        line for path in FIXTURE.rglob("journal/*.jsonl") for line in path.read_bytes().split(b"\n")[:-1]
    ]
    assert {json.loads(line)["type"] for line in lines} == {
        *("open", "freeze", "caveat", "override", "trial", "labels"),
        *("request", "reply", "failure", "delivery", "note", "end"),
    }


@pytest.mark.parametrize(("fixture", "study"), [(FIXTURE, "s"), (FIXTURE, "imported"), (FORMAT_2, "s")])
def test_records_of_earlier_formats_open_whole(workspace, fixture, study):
    """A later release may add columns and counts, but the earlier ones must stay as they are."""
    shutil.copytree(fixture / "records", workspace.root / "records")
    result = workspace.ok("status", study, "--json")
    counts = json.loads((fixture / f"{study}.status.json").read_bytes())
    assert ({key: result.json[key] for key in counts}, result.err) == (counts, "")
    table = [json.loads(line) for line in (fixture / f"{study}.rows.jsonl").read_bytes().splitlines()]
    for row in table:
        if row.get("work.status") == "failed":  # a measure is no stored fact, and an error is never scored
            row["ticks"] = None
    now = map(json.loads, workspace.ok("export", study, "--format", "jsonl").out.splitlines())
    assert [{key: row[key] for key in then} for then, row in zip(table, now, strict=True)] == table


def test_the_history_and_the_conversations_of_format_1_are_read(old):
    trials = old.load("s")
    study = trials[0].study
    assert [manifest.reason for manifest in study.manifests] == ["", "More repeats, and a fork."]
    assert (study.changes.amendments, study.problems()) == ([], [])
    assert [message["content"] for message in trials[0].stages["report"].conversation()] == [
        "high 1",
        '{"decision": "VERIFY"}',
        "The rate is 40.",
        "Report.",
    ]
    assert trials[0].charged == 4
    drawn, misdealt = trials.where(panel="drawn")
    assert (drawn.notes.keys(), misdealt.error) == ({"card"}, "records/s/study.py:4: ValueError: a misdeal.")


def test_a_run_of_format_1_replays_and_resumes(old, server):
    before = snapshot(old)
    old.edit("records/s/study.py", "== 2", "== 3")
    old.ok("run", "s", "--base-url", server.url)
    assert [body["messages"] for body in server.requests] == [[{"role": "user", "content": "Draw."}]]
    assert all(path.read_bytes() == data for path, data in before.items() if path.name != "study.py")
    assert "Nothing to send." in old.ok("audit", "s", "pays").out


def test_a_study_of_format_1_is_extended_with_tools(old, server):
    before, table = snapshot(old), list(old.load("s").rows())
    panel = "  agent: {steps: [user: Go., {ask: task, tools: [peek]}]}\n"
    old.edit("records/s/study.yml", "panels:\n", "panels:\n" + panel)
    tool = '\nimport onrecord\n@onrecord.tool\ndef peek() -> str:\n    return "An ace."\n'
    old.write("records/s/study.py", (old.read("records/s/study.py") + tool).encode())
    server.script = by_turn(calling(("peek", "{}")), "I saw an ace.")
    old.ok("run", "s", "--panel", "agent", "--base-url", server.url)
    trials = old.load("s")
    assert {trial.calls[0].result.text for trial in trials.where(panel="agent")} == {"An ace."}
    now = {row["trial"]: row for row in trials.rows()}
    assert [{key: now[row["trial"]][key] for key in row} for row in table] == table
    assert all(path.read_bytes() == data for path, data in before.items() if path.stem != "study")
    assert {file.format for file in trials[0].study.journal.files} == {1, FORMAT}


def test_a_trial_of_format_2_resumes_with_its_tools_state(workspace, server):
    shutil.copytree(FORMAT_2 / "records", workspace.root / "records")
    server.script = by_turn(None, calling(("tick", '{"note": "new"}')), "Done.")
    workspace.ok("run", "s", "--base-url", server.url)
    states = {trial["task"]: trial.state.get("notes") for trial in workspace.load("s").where(panel="agent")}
    assert states == {"plain": ["n0", "n1"], "cut": ["n1"], "down": ["n0", "new"], "blocked": None}
    assert len(server.requests) == 2
