"""Gradient steps by the kernels, with the branches shared out over threads."""

import math
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np

from ..stack import CONVOLUTION, Stack
from ..stepper import Lesson, Stepper
from .arrays import Layer, Scratch, Sizes, aligned, make_scratch, make_trace
from .passes import Net, Pass, run_steps

WORTH_A_THREAD = 8_000_000  # multiplications between two meetings of the threads


class CompiledStepper(Stepper):
    def __init__(self, stack: Stack, start: np.ndarray, lesson: Lesson) -> None:
        self.stack, self.lesson, self.branches = stack, lesson, stack.branches
        encoder = stack.encoder
        self.inputs, self.targets = (
            np.array(table, dtype=np.float32, order="C") for table in (encoder.by_step(lesson.inputs), lesson.targets)
        )
        sizes = Sizes(
            cell=encoder.cell,
            directions=encoder.directions,
            steps=self.inputs.shape[2],
            inputs=self.inputs.shape[3],
            units=encoder.units,
            features=encoder.features,
            attention=stack.attention,
            lanes=lesson.batch,
            spares_first_step=encoder.cell != CONVOLUTION
            and encoder.steps > 1
            and encoder.units >= 8 * (encoder.inputs + 1),
        )
        cells, dense = map(Layer.starting_at, stack.parts(start))
        self.net = Net(sizes, cells, dense, make_trace(stack, sizes))
        self.scratches: list[Scratch] = []
        self.updates = 0

    def learn(self, order: np.ndarray, threads: int) -> None:
        self.updates += len(self._pass(order, threads, learns=True))

    def outputs(self, rows: np.ndarray, threads: int = 1) -> np.ndarray:
        by_step = self._pass(rows[None], threads, learns=False)
        return by_step.transpose(1, 0, 2).reshape(self.branches, -1)[:, : len(rows)]

    def weights(self) -> np.ndarray:
        return np.hstack([layer.weights.reshape(self.branches, -1) for layer in (self.net.cells, self.net.dense)])

    def _pass(self, order: np.ndarray, threads: int, *, learns: bool) -> np.ndarray:
        n, objective = self.net.n, self.lesson.objective
        steps = math.ceil(order.shape[1] / n.lanes)
        outputs, order = aligned(steps, self.branches, n.lanes), np.ascontiguousarray(order, dtype=np.int64)
        work = Pass(self.inputs, self.targets, objective, order, outputs, learns, self.updates)
        meets_each_step = objective.summed and learns
        between_meetings = self.stack.size * n.steps * n.lanes * (1 if meets_each_step else steps)
        threads = max(1, min(threads, self.branches, between_meetings // WORTH_A_THREAD))
        while len(self.scratches) < threads:
            self.scratches.append(make_scratch(self.stack, n))
        stride = 1 if meets_each_step and threads > 1 else steps + 1
        meeting = Barrier(threads)

        def work_on(share: int) -> None:
            own = self.branches * share // threads, self.branches * (share + 1) // threads
            try:
                for step in range(0, steps + 1, stride):
                    run_steps(self.net, work, self.scratches[share], own, (step, step + stride))
                    meeting.wait()
            except BaseException:
                meeting.abort()
                raise

        with ThreadPoolExecutor(threads) as helpers:
            others = helpers.map(work_on, range(1, threads))
            work_on(0)
            list(others)
        return outputs
