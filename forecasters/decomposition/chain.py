"""One decomposition after another."""

import numpy as np
from pydantic import InstanceOf

from ...core.workspace import Place
from .method import Decomposition


class Chain(Decomposition):
    """The first's components, with its fastest replaced by what the second makes of that."""

    first: InstanceOf[Decomposition]
    second: InstanceOf[Decomposition]

    @property
    def level_slot(self) -> int:
        has_one_mode = self.first.level_slot == -2 and getattr(self.first, "modes", None) == 1
        return self.second.level_slot - 1 if has_one_mode else self.first.level_slot

    @property
    def is_random(self) -> bool:
        return self.first.is_random or self.second.is_random

    @property
    def windows_per_task(self) -> int:
        return min(self.first.windows_per_task, self.second.windows_per_task)

    @property
    def place(self) -> Place:
        return Place.PROCESS if Place.PROCESS in (self.first.place, self.second.place) else Place.THREAD

    def components(self, window: int) -> int:
        return self.second.components(window) + self.first.components(window) - 1

    def tails(self, windows: np.ndarray, keep: int, seed: int) -> np.ndarray:
        parts = self.first.tails(windows, windows.shape[1], seed)
        return np.concatenate([self.second.tails(parts[:, 0], keep, seed), parts[:, 1:, -keep:]], axis=1)
