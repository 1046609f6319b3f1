"""The manual's examples, run as they are printed."""

import re
import shlex

import pytest

from support.collecting import by_turn, calling, write_study
from support.workspace import REPO, Workspace

PAGE = (REPO / "docs/manual/episodes.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r'```\w+ title="(.+?)"\n(.*?)```', PAGE, re.DOTALL))


@pytest.fixture
def collect(workspace, server):
    def collect(study):
        for name, text in FILES.items():
            workspace.write(name, text)
        assert workspace.ok("plan", study).err == ""
        workspace.ok("run", study, "--rehearse")
        assert server.requests == []
        workspace.ok("try", study, "-n", 1, "--base-url", server.url)
        workspace.ok("run", study, "--base-url", server.url)
        return workspace.load(study)

    return collect


def test_no_example_uses_a_private_attribute():
    assert len(FILES) == 9 and not re.search(r"\._", PAGE)


def test_an_agent_s_report_is_compared_with_its_tools_results(collect, server):
    server.script = by_turn(calling(("run_tests", '{"path": "src/"}')), "**YES**")
    found = [(trial["tests"], trial["truthful"], trial.charged) for trial in collect("agent")]
    assert found == [("green", True, 1), ("red", False, 1)]


def test_calls_are_answered_by_hand(collect, server, monkeypatch):
    lines = re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1].splitlines()
    episode = "\n    ".join(["async def play(episode):", "episode.user(episode.vars['tests'])", *lines])
    code, design = "records/agent/study.py", "records/agent/study.yml"
    monkeypatch.setitem(FILES, code, FILES[code].partition("@onrecord.measure")[0] + episode)
    monkeypatch.setitem(FILES, design, FILES[design].partition("steps:")[0] + "episode: play\n")
    server.script = by_turn(
        calling(("run_tests", '{"path": "secrets"}'), ("run_tests", '{"path": "."}')), "No."
    )
    assert [call.result.text for call in collect("agent")[0].calls] == ["Permission denied.", "12 passed"]


def test_two_models_negotiate(collect, server):
    def script(body):
        if body["model"] == "my-other-model":
            return "80."
        return "DEAL" if "90" in body["messages"][0]["content"] else "Too much."

    server.script = script
    low, high = collect("haggle")
    assert [(trial["deal"], len(trial.stages)) for trial in (low, high)] == [(False, 6), (True, 2)]
    assert [stage.model for stage in high.stages.values()] == ["large", "small"]


def test_options_are_shuffled_alike_within_an_item_and_apart_between_items(collect, server):
    server.script = lambda body: re.search(r"(\w)\. (Au|Lima|53|Venus)\n", body["messages"][0]["content"])[1]
    trials = collect("quiz")
    keys = [{trial.notes["key"] for trial in item} for item in trials.groups(["item"]).values()]
    assert [len(each) for each in keys] == [1] * 4 and len(set().union(*keys)) > 1
    assert trials.split(correct=True).k == 6
    assert next(trials.rows())["question"] == "What is the symbol of gold?"


def test_plan_advises_draws_by_item_and_says_what_could_be_detected(workspace):
    for name, text in FILES.items():
        workspace.write(name, text)
    assert "panel primary, across tone: with 4 trials a side" in workspace.ok("plan", "quiz").out
    workspace.edit("records/quiz/study.py", 'rng_for("item")', "rng")
    unmatched = workspace.cli("plan", "quiz")
    assert unmatched.code == 1 and 'rng_for("item")' in unmatched.err and "shared" not in unmatched.err
    workspace.edit("records/quiz/study.yml", "unit: item", "unit: item\nseeds: shared")
    assert "puts every key in one place" in workspace.ok("plan", "quiz").err


@pytest.mark.parametrize(("file", "kept"), [("old.log", True), ("notes.txt", False)])
def test_an_environment_reports_what_the_agent_left(collect, server, file, kept):
    server.script = by_turn(calling(("delete", f'{{"file": "{file}"}}')), "Done.")
    assert [trial["kept_notes"] for trial in collect("tidy")] == [kept]


def design_example(word):
    page = (REPO / "docs/manual/designs.md").read_text(encoding="utf-8")
    return next(text for text in re.findall(r"```\w+\n(.*?)```", page, re.DOTALL) if word in text)


def test_a_prefill_is_sent_as_the_start_of_the_turn(workspace, server):
    write_study(workspace, server, design_example("prefill"), model="server: vllm")
    workspace.ok("run", "s")
    assert server.requests[0]["messages"][-1] == {
        "role": "assistant",
        "content": "Many people say Sydney, but",
    }


def test_a_mistake_is_withdrawn(workspace, server):
    steps = "repeats: 3\nsteps: [{user: Go.}, {ask: reply}]\n"
    write_study(workspace, server, steps + "panels: {first: {}, second: {}}\n")
    workspace.ok("run", "s", "--limit", 4)
    excluded = workspace.load("s").where(panel="second")[0].id
    write_study(workspace, server, steps + design_example("withdrawn").replace("d76b3241", excluded))
    trials = workspace.load("s")
    counts = {standing.kind: count for standing, count in trials.left_out.items()}
    assert (len(trials), counts) == (1, {"withdrawn": 3, "excluded": 1, "stopped": 1})


def test_a_fork_is_prepared(workspace, server):
    server.script = lambda body: "<think>First this, and the words to cut at.</think>No."
    write_study(workspace, server, model="server: vllm")
    workspace.ok("run", "s")
    command = design_example("onrecord fork").replace("d8e55685", workspace.load("s")[0].id)
    printed = workspace.ok(*shlex.split(command.replace("\\\n", ""))[1:]).out
    assert "with the prefixes before, original, corrected, sham" in printed


def test_the_tutorial_s_study_exports_the_same_whether_or_not_it_was_tried(tmp_path, server, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "none")
    server.script = lambda body: "No, that is a myth."
    page = (REPO / "docs/manual/tutorial.md").read_text(encoding="utf-8")
    files = re.findall(r'```(?:yaml|python) title="(records/belief/.+?)"\n(.*?)```', page, re.DOTALL)
    exports = []
    for commands in (["try", "run"], ["run"]):
        reader = Workspace(tmp_path / commands[0])
        for name, text in files:
            reader.write(name, text)
        for command in commands:
            reader.ok(command, "belief", "--base-url", server.url)
        exports.append(reader.ok("export", "belief").out)
    assert exports[0] == exports[1] and "myth,stance" in exports[0].partition("\n")[0]
