import io
from dataclasses import astuple
from pathlib import Path

import docx
import numpy as np
import openpyxl
import pytest
from helpers import random_bars
from scipy import stats
from statsmodels.tsa.stattools import adfuller, bds, diebold_mariano_test

import modewalk as mw
from modewalk.core.texts import printable
from modewalk.reports.evaluation.diagnostics import diagnose
from modewalk.reports.evaluation.numbers import TWO_PLACES, Number
from modewalk.reports.export.table_files import write_tables
from modewalk.reports.export.word import word_document
from modewalk.reports.tables.table import Row, Table

BARS = random_bars(900)


@pytest.fixture
def report():
    return mw.run(prices=BARS, models=["elm", "robust:name==1+1 <b>\x07"], test_days=600, tearsheets=0)


def test_the_datas_tests(report):
    close, returns = report.tables["diagnostics"].to_dict("records")
    moves = np.diff(np.log(BARS.close))
    centred, lags = moves - moves.mean(), np.arange(1, 11)
    ljung_box = (
        899 * 901 * sum((centred[lag:] @ centred[:-lag] / (centred @ centred)) ** 2 / (899 - lag) for lag in lags)
    )
    found = [returns[name] for name in ("Jarque-Bera", "Ljung-Box (10)", "BDS (2)")]
    assert found == pytest.approx([stats.jarque_bera(moves).statistic, ljung_box, float(bds(moves)[0])])
    assert close["ADF"] == pytest.approx(adfuller(BARS.close, result_object=True).statistic)
    assert returns["ADF (p-value)"] < 0.001 < 0.1 < close["ADF (p-value)"]


@pytest.mark.parametrize("days", [30, 45, 300, 1500])
@pytest.mark.parametrize("seed", range(3))
def test_adf_and_bds_equal_statsmodels_on_series_with_memory_and_ties(days, seed):
    moves = np.convolve(np.random.default_rng(seed).standard_t(4, days + 3), [1, -0.7, 0.2, 0.4], "valid").round(1)
    for series in (moves, moves.cumsum()):
        found = diagnose(series)
        assert astuple(found.adf) == pytest.approx(tuple(adfuller(series, result_object=True))[:2])
        assert astuple(found.bds) == pytest.approx(np.array(bds(series)))


def test_the_matrix_is_statsmodels_test_with_the_rows_sign(report):
    matrix, rows = report.tables["pairwise"], dict(list(report.forecasts.groupby("model")))
    expected = diebold_mariano_test(
        *(rows[name][part].to_numpy() for name, part in (("elm", "actual"), ("elm", "forecast"), ("ar", "forecast"))),
        harvey_adj=True,
    )
    assert (matrix["Model"][[0, 3]].tolist(), np.isnan(matrix["(1)"][0])) == (["elm", "ar"], True)
    assert [matrix["(4)"][0], matrix["(1)"][3], matrix["(4) (p-value)"][0]] == pytest.approx(
        [-expected.statistic, expected.statistic, expected.pvalue]
    )
    assert [str(Number(-2.0, TWO_PLACES, p_value=p)) for p in (0.2, 0.07, 0.03, 0.001)] == [
        "-2.00" + "*" * n for n in range(4)
    ]


def test_sub_periods_are_years_or_thirds(report):
    table, rows = report.tables["periods"], report.forecasts
    own = rows[(rows["model"] == "elm") & (rows["target"].dt.year == 2022)]
    (found,) = table[(table["Model"] == "elm") & (table["Period"] == "2022")]["MAE"]
    assert found == pytest.approx((own["forecast"] - own["actual"]).abs().mean())
    short = mw.run(prices=BARS, models="ar", test_days=90).tables["periods"]
    assert (short["Period"].nunique(), set(short["Days"])) == (3, {30})


def test_every_model_is_in_the_printed_forecast_figure():
    charts = mw.run(prices=BARS, models=[f"elm:units={units}" for units in range(1, 17)], test_days=30).charts
    (levels,) = (chart for chart in charts if chart.key == "levels")
    assert sum(line.name.startswith("elm") and not line.hidden for line in levels.lines) == 16


@pytest.mark.parametrize(("lang", "caption"), [("en", "Table 1  Descriptive statistics"), ("zh", "表 1  描述性统计")])
def test_word_has_three_line_tables_and_the_workbook_number_formats(report, lang, caption):
    write_tables(report.table_views, Path("tables"), lang)
    document = docx.Document("tables/tables.docx")
    assert document.paragraphs[0].text == caption
    for grid, table in zip(document.tables, report.table_views[:4], strict=False):
        body = [[printable(row.shown(column, lang)) for column in table.columns] for row in table.rows]
        assert [[cell.text for cell in row.cells] for row in grid.rows] == [table.labels(lang), *body]
        ruled = [
            [rule.tag.rpartition("}")[2] for rule in row.cells[0]._tc.xpath(".//w:tcBorders/*")] for row in grid.rows
        ]
        assert ruled == [["top", "bottom"], *[[]] * (len(table.rows) - 1), ["bottom"]]
    book = openpyxl.load_workbook("tables/tables.xlsx")
    total = report.summary["results"][0]["investment"]["total_return"]
    assert (book["investment"]["B2"].value, book["investment"]["B2"].number_format) == (pytest.approx(total), "0.00%")
    assert book["diagnostics"]["D3"].number_format == '0.00"***"'
    assert all(
        cell.number_format != "General"
        for sheet in book
        for row in sheet
        for cell in row
        if cell.data_type == "n" and cell.value is not None
    )


def test_a_table_too_wide_for_the_page_is_continued_with_its_names():
    row = Row({"model": "mine", **{f"({k})": Number(-12.34, TWO_PLACES, p_value=0) for k in range(30)}})
    grids = docx.Document(io.BytesIO(word_document([Table("pairwise", list(row.cells), [row])], "en"))).tables
    assert [grid.cell(1, 0).text for grid in grids] == ["mine"] * 3
    assert sum(len(grid.columns) - 1 for grid in grids) == 30
