import numpy as np
import pandas as pd
import pytest
from helpers import bars_of, forecasts_of

from modewalk import backtest
from modewalk.core.dumping import dump
from modewalk.reports.evaluation.accuracy import accuracy
from modewalk.reports.evaluation.performance import investment, performance


def curve(returns):
    return pd.Series(np.cumprod([1, *(1 + np.array(returns))]))


def test_a_first_day_loss_is_in_the_drawdown():
    assert performance(curve([-0.08, 0.05, -0.02]), 242, 0).max_drawdown == pytest.approx(-0.08)


def test_an_annual_rate_is_compounded_down_to_a_day():
    assert round(performance(curve([0.01, -0.005, 0.002, 0.007, -0.004]), 242, 0.02).sharpe, 2) == 4.52


@pytest.mark.parametrize(("keys", "annual"), [(",days_a_year=242", 0.1), ("", 0.0992)])
def test_a_year_is_counted_in_trading_days(keys, annual):
    days = [pd.Timestamp("2023-12-29"), *pd.bdate_range(end="2024-12-31", periods=242)]
    bars = bars_of(days=days, close=np.linspace(100, 110, 243))
    result = backtest(bars, forecasts_of(bars, [0.01] * 242), "frictionless:fill=same-close" + keys)
    assert round(investment(result).annual_return, 4) == annual


def test_accuracy_by_hand():
    bars = bars_of(close=[100, 110, 110, 99, 100])
    found = dump(accuracy(forecasts_of(bars, [0.05, 0.1, 0.1, 0])))
    errors = np.array([5, 11, 22, 1])
    expected = {
        "days": 4,
        "mae": 9.75,
        "rmse": np.sqrt(631 / 4),
        "rmse_ratio": np.sqrt(631 / 222),
        "r2": 1 - 631 / 110.75,
    }
    expected |= {
        "mape": (errors / bars.close[1:]).mean(),
        "sdape": (errors / bars.close[1:]).std(),
        "direction": 0.5,
        "always_up": 2 / 3,
    }
    assert {key: found[key] for key in expected} == pytest.approx(expected)


def test_exposure_and_turnover_by_hand():
    """Ten units of 100 from 1,050 in cash, held for two closes of four, then sold at 120."""
    bars = bars_of(open=[100, 100, 110, 120, 90], close=[100, 105, 120, 95, 99])
    result = backtest(
        bars, forecasts_of(bars, [0.1, 0.1, -0.1, -0.1]), "frictionless:lot=1,days_a_year=200,fill=next-open", cash=1050
    )
    found = investment(result)
    assert found.exposure == pytest.approx((1050 / 1100 + 1200 / 1250) / 4)
    assert found.turnover == pytest.approx((1000 / 1050 + 1200 / 1250) * 200 / 4)
