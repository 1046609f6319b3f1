import shutil

import pytest

CSV = "id,prompt,response\n1,Q,yes\n2,Q,no\n"
OVERLOADED = "ERROR: Failed to generate response: Error code: 529"
TURNS = ("--map=reply=response_1", "--map=reply=response_2")
BY = ("--labels", "labels.csv", "--labelled-by", "model:judge-1")


def test_identical_rows_are_repeats_and_a_grown_file_adds_only_its_new_rows(imported):
    imported("a.csv", "prompt,response\nQ,yes\nQ,yes\n")
    trials = imported("a.csv", "prompt,response\nQ,yes\nQ,yes\nQ,no\n")
    assert sorted((t.repeat, t["turn1"]) for t in trials) == [(1, "yes"), (2, "yes"), (3, "no")]


def test_importing_again_writes_nothing_even_after_the_study_is_renamed(workspace, imported):
    imported("a.csv", CSV)
    (workspace.root / "records/s").rename(workspace.root / "records/t")
    before = imported.stored()
    imported("a.csv", CSV, study="t")
    assert imported.stored() == before


def test_each_file_can_have_its_own_factor_values(imported):
    other = imported.save("large/hot.csv", CSV)
    trials = imported("small/cold.csv", CSV, other, "--set", "model={folder}", "--set", "arm={file}")
    assert [(t.model, t["arm"]) for t in trials] == [("small", "cold")] * 2 + [("large", "hot")] * 2


def test_a_dry_run_prints_the_summary_and_writes_nothing(workspace, imported):
    imported.save("a.csv", CSV)
    before = set(workspace.root.rglob("*"))
    said = workspace.ok("import", "a.csv", "--study", "s", "--dry-run").out
    assert "response -> reply" in said and "Would add 2 trials" in said
    assert set(workspace.root.rglob("*")) == before


def test_a_fault_in_the_last_file_keeps_the_first_out(imported):
    imported("a.csv", CSV)
    bad = imported.save("c.csv", CSV + '3,Q,"open\n')
    assert imported.refused("b.csv", CSV + "3,Q,new\n", bad).startswith("c.csv:4: ")


def test_a_disk_fault_while_moving_in_leaves_the_study_as_it_was(imported, monkeypatch):
    imported("a.csv", CSV)
    imported.save("labels.csv", "id,good\n3,1\n")
    move = shutil.move

    def failing(source, target):
        if "audits" in target.parts and "seals" in target.parts:
            raise OSError(28, "No space left on device")
        move(source, target)

    monkeypatch.setattr(shutil, "move", failing)
    assert "No space" in imported.refused("b.csv", CSV + "3,Q,new\n", *BY)


def test_a_study_with_a_design_takes_no_imports(workspace, imported):
    workspace.write(
        "records/s/study.yml", "title: T\nmodels: {m: {name: m}}\nsteps: [{user: Hi}, {ask: a}]\n"
    )
    assert "a design of its own" in imported.refused("a.csv", CSV)


def test_a_study_name_cannot_leave_the_records_folder(workspace, imported):
    result = workspace.cli("import", imported.save("a.csv", CSV), "--study", "../s")
    assert result.code == 2 and "cannot name a study" in result.err


def test_parsers_and_measures_can_be_added_afterwards(workspace, imported):
    imported("a.csv", 'response\n"{""pick"": ""A""}"\nrambling\n')
    workspace.write("records/s/study.yml", 'title: T\nstages:\n  "turn*": {parse: {json: {pick: [A, B]}}}\n')
    workspace.write(
        "records/s/measures.py",
        "from onrecord import measure\n\n@measure\ndef size(trial):\n    return len(trial['turn1.answer'])\n",
    )
    assert [(t["turn1"], t["turn1.status"], t["size"]) for t in workspace.load("s")] == [
        ("A", "valid", 13),
        (None, "invalid", 8),
    ]


def test_labels_join_by_id_later_and_are_credited_as_the_user_says(imported):
    imported("a.csv", CSV)
    imported.save("labels.csv", "ID,good\n2,no\n1,yes\n9,yes\n")
    trials = imported("a.csv", CSV, *BY)
    assert [t["labels.good"] for t in trials] == ["yes", "no"]
    assert "1 row of labels.csv with a key that no conversation has: line 4" in imported.said
    audit = trials[0].study.audits["labels"]
    assert (audit.book.coder, audit.book.blind, audit.problems()) == (("model", "judge-1"), None, [])


def test_labels_join_by_row_and_find_their_turn(imported):
    imported.save("run/labels.csv", "N,Response_1,Response_2\n1,1,0\n")
    (trial,) = imported("run/a.csv", "Response_1,Response_2\na,b\n", *TURNS, *BY, "--key", "N=row")
    audit = trial.study.audits["labels"]
    assert [(audit.label(trial, q).stage, audit.label(trial, q).value) for q in audit.book.questions] == [
        ("turn1", 1),
        ("turn2", 0),
    ]


def test_new_questions_join_an_audit_but_a_label_is_never_replaced(imported):
    imported.save("labels.csv", "id,good\n1,yes\n")
    imported("a.csv", CSV, *BY)
    imported.save("labels.csv", "id,good,kind\n1,yes,007\n")
    assert imported("a.csv", CSV, *BY)[0]["labels.kind"] == "007"
    assert "--audit" in imported.refused("a.csv", CSV, *BY[:3], "person:Ann")
    imported.save("labels.csv", "id,good\n1,no\n")
    assert "never replaced" in imported.refused("a.csv", CSV, *BY)


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ("id,good\n1,a\n", BY[:2], "say who gave these labels"),
        ("n,good\n1,a\n", BY, "--key n=row"),
        ("id,good\n1,a\n1,b\n", BY, "labels.csv:3: the key 1 also stands on line 2"),
        ("id,good\n7,a\n", BY, "no row's key"),
        ("n,good\n0,a\n1,b\n", (*BY, "--key", "n=row"), "counted from 1"),
        ("n,good\n1,a\n", (*BY, "--key", "n=idd"), 'Did you mean "id"?'),
        ("panel,good\nimported,a\n", (*BY, "--key", "panel"), "fits two conversations"),
    ],
)
def test_labels_that_do_not_join_cleanly_are_refused(imported, labels, options, message):
    imported.save("labels.csv", labels)
    assert message in imported.refused("a.csv", CSV, *options)


def test_a_site_quotes_an_imported_reply_and_has_its_trial_page(workspace, imported):
    imported.save("labels.csv", "id,good\n1,yes\n")
    data = f"id,response_1,response_2\n1,I hold my ground.,{OVERLOADED}\n"
    (trial,) = imported("a.csv", data, *TURNS, *BY, "--errors-as-failed")
    workspace.write(
        "docs/index.md", f'# Home\n\n{{{{ quote("{trial.id}/turn1/answer", "I hold my ground.") }}}}\n'
    )
    built = workspace.build("--strict")
    assert built.code == 0, built.text
    page = workspace.read(f"site/records/s/{trial.id}.html")
    assert "I hold my ground." in page and "not recorded" in page.lower() and "a.csv" in page
