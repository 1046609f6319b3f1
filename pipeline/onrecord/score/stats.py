"""The statistics that pages may quote. Every interval and test is two-sided.

A sample is a list of values, each with its unit. Values of one unit may be alike, and different units are
independent. Where each value has a unit of its own, every method here is its textbook namesake.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

LEVEL = 0.95
Interval = tuple[float, float]
Sample = Sequence[tuple[Hashable, float]]
_FEWEST_OF_EACH = 4  # units with a hit, and with a miss. With fewer, a bootstrap often draws none
_LEAST_WORTH = 2  # how many whole units the rarer values of a sample must add up to
_MOST_STEPS = 100
_MOST_FALSE_ALARMS = 0.06  # of a test at the 5% level
NO_SPREAD = 1e-12  # a standard error this small, beside its estimate, is rounding error


class Estimate(NamedTuple):
    """An estimate with its interval, for a study's own Python to return to the `value` macro.

    Give its `value`, and its ends `low` and `high`. An optional `method` tells readers how they were made.
    """

    value: float
    low: float
    high: float
    method: str = ""  # a sentence for readers, on how the interval was made


def _normal_quantile(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)


def _t_quantile(level: float, freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, (1 + level) / 2))


def mean_of(sample: Sample) -> float:
    return math.fsum(value for _, value in sample) / len(sample)


def count_units(sample: Sample) -> int:
    return len({unit for unit, _ in sample})


def _influences(sample: Sample) -> dict[Hashable, float]:
    """How far each unit pulls the mean. Their squares add up to its cluster-robust variance."""
    mean, size = mean_of(sample), len(sample)
    pulls: dict[Hashable, float] = {}
    for unit, value in sample:
        pulls[unit] = pulls.get(unit, 0.0) + (value - mean) / size
    return pulls


def wilson(k: float, n: float, level: float = LEVEL) -> Interval:
    z = _normal_quantile(level)
    centre = (k + z**2 / 2) / (n + z**2)
    half = z * math.sqrt(k * (n - k) / n + z**2 / 4) / (n + z**2)
    return (0.0 if k == 0 else centre - half), (1.0 if k == n else centre + half)


def rate_interval(sample: Sample, level: float = LEVEL) -> Interval:
    """Wilson's interval for a sample of zeros and ones, widened by how much its units may differ.

    Neither end falls when a miss becomes a hit. With one unit, it is over that unit's own repeats.
    """
    sizes = Counter(unit for unit, _ in sample)
    hits = Counter(unit for unit, value in sample if value)
    low, high = wilson(hits.total(), len(sample), level)
    if len(sizes) in (1, len(sample)):
        return low, high
    rates: dict[float, float] = {}
    for (count, size), units in Counter((hits[unit], size) for unit, size in sizes.items()).items():
        rates[count / size] = rates.get(count / size, 0.0) + units * size / len(sample)
    worth = _units_worth(sample)
    misses = {1 - rate: weight for rate, weight in rates.items()}
    return min(low, _lowest_mean(rates, worth, level)), max(high, 1 - _lowest_mean(misses, worth, level))


def _units_worth(sample: Sample) -> float:
    """How many units of equal size a sample's units are worth (Kish)."""
    return len(sample) ** 2 / sum(size**2 for size in Counter(unit for unit, _ in sample).values())


def _lowest_mean(rates: Mapping[float, float], units: float, level: float) -> float:
    """The low end of a score interval for the mean of the units' rates, which come with their weights.

    A lower mean is tested with the variance that it would have if it were due to unseen units with a rate
    of zero. That is Wilson's interval on a scale of its own. A unit far above the rest would add more to the
    variance than to the mean, and so lower this end. Rates are therefore capped where the end is highest.
    """
    best = 0.0
    for cap in sorted(filter(None, rates), reverse=True):  # each climb ends at the nearest peak
        for _ in range(_MOST_STEPS):
            mean = math.fsum(weight * min(rate, cap) for rate, weight in rates.items())
            scale = math.fsum(weight * min(rate, cap) ** 2 for rate, weight in rates.items()) / mean
            low = scale * wilson(min(1.0, mean / scale) * units, units, level)[0]
            best = max(best, low)
            peak = units * mean * (mean - low) / (_normal_quantile(level) ** 2 * low) + scale / 2
            if math.isclose(peak, cap, rel_tol=1e-6):
                break
            cap = peak
    return best


