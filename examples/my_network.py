"""Your own network as a file: modewalk run --prices FILE --model examples/my_network.py:decomposition=vmd,width=8"""

import torch
from torch import nn


class Network(nn.Module):
    def __init__(self, inputs: int, width: int, dropout: float) -> None:
        super().__init__()
        self.encoder = nn.GRU(inputs, width, batch_first=True)
        self.output = nn.Sequential(nn.Dropout(dropout), nn.Linear(width, 1))

    def forward(self, days: torch.Tensor) -> torch.Tensor:
        """From (batch, lookback, inputs) to one number a row."""
        return self.output(self.encoder(days)[0][:, -1])


def build(lookback: int, inputs: int, width: int = 16, dropout: float = 0.1) -> nn.Module:
    return Network(inputs, width, dropout)
