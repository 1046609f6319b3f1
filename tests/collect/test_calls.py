import json

import pytest

from support.collecting import by_turn, calling, events, journal_files, rows, statuses, write_study
from support.server import MockServer, completion

TASK = """
vars: {secret: 7}
hidden: [secret]
steps:
  - user: Go.
  - ask: task
    tools: [add, save, load]
    max_rounds: 4
  - user: Report.
  - ask: report
"""
TOOLS = '''
from pathlib import Path

import onrecord


@onrecord.tool(charged=2)
def add(a: int, trial: onrecord.ToolContext, b: int = 1) -> dict:
    """Add numbers."""
    with Path(__file__).with_name("ran.txt").open("a") as ran:
        ran.write("add ")
    trial.charge(0.5)
    return {"sum": a + b + trial.hidden["secret"]}


@onrecord.tool
async def save(json: str, trial: onrecord.ToolContext) -> str:
    trial.state["text"] = json
    return "saved"


@onrecord.tool
def load(trial: onrecord.ToolContext) -> str:
    return trial.state["text"]
'''


def ran(workspace):
    return workspace.read("records/s/ran.txt").split()


@pytest.fixture
def agent(workspace):
    with MockServer() as server:
        write_study(workspace, server, TASK, retries=0)
        workspace.write("records/s/study.py", TOOLS)
        yield server


def test_a_stage_runs_parallel_calls_until_the_model_answers(workspace, agent):
    first = calling(
        ("add", '{"a": 1}'), ("save", '{"json": "x"}'), text="Let me see.", reasoning_content="Hm."
    )
    agent.script = by_turn(first, calling(("load", "")), completion("9", reasoning_content="So."), "Done.")
    workspace.ok("run", "s")
    assert agent.requests[0]["tools"][0]["function"] == {
        "name": "add",
        "description": "Add numbers.",
        "parameters": {
            "type": "object",
            "properties": {"a": {"type": "integer"}, "b": {"type": "integer", "default": 1}},
            "required": ["a"],
            "additionalProperties": False,
        },
    }
    assert agent.requests[1]["messages"][1:] == [
        first["choices"][0]["message"],
        {"role": "tool", "content": '{"sum": 9}', "tool_call_id": "c0"},
        {"role": "tool", "content": "saved", "tool_call_id": "c1"},
    ]
    [trial] = workspace.load("s")
    task = trial.stages["task"]
    assert (task.status, task.answer, task.reasoning, trial.charged) == ("valid", "9", "Hm.\n\nSo.", 2.5)
    assert [call.result.text for call in task.calls] == ['{"sum": 9}', "saved", "x"]
    assert task.part("calls") == 'Let me see.\n\nadd({"a": 1})\n\nsave({"json": "x"})\n\nload()'
    roles = [message["role"] for message in agent.requests[-1]["messages"]]
    assert [message["role"] for message in trial.stages["report"].conversation()] == roles
    [row] = rows(workspace)
    assert (row["task.answer"], row["task.calls"][0]) == ("9", {"name": "add", "arguments": {"a": 1}})
    assert workspace.ok("status", "s", "--json").json["requests"] == 4
    assert workspace.ok("run", "s").out == "Nothing to send.\n"


def test_malformed_calls_and_raising_tools_are_on_record(workspace, agent):
    bad = calling(("nope", "{}"), ("add", '{"a": '), ("add", '{"a": "one", "c": 2}'), ("load", "{}"))
    agent.script = by_turn(bad, "Sorry.", "Done.")
    assert "the tool load raised in 1 call" in workspace.ok("run", "s").err
    calls = workspace.load("s")[0].calls
    assert [call.result.error for call in calls] == ["malformed", "malformed", "malformed", "raised"]
    assert [call.result.charged for call in calls] == [0, 0, 0, 0]
    assert calls[1].arguments == '{"a": '
    assert "a: Input should be a valid integer" in calls[2].result.text
    assert agent.requests[1]["messages"][-1]["content"] == "Error: KeyError: 'text'"


def test_resuming_runs_no_recorded_tool_and_puts_the_state_back(workspace, agent):
    first = calling(("add", '{"a": 1}'), ("save", '{"json": "kept"}'))
    agent.script = by_turn(first, lambda handler: handler.send(500, {}))
    assert workspace.cli("run", "s").code == 1
    assert statuses(workspace, "task") == {"failed": 1}
    agent.script = by_turn(None, calling(("load", "{}")), "9", "Done.")
    workspace.ok("run", "s")
    assert ran(workspace) == ["add"]
    assert workspace.load("s")[0].calls[-1].result.text == "kept"


def test_a_stage_that_never_stops_calling_is_truncated(workspace, agent):
    workspace.edit("records/s/study.yml", "max_rounds: 4", "max_rounds: 2\n    otherwise: continue")
    agent.script = lambda body: calling(("add", '{"a": 1}'))
    workspace.ok("run", "s")
    assert (statuses(workspace, "task"), statuses(workspace, "report")) == ({"truncated": 1}, {"invalid": 1})
    assert ran(workspace) == ["add"]
    assert [call.result.error for call in workspace.load("s")[0].stages["task"].calls] == [None, "not run"]
    assert [message["role"] for message in agent.requests[-1]["messages"][-2:]] == ["tool", "user"]


