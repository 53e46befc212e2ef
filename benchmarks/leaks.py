"""How often leaks earn adds-value, and honest forecasts are accused: python benchmarks/leaks.py [WALKS] [FILE…]

Each FILE is a price series, on spans of which our own models are walked forward as further honest kinds.
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
from forecast_kinds import HONEST, LEAKS, MISSED, PATTERNED, on_walk
from joblib import Parallel, delayed
from synthetic import verdict_of

import modewalk as mw
from modewalk.reports.evaluation.significance.foresight import Foresight
from modewalk.reports.evaluation.significance.leak_signs import suspected_leak

DAYS = (150, 500, 2000)
OUR_MODELS = (
    "ar",
    "robust",
    "elm",
    "vmd-gru:units=8,window=64",
    "gru:units=8,target=level",
    "ensemble:units=8,window=64",
)
Maker = Callable[[int, int], tuple[mw.Bars, mw.Forecasts]]


def outcome(make: Maker, days: int, seed: int, *, is_leak: bool) -> tuple[bool, bool]:
    """Whether it is accused, and whether it earns adds-value. An honest one need not be traded."""
    bars, forecasts = make(days, seed)
    is_accused = bool(suspected_leak(Foresight(forecasts, bars)))
    return is_accused, is_leak and not is_accused and verdict_of(bars, forecasts) == "adds-value"


def rates(makers: dict[str, Maker], walks: int, *, is_leak: bool, jobs: int = -1) -> dict[str, np.ndarray]:
    """For each kind, an array (spans, the two rates)."""
    run = Parallel(jobs)
    return {
        name: np.array(
            [
                np.mean(run(delayed(outcome)(make, days, seed, is_leak=is_leak) for seed in range(walks)), axis=0)
                for days in DAYS
            ]
        )
        for name, make in makers.items()
    }


LEAK_MAKERS: dict[str, Maker] = {name: partial(on_walk, kind) for name, kind in LEAKS.items()}
HONEST_MAKERS: dict[str, Maker] = {name: partial(on_walk, kind) for name, kind in HONEST.items()} | PATTERNED


def accusations_on(source: str) -> dict[int, list[bool]]:
    """Our models on each span of that length, back from the file's end."""
    bars, found = mw.read_prices(source), {days: [] for days in DAYS}
    for model in OUR_MODELS:
        forecasts = mw.walk_forward(model, bars, test_days=len(bars) - 300, refit=250)
        origins = forecasts.frame["origin"]
        for days in DAYS:
            for end in range(len(origins), days - 1, -days):
                span = forecasts.between(origins[end - days], origins[end - 1])
                found[days].append(bool(suspected_leak(Foresight(span, bars))))
    return found


if __name__ == "__main__":
    walks = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    for title, makers, column in (
        ("leaks that earn adds-value", LEAK_MAKERS, 1),
        ("honest, accused", HONEST_MAKERS, 0),
        ("known misses that earn adds-value", {name: partial(on_walk, kind) for name, kind in MISSED.items()}, 1),
    ):
        found = rates(makers, walks, is_leak=bool(column))
        found["all"] = np.mean(list(found.values()), axis=0)
        print(f"| {title} | {' | '.join(map(str, DAYS))} | accused |")
        for name, table in found.items():
            print(
                f"| {name} |",
                " | ".join(f"{rate:.1%}" for rate in (*table[:, column], table[:, 0].mean())),
                "|",
                flush=True,
            )
    for source in sys.argv[2:]:
        print(
            f"| {source} |",
            " | ".join(f"{sum(flags)} of {len(flags)}" for flags in accusations_on(source).values()),
            "|",
        )
