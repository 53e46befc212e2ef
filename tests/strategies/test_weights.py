"""Target weights, schedules and interest on one instrument."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import bars_of, forecasts_of, random_bars

from modewalk import InputError, backtest

FREE = "frictionless:fill=same-close"


def run_on(bars, strategy, market=FREE, first=0, move=0.01, **options):
    return backtest(
        bars, forecasts_of(bars, np.resize(move, len(bars) - 1 - first), first=first), market, strategy, **options
    )


def test_a_volatility_target_by_hand():
    bars = random_bars(200, volatility=0.02)
    result = run_on(bars, "vol-target:target=0.15,days=20,band=0", FREE + ",days_a_year=250", first=30)
    returns = bars.frame["close"].pct_change()
    weights = (0.15 / (returns.rolling(20).std() * 250**0.5)).clip(upper=1).iloc[30:-1]
    np.testing.assert_allclose(result.holdings["weight"], weights)
    np.testing.assert_allclose(result.returns, weights.to_numpy() * returns.iloc[31:], atol=1e-12)
    assert set(run_on(bars, "vol-target:target=2", first=70).holdings["weight"]) == {1}


def test_the_target_is_met_in_calm_and_in_storm_and_heeds_a_model_only_if_asked():
    moves = np.random.default_rng(0).normal(0, np.repeat([0.01, 0.03], 700))
    bars = bars_of(close=50 * np.exp(moves.cumsum()))
    returns = run_on(bars, "vol-target", first=70, move=-0.01).returns
    assert [part.std() * 261**0.5 for part in (returns[:600], returns[-600:])] == pytest.approx([0.1, 0.1], abs=0.01)
    assert run_on(bars, "vol-target:forecast=true", first=70, move=-0.01).orders.empty


def test_the_band_spares_tiny_trades():
    bars = random_bars(400, volatility=0.02)
    exact, banded = (run_on(bars, f"vol-target:band={band}", first=70) for band in (0, 0.1))
    assert len(exact.fills) > 10 * len(banded.fills)
    later = banded.fills.iloc[1:]
    targets = banded.holdings.set_index("date")["weight"][later["decided"]].to_numpy()
    assert (later["units"] * later["price"] / later["account"] > 0.1 * targets).all()


@pytest.mark.parametrize(
    ("rebalance", "days"),
    [
        (20, ["01-02", "01-30", "02-27"]),
        ("monthly", ["01-02", "02-01", "03-01"]),
        ("weekly", ["01-02", "01-08", "01-15"]),
    ],
)
def test_a_rule_trades_only_on_its_days(rebalance, days):
    result = run_on(random_bars(50, start="2024-01-02"), "long-flat", rebalance=rebalance)
    assert result.holdings["date"].dt.strftime("%m-%d").tolist()[:3] == days
    flipping = run_on(random_bars(50, start="2024-01-02"), "long-flat", move=[0.01, -0.01, -0.01], rebalance=rebalance)
    assert len(flipping.orders) > 1
    assert flipping.orders["decided"].isin(result.holdings["date"]).all()


def test_idle_cash_earns_the_rate_and_invested_cash_does_not():
    bars = bars_of(days=["2023-01-02", "2023-07-03", "2024-01-02"], close=[10, 10, 10])
    flat = run_on(bars, "long-flat", "frictionless:risk_free=0.03", move=-0.01)
    assert flat.total_return == pytest.approx(1.03 ** (365 / 365.25) - 1)
    assert run_on(bars, "long-flat", FREE + ",risk_free=0.03").total_return == pytest.approx(0, abs=1e-12)
    assert run_on(bars, "long-flat", "frictionless:risk_free=0.03,interest=false", move=-0.01).total_return == 0
    by_session = run_on(bars, "long-flat", "frictionless:risk_free=0.03,days_a_year=2", move=-0.01)
    assert by_session.total_return == pytest.approx(0.03)


def test_each_night_earns_the_rate_that_stood_before_it():
    bars = bars_of("2024-01-04", close=[10, 10, 10, 10])
    rates = pd.Series([2.0, np.nan, 4.0, 90.0], bars.days, name="DTB3")
    result = run_on(bars, "long-flat", move=-0.01, rates=rates)
    assert result.total_return == pytest.approx(1.02 ** (4 / 365.25) * 1.04 ** (1 / 365.25) - 1, rel=1e-9)
    assert result.market.risk_free == pytest.approx((1.02**4 * 1.04) ** 0.2 - 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rates": pd.Series(2.0, pd.to_datetime(["2015-05-08", "2020-02-03"]))}, "no recent value from 2020-01-01"),
        ({"rates": pd.Series(3500.0, pd.bdate_range("2020-01-01", periods=50))}, "percent a year"),
        ({"rebalance": "yearly"}, "weekly or monthly"),
        ({"strategy": "top"}, "--universe"),
    ],
)
def test_what_cannot_be_right_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        run_on(random_bars(50), **{"strategy": "long-flat", **options})


def test_a_users_strategy_takes_params():
    Path("part.py").write_text(
        "import backtrader as bt\nclass Part(bt.Strategy):\n params = dict(share=1.0)\n"
        " def nextstart(self): self.order_target_percent(target=self.p.share)"
    )
    result = run_on(bars_of(close=[10, 10, 11]), "part.py:share=0.25")
    assert (result.total_return, *result.holdings["weight"]) == pytest.approx((0.025, 0.25))
    with pytest.raises(InputError, match="Did you mean 'share'"):
        run_on(random_bars(9), "part.py:shar=1")


def test_strategies_in_turn_share_one_account():
    bars = bars_of(close=[10, 11, 12, 13, 14, 15])
    result = run_on(bars, "[2024-01-02] long-flat [2024-01-04] long-flat:threshold=0.5 [2024-01-08] long-flat")
    assert result.total_return == pytest.approx(12 / 10 * 15 / 14 - 1)
