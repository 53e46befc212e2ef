"""The main study on the stock stack: vmdpy, a `torch.nn` loop, backtrader and quantstats.

Run by `ratios.py` as `python stock_study.py PRICES BENCHMARK OUT PROCESSES`. The windows get a process a core. The
refits run in one process on two threads, or in two on one each. Unlike modewalk it makes no intervals, tests or page.
"""

import logging
import sys
import warnings
from pathlib import Path

import backtrader as bt
import matplotlib
import numpy as np
import pandas as pd
import torch
from joblib import Parallel, delayed
from numpy.lib.stride_tricks import sliding_window_view
from stock import VmdBiLstmAtt, train
from vmdpy import VMD

WINDOW, MODES, UNITS, LOOKBACK, EPOCHS, REFIT = 256, 7, 90, 6, 100, 63


def tails(window: np.ndarray) -> np.ndarray:
    modes, _, centres = VMD((window - window.mean()) / window.std(), 2000, 0, MODES, 0, 1, 1e-7)
    modes = modes[np.argsort(-centres[-1])] * window.std()
    modes[-1] += window.mean() - window[-1]
    return np.vstack([modes, window - window[-1] - modes.sum(axis=0)])[:, -LOOKBACK:]


class LongFlat(bt.Strategy):
    params = (("wishes", ()),)

    def start(self) -> None:
        self.equity: list[float] = []

    def next(self) -> None:
        self.equity.append(self.broker.getvalue())
        if self.p.wishes[len(self) - 1] != bool(self.position):
            self.order_target_percent(target=0.95 * self.p.wishes[len(self) - 1])


def traded(bars: pd.DataFrame, wishes: list[bool]) -> pd.Series:
    cerebro = bt.Cerebro(stdstats=False)
    cerebro.adddata(bt.feeds.PandasData(dataname=bars))
    cerebro.broker.setcash(1e6)
    cerebro.broker.setcommission(8e-4)
    cerebro.addstrategy(LongFlat, wishes=wishes)
    return pd.Series(cerebro.run()[0].equity, bars.index).pct_change().iloc[1:]


def refit(inputs: np.ndarray, targets: np.ndarray, start: int, threads: int) -> list[bool]:
    torch.set_num_threads(threads)
    model = train(VmdBiLstmAtt(MODES + 1, UNITS), inputs[:start], targets[:start], EPOCHS, 32)
    return (model(torch.tensor(inputs[start : start + REFIT], dtype=torch.float32)) > 0).tolist()


def main(prices: str, benchmark: str, out: str, processes: str) -> None:
    bars, other = (pd.read_csv(path, index_col="date", parse_dates=True) for path in (prices, benchmark))
    logs = np.log(bars["close"])
    scale = np.sqrt((logs.diff() ** 2).rolling(60).mean()).to_numpy()[WINDOW - 1 :]
    windows = sliding_window_view(logs.to_numpy(), WINDOW)
    inputs = (np.array(Parallel(2)(map(delayed(tails), windows))) / scale[:, None, None])[..., None]
    targets = logs.diff().shift(-1).to_numpy()[WINDOW - 1 :] / scale
    first = int(0.8 * len(bars)) - WINDOW
    starts = range(first, len(inputs) - 1, REFIT)
    fits = Parallel(int(processes))(delayed(refit)(inputs, targets, start, 2 // int(processes)) for start in starts)
    wishes = [wish for fit in fits for wish in fit]

    matplotlib.use("Agg")
    warnings.simplefilter("ignore")
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    import quantstats

    test = bars.iloc[first + WINDOW - 1 :]
    returns = traded(test, [*wishes, False])
    for name, held in {"hold": test, "benchmark": other.reindex(test.index, method="ffill")}.items():
        output = str(Path(out, f"{name}.html"))
        quantstats.reports.html(returns, traded(held, [True] * len(test)), output=output, match_dates=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
