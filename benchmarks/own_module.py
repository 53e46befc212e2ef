"""An own module in modewalk beside the same walk-forward loop by hand: python benchmarks/own_module.py

Each is a whole process, with the same network, rows, refits and epochs. Ours also fits a rehearsal for its intervals.
The loop is tried on one thread and on all, and its better time counts.
"""

import runpy
import subprocess
import sys
import time
from pathlib import Path

NETWORK = Path(__file__).parents[1] / "examples" / "my_network.py"
WINDOW, LOOKBACK, REFIT, BATCH = 60, 6, 63, 32


def ours(prices: str, epochs: int) -> None:
    import modewalk as mw

    mw.walk_forward(f"{NETWORK}:epochs={epochs},patience=0", prices, cache=False)


def by_hand(prices: str, epochs: int, threads: int) -> None:
    import numpy as np
    import pandas as pd
    import torch
    from stock import train

    torch.set_num_threads(threads or torch.get_num_threads())
    build, logs = runpy.run_path(str(NETWORK))["build"], np.log(pd.read_csv(prices)["close"])
    scale = np.sqrt((logs.diff() ** 2).rolling(WINDOW - 1).mean()).to_numpy()[WINDOW - 1 :]
    lags = np.lib.stride_tricks.sliding_window_view(logs.to_numpy(), LOOKBACK)[WINDOW - LOOKBACK :]
    inputs = ((lags - lags[:, -1:]) / scale[:, None])[..., None]
    targets = (logs.diff().shift(-1).to_numpy()[WINDOW - 1 :] / scale)[:, None]
    for start in range(int(0.8 * len(logs)) - WINDOW, len(inputs) - 1, REFIT):
        model = train(build(LOOKBACK, 1), inputs[:start], targets[:start], epochs, BATCH).eval()
        model(torch.tensor(inputs[start : start + REFIT], dtype=torch.float32))


def timed(call: str) -> float:
    started = time.perf_counter()
    subprocess.run(
        [sys.executable, "-c", f"import own_module; own_module.{call}"], cwd=Path(__file__).parent, check=True
    )
    return time.perf_counter() - started


if __name__ == "__main__":
    import tempfile

    from modewalk import read_prices

    with tempfile.TemporaryDirectory() as folder:
        for days, epochs in ((1341, 20), (1341, 100), (4000, 20)):
            prices = str(Path(folder, "prices.csv"))
            read_prices("sample:nasdaq").frame.tail(days).to_csv(prices)
            theirs = min(timed(f"by_hand({prices!r}, {epochs}, {threads})") for threads in (1, 0))
            own = timed(f"ours({prices!r}, {epochs})")
            print(
                f"| {days:,} days, {epochs} epochs | {theirs:.1f} s | {own:.1f} s | {theirs / own:.2f}× |", flush=True
            )
