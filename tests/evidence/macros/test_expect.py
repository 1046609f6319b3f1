import json
from fractions import Fraction
from pathlib import Path

import pytest

from onrecord.base.errors import UserError
from onrecord.evidence.macros.expect import (
    as_points,
    check_expected,
    check_expected_range,
    percentage,
    written,
)


@pytest.mark.parametrize(
    ("value", "expect", "digits"),
    [
        (0.318, "0.31 ± 0.01", 2),
        (0.302, "0.31 +- 0.01", 2),
        (0.32, "0.31+/-0.01", 2),
        (1234.4, "1,234", 0),
        (-0.5, "−.50", 2),
        (0.00012, "1.2e-4", 5),
        (0.04, "<0.05", None),
    ],
)
def test_a_value_is_held_at_the_typed_precision_or_within_the_tolerance(value, expect, digits):
    assert check_expected(value, expect) == digits


@pytest.mark.parametrize("expect", ["0.31", "0.31 ± 0.005", "31% ± 0.5", "<0.3", "1/3"])
def test_a_value_beyond_the_tolerance_fails(expect):
    with pytest.raises(UserError, match="but the records give"):
        check_expected(0.318, expect)


@pytest.mark.parametrize("expect", ["about 3", "<0.05 ± 0.01", "0.3 ±", "%"])
def test_an_expectation_that_cannot_be_read_says_how_to_write_one(expect):
    with pytest.raises(UserError, match="is not understood"):
        check_expected(0.3, expect)


@pytest.mark.parametrize(
    ("expect", "digits"),
    [
        ("51% to 90%", 0),
        (["50.5%", "89.8%"], 1),
        ([51, 90], 0),
        ([0.51, 0.9], 0),
        ("[0.505, 0.898]", 1),
        ("51–90%", 0),
        ("50% to 89% ± 1", 0),
        (["49% ± 2", "90%"], 0),
    ],
)
def test_an_interval_takes_its_ends_as_people_write_them(expect, digits):
    assert check_expected_range(0.5051, Fraction(898, 1000), expect, "%") == digits


@pytest.mark.parametrize("expect", [[51, 91], "49% to 89% ± 1", ["49% ± 2", "89%"]])
def test_either_end_of_an_interval_can_fail(expect):
    with pytest.raises(UserError, match="but the records give"):
        check_expected_range(0.5051, 0.898, expect, "%")


@pytest.mark.parametrize("expect", [0.5, "51%", [1, 2, 3]])
def test_an_interval_needs_two_ends(expect):
    with pytest.raises(UserError, match="two ends"):
        check_expected_range(0.5, 0.9, expect, "%")


@pytest.mark.parametrize(
    ("k", "n", "text"), json.loads(Path(__file__).with_name("percentages.json").read_text())
)
def test_some_is_never_printed_as_none_or_all(k, n, text):
    assert percentage(Fraction(k, n)) == percentage(k / n) == text


def test_the_same_rule_holds_for_digits_differences_and_means():
    assert percentage(1 / 25_000, 1) == "0.004%" and percentage(0.5, 1) == "50.0%"
    assert [as_points(gap) for gap in (-0.003, 0.3 - 0.1 - 0.2, 0.998, 1)] == ["−0.3", "0", "99.8", "100"]
    assert [written(mean) for mean in (0.996, 1.004, 1 - 1e-16, 0.0004)] == ["0.996", "1", "1", "0.0004"]
