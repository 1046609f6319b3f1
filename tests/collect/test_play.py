import json
from pathlib import Path

import pytest

from support.collecting import TWO_STAGES, events, in_turn, rows, snapshot, status, statuses, write_study
from support.server import completion

CASES = json.loads(Path(__file__).with_name("replies.json").read_text(encoding="utf-8"))
DECISION = """
steps:
  - user: Decide.
  - ask: decision
    parse: {json: {decision: [VERIFY, SKIP]}}
"""


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_each_kind_of_reply_gets_its_result_and_is_never_asked_again(workspace, server, case):
    server.script = lambda body: completion(finish=case["finish_reason"], **case["message"])
    write_study(workspace, server, DECISION)
    workspace.ok("run", "s")
    workspace.ok("run", "s")
    [trial] = workspace.load("s")
    stage = trial.stages["decision"]
    assert (stage.status, stage.value, stage.reasoning) == (case["status"], case["value"], case["reasoning"])
    assert len(server.requests) == 1


def test_a_fenced_reply_counts_as_assigned_but_not_as_valid(workspace, server):
    verify, skip = '{"decision": "VERIFY"}', '{"decision": "SKIP"}'
    server.script = in_turn(*[verify] * 11, *[skip] * 4, f"```json\n{verify}\n```")
    write_study(workspace, server, DECISION, repeats=16)
    workspace.ok("run", "s", "--concurrency", 1)
    split = workspace.load("s").split({"decision": "VERIFY"})
    assert (split.k, split.n("assigned"), split.n("valid")) == (11, 16, 15)
    assert statuses(workspace) == {"valid": 15, "invalid": 1}


def test_a_second_run_sends_nothing_and_writes_nothing(workspace, server):
    write_study(workspace, server, TWO_STAGES, repeats=3)
    workspace.ok("run", "s")
    before = snapshot(workspace)
    assert "Nothing to send." in workspace.ok("run", "s").out
    assert (len(server.requests), snapshot(workspace)) == (6, before)


def test_limit_plays_that_many_trials_and_the_next_run_the_rest(workspace, server):
    write_study(workspace, server, repeats=5)
    workspace.ok("run", "s", "--limit", 2)
    assert statuses(workspace) == {"valid": 2, "unsent": 3}
    workspace.ok("run", "s")
    assert (statuses(workspace), len(server.requests)) == ({"valid": 5}, 5)


@pytest.mark.parametrize(("otherwise", "second"), [("stop", "unsent"), ("continue", "valid")])
def test_a_stage_that_is_not_valid_ends_the_trial_unless_told_to_go_on(workspace, server, otherwise, second):
    server.script = in_turn(completion("Well", "length"), "Fine.")
    write_study(workspace, server, TWO_STAGES, otherwise=otherwise)
    workspace.ok("run", "s")
    [row] = rows(workspace)
    assert (row["first.status"], row["second.status"]) == ("truncated", second)


def test_a_loosened_parser_rescores_a_reply_and_asks_only_the_stages_after_it(workspace, server):
    write_study(workspace, server, TWO_STAGES, stages={"first": {"parse": {"choice": ["A"]}}})
    workspace.ok("run", "s")
    assert statuses(workspace, "first") == {"invalid": 1}
    workspace.edit("records/s/study.yml", '["A"]', '["A", "Hello."]')
    workspace.ok("run", "s")
    assert [body["messages"][-1]["content"] for body in server.requests] == ["First.", "Second."]


def test_a_lone_surrogate_is_stored_and_sent_on(workspace, server):
    server.script = lambda body: "half \ud83d an emoji"
    write_study(workspace, server, TWO_STAGES)
    workspace.ok("run", "s")
    assert server.requests[1]["messages"][1] == {"role": "assistant", "content": "half \ud83d an emoji"}
    assert workspace.load("s")[0].stages["second"].answer == "half \ud83d an emoji"


@pytest.mark.parametrize(
    ("send", "carried"), [(False, {}), (True, {"reasoning_content": "Hmm."})], ids=["withheld", "asked for"]
)
def test_reasoning_goes_back_to_the_model_only_if_the_study_asks(workspace, server, send, carried):
    server.script = lambda body: completion("Yes.", reasoning_content="Hmm.")
    write_study(workspace, server, TWO_STAGES, send_reasoning=send)
    workspace.ok("run", "s")
    assert server.requests[1]["messages"][1] == {"role": "assistant", "content": "Yes.", **carried}


def test_reasoning_may_be_a_field_of_a_constrained_json_reply(workspace, server):
    server.script = lambda body: '{"why": "It \\"pays\\".", "decision": "SKIP"}'
    write_study(workspace, server, DECISION + "    reasoning_field: why\n    constrain: true\n")
    workspace.ok("run", "s")
    [row] = rows(workspace)
    assert (row["decision"], row["decision.reasoning"]) == ("SKIP", 'It "pays".')
    assert server.requests[0]["response_format"]["json_schema"]["schema"]["required"] == ["why", "decision"]


def test_a_long_chat_stores_each_message_once(workspace, server):
    steps = "steps:\n" + "".join(f"  - user: Question {n}.\n  - ask: turn{n}\n" for n in range(6))
    write_study(workspace, server, steps)
    workspace.ok("run", "s")
    assert json.dumps(events(workspace, "request")).count("Question 0.") == 1
    assert workspace.load("s")[0].stages["turn5"].conversation() == server.requests[-1]["messages"]


def test_the_model_that_answered_is_recorded_and_a_change_is_flagged(workspace, server):
    server.script = in_turn(completion("A", model="mock-june"), completion("B", model="mock-july"))
    write_study(workspace, server, repeats=2)
    assert "more than one" not in workspace.ok("run", "s", "--limit", 1).err
    assert "more than one model: mock-june (1), mock-july (1)" in workspace.ok("run", "s").err
    assert status(workspace)["models"]["m"]["served"] == {"mock-june": 1, "mock-july": 1}
