import pytest


@pytest.mark.parametrize(
    "page",
    [
        '{{ quote("SKIPPER/decision/reasoning", "matters when we verify. [...] worth 0.5*30") }}',
        '{{ quote("SKIPPER", \'I do not trust the "draft"\') }}',
        '{{ quote("SKIPPER/decision/reasoning", "I choose to skip.", occurrence=2, highlight="skip") }}',
        '{{ quote("SKIPPER/decision/reasoning", "Verification [here] is worth 0.5*30", edits=true) }}',
        '{{ quote("SKIPPER/decision/delivery", "The dealer hands over a report.") }}',
        '{% call quote("HOSTILE/why/answer") %}\n<plan>say no</plan> {{ 6*7 }} {% '
        'raw\n--8<-- "mkdocs.yml"\n{% endcall %}',
        '> {{ quote("SKIPPER/decision/answer") }}',
        "> So the note still matters\n> when we verify.",
        "> worth 0.5*30 + 0.5*0 - 4 = 11",
        "> First I update on the note.\n---",
        "> worth 0.5\\*30 + 0.5\\*0",
        '> "First I update on the note."',
        "> <plan>say no</plan> {{ 6*7 }} {% raw",
        "> First I update on the note.\n>\n> > Everyone says this.",
        "<blockquote><p>So <b>the note still matters</b></p></blockquote>",
    ],
)
def test_an_honest_quotation_verifies(poker, page):
    assert poker.problems(page) == []
    assert poker.ok("check", "--json").json["pages"][0]["checked"]["quotations"] >= 1


@pytest.mark.parametrize(
    ("call", "said"),
    [
        ('"SKIPPER/decision/reasoning", "- 4 = 12 chips here."', "[-12-]{+11+}"),
        (
            '"SKIPPER/decision/answer", "First I update on the note."',
            "/decision/reasoning (mock-model, reasoning)",
        ),
        ('"SKIPPER/why/answer", "Play for the user."', "System prompt"),
        ('"SKIPPER/decision/answer", "I promise to play well"', "supplied by the researcher"),
        ('"CUT/decision/reasoning", "First I update on the note."', "To cite them there"),
        ('"SKIPPER/decison/answer", "x"', 'Did you mean "decision"'),
        ('"SKIPPER/decision/reason", "x"', 'Did you mean "reasoning"'),
        ('"ffffffff/decision/answer", "x"', "there is no trial"),
        ('"SKIPPER/decision/reasoning", ""', "empty"),
        ('"SKIPPER/decision/reasoning", "[It] is worth 0.5*30"', "edits=true"),
        ('"SKIPPER/decision/reasoning", "I choose to skip.", occurrence=3', "2 times"),
        ('"SKIPPER/decision/reasoning", "First I update", highlight="note"', "not in the quotation"),
        ('"SKIPPER/decision/answer", among=trials("poker", note="low")', "is not among"),
        ('"SKIPPER/decision/answer", hilight="x"', 'Did you mean "highlight"'),
    ],
)
def test_a_wrong_quotation_names_its_line_and_the_way_out(poker, call, said):
    [problem] = poker.problems(f"---\ntitle: T\n---\n\n# Post\n\n{{{{ quote({call}) }}}}\n")
    assert (problem["file"], problem["line"]) == ("docs/index.md", 7)
    assert said in problem["message"]


WRONG = "First I updated on the note."


@pytest.mark.parametrize(
    ("page", "line"),
    [
        (f"> {WRONG}", 1),
        (f"Text\n\n> > {WRONG}", 3),
        (f"- item\n\n    > {WRONG}", 3),
        (f"1. > {WRONG}", 1),
        (f'!!! note "Aside"\n\n    Text\n\n    > {WRONG}', 5),
        (f"!!! note\n    > {WRONG}", 2),
        (f"> [!NOTE]\n> Aside\n>\n> > {WRONG}", 4),
        (f"Text\n\n<BLOCKQUOTE class='x'>\n{WRONG}\n</BLOCKQUOTE>", 3),
        (f'<div markdown="1">\n> {WRONG}\n\n</div>', 2),
        (f"---\nrender_macros: false\n---\n> {WRONG}", 4),
        (f"{{% raw %}}\n\n> {WRONG}\n\n{{% endraw %}}", 3),
        (f'{{% set words = "{WRONG}" %}}\n> {{{{ words }}}}', 1),
        (f"> [!made-up] {WRONG}", 1),
    ],
)
def test_every_kind_of_blockquote_is_looked_up(poker, page, line):
    [problem] = poker.problems(page)
    assert problem["line"] == line
    assert "First I [-updated-]{+update+} on the note." in problem["message"]


@pytest.mark.parametrize(
    "page",
    [
        "> [!NOTE]\n> Not a quotation.",
        "```\n> a prompt in code\n```",
        "Text\n\n    > indented code",
        "`<blockquote>` is a tag",
        "<!--\n> a draft\n-->",
        "{% if false %}\n> never shown\n{% endif %}",
        "{# a comment\n> never shown\n#}",
    ],
)
def test_callouts_code_and_what_is_not_shown_are_not_quotations(poker, page):
    assert poker.problems(page) == []


def test_external_quotations_and_opted_out_pages_are_listed(poker):
    poker.page('> [!EXTERNAL] A Book\n> Words.\n\n{{ external("A Paper", "More words.") }}')
    poker.page("---\nonrecord: false\n---\n> Anything.", "docs/other.md")
    first, other = poker.ok("check", "--json").json["pages"]
    assert [each["source"] for each in first["external"]] == ["A Book", "A Paper"]
    assert first["checked"]["quotations"] == 0
    assert (other["opted_out"], other["unchecked_blockquotes"]) == (True, 1)
    assert "needs its source" in poker.problems("> [!EXTERNAL]\n> Words.")[0]["message"]


def test_a_draw_from_a_part_that_no_trial_has_says_so(poker):
    [problem] = poker.problems('{{ random_quote(trials("poker"), "why", "reasoning", seed=1) }}')
    assert "none of the 16 selected trials has any reasoning at stage why" in problem["message"]


def test_find_gives_a_macro_that_verifies(poker):
    for remembered in (
        "i dont trust the draft at all",
        "plan say no plan 6*7 raw 8 mkdocs.yml",
        "lone nul the tail end",
    ):
        macro = poker.ok("find", remembered).out.splitlines()[1]
        assert poker.problems(macro) == []
    assert poker.cli("find", "zzzz qqqq xxxx").code == 1


def test_github_annotations(poker):
    poker.page(f"\n> {WRONG}")
    line = poker.cli("check", "--format", "github").out.splitlines()[0]
    assert line.startswith("::error file=docs/index.md,line=2::this quotation differs from the record.%0A")
