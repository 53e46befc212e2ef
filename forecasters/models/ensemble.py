"""No-change, robust linear models and decomposition networks, weighted by their record."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from ..decomposition.denoising import EmdThreshold
from ..decomposition.registry import LONGEST_WINDOW
from ..decomposition.vmd import Vmd
from ..features import bounded
from ..forecaster import Learner
from .network import Network
from .robust import Robust

RECORD_DAYS = 500
SHORTEST_RECORD = 20
PROOF = 2.0  # the t-statistic at which a member starts to earn weight


class Ensemble(Learner):
    """The keys are those of the networks."""

    window: int = Field(default=256, ge=32, le=LONGEST_WINDOW)
    lookback: int = Field(default=6, ge=1, le=32)
    units: int = Field(default=32, ge=1, le=1024)
    epochs: int = Field(default=100, ge=1, le=100_000)
    batch: int = Field(default=32, ge=1, le=4096)
    patience: int = Field(default=10, ge=0, le=100_000)

    can_pool: ClassVar[bool] = False

    @property
    def first_row(self) -> int:
        return self.window - 1

    @property
    def nests_no_change(self) -> bool:
        return True

    def walked(self) -> list[Learner]:
        shared = self.model_dump()
        return [
            Robust(span=2000),
            Robust(span=500),
            Robust(span=125),
            Network(method=Vmd(), encoder="bilstm", attention=True, **shared),
            Network(method=EmdThreshold(), encoder="lstm", **shared),
        ]

    def weigh(self, moves: np.ndarray, outcomes: np.ndarray, horizon: int) -> np.ndarray:
        if len(outcomes) < SHORTEST_RECORD * horizon:
            return np.zeros(moves.shape[1])
        return earned_weights(bounded(moves[-RECORD_DAYS:]), bounded(outcomes[-RECORD_DAYS:]), horizon)


def earned_weights(moves: np.ndarray, outcomes: np.ndarray, horizon: int = 1) -> np.ndarray:
    """Least-squares weights of the members with proof of skill. They sum to at most one; no-change has the rest."""
    from scipy.optimize import nnls

    gains = moves * outcomes[:, None]
    # Outcomes that overlap are that many times fewer than they seem.
    evidence = gains.sum(axis=0) / np.maximum(np.sqrt(horizon * (gains**2).sum(axis=0)), 1e-300)
    weights = np.zeros(moves.shape[1])
    if (proven := evidence > PROOF).any():
        weights[proven] = nnls(moves[:, proven], outcomes)[0] * (1 - 1 / evidence.max() ** 2)
    return np.asarray(weights / max(1.0, weights.sum()))
