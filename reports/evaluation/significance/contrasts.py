"""Centring a series without its future, for tests of whether it predicts returns.

The sample mean of a persistent series depends on later returns. Centred on that mean, a forecast of reversion to an
old price correlates with a random walk's returns in most samples (Stambaugh bias).
"""

import numpy as np
import pandas as pd

BIAS_MARGIN = 1.5  # a sample understates the persistence, most of all where prices reverted
MIN_MATERIAL_BIAS = 0.12  # standard errors
UNIT_ROOT_BIAS = 0.42  # the mean of the Dickey-Fuller t-statistic without a constant
MIN_REACTION_Z = 1.3


def compute_contrasts(deviations: np.ndarray) -> np.ndarray:
    """Return weights that sum to 0 along the last axis, each of which depends only on the `deviations` up to its day.

    Each deviation is offset in equal parts on the days from its own to the last. The weights' products with
    unpredictable returns are then a martingale, whatever the mean return.
    """
    remaining_day_counts = np.arange(deviations.shape[-1], 0, -1)
    return np.asarray(deviations - np.cumsum(deviations / remaining_day_counts, axis=-1))


def subtract_expanding_mean(values: np.ndarray) -> np.ndarray:
    return np.asarray(values - values.cumsum(axis=-1) / np.arange(1, values.shape[-1] + 1))


def compute_expanding_ranks(values: np.ndarray) -> np.ndarray:
    """Return each value's rank among those up to it, from -0.5 to 0.5."""
    ranks = pd.Series(values).expanding().rank().to_numpy()
    return np.asarray((ranks - 0.5) / np.arange(1, len(values) + 1) - 0.5)


def estimate_reversion_bias(values: np.ndarray, outcomes: np.ndarray, overlap: int = 1) -> float:
    """Return the null mean of the t-statistic of `values * outcomes`, or 0 unless it is materially positive.

    A persistent series that falls after each rise has a small standard error in the very samples in which prices
    reverted. The mean is that of an autoregression with the same persistence.
    """
    reactions = np.diff(values)[overlap - 1 :] * (outcomes - outcomes.mean())[:-overlap]
    is_never_positive = reactions.any() and (reactions <= 0).all()  # a position may change only once
    if not (is_never_positive or reactions.sum() < -MIN_REACTION_Z * np.sqrt((reactions**2).sum())):
        return 0.0
    # A Gaussian series crosses its mean at a rate of arccos(autocorrelation) / pi, whatever positions are made of it.
    if not (crossing_angle := np.pi * np.diff(values > values.mean()).mean()):  # constant but for rounding
        return 0.0
    bias = min(BIAS_MARGIN / np.tan(crossing_angle) / np.sqrt(len(values)), UNIT_ROOT_BIAS)
    return float(bias) if bias >= MIN_MATERIAL_BIAS else 0.0


def subtract_standard_errors(gains: np.ndarray, error_count: float) -> np.ndarray:
    """Return `gains` with their mean lowered by `error_count` standard errors."""
    return np.asarray(gains - error_count * gains.std() / np.sqrt(len(gains)))
