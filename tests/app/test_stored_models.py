"""A model that a release saved must give, in today's code, the forecast that the release logged."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT

import modewalk as mw
from modewalk.core.cache import load_arrays
from modewalk.core.workspace import Workspace
from modewalk.forecasters import Model
from modewalk.forecasters.features import Decomposer


@pytest.mark.parametrize("folder", sorted(path.name for path in (ROOT / "tests" / "stored").iterdir()))
def test_a_saved_model_gives_its_logged_forecast(folder):
    shutil.copytree(ROOT / "tests" / "stored" / folder, ".", dirs_exist_ok=True)
    fits = [load_arrays(path) for path in Path("signal/models/fits").iterdir()]
    for line in map(json.loads, Path("signal/signals.jsonl").read_text(encoding="utf-8").splitlines()):
        bars, learner = mw.read_prices("prices.csv", end=line["origin"]), Model.of(line["model"]).learner
        inputs = learner.samples(bars, Decomposer(Workspace()))[-1:].inputs
        forecasts = []
        for fit in fits:
            with suppress(ValueError):  # another model's, of another shape
                forecasts.append(bars.as_traded(learner.predict(fit, inputs), np.array([len(bars) - 1]))[0])
        move = line["forecast"] - line["last_close"]
        assert sum(abs(forecast - line["forecast"]) < 1e-4 * abs(move) for forecast in forecasts) == 1
