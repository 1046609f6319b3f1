"""A redacted copy keeps forks, the tools' state and omissions, and masks what they hold."""

import json

from support.collecting import by_turn, calling, write_study

SECRET = "5551234567"
TOOL = """
import onrecord

@onrecord.tool
def call(number: int, trial: onrecord.ToolContext) -> str:
    trial.state.setdefault("log", ["x" * 300]).append(number)
    return "Called."
"""
STUDY = r"""
redact: [{pattern: '555\d{7}'}]
steps: [{user: Go.}, {ask: task, tools: [call]}]
panels:
  primary:
"""


def copy_of(workspace):
    """Puts the redacted copy in the study's place, and gives its trials."""
    copy = workspace.root.parent / "copy"
    workspace.ok("redact", "s", copy)
    assert not [path for path in copy.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]
    (workspace.root / "records/s").rename(workspace.root.parent / "original")
    copy.rename(workspace.root / "records/s")
    return workspace.load("s")


def test_a_fork_with_tools_and_their_state_is_masked(workspace, server):
    workspace.write("records/s/study.py", TOOL)
    write_study(workspace, server, STUDY)
    server.script = by_turn(*[calling(("call", json.dumps({"number": int(SECRET)})))] * 2, "Done.", "No.")
    workspace.ok("run", "s")
    printed = workspace.ok("fork", workspace.load("s")[0].id, "--name", "f").out
    write_study(workspace, server, STUDY + printed.partition("study.yml:\n\n")[2])
    workspace.ok("run", "s", "--limit", 1)
    assert [len(trial.state["log"]) for trial in copy_of(workspace) if trial.finished] == [3, 3]


def test_an_import_s_omissions_stay_in_its_copy(workspace):
    workspace.ok("import", workspace.write("runs.csv", f"prompt,response\nQ,{SECRET}\nR,B\n"), "--study", "s")
    first = workspace.load("s")[0]
    rules = f"title: T\nredact: [{{text: '{SECRET}'}}]\nexclude: {{{first.id}: Why}}\n"
    workspace.write("records/s/study.yml", rules + f"panels: {{{first.panel}: {{stopped: Enough}}}}\n")
    [kept] = copy_of(workspace)
    assert kept.id != first.id and kept.design.stopped == "Enough"
