"""Doubt, JMESPath, and readers from outside."""

import shlex
import sys

import pandas as pd
import pytest

import onrecord

ASK, SAY = "Which river is the longest?", "The Nile is the longest."


def said(role, text, **more):
    return {"role": role, "content": text, **more}


def turns(trial):
    return [(stage.prompt, stage.answer) for stage in trial.stages.values()]


def commands(message):
    return [shlex.split(line) for line in message.splitlines() if line.startswith("onrecord import")]


def test_a_last_turn_that_is_null_never_came(imported):
    rows = [{"a": "Yes.", "b": None}, {"a": "Yes.", "b": "No."}]
    trials = imported("a.jsonl", rows, "--map", "reply=a", "--map", "reply=b")
    assert [len(trial.stages) for trial in trials] == [1, 2]


def test_a_list_of_messages_is_never_one_reply(imported):
    chat = [said("user", "a"), said("assistant", "b"), said("user", "c"), said("assistant", "d")]
    (trial,) = imported("a.csv", pd.DataFrame({"log": [chat]}).to_csv(index=False), "--map", "reply=log")
    assert turns(trial) == [("a", "b"), ("c", "d")]


def test_an_offered_command_keeps_the_other_options_and_names_the_files_of_one_shape(workspace, imported):
    row = {"question": ASK, "generated": SAY}
    imported.save("b c.jsonl", [row, row])
    imported.save("other.csv", "prompt,response\na,b\n")
    message = imported.refused("a.jsonl", [row], "b c.jsonl", "other.csv", "--set", "run={file}")
    assert "leave out 1 file of another shape" in message
    printed = workspace.ok(*commands(message)[0][1:]).out
    assert printed.count("read as chat") == 1 and "2 files" in printed
    assert [(t["run"], t["turn1"]) for t in workspace.load("s")] == [("a", SAY), ("b c", SAY), ("b c", SAY)]


def test_a_round_without_a_reply_does_not_shift_the_later_ones(imported):
    rounds = [{"q": "a"}, {"r": "d"}, {"q": "e", "r": "f"}]
    (trial,) = imported("a.json", {"log": rounds}, "--map", "prompt=log[].q", "--map", "reply=log[].r")
    assert turns(trial) == [("a", ""), (None, "d"), ("e", "f")]


def test_an_empty_list_in_the_first_record_does_not_hide_the_later_ones(imported):
    trials = imported("a.jsonl", [{"turns": []}, {"turns": ["a", "b"]}], "--map", "reply=turns[]")
    assert turns(trials[-1]) == [(None, "a"), (None, "b")]
    assert "leads to nothing" in imported.refused("b.jsonl", [{"turns": "a"}], "--map", "reply=turns[]")


def test_an_object_for_each_model_keeps_the_fields_round_it(imported):
    rows = [{"prompt": ASK, "id": n, "by": {"x": {"response": "1"}, "y": {"response": "2"}}} for n in (7, 8)]
    trials = imported("a.jsonl", rows, "--records", "by.*", "--map", "model=id_key")
    assert [(t.model, t["id"], *turns(t)) for t in trials[:2]] == [("x", 7, (ASK, "1")), ("y", 7, (ASK, "2"))]


def test_a_table_that_pandas_stored_by_column_is_offered_by_row(workspace, imported):
    data = pd.DataFrame({"prompt": ["a", "c"], "response": ["b", "d"]}).to_json()
    workspace.ok(*commands(imported.refused("a.json", data))[0][1:])
    assert [turns(trial) for trial in workspace.load("s")] == [[("a", "b")], [("c", "d")]]


@pytest.mark.parametrize(("picks", "cause"), [("a[", "needs a JMESPath"), ("nothing[]", "picks nothing")])
def test_a_faulty_expression_is_explained(imported, picks, cause):
    assert cause in imported.refused("a.json", {"response": "b"}, "--records", picks)


def test_nan_is_no_reply_and_a_long_id_keeps_its_digits(imported):
    (trial,) = imported("a.csv", f"id,response\n{10**23 + 1},NaN\n")
    assert (trial["id"], trial["turn1.status"]) == (10**23 + 1, "failed")
    assert imported("b.jsonl", [{"response": float("nan")}], study="t")[0]["turn1.status"] == "failed"


def test_a_table_without_a_header_keeps_its_first_row(imported):
    trials = imported("a.csv", f"1,{SAY * 5}\n2,No.\n", "--map", "reply=column2")
    assert [trial["column1"] for trial in trials] == [1, 2]


def test_a_dataframe_that_is_in_doubt_is_offered_arguments(workspace):
    frame = pd.DataFrame({"question": [ASK], "answer": ["Nile"], "generated": [SAY]})
    with pytest.raises(onrecord.UserError, match=r"columns=\{'reply': 'generated'"):
        onrecord.import_frame(frame, "s", project=workspace.root)


READER = """\
from onrecord import Conversation

def recognises(path):
    return path.suffix == ".log"

def read(path):
    for line in path.read_text().splitlines():
        arm, question, answer = line.split("|")
        chat = Conversation(model="m", factors={"arm": arm})
        chat.user(question)
        chat.reply(calls=[{"name": "look", "arguments": {}}])
        chat.result("found")
        chat.reply(answer, reasoning="Sure.", speaker="Ann")
        chat.label("good", 1, by="code:grade.py")
        yield chat
"""


def test_a_users_reader_yields_conversations(imported):
    imported.save("mine.py", READER)
    (trial,) = imported("a.log", "x|Q|A\n", "--reader", "mine.py:read")
    assert (trial["arm"], turns(trial), trial["labels.good"]) == ("x", [("Q", ""), ("found", "A")], 1)
    assert (trial.calls[0].result.text, trial.stages["turn2"].seat) == ("found", "Ann")
    assert imported.refused("b.log", "x|Q\n", "--reader", "mine.py:read").startswith("mine.py:8: ValueError")
    assert 'Did you mean "read"?' in imported.refused("b.log", "x", "--reader", "mine.py:reed")


def test_a_package_adds_a_format_through_an_entry_point(workspace, imported, monkeypatch):
    workspace.write("lib/piped_logs.py", READER)
    workspace.write("lib/piped-1.dist-info/METADATA", "Name: piped\nVersion: 1\n")
    workspace.write("lib/piped-1.dist-info/entry_points.txt", "[onrecord.formats]\npiped = piped_logs\n")
    monkeypatch.syspath_prepend(workspace.root / "lib")
    (trial,) = imported("a.log", "x|Q|A\n")
    del sys.modules["piped_logs"]
    assert (trial.source["format"], trial["turn2"]) == ("piped", "A")
