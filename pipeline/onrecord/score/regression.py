"""A regression with interactions, and clustered errors that hold with few units."""

import contextlib
import math
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from onrecord.base.errors import UserError
from onrecord.base.values import text_of
from onrecord.score.columns import is_number
from onrecord.score.selection import Trials
from onrecord.score.stats import NO_SPREAD, StudentT, usual_error_holds
from onrecord.score.trial import Trial
from onrecord.score.units import Units

# In a formula, all that is no operator names a column. C(name) asks for its numbers to be taken as levels.
_COLUMN = re.compile(r"C\(\s*(?P<levelled>[^+*:()]+?)\s*\)|(?P<plain>[^+*:()\s](?:[^+*:()]*[^+*:()\s])?)")
_PATSY_NAME = re.compile(r"x(\d+)(?:\[(?:T\.)?(\d+)\])?")
_MOST_TERMS = 200
_FEW = 15  # degrees of freedom. With fewer, the units behind a term too often agree by chance
_ROUNDING = 1e-8


@dataclass(frozen=True)
class Term:
    # Each column with its level, or with None for a slope. The intercept has no parts.
    parts: tuple[tuple[str, Any], ...]
    estimate: StudentT  # its error is NaN where the term rests on one unit


@dataclass(frozen=True)
class Fit:
    terms: list[Term]
    references: dict[str, Any]  # the level of each column that its others are compared with
    units: int


def columns_in(formula: str) -> list[str]:
    found = [match["levelled"] or match["plain"] for match in _COLUMN.finditer(formula)]
    if not found:
        raise UserError('name the columns to regress on, as in by="content * model".')
    return list(dict.fromkeys(found))


def regress(
    trials: Trials, outcomes: Mapping[Trial, float], formula: str, units: Units, logistic: bool
) -> Fit:
    """Fits the formula. Every trial must have an outcome, and a value in each of the formula's columns."""
    import pandas as pd

    columns = columns_in(formula)
    levelled = {match["levelled"] for match in _COLUMN.finditer(formula)}
    levels: dict[str, list[Any]] = {}
    data: dict[str, Any] = {}
    for index, name in enumerate(columns):
        field, found = trials.field(name), [level for (level,) in trials.groups([name])]
        if len(found) < 2:
            raise UserError(f'"{name}" has one value in {trials.description}. Take it out of the formula.')
        if name not in levelled and all(map(_is_quantity, found)):
            data[f"x{index}"] = [float(field.get(trial)) for trial in trials]
        else:
            levels[name] = found
            codes = {text_of(level): code for code, level in enumerate(found)}
            data[f"x{index}"] = pd.Categorical([codes[text_of(field.get(trial))] for trial in trials])
    # Patsy evaluates a formula as Python, so it is given stand-ins and never a column's own name.
    plain = _COLUMN.sub(lambda match: f"x{columns.index(match['levelled'] or match['plain'])}", formula)
    design = _design(plain, formula, pd.DataFrame(data))
    groups = units.numbered(trials)
    estimates = fit_terms([outcomes[trial] for trial in trials], design, groups, logistic)
    terms = []
    for name, estimate in zip(design.design_info.column_names, estimates, strict=True):
        named = [(columns[int(index)], code) for index, code in _PATSY_NAME.findall(name)]
        parts = tuple((column, levels[column][int(code)] if code else None) for column, code in named)
        terms.append(Term(parts, estimate))
    return Fit(terms, {name: found[0] for name, found in levels.items()}, max(groups) + 1)


def _is_quantity(value: Any) -> bool:
    return is_number(value) and math.isfinite(value)


def _design(plain: str, formula: str, frame: Any) -> Any:
    import numpy as np
    import patsy

    try:
        width = patsy.dmatrix(plain, frame.head(1), eval_env=0).shape[1]
    except patsy.PatsyError:
        raise UserError(
            f'"{formula}" is not understood. Join columns with +, or with * to add their interaction.'
        ) from None
    if width > _MOST_TERMS:
        raise UserError(
            f'"{formula}" has {width:,} terms, and the limit is {_MOST_TERMS}. '
            "Make a factor with many levels the study's `unit` instead."
        )
    design = patsy.dmatrix(plain, frame, eval_env=0)
    if np.linalg.matrix_rank(design) < width:
        raise UserError(
            f'the terms of "{formula}" cannot be told apart: one column follows from the others, '
            "or a combination of levels has no trials. Take a term out."
        )
    return design


