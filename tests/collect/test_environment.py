"""Environments, the tools' state, and the limits on tools."""

import json
import os
import random
import signal
import time

import pytest

from onrecord.store.patches import patch_between, patched
from support.collecting import (
    PATIENCE,
    Apart,
    by_turn,
    calling,
    error,
    events,
    journal_files,
    statuses,
    write_study,
)

STUDY = """
environment: box
steps:
  - user: Go.
  - ask: task
    tools: [write]
    max_rounds: 400
"""
CODE = """
import contextlib, pathlib, sqlite3, time
import onrecord

LOG = pathlib.Path(__file__).with_name("log")

def log(word):
    with LOG.open("a") as file:
        print(word, file=file)

@contextlib.contextmanager
def box(trial):
    log("entered")
    database = sqlite3.connect(":memory:")  # which works only in the thread that opened it
    database.execute("create table lines (text)")
    yield database
    log("left")
    trial.state["kept"] = len(trial.state.get("lines", ()))

@onrecord.tool
def write(text: str, trial: onrecord.ToolContext) -> str:
    if text == "hang":
        log("hanging")
        time.sleep(1000)
    trial.env.execute("insert into lines values (?)", [text])
    trial.state.setdefault("lines", []).append(text)
    return "x" * 2_000_000 if text == "flood" else "Written."

@onrecord.measure
def kept(trial):
    return trial.state.get("kept")
"""
FILE = "records/s/study.py"


def writing(text):
    return calling(("write", json.dumps({"text": text})))


def log(workspace):
    path = workspace.root / "records/s/log"
    return path.read_text().split() if path.exists() else []


@pytest.fixture
def boxed(workspace, server):
    write_study(workspace, server, STUDY, retries=0)
    workspace.write(FILE, CODE)
    server.script = by_turn(writing("one"), writing("two"), "Done.")
    return workspace


@pytest.mark.parametrize("is_async", [False, True])
def test_an_environment_is_entered_for_each_trial_and_its_state_is_read(boxed, is_async):
    if is_async:
        boxed.edit(FILE, "contextmanager\ndef box", "asynccontextmanager\nasync def box")
        boxed.edit(FILE, "def write", "async def write")
    boxed.edit("records/s/study.yml", "retries: 0", "repeats: 2")
    boxed.ok("plan", "s")
    assert log(boxed) == []
    boxed.ok("run", "s", "--concurrency", 1)
    boxed.ok("run", "s")
    assert log(boxed) == ["entered", "left"] * 2
    trial = boxed.load("s")[0]
    assert (trial.state, trial["kept"], trial.resumed_afresh) == (
        {"lines": ["one", "two"], "kept": 2},
        2,
        False,
    )
    assert '"kept": 2' in boxed.ok("show", trial.id).out


def test_a_trial_that_resumes_in_a_fresh_environment_says_so(boxed, server):
    server.script = by_turn(writing("one"), error(500, "Down."))
    assert boxed.cli("run", "s").code == 1
    assert boxed.load("s")[0].state == {"lines": ["one"]}
    server.script = by_turn(None, writing("two"), "Done.")
    boxed.ok("run", "s")
    [trial] = boxed.load("s")
    assert log(boxed) == ["entered", "left"] * 2
    assert (trial.resumed_afresh, trial.state["lines"]) == (True, ["one", "two"])
    assert "resumed in a fresh environment" in boxed.ok("show", trial.id).out


@pytest.mark.parametrize("word", ["entered", "left"])
def test_an_environment_that_raises_fails_its_trial(boxed, word):
    boxed.edit(FILE, f'log("{word}")', 'raise OSError("No Docker")')
    assert boxed.cli("run", "s").code == 1
    [trial] = boxed.load("s")
    assert "study.py" in trial.error and "No Docker" in trial.error and not trial.finished


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_ctrl_c_ends_a_run_whose_tool_hangs_and_leaves_its_environment(boxed, server):
    server.script = by_turn(writing("hang"))
    with Apart(boxed, "run", "s") as run:
        deadline = time.monotonic() + PATIENCE
        while "hanging" not in log(boxed):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        for _ in range(2):
            os.kill(run.process.pid, signal.SIGINT)
            time.sleep(0.2)
        assert run.result().code == 130
        run.process.join(PATIENCE)
        assert run.process.exitcode == 0
    assert log(boxed) == ["entered", "hanging", "left"]


