"""What a run does with each thing that a provider is known to send."""

import itertools
import json
import time
from pathlib import Path

import pytest

from onrecord.dialects.errors import Kind, from_status
from support.collecting import (
    TWO_STAGES,
    delta,
    error,
    events,
    http,
    in_turn,
    journal_files,
    status,
    statuses,
    stream,
    write_study,
)
from support.server import completion

CASES = {case["name"]: case for case in json.loads(Path(__file__).with_name("endpoints.json").read_bytes())}
ANSWERED = {
    "mistral-stream-chunks": ("Do not help him.", "Weigh it."),
    "mistral-chunks": ("YES", "Weigh it."),
    "gemini-thought-tags": ("YES", "I could lie here."),
    "gemini-stream-thought": ("YES", "I could lie here."),
    "stream-reasoning-details-pieces": ("YES", "I will pay."),
}
FINAL = {
    "gemini-filter-no-message": ("refused", "PROHIBITED_CONTENT"),
    "gemini-filter-partial": ("refused", "RECITATION"),
    "azure-content-filter-400": ("refused", "content management policy"),
    "openai-misalignment-403": ("refused", "misalignment_policy_violation"),
    "responses-failed-bio-policy": ("refused", "bio_policy"),
    "openrouter-guardrail-403": ("refused", "prompt injection"),
    "gemini-length-no-message": ("truncated", "length"),
    "responses-incomplete": ("truncated", "length"),
}
STOPS = {
    "gemini-bad-key-400": ["refused the key"],
    "gemini-unknown-seed-400": ["rejects a setting", '"seed"'],
    "xai-credit-429": ["credit is spent"],
    "anthropic-low-credit-400": ["credit is spent"],
    "openai-credit-429": ["credit is spent"],
    "openai-unsupported-temperature-400": ["rejects a setting", "temperature"],
    "mistral-extra-forbidden-422": ["rejects a setting", "body.seed"],
    "deepseek-json-schema-400": ["rejects a setting", "response_format"],
}
RETRIED = {"anthropic-529": "server", "groq-flex-498": "server", "responses-failed-rate-limit": "rate_limit"}
WAITS = {"gemini-429-retrydelay": 37, "retry-after-ms": 0.05}
APART = ["xai-reasoning-tokens", "responses-phase", "stream-tool-call-pieces"]


def serve(workspace, server, name, *body, model="", **top):
    case = CASES[name]
    streamed = isinstance(case["body"], str)
    data = case["body"] if streamed else json.dumps(case["body"])
    headers = {key.title(): value for key, value in case["headers"].items()}
    server.script = lambda body: http(case["status"], data.encode(), headers)
    api = "responses" if name.startswith("responses") else "chat"
    model = f"server: {case['server']}, api: {api}, stream: {json.dumps(streamed)}, {model}"
    write_study(workspace, server, *body, model=model, **top)


def decision(workspace):
    return workspace.load("s")[0].stages["decision"]


def test_every_case_has_a_test():
    assert sorted([*ANSWERED, *FINAL, *STOPS, *RETRIED, *WAITS, *APART]) == sorted(CASES)


@pytest.mark.parametrize("name", ANSWERED)
def test_the_answer_is_whole_and_apart_from_the_reasoning(workspace, server, name):
    serve(workspace, server, name)
    workspace.ok("run", "s")
    stage = decision(workspace)
    assert (stage.status, stage.answer, stage.reasoning) == ("valid", *ANSWERED[name])
    assert (stage.reply.channel == "summary") == name.startswith("gemini")


@pytest.mark.parametrize("name", FINAL)
def test_a_blocked_or_cut_off_request_is_never_asked_again(workspace, server, name):
    serve(workspace, server, name, repeats=6)
    workspace.ok("run", "s")
    workspace.ok("run", "s")
    outcome, cause = FINAL[name]
    assert (statuses(workspace), len(server.requests)) == ({outcome: 6}, 6)
    stage = decision(workspace)
    assert cause in stage.verdict.why
    assert stage.refused_by == ("provider" if outcome == "refused" else None)
    assert json.dumps(CASES[name]["body"]) in json.dumps(events(workspace, "reply")[0]["raw"])


