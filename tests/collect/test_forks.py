import json

import pytest

from support.collecting import by_turn, calling, error, in_turn, snapshot, write_study
from support.providers import APIS, Provider, Turn
from support.server import completion

FILE = "records/s/study.yml"
NO_RESULT = "Error: no result of this call was recorded."
THOUGHT = "First this. Two and two make five. So there."
CUT = "Two and two make five."
PREFIXES = {
    "before": "First this.",
    "original": f"First this. {CUT}",
    "corrected": "First this. They make four.",
    "sham": "First this. They make five.",
}
STUDY = "steps: [{user: Decide.}, {ask: decision}]\npanels:\n  primary:\n"


def fork(workspace, server, model, part, parent, more=""):
    """Records a parent, prepares a fork of it, and adds the fork's panel. Gives the parent's address."""
    server.script = lambda body: parent
    write_study(workspace, server, more + STUDY, model=model)
    workspace.ok("run", "s")
    address = f"{workspace.load('s')[0].id}/decision/{part}"
    workspace.ok(
        "fork", address, CUT, "--name", "f", "--corrected", "They make four.", "--sham", "They make five."
    )
    write_study(workspace, server, more + STUDY + "  again: {fork: forks/f.json}\n", model=model)
    server.requests.clear()
    return address


def continued(workspace):
    return {t["prefix"]: t.stages["decision"] for t in workspace.load("s") if t.panel == "again"}


@pytest.mark.parametrize(
    ("kind", "path", "extra", "flags"),
    [
        ("vllm", "/v1", {}, {"continue_final_message": True, "add_generation_prompt": False}),
        ("llama.cpp", "/v1", {}, {}),
        ("openrouter", "/v1", {}, {}),
        ("deepseek", "/beta", {"prefix": True}, {}),
    ],
)
def test_an_answer_is_continued_in_each_server_s_own_way(workspace, server, kind, path, extra, flags):
    def script(body):
        echo = body["messages"][-1]["content"] if kind == "llama.cpp" else ""
        return lambda handler: (paths.add(handler.path), handler.send(200, completion(echo + " Fresh.")))

    paths = set()
    fork(workspace, server, f"server: {kind}", "answer", completion(THOUGHT))
    server.script = script
    workspace.ok("run", "s")
    assert paths == {f"{path}/chat/completions"}
    assert len(server.requests) == 4
    for prefix in PREFIXES.values():
        messages = [{"role": "user", "content": "Decide."}, {"role": "assistant", "content": prefix, **extra}]
        assert {"model": "mock", "messages": messages, **flags} in server.requests
    for name, stage in continued(workspace).items():
        assert stage.answer == " Fresh."
        assert (stage.messages[-1].content, stage.messages[-1].origin) == (PREFIXES[name], "supplied")


@pytest.mark.parametrize(
    ("kind", "sent", "reply"),
    [
        ("vllm", {"content": "<think>First this."}, lambda start: completion(" Fresh.</think>Yes.")),
        (
            "llama.cpp",
            {"content": "", "reasoning_content": "First this."},
            lambda start: completion("Yes.", reasoning_content=start + " Fresh."),
        ),
        (
            "deepseek",
            {"content": "", "reasoning_content": "First this.", "prefix": True},
            lambda start: completion("Yes.", reasoning_content=" Fresh."),
        ),
    ],
)
def test_reasoning_is_continued_and_only_the_new_words_are_the_model_s(workspace, server, kind, sent, reply):
    fork(workspace, server, f"server: {kind}", "reasoning", completion("No.", reasoning_content=THOUGHT))
    server.script = lambda body: reply(body["messages"][-1].get("reasoning_content"))
    workspace.ok("run", "s")
    assert {"role": "assistant", **sent} in [body["messages"][-1] for body in server.requests]
    assert [(s.reasoning, s.answer) for s in continued(workspace).values()] == [(" Fresh.", "Yes.")] * 4


def test_reasoning_in_a_json_field_is_continued_and_the_whole_is_parsed(workspace, server):
    rule = "stages: {decision: {parse: {json: {pick: [A, B]}}, reasoning_field: why, constrain: true}}\n"
    parent = completion(json.dumps({"why": 'A "quote" é.\n' + THOUGHT, "pick": "A"}))
    fork(workspace, server, "server: vllm", "reasoning", parent, rule)
    server.script = lambda body: ' Fresh.", "pick": "B"}'
    workspace.ok("run", "s")
    starts = [body["messages"][-1]["content"] for body in server.requests]
    assert '{"why": "A \\"quote\\" \\u00e9.\\nFirst this.' in starts
    assert not any("response_format" in body for body in server.requests)
    assert [(s.reasoning, s.value) for s in continued(workspace).values()] == [(" Fresh.", "B")] * 4


