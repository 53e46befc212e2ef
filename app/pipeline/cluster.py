"""Running the same tasks on a Dask cluster."""

import time
from concurrent.futures import CancelledError, Executor, Future
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ... import core, data_feeds, forecasters, reports, strategies
from ...core.errors import InputError, WorkerError
from ...core.fingerprint import versions_of
from ...core.workspace import Outcome, Pace, Task, Workspace
from ...forecasters import code_version

LIBRARIES = (*code_version.LIBRARIES, "pandas", "backtrader", "empyrical-reloaded", "arch")
CONNECT_SECONDS = 10
WAIT_FOR_WORKERS_SECONDS = 60
RESUME = "Finished fits are in the cache, so the same command resumes."


def _versions() -> dict[str, str]:
    """Of all that a fit, a backtest or a verdict depends on."""
    return versions_of((core, data_feeds, forecasters, strategies, reports), LIBRARIES)


@dataclass
class ClusterWorkspace(Workspace):
    address: str = ""

    def __post_init__(self) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError('--cluster needs Dask. In the project folder, run: pip install ".[cluster]"') from None
        try:
            self.client: Any = Client(self.address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {self.address} ({error}). Start one with `dask scheduler`."
            ) from None
        self.last_seen = time.monotonic()
        if fault := self._fault():
            self.close()
            raise InputError(
                f"The cluster at {self.address} needs workers with the same modewalk and libraries as here: {fault}."
            )

    def _fault(self) -> str:
        try:
            self.client.wait_for_workers(1, timeout=WAIT_FOR_WORKERS_SECONDS)
            workers = self.client.run(_versions)
        except TimeoutError:
            return f"none joined in {WAIT_FOR_WORKERS_SECONDS} seconds"
        except ImportError as error:
            return f"one lacks a package ({error})"
        ours = _versions()
        for worker, there in workers.items():
            differences = [
                f"{name} is {there.get(name)} there and {here} here"
                for name, here in ours.items()
                if there.get(name) != here
            ]
            if differences:
                return f"{worker} differs, as {', and '.join(differences)}"
        return ""

    @property
    def cores(self) -> int:
        """Twice the workers' threads, so that each has its next task on hand."""
        return max(2, 2 * sum(self.client.nthreads().values()))

    @cached_property
    def executor(self) -> Executor:
        executor: Executor = self.client.get_executor(pure=False)
        return executor

    def submit(self, task: Task[Outcome], pace: Pace) -> Future[Outcome]:
        return self.executor.submit(task.work, pace)

    def check_alive(self) -> None:
        """Dask gives a dead worker's tasks to the others, but with none left it would wait for ever."""
        now = time.monotonic()
        if self.client.status != "running":
            raise WorkerError(f"The scheduler at {self.address} went away. {RESUME}")
        if now - self.last_seen > 2 and self.client.nthreads():
            self.last_seen = now
        if now - self.last_seen > WAIT_FOR_WORKERS_SECONDS:
            raise WorkerError(f"The cluster at {self.address} has lost all its workers. {RESUME}")

    def outcome_of(self, future: Future[Outcome]) -> Outcome:
        from distributed import KilledWorker

        try:
            return future.result()
        except (KilledWorker, CancelledError, OSError) as error:
            raise WorkerError(f"The cluster could not finish a task ({type(error).__name__}). {RESUME}") from None

    def close(self) -> None:
        super().close()
        self.client.close()
