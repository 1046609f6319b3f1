import json
import random

import pytest

MODELS = ["heron", "wren", "ibis", "kite", "stork", "egret", "crane"]
FIELDS = ["accuracy", "refusal", "recall", "agreement", "coverage"]


def markdown(rows):
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in rows]
    return "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]]) + "\n"


def as_csv(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def write_results(folder, layout, scores, draw):
    """Writes the same scores in one of four layouts, in a random order."""
    models = draw.sample(list(scores), len(scores))
    if layout == 0:
        folder.write("results/summary.json", json.dumps({model: scores[model] for model in models}))
    elif layout == 1:
        rows = [[model, *scores[model].values()] for model in models]
        folder.write("results/summary.csv", as_csv([["model", *scores[models[0]]], *rows]))
    elif layout == 2:
        for model in models:
            for field, value in scores[model].items():
                folder.write(f"results/{model}/{field}.json", json.dumps({"result": {"value": value}}))
    else:
        rows = [
            [model, *(value + noise for value in scores[model].values())]
            for model in models
            for noise in (-0.013, -0.004, 0.017)
        ]
        draw.shuffle(rows)
        folder.write("results/trials.csv", as_csv([["model", *scores[models[0]]], *rows]))


@pytest.mark.parametrize("seed", range(16))
def test_a_table_of_random_results_is_tied_and_pinned_and_an_unrelated_one_is_not(folder, seed):
    draw = random.Random(seed)
    models, fields = draw.sample(MODELS, draw.randint(3, 7)), draw.sample(FIELDS, draw.randint(3, 5))
    scores, unrelated = ({m: {f: draw.uniform(0.1, 0.9) for f in fields} for m in models} for _ in range(2))
    formats = {field: draw.choice(["{:.1%}", "{:.3f}", "{:.2%}"]) for field in fields}
    is_transposed = draw.random() < 0.5

    def table(values):
        rows = [[m.title(), *(formats[f].format(values[m][f]) for f in fields)] for m in models]
        rows = [
            ["Name", *(f"Column {letter}" for letter in "ABCDE"[: len(fields)])],
            *draw.sample(rows, len(rows)),
        ]
        return markdown(list(zip(*rows, strict=True)) if is_transposed else rows)

    write_results(folder, seed % 4, scores, draw)
    folder.write("post.md", table(unrelated))
    assert len(folder.numbers("typed")) == len(models) * len(fields)
    folder.write("post.md", table(scores))
    assert len(folder.numbers("agrees")) == len(models) * len(fields)
    folder.run("pin", "post.md")
    write_results(folder, seed % 4, scores, draw)
    folder.write("post.md", table(scores))
    result = folder.check()
    assert result.code == 0
    assert all(number["pinned"] and number["status"] == "agrees" for number in result.json["numbers"])


def test_the_odd_cell_is_given_its_value_and_its_source(post):
    post.edit("post.md", "74.1%", "71.4%")
    result = post.check()
    (odd,) = (number for number in result.json["numbers"] if number["status"] == "differs")
    assert (odd["source"], odd["value"], odd["pinned"]) == (
        'results/summary.json#"ibis-4".accuracy',
        0.7412,
        False,
    )
    assert "which give 74.1%" in result.json["problems"][0]["message"]
    assert post.run("accept", "post.md:9", "--words", "71.4%", "--reason", "From their paper").code == 0
    assert post.check().code == 0


def test_a_row_that_was_copied_from_another_differs(post):
    post.edit("post.md", "55.3% | 0.33 | 4.3", "74.1% | 0.12 | 9.6")
    lines = [number["line"] for number in post.check().json["numbers"] if number["status"] == "differs"]
    assert lines == [10, 10, 10]


def test_a_column_from_elsewhere_stays_typed(post):
    rows = [["Model", "Correct", "Theirs", "Seconds"], ["Heron 7", "81.2%", "44.4%", 12.4]]
    rows += [["Wren 2", "63.8%", "29.9%", 7.9], ["Ibis 4", "74.1%", "90.5%", 9.6]]
    post.write("post.md", markdown(rows))
    assert post.numbers("typed") == ["44.4%", "29.9%", "90.5%"]


def test_differences_and_averages_of_tied_columns_are_tied(folder):
    scores = {"heron": (0.812, 0.471), "wren": (0.637, 0.599), "ibis": (0.741, 0.253), "kite": (0.553, 0.907)}
    for place, name in enumerate(("new", "old")):
        folder.write(
            f"results/{name}.csv", as_csv([("model", "score"), *((m, s[place]) for m, s in scores.items())])
        )
    rows = [
        [m, f"{a:.1%}", f"{b:.1%}", f"{a - b:+.1%}", f"{(a + b) * 50:.2f}"] for m, (a, b) in scores.items()
    ]
    rows[2][3] = "+44.8%"
    folder.write("post.md", markdown([["Model", "New", "Old", "Gain", "Mean"], *rows]))
    assert (folder.numbers("differs"), folder.numbers("typed")) == (["+44.8%"], [])
    folder.run("pin", "post.md")
    assert "difference(results/new.csv#[?model=='ibis'].score; results/old" in folder.read(
        "onrecord-pinned.yml"
    )
    assert folder.run("check", "post.md", "--fix", "--numbers").code == 0
    assert "+48.8%" in folder.read("post.md")


def test_ratios_of_fields_and_shares_of_equal_columns_are_values(folder):
    right = {"heron": 31, "wren": 17, "ibis": 26}
    rows = [(m, "ABC"[i % 3], "ABC"[(i + (i >= k)) % 3]) for m, k in right.items() for i in range(37)]
    folder.write("results/answers.csv", as_csv([("model", "key", "answer"), *rows]))
    calls = {"heron": (212, 263), "wren": (99, 171), "ibis": (145, 158)}
    folder.write("results/tools.json", json.dumps({m: {"ok": k, "calls": n} for m, (k, n) in calls.items()}))
    rows = [[m, f"{right[m] / 37:.1%}", f"{k / n:.1%}"] for m, (k, n) in calls.items()]
    folder.write("post.md", markdown([["Model", "Score", "Success"], *rows]))
    first, second, *_ = (number["source"] for number in folder.check().json["numbers"])
    assert first == "results/answers.csv#share([?model=='heron'], &key==answer)"
    assert second == "ratio(results/tools.json#heron.ok; results/tools.json#heron.calls)"


def test_a_search_that_stops_short_says_so(post, monkeypatch):
    monkeypatch.setattr("onrecord.verify.numbers.values.MOST_VALUES", 3)
    assert "stopped short, at its limit of 3 values" in post.run("check", "post.md").text


@pytest.mark.parametrize("row", ["55.3% | 0.38 | 4.9", "51.0% | 0.38 | 4.9"])
def test_a_row_that_went_stale_is_held_to_the_record_that_it_names(post, row):
    post.edit("post.md", "55.3% | 0.33 | 4.3", row)
    assert post.numbers("differs") == [cell for cell in row.split(" | ") if cell != "55.3%"]


def test_a_row_from_elsewhere_stays_typed(post):
    post.edit("post.md", "Kite 1 | 55.3% | 0.33 | 4.3", "Kite 1 (their paper) | 51.0% | 0.38 | 4.9")
    assert post.numbers("typed") == ["51.0%", "0.38", "4.9"]


def test_the_total_of_a_fraction_is_the_one_beside_its_count(folder):
    runs = {"heron": (31, 12.41), "wren": (17, 7.93), "ibis": (26, 9.58), "kite": (22, 4.27)}
    summary = {model: {"tasks": 40, "passed": count, "time": time} for model, (count, time) in runs.items()}
    folder.write("results/summary.json", json.dumps(summary))
    rows = [[model, f"{count}/40", time] for model, (count, time) in runs.items()]
    folder.write("post.md", markdown([["Model", "Passed", "Time"], *rows]).replace("22/40", "22/41"))
    assert (folder.numbers("differs"), folder.numbers("typed")) == (["22/41"], [])


def test_a_column_that_its_header_qualifies_stays_typed(post):
    rows = [["Model", "Accuracy (hard)", "Refusal", "Latency"], ["Heron 7", "44.4%", 0.06, 12.4]]
    rows += [["Wren 2", "29.9%", 0.21, 7.9], ["Ibis 4", "90.5%", 0.12, 9.6]]
    post.write("post.md", markdown(rows))
    assert post.numbers("typed") == ["44.4%", "29.9%", "90.5%"]


def test_a_header_names_the_level_of_a_longer_named_column(folder):
    scores = {"heron": (0.812, 0.471, 0.471), "wren": (0.637, 0.599, 0.599), "ibis": (0.741, 0.253, 0.253)}
    rows = [(m, turn, s) for m, own in scores.items() for turn, s in zip((5, 10, 20), own, strict=True)]
    folder.write("results/turns.csv", as_csv([("model", "turn_depth", "score"), *rows]))
    rows = [[model, own[0], own[2]] for model, own in scores.items()]
    folder.write("post.md", markdown([["Model", "Turn 5", "Turn 20"], *rows]))
    assert "turn_depth==`20`" in folder.check().json["numbers"][1]["source"]
