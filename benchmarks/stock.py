"""The stock stack that the benchmarks measure against: plain `torch.nn` modules in a plain loop."""

import numpy as np
import torch
from torch import nn


class Branch(nn.Module):
    def __init__(self, cell: type[nn.RNNBase], units: int, *, both_ways: bool, attention: bool) -> None:
        super().__init__()
        width = units * (1 + both_ways)
        self.cell = cell(1, units, batch_first=True, bidirectional=both_ways)
        self.attention = nn.Linear(width, width) if attention else None
        self.output = nn.Linear(width, 1)

    def forward(self, sequences: torch.Tensor) -> torch.Tensor:
        _, state = self.cell(sequences)
        features = torch.cat(list(state[0] if isinstance(state, tuple) else state), 1)
        if self.attention:
            features = features * self.attention(features).softmax(1)
        return self.output(features)[:, 0]


class VmdBiLstmAtt(nn.Module):
    def __init__(self, branches: int, units: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(Branch(nn.LSTM, units, both_ways=True, attention=True) for _ in range(branches))

    def forward(self, sequences: torch.Tensor) -> torch.Tensor:
        return sum(branch(sequences[:, k]) for k, branch in enumerate(self.branches))


def train(model: nn.Module, inputs: np.ndarray, targets: np.ndarray, epochs: int, batch: int) -> nn.Module:
    sequences, wanted = torch.tensor(inputs, dtype=torch.float32), torch.tensor(targets, dtype=torch.float32)
    optimiser = torch.optim.Adam(model.parameters(), 1e-3, fused=True)
    for _ in range(epochs):
        for rows in torch.randperm(len(sequences)).split(batch):
            optimiser.zero_grad()
            nn.functional.huber_loss(model(sequences[rows]), wanted[rows]).backward()
            optimiser.step()
    return model
