"""What the resampling tests share."""

import math
from functools import lru_cache

import numpy as np
from arch.bootstrap import StationaryBootstrap, optimal_block_length

DRAWS = 1000
SEED = 0  # fixed, so that a report is the same each time it is drawn
FEWEST_DAYS = 20
SMALLEST_P = 1e-300


def varies(values: np.ndarray) -> bool:
    return len(values) >= FEWEST_DAYS and bool(np.ptp(values) > 1e-12 * max(np.abs(values).max(), 1e-3))


def block_length(series: np.ndarray) -> int:
    """Politis and White's mean block length for the stationary bootstrap; the longest, for several columns."""
    with np.errstate(all="ignore"):
        lengths = optimal_block_length(series)["stationary"].dropna()
    return max(1, min(math.ceil(lengths.max()), len(series) // 4)) if len(lengths) else 1


def counted(share: float) -> float:
    """A p-value from the share of draws, with the sample itself counted as one, so that it is never zero."""
    return float((share * DRAWS + 1) / (DRAWS + 1))


def allowing_for(p_value: float, trials: int) -> float:
    """Šidák: the chance that the best of `trials` useless tries does as well."""
    return 1.0 if p_value >= 1 else -math.expm1(trials * math.log1p(-p_value))


def level_for(level: float, trials: int) -> float:
    """The p-value that one of `trials` tries must reach for `allowing_for` to give `level`."""
    return -math.expm1(math.log1p(-level) / trials)


def resampled_sums(table: np.ndarray, block: int) -> np.ndarray:
    """Each column's sum over each draw of the stationary bootstrap."""
    return np.vstack([counts.astype(np.float64) @ table for counts in _times_drawn(len(table), block)])


@lru_cache(maxsize=16)  # the seed is fixed, so results on as many days meet the same draws
def _times_drawn(days: int, block: int) -> list[np.ndarray]:
    """By draw and day, in parts that fit the processor's cache."""
    bootstrap = StationaryBootstrap(block, np.arange(days), seed=SEED)
    counts = [np.bincount(bootstrap.update_indices(), minlength=days).astype(np.uint8) for _ in range(DRAWS)]
    return np.array_split(np.array(counts), min(math.ceil(days / 50), DRAWS))
