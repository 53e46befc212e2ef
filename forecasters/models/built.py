"""The one path for a scikit-learn-style regressor or a `torch.nn` module, the user's or a baseline's."""

import math
import sys
from typing import Any, ClassVar

import numpy as np
from pydantic import InstanceOf

from ...core.errors import InputError
from ...core.packing import Packed
from ...core.user_code import blamed_on
from ...core.workspace import Place
from ..forecaster import Fit, FitContext
from ..networks.stepper import Lesson
from ..networks.training import train
from ..seeding import seeded
from .descending import Descending
from .windowed import Windowed, as_columns, flattened, sequences_of


class Regressor(Windowed):
    """A new estimator for each refit, on a row of lags a day."""

    keeps_forecasts: ClassVar[bool] = True

    def build(self) -> Any:
        raise NotImplementedError

    def learn(self, own: np.ndarray, drivers: np.ndarray, targets: np.ndarray, context: FitContext) -> Fit:
        return _fitted(self.build(), flattened(own, drivers), targets, context)

    def apply(self, fit: Fit, own: np.ndarray, drivers: np.ndarray) -> np.ndarray:
        return _estimates(fit, flattened(own, drivers), are_of_one_day=self.pooled)


class Module(Descending):
    """A new module for each refit, which reads every component and column side by side."""

    keeps_forecasts: ClassVar[bool] = True

    @property
    def caller(self) -> str:
        return type(self).__name__

    def place(self, device: str) -> Place:
        return Place.PROCESS

    def build(self, inputs: int) -> Any:
        raise NotImplementedError

    def learn(self, own: np.ndarray, drivers: np.ndarray, targets: np.ndarray, context: FitContext) -> Fit:
        sequences, seed = sequences_of(as_columns(own), drivers), int(context.rng.spawn(1)[0].integers(2**31))
        if "torch" not in sys.modules:
            self.build(sequences.shape[3])  # it may be the first to load torch, which can only then be seeded
        with seeded(seed), blamed_on(f"Training {self.caller}"):
            made = self.build(sequences.shape[3])
            if not is_module(made):
                return _fitted(made, flattened(own, drivers), targets, context) | {"seed": seed}
            from ..networks.modules import OneModule

            stepper = OneModule(made, self.lesson(sequences, targets), context.device, self.caller)
            regimen = self.regimen(self.epochs_for(math.inf, len(targets), context))  # torch is slow at any size
            return {"weights": train(stepper, regimen, context.rng, context.pace), "seed": np.array(seed)}

    def apply(self, fit: Fit, own: np.ndarray, drivers: np.ndarray) -> np.ndarray:
        if "estimator" in fit:
            with seeded(fit["seed"]), blamed_on(f"predict of {self.caller}"):
                return _estimates(fit, flattened(own, drivers), are_of_one_day=self.pooled)
        from ..networks.modules import OneModule

        sequences = sequences_of(as_columns(own), drivers)
        with seeded(int(fit["seed"])), blamed_on(f"Running {self.caller}"):
            stepper = OneModule(self.build(sequences.shape[3]), Lesson(sequences), "cpu", self.caller)
            stepper.load(fit["weights"])
            return stepper.predictions().T


class Own(Module):
    """What the user's `build(lookback, inputs)` returns, or a copy of a ready object. It may be a regressor instead."""

    maker: InstanceOf[Packed]

    @property
    def caller(self) -> str:
        return self.maker.name

    def build(self, inputs: int) -> Any:
        maker = self.maker.unpacked()
        with blamed_on(f"Building {self.caller}"):
            made = maker(self.lookback, inputs)
        if not is_module(made) and not is_estimator(made):
            raise InputError(
                f"{self.caller} gave {repr(made)[:60]}. It must return a torch.nn.Module, or a regressor with "
                "fit(X, y) and predict(X)."
            )
        return made


def afresh(ready: Any, lookback: int, inputs: int) -> Any:
    """A ready module starts from new weights, since those that it came with may have seen later days."""
    if is_module(ready):
        for layer in ready.modules():
            for reset in ("reset_parameters", "_reset_parameters"):  # torch's attention layers have the second
                getattr(layer, reset, lambda: None)()
    return ready


def is_estimator(thing: object) -> bool:
    return hasattr(thing, "fit") and hasattr(thing, "predict")


def is_module(thing: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(thing, torch.nn.Module) and not is_estimator(thing)


def _fitted(estimator: Any, rows: np.ndarray, targets: np.ndarray, context: FitContext) -> Fit:
    for name, value in getattr(estimator, "get_params", dict)().items():
        if name.endswith("random_state") and value is None:
            estimator.set_params(**{name: int(context.rng.integers(2**31))})
    estimator.fit(rows, targets[:, 0].copy())
    return {"estimator": estimator}


def _estimates(fit: Fit, rows: np.ndarray, *, are_of_one_day: bool) -> np.ndarray:
    """A day at a time: a batch would show later days to an estimator that scales by what it is given."""
    days = rows[None] if are_of_one_day else rows[:, None]
    return np.array([fit["estimator"].predict(day) for day in days]).reshape(len(rows), 1)
