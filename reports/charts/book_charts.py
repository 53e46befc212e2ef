"""The charts of a universe: the lead over its members, how the scores ranked them, and what was held."""

from collections.abc import Iterator

import pandas as pd

from ...core.texts import Text
from ..evaluation.results import Result, Section
from .chart import GREYS, PALETTE, Chart, Line
from .forecast_charts import SHOWN_AT_FIRST, result_line

COLOURS = (*PALETTE, *GREYS)
MOST_NAMED = len(COLOURS)  # instruments, past which only their number is drawn


def book_charts(section: Section, drawn: list[Result]) -> Iterator[Chart]:
    held, leads, ics, decays = section.benchmarks[0].equity, [], dict[tuple[str, int], Line](), []
    for place, result in enumerate(drawn):
        hidden, key = place >= SHOWN_AT_FIRST, (result.model, result.entry.horizon)
        leads.append(result_line(result, place, result.shown_name, result.backtest.equity / held - 1, hidden=hidden))
        if result.ranking and result.entry.ranked_days and key not in ics:
            name = (
                Text("name.ahead", name=result.shown_model, days=key[1]) if section.horizons[1:] else result.shown_model
            )
            ics[key] = result_line(result, place, name, result.entry.ranked_days.daily.cumsum(), hidden=hidden)
            decays.append(result_line(result, place, name, _numbered(result.ranking.decay), hidden=hidden))
    yield Chart("lead", lines=leads, percent=True)
    yield Chart("daily_ic", lines=[line for line in ics.values() if len(line.values)])
    yield Chart("decay", lines=decays, x_title=Text("name.days_after_fill"))
    if (ranking := drawn[0].ranking) and any(ranking.quintiles):
        bars = Line(Text("name.over_members"), _numbered(ranking.quintiles), PALETTE[0], "bars")
        yield Chart("quintiles", drawn[0].shown_model, [bars], percent=True, x_title=Text("name.fifths"))
    yield _holdings(drawn[0])


def _numbered(values: list[float | None]) -> pd.Series:
    return pd.Series(values, range(1, len(values) + 1), dtype=float)


def _holdings(result: Result) -> Chart:
    weights = result.backtest.weights
    weights = weights.loc[:, weights.any()]
    if weights.shape[1] <= MOST_NAMED:
        lines = [Line(code, weights[code], COLOURS[place], "stacked") for place, code in enumerate(weights)]
        return Chart("holdings", result.shown_name, lines, percent=True)
    frame = result.backtest.frame.iloc[1:]
    lines = [
        Line(Text("name.names_held"), frame["names"], PALETTE[0]),
        Line(Text("name.invested"), 100 * frame["invested"], GREYS[0], panel=1),
        Line(Text("name.largest"), 100 * weights.max(axis=1).iloc[1:], PALETTE[1], panel=2),
    ]
    return Chart("holdings", result.shown_name, lines)