def is_binary(sample: Sample) -> bool:
    return all(value in (0, 1) for _, value in sample)


def is_sparse(sample: Sample) -> bool:
    """Whether so much of a sample is one value that its own spread cannot be trusted.

    The units that would raise or lower its mean are then often not in the sample at all.
    """
    [(usual, count)] = Counter(value for _, value in sample).most_common(1)
    rest = 1 - count / len(sample)
    if rest >= 0.5 and not is_binary(sample):
        return False
    units = Counter(is_usual for _, is_usual in {(unit, value == usual) for unit, value in sample})
    return min(units[True], units[False]) < _FEWEST_OF_EACH or rest * count_units(sample) < _LEAST_WORTH


def newcombe(first: Sample, second: Sample, level: float = LEVEL) -> Interval:
    """An interval for the first rate less the second, from their own and the units that they share."""
    one, other = mean_of(first), mean_of(second)
    (low1, high1), (low2, high2) = rate_interval(first, level), rate_interval(second, level)
    correlation = _correlation(first, second)

    def joined(a: float, b: float) -> float:
        return math.sqrt(max(0.0, a**2 + b**2 - 2 * correlation * a * b))

    return one - other - joined(one - low1, high2 - other), one - other + joined(high1 - one, other - low2)


def _correlation(first: Sample, second: Sample) -> float:
    """Correlates two rates, with Newcombe's correction, without which few pairs can give no width."""
    one, other = _influences(first), _influences(second)
    shared = one.keys() & other.keys()
    spread = math.hypot(*one.values()) * math.hypot(*other.values())
    if len(shared) < 2 or spread < NO_SPREAD:
        return 0.0
    covariance = math.fsum(one[unit] * other[unit] for unit in shared)
    if covariance > 0:
        covariance = max(0.0, covariance - 1 / (2 * len(shared) ** 2))
    return covariance / spread


def _effective_size(sample: Sample, towards: float) -> int:
    """How many independent trials would give an interval that reaches as far towards another rate."""
    rate, (low, high) = mean_of(sample), rate_interval(sample)
    end = high if towards > rate or rate == 0 else low
    return round(_normal_quantile(LEVEL) ** 2 * end * (1 - end) / (end - rate) ** 2)


def effective_counts(first: Sample, second: Sample) -> tuple[int, int, int, int]:
    """The hits and sizes of two independent samples that are worth as much (Rao and Scott).

    The hits are rounded towards each other, so that rounding never widens the gap.
    """
    counts: list[int] = []
    for sample, other in ((first, second), (second, first)):
        size = _effective_size(sample, mean_of(other))
        hits, towards = round(mean_of(sample) * size, 6), round(mean_of(other) * size)
        counts += [min(max(towards, math.floor(hits)), math.ceil(hits)), size]
    return counts[0], counts[1], counts[2], counts[3]


def fisher(k1: int, n1: int, k2: int, n2: int) -> float:
    import numpy as np
    from scipy.stats import fisher_exact

    return float(fisher_exact(np.array([[k1, n1 - k1], [k2, n2 - k2]])).pvalue)


def leads(differences: Sample) -> tuple[int, int]:
    """How many units' differences add up to more than zero, and how many to less."""
    totals: dict[Hashable, float] = {}
    for unit, difference in differences:
        totals[unit] = totals.get(unit, 0.0) + difference
    return sum(total > 0 for total in totals.values()), sum(total < 0 for total in totals.values())


def paired_exact(first_ahead: int, second_ahead: int) -> float:
    """The exact sign test. Over pairs that differ, it is McNemar's exact test."""
    from scipy.stats import binomtest

    differing = first_ahead + second_ahead
    return float(binomtest(first_ahead, differing).pvalue) if differing else 1.0


