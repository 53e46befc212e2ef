"""Is the forecast better than no-change? A positive statistic favours the model, and p-values are one-sided."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats import diagnostic
from statsmodels.tsa.stattools import diebold_mariano_test

from ..numbers import P_VALUE, TWO_PLACES
from .contrasts import compute_contrasts, estimate_reversion_bias, subtract_expanding_mean
from .overlap import error_of_mean
from .resampling import SMALLEST_P, varies


@dataclass(frozen=True)
class Significance:
    statistic: Annotated[float, TWO_PLACES]
    p_value: Annotated[float, P_VALUE]


def _one_sided(statistic: float, two_sided_p: float) -> Significance | None:
    if not np.isfinite(statistic):
        return None
    p_value = two_sided_p / 2 if statistic > 0 else 1 - two_sided_p / 2
    return Significance(float(statistic), max(float(p_value), SMALLEST_P))


def _correct_for_reversion(
    test: Significance | None, predicted: np.ndarray, actual: np.ndarray, overlap: int
) -> Significance | None:
    """Return `test` with its p-value, but not its statistic, corrected by `estimate_reversion_bias`."""
    if test is None or not (bias := estimate_reversion_bias(predicted, actual, overlap)):
        return test
    return replace(test, p_value=float(stats.norm.sf(stats.norm.isf(test.p_value) - bias)))


def above_zero(terms: np.ndarray, overlap: int) -> Significance | None:
    """Whether the mean of overlapping terms is."""
    if not (found := error_of_mean(terms, overlap)):
        return None
    statistic = float(terms.mean() / found.error)
    return Significance(statistic, max(float(stats.t.sf(statistic, found.freedom)), SMALLEST_P))


def diebold_mariano(
    actual: np.ndarray, forecast: np.ndarray, naive: np.ndarray, overlap: int = 1
) -> Significance | None:
    """Diebold and Mariano (1995) on squared errors, with a HAC variance and Harvey's small-sample correction."""
    saved = (actual - naive) ** 2 - (actual - forecast) ** 2
    if not varies(saved / actual**2):
        return None
    if overlap > 1:
        test = above_zero(saved, overlap)
    else:
        result = diebold_mariano_test(actual, naive, forecast, harvey_adj=True)
        test = _one_sided(result.statistic, result.pvalue)
    return _correct_for_reversion(test, forecast - naive, actual - naive, overlap)


def clark_west(actual: np.ndarray, forecast: np.ndarray, naive: np.ndarray, overlap: int = 1) -> Significance | None:
    """Clark and West (2007), for a model that nests no-change and so pays for estimating its parameters."""
    adjusted = 2 * (actual - naive) * (forecast - naive)
    if not varies(adjusted / naive**2):
        return None
    if overlap > 1:
        test = above_zero(adjusted, overlap)
    else:
        lags = int(np.ceil(len(actual) ** (1 / 3)))
        fit = OLS(adjusted, np.ones(len(adjusted))).fit(cov_type="HAC", cov_kwds={"maxlags": lags})
        test = _one_sided(fit.tvalues[0], fit.pvalues[0])
    return _correct_for_reversion(test, forecast - naive, actual - naive, overlap)


def pesaran_timmermann(actual: np.ndarray, predicted: np.ndarray, overlap: int = 1) -> Significance | None:
    """Pesaran and Timmermann (1992), on returns: are the signs right more often than their frequencies explain?"""
    if not (varies(np.sign(actual)) and varies(np.sign(predicted))):
        return None
    up, called = (actual > 0) - (actual > 0).mean(), (predicted > 0) - (predicted > 0).mean()
    if overlap > 1:  # the test is then of the signs' covariance
        test = above_zero(up * called, overlap)
    else:
        result = diagnostic.pesaran_timmermann(actual, predicted, alternative="larger")
        test = Significance(float(result.statistic), max(float(result.pvalue), SMALLEST_P))
    if test and estimate_reversion_bias(called, actual, overlap):  # the sample's share of rises has seen the future
        causal_test = above_zero(up * compute_contrasts(subtract_expanding_mean(called)), overlap)
        return replace(test, p_value=max(test.p_value, causal_test.p_value)) if causal_test else None
    return test
