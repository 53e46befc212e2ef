"""modewalk beside its peers, at the same work, in one run: python benchmarks/ratios.py [decomposition training study]

Every peer is tried on one core and on two, and its better time counts.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from numpy.lib.stride_tricks import sliding_window_view
from threadpoolctl import threadpool_limits

import modewalk as mw
from modewalk.core.workspace import Pace
from modewalk.forecasters.networks.stack import ENCODERS, Stack
from modewalk.forecasters.networks.stepper import Lesson, Objective
from modewalk.forecasters.networks.training import Regimen, make_stepper, train

CORES = 2


def best_of(repeats: int, work: Callable[[], object]) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def show(work: str, peer: str, theirs: float, ours: float, remark: str = "") -> None:
    print(
        f"| {work} | {peer} | {1000 * theirs:,.4g} ms | {1000 * ours:,.3g} ms | {theirs / ours:,.1f}× | {remark}",
        flush=True,
    )


def by_vmdpy(window: np.ndarray, modes: int) -> np.ndarray:
    from vmdpy import VMD

    found, _, centres = VMD(window, 2000, 0, modes, 0, 1, 1e-7)
    return found[np.argsort(-centres[-1])]


def by_vmdrs(window: np.ndarray, modes: int) -> None:
    from vmdrs_py import VMD

    VMD(window, 2000, 0, modes, 0, 1, 1e-7)


def by_emd_signal(window: np.ndarray, trials: int = 0) -> np.ndarray:
    from PyEMD import CEEMDAN, EMD

    return (CEEMDAN(trials, parallel=False, seed=0).ceemdan if trials else EMD().emd)(window)[:-1]


def by_emd(window: np.ndarray, trials: int = 0) -> None:
    import emd

    with warnings.catch_warnings(action="ignore"):
        emd.sift.complete_ensemble_sift(window, nensembles=trials) if trials else emd.sift.sift(window)


def decomposition() -> None:
    """Time a window. The peers get evenly spaced windows of the series that modewalk decomposes in full."""
    close = mw.read_prices("sample:nasdaq").close
    windows = sliding_window_view(close, 256)
    standard = (windows - windows.mean(axis=1, keepdims=True)) / windows.std(axis=1, keepdims=True)
    cases = [(f"vmd:modes={k}", 120, {"vmdpy": by_vmdpy, "vmdrs-py": by_vmdrs}, {"modes": k}) for k in range(4, 9)]
    sifters = {"EMD-signal": by_emd_signal, "emd": by_emd}
    cases += [("emd", 300, sifters, {}), ("ceemdan:trials=100", 8, sifters, {"trials": 100})]
    for method, count, peers, options in cases:
        mw.rolling_decompose(close[:260], method)
        ours = best_of(3, partial(mw.rolling_decompose, close, method, jobs=CORES)) / len(windows)
        sample = standard[:: len(standard) // count][:count]
        for name, peer in peers.items():
            times, tasks = [], [delayed(peer)(window, **options) for window in sample]
            for jobs in (1, CORES):
                Parallel(jobs)(tasks[:2])
                started = time.perf_counter()
                results = Parallel(jobs)(tasks)
                times.append((time.perf_counter() - started) / count)
            remark = ""
            if results[0] is not None:
                found = [mw.rolling_decompose(window, method, 256, 256)[0, :-1] for window in sample]
                gaps = np.array([np.abs(a[: len(b)] - b[: len(a)]).max() for a, b in zip(found, results, strict=True)])
                remark = f"largest gap {gaps.max():.0e} sd"
            show(method, name, min(times), ours, remark)


def training() -> None:
    """Time an epoch of one fit on 960 rows. Also two fits at once, with the loop in two one-thread processes."""
    import torch
    from stock import Branch, VmdBiLstmAtt
    from stock import train as stock_train

    rng = np.random.default_rng(0)
    inputs, targets = rng.normal(size=(960, 8, 6, 1)), rng.normal(size=(960, 1))

    def ours(stack: Stack, sequences: np.ndarray, batch: int, regimen: Regimen, threads: int = CORES) -> None:
        objective = Objective(summed=not regimen.bootstrap, huber=1.0)
        stepper = make_stepper(stack, stack.initial(rng, silent=False), Lesson(sequences, targets, objective, batch))
        train(stepper, regimen, rng, Pace(threads))

    def main_model(threads: int) -> None:
        torch.set_num_threads(threads)
        stock_train(VmdBiLstmAtt(8, 90), inputs, targets[:, 0], 10, 32)

    def members(threads: int, count: int = 10) -> None:
        torch.set_num_threads(threads)
        for _ in range(count):
            stock_train(
                Branch(torch.nn.GRU, 4, both_ways=False, attention=False), inputs[:, 0, :4], targets[:, 0], 2, 2
            )

    def in_processes(work: Callable[..., None], *arguments: int) -> float:
        return best_of(3, lambda: Parallel(CORES)(delayed(work)(1, *arguments) for _ in range(CORES)))

    threadpool_limits(1, "blas")  # as the walk-forward loop does
    main = partial(ours, Stack(ENCODERS["bilstm"](6, 1, 90), 8, True), inputs, 32, Regimen(10, 0))
    theirs = min(best_of(3, partial(main_model, threads)) for threads in (1, CORES))
    show("VMD-BiLSTM-ATT, one fit", "torch.nn", theirs / 10, best_of(4, main) / 10)
    together = best_of(3, lambda: Parallel(CORES, prefer="threads")(delayed(main)(1) for _ in range(CORES)))
    show("VMD-BiLSTM-ATT, two fits at once", "torch.nn", in_processes(main_model) / 10, together / 10)
    bagging = partial(ours, Stack(ENCODERS["gru"](4, 1, 4), 10), inputs[:, :1, :4], 2, Regimen(2, 0, bootstrap=True))
    theirs = min(best_of(1, partial(members, 1)), in_processes(members, 5))
    show("Bagging-GRU", "torch.nn", theirs / 2, best_of(3, bagging) / 2)


def study() -> None:
    """Whole processes, from file to tear sheets, on as many days as the paper has."""
    with tempfile.TemporaryDirectory() as folder:
        prices, benchmark = (str(Path(folder, f"{name}.csv")) for name in ("nasdaq", "sp500"))
        for path in (prices, benchmark):
            mw.read_prices(f"sample:{Path(path).stem}").frame.tail(1341).to_csv(path)

        def timed(*arguments: object) -> float:
            return best_of(
                1, partial(subprocess.run, [sys.executable, *map(str, arguments)], check=True, capture_output=True)
            )

        command = ["-m", "modewalk", "run", "--prices", prices, "--benchmark", benchmark, "--no-cache", "--jobs", CORES]
        timed(*command, "--model", "vmd-bilstm-att:epochs=1", "--out", Path(folder, "compile"))
        ours = timed(*command, "--model", "vmd-bilstm-att:patience=0", "--out", Path(folder, "ours"))
        for processes in (CORES, 1):
            theirs = timed(Path(__file__).with_name("stock_study.py"), prices, benchmark, folder, processes)
            print(
                f"| main study | {processes} processes | {theirs:.0f} s | {ours:.1f} s | {theirs / ours:.1f}× |",
                flush=True,
            )


if __name__ == "__main__":
    for part in (decomposition, training, study):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
