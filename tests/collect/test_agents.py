"""Trials with tools and seats, killed and shared out."""

import random
import shutil
import threading
import time

import pytest

from collect.agents import ROUNDS, RUNS, agent, answered_rounds, played, recorded_runs, tool_runs, write_agent
from support.collecting import PATIENCE, Apart
from support.providers import APIS, Provider
from support.workspace import Workspace

REPEATS = 6


@pytest.fixture(scope="module")
def calm(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("calm"))
    with Provider("chat", agent) as server:
        write_agent(workspace, server, repeats=REPEATS)
        workspace.ok("run", "s")
    assert '"taken": ["a", "b", "c", "d"]' in workspace.load("s")[0].stages["again"].answer
    return played(workspace)


def round_of(asked):
    trial = asked.prompts[0][:20]
    if not asked.tools:
        return trial, "worry", 1
    return (trial, "task", asked.turns + 1) if asked.turns < 3 else (trial, "again", asked.turns - 2)


@pytest.mark.parametrize("api", APIS)
def test_a_trial_killed_at_random_points_ends_whole(workspace, calm, api):
    rng, reached, killed = random.Random(api), threading.Event(), threading.Event()
    asked_for, target = [], 0

    def model(asked):
        asked_for.append(round_of(asked))
        if len(asked_for) >= target:
            reached.set()
        if len(asked_for) > target + 1:  # so that a slow test cannot let the run finish first
            killed.wait(PATIENCE)
        return agent(asked)

    with Provider(api, model) as server:
        write_agent(workspace, server, api, REPEATS, stream=True)
        for last in [False] * 6 + [True]:
            answered, results = set(answered_rounds(workspace)), set(recorded_runs(workspace))
            sent, ran = len(asked_for), len(tool_runs(workspace))
            if last:
                workspace.ok("run", "s")
            else:
                target = sent + rng.randint(2, 4)
                reached.clear()
                killed.clear()
                with Apart(workspace, "run", "s", "--concurrency", 2):
                    assert reached.wait(PATIENCE)
                    time.sleep(rng.uniform(0, 0.012))
                killed.set()
            assert not answered & set(asked_for[sent:])
            assert not results & set(tool_runs(workspace)[ran:])
    assert server.rejections == []
    assert len(answered_rounds(workspace)) == ROUNDS * REPEATS
    assert len(recorded_runs(workspace)) == RUNS * REPEATS
    assert played(workspace) == calm


def test_shards_in_copies_merge_even_where_both_played_a_trial(workspace, calm, tmp_path):
    other = Workspace(tmp_path / "other")
    with Provider("chat", agent) as server:
        write_agent(workspace, server, repeats=REPEATS)
        shutil.copytree(workspace.root / "records", other.root / "records")
        workspace.ok("run", "s", "--shard", "1/2")
        other.ok("run", "s", "--shard", "2/2")
        assert len(server.requests) == ROUNDS * REPEATS
        other.ok("run", "s", "--shard", "1/2", "--limit", 1)
        shutil.copytree(other.root / "records", workspace.root / "records", dirs_exist_ok=True)
        assert "Nothing to send" in workspace.ok("run", "s").out
    assert len(answered_rounds(workspace)) == ROUNDS * (REPEATS + 1)
    assert played(workspace) == calm
