import pytest

from support.collecting import error, events, rows, snapshot, statuses, write_study

STUDY = """
sampling: {temperature: 0.7}
repeats: 2
vars: {fee: 4}
panels:
  primary:
    note: {high: {rate: 40}, low: {rate: 10}}
analyses:
  main: {panel: primary, outcome: {decision: A}, by: note}
steps:
  - user: "The note says {{ rate }} for {{ fee }}."
  - ask: decision
    parse: {choice: [A, B]}
"""
FILE = "records/s/study.yml"


@pytest.fixture
def collected(workspace, server):
    server.script = lambda body: "A"
    write_study(workspace, server, STUDY)
    workspace.ok("run", "s")
    server.requests.clear()
    return workspace


@pytest.mark.parametrize(
    ("old", "new", "sent", "change"),
    [
        ("repeats: 2", "repeats: 3", 2, "panel primary: repeats went from 2 to 3"),
        ("10}}", "10}, mid: {rate: 25}}", 2, "panel primary: added to note: mid"),
        ("panels:", "panels:\n  more: {vars: {rate: 1}}", 2, "added panel more"),
        (
            "analyses:",
            "analyses:\n  late: {panel: primary, outcome: {decision: B}, by: note}",
            0,
            "added analysis late",
        ),
    ],
)
def test_an_addition_is_a_dated_amendment(collected, server, old, new, sent, change):
    before = rows(collected)
    collected.edit(FILE, old, new)
    assert f"The next run records an amendment: {change}." in collected.ok("plan", "s").out
    collected.ok("run", "s", "--reason", "We thought again.")
    collected.ok("run", "s")
    assert len(server.requests) == sent
    frozen, amended = events(collected, "freeze")
    assert (amended["changes"], amended["reason"]) == ([change], "We thought again.")
    assert amended["manifest"] != frozen["manifest"]
    assert all(row in rows(collected) for row in before)


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("note says", "scout says", 13, "  recorded: user: The note says"),
        ("0.7", "0.8", 4, "  recorded: 0.7\n  now:      0.8"),
        ("fee: 4", "fee: 5", 6, "vars fee changed"),
        ("rate: 40", "rate: 41", 9, "rate of note high changed"),
        ("name: mock", "name: other", 3, "model m: name changed"),
        ("repeats: 2", "repeats: 1", 5, "repeats went from 2 to 1"),
        (", low: {rate: 10}", "", 9, "level low of note was removed"),
        ("decision: A", "decision: B", 11, "analysis main changed"),
        ("repeats: 2", "repeats: 2\nseed: 1", 6, "the seed changed"),
        ("repeats: 2", "repeats: 2\nseeds: shared", 6, "seeds changed"),
    ],
)
def test_a_change_to_recorded_trials_is_refused_with_the_difference(collected, server, old, new, line, words):
    table = rows(collected)
    collected.edit(FILE, old, new)
    before = snapshot(collected)
    result = collected.cli("run", "s")
    assert (result.code, server.requests, snapshot(collected)) == (2, [], before)
    assert result.err.startswith(f"{FILE}:{line}: ")
    assert words in result.err and "as a new panel" in result.err
    with pytest.warns(UserWarning, match="the frozen design is used"):
        frozen = collected.load("s")
    assert [trial.id for trial in frozen[0].study.trials] == [row["trial"] for row in table]


@pytest.mark.parametrize(
    ("old", "new"), [("[A, B]", "[A, B, C]"), ("title: T", "title: U\nretries: 1"), ("/v1", "/v2")]
)
def test_scoring_titles_and_addresses_change_freely(collected, old, new):
    collected.edit(FILE, old, new)
    assert "Nothing to send." in collected.ok("run", "s").out
    assert len(events(collected, "freeze")) == 1


def test_a_design_that_got_no_reply_may_still_be_mended(workspace, server):
    server.script = lambda body: "A" if body["model"] == "right" else error(404, "No such model")
    write_study(workspace, server, STUDY)
    assert workspace.cli("run", "s").code == 1
    workspace.edit(FILE, "name: mock", "name: right")
    workspace.ok("run", "s")
    assert statuses(workspace) == {"valid": 4}


def test_renaming_a_study_s_folder_loses_nothing(collected):
    ids = [trial.id for trial in collected.load("s")]
    (collected.root / "records/s").rename(collected.root / "records/t")
    assert "Nothing to send." in collected.ok("run", "t").out
    assert [trial.id for trial in collected.load("t")] == ids


@pytest.mark.parametrize("state", ["was edited", "is missing"])
def test_a_damaged_manifest_is_reported(collected, state):
    [path] = collected.root.glob("records/s/manifest/*.json")
    path.write_bytes(path.read_bytes().replace(b"0.7", b"0.8")) if state == "was edited" else path.unlink()
    result = collected.cli("status", "s")
    assert result.code == 1 and f"{path.name}:1: error: this manifest {state}" in result.err