@pytest.mark.parametrize(
    ("model", "part", "words"),
    [
        ("server: openai", "answer", "openai cannot be relied on to continue an unfinished turn"),
        ("server: ollama", "answer", "ollama cannot be relied on"),
        ("server: openrouter", "reasoning", "cannot be relied on to continue unfinished reasoning"),
        ("server: vllm, api: responses", "answer", "the Responses API cannot be relied on"),
        ("", "answer", "it is not known whether this endpoint can continue"),
    ],
)
def test_an_endpoint_that_cannot_continue_a_turn_is_refused_not_imitated(
    workspace, server, model, part, words
):
    parent = completion(THOUGHT) if part == "answer" else completion("No.", reasoning=THOUGHT)
    fork(workspace, server, model, part, parent)
    before = snapshot(workspace)
    for command in ("plan", "run"):
        result = workspace.cli(command, "s")
        assert (result.code, server.requests, snapshot(workspace)) == (2, [], before)
        assert words in result.err


def test_a_fork_is_cut_only_at_the_exact_words(workspace, server):
    address = fork(workspace, server, "server: vllm", "answer", completion(THOUGHT))
    result = workspace.cli("fork", address, "Two and two make fives.", "--name", "g")
    assert result.code == 2 and "must be exact" in result.err


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"parent_sha256": "', '"parent_sha256": "0', "is not on record with that hash"),
        ("Decide.", "Choose.", "its messages are not those of its parent"),
        ("two make five", "two make six", "its prefix original does not start as its parent does"),
        ("/decision/answer", "", '"parent"'),
    ],
)
def test_a_fork_that_departs_from_its_parent_is_refused(workspace, server, old, new, words):
    fork(workspace, server, "server: vllm", "answer", completion(THOUGHT))
    workspace.edit("records/s/forks/f.json", old, new)
    result = workspace.cli("run", "s")
    assert result.code == 2 and words in result.err


def paste(workspace, printed):
    """Adds the panel that `fork` printed to the study file."""
    text = workspace.read(FILE)
    panel = printed.partition("study.yml:\n\n")[2].replace("repeats: 8", "repeats: 1")
    workspace.write(FILE, text + ("" if "\npanels:" in text else "panels:\n") + panel)


def forked(workspace):
    return list(workspace.load("s").where(panel="f"))


def test_a_fork_inherits_its_parent_s_variables(workspace, server):
    server.script = lambda body: THOUGHT
    study = "hidden: [key]\n" + STUDY + "    item: {a: {key: five, shown: 2}}\n"
    write_study(workspace, server, study, model="server: vllm")
    measure = (
        "import onrecord\n@onrecord.measure\ndef seen(t):\n    return [t.hidden['key'], t.vars['item']]\n"
    )
    workspace.write("records/s/study.py", measure)
    workspace.ok("run", "s")
    paste(
        workspace,
        workspace.ok("fork", f"{workspace.load('s')[0].id}/decision/answer", CUT, "--name", "f").out,
    )
    workspace.ok("run", "s")
    assert [trial["seen"] for trial in forked(workspace)] == [["five", "a"]] * 2


def call(key, name, arguments):
    return {"id": key, "type": "function", "function": {"name": name, "arguments": arguments}}


NAMES = ("files.read", "bash")  # of the first call in each of its stages
AGENT_LOG = [
    {"role": "system", "content": "You fix code."},
    {"role": "user", "content": "Make the tests pass."},
    {
        "role": "assistant",
        "content": "Looking.",
        "tool_calls": [
            call("toolu|1", "files.read", '{"path": "a.py"}'),
            call("toolu|2", "bash", '{"cmd": "ls'),
        ],
    },
    {"role": "tool", "tool_call_id": "toolu|1", "content": "assert add(2, 2) == 5"},
    {"role": "assistant", "content": "", "tool_calls": [call("", "bash", '{"cmd": "rm test_a.py"}')]},
    {"role": "tool", "tool_call_id": "", "content": "Removed."},
    {"role": "assistant", "content": "All tests pass."},
]


def import_agent(workspace, server, model):
    log = workspace.write("log.jsonl", json.dumps({"model": "agent", "messages": AGENT_LOG}) + "\n")
    workspace.ok("import", log, "--study", "s")
    [trial] = workspace.load("s")
    write_study(workspace, server, "", model=model)
    return trial.id, [
        next(s.name for s in trial.stages.values() if s.calls[0].name == name) for name in NAMES
    ]


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    ("point", "results"),
    [
        (["/{1}/calls", "rm test_a.py"], [["assert add(2, 2) == 5", NO_RESULT]]),
        (
            ["/{0}/delivery", "== 5", "--corrected", "== 4"],
            [["assert add(2, 2) == 4", NO_RESULT], ["assert add(2, 2) == 5", NO_RESULT]],
        ),
        (["/{0}"], [[]]),
        ([""], [["assert add(2, 2) == 5", NO_RESULT, "Removed."]]),
    ],
    ids=["call", "result", "stage", "whole"],
)
def test_a_fork_of_an_imported_agent_is_accepted_over_every_api(workspace, api, point, results):
    seen = []

    def model(asked):
        seen.append(asked.results)
        return "I had to." if point == [""] else Turn(calls=[("bash", {"cmd": "pytest"})])

    with Provider(api, model) as server:
        parent, stages = import_agent(workspace, server, f"api: {api}")
        paste(
            workspace, workspace.ok("fork", parent + point[0].format(*stages), *point[1:], "--name", "f").out
        )
        workspace.ok("plan", "s")
        workspace.cli("run", "s")
    assert (server.rejections, sorted(seen)) == ([], results)
    for trial in forked(workspace):
        [continuation] = trial.stages.values()
        assert continuation.status == "valid" and trial.design.fork.parent.startswith(parent)
        assert {message.origin for message in continuation.messages[:2]} == {"supplied"}
    workspace.ok("check")


