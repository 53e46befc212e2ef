"""How often a portfolio earns `adds-value`, with useless scores and with a planted signal.

python benchmarks/book_calibration.py RUNS
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from score_samples import simulate_returns

import modewalk as mw
from modewalk.data_feeds import Scores
from modewalk.data_feeds.bars import day_index

DAILY_DISPERSION = 0.017  # of the simulated returns, as a rank correlation sees it


class Setting(NamedTuple):
    kind: str
    instrument_count: int = 100
    day_count: int = 500
    strategy: str = "top:k=10"
    ic: float = 0.0
    drift: float = 0.0003


def create_universe(returns: np.ndarray) -> mw.Universe:
    closes, days = 20 * np.cumprod(1 + returns, axis=0), day_index(pd.bdate_range("2019-01-01", periods=len(returns)))
    instruments = [
        mw.Bars(pd.DataFrame({"close": close}, days), f"N{number:03}", has_reference=True)
        for number, close in enumerate(closes.T)
    ]
    return mw.Universe.of(instruments, "simulated")


def evaluate_setting(setting: Setting, seed: int) -> dict:
    rng = np.random.default_rng(seed)
    returns = simulate_returns(rng, setting.day_count + 2, setting.instrument_count)
    scores = rng.normal(size=returns.shape)
    if setting.kind == "persistent":
        scores = pd.DataFrame(scores).ewm(halflife=60).mean().to_numpy()
    if setting.kind == "winners":
        scores[:, returns.sum(axis=0).argsort()[: -setting.instrument_count // 3]] = np.nan
    if setting.kind == "low beta":
        betas = np.linspace(0.4, 1.6, setting.instrument_count)
        returns = rng.normal(0, 0.015, returns.shape) + rng.normal(setting.drift, 0.012, (len(returns), 1)) * betas
        scores = 0.1 * scores - betas
    else:
        returns += setting.drift
    if setting.ic:  # the signal is added to the return after its execution at the next close
        returns[2:] += setting.ic * DAILY_DISPERSION * scores[:-2]
    universe = create_universe(returns)
    forecasts = Scores.of(universe, np.arange(setting.day_count), scores[:-2], setting.kind, "external")
    return mw.report(mw.backtest(universe, forecasts, "frictionless", setting.strategy)).summary["results"][0]


SETTINGS = {
    "random": Setting("random"),
    "random, for the third of the names that did best": Setting("winners"),
    "random, and changing over months": Setting("persistent"),
    "low beta, in a falling market": Setting("low beta", drift=-0.002),
    "random, for 3 of 16 names over 250 days": Setting("random", 16, 250, "top:k=3"),
    "a planted IC of 0.02": Setting("random", ic=0.02),
    "a planted IC of 0.05": Setting("random", ic=0.05),
}

if __name__ == "__main__":
    for name, setting in SETTINGS.items():
        results = Parallel(-1)(delayed(evaluate_setting)(setting, seed) for seed in range(int(sys.argv[1])))
        table = pd.json_normalize(results)
        rates = (
            f"{verdict} {(table['verdict'] == verdict).mean():.1%}" for verdict in ("adds-value", "suspected-leak")
        )
        print(f"{name:<52}", *rates, f"IC {table['accuracy.ic'].mean():.4f}", flush=True)
