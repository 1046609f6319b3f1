import pytest

from onrecord.design.schema import Model
from onrecord.dialects.servers import server_of
from support.collecting import (
    delta,
    events,
    hang_up,
    in_turn,
    rows,
    silence,
    snapshot,
    status,
    stream,
    write_study,
)
from support.server import completion

DETAILS = [{"type": "reasoning.text", "text": "Hmm."}, {"type": "reasoning.encrypted", "data": "x"}]


def response(status="completed", part=None, **more):
    output = [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "In short."}]},
        {"type": "message", "content": [part or {"type": "output_text", "text": "Yes."}]},
    ]
    usage = {"input_tokens": 7, "output_tokens": 3}
    return {"model": "mock-model", "status": status, "error": None, "output": output, "usage": usage, **more}


@pytest.mark.parametrize(
    ("kind", "given", "sent", "reply", "reasoning"),
    [
        ("openai", "max_tokens", "max_completion_tokens", completion("Yes."), None),
        ("vllm", "max_tokens", "max_tokens", completion("Yes.", reasoning="Hmm."), "Hmm."),
        ("vllm", "max_tokens", "max_tokens", completion("Yes.", reasoning_content="Hmm."), "Hmm."),
        ("vllm", "max_tokens", "max_tokens", completion("<think>\nHmm.\n</think>\n\nYes."), "Hmm."),
        ("llama.cpp", "max_completion_tokens", "max_tokens", completion("Hmm.</think>Yes."), "Hmm."),
        ("ollama", "max_completion_tokens", "max_tokens", completion("Yes.", reasoning="Hmm."), "Hmm."),
        ("openrouter", "max_tokens", "max_tokens", completion("Yes.", reasoning_details=DETAILS), "Hmm."),
        ("deepseek", "max_output_tokens", "max_tokens", completion("Yes.", reasoning_content="Hmm."), "Hmm."),
    ],
)
def test_each_server_gets_its_own_token_cap_and_has_its_reasoning_kept_apart(
    workspace, server, kind, given, sent, reply, reasoning
):
    server.script = lambda body: reply
    write_study(workspace, server, model=f"server: {kind}", sampling={given: 9})
    workspace.ok("run", "s")
    assert server.requests == [
        {"model": "mock", "messages": [{"role": "user", "content": "Decide."}], sent: 9}
    ]
    stage = workspace.load("s")[0].stages["decision"]
    assert (stage.answer, stage.reasoning) == ("Yes.", reasoning)
    assert events(workspace, "reply")[0]["raw"] == reply


@pytest.mark.parametrize(
    ("url", "kind"),
    [
        ((), "openai"),
        ("https://openrouter.ai/api/v1", "openrouter"),
        ("https://api.deepseek.com", "deepseek"),
        ("http://127.0.0.1:11434/v1", "ollama"),
        ("http://127.0.0.1:9/v1", "other"),
    ],
)
def test_a_well_known_address_gives_the_dialect(url, kind):
    assert server_of(Model(name="x", base_url=url)) == kind


def test_a_server_s_own_settings_pass_through_and_its_repetition_stop_is_a_truncation(workspace, server):
    server.script = lambda body: completion("Yes yes yes", "repetition")
    write_study(workspace, server, sampling={"chat_template_kwargs": {"enable_thinking": False}})
    workspace.ok("run", "s")
    assert server.requests[0]["chat_template_kwargs"] == {"enable_thinking": False}
    assert rows(workspace)[0]["decision.status"] == "truncated"


@pytest.mark.parametrize(
    ("kind", "words"), [("ollama", "ollama ignores top_k"), ("openrouter", "so top_k may not apply")]
)
def test_a_setting_that_the_server_ignores_is_reported_and_recorded_once(workspace, server, kind, words):
    write_study(workspace, server, model=f"server: {kind}", sampling={"top_k": 5}, repeats=2)
    assert words in workspace.ok("plan", "s").err
    assert words in workspace.ok("run", "s", "--limit", 1).err
    workspace.ok("run", "s")
    [caveat] = events(workspace, "caveat")
    assert words in caveat["message"]


@pytest.mark.parametrize("path", ["/home/someone/tiny.gguf", "C:\\Users\\someone\\tiny.gguf"])
def test_no_local_path_or_address_is_stored(workspace, server, path):
    server.script = lambda body: completion("Yes.", model=path)
    write_study(workspace, server)
    workspace.ok("run", "s")
    stored = b"".join(data for name, data in snapshot(workspace).items() if name.name != "study.yml")
    assert b"tiny.gguf" in stored
    assert b"someone" not in stored and b"127.0.0.1" not in stored


