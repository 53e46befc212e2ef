from pathlib import Path

import numpy as np
import pytest
from helpers import random_bars, scores_of, stacked

import modewalk as mw

WINNER_COUNT = 10
FIXED_ALLOCATION = """
import backtrader as bt

class FixedAllocation(bt.Strategy):
    def next(self):
        if len(self) % 20 == 1:
            for feed, weight in zip(self.datas, (0.6, 0.4)):
                self.order_target_percent(feed, weight)
"""


def create_universe(instrument_count=30):
    """The first `WINNER_COUNT` instruments rise, and the others fall."""
    tables = {
        f"X_{index:02}": random_bars(300, index, drift=0.002 if index < WINNER_COUNT else -0.001).frame
        for index in range(instrument_count)
    }
    return mw.read_universe(stacked(tables))


def get_result(universe, values, strategy="top:k=3,keep=3"):
    return mw.report(mw.backtest(universe, scores_of(universe, values), "frictionless", strategy)).summary["results"][0]


def test_random_scores_for_the_eventual_winners_add_no_value():
    values = np.random.default_rng(0).normal(size=(299, 30))
    assert get_result(create_universe(), values)["score_coverage"] == 1
    values[:, WINNER_COUNT:] = np.nan
    result = get_result(create_universe(), values)
    assert (result["verdict"], result["score_coverage"]) == ("no-evidence", pytest.approx(1 / 3))
    assert result["relative"]["equal-weight"]["excess_return"] > 0.3
    assert result["tests"]["bootstrap"]["excess_return_low"] < 0
    assert {"book.score_coverage", "book.coverage_predicts_returns"} <= {reason.key for reason in result["reasons"]}


def test_skill_among_the_scored_members_adds_value_although_they_trail_the_others():
    signals = np.random.default_rng(0).normal(size=(300, 30))
    tables = {}
    for index in range(30):
        added_returns = np.append([0, 0], 0.0015 * signals[:-2, index]) + (0.004 if index < WINNER_COUNT else -0.002)
        closes = random_bars(300, index).frame["close"] * np.exp(added_returns.cumsum())
        tables[f"X_{index:02}"] = closes.to_frame()
    signals[:, :WINNER_COUNT] = np.nan
    result = get_result(mw.read_universe(stacked(tables)), signals[:-1], "top:k=5,keep=5")
    assert result["relative"]["equal-weight"]["excess_return"] < 0
    assert result["verdict"] == "adds-value"


def test_a_coverage_that_is_unrelated_to_returns_is_stated_without_a_warning():
    values = np.random.default_rng(0).normal(size=(299, 30))
    values[:, ::2] = np.nan
    keys = [reason.key for reason in get_result(create_universe(), values)["reasons"]]
    assert "book.score_coverage" in keys
    assert "book.coverage_predicts_returns" not in keys


def test_a_fixed_allocation_has_no_selection_test():
    Path("allocation.py").write_text(FIXED_ALLOCATION)
    result = mw.run(universe=create_universe(2), strategies="allocation.py", test_days=200).summary["results"][0]
    assert (result["tests"]["random_portfolios"], result["reasons"][1].key) == (None, "book.fixed_allocation")


def test_days_without_any_score_do_not_lower_the_coverage():
    values = np.random.default_rng(0).normal(size=(299, 30))
    values[1::2] = np.nan
    assert get_result(create_universe(), values)["score_coverage"] == 1
