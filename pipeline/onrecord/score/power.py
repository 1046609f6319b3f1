"""The smallest effect that a plan could detect, worked out before any reply is collected."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from onrecord.base.errors import UserError, plural
from onrecord.design.schema import Analysis
from onrecord.score.regression import columns_in
from onrecord.score.selection import Trials
from onrecord.score.stats import LEVEL
from onrecord.score.study import Study
from onrecord.score.units import Units

POWER = 0.8
RATE_TESTS = {"fisher": "Fisher's exact test", "paired": "the exact paired test"}


@dataclass(frozen=True)
class Sizes:
    """The sizes of the two smallest groups of a comparison."""

    trials: list[int]
    units: list[int]

    @classmethod
    def of(cls, trials: Trials, across: str) -> Sizes:
        groups, units = trials.groups([across]).values(), Units(trials)
        if len(groups) < 2:
            raise UserError(f'"{across}" has one level in {trials.description}, so nothing is compared.')
        return cls(sorted(map(len, groups))[:2], sorted(map(units.count, groups))[:2])


def rate_test(analysis: Analysis) -> str:
    """The test whose power is given. Fisher's stands in for those that are only right in large samples."""
    return next((test for test in analysis.test if test in RATE_TESTS), "fisher")


def detectable_gap(
    test: str, sizes: list[int], baseline: float | None = None, power: float = POWER, level: float = LEVEL
) -> float | None:
    """The smallest gap that a test finds with this power: a rise from `baseline`, or a gap round one half.

    None if no gap is wide enough.
    """
    power_of = _paired_power if test == "paired" else _fisher_power

    def power_at(gap: float) -> float:
        start = (1 - gap) / 2 if baseline is None else baseline
        rates = start, min(1.0, start + gap)
        # Either group may be the one with the higher rate.
        return min(power_of(order, rates, 1 - level) for order in {tuple(sizes), tuple(sizes[::-1])})

    return _least(power_at, power, start=1 / max(sizes), most=1 - (baseline or 0))


def detectable_deviations(
    sizes: list[int], paired: bool = False, power: float = POWER, level: float = LEVEL
) -> float | None:
    """The smallest gap in a mean that a t-test finds with this power, in standard deviations of one trial."""
    from scipy.special import nctdtr, stdtrit

    first, second = (sizes[0], sizes[0]) if paired else sizes
    freedom = first - 1 if paired else first + second - 2
    error, needed = math.sqrt(1 / first + 1 / second), stdtrit(freedom, (1 + level) / 2)
    return _least(lambda gap: 1 - float(nctdtr(freedom, gap / error, needed)), power, start=error, most=100)


def _least(power_at: Callable[[float], float], power: float, start: float, most: float) -> float | None:
    """Finds the least gap with this power, by doubling and then by halving."""
    low, high = 0.0, min(start, most)
    while not power_at(high) >= power:
        if high == most:
            return None
        low, high = high, min(2 * high, most)
    while high - low > high * 1e-4:
        middle = (low + high) / 2
        low, high = (low, middle) if power_at(middle) >= power else (middle, high)
    return high


def _log_choose(n: Any, k: Any) -> Any:
    from scipy.special import gammaln

    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def _likely(mean: float, variance: float, least: int, most: int) -> Any:
    """The counts that are not vanishingly rare."""
    import numpy as np

    reach = 6 * math.sqrt(variance) + 8
    return np.arange(max(least, int(mean - reach)), min(most, int(mean + reach)) + 1)


def _binomial(n: int, rate: float) -> tuple[Any, Any]:
    """The likely counts of hits in n trials, and the chance of each."""
    import numpy as np
    from scipy.special import xlogy

    hits = _likely(n * rate, n * rate * (1 - rate), 0, n)
    return hits, np.exp(_log_choose(n, hits) + xlogy(hits, rate) + xlogy(n - hits, 1 - rate))


