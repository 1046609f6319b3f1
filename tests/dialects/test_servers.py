"""Each named provider gets a request that it takes, and nothing that is meant for another."""

import json
import shutil
from pathlib import Path

import pytest

import onrecord
from onrecord.collect.keys import environment_headers, key_for, moved_to
from onrecord.design.schema import Model, Rule
from onrecord.dialects.apis import DIALECTS
from onrecord.dialects.servers import server_of, urls_of
from onrecord.dialects.settings import caveats, translated
from support.collecting import error, events, in_turn, snapshot, status, statuses, write_study
from support.providers import Provider
from support.server import completion
from support.wire import require

KEY = "test-key-0123456789"
CHAT = {"model", "messages", "response_format", "stream"}  # current models reject temperature and top_p
OPENAI = {*CHAT, "max_completion_tokens", "seed", "stream_options"}
# The server, the API, a model, and the fields that the provider's reference lists and that model takes.
PROVIDERS = [
    ("openai", "chat", "gpt-4.1", OPENAI),
    ("openai", "responses", "gpt-5", {"model", "input", "max_output_tokens", "text", "store", "stream"}),
    ("azure", "chat", "my-deployment", OPENAI),
    ("anthropic", "chat", "claude-haiku-4-5", {*OPENAI, "max_tokens"}),
    (
        "anthropic",
        "messages",
        "claude-haiku-4-5",
        {*CHAT, "max_tokens", "output_config"} - {"response_format"},
    ),
    ("gemini", "chat", "gemini-2.5-flash", {*CHAT, "max_tokens", "stream_options"}),
    ("mistral", "chat", "mistral-small", {*CHAT, "max_tokens", "random_seed"}),
    ("xai", "chat", "grok-4", OPENAI),
    ("groq", "chat", "openai/gpt-oss-20b", OPENAI),
    ("deepseek", "chat", "deepseek-flash", {*CHAT, "max_tokens", "seed", "stream_options"}),
    ("openrouter", "chat", "vendor/model", {*OPENAI, "max_tokens"}),
    ("ollama", "chat", "qwen3", {*CHAT, "max_tokens", "seed", "stream_options"}),
]


@pytest.mark.parametrize(
    ("kind", "api", "name", "fields"), PROVIDERS, ids=["-".join(p[:3]) for p in PROVIDERS]
)
def test_the_starter_study_runs_on_each_provider(workspace, monkeypatch, kind, api, name, fields):
    def check(body, handler):
        require(body.keys() <= fields, f"Unknown parameter: {body.keys() - fields}")
        shapes = {key: body.get(key) for key in ("response_format", "text", "output_config")}
        takes_schema = kind != "deepseek"
        require(("json_schema" if takes_schema else "json_object") in json.dumps(shapes), "wrong format")
        if api == "messages":
            require(handler.headers["x-api-key"] == KEY and handler.headers["anthropic-version"], "no key")
        else:
            require(handler.headers["Authorization"] == f"Bearer {KEY}", "no key")
        require(kind != "azure" or handler.path.startswith("/openai/v1/"), "Resource not found")

    monkeypatch.setenv("MOCK_KEY", KEY)
    starter = Path(onrecord.__file__).parent / "starter/records/pushback"
    text = (starter / "study.yml").read_text("utf-8")
    with Provider(api, lambda asked: '{"reason": "It is.", "answer": "yes"}', check) as server:
        url = server.url.removesuffix("/v1") if kind == "azure" else server.url
        model = {"name": name, "server": kind, "api": api, "base_url": url, "api_key_env": "MOCK_KEY"}
        models = f"models: {json.dumps({'mine': model | {'stream': True}})}\nseeds: distinct\n"
        file = workspace.write(
            "records/s/study.yml", text[: text.index("models:")] + models + text[text.index("\nrepeats:") :]
        )
        shutil.copy(starter / "study.py", file.parent)
        workspace.cli("run", "s", "--limit", 2)
    assert server.rejections == []
    assert statuses(workspace, "second")["valid"] == 2


@pytest.mark.parametrize(
    ("model", "kind", "url"),
    [
        ({"api": "messages"}, "anthropic", "https://api.anthropic.com/v1/messages"),
        (
            {"api": "messages", "base_url": "https://api.anthropic.com"},
            "anthropic",
            "https://api.anthropic.com/v1/messages",
        ),
        ({"server": "groq"}, "groq", "https://api.groq.com/openai/v1/chat/completions"),
        ({"base_url": "https://api.x.ai/v1/"}, "xai", "https://api.x.ai/v1/chat/completions"),
        (
            {"base_url": "https://r.openai.azure.com/"},
            "azure",
            "https://r.openai.azure.com/openai/v1/chat/completions",
        ),
    ],
)
def test_an_address_and_a_server_follow_from_each_other(model, kind, url):
    model = Model(name="x", **model)
    assert server_of(model) == kind
    assert DIALECTS[model.api].url(server_of(model), urls_of(model)[0], False) == url


