"""The IC, what the days could have shown, timing on weights, and the measures against benchmarks."""

import backtrader as bt
import numpy as np
import pandas as pd
import pytest
from helpers import bars_of, forecasts_of, random_bars
from power import detectable_ic, planted
from scipy import signal, stats
from synthetic import random_walk, verdict_of

import modewalk as mw
from modewalk.core.dumping import dump
from modewalk.reports.evaluation.accuracy import information_coefficient
from modewalk.reports.evaluation.performance import relative
from modewalk.reports.evaluation.significance.investment_value import random_timing


def result_of(bars, forecasts, market="frictionless", strategy="long-flat", **options):
    return mw.report(mw.backtest(bars, forecasts, market, strategy), **options).summary["results"][0]


def keys(result):
    return [reason.key for reason in result["reasons"]]


@pytest.mark.parametrize("persistence", [0, 0.6])
def test_the_ic_is_spearmans_and_its_interval_covers_nine_times_in_ten(persistence):
    covered = []
    for rng in map(np.random.default_rng, range(1500)):
        one, noise = signal.lfilter([1], [1, -persistence], rng.normal(size=(2, 500)))
        ic, low, high = information_coefficient(one, other := 0.2 * one + np.sqrt(0.96) * noise)
        covered.append(low < 6 / np.pi * np.arcsin(0.1) < high)
    assert ic == pytest.approx(stats.spearmanr(one, other).statistic)
    assert 0.85 < np.mean(covered) < 0.94


def test_an_edge_of_the_detectable_size_is_found_four_times_in_five():
    """benchmarks/power.py has the full count."""
    bars = random_walk(401, 3)
    ic = detectable_ic(bars)
    assert 0.7 <= np.mean([verdict_of(bars, planted(bars, ic, seed)) == "adds-value" for seed in range(80)]) <= 0.9
    assert result_of(bars, planted(bars, 0, 0), trials=5)["tests"]["detectable_ic"] > ic


def test_no_evidence_says_what_it_rules_out_or_how_many_days_it_needs():
    long, short = random_walk(3001), random_walk(201)
    dear = result_of(long, planted(long, 0, 0), "index")
    assert keys(dear)[-2:] == ["verdict.below", "edge.ruled_out"]
    # Half the days bring a trade at 0.08%, and an IC of 1 would gain 0.4 of a 1% day, four fifths of it after the open.
    assert dear["reasons"][-1].values["needed"] == pytest.approx(0.5 * 0.0008 / (0.4 * 0.01 * 0.8), rel=0.1)
    weak = result_of(short, planted(short, 0.1, 0), "index")
    said = weak["reasons"][-1]
    assert said.key == "edge.too_few_days"
    assert said.values["more"] == pytest.approx(
        200 * (weak["tests"]["detectable_ic"] / said.values["needed"]) ** 2, rel=0.15
    )
    closes = bars_of(close=short.close)
    result = result_of(closes, planted(closes, 0.1, 0))
    assert (keys(result)[-1], result["tests"]["detectable_ic"]) == ("edge.at_close", None)


class Tilted(bt.Strategy):
    def next(self):
        self.order_target_percent(target=0.3 if self.data.forecast[0] > self.data.close[0] else 0.15)


def test_a_strategy_between_15_and_30_percent_is_judged_on_its_weights():
    bars = random_walk(1001, 1, drift=-0.0003)
    skilled, useless = (result_of(bars, planted(bars, ic, 2), strategy=Tilted) for ic in (0.2, 0))
    assert (skilled["verdict"], useless["verdict"]) == ("adds-value", "no-evidence")
    assert skilled["tests"]["random_timing"]["p_value"] < 0.001 < 0.05 < useless["tests"]["random_timing"]["p_value"]


def test_useless_weights_rank_uniformly():
    p_values = [
        random_timing(
            0.5 + 0.4 * np.tanh(signal.lfilter([0.3], [1, -0.9], rng.normal(size=300))), rng.normal(-0.003, 0.01, 300)
        ).p_value
        for rng in map(np.random.default_rng, range(300))
    ]
    assert stats.kstest(p_values, "uniform").pvalue > 0.05


def test_a_stop_is_not_credited_with_the_move_that_set_it_off():
    class Breakout(bt.Strategy):
        def next(self):
            if self.position:
                self.close()
            else:
                self.buy(exectype=bt.Order.Stop, price=1.01 * self.data.close[0], valid=bt.Order.DAY)

    path = 100 * np.exp(np.random.default_rng(0).normal(0, 0.0005, 600 * 400).cumsum()).reshape(600, 400)
    bars = bars_of(open=path[:, 0], high=path.max(axis=1), low=path.min(axis=1), close=path[:, -1])
    assert (
        result_of(bars, forecasts_of(bars, [0.01] * 599), strategy=Breakout)["tests"]["random_timing"]["p_value"] > 0.05
    )


def test_relative_measures_by_hand():
    other = np.array([0.01, -0.02, 0.015, 0.005])
    own = 0.001 + 0.5 * other
    curves = [pd.Series(np.cumprod([1, *(1 + returns)])) for returns in (own, other)]
    assert dump(relative(*curves, 250, 0)) == pytest.approx(
        {
            "excess_return": np.prod(1 + own) ** 62.5 - np.prod(1 + other) ** 62.5,
            "alpha": 1.001**250 - 1,
            "beta": 0.5,
            "tracking_error": 0.5 * other.std(ddof=1) * np.sqrt(250),
            "information_ratio": (0.001 - 0.5 * 0.0025) * np.sqrt(250) / (0.5 * other.std(ddof=1)),
        }
    )
    assert relative(curves[1], curves[1], 250, 0).information_ratio is None


def test_each_benchmark_gets_its_measures_and_a_sentence():
    bars = random_bars(300)
    report = mw.report(mw.backtest(bars, planted(bars, 0, 0)), {"CSI 300": random_bars(300, 1, drift=0.004)})
    result, table = report.summary["results"][0], report.tables["relative"]
    assert table["Against"].tolist() == list(result["relative"]) == ["buy-and-hold", "CSI 300"]
    lead = result["investment"]["annual_return"] - report.summary["benchmarks"]["CSI 300"]["annual_return"]
    assert table["Excess annual return"][1] == result["relative"]["CSI 300"]["excess_return"] == pytest.approx(lead)
    assert result["reasons"][-1].startswith("It was behind CSI 300")
