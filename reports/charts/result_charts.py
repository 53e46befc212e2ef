"""The charts of a report."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...core.texts import Text
from ...data_feeds.bars import day_index
from ...data_feeds.forecasts import NO_CHANGE
from ..evaluation.details import Tuning
from ..evaluation.findings import Findings
from ..evaluation.performance import year_of
from ..evaluation.results import Result, Section
from ..evaluation.series import SHARPE_DAYS, drawdown, rolling_sharpe
from .book_charts import book_charts
from .chart import GAIN, GREYS, LEAK, PALETTE, Chart, HeatMap, Line
from .component_charts import components_chart
from .forecast_charts import SHOWN_AT_FIRST, forecast_charts, result_line

MOST_INSTRUMENTS = 6
MOST_RESULTS = 14


def result_charts(findings: Findings) -> list[Chart]:
    """For print: those of the run, and of its best instruments with their results together."""
    charts = run_charts(findings)
    for section in list(dict.fromkeys(map(findings.section_of, findings.from_the_lead)))[:MOST_INSTRUMENTS]:
        name = section.bars.name
        made = [*charts_of(compared(section, findings), section, findings), *instrument_charts(section, findings)]
        if len(findings.sections) > 1:
            made = [
                replace(chart, subject=Text("name.joined", one=name, other=chart.subject) if chart.subject else name)
                for chart in made
            ]
        charts += made
    return charts


def run_charts(findings: Findings) -> list[Chart]:
    charts = [_heat_map(tuning)] if (tuning := findings.details.tuning) else []
    if findings.portfolios:
        *own, held = findings.portfolios.values()
        lines = [
            Line(one.shown_name, one.equity, LEAK if one.verdict == "suspected-leak" else PALETTE[place % len(PALETTE)])
            for place, one in enumerate(own[:MOST_RESULTS])
        ]
        charts.append(Chart("portfolio", lines=[*lines, Line(held.shown_name, held.equity, GREYS[0])]))
    return charts


def instrument_charts(section: Section, findings: Findings) -> list[Chart]:
    last = findings.details.decompositions.get(section.bars.name)
    return (
        [components_chart(pd.DataFrame(np.transpose(last.components), day_index(last.days)), last.model)]
        if last
        else []
    )


def compared(section: Section, findings: Findings) -> list[Result]:
    """The results that are drawn together, the best first."""
    own = [
        one for one in findings.from_the_lead if one.instrument == section.bars.name and not one.entry.is_whole_series
    ]
    own.sort(key=lambda one: one.entry.is_yardstick)
    return [one for one in own if one is own[0] or one.entry.forecasts.spec != NO_CHANGE]


def equity_chart(drawn: list[Result], section: Section, key: str = "equity") -> Chart:
    lines = [
        result_line(result, place, result.shown_name, result.backtest.equity, hidden=place >= SHOWN_AT_FIRST)
        for place, result in enumerate(drawn[:MOST_RESULTS])
    ]
    return _equity_chart(key, lines + _held_lines(section))


def _held_lines(section: Section) -> list[Line]:
    return [
        Line(curve.name, curve.equity, GREYS[k % len(GREYS)], "dashed" if k else "line")
        for k, curve in enumerate(section.benchmarks)
    ]


def charts_of(drawn: list[Result], section: Section, findings: Findings) -> list[Chart]:
    """Of those results on their instrument. A chart that has room for one shows the first."""
    lead, equity = drawn[0], equity_chart(drawn, section)
    charts = [
        *_leak_chart(lead, section, findings),
        equity,
        Chart("drawdown", lines=[replace(line, values=drawdown(line.values)) for line in equity.lines], percent=True),
    ]
    if section.is_book:
        charts += book_charts(section, drawn[:MOST_RESULTS])
    else:
        charts += [_trades_chart(lead), *forecast_charts(section, drawn), *_foresight_chart(drawn)]
    if len(lead.backtest.equity) > SHARPE_DAYS + 5 and lead.investment.sharpe is not None:
        ratios = [replace(line, values=rolling_sharpe(line.values, *year_of(lead.backtest))) for line in equity.lines]
        charts.append(Chart("rolling_sharpe", lines=ratios))
    return [chart for chart in charts if chart.lines]


def _trades_chart(result: Result) -> Chart:
    fills, close = result.backtest.fills, result.backtest.bars.traded["close"]
    prices, is_purchase = pd.Series(fills["price"].to_numpy(), fills["day"]), fills["side"].to_numpy() == "buy"
    lines = [
        Line(Text("column.price"), close.reindex(result.backtest.equity.index), GREYS[1]),
        Line(Text("order.buy"), prices[is_purchase], GAIN, "buy"),
        Line(Text("order.sell"), prices[~is_purchase], LEAK, "sell"),
    ]
    return Chart("trades", result.shown_name, lines)


def _equity_chart(key: str, lines: list[Line], subject: str = "") -> Chart:
    shown = [line.values for line in lines if not line.hidden]
    return Chart(key, subject, lines, logarithmic=bool(max(map(np.max, shown)) > 8 * min(map(np.min, shown))))


def _foresight_chart(drawn: list[Result]) -> list[Chart]:
    """The evidence on the first suspected leak, or else on the first model."""
    results = [result for result in drawn if result.entry.is_trial and result.uses_forecasts]
    result = next((result for result in results if result.leak), results[0] if results else None)
    if not result or not result.lead_profile:
        return []
    calls, news, reach = result.lead_profile
    luck = pd.Series(reach, calls.index)
    lines = [
        Line(Text("name.forecast_return"), calls, LEAK if result.leak else PALETTE[0], "bars"),
        Line(Text("name.news"), news, GREYS[0]),
        Line(Text("name.luck_upper"), luck, GREYS[1], "dashed"),
        Line(Text("name.luck_lower"), -luck, GREYS[1], "dashed"),
    ]
    return [Chart("foresight", result.shown_model, lines, x_title=Text("name.days_after"))]


def _leak_chart(result: Result, section: Section, findings: Findings) -> list[Chart]:
    """Of the result's own model if that has a whole-series form, or else of the first that has."""
    every = findings.details.replication.forms if findings.details.replication else {}
    leaking = [(model, forms) for model, forms in every.items() if "whole_series" in forms]
    if not leaking:
        return []
    model, forms = max(leaking, key=lambda pair: result.model in pair[1].values())
    equity = {label: one.backtest.equity for label, one in section.by_model(result.entry.horizon).items()}
    colours = {"whole_series": LEAK, "same_form": PALETTE[1], "default": PALETTE[0]}
    return [
        _equity_chart(
            "leak",
            [Line(Text(f"form.{form}"), equity[label], colours[form]) for form, label in forms.items()]
            + _held_lines(section),
            model,
        )
    ]


def _heat_map(tuning: Tuning) -> Chart:
    """The first two keys of the grid. Where there are more, a cell shows the best over the rest."""
    y_key, x_key = ["", *tuning.grid][:2] if len(tuning.grid) == 1 else list(tuning.grid)[:2]
    y, x = tuning.grid.get(y_key, [""]), tuning.grid[x_key]
    values, is_ratio = np.full((len(y), len(x)), np.nan), tuning.measure == "rmse_ratio"
    for setting in tuning.settings:
        cell = y.index(setting.values.get(y_key, "")), x.index(setting.values[x_key])
        values[cell] = (np.fmin if is_ratio else np.fmax)(values[cell], setting.first_round_ratio)
    best = tuning.ranked[0].values
    chosen = y.index(best.get(y_key, "")), x.index(best[x_key])
    grid = HeatMap(x_key, y_key, x, y, values, float(is_ratio), not is_ratio, chosen)
    subject = Text("name.first_round") if tuning.halving else ""
    return Chart("heat_map" if is_ratio else f"{tuning.measure}_map", subject, heat_map=grid)
