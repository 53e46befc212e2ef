"""What the tests and the verdict are about: the capital split equally over a schedule's rebalance offsets."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd

from ...strategies import Backtest
from . import timing
from .numbers import PERCENT
from .performance import compute_excess_return, year_of
from .significance.contrasts import estimate_reversion_bias, subtract_standard_errors


@dataclass(frozen=True)
class OffsetReturn:
    offset: int  # sessions after the requested start
    total_return: Annotated[float, PERCENT]
    excess_return: Annotated[float | None, PERCENT]  # a year, over the benchmark with the same offset


@dataclass(frozen=True, eq=False)
class Tranches:
    """Means over the offsets, by day. With a single offset they are the backtest's own."""

    offset_returns: list[OffsetReturn]
    returns: pd.Series
    benchmark_returns: pd.Series
    weights: np.ndarray  # by day and instrument, over the tranches that have started
    fill_gain: float  # of a single instrument, as `timing.slipped`

    @classmethod
    def from_backtests(cls, backtest: Backtest, benchmark: Backtest) -> Tranches:
        offsets = backtest.setup.list_rebalance_offsets()
        days_a_year = year_of(backtest)[0]
        offset_returns, returns, benchmark_returns = [], [], []
        weight_sums = np.zeros_like(backtest.ledger.values[1:])
        for offset in offsets:
            tranche = backtest.simulate_offset(offset)
            weight_sums += timing.shares_of(tranche)
            returns.append(tranche.returns)
            benchmark_returns.append(benchmark.get_offset_equity(offset).pct_change().iloc[1:])
            excess_return = compute_excess_return(
                returns[-1].to_numpy()[offset:], benchmark_returns[-1].to_numpy()[offset:], days_a_year
            )
            offset_returns.append(OffsetReturn(offset, tranche.total_return, excess_return))
        started_counts = np.searchsorted(offsets, np.arange(len(weight_sums)), side="right")
        return cls(
            offset_returns,
            pd.concat(returns, axis=1).mean(axis=1),
            pd.concat(benchmark_returns, axis=1).mean(axis=1),
            weight_sums / started_counts[:, None],
            0.0 if backtest.setup.is_book or len(offsets) > 1 else timing.slipped(backtest),
        )

    @property
    def total_return(self) -> float:
        return float((1 + self.returns).prod() - 1)

    @property
    def benchmark_total_return(self) -> float:
        return float((1 + self.benchmark_returns).prod() - 1)

    def estimate_reversion_bias(self) -> float:
        """Return it for one instrument's positions. Over a portfolio's instruments it averages out."""
        if self.weights.shape[1] > 1:
            return 0.0
        return estimate_reversion_bias(self.weights[:, 0], self.benchmark_returns.to_numpy())

    def compute_gains_over_benchmark(self) -> np.ndarray:
        """Return the daily log excess returns, as SPA tests them."""
        gains = np.log1p(self.returns.to_numpy()) - np.log1p(self.benchmark_returns.to_numpy())
        return subtract_standard_errors(gains, self.estimate_reversion_bias())

    def compute_gains_over_cash(self, daily_rate: float) -> np.ndarray:
        """Return the daily returns over `daily_rate`, as the deflated Sharpe ratio tests them."""
        return subtract_standard_errors(self.returns.to_numpy() - daily_rate, self.estimate_reversion_bias())
