from onrecord.verify.writeups import documents_of
from support.workspace import Workspace
from support.writeups import DRIFTED, FENCE, ORCHARD, PEAR, check, verdicts, word_file, word_paragraph


def test_a_footnote_is_read_and_tracked_changes_are_accepted(tmp_path):
    first, last = ORCHARD.split("pruning")
    runs = [
        f'<w:r><w:t xml:space="preserve">“{first}</w:t></w:r>',
        "<w:del><w:r><w:delText>watering</w:delText></w:r></w:del><w:ins><w:r><w:t>pruning</w:t></w:r></w:ins>",
        f'<w:r><w:t xml:space="preserve">{last}”</w:t><w:footnoteReference w:id="1"/></w:r>',
    ]
    file = word_file(f"<w:p>{''.join(runs)}</w:p>", footnote=f"Later it said “{DRIFTED}”")
    assert verdicts(tmp_path, "a.docx", file) == "verified differs"
    assert documents_of(tmp_path / "a.docx")[0].found.numbers == []


def test_an_omission_between_the_paragraphs_of_a_block_quotation_is_seen(tmp_path):
    file = word_file(word_paragraph(PEAR, "Quote") + word_paragraph(FENCE, "Quote"))
    assert verdicts(tmp_path, "a.docx", file) == "differs"


def test_a_place_is_a_paragraph_that_can_be_accepted_and_the_file_is_never_rewritten(tmp_path):
    file = word_file(word_paragraph("We asked.") + word_paragraph(f"In the end it said “{DRIFTED}”"))
    check(tmp_path, {"a.docx": file})
    folder = Workspace(tmp_path)
    (tmp_path / "mkdocs.yml").unlink()
    result = folder.cli("check", "a.docx", "--against", "runs.jsonl", "--fix")
    assert "a.docx:2" in result.text and "paragraph 2, “In the end it said" in result.text
    assert (result.code, (tmp_path / "a.docx").read_bytes()) == (1, file)
    folder.ok("accept", "a.docx:2", "--against", "runs.jsonl", "--reason", "A paraphrase")
    folder.ok("check", "a.docx", "--against", "runs.jsonl")
