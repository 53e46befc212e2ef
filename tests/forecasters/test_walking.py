from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import TINY, bars_of, random_bars
from statsmodels.tsa.ar_model import AutoReg
from statsmodels.tsa.arima.model import ARIMA

from modewalk import InputError, read_prices, walk_forward
from modewalk.forecasters.decomposition import Decomposition
from modewalk.forecasters.intervals import half_widths
from modewalk.forecasters.models.ensemble import earned_weights
from modewalk.forecasters.models.screening import grey_grades, screened
from modewalk.forecasters.models.swarms import LEVY_SIGMA, cuckoo_search, particle_swarm
from modewalk.forecasters.models.windowed import Windowed
from modewalk.reports.evaluation.accuracy import accuracy


def test_the_schedule_in_dates():
    seen = []

    class Spy:
        def fit(self, history):
            seen.append(f"{history.index[0]:%Y-%m-%d} {history.index[-1]:%Y-%m-%d}")

        def predict(self, history):
            return history["close"].iloc[-1]

    frame = walk_forward(Spy(), random_bars(200, start="2024-01-01"), refit=15, span=120).frame
    assert (len(frame), f"{frame['target'][0]:%Y-%m-%d}") == (40, "2024-08-12")
    assert frame["trained_through"].dt.strftime("%m-%d").value_counts(sort=False).to_dict() == {
        "08-09": 15,
        "08-30": 15,
        "09-20": 10,
    }
    assert seen == ["2024-01-11 2024-06-27", "2024-02-23 2024-08-09", "2024-03-15 2024-08-30", "2024-04-05 2024-09-20"]
    assert frame["forecast"].equals(frame["last_close"])


def test_ar_and_arima_agree_with_statsmodels():
    bars = read_prices("sample:nasdaq", end="2000-12-31")
    returns = np.diff(np.log(bars.close))
    ar, arima = (np.log1p(walk_forward(name, bars, test_days=1).predicted_return[0]) for name in ("ar", "arima:p=2"))
    assert ar == pytest.approx(AutoReg(returns[:-1], 5).fit().forecast()[0])
    scale = returns[60:-1].std()
    assert arima == pytest.approx(scale * ARIMA(returns[60:-1] / scale, order=(2, 0, 1)).fit().forecast()[0], abs=2e-5)


@pytest.mark.parametrize(
    "model",
    [
        "vmd-bilstm-att:modes=3,window=64,units=16",
        "lstm:units=16",
        "cnn:units=8",
        "gru:target=level,units=16,patience=0",
        "bagging-gru",
        "bp",
        "cs-bp",
        "pso-bp",
        "elm",
        "ridge",
        "svr",
        "lightgbm",
        "tcn:epochs=20",
        "transformer:epochs=20",
    ],
)
def test_models_learn_a_pattern_that_is_there(model):
    close = 100 + 3 * np.sin(np.arange(600) * 0.7) + np.random.default_rng(0).normal(0, 0.1, 600)
    assert accuracy(walk_forward(model, bars_of(close=close), refit="never")).rmse_ratio < 0.6


@pytest.mark.parametrize("model", ["robust", "cs-bp", "gru:units=8", "elm:units=20"])
def test_a_same_day_driver_helps_and_a_lagged_one_cannot(model):
    bars = random_bars(600)
    tomorrow = bars_of("2020-01-01", "tip", close=np.append(bars.close[1:], 50))
    known, lagged = (
        accuracy(walk_forward(model, bars.with_driver(tomorrow, same_day=same), refit="never")).rmse_ratio
        for same in (True, False)
    )
    assert known < 0.5
    assert lagged > 0.95


@pytest.mark.parametrize(
    "model",
    [
        "ceemdan-se-gru:window=32,trials=2,units=3",
        "emd-lstm:window=32,units=3",
        "arima",
        "cs-bp",
        "elm:target=level",
        "ensemble:window=32,units=3",
    ],
)
def test_a_market_that_stands_still_gives_finite_forecasts(model):
    close = np.repeat([40.0, 40.01, 44, 44], 70)
    frame = walk_forward(model, bars_of(close=close), test_days=100).frame
    assert frame[["lower", "forecast", "upper"]].stack().between(0, 100).all()