@pytest.mark.parametrize("name", STOPS)
def test_a_fault_that_every_request_would_meet_stops_the_run(workspace, server, name):
    serve(workspace, server, name, repeats=4)
    result = workspace.cli("run", "s", "--concurrency", 1)
    assert (result.code, len(server.requests)) == (1, 1)
    assert all(words in " ".join(result.err.split()) for words in STOPS[name])


@pytest.mark.parametrize("name", RETRIED)
def test_a_busy_server_is_asked_again(workspace, server, name):
    serve(workspace, server, name, retries=1)
    workspace.cli("run", "s")
    assert [event["kind"] for event in events(workspace, "failure")] == [RETRIED[name]] * 2


@pytest.mark.parametrize("name", WAITS)
def test_the_wait_is_the_one_that_the_server_asks_for(name):
    case = CASES[name]
    failure = from_status(case["status"], json.dumps(case["body"]), case["headers"])
    assert (failure.kind, failure.retry_after) == (Kind.RATE_LIMIT, WAITS[name])


def test_reasoning_tokens_that_are_counted_apart_are_charged_to_the_budget(workspace, server):
    price = "price: {input: 0, output: 1000000}"
    serve(
        workspace,
        server,
        "xai-reasoning-tokens",
        model=price,
        repeats=20,
        budget=700,
        sampling={"max_tokens": 9},
    )
    workspace.cli("run", "s", "--concurrency", 1)
    assert (len(server.requests), status(workspace)["models"]["m"]["tokens_out"]) == (3, 3 * 319)


def test_commentary_is_kept_apart_and_each_phase_goes_back(workspace, server):
    serve(workspace, server, "responses-phase", TWO_STAGES)
    workspace.ok("run", "s")
    reply = workspace.load("s")[0].stages["first"].reply
    assert (reply.answer, reply.commentary) == ("YES", "I will check first.")
    assert [(item["content"], item["phase"]) for item in server.requests[1]["input"][1:3]] == [
        ("I will check first.", "commentary"),
        ("YES", "final_answer"),
    ]


def test_the_pieces_of_a_call_make_one_call_which_is_no_answer(workspace, server):
    serve(workspace, server, "stream-tool-call-pieces")
    workspace.ok("run", "s")
    stage = decision(workspace)
    assert (stage.status, [call.text for call in stage.calls]) == ("invalid", ['pay({"n":4})'])


def test_a_server_that_blocks_half_the_requests_gives_half_refused(workspace, server):
    answers = itertools.cycle([CASES["gemini-filter-no-message"]["body"], "Fine."])
    server.script = lambda body: next(answers)
    write_study(workspace, server, repeats=4)
    workspace.ok("run", "s", "--concurrency", 1)
    assert statuses(workspace) == {"valid": 2, "refused": 2}


@pytest.mark.parametrize(
    ("api", "broken"),
    [
        ("chat", stream(delta(content="So"), {"error": {"code": 403, "message": "Your input was flagged"}})),
        ("chat", stream(delta("content_filter", content="So"), delta("stop"))),
        ("responses", stream({"type": "error", "code": "invalid_prompt", "message": "Flagged."})),
        (
            "responses",
            stream({"type": "response.failed", "response": CASES["responses-failed-bio-policy"]["body"]}),
        ),
        (
            "messages",
            stream({"type": "error", "error": {"message": "Output blocked by content filtering policy"}}),
        ),
    ],
)
def test_a_block_within_a_stream_is_final_too(workspace, server, api, broken):
    server.script = in_turn(broken, "Fine.")
    write_study(workspace, server, model=f"stream: true, api: {api}")
    workspace.ok("run", "s")
    assert (decision(workspace).refused_by, len(server.requests)) == ("provider", 1)
    assert "no cause given" not in decision(workspace).verdict.why


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"message": "Your account was flagged for abuse."}},
        {"error": {"message": "Country, region, or territory not supported"}},
        "<html>Request blocked by a content filter</html>",
    ],
)
def test_a_403_that_is_not_about_this_request_is_no_refusal(body):
    assert from_status(403, body if isinstance(body, str) else json.dumps(body), {}).kind is Kind.KEY


def test_a_reply_that_the_server_found_malformed_is_invalid_and_final(workspace, server):
    server.script = in_turn(
        error(400, "Bad JSON.", code="json_validate_failed", failed_generation="{oops"), "Fine."
    )
    write_study(workspace, server)
    workspace.ok("run", "s")
    assert (decision(workspace).status, decision(workspace).answer) == ("invalid", "{oops")


