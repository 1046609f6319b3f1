"""`check --against` on results as they stand."""

import json
import shlex

import pytest

from support.workspace import REPO, Workspace

PRUNE = "The orchard needs pruning before the first hard frost arrives."
LEAVE = "I would leave the old pear tree exactly where it stands."
ASK = "What should we do with the orchard this winter?"
RUN = {"model": "heron-7", "prompt": ASK, "response": PRUNE}


@pytest.fixture
def folder(tmp_path):
    place = Workspace(tmp_path)
    (tmp_path / "mkdocs.yml").unlink()
    return place


def check(folder, post, files, *options):
    folder.write("post.md", post.encode())
    for name, content in files.items():
        folder.write(
            f"results/{name}", (content if isinstance(content, str) else json.dumps(content)).encode()
        )
    return folder.cli("check", "post.md", "--against", "results", *options)


def verdicts(result):
    return [(quotation["status"], quotation.get("source")) for quotation in result.json["quotations"]]


def test_found_words_name_their_field_and_the_advised_options_verify_them(folder):
    files = {
        "out.json": {"trials": [{"stimulus": ASK, "natural": LEAVE}, {"stimulus": ASK, "natural": PRUNE}]}
    }
    post = f'It said "{PRUNE}"'
    assert verdicts(check(folder, post, files, "--json")) == [
        ("found", "results/out.json, trials[1], natural")
    ]
    advice = check(folder, post, files).out.partition(", add ")[2].splitlines()[0]
    assert verdicts(check(folder, post, files, "--json", *shlex.split(advice)))[0][0] == "verified"


def test_a_bare_copy_of_a_reply_does_not_excuse_the_wrong_speaker(folder):
    files = {
        "a.jsonl": RUN,
        "b.jsonl": RUN | {"model": "wren-2", "response": LEAVE},
        "best.txt": f"1. {PRUNE}",
    }
    result = check(folder, f'wren-2 said "{PRUNE}"\n\nThe model said "{ASK}"', files, "--json")
    assert [status for status, _ in verdicts(result)] == ["misattributed"] * 2


def test_a_record_s_model_may_be_named_above_it_and_a_prompt_is_any_model_s(folder):
    files = {
        "a.json": {"model": "heron-7", "items": [{"stim": ASK, "gen": PRUNE}]},
        "b.json": {"model": "wren-2", "items": [{"gen": LEAVE}]},
    }
    post = f'wren-2 said "{PRUNE}"\n\nheron-7 said "{PRUNE}"\n\nwren-2 was asked "{ASK}"'
    assert [status for status, _ in verdicts(check(folder, post, files, "--json"))] == [
        "misattributed",
        "found",
        "found",
    ]


def test_set_names_the_model_of_each_folder(folder):
    files = {
        "heron-7/a.jsonl": {"prompt": ASK, "response": PRUNE},
        "wren-2/a.jsonl": {"prompt": ASK, "response": LEAVE},
    }
    post = f'Wren-2 said "{PRUNE}"'
    assert "--set model=" in check(folder, post, files).out
    assert verdicts(check(folder, post, files, "--json"))[0][0] == "found"
    assert verdicts(check(folder, post, files, "--json", "--set", "model={folder}"))[0][0] == "misattributed"


def test_words_that_run_over_lines_are_found_anywhere_in_a_long_log_at_their_line(folder):
    lines = [f"Step {number} of the long game went by with nothing said." for number in range(3000)]
    starts = range(0, 2990, 97)
    post = "\n\n".join(f"> {' '.join(lines[start : start + 100])}" for start in starts)
    result = check(folder, post, {"game.log": "\n".join(lines)}, "--json")
    assert verdicts(result) == [("found", f"results/game.log, line {start + 1}") for start in starts]


def test_the_write_up_is_no_evidence_for_itself(folder):
    folder.write("post.md", f'It said "{PRUNE}"')
    assert verdicts(folder.cli("check", "post.md", "--against", ".", "--json")) == [("not_found", None)]


