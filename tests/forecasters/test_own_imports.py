from pathlib import Path

import pytest
from helpers import random_bars

import modewalk as mw

BARS = random_bars(300)
MEMORY = """
seen = []
def guess(history):
    seen.append(history["close"].iloc[-1])
    return {} * sum(seen) / len(seen)
"""


def model_in(folder, helper, factor=1):
    file = Path(folder, *helper.split(".")).with_suffix(".py")
    file.parent.mkdir(parents=True)
    file.write_text(MEMORY.format(factor))
    Path(folder, "model.py").write_text(f"from {helper} import guess as predict\n")
    return f"{folder}/model.py"


def forecasts_of(model):
    return mw.walk_forward(model, BARS).frame["forecast"].to_numpy()


@pytest.mark.parametrize("helper", ["memory", "parts.memory"])
def test_what_a_model_imports_forgets_the_last_walk(helper):
    model = model_in("one", helper)
    first = forecasts_of(model)
    assert forecasts_of(model) == pytest.approx(first)


def test_two_models_each_get_their_own_helper_of_the_same_name():
    one, other = model_in("one", "memory"), model_in("other", "memory", 1.01)
    first = forecasts_of(one)
    assert forecasts_of(other) == pytest.approx(1.01 * first)
    assert forecasts_of(one) == pytest.approx(first)
