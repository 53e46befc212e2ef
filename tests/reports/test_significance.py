"""Each statistic against a literal form of its formula, or against its rate under the null."""

import math
import tracemalloc
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from arch.bootstrap import MCS
from scipy import stats

from modewalk.core.dumping import dump
from modewalk.reports.evaluation.significance import forecast_skill, investment_value
from modewalk.reports.evaluation.significance.confidence_set import compute_confidence_set
from modewalk.reports.evaluation.significance.resampling import allowing_for

RNG = np.random.default_rng(0)
DAYS = 500
MOVES = RNG.normal(0, 0.01, DAYS)
HINT = 0.15 * MOVES + RNG.normal(0, 0.004, DAYS)
NAIVE = np.full(DAYS, 100.0)
ACTUAL, FORECAST = NAIVE * (1 + MOVES), NAIVE * (1 + HINT)


def newey_west_t(series, lags=8):
    centred = series - series.mean()
    variance = centred @ centred + 2 * sum(
        (1 - lag / (lags + 1)) * centred[lag:] @ centred[:-lag] for lag in range(1, lags + 1)
    )
    return series.sum() / math.sqrt(variance)


def test_diebold_mariano():
    statistic = newey_west_t((ACTUAL - NAIVE) ** 2 - (ACTUAL - FORECAST) ** 2) * math.sqrt((DAYS - 1) / DAYS)
    expected = {"statistic": statistic, "p_value": stats.t.sf(statistic, DAYS - 1)}
    assert dump(forecast_skill.diebold_mariano(ACTUAL, FORECAST, NAIVE)) == pytest.approx(expected)
    assert forecast_skill.diebold_mariano(ACTUAL, 200 - FORECAST, NAIVE).p_value > 0.99


def test_clark_west():
    statistic = newey_west_t((ACTUAL - NAIVE) ** 2 - ((ACTUAL - FORECAST) ** 2 - (NAIVE - FORECAST) ** 2))
    assert dump(forecast_skill.clark_west(ACTUAL, FORECAST, NAIVE)) == pytest.approx(
        {"statistic": statistic, "p_value": stats.norm.sf(statistic)}
    )


def test_both_reject_about_one_time_in_twenty_under_their_nulls():
    equally_good, nested = [], []
    for rng in map(np.random.default_rng, range(600)):
        actual, one, other = NAIVE[:200] * (1 + rng.normal(0, [[0.01], [0.005], [0.005]], (3, 200)))
        equally_good.append(forecast_skill.diebold_mariano(actual, one, other).p_value)
        nested.append(forecast_skill.clark_west(actual, one, NAIVE[:200]).p_value)
    assert all(0.03 < np.mean(np.array(p_values) < 0.05) < 0.075 for p_values in (equally_good, nested))


def test_pesaran_timmermann():
    up, called = (MOVES > 0).mean(), (HINT > 0).mean()
    chance = up * called + (1 - up) * (1 - called)
    variance = chance * (1 - chance) - (2 * up - 1) ** 2 * called * (1 - called) - (2 * called - 1) ** 2 * up * (1 - up)
    expected = ((MOVES * HINT > 0).mean() - chance) / math.sqrt(variance / DAYS)
    assert forecast_skill.pesaran_timmermann(MOVES, HINT).statistic == pytest.approx(expected)
    assert forecast_skill.pesaran_timmermann(MOVES, np.abs(HINT)) is None


def test_the_confidence_set_drops_a_bad_model_and_keeps_twins_together():
    good, bad = np.random.default_rng(1).normal(size=(2, DAYS)) ** 2
    as_good = 1.01 * good[::-1]
    found = compute_confidence_set(pd.DataFrame({"good": good, "twin": good, "as good": as_good, "bad": 2 * bad}))
    assert {name: test.included for name, test in found.items()} == {
        "good": True,
        "twin": True,
        "as good": True,
        "bad": False,
    }
    assert found["bad"].p_value > 0


