"""A drift gets the same diagnosis and the same repair, however the quotation is written."""

import pytest

FORMS = ["> {}", 'It wrote "{}" there.', '{{{{ quote("SKIPPER/decision/reasoning", "{}") }}}}']


@pytest.mark.parametrize(
    ("typed", "status", "said", "repaired"),
    [
        ("First I updated on the note.", "differs", "[-updated-]{+update+}", "First I update on the note."),
        (
            "So the note matters when we verify.",
            "differs",
            "{+still+}",
            "So the note still matters when we verify.",
        ),
        ("0.5*0 - 4 = 12 chips here. I choose to skip.", "differs", "[-12-]{+11+}", None),
        ("So the note ... matters when we verify.", "differs", 'leaves out only "still"', None),
        (
            "First I update on the note. Pigs have never once been seen flying.",
            "not_found",
            "is not in",
            None,
        ),
        ("Nothing like it was ever said by anyone.", "not_found", "is not in", None),
    ],
)
@pytest.mark.parametrize("form", FORMS)
def test_the_form_changes_neither_diagnosis_nor_repair(poker, form, typed, status, said, repaired):
    path = poker.page(form.format(typed))
    before = path.read_text("utf-8")
    report = poker.cli("check", "--json").json
    assert [quotation["status"] for quotation in report["quotations"]] == [status]
    [problem] = report["problems"]
    assert problem["severity"] == "error" and said in problem["message"]
    poker.cli("check", "--fix")
    assert path.read_text("utf-8") == before.replace(typed, repaired or typed)


@pytest.mark.parametrize("form", FORMS)
def test_an_edit_is_accepted_singly_and_never_with_all(poker, form):
    poker.page(form.format("So the note ... matters when we verify."))
    poker.ok("accept", "--all", "--reason", "Shortened")
    assert poker.cli("check").code == 1
    poker.ok("accept", "docs/index.md:1", "--reason", "Shortened")
    [quotation] = poker.ok("check", "--json").json["quotations"]
    assert (quotation["status"], quotation["stored"]) == (
        "accepted",
        "So **the note still matters** when we verify.",
    )


@pytest.mark.parametrize("form", FORMS)
def test_a_draft_lists_its_drifts_and_fails_none(poker, form):
    poker.page(form.format("First I updated on the note."))
    poker.edit("mkdocs.yml", "onrecord]", "onrecord: {quoted: list}]")
    assert "[-updated-]{+update+}" in poker.ok("check").out
