"""Building blocks of causal features: row `t` of each result depends on values up to `t` alone."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from ..core.cache import content_key
from ..core.workspace import Workspace
from .decomposition.method import Decomposition
from .decomposition.rolling import rolling_tails

VOLATILITY_DAYS = 60
LEAST_VOLATILITY = 1e-5
LARGEST_INPUT = 10.0  # in volatilities; a jump after a flat stretch would otherwise swamp every other input
MEMO_BYTES = 300 * 2**20


def trailing(values: np.ndarray, length: int) -> np.ndarray:
    """(rows, length): the values up to each row, with the first repeated where the history is shorter."""
    return np.ascontiguousarray(sliding_window_view(np.concatenate([values[:1].repeat(length - 1), values]), length))


def changes(values: np.ndarray) -> np.ndarray:
    """Differences from the row before: zero on the first row and around gaps."""
    return np.nan_to_num(np.diff(values, prepend=values[0]))


def following(values: np.ndarray, rows: int) -> np.ndarray:
    """The values that many rows later. For targets alone."""
    return np.concatenate([values[rows:], np.full_like(values[:rows], np.nan)])


def change_ahead(values: np.ndarray, rows: int) -> np.ndarray:
    """For targets alone."""
    return np.asarray(following(values, rows) - values)


def volatility(values: np.ndarray, days: int = VOLATILITY_DAYS) -> np.ndarray:
    """The root mean square of the latest changes."""
    seen = np.clip(np.arange(len(values)), 1, days)
    return np.maximum(np.sqrt(trailing(changes(values) ** 2, days).sum(axis=1) / seen), LEAST_VOLATILITY)


def bounded(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.clip(np.nan_to_num(values), -LARGEST_INPUT, LARGEST_INPUT))


def carried_forward(values: np.ndarray) -> np.ndarray:
    return np.asarray(pd.Series(values).ffill().fillna(0.0))


def summed(rows: np.ndarray) -> np.ndarray:
    """Each row's sum, in an order that depends on neither the layout nor the number of rows."""
    return np.asarray(np.ascontiguousarray(rows).sum(axis=1))


def row_products(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`rows @ weights.T` without BLAS, whose last bits depend on how many rows there are."""
    return np.stack([summed(rows * line) for line in np.atleast_2d(weights)], axis=1)


@dataclass(frozen=True)
class Decomposer:
    """Gives models their components, computing each rolling decomposition once for all that ask."""

    workspace: Workspace
    seed: int = 0
    whole_series: bool = False  # the papers' leak: decompose everything once. For `replicate` alone.
    memo: dict[str, np.ndarray] = field(default_factory=dict)

    def tails(self, values: np.ndarray, method: Decomposition | None, window: int, keep: int) -> np.ndarray:
        """(rows from `window - 1` on, components, keep). Without a method the series is its one component."""
        if method is None:
            return trailing(values, keep)[window - 1 :, None]
        if self.whole_series:
            components = method.tails(values[None], len(values), self.seed)[0]
            return np.stack([trailing(component, keep) for component in components], axis=1)[window - 1 :]
        key = content_key(values, method, window, keep, method.seed_that_counts(self.seed))
        if key not in self.memo:
            while sum(tails.nbytes for tails in self.memo.values()) > MEMO_BYTES:
                del self.memo[next(iter(self.memo))]
            self.memo[key] = rolling_tails(values, method, window, keep, self.seed, self.workspace)
        return self.memo[key]
