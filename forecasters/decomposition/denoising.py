"""Yao and Mu's two ways of cleaning a window with EMD. Each gives the noise, then the cleaned series."""

from typing import ClassVar

import numpy as np

from .emd import Emd


def noisy_imfs(imfs: np.ndarray) -> np.ndarray:
    """A mask (windows, imfs) of those up to the change point of the log energies."""
    energy = (imfs**2).mean(axis=2)
    found = (energy > 0).sum(axis=1, keepdims=True)
    running = np.log(np.where(energy > 0, energy, 1.0)).cumsum(axis=1)
    k = np.arange(1, imfs.shape[1] + 1)
    after = np.maximum(found - k, 1)
    contrast = k * after * ((running[:, -1:] - running) / after - running / k) ** 2
    return np.asarray(k <= np.where(k < found, contrast, -1.0).argmax(axis=1)[:, None] + 1)


class EmdTrend(Emd):
    """Drops the noisy IMFs."""

    denoises: ClassVar[bool] = True

    def components(self, window: int) -> int:
        return 2

    def noise_in(self, imfs: np.ndarray) -> np.ndarray:
        return imfs

    def split(self, windows: np.ndarray, keep: int, seed: int) -> np.ndarray:
        imfs = super().split(windows, windows.shape[1], seed)
        noise = self.noise_in(imfs)[:, :, -keep:] * noisy_imfs(imfs)[:, :, None]
        return np.asarray(sum(noise.transpose(1, 0, 2)))[:, None]


class EmdThreshold(EmdTrend):
    """Shrinks the noisy IMFs by the universal soft threshold."""

    def noise_in(self, imfs: np.ndarray) -> np.ndarray:
        deviation = np.median(np.abs(imfs - np.median(imfs, axis=2, keepdims=True)), axis=2, keepdims=True) / 0.6745
        threshold = deviation * np.sqrt(2 * np.log(imfs.shape[2]))
        return np.asarray(np.clip(imfs, -threshold, threshold))
