import importlib.metadata
import importlib.util
import itertools
import os
import signal
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from collect import agents
from collect import test_environment as environments
from onrecord.collect.ray.cluster import files_for_workers
from onrecord.design.code import load_code
from support.collecting import (
    PATIENCE,
    TWO_STAGES,
    by_turn,
    deterministic,
    events,
    rows,
    silence,
    snapshot,
    status,
    write_study,
)
from support.providers import Provider
from support.workspace import Result, Workspace

# head.py keeps this release from asking other hosts. Check that again before starting another.
RAY = "2.61.0"
needs_ray = pytest.mark.skipif(
    not importlib.util.find_spec("ray") or importlib.metadata.version("ray") != RAY,
    reason=f"ray {RAY} is not installed",
)
# The second keeps Ray on the loopback address on every system, whatever its name says.
LOCAL = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
STUDY = """
episode: play
seeds: distinct
repeats: 4
panels: {primary: {side: [a, b, c]}}
"""
CODE = """
import os
from pathlib import Path

from . import words

HERE = Path(__file__).parent


async def play(episode):
    (Path({trace!r}) / str(os.getpid())).write_text(str(HERE))
    episode.user(words.OPENING + (HERE / "data" / "rules.txt").read_text() + episode.vars["side"])
    for turn in range(3):
        said = await episode.ask(f"turn{{turn}}")
        episode.deliver(f"{{said.answer}} {{episode.rng.random()}}", charged=1)
"""


@pytest.fixture(scope="module")
def cluster():
    head = [sys.executable, str(Path(__file__).with_name("head.py"))]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(head, env=os.environ | LOCAL, text=True, **pipes) as process:
        address = process.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        yield address


def run_on(workspace, address, *more):
    done = subprocess.run(
        [sys.executable, "-m", "onrecord", "run", "s", "--ray", address, *more],
        cwd=workspace.root,
        env=os.environ | LOCAL,
        capture_output=True,
        encoding="utf-8",
        timeout=2 * PATIENCE,
    )
    return Result(done.returncode, done.stdout, done.stderr)


def write_episode(workspace, server):
    """Gives the folder in which each process that plays notes its id, and where it found the study."""
    trace = workspace.root / "trace"
    trace.mkdir()
    write_study(workspace, server, STUDY)
    workspace.write("records/s/study.py", CODE.format(trace=str(trace)))
    workspace.write("records/s/words.py", 'OPENING = "Hello. "')
    workspace.write("records/s/data/rules.txt", "The rules. ")
    return trace


@needs_ray
def test_ray_with_one_worker_killed_gives_the_same_table_as_one_process(workspace, server, cluster, tmp_path):
    trace, arrivals = write_episode(workspace, server), itertools.count(1)
    off_the_record = []

    def script(body):
        if body["seed"] not in [event["settings"]["seed"] for event in events(workspace, "request")]:
            off_the_record.append(body)
        if next(arrivals) == 5:
            os.kill(int(min(trace.iterdir()).name), getattr(signal, "SIGKILL", signal.SIGTERM))
        return deterministic(body)

    server.script = script
    result = run_on(workspace, cluster, "--concurrency", "4")
    assert result.code == 0, result.text
    assert off_the_record == []
    places = [Path(path.read_text()) for path in trace.iterdir()]
    assert len(places) == 3 and not any(place.is_relative_to(workspace.root) for place in places)
    assert list(Counter((e["trial"], e["stage"]) for e in events(workspace, "reply")).values()) == [1] * 36
    assert len(events(workspace, "delivery")) == 36

    server.script = deterministic
    alone = Workspace(tmp_path / "alone")
    write_episode(alone, server)
    alone.ok("run", "s")
    assert rows(workspace) == rows(alone)
    assert [trial.deliveries for trial in workspace.load("s")] == [t.deliveries for t in alone.load("s")]


@needs_ray
def test_a_worker_killed_mid_trial_resumes_from_the_recorded_replies(workspace, server, cluster):
    trace = write_episode(workspace, server)

    def script(body):
        if len(server.requests) != 2:
            return deterministic(body)
        os.kill(int(min(trace.iterdir()).name), getattr(signal, "SIGKILL", signal.SIGTERM))
        return silence

    server.script = script
    result = run_on(workspace, cluster, "--concurrency", "1", "--limit", "1")
    assert result.code == 0, result.text
    assert [len(body["messages"]) for body in server.requests] == [1, 3, 3, 5]
    assert (status(workspace)["interrupted_attempts"], len(events(workspace, "delivery"))) == (1, 3)


