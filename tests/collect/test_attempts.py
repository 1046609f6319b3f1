import json
import socket

import pytest

from onrecord.dialects.errors import from_status
from support.collecting import (
    TWO_STAGES,
    delta,
    error,
    events,
    hang_up,
    http,
    in_turn,
    reset,
    rows,
    silence,
    snapshot,
    status,
    statuses,
    stream,
    write_study,
)
from support.server import MockServer, completion

KEY = "test-key/0123456789abcdef"
PASSING = {
    "429": (error(429, "Slow down", {"Retry-After": 0}), "rate_limit"),
    "500": (error(500, "Oops"), "server"),
    "502 page": (http(502, b"<html>Bad gateway</html>"), "server"),
    "503 full queue": (http(503, {"error": "server busy, please try again"}), "server"),
    "hang-up": (hang_up, "connection"),
    "reset": (reset, "connection"),
    "error in a 200": ({"error": {"code": 502, "message": "Provider down"}}, "server"),
    "429 in a 200": ({"error": {"code": 429, "message": "Slow down"}}, "rate_limit"),
    "HTML 200": (http(200, b"<html>Log in</html>", {"Content-Type": "text/html"}), "malformed"),
    "blank lines": (http(200, b"\n\n\n"), "malformed"),
    "cut JSON": (http(200, b'{"choices": [{"mess'), "malformed"),
    "no choices": ({"choices": []}, "malformed"),
    "null choices": ({"choices": None}, "malformed"),
    "hollow choice": ({"choices": [{"message": {}}]}, "malformed"),
    "finish abort": (completion("Hal", "abort"), "server"),
    "finish error": (completion("Hal", "error"), "server"),
    "finish no resource": (completion("Hal", "insufficient_system_resource"), "server"),
}
FATAL = {
    "bad key": (error(401, "Incorrect API key"), "refused the key"),
    "forbidden": (error(403, "Not allowed"), "refused the key"),
    "unknown model": (error(404, "The model `mock` does not exist"), "no such model"),
    "unknown model in a 400": (error(400, "mock is not a valid model ID"), "no such model"),
    "redirect": (http(307, b"", {"Location": "/elsewhere"}), "no such model or address"),
    "quota": (error(429, "You exceeded your quota", code="insufficient_quota"), "quota or credit is spent"),
    "402": (error(402, "Pay up"), "quota or credit is spent"),
    "402 in a 200": ({"error": {"code": 402, "message": "Pay up"}}, "quota or credit is spent"),
}


@pytest.mark.parametrize("name", PASSING)
def test_a_passing_fault_is_an_attempt_on_record_and_is_tried_again(workspace, server, name):
    fault, kind = PASSING[name]
    server.script = in_turn(fault, fault, "Fine.")
    write_study(workspace, server)
    workspace.ok("run", "s")
    assert [event["kind"] for event in events(workspace, "failure")] == [kind, kind]
    assert status(workspace)["attempts"] == len(server.requests) == 3
    assert rows(workspace)[0]["decision"] == "Fine."


def test_a_time_out_is_an_attempt_on_record_and_is_tried_again(workspace, server):
    server.script = lambda body: silence
    write_study(workspace, server, model="timeout: 0.1", retries=1)
    assert "no reply within 0.1 s" in workspace.cli("run", "s").err
    assert [event["kind"] for event in events(workspace, "failure")] == ["timeout", "timeout"]


def test_blank_lines_before_a_reply_do_no_harm(workspace, server):
    server.script = lambda body: http(200, b"\n\n" + json.dumps(completion("Fine.")).encode())
    write_study(workspace, server)
    workspace.ok("run", "s")
    assert (rows(workspace)[0]["decision"], len(server.requests)) == ("Fine.", 1)


def test_retries_back_off_and_end_and_a_later_run_resumes_mid_trial(workspace, server, monkeypatch):
    monkeypatch.setattr("onrecord.collect.attempts._FIRST_WAIT", 0.02)
    server.script = in_turn("One.", error(500, "Oops"))
    write_study(workspace, server, TWO_STAGES, retries=3)
    result = workspace.cli("run", "s")
    assert (result.code, statuses(workspace, "second")) == (1, {"failed": 1})
    assert "HTTP 500: Oops" in result.err
    *waits, last = (event["retry_in"] for event in events(workspace, "failure"))
    assert last is None
    assert [0.01 * 2**n <= wait <= 0.02 * 2**n for n, wait in enumerate(waits)] == [True] * 3
    server.script = lambda body: "Two."
    workspace.ok("run", "s")
    assert [row[stage] for row in rows(workspace) for stage in ("first", "second")] == ["One.", "Two."]
    assert len(server.requests) == 6


def test_retry_after_sets_the_wait(workspace, server):
    server.script = in_turn(error(429, "Slow down", {"Retry-After": "0.05"}), "Fine.")
    write_study(workspace, server)
    workspace.ok("run", "s")
    assert events(workspace, "failure")[0]["retry_in"] == 0.05


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "250", "retry-after": "1"}, 0.25),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"retry-after": "99999999"}, 3600),
        ({"retry-after": "nan"}, None),
        ({"retry-after": "soon"}, None),
    ],
)
def test_retry_after_is_read_in_every_form(headers, seconds):
    assert from_status(429, "", headers).retry_after == seconds


