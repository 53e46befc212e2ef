"""What each decomposition takes for a window of each length: python benchmarks/windows.py"""

import time

from synthetic import random_walk

import modewalk as mw

WINDOWS = {"vmd": 5000, "emd": 5000, "ssa": 1000} | dict.fromkeys(("ceemdan", "eemd", "iceemdan", "ceemdan+vmd"), 200)

if __name__ == "__main__":
    for method, count in WINDOWS.items():
        for length in (64, 256, 1024):
            close = random_walk(count + length - 1).close
            mw.rolling_decompose(close[:length], method, length)
            started = time.perf_counter()
            mw.rolling_decompose(close, method, length)
            print(f"{method}, {length} days: {1000 * (time.perf_counter() - started) / count:.3g} ms a window")
