"""An LSTM's walk-forward forecasts, beside neuralforecast's `cross_validation`.

    python -m venv peer-env && peer-env/bin/pip install neuralforecast==3.3.0
    python benchmarks/neural_forecast.py PRICES.csv peer-env/bin/python

Both have one layer of 90 units on 6 lags and a linear output, take 990 steps of 32 rows in each fit, and forecast the
last fifth of 1,341 days with a refit every 63. Ours also fits a rehearsal for its intervals. Each is a whole process,
and also times itself without its imports. The peer is tried on one thread and on all, and its better time counts.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

DAYS, TEST_DAYS, REFIT = 1341, 269, 63
UNITS, LOOKBACK, BATCH, ROWS, EPOCHS = 90, 6, 32, 960, 33


def ours(prices: str, _: int) -> float:
    from modewalk import walk_forward

    started = time.perf_counter()
    model = f"lstm:units={UNITS},lookback={LOOKBACK},batch={BATCH},epochs={EPOCHS},patience=0"
    forecasts = walk_forward(model, prices, test_days=TEST_DAYS, refit=REFIT, span=ROWS, cache=False)
    assert len(forecasts) == TEST_DAYS
    return time.perf_counter() - started


def theirs(prices: str, threads: int) -> float:
    import torch
    from neuralforecast import NeuralForecast
    from neuralforecast.losses.pytorch import HuberLoss
    from neuralforecast.models import LSTM

    torch.set_num_threads(threads or torch.get_num_threads())
    started = time.perf_counter()
    returns = 100 * np.diff(np.log(pd.read_csv(prices)["close"]))
    model = LSTM(
        h=1,
        input_size=LOOKBACK,
        encoder_n_layers=1,
        encoder_hidden_size=UNITS,
        decoder_layers=1,
        loss=HuberLoss(),
        max_steps=EPOCHS * ROWS // BATCH,
        windows_batch_size=BATCH,
        scaler_type="identity",
        **dict.fromkeys(("logger", "enable_progress_bar", "enable_model_summary", "enable_checkpointing"), False),
    )
    table = pd.DataFrame({"unique_id": "prices", "ds": np.arange(len(returns)), "y": returns})
    forecasts = NeuralForecast([model], freq=1).cross_validation(table, n_windows=TEST_DAYS, refit=REFIT)
    assert len(forecasts) == TEST_DAYS
    return time.perf_counter() - started


def timed(python: str, side: str, prices: Path, threads: int = 0) -> tuple[float, float]:
    """The seconds of the process, and of its work."""
    code = f"import neural_forecast; print(neural_forecast.{side}({str(prices)!r}, {threads}))"
    started = time.perf_counter()
    done = subprocess.run([python, "-c", code], cwd=Path(__file__).parent, check=True, capture_output=True)
    return time.perf_counter() - started, float(done.stdout.split()[-1])


def main(source: str, peer_python: str) -> None:
    from modewalk import read_prices

    with tempfile.TemporaryDirectory() as folder:
        read_prices(source).frame.tail(DAYS).to_csv(prices := Path(folder, "prices.csv"))
        timed(sys.executable, "ours", prices)  # compiles the kernels
        peer = min(timed(str(Path(peer_python).absolute()), "theirs", prices, threads) for threads in (1, 0))
        own = timed(sys.executable, "ours", prices)
    for name, other, mine in zip(("whole process", "without imports"), peer, own, strict=True):
        print(f"{name:<16}{other:>7.1f} s{mine:>7.2f} s{other / mine:>6.1f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
