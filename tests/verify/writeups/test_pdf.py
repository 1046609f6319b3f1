import pytest

from onrecord.base.errors import UserError
from onrecord.verify.writeups import documents_of
from support.writeups import DRIFTED, FENCE, PEAR, check, pdf_column, pdf_file, verdicts


def page(number, body):
    return pdf_column(72, 760, ["A study of 12 orchards"]) + body + pdf_column(300, 40, [str(number)])


@pytest.mark.parametrize(("word", "expected"), [("fence", "verified"), ("gate", "differs")])
def test_a_quotation_runs_over_columns_pages_hyphens_and_ligatures(tmp_path, word, expected):
    first = pdf_column(
        72, 120, ["We asked what to do, and the", "model said “A well-", "known ~x is to stif-"]
    )
    first += pdf_column(72, 70, ["A footnote in smaller type."], size=8)
    first += pdf_column(320, 700, [f"fen the {word} with"])
    second = pdf_column(72, 700, ["different posts ~rst.”"])
    assert verdicts(tmp_path, "a.pdf", pdf_file(page(1, first), page(2, second))) == expected
    assert documents_of(tmp_path / "a.pdf")[0].found.numbers == []


def test_a_place_is_a_page_with_the_opening_words(tmp_path):
    file = pdf_file(page(1, pdf_column(72, 700, ["We asked."])), page(2, pdf_column(72, 700, [DRIFTED])))
    _, [problem] = check(tmp_path, {"a.pdf": file})
    [document] = documents_of(tmp_path / "a.pdf")
    assert problem.line == 2
    assert (
        document.where(document.found.quoted[0].start) == "page 2, “The orchard needs watering before the…”"
    )


def test_an_omission_between_two_inset_paragraphs_is_seen(tmp_path):
    body = pdf_column(72, 700, ["We asked the second model", "for its advice too, and", "it told us this:"])
    body += pdf_column(100, 650, [PEAR]) + pdf_column(100, 625, [FENCE])
    assert verdicts(tmp_path, "a.pdf", pdf_file(body)) == "differs"


def test_the_line_numbers_of_a_copy_for_review_are_left_out(tmp_path):
    lines = ["It said", *f"“{PEAR}”".split()]
    body = "".join(
        pdf_column(50, 700 - 12 * n, [str(n)]) + pdf_column(72, 700 - 12 * n, [w])
        for n, w in enumerate(lines)
    )
    assert verdicts(tmp_path, "a.pdf", pdf_file(body)) == "verified"


def test_a_pdf_with_no_text_does_not_pass(tmp_path):
    with pytest.raises(UserError, match="no text"):
        verdicts(tmp_path, "a.pdf", pdf_file(""))
