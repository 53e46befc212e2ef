"""Walking a model file under the tracer, with the tables that it reads for itself perturbed after a cutoff."""

import pickle
import sys
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...core.workspace import Pace, Task, Workspace
from ...data_feeds import Bars
from ...forecasters import Model, Schedule, Walk, run_walks
from .leak_tracing.tracer import trace_directory
from .reruns import by_origin

TABLE_READERS = ("read_csv", "read_table", "read_excel", "read_parquet", "read_feather", "read_pickle", "read_json")
MIN_DATE_SHARE = 0.9  # of a column's cells, for it to date the rows
LEVEL_FACTOR, NOISE_SCALE = 10.0, 0.1  # of the perturbation, which passes the table's highest value


@dataclass(frozen=True)
class ModelRun:
    spec: str
    model_path: Path
    bars: Bars
    schedule: Schedule
    seed: int
    cutoff: pd.Timestamp | None  # None for the baseline


class _InlineWorkspace(Workspace):
    """Runs every task in the calling thread, where the tracer sees it in a repeatable order."""

    def submit[ResultT](self, task: Task[ResultT], pace: Pace) -> Future[ResultT]:
        future: Future[ResultT] = Future()
        future.set_result(task.work(pace))
        return future


def _find_dates(table: pd.DataFrame) -> pd.Index | None:
    for values in (table.index, *(pd.Index(column) for _, column in table.select_dtypes(exclude="float").items())):
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # that no format could be inferred
            dates = pd.to_datetime(values.astype(str), errors="coerce", utc=True).tz_localize(None)
        if dates.notna().mean() >= MIN_DATE_SHARE:
            return dates
    return None


def _read_perturbed(read_table: Callable[..., Any], cutoff: pd.Timestamp, *arguments: Any, **options: Any) -> Any:
    table = read_table(*arguments, **options)
    if not isinstance(table, pd.DataFrame) or (dates := _find_dates(table)) is None:
        return table
    factors = LEVEL_FACTOR * np.exp(np.random.default_rng(0).normal(0, NOISE_SCALE, len(table)))
    for name, column in table.select_dtypes("float").items():
        table[name] = column.mask(np.asarray(dates.normalize() > cutoff), column * factors)
    return table


def main(config_path: str, run_path: str, forecasts_path: str) -> None:
    run: ModelRun = pickle.loads(Path(run_path).read_bytes())
    if run.cutoff is not None:
        for name in TABLE_READERS:
            setattr(pd, name, partial(_read_perturbed, getattr(pd, name), run.cutoff))
    with trace_directory(config_path, run.model_path.parent):
        walk = Walk(Model(run.spec), run.bars, run.schedule, run.seed, intervals=False)
        by_origin(run_walks([walk], _InlineWorkspace())).to_pickle(forecasts_path)


if __name__ == "__main__":
    main(*sys.argv[1:])
