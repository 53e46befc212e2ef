"""Empirical mode decomposition (Huang et al., 1998)."""

import numpy as np
from pydantic import Field

from . import sifting
from .method import Decomposition


class Emd(Decomposition):
    """The IMFs, then the trend.

    IMFs that a window lacks are zero and any beyond `imfs` join the trend, so the trend keeps the last slot.
    """

    imfs: int | None = Field(default=None, ge=1, le=20)

    def most_imfs(self, window: int) -> int:
        return self.imfs or max(1, window.bit_length() - 2)

    def components(self, window: int) -> int:
        return self.most_imfs(window) + 1

    def split(self, windows: np.ndarray, keep: int, seed: int) -> np.ndarray:
        return self.sifted(windows, self.most_imfs(windows.shape[1]), keep)

    def sifted(self, windows: np.ndarray, most: int, keep: int) -> np.ndarray:
        """The last points of each row's first IMFs: (rows, most, keep)."""
        imfs = np.zeros((len(windows), most, keep))
        if self.engine == "reference":
            from PyEMD import EMD

            sifter = EMD()
            for row, window in zip(imfs, windows, strict=True):
                sifter.emd(window, max_imf=most)
                found, _ = sifter.get_imfs_and_residue()
                row[: len(found)] = found[:, -keep:]
        else:
            sifting.emd(windows, imfs, *sifting.scratch(windows.shape[1]))
        return imfs
