import pytest


def claude(text, **more):
    return [{"type": "assistant", "sessionId": "s", "uuid": text, "message": {"content": text}, **more}]


@pytest.mark.parametrize("given", ["project", "project/s.jsonl"])
def test_a_sessions_subagents_are_read_with_it(workspace, imported, given):
    imported.save("project/s.jsonl", claude("Main."))
    imported.save("project/s/subagents/agent-a.jsonl", claude("Helped.", isSidechain=True, agentId="a"))
    imported.save("project/s/subagents/agent-a.meta.json", {"agentType": "helper"})
    workspace.ok("import", given, "--study", "s")
    assert [(trial["turn1"], trial["subagent"]) for trial in workspace.load("s")] == [
        ("Main.", None),
        ("Helped.", "a"),
    ]


def test_other_files_in_subfolders_are_counted_as_left_out(workspace, imported):
    for name in ("runs/a.csv", "runs/old/b.csv", "runs/old/c.csv"):
        imported.save(name, "response\nYes.\n")
    assert (
        "files in subfolders of runs, which were not named (2)"
        in workspace.ok("import", "runs", "--study", "s").out
    )
