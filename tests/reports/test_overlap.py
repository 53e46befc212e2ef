"""benchmarks/horizons.py has the full counts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from horizons import HISTORY, forecasts_of, leaky, skilful
from scipy import signal
from synthetic import random_walk

import modewalk as mw
from modewalk.forecasters.intervals import half_widths
from modewalk.reports.evaluation.accuracy import accuracy, information_coefficient
from modewalk.reports.evaluation.significance import forecast_skill
from modewalk.reports.evaluation.significance.foresight import Foresight
from modewalk.reports.evaluation.significance.leak_signs import suspected_leak
from modewalk.reports.evaluation.significance.overlap import error_of_mean


def test_the_error_of_a_mean_by_its_definition():
    terms = np.random.default_rng(0).normal(size=200)
    cosines = np.sqrt(2 / 200) * np.cos(np.pi * np.outer(np.arange(1, 7), np.arange(200) + 0.5) / 200)
    assert error_of_mean(terms, 10) == pytest.approx((np.sqrt(((cosines @ terms) ** 2).mean() / 200), 6))
    assert error_of_mean(terms, 60) is None


@pytest.mark.parametrize("horizon", [5, 20])
def test_each_test_keeps_its_level_only_by_allowing_for_overlap(horizon):
    def rejections(overlap):
        found = []
        for rng in map(np.random.default_rng, range(2000)):
            moves = np.convolve(rng.normal(0, 0.01, 399 + horizon), np.ones(horizon), "valid")
            calls = 1e-5 * signal.lfilter([1], [1, -0.95], rng.normal(size=400))
            prices = 1 + moves, 1 + calls, np.ones(400)
            tests = [test(*prices, overlap) for test in (forecast_skill.diebold_mariano, forecast_skill.clark_west)]
            tests.append(forecast_skill.pesaran_timmermann(moves, calls, overlap))
            found.append(
                [*(test.p_value < 0.05 for test in tests), information_coefficient(calls, moves, overlap)[1] > 0]
            )
        return np.mean(found, axis=0)

    assert all(0.025 < rate <= 0.07 for rate in rejections(horizon))
    assert rejections(1).max() > 0.15


@pytest.mark.parametrize("horizon", [5, 20])
@pytest.mark.parametrize("name", ["nasdaq", "sp500"])
def test_intervals_cover_nine_times_in_ten(name, horizon):
    assert 0.87 < accuracy(mw.walk_forward("ar", f"sample:{name}", horizon=horizon)).coverage < 0.93


def test_an_interval_learns_of_an_error_only_at_its_target():
    calm, shocked = (
        half_widths(np.array([*range(1, 21), 0, 0, first, 0, 0, 0]), np.ones(26), 22, horizon=3) for first in (0, 50)
    )
    assert (calm == shocked).tolist() == [True, True, True, False]


@pytest.mark.parametrize("horizon", [5, 20])
def test_the_leak_check_starts_after_the_horizon(horizon):
    bars = random_walk(HISTORY + 1500, 1)
    logs = pd.Series(np.log(bars.close))
    assert suspected_leak(Foresight(skilful(bars, horizon, 1), bars)) is None
    perfect = forecasts_of(bars, (logs.shift(-horizon) - logs).to_numpy(), horizon)
    sparse = replace(perfect, frame=perfect.frame[::horizon])
    assert (perfect.overlap, sparse.overlap) == (horizon, 1)
    assert all(suspected_leak(Foresight(one, bars)) for one in (perfect, sparse, *leaky(bars, horizon).values()))


@pytest.mark.parametrize("horizon", [1, 5])
def test_the_slowest_mode_of_a_whole_series_is_caught(horizon):
    walks = [random_walk(HISTORY + 1000, seed) for seed in range(12)]
    assert sum(bool(suspected_leak(Foresight(leaky(bars, horizon)["whole-series VMD"], bars))) for bars in walks) >= 11
