"""The clustered methods, against simulation, published values and statsmodels."""

import numpy as np
import pytest
from statsmodels.regression.linear_model import OLS

from onrecord.score import stats


def sample(table):
    """Each row is a unit."""
    return [(unit, value) for unit, row in enumerate(np.asarray(table, float).tolist()) for value in row]


def two_equal_models(generator, items, repeats):
    """Items differ in difficulty, and each model has its own strong ones. Both true rates are 0.6."""
    difficulty = generator.beta(1.2, 0.8, size=(items, 1))
    for _ in range(2):
        chance = generator.beta(2 * difficulty + 1e-9, 2 * (1 - difficulty) + 1e-9)
        yield (generator.random_sample((items, repeats)) < chance).astype(float)


def test_with_200_items_and_5_repeats_intervals_cover_and_tests_hold_their_level():
    generator, runs = np.random.RandomState(0), 600
    covered = pooled = gap_covered = sign = t_test = 0
    for _ in range(runs):
        first, second = two_equal_models(generator, 200, 5)
        one, other, differences = sample(first), sample(second), sample(first - second)
        low, high = stats.rate_interval(one)
        covered += low <= 0.6 <= high
        low, high = stats.wilson(first.sum(), first.size)
        pooled += low <= 0.6 <= high
        low, high = stats.newcombe(one, other)
        gap_covered += low <= 0 <= high
        sign += stats.paired_exact(*stats.leads(differences)) < 0.05
        t_test += stats.StudentT.of_mean(differences).p < 0.05
    assert 0.93 <= covered / runs <= 0.97
    assert 0.93 <= gap_covered / runs <= 0.97
    assert pooled / runs < 0.8
    assert sign / runs <= 0.07
    assert t_test / runs <= 0.07


def test_with_8_items_a_side_the_methods_err_towards_caution():
    generator, runs = np.random.RandomState(1), 400
    covered = rejected = 0
    for _ in range(runs):
        one, other = (sample(next(two_equal_models(generator, 8, 4))) for _ in range(2))
        low, high = stats.rate_interval(one)
        covered += low <= 0.6 <= high
        rejected += stats.fisher(*stats.effective_counts(one, other)) < 0.05
    assert covered / runs >= 0.93
    assert rejected / runs <= 0.05


def test_a_clustered_mean_agrees_with_statsmodels_for_units_of_unequal_size():
    generator = np.random.RandomState(2)
    units = generator.randint(15, size=90)
    values = generator.normal(size=15)[units] + generator.normal(size=90)
    theirs = OLS(values, np.ones(90)).fit(cov_type="cluster", cov_kwds={"groups": units}, use_t=True)
    ours = stats.StudentT.of_mean(list(zip(units, values, strict=True)))
    assert (ours.error, ours.p) == pytest.approx((theirs.bse[0], theirs.pvalues[0]))
    assert ours.interval(0.9) == pytest.approx(tuple(theirs.conf_int(0.1)[0]))


def test_units_that_always_agree_are_not_more_certain_than_their_number():
    assert stats.rate_interval(sample([[1] * 20] * 16)) == pytest.approx((0.8064, 1), abs=5e-5)
    same = sample([[1]] * 5 + [[0]] * 5)
    low, high = stats.newcombe(same, same)
    assert low < -0.15 < 0.15 < high


def test_trials_with_units_of_their_own_keep_their_counts():
    assert stats.effective_counts(sample([[1]] * 7 + [[0]] * 4), sample([[0]] * 9 + [[1]])) == (7, 11, 1, 10)


def drawn(generator, sizes, chances):
    return sample_of(generator.binomial(sizes, chances), sizes)


def sample_of(hits, sizes):
    return [(unit, float(i < hits[unit])) for unit, size in enumerate(sizes) for i in range(size)]


def test_one_more_hit_never_lowers_either_end():
    none, one = (stats.rate_interval(sample_of([hits] + [0] * 9, [20] * 10)) for hits in (0, 1))
    assert 0.27 < none[1] < one[1] < 0.29
    generator = np.random.RandomState(3)
    for run in range(600):
        sizes = generator.choice([1, 5, 20, 50], generator.choice([2, 3, 10, 40]))
        shape = [(0.3, 0.3), (20, 1), (1, 20), (9, 9)][run % 4]
        hits = generator.binomial(sizes, generator.beta(*shape, len(sizes)))
        hits[0] = generator.randint(sizes[0])
        before = stats.rate_interval(sample_of(hits, sizes))
        hits[0] += 1
        assert np.subtract(stats.rate_interval(sample_of(hits, sizes)), before).min() > -1e-9


@pytest.mark.parametrize(("hot", "cold"), [(1, 0), (0.9, 0.005), (0.5, 0.02)])
def test_where_a_tenth_of_items_are_hot_intervals_cover_and_fisher_holds_its_level(hot, cold):
    generator, runs, truth = np.random.RandomState(4), 300, 0.1 * hot + 0.9 * cold
    covered = rejected = 0
    for _ in range(runs):
        one, other = (
            drawn(generator, [20] * 10, np.where(generator.rand(10) < 0.1, hot, cold)) for _ in "ab"
        )
        low, high = stats.rate_interval(one)
        covered += low <= truth <= high
        rejected += stats.fisher(*stats.effective_counts(one, other)) < 0.05
    assert covered / runs >= 0.9 and rejected / runs <= 0.05


@pytest.mark.parametrize(("hot", "cold"), [(1, 0), (0.9, 0.005), (0.5, 0.02), (0.9, 0.05), (0.9, 0.15)])
def test_where_a_tenth_of_items_are_hot_a_sample_counts_as_sparse_often_enough_to_cover(hot, cold):
    generator, runs, truth = np.random.RandomState(6), 200, 0.1 * hot + 0.9 * cold
    covered = np.zeros(2)
    for _ in range(runs):
        one = drawn(generator, [20] * 10, np.where(generator.rand(10) < 0.1, hot, cold))
        if stats.is_sparse(one):
            found = [stats.rate_interval(one)] * 2
        else:
            found = [stats.StudentT.of_mean(one).interval(), stats.bootstrap([one], 0, 300)]
        covered += [low <= truth <= high for low, high in found]
    assert min(covered) / runs >= 0.9


def test_with_one_unit_of_200_trials_and_39_of_5_intervals_cover():
    generator, runs = np.random.RandomState(5), 300
    covered = np.zeros(3)
    for _ in range(runs):
        one = drawn(generator, [200] + [5] * 39, generator.beta(0.7, 0.7, 40))
        found = (
            stats.rate_interval(one),
            stats.StudentT.of_mean(one).interval(),
            stats.bootstrap([one], 0, 300),
        )
        covered += [low <= 0.5 <= high for low, high in found]
    assert min(covered) / runs >= 0.9
