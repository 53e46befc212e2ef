"""False alarms, coverage and leaks at longer horizons: python benchmarks/horizons.py [WALKS]"""

import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import signal
from synthetic import judgement_of, random_walk

import modewalk as mw
from modewalk.reports.evaluation.accuracy import accuracy
from modewalk.reports.evaluation.significance.foresight import Foresight
from modewalk.reports.evaluation.significance.leak_signs import suspected_leak

HISTORY = 500


def forecasts_of(bars: mw.Bars, returns: np.ndarray, horizon: int, **kind: bool) -> mw.Forecasts:
    origins = np.arange(HISTORY, len(bars) - horizon)
    forecast = bars.close[origins] * (1 + returns[origins])
    return mw.Forecasts.at(bars, origins, "model", "external", horizon=horizon, forecast=forecast, **kind)


def useless(bars: mw.Bars, horizon: int, seed: int) -> dict[str, mw.Forecasts]:
    """Small and slow forecasts are the hardest case: they cost no accuracy, and their luck lasts."""
    noise = np.random.default_rng([seed, 3]).normal(size=len(bars))
    slow = 1e-5 * signal.lfilter([1], [1, -0.97], noise)
    return {
        "noise": forecasts_of(bars, 1e-4 * noise, horizon),
        "slow noise": forecasts_of(bars, slow, horizon),
        "slow noise, nested": forecasts_of(bars, slow, horizon, nests_no_change=True),
        "slow directions": forecasts_of(bars, 1e-4 * np.sign(slow), horizon, signs_only=True),
        "ar": mw.walk_forward("ar", bars, test_from=bars.days[HISTORY + 1], horizon=horizon, cache=False),
    }


def leaky(bars: mw.Bars, horizon: int) -> dict[str, mw.Forecasts]:
    logs = pd.Series(np.log(bars.close))
    smooth = logs.rolling(2 * horizon + 11, center=True, min_periods=1).mean()
    parts = mw.rolling_decompose(logs, "vmd", len(logs), len(logs), jobs=1)[0]
    curves = {"a centred mean": smooth, "whole-series VMD": pd.Series(parts[-2])}
    return {
        name: forecasts_of(bars, (curve.shift(-horizon) - logs).to_numpy(), horizon) for name, curve in curves.items()
    }


def skilful(bars: mw.Bars, horizon: int, seed: int) -> mw.Forecasts:
    """A correlation of 0.2 with the move to its target, and with nothing after it."""
    logs, noise = pd.Series(np.log(bars.close)), np.random.default_rng([seed, 4]).normal(size=len(bars))
    move = (logs.shift(-horizon) - logs).to_numpy()
    return forecasts_of(bars, 0.2 * (0.2 * move + np.sqrt(0.96) * np.nanstd(move) * noise), horizon)


def outcomes(days: int, horizon: int, seed: int) -> dict[str, float]:
    bars = random_walk(HISTORY + days + 1, seed)
    honest = useless(bars, horizon, seed)
    judged = {name: judgement_of(bars, forecasts) for name, forecasts in honest.items()}
    leaks = {name: judgement_of(bars, forecasts).verdict for name, forecasts in leaky(bars, horizon).items()}
    return {
        **{f"called skill: {name}": one.forecast_skill == "skill" for name, one in judged.items()},
        "useless, adds-value": np.mean([one.verdict == "adds-value" for one in judged.values()]),
        "useless, accused": np.mean([one.verdict == "suspected-leak" for one in judged.values()]),
        "skilful, accused": bool(suspected_leak(Foresight(skilful(bars, horizon, seed), bars))),
        "ar's interval covers": accuracy(honest["ar"]).coverage,
        **{f"{name}, caught": verdict == "suspected-leak" for name, verdict in leaks.items()},
        **{f"{name}, adds-value": verdict == "adds-value" for name, verdict in leaks.items()},
    }


if __name__ == "__main__":
    walks = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    rates = {
        f"{horizon} ahead, {days} days": pd.DataFrame(
            Parallel(-1)(delayed(outcomes)(days, horizon, seed) for seed in range(walks))
        ).mean()
        for horizon in (5, 20)
        for days in (250, 1000)
    }
    print(pd.DataFrame(rates).map("{:.1%}".format).to_string())