def test_a_tool_s_limits_are_on_record_when_they_are_hit(boxed, server):
    boxed.edit(FILE, "@onrecord.tool", "@onrecord.tool(timeout=2)")
    server.script = by_turn(writing("flood"), writing("hang"), "Done.")
    warnings = boxed.ok("run", "s").err
    assert "write timed out in 1 call" in warnings and "write returned too much text" in warnings
    flood, hang = (call.result for call in boxed.load("s")[0].calls)
    assert (flood.error, hang.error) == ("too long", "timed out")
    assert len(flood.text) < 1_000_100 and flood.text.endswith("It had 2,000,000 characters.")


def test_a_trial_that_failed_midway_has_no_measure_until_it_is_finished(boxed, server):
    boxed.write(
        FILE, CODE + "\n@onrecord.measure\ndef wrote_twice(trial):\n    return len(trial.calls) == 2\n"
    )
    server.script = by_turn(writing("one"), error(500, "Down."))
    assert boxed.cli("run", "s").code == 1
    split = boxed.load("s").split(wrote_twice=True)
    assert (split.valid, list(split.missing.values())) == (0, ["task failed"])
    assert "no transcript to ask about" in boxed.cli("ask", "s", "Did it stop?", "--model", "m").err
    server.script = by_turn(writing("one"), writing("two"), "Done.")
    boxed.ok("run", "s")
    assert boxed.load("s")[0]["wrote_twice"] is True


def test_a_growing_state_takes_linear_room(boxed, server):
    server.script = by_turn(*(writing(f"{number:03} " + "x" * 2000) for number in range(300)), "Done.")
    boxed.ok("run", "s")
    assert boxed.load("s")[0]["kept"] == 300
    assert sum(path.stat().st_size for path in journal_files(boxed)) < 300 * 9000


def test_a_patch_gives_back_the_state_exactly():
    draw = random.Random(1)

    def value(depth):
        leaves = [1, 1.0, True, None, "ab" * draw.randrange(200), "b" * draw.randrange(300)]
        if depth == 0 or draw.random() < 0.2:
            return draw.choice(leaves)
        items = [value(depth - 1) for _ in range(draw.randrange(5))]
        return items if draw.random() < 0.5 else {draw.choice("abcde"): item for item in items}

    for _ in range(2000):
        shared = value(2)
        old, new = ({"k": [shared, value(2), shared], "v": value(2)} for _ in range(2))
        assert json.dumps(patched(old, patch_between(old, new))) == json.dumps(new)


def test_a_call_that_the_cap_cut_off_is_truncated(boxed, server):
    boxed.edit("records/s/study.yml", "retries: 0", "sampling: {max_tokens: 5}")
    server.script = by_turn(calling(("write", '{"text": "on')), "Done.")
    boxed.ok("run", "s")
    assert (statuses(boxed, "task"), len(server.requests)) == ({"truncated": 1}, 1)


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        (FILE, "Written.", "Refused.", "(write)"),
        (FILE, "print(word,", "print(word.lower(),", "(log)"),
        ("records/s/rules.txt", "a", "b", "(rules.txt)"),
        ("records/s/study.yml", "key: 1", "key: 2", "(hidden variables)"),
        (FILE, 'get("kept")', 'get("kept", 0)', None),
    ],
)
def test_a_run_says_that_its_tools_changed_before_it_sends(boxed, file, old, new, named):
    boxed.edit("records/s/study.yml", "retries: 0", "repeats: 3\nvars: {key: 1}\nhidden: [key]")
    boxed.edit(FILE, "    trial.env.ex", '    LOG.with_name("rules.txt").read_text()\n    trial.env.ex')
    boxed.write("records/s/rules.txt", "a")
    boxed.ok("run", "s", "--limit", 1)
    boxed.edit(file, old, new)
    warnings = [
        boxed.ok(*command).err for command in (["plan", "s"], ["run", "s", "--limit", 1], ["run", "s"])
    ]
    expected = f"the tools of panel primary changed {named}"
    assert [expected in text for text in warnings] == [bool(named), bool(named), False]
    assert len(events(boxed, "caveat")) == bool(named)
