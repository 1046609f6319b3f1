import asyncio
import json
import shutil
import signal
import threading

import pytest

import onrecord
from onrecord.collect.run import Outcome
from onrecord.design.manifest import history
from onrecord.evidence.passages import model_name
from onrecord.publish.view import public
from support.collecting import THREE_STAGES, error, rows, snapshot, status, write_study

SAY = """
panels:
  primary:
    item: [a, b, c, d, e, f]
analyses:
  main: {panel: primary, outcome: {decision: Hello.}, by: item}
steps:
  - user: "Old {{ item }}."
  - ask: decision
"""
FILE = "records/s/study.yml"


def prompts(server):
    return [request["messages"][0]["content"] for request in server.requests]


def test_a_try_prints_its_replies_and_freezes_nothing_else(workspace, server):
    write_study(workspace, server, SAY, model="sampling: {temperature: 1}", seed=1)
    out = workspace.ok("try", "s", "-n", 2).out
    assert out.count("Hello.") == 2 and "try-1" in out
    [manifest] = (workspace.root / "records/s/manifest").iterdir()
    frozen = json.loads(manifest.read_text())["design"]
    assert (list(frozen["panels"]), "analyses" in frozen) == (["try-1"], False)
    first = sorted(prompts(server))
    workspace.edit(FILE, "Old", "New")
    workspace.edit(FILE, "temperature: 1", "temperature: 0")
    workspace.edit(FILE, "name: mock", "name: better")
    assert "try-2" in workspace.ok("try", "s", "-n", 2).out
    assert sorted(prompts(server)[2:]) == [prompt.replace("Old", "New") for prompt in first]
    workspace.edit(FILE, "New", "Last")
    workspace.edit(FILE, "seed: 1", "seed: 2")
    assert "== panel try-" not in workspace.ok("plan", "s").out
    assert workspace.ok("run", "s").err == ""
    assert sorted(prompts(server)[4:]) == [f"Last {item}." for item in "abcdef"]
    assert (len(workspace.load("s")), len(workspace.load("s", pilots=True))) == (6, 10)
    assert status(workspace)["stages"]["decision"]["valid"] == 10


def test_a_try_plays_a_prompt_that_a_run_would_refuse(workspace, server):
    write_study(workspace, server, SAY)
    workspace.ok("run", "s", "--limit", 3)
    workspace.edit(FILE, "Old", "New")
    assert "onrecord try" in workspace.cli("run", "s").err
    workspace.ok("try", "s")
    assert [prompt[:3] for prompt in prompts(server)] == ["Old"] * 3 + ["New"] * 3
    assert workspace.cli("run", "s").code == 2
    workspace.edit(FILE, "New", "Old")
    workspace.ok("run", "s")
    assert {trial.stages["decision"].prompt[:3] for trial in workspace.load("s")} == {"Old"}


def test_a_try_does_not_let_a_changed_episode_past_its_records(workspace, server):
    write_study(workspace, server, "episode: play\n")
    episode = 'async def play(episode):\n    episode.user("Old")\n    await episode.ask("a")\n'
    workspace.write("records/s/study.py", episode)
    workspace.ok("run", "s")
    workspace.edit("records/s/study.py", "Old", "New")
    workspace.ok("try", "s", "-n", 2)
    assert prompts(server) == ["Old", "New", "New"]
    assert "differs from the record" in workspace.cli("run", "s").err


def test_a_failed_try_is_never_sent_again(workspace, server):
    write_study(workspace, server, SAY, retries=0)
    server.script = lambda body: error(500, "Down.") if len(server.requests) == 2 else "Hello."
    assert workspace.cli("try", "s", "--concurrency", 1).code == 1
    workspace.edit(FILE, "Old", "New")
    workspace.ok("run", "s")
    assert [prompt[:3] for prompt in prompts(server)] == ["Old"] * 3 + ["New"] * 6


def test_a_pilot_never_resends_an_old_prompt(workspace, server):
    write_study(workspace, server, SAY.replace("panels:", "panels:\n  first: {pilot: true, item: [x, y]}"))
    workspace.ok("run", "s", "--panel", "first", "--limit", 1)
    workspace.edit(FILE, "Old", "New")
    before = snapshot(workspace)
    refused = workspace.cli("run", "s", "--panel", "first")
    assert (refused.code, snapshot(workspace)) == (2, before) and "onrecord try s" in refused.err
    assert "the pilot first" in workspace.ok("run", "s").err
    assert [prompt[:3] for prompt in prompts(server)] == ["Old"] + ["New"] * 6


