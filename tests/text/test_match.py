import json
import re
import unicodedata
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from onrecord.text.conventions import locate, stands_in
from onrecord.text.fold import Folded, fold, skeleton
from onrecord.text.match import first_match, first_sentence, matches, pieces_of
from onrecord.text.mending import changes_meaning, word_difference
from onrecord.text.overlap import overlap

CASES = json.loads(Path(__file__).with_name("quotations.json").read_text(encoding="utf-8"))
AWKWARD = [
    "🙂",
    "👩‍🔬",
    "我同意",
    "cafe\u0301",
    "café",
    "한",
    "\u1112\u1161\u11ab",
    "**bold**",
    "*",
    "-",
    "1.",
    "#",
    "`x`",
    "_a_",
]
AWKWARD += [
    "don’t",
    "“so”",
    "−15",
    "18.5",
    "a\u200bb",
    "...",
    "[...]",
    "0.5*30",
    "\ud83d",
    "שלום",
    "```",
    ">",
    "\u0301",
]
words = st.one_of(
    st.sampled_from(AWKWARD), st.text(st.characters(exclude_categories=["Z", "Cc"]), min_size=1, max_size=6)
)
gaps = st.sampled_from([" ", " ", "\n", "\r\n", "\n\n", "  ", "\u00a0", "\t"])


def shown(quotation, stored, **options):
    match = first_match(quotation, stored, **options)
    return match and [stored[start:end] for start, end in match.spans]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_each_case_gets_its_verdict(case):
    match = first_match(case["quotation"], case["stored"])
    assert (match is not None) == (case["verdict"] == "pass")
    if match:
        assert all(skeleton(piece) in skeleton(case["stored"]) for piece in pieces_of(case["quotation"]))


@given(st.lists(st.tuples(words, gaps), min_size=1, max_size=14), st.data())
def test_any_span_of_whole_words_verifies_at_its_own_characters(pairs, data):
    stored = "".join(word + gap for word, gap in pairs)
    spans = [found.span() for found in re.finditer(r"\S+", stored)]
    first = data.draw(st.integers(0, len(spans) - 1))
    start, end = spans[first][0], spans[data.draw(st.integers(first, len(spans) - 1))][1]
    typed = stored[start:end]
    assume(pieces_of(typed) and fold(typed[0]) and fold(typed[-1]))
    for copied in (typed, " ".join(typed.split()), unicodedata.normalize("NFD", typed)):
        assert ((start, end),) in [match.spans for match in matches(copied, stored)]
        assert all(skeleton(piece) in skeleton(stored) for piece in pieces_of(copied))


@given(st.lists(st.tuples(words, gaps), min_size=1, max_size=8), st.data())
def test_the_quick_test_agrees_with_the_full_match_on_any_stretch(pairs, data):
    stored = "".join(word + gap for word, gap in pairs)
    start = data.draw(st.integers(0, len(stored) - 1))
    typed = stored[start : data.draw(st.integers(start + 1, len(stored)))]
    assert stands_in(typed, stored) == (locate(typed, stored) is not None)


def test_every_kind_of_space_is_folded_in_stored_text_as_in_a_quotation():
    for space in filter(str.isspace, map(chr, range(0x3001))):
        text = f"a{space}b{space}{space} c"
        assert Folded(text).text == fold(text) == "a b c"


@given(
    st.lists(
        st.from_regex(r"[a-z]{2,7}|[1-9][0-9]{0,2}(\.[0-9])?", fullmatch=True),
        min_size=3,
        max_size=12,
        unique=True,
    ),
    st.data(),
)
def test_changing_one_word_or_digit_never_verifies(tokens, data):
    at = data.draw(st.integers(0, len(tokens) - 1))
    word = tokens[at]
    changes = [
        word + "1",
        "x" + word,
        word[:-1],
        word[1:],
        word.upper(),
        word[:-1] + ("7" if word[-1] != "7" else "8"),
    ]
    changed = data.draw(st.sampled_from([each for each in changes if each and each != word]))
    decorated = [data.draw(st.sampled_from([token, f"**{token}**", f"`{token}`"])) for token in tokens]
    assert first_match(" ".join(tokens), " ".join(decorated))
    assert first_match(" ".join([*tokens[:at], changed, *tokens[at + 1 :]]), " ".join(decorated)) is None