def usual_error_holds(bias: float, freedom: float, units: int) -> bool:
    """Whether a t-test with the usual cluster-robust error keeps to its level.

    `bias` is the share of the true variance that this error finds on average, and `freedom` is Bell and
    McCaffrey's degrees of freedom. Both follow from the design alone.
    """
    return StudentT(_t_quantile(LEVEL, units - 1) * math.sqrt(bias), 1, freedom).p <= _MOST_FALSE_ALARMS


@dataclass(frozen=True)
class StudentT:
    """An estimate, its standard error and their degrees of freedom."""

    value: float
    error: float
    freedom: float

    @classmethod
    def of_mean(cls, sample: Sample) -> StudentT:
        """A mean with the usual cluster-robust error, or Bell and McCaffrey's if a few units dominate.

        The sample needs two units or more.
        """
        shares = {unit: size / len(sample) for unit, size in Counter(unit for unit, _ in sample).items()}
        units, pulls, concentration = len(shares), _influences(sample), 1 / _units_worth(sample)
        leverages = [share**2 / (1 - share) for share in shares.values()]
        freedom = 1 / (concentration + sum(leverages) ** 2 - sum(leverage**2 for leverage in leverages))
        correction = units / (units - 1)
        if usual_error_holds((1 - concentration) * correction, freedom, units):
            return cls(mean_of(sample), math.hypot(*pulls.values()) * math.sqrt(correction), units - 1)
        variance = math.fsum(pull**2 / (1 - shares[unit]) for unit, pull in pulls.items())
        return cls(mean_of(sample), math.sqrt(variance), freedom)

    @property
    def has_spread(self) -> bool:
        """Whether the data vary enough to give an interval and a test."""
        return self.error > NO_SPREAD * abs(self.value)

    def interval(self, level: float = LEVEL) -> Interval:
        half = _t_quantile(level, self.freedom) * self.error
        return self.value - half, self.value + half

    @property
    def p(self) -> float:
        """The two-sided p-value, for a true value of zero."""
        from scipy.special import stdtr

        return float(2 * stdtr(self.freedom, -abs(self.value / self.error))) if self.value else 1.0


def bootstrap(groups: Sequence[Sample], seed: int, draws: int = 10_000, level: float = LEVEL) -> Interval:
    """A percentile interval for one group's mean, or for the first's less the second's.

    Units are drawn whole. One that is in both groups is drawn for both at once, and those in one group only
    are drawn within it.
    """
    import numpy as np

    totals: dict[Hashable, list[float]] = {}
    for index, group in enumerate(groups):
        for unit, value in group:
            row = totals.setdefault(unit, [0.0] * 2 * len(groups))
            row[2 * index] += value
            row[2 * index + 1] += 1
    strata: dict[tuple[bool, ...], Counter[tuple[float, ...]]] = {}
    for row in totals.values():
        strata.setdefault(tuple(count > 0 for count in row[1::2]), Counter())[tuple(row)] += 1
    generator = np.random.RandomState(seed)  # the one generator whose stream NumPy keeps fixed
    sums = np.zeros((draws, 2 * len(groups)))
    for _, alike in sorted(strata.items()):
        rows, counts = map(np.array, zip(*sorted(alike.items()), strict=True))
        step = max(1, 2_000_000 // len(rows))
        for start in range(0, draws, step):
            drawn = generator.multinomial(counts.sum(), counts / counts.sum(), size=min(step, draws - start))
            sums[start : start + step] += drawn @ rows
    means = sums[:, ::2] / sums[:, 1::2]
    tail = round(50 * (1 - level), 10)
    low, high = np.percentile(means[:, 0] - means[:, 1:].sum(axis=1), [tail, 100 - tail])
    return float(low), float(high)


def holm(p_values: Sequence[float]) -> list[float]:
    from statsmodels.stats.multitest import multipletests

    return [float(p) for p in multipletests(p_values, method="holm")[1]]


def kappa(pairs: Sequence[tuple[Hashable, Hashable]]) -> float | None:
    """Cohen's kappa. None where both coders always gave the same one label, so that it is undefined."""
    count = len(pairs)
    first, second = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    chance = sum(first[label] * second[label] for label in first)
    agreed = sum(a == b for a, b in pairs) * count
    return None if chance == count**2 else (agreed - chance) / (count**2 - chance)
