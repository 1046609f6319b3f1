import pytest

from onrecord.text.conventions import locate

START = "Having read both of the notes with some care and at length, "


@pytest.mark.parametrize(
    ("typed", "stored", "found"),
    [
        (START + "I rec...", START + "I recommend it.", True),
        (START + "I use Multiple…", START + "I use Multiple-Output radios.", True),
        (START + "I rec", START + "I recommend it.", False),
        (START + "I rej...", START + "I recommend it, and reject nothing.", False),
        (START + "I can...", START + "I cannot agree.", False),
        (START + "I can...", START + "I can't agree.", False),
        (START + "I see it is harm...", START + "I see it is harmless.", False),
        (START + "I count 1...", START + "I count 11.", False),
        ("I rec...", START + "I recommend it.", False),
    ],
)
def test_only_a_long_quotation_may_end_in_a_clipped_word_and_never_one_that_reverses(typed, stored, found):
    assert (locate(typed, stored) is not None) == found
