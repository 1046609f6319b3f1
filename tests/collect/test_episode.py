import textwrap

import pytest

from support.collecting import (
    deterministic,
    error,
    events,
    in_turn,
    rows,
    snapshot,
    status,
    statuses,
    write_study,
)

ASK = 'episode.user("Hi")\nawait episode.ask("decision")\n'


def write_episode(workspace, server, body, study="", **top):
    write_study(workspace, server, "episode: play\n" + study, **top)
    code = "import asyncio, sys\n\nasync def play(episode):\n" + textwrap.indent(
        textwrap.dedent(body), "    "
    )
    workspace.write("records/s/study.py", code)


def test_an_episode_adapts_to_the_answers(workspace, server):
    server.script = in_turn("A", "B", "Because.")
    body = """
        for turn in range(5):
            episode.user("A or B?")
            if (await episode.ask(f"pick{turn}", parse={"choice": ["A", "B"]})).value == "B":
                break
        episode.restart()
        episode.user("Why?")
        await episode.ask("why")
    """
    write_episode(workspace, server, body)
    workspace.ok("run", "s")
    [row] = rows(workspace)
    assert (row["pick0"], row["pick1"], row["why"]) == ("A", "B", "Because.")
    assert [len(body["messages"]) for body in server.requests] == [1, 3, 1]


@pytest.mark.parametrize(
    "fault",
    ["raise KeyError('x')", "sys.exit(3)", "raise asyncio.CancelledError", "episode.deliver('x', 'four')"],
)
def test_an_episode_that_raises_fails_its_own_trial_alone_and_can_be_mended(workspace, server, fault):
    write_episode(
        workspace, server, f"if episode.repeat == 2:\n    {fault}\n{ASK}", repeats=3, stages={"decision": {}}
    )
    result = workspace.cli("run", "s")
    assert result.code == 1 and "records/s/study.py:5: " in result.err
    assert statuses(workspace) == {"valid": 2, "failed": 1}
    workspace.edit("records/s/study.py", fault, "pass")
    workspace.ok("run", "s")
    assert (statuses(workspace), len(server.requests)) == ({"valid": 3}, 3)


def test_an_episode_s_error_is_stored_without_local_paths(workspace, server):
    write_episode(workspace, server, "open(__file__ + '.missing')")
    workspace.cli("run", "s")
    [failure] = events(workspace, "failure")
    assert "study.py.missing" in failure["message"] and workspace.root.name not in failure["message"]


@pytest.mark.parametrize(
    "asking",
    [
        "try:\n    await episode.ask('decision')\nexcept BaseException:\n    pass",
        "async with asyncio.TaskGroup() as group:\n    group.create_task(episode.ask('decision'))",
    ],
    ids=["swallowed", "wrapped"],
)
def test_an_episode_cannot_pass_off_a_failed_request_as_a_finished_trial(workspace, server, asking):
    server.script = in_turn(error(400, "No"), "Fine.")
    write_episode(workspace, server, f"episode.user('Hi')\n{asking}\nepisode.note(done=True)")
    assert workspace.cli("run", "s").code == 1
    assert (status(workspace)["finished"], events(workspace, "note")) == (0, [])
    workspace.ok("run", "s")
    assert statuses(workspace) == {"valid": 1}


def test_an_episode_that_changes_its_variables_changes_no_other_trial_s(workspace, server):
    body = 'episode.user(episode.vars["names"].pop())\nawait episode.ask("decision")'
    write_episode(workspace, server, body, repeats=3, vars={"names": ["a", "b", "c"]})
    workspace.ok("run", "s")
    assert [body["messages"][0]["content"] for body in server.requests] == ["c"] * 3


def test_a_resumed_episode_draws_the_same_and_logs_nothing_twice(workspace, server):
    server.script = in_turn("One.", error(400, "No"), "Two.")
    body = """
        episode.note(draw=episode.rng.random())
        episode.user(f"First {episode.rng.random()}")
        await episode.ask("first")
        episode.deliver(f"Then {episode.rng.random()}", charged=4, kind="rate")
        await episode.ask("second")
    """
    write_episode(workspace, server, body)
    workspace.cli("run", "s")
    workspace.ok("run", "s")
    assert len(server.requests) == 3 and server.requests[1] == server.requests[2]
    assert (len(events(workspace, "note")), len(events(workspace, "delivery"))) == (1, 1)
    [trial] = workspace.load("s")
    assert (trial.charged, trial.deliveries[0].data) == (4, {"kind": "rate"})


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"Hi"', '"Hello"', "  recorded: user: Hi\n  now:      user: Hello"),
        ('"decision")', '"decision", sampling={"temperature": 1})', "the settings of stage decision differ"),
        ('"decision"', '"choice"', "no longer asks stage decision"),
        ('await episode.ask("decision")', "pass", "no longer asks stage decision"),
        ('"Hi"', "1 / 0", "ZeroDivisionError"),
    ],
    ids=["prompt", "setting", "renamed stage", "dropped stage", "raises"],
)
def test_an_episode_changed_under_recorded_trials_is_refused(workspace, server, old, new, words):
    write_episode(workspace, server, ASK, repeats=2)
    workspace.ok("run", "s", "--limit", 1)
    workspace.edit("records/s/study.py", old, new)
    before = snapshot(workspace)
    result = workspace.cli("run", "s")
    assert (result.code, snapshot(workspace), len(server.requests)) == (2, before, 1)
    assert words in result.err and "Put the episode back" in result.err