def _fisher_power(sizes: tuple[int, ...], rates: tuple[float, float], alpha: float) -> float:
    import numpy as np

    (first, first_chances), (second, second_chances) = map(_binomial, sizes, rates)
    totals = first[:, None] + second
    fewest = np.array([_fewest_by_chance(*sizes, n, alpha) for n in range(totals[0, 0], totals[-1, -1] + 1)])
    return float(first_chances @ (first[:, None] < fewest[totals - totals[0, 0]]) @ second_chances)


@functools.lru_cache(maxsize=2**16)
def _fewest_by_chance(first: int, second: int, total: int, alpha: float) -> int:
    """The fewest of `total` hits that the first group can have without Fisher's test finding a gap."""
    import numpy as np

    share = first / (first + second)
    hits = _likely(total * share, total * share * (1 - share), max(0, total - second), min(first, total))
    ways = _log_choose(first, hits) + _log_choose(second, total - hits)
    chances = np.exp(ways - _log_choose(first + second, total))
    ranked = np.sort(chances)
    p_values = ranked.cumsum()[ranked.searchsorted(chances * (1 + 1e-7)) - 1]
    return int(hits[p_values >= alpha][0])


def _paired_power(sizes: tuple[int, ...], rates: tuple[float, float], alpha: float) -> float:
    """The power of the sign test, where the two trials of a pair are independent."""
    import numpy as np
    from scipy.special import bdtr, bdtrik

    against, towards = rates[0] * (1 - rates[1]), rates[1] * (1 - rates[0])
    differing, chances = _binomial(min(sizes), against + towards)
    enough = 0.5**differing < alpha / 2
    most_against = np.floor(bdtrik(alpha / 2, differing[enough], 0.5))
    return float(chances[enough] @ bdtr(most_against, differing[enough], against / (against + towards)))


def detectable_effects(study: Study) -> list[str]:
    """A sentence for each analysis whose groups the plan fixes, for the model with the fewest trials."""
    lines = []
    planned = {f"analysis {name}": analysis for name, analysis in study.design.analyses.items()}
    for name, analysis in (planned or _evident_comparisons(study)).items():
        trials = Trials.of([study], {"panel": analysis.panel})
        across = columns_in(analysis.by)[0]
        if trials.field(across).first.kind not in ("design", "factor", "variable"):
            continue
        if across != "model":
            trials = min(trials.groups(["model"]).values(), key=len)
        if len(trials.groups([across])) > 1:
            lines.append(f"{name}: {_sentence(analysis, Sizes.of(trials, across))}")
    return lines


def _evident_comparisons(study: Study) -> dict[str, Analysis]:
    """For a study that plans no analysis: a rate, across the factor of each panel that has fewest levels."""
    found = {}
    for name, panel in study.design.panels.items():
        unit = panel.unit or study.design.unit
        varied = [factor for factor, levels in panel.factors.items() if levels[1:] and factor not in unit]
        if varied and not panel.pilot:
            by = min(varied, key=lambda factor: len(panel.factors[factor]))
            found[f"panel {name}, across {by}"] = Analysis.model_construct(panel=(name,), by=by)
    return found


def _sentence(analysis: Analysis, sizes: Sizes) -> str:
    def effect(counts: list[int]) -> str:
        if analysis.mean:
            gap = detectable_deviations(counts, paired="paired_means" in analysis.test)
            return f"a gap of {gap:.2f} standard deviations" if gap else "no gap at all"
        gap = detectable_gap(rate_test(analysis), counts)
        return f"a gap of {float(f'{gap * 100:.2g}'):g} percentage points" if gap else "no gap at all"

    test = "a t-test" if analysis.mean else RATE_TESTS[rate_test(analysis)]
    detects = f"{test} at the 5% level detects, with {POWER:.0%} power, {effect(sizes.units)}"
    if sizes.units == sizes.trials:
        return f"with {plural(sizes.trials[0], 'trial')} a side, {detects}."
    return (
        f"with {plural(sizes.units[0], 'unit')} a side, {detects} if the trials of a unit agree, "
        f"and {effect(sizes.trials)} if they are independent."
    )
