"""How often a planted edge is found: python benchmarks/power.py [TRIES] [FILE]

On seeded walks, or on the last days of FILE, without costs. The first column plants each span's own detectable_ic.
"""

import sys

import numpy as np
from joblib import Parallel, delayed
from synthetic import judgement_of, random_walk

import modewalk as mw
from modewalk.reports.evaluation.significance.foresight import scores

ICS = (0.05, 0.1, 0.2)


def planted(bars: mw.Bars, ic: float, seed: int) -> mw.Forecasts:
    """Forecasts whose rank correlation with the next day's return is `ic` on average."""
    correlation, target = 2 * np.sin(np.pi * ic / 6), scores(np.diff(np.log(bars.close)))
    signal = correlation * target + np.sqrt(1 - correlation**2) * np.random.default_rng([seed, 2]).normal(
        size=len(target)
    )
    forecast = bars.traded_close[:-1] * (1 + 0.002 * signal)
    return mw.Forecasts.at(bars, np.arange(len(target)), "planted", "external", forecast=forecast)


def detectable_ic(bars: mw.Bars) -> float | None:
    return judgement_of(bars, planted(bars, 0, 0)).tests.detectable_ic


def found(bars: mw.Bars, seed: int) -> list[float]:
    """Its detectable_ic, whether an edge of that size is found, and likewise for each of `ICS`."""
    ics = (detectable_ic(bars), *ICS)
    hits = [judgement_of(bars, planted(bars, ic, seed)).verdict == "adds-value" if ic else np.nan for ic in ics]
    return [ics[0] or np.nan, *hits]


if __name__ == "__main__":
    tries, real = (
        int(sys.argv[1]) if len(sys.argv) > 1 else 200,
        mw.read_prices(sys.argv[2]) if len(sys.argv) > 2 else None,
    )
    print("| days | detectable_ic | found |", " | ".join(map(str, ICS)), "|")
    for days in (250, 750, 2000):
        spans = (real.between(real.days[-days - 1]) if real else random_walk(days + 1, seed) for seed in range(tries))
        ic, *rates = np.nanmean(Parallel(-1)(delayed(found)(bars, seed) for seed, bars in enumerate(spans)), axis=0)
        print(f"| {days} | {ic:.3f} |", " | ".join(f"{rate:.0%}" for rate in rates), "|", flush=True)