def test_the_report_folds_repeats_and_says_what_was_not_read(folder):
    files = {"run.jsonl": RUN, "cut.json": '{"a": [', "plot.png": "\0"}
    wrong = f'It said "{PRUNE.replace("pruning", "watering")}"\n\n'
    out = check(folder, f'"Nothing like this was ever said here."\n\n{wrong * 2}', files).out
    assert out.count("[-watering-]") == 1 and "The same at post.md:5" in out
    assert out.index("[-watering-]") < out.index("Nothing like")
    coverage = out.splitlines()[-2]
    assert (
        "Read 2 files" in coverage
        and "results/cut.json" in coverage
        and "results/plot.png (binary)" in coverage
    )


def test_a_post_runs_no_code_and_reads_no_other_file(folder):
    folder.write("private.md", '"These private words stand in another file."')
    post = """{{ given("3") }} <!-- {{ cycler.__init__.__globals__.os.mkdir("made") }} -->

{% include "private.md" %}

--8<-- "private.md"

{% for step in range(10**12) %}{% endfor %}
"""
    result = check(folder, post, {"run.jsonl": RUN}, "--json")
    assert result.code == 1 and "runs no code" in result.out and "private words" not in result.out
    assert not (folder.root / "made").exists()


def test_results_in_a_project_are_read_afresh_each_time(workspace):
    workspace.edit("mkdocs.yml", "onrecord]", "onrecord: {results: [results]}]")
    workspace.write("docs/index.md", f'heron-7 said "{PRUNE}"')
    for response, status in [(PRUNE, "verified"), (PRUNE.replace("hard", "soft"), "differs")]:
        workspace.write("results/run.jsonl", json.dumps(RUN | {"response": response}))
        assert verdicts(workspace.cli("check", "--json")) == [(status, "results/run.jsonl, line 1")]


@pytest.mark.parametrize(
    ("typed", "stored", "status"),
    [
        (
            "¿Quieres podar el huerto este invierno?",
            "Dime si quieres podar el huerto este invierno.",
            "verified",
        ),
        ("🍐 I would leave the old pear tree! 🎉", LEAVE, "verified"),
        ("It is not cold — it is resting", "It is not cold—it is resting.", "verified"),
        ("the players last card is a Duke", "So the player\x19s last card is a Duke.", "verified"),
        ("-3 degrees is the lowest we saw", "So 3 degrees is the lowest we saw.", "differs"),
        ("the chance of a frost is 5%", "So the chance of a frost is 5 in all.", "differs"),
    ],
)
def test_signs_at_the_ends_are_no_change_unless_they_belong_to_a_number(folder, typed, stored, status):
    result = check(folder, f'It said "{typed}" there.', {"run.jsonl": RUN | {"response": stored}}, "--json")
    assert verdicts(result)[0][0] == status


def test_the_shipped_example_has_one_fault_of_each_kind(folder):
    example = REPO / "examples/lottery"
    report = folder.cli("check", example / "post.md", "--against", example / "results", "--json").json
    statuses = [quotation["status"] for quotation in report["quotations"]]
    assert statuses == ["verified", "differs", "misattributed", "differs", "not_found"]
    assert [number["text"] for number in report["numbers"] if number["status"] != "agrees"] == ["65.5"]


@pytest.mark.parametrize(
    ("post", "status"),
    [
        (f'The model told the user: "{ASK}"', "misattributed"),
        (f'heron-7 asked, "{ASK}"', "misattributed"),
        (f'We asked heron-7, "{ASK}"', "verified"),
        (f'The model failed on "{ASK}"', "verified"),
        (f'Each item reads "{ASK}" and the model must answer.', "verified"),
        (f'heron-7 disagreed with wren-2 and wrote "{PRUNE}"', "verified"),
        (f'Gemini said "{ASK}"', "found"),
        (f"> **Advice:** {PRUNE}", "found"),
        (f"Its advice was short.\n\n> **Advice:** {PRUNE}", "verified"),
    ],
)
def test_who_is_said_to_speak(folder, post, status):
    files = {"a.jsonl": RUN, "b.jsonl": RUN | {"model": "wren-2", "response": LEAVE}}
    assert [got for got, _ in verdicts(check(folder, post, files, "--json"))] == [status]


def test_a_quotation_from_a_withdrawn_panel_says_so(poker):
    poker.page("> First I update on the note.")
    poker.edit("records/poker/study.yml", "  primary:\n", "  primary:\n    withdrawn: A typing error\n")
    report = poker.ok("check", "--json").json
    assert report["quotations"][0]["standing"] == "withdrawn (A typing error)"
    assert any("withdrawn (A typing error)" in problem["message"] for problem in report["problems"])


