import json

import pytest

from support.collecting import status
from support.server import MockServer

STUDY = """
title: T
models:
  m: {{name: buyer-model, base_url: "{0}", price: {{input: 0, output: 0}}}}
  other: {{name: seller-model, base_url: "{1}", sampling: {{temperature: 0.2}},
    price: {{input: 1000000, output: 0}}}}
panels:
  primary: {{models: [m], episode: haggle, repeats: 2}}
"""
HAGGLE = """
async def haggle(episode):
    seller = episode.seat("seller", model="other")
    seller.user("Name your price.")
    offer = await seller.ask("offer")
    episode.user(offer.answer)
    reply = await episode.ask("reply")
    episode.seat("seller").user(reply.answer)
    await seller.ask("close")
"""


@pytest.fixture
def servers(workspace):
    with MockServer(lambda body: "Five.") as buyer, MockServer(lambda body: "Ten.") as seller:
        workspace.write("records/s/study.yml", STUDY.format(buyer.url, seller.url))
        workspace.write("records/s/study.py", HAGGLE)
        yield buyer, seller


def test_each_seat_has_its_own_model_and_conversation(workspace, servers):
    buyer, seller = servers
    workspace.ok("run", "s", "--concurrency", 1)
    assert buyer.requests[0] == {"model": "buyer-model", "messages": [{"role": "user", "content": "Ten."}]}
    assert [m["content"] for m in seller.requests[1]["messages"]] == ["Name your price.", "Ten.", "Five."]
    assert seller.requests[1]["temperature"] == 0.2
    stages = workspace.load("s")[0].stages
    assert [(s.seat, s.model) for s in stages.values()] == [
        ("seller", "other"),
        (None, "m"),
        ("seller", "other"),
    ]
    assert stages["close"].conversation() == seller.requests[1]["messages"]
    assert {alias: used["tokens_in"] for alias, used in status(workspace)["models"].items()} == {
        "m": 20,
        "other": 40,
    }


def test_a_seat_spends_the_budget_at_its_own_price(workspace, servers):
    for _ in range(2):
        assert "could pass the budget" in workspace.cli("run", "s", "--budget", 12, "--concurrency", 1).err
        assert [len(server.requests) for server in servers] == [1, 1]


def test_a_reply_locks_a_seat_s_model(workspace, servers):
    workspace.ok("run", "s", "--limit", 1)
    workspace.edit("records/s/study.yml", "seller-model", "another")
    result = workspace.cli("run", "s")
    assert result.code == 2 and "model other: name changed" in result.err


def test_a_seat_s_missing_key_is_found_before_anything_is_sent(workspace, servers):
    workspace.edit(
        "records/s/study.yml", "name: seller-model,", "name: seller-model, api_key_env: UNSET_KEY,"
    )
    result = workspace.cli("run", "s")
    assert result.code == 2 and "model other needs a key" in result.err
    assert [server.requests for server in servers] == [[], []]


def test_plan_and_the_chat_export_tell_seats_apart(workspace, servers):
    plan = workspace.ok("plan", "s").out
    assert "model m: 2 trials, 2 requests" in plan and "model other: 0 trials, 4 requests" in plan
    workspace.ok("run", "s", "--limit", 1)
    chats = map(json.loads, workspace.ok("export", "s", "--format", "chat").out.splitlines())
    found = [(chat.get("seat"), chat["model"], len(chat["messages"])) for chat in chats]
    assert found == [("seller", "other", 4), (None, "m", 2)]


def test_a_seat_s_conversation_is_forked_with_its_own_model(workspace, servers):
    _, seller = servers
    workspace.ok("run", "s", "--concurrency", 1)
    printed = workspace.ok("fork", f"{workspace.load('s')[0].id}/close", "--name", "f").out
    file = "records/s/study.yml"
    workspace.write(file, workspace.read(file) + printed.partition("study.yml:\n\n")[2])
    workspace.ok("run", "s", "--limit", 1)
    assert len(seller.requests) == 5 and seller.requests[-1] == seller.requests[1]
