"""No name from a study's code, and no doubled quotation mark, reaches a caption."""

import pytest

from onrecord.evidence.wording import Words, quoted
from support.agents import import_runs


@pytest.mark.parametrize(
    ("column", "words"),
    [
        ("turn1.answer", "the answer of the “turn 1” stage"),
        ("turn1__status", "the status of the “turn 1” stage"),
        ("tampering.tampered", "the “tampered” label (tampering)"),
        ("model", "the model"),
    ],
)
def test_an_untitled_column_is_named_in_words(workspace, column, words):
    assert Words(import_runs(workspace, 1).load("agents")).column(column) == words


def test_a_name_is_masked_before_it_is_spelt_as_words(workspace):
    study = "records/agents/study.yml"
    import_runs(workspace, 1).write(study, workspace.read(study) + "redact: [{text: project_kite}]")
    assert "kite" not in Words(workspace.load("agents")).named("project_kite")


def test_quoted_text_is_not_quoted_again():
    assert [quoted(text) for text in ("yes", "“yes”", '"yes"')] == ["“yes”", "“yes”", '"yes"']
