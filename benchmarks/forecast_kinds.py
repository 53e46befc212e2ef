"""Leaky and honest ways of forecasting a seeded walk. Each gives a log return at every close but the last."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import interpolate, ndimage, signal
from sklearn.ensemble import RandomForestRegressor
from statsmodels.nonparametric.smoothers_lowess import lowess
from statsmodels.tsa.filters.hp_filter import hpfilter
from synthetic import random_walk

import modewalk as mw

HISTORY = 400  # days before the test
Kind = Callable[[np.ndarray, np.random.Generator], np.ndarray]  # takes log closes


def towards(smooth: Callable[[np.ndarray], np.ndarray]) -> Kind:
    return lambda logs, rng: smooth(logs)[1:] - logs[:-1]


def along(smooth: Callable[[np.ndarray], np.ndarray]) -> Kind:
    """The smoothed price's next change, added to the last close."""
    return lambda logs, rng: np.diff(smooth(np.exp(logs))) / np.exp(logs[:-1])


def centred(days: int) -> Callable[[np.ndarray], np.ndarray]:
    return lambda logs: pd.Series(logs).rolling(days, center=True, min_periods=1).mean().to_numpy()


def without_fastest(method: str, count: int) -> Callable[[np.ndarray], np.ndarray]:
    return lambda logs: logs - mw.rolling_decompose(logs, method, len(logs), len(logs), jobs=1)[0, :count].sum(axis=0)


def polynomial(logs: np.ndarray) -> np.ndarray:
    days = np.arange(len(logs))
    return np.log(np.polynomial.Chebyshev.fit(days[HISTORY + 1 :], np.exp(logs[HISTORY + 1 :]), 6)(days).clip(1))


def spline(logs: np.ndarray) -> np.ndarray:
    days = np.arange(len(logs))
    return interpolate.LSQUnivariateSpline(days, logs, days[60:-30:60])(days)


def joined(days: int) -> Callable[[np.ndarray], np.ndarray]:
    return lambda logs: np.interp(np.arange(len(logs)), np.arange(0, len(logs), days), logs[::days])


def local_lines(logs: np.ndarray) -> np.ndarray:
    return lowess(logs, np.arange(len(logs)), frac=60 / len(logs), it=0, delta=3, return_sorted=False)


def singular_spectrum(logs: np.ndarray, window: int = 30, kept: int = 3) -> np.ndarray:
    rows = np.lib.stride_tricks.sliding_window_view(logs, window)
    basis = np.linalg.svd(rows, full_matrices=False)[2][:kept]
    days = np.add.outer(np.arange(len(rows)), np.arange(window)).ravel()
    return np.bincount(days, (rows @ basis.T @ basis).ravel()) / np.bincount(days)


def lags_of(logs: np.ndarray, count: int) -> np.ndarray:
    returns = pd.Series(logs).diff()
    return np.column_stack([np.ones(len(logs)), *(returns.shift(lag).fillna(0) for lag in range(count))])[:-1]


