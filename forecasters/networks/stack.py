"""The built-in networks of one fit as one array of weights: a row a branch. Saved models have this layout.

A row has the encoder's weights, then attention's if there is any, then the output's.
"""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

RNN, GRU, LSTM, CONVOLUTION = range(4)


def padded(size: int) -> int:
    """To whole vector registers."""
    return math.ceil(size / 16) * 16


def _uniform_rows(rng: np.random.Generator, shape: tuple[int, ...], used: int, fan: int) -> np.ndarray:
    """Starting weights as `torch.nn` draws them, in the first `used` places of each row, and then zeros."""
    weights = np.zeros(shape, np.float32)
    weights[..., :used] = (2 * rng.random((*shape[:-1], used), np.float32) - 1) / fan**0.5
    return weights


@dataclass(frozen=True)
class Encoder:
    """A plain RNN, and the base of the others. A gate's row has input weights, a bias, then recurrent weights."""

    steps: int
    inputs: int
    units: int

    cell: ClassVar[int] = RNN
    gates: ClassVar[int] = 1
    directions: ClassVar[int] = 1

    @property
    def features(self) -> int:
        return self.directions * self.units

    @property
    def weight_shape(self) -> tuple[int, int, int]:
        return self.directions, self.gates * self.units, padded(self.inputs + 1 + self.units)

    def initial(self, rng: np.random.Generator) -> np.ndarray:
        return _uniform_rows(rng, self.weight_shape, self.inputs + 1 + self.units, self.units)

    def by_step(self, sequences: np.ndarray) -> np.ndarray:
        """What its weights meet at each step, from (…, steps, inputs)."""
        return sequences


class Gru(Encoder):
    """Four blocks of rows: reset, update, and the candidate's halves, one reading the state and one the input."""

    cell = GRU
    gates = 4

    def initial(self, rng: np.random.Generator) -> np.ndarray:
        weights = super().initial(rng)
        weights[:, 2 * self.units : 3 * self.units, : self.inputs] = 0
        weights[:, 3 * self.units :, self.inputs + 1 :] = 0
        return weights


class Lstm(Encoder):
    cell = LSTM
    gates = 4


class BiLstm(Lstm):
    directions = 2


class Cnn(Encoder):
    """One layer of `units` filters three days wide, ReLU, flattened. A step is one place of the filters."""

    cell = CONVOLUTION

    @property
    def width(self) -> int:
        return min(3, self.steps)

    @property
    def features(self) -> int:
        return (self.steps - self.width + 1) * self.units

    @property
    def weight_shape(self) -> tuple[int, int, int]:
        return 1, self.units, self.width * self.inputs + 1

    def initial(self, rng: np.random.Generator) -> np.ndarray:
        return _uniform_rows(rng, self.weight_shape, self.weight_shape[2], self.width * self.inputs)

    def by_step(self, sequences: np.ndarray) -> np.ndarray:
        patches = np.lib.stride_tricks.sliding_window_view(sequences, self.width, axis=-2)
        return patches.reshape(*patches.shape[:-2], -1)


ENCODERS: dict[str, type[Encoder]] = {"rnn": Encoder, "gru": Gru, "lstm": Lstm, "bilstm": BiLstm, "cnn": Cnn}


@dataclass(frozen=True)
class Stack:
    encoder: Encoder
    branches: int
    attention: bool = False

    @property
    def dense_shape(self) -> tuple[int, int]:
        """Attention's rows, then the output's row. Each has a weight per feature and then a bias."""
        features = self.encoder.features
        return features + 1 if self.attention else 1, padded(features + 1)

    @property
    def size(self) -> int:
        return self.branches * (math.prod(self.encoder.weight_shape) + math.prod(self.dense_shape))

    def initial(self, rng: np.random.Generator, *, silent: bool) -> np.ndarray:
        """Starting weights. A `silent` stack outputs zero until it has learnt something."""
        features = self.encoder.features
        weights = np.empty((self.branches, self.size // self.branches), np.float32)
        encoders, denses = self.parts(weights)
        for encoder, dense in zip(encoders, denses, strict=True):
            encoder[:] = self.encoder.initial(rng)
            dense[:] = _uniform_rows(rng, self.dense_shape, features + 1, features)
            if silent:
                dense[-1] = 0
        return weights

    def parts(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Views of the encoders' weights and of the dense layers'."""
        cut = math.prod(self.encoder.weight_shape)
        return weights[:, :cut].reshape(-1, *self.encoder.weight_shape), weights[:, cut:].reshape(-1, *self.dense_shape)
