"""The modules of `tcn` and `transformer`."""

import torch
from torch import nn


def _silent_output(width: int) -> nn.Linear:
    """It starts at zero, so that a network that has learnt nothing is no-change."""
    output = nn.Linear(width, 1)
    nn.init.zeros_(output.weight)
    nn.init.zeros_(output.bias)
    return output


class _Block(nn.Module):
    """Two causal convolutions beside a shortcut."""

    def __init__(self, inputs: int, units: int, kernel: int, dilation: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for width in (inputs, units):
            padding, convolution = (
                nn.ZeroPad1d(((kernel - 1) * dilation, 0)),
                nn.Conv1d(width, units, kernel, dilation=dilation),
            )
            self.layers.extend([padding, convolution, nn.ReLU(), nn.Dropout(dropout)])
        self.shortcut = nn.Identity() if inputs == units else nn.Conv1d(inputs, units, 1)

    def forward(self, channels: torch.Tensor) -> torch.Tensor:
        return (self.layers(channels) + self.shortcut(channels)).relu()


class TemporalConvolutions(nn.Module):
    def __init__(self, lookback: int, inputs: int, units: int, kernel: int, dropout: float) -> None:
        super().__init__()
        self.blocks, dilation, seen = nn.Sequential(), 1, 1
        while seen < lookback or not self.blocks:
            self.blocks.append(_Block(units if self.blocks else inputs, units, kernel, dilation, dropout))
            seen, dilation = seen + 2 * (kernel - 1) * dilation, 2 * dilation
        self.output = _silent_output(units)

    def forward(self, sequences: torch.Tensor) -> torch.Tensor:
        return self.output(self.blocks(sequences.mT)[:, :, -1])


class SelfAttention(nn.Module):
    def __init__(self, lookback: int, inputs: int, width: int, heads: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.embedding = nn.Linear(inputs, width)
        self.positions = nn.Parameter(0.1 * torch.randn(lookback, width))
        self.layers = nn.Sequential(
            *(nn.TransformerEncoderLayer(width, heads, 2 * width, dropout, batch_first=True) for _ in range(layers))
        )
        self.output = _silent_output(width)

    def forward(self, sequences: torch.Tensor) -> torch.Tensor:
        return self.output(self.layers(self.embedding(sequences) + self.positions)[:, -1])
