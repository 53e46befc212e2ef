"""The default training beside fresh refits with one check an epoch: python benchmarks/early_stopping.py PRICES.csv ...

Each file's last 4,000 days, tested on their last fifth, over three seeds. Then
series with a planted autocorrelation, since on an index a network that learns nothing scores well.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import modewalk as mw

MODELS = {"default": "vmd-bilstm-att", "patience=10": "vmd-bilstm-att:patience=10"}


def trial(spec: str, bars: mw.Bars, seed: int) -> dict[str, float]:
    started = time.perf_counter()
    frame = mw.walk_forward(spec, bars, seed=seed, cache=False).frame
    ours, no_change = (np.mean((frame[column] - frame["actual"]) ** 2) for column in ("forecast", "last_close"))
    return {"RMSE ratio": float(np.sqrt(ours / no_change)), "seconds": time.perf_counter() - started}


def planted(autocorrelation: float, seed: int) -> mw.Bars:
    returns = lfilter([1], [1, -autocorrelation], np.random.default_rng(seed).normal(0, 0.01, 4000))
    return mw.read_prices(pd.Series(100 * np.exp(returns.cumsum()), pd.bdate_range("2005-01-03", periods=4000)))


def main(paths: list[str]) -> None:
    rows = []
    for path in paths:
        bars = mw.read_prices(path, start=mw.read_prices(path).days[-4000:][0])
        for name, spec in MODELS.items():
            rows += [{"file": Path(path).stem, "stop": name} | trial(spec, bars, seed) for seed in range(3)]
            print(pd.DataFrame(rows[-3:]).to_string(header=False), flush=True)
    print(pd.DataFrame(rows).groupby("stop").mean(numeric_only=True).round(4))
    for autocorrelation in (0.15, 0.4):
        for name, spec in MODELS.items():
            ratios = [trial(spec, planted(autocorrelation, seed), seed)["RMSE ratio"] for seed in range(2)]
            print(f"planted {autocorrelation}, {name}: {np.mean(ratios):.4f}")


if __name__ == "__main__":
    main(sys.argv[1:])
