"""How often the verdict is adds-value, with and without a real signal: python benchmarks/calibration.py"""

from collections import Counter

import numpy as np
from joblib import Parallel, delayed
from synthetic import random_walk, verdict_of

import modewalk as mw

WALKS, DAYS = 200, 1000


def verdict(seed: int, drift: float, correlation: float, tries: int) -> str:
    """Of several tries, the one that earned most is put forward."""
    bars, rng = random_walk(DAYS + 1, seed, drift), np.random.default_rng([seed, 1])
    moves = np.diff(np.log(bars.close))
    signals = correlation * (moves - drift) + np.sqrt(1 - correlation**2) * rng.normal(0, 0.01, (tries, DAYS))
    earned = (signals > 0) @ np.diff(np.log(np.append(bars.column("open")[1:], bars.close[-1])))
    forecast = bars.close[:-1] * (1 + 0.2 * signals[earned.argmax()])
    forecasts = mw.Forecasts.at(bars, np.arange(DAYS), "signal", "external", forecast=forecast)
    return verdict_of(bars, forecasts, tries)


if __name__ == "__main__":
    for name, correlation, tries in (("useless", 0.0, 1), ("best of 20 useless", 0.0, 20), ("planted", 0.2, 1)):
        for market, drift in {"flat": 0.0, "falling": -0.001, "rising": 0.0004}.items():
            counts = Counter(Parallel(-1)(delayed(verdict)(seed, drift, correlation, tries) for seed in range(WALKS)))
            print(f"| {name} | {market} | {counts['adds-value'] / WALKS:.1%} | {dict(counts)}", flush=True)
