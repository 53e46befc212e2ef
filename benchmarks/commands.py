"""Every command under its defaults, on random walks: python benchmarks/commands.py [DAYS ...] [--only CASE ...]

Each is a whole process that ends with its files written, from the command line and from Python. The kernels are
compiled and the cache is empty. Linux only.
"""

import argparse
import os
import shlex
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from measuring import measured
from synthetic import random_walk

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
MODEL, NETWORK, STRATEGY = (str(EXAMPLES / f"my_{name}.py") for name in ("model", "network", "strategy"))
MEMBERS = 100


class Case(NamedTuple):
    words: str
    call: str


def running(flags: str, keys: str) -> Case:
    return Case(f"run --prices p.csv {flags}", f"run(prices='p.csv', {keys}).save()")


CASES = {
    "inspect": Case("inspect p.csv", "read_prices('p.csv')"),
    "decompose": Case("decompose p.csv", "decompose('p.csv').save()"),
    "run": running("", ""),
    "horizons": running("--horizon 1,5", "horizon=[1, 5]"),
    "light": running("--model ar", "models='ar'"),
    "own-function": running(f"--model {shlex.quote(MODEL)}", f"models={MODEL!r}"),
    "own-network": running(f"--model {shlex.quote(NETWORK)}", f"models={NETWORK!r}"),
    "own-strategy": running(f"--model ar --strategy {shlex.quote(STRATEGY)}", f"models='ar', strategies={STRATEGY!r}"),
    "book": Case("run --universe u.parquet", "run(universe='u.parquet').save()"),
    "tune": Case("tune --prices p.csv --grid modes=4..7", "tune(prices='p.csv', grid=['modes=4..7']).save()"),
    "retune": Case(
        "tune --prices p.csv --strategy sma-cross --grid fast=5..20/5 --retune 250",
        "tune(prices='p.csv', strategies='sma-cross', grid=['fast=5..20/5'], retune=250).save()",
    ),
    "replicate": Case("replicate --prices p.csv", "replicate(prices='p.csv').save()"),
    "audit": Case("audit --prices p.csv", "audit('vmd-bilstm-att', 'p.csv')"),
    "signal": Case("signal --prices p.csv --out first", "signal(prices='p.csv', out='second')"),
    "signal-again": Case("signal --prices p.csv --out first", "signal(prices='p.csv', out='second')"),
    "evaluate": Case(
        "evaluate --prices p.csv --forecasts f.csv --dated target",
        "evaluate(prices='p.csv', forecasts='f.csv', dated='target').save()",
    ),
    "report": Case("report elm", "open_run('elm').save()"),
    "compare": Case("compare elm ar", "compare(['elm', 'ar']).save()"),
}


def write_inputs(days: int) -> None:
    bars = random_walk(days)
    bars.frame.to_csv("p.csv")
    noise = np.random.default_rng(1).normal(1, 0.002, days - 1)
    pd.Series(bars.close[:-1] * noise, bars.days[1:], name="forecast").to_csv("f.csv")
    members = (random_walk(days, seed).frame.assign(code=f"S{seed}") for seed in range(MEMBERS))
    pd.concat(members).reset_index().to_parquet("u.parquet")
    for model in ("elm", "ar"):
        timed("-m", "modewalk", "run", "--prices", "p.csv", "--model", model, "--out", model, "--tearsheets", "0")


def timed(*arguments: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as cache:
        return measured([sys.executable, *arguments], env=os.environ | {"MODEWALK_CACHE": cache})


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("days", nargs="*", type=int, default=[1000, 4000, 10_000])
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    flags = parser.parse_args()
    for days in flags.days:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            write_inputs(days)
            timed("-m", "modewalk", "run", "--prices", "p.csv", "--model", "vmd-gru:epochs=1", "--test-days", "20")
            for name in flags.only:
                typed, peak = timed("-m", "modewalk", *shlex.split(CASES[name].words))
                called, _ = timed("-c", f"import modewalk; modewalk.{CASES[name].call}")
                print(f"{days:>6,} {name:<14}{typed:>7.1f} s{called:>7.1f} s in Python{peak:>5.1f} GB", flush=True)


if __name__ == "__main__":
    main()
