import pytest

from support.writeups import FENCE, ORCHARD, PEAR, verdicts


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.rst", 'Part\n~~~~\n\n.. note::\n\n    It said "no model wrote these words".', "not_found"),
        ("a.org", f"#+begin_quote\n{ORCHARD.replace(' hard', ' /hard/')}\n#+end_quote", "verified"),
        ("a.adoc", f"[quote, heron-7]\n____\n{ORCHARD}\n____", "verified"),
        ("a.rst", f"It said:\n\n   {PEAR}\n\n   {FENCE}\n\nWe agreed.", "differs"),
        ("a.org", f"#+begin_quote\n{PEAR}\n\n{FENCE}\n#+end_quote", "differs"),
        ("a.rst", f"Reply: {ORCHARD}\n^^^^^^^^", "verified"),
        ("NOTES", f'It said "{ORCHARD}"', "verified"),
    ],
)
def test_any_text_is_read_by_its_marks_and_paragraphs(tmp_path, name, text, expected):
    assert verdicts(tmp_path, name, text) == expected
