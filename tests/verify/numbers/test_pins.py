import json
import subprocess
import sys

import pytest
import yaml

FILE = "onrecord-pinned.yml"


def test_the_file_says_where_each_number_stands_and_what_it_is(pinned):
    pins = yaml.safe_load(pinned.read(FILE))
    source = {"number": "81.2%", "to": 'results/summary.json#"heron-7".accuracy', "times": 100}
    page = {"page": "post.md", "under": "Birds"}
    assert pins[0] == {**page, "words": "Heron 7 reached an accuracy of {}, with a latency of", **source}
    assert pins[2] == {**page, "row": "Heron 7", "column": "Correct", **source}
    assert len(pins) == 14


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("post.md", "of 81.2%", "of 81.4%", "which give 81.2%"),
        ("post.md", "of 81.2%", "of 13/16", 'it was "81.2%" then'),
        ("post.md", "of 81.2%", "of nearly all", "no longer there"),
        ("post.md", "Heron 7 reached", "Wren 2 reached", "no longer there"),
        ("post.md", "| Kite 1 | 55.3% | 0.33 | 4.3 |\n", "", "no longer there"),
        ("post.md", "| Kite 1 |", "| Kite 2 |", "no longer there"),
        ("results/summary.json", "0.5531", "0.5631", "which give 56.3%"),
        ("results/summary.json", "kite-1", "kite-9", "nothing is there"),
        ("results/summary.json", "0.5531", '"high"', "not a number"),
        (FILE, "summary.json", "gone.json", "there is no file results/gone.json"),
        (FILE, "results/summary.json", "post.md", "post.md is not among the results"),
    ],
)
def test_a_change_on_either_side_fails(pinned, file, old, new, message):
    pinned.write(file, pinned.read(file).replace(old, new))
    result = pinned.run("check", "post.md")
    assert result.code == 1
    assert message in result.text


@pytest.mark.parametrize(
    ("value", "typed", "slip"), [(0.875, "0.88", "0.87"), (0.875, "0.87", "0.88"), (7.0746, "7.08", "7.07")]
)
def test_a_slip_to_another_rounding_of_the_same_value_fails(folder, value, typed, slip):
    folder.write("results/run.json", json.dumps({"heron": {"score": value}}))
    folder.write("post.md", f"Heron had a score of {typed} today.")
    folder.run("pin", "post.md")
    folder.edit("post.md", typed, slip)
    assert folder.numbers("differs") == [slip]
    assert folder.run("check", "post.md", "--fix", "--numbers").code == 0
    assert typed in folder.read("post.md")


def test_a_whole_table_that_went_stale_fails_and_is_not_unpinned(pinned):
    stale = json.loads(pinned.read("results/summary.json"))
    stale = {model: {field: value * 0.7 for field, value in row.items()} for model, row in stale.items()}
    pinned.write("results/summary.json", json.dumps(stale))
    pinned.run("pin", "post.md")
    assert len(pinned.numbers("differs")) == 14
    assert pinned.run("check", "post.md", "--fix", "--numbers").code == 0
    assert "| Heron 7 | 56.9% | 0.04 | 8.7 |" in pinned.read("post.md")


def test_an_edit_elsewhere_changes_nothing(pinned):
    pinned.edit("post.md", "# Birds\n", "# Waders\n\nSome 40 people asked.\n")
    pinned.write("post.md", pinned.read("post.md") + "\n| Model | Correct |\n|---|---|\n| Kite 1 | 11.1% |\n")
    result = pinned.check()
    assert result.code == 0
    assert sum(number.get("pinned", False) for number in result.json["numbers"]) == 14


def test_pinning_again_drops_what_is_gone_and_keeps_comments(pinned):
    pinned.write(FILE, pinned.read(FILE) + "# Read on Monday.\n")
    pinned.edit("post.md", "Heron 7 reached", "In the end Heron 7 had")
    assert 'Deleted the pin of "81.2%"' in pinned.run("pin", "post.md").text
    assert "# Read on Monday." in pinned.read(FILE)
    assert len(yaml.safe_load(pinned.read(FILE))) == 14
    assert pinned.check().code == 0


def test_a_number_is_pinned_by_hand_only_to_its_own_value(post):
    post.write("post.md", "It fell by 17.5 points, and 3 of 4 were slow (p < 0.1).")
    at = "results/summary.json#"

    def pin(words, *addresses):
        return post.run("pin", "post.md:1", "--words", words, *(f"--to={address}" for address in addresses))

    for wrong in ('"heron-7".accuracy', "nothing", "((", "mean(@, 3)"):
        assert pin("17.5", at + wrong).code == 2
    assert not (post.root / FILE).exists()
    assert pin("17.5", f'difference({at}"heron-7".accuracy; {at}"wren-2".accuracy)').code == 0
    assert pin("3 of 4", at + "count(values(@), &latency > `5`)", at + "length(@)").code == 0
    assert pin("0.1", at + '"heron-7".refusal').code == 0
    assert len(post.numbers("agrees")) == 3


@pytest.mark.parametrize(
    "text",
    [
        "page: post.md",
        "- page: post.md\n  number: 3",
        "- [",
        "- page: a\n  words: b\n  number: 3\n  to: c",
        "- pgae: a",
    ],
)
def test_a_damaged_file_is_named_with_its_line(post, text):
    post.write(FILE, text)
    result = post.run("check", "post.md")
    assert result.code == 2
    assert f"{FILE}:" in result.text


def test_latex_is_corrected_as_it_was_typed(post):
    post.write("results/run.json", '{"heron": {"tokens": 12345, "shift": -4.461}}')
    post.write("paper.tex", "Heron used 12,345 tokens, and its shift was $-4.46$.\n")
    post.run("pin", "paper.tex")
    post.write("results/run.json", '{"heron": {"tokens": 23456, "shift": -3.2}}')
    assert post.run("check", "paper.tex", "--fix", "--numbers").code == 0
    assert post.read("paper.tex") == "Heron used 23,456 tokens, and its shift was $-3.20$.\n"


def test_a_pinned_write_up_pays_nothing_for_the_search(pinned):
    code = (
        "import sys, pathlib; from onrecord.verify.check import check_against as check;"
        "assert not check([pathlib.Path('post.md')], [pathlib.Path('results')])[1];"
        "assert not {'pandas', 'onrecord.verify.numbers.search'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=pinned.root, check=True)
