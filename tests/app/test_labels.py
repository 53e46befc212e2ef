"""A name is for reading. It never decides which model runs, what is reused, or what is left out."""

from pathlib import Path

import backtrader as bt
import numpy as np
import pandas as pd
import pytest
from helpers import random_bars, write_prices
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import modewalk as mw
from modewalk.forecasters import Model
from modewalk.forecasters.models.built import Own

BARS = random_bars(260)


def function_named(name):
    def predict(history):
        return history["close"].tail(3).mean()

    predict.__name__ = name
    return predict


def test_a_function_named_like_a_built_in_never_reruns_as_it():
    report = mw.report(mw.backtest(BARS, mw.walk_forward(function_named("elm"), BARS)), tearsheets=0)
    folder = report.save("run")
    with pytest.raises(mw.InputError, match="elm came from Python"):
        mw.run(folder / "study.toml")
    assert mw.open_run(folder).summary["results"] == report.summary["results"]


def test_nor_does_a_strategy_or_a_files_column():
    momentum = type("momentum", (bt.Strategy,), {"next": lambda self: None})
    table = pd.DataFrame({"target": BARS.days[1:], "robust": BARS.close[:-1] * 1.001})
    (forecasts,) = mw.read_forecasts(table, BARS)
    folder = mw.report(mw.backtest(BARS, forecasts, strategy=momentum), tearsheets=0).save("run")
    with pytest.raises(mw.InputError, match="strategy momentum came from Python"):
        mw.open_run(folder)
    with pytest.raises(mw.InputError, match="model robust came from Python"):
        mw.run(folder / "study.toml", strategies="long-flat")


@pytest.mark.parametrize("name", ["ar", "no-change"])
def test_a_function_named_like_a_yardstick_does_not_replace_it(name):
    results = mw.report(mw.backtest(BARS, mw.walk_forward(function_named(name), BARS))).summary["results"]
    assert [(result["model"], result["yardstick"]) for result in results] == [
        (f"{name} (2)", False),
        ("no-change", True),
        ("ar", True),
    ]


def test_a_papers_form_is_not_taken_for_a_model_of_the_same_name():
    report = mw.replicate(prices=write_prices(BARS), models=["elm", "elm:target=level"], refit=10)
    forms = report.summary["replication"]["forms"]
    assert len({name for own in forms.values() for name in own.values()}) == 6


SUBCLASS = """
import numpy as np
import modewalk as mw
from modewalk.forecasters.forecaster import Samples

SHIFT = {shift}

def helper():
    return {helper}

class Mine(mw.Forecaster):
    first_row = property(lambda self: 0)

    def samples(self, bars, decomposer):
        return Samples({{"last": bars.close}}, np.append(bars.close[1:], np.nan))

    def fit(self, training, context):
        with open("fits.txt", "a") as log:
            log.write("x")
        return {{"step": np.array({step} + SHIFT + helper())}}

    def predict(self, fit, inputs):
        return inputs["last"] + fit["step"]
"""


def test_an_edited_forecaster_is_fitted_again_and_an_unedited_one_is_not():
    def step_and_fits(**edits):
        Path("fits.txt").write_text("")
        cell = {"__name__": "__notebook__"}
        exec(SUBCLASS.format(**{"step": 0.1, "shift": 0, "helper": 0} | edits), cell)
        frame = mw.walk_forward(cell["Mine"](), BARS).frame
        return round((frame["forecast"] - frame["last_close"]).mean(), 6), len(Path("fits.txt").read_text())

    assert [step_and_fits(), step_and_fits()] == [(0.1, 2), (0.1, 0)]
    assert [step_and_fits(step=0.2), step_and_fits(shift=0.2), step_and_fits(helper=0.3)] == [
        (0.2, 2),
        (0.3, 2),
        (0.4, 2),
    ]


@pytest.mark.parametrize(
    "fit",
    [
        lambda self, history, verbose=False: None,
        lambda self, history, *, epochs=3: None,
        lambda self, history, *arguments, **options: None,
    ],
)
def test_a_fit_with_options_still_gets_the_history(fit):
    mine = type("Mine", (), {"fit": fit, "predict": lambda self, history: history["close"].iloc[-1] + 1})
    frame = mw.walk_forward(mine(), BARS).frame
    np.testing.assert_allclose(frame["forecast"], frame["last_close"] + 1)


@pytest.mark.parametrize("regressor", [Ridge(), make_pipeline(Ridge())])
def test_a_regressor_is_known_whether_or_not_its_targets_are_optional(regressor):
    assert isinstance(Model.of(regressor).learner, Own)
