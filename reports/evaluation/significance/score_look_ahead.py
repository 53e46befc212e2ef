"""Statistics of how a universe's scores depend on later returns.

Skill shifts the distribution of a return, so every estimator of that shift agrees. A score that contains the return
instead follows it in proportion to its variance: more in the tails, and more along the common factors.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import linalg

MAX_LEAD_DAYS = 250
VOLATILITY_HALF_LIFE = 20  # days
PAST_RETURN_WINDOWS = (1, 5, 20, 60, 250)  # days
PAST_SCORE_WINDOWS = (1, 2, 4, 8, 16, 32)  # origins
CENTER_SCALE = 1.5  # mean absolute residuals
TAIL_BOUND = 8.0
FACTOR_COUNT = 5
FOLD_DAYS = 21
MAX_FACTOR_DAYS = 500  # of each fold
BLOCK_DAYS = 256


@dataclass(frozen=True, eq=False)
class ResidualReturns:
    """Returns between execution prices, less the day's median and in units of each instrument's trailing volatility.

    The inputs have a row for each day and a column for each instrument. Row `t` of each result belongs to the close of
    day `first_row + t`: a return is that of an order placed then.
    """

    close: np.ndarray
    quotes: np.ndarray
    is_ranked: np.ndarray
    first_row: int

    @cached_property
    def _history_start(self) -> int:
        return max(self.first_row - max(PAST_RETURN_WINDOWS), 0)

    @cached_property
    def _past_residuals(self) -> pd.DataFrame:
        """The close-to-close residuals up to each day, from `_history_start` on."""
        log_returns = pd.DataFrame(np.log(self.close[self._history_start :]).astype(np.float32)).diff()
        return log_returns.sub(log_returns.where(self.is_ranked[self._history_start :]).mean(axis=1).fillna(0), axis=0)

    def _select_test_rows(self, table: pd.DataFrame) -> np.ndarray:
        return np.asarray(table.to_numpy(np.float32)[self.first_row - self._history_start :])

    @cached_property
    def _volatility(self) -> np.ndarray:
        volatility = self._past_residuals.abs().ewm(halflife=VOLATILITY_HALF_LIFE, min_periods=5).mean()
        return self._select_test_rows(volatility.where(volatility > 0))

    @cached_property
    def characteristics(self) -> list[np.ndarray]:
        """Past returns and volatility, which a score may contain without any look-ahead."""
        totals = self._past_residuals.fillna(0).cumsum()
        past_returns = [totals - totals.shift(window, fill_value=0) for window in PAST_RETURN_WINDOWS]
        arrays = [*map(self._select_test_rows, past_returns), np.log(self._volatility)]
        return [_standardize_rows(np.where(self.is_ranked[self.first_row :], array, np.nan)) for array in arrays]

    @cached_property
    def values(self) -> np.ndarray:
        """NaN where the instrument did not trade."""
        quotes, is_ranked = self.quotes[self.first_row :], self.is_ranked[self.first_row :]
        log_returns = pd.DataFrame(np.log(quotes[2:] / quotes[1:-1]).astype(np.float32))
        log_returns = log_returns.where(is_ranked[:-2] & is_ranked[1:-1])
        residuals = log_returns.sub(log_returns.median(axis=1), axis=0) / self._volatility[:-2]
        return np.asarray(residuals.div(residuals.abs().mean(axis=1), axis=0).to_numpy(np.float32))

    @cached_property
    def center(self) -> np.ndarray:
        """The residuals with shocks weighted down, scaled so that a shift of the returns shifts their mean equally."""
        squares = (self.values / CENTER_SCALE) ** 2
        return _demean_rows(self.values / (1 + squares) / np.nanmean((1 - squares) / (1 + squares) ** 2))

    @cached_property
    def winsorized(self) -> np.ndarray:
        """The residuals with their shocks, on the scale of `center`."""
        return _demean_rows(self.values.clip(-TAIL_BOUND, TAIL_BOUND))

    @cached_property
    def factor_loadings(self) -> list[np.ndarray]:
        """For each of two alternating folds of days, the principal components of the other fold."""
        loadings = []
        for fold in (0, 1):
            returns = self.center[self.folds != fold]
            returns = returns[:: 1 + len(returns) // MAX_FACTOR_DAYS]
            factor_count = min(FACTOR_COUNT, int(self.is_ranked[self.first_row :].sum(axis=1).max()) // 10)
            vectors = linalg.eigh(returns @ returns.T)[1][:, ::-1][:, :factor_count]
            loadings.append(np.linalg.qr(returns.T @ vectors)[0])
        return loadings

    @cached_property
    def folds(self) -> np.ndarray:
        return np.arange(len(self.values)) // FOLD_DAYS % 2

    @cached_property
    def common(self) -> np.ndarray:
        """The part of `center` along the principal components."""
        common = np.empty_like(self.center)
        for fold, loadings in enumerate(self.factor_loadings):
            common[self.folds == fold] = self.center[self.folds == fold] @ loadings @ loadings.T
        return common

    @cached_property
    def common_share(self) -> float:
        """The principal components' share of the variance of `center`."""
        return float(np.vdot(self.common, self.common) / np.vdot(self.center, self.center))

    @property
    def factor_variance_ratio(self) -> float:
        """The variance along a principal component over that along any other direction, which is at least 1."""
        factor_count = self.factor_loadings[0].shape[1]
        other_count = np.count_nonzero(self.center) / len(self.center) - factor_count
        return max(self.common_share / max(factor_count, 1) * other_count / (1 - self.common_share), 1.0)


