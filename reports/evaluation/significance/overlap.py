"""The standard error of a mean of terms that overlap, as those of forecasts several days ahead do.

It is the equal-weighted cosine estimate (Lazarus, Lewis, Stock and Watson, 2018), which goes with Student's t.
Bartlett's weights over the horizon's lags would miss a third of the variance, and find skill too often.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft


class MeanError(NamedTuple):
    error: float
    freedom: int  # the degrees of freedom of its t distribution


def error_of_mean(terms: np.ndarray, overlap: int) -> MeanError | None:
    """None where the terms span too few horizons to tell."""
    # Only the swings that are at least six horizons long hold the whole of the variance.
    freedom = int(min(0.4 * len(terms) ** (2 / 3), len(terms) / (3 * overlap)))
    if freedom < 2:
        return None
    swings = fft.dct(terms, norm="ortho")[1 : freedom + 1]
    error = float(np.sqrt((swings**2).mean() / len(terms)))
    return MeanError(error, freedom) if error > 0 else None
