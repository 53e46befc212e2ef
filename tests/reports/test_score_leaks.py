from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from book_calibration import Setting, create_universe, evaluate_setting
from helpers import random_bars, scores_of, stacked
from honest_score_kinds import FACTORS, PLANTED_SIGNALS
from score_leak_kinds import DEVELOPMENT_LEAKS
from score_samples import ScoreSample, simulate_returns

import modewalk as mw
from modewalk.reports.evaluation.significance.score_leak_detectors import detect_score_leak
from modewalk.reports.evaluation.significance.score_look_ahead import ResidualReturns

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the score kinds rank days without history


def create_sample(instrument_count=150):
    rng = np.random.default_rng(0)
    close = np.cumprod(1 + simulate_returns(rng, 700, instrument_count), axis=0)
    return ScoreSample(close, close, np.ones(close.shape, bool), np.arange(200, 690), 5, rng)


def detect_leak(sample, values):
    returns = ResidualReturns(sample.close, sample.quotes, sample.is_ranked, sample.origins[0])
    return detect_score_leak(values[sample.origins], sample.origins, returns)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        ("the label plus noise", "follows_shocks"),
        ("the next 10 days plus low volatility", "window_end"),
        ("LightGBM fitted to the test days", "follows_shocks"),
    ],
)
def test_a_leak_of_either_sign_is_detected_with_its_reason(kind, reason, sign):
    sample = create_sample()
    assert detect_leak(sample, sign * DEVELOPMENT_LEAKS[kind](sample, 0.1)).key == f"verdict.{reason}"


def test_a_leak_of_directions_alone_is_detected_along_the_common_factors():
    sample = replace(create_sample(), horizon=1)
    assert (
        detect_leak(sample, DEVELOPMENT_LEAKS["the label's sign plus noise"](sample, 0.1)).key
        == "verdict.follows_factors"
    )


@pytest.mark.parametrize("kind", PLANTED_SIGNALS)
def test_a_signal_that_is_added_to_returns_is_not_accused(kind):
    assert detect_leak(*PLANTED_SIGNALS[kind](create_sample())) is None


def test_factors_of_past_prices_are_not_accused():
    sample = create_sample()
    assert [kind for kind, create_scores in FACTORS.items() if detect_leak(sample, create_scores(sample))] == []


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("instrument_count", [2, 6, 12])
def test_constant_scores_and_small_universes_are_not_accused(instrument_count):
    sample = create_sample(instrument_count)
    assert detect_leak(sample, np.ones(sample.close.shape)) is None
    assert detect_leak(sample, sample.draw_noise()) is None


def test_a_noisy_look_ahead_on_gaussian_returns_is_a_suspected_leak():
    rng = np.random.default_rng(0)
    returns = rng.normal(0, 0.02, (300, 45))
    future_returns = pd.DataFrame(returns).rolling(20).sum().shift(-20).fillna(0).to_numpy() / (0.02 * 20**0.5)
    universe = create_universe(returns)
    scores = scores_of(universe, (0.4 * future_returns + rng.normal(size=returns.shape))[:-5], horizon=5)
    assert (
        mw.report(mw.backtest(universe, scores, strategy="top:k=5")).summary["results"][0]["verdict"]
        == "suspected-leak"
    )


def test_a_low_beta_in_a_falling_market_is_not_selection():
    result = evaluate_setting(Setting("low beta", drift=-0.002), seed=0)
    assert result["tests"]["bootstrap"]["excess_return_low"] > 0
    assert result["tests"]["alpha"]["beta"] == pytest.approx(result["relative"]["equal-weight"]["beta"])
    assert result["verdict"] == "no-evidence"
    assert {"book.beta", "book.not_timed"} <= {reason.key for reason in result["reasons"]}


def create_factor_table(is_leaking):
    """Return prices with a column `my_signal` that predicts them, by looking ahead or by being added to the returns."""
    rng = np.random.default_rng(0)
    returns, factor = simulate_returns(rng, 500, 60), rng.normal(size=(500, 60))
    if is_leaking:
        factor[:-2] += 10 * returns[2:]
    else:
        returns[2:] += 0.003 * factor[:-2]
    closes, days = 20 * np.cumprod(1 + returns.clip(-0.09, 0.09), axis=0), pd.bdate_range("2020-01-01", periods=500)
    return stacked(
        {
            f"X_{index:02}": pd.DataFrame({"close": closes[:, index], "my_signal": factor[:, index]}, days)
            for index in range(60)
        }
    )


def run_factor_model(is_leaking):
    universe = mw.read_universe(create_factor_table(is_leaking))
    settings = {
        "market": "frictionless",
        "strategies": "top:k=10",
        "test_days": 250,
        "horizon": 2,
        "rebalance": 1,
        "refit": "never",
    }
    return mw.run(universe=universe, models="ridge:inputs=my_signal", tearsheets=0, **settings)


def test_a_leaking_input_column_is_named_as_a_suspected_leak():
    result = run_factor_model(is_leaking=True).summary["results"][0]
    assert result["verdict"] == "suspected-leak"
    assert result["reasons"][0].startswith("The input column my_signal fails a leak test")


def test_a_verdict_that_rests_on_an_input_column_says_so_also_when_reopened():
    report = run_factor_model(is_leaking=False)
    for summary in (report.summary, mw.open_run(report.save("run")).summary):
        result = summary["results"][0]
        assert (result["verdict"], result["unaudited_columns"]) == ("adds-value", ["my_signal"])
        assert result["headline"] == "Adds value, if its unaudited inputs were known in time ('my_signal')"
    assert "unaudited inputs" in Path("run/report.html").read_text(encoding="utf-8")


def read_smooth_column(history):
    return history["smooth"].iloc[-1] / history["close"].iloc[-1]


@pytest.mark.parametrize("inputs", ["smooth", read_smooth_column])
@pytest.mark.parametrize("is_centered", [False, True])
def test_one_instruments_input_column_is_tested_and_an_unused_one_is_not(inputs, is_centered):
    table = random_bars(500).frame
    table["smooth"] = table["close"].rolling(21, center=is_centered, min_periods=1).mean()
    table["label"] = table["close"].pct_change().shift(-1)
    result = mw.run(prices=table, models=mw.Model("ridge", inputs=inputs), test_days=130).summary["results"][0]
    assert result["unaudited_columns"] == ["smooth"]
    assert (result["reasons"][0].key == "verdict.column_leaks") == is_centered