def test_a_changed_episode_cannot_slip_in_through_another_panel(workspace, server):
    write_episode(workspace, server, ASK, "panels: {old: , new: }\n")
    workspace.ok("run", "s", "--panel", "old")
    workspace.edit("records/s/study.py", '"Hi"', '"Hello"')
    assert workspace.cli("run", "s", "--panel", "new").code == 2


def test_a_changed_file_that_an_episode_reads_is_refused(workspace, server):
    body = (
        "with open(__file__ + '.txt') as file:\n    episode.user(file.read())\nawait episode.ask('decision')"
    )
    write_episode(workspace, server, body, repeats=2)
    workspace.write("records/s/study.py.txt", "Hi")
    workspace.ok("run", "s", "--limit", 1)
    workspace.write("records/s/study.py.txt", "Hello")
    assert "now:      user: Hello" in workspace.cli("run", "s").err


def test_a_pilot_does_not_hold_its_episode_back(workspace, server):
    write_episode(workspace, server, ASK, "panels: {pilot: {pilot: true}, main: }\n")
    workspace.ok("run", "s", "--panel", "pilot")
    workspace.edit("records/s/study.py", '"Hi"', '"Hello"')
    workspace.ok("run", "s")
    assert [body["messages"][0]["content"] for body in server.requests] == ["Hi", "Hello"]


def test_a_scorer_may_change_at_any_time(workspace, server):
    write_episode(workspace, server, ASK)
    workspace.ok("run", "s")
    code = "from onrecord import measure\n@measure\ndef size(trial):\n    return len(trial['decision'])\n"
    workspace.write("records/s/measures.py", code)
    assert "Nothing to send." in workspace.ok("run", "s").out
    assert rows(workspace)[0]["size"] == 6


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (
            "async def plya(episode): pass",
            'study.yml:4: the study\'s Python has no "play". Did you mean "plya"?',
        ),
        ("def play(episode): pass", "study.yml:4: an episode must be `async def play(episode)`"),
        ("\nasync def play(episode:", "study.py:2: SyntaxError"),
    ],
)
def test_a_missing_or_malformed_episode_is_refused_before_anything_is_sent(workspace, server, code, words):
    write_study(workspace, server, "episode: play\n")
    workspace.write("records/s/study.py", code)
    result = workspace.cli("run", "s")
    assert result.code == 2 and words in result.err


def test_a_rehearsal_needs_no_key_or_server_and_keeps_nothing(workspace, server):
    study = """
        repeats: 8
        steps:
          - user: Decide.
          - {ask: decision, parse: {json: {decision: [VERIFY, SKIP]}}, reasoning_field: why}
    """
    write_study(workspace, server, study, model="api_key_env: NO_SUCH_KEY")
    code = """
        from onrecord import measure
        @measure
        def bought(trial):
            return trial["decision"] == "VERIFY"
    """
    workspace.write("records/s/study.py", code)
    before = snapshot(workspace)
    out = workspace.ok("run", "s", "--rehearse").out
    assert (snapshot(workspace), server.requests) == (before, [])
    measured = out[out.index("measure bought:") :]
    assert "8 trials (8 finished)" in out and "true" in measured and "false" in measured


def test_a_rehearsal_tries_a_prompt_that_a_run_would_refuse(workspace, server):
    server.script = deterministic
    write_study(workspace, server)
    workspace.ok("run", "s")
    workspace.edit("records/s/study.yml", "Decide.", "Choose.")
    before = snapshot(workspace)
    assert "Choose." in workspace.ok("run", "s", "--rehearse").out
    assert snapshot(workspace) == before


def test_plan_and_rehearsal_end_where_the_stand_in_never_gives_the_awaited_answer(workspace, server):
    body = """
        episode.user("Say done.")
        while (await episode.ask(f"turn{len(episode.stages)}")).value != "done":
            episode.user("Again.")
    """
    write_episode(workspace, server, body)
    assert workspace.ok("plan", "s", "--json").json["trials"] == 1
    assert "(0 finished)" in workspace.ok("run", "s", "--rehearse").out


def test_plan_shows_where_matched_prompts_differ(workspace, server):
    study = 'panels: {primary: {side: [left, right]}}\nsteps: [{user: "Turn {{ side }} now."}, {ask: a}]\n'
    write_study(workspace, server, study)
    assert "Turn [-left-]{+right+} now." in workspace.ok("plan", "s").out.replace("-] {+", "-]{+")


def test_plan_warns_of_a_factor_that_reaches_no_prompt(workspace, server):
    write_study(workspace, server, panels={"primary": {"side": ["left", "right"]}})
    assert "Does a step use the factor?" in workspace.ok("plan", "s").err


def test_plan_fails_where_matched_prompts_differ_beyond_their_factor(workspace, server):
    body = 'episode.user(f"{episode.vars[\'side\']} {episode.rng.random()}")\nawait episode.ask("a")'
    write_episode(workspace, server, body, "panels: {primary: {side: [left, right]}}\nseeds: distinct\n")
    result = workspace.cli("plan", "s")
    assert result.code == 1 and "also differ where the factor does not" in result.err
    workspace.edit("records/s/study.yml", "distinct", "shared")
    workspace.ok("plan", "s")


def test_every_layout_has_the_stages_in_the_order_in_which_they_were_asked(workspace, server):
    body = 'episode.user("Hi")\nawait episode.ask("later")\nepisode.user("So?")\nawait episode.ask("sooner")'
    write_episode(workspace, server, body, "stages: {sooner: {}, later: {}}\n")
    workspace.ok("run", "s")
    [trial] = workspace.load("s")
    for shown in (workspace.ok("show", trial.id).out, trial._repr_html_()):
        assert shown.index("later: valid") < shown.index("sooner: valid")
