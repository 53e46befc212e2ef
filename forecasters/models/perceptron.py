"""Networks with one tanh layer: BP, with Mao's searches for its starting weights, and the extreme learning machine."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from ...core.errors import InputError
from ...data_feeds import Bars
from ..features import row_products
from ..forecaster import Fit, FitContext
from ..networks.stack import Encoder, Stack
from ..networks.training import Regimen
from .network import Trained
from .swarms import cuckoo_search, particle_swarm
from .windowed import MOST_NUMBERS, Windowed, flattened


def _with_ones(rows: np.ndarray) -> np.ndarray:
    return np.column_stack([rows, np.ones(len(rows), rows.dtype)])


class Elm(Windowed):
    """A random hidden layer and a least-squares output."""

    lookback: int = Field(default=4, ge=1, le=256)
    units: int = Field(default=4, ge=1, le=1024)

    def learn(self, own: np.ndarray, drivers: np.ndarray, targets: np.ndarray, context: FitContext) -> Fit:
        width = flattened(own[:1], drivers[:1]).shape[1] + 1
        fit = {"hidden": context.rng.uniform(-1, 1, (self.units, width)) / np.sqrt(width)}
        return fit | {"output": np.linalg.lstsq(self._hidden(fit, own, drivers), targets[:, 0], rcond=1e-6)[0]}

    def apply(self, fit: Fit, own: np.ndarray, drivers: np.ndarray) -> np.ndarray:
        return row_products(self._hidden(fit, own, drivers), fit["output"])

    def _hidden(self, fit: Fit, own: np.ndarray, drivers: np.ndarray) -> np.ndarray:
        return _with_ones(np.tanh(row_products(_with_ones(flattened(own, drivers)), fit["hidden"])))


class Bp(Trained):
    """Back-propagation from random weights."""

    lookback: int = Field(default=4, ge=1, le=256)
    units: int = Field(default=6, ge=1, le=1024)
    epochs: int = Field(default=500, ge=1, le=100_000)
    rate: float = Field(default=0.01, gt=0, le=1)
    goal: float = Field(default=0.01, ge=0)  # the training error, on the scaled target, at which to stop
    screen: float = Field(default=0.8, ge=0, le=1)

    def regimen(self, epochs: int) -> Regimen:
        return replace(super().regimen(epochs), goal=self.goal)

    def learn(self, own: np.ndarray, drivers: np.ndarray, targets: np.ndarray, context: FitContext) -> Fit:
        stack, rows = self._layer(own, drivers)
        learning = self.regimen(self.epochs).learning_rows(len(rows))
        start = self.start(stack, rows[:learning], targets[:learning, 0], context)
        return self.descend(stack, start, rows[:, None, None], targets, context)

    def apply(self, fit: Fit, own: np.ndarray, drivers: np.ndarray) -> np.ndarray:
        stack, rows = self._layer(own, drivers)
        return self.run(stack, fit, rows[:, None, None])

    def start(self, stack: Stack, rows: np.ndarray, targets: np.ndarray, context: FitContext) -> np.ndarray:
        return stack.initial(context.rng, silent=self.target == "return")

    def _layer(self, own: np.ndarray, drivers: np.ndarray) -> tuple[Stack, np.ndarray]:
        """One step of an RNN is a tanh layer. In the paper's form the drivers are its only inputs."""
        rows = drivers[:, -1] if self.target == "level" and drivers.shape[2] else flattened(own, drivers)
        return Stack(Encoder(1, rows.shape[1], self.units), 1), rows


class CuckooBp(Bp):
    """BP started from the weights that cuckoo search finds."""

    population: int = Field(default=50, ge=2, le=1000)
    rounds: int = Field(default=200, ge=1, le=10_000)

    search: ClassVar = staticmethod(cuckoo_search)

    def check(self, bars: Bars) -> None:
        super().check(bars)
        if len(bars) * self.population * self.units > MOST_NUMBERS:
            raise InputError("This search would not fit in memory. Lower population or units.")

    def start(self, stack: Stack, rows: np.ndarray, targets: np.ndarray, context: FitContext) -> np.ndarray:
        columns, wanted = _with_ones(rows).T.astype(np.float32, order="C"), targets.astype(np.float32)
        cut = self.units * len(columns)

        def squared_errors(population: np.ndarray) -> np.ndarray:
            context.pace.reach(0)
            weights = population.astype(np.float32)
            hidden = np.tanh(weights[:, :cut].reshape(-1, len(columns)) @ columns).reshape(len(weights), self.units, -1)
            errors = (weights[:, None, cut:-1] @ hidden)[:, 0] + weights[:, -1:] - wanted
            return np.asarray((errors * errors).mean(axis=1))

        best = self.search(squared_errors, (self.population, cut + self.units + 1), 1.0, self.rounds, context.rng)
        start = np.zeros((1, stack.size), np.float32)
        hidden, output = stack.parts(start)
        hidden[0, 0, :, : len(columns)], output[0, 0, : self.units + 1] = best[:cut].reshape(self.units, -1), best[cut:]
        return start


class SwarmBp(CuckooBp):
    """BP started from the weights that a particle swarm finds."""

    search: ClassVar = staticmethod(particle_swarm)
