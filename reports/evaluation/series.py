"""Measures that run through time, for charts and tables to lay out."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...data_feeds import Forecasts
from ...strategies import Backtest
from .performance import daily_rate
from .significance.foresight import MEMORY, Foresight, scores

SHARPE_DAYS = 126
LEADS_SHOWN = 41


def compounded(returns: pd.Series, groups: Any) -> pd.Series:
    return (1 + returns).groupby(groups).prod() - 1


def monthly_returns(backtest: Backtest) -> pd.Series:
    """By year and month."""
    returns = backtest.returns
    return compounded(returns, [returns.index.year, returns.index.month])


def drawdown(equity: pd.Series) -> pd.Series:
    return equity / equity.cummax() - 1


def rolling_sharpe(equity: pd.Series, days_a_year: float, risk_free: float) -> pd.Series:
    returns = (equity.pct_change() - daily_rate(risk_free, days_a_year)).rolling(SHARPE_DAYS)
    return (np.sqrt(days_a_year) * returns.mean() / returns.std().where(lambda sd: sd > 1e-9)).iloc[SHARPE_DAYS:]


def error_saved(forecasts: Forecasts) -> pd.Series:
    """The squared error saved so far, as a share of all no-change's."""
    actual, forecast, last = (forecasts.column(name) for name in ("actual", "forecast", "last_close"))
    naive = (last - actual) ** 2
    return forecasts.by_target(naive - (forecast - actual) ** 2).cumsum() / (np.nansum(naive) or np.nan)


class LeadProfile(NamedTuple):
    """Correlations with each later day's surprise, by days after the target."""

    calls: pd.Series
    news: pd.Series
    luck: float  # three standard errors


def lead_profile(seen: Foresight) -> LeadProfile:
    unit = 1 / np.sqrt(seen.usable.sum())
    calls, news = (unit * seen.by_lead(known) for known in (scores(seen.calls), seen.news(MEMORY)))
    last = max(LEADS_SHOWN, news.abs().idxmax() + 5) if news.abs().max() > 4 * unit else LEADS_SHOWN
    calls, news = (values.loc[:last].rename(lambda lead: lead - 1) for values in (calls, news))
    return LeadProfile(calls, news, 3 * unit)
