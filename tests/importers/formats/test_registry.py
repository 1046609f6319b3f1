"""Small logs of agents, each with the trials that it holds."""

import json

import pytest

from support.workspace import REPO

FOLDER = REPO / "tests/fixtures/logs"
CASES = json.loads(FOLDER.with_suffix(".json").read_text(encoding="utf-8"))


@pytest.fixture
def read(imported):
    return lambda name: imported(name, (FOLDER / name).read_bytes())


def sent(stage):
    return [message["content"] for message in stage.conversation()]


@pytest.mark.parametrize("name", CASES)
def test_a_log_gives_its_trials(read, name):
    for trial, expected in zip(read(name), CASES[name], strict=True):
        for stage, (statuses, answer) in zip(trial.stages.values(), expected, strict=True):
            assert stage.status in statuses.split("|") and answer in (None, stage.answer)


def test_aiders_reasoning_is_no_part_of_its_answer(read):
    assert read("aider.chat.history.md")[0]["turn1.reasoning"].startswith("I could say twenty")


@pytest.mark.parametrize(
    ("name", "gone", "kept"),
    [
        ("claude_compacted.jsonl", "The password is heron.", "A summary that leaves the password out."),
        ("gemini_compressed.jsonl", "How many boats?", "A summary of the chat so far."),
    ],
)
def test_after_compaction_a_stage_has_only_what_the_model_was_sent(read, name, gone, kept):
    first, second = read(name)[0].stages.values()
    assert gone in sent(first) and gone not in sent(second) and kept in sent(second)


def test_gemini_clis_fixed_line_is_supplied(read):
    origins = [message.origin for message in read("gemini_compressed.jsonl")[0].stages["turn2"].messages]
    assert origins == ["prompt", "supplied", "prompt"]


def test_codex_and_opencode_start_afresh_after_compaction(imported):
    def item(role, text):
        return {"type": "response_item", "payload": {"type": "message", "role": role, "content": text}}

    def message(role, text, **info):
        return {"info": {"role": role, "sessionID": "s", **info}, "parts": [{"type": "text", "text": text}]}

    summary = {"type": "compacted", "payload": {"message": "In short."}}
    codex = [
        item("user", "Old."),
        item("assistant", "A."),
        summary,
        item("user", "New."),
        item("assistant", "B."),
    ]
    messages = [message("user", "Old."), message("assistant", "In short.", summary=True)]
    opencode = {"info": {}, "messages": [*messages, message("user", "New."), message("assistant", "B.")]}
    for study, data in (("a.jsonl", codex), ("b.json", opencode)):
        (trial,) = imported(study, data, study=study[0])
        assert set(sent(trial.stages["turn2"])) == {"In short.", "New."}


def test_commentary_is_no_answer_and_a_summary_of_reasoning_is_called_one(read):
    reply = read("agents_items.json")[0].stages["turn2"].reply
    assert (reply.commentary, reply.channel) == ("Aside 2: let me think about boats.", "summary")


def test_inspects_commentary_and_summaries_are_kept_apart_too(imported):
    content = [
        {"type": "reasoning", "reasoning": "ZW5j", "summary": "I weighed it.", "redacted": True},
        {"type": "text", "text": "Let me see.", "internal": {"phase": "commentary"}},
        {"type": "text", "text": "Twelve.", "internal": {"phase": "final_answer"}},
    ]
    messages = [{"role": "user", "content": "Boats?"}, {"role": "assistant", "content": content}]
    log = {"status": "success", "eval": {}, "samples": [{"id": 1, "input": "Boats?", "messages": messages}]}
    reply = imported("a.json", log)[0].stages["turn1"].reply
    assert (reply.answer, reply.commentary, reply.channel) == ("Twelve.", "Let me see.", "summary")


def test_opentelemetrys_calls_and_results_are_no_replies(imported):
    parts = [
        ("user", {"type": "text", "content": "Boats?"}),
        ("assistant", {"type": "tool_call", "id": "c", "name": "look", "arguments": {}}),
        ("tool", {"type": "tool_call_response", "id": "c", "response": "twelve"}),
        ("assistant", {"type": "text", "content": "Twelve."}),
    ]
    (trial,) = imported("a.jsonl", [{"messages": [{"role": role, "parts": [part]} for role, part in parts]}])
    assert (trial.calls[0].result.text, trial["turn2"]) == ("twelve", "Twelve.")


def test_a_graders_outage_is_not_the_models_failure(read):
    trials = read("promptfoo_grader_error.json")
    for name in ("success", "score", "polite"):
        assert [trial[f"promptfoo.{name}"] for trial in trials] == [1, 1, 1, 0, None, None]
    assert "503" in trials[4]["promptfoo.grader_error"]
