"""A decomposition of every trailing window, shared out over the cores and kept in the store."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...core.cache import Store, content_key
from ...core.workspace import Pace, Task, Workspace
from ..code_version import code_version
from .method import Decomposition

WINDOWS_PER_ENTRY = 512


def rolling_tails(
    values: np.ndarray, method: Decomposition, window: int, keep: int, seed: int, workspace: Workspace
) -> np.ndarray:
    """Row `i` holds the last `keep` points of each component of `values[i : i + window]`."""
    count = len(values) - window + 1
    tails = np.empty((count, method.components(window), keep))
    seed = method.seed_that_counts(seed)
    entries = []
    for first in range(0, count, WINDOWS_PER_ENTRY):
        covered = values[first : first + WINDOWS_PER_ENTRY + window - 1]
        # Keyed by its first window and checked against all its values, so that a longer series extends an entry.
        key = content_key(code_version(), method, keep, seed, covered[:window])
        entries.append(_Entry(workspace.store, key, covered, tails[first : first + WINDOWS_PER_ENTRY]))
    share = min(method.windows_per_task * 256 // window, math.ceil(count / workspace.cores))
    per_task = 4 if method.engine == "reference" else max(share, 1)
    tasks = []
    for entry in entries:
        for start in range(entry.restore(), len(entry.tails), per_task):
            stretch = entry.values[start : start + per_task + window - 1]
            work = partial(_decompose, stretch, method, window, keep, seed)
            tasks.append(Task(work, partial(entry.fill, start), method.place, weight=len(stretch) - window + 1))
    workspace.run(tasks, "decomposing", sum(task.weight for task in tasks))
    return tails


@dataclass
class _Entry:
    """A run of windows that the store keeps together."""

    store: Store
    key: str
    values: np.ndarray
    tails: np.ndarray  # a view of the whole result
    known: int = 0  # windows

    def restore(self) -> int:
        """Take from the store the first windows whose values are unchanged, and count them."""
        if stored := self.store.get("windows", self.key):
            self.known = len(self.tails) - len(self.values) + _common_start(stored["values"], self.values)
            self.tails[: self.known] = stored["tails"][: self.known]
        return self.known

    def fill(self, start: int, computed: np.ndarray) -> None:
        self.tails[start : start + len(computed)] = computed
        self.known += len(computed)
        if self.known == len(self.tails):
            self.store.put("windows", self.key, {"values": self.values, "tails": self.tails.copy()})


def _decompose(values: np.ndarray, method: Decomposition, window: int, keep: int, seed: int, pace: Pace) -> np.ndarray:
    return method.tails(sliding_window_view(values, window), keep, seed)


def _common_start(one: np.ndarray, other: np.ndarray) -> int:
    length = min(len(one), len(other))
    return int(np.append(one[:length] != other[:length], True).argmax())
