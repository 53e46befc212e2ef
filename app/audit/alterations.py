"""Ways of changing the bars after a cut, none of which may move a forecast made up to it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...data_feeds import Bars, Universe


def _with_future(bars: Bars, cut: int, future: np.ndarray) -> Bars:
    frame = bars.frame.astype(np.float64)
    frame.iloc[cut + 1 :] = future
    return replace(bars, frame=frame, has_reference=True, is_vouched=True)  # the jump at the cut is meant


def level(bars: Bars, cut: int) -> Bars:
    """Far enough to pass the series' high or low, and to turn the next day's move the other way."""
    close = bars.close
    factor = 0.6 * close.min() / close[cut + 1] if close[cut + 1] > close[cut] else 1.6 * close.max() / close[cut + 1]
    return _with_future(bars, cut, bars.frame.to_numpy()[cut + 1 :] * factor)


def spread(bars: Bars, cut: int) -> Bars:
    """The same trend, with wider daily swings."""
    future = bars.frame.to_numpy()[cut + 1 :]
    swings = np.exp(np.random.default_rng(cut).normal(0, 0.1, (len(future), 1)))
    return _with_future(bars, cut, future * swings)


def order(bars: Bars, cut: int) -> Bars:
    return _with_future(bars, cut, bars.frame.to_numpy()[:cut:-1])


def length(bars: Bars, cut: int) -> Bars:
    """Half of the later days are dropped."""
    return replace(bars, frame=bars.frame.iloc[: cut + 1 + max(1, (len(bars) - cut - 1) // 2)])


ALTERATIONS: dict[str, Callable[[Bars, int], Bars]] = {way.__name__: way for way in (level, spread, order, length)}


def altered(bars: Bars, cut: int, name: str) -> Bars:
    """In a universe, each instrument is altered after the same day."""
    if not isinstance(bars, Universe):
        return ALTERATIONS[name](bars, cut)
    if name == "length":
        return bars.between(None, length(bars, cut).days[-1])

    def own(one: Bars) -> Bars:
        row = max(int(one.days.searchsorted(bars.days[cut], side="right")) - 1, 0)
        return ALTERATIONS[name](one, row) if row + 1 < len(one) else one

    return bars.each(own)
