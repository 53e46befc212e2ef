from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import NETWORK, chronos_folder, eventful_table, holder_of, in_a_notebook, random_bars
from hypothesis import given, settings
from hypothesis import strategies as st

from modewalk import audit, backtest, read_prices, walk_forward
from modewalk.app.audit.alterations import ALTERATIONS
from modewalk.forecasters import MODELS, Model, Schedule
from modewalk.forecasters.forecaster import Samples
from modewalk.forecasters.models.linear import Ar
from modewalk.strategies import Strategy
from modewalk.strategies.rules import RULES, Switch

SMALL = {
    "window": 32,
    "units": 3,
    "epochs": 2,
    "trials": 2,
    "modes": 3,
    "members": 2,
    "population": 5,
    "rounds": 3,
    "trees": 5,
}
BARS = random_bars(230, seed=3).with_driver(replace(random_bars(230, seed=4), name="oil"))
SCHEDULE = {"test_from": BARS.days[180], "refit": 20, "cache": False}
SMALL_KEYS = {key: SMALL[key] for key in ("window", "epochs", "trials", "modes")}
STILL = ("no-change", "ensemble")  # whose members earn no weight on a random walk; it has a test of its own
KNOWN = ["origin", "trained_through", "last_close", "forecast", "lower", "upper"]


def small(name, **more):
    if name == "chronos":
        chronos_folder()
    options = {key: value for key, value in (SMALL | more).items() if key in MODELS[name].keys}
    return name + ":" + ",".join(f"{key}={value}" for key, value in options.items())


def assert_past_is_unmoved(
    model, cuts=(179, 198, 199, 210), ways=("level", "order", "level", "length"), responds=True, horizon=1
):
    """The refits are at rows 179, 199 and 219."""
    before = walk_forward(model, BARS, horizon=horizon, **SCHEDULE).frame[KNOWN]
    for cut, way in zip(cuts, ways, strict=True):
        after = walk_forward(model, ALTERATIONS[way](BARS, cut), horizon=horizon, **SCHEDULE).frame[KNOWN]
        pd.testing.assert_frame_equal(after[: cut - 178], before[: cut - 178], check_exact=True)
        if responds and way != "length":  # or a model that ignores its input would pass
            moves = [frame["forecast"] / frame["last_close"] for frame in (before, after)]
            assert not np.allclose(*moves, rtol=1e-12, atol=0), "it does not respond"


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("horizon", [1, 5])
def test_no_registered_model_sees_the_future(name, horizon):
    assert_past_is_unmoved(small(name), responds=name not in STILL, horizon=horizon)
    if "target" in MODELS[name].keys:
        assert_past_is_unmoved(small(name, target="level", inputs="all", screen=0.5), [199], ["level"], horizon=horizon)


def halves(window):
    return [window - window.mean(), np.full(len(window), window.mean())]


OWN = {
    "module": lambda: Model(in_a_notebook(NETWORK)["build"], decomposition="ceemdan+vmd", **SMALL_KEYS),
    "chain": lambda: Model("iceemdan+ssa-gru", units=3, **SMALL_KEYS),
    "function": lambda: Model("ridge", decomposition=[halves, "vmd"], window=32),
    "inputs": lambda: Model(
        "lightgbm", window=32, inputs=["technical", "oil", lambda history: history["close"].mean()]
    ),
    "history": lambda: Model(
        lambda history: history["close"].iloc[-1] + history["rsi"].iloc[-1] / 100, inputs="technical", window=5
    ),
}


@pytest.mark.parametrize("name", OWN)
@pytest.mark.parametrize("horizon", [1, 5])
def test_nor_does_an_own_model(name, horizon):
    assert_past_is_unmoved(OWN[name](), horizon=horizon)


@pytest.mark.parametrize("model", ["ar", "elm:window=32"])
def test_the_same_test_and_the_audit_catch_a_loop_without_the_purge(monkeypatch, model):
    monkeypatch.setattr(Schedule, "training", lambda self, origin, first_row: range(first_row, origin))
    assert_past_is_unmoved(model)
    with pytest.raises(AssertionError, match="forecast"):
        assert_past_is_unmoved(model, horizon=5)
    assert audit(model, BARS, horizon=5).outcome == "leak"


@settings(max_examples=25)
@given(
    st.sampled_from(sorted(MODELS.keys() - {"chronos"})), st.integers(179, 226), st.sampled_from(sorted(ALTERATIONS))
)
def test_nor_at_any_cut(name, cut, way):
    assert_past_is_unmoved(small(name), [cut], [way], responds=False)


