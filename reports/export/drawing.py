"""Drawing on every core. Tear sheets are for worker processes alone, since quantstats restyles matplotlib."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

from ...core.processes import MOST_WORKERS, Processes, cores_of
from ...core.workspace import Pace, Place, Task, Workspace

Drawing = Callable[[], list[str]]  # writes its files, and returns any advice for the user

SHEETS_A_HELPER = 2  # which take as long as the page, the tables and the figures


@contextmanager
def getting_ready(jobs: int | None) -> Iterator[None]:
    """Meanwhile, the workers load quantstats."""
    processes = Processes(_helpers(jobs, SHEETS_A_HELPER))
    try:
        processes.preload(f"{__package__}.quantstats_page")
        yield
    finally:
        processes.stop_if_busy()


def _helpers(jobs: int | None, sheets: int) -> int:
    """A worker takes seconds to start, and this process has a core of its own."""
    cores = cores_of(jobs)
    return min(cores if sheets > SHEETS_A_HELPER * (cores - 1) else cores - 1, sheets, MOST_WORKERS)


def draw(
    sheets: Sequence[Drawing], figures: Sequence[Drawing], jobs: int | None, meanwhile: Callable[[], None]
) -> None:
    """Each figure goes to whoever comes free: a worker after the sheets, or this process after `meanwhile`."""
    helpers, advice = _helpers(jobs, len(sheets)), list[str]()
    workspace, sheets_left, figures_left = Workspace(helpers or 1), iter(sheets), iter(figures)

    def hand_on(pace: Pace) -> list[str]:
        lines = []
        for drawing in chain(sheets_left, figures_left):
            pace.reach(0)  # raises once the run is stopped
            lines += workspace.outcome_of(workspace.processes.submit(drawing))
        return lines

    def do_here(_: Pace) -> list[str]:
        meanwhile()
        return [line for drawing in figures_left for line in drawing()]

    tasks = [Task(hand_on, advice.extend)] * helpers + [Task(do_here, advice.extend, Place.HERE)]
    workspace.run(tasks, "drawing", len(tasks))
    for line in dict.fromkeys(advice):
        logging.getLogger("modewalk").warning(line)
