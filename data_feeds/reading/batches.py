"""Reading many instruments on every core."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from ...core.workspace import Place, Task, Workspace, unpaced
from ..bars import Bars

PER_TASK = 25
WORTH_SHARING = 100  # instruments; fewer take no longer than starting the workers

Reader = Callable[[], Bars]  # with an absolute path, as a worker may have started in another folder


def read_each(readers: Iterator[Reader], count: int, workspace: Workspace) -> list[Bars]:
    """On this machine, since a cluster's lack its files."""
    here, read = Workspace(workspace.jobs, progress=workspace.progress), dict[int, list[Bars]]()
    place = Place.PROCESS if count >= WORTH_SHARING and here.cores > 1 else Place.HERE
    starts = range(0, count, PER_TASK)
    tasks = (
        Task(unpaced(partial(_each, list(islice(readers, PER_TASK)))), partial(read.__setitem__, start), place)
        for start in starts
    )
    here.run(tasks, "reading", len(starts))
    return [bars for start in starts for bars in read[start]]


def _each(readers: list[Reader]) -> list[Bars]:
    return [read() for read in readers]
