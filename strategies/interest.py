"""What idle cash earns."""

import numpy as np
import pandas as pd

from ..core.errors import InputError
from ..core.texts import Text
from ..data_feeds import Bars
from ..data_feeds.bars import DRIVER_STALE_DAYS, iso
from .market import Market

YEAR = 365.25  # days
LOWEST, HIGHEST = -10, 100  # percent


def _latest(rates: Bars, days: pd.DatetimeIndex) -> np.ndarray:
    return np.asarray(rates.days.searchsorted(days, side="right") - 1)


def unrated_days(rates: Bars, days: pd.DatetimeIndex) -> pd.DatetimeIndex:
    latest = _latest(rates, days)
    return days[(latest < 0) | ((days - rates.days[latest]).days > DRIVER_STALE_DAYS)]


def require_rates(rates: Bars, days: pd.DatetimeIndex) -> None:
    """On each of those days but the last, whose night is not in the test."""
    if len(lacking := unrated_days(rates, days[:-1])):
        raise InputError(
            Text("error.rates_miss", name=rates.name, span=rates.span, first=iso(lacking[0]), last=iso(lacking[-1]))
        )
    used = rates.close[_latest(rates, days[:-1])]
    if not ((used > LOWEST) & (used < HIGHEST)).all():
        raise InputError(
            f"{rates.name} reaches {used[np.abs(used).argmax()]:g}, which is no interest rate. Give percent a year, "
            "as in 2.5, and pick the column with FILE#NAME."
        )


def _nights(days: pd.DatetimeIndex, market: Market, rates: Bars | None) -> tuple[np.ndarray, np.ndarray]:
    """From each day to the next: the yearly rate as of the first, and the share of a year."""
    yearly = rates.close[np.maximum(_latest(rates, days[:-1]), 0)] / 100 if rates else market.risk_free
    years = (
        1 / market.days_a_year if market.days_a_year else np.diff(days.to_numpy("datetime64[D]")).astype(float) / YEAR
    )
    return np.broadcast_to(yearly, len(days) - 1), np.broadcast_to(years, len(days) - 1)


def cash_growth(days: pd.DatetimeIndex, market: Market, rates: Bars | None) -> np.ndarray:
    """What one unit of cash becomes from each day to the next."""
    yearly, years = _nights(days, market, rates)
    return np.asarray((1 + yearly) ** (years * market.interest))


def steady_rate(days: pd.DatetimeIndex, market: Market, rates: Bars | None) -> float:
    """The constant rate that earns the same over those days."""
    if not rates:
        return market.risk_free
    yearly, years = _nights(days, market, rates)
    return float(np.expm1(np.average(np.log1p(yearly), weights=years)))
