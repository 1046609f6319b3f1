from dataclasses import replace

import pytest

from onrecord.design.schema import Model, Server
from onrecord.dialects.apis import DIALECTS
from onrecord.dialects.replies import carried, read_reply
from onrecord.store.messages import Message, Origin, ToolCall, ToolSpec
from support.collecting import events, rows, write_study
from support.providers import APIS, Provider, Turn
from support.server import completion
from support.wire import WIRES, Asked, Rejected

STUDY = """
seeds: distinct
steps:
  - system: Be brief.
  - user: Add things.
  - ask: task
    tools: [add]
  - user: Sure?
  - ask: again
"""
TOOLS = '''
import onrecord

@onrecord.tool
def add(a: int, b: int) -> str:
    """Add two numbers."""
    return str(a + b)
'''
ADD = ToolSpec("add", "Add.", {"type": "object"})
USER = Message("user", "Add.", Origin.PROMPT)


def adder(asked):
    if asked.turns == 0:
        return Turn("Adding.", [("add", {"a": 1, "b": 2}), ("add", {"a": 3, "b": 4})], "Two sums.")
    if asked.turns == 1:
        return Turn(calls=[("add", '{"a": 3, "b"')], thinking="One more.")
    return Turn(f"Got {' and '.join(asked.results[:2])}.", thinking="Done.")


def request(api, messages, server=Server.OTHER, settings=None):
    model = Model(name="m", api=api, server=server)
    return DIALECTS[api].request(model, messages, settings or {}, None, (ADD,))


def result(call):
    return Message("tool", "3", Origin.ENVIRONMENT, call_id=call.id)


@pytest.mark.parametrize("stream", ["false", "true"])
@pytest.mark.parametrize("api", APIS)
def test_each_turn_goes_back_whole_over_every_api(workspace, api, stream):
    workspace.write("records/s/study.py", TOOLS)
    with Provider(api, adder) as server:
        write_study(workspace, server, STUDY, model=f"api: {api}, stream: {stream}")
        workspace.cli("run", "s")
    assert (server.rejections, len(server.requests)) == ([], 4)
    task = workspace.load("s")[0].stages["task"]
    assert [call.arguments for call in task.calls[:2]] == [{"a": 1, "b": 2}, {"a": 3, "b": 4}]
    assert task.calls[2].result.error == "malformed"
    assert (task.rounds[0].remark, task.reasoning) == ("Adding.", "Two sums.\n\nOne more.\n\nDone.")
    assert (task.reply.tokens_in, task.reply.tokens_out) == (10, 5)
    assert [rows(workspace)[0][stage] for stage in ("task", "again")] == ["Got 3 and 7."] * 2
    assert not any("Be brief." in str(event.get("sent_as")) for event in events(workspace, "request"))


@pytest.mark.parametrize("api", APIS)
def test_the_mock_servers_reject_a_turn_that_was_rebuilt_or_left_unanswered(api):
    turn = carried(read_reply(WIRES[api].reply(Turn(calls=[("add", {})]), Asked(tools=["add"]))), False)
    turn = replace(turn, offered=(ADD,))
    rebuilt = Message("assistant", "", Origin.GENERATED, calls=turn.calls)
    answer = result(turn.calls[0])
    assert WIRES[api].read(request(api, [USER, turn, answer])).results == ["3"]
    for history in ([USER, rebuilt, answer], [USER, turn, USER], [USER, answer]):
        with pytest.raises(Rejected):
            WIRES[api].read(request(api, history))


def test_calls_without_ids_get_ids_that_tie_them_to_their_results():
    calls = [ToolCall("", "add", "{}").as_sent(), ToolCall("", "add", "").as_sent()]
    turn = carried(read_reply(completion(None, "tool_calls", tool_calls=calls)), False)
    _, sent, *results = request("chat", [USER, turn, *map(result, turn.calls)])["messages"]
    ids = [call["id"] for call in sent["tool_calls"]]
    assert ids == [message["tool_call_id"] for message in results] and len(set(ids) - {""}) == 2
    assert sent["tool_calls"][1]["function"]["arguments"] == "{}"
    assert calls[0]["id"] == ""


@pytest.mark.parametrize(
    ("api", "choice"),
    [
        ("responses", {"type": "function", "name": "add"}),
        ("messages", {"type": "tool", "name": "add"}),
    ],
)
def test_a_forced_call_is_written_once_for_all_apis(api, choice):
    settings = {"tool_choice": {"type": "function", "function": {"name": "add"}}}
    assert request(api, [USER], settings=settings)["tool_choice"] == choice


@pytest.mark.parametrize("later", ["[]", "[subtract]"])
def test_thinking_goes_back_only_under_the_tools_that_it_is_bound_to(workspace, later):
    workspace.write("records/s/study.py", TOOLS + TOOLS.replace("def add", "def subtract"))
    with Provider("messages", adder) as server:
        write_study(workspace, server, f"{STUDY}    tools: {later}\n", model="api: messages")
        workspace.ok("run", "s")
    assert server.rejections == []
    assert server.requests[-1].get("tool_choice") == ({"type": "none"} if later == "[]" else None)


def test_anthropic_is_sent_no_empty_turn_and_no_effort_of_none(workspace):
    study = "otherwise: continue\nsteps: [{user: A}, {ask: first}, {user: B}, {ask: second}]\n"
    with Provider("messages", lambda asked: "") as server:
        write_study(workspace, server, study, model="api: messages", sampling={"reasoning_effort": "none"})
        workspace.ok("run", "s")
    last = server.requests[-1]
    assert [message["content"] for message in last["messages"]] == ["A", "B"]
    assert last["thinking"] == {"type": "disabled"} and "output_config" not in last


def test_thinking_that_the_server_hides_is_reported(workspace):
    with Provider("messages", lambda asked: Turn("Hello.", thinking="")) as server:
        write_study(workspace, server, model="api: messages")
        assert "returned no reasoning" in workspace.ok("run", "s").err
    assert "reasoned in 1 reply" in workspace.ok("status", "s").err
    sent = request("messages", [USER], settings={"thinking": {"type": "adaptive"}})
    assert sent["thinking"] == {"type": "adaptive", "display": "summarized"}
