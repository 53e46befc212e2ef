import re
from dataclasses import replace
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from helpers import forecasts_of, noisy, opened, random_bars, summary_of
from matplotlib import font_manager

from modewalk import backtest, report
from modewalk.reports.evaluation.performance import SIX_MEASURES
from modewalk.reports.export.chart_files import save_chart

TAG, FORMULA = "<img src=x onerror=alert(1)>", "=1+1"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    bars = replace(random_bars(300), name=FORMULA)
    results = [
        noisy(bars, name, seed, "index:risk_free=0.02") for seed, name in enumerate([TAG, FORMULA, r"$\bad$ </script>"])
    ]
    return report(results, {TAG + "2": random_bars(320, 5)}, tearsheets=1).save(tmp_path_factory.mktemp("page") / "run")


def test_the_page_works_offline_and_its_chart_zooms_and_hovers(browser, run):
    page, troubles = opened(browser, run / "report.html")
    span = "document.getElementById('chart-equity').layout.xaxis.range.join()"
    before, box = page.evaluate(span), page.locator("#chart-equity .nsewdrag").bounding_box()
    page.mouse.move(box["x"] + 100, box["y"] + 50)
    page.wait_for_selector("#chart-equity .hoverlayer .legend")
    page.mouse.down()
    page.mouse.move(box["x"] + 300, box["y"] + 52, steps=5)
    page.mouse.up()
    page.wait_for_function(f"{span} != '{before}'")
    assert TAG in page.locator("#chart-together .infolayer .legendtext").all_text_contents()
    assert page.locator("h1").inner_text() == f"3 results on {FORMULA}"
    assert (page.locator("img").count(), troubles) == (0, [])


def test_the_page_shows_the_summarys_figures(browser, run):
    page, _ = opened(browser, run / "report.html")
    summary = summary_of(run)
    tables = {
        "investment": [result["investment"] for result in summary["results"]] + list(summary["benchmarks"].values()),
        "accuracy": [result["accuracy"] for result in summary["results"]],
    }
    compared = 0
    for key, rows in tables.items():
        for column in rows[0]:
            for text, row in zip(
                page.locator(f"#table-{key} td[data-column={column}]").all_inner_texts(), rows, strict=False
            ):
                compared += 1
                if row[column] is None:
                    assert text == "–"
                else:
                    digits = len(text.rstrip("%").partition(".")[2])
                    assert float(text.rstrip("%")) == round(row[column] * (100 if "%" in text else 1), digits)
    assert compared == 6 * len(SIX_MEASURES) + 4 * 9


def test_names_stay_text_in_tear_sheets_which_load_nothing(browser, run):
    links = re.findall(r'href="(tearsheets/[^"]+)"', (run / "report.html").read_text(encoding="utf-8"))
    for link, against in zip(links, ("buy-and-hold", TAG + "2"), strict=True):
        page, troubles = opened(browser, run / link)
        assert f"on {FORMULA}, against {against}" in page.locator("h1").inner_text()
        assert (page.locator("img").count(), troubles) == (0, [])


def test_names_stay_text_in_every_file(run):
    for path in run.rglob("*.csv"):
        cells = pd.read_csv(path, header=None, dtype=str).stack().dropna()
        assert not cells.str.startswith("=").any(), path
    assert pd.read_csv(run / "forecasts.csv")["instrument"][0] == "'=1+1"
    book = openpyxl.load_workbook(run / "tables" / "tables.xlsx")
    assert [(cell.value, cell.data_type) for cell in book["investment"]["A"][1:3]] == [(TAG, "s"), (FORMULA, "s")]
    latex = (run / "tables" / "investment.tex").read_text(encoding="utf-8")
    assert r"\textless{}img src=x onerror=alert(1)\textgreater{} &" in latex
    assert r"\$\textbackslash{}bad\$" in latex


def test_a_strategy_that_never_trades_gets_a_chinese_page_that_fits_a_phone(browser):
    bars = random_bars(150)
    folder = report(backtest(bars, forecasts_of(bars, [-0.01] * 149)), lang="zh").save(Path("run").absolute())
    page, troubles = opened(browser, folder / "report.html", width=390)
    assert "策略从未买入" in page.locator(".verdict:visible").inner_text()
    assert (page.evaluate("document.documentElement.scrollWidth"), troubles) == (390, [])
    assert not list((folder / "tearsheets").iterdir())


def test_a_missing_chinese_font_is_named(monkeypatch):
    monkeypatch.setattr(
        font_manager.fontManager,
        "ttflist",
        [font for font in font_manager.fontManager.ttflist if "DejaVu" in font.name],
    )
    chart = report(noisy(random_bars(30), "model")).charts[0]
    assert "Noto Sans CJK" in save_chart(chart, Path("figures/equity"), "zh")[0]
    assert sorted(path.name for path in Path("figures").iterdir()) == ["equity.pdf", "equity.png"]


def test_results_show_themselves_in_a_notebook():
    result = noisy(random_bars(30), TAG)
    for thing in (result.forecasts, result):
        assert all(part in thing._repr_html_() for part in ("<table", "data:image/png"))
    assert not any(TAG in thing._repr_html_() for thing in (result.forecasts, result, report(result)))
    assert report(result).tables["investment"]["Strategy"].tolist() == [TAG, "no-change", "buy-and-hold"]