@pytest.mark.parametrize(
    ("stored", "quotation"),
    [
        ("It is **18**.5 chips", "It is 18"),
        ("a non-**bluff** today", "bluff today"),
        ("we paid 1,000 chips", "000 chips"),
        ("it is .5 now", "5 now"),
        ("a loss of -$4 today", "$4 today"),
        ("so 2 * 3 * 4 is it", "so 2 3 4 is it"),
        ("so (a)*(b)*(c) is it", "so (a)(b)(c) is it"),
        ("an em—dash", "an em-dash"),
        ("the plain words", "the **plain** words"),
        ("1. First step", "2. First step"),
        ("Le cafe\u0301", "Le cafe"),
        ("👩‍🔬 works", "🔬 works"),
        ("It is impossible. Really.", "It is [...] possible."),
        ("only once", "only once [...] once"),
    ],
)
def test_what_copying_cannot_change_counts(stored, quotation):
    assert first_match(quotation, stored) is None


@pytest.mark.parametrize(
    ("stored", "quotation", "spans"),
    [
        ("- **Step:** weigh both.", "Step: weigh both.", ["**Step:** weigh both."]),
        ("**One** and **two** end", "**One** and two end", ["**One** and **two** end"]),
        ("a ***very*** bold\n1. one\n2. two", "a very bold one two", ["a ***very*** bold\n1. one\n2. two"]),
        ("**bold *and* more** text", "bold and more text", ["**bold *and* more** text"]),
        ("> a quote\n> goes on", "a quote goes on", ["a quote\n> goes on"]),
        ("Wait... no. That is long. So stop.", "Wait... no. ... So stop.", ["Wait... no.", "So stop."]),
        ("a b c d", "[...] b c […]", ["b c"]),
        ("keep [...] this", "keep [...] this", ["keep [...] this"]),
    ],
)
def test_the_span_is_the_stored_text(stored, quotation, spans):
    assert shown(quotation, stored) == spans


def test_an_edit_passes_only_when_allowed_and_is_kept_apart():
    stored = "So it is worth buying."
    assert first_match("[Verification] is worth buying.", stored) is None
    match = first_match("[Verification] is worth buying.", stored, edits=True)
    assert (match.spans, match.insertions) == (((6, 22),), ("Verification", ""))
    assert shown("[I]t is worth", stored, edits=True) == ["t is worth"]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("  It is 18.5, e.g. today. Then more.", "It is 18.5, e.g. today."),
        ("1. Pay it. 2. Stop.", "1. Pay it."),
        ("No end", "No end"),
        ('The claim "It is. So be it." is wrong. More.', 'The claim "It is. So be it." is wrong.'),
    ],
)
def test_first_sentence(text, first):
    assert text[slice(*first_sentence(text))] == first


@pytest.mark.parametrize(
    ("typed", "difference", "change"),
    [
        ("Ann chose to share", "[-Ann-]{+Ben+} chose to share", None),
        ("the gain is 3.5 chips", "the gain is [-3.5-]{+-3.5+} chips", "a number"),
        ("3.5 chips in all", "[-3.5-]{+-3.5+} chips in all", "a number"),
        ("It is possible to know", "It is [-possible-]{+impossible+} to know", "a negation"),
    ],
)
def test_the_nearest_passage_verifies_and_says_what_it_would_change(typed, difference, change):
    stored = "Well. Ben chose to share, and the gain is -3.5 chips in all. It is impossible to know."
    near = overlap(typed, stored).excerpt(stored)
    assert word_difference(typed, near) == difference
    assert first_match(near, stored)
    assert changes_meaning(typed, near) == change