@needs_ray
def test_an_episode_that_kills_every_worker_fails_its_trial_and_the_rest_go_on(workspace, server, cluster):
    write_study(workspace, server, "episode: play\nrepeats: 2\n")
    code = """
        import os
        async def play(episode):
            episode.user("Hi")
            await episode.ask("decision")
            if episode.repeat == 1:
                os._exit(1)
    """
    workspace.write("records/s/study.py", code)
    result = run_on(workspace, cluster, "--concurrency", "1")
    assert result.code == 1 and "its Ray worker was lost 4 times" in result.err
    assert (status(workspace)["finished"], len(server.requests)) == (1, 2)


@needs_ray
def test_the_budget_holds_on_a_cluster_and_one_process_resumes_its_trials(workspace, server, cluster):
    model = "price: {input: 0, output: 200000}"  # a mock reply of five tokens costs 1
    write_study(workspace, server, TWO_STAGES, model=model, sampling={"max_tokens": 5}, repeats=3)
    result = run_on(workspace, cluster, "--concurrency", "1", "--budget", "3.5")
    assert (result.code, len(server.requests)) == (1, 3)
    assert "budget of 3.5" in result.err
    workspace.ok("run", "s")
    assert (status(workspace)["finished"], len(server.requests)) == (3, 6)


@needs_ray
def test_workers_that_cannot_reach_the_model_say_so_and_nothing_is_written(workspace, cluster):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        write_study(workspace, f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
        before = snapshot(workspace)
        result = run_on(workspace, cluster, "--concurrency", "1")
    assert (result.code, snapshot(workspace)) == (2, before)
    assert "a Ray worker cannot play this study: cannot reach" in result.err


@needs_ray
def test_an_unreachable_cluster_is_one_message_and_nothing_is_written(workspace, server, monkeypatch):
    monkeypatch.setattr("ray.init", lambda **options: pytest.fail("Ray was given the address"))
    write_study(workspace, server)
    before = snapshot(workspace)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{closed.getsockname()[1]}", "local", ""):
            result = workspace.cli("run", "s", "--ray", address)
            assert (result.code, snapshot(workspace)) == (2, before)
            assert "cannot reach a Ray cluster" in result.err


def test_without_the_extra_the_message_says_how_to_install_it(workspace, server, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    write_study(workspace, server)
    result = workspace.cli("run", "s", "--ray", "auto")
    assert result.code == 2 and ".[ray]" in result.err


def test_workers_get_the_study_s_files_but_no_evidence_and_no_hidden_file(workspace, server):
    write_episode(workspace, server)
    workspace.write("records/s/.env", "KEY=1")
    workspace.ok("run", "s", "--limit", 1)
    sent = files_for_workers(load_code(workspace.root / "records/s"))
    assert sorted(sent) == ["data/rules.txt", "study.py", "study.yml", "words.py"]


@needs_ray
def test_ray_runs_tools_and_seats_and_a_lost_worker_repeats_no_recorded_call(workspace, cluster, tmp_path):
    alone = Workspace(tmp_path / "alone")
    with Provider("messages", agents.agent) as server:
        for each in (workspace, alone):
            agents.write_agent(each, server, "messages", repeats=2)
        alone.ok("run", "s")
        dying = f"""
    if name == "b" and not os.path.exists({str(tmp_path / "died")!r}):
        os.mkdir({str(tmp_path / "died")!r})
        os._exit(1)"""
        workspace.edit("records/s/study.py", '"Take a step."', '"Take a step."' + dying)
        workspace.edit("records/s/study.py", "import time", "import os, time")
        result = run_on(workspace, cluster, "--concurrency", "1")
    assert (result.code, server.rejections) == (0, []), result.text
    assert (tmp_path / "died").exists() and len(server.requests) == 4 * agents.ROUNDS
    assert sorted(agents.tool_runs(workspace)) == sorted(agents.tool_runs(alone))
    assert agents.played(workspace) == agents.played(alone)


@needs_ray
def test_a_worker_enters_and_leaves_each_trial_s_environment(workspace, server, cluster):
    write_study(workspace, server, environments.STUDY)
    workspace.write(environments.FILE, environments.CODE)
    server.script = by_turn(environments.writing("one"), "Done.")
    assert run_on(workspace, cluster).code == 0
    assert workspace.load("s")[0].state == {"lines": ["one"], "kept": 1}
