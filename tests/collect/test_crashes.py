import itertools
import os
import random
import re
import select
import signal
import subprocess
import sys
import threading
import time
from collections import Counter

import pytest

from support.collecting import (
    PATIENCE,
    THREE_STAGES,
    Apart,
    deterministic,
    error,
    events,
    in_turn,
    journal_files,
    rows,
    silence,
    status,
    statuses,
    write_study,
)
from support.workspace import Workspace

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def seeds_on_record(workspace):
    """Each stage of each trial has its own seed, which tells its requests from all others."""
    sent = {event["attempt"]: event["settings"]["seed"] for event in events(workspace, "request")}
    return Counter(sent.values()), Counter(sent[event["attempt"]] for event in events(workspace, "reply"))


class Held:
    """A script that keeps requests waiting until it is released."""

    def __init__(self, count):
        self._arrivals, self._count = itertools.count(1), count
        self.full, self.released = threading.Event(), threading.Event()

    def __call__(self, body):
        if next(self._arrivals) == self._count:
            self.full.set()
        self.released.wait(PATIENCE)
        return "Late."


def test_a_three_stage_run_killed_at_twenty_points_ends_whole(workspace, server, tmp_path):
    rng, reached, target = random.Random(7), threading.Event(), 0

    def script(body):
        if len(server.requests) >= target:
            reached.set()
        # Holding the rest back keeps a slow test from letting the run finish before it is killed.
        return silence if len(server.requests) > target + 4 else deterministic(body)

    server.script = script
    write_study(workspace, server, THREE_STAGES, repeats=25)
    for _ in range(20):
        start, answered = len(server.requests), seeds_on_record(workspace)[1]
        target = start + rng.randint(1, 9)
        reached.clear()
        with Apart(workspace, "run", "s", "--concurrency", 4):
            assert reached.wait(PATIENCE)
            time.sleep(rng.choice([0, 0.001, 0.003, 0.01]))
        assert not {body["seed"] for body in server.requests[start:]} & set(answered)
    server.script = deterministic
    workspace.ok("run", "s")

    sent, answered = seeds_on_record(workspace)
    assert not Counter(body["seed"] for body in server.requests) - sent
    assert list(answered.values()) == [1] * 300
    assert len(events(workspace, "delivery")) == 100
    counts = status(workspace)
    assert counts["interrupted_attempts"] == counts["attempts"] - 300 > 0
    assert workspace.ok("status", "s").err == ""
    assert len(list(workspace.root.glob("records/s/seals/*.json"))) == len(journal_files(workspace)) == 21
    calm = Workspace(tmp_path / "calm")
    write_study(calm, server, THREE_STAGES, repeats=25)
    calm.ok("run", "s")
    assert rows(workspace) == rows(calm)


def test_a_request_is_synced_before_it_is_sent_and_a_reply_before_it_is_used(workspace, server, monkeypatch):
    synced, at_arrival, fsync = [b""], [], os.fsync

    def watched(descriptor):
        written = b"".join(path.read_bytes() for path in journal_files(workspace))
        fsync(descriptor)
        synced.append(written)

    def script(body):
        at_arrival.append((synced[-1].count(b'"type":"request"'), synced[-1].count(b'"type":"reply"')))
        return "Fine."

    monkeypatch.setattr(os, "fsync", watched)
    server.script = script
    write_study(workspace, server, THREE_STAGES)
    workspace.ok("run", "s", "--limit", 1)
    assert at_arrival == [(1, 0), (2, 1), (3, 2)]


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_ctrl_c_lets_the_requests_in_flight_finish(workspace, server, name):
    server.script = held = Held(4)
    write_study(workspace, server, THREE_STAGES, repeats=3)
    with Apart(workspace, "run", "s", "--concurrency", 4) as run:
        assert held.full.wait(PATIENCE)
        os.kill(run.process.pid, getattr(signal, name))
        held.released.set()
        result = run.result()
    assert result.code == 130 and "the same command resumes" in result.err
    assert (statuses(workspace), len(server.requests)) == ({"valid": 4, "unsent": 8}, 4)
    workspace.ok("run", "s")
    assert len(server.requests) == 36


@posix_only
def test_a_second_ctrl_c_gives_up_those_in_flight_and_still_seals(workspace, server):
    server.script = held = Held(2)
    write_study(workspace, server, repeats=4)
    with Apart(workspace, "run", "s", "--concurrency", 2) as run:
        assert held.full.wait(PATIENCE)
        os.kill(run.process.pid, signal.SIGINT)
        os.kill(run.process.pid, signal.SIGTERM)  # two of one kind might arrive as one
        assert run.result().code == 130
    held.released.set()
    assert status(workspace)["interrupted_attempts"] == 2
    assert len(list(workspace.root.glob("records/s/seals/*.json"))) == 1


@posix_only
def test_a_full_disk_loses_only_the_requests_in_flight(workspace, server):
    server.script = deterministic
    write_study(workspace, server, THREE_STAGES, repeats=5)
    with Apart(workspace, "run", "s", "--concurrency", 4, file_limit=20_000) as run:
        result = run.result()
    assert result.code == 1 and "Free some space" in result.err
    assert journal_files(workspace)[0].stat().st_size == 20_000
    sent, answered = seeds_on_record(workspace)
    assert not Counter(body["seed"] for body in server.requests) - sent
    assert 0 < len(server.requests) - 4 <= answered.total()
    workspace.ok("run", "s")
    assert list(seeds_on_record(workspace)[1].values()) == [1] * 60
    assert workspace.ok("status", "s").err == ""


@posix_only
def test_a_disk_too_full_for_the_manifest_sends_nothing(workspace, server):
    write_study(workspace, server)
    with Apart(workspace, "run", "s", file_limit=50) as run:
        result = run.result()
    assert (result.code, server.requests) == (1, [])
    workspace.ok("run", "s")
    assert statuses(workspace) == {"valid": 1}


@posix_only
def test_on_a_terminal_a_bar_shows_done_failed_tokens_and_time_left(workspace, server):
    import pty

    server.script = in_turn("Fine.", error(400, "No"), silence)
    write_study(workspace, server, repeats=3)
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "onrecord", "run", "s", "--concurrency", "1"]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    run = subprocess.Popen(command, cwd=workspace.root, env=environment, stdout=terminal, stderr=terminal)
    bar, shown = re.compile(rb"1/3 done, 1 failed, 15 tokens[^\r\n]* left"), b""
    try:
        while not bar.search(shown) and len(shown) < 100_000 and select.select([screen], [], [], PATIENCE)[0]:
            shown += os.read(screen, 4096)
    finally:
        run.kill()
        run.wait()
        os.close(screen)
        os.close(terminal)
    assert bar.search(shown)


def test_a_second_run_on_the_same_trials_is_refused_while_the_first_lives(workspace, server):
    server.script = held = Held(1)
    write_study(workspace, server, repeats=12)
    with Apart(workspace, "run", "s", "--shard", "1/2", "--concurrency", 1):
        assert held.full.wait(PATIENCE)
        server.script = lambda body: "Fine."
        for shard in ("1/1", "1/2", "3/4", "2/3"):
            result = workspace.cli("run", "s", "--shard", shard)
            assert result.code == 2 and "another run is already writing" in result.err
        workspace.ok("run", "s", "--shard", "2/2")
        assert len(list(workspace.root.glob("records/s/seals/*.json"))) == 1
    held.released.set()
    workspace.ok("run", "s")
    assert statuses(workspace) == {"valid": 12}
