"""What the page draws in the browser: every result's charts and orders, packed small."""

import base64
import gzip
import json
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ...core.texts import Language, say, translated
from ...data_feeds.bars import with_nulls
from ..charts.chart import Chart, HeatMap, Line
from ..charts.result_charts import charts_of, compared, equity_chart, instrument_charts, run_charts
from ..evaluation.findings import Findings
from ..evaluation.results import Result
from ..tables.rows import ORDER_FORMATS, order_columns

MOST_DAYS = 76_000  # of all results together, past which the charts show every second day, or fewer
MOST_ORDERS, FEWEST_ORDERS = 60_000, 200  # in all, and for each result


def day_step(findings: Findings) -> int:
    return math.ceil(sum(len(result.backtest.equity) for result in findings.results) / MOST_DAYS)


def page_data(findings: Findings, lang: Language) -> str:
    """JSON, compressed and in base 64. The results are in the order of `findings.ranked`."""
    packer, results = _Packer(lang, day_step(findings)), []
    of_run, of_instrument = packer.keyed(run_charts(findings)), {}
    for section in findings.sections:
        drawn, charts = compared(section, findings), instrument_charts(section, findings)
        if sum(not one.entry.is_yardstick for one in drawn) > 1:
            charts.append(equity_chart(drawn, section, "together"))
        of_instrument[section.bars.name] = packer.keyed(charts)
    for result in findings.ranked:
        own = packer.keyed(charts_of([result], findings.section_of(result), findings))
        orders = _orders(result, findings, max(MOST_ORDERS // len(findings.results), FEWEST_ORDERS), lang)
        results.append({"charts": of_run | of_instrument[result.instrument] | own, **orders})
    data = {"results": results, "charts": packer.charts, "arrays": list(packer.arrays)}
    return base64.b64encode(gzip.compress(json.dumps(data, ensure_ascii=False).encode(), 3, mtime=0)).decode()


def _orders(result: Result, findings: Findings, most: int, lang: Language) -> dict[str, Any]:
    """The newest first, each as its kind and then its cells."""
    every = result.backtest.orders
    orders = every.iloc[: -most - 1 : -1]
    statuses = orders["reason"].where(orders["reason"] != "", orders["status"])
    words = {key: say(f"order.{key}", lang) for key in {*statuses, "buy", "sell"}}
    cells = {name: orders[name].to_numpy("datetime64[D]").astype(str).tolist() for name in ("decided", "day")}
    cells |= {"side": [words[side] for side in orders["side"]], "status": [words[status] for status in statuses]}
    cells |= {name: list(map(form.show, orders[name].tolist())) for name, form in ORDER_FORMATS.items()}
    cells["code"] = list(orders.get("instrument", ()))
    kinds = (orders["side"] + " " + orders["status"]).tolist() if len(orders) else []
    cut = say("page.newest_orders", lang, shown=most, count=len(every)) if len(every) > most else ""
    return {"orders": list(zip(kinds, *(cells[name] for name in order_columns(findings)), strict=True)), "cut": cut}


@dataclass
class _Packer:
    """Each distinct array is kept once, as a benchmark's is in every chart."""

    lang: Language
    step: int
    charts: list[dict[str, Any]] = field(default_factory=list)
    arrays: dict[str, int] = field(default_factory=dict)

    def keyed(self, charts: list[Chart]) -> dict[str, int]:
        places = {chart.key: place for place, chart in enumerate(charts, len(self.charts))}
        self.charts += map(self._chart, charts)
        return places

    def _chart(self, chart: Chart) -> dict[str, Any]:
        if chart.heat_map:
            return {"title": chart.title(self.lang), "grid": _grid(chart.heat_map)}
        return {
            "title": chart.title(self.lang),
            "lines": [self._line(line, chart) for line in chart.lines],
            "percent": chart.percent,
            "log": chart.logarithmic,
            "panels": chart.panels,
            "xTitle": translated(chart.x_title, self.lang),
        }

    def _line(self, line: Line, chart: Chart) -> dict[str, Any]:
        values = line.values if chart.x_title else self._thinned(line.values, keeps_lows=chart.key == "drawdown")
        x = values.index.to_numpy() if chart.x_title else values.index.to_numpy("datetime64[D]")
        return {
            "name": translated(line.name, self.lang),
            "x": self._array(x, "<i4"),
            "y": self._array(values.to_numpy(), "<f4"),
            **{key: getattr(line, key) for key in ("colour", "style", "hidden", "panel")},
        }

    def _thinned(self, values: pd.Series, *, keeps_lows: bool) -> pd.Series:
        if self.step == 1 or len(values) < 100 * self.step:
            return values
        values = values.rolling(self.step, 1).min() if keeps_lows else values
        return values.iloc[np.unique(np.append(np.arange(0, len(values), self.step), len(values) - 1))]

    def _array(self, values: np.ndarray, kind: str) -> int:
        return self.arrays.setdefault(base64.b64encode(values.astype(kind).tobytes()).decode(), len(self.arrays))


def _grid(grid: HeatMap) -> dict[str, Any]:
    return {
        "x": grid.x,
        "y": grid.y,
        "z": [with_nulls(row) for row in grid.values],
        "centre": grid.centre,
        "reversed": grid.is_higher_better,
        "chosen": grid.chosen,
        "xTitle": grid.x_title,
        "yTitle": grid.y_title,
    }
