"""What every learner that descends a gradient shares."""

import math

import numpy as np
from pydantic import Field

from ..forecaster import FitContext
from ..networks.stepper import Lesson, Objective
from ..networks.training import Regimen
from .windowed import Windowed

PATIENCE = 10
REHEARSAL_WORK = 3e9  # weights × rows × epochs: about half a second


class Descending(Windowed):
    epochs: int = Field(default=100, ge=1, le=100_000)
    batch: int = Field(default=32, ge=1, le=4096)
    patience: int | None = Field(default=None, ge=0, le=100_000)
    rate: float = Field(default=1e-3, gt=0, le=1)
    l2: float = Field(default=0, ge=0, le=1)
    pool: int = Field(default=30_000, ge=100, le=20_000_000)

    def regimen(self, epochs: int) -> Regimen:
        if self.patience is None:  # a pool's rows share their days, so that many of them say little more than a few
            return Regimen(epochs, PATIENCE, gap=self.horizon - 1, checks_often=not self.pooled)
        return Regimen(epochs, self.patience, gap=self.horizon - 1)

    def epochs_for(self, weights: float, rows: int, context: FitContext) -> int:
        """A rehearsal is cut short where it would be slow, to a tenth at least."""
        if not context.rehearsal:
            return self.epochs
        return min(self.epochs, max(math.ceil(self.epochs / 10), int(REHEARSAL_WORK / (weights * rows))))

    def lesson(self, sequences: np.ndarray, targets: np.ndarray, *, summed: bool = True) -> Lesson:
        """Returns are learnt with a Huber loss, on the branches' sum if `summed`; levels with a squared error each."""
        if self.target == "return":
            return Lesson(sequences, targets, Objective(summed, 1.0, float(self.rate), float(self.l2)), self.batch)
        return Lesson(sequences, targets, Objective(rate=float(self.rate), l2=float(self.l2)), self.batch)
