"""The tables that examiners ask for: the data and its tests, models against one another, and sub-periods."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from ...core.texts import Text
from ..evaluation.comparisons import pairwise
from ..evaluation.description import Description, describe
from ..evaluation.diagnostics import diagnose
from ..evaluation.findings import Findings
from ..evaluation.numbers import MONEY, THREE_PLACES, TWO_PLACES, Format, Number, formats_of, numbers_of
from ..evaluation.results import Result, Section
from ..evaluation.significance.forecast_skill import Significance
from .rows import names_row, published_row, table_of
from .table import Row, Table

MOST_DIAGNOSED = 20  # instruments
MOST_COMPARED = 30  # models, beside the yardsticks
DATA_TESTS = ("adf", "jarque_bera", "ljung_box", "bds")


def thesis_tables(findings: Findings) -> list[Table]:
    if findings.is_book:
        return []
    tables = [_descriptive(findings), _diagnostics(findings), _pairwise(findings), _by_period(findings)]
    return [table for table in tables if table.rows]


def _series_of(section: Section) -> Iterator[tuple[Row, np.ndarray, Format]]:
    close = section.bars.close
    yield Row({"instrument": section.bars.name, "series": Text("name.close")}), close, MONEY
    if len(close) > 2 and (close > 0).all():
        returns = 100 * np.diff(np.log(close))
        yield Row({"instrument": section.bars.name, "series": Text("name.log_return")}), returns, THREE_PLACES


def _descriptive(findings: Findings) -> Table:
    rows = []
    for section in findings.sections:
        for row, values, size in _series_of(section):
            numbers = numbers_of(describe(values))
            rows.append(
                row | {name: replace(one, format=size) if one.format is MONEY else one for name, one in numbers.items()}
            )
    if (replication := findings.details.replication) and replication.summary:
        names = {"instrument": Text("name.papers_data"), "series": Text("name.close")}
        rows.append(published_row(replication.summary, Description) | names)
    return Table("descriptive", ["instrument", "series", *formats_of(Description)], rows, scope="instrument")


def _starred(test: Significance | None) -> Number:
    return Number(test.statistic, TWO_PLACES, p_value=test.p_value) if test else Number(None, TWO_PLACES)


def _diagnostics(findings: Findings) -> Table:
    rows = []
    for section in findings.sections[:MOST_DIAGNOSED]:
        for row, values, _ in _series_of(section):
            found = diagnose(values)
            rows.append(row | numbers_of(found) | {name: _starred(getattr(found, name)) for name in DATA_TESTS})
    return Table("diagnostics", ["instrument", "series", "days", *DATA_TESTS], rows, scope="instrument")


def _models_at(section: Section, horizon: int) -> list[Result]:
    return [result for result in section.by_model(horizon).values() if not result.entry.is_whole_series]


def _pairwise(findings: Findings) -> Table:
    """The columns are numbered, as the models' names would not fit across a page."""
    rows, widest = [], 0
    for section in findings.sections:
        for horizon in section.horizons:
            sized = [result for result in _models_at(section, horizon) if not result.entry.forecasts.signs_only]
            models = [one for place, one in enumerate(sized) if place < MOST_COMPARED or one.entry.is_yardstick]
            if len(models) > 1:
                rows += _matrix(models)
                widest = max(widest, len(models))
    return table_of(findings, "pairwise", ["number", "model", *(f"({place + 1})" for place in range(widest))], rows)


def _matrix(models: list[Result]) -> list[Row]:
    cells: list[dict[str, str | Number]] = [{"number": f"({place + 1})"} for place in range(len(models))]
    for (row, one), (column, other) in combinations(enumerate(models), 2):
        if test := pairwise(one.entry.forecasts, other.entry.forecasts):
            cells[row][f"({column + 1})"] = _starred(test)
            cells[column][f"({row + 1})"] = _starred(replace(test, statistic=-test.statistic))
    return [names_row(result) | own for result, own in zip(models, cells, strict=True)]


def _by_period(findings: Findings) -> Table:
    rows = []
    for section in findings.sections:
        for horizon in section.horizons:
            models = _models_at(section, horizon)
            rows += [
                names_row(one) | numbers_of(one.by_period[period]) | {"sub_period": period}
                for period in sorted({period for one in models for period in one.by_period})
                for one in models
                if period in one.by_period
            ]
    return table_of(
        findings,
        "periods",
        ["sub_period", "model", "days", "mae", "rmse", "mape", "rmse_ratio", "direction"],
        rows,
        "model",
    )
