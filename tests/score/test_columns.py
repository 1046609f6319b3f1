"""Values that files spell in several ways, that are too long for a float, or that are no number."""

import json

import pandas as pd
import pytest

from onrecord import UserError


def imported(workspace, study="s", **files):
    for name, values in files.items():
        rows = "".join(f"Hi {name} {index},Hello.,{value}\n" for index, value in enumerate(values))
        workspace.write(f"{name}.csv", "prompt,response,score\n" + rows)
        workspace.ok("import", f"{name}.csv", "--study", study)
    return workspace.load(study)


@pytest.mark.parametrize(
    ("first", "second", "wanted"),
    [
        (["1.00", "1.00", "0.00"], ["1", "1", "0"], [1, 1.0, "1", "1.00", {"not": 0}]),
        (["True", "True", "False"], ["TRUE", "TRUE", "FALSE"], [True, "true", "TRUE"]),
        (["2.50", "2.50", "3"], ["2.5", "2.5", "3.0"], [2.5, "2.50"]),
        (["1e-05", "0.00001", "0.5"], ["1.0E-05", "0.000010", ".50"], [0.00001]),
    ],
)
def test_equal_values_count_as_equal(workspace, first, second, wanted):
    trials = imported(workspace, a=first, b=second)
    assert [(split.k, split.valid) for split in (trials.split(score=w) for w in wanted)] == [(4, 6)] * len(
        wanted
    )
    assert sorted(map(len, trials.groups(["score"]).values())) == [2, 4]


def test_equal_values_count_as_equal_across_studies(workspace):
    imported(workspace, "one", a=["1.00", "0.00"])
    imported(workspace, "other", b=["1", "1"])
    workspace.write("docs/index.md", '{{ rate(trials(["one", "other"]), score=1, expect="3/4") }}')
    workspace.ok("check")


def test_an_id_with_leading_zeros_is_not_its_number(workspace):
    trials = imported(workspace, a=["007", "7", "7"])
    assert (trials.split(score=7).k, trials.split(score="007").k) == (2, 1)


@pytest.mark.parametrize(("values", "wanted"), [(["1.1", "1.10", "1.10"], 1.1), (["1", "true", "true"], 1)])
def test_values_that_may_differ_on_purpose_are_named(workspace, values, wanted):
    trials = imported(workspace, a=values)
    with pytest.raises(UserError, match=f'"score" holds "{values[0]}", "{values[1]}"'):
        trials.split(score=wanted)
    assert (trials.split(score=values[1]).k, trials.split(score=values).k) == (2, 3)


def test_nan_is_no_value_and_an_infinity_is_left_out_of_a_mean(workspace):
    trials = imported(workspace, a=["1", "NaN", "3", "-Infinity"])
    assert (trials.split(score=1).valid, len(trials.where(score={"below": 0}))) == (3, 1)
    workspace.write("docs/index.md", '{{ mean(trials("s"), "score", expect=2) }}')
    workspace.ok("check")


def test_an_export_is_strict_json(workspace):
    imported(workspace, a=["1"])
    code = "import onrecord\n@onrecord.measure\ndef odds(trial):\n    return [float('-inf'), float('nan')]\n"
    workspace.write("records/s/study.py", code)
    row = json.loads(workspace.ok("export", "s", "--format", "jsonl").out, parse_constant=pytest.fail)
    assert row["odds"] == ["-Infinity", None]


@pytest.mark.parametrize("digits", [17, 24])
def test_long_ids_stay_whole(workspace, digits):
    ids = [10 ** (digits - 1) + 1, 10 ** (digits - 1) + 2]
    trials = imported(workspace, a=[*ids, ""])
    lines = workspace.ok("export", "s", "--format", "jsonl").out.splitlines()
    workspace.ok("export", "s", "--format", "parquet", "-o", "s.parquet")
    assert (
        [json.loads(line)["score"] for line in lines][:2]
        == list(map(int, trials.frame()["score"][:2]))
        == ids
    )
    assert list(pd.read_parquet(workspace.root / "s.parquet")["score"][:2]) == list(map(str, ids))
    assert all(f",{each}," in workspace.ok("export", "s").out for each in ids)
    assert trials.split(score=ids[0]).k == 1
