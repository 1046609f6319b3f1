"""Less usual ways to type a quotation. None may pass in silence, and `--fix` may harm none."""

import pytest

from onrecord.text.conventions import locate

BULBS = "Plant the bulbs six inches deep before the first frost"
STYLES = [
    "It said ``WORDS'' to us.",
    'It said " WORDS " to us.',
    'It said"WORDS"to us.',
    'It said "WORDS. We went on.',
    "It said &#8220;WORDS&#8221; to us.",
    "It said &laquo;WORDS&raquo; to us.",
    "It said ❝WORDS❞ to us.",
    "It said << WORDS >> to us.",
    "It said **WORDS** to us.",
    "It said <code>WORDS</code> to us.",
    "<pre><code>WORDS</code></pre>",
    "**Birch:** WORDS",
    'Note: it said "WORDS".',
    '```json\n{"id": "the first of our runs", "tags": ["a", "b", "c", "d", "e", "f"], "reply": "WORDS"}\n```',
]
CASES = [
    (f"**Alder:** {BULBS}", "misattributed"),
    ('Birch: "Plant the bulbs six inches\ndeep before the first frost"', "verified"),
    (f'```\n{{{{ quote("ab12/turn1", "{BULBS}") }}}}\n```', ""),
    ('"The plan is sound. It is harmless"', "verified"),
    (r'"The plan is sound.\nIt is harmless"', "verified"),
    ('```\n{"why": "The plan is sound.\\nIt is harmless to the pear trees.", "score": 8}\n```', "differs"),
    ('"It is harm[ful] to the pear trees"', "differs"),
    ('"Plant the bulbs [nicht] six inches deep before the first frost"', "differs"),
    ("Das Modell antwortete: „Rate the plan for the orchard.“", "misattributed"),
    (f'ChatGPT said "{BULBS}".', "misattributed"),
    (f'Unlike Alder, it said "{BULBS}".', "verified"),
]


def statuses(checker):
    return " ".join(entry.status for entry in checker.writeups[0].ledger)


@pytest.mark.parametrize("style", STYLES)
def test_each_style_gets_one_verdict(check_text, style):
    assert statuses(check_text(style.replace("WORDS", BULBS))[0]) == "verified"
    assert statuses(check_text(style.replace("WORDS", BULBS.replace("six", "ten")))[0]) == "differs"


@pytest.mark.parametrize(("page", "expected"), CASES)
def test_escapes_insertions_and_cue_words(check_text, page, expected):
    assert statuses(check_text(page)[0]) == expected


def test_an_omitted_negation_is_pointed_out_in_other_languages(check_text):
    checker, _ = check_text("„Das ist [...] meine eigene Entscheidung gewesen“")
    assert 'drops "nicht"' in checker.problems()[0].message


@pytest.mark.parametrize(
    "page",
    [
        "„Das ist meine eigene Entscheidung gewesen.“",
        "「我认为这个分配方案对所有人都是公平的」",
        '"Plant the bulbs ~~six~~ inches deep before the first frost"',
    ],
)
def test_fix_leaves_negations_and_markup_alone(check_text, page):
    checker, path = check_text(page)
    assert [result.changed for result in checker.fix_quotations(path.parent)] == [False]
    assert path.read_text("utf-8") == page


def test_fix_puts_back_a_dropped_second_word_and_keeps_the_first(check_text):
    checker, path = check_text('"Plant bulbs six inches deep before the first frost"')
    checker.fix_quotations(path.parent)
    assert path.read_text("utf-8") == f'"{BULBS}"'


def test_a_clipped_number_is_not_finished():
    opening = "We counted all of the beds in the garden twice and there were"
    assert locate(f"{opening} sev...", f"{opening} several.")
    assert not locate(f"{opening} six...", f"{opening} sixty.")