def _demean_rows(values: np.ndarray) -> np.ndarray:
    """Return `values` less each row's mean, with 0 for NaN."""
    counts = np.maximum((~np.isnan(values)).sum(axis=1, keepdims=True), 1).astype(np.float32)
    return np.asarray(np.nan_to_num(values - np.nansum(values, axis=1, keepdims=True) / counts))


def _standardize_rows(values: np.ndarray) -> np.ndarray:
    deviations = _demean_rows(values)
    return np.asarray((deviations / np.sqrt((deviations**2).mean(axis=1, keepdims=True)).clip(1e-9)).clip(-4, 4))


@dataclass(frozen=True, eq=False)
class LeadProducts:
    """Cross-sectional products of scores and later `ResidualReturns`, by the return's day and the lead from 1 on.

    Each is scaled so that its sum over the days is a correlation. Days are uncorrelated if the scores are causal.
    """

    center: np.ndarray
    winsorized: np.ndarray
    common: np.ndarray
    common_score_share: float  # of the scores' variance, along the principal components

    @classmethod
    def from_scores(cls, daily_scores: np.ndarray, returns: ResidualReturns) -> LeadProducts:
        """`daily_scores` has the shape of `returns`, and 0 for a missing score."""
        score_variance = float(np.vdot(daily_scores, daily_scores)) or np.inf
        return_variance = np.vdot(returns.winsorized, returns.winsorized) / np.count_nonzero(returns.winsorized)
        scale = np.sqrt(score_variance * return_variance * max(np.count_nonzero(daily_scores), 1))
        common_variance = np.mean([((daily_scores @ loadings) ** 2).sum() for loadings in returns.factor_loadings])
        return cls(
            center=_compute_lead_products(daily_scores, returns.center) / scale,
            winsorized=_compute_lead_products(daily_scores, returns.winsorized) / scale,
            common=_compute_lead_products(daily_scores, returns.common) / scale,
            common_score_share=float(common_variance / score_variance),
        )


def compute_unexplained_scores(ranks: np.ndarray, origins: np.ndarray, returns: ResidualReturns) -> np.ndarray:
    """Return the `ranks` less what past prices explain, and less what past prices and earlier scores explain.

    `ranks` has a row for each of `origins`, which are rows of `returns`. Each result has the shape of `returns`.
    """
    characteristics = [characteristic[origins] for characteristic in returns.characteristics]
    totals = np.pad(np.nan_to_num(ranks), ((max(PAST_SCORE_WINDOWS) + 1, 0), (0, 0))).cumsum(axis=0)[:-1]
    past_scores = [(totals[window:] - totals[:-window])[-len(ranks) :] / window for window in PAST_SCORE_WINDOWS]
    unexplained = np.zeros((2, *returns.values.shape), np.float32)
    unexplained[0, origins] = _regress_out(ranks, characteristics)
    unexplained[1, origins] = _regress_out(ranks, characteristics + past_scores)
    return unexplained


def _regress_out(target: np.ndarray, regressors: list[np.ndarray]) -> np.ndarray:
    """Return the residual of a pooled regression, with 0 where `target` is NaN."""
    is_known = ~np.isnan(target)
    design = np.array([regressor[is_known] for regressor in regressors])
    coefficients = np.linalg.lstsq((design @ design.T).astype(np.float64), design @ target[is_known], rcond=1e-6)[0]
    residual = np.full_like(target, np.nan)
    residual[is_known] = target[is_known] - coefficients.astype(np.float32) @ design
    return _demean_rows(residual)


def _compute_lead_products(scores: np.ndarray, returns: np.ndarray) -> np.ndarray:
    padded_scores = np.pad(scores, ((MAX_LEAD_DAYS - 1, 0), (0, 0)))
    products = np.empty((len(returns), MAX_LEAD_DAYS))
    for start in range(0, len(returns), BLOCK_DAYS):
        block = returns[start : start + BLOCK_DAYS]
        all_products = block @ padded_scores[start : start + len(block) + MAX_LEAD_DAYS - 1].T
        rows = np.arange(len(block))[:, None]
        products[start : start + len(block)] = all_products[rows, rows + np.arange(MAX_LEAD_DAYS)[::-1]]
    return products