def test_results_are_the_same_for_any_jobs_and_from_the_cache():
    bars, model = random_bars(260), "vmd-bilstm-att:window=32,units=64,epochs=2"
    runs = [walk_forward(model, bars, refit=30, **how).frame for how in ({"jobs": 1, "cache": False}, {"jobs": 3}, {})]
    for frame in runs[1:]:
        pd.testing.assert_frame_equal(frame, runs[0], check_exact=True)
    assert not walk_forward(model, bars, refit=30, seed=1).frame.equals(runs[0])


def test_a_new_day_costs_one_window_and_damage_is_recomputed(monkeypatch, tmp_path):
    work = {"windows": 0, "fits": 0}

    def counted(owner, method, kind, size):
        original = getattr(owner, method)

        def counting(self, data, *more):
            work[kind] += size(data)
            return original(self, data, *more)

        monkeypatch.setattr(owner, method, counting)

    counted(Decomposition, "tails", "windows", len)
    counted(Windowed, "fit", "fits", lambda data: 1)
    bars = random_bars(701)

    def cost(days, source=bars):
        work.update(windows=0, fits=0)
        frame = walk_forward(TINY, replace(source, frame=source.frame[:days]), test_from=bars.days[650], jobs=1).frame
        return frame, work["windows"], work["fits"]

    assert cost(700)[1:] == (669, 2)
    whole, *added = cost(701)
    assert added == [1, 0]
    revised = replace(bars, frame=bars.frame.mul(1 + 0.01 * (np.arange(701) == 600), axis=0))
    assert cost(701, revised)[1:] == (101, 1)
    for path in Path(tmp_path, "cache").rglob("*.npz"):
        path.write_bytes(path.read_bytes()[:-40])
    again, *redone = cost(701)
    assert redone == [670, 2]
    pd.testing.assert_frame_equal(again, whole, check_exact=True)


def test_intervals_cover_nine_days_in_ten():
    forecasts = walk_forward("ar", read_prices("sample:sp500"))
    assert 0.88 < accuracy(forecasts).coverage < 0.92
    # The 19th of 20 scores, and after a miss the next level up.
    assert half_widths(np.array([*range(1, 21), 30, 0.0]), np.full(22, 2.0), 20).tolist() == [19, 30]


def test_only_proven_members_earn_weight():
    outcomes, noise = np.random.default_rng(0).normal(size=(2, 500))
    assert earned_weights(np.column_stack([noise, -outcomes]), outcomes).tolist() == [0, 0]
    assert earned_weights(np.column_stack([noise, 2 * outcomes]), outcomes) == pytest.approx([0, 0.5], abs=0.01)


def test_grey_grades_by_hand():
    price, drivers = np.array([0.0, 1, 2]), np.array([[5.0, 2], [6, 1], [7, 0]])
    assert grey_grades(price, drivers) == pytest.approx([1, (1 / 3 + 1 + 1 / 3) / 3])
    assert screened(np.column_stack([price, drivers]), 0.8).tolist() == [True, False]


@pytest.mark.parametrize("search", [cuckoo_search, particle_swarm])
@pytest.mark.parametrize(
    ("cost", "optimum"),
    [
        (lambda x: ((x - 1.5) ** 2).sum(axis=1), [1.5] * 5),
        (lambda x: 100 * (x[:, 1] - x[:, 0] ** 2) ** 2 + (1 - x[:, 0]) ** 2, [1, 1]),
        (lambda x: (x**2 - 10 * np.cos(2 * np.pi * x)).sum(axis=1), [0, 0]),
    ],
    ids=["sphere", "rosenbrock", "rastrigin"],
)
def test_searches_find_the_optimum(search, cost, optimum):
    assert search(cost, (50, len(optimum)), 5.12, 1000, np.random.default_rng(0)) == pytest.approx(optimum, abs=0.01)
    assert round(LEVY_SIGMA, 4) == 0.6966


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda history: 1 / 0, "ZeroDivisionError"),
        (lambda history: None, "one finite number"),
        (lambda history: 0.01, "not a return"),
        ("absent.py", "does not exist"),
    ],
)
def test_a_users_faulty_model_is_named(model, cause):
    with pytest.raises(InputError, match=cause):
        walk_forward(model, random_bars())
