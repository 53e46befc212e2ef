"""What a model is: causal features and a learner. Which rows a fit may see is not the model's decision."""

from dataclasses import dataclass
from datetime import date
from typing import Any, ClassVar

import numpy as np

from ..core.spec import Settings
from ..core.workspace import Pace, Place
from ..data_feeds import Bars
from .decomposition import Decomposition
from .features import Decomposer

Inputs = dict[str, np.ndarray]
Fit = dict[str, Any]


@dataclass(frozen=True)
class Samples:
    """A row a day. Its inputs are known at that day's close, and its targets `horizon` closes later."""

    inputs: Inputs
    targets: np.ndarray

    def __getitem__(self, rows: slice | np.ndarray) -> Samples:
        return Samples({name: values[rows] for name, values in self.inputs.items()}, self.targets[rows])

    def __len__(self) -> int:
        return len(self.targets)


@dataclass(frozen=True)
class Basis:
    """An earlier fit of the same walk."""

    fit: Fit
    rows: int  # how many of the training rows it had, from the first on


@dataclass(frozen=True)
class FitContext:
    rng: np.random.Generator  # keyed by the run's seed and the fit's date
    pace: Pace
    device: str = "cpu"
    rehearsal: bool = False  # a fit that only calibrates intervals, and may be cut short
    hindsight: Samples | None = None  # every row, test days included: given under the whole-series protocol alone
    basis: Basis | None = None  # to go on from, for a forecaster that `goes_on`


class Learner(Settings):
    """What the loop can walk: a `Forecaster`, a `HistoryModel`, or a blend of members."""

    horizon: int = 1  # trading days from a row to its target. The walk sets it, and it is no key
    pooled: bool = False  # likewise: whether it learns from all the members of a universe

    is_random: ClassVar[bool] = True
    can_pool: ClassVar[bool] = True
    reads_drivers: ClassVar[bool] = True

    @property
    def first_row(self) -> int:
        """The first row of the bars that has a full window behind it."""
        raise NotImplementedError

    @property
    def nests_no_change(self) -> bool:
        """Whether zero weights are known to give no-change, which the Clark-West test assumes."""
        return False

    @property
    def decomposition(self) -> Decomposition | None:
        return None

    @property
    def may_have_seen(self) -> date | None:
        """For pretrained weights, the last day that they may have been trained on."""
        return None

    def check(self, bars: Bars) -> None:
        """Refuse, before any work, what could not run or would not fit in memory."""

    def notes(self, name: str) -> list[str]:
        """What a reader of its forecasts should know."""
        return []

    def list_input_columns(self, bars: Bars) -> list[str]:
        """Return the names of the columns of `bars` that it reads, other than prices, volume and amount."""
        return bars.drivers if self.reads_drivers else []

    def walked(self) -> list[Learner]:
        """Itself, or its members, whose forecasts the loop then blends by `weigh`."""
        return [self]

    def weigh(self, moves: np.ndarray, outcomes: np.ndarray, horizon: int) -> np.ndarray:
        """A weight for each member, from their forecast `moves` (days, members) on days whose outcome is known."""
        raise NotImplementedError


class Forecaster(Learner):
    """Causal features and a way to learn from them. Subclass it for a model of your own with cached fits.

    Define `first_row`, `samples`, `fit` and `predict`. `audit` checks that the samples see no later day.
    """

    is_stored: ClassVar[bool] = True  # its fits are worth keeping, where they are arrays alone
    keeps_forecasts: ClassVar[bool] = False  # so are its forecasts, as its fits are no arrays or are slow to run

    @property
    def goes_on(self) -> bool:
        """Whether a refit may start from an earlier fit's arrays, which its context then has."""
        return False

    def place(self, device: str) -> Place:
        """Where its fits are made."""
        return Place.THREAD

    def samples(self, bars: Bars, decomposer: Decomposer) -> Samples:
        """A row for each bar from `first_row` on. The last `horizon` rows' targets are NaN."""
        raise NotImplementedError

    def fit(self, training: Samples, context: FitContext) -> Fit:
        raise NotImplementedError

    def predict(self, fit: Fit, inputs: Inputs) -> np.ndarray:
        """The close `horizon` days after each row, from that row alone."""
        raise NotImplementedError
