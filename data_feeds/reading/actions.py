"""Dividends and share issues, from whichever column tells of them.

Each function gives what one unit became overnight, which is 1 on most days, or None if the column is not what its
header says. A day's step rests on no later price, so cutting a file changes no earlier one.
"""

import numpy as np
import pandas as pd

from ..bars import day_before

MOST_DISAGREEMENT = 0.1  # the share of days on which a column may differ from the closes
MOST_BOTCHED_CELLS = 3
SMALLEST_STEP = 1e-4  # under it lies vendors' rounding, and no dividend that matters
LARGE_STEP = 0.15  # more than a day's move that a missing row could hide


def resolution(values: np.ndarray) -> float:
    """The last decimal place that the values use, from 0.01 down."""
    known = values[np.isfinite(values)]
    places = next((n for n in range(2, 8) if np.allclose(known, known.round(n), rtol=1e-12, atol=0)), 8)
    return float(10.0**-places)


def _is_rare(flags: np.ndarray) -> bool:
    return bool(flags.sum() <= max(2, MOST_DISAGREEMENT * len(flags)))


def _steady(values: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Each value, or the one in force until then if rounding explains the difference."""
    steady, held, held_noise = [], float(values[0]), float(noise[0])
    for value, own_noise in zip(values.tolist(), noise.tolist(), strict=True):
        if abs(value - held) > own_noise + held_noise:
            held, held_noise = value, own_noise
        steady.append(held)
    return np.array(steady)


def from_adjusted(close: np.ndarray, adjusted: np.ndarray) -> np.ndarray | None:
    noise = (resolution(adjusted) + resolution(close) * np.abs(adjusted / close)) / 2 + 1e-6 * np.abs(adjusted)
    if (adjusted > 0).all():
        factor = _steady(adjusted / close, noise / close)
        # A holder's units grow at each dividend, and shrink only at the rare consolidation.
        if _is_rare((steps := factor / day_before(factor)) < 1):
            return np.asarray(steps)
    still_to_pay = _steady(close - adjusted, noise)  # some vendors subtract the later dividends instead
    paid = day_before(still_to_pay) - still_to_pay
    if not _is_rare(paid != 0) or (paid >= day_before(close)).any():
        return None
    return np.asarray(day_before(close) / (day_before(close) - paid))


def factor_power(close: np.ndarray, opens: np.ndarray, factor: np.ndarray) -> int:
    """1 if the holder's price is the close times the factor, -1 if over it, and 0 if the close is adjusted already."""
    steps, gaps = np.log(factor / day_before(factor))[1:], np.log(opens / day_before(close))[1:]
    noise = max(float(np.median(np.abs(gaps))), 0.01) if len(gaps) > 20 else 0.01
    unexplained = {power: float(((gaps + power * steps)[steps != 0] ** 2).sum()) for power in (1, -1, 0)}
    likeliest = 1 if (steps > 0).sum() >= (steps < 0).sum() else -1
    unadjusted = close / factor
    if resolution(close) < 0.001 and np.allclose(unadjusted, unadjusted.round(3), rtol=5e-7, atol=0):
        likeliest = 0
    best = min(unexplained, key=unexplained.__getitem__)
    return best if unexplained[likeliest] - unexplained[best] > (3 * noise) ** 2 else likeliest


def from_factor(factor: np.ndarray) -> np.ndarray | None:
    steady = _steady(factor, 1e-6 * factor)
    steps = steady / day_before(steady)
    return np.asarray(steps) if _is_rare(steps != 1) else None


def from_previous(close: pd.Series, previous: np.ndarray) -> np.ndarray | None:
    """`previous` is the exchange's reference price: the close before, less what went ex."""
    return _from_reference(close, previous, 0.6 * resolution(previous) / day_before(close.to_numpy()))


def from_change(close: pd.Series, change: np.ndarray) -> np.ndarray | None:
    """`change` is the holder's daily return, as a fraction."""
    prices = close.to_numpy()
    rounding = np.full(len(prices), resolution(100 * change) / 100)
    reference = prices / np.where(change > -1, 1 + change, np.nan)
    if (reference > day_before(prices) * (1 + rounding + SMALLEST_STEP))[1:].sum() > MOST_BOTCHED_CELLS:
        rounding += resolution(prices) / prices  # it was worked out before the closes were rounded
    agreeing = np.abs(day_before(prices) / reference - 1)[1:] <= rounding[1:] + SMALLEST_STEP
    return _from_reference(close, reference, rounding) if 2 * agreeing.sum() >= np.isfinite(change[1:]).sum() else None


def _from_reference(close: pd.Series, reference: np.ndarray, rounding: np.ndarray) -> np.ndarray | None:
    prices = close.to_numpy()
    steps = np.append(1.0, prices[:-1] / np.where(reference > 0, reference, np.nan)[1:])
    differs = np.abs(steps - 1) > np.maximum(rounding, SMALLEST_STEP)
    if not _is_rare(differs) or np.isnan(steps).mean() > 0.5:
        return None
    moves = prices / day_before(prices)
    differs &= np.abs(np.log(moves * steps)) < np.abs(np.log(moves)) + LARGE_STEP  # a typing error adds a jump
    # Missing rows and botched cells also make the two differ, but upwards as often as downwards, as no dividend does.
    small, days = differs & (np.abs(steps - 1) < LARGE_STEP), close.index.to_numpy("datetime64[D]")
    upward, follows_gap = small & (steps < 1), np.busday_count(day_before(days), days) > 1
    if (upward & ~follows_gap).sum() > MOST_BOTCHED_CELLS:
        differs &= ~small
    elif (upward & follows_gap).any():
        differs &= ~(small & follows_gap)
    return np.where(differs & ~upward, steps, 1.0)
