"""Scores that use no later price: factors, walk-forward models, and signals that are added to later returns."""

import numpy as np
import pandas as pd
from score_leak_kinds import create_booster
from score_samples import ScoreSample, shift_rows
from sklearn.linear_model import Ridge

DAILY_DISPERSION = 0.018  # a typical cross-sectional deviation of returns


def get_window(sample, day_count):
    return pd.DataFrame(sample.returns).rolling(day_count, min_periods=5)


def fit_walk_forward(sample: ScoreSample, model):
    """Return the predictions of `model`, refitted each year to the labels known by then."""
    scores, label = np.zeros(sample.close.shape), sample.standardize(sample.label).clip(-3, 3)
    for start in sample.origins[::250]:
        rows = slice(max(start - 750, 0), start - sample.horizon - 1, 2)
        model.fit(sample.features[rows][sample.is_ranked[rows]], label[rows][sample.is_ranked[rows]])
        features = sample.features[start : start + 250]
        scores[start : start + 250] = model.predict(features.reshape(-1, features.shape[-1])).reshape(len(features), -1)
    return scores


def compute_peer_return(sample):
    """Return the last day's return of the instruments that moved with each one before the test."""
    returns = sample.standardize(sample.returns)
    history = returns[max(sample.origins[0] - 250, 0) : sample.origins[0]]
    similarity = (history.T @ history / len(history)).clip(0) * (1 - np.eye(returns.shape[1]))
    return returns @ similarity


def plant_signal(create_signal, daily_ic, day_count=1, noise=0.0):
    """Return a kind whose signal is added to the returns of the `day_count` days after each execution."""

    def create_kind(sample):
        signal = sample.standardize(create_signal(sample))
        effect = pd.DataFrame(signal).rolling(day_count, min_periods=1).sum().to_numpy()
        return sample.with_added_returns(daily_ic * DAILY_DISPERSION * effect), signal + noise * sample.draw_noise()

    return create_kind


def plant_scaled_signal(sample):
    """The signal's effect is proportional to each instrument's volatility."""
    signal = sample.draw_noise(0.5)
    return sample.with_added_returns(0.12 * signal * np.nan_to_num(sample.compute_volatility(20))), signal


def draw_sector_signal(sample):
    sectors = sample.rng.integers(10, size=sample.close.shape[1])
    return sample.draw_noise(0.8)[:, sectors] + sample.draw_noise(0.8)


FACTORS = {
    "1-day reversal": lambda sample: -sample.returns,
    "5-day reversal": lambda sample: -sample.compute_past_return(5),
    "20-day reversal": lambda sample: -sample.compute_past_return(20),
    "12-1 momentum": lambda sample: shift_rows(sample.compute_past_return(220), 20),
    "low volatility": lambda sample: -sample.compute_volatility(60),
    "low maximum return": lambda sample: -get_window(sample, 20).max().to_numpy(),
    "low skewness": lambda sample: -get_window(sample, 60).skew().to_numpy(),
    "the 52-week high": lambda sample: sample.close / pd.DataFrame(sample.close).rolling(250, 20).max().to_numpy(),
    "intraday return": lambda sample: sample.close / sample.quotes + 1e-9 * sample.returns,
    "overnight return": lambda sample: sample.quotes / shift_rows(sample.close, 1),
    "a large gain": lambda sample: (sample.returns > 0.07) + 0.01 * sample.draw_noise(),
    "low price": lambda sample: -sample.close,
    "peers' return": compute_peer_return,
    "fresh noise": lambda sample: sample.draw_noise(),
    "persistent noise": lambda sample: sample.draw_noise(0.99),
    "walk-forward ridge": lambda sample: fit_walk_forward(sample, Ridge()),
    "walk-forward LightGBM": lambda sample: fit_walk_forward(sample, create_booster(60, 31)),
}

PLANTED_SIGNALS = {
    "a fresh signal, daily IC 0.05": plant_signal(lambda sample: sample.draw_noise(), 0.05),
    "a fresh signal, daily IC 0.15": plant_signal(lambda sample: sample.draw_noise(), 0.15),
    "a fresh signal that acts for 5 days": plant_signal(lambda sample: sample.draw_noise(), 0.05, 5),
    "a persistent signal, daily IC 0.06": plant_signal(lambda sample: sample.draw_noise(0.95), 0.06),
    "a slow signal, daily IC 0.04": plant_signal(lambda sample: sample.draw_noise(0.998), 0.04),
    "a signal seen through noise": plant_signal(lambda sample: sample.draw_noise(0.9), 0.1, noise=1.0),
    "a signal with a sector component": plant_signal(draw_sector_signal, 0.07),
    "reversal added to returns": plant_signal(lambda sample: -sample.rank(sample.compute_past_return(5)), 0.08),
    "a signal that scales with volatility": plant_scaled_signal,
}