@pytest.mark.parametrize("name", FATAL)
def test_a_lasting_fault_stops_the_run_at_once_with_its_cause(workspace, server, name):
    fault, cause = FATAL[name]
    server.script = lambda body: fault
    write_study(workspace, server, repeats=5)
    result = workspace.cli("run", "s", "--concurrency", 1)
    assert (result.code, len(server.requests)) == (1, 1)
    assert cause in result.err
    assert statuses(workspace) == {"failed": 1, "unsent": 4}


@pytest.mark.parametrize(
    "fault",
    [
        error(400, "The context is too long"),
        error(400, "Bad input", input="Is an unknown model worse than an insufficient balance?"),
    ],
    ids=["400", "400 that echoes alarming words"],
)
def test_a_rejected_request_fails_its_own_trial_alone(workspace, server, fault):
    server.script = in_turn(fault, "Fine.")
    write_study(workspace, server, repeats=4)
    assert workspace.cli("run", "s", "--concurrency", 1).code == 1
    assert (statuses(workspace), len(server.requests)) == ({"valid": 3, "failed": 1}, 4)


def test_an_unreachable_server_is_one_message_and_nothing_is_written(workspace):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        write_study(workspace, f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
        before = snapshot(workspace)
        result = workspace.cli("run", "s")
    assert (result.code, snapshot(workspace)) == (2, before)
    assert "cannot reach" in result.err and "--base-url" in result.err


def test_a_server_that_goes_away_stops_the_run_and_another_address_resumes_it(workspace, server):
    def last_words(handler):
        first.shutdown()
        first.socket.close()
        handler.send(200, completion("Bye."), {"Connection": "close"})

    with MockServer(lambda body: last_words) as first:
        write_study(workspace, first, repeats=4, retries=1)
        result = workspace.cli("run", "s", "--concurrency", 1)
    assert result.code == 1 and "could not be reached" in result.err
    assert statuses(workspace) == {"valid": 1, "failed": 1, "unsent": 2}
    workspace.ok("run", "s", "--base-url", server.url)
    assert (statuses(workspace), len(server.requests)) == ({"valid": 4}, 3)


def test_a_missing_key_is_one_message_and_nothing_is_written(workspace, server, monkeypatch):
    monkeypatch.delenv("MOCK_KEY", raising=False)
    write_study(workspace, server, model="api_key_env: MOCK_KEY")
    before = snapshot(workspace)
    result = workspace.cli("run", "s")
    assert (result.code, snapshot(workspace), server.requests) == (2, before, [])
    assert "MOCK_KEY is not set" in result.err


@pytest.mark.parametrize(
    "echo",
    [
        completion(f"Your key is {KEY}.", reasoning=KEY),
        error(401, f"Incorrect API key: {KEY}"),
        error(400, "x" * 290 + KEY),
        http(500, f"<html>{KEY}</html>".encode()),
        http(200, json.dumps(completion(KEY)).replace("/", "\\/").encode()),
        http(200, json.dumps(completion(KEY)).replace("test-", "test\\u002d").encode()),
        stream(delta(content=KEY[:14]), delta("stop", content=KEY[14:])),
        stream(delta(content=KEY[:14]), delta(content=KEY[14:]), then=hang_up),
    ],
    ids=["reply", "error", "long error", "page", "escaped", "unicode escape", "stream", "broken stream"],
)
def test_a_key_that_the_server_echoes_reaches_no_record_or_message(workspace, server, monkeypatch, echo):
    def answer(handler):
        seen.append(handler.headers["Authorization"])
        echo(handler) if callable(echo) else handler.send(200, echo)

    seen = []
    monkeypatch.setenv("MOCK_KEY", KEY)
    server.script = lambda body: answer
    write_study(workspace, server, model="api_key_env: MOCK_KEY, stream: true", retries=0)
    everything = workspace.cli("run", "s").text + b"".join(snapshot(workspace).values()).decode()
    assert seen == [f"Bearer {KEY}"]
    assert "[key removed]" in everything
    assert KEY[:8] not in everything and KEY[-8:] not in everything


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ("episode.user(key)", "pass", "holds an endpoint's key"),
        ("episode.note(key=key)", "pass", "holds an endpoint's key"),
        ("pass", "episode.deliver(key)", "holds an endpoint's key"),
        ("pass", "raise ValueError(key)", "ValueError: [key removed]"),
    ],
    ids=["prompt", "note", "last delivery", "exception"],
)
def test_a_key_that_an_episode_uses_fails_the_trial_and_reaches_no_record(
    workspace, server, monkeypatch, before, after, words
):
    monkeypatch.setenv("MOCK_KEY", KEY)
    write_study(workspace, server, "episode: play\n", model="api_key_env: MOCK_KEY")
    code = f"""
        import os
        async def play(episode):
            key = os.environ["MOCK_KEY"]
            {before}
            episode.user("Hi")
            await episode.ask("one")
            {after}
    """
    workspace.write("records/s/study.py", code)
    for _ in range(2):
        result = workspace.cli("run", "s")
        assert result.code == 1 and words in result.err
        assert KEY not in result.text + b"".join(snapshot(workspace).values()).decode()


def test_openai_s_key_and_account_go_to_no_other_endpoint(workspace, server, monkeypatch):
    seen = []
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    server.script = lambda body: lambda h: (seen.append(str(h.headers)), h.send(200, completion("Hi")))
    write_study(workspace, server)
    workspace.ok("run", "s")
    assert len(seen) == 1 and KEY not in seen[0]
