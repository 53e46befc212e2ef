"""How often a past-only signal that is added to one instrument's returns earns `adds-value`.

python benchmarks/planted_power.py [RUNS]
"""

import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from synthetic import verdict_of

import modewalk as mw
from modewalk.data_feeds.bars import day_index

DAY_COUNT = 750
VOLATILITY = 0.01
IC = 0.1  # with the next day's return
# The persistence of the signal, the weight of the last return in its innovation, and the horizon.
SIGNALS = {
    "fresh": (0.0, 0.0, 1),
    "persistent": (0.95, 0.0, 1),
    "trend": (0.8, 1.0, 1),
    "reversion": (0.8, -1.0, 1),
    "slow reversion": (0.95, -1.0, 1),
    "persistent, every 5 days": (0.95, 0.0, 5),
}


def adds_value(persistence: float, return_weight: float, horizon: int, seed: int) -> bool:
    shocks, news = np.random.default_rng(seed).normal(size=(2, DAY_COUNT + horizon))
    innovations = return_weight * shocks if return_weight else news
    signals = np.zeros(len(shocks))
    for row in range(1, len(shocks)):
        signals[row] = persistence * signals[row - 1] + np.sqrt(1 - persistence**2) * innovations[row]
    returns = VOLATILITY * (shocks + IC * np.append(0, signals[:-1]))
    close = 100 * np.exp(returns.cumsum())
    opens = np.append(100, close[:-1]) * np.exp(0.1 * returns)
    days = day_index(pd.bdate_range(end="2024-12-31", periods=len(close)))
    bars = mw.Bars(pd.DataFrame({"open": opens, "close": close}, days))
    forecast = (close * (1 + IC * VOLATILITY * signals))[:DAY_COUNT]
    forecasts = mw.Forecasts.at(bars, np.arange(DAY_COUNT), "signal", "external", horizon=horizon, forecast=forecast)
    return verdict_of(bars, forecasts) == "adds-value"


if __name__ == "__main__":
    run_count = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    for name, setting in SIGNALS.items():
        print(
            f"{name:<28}{np.mean(Parallel(-1)(delayed(adds_value)(*setting, seed) for seed in range(run_count))):.1%}"
        )
