"""What plain `mkdocs build` refuses, and the ways round a macro that it closes."""

import re

import pytest

from support.workspace import CONFIG

WRONG = "First I updated on the note."
MISTAKES = [
    ('{{ quote("SKIPPER/decision/reasoning", "First I update on the nate.") }}', "[-nate"),
    ('{{ quote("ffffffff/decision/answer", "x") }}', "there is no trial"),
    ('{{ quote("SKIPPER/decison/answer", "x") }}', 'Did you mean "decision"'),
    ('{{ quote("SKIPPER/decision/reason", "x") }}', 'Did you mean "reasoning"'),
    ('{{ rate(trials("poker"), decision="VERIFY", expect="12/16") }}', "11/16"),
    ('{{ rat(trials("poker"), decision="VERIFY") }}', 'Did you mean "rate"'),
    ('{{ rate(trials("poker", nota="high"), decision="VERIFY") }}', 'Did you mean "note"'),
    ('{{ rate(trials("poker"), decision="VERFY") }}', 'Did you mean "VERIFY"'),
    ("{{ undefined_name }}", "unknown macro or variable"),
    (f"> {WRONG}", "differs from the record"),
]


def errors(result):
    """The messages of a failed build, by file and line."""
    assert result.code != 0 and "Traceback" not in result.text, result.text
    found = re.findall(r"(?ms)^(\S+?):(\d+): error: (.*?)(?=\n\n|\Z)", result.text)
    return {(file.replace("\\", "/"), int(line)): message for file, line, message in found}


@pytest.mark.parametrize("flags", [[], ["-q"]])
def test_one_report_names_the_file_and_line_of_every_mistake(poker, flags):
    poker.page("---\ntitle: T\n---\n\n" + "\n\n".join(line for line, _ in MISTAKES))
    poker.page(f"# Other\n\n> {WRONG}", "docs/deep/other.md")
    found = errors(poker.build(*flags))
    assert found.keys() == {("docs/deep/other.md", 3), *(("docs/index.md", 5 + 2 * n) for n in range(10))}
    for number, (_, words) in enumerate(MISTAKES):
        assert words in found["docs/index.md", 5 + 2 * number]
    assert not (poker.root / "site/index.html").exists()
    assert {(p["file"], p["line"]): p["message"] for p in poker.problems()} == {
        place: message.rstrip().replace("\n    ", "\n") for place, message in found.items()
    }


@pytest.mark.parametrize("damage", ["edited", "cut", "missing"])
def test_a_damaged_journal_fails_the_build_even_if_no_page_cites_it(poker, damage):
    journal = poker.journal
    lines = journal.read_bytes().splitlines(keepends=True)
    edited = next(number for number, line in enumerate(lines) if b"Skip number 2" in line)
    if damage == "edited":
        journal.write_bytes(b"".join(lines).replace(b"Skip number 2", b"Skip number 7"))
    elif damage == "cut":
        journal.write_bytes(b"".join(lines[:-3]))
    else:
        journal.unlink()
    [((file, line), message), *_] = errors(poker.build("-q")).items()
    assert journal.stem in file and "version control" in message
    assert damage != "edited" or line == edited + 1


def test_each_way_round_a_macro_is_closed(poker):
    call = f'{{{{ quote("SKIPPER/decision/reasoning", "{WRONG}") }}}}'
    poker.write("main.py", "def define_env(env):\n    env.macro(lambda: 1 / 0, 'broken')\n")
    poker.page(f"Intro\n\n> {WRONG}\n", "parts/blockquote.md")
    poker.page(f"{call}\n", "parts/macro.md")
    pages = {
        "swallowed": f"## Title {{#id}}\n\n{call}\n\n{{# a comment #}}",
        "raises": "Text\n\n{{ broken() }}",
        "macros-off": f"---\nrender_macros: false\n---\n{call}",
        "blockquote-macros-off": f"---\nrender_macros: false\n---\n> {WRONG}",
        "raw": f"{{% raw %}}\n{call}\n{{% endraw %}}",
        "opted-out": f"---\nonrecord: false\n---\n{call}",
        "snippet": '--8<-- "parts/blockquote.md"',
        "snippet-macro": '--8<-- "parts/macro.md"',
        "heading": '# {{ quote("SKIPPER/decision/answer") }}',
        "fence": '```\n{{ quote("SKIPPER/decision/answer") }}\n```',
        "title": "---\ntitle: '{{ count(trials(\"poker\"), expect=15) }} trials'\n---\nText",
    }
    for name, text in pages.items():
        poker.page(text, f"docs/{name}.md")
    assert errors(poker.build("-q")).keys() == {
        ("docs/swallowed.md", 3),
        ("docs/raises.md", 3),
        ("docs/macros-off.md", 4),
        ("docs/blockquote-macros-off.md", 4),
        ("docs/raw.md", 2),
        ("docs/opted-out.md", 4),
        ("parts/blockquote.md", 3),
        ("parts/macro.md", 1),
        ("docs/heading.md", 1),
        ("docs/fence.md", 2),
        ("docs/title.md", 2),
    }


def test_a_blockquote_made_by_another_extension_is_checked(poker):
    poker.write("mkdocs.yml", CONFIG.replace("[admonition,", "[pymdownx.blocks.html, admonition,"))
    poker.page(f"Text\n\n/// html | blockquote\n{WRONG}\n///\n")
    assert errors(poker.build("-q")).keys() == {("docs/index.md", 4)}


def test_a_chart_that_cannot_be_drawn_is_an_error_at_its_line(poker):
    code = (
        "import altair\n"
        "def draw(frame):\n"
        "    return altair.Chart(frame[['note']]).mark_point().transform_filter('datum.(')\n"
    )
    poker.write("records/poker/measures.py", code)
    poker.page('# Post\n\n{{ own_chart(trials("poker"), "draw", caption="Notes") }}')
    assert "cannot be drawn" in errors(poker.build("-q"))["docs/index.md", 3]


@pytest.mark.parametrize(
    ("plugins", "flags", "words"),
    [
        ("[search, onrecord]", [], "plugins: [search, macros, onrecord]"),
        ("[macros, {onrecord: {hand_type: error}}]", [], 'Did you mean "hand_typed"'),
        ("[macros, onrecord]", ["--dirty"], "skips pages"),
    ],
)
def test_a_setting_that_would_let_a_page_through_is_refused(poker, plugins, flags, words):
    poker.edit("mkdocs.yml", "[search, macros, onrecord]", plugins)
    result = poker.build(*flags)
    assert result.code != 0 and words in result.text and "Traceback" not in result.text


def test_a_link_to_a_trial_that_does_not_exist_fails_a_strict_build(poker):
    poker.page(f"[real](records/poker/{poker.ids['CUT']}.html) [not](records/poker/{'f' * 20}.html)")
    result = poker.build("--strict")
    assert result.code != 0 and "f" * 20 in result.text and poker.ids["CUT"] not in result.text
