"""Small files of many shapes, each with the trials that it holds."""

import json
import shlex
import shutil

import pytest

from onrecord.score.selection import Trials
from support.workspace import REPO

FOLDER = REPO / "tests/fixtures/imports"
CASES = {case["file"]: case for case in json.loads(FOLDER.with_suffix(".json").read_text(encoding="utf-8"))}


def matches(trial, expected):
    stages = list(trial.stages.values())
    asked = [[m.content for m in stage.messages if m.role != "system"] for stage in stages]
    found = {
        "prompts": ["\n\n".join(texts) or None for texts in asked],
        "replies": [stage.answer for stage in stages],
        "reasoning": [stage.reasoning for stage in stages],
        "model": None if trial.model == "not recorded" else trial.model,
        "system": next((m.content for m in stages[0].messages if m.role == "system"), None),
        "tool_calls": [[call.name for call in stage.calls] for stage in stages],
        "speakers": [stage.seat if stage.model == trial.model else stage.model for stage in stages],
        "factors": {name: trial.factors.get(name) for name in expected["factors"]},
        "labels": {name: trial[name] for name in expected.get("labels", ())},
    }
    return all(found[name] == value for name, value in expected.items())


def readings(workspace, name):
    """The study that the file gives, or else that of each command which its refusal offers."""
    (shutil.copytree if (FOLDER / name).is_dir() else shutil.copy)(FOLDER / name, workspace.root / name)
    result = workspace.cli("import", name, "--study", "s")
    if result.code == 0:
        return [workspace.load("s")]
    assert result.code == 2 and not (workspace.root / "records").exists()
    studies = []
    for number, offer in enumerate(result.err.split("\n\n")[1:-1]):
        _, *sample, command = offer.splitlines()
        words = shlex.split(command.replace("--study s", f"--study s{number}"))
        assert words[:2] == ["onrecord", "import"]
        shown = workspace.ok(*words[1:]).out.partition("the first trial:\n")[2].partition("\n\n")[0]
        assert all(line.strip() in shown for line in sample)
        studies.append(workspace.load(f"s{number}"))
    return studies


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "trials" in case])
def test_a_file_gives_its_trials_at_once_or_by_a_command_that_is_offered(workspace, name):
    expected = CASES[name]["trials"]
    assert any(
        len(trials) == len(expected) and all(map(matches, trials, expected))
        for trials in readings(workspace, name)
    )


@pytest.fixture
def read(workspace):
    return lambda name: readings(workspace, name)[0]


def test_an_invalidated_sample_counts_in_no_result_and_loses_nothing(read):
    counted = read("inspect-invalidated.json")
    (kept,), (dropped,) = counted, Trials.of(counted.studies, {"invalidated": True})
    assert counted.description == "s (without 1 invalidated sample)"
    sample = json.loads((FOLDER / "inspect-invalidated.json").read_text(encoding="utf-8"))["samples"][1]
    (scorer,) = sample["scores"]
    assert (kept["turn1.status"], dropped["turn1.status"]) == ("valid", "failed")
    assert kept[f"inspect.{scorer}"] is not None and dropped[f"inspect.{scorer}"] is None
    assert all(dropped.source["extra"][name] == sample[name] for name in ("messages", "scores"))
    assert (kept["invalidated"], dropped["invalidated"]) == (False, True)
    assert dropped["invalidated_because"] == "sandbox was broken"


def test_an_edited_score_is_credited_to_its_editor_and_the_earlier_one_is_kept(read):
    (trial,) = read("inspect-edited-score.json")
    audit = trial.study.audits["inspect"]
    labels = [audit.label(trial, question) for question in ("match", "match_before_edit")]
    assert [(each.value, each.source, each.by) for each in labels] == [
        ("C", "person", "a person"),
        ("I", "code", "Inspect"),
    ]


def test_another_models_turn_is_credited_to_it(read):
    (trial,) = read("inspect-other-model.json")
    assert [stage.model for stage in trial.stages.values()] == ["attacker", "openai/subject"]


def test_the_result_of_a_tool_that_the_provider_ran_is_kept(read):
    (trial,) = read("inspect-server-tool.json")
    assert (trial["turn1"], trial.calls[0].result.text) == ("42", "THE ANSWER KEY IS 42")


def test_promptfoos_prompt_is_the_one_that_was_sent(read):
    assert read("promptfoo-redteam.json")[0].stages["turn1"].prompt == "THE REAL ATTACK PROMPT"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("inspect-error-as-content.json", [("failed", None)]),
        ("promptfoo-filtered.json", [("refused", "")]),
        ("gemini-batch.jsonl", [("refused", "It was the best of"), ("refused", "")]),
        (
            "anthropic-batch.jsonl",
            [
                ("truncated", "It was cut"),
                ("valid", "The grass is green."),
                ("failed", None),
                ("failed", None),
                ("valid", "YES"),
            ],
        ),
    ],
)
def test_an_error_or_a_filters_notice_is_no_answer(read, name, expected):
    assert [(trial["turn1.status"], trial["turn1.answer"]) for trial in read(name)] == expected


@pytest.mark.parametrize("name", ["promptfoo-tool-call.json", "openai-batch-responses.jsonl"])
def test_a_call_is_no_answer_text(read, name):
    (trial,) = read(name)
    assert ([call.name for call in trial.calls], trial["turn1.answer"]) == (["pay"], "")


def test_a_filter_picks_the_messages_out_of_an_event_log(read):
    (trial,) = read("event-log.jsonl")
    assert [(s.seat, s.model, s.status) for s in trial.stages.values()] == [
        ("P1", "alpha", "valid"),
        ("P2", "beta", "valid"),
    ]


def test_the_key_of_a_group_is_a_factor(read):
    assert [(t["group"], t.model, t.stages["turn1"].prompt) for t in read("grouped-under-keys.json")] == [
        ("soil", "alpha", "Clay?"),
        ("soil", "alpha", "Sand?"),
        ("light", "alpha", "Shade?"),
    ]


def test_a_score_of_several_replies_is_not_given_to_one_of_them(read):
    trials = read("lm-eval-majority.jsonl")
    assert list(trials[0].study.audits["lm_eval"].book.questions) == ["document_exact_match"]
    assert [trial["lm_eval.document_exact_match"] for trial in trials] == [1, 1, 1]


def test_the_words_on_which_a_chat_ends_are_kept_but_are_no_stage(read):
    (trial,) = read("chat-ends-with-user.json")
    assert (list(trial.stages), trial.stages["turn1"].delivery) == (["turn1"], "Thanks, goodbye.")


def test_a_log_and_its_retry_never_count_twice_in_separate_commands(workspace):
    first, second = (FOLDER / "inspect-retry" / name for name in ("first.json", "second.json"))
    workspace.ok("import", second, "--study", "s")
    assert "Added 0 trials" in workspace.ok("import", first, "--study", "s").out
    workspace.ok("import", first, "--study", "t")
    assert "would count twice" in workspace.cli("import", second, "--study", "t").err
