"""A detectable gap has its power under the very test that a page would run."""

import itertools

import pytest
from scipy.stats import binom, multinomial
from statsmodels.stats.power import TTestIndPower, TTestPower

from onrecord.score import stats
from onrecord.score.power import detectable_deviations, detectable_gap


def rates(gap, baseline):
    start = (1 - gap) / 2 if baseline is None else baseline
    return start, start + gap


@pytest.mark.parametrize(
    ("sizes", "baseline"), [([16, 16], 0), ([100, 100], 0), ([12, 20], None), ([16, 16], 0.2)]
)
def test_fisher_s_test_has_the_power_that_is_claimed(sizes, baseline):
    low, high = rates(detectable_gap("fisher", sizes, baseline), baseline)

    def power(first, second):
        tables = itertools.product(range(first + 1 if low else 1), range(second + 1))
        found = [(a, b) for a, b in tables if stats.fisher(a, first, b, second) < 0.05]
        return sum(binom.pmf(a, first, low) * binom.pmf(b, second, high) for a, b in found)

    assert min(power(*sizes), power(*sizes[::-1])) == pytest.approx(0.8, abs=0.002)


@pytest.mark.parametrize("baseline", [0, None])
def test_the_paired_test_has_the_power_that_is_claimed(baseline):
    low, high = rates(detectable_gap("paired", [20, 20], baseline), baseline)
    chances = [low * (1 - high), high * (1 - low)]
    found = [(a, b, 20 - a - b) for a in range(21) for b in range(21 - a) if stats.paired_exact(a, b) < 0.05]
    assert multinomial.pmf(found, 20, [*chances, 1 - sum(chances)]).sum() == pytest.approx(0.8, abs=0.002)


def test_tiny_groups_detect_nothing_and_large_ones_agree_with_the_normal_approximation():
    assert detectable_gap("fisher", [3, 3]) is detectable_gap("paired", [5, 5]) is None
    assert detectable_deviations([1, 1]) is None
    for test in ("fisher", "paired"):
        assert detectable_gap(test, [20_000, 20_000]) == pytest.approx(
            2.8016 * (0.5 / 20_000) ** 0.5, rel=0.01
        )


def test_a_gap_in_a_mean_has_the_power_that_statsmodels_gives():
    assert TTestIndPower().power(detectable_deviations([8, 16]), 8, 0.05, ratio=2) == pytest.approx(
        0.8, abs=1e-3
    )
    of_differences = detectable_deviations([8, 8], paired=True) / 2**0.5
    assert TTestPower().power(of_differences, 8, 0.05) == pytest.approx(0.8, abs=1e-3)
