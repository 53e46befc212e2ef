"""Whole commands beside the first release, each under its defaults and with no cache.

    python -m venv released-env && released-env/bin/pip install git+file://$PWD@d968373
    python benchmarks/released.py PRICES.csv released-env/bin/python [CASE ...]

PRICES is a long file, such as 16 years of CSI 300. Both have compiled their kernels before they are timed.
"""

import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import seconds_of
from synthetic import random_walk

import modewalk as mw

EVALUATED_DAYS = 1000
SHORT = ("light", "evaluate", "report")  # which are timed five times in turn, for their medians


def evaluating(prices: str, models: int) -> list[str]:
    close = mw.read_prices(prices).frame["close"].iloc[-EVALUATED_DAYS - 1 :]
    noise = np.random.default_rng(1).normal(1, 0.002, (EVALUATED_DAYS, models))
    forecasts = pd.DataFrame(close.to_numpy()[:-1, None] * noise, close.index[1:])
    forecasts.add_prefix("model ").to_csv(path := f"forecasts{models}.csv")
    return ["evaluate", "--prices", prices, "--forecasts", path, "--dated", "target"]


def separate(instruments: int) -> list[str]:
    arguments = ["run", "--model", "ar", "--no-cache"]
    for seed in range(instruments):
        random_walk(1000, seed=seed).frame.to_csv(path := f"walk{seed}.csv")
        arguments += ["--prices", path]
    return arguments


def main(prices: str, released: str, chosen: list[str]) -> None:
    pythons = {"released": released, "ours": sys.executable}
    for name, python in pythons.items():
        warm_up = ["--model", "vmd-bilstm-att:epochs=1", "--test-days", "20", "--out", name]
        seconds_of([python, "-m", "modewalk", "run", "--prices", prices, *warm_up])
    cases = {
        "default": ["run", "--prices", prices, "--no-cache"],
        "light": ["run", "--prices", prices, "--model", "ar", "--no-cache"],
        "evaluate": evaluating(prices, 1),
        "report": ["report", "released"],
        "75-models": evaluating(prices, 75),
        "300-instruments": separate(300),
    }
    for case in chosen or cases:
        turns = [
            [seconds_of([python, "-m", "modewalk", *cases[case]]) for python in pythons.values()]
            for _ in range(5 if case in SHORT else 1)
        ]
        theirs, ours = np.median(turns, axis=0)
        print(f"{case:<18}{theirs:>7.1f} s{ours:>7.1f} s{theirs / ours:>6.2f}x", flush=True)


if __name__ == "__main__":
    paths = [str(Path(path).absolute()) for path in sys.argv[1:3]]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main(*paths, sys.argv[3:])