def test_the_confidence_set_has_the_p_values_of_arch():
    rng = np.random.default_rng(2)
    losses = pd.DataFrame(rng.normal(size=(DAYS, 6)) ** 2 + [0, 0.02, 0.05, 0.1, 0.15, 0.3]).rename(columns=str)
    reference = MCS(losses, 0.1, reps=5000, block_size=2, method="R", seed=0)
    reference.compute()
    p_values = {name: membership.p_value for name, membership in compute_confidence_set(losses).items()}
    assert p_values == pytest.approx(reference.pvalues["Pvalue"].to_dict(), abs=0.05)


def test_the_memory_of_the_confidence_set_is_not_draws_times_models_squared():
    losses = pd.DataFrame(np.random.default_rng(3).normal(size=(200, 250)) ** 2)
    tracemalloc.start()
    compute_confidence_set(losses)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 50e6


def test_the_bootstrap_interval_matches_normal_theory():
    returns = MOVES * (HINT > 0)
    found = dump(investment_value.excess_interval(returns, MOVES, 252, 0))
    sharpe = [series.mean() / series.std(ddof=1) * math.sqrt(252) for series in (returns, MOVES)]
    assert found["excess_sharpe"] == pytest.approx(sharpe[0] - sharpe[1])
    assert found["excess_return"] == pytest.approx(
        np.prod(1 + returns) ** (252 / DAYS) - np.prod(1 + MOVES) ** (252 / DAYS)
    )
    jobson_korkie = math.sqrt(252 * 2 * (1 - np.corrcoef(returns, MOVES)[0, 1]) / DAYS)
    assert found["excess_sharpe_high"] - found["excess_sharpe_low"] == pytest.approx(
        2 * 1.645 * jobson_korkie, rel=0.15
    )


def test_one_spell_ranks_as_among_all_its_placements():
    is_long = (np.arange(DAYS) >= 100) & (np.arange(DAYS) < 250)
    placements = np.array([MOVES[np.roll(is_long, shift)].sum() for shift in range(DAYS)])
    assert investment_value.random_timing(is_long, MOVES).rank == pytest.approx(
        (placements < placements[0]).mean(), abs=0.03
    )


def test_random_timings_rank_uniformly_in_a_falling_market():
    rngs = map(np.random.default_rng, range(150))
    p_values = [
        investment_value.random_timing(rng.random(200) < 0.2, rng.normal(-0.004, 0.01, 200)).p_value for rng in rngs
    ]
    assert stats.kstest(p_values, "uniform").pvalue > 0.05


def test_spa_of_one_rival_is_a_t_test_and_ignores_a_copy_of_the_benchmark():
    rival = MOVES + np.random.default_rng(2).normal(0.0003, 0.005, DAYS)
    expected = stats.ttest_1samp(np.log1p(rival) - np.log1p(MOVES), 0, alternative="greater").pvalue
    found = dump(investment_value.superior_predictive_ability([np.log1p(rival) - np.log1p(MOVES), 0 * MOVES]))
    assert found == {"p_value": pytest.approx(expected, abs=0.05), "strategies": 1}
    assert investment_value.superior_predictive_ability([0 * MOVES]) is None


def test_deflated_sharpe():
    returns, normal = MOVES + 0.001, NormalDist()
    sharpe, standard = returns.mean() / returns.std(ddof=1), (returns - returns.mean()) / returns.std()
    best = (0.4227843 * normal.inv_cdf(1 - 1 / 75) + 0.5772157 * normal.inv_cdf(1 - 1 / (75 * math.e))) / math.sqrt(
        DAYS - 1
    )
    spread = math.sqrt((1 - (standard**3).mean() * sharpe + ((standard**4).mean() - 1) / 4 * sharpe**2) / (DAYS - 1))
    assert investment_value.deflated_sharpe(returns, 75).probability == pytest.approx(
        normal.cdf((sharpe - best) / spread), rel=1e-5
    )
    assert allowing_for(0.01, 20) == pytest.approx(1 - 0.99**20)