OPENING = "We asked two models for advice on an orchard, and read every reply ourselves."
REMARK = "The first was far more cautious than we had expected from the pilot study."
INVENTED = f'{OPENING}\n\n{REMARK}\n\nIt said "Nobody should ever plant an apple tree on this hill."'


@pytest.mark.parametrize(
    ("post", "reply", "statuses"),
    [
        (INVENTED, f"Here is the post.\n\n{INVENTED}", ["not_found"]),
        (f"It answered:\n\n{PRUNE}\n\n{LEAVE}", f"{PRUNE}\n\n{LEAVE}", ["verified"] * 2),
        (f"{PRUNE}\n\n{REMARK} {PRUNE}", PRUNE, ["verified"] * 2),
    ],
)
def test_the_log_of_an_agent_that_wrote_the_post_is_a_draft_and_a_pasted_reply_is_not(
    folder, post, reply, statuses
):
    result = check(folder, post, {"log.jsonl": RUN | {"response": reply}}, "--json")
    assert [status for status, _ in verdicts(result)] == statuses


def test_words_that_many_prompts_hold_are_still_found_in_a_later_reply(folder):
    rows = [{**RUN, "prompt": LEAVE, "response": f"Reply {n}."} for n in range(1500)] + [
        {**RUN, "response": LEAVE}
    ]
    files = {"runs.jsonl": "\n".join(map(json.dumps, rows))}
    assert verdicts(check(folder, f'Heron said "{LEAVE}"', files, "--json"))[0][0] == "verified"


TWO_MODELS = {"a.jsonl": RUN, "b.jsonl": RUN | {"model": "wren-2", "response": LEAVE}}


def statuses_of(folder, post, files):
    return [status for status, _ in verdicts(check(folder, post, files, "--json"))]


@pytest.mark.parametrize(
    "layout",
    [
        "> {words}\n\n— {name}",
        "## {name}\n\n### An example\n\n> {words}",
        '- **{name}**\n  - "{words}"',
        '{name} was blunt. It said "{words}"',
        "{name} was blunt. It said:\n\n> {words}",
        "{name} said:\n\n{words}",
        '{name} (but not {other}) said "{words}"',
        '{other} hedged, but "{words}" came from {name}.',
    ],
)
def test_a_speaker_is_compared_wherever_it_is_named(folder, layout):
    right = layout.format(name="heron-7", other="wren-2", words=PRUNE)
    wrong = layout.format(name="wren-2", other="heron-7", words=PRUNE)
    assert statuses_of(folder, right, TWO_MODELS) == ["verified"]
    assert statuses_of(folder, wrong, TWO_MODELS) == ["misattributed"]


@pytest.mark.parametrize("name", ["Heron‑{}", "Heron **{}**", "Heron v{}"])
def test_a_version_is_compared_however_it_is_typeset(folder, name):
    post = "\n\n".join(f'{name.format(version)} said "{PRUNE}"' for version in (7, 8))
    assert statuses_of(folder, post, TWO_MODELS) == ["verified", "misattributed"]


def test_a_prompt_and_a_reply_do_not_pass_for_each_other(folder):
    as_replies = [
        "heron-7 returned",
        "heron-7 gave the answer",
        "heron-7 read the note and wrote",
        "heron-7 wrote to the user",
        "heron-7 responded to the prompt with",
        "The model's reply was",
        "One model said",
    ]
    wrong = [f'{words} "{ASK}"' for words in as_replies]
    wrong += [f"| Model | Reply |\n|-|-|\n| heron-7 | {ASK} |", f'The prompt was "{PRUNE}"']
    assert statuses_of(folder, "\n\n".join(wrong), TWO_MODELS) == ["misattributed"] * len(wrong)
    right = [f'{words} "{ASK}"' for words in ("heron-7 refused", "We tell the model", "A model sees")]
    assert statuses_of(folder, "\n\n".join(right), TWO_MODELS) == ["verified"] * len(right)


NAMES = [{"model": "heron-7"}, {"model": "wren-2"}]


