import json
from dataclasses import replace

import numpy as np
import pytest
from helpers import bars_of, forecasts_of, random_bars

from modewalk import backtest, report


def planted(bars, correlation, seed=0):
    returns = np.diff(bars.close) / bars.close[:-1]
    noise = np.random.default_rng([seed, 1]).normal(0, returns.std(), len(returns))
    return correlation * (correlation * (returns - returns.mean()) + np.sqrt(1 - correlation**2) * noise)


def judged(bars, returns, market="frictionless", **options):
    return report(backtest(bars, forecasts_of(bars, returns), market), **options).summary["results"][0]


def test_useless_forecasts_rarely_add_value_even_in_falling_markets():
    """The full count is in benchmarks/calibration.py."""
    verdicts = [
        judged(
            random_bars(250, seed, drift=-0.002 * (seed % 2)), np.random.default_rng([seed, 2]).normal(size=249) / 100
        )["verdict"]
        for seed in range(40)
    ]
    assert verdicts.count("no-evidence") >= 38


def test_a_planted_signal_adds_value_until_enough_was_tried():
    bars = [random_bars(1000, seed) for seed in range(8)]
    results = [judged(one, planted(one, 0.2, seed)) for seed, one in enumerate(bars)]
    assert [result["verdict"] for result in results].count("adds-value") >= 7
    assert judged(bars[0], planted(bars[0], 0.2), trials=10**9)["verdict"] == "no-evidence"


def test_skill_is_not_value_when_costs_eat_it_or_nobody_could_trade_at_the_price():
    bars = random_bars(1500)
    for series, market in (
        (bars, "carbon"),
        (bars, "frictionless:fill=same-close"),
        (replace(bars, averaged=True), "frictionless"),
    ):
        result = judged(series, planted(bars, 0.28), market)
        assert (result["forecast_skill"], result["verdict"]) == ("skill", "no-evidence")


def test_a_thin_markets_bounce_is_skill_but_neither_a_leak_nor_value():
    close = 40 * np.exp(np.random.default_rng(0).normal(0, 0.03, 600))
    result = judged(bars_of(close=close), 40 / close[:-1] - 1)
    assert (result["forecast_skill"], result["verdict"], result["reasons"][0].key) == (
        "skill",
        "no-evidence",
        "verdict.bounces",
    )


@pytest.mark.parametrize(("days", "correlation"), [(270, 0.6), (30, 0.99)])
def test_wonderful_forecasts_are_a_suspected_leak(days, correlation):
    bars = random_bars(days)
    assert judged(bars, planted(bars, correlation))["verdict"] == "suspected-leak"


@pytest.mark.parametrize(
    ("bars", "call", "verdict"),
    [
        (random_bars(200), 0.01, "no-evidence"),
        (random_bars(200, drift=-0.005), -0.01, "no-evidence"),
        (bars_of(close=np.full(200, 5.0)), 0.01, "no-evidence"),
        (random_bars(3), 0.01, "too-little-data"),
        (random_bars(2), 0.0, "too-little-data"),
    ],
    ids=["always long", "never long", "constant", "three days", "two days"],
)
def test_degenerate_results_are_undefined_and_never_certain(bars, call, verdict):
    result = judged(bars, np.full(len(bars) - 1, call), "index")
    assert result["verdict"] == verdict
    assert result["tests"]["random_timing"] is result["tests"]["pesaran_timmermann"] is result["tests"]["spa"] is None
    assert all(test.get("p_value") != 0 for test in result["tests"].values() if isinstance(test, dict))
    json.dumps(result, allow_nan=False)


def test_at_the_break_even_cost_the_strategy_ends_level_and_a_day_late_it_is_lost():
    bars = random_bars(600)
    found = judged(bars, planted(bars, 0.25))["sensitivity"]
    level = backtest(
        bars, forecasts_of(bars, planted(bars, 0.25)), f"frictionless:commission={found['break_even_cost']}"
    )
    assert level.equity.iloc[-1] == pytest.approx(level.holding().equity.iloc[-1], rel=0.005)
    late = backtest(bars, forecasts_of(bars, [-0.01, *planted(bars, 0.25)[:-1]]), "frictionless")
    assert found["variants"]["day_late"]["total_return"] == pytest.approx(late.equity.iloc[-1] / 1e6 - 1)
    for part in ("years", "markets"):
        assert np.prod([1 + row["total_return"] for row in found[part].values()]) == pytest.approx(
            1 + found["variants"]["no_costs"]["total_return"]
        )
