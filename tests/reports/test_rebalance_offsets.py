import numpy as np
import pandas as pd
import pytest
from helpers import forecasts_of, long_table, random_bars, scores_of

import modewalk as mw
from modewalk.strategies.deciding import deciding_rows, list_rebalance_offsets

DAYS = pd.bdate_range("2021-01-04", periods=300)


def create_backtest(is_portfolio, first_row, rebalance=5):
    rng = np.random.default_rng(0)
    if is_portfolio:
        universe = mw.read_universe(long_table(8))
        scores = scores_of(universe, rng.normal(size=(259, 8))[first_row:], first_row)
        return mw.backtest(universe, scores, strategy="top:k=2", rebalance=rebalance)
    bars = random_bars(260)
    return mw.backtest(
        bars, forecasts_of(bars, rng.normal(0, 0.01, 259)[first_row:], first=first_row), rebalance=rebalance
    )


def get_result(backtest):
    return mw.report(backtest).summary["results"][0]


@pytest.mark.parametrize("is_portfolio", [False, True])
def test_each_offset_equals_the_backtrader_run_that_starts_on_its_day(is_portfolio):
    backtests = [create_backtest(is_portfolio, 30 + offset) for offset in range(5)]
    later_results = [get_result(backtest) for backtest in backtests]
    result = later_results[0]
    assert result["rebalance_offsets"] == [
        {
            "offset": offset,
            "total_return": pytest.approx(later["investment"]["total_return"]),
            "excess_return": pytest.approx(next(iter(later["relative"].values()))["excess_return"]),
        }
        for offset, later in enumerate(later_results)
    ]
    excess_returns = [offset["excess_return"] for offset in result["rebalance_offsets"]]
    assert f"from {min(excess_returns):+.1%} to {max(excess_returns):+.1%} a year" in result["reasons"][1]

    def compute_annual_return(runs):
        mean_returns = pd.concat([run.returns for run in runs], axis=1, sort=True).fillna(0).mean(axis=1)
        return (1 + mean_returns).prod() ** (backtests[0].market.days_a_year / len(mean_returns))

    expected = compute_annual_return(backtests) - compute_annual_return([run.holding() for run in backtests])
    assert result["tests"]["bootstrap"]["excess_return"] == pytest.approx(expected)


def test_a_daily_schedule_has_one_offset_and_no_range():
    result = get_result(create_backtest(False, 30, rebalance=1))
    assert [offset["offset"] for offset in result["rebalance_offsets"]] == [0]
    assert "verdict.offsets" not in [reason.key for reason in result["reasons"]]


def test_a_strategy_that_is_always_long_has_no_timing_on_any_offset():
    bars = random_bars(260)
    result = get_result(mw.backtest(bars, forecasts_of(bars, np.full(259, 0.01)), rebalance=5))
    assert result["tests"]["random_timing"] is None


@pytest.mark.parametrize(
    ("rebalance", "forecast_step", "expected"),
    [
        ("weekly", 1, [0, 1, 2, 3, 4]),
        ("monthly", 1, list(range(21))),
        (63, 1, list(range(0, 63, 3))),
        (5, 5, [0]),
        ("weekly", 5, [0]),
        (10, 5, [0, 5]),
        (400, 1, [0]),
    ],
)
def test_offsets_are_at_most_21_and_have_fresh_forecasts(rebalance, forecast_step, expected):
    assert list_rebalance_offsets(DAYS, np.arange(0, 299, forecast_step), rebalance) == expected


def test_offsets_stay_apart_after_a_gap_in_the_forecasts():
    origins = np.delete(np.arange(100), slice(20, 33))
    assert sorted(deciding_rows(DAYS, origins, 5, offset)[-1] for offset in range(5)) == [95, 96, 97, 98, 99]
