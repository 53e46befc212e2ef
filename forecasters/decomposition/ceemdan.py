"""Complete ensemble EMD with adaptive noise (Torres et al., 2011), in EMD-signal's form."""

from functools import lru_cache
from typing import ClassVar

import numpy as np
from pydantic import Field

from . import sifting
from .emd import Emd


class Ceemdan(Emd):
    """The IMFs that CEEMDAN finds, then the trend."""

    trials: int = Field(default=100, ge=1, le=1000)
    noise: float = Field(default=0.005, gt=0, le=1)

    is_random: ClassVar[bool] = True
    windows_per_task: ClassVar[int] = 16

    def split(self, windows: np.ndarray, keep: int, seed: int) -> np.ndarray:
        length = windows.shape[1]
        most = self.most_imfs(length)
        imfs = np.zeros((len(windows), most, length))
        if self.engine == "reference":
            from PyEMD import CEEMDAN

            sifter = CEEMDAN(trials=self.trials, epsilon=self.noise, parallel=False)
            for row, window in zip(imfs, windows, strict=True):
                sifter.noise_seed(seed)  # its generator would otherwise run on from the window before
                found = sifter.ceemdan(window, max_imf=most)[:-1]
                row[: len(found)] = found
        else:
            noise = _noise_modes(seed, self.trials, length, most)
            sifting.ceemdan(windows, noise, self.noise, imfs, *sifting.scratch(length))
        return imfs[:, :, -keep:]


def white_noise(seed: int, trials: int, length: int) -> np.ndarray:
    """The same for every window, and the draws that EMD-signal makes."""
    return np.random.RandomState(seed).normal(size=(trials, length))


@lru_cache(maxsize=2)
def _noise_modes(seed: int, trials: int, length: int, stages: int) -> np.ndarray:
    """The noise's own IMFs and trend, (stages, trials, length). They are the same for every window."""
    noise = white_noise(seed, trials, length)
    modes = np.zeros((trials, stages + 1, length))
    sifting.emd(noise, modes, *sifting.scratch(length))
    found = np.minimum(modes.any(axis=2).sum(axis=1), stages)
    modes[np.arange(trials), found] = noise - modes.sum(axis=1)
    modes /= modes[:, :1].std(axis=2, keepdims=True)
    return np.ascontiguousarray(modes[:, :stages].transpose(1, 0, 2))
