"""The built-in networks from `torch.nn`'s own layers, for `engine=reference` and for a GPU."""

import numpy as np
import torch
from torch import nn

from .modules import ModuleStepper
from .stack import GRU, LSTM, RNN, Cnn, Stack
from .stepper import Lesson

NO_PLACE = -1


class Branch(nn.Module):
    def __init__(self, stack: Stack) -> None:
        super().__init__()
        encoder = stack.encoder
        if isinstance(encoder, Cnn):
            self.encoder = nn.Conv1d(encoder.inputs, encoder.units, encoder.width)
        else:
            layer = {RNN: nn.RNN, GRU: nn.GRU, LSTM: nn.LSTM}[encoder.cell]
            self.encoder = layer(encoder.inputs, encoder.units, batch_first=True, bidirectional=encoder.directions == 2)
        self.attention = nn.Linear(encoder.features, encoder.features) if stack.attention else None
        self.output = nn.Linear(encoder.features, 1)

    def forward(self, sequences: torch.Tensor) -> torch.Tensor:
        if isinstance(self.encoder, nn.Conv1d):
            features = self.encoder(sequences.mT).relu().mT.flatten(1)
        else:
            _, final = self.encoder(sequences)
            features = torch.cat(list(final[0] if isinstance(self.encoder, nn.LSTM) else final), 1)
        if self.attention:
            features = features * self.attention(features).softmax(1)
        return self.output(features)


class StockStepper(ModuleStepper):
    """It starts from and ends in a stack's weights, so that both engines make the same fit but for rounding."""

    def __init__(self, stack: Stack, start: np.ndarray, lesson: Lesson, device: str) -> None:
        super().__init__([Branch(stack) for _ in range(stack.branches)], lesson, device)
        places = _places(stack)
        self.start = start
        self.places = np.concatenate([places[name].ravel() for name in self.modules[0].state_dict()])
        self.load(np.where(self.places == NO_PLACE, 0, start[:, self.places]))
        for module in self.modules:
            for name, parameter in module.named_parameters():
                if (places[name] == NO_PLACE).any():  # a second bias beside a gate's first stays at zero
                    parameter.register_hook(torch.tensor(places[name] != NO_PLACE, device=device).mul)

    def weights(self) -> np.ndarray:
        weights, placed = self.start.copy(), self.places != NO_PLACE
        weights[:, self.places[placed]] = super().weights()[:, placed]
        return weights


def _places(stack: Stack) -> dict[str, np.ndarray]:
    """For each of a `Branch`'s parameters, where its numbers stand in a row of the stack's weights."""
    (ways,), (dense,) = stack.parts(np.arange(stack.size // stack.branches)[None])
    inputs, units, features = stack.encoder.inputs, stack.encoder.units, stack.encoder.features
    places = {
        "attention.weight": dense[:-1, :features],
        "attention.bias": dense[:-1, features],
        "output.weight": dense[-1, :features],
        "output.bias": dense[-1:, features],
    }
    if isinstance(stack.encoder, Cnn):
        return places | {"encoder.weight": ways[0, :, :-1], "encoder.bias": ways[0, :, -1]}
    for rows, layer in zip(ways, ("l0", "l0_reverse"), strict=False):
        of_input, of_state, second_bias = rows, rows, np.full(len(rows), NO_PLACE)
        if stack.encoder.cell == GRU:
            of_input, of_state = np.vstack([rows[: 2 * units], rows[3 * units :]]), rows[: 3 * units]
            second_bias = np.append(second_bias[: 2 * units], of_state[2 * units :, inputs])
        places |= {
            f"encoder.weight_ih_{layer}": of_input[:, :inputs],
            f"encoder.bias_ih_{layer}": of_input[:, inputs],
            f"encoder.weight_hh_{layer}": of_state[:, inputs + 1 : inputs + 1 + units],
            f"encoder.bias_hh_{layer}": second_bias,
        }
    return places
