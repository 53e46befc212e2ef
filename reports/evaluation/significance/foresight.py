"""How forecasts depend on the days after their target, beyond what earlier prices explain.

An honest forecast cannot know how the price will surprise. So both sides are cleared of the past: the forecast of its
own earlier values and of earlier moves, which leaves its news, and each later return of the series' own pattern.
"""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special, stats

from ....data_feeds import Bars, Forecasts

PAST_MOVES = (1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 40, 60, 120, 250)  # days
MEDIAN_DAYS = (3, 5, 10, 20)
LONGEST_LAG, MOST_PATTERNS, PATTERN_PROOF = 250, 12, 3.7  # the last in standard errors, allowing for the lags tried
LONGEST_LEAD = 130
MEMORY = 3  # earlier calls, at most, against which one is news
BAD_TICK = 8  # usual daily moves, by which a close stands off both its neighbours


def scores(values: np.ndarray) -> np.ndarray:
    """Normal scores of the ranks, on which no single day weighs much."""
    normal = special.ndtri(stats.rankdata(values) / (len(values) + 1))
    return np.asarray(normal - normal.mean())


def correlation(one: np.ndarray, other: np.ndarray) -> float:
    """Zero where either is constant."""
    return float(np.corrcoef(one, other)[0, 1]) if len(one) > 2 and np.ptp(one) > 0 and np.ptp(other) > 0 else 0.0


def _earlier(values: np.ndarray, days: int, fill: float = 0.0) -> np.ndarray:
    return np.append(np.full(days, fill), values)[: len(values)]


def _residual(values: np.ndarray, columns: list[np.ndarray], usable: np.ndarray) -> np.ndarray:
    """Of least squares with a constant, on the usable rows; zero on the others."""
    table = np.column_stack([np.ones(len(values)), *(column / (column.std() or 1) for column in columns)])
    return np.where(usable, values - table @ np.linalg.lstsq(table[usable], values[usable])[0], 0)


def _tamed(values: np.ndarray) -> np.ndarray:
    sizes = np.abs(values[values != 0])
    bound = np.quantile(sizes, 0.97) if len(sizes) else 0
    return np.clip(values, -bound, bound)


def z_score(weights: np.ndarray, surprises: np.ndarray) -> float:
    """Standard normal if the weights were known before the surprises, however either clusters."""
    gains = weights * surprises
    return float(gains.sum() / (np.sqrt((gains**2).sum()) or 1))