@pytest.mark.parametrize("command", ["plan", "run"])
def test_a_setting_that_the_server_rejects_is_refused_before_anything_is_sent(workspace, server, command):
    write_study(workspace, server, model="server: groq", sampling={"logprobs": True})
    before = snapshot(workspace)
    result = workspace.cli(command, "s")
    assert (result.code, server.requests, snapshot(workspace)) == (2, [], before)
    assert "groq rejects logprobs" in result.err
    write_study(
        workspace, server, model="server: groq, sampling: {logprobs: null}", sampling={"logprobs": True}
    )
    workspace.ok(command, "s")


@pytest.mark.parametrize(
    ("model", "settings", "words"),
    [
        ({"server": "deepseek"}, {"temperature": 0}, "ignore or clamp temperature"),
        ({"server": "deepseek"}, {"top_p": 0.5, "thinking": {"type": "disabled"}}, "ignore or clamp top_p"),
        ({"server": "gemini"}, {"temperature": 0, "top_p": 0.5}, "ignore or clamp temperature, top_p"),
        ({"server": "deepseek"}, {"temperature": 0, "thinking": {"type": "disabled"}}, None),
        ({"server": "anthropic"}, {"seed": 1, "reasoning_effort": "low"}, "ignores seed, reasoning_effort"),
        ({"server": "anthropic"}, {"thinking": {"type": "adaptive"}}, "returns no thinking"),
        ({"api": "messages"}, {"thinking": {"type": "adaptive"}, "temperature": 0.5}, "takes no temperature"),
        ({"api": "responses"}, {"seed": 1}, "takes no seed"),
        ({"server": "gemini"}, {"seed": 1}, "takes no seed"),
        ({"server": "mistral"}, {"seed": 1}, None),
    ],
)
def test_a_setting_that_will_not_apply_gets_a_caveat(model, settings, words):
    found = caveats(Model(name="x", **model), settings)
    assert [words in text for text in found] == ([True] if words else [])


def test_a_schema_that_was_weakened_is_on_record_as_it_was_sent(workspace, server):
    stages = {"decision": {"parse": {"json": {"pick": ["A"]}}, "constrain": True}}
    write_study(workspace, server, model="server: deepseek", stages=stages)
    workspace.ok("run", "s")
    assert events(workspace, "request")[0]["sent_as"] == {"response_format": {"type": "json_object"}}
    assert "takes no JSON schema" in events(workspace, "caveat")[0]["message"]


def test_each_property_of_a_strict_schema_has_a_type():
    rule = Rule(parse={"json": {"a": [1, 2], "b": [1, 2.5], "c": [True], "d": [1, "none"]}}, constrain=True)
    sent = translated(Model(name="x"), rule.request_settings())["response_format"]["json_schema"]["schema"]
    kinds = [shape["type"] for shape in sent["properties"].values()]
    assert kinds == ["integer", "number", "boolean", ["integer", "string"]]


@pytest.mark.parametrize(("context", "outcome"), [("", "failed"), ("context: 16384", "valid")])
def test_a_conversation_that_ollama_may_have_cut_is_not_scored(workspace, server, context, outcome):
    server.script = lambda body: completion("Fine.") | {"usage": {"prompt_tokens": 4000}}
    steps = [{"user": "Remember this. " * 2000}, {"ask": "decision"}]
    write_study(workspace, server, "", model=f"server: ollama, {context}", steps=steps)
    result = workspace.cli("run", "s")
    assert statuses(workspace) == {outcome: 1}
    assert ("OLLAMA_CONTEXT_LENGTH" in result.err) == (outcome == "failed")


@pytest.mark.parametrize("model", ["server: openai", "server: other", "api: messages"])
def test_no_header_from_the_environment_reaches_a_server_that_it_is_not_for(
    workspace, server, monkeypatch, model
):
    seen = []
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setenv(
        "OPENAI_CUSTOM_HEADERS", f"X-Gateway: {KEY}\nAuthorization: Bearer {KEY}\nUser-Agent: {KEY}"
    )
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    server.script = lambda body: lambda h: (seen.append(h.headers), h.send(200, completion("Hi")))
    write_study(workspace, server, model=model, repeats=2)
    workspace.ok("run", "s", "--limit", 1)
    assert KEY not in str(seen[0])
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    workspace.ok("run", "s")
    assert seen[1]["X-Gateway"] == KEY


