"""Common technical indicators. Each day's value rests on that day and earlier ones, and none has the price's unit."""

import numpy as np
import pandas as pd

from ..data_feeds import Bars
from .features import carried_forward, changes, trailing

WILDER = 1 / 14


def technical_indicators(bars: Bars) -> dict[str, np.ndarray]:
    close = bars.close
    high, low = (np.asarray(bars.frame.get(name, close)) for name in ("high", "low"))
    change, month = np.diff(close, prepend=np.nan), pd.Series(close).rolling(20, 2)
    macd, spread = _smoothed(close, 2 / 13) - _smoothed(close, 2 / 27), month.std(ddof=0).to_numpy()
    lowest, highest = trailing(low, 14).min(axis=1), trailing(high, 14).max(axis=1)
    before = np.append(np.nan, close[:-1])
    with np.errstate(invalid="ignore", divide="ignore"):
        table = {
            "rsi": 100 * _smoothed(change.clip(0), WILDER) / _smoothed(np.abs(change), WILDER),
            "macd": (macd - _smoothed(macd, 2 / 10)) / close,
            "bollinger": (close - month.mean().to_numpy()) / np.where(spread > 1e-9 * close, spread, np.nan),
            "stochastic": 100 * (close - lowest) / (highest - lowest),
            "momentum": close / np.append(np.full(10, np.nan), close)[:-10] - 1,
            "trend": close / _mean(close, 60) - 1,
            "atr": _smoothed(np.fmax(high, before) - np.fmin(low, before), WILDER) / close,
        }
    if "volume" in bars.frame:
        volume = np.log1p(bars.column("volume").clip(0))
        table["volume_surge"] = volume - pd.Series(volume).rolling(20, 1).mean().to_numpy()
    return table


def _smoothed(values: np.ndarray, weight: float) -> np.ndarray:
    return np.asarray(pd.Series(values).ewm(alpha=weight, adjust=False).mean())


def characteristics(bars: Bars) -> dict[str, np.ndarray]:
    """What tells one share from another: its past gains, its risk, and how it is traded."""
    logs = np.log(bars.close)
    returns, opens = changes(logs), np.log(np.asarray(bars.frame.get("open", bars.close)))
    high, low = (np.log(np.asarray(bars.frame.get(name, bars.close))) for name in ("high", "low"))
    within = logs - opens
    table = {f"gain_{days}": _mean(returns, days) for days in (5, 20, 60, 120)}
    table |= {f"volatility_{days}": np.sqrt(_mean(returns**2, days)) for days in (5, 20, 60)}
    table |= {
        "year_less_month": 250 * _mean(returns, 250) - 20 * _mean(returns, 20),
        "from_high": logs - pd.Series(logs).rolling(250, 1).max().to_numpy(),
        "best_day": trailing(returns, 20).max(axis=1),
        "skew": _mean(returns**3, 60) / np.maximum(table["volatility_60"], 1e-4) ** 3,
        "overnight_5": _mean(returns - within, 5),
        "overnight_20": _mean(returns - within, 20),
        "overnight_120": _mean(returns - within, 120),
        "daytime_20": _mean(within, 20),
        "upper_shadow": _mean(high - np.maximum(logs, opens), 20),
        "lower_shadow": _mean(np.minimum(logs, opens) - low, 20),
        "unsteady_range": _deviation(high - low, 60) / np.maximum(_mean(high - low, 60), 1e-9),
        "quiet_gain": _mean(returns * (high - low < _mean(high - low, 120)), 160),
        "price": np.log(bars.traded_close),
    }
    if "volume" in bars.frame:
        volume = bars.column("volume")
        value = np.log1p(carried_forward(np.where(volume > 0, volume, np.nan)) * bars.traded_close)
        table |= {f"price_on_value_{days}": _correlation(logs, value, days) for days in (10, 20, 60)}
        table |= {
            "value_traded": _mean(value, 20),
            "week_of_value": _mean(value, 5) - _mean(value, 60),
            "month_of_value": _mean(value, 20) - _mean(value, 250),
            "unsteady_value_20": np.sqrt(_mean((value - _mean(value, 20)) ** 2, 20)),
            "unsteady_value_60": _deviation(value, 60),
            "illiquidity": np.log(_mean(np.abs(returns), 20) + 1e-6) - _mean(value, 20),
            "rises_on_value": _correlation(returns, changes(value), 20),
        }
    return table


def _mean(values: np.ndarray, days: int) -> np.ndarray:
    """Of the latest days, or of all so far."""
    running = values.cumsum()
    return np.asarray(
        (running - np.append(np.zeros(days), running)[:-days]) / np.minimum(np.arange(len(values)) + 1, days)
    )


def _deviation(values: np.ndarray, days: int) -> np.ndarray:
    return np.asarray(np.sqrt(np.maximum(_mean(values**2, days) - _mean(values, days) ** 2, 0)))


def _correlation(one: np.ndarray, other: np.ndarray, days: int) -> np.ndarray:
    spreads = np.maximum(_deviation(one, days) * _deviation(other, days), 1e-6)
    return np.asarray((_mean(one * other, days) - _mean(one, days) * _mean(other, days)) / spreads)