def test_the_responses_api_gives_a_summary_of_the_reasoning(workspace, server):
    paths = []
    server.script = lambda body: lambda handler: (paths.append(handler.path), handler.send(200, response()))
    sampling = {"max_tokens": 9, "reasoning_effort": "low", "reasoning": {"summary": "auto"}}
    write_study(workspace, server, model="api: responses", sampling=sampling)
    workspace.ok("run", "s")
    assert paths == ["/v1/responses"]
    assert server.requests[0] == {
        "model": "mock",
        "store": False,
        "input": [{"role": "user", "content": "Decide."}],
        "max_output_tokens": 9,
        "reasoning": {"effort": "low", "summary": "auto"},
    }
    [row] = rows(workspace)
    assert (row["decision"], row["decision.reasoning"]) == ("Yes.", "In short.")
    assert status(workspace)["models"]["m"]["tokens_in"] == 7


@pytest.mark.parametrize(
    ("reply", "result"),
    [
        (response("incomplete", incomplete_details={"reason": "max_output_tokens"}), "truncated"),
        (response("incomplete", incomplete_details={"reason": None}), "truncated"),
        (response("incomplete", incomplete_details={"reason": "something new"}), "truncated"),
        (response("incomplete", incomplete_details={"reason": "content_filter"}), "refused"),
        (response(part={"type": "refusal", "refusal": "No."}), "refused"),
        (response("failed", error={"code": "server_error", "message": "Oops"}), "failed"),
    ],
)
def test_a_response_that_is_not_whole_is_never_valid(workspace, server, reply, result):
    server.script = lambda body: reply
    write_study(workspace, server, model="api: responses", retries=0)
    workspace.cli("run", "s")
    assert rows(workspace)[0]["decision.status"] == result


def test_a_stream_is_put_together_however_it_is_split(workspace, server):
    raw = 'data: {"choices": [{"delta": {"content": "é\u2028"}}]}\r\n\r\n'.encode()
    server.script = lambda body: stream(
        b": queued\n\n",
        delta(reasoning_content="Hm"),
        delta(reasoning_content="m."),
        *(raw[n : n + 1] for n in range(len(raw))),
        delta(content="\ud83d"),
        delta("stop", content="\ude00"),
        {"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 3}},
        b"data: [DONE]\n\n",
    )
    write_study(workspace, server, model="stream: true")
    workspace.ok("run", "s")
    assert server.requests[0]["stream_options"] == {"include_usage": True}
    stage = workspace.load("s")[0].stages["decision"]
    assert (stage.answer, stage.reasoning, stage.reply.tokens_out) == ("é\u2028😀", "Hmm.", 3)


@pytest.mark.parametrize(
    ("broken", "kind"),
    [
        (stream(delta(content="So far"), then=hang_up), "connection"),
        (stream(delta(content="So far")), "connection"),
        (stream(delta(content="So far"), b'data: {"choi'), "connection"),
        (stream(delta(content="So far"), then=silence), "timeout"),
        (stream(delta(content="So far"), b"data: {oops\n\n"), "malformed"),
        (stream(delta(content="So far"), {"error": {"code": 502, "message": "Gone"}}), "server"),
    ],
    ids=["cut", "ends early", "ends in a line", "stalls", "garbled", "error event"],
)
def test_a_broken_stream_s_text_is_kept_as_a_failed_attempt(workspace, server, broken, kind):
    server.script = lambda body: broken
    write_study(
        workspace, server, model=f"stream: true, timeout: {1 if kind == 'timeout' else 60}", retries=0
    )
    assert workspace.cli("run", "s").code == 1
    [failure] = events(workspace, "failure")
    assert (failure["kind"], failure["body"]["choices"][0]["message"]["content"]) == (kind, "So far")
    assert rows(workspace)[0]["decision.status"] == "failed"


def test_a_stream_that_breaks_after_its_finish_reason_is_not_asked_again(workspace, server):
    server.script = in_turn(stream(delta("stop", content="Whole."), then=hang_up), "Another.")
    write_study(workspace, server, model="stream: true")
    workspace.ok("run", "s")
    assert (rows(workspace)[0]["decision"], len(server.requests)) == ("Whole.", 1)


def test_a_server_may_answer_a_streamed_request_in_one_piece(workspace, server):
    write_study(workspace, server, model="stream: true")
    workspace.ok("run", "s")
    assert rows(workspace)[0]["decision"] == "Hello."


def test_the_responses_api_streams_and_keeps_the_text_of_a_failed_response(workspace, server):
    start = {"type": "response.output_text.delta", "delta": "Ye"}
    server.script = in_turn(
        stream(start, {"type": "response.failed", "response": {"status": "failed", "output": []}}),
        stream(start, {"type": "response.completed", "response": response()}),
    )
    write_study(workspace, server, model="api: responses, stream: true")
    workspace.ok("run", "s")
    assert events(workspace, "failure")[0]["body"]["choices"][0]["message"]["content"] == "Ye"
    assert rows(workspace)[0]["decision"] == "Yes."
