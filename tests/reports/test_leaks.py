"""A quick form of benchmarks/leaks.py, and the faults that once fooled the check."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from forecast_kinds import HONEST, LEAKS, forecast, on_walk
from helpers import QUICK, SHARED, forecasts_of, needs_shared, random_bars, write_prices
from leaks import HONEST_MAKERS, LEAK_MAKERS, rates

import modewalk as mw
from modewalk.reports.evaluation.significance.foresight import Foresight
from modewalk.reports.evaluation.significance.leak_signs import suspected_leak
from modewalk.reports.export.tearsheet_choice import plan_tearsheets


def test_few_leaks_add_value_and_few_honest_forecasts_are_accused():
    leaks, honest = (
        rates(makers, 5, is_leak=is_leak, jobs=1) for makers, is_leak in ((LEAK_MAKERS, True), (HONEST_MAKERS, False))
    )
    assert min(len(leaks), len(honest)) >= 8
    assert np.mean(list(leaks.values()), axis=0)[:, 1].max() <= 0.05
    assert np.mean(list(honest.values()), axis=0)[:, 0].max() <= 0.02


@pytest.mark.parametrize(
    ("kind", "sign"),
    [
        ("centred mean of 5", "too_correlated"),
        ("centred mean of 61", "knows_day"),
        ("in-sample AR(20)", "least_squares"),
        ("in-sample spline", "drawn_curve"),
        ("slope between monthly prices", "no_swings"),
        ("only the days that rose", "too_correlated"),
    ],
)
def test_each_kind_is_named_for_what_it_is_with_or_without_a_bad_tick(kind, sign):
    bars, forecasts = on_walk(LEAKS[kind], 500, 0)
    result = mw.report(mw.backtest(bars, forecasts)).summary["results"][0]
    assert (result["verdict"], result["reasons"][0].key) == ("suspected-leak", f"verdict.{sign}")
    if sign != "least_squares":
        typo = replace(bars, frame=bars.frame.assign(close=bars.close * np.where(np.arange(len(bars)) == 700, 1.3, 1)))
        rows = forecasts.rows_in(bars)
        as_prices = mw.Forecasts.at(typo, rows, "theirs", "external", forecast=forecasts.column("forecast"))
        as_returns = mw.Forecasts.at(
            typo, rows, "theirs", "external", forecast=typo.close[rows] * (1 + forecasts.predicted_return)
        )
        assert all(suspected_leak(Foresight(one, typo)) for one in (as_prices, as_returns))


def test_a_centred_window_shows_at_its_far_end():
    bars, forecasts = on_walk(LEAKS["centred mean of 61"], 500, 0)
    seen = Foresight(forecasts, bars)
    assert seen.by_lead(seen.news(3)).idxmax() == 31


def test_calls_for_the_day_after_their_target_are_shifted():
    bars = random_bars(300)
    assert (
        suspected_leak(Foresight(forecasts_of(bars, np.diff(np.log(bars.close))[1:]), bars)).key
        == "verdict.knows_later"
    )


@needs_shared
@pytest.mark.parametrize("market", ["hbea", "gdea"])
def test_our_models_on_a_thin_markets_average_are_not_accused(market):
    path = SHARED / "series" / f"{market}_wind_edb.xlsx"
    bars = mw.read_prices(path, "均价").with_driver(mw.read_driver(path, "收盘价"), same_day=True)
    for model in ("ar", "robust", "elm"):
        assert suspected_leak(Foresight(mw.walk_forward(model, bars), bars)) is None


def test_a_leak_changes_no_shared_test_is_never_best_and_gets_the_chart():
    bars, leaking = on_walk(LEAKS["centred mean of 61"], 500, 0)
    honest = [
        mw.backtest(bars, replace(forecast(HONEST["noise"], bars, seed), model=f"noise {seed}")) for seed in range(2)
    ]
    alone, beside = (mw.report([*honest, *more], trials=3, tearsheets=0) for more in ([], [mw.backtest(bars, leaking)]))
    assert [result["tests"] for result in beside.summary["results"][:2]] == [
        result["tests"] for result in alone.summary["results"][:2]
    ]
    leak = beside.summary["results"][2]
    assert (leak["verdict"], leak["tests"]["spa"], leak["tests"]["model_confidence_set"]) == (
        "suspected-leak",
        None,
        None,
    )
    assert {sheet.name for sheet in plan_tearsheets(beside.findings, 2)} == {"noise 0", "noise 1"}
    chart = next(chart for chart in beside.charts if chart.key == "foresight")
    assert (chart.subject, chart.lines[1].values.idxmax()) == ("theirs [suspected leak]", 30)
    ranked = mw.compare([beside.save("a"), alone.save("b")])
    assert (ranked.verdict, ranked.tables["ranking"]["Strategy"].iloc[-1]) == (
        "no-evidence",
        "a: theirs [suspected leak]",
    )
    assert ranked.tables["ranking"]["Rank"].isna().tolist() == [False] * 4 + [True] * 2


def test_a_positive_verdict_on_a_file_says_that_its_code_was_not_run(cli):
    bars, forecasts = on_walk(HONEST["a true edge of 0.2"], 1500, 0)
    forecasts.frame[["target", "forecast"]].to_csv("theirs.csv", index=False)
    output = cli(
        "evaluate",
        "--prices",
        write_prices(bars),
        "--forecasts",
        "theirs.csv",
        "--market",
        "frictionless",
        "--out",
        "run",
        *QUICK,
    )[1]
    assert output.startswith("Adds value, if honestly made: its code was not run")
    assert "<h2>Adds value, if honestly made" in Path("run/report.html").read_text(encoding="utf-8")
    ours = replace(
        forecasts, protocol="walk-forward", frame=forecasts.frame.assign(trained_through=forecasts.frame["origin"])
    )
    assert mw.report(mw.backtest(bars, ours, "frictionless")).summary["results"][0]["headline"] == "Adds value"


def test_being_always_wrong_takes_future_data_too():
    bars = random_bars(300)
    contrary = forecasts_of(bars, -np.diff(np.log(bars.close)))
    assert suspected_leak(Foresight(contrary, bars)).key == "verdict.too_correlated"
