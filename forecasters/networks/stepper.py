"""What the training loop asks of whatever takes the gradient steps."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np


class Objective(NamedTuple):
    summed: bool = False  # one loss on the sum of the branches, or a loss for each
    huber: float = 1e30  # where the squared error turns linear
    rate: float = 1e-3
    l2: float = 0.0


@dataclass(frozen=True)
class Lesson:
    """What a network is shown, and how it is to learn.

    An axis of channels, like the first axis of an `order`, has one entry that all branches share, or one a branch.
    """

    inputs: np.ndarray  # (rows, channels, steps, inputs)
    targets: np.ndarray = field(
        default_factory=lambda: np.zeros((1, 1))
    )  # (rows, channels); none are needed to predict
    objective: Objective = field(default_factory=Objective)
    batch: int = 32


class Stepper:
    """Adam on the branches of one network."""

    lesson: Lesson
    branches: int

    def learn(self, order: np.ndarray, threads: int) -> None:
        """One pass over the rows in `order`, a batch a step. The result does not depend on `threads`."""
        raise NotImplementedError

    def outputs(self, rows: np.ndarray, threads: int = 1) -> np.ndarray:
        """(branches, rows)."""
        raise NotImplementedError

    def predictions(self) -> np.ndarray:
        """`outputs` for every row, where no row's bits depend on the rows after it."""
        return self.outputs(np.arange(len(self.lesson.inputs)))

    def weights(self) -> np.ndarray:
        """A copy, with a row a branch."""
        raise NotImplementedError