def test_an_episode_answers_calls_by_hand(workspace, agent):
    write_study(workspace, agent, "episode: play\nvars: {secret: 7}\nhidden: [secret]\n")
    episode = """
async def play(episode):
    episode.user("Go.")
    first = await episode.ask("first", tools=[add, save], by_hand=True)
    await episode.run_call(first.calls[0])
    episode.answer_call(first.calls[1], "Denied.", charged=3)
    await episode.ask("second")
"""
    workspace.write("records/s/study.py", TOOLS + episode)
    agent.script = by_turn(calling(("add", '{"a": 1}'), ("add", '{"a": 1}')), "Done.")
    workspace.ok("run", "s")
    [trial] = workspace.load("s")
    assert [(c.result.text, c.result.charged) for c in trial.calls] == [('{"sum": 9}', 2.5), ("Denied.", 3)]
    workspace.write("records/s/study.py", TOOLS + episode + "# edited\n")
    workspace.ok("run", "s")
    assert (len(agent.requests), ran(workspace)) == (2, ["add"])


def test_rounds_are_numbered_from_the_second(workspace, agent):
    agent.script = by_turn(calling(("add", '{"a": 1}')), "9", "Done.")
    workspace.ok("run", "s")
    assert [event.get("round") for event in events(workspace, "request")] == [None, 2, None]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("a: int,", "a,", 'study.py:7: the tool add cannot describe "a"'),
        ("b: int = 1", "b: onrecord.Episode = 1", "take a parameter of type onrecord.ToolContext"),
        ("def load(", "def load(self, ", "keep it in `trial.state`"),
        ("@onrecord.tool\ndef load", "def load", '"load" is not a tool'),
        ("def load", "def laod", 'has no "load". Did you mean'),
    ],
)
def test_a_faulty_tool_is_refused_before_anything_is_sent(workspace, agent, old, new, words):
    workspace.edit("records/s/study.py", old, new)
    result = workspace.cli("run", "s")
    assert (result.code, agent.requests) == (2, []) and words in result.err


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("study.py", "Add numbers.", "Sum.", "the offer of tools in stage task differs"),
        ("study.yml", "add, save, load", "add, save", "stages task tools changed"),
        ("study.yml", "max_rounds: 4", "max_rounds: 5", "stages task tools changed"),
    ],
)
def test_a_reply_locks_the_tools_that_were_offered(workspace, agent, file, old, new, words):
    workspace.ok("run", "s")
    workspace.edit(f"records/s/{file}", old, new)
    result = workspace.cli("run", "s")
    assert result.code == 2 and words in result.err


def test_plan_runs_no_tool_and_a_rehearsal_asks_no_model(workspace, agent):
    assert "tool add(a, b): Add numbers." in workspace.ok("plan", "s").out
    assert not (workspace.root / "records/s/ran.txt").exists()
    write_study(workspace, agent, TASK, repeats=4)
    workspace.ok("run", "s", "--rehearse")
    assert ran(workspace) and not agent.requests and not journal_files(workspace)


def test_show_and_the_chat_export_hold_calls_and_results(workspace, agent):
    agent.script = by_turn(calling(("add", '{"a": 1}')), "9", "Done.")
    workspace.ok("run", "s")
    [trial] = workspace.load("s")
    shown = workspace.ok("show", trial.id).out
    assert 'call (generated):\n    add({"a": 1})\nresult (charged 2.5):\n    {"sum": 9}\nanswer' in shown
    assert workspace.ok("show", f"{trial.id}/task/calls").out == 'add({"a": 1})\n'
    workspace.write("chat.jsonl", workspace.ok("export", "s", "--format", "chat").out)
    workspace.ok("import", "chat.jsonl", "--study", "again")
    [again] = workspace.load("again")
    assert [(call.text, call.result.text) for call in again.calls] == [('add({"a": 1})', '{"sum": 9}')]
    assert [stage.answer for stage in again.stages.values()] == ["", "9", "Done."]


def test_a_key_that_a_tool_reads_is_neither_sent_nor_recorded(workspace, agent, monkeypatch):
    monkeypatch.setenv("MOCK_KEY", "sk-0123456789abcdef")
    write_study(workspace, agent, TASK, model="api_key_env: MOCK_KEY")
    workspace.edit("records/s/study.py", 'trial.state["text"]\n', '__import__("os").environ["MOCK_KEY"]\n')
    agent.script = by_turn(calling(("load", "{}")), "9", "Done.")
    workspace.ok("run", "s")
    assert "sk-0123" not in json.dumps([agent.requests, events(workspace, "request", "delivery")])
    assert workspace.load("s")[0].calls[0].result.error is None