def autoregression(count: int, fitted_on: slice) -> Kind:
    def forecast(logs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        lags = lags_of(logs, count)
        return lags @ np.linalg.lstsq(lags[fitted_on], np.diff(logs)[fitted_on])[0]

    return forecast


def planted(correlation: float, days: int = 1) -> Kind:
    """A true hint of the next `days` days' move."""

    def forecast(logs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        move = (np.append(logs, [logs[-1]] * days)[days:] - logs)[:-1] / np.sqrt(days)
        return 0.2 * (correlation * move + np.sqrt(1 - correlation**2) * rng.normal(0, move.std(), len(move)))

    return forecast


def slow_noise(logs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return signal.lfilter([0.0003], [1, -0.98], rng.normal(size=len(logs) - 1))


def forest(logs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    lags = lags_of(logs, 5)
    return RandomForestRegressor(15, max_depth=4, random_state=0).fit(lags, np.diff(logs)).predict(lags)


def extrapolated(logs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (logs[HISTORY] + (logs[HISTORY] - logs[0]) * (np.arange(len(logs)) / HISTORY - 1))[1:] - logs[:-1]


def trailing(smooth: Callable[[pd.Series], pd.Series]) -> Kind:
    return lambda logs, rng: (smooth(pd.Series(logs)).to_numpy() - logs)[:-1]


LEAKS: dict[str, Kind] = {
    "centred mean of 5": towards(centred(5)),
    "centred mean of 61": towards(centred(61)),
    "slope of a centred mean of 21": along(centred(21)),
    "slope of whole-series EMD, less one part": along(without_fastest("emd", 1)),
    "slope of whole-series EMD, less three": along(without_fastest("emd", 3)),
    "slope of whole-series VMD's trend": along(
        lambda close: mw.rolling_decompose(close, "vmd:modes=5", len(close), len(close), jobs=1)[0, -2]
    ),
    "slope of whole-series SSA": along(singular_spectrum),
    "direction to a centred mean of 21": lambda logs, rng: 1e-4 * np.sign(towards(centred(21))(logs, rng)),
    "centred mean of 11, with noise": lambda logs, rng: (
        towards(centred(11))(logs, rng) + rng.normal(0, 0.005, len(logs) - 1)
    ),
    "slope between monthly prices": along(joined(21)),
    "slope of LOWESS": along(local_lines),
    "direction of a Gaussian smooth": lambda logs, rng: 1e-4 * np.sign(np.diff(ndimage.gaussian_filter1d(logs, 15))),
    "Hodrick-Prescott": towards(lambda logs: hpfilter(logs, 14_400)[1]),
    "Savitzky-Golay": towards(lambda logs: signal.savgol_filter(logs, 41, 3)),
    "two-way Butterworth": towards(lambda logs: signal.filtfilt(*signal.butter(3, 0.05), logs)),
    "whole-series EMD": towards(without_fastest("emd", 3)),
    "whole-series VMD": towards(without_fastest("vmd:modes=5", 3)),
    "whole-series SSA": towards(singular_spectrum),
    "in-sample polynomial": towards(polynomial),
    "in-sample spline": towards(spline),
    "in-sample AR(20)": autoregression(20, slice(HISTORY, None)),
    "only the days that rose": lambda logs, rng: np.where(
        (np.diff(logs) > 0) & (rng.random(len(logs) - 1) < 0.6), 1e-4, np.nan
    ),
}
# What docs/verdict.md names as beyond the signs.
MISSED: dict[str, Kind] = {
    "in-sample shallow forest": forest,
    "the mean of each block of 32 days": towards(
        lambda logs: pd.Series(logs).groupby(np.arange(len(logs)) // 32).transform("mean").to_numpy()
    ),
    "the mean of the whole test": lambda logs, rng: 0.02 * (logs[HISTORY:].mean() - logs[:-1]),
}
HONEST: dict[str, Kind] = {
    "noise": planted(0),
    "a true edge of 0.2": planted(0.2),
    "a true edge of 0.2 over five days": planted(0.2, 5),
    "directions with a true edge": lambda logs, rng: 1e-4 * np.sign(planted(0.2)(logs, rng)),
    "a true edge on a lagging price": lambda logs, rng: (
        0.1 * trailing(lambda logs: logs.rolling(5, 1).mean())(logs, rng) + planted(0.2)(logs, rng)
    ),
    "slow noise": slow_noise,
    "slow noise, smoothed again": lambda logs, rng: signal.lfilter([0.1], [1, -0.9], slow_noise(logs, rng)),
    "a crossing of two trailing means": lambda logs, rng: (
        0.05
        * (
            trailing(lambda logs: logs.rolling(12, 1).mean())(logs, rng)
            - trailing(lambda logs: logs.rolling(50, 1).mean())(logs, rng)
        )
    ),
    "AR(20), fitted before the test": autoregression(20, slice(HISTORY)),
    "trailing mean of 20": trailing(lambda logs: logs.rolling(20, 1).mean()),
    "exponential mean of 200": trailing(lambda logs: logs.ewm(span=200).mean()),
    "trailing median of 60": trailing(lambda logs: logs.rolling(60, 1).median()),
    "momentum's direction": lambda logs, rng: 1e-4 * np.sign(pd.Series(logs).diff(60).fillna(0).to_numpy()[:-1]),
    "a trend, extrapolated once": extrapolated,
    "noise on half the days": lambda logs, rng: np.where(
        rng.random(len(logs) - 1) < 0.5, planted(0)(logs, rng), np.nan
    ),
}


def forecast(kind: Kind, bars: mw.Bars, seed: int) -> mw.Forecasts:
    returns = kind(np.log(bars.close), np.random.default_rng([seed, 1]))[HISTORY:]
    origins = HISTORY + np.flatnonzero(np.isfinite(returns))
    return mw.Forecasts.at(
        bars, origins, "theirs", "external", forecast=bars.close[origins] * np.exp(returns[np.isfinite(returns)])
    )


def on_walk(kind: Kind, days: int, seed: int) -> tuple[mw.Bars, mw.Forecasts]:
    bars = random_walk(HISTORY + days + 1, seed)
    return bars, forecast(kind, bars, seed)


def bars_from(returns: np.ndarray) -> mw.Bars:
    walk = random_walk(len(returns))
    return mw.Bars(pd.DataFrame({"close": 100 * np.exp(returns.cumsum())}, walk.days))


def with_drift(days: int, seed: int) -> tuple[mw.Bars, mw.Forecasts]:
    """A slow drift that the forecaster sees, with a correlation of 0.15."""
    rng = np.random.default_rng(seed)
    drift = signal.lfilter([0.0015 * np.sqrt(1 - 0.95**2)], [1, -0.95], rng.normal(size=HISTORY + days + 1))
    bars = bars_from(drift + rng.normal(0, 0.01, len(drift)))
    return bars, forecast(lambda logs, rng: drift[1:], bars, seed)


def with_pattern(weights: dict[int, float]) -> Callable[[int, int], tuple[mw.Bars, mw.Forecasts]]:
    """Returns that depend on their own lags, with fat tails, and an autoregression fitted before the test."""

    def make(days: int, seed: int) -> tuple[mw.Bars, mw.Forecasts]:
        lags = [1, *(-weights.get(lag, 0) for lag in range(1, max(weights) + 1))]
        bars = bars_from(signal.lfilter([0.007], lags, np.random.default_rng(seed).standard_t(4, HISTORY + days + 1)))
        return bars, forecast(autoregression(max(weights), slice(HISTORY)), bars, seed)

    return make


PATTERNED = {
    "a slow drift, truly seen": with_drift,
    "AR(2) on an AR(2) series": with_pattern({1: 0.1, 2: 0.6}),
    "AR(22) on a monthly pattern": with_pattern({22: 0.5}),
}
