"""A user's function of one window."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

import numpy as np
from pydantic import InstanceOf

from ...core.errors import InputError
from ...core.packing import Packed
from ...core.user_code import blamed_on
from ...core.workspace import Place
from ..seeding import seeded
from .method import Decomposition

TRIAL_LEVEL = 5.0  # of the window on which a function is first tried, which is like a log price


class _Layout(NamedTuple):
    swings: int  # rows that swing about zero
    has_trend: bool  # a further row holds the level
    is_slow_first: bool


class OwnDecomposition(Decomposition):
    """The function gives a row for each component. Rows that a window lacks are zero, and any more join the last."""

    function: InstanceOf[Packed]

    is_random: ClassVar[bool] = True
    windows_per_task: ClassVar[int] = 128
    place: ClassVar[Place] = Place.PROCESS

    def components(self, window: int) -> int:
        return _layout(self.function, window).swings + 1

    def tails(self, windows: np.ndarray, keep: int, seed: int) -> np.ndarray:
        layout, function = _layout(self.function, windows.shape[1]), self.function.unpacked()
        tails = np.zeros((len(windows), layout.swings + 1, keep))
        for own, window in zip(tails, windows, strict=True):
            if np.ptp(window) > 0:  # most libraries fail on a window that stands still
                rows = _rows(function, window, seed, self.function.name)
                if layout.is_slow_first:
                    rows = rows[::-1]
                swings = (rows[:-1] if layout.has_trend else rows)[: layout.swings, -keep:]
                own[: len(swings)] = swings
            own[-1] = window[-keep:] - own[:-1].sum(axis=0)
        return tails


@lru_cache(maxsize=16)
def _layout(function: Packed, window: int) -> _Layout:
    """From a made-up window, so that no price, and so no later one, has a say in it."""
    trial = TRIAL_LEVEL + np.random.default_rng(0).normal(0, 0.005, window).cumsum()
    rows = _rows(function.unpacked(), trial, 0, function.name)
    holds_level = np.flatnonzero(np.abs(rows.mean(axis=1)) > TRIAL_LEVEL / 100).tolist()
    if holds_level not in ([], [0], [len(rows) - 1]):
        raise InputError(
            f"The parts from {function.name} must add up to the window, in order of speed, with its level in the "
            "slowest alone. Subtract each smoothed series from the one before it."
        )
    has_trend = bool(holds_level)
    return _Layout(max(len(rows) - 1, 1) if has_trend else len(rows), has_trend, holds_level == [0])


def _rows(function: Callable[[np.ndarray], Any], window: np.ndarray, seed: int, name: str) -> np.ndarray:
    with blamed_on(f"The decomposition {name}"), seeded(seed):
        rows = np.atleast_2d(np.asarray(function(window.copy()), dtype=np.float64))
    if rows.ndim != 2 or rows.shape[1] != len(window) or not np.isfinite(rows).all():
        raise InputError(
            f"{name} gave the shape {rows.shape} for a window of {len(window)}. It must give finite numbers in the "
            f"shape (components, {len(window)})."
        )
    return rows
