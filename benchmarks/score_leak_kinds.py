"""Scores that use later prices. Each function takes a `ScoreSample` and the rank IC to dilute the leak to.

The detectors were developed on `DEVELOPMENT_LEAKS`. `HELD_OUT_LEAKS` were written first, and scored once afterwards.
"""

import lightgbm
import numpy as np
import pandas as pd
from scipy import ndimage, signal
from score_samples import ScoreSample, shift_rows
from sklearn.cluster import KMeans
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.neighbors import KNeighborsRegressor

MAX_FIT_ROWS = 60_000


def add_noise(create_leak, persistence=0.0):
    return lambda sample, ic: sample.mix_to_ic(create_leak(sample), sample.draw_noise(persistence), ic)


def add_factor(create_leak, create_factor):
    return lambda sample, ic: sample.mix_to_ic(create_leak(sample), np.nan_to_num(create_factor(sample)), ic)


def look_ahead(day_count, first_day=1):
    return lambda sample: sample.compute_future_return(day_count, first_day)


def compute_low_volatility(sample):
    return -sample.rank(sample.compute_volatility(60))


def compute_reversal(sample):
    return -sample.rank(sample.compute_past_return(20))


def fit_in_sample(sample: ScoreSample, model, label, share=1.0):
    """Return the predictions for the scored days of `model`, fitted to a random `share` of those days' rows."""
    is_scored = np.zeros(sample.close.shape, bool)
    is_scored[sample.origins] = (sample.is_ranked & ~np.isnan(label))[sample.origins]
    features, targets = sample.features[is_scored], label[is_scored]
    is_training = sample.rng.random(len(targets)) < share
    scores = np.zeros(sample.close.shape)
    scores[is_scored] = model.fit(features[is_training], targets[is_training]).predict(features)
    return scores


def create_booster(tree_count, leaf_count):
    return lightgbm.LGBMRegressor(n_estimators=tree_count, num_leaves=leaf_count, n_jobs=1, verbose=-1)


def compute_smoother_gap(sample, smooth):
    """Return the gap from the log price to its two-sided smoother."""
    log_prices = pd.DataFrame(np.log(sample.close)).bfill().fillna(0).to_numpy()
    return smooth(log_prices) - log_prices


def compute_period_return(sample, day_count):
    """Return, on each day, the whole return of the fixed period that holds the next day."""
    next_returns = pd.DataFrame(shift_rows(sample.returns, -1))
    return next_returns.groupby(np.arange(len(next_returns)) // day_count).transform("sum").to_numpy()


def compute_cluster_label(sample):
    """Return the mean label of each instrument's cluster, which stands for its industry."""
    returns = sample.standardize(sample.returns)[sample.origins]
    clusters = KMeans(min(20, returns.shape[1] // 3), n_init=1, random_state=0).fit_predict(returns.T)
    return pd.DataFrame(sample.standardize(sample.label).T).groupby(clusters).transform("mean").to_numpy().T


def fit_each_day(sample):
    """Return the fitted values of each day's regression of the label on the features."""
    label, scores = sample.standardize(sample.label), np.zeros(sample.close.shape)
    for row in sample.origins:
        scores[row] = sample.features[row] @ np.linalg.lstsq(sample.features[row], label[row])[0]
    return scores


def compute_total_return(sample):
    total_returns = np.nansum(sample.standardize(sample.returns)[sample.origins], axis=0)
    return np.broadcast_to(total_returns, sample.close.shape)


def compute_future_range(sample):
    """Return the best close of the next ten days plus the worst, over today's."""
    window = pd.DataFrame(sample.close).shift(-10).rolling(10, min_periods=1)
    return (window.max() + window.min()).to_numpy() / sample.close


def keep_random_subset(sample, values, share, shape):
    return np.where(sample.rng.random(shape) < share, sample.standardize(values), 0)


DEVELOPMENT_LEAKS = {
    "the label plus noise": add_noise(lambda sample: sample.label),
    "the next 5 days plus noise": add_noise(look_ahead(5)),
    "the next 20 days plus noise": add_noise(look_ahead(20)),
    "the next 60 days plus noise": add_noise(look_ahead(60)),
    "the next 20 days plus persistent noise": add_noise(look_ahead(20), 0.95),
    "the label's rank plus noise": add_noise(lambda sample: sample.rank(sample.label)),
    "the label's sign plus noise": add_noise(lambda sample: np.sign(sample.standardize(sample.label))),
    "the next 10 days plus low volatility": add_factor(look_ahead(10), compute_low_volatility),
    "the label plus reversal": add_factor(lambda sample: sample.label, compute_reversal),
    "the month's return plus persistent noise": add_noise(lambda sample: compute_period_return(sample, 21), 0.9),
    "a centred moving average": add_noise(
        lambda sample: compute_smoother_gap(sample, lambda prices: ndimage.uniform_filter1d(prices, 21, axis=0))
    ),
    "the industry's label plus noise": add_noise(compute_cluster_label),
    "the whole test's return": add_noise(compute_total_return, 0.99),
    "LightGBM fitted to the test days": lambda sample, ic: fit_in_sample(
        sample, create_booster(60, 31), sample.standardize(sample.label)
    ),
    "a forest fitted to the test days' ranks": lambda sample, ic: fit_in_sample(
        sample, RandomForestRegressor(15, max_depth=9, max_features=3, random_state=0), sample.rank(sample.label)
    ),
}

HELD_OUT_LEAKS = {
    "the next 3 days' normal score plus noise": add_noise(
        lambda sample: sample.compute_normal_scores(sample.compute_future_return(3))
    ),
    "the next 40 days' rank plus persistent noise": add_noise(
        lambda sample: sample.rank(sample.compute_future_return(40)), 0.98
    ),
    "the next 120 days plus noise": add_noise(look_ahead(120), 0.5),
    "the next 10 days over volatility": add_noise(
        lambda sample: sample.compute_future_return(10) / (sample.compute_volatility(20) + 0.002), 0.7
    ),
    "the label's top quintile": add_noise(lambda sample: 1.0 * (sample.rank(sample.label) > 0.3 * 12**0.5)),
    "the label on a fifth of the days": add_noise(
        lambda sample: keep_random_subset(sample, sample.label, 0.2, (len(sample.close), 1))
    ),
    "the label for a third of the instruments": add_noise(
        lambda sample: keep_random_subset(sample, sample.label, 1 / 3, sample.close.shape[1])
    ),
    "the next 10 days' high and low": add_noise(compute_future_range),
    "a zero-phase filter": add_noise(
        lambda sample: compute_smoother_gap(
            sample, lambda prices: signal.filtfilt(*signal.butter(2, 0.05), prices, axis=0)
        ),
        0.8,
    ),
    "the quarter's return plus low volatility": add_factor(
        lambda sample: compute_period_return(sample, 63), compute_low_volatility
    ),
    "each day's fitted regression": add_noise(fit_each_day),
    "LightGBM on a shuffled split": lambda sample, ic: fit_in_sample(
        sample, create_booster(100, 63), sample.rank(sample.label), 0.8
    ),
    "extra trees fitted to the test days": lambda sample, ic: fit_in_sample(
        sample, ExtraTreesRegressor(10, min_samples_leaf=50, max_features=4, random_state=0), sample.label
    ),
    "nearest neighbours among the test days": add_noise(
        lambda sample: fit_in_sample(
            sample, KNeighborsRegressor(20, algorithm="brute"), sample.label, MAX_FIT_ROWS / sample.close.size / 4
        )
    ),
}