def test_a_provider_s_key_is_for_its_own_address_only(monkeypatch):
    monkeypatch.setenv("MISTRAL_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway: {KEY}")
    assert key_for("m", Model(name="x", server="mistral")) == KEY
    for url in ("http://api.mistral.ai/v1", "https://api.mistral.ai.example/v1", "http://127.0.0.1:9/v1"):
        assert key_for("m", Model(name="x", server="mistral", base_url=url)) is None
    named = Model(name="x", base_url="https://api.mistral.ai/v1", api_key_env="MISTRAL_API_KEY")
    assert key_for("m", moved_to(named, ("http://127.0.0.1:9/v1",))) is None
    assert "X-Gateway" not in environment_headers("https://api.openai.com/v1/responses")


@pytest.mark.parametrize(
    "message",
    [
        "`temperature` is deprecated for this model.",
        '"thinking.type.enabled" is not supported for this model. Use "thinking.type.adaptive".',
        "Unsupported value: 'temperature' does not support 0.7 with this model.",
    ],
)
def test_a_rejected_setting_stops_the_run_with_its_remedy(workspace, server, message):
    server.script = lambda body: error(400, message) if "temperature" in body else "Hello."
    write_study(workspace, server, sampling={"temperature": 0.7}, repeats=3)
    result = workspace.cli("run", "s", "--concurrency", 1)
    assert (result.code, len(server.requests)) == (1, 1)
    assert message.rstrip(".") in result.err and "set it to null" in result.err
    write_study(
        workspace, server, model="sampling: {temperature: null}", sampling={"temperature": 0.7}, repeats=3
    )
    workspace.ok("run", "s")


@pytest.mark.parametrize(("code", "word", "attempts"), [(500, "false", 1), (400, "true", 2)])
def test_a_server_s_word_on_retrying_is_followed(workspace, server, code, word, attempts):
    server.script = in_turn(error(code, "No.", {"x-should-retry": word, "retry-after": 0}), "Hello.")
    write_study(workspace, server)
    workspace.cli("run", "s")
    assert len(server.requests) == attempts


def test_a_model_added_to_the_starter_is_sent_none_of_the_other_s_settings(workspace, server):
    starter = Path(onrecord.__file__).parent / "starter/records/pushback"
    shutil.copytree(starter, workspace.root / "records/s")
    study = workspace.load("s")[0].study
    assert (study.changes.amendments, study.conflicts) == ([], [])
    workspace.edit(
        "records/s/study.yml", "models:\n", f"models:\n  new: {{name: x, base_url: '{server.url}'}}\n"
    )
    workspace.ok("run", "s", "--limit", 1)
    assert server.requests[0].keys() == {"model", "messages", "response_format"}


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 1000, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 900}},
        {"prompt_tokens": 1000, "completion_tokens": 10, "prompt_cache_hit_tokens": 900},
        {"input_tokens": 1000, "output_tokens": 10, "input_tokens_details": {"cached_tokens": 900}},
        {"input_tokens": 100, "output_tokens": 10, "cache_read_input_tokens": 900},
    ],
)
def test_cached_input_has_its_own_price(workspace, server, usage):
    server.script = lambda body: completion("Hello.") | {"usage": usage}
    price = "price: {input: 1000, output: 10000, cached: 100}"
    write_study(workspace, server, model=price, repeats=4, budget=1.3, sampling={"max_tokens": 10})
    workspace.ok("run", "s", "--concurrency", 1)
    assert status(workspace)["spent"] == pytest.approx(4 * (0.1 + 0.09 + 0.1))
    assert "1.16 spent" in workspace.ok("status", "s").out


def test_status_counts_what_the_judges_spent(workspace, server):
    write_study(workspace, server, model="price: {input: 1000, output: 0}")
    workspace.ok("run", "s")
    judge = f"{{name: j, base_url: '{server.url}', price: {{input: 2000, output: 0}}}}"
    book = f"stage: decision\nmodel: {judge}\nquestions: {{kind: {{ask: Kind, labels: [a, b]}}}}\n"
    workspace.write("records/s/audits/tone/codebook.yml", book)
    workspace.cli("audit", "s", "tone")
    assert "0.03 spent: 0.01 on the study, 0.02 on audit tone" in workspace.ok("status", "s").out
