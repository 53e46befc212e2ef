"""What an account earned, alone and against another."""

import warnings
from dataclasses import asdict, dataclass, replace
from typing import Annotated

import empyrical
import numpy as np
import pandas as pd

from ...strategies import Backtest
from .numbers import MONEY, ONE_PLACE, PERCENT, ROUGH_PERCENT, TWO_PLACES, WHOLE, defined, quotient

SIX_MEASURES = ("total_return", "annual_return", "annual_volatility", "sharpe", "max_drawdown", "calmar")


@dataclass(frozen=True)
class Performance:
    final_equity: Annotated[float, MONEY]
    total_return: Annotated[float, PERCENT]
    annual_return: Annotated[float | None, PERCENT]
    annual_volatility: Annotated[float | None, PERCENT]
    sharpe: Annotated[float | None, TWO_PLACES]
    max_drawdown: Annotated[float, PERCENT]
    calmar: Annotated[float | None, TWO_PLACES]


@dataclass(frozen=True)
class Investment(Performance):
    closed_trades: Annotated[int, WHOLE]
    trade_win_rate: Annotated[float | None, ROUGH_PERCENT]
    exposure: Annotated[float, ROUGH_PERCENT]  # the mean share of the account that was invested at the close
    turnover: Annotated[float, ONE_PLACE]  # times a year that the whole account was bought or sold
    fees: Annotated[float, MONEY]


@dataclass(frozen=True)
class Relative:
    """All are yearly."""

    excess_return: Annotated[float | None, PERCENT]
    alpha: Annotated[float | None, PERCENT]
    beta: Annotated[float | None, TWO_PLACES]
    tracking_error: Annotated[float | None, PERCENT]
    information_ratio: Annotated[float | None, TWO_PLACES]


def daily_rate(annual: float, days_a_year: float) -> float:
    return float((1 + annual) ** (1 / days_a_year) - 1)


def performance(equity: pd.Series, days_a_year: float, risk_free: float) -> Performance:
    """The six measures of an equity curve that starts with the starting capital."""
    returns = equity.pct_change().iloc[1:].to_numpy()
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # one day, or an overflowing annual rate
        annual = defined(empyrical.annual_return(returns, annualization=days_a_year))
        volatility = defined(empyrical.annual_volatility(returns, annualization=days_a_year))
        sharpe = empyrical.sharpe_ratio(returns, daily_rate(risk_free, days_a_year), annualization=days_a_year)
    drawdown = float(empyrical.max_drawdown(returns))
    return Performance(
        final_equity=float(equity.iloc[-1]),
        total_return=float(equity.iloc[-1] / equity.iloc[0] - 1),
        annual_return=annual,
        annual_volatility=volatility,
        sharpe=defined(sharpe) if volatility else None,
        max_drawdown=drawdown,
        calmar=None if annual is None else quotient(annual, -drawdown),
    )


def compute_excess_return(returns: np.ndarray, benchmark_returns: np.ndarray, days_a_year: float) -> float | None:
    """Return the difference of the annual returns of two series of daily returns."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # as in `performance`
        annual_return = empyrical.annual_return(returns, annualization=days_a_year)
        return defined(annual_return - empyrical.annual_return(benchmark_returns, annualization=days_a_year))


def relative(equity: pd.Series, benchmark: pd.Series, days_a_year: float, risk_free: float) -> Relative:
    """One equity curve against another on the same days."""
    own, other = (curve.pct_change().iloc[1:].to_numpy() for curve in (equity, benchmark))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # as in `performance`
        alpha, beta = empyrical.alpha_beta_aligned(
            own, other, daily_rate(risk_free, days_a_year), annualization=days_a_year
        )
        tracking_error = defined(empyrical.annual_volatility(own - other, annualization=days_a_year))
    lead = (own - other).mean() * days_a_year
    return Relative(
        excess_return=compute_excess_return(own, other, days_a_year),
        alpha=defined(alpha),
        beta=defined(beta),
        tracking_error=tracking_error,
        information_ratio=lead / tracking_error if tracking_error and tracking_error > 1e-9 else None,
    )


def year_of(backtest: Backtest) -> tuple[float, float]:
    """Its days a year and its risk-free rate."""
    assert backtest.market.days_a_year is not None
    return backtest.market.days_a_year, backtest.market.risk_free


def traded_equities(backtest: Backtest) -> float:
    """How many times over the whole account was bought or sold."""
    fills = backtest.fills
    return float((fills["units"] * fills["price"] / fills["account"]).sum())


def fill_costs(backtest: Backtest) -> np.ndarray:
    """Each fill's fee and slippage, as a share of the account at the time."""
    fills = backtest.fills
    is_sale = fills["side"].to_numpy() == "sell"
    units, price, fee, account = (fills[name].to_numpy(np.float64) for name in ("units", "price", "fee", "account"))
    slipped = units * np.abs(price - backtest.ledger.fills["quote"])
    if not backtest.setup.is_book:  # whose account is valued at the fill's price, after a sale has slipped
        account = account + is_sale * slipped
    return np.asarray((fee + slipped) / account)


def cost_share(backtest: Backtest) -> float:
    return float(fill_costs(backtest).sum())


def investment(backtest: Backtest) -> Investment:
    days_a_year, risk_free = year_of(backtest)
    earned = performance(backtest.equity, days_a_year, risk_free)
    return Investment(
        **asdict(earned if len(backtest.fills) else replace(earned, sharpe=None)),  # interest alone takes no risk
        closed_trades=len(backtest.trades),
        trade_win_rate=quotient((backtest.trades["profit"] > 0).sum(), len(backtest.trades)),
        exposure=float(backtest.invested_fractions.mean()),
        turnover=traded_equities(backtest) * days_a_year / len(backtest.setup.rows),
        fees=float(backtest.fills["fee"].sum()),
    )
