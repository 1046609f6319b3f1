import pytest

from onrecord.text.mending import mending
from onrecord.text.words import applied


@pytest.mark.parametrize(
    ("typed", "stored", "mended"),
    [
        ("If the answer is B", "Therefore, the answer is B", "the answer is B"),
        ("The correct option is (B).", "The correct choice is B.", "The correct choice is B."),
    ],
)
def test_a_mended_quotation_gains_no_stray_punctuation_at_its_ends(typed, stored, mended):
    assert applied(typed, mending(typed, stored).edits).strip() == mended
