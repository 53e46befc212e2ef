"""What every decomposition shares."""

from typing import ClassVar, Literal

import numpy as np

from ...core.spec import Settings
from ...core.workspace import Place

Engine = Literal["fast", "reference"]


class Decomposition(Settings):
    """Splits a window into a fixed number of components, fast to slow, with what is left over last."""

    engine: Engine = "fast"

    # Whether the last component is a cleaned series and the rest is noise to be thrown away.
    denoises: ClassVar[bool] = False

    @property
    def level_slot(self) -> int:
        """The component that holds the window's level: the last, unless the leftover is only an error term."""
        return -1

    @property
    def is_random(self) -> bool:
        return False

    @property
    def windows_per_task(self) -> int:
        return 256

    @property
    def place(self) -> Place:
        return Place.THREAD

    def split(self, windows: np.ndarray, keep: int, seed: int) -> np.ndarray:
        """The last `keep` points of every component but the leftover, for rows of mean 0 and deviation 1."""
        raise NotImplementedError

    def components(self, window: int) -> int:
        """How many there are, the leftover included."""
        raise NotImplementedError

    def seed_that_counts(self, seed: int) -> int:
        """So that seeds share the work that they do not change."""
        return seed if self.is_random else 0

    def tails(self, windows: np.ndarray, keep: int, seed: int) -> np.ndarray:
        """An array (windows, components, keep) in the windows' own units. Each row depends on its window alone."""
        windows = np.ascontiguousarray(windows)
        mean, spread = windows.mean(axis=1, keepdims=True), windows.std(axis=1, keepdims=True)
        # The reference libraries' tolerances are absolute, so every window is standardised by its own values.
        moves = (spread > 1e-13 * np.abs(mean))[:, 0]
        tails = np.zeros((len(windows), self.components(windows.shape[1]), keep))
        if moves.any():
            standard = (windows[moves] - mean[moves]) / spread[moves]
            tails[moves, :-1] = self.split(standard, keep, seed) * spread[moves, None]
        if self.level_slot != -1:
            tails[:, self.level_slot] += mean
        tails[:, -1] = windows[:, -keep:] - sum(tails.transpose(1, 0, 2))
        return tails