class ScaledOnEverything(Ar):
    def samples(self, bars, decomposer):
        honest = super().samples(bars, decomposer)
        return Samples(honest.inputs | {"last": honest.inputs["last"] + 1e-3 * bars.close.mean()}, honest.targets)


def test_the_same_test_and_the_audit_catch_a_leaky_forecaster():
    with pytest.raises(AssertionError, match="forecast"):
        assert_past_is_unmoved(ScaledOnEverything())
    assert audit(ScaledOnEverything(), BARS).outcome == "leak"


def test_nor_does_it_pass_a_forecaster_that_ignores_its_input():
    with pytest.raises(AssertionError, match="does not respond"):
        assert_past_is_unmoved(lambda history: 1.001 * history["close"].iloc[-1])


def test_an_ensemble_with_earned_weights_does_not_see_the_future():
    spiky = random_bars(700, volatility=0.002)
    spiky = replace(spiky, frame=spiky.frame.mul(np.exp(np.random.default_rng(0).normal(0, 0.03, 700)), axis=0))
    assert walk_forward(small("ensemble"), spiky, cache=False).predicted_return.all()
    for horizon in (1, 5):
        assert audit(small("ensemble"), spiky, horizon=horizon).outcome == "passed"


def assert_decisions_are_unmoved(strategy, market):
    """`level` turns the move after the cut the other way, so a rule that reads it must decide otherwise."""
    before = backtest(BARS, walk_forward("ar", BARS, **SCHEDULE), market, strategy)
    for cut in (190, 205, 220):
        altered, day = ALTERATIONS["level"](BARS, cut), BARS.days[cut]
        after = backtest(altered, walk_forward("ar", altered, **SCHEDULE), market, strategy)
        pd.testing.assert_series_equal(before.equity[:day], after.equity[:day], check_exact=True)
        decisions = [run.orders[run.orders["decided"] <= day][["decided", "side"]] for run in (before, after)]
        pd.testing.assert_frame_equal(*decisions)


@pytest.mark.parametrize("strategy", [name for name, rule in RULES.items() if not rule.needs_universe])
@pytest.mark.parametrize("market", ["index", "cn-stock:fill=next-close"])
def test_no_strategy_sees_the_future(strategy, market):
    assert_decisions_are_unmoved(strategy, market)


def test_the_same_test_catches_a_rule_that_reads_tomorrow():
    class Peeking(Switch):
        def wants_long(self, outlook):
            return outlook.at_decisions(outlook.close.shift(-1) > outlook.close)

    with pytest.raises(AssertionError):
        assert_decisions_are_unmoved(Strategy("peeking", Peeking(), ""), "index")


def as_exported(table, way):
    """What a vendor would serve on the table's last day."""
    holder, bare = holder_of(table), table.drop(columns="pre_close").assign(code="600000")
    return {
        "reference": table.assign(code="600000"),
        "adjusted": bare.assign(adj_close=holder * table["close"].iloc[-1] / holder.iloc[-1]),
        "percent": bare.assign(pct_chg=(100 * holder.pct_change()).round(4)),
        "copied opens": table.assign(open=table["open"].mask(np.arange(len(table)) > 170, table["pre_close"])),
    }[way]


@pytest.mark.parametrize("way", ["reference", "adjusted", "percent", "copied opens"])
@settings(max_examples=5)
@given(seed=st.integers(0, 10**6), cut=st.integers(152, 259))
def test_neither_a_cut_nor_a_later_dividend_changes_an_earlier_forecast_order_or_equity(way, seed, cut):
    table = eventful_table(260, seed)
    table.iloc[-1, :5] = (table.iloc[-1, :5] * 0.95).round(2)
    whole, short = (
        backtest(bars, walk_forward("elm:window=20", bars, test_from=table.index[150], refit=20, cache=False))
        for bars in (read_prices(as_exported(part, way)) for part in (table, table[:cut]))
    )
    assert whole.bars.factor[-1] > whole.bars.factor[-2]
    pd.testing.assert_frame_equal(whole.forecasts.frame[: len(short.forecasts)], short.forecasts.frame, rtol=1e-9)
    pd.testing.assert_frame_equal(
        whole.orders[whole.orders["day"] < table.index[cut]], short.orders, rtol=1e-9, atol=1e-6, check_dtype=False
    )
    pd.testing.assert_series_equal(whole.equity[: len(short.equity)], short.equity, rtol=1e-9)
