"""A regression's errors, against their definition and against simulation."""

import numpy as np
import pytest
from scipy.linalg import block_diag, inv, sqrtm

from onrecord.base.errors import UserError
from onrecord.score.regression import fit_terms
from onrecord.score.stats import StudentT

UNITS = np.repeat(np.arange(40), 5)
OUTCOMES = {
    "score": lambda generator: generator.randn(40)[UNITS] + generator.randn(200),
    "rate": lambda generator: generator.rand(200) < generator.beta(1, 1, 40)[UNITS],
    "all or nothing": lambda generator: (generator.rand(40) < 0.3)[UNITS],
}


@pytest.mark.parametrize("kind", [*OUTCOMES, "logistic"])
@pytest.mark.parametrize("at_level", [2, 5])
def test_with_few_of_40_units_at_a_level_no_effect_is_seldom_found(kind, at_level):
    generator, design, rejected = np.random.RandomState(0), np.c_[np.ones(200), at_level > UNITS], []
    for _ in range(120):
        outcomes = OUTCOMES.get(kind, OUTCOMES["rate"])(generator)
        try:
            rejected.append(fit_terms(outcomes, design, list(UNITS), kind == "logistic")[1].p < 0.05)
        except UserError:
            assert kind == "logistic"
    assert len(rejected) > 100 and np.mean(rejected) <= 0.07


def test_a_term_that_rests_on_one_unit_has_no_error_and_the_others_keep_theirs():
    generator = np.random.RandomState(1)
    design = np.c_[np.ones(200), UNITS == 0, np.arange(200) % 2]
    terms = fit_terms(OUTCOMES["score"](generator), design, list(UNITS), logistic=False)
    assert [term.has_spread for term in terms] == [True, False, True]


def test_a_term_of_few_units_has_bell_and_mccaffrey_s_error_as_written_with_whole_matrices():
    generator = np.random.RandomState(2)
    units = np.repeat(np.arange(60), generator.randint(1, 5, 60))
    design = np.c_[np.ones(len(units)), units < 6, generator.randn(len(units))]
    outcomes = (generator.randn(60)[units] + generator.randn(len(units))) * np.where(units < 6, 3, 1)
    weights = inv(design.T @ design) @ design.T
    annihilator = np.eye(len(units)) - design @ weights
    members = units == np.arange(60)[:, None]
    adjustment = block_diag(*(inv(sqrtm(annihilator[rows][:, rows])) for rows in members))
    scores = (members * (adjustment @ weights[1])) @ annihilator
    spectrum = np.linalg.eigvalsh(scores @ scores.T)
    term = fit_terms(outcomes, design, list(units), logistic=False)[1]
    assert term.error == pytest.approx(np.linalg.norm(scores @ outcomes))
    assert term.freedom == pytest.approx(spectrum.sum() ** 2 / (spectrum**2).sum())


def test_the_mean_of_a_sample_that_one_unit_dominates_has_the_freedom_of_a_regression():
    units, outcomes = [0] * 200 + list(UNITS[5:]), np.random.RandomState(3).randn(395)
    [intercept] = fit_terms(outcomes, np.ones((395, 1)), units, logistic=False)
    assert StudentT.of_mean(list(zip(units, outcomes, strict=True))).freedom == pytest.approx(
        intercept.freedom
    )
