"""Singular spectrum analysis (Vautard and Ghil, 1989)."""

from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field
from scipy import fft

from .method import Decomposition


class Ssa(Decomposition):
    """The strongest `modes` components of the window's lagged copies, and the remainder that they leave."""

    modes: int = Field(default=7, ge=1, le=32)
    embedding: int | None = Field(default=None, ge=2, le=512)  # None: a quarter of the window, up to 64

    level_slot: ClassVar[int] = -2
    windows_per_task: ClassVar[int] = 64

    def components(self, window: int) -> int:
        return self.modes + 1

    def split(self, windows: np.ndarray, keep: int, seed: int) -> np.ndarray:
        length = windows.shape[1]
        lags = max(min(self.embedding or min(length // 4, 64), length // 2), 2)
        lagged = np.ascontiguousarray(sliding_window_view(windows, lags, axis=1))
        patterns = np.linalg.eigh(lagged.mT @ lagged)[1][:, :, -self.modes :].mT
        fastest_first = np.argsort(-(np.diff(patterns) ** 2).sum(axis=2), axis=1, kind="stable")
        patterns = np.take_along_axis(patterns, fastest_first[:, :, None], axis=1)
        # Averaging a pattern times its weights along the anti-diagonals is a convolution.
        sums = fft.irfft(fft.rfft(patterns, length) * fft.rfft(patterns @ lagged.mT, length), length)
        modes = (sums / np.convolve(np.ones(lags), np.ones(length - lags + 1)))[:, :, -keep:]
        return np.pad(modes, [(0, 0), (self.modes - modes.shape[1], 0), (0, 0)])
