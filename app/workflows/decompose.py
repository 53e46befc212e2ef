"""`decompose`: the components of the latest window, how unsettled their last values are, and a reason for K."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.texts import Language
from ...data_feeds import Bars, read_prices
from ...data_feeds.bars import Day
from ...forecasters import Schedule, rolling_decompose
from ...forecasters.decomposition import Decomposition
from ...forecasters.decomposition.chain import Chain
from ...forecasters.decomposition.entropy import sample_entropy
from ...forecasters.decomposition.registry import LONGEST_WINDOW, Stages, decomposition_of
from ...forecasters.decomposition.vmd import Vmd
from ...reports.charts.component_charts import component_charts
from ...reports.evaluation.components import Decomposed
from ...reports.export.chart_files import chart_drawings
from ...reports.export.drawing import draw
from ...reports.export.table_files import csv_text, write_tables
from ...reports.tables.component_tables import component_tables
from ...reports.tables.table import Table
from ..runs import folder as run_folder

DAYS_SHOWN = 60
DAYS_LATER = 20
MOST_MODES = 10  # for which centres are given, unless the method has more


@dataclass(frozen=True, eq=False)
class DecompositionReport:
    """`tables` has each component's measures and, for VMD, the `centres`. `save` writes them with the figures."""

    found: Decomposed = field(repr=False)
    lang: Language = "en"
    jobs: int | None = field(default=None, repr=False)

    @cached_property
    def table_views(self) -> list[Table]:
        return component_tables(self.found)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {table.key: table.frame(self.lang) for table in self.table_views}

    def save(self, folder: str | Path | None = None) -> Path:
        return run_folder.publish(self._write, folder, self.found.subject)

    def _write(self, folder: Path) -> None:
        drawings = chart_drawings(component_charts(self.found), folder / "figures", self.lang)
        draw([], drawings, self.jobs, meanwhile=partial(self._write_texts, folder))

    def _write_texts(self, folder: Path) -> None:
        (folder / "components.csv").write_text(csv_text(self.found.components.reset_index()), encoding="utf-8")
        if self.found.whole is not None:
            labelled = self.found.whole.reset_index().assign(protocol="whole-series")
            (folder / "whole_series.csv").write_text(csv_text(labelled), encoding="utf-8")
        write_tables(self.table_views, folder / "tables", self.lang)


def decompose(
    bars: Any,
    method: Any = "vmd",
    *,
    test_from: Day | None = None,
    test_days: int | None = None,
    whole: bool = False,
    seed: int = 0,
    lang: Language = "en",
    jobs: int | None = None,
) -> DecompositionReport:
    """Describe a decomposition of `bars`, such as `vmd:modes=5,window=128` or `ceemdan+vmd`.

    VMD's centre frequencies come from the days before the test, which is the last fifth unless `test_from` or
    `test_days` is given. `whole` also draws the whole sample at once, labelled as using future data.
    """
    bars = bars if isinstance(bars, Bars) else read_prices(bars)
    stages, keys = Stages.of(method)
    window = _window(keys.pop("window", None), bars)
    splitter = decomposition_of(stages, keys)
    if whole and len(bars) > LONGEST_WINDOW:
        raise InputError(f"A whole sample can have at most {LONGEST_WINDOW:,} days. Shorten it with --from.")

    def split(values: np.ndarray, length: int, how: Decomposition = splitter) -> np.ndarray:
        return rolling_decompose(values, how, length, length, seed=seed, jobs=jobs)

    def table(rows: np.ndarray, days: pd.DatetimeIndex) -> pd.DataFrame:
        return pd.DataFrame(rows, days, [f"component_{number}" for number in range(1, rows.shape[1] + 1)])

    count = min(DAYS_SHOWN + DAYS_LATER, len(bars) - window + 1)
    later = min(DAYS_LATER, count // 2, window - 1)
    every = split(bars.close[-(window + count - 1) :], window)
    first_test_day = Schedule.checked({"test_from": test_from, "test_days": test_days}, "decompose").first_target(bars)
    found = Decomposed(
        subject=f"{bars.name}, {method if isinstance(method, str) else stages.label}",
        components=table(every[-1].T, bars.days[-window:]),
        entropies=[sample_entropy(component) for component in every[-1]],
        as_known=table(every[:-later, :, -1], bars.days[-count:-later]),
        as_revised=table(every[later:, :, -1 - later], bars.days[-count:-later]),
        later=later,
        centres=_centres(splitter, bars.close[: max(first_test_day, 0)][-LONGEST_WINDOW:], split),
        whole=table(split(bars.close, len(bars))[0].T, bars.days) if whole else None,
    )
    return DecompositionReport(found, lang, jobs)


def _window(given: str | None, bars: Bars) -> int:
    """256 days by default, or what the bars allow."""
    given = given or str(max(min(256, len(bars) - DAYS_LATER - 2), 4))
    if not given.isdecimal() or not 4 <= int(given[:9]) <= len(bars) - 2:
        raise InputError(
            f"window={given} does not suit the {len(bars)} days of {bars.name}. Give 4 to {len(bars) - 2}, or more "
            "days."
        )
    return int(given)


def _centres(
    method: Decomposition, earlier: np.ndarray, split: Callable[[np.ndarray, int, Decomposition], np.ndarray]
) -> dict[int, list[float]]:
    """Of the last VMD in the method, on the series that it is given."""
    while isinstance(method, Chain) and not isinstance(method.second, Vmd):
        method = method.first
    vmd = method.second if isinstance(method, Chain) else method
    if not isinstance(vmd, Vmd):
        return {}
    if len(earlier) < 4:
        raise InputError("There are too few days before the test for VMD's centre frequencies. Start the test later.")
    series = split(earlier, len(earlier), method.first)[0, 0] if isinstance(method, Chain) else earlier
    counts = range(2, max(MOST_MODES, vmd.modes) + 1)
    return {modes: vmd.model_copy(update={"modes": modes}).centres(series).tolist() for modes in counts}