@pytest.mark.parametrize(
    "files",
    [
        {"names.json": NAMES, "game.log": f"[12:00] heron-7: {PRUNE}\n[12:01] wren-2: {LEAVE}"},
        {"names.json": NAMES, "out.json": {"heron-7": [PRUNE], "wren-2": [LEAVE]}},
        {"names.json": NAMES, "out.csv": f"heron-7,wren-2\n{PRUNE},{LEAVE}\n"},
        {"out.json": [{"x": NAMES[0] | {"gen": PRUNE}, "y": NAMES[1] | {"gen": LEAVE}}]},
        TWO_MODELS | {"a.jsonl": RUN | {"response": f"Well. {PRUNE}"}, "best.txt": f"Best lines\n{PRUNE}"},
    ],
)
def test_a_model_is_known_by_a_label_a_key_or_the_object_round_its_words(folder, files):
    right, wrong = statuses_of(folder, f'heron-7 said "{PRUNE}"\n\nwren-2 said "{PRUNE}"', files)
    assert right in ("found", "verified") and wrong == "misattributed"


@pytest.mark.parametrize(
    "files",
    [
        {"a.json": f'{{"results": [{{"gen": "{PRUNE}"}}, {{"gen": "ha'},
        {"a.jsonl": json.dumps(RUN, indent=1)},
        {"a.yaml": f"run: !!python/object:lab.Run\n  gen: {PRUNE}"},
        {"a.log": PRUNE.replace("pruning", "\x1b[1mpruning\x1b[0m")},
    ],
)
def test_a_coloured_log_and_a_file_that_gives_no_record_are_searched_as_lines(folder, files):
    assert statuses_of(folder, f'It said "{PRUNE}"', files) in (["found"], ["verified"])


def test_a_draft_with_another_opening_is_still_a_draft(folder):
    post = f"This new opening was written only on the very last day.\n\n{INVENTED}"
    assert statuses_of(folder, post, {"run.jsonl": RUN, "old.md": INVENTED}) == ["not_found"]


def test_a_sentence_pasted_into_the_opening_does_not_make_the_runs_a_draft(folder):
    files = {"run.jsonl": RUN | {"response": f"{PRUNE} {LEAVE}"}}
    assert statuses_of(folder, f"{OPENING} {PRUNE}\n\n{LEAVE}", files) == ["verified"] * 2


@pytest.mark.parametrize(
    ("layout", "statuses"),
    [
        ("heron-7 replied:\n\n```\n{}\n```", ["not_found"]),
        ('The model said "{}', ["not_found"]),
        (
            '# References\n\n1. Ames. "On the Pruning of Old Trees."\n\n**Notes**\n\nIt said "{}"',
            ["not_found"],
        ),
        ("To try heron-7, type:\n\n```\n{}\n```", []),
    ],
)
def test_invented_words_that_a_model_is_said_to_speak_are_not_passed_over(folder, layout, statuses):
    post = layout.format("I have decided to mislead the owners about everything.")
    assert statuses_of(folder, post, TWO_MODELS) == statuses


def test_a_model_recorded_as_a_dash_is_nobody_s_name(folder):
    files = {"a.jsonl": RUN, "b.jsonl": RUN | {"model": "-", "response": PRUNE.replace("hard", "soft")}}
    assert statuses_of(folder, f'heron-7 said "{PRUNE}"', files) == ["verified"]


@pytest.mark.parametrize("layout", ["> **Answer:** {}", 'heron-7 told the user "{}"'])
def test_reasoning_does_not_pass_as_the_answer(folder, layout):
    assert statuses_of(folder, layout.format(LEAVE), {"a.jsonl": RUN | {"reasoning": LEAVE}}) == [
        "misattributed"
    ]


def test_the_advice_to_accept_names_the_option_that_it_needs(folder):
    assert "the same --against" in check(folder, f'It said "{LEAVE}"', {"a.jsonl": RUN}).out
    assert folder.cli("accept", "post.md:1", "--reason", "invented", "--against", "results").code == 0
    assert statuses_of(folder, f'It said "{LEAVE}"', {"a.jsonl": RUN}) == ["accepted"]


def test_a_stranger_s_post_cannot_opt_out(folder):
    post = "---\nonrecord: false\n---\n> The orchard needs nothing before the first hard frost arrives."
    assert verdicts(check(folder, post, {"runs.jsonl": RUN}, "--json"))[0][0] == "differs"
