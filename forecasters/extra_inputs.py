"""What a model reads beside its window, as it stands on each day: indicators, named columns and a user's function."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pydantic import InstanceOf

from ..core.cache import content_key
from ..core.errors import InputError, unknown
from ..core.packing import Packed
from ..core.user_code import blamed_on
from ..core.workspace import Place, Task, Workspace, unpaced
from ..data_feeds import Bars
from ..data_feeds.bars import OWN_COLUMNS, iso
from .code_version import code_version
from .forecaster import Learner
from .indicators import characteristics, technical_indicators
from .seeding import seeded

PRICE_WORDS = ("close", "all")
BUILT_IN_WORDS = (*PRICE_WORDS, "technical")
DAYS_PER_TASK = 250


class ReadsExtras(Learner):
    inputs: str = "close"  # `close`, `all`, `technical`, and names of columns or drivers, joined by +
    features: InstanceOf[Packed] | None = None

    @property
    def input_words(self) -> list[str]:
        return [word.strip() for word in self.inputs.split("+")]

    def named_extras(self, bars: Bars) -> pd.DataFrame:
        """By day. It refuses a name that the bars lack."""
        names: list[str] = []
        columns: list[np.ndarray] = []
        for word in self.input_words:
            found = {}
            if word == "technical":
                found = technical_indicators(bars) | (characteristics(bars) if self.pooled else {})
            elif word not in PRICE_WORDS:
                found = _column_named(word, bars)
            names += found
            columns += found.values()
        return pd.DataFrame(np.reshape(columns, (len(names), len(bars))).T, bars.days, names)

    def list_input_columns(self, bars: Bars) -> list[str]:
        names = [name for word in self.input_words if word not in BUILT_IN_WORDS for name in _column_named(word, bars)]
        if self.features:  # which is given every column, and reads those that its code names
            names += [name for name in bars.extras if self.features.contains_string(name)]
        return [*super().list_input_columns(bars), *(name for name in names if name not in OWN_COLUMNS)]

    def extras(self, bars: Bars, first_row: int, workspace: Workspace) -> pd.DataFrame:
        """With the user's features from `first_row` on. A gap takes the value before it."""
        table = self.named_extras(bars)
        if self.features:
            table = pd.concat([table, _own_features(self.features, bars.join_extras(), first_row, workspace)], axis=1)
        return table.where(np.isfinite(table)).ffill()


def _column_named(word: str, bars: Bars) -> dict[str, np.ndarray]:
    offered = bars.join_extras().drop(columns=list(bars.traded))
    by_name = {name.lower(): name for name in offered} | {name: name for name in offered}
    if not (name := by_name.get(word) or by_name.get(word.lower())):
        raise unknown(f"input of {bars.name}", word, [*BUILT_IN_WORDS, *offered])
    return {name: offered[name].to_numpy(np.float64)}


def _own_features(function: Packed, frame: pd.DataFrame, first_row: int, workspace: Workspace) -> pd.DataFrame:
    """The function is called for each day with the history that ends on it, so it has nothing later to read."""
    found: dict[int, np.ndarray] = {}
    tasks = []

    def keep(start: int, key: str, values: np.ndarray) -> None:
        found[start] = values
        workspace.store.put("windows", key, {"values": values})

    for start in range(first_row, len(frame), DAYS_PER_TASK):
        known = frame.iloc[: start + DAYS_PER_TASK]
        key = content_key(
            code_version(), function, start, list(known), known.index.to_numpy(), known.to_numpy(np.float64)
        )
        if stored := workspace.store.get("windows", key):
            found[start] = stored["values"]
        else:
            work = unpaced(partial(_each_day, function, known, start))
            tasks.append(Task(work, partial(keep, start, key), Place.PROCESS))
    workspace.run(tasks, "features", len(tasks))
    values = _alike([row for start in sorted(found) for row in found[start]], function.name)
    names = [f"feature_{number}" for number in range(1, values.shape[1] + 1)]
    return pd.DataFrame(values, frame.index[first_row:], names).reindex(frame.index)


def _each_day(function: Packed, frame: pd.DataFrame, start: int) -> np.ndarray:
    features, rows = function.unpacked(), []
    with seeded(start):
        for row in range(start, len(frame)):
            with blamed_on(f"{function.name} on {iso(frame.index[row])}"):
                rows.append(_latest(features(frame.iloc[: row + 1].copy())))
    return _alike(rows, function.name)


def _latest(answer: Any) -> np.ndarray:
    """Today's numbers, from numbers, or from series or a table by day."""
    if isinstance(answer, pd.DataFrame | pd.Series) and isinstance(answer.index, pd.DatetimeIndex):
        answer = answer.iloc[-1]
    elif isinstance(answer, dict | list | tuple):
        return np.concatenate([_latest(one) for one in (answer.values() if isinstance(answer, dict) else answer)])
    return np.asarray(answer, dtype=np.float64).ravel()


def _alike(rows: list[np.ndarray], name: str) -> np.ndarray:
    if len({len(row) for row in rows}) > 1:
        raise InputError(
            f"{name} must give as many numbers on one day as on another. Return the last day's values alone."
        )
    return np.array(rows)
