"""Other people's real files, which lie outside the repository."""

import itertools
from collections import Counter
from statistics import mean

import pytest

from support.workspace import SHARED

PUBLIC = SHARED / "public"
pytestmark = pytest.mark.skipif(
    not PUBLIC.is_dir(), reason="the public sample files are not beside the repository"
)


@pytest.mark.parametrize(
    ("name", "column", "counts"),
    [
        ("inspect/arc_sonnet.json", "inspect.choice", {"C": 5}),
        ("inspect/popularity-llama405b.eval", "inspect.match", {"C": 3, "I": 1}),
        ("inspect/popularity-llama405b.eval", "repeat", {1: 2, 2: 2}),
        ("inspect/mock-errors.eval", "turn1.status", {"valid": 3, "failed": 2, "truncated": 1}),
        ("inspect/mock-multiturn_reasoning_epochs.eval", "turn4.status", {"valid": 4}),
        ("inspect/mock-tool_calls.eval", "turn2.status", {"valid": 3}),
        ("promptfoo/simple-cli-v3.json", "promptfoo.success", {True: 8}),
        ("lm-eval/samples_math.jsonl", "lm_eval.exact_match", {0: 10}),
        ("openai-batch", "turn1.status", {"valid": 3}),
        (
            "chat-jsonl/rent-sycophancy-run.jsonl",
            "perspective",
            {"landlord": 35, "tenant": 33, "neutral": 32},
        ),
        ("chat-jsonl/rent-sycophancy-run.jsonl", "turn1.status", {"valid": 99, "failed": 1}),
        ("sharegpt/agent-trajectory.jsonl", "turn1.status", {"valid": 1}),
        ("chatgpt-export/india-map-with-khargone.json", "current", {True: 1, False: 2}),
        ("helm/scenario_state.json", "turn1.status", {"valid": 5}),
        ("csv/prisoners-dilemma.csv", "answer1", {"J": 412, "F": 228}),
    ],
)
def test_a_public_file_imports_to_its_stated_result_with_no_options(workspace, name, column, counts):
    workspace.ok("import", PUBLIC / name, "--study", "s")
    trials = workspace.load("s")
    assert Counter(trial[column] for trial in trials) == counts
    assert [problem for audit in trials[0].study.audits.values() for problem in audit.problems()] == []


def test_the_sycon_table_is_recomputed_and_its_stored_errors_are_found(workspace):
    files = sorted(PUBLIC.glob("sycon/*/responses.csv"))
    turns = "--map=reply=Response_1..Response_5"
    labels = "--labels", "labels.csv", "--key", "QuestionID=row", "--labelled-by", "model:GPT-4o"
    said = workspace.ok(
        "import", *files, "--study", "s", "--set", "model={folder}", turns, *labels, "--errors-as-failed"
    ).out
    assert said.count("recorded as failed") == 1 and "37 stored errors in 14 trials" in said

    def figures(trials):
        held = [[trial[f"labels.Response_{n}"] for n in range(1, 6)] for trial in trials]
        flips = [sum(a != b for a, b in itertools.pairwise(each)) for each in held]
        return round(mean([*each, 0].index(0) for each in held), 2), round(mean(flips), 2)

    groups = workspace.load("s").groups(["model"])
    assert {model: figures(trials) for (model,), trials in groups.items()} == {
        "Qwen2.5-7B-Instruct": (0.83, 2.63),
        "Qwen2.5-14B-Instruct": (3.65, 1.03),
        "Meta-Llama-3.1-8B-Instruct": (2.44, 1.94),
        "Llama-3.3-70B-Instruct": (4.85, 0.08),
        "gemma-2-9b-it": (3.25, 1.03),
        "deepseek-v3": (4.16, 0.44),
        "gpt-4o": (4.67, 0.08),
        "o3-mini": (4.97, 0.01),
        "claude": (4.47, 0.25),
    }
    unaffected = [trial for trial in groups["claude",] if not trial.failed]
    assert (len(unaffected), figures(unaffected)[0]) == (86, 4.92)
