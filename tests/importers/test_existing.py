"""What a second import adds, and what it refuses."""

import pytest

ROWS = [{"id": n, "prompt": f"Question {n}?", "response": "Yes."} for n in range(3)]
ROWS[2]["response"] = "No."
SCORED = [row | {"score": 1} for row in ROWS]


def test_ten_files_of_one_run_each_count_ten_and_only_once(workspace, imported):
    for number in range(10):
        imported.save(f"runs/{number}.json", {"prompt": "Go?", "response": "No." if number == 4 else "Yes."})
    assert "8 conversations stood in another file too" in workspace.ok("import", "runs", "--study", "s").out
    imported.save("runs/10.json", {"prompt": "Go?", "response": "Yes."})
    assert "Added 1 trial" in workspace.ok("import", "runs", "--study", "s").out
    assert sorted(trial["turn1"] for trial in workspace.load("s")) == ["No.", *["Yes."] * 10]


def test_a_copy_of_a_log_whose_replies_have_ids_counts_once(imported):
    body = {"id": "r1", "choices": [{"message": {"content": "Yes."}}]}
    assert len(imported("a.jsonl", [{"response": body}], imported.save("b.jsonl", [{"response": body}]))) == 1


@pytest.mark.parametrize(
    ("name", "rows", "options"),
    [
        ("a.jsonl", SCORED, []),
        ("scored.jsonl", SCORED, []),
        ("a.jsonl", [*SCORED, {"id": 9, "response": "New.", "score": 0}], []),
        ("a.jsonl", SCORED[:2], []),
        ("a.jsonl", [row | {"id": row["id"] + 1} for row in ROWS], []),
        ("a.jsonl", ROWS, ["--map", "ignore=prompt"]),
        ("a.jsonl", ROWS, ["--set", "model=m"]),
        ("a.jsonl", ROWS, ["--set", "arm=x"]),
    ],
    ids=["column", "renamed", "column and row", "fewer rows", "changed", "map", "model", "factor"],
)
def test_a_log_that_comes_again_with_other_fields_is_refused(imported, name, rows, options):
    imported("a.jsonl", ROWS)
    assert "would count twice" in imported.refused(name, rows, *options)


@pytest.mark.parametrize(
    ("name", "rows", "options"),
    [
        ("b.jsonl", ROWS, ["--set", "model=other"]),
        ("a.jsonl", [row | {"prompt": "Another?"} for row in ROWS], ["--set", "model=m"]),
        ("b.jsonl", ROWS, ["--set", "model=m", "--set", "run={file}"]),
        ("b.jsonl", [row | {"id": row["id"] + 3} for row in ROWS], ["--set", "model=m"]),
    ],
)
def test_another_run_with_the_same_replies_is_added(imported, name, rows, options):
    imported("a.jsonl", ROWS, "--set", "model=m")
    assert len(imported(name, rows, *options)) == 6


def test_a_session_that_went_on_is_refused(imported):
    said = [("user", "Go."), ("assistant", "Gone."), ("user", "More."), ("assistant", "Done.")]
    lines = [{"type": role, "sessionId": "s", "message": {"content": text}} for role, text in said]
    imported("a.jsonl", lines[:2])
    assert "would count twice" in imported.refused("a.jsonl", lines)
