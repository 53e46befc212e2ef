"""Sequence networks with a branch per component, and their bagged form."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from ...core.errors import InputError
from ...core.workspace import Place
from ...data_feeds import Bars
from ..features import summed
from ..forecaster import Fit, FitContext
from ..networks.stack import ENCODERS, Stack
from ..networks.stepper import Lesson
from ..networks.training import Regimen, make_stepper, train
from .descending import Descending
from .windowed import MOST_NUMBERS, as_columns, sequences_of


class Trained(Descending):
    """A network of our own, whose weights are a `Stack`."""

    units: int = Field(default=90, ge=1, le=1024)

    def descend(
        self, stack: Stack, start: np.ndarray, sequences: np.ndarray, targets: np.ndarray, context: FitContext
    ) -> Fit:
        regimen = self.regimen(self.epochs_for(stack.size, len(targets), context))
        lesson = self.lesson(sequences, targets, summed=not regimen.bootstrap)
        if context.basis:
            start, regimen = context.basis.fit["weights"], regimen.after(context.basis.rows)
        stepper = make_stepper(stack, start, lesson, self._torch_device(context.device))
        return {"weights": train(stepper, regimen, context.rng, context.pace)}

    def run(self, stack: Stack, fit: Fit, sequences: np.ndarray) -> np.ndarray:
        return make_stepper(stack, fit["weights"], Lesson(sequences), self._torch_device("cpu")).predictions().T

    def place(self, device: str) -> Place:
        return Place.PROCESS if self._torch_device(device) else Place.THREAD

    def _torch_device(self, device: str) -> str | None:
        """None where the compiled trainer serves."""
        return device if self.engine == "reference" or device != "cpu" else None


class Network(Trained):
    encoder: str = "bilstm"
    attention: bool = False

    per_component: ClassVar[bool] = True

    @property
    def goes_on(self) -> bool:
        return self.patience is None and self.target == "return" and not self.pooled

    def stack(self, components: int, columns: int) -> Stack:
        return Stack(ENCODERS[self.encoder](self.lookback, columns, self.units), components, self.attention)

    def check(self, bars: Bars) -> None:
        super().check(bars)
        stack = self.stack(*self.input_shape(bars))
        activations = 8 * stack.branches * max(self.batch, 16) * self.lookback * self.units
        if 4 * stack.size + activations > 2 * MOST_NUMBERS:
            raise InputError(
                "This network would not fit in memory. Lower units, batch, lookback or the number of branches."
            )

    def learn(self, own: np.ndarray, drivers: np.ndarray, targets: np.ndarray, context: FitContext) -> Fit:
        sequences = sequences_of(own, drivers)
        stack = self.stack(sequences.shape[1], sequences.shape[3])
        return self.descend(
            stack, stack.initial(context.rng, silent=self.target == "return"), sequences, targets, context
        )

    def apply(self, fit: Fit, own: np.ndarray, drivers: np.ndarray) -> np.ndarray:
        sequences = sequences_of(own, drivers)
        return self.run(self.stack(sequences.shape[1], sequences.shape[3]), fit, sequences)


class BaggedNetwork(Network):
    """The mean of small GRUs, each trained on its own bootstrap sample (Niu and Zhao)."""

    encoder: str = "gru"
    members: int = Field(default=10, ge=1, le=500)
    lookback: int = Field(default=4, ge=1, le=256)
    units: int = Field(default=4, ge=1, le=1024)
    batch: int = Field(default=2, ge=1, le=4096)

    per_component: ClassVar[bool] = False

    @property
    def goes_on(self) -> bool:
        """Each member must keep to a resample of its own."""
        return False

    def stack(self, components: int, columns: int) -> Stack:
        return super().stack(self.members, columns)

    def regimen(self, epochs: int) -> Regimen:
        return replace(super().regimen(epochs), bootstrap=True)

    def learn(self, own: np.ndarray, drivers: np.ndarray, targets: np.ndarray, context: FitContext) -> Fit:
        return super().learn(as_columns(own), drivers, targets, context)

    def apply(self, fit: Fit, own: np.ndarray, drivers: np.ndarray) -> np.ndarray:
        return summed(super().apply(fit, as_columns(own), drivers))[:, None] / self.members
