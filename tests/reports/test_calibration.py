"""Tests keep their level on random walks when the signal is persistent and made from past prices."""

import numpy as np
import pandas as pd
import pytest

from modewalk.reports.evaluation.accuracy import information_coefficient
from modewalk.reports.evaluation.significance import forecast_skill
from modewalk.reports.evaluation.significance.contrasts import compute_contrasts, estimate_reversion_bias
from modewalk.reports.evaluation.significance.investment_value import joint_timing, random_timing
from modewalk.reports.evaluation.significance.resampling import allowing_for

HISTORY_DAY_COUNT = 250


def simulate_returns(seed, day_count):
    return np.random.default_rng(seed).standard_t(5, HISTORY_DAY_COUNT + day_count) * 0.008 + 0.0003


def compute_past_gains(returns, window):
    """Return the gain over the `window` days before each test day, in standard deviations."""
    gains = pd.Series(returns).rolling(window, min_periods=1).sum().shift().to_numpy()
    return gains[HISTORY_DAY_COUNT:] / (0.01 * np.sqrt(min(window, HISTORY_DAY_COUNT)))


def test_contrasts_sum_to_zero_and_ignore_later_deviations():
    np.testing.assert_allclose(compute_contrasts(np.array([3.0, 0, 0])), [2, -1, -1])
    np.testing.assert_allclose(compute_contrasts(np.array([3.0, 4, 9])), [2, 1, -3])


@pytest.mark.parametrize("day_count", [130, 500])
@pytest.mark.parametrize("window", [5, 20, 10_000])
def test_the_ic_interval_of_a_reversion_forecast_covers_zero_nine_times_in_ten(window, day_count):
    intervals = []
    for seed in range(600):
        returns = simulate_returns(seed, day_count)
        intervals.append(information_coefficient(-compute_past_gains(returns, window), returns[-day_count:])[1:])
    lows, highs = np.transpose(intervals)
    assert (lows > 0).mean() <= 0.075
    assert 0.86 <= ((lows < 0) & (highs > 0)).mean() <= 0.95


@pytest.mark.parametrize(("direction", "window"), [(1, 20), (-1, 20), (1, 120), (-1, 250)])
def test_partial_weights_from_past_prices_are_rejected_at_the_nominal_rate(direction, window):
    p_values = []
    for seed in range(1000):
        returns = simulate_returns(seed, 500)
        weights = 0.5 + 0.4 * direction * np.tanh(compute_past_gains(returns, window))
        p_values.append(random_timing(weights, returns[-500:]).p_value)
    assert 0.01 <= (np.array(p_values) <= 0.025).mean() <= 0.0375


def test_two_trend_accounts_with_skill_pass_together():
    weights, moves = [], []
    for seed in (0, 1):
        returns = simulate_returns(seed, 500) + np.repeat(np.tile([0.004, -0.004], 5), 75)
        weights.append(compute_past_gains(returns, 20) > 0)
        moves.append(returns[-500:])
    assert joint_timing(np.array(weights, float), np.array(moves)).p_value < 0.001


def test_few_well_timed_spells_survive_many_trials():
    is_long = np.repeat(np.arange(24) % 2 == 0, np.random.default_rng(0).integers(20, 80, 24))
    moves = np.where(is_long, 0.004, -0.004) + np.random.default_rng(1).normal(0, 0.01, len(is_long))
    assert allowing_for(random_timing(is_long, moves).p_value, 5000) <= 0.025


@pytest.mark.parametrize("window", [120, 10_000])
def test_a_bet_on_reversion_is_rejected_at_the_nominal_rate(window):
    rejections = []
    for seed in range(500):
        returns = simulate_returns(seed, 250) - 0.0003
        predicted = -0.001 * compute_past_gains(returns, window)
        actual = returns[-250:]
        tests = [
            (0.05, forecast_skill.clark_west(1 + actual, 1 + predicted, np.ones(250))),
            (0.05, forecast_skill.pesaran_timmermann(actual, predicted)),
            (0.025, random_timing(1.0 * (predicted > 0), actual)),
        ]
        rejections.append([bool(test and test.p_value <= level) / level for level, test in tests])
    assert np.mean(rejections, axis=0).max() <= 1.5


def test_only_a_persistent_reaction_against_returns_has_a_reversion_bias():
    returns = simulate_returns(0, 500)
    biases = [
        estimate_reversion_bias(direction * compute_past_gains(returns, window), returns[-500:])
        for direction, window in ((-1, 1), (1, 120), (-1, 120))
    ]
    assert biases[:2] == [0, 0]
    assert 0.15 < biases[2] <= 0.42


@pytest.mark.filterwarnings("error")
def test_a_forecast_that_is_constant_but_for_rounding_has_no_reversion_bias():
    values = np.ones(100)
    values[50:] = np.nextafter(1, 0)
    outcomes = np.where(np.arange(100) == 49, 0.01, 0)
    assert estimate_reversion_bias(values, outcomes) == 0
