"""The tests that a thesis runs on its data before any model. Their p-values equal statsmodels'."""

import math
import warnings
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import KDTree
from scipy.stats import norm
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.stats.stattools import jarque_bera
from statsmodels.tsa.stattools import adfuller

from .numbers import WHOLE
from .significance.forecast_skill import Significance
from .significance.resampling import varies

MOST_DAYS = 5000  # the latest
LAGS = 10
FEWEST_DAYS = 30


@dataclass(frozen=True)
class Diagnostics:
    days: Annotated[int, WHOLE]
    adf: Significance | None = None  # against a unit root, with a constant and lags chosen by AIC
    jarque_bera: Significance | None = None  # against normality
    ljung_box: Significance | None = None  # against no autocorrelation
    bds: Significance | None = None  # against independence, in two dimensions


def diagnose(series: np.ndarray) -> Diagnostics:
    values = series[-MOST_DAYS:]
    if len(values) < FEWEST_DAYS or not varies(values):
        return Diagnostics(len(values))
    # A price that seldom moves makes their regressions singular.
    with warnings.catch_warnings(action="ignore"):
        found = [
            adfuller(values, _adf_lags(values), autolag=None, result_object=True),
            jarque_bera(values)[:2],
            acorr_ljungbox(values, [LAGS]).to_numpy()[0],
            _bds(values),
        ]
    tests = [Significance(float(value), float(p_value)) if np.isfinite(value) else None for value, p_value in found]
    return Diagnostics(len(values), *tests)


def _adf_lags(values: np.ndarray) -> int:
    """The number that statsmodels' AIC would choose, from one factorisation in place of a fit for each."""
    most = min(math.ceil(12 * (len(values) / 100) ** 0.25), len(values) // 2 - 2)
    moves = sliding_window_view(np.diff(values), most + 1)[:, ::-1]  # each day's, then the earlier ones
    table = np.column_stack([np.ones(len(moves)), values[most:-1], moves[:, 1:], moves[:, 0]])
    unexplained = np.cumsum(np.asarray(np.linalg.qr(table, "r"))[::-1, -1] ** 2)[::-1][2:]
    return int(np.argmin(len(moves) * np.log(unexplained) + 2 * np.arange(len(unexplained))))


def _bds(values: np.ndarray) -> tuple[float, float]:
    """By counting in a tree. statsmodels' compares every pair four times, which takes a second on 4,000 days."""
    days, reach, ordered = len(values), 1.5 * values.std(ddof=1), np.sort(values)
    neighbours = ordered.searchsorted(values + reach) - ordered.searchsorted(values - reach, side="right") - 1
    triples = (neighbours * (neighbours - 1)).sum() / (days * (days - 1) * (days - 2))
    deviation = 2 * abs(triples - (neighbours.sum() / (days * (days - 1))) ** 2)
    in_twos, pairs = KDTree(sliding_window_view(values, 2)), (days - 1) * (days - 2)
    near_twice = (in_twos.count_neighbors(in_twos, reach, p=np.inf) - (days - 1)) / pairs
    near_once = (neighbours.sum() - 2 * neighbours[0]) / pairs  # on the same days
    statistic = np.sqrt(days - 1) * (near_twice - near_once**2) / deviation
    return statistic, 2 * norm.sf(abs(statistic))