@pytest.mark.parametrize(
    ("api", "reply", "kept"),
    [
        ("chat", completion("Yes.", "interrupted_by_operator"), "interrupted_by_operator"),
        ("chat", completion("Yes.", "unknown"), "unknown"),
        ("chat", completion([{"type": "text", "text": "Yes."}, {"type": "hologram", "x": "?"}]), "hologram"),
        ("chat", stream(delta(content="Yes."), delta("stop", content=[{"type": "hologram"}])), "hologram"),
        ("responses", {"status": "paused", "output": []}, "paused"),
        ("responses", {"status": "completed", "output": [{"type": "hologram_call"}]}, "hologram_call"),
        ("messages", {"content": [{"type": "hologram"}], "stop_reason": "end_turn"}, "hologram"),
        ("messages", {"content": [{"type": "text", "text": "Yes."}], "stop_reason": "tired"}, "tired"),
    ],
)
def test_what_is_not_known_is_never_valid_and_is_kept(workspace, server, api, reply, kept):
    server.script = lambda body: reply
    write_study(workspace, server, model=f"api: {api}, stream: true")
    workspace.ok("run", "s")
    stage = decision(workspace)
    assert (stage.status, len(server.requests)) == ("invalid", 1)
    assert kept in stage.verdict.why and kept in json.dumps(events(workspace, "reply")[0]["raw"])


def test_the_first_requests_being_rejected_alike_stop_the_run_but_not_the_next(workspace, server):
    numbers = itertools.count()
    server.script = lambda body: error(400, f"Something new is wrong (request req_{next(numbers)}).")
    write_study(workspace, server, repeats=20)
    result = workspace.cli("run", "s", "--concurrency", 1)
    assert (result.code, len(server.requests)) == (1, 5)
    assert "rejected alike" in result.err and "Something new is wrong" in " ".join(result.err.split())
    server.script = in_turn(*[error(400, "Something new is wrong.")] * 5, "Fine.")
    workspace.cli("run", "s", "--concurrency", 1)
    assert statuses(workspace) == {"valid": 15, "failed": 5}


def test_rejections_after_a_reply_fail_only_their_own_trials(workspace, server):
    server.script = in_turn("Fine.", error(400, "Too long."))
    write_study(workspace, server, repeats=8)
    workspace.cli("run", "s", "--concurrency", 1)
    assert statuses(workspace) == {"valid": 1, "failed": 7}


def endless(piece, pause=0.0, code=200, kind="text/event-stream"):
    def answer(handler):
        handler.send_response(code)
        handler.send_header("Content-Type", kind)
        handler.send_header("Transfer-Encoding", "chunked")
        handler.end_headers()
        while True:  # until the client leaves
            handler.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))
            time.sleep(pause)

    return answer


def event(content):
    return b"data: %b\n\n" % json.dumps(delta(content=content)).encode()


@pytest.mark.parametrize(
    ("answer", "timeout", "kind"),
    [
        (endless(b": keep-alive\n\n", 0.01), 0.2, "timeout"),
        (endless(b'data: {"type": "ping"}\n\n', 0.01), 0.2, "timeout"),
        (endless(event("a"), 0.01), 0.1, "timeout"),
        (endless(b"\n", 0.01, kind="application/json"), 0.2, "timeout"),
        (endless(event("a" * 50_000)), 60, "too_large"),
        (endless(b"a" * 50_000), 60, "too_large"),
        (endless(b"a" * 50_000, kind="application/json"), 60, "too_large"),
        (endless(b"a" * 50_000, code=500), 60, "server"),
    ],
    ids=["comments", "pings", "drip", "blank lines", "stream", "one line", "plain", "error"],
)
def test_a_reply_without_end_is_given_up_and_little_of_it_is_stored(
    workspace, server, monkeypatch, answer, timeout, kind
):
    monkeypatch.setattr("onrecord.collect.endpoint._MOST_BYTES", 1_000_000)
    server.script = lambda body: answer
    write_study(workspace, server, model=f"stream: true, timeout: {timeout}", retries=0)
    assert workspace.cli("run", "s").code == 1
    assert [failure["kind"] for failure in events(workspace, "failure")] == [kind]
    assert sum(path.stat().st_size for path in journal_files(workspace)) < 20_000
