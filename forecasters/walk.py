"""One model on one instrument or universe, checked and laid out in fits before any work."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from ..core.errors import InputError
from ..data_feeds import Bars, Universe
from ..data_feeds.universe import panel_of
from .forecaster import Learner
from .model import Model
from .models.linear import NoModel
from .schedule import Schedule, Segment


@dataclass(frozen=True, eq=False)
class Walk:
    model: Model
    bars: Bars
    schedule: Schedule = field(default_factory=Schedule)
    seed: int = 0
    intervals: bool = True
    later_days: Sequence[pd.Timestamp] = ()  # the targets past the last bar, if forecasts up to that bar are wanted
    last_origin: pd.Timestamp | None = None  # refits after this day are skipped
    whole_series: bool = False
    segments: list[Segment] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.seed, int) or not 0 <= self.seed < 2**31:
            raise InputError(f"The seed must be a whole number from 0 to {2**31 - 1}, not {self.seed!r}.")
        self.bars.require_positive()
        if self.is_pooled and not self.model.learner.can_pool:
            raise InputError(f"{self.model.name} is made for one series. In a universe, try ridge, lightgbm or gru.")
        object.__setattr__(self, "segments", self._segments())
        for member in self.members:
            member.check(max(panel_of(self.bars).instruments, key=len))

    @cached_property
    def members(self) -> list[Learner]:
        return [
            one.model_copy(update={"horizon": self.horizon, "pooled": self.is_pooled})
            for one in self.model.learner.walked()
        ]

    @property
    def is_pooled(self) -> bool:
        return isinstance(self.bars, Universe)

    @property
    def origins(self) -> np.ndarray:
        """The rows at which it forecasts, those of the rehearsal included."""
        return np.arange(self.segments[0].origins.start, self.segments[-1].origins.stop)

    @property
    def horizon(self) -> int:
        return self.schedule.horizon

    @property
    def first_target(self) -> int:
        return max(self.schedule.first_target(self.bars), 1)

    @property
    def has_model(self) -> bool:
        return not isinstance(self.model.learner, NoModel)

    def _segments(self) -> list[Segment]:
        through_last_bar = len(self.later_days) > 0
        if not self.has_model:
            return [Segment(range(0), self.schedule.origins(self.bars, through_last_bar=through_last_bar))]
        rehearsal, *refits = self.schedule.segments(
            self.bars, self.model.learner.first_row, self.model.name, through_last_bar=through_last_bar
        )
        if self.last_origin is not None:
            refits = [refit for refit in refits if self.bars.days[refit.origins.start] <= self.last_origin]
        needs_record = (self.intervals and not self.is_pooled) or len(self.members) > 1
        return [rehearsal, *refits] if needs_record else refits
