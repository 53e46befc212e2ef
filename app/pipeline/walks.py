"""A walk from what a user passes."""

from typing import Any

from ...data_feeds import Bars, read_prices
from ...forecasters import Model, Schedule, Walk


def make_walk(
    model: Any, bars: Any, *, seed: int = 0, decomposition: Any = None, later_days: Any = (), **schedule: Any
) -> Walk:
    bars = bars if isinstance(bars, Bars) else read_prices(bars)
    checked = Schedule.checked(schedule, "the schedule")
    return Walk(Model.of(model, decomposition), bars, checked, seed, later_days=later_days)
