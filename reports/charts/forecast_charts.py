"""The forecasts beside what happened, at each horizon."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from ...core.texts import Text
from ...data_feeds import Bars, Forecasts
from ..evaluation.results import Result, Section
from ..evaluation.series import error_saved
from .chart import GREYS, LEAK, PALETTE, Chart, Line, Style

SHOWN_AT_FIRST = 5
INTERVAL = "#9dbbe8"


def result_line(result: Result, place: int, name: str, values: pd.Series, *, hidden: bool = False) -> Line:
    """A result has one colour in every chart, by its place. A leak is red."""
    style: Style = "dotted" if result.entry.is_yardstick else "line" if place < len(PALETTE) else "dashed"
    return Line(name, values, LEAK if result.is_tainted else PALETTE[place % len(PALETTE)], style, hidden)


def forecast_charts(section: Section, drawn: list[Result]) -> Iterator[Chart]:
    for horizon in section.horizons:
        models: dict[str, tuple[int, Result]] = {}
        for place, result in enumerate(drawn):
            if result.entry.horizon == horizon and not result.entry.forecasts.signs_only:
                models.setdefault(result.model, (place, result))
        if models:
            subject = "" if section.horizons == [1] else Text("name.days_ahead", days=horizon)
            yield from _at_horizon(section.bars, list(models.values()), subject)


def _at_horizon(bars: Bars, models: list[tuple[int, Result]], subject: str) -> list[Chart]:
    def each(values: Callable[[Forecasts], Any], shown: int) -> list[Line]:
        lines: list[Line] = []
        for place, result in models:
            forecasts = result.entry.forecasts
            series = forecasts.by_target(np.asarray(values(forecasts)))
            lines.append(result_line(result, place, result.shown_model, series, hidden=len(lines) >= shown))
        return lines

    lead, actual = models[0][1], Text("column.actual")
    days = lead.backtest.equity.index[lead.entry.horizon :]
    levels = [
        Line(actual, bars.traded["close"][days], GREYS[0]),
        *each(lambda forecasts: forecasts.column("forecast"), shown=len(models)),
        *_interval(lead.entry.forecasts),
    ]
    returns = [
        Line(actual, bars.frame["close"].pct_change(lead.entry.horizon)[days], GREYS[3]),
        *each(lambda forecasts: forecasts.predicted_return, shown=1),
    ]
    return [
        Chart("levels", subject, levels),
        Chart("returns", subject, returns, percent=True),
        Chart("error_saved", subject, each(error_saved, SHOWN_AT_FIRST), percent=True),
    ]


def _interval(forecasts: Forecasts) -> list[Line]:
    """A file's own may be of any level, so it is not called 90%."""
    rows, prefix = forecasts.frame, "own_" if forecasts.protocol == "external" else ""
    ends = [end for end in ("lower", "upper") if rows[end].notna().any()]
    return [
        Line(Text(f"column.{prefix}{end}"), forecasts.by_target(forecasts.column(end)), INTERVAL, "dotted")
        for end in ends
    ]
