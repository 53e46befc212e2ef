"""Price panels and building blocks for the score kinds in `score_leak_kinds.py` and `honest_score_kinds.py`."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import optimize, signal, special

from modewalk.core.ranks import centred_ranks, rank_correlations


@dataclass(frozen=True, eq=False)
class ScoreSample:
    """Arrays have a row for each day and a column for each instrument."""

    close: np.ndarray
    quotes: np.ndarray  # execution prices
    is_ranked: np.ndarray
    origins: np.ndarray  # the rows to score
    horizon: int
    rng: np.random.Generator

    @cached_property
    def returns(self) -> np.ndarray:
        return self.compute_past_return(1)

    def compute_past_return(self, day_count: int) -> np.ndarray:
        return self.close / shift_rows(self.close, day_count) - 1

    def compute_future_return(self, day_count: int, first_day: int = 1) -> np.ndarray:
        """Return the close-to-close return over `day_count` days, from `first_day` days after each row."""
        prices = pd.DataFrame(self.close)
        return (prices.shift(1 - first_day - day_count).ffill() / prices.shift(1 - first_day) - 1).to_numpy()

    @cached_property
    def label(self) -> np.ndarray:
        """The return between execution prices over the horizon."""
        return shift_rows(self.quotes, -1 - self.horizon) / shift_rows(self.quotes, -1) - 1

    def compute_volatility(self, day_count: int) -> np.ndarray:
        return pd.DataFrame(self.returns).rolling(day_count, min_periods=5).std().to_numpy()

    @cached_property
    def features(self) -> np.ndarray:
        """Past-only ranks, by day, instrument and feature."""
        arrays = [self.compute_past_return(day_count) for day_count in (1, 2, 5, 10, 20, 60, 120)]
        arrays += [self.compute_volatility(day_count) for day_count in (10, 60)]
        arrays += [pd.DataFrame(self.returns).rolling(20).max().to_numpy(), self.close / self.quotes, self.close]
        return np.nan_to_num(np.stack([self.rank(array) for array in arrays], axis=-1))

    def rank(self, values: np.ndarray) -> np.ndarray:
        return centred_ranks(np.where(self.is_ranked, values, np.nan))

    def standardize(self, values: np.ndarray) -> np.ndarray:
        table = pd.DataFrame(np.where(self.is_ranked, values, np.nan))
        return table.sub(table.mean(axis=1), axis=0).div(table.std(axis=1), axis=0).fillna(0).to_numpy()

    def compute_normal_scores(self, values: np.ndarray) -> np.ndarray:
        return np.nan_to_num(special.ndtri(self.rank(values) / 12**0.5 + 0.5))

    def draw_noise(self, persistence: float = 0.0) -> np.ndarray:
        """Return a standard normal AR(1) series for each instrument."""
        shocks = self.rng.normal(size=self.close.shape)
        shocks[1:] *= np.sqrt(1 - persistence**2)
        return signal.lfilter([1], [1, -persistence], shocks, axis=0)

    def compute_ic(self, scores: np.ndarray, step: int = 1) -> float:
        rows = self.origins[::step]
        return float(np.nanmean(rank_correlations(np.where(self.is_ranked, scores, np.nan)[rows], self.label[rows])))

    def mix_to_ic(self, leak: np.ndarray, noise: np.ndarray, ic: float) -> np.ndarray:
        """Return `noise` plus the multiple of `leak` that gives a rank IC of `ic`, or `leak` if it has less."""
        leak = np.nan_to_num(leak) / np.nanstd(np.where(self.is_ranked, leak, np.nan)[self.origins])

        def compute_gap(weight: float) -> float:
            return self.compute_ic(weight * leak + (1 - weight) * noise, step=2) - ic

        if compute_gap(1) <= 0:
            return leak
        weight = optimize.brentq(compute_gap, 0, 1, xtol=2e-3) if compute_gap(0) < 0 else 0.05
        return weight * leak + (1 - weight) * noise

    def with_added_returns(self, added_returns: np.ndarray) -> ScoreSample:
        """Return the sample with each row of `added_returns` earned between the next two execution prices."""
        growth = np.exp(np.nan_to_num(shift_rows(added_returns, 1)).cumsum(axis=0))
        is_at_close = np.allclose(self.quotes, self.close, equal_nan=True)
        quote_growth = np.nan_to_num(shift_rows(growth, 1), nan=1.0)
        return replace(
            self, close=self.close * (quote_growth if is_at_close else growth), quotes=self.quotes * quote_growth
        )


def shift_rows(values: np.ndarray, row_count: int) -> np.ndarray:
    return pd.DataFrame(values).shift(row_count).to_numpy()


def simulate_returns(rng: np.random.Generator, day_count: int, instrument_count: int) -> np.ndarray:
    """Return daily returns with a market, ten sectors, fat tails, unequal risks and volatility clustering."""
    shape = day_count, instrument_count
    log_volatility = signal.lfilter([0.07], [1, -0.97], rng.normal(size=shape), axis=0)
    specific = rng.standard_t(4, shape) * rng.uniform(0.007, 0.018, instrument_count) * np.exp(log_volatility)
    sectors = rng.normal(0, 0.008, (day_count, 10))[:, rng.integers(10, size=instrument_count)]
    market = rng.normal(0, 0.012, (day_count, 1)) * rng.uniform(0.5, 1.5, instrument_count)
    return (specific + sectors + market).clip(-0.3, 0.3)
