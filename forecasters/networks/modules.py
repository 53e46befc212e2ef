"""Gradient steps by torch, for any modules on any device. It runs in worker processes, on one thread each."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import nn
from torch.optim.adam import adam

from ...core.errors import InputError
from .stepper import Lesson, Objective, Stepper

ROWS_AT_ONCE = 1024
TRIAL_ROWS = 11  # unlike any usual lookback or width, so that swapped axes show


def require_device(device: str) -> None:
    kind, _, number = device.partition(":")
    if kind != "cuda" or not (number or "0").isdecimal():
        raise InputError(f"--device {device} is not known. Use cpu, cuda or cuda:N.")
    if int(number or 0) >= torch.cuda.device_count():
        raise InputError(
            f"--device {device}: this torch sees no such GPU. Install torch's CUDA build, or use --device cpu."
        )


class _Adam:
    """torch's, through its function. Its class would load the compiler, which takes longer than a small fit."""

    def __init__(self, parameters: list[torch.Tensor], objective: Objective) -> None:
        self.parameters, self.objective = parameters, objective
        self.means, self.squares = ([torch.zeros_like(one) for one in parameters] for _ in range(2))
        self.steps = [torch.zeros((), device=one.device) for one in parameters]

    def descend(self, loss: torch.Tensor) -> None:
        for parameter in self.parameters:
            parameter.grad = None
        loss.backward()
        used = [place for place, parameter in enumerate(self.parameters) if parameter.grad is not None]
        parameters, means, squares, steps = (
            [every[place] for place in used] for every in (self.parameters, self.means, self.squares, self.steps)
        )
        with torch.no_grad():
            adam(
                parameters,
                [parameter.grad for parameter in parameters],
                means,
                squares,
                [],
                steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.objective.rate,
                weight_decay=self.objective.l2,
                eps=1e-8,
                maximize=False,
            )


class ModuleStepper(Stepper):
    """Each branch is a module from (batch, steps, inputs) to one number a row."""

    def __init__(self, modules: Sequence[nn.Module], lesson: Lesson, device: str) -> None:
        self.modules, self.lesson, self.branches = nn.ModuleList(modules).to(device), lesson, len(modules)
        self.device = device
        self.inputs, self.targets = (
            torch.tensor(table, dtype=torch.float32, device=device) for table in (lesson.inputs, lesson.targets)
        )

    @cached_property
    def adam(self) -> _Adam:
        return _Adam([one for one in self.modules.parameters() if one.requires_grad], self.lesson.objective)

    def learn(self, order: np.ndarray, threads: int) -> None:
        objective = self.lesson.objective
        self.modules.train()
        for rows in torch.tensor(order, device=self.device).split(self.lesson.batch, 1):
            outputs = self._forward(rows)
            wanted = torch.stack([self._of_branch(self.targets, rows, branch) for branch in range(self.branches)])
            if objective.summed:
                outputs, wanted = outputs.sum(0), wanted[0]
            loss = nn.functional.huber_loss(outputs, wanted, reduction="sum", delta=objective.huber)
            self.adam.descend(2 * loss / rows.shape[1])

    def outputs(self, rows: np.ndarray, threads: int = 1) -> np.ndarray:
        return self._outputs(rows, ROWS_AT_ONCE)

    def predictions(self) -> np.ndarray:
        return self._outputs(np.arange(len(self.inputs)), 1)  # torch's last bits depend on the size of the batch

    def weights(self) -> np.ndarray:
        rows = [torch.cat([part.flatten().float() for part in module.state_dict().values()]) for module in self.modules]
        return np.asarray(torch.stack(rows).cpu())

    def load(self, weights: np.ndarray) -> None:
        """The reverse of `weights`."""
        for module, row in zip(self.modules, torch.tensor(weights), strict=True):
            parts = module.state_dict().values()
            for part, values in zip(parts, row.split([part.numel() for part in parts]), strict=True):
                part.copy_(values.view(part.shape))

    def _outputs(self, rows: np.ndarray, at_once: int) -> np.ndarray:
        self.modules.eval()
        with torch.no_grad():
            blocks = torch.tensor(rows[None], device=self.device).split(at_once, 1)
            return np.asarray(torch.cat([self._forward(block) for block in blocks], 1).cpu())

    def _forward(self, rows: torch.Tensor) -> torch.Tensor:
        return torch.stack(
            [module(self._of_branch(self.inputs, rows, branch)).flatten() for branch, module in enumerate(self.modules)]
        )

    @staticmethod
    def _of_branch(table: torch.Tensor, rows: torch.Tensor, branch: int) -> torch.Tensor:
        return table[rows[branch % len(rows)], branch % table.shape[1]]


class OneModule(ModuleStepper):
    """A module that nobody has checked yet."""

    def __init__(self, module: nn.Module, lesson: Lesson, device: str, name: str) -> None:
        super().__init__([module], lesson, device)
        shape = (TRIAL_ROWS, *lesson.inputs.shape[2:])
        wanted = f"{name} must take (batch, lookback, inputs), here {shape}, and give (batch,) or (batch, 1)"
        try:
            with torch.no_grad():
                output = module.eval()(torch.zeros(shape, device=device))
        except (RuntimeError, ValueError, IndexError, AssertionError) as error:
            raise InputError(f"{wanted}. It failed: {str(error).splitlines()[0]}") from error
        if not isinstance(output, torch.Tensor):
            raise InputError(f"{wanted}. It gave a {type(output).__name__}: return the one tensor.")
        if tuple(output.shape) not in ((TRIAL_ROWS,), (TRIAL_ROWS, 1)):
            raise InputError(f"{wanted}. It gave {tuple(output.shape)}: end in the last step and a Linear(…, 1).")
        if not any(parameter.requires_grad for parameter in module.parameters()):
            raise InputError(f"{name} has no parameters to train. Keep its layers as attributes, or in a ModuleList.")

    def learn(self, order: np.ndarray, threads: int) -> None:
        ends_alone = self.lesson.batch > 1 and order.shape[1] % self.lesson.batch == 1
        super().learn(order[:, :-1] if ends_alone else order, threads)  # batch normalisation cannot learn from one row
