"""90% intervals by adaptive conformal inference (Gibbs and Candès, 2021)."""

import math
from bisect import bisect_left, insort

import numpy as np

MISS_RATE = 0.1
STEP = 0.02
POOL = 500


def half_widths(errors: np.ndarray, scales: np.ndarray, calibration: int, horizon: int = 1) -> np.ndarray:
    """For each row after the first `calibration`, from the errors of rows at least `horizon` earlier.

    A width is a quantile of the latest errors over their `scales`. Its level rises after a miss and falls after a hit.
    """
    scores = (np.abs(errors) / scales).tolist()
    pool = sorted(scores[: calibration - horizon + 1])
    miss_rate, quantiles = MISS_RATE, []
    step = STEP / math.sqrt(horizon)  # overlapping forecasts miss in runs
    for row in range(calibration, len(scores)):
        quantiles.append(pool[min(max(math.ceil((len(pool) + 1) * (1 - miss_rate)), 1), len(pool)) - 1])
        known = row - horizon + 1  # the row whose outcome the next close brings
        if known >= calibration:
            score, quantile = scores[known], quantiles[known - calibration]
            if score or quantile:  # a day that stands still, among days that did, says nothing of the level
                miss_rate += step * (MISS_RATE - 1 if score > quantile else MISS_RATE)
        insort(pool, scores[known])
        if known >= POOL:
            del pool[bisect_left(pool, scores[known - POOL])]
    return np.asarray(np.array(quantiles) * scales[calibration:])
