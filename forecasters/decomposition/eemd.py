"""Ensemble EMD (Wu and Huang, 2009), and improved CEEMDAN (Colominas, Schlotthauer and Torres, 2014)."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from .ceemdan import white_noise
from .emd import Emd


class _Noisy(Emd):
    trials: int = Field(default=100, ge=1, le=1000)
    noise: float = Field(default=0.2, gt=0, le=1)  # in standard deviations

    is_random: ClassVar[bool] = True
    windows_per_task: ClassVar[int] = 16


class Eemd(_Noisy):
    """The mean of each IMF over copies of the window with white noise added."""

    def split(self, windows: np.ndarray, keep: int, seed: int) -> np.ndarray:
        noise, most = self.noise * white_noise(seed, self.trials, windows.shape[1]), self.most_imfs(windows.shape[1])
        return np.array([self.sifted(window + noise, most, keep).mean(axis=0) for window in windows])


class Iceemdan(_Noisy):
    """Each IMF is what leaves the rest when the local means of its noisy copies are averaged."""

    def split(self, windows: np.ndarray, keep: int, seed: int) -> np.ndarray:
        length = windows.shape[1]
        most = self.most_imfs(length)
        noises = self.sifted(white_noise(seed, self.trials, length), most, length).transpose(1, 0, 2).copy()
        noises[0] /= np.maximum(noises[0].std(axis=1, keepdims=True), 1e-12)  # the paper scales the first stage's alone
        imfs = np.zeros((len(windows), most, keep))
        for own, rest in zip(imfs, windows, strict=True):
            for stage, noise in enumerate(noises):
                if not self.sifted(rest[None], 1, length).any():
                    break
                noisy = rest + self.noise * rest.std() * noise
                local_mean = noisy.mean(axis=0) - self.sifted(noisy, 1, length)[:, 0].mean(axis=0)
                own[stage], rest = (rest - local_mean)[-keep:], local_mean
        return imfs