def test_a_study_that_was_tried_reads_like_one_that_was_not(workspace, server):
    write_study(workspace, server, THREE_STAGES)
    workspace.ok("run", "s")
    untried = rows(workspace)
    for folder in ("journal", "seals", "manifest"):
        shutil.rmtree(workspace.root / "records/s" / folder)
    workspace.ok("try", "s")
    assert "amendment" not in workspace.ok("plan", "s").out
    workspace.ok("run", "s")
    workspace.ok("try", "s")
    assert [list(row.items()) for row in rows(workspace)] == [list(row.items()) for row in untried]
    steps = [step for _, step, _ in history(workspace.load("s")[0].study.manifests)]
    assert steps == ["Tried", "Design frozen", "Tried"]


def test_python_collects_under_a_running_event_loop_and_shows_conversations(workspace, server):
    write_study(workspace, server, SAY)
    server.script = lambda body: "<script>alert(1)</script> \ud83d"

    async def notebook_cell():
        return onrecord.try_("s", 2, project=workspace.root), onrecord.run("s", project=workspace.root)

    tried, trials = asyncio.run(notebook_cell())
    assert ([trial.panel for trial in tried], len(trials)) == (["try-1"] * 2, 6)
    for html in (trials[0]._repr_html_(), trials._repr_html_()):
        assert b"&lt;script&gt;alert(1)" in html.encode() and "<script" not in html and "Old a." in html


def test_python_warns_of_what_it_left_and_raises_for_bad_input(workspace, server):
    write_study(workspace, server, SAY, retries=0)
    with pytest.raises(onrecord.UserError, match="unknown panel"):
        onrecord.run("s", panel="nope", project=workspace.root)
    server.script = lambda body: error(500, "Down.")
    with pytest.warns(UserWarning, match="2 trials still failed"):
        onrecord.run("s", limit=2, project=workspace.root)


@pytest.fixture
def interruptible():
    """A process that a shell started in the background ignores Ctrl-C."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_interrupting_python_keeps_the_replies_in_flight(workspace, server, monkeypatch, interruptible):
    write_study(workspace, server, SAY)
    heard = threading.Event()
    interrupt = Outcome.interrupt
    monkeypatch.setattr(Outcome, "interrupt", lambda self: (interrupt(self), heard.set()))

    def script(body):
        signal.raise_signal(signal.SIGINT)
        heard.wait(60)
        return "Hello."

    server.script = script
    with pytest.raises(KeyboardInterrupt):
        onrecord.run("s", concurrency=1, project=workspace.root)
    assert [trial.finished for trial in workspace.load("s")].count(True) == len(server.requests) == 1


def test_what_a_try_used_and_the_study_gave_up_leaves_no_trace_in_results(workspace, server):
    old = "panels: {primary: {mood: [glad]}}\nsteps: [user: Hi, ask: draft, ask: pick]\n"
    new = "steps: [user: Hi, {ask: pick, parse: {choice: [Hello., Bye.]}}, ask: mood]\n"
    measure = 'import onrecord\n@onrecord.measure\ndef size(t): return len(t.stages["{}"].answer or "")'
    write_study(workspace, server, old)
    workspace.write("records/s/study.py", measure.format("typo"))
    tried = workspace.ok("try", "s", "-n", 2)
    assert tried.out.count("Hello.") == 4 and "KeyError: 'typo'" in tried.err
    write_study(workspace, server, new)
    workspace.write("records/s/study.py", measure.format("mood"))
    workspace.ok("run", "s")
    trials = workspace.load("s")
    assert {name.partition(".")[0] for name in trials.columns()[4:]} == {"size", "pick", "mood"}
    assert trials.split(pick="Bye.").valid == 1
    assert [row["size"] for row in workspace.load("s", pilots=True).rows()] == [6, None, None]


def test_a_try_is_credited_to_the_model_that_it_ran_on(workspace, server):
    write_study(workspace, server, SAY)
    workspace.ok("try", "s", "-n", 1)
    workspace.edit(FILE, "name: mock", "name: better")
    trials = workspace.load("s", pilots=True)
    assert {(trial.panel, model_name(public(trial))) for trial in trials} == {
        ("primary", "better"),
        ("try-1", "mock"),
    }