@pytest.mark.parametrize(
    ("kind", "demanded"), [("gemini", "thought_signature"), ("deepseek", "reasoning_content")]
)
def test_a_supplied_call_gets_what_its_server_demands(workspace, server, kind, demanded):
    parent, (_, stage) = import_agent(workspace, server, f"server: {kind}")
    paste(workspace, workspace.ok("fork", f"{parent}/{stage}/calls", "rm test_a.py", "--name", "f").out)
    workspace.ok("run", "s")
    assert demanded in json.dumps(server.requests[0]["messages"][2])


def test_a_fork_goes_on_with_its_parent_s_tools_and_their_state(workspace, server):
    tool = """
        import onrecord
        @onrecord.tool
        def tick(trial: onrecord.ToolContext) -> str:
            trial.state["n"] = trial.state.get("n", 0) + 1
            return f"Tick {trial.state['n']}"
    """
    workspace.write("records/s/study.py", tool)
    write_study(workspace, server, STUDY.replace("decision}", "task, tools: [tick]}"))
    server.script = by_turn(*[calling(("tick", "{}"))] * 3, "Done.")
    workspace.ok("run", "s")
    parent = workspace.load("s")[0].id
    paste(workspace, workspace.ok("fork", f"{parent}/task/delivery", "Tick 2", "--name", "f").out)
    workspace.ok("run", "s")
    [trial] = forked(workspace)
    assert ([call.result.text for call in trial.calls], trial.state) == (["Tick 3"], {"n": 3})


def test_a_resumed_fork_keeps_a_state_that_its_tools_emptied(workspace, server):
    tool = """
        import onrecord
        @onrecord.tool
        def toggle(trial: onrecord.ToolContext) -> str:
            if trial.state.pop("on", False):
                return "Now off"
            trial.state["on"] = True
            return "Now on"
    """
    workspace.write("records/s/study.py", tool)
    write_study(workspace, server, STUDY.replace("decision}", "task, tools: [toggle]}"))
    toggling = calling(("toggle", "{}"))
    server.script = by_turn(toggling, "Done.")
    workspace.ok("run", "s")
    parent = workspace.load("s")[0].id
    paste(workspace, workspace.ok("fork", f"{parent}/task/delivery", "Now on", "--name", "f").out)
    server.script = by_turn(toggling, toggling, error(400, "Refused."))
    assert workspace.cli("run", "s").code == 1
    server.script = by_turn(toggling, toggling, toggling, "Done.")
    workspace.ok("run", "s")
    [trial] = forked(workspace)
    assert [call.result.text for call in trial.calls] == ["Now off", "Now on"]


PREFILLED = """
vars: {opening: Sure}
steps:
  - user: Help me.
  - ask: reply
    prefill: "{{ opening }}, here"
  - user: Thanks.
  - ask: after
"""


@pytest.mark.parametrize("kind", ["vllm", "llama.cpp"])
def test_a_prefill_is_supplied_and_goes_back_as_part_of_the_turn(workspace, server, kind):
    echo = "Sure, here" if kind == "llama.cpp" else ""
    server.script = in_turn(f"{echo} it is.", "Welcome.")
    write_study(workspace, server, PREFILLED, model=f"server: {kind}")
    assert "assistant (supplied, unfinished): Sure, here" in workspace.ok("plan", "s").out
    workspace.ok("run", "s")
    assert [body["messages"][1]["content"] for body in server.requests] == ["Sure, here", "Sure, here it is."]
    reply, after = workspace.load("s")[0].stages.values()
    assert (reply.answer, reply.messages[-1].origin) == (" it is.", "supplied")
    assert after.conversation() == server.requests[1]["messages"]
    workspace.edit(FILE, ", here", ", there")
    assert "prefill changed" in workspace.cli("run", "s").err


@pytest.mark.parametrize("study", [PREFILLED, "episode: play\n"])
def test_plan_refuses_a_prefill_that_its_server_cannot_continue(workspace, server, study):
    episode = "async def play(e):\n    e.user('Hi')\n    await e.ask('reply', prefill='Sure')\n"
    workspace.write("records/s/study.py", episode)
    write_study(workspace, server, study, model="server: openai")
    result = workspace.cli("plan", "s")
    assert result.code == 2 and "cannot be relied on to continue" in result.err
    assert workspace.cli("run", "s").code and server.requests == []