def surprises_of(logs: np.ndarray) -> tuple[np.ndarray, float]:
    """Each day's return less the series' own pattern, in normal scores; and that pattern's correlation with it."""
    returns = scores(np.diff(logs, prepend=logs[0]))
    series = pd.Series(logs)
    # A thin market's price spikes and falls back to its median, which no sum of lags describes.
    gaps = [_earlier(scores(series.rolling(days, 1).median().to_numpy() - logs), 1) for days in MEDIAN_DAYS]
    lags = sliding_window_view(np.append(np.zeros(min(LONGEST_LAG, len(logs) // 3)), returns), len(logs))[-2::-1]
    candidates, chosen, left = np.vstack([*gaps, lags]), [], returns
    squares = candidates**2
    for _ in range(MOST_PATTERNS):
        proofs = np.abs(candidates @ left) / np.sqrt(squares @ left**2).clip(1e-12)
        proofs[: len(gaps) + 5] += 0.7  # few of these are tried, and patterns are commonest there
        if proofs.max() < PATTERN_PROOF:
            break
        chosen.append(candidates[proofs.argmax()])
        left = _residual(returns, chosen, np.ones(len(logs), bool))
    return left, float(np.sqrt(max(1 - left.var() / (returns.var() or 1), 0))) if chosen else 0.0


class _Closes(NamedTuple):
    logs: np.ndarray  # with bad ticks taken out
    is_bad: np.ndarray
    surprises: np.ndarray
    pattern: float


@lru_cache(maxsize=1)  # an instrument's models are judged one after another
def _closes_of(bars: Bars) -> _Closes:
    logs = pd.Series(np.log(np.where(bars.close > 0, bars.close, np.nan))).ffill().bfill()
    middle = logs.rolling(3, center=True).median().fillna(logs)
    is_bad = (logs - middle).abs() > BAD_TICK * logs.diff().abs().quantile(0.7)
    is_bad &= is_bad.mean() < 0.01  # more are a thin market's habit
    cleaned = logs.mask(is_bad, middle).to_numpy()
    return _Closes(cleaned, is_bad.to_numpy(), *surprises_of(cleaned))


@dataclass(frozen=True, eq=False)
class Foresight:
    """Arrays have a value for each day from the first origin to the last. A day left out is a flat call."""

    forecasts: Forecasts
    bars: Bars
    _news: dict[int, np.ndarray] = field(default_factory=dict, init=False, repr=False)  # by memory

    @cached_property
    def rows(self) -> np.ndarray:
        origins = self.forecasts.rows_in(self.bars)
        return np.arange(origins[0], min(origins[-1] + 1, len(self.bars) - self.horizon))

    @property
    def horizon(self) -> int:
        return self.forecasts.horizon

    @cached_property
    def is_open(self) -> np.ndarray:
        """Whether the day has a forecast, or is left flat. Otherwise an earlier forecast still stands."""
        made = np.isin(self.rows, self.forecasts.rows_in(self.bars))
        return np.asarray(made | (np.convolve(made, np.ones(self.horizon))[: len(made)] == 0))

    @cached_property
    def calls(self) -> np.ndarray:
        calls = np.zeros(len(self.bars))
        calls[self.forecasts.rows_in(self.bars)] = self.forecasts.predicted_return
        return np.asarray(calls[np.maximum.accumulate(np.where(self.is_open, self.rows, 0))])

    @cached_property
    def _closes(self) -> _Closes:
        return _closes_of(self.bars)

    @property
    def returns(self) -> np.ndarray:
        """Of the day after each origin, in logs."""
        return np.diff(self._closes.logs)[self.rows]

    @cached_property
    def usable(self) -> np.ndarray:
        """Not the first days, whose earlier calls are unknown, nor those whose calls rest on a bad tick."""
        is_bad = self._closes.is_bad * 1.0
        is_near = np.sum([_earlier(is_bad, days) for days in range(4)], axis=0)[self.rows] > 0
        return np.asarray(~is_near & (np.arange(len(self.rows)) >= MEMORY))

    @cached_property
    def _surprises(self) -> np.ndarray:
        return np.append(self._closes.surprises, np.zeros(LONGEST_LEAD + self.horizon))

    @property
    def own_pattern(self) -> float:
        return self._closes.pattern

    def surprise(self, lead: int) -> np.ndarray:
        """Lead 1 is all the days up to the target, and each further lead one day after it. Zero past the last close."""
        if lead > 1:
            return self._surprises[self.rows + self.horizon + lead - 1]
        return np.asarray(sum(self._surprises[self.rows + day] for day in range(1, self.horizon + 1)))

    @cached_property
    def _past(self) -> list[np.ndarray]:
        logs = self._closes.logs
        moves = [days for days in PAST_MOVES if days <= max(self.rows[-1] // 2, 5)]
        return [(logs - _earlier(logs, days, logs[0]))[self.rows] for days in moves]

    @cached_property
    def _log_calls(self) -> np.ndarray:
        return np.asarray(np.log1p(self.calls.clip(-0.9)))

    def news(self, memory: int) -> np.ndarray:
        """What is new in each call, beside the last `memory` calls and the earlier moves."""
        if memory not in self._news:
            own = [_earlier(self._log_calls, days + 1) for days in range(memory)]
            news = _residual(self._log_calls, [*own, *self._past], self.usable)
            self._news[memory] = _tamed(news) if news.std() > 1e-7 * self._log_calls.std() else 0 * news
        return self._news[memory]

    @cached_property
    def beyond_prices(self) -> np.ndarray:
        """The part of each call that the price, its earlier moves and a straight line do not give."""
        return _residual(self._log_calls, [self._closes.logs[self.rows], self.rows, *self._past], self.usable)

    @property
    def freshness(self) -> float:
        """The news over the calls' daily changes: near 0 if nothing enters them but the price and a fixed curve."""
        return float(self.news(MEMORY).std() / (_tamed(np.diff(self._log_calls)).std() or np.inf))

    @property
    def roughness(self) -> float:
        """The news beside three earlier calls over that beside one: near 1 unless the news is itself a smooth curve."""
        return float(self.news(MEMORY).std() / self.news(1).std()) if self.news(1).any() else 1.0

    @property
    def share_beyond_prices(self) -> float:
        return float(self.beyond_prices.var() / (self._log_calls[self.usable].var() or np.inf))

    @property
    def contrariness(self) -> float:
        """How strongly the calls lean against the last five days' move."""
        return -correlation(scores(self.calls), scores(self._past[PAST_MOVES.index(5)]))

    def by_lead(self, known: np.ndarray) -> pd.Series:
        """The z-score of `known` against each later day's surprise."""
        leads = range(1, min(LONGEST_LEAD, len(self.rows) // 2) + 1)
        return pd.Series([self.over_leads(known, lead, lead) for lead in leads], leads)

    def over_leads(self, known: np.ndarray, first: int, last: int) -> float:
        """The z-score of `known` against the surprises of those leads together. Each day counts once in it."""
        first_day, last_day = 1 if first == 1 else first + self.horizon - 1, last + self.horizon - 1
        weights = np.convolve(known, np.ones(last_day - first_day + 1))
        return z_score(weights, self._surprises[self.rows[0] + first_day :][: len(weights)])