def fit_terms(outcomes: Sequence[float], design: Any, groups: list[int], logistic: bool) -> list[StudentT]:
    """Estimates each column of the design matrix. `groups` numbers each trial's unit, from 0."""
    import numpy as np

    observed, design = np.array(outcomes, float), np.asarray(design, float)
    if not max(groups) or len(observed) <= design.shape[1]:
        raise UserError("a regression needs two units or more, and more trials than terms.")
    if logistic:
        values, fitted = _logistic(observed, design)
        scale = np.sqrt(np.maximum(fitted * (1 - fitted), NO_SPREAD))
        design, residuals = design * scale[:, None], (observed - fitted) / scale
    else:
        values = np.linalg.lstsq(design, observed, rcond=None)[0]
        residuals = observed - design @ values
        residuals[abs(residuals) < _ROUNDING * observed.std() + NO_SPREAD * abs(observed)] = 0
    errors = _clustered_errors(design, residuals, np.array(groups))
    return [StudentT(float(value), *error) for value, error in zip(values, errors, strict=True)]


def _logistic(observed: Any, design: Any) -> tuple[Any, Any]:
    """The coefficients, and each trial's fitted chance."""
    import numpy as np
    from statsmodels.discrete.discrete_model import Logit

    with warnings.catch_warnings(), contextlib.suppress(np.linalg.LinAlgError):
        warnings.simplefilter("ignore")  # what they warn of is refused below
        result = Logit(observed, design).fit(disp=False)
        if result.mle_retvals["converged"]:
            return result.params, result.predict()
    raise UserError(
        "the logistic regression does not converge, as when one group always or never has the "
        "outcome. Take a term out, or leave out logistic=true."
    )


def _clustered_errors(design: Any, residuals: Any, groups: Any) -> Iterator[tuple[float, float]]:
    """Each term's standard error and degrees of freedom, the usual ones where those can be trusted.

    A fit leans towards its own data, so a unit's residuals are too small, and the more so the more a term
    rests on that unit. Bell and McCaffrey's method (CR2) then scales them back up. A unit that fixes a term
    by itself has residuals of zero whatever happened, so that term has no error.
    """
    import numpy as np
    from scipy.sparse import csr_array

    basis, triangle = np.linalg.qr(design)
    weights = basis @ np.linalg.inv(triangle).T  # of each trial's outcome in each term
    by_unit = csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    adjusted, unchecked = weights.copy(), np.zeros(design.shape[1])
    for rows in np.split(by_unit.indices, by_unit.indptr[1:-1]):
        directions, singular, _ = np.linalg.svd(basis[rows], full_matrices=False)
        left_over, along = 1 - singular**2, directions.T @ weights[rows]
        fixed = left_over < _ROUNDING
        unchecked += (along[fixed] ** 2).sum(axis=0)
        adjusted[rows] += (directions * (np.where(fixed, np.inf, left_over) ** -0.5 - 1)) @ along
    (trials, terms), units = design.shape, by_unit.shape[0]
    correction = units / (units - 1) * (trials - 1) / (trials - terms)
    for plain, scaled, blind_spot in zip(weights.T, adjusted.T, unchecked, strict=True):
        if blind_spot > _ROUNDING * (plain @ plain):
            yield math.nan, math.nan
            continue
        own, shared = by_unit @ scaled**2, by_unit @ (basis * scaled[:, None])
        leaning = (shared**2).sum(axis=1)
        spread = own @ own - 2 * own @ leaning + ((shared.T @ shared) ** 2).sum()
        freedom = float((own - leaning).sum() ** 2 / spread)
        bias = correction * (1 - ((by_unit @ (basis * plain[:, None])) ** 2).sum() / (plain @ plain))
        if usual_error_holds(bias, freedom, units):
            yield math.sqrt(correction * ((by_unit @ (plain * residuals)) ** 2).sum()), units - 1
            continue
        variance = ((by_unit @ (scaled * residuals)) ** 2).sum()
        if freedom < _FEW:
            variance = max(variance, _pooled_variance(plain, residuals, by_unit, terms))
        yield math.sqrt(variance), freedom


def _pooled_variance(weights: Any, residuals: Any, by_unit: Any, terms: int) -> float:
    """A term's variance if all units vary alike, and the trials of each are alike to one degree (Moulton)."""
    sizes, squares = by_unit.sum(axis=1), residuals @ residuals
    pairs = sizes @ (sizes - 1)
    total = squares / (len(residuals) - terms)
    shared = min(total, max(0.0, (((by_unit @ residuals) ** 2).sum() - squares) / pairs)) if pairs else 0.0
    return float((total - shared) * (weights @ weights) + shared * ((by_unit @ weights) ** 2).sum())
