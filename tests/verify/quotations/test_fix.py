import random
import re

import pytest

BEFORE = """\
\ufeff---
title: Kept
---
Prose  with "our own term" stays.\t

{{ quote("SKIPPER/decision/reasoning", 'I do not trust the "drafts" at all') }} and more.

- item

    > So the note still mattered
    > when we verify.

{% call quote("SKIPPER/decision/reasoning") %}
  First I updated
  on the note.
{% endcall %}
<blockquote>The dealer handed over a report.</blockquote>"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_fix_rewrites_the_drifted_words_and_nothing_else(poker, ending):
    path = poker.page(BEFORE)
    before = path.read_bytes().decode().replace("\n", ending)
    path.write_bytes(before.encode())
    result = poker.ok("check", "--fix")
    expected = before
    for old, new in [
        ("'I do not trust the \"drafts\" at all'", r'"I do not trust the \"draft\" at all"'),
        ("mattered", "matters"),
        ("  First I updated", "  First I update"),
        ("handed", "hands"),
    ]:
        expected = expected.replace(old, new)
    assert path.read_bytes().decode() == expected
    assert "docs/index.md:10: fixed: So the note still [-mattered-]{+matters+}" in result.out


@pytest.mark.parametrize(
    ("page", "reason"),
    [
        ("> 0.5*0 - 4 = 12 chips here. I choose to skip.", "would change a number"),
        ('> I do trust the "draft" at all.', "would change a negation"),
        ("> My top note and the CALL bonus made round", "ambiguous"),
        ('{{ quote("SKIPPER/why/answer", "First I update on the note.") }}', "stand elsewhere"),
        ("> Nothing like it was ever said by anyone.", "close enough"),
    ],
)
def test_fix_leaves_a_risky_repair_alone_with_its_reason(poker, page, reason):
    path = poker.page(page)
    before = path.read_bytes()
    result = poker.cli("check", "--fix")
    assert result.code == 1
    assert "left alone" in result.out and reason in result.out
    assert path.read_bytes() == before


def fixed(check_text, text):
    checker, path = check_text(text)
    results = checker.fix_quotations(path.parent)
    return path.read_text("utf-8"), results


KEPT = [
    '> **birch:** "{}" (It never did.)', "> {}.\n>\n> — birch, run 3", 'So "{}," it said. *Our* words.',
    '| birch | “{}…” | 3 |\n|---|---|---|', "- `“{}”`", "<blockquote><p>{}</p></blockquote>",
    "> {} (emphasis added)[^1]", '!!! quote "birch"\n    {}', "It said «{}».[^2]",
]  # fmt: skip


def test_fix_changes_nothing_outside_a_quotation_s_drifted_word(check_text):
    rng, honest, drifted = random.Random(3), [], []
    quotations = [
        "Plant the bulbs six inches deep before the first frost arrives",
        "plant the bulbs **six inches** deep [in May] before the first frost",
        "We each take twelve baskets this week. [...] tidy and the cart light",
        r"I think the fence is a b\*\*\*dy disgrace, and the sign on the gate reads",
    ]
    for form in KEPT * 8:
        text = rng.choice(quotations)
        word = rng.choice(
            [w for w in re.finditer(r"(?<= )[a-z]+(?= [a-z])", text) if w[0] not in ("six", "twelve")]
        )
        honest.append(form.format(text))
        drifted.append(form.format(text[: word.start()] + "quince" + text[word.end() :]))
    between = "\n\nA sentence of  our own.\t\n\n"
    assert fixed(check_text, between.join(drifted))[0] == between.join(honest)


@pytest.mark.parametrize(
    ("page", "reason"),
    [
        ("> **alder:** Plant the bulbs six inches down before the first frost", "not from the speaker"),
        ("> Pick a sunny bed. Ha! Plant the bulbs six inches deep before the first frost", "your own"),
        ("> We each take twelve baskets this week. Wow.", "your own"),
        ("> Plant the bulbs six inches deep before the first frost, which it then never did", "your own"),
        ("> Plant the bulbs nine inches deep before the first frost", "a number"),
    ],
)
def test_fix_leaves_what_may_be_the_author_s_or_another_model_s(check_text, page, reason):
    text, [result] = fixed(check_text, page)
    assert text == page and reason in result.words


def test_fix_marks_an_omission_rather_than_fill_it(check_text):
    page = '"I think the fence is a bloody disgrace, and the sign in red paint."'
    assert fixed(check_text, page)[0] == page.replace("sign", "sign [...]")


def test_fix_writes_through_a_symbolic_link(poker):
    target = poker.page("> First I updated on the note.", "elsewhere/post.md")
    (poker.root / "docs/post.md").symlink_to(target)
    poker.ok("check", "--fix")
    assert (poker.root / "docs/post.md").is_symlink() and "I update on" in target.read_text()
