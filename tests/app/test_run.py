import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import QUICK, SHARED, TINY, needs_shared, random_bars, summary_of, write_prices

import modewalk as mw
from modewalk.app.audit.alterations import level
from modewalk.app.study.study import bundled_studies

FORECAST_COLUMNS = (
    "instrument,model,origin,target,trained_through,last_close,forecast,lower,upper,actual,protocol,horizon"
)


@pytest.fixture
def prices():
    return write_prices(random_bars(400), "价格 one.csv")


def test_a_run_writes_its_folder_and_its_study_gives_the_same_numbers_anywhere(cli, prices):
    benchmark = write_prices(random_bars(420, 9), "index.csv")
    status, output, _ = cli(
        "run", "--prices", prices, "--benchmark", benchmark, "--model", TINY, "--model", "elm", "--out", "a", *QUICK
    )
    assert status == 0
    assert output.rstrip().endswith(str(Path("a", "report.html")))
    summary = summary_of("a")
    assert [result["model"] for result in summary["results"]] == [TINY, "elm", "no-change", "ar"]
    assert (summary["format"], summary["protocol"], list(summary["benchmarks"])) == (
        1,
        "walk-forward",
        ["buy-and-hold", "index"],
    )
    assert Path("a/forecasts.csv").read_text(encoding="utf-8").partition("\n")[0] == FORECAST_COLUMNS
    last = pd.read_csv("a/equity.csv").groupby("model")["equity"].last()
    assert last[TINY] == pytest.approx(summary["results"][0]["investment"]["final_equity"], rel=1e-12)
    assert last["index"] == pytest.approx(summary["benchmarks"]["index"]["final_equity"], rel=1e-12)

    shutil.move("a", "elsewhere")
    write_prices(random_bars(400, 1), prices)
    status, _, notes = cli("run", "elsewhere/study.toml", "--no-cache", "--jobs", 1, "--out", "b")
    assert (status, summary_of("b")["results"]) == (0, summary["results"])
    assert "has changed since" in notes
    assert cli("run", "elsewhere/study.toml", "--prices", prices, "--out", "c")[0] == 0
    assert summary_of("c")["results"] != summary["results"]


def test_the_python_api_gives_the_commands_numbers_and_a_study_that_reruns(prices):
    bars = mw.read_prices(prices)
    report = mw.report(mw.backtest(bars, mw.walk_forward(TINY, bars, refit=30, seed=2), "us"), tearsheets=0)
    assert (
        report.summary["results"]
        == mw.run(prices=prices, models=TINY, refit=30, seed=2, market="us").summary["results"]
    )
    assert mw.run(report.save("saved") / "study.toml").summary["results"] == report.summary["results"]


def test_a_finished_run_is_never_overwritten(cli, prices):
    arguments = ("run", "--prices", prices, "--model", "ar", *QUICK)
    assert cli(*arguments, "--out", ".")[0] == 0
    before = Path("summary.json").read_bytes()
    status, _, error = cli(*arguments, "--out", ".", "--cash", 5)
    assert (status, Path("summary.json").read_bytes()) == (2, before)
    assert "finished run" in error


BAD_INPUT = [
    (["--prices", "absent.csv"], "does not exist"),
    (["--model", "vmd-bilstm-atn"], "Did you mean 'vmd-bilstm-att'"),
    (["--model", "vmd-gru:mode=3"], "Did you mean 'modes'"),
    (["--model", "vmd-gru"], "needs 356 days"),
    (["--model", "vmd-gru:window=1000000000"], "window=1000000000"),
    (["--model", "vmd-bilstm-att:window=64,modes=32,units=1024"], "memory"),
    (["--model", "gru:lookback=100"], "lookback"),
    (["--market", "index:commission=nan"], "finite"),
    (["--market", "indx"], "Did you mean 'index'"),
    (["--strategy", "momentum:days=-1"], "days=-1"),
    (["--cash", "nan"], "cash"),
    (["--refit", "0"], "number of days, or never"),
    (["--seeds", "1000000"], "seeds"),
    (["--from", "01/02/2020"], "Write it as 2021-11-25"),
    (["--from", "2030-01-01"], "no day from"),
    (["--test-from", "2030-01-01"], "after the last day"),
    (["--benchmark", "sample:sp500"], "misses the test span"),
    (["--driver", "sample:sp500", "--from", "2020-01-01"], "no value for"),
    (["--device", "tpu"], "cpu, cuda"),
    (["--device", "cuda:99"], "no such GPU"),
    (["--out", "价格 one.csv/run"], "Cannot write"),
    (["carbon-nutral"], "Did you mean 'carbon-neutral'"),
]


@pytest.mark.parametrize(("arguments", "cause"), BAD_INPUT)
def test_bad_input_gets_one_message_before_any_training(cli, prices, monkeypatch, arguments, cause):
    monkeypatch.setattr("modewalk.app.pipeline.forecasting.run_walks", lambda *_: pytest.fail("training began"))
    status, output, error = cli(
        "run", "--prices", prices, *arguments, *["--model", TINY] * ("--model" not in arguments)
    )
    assert (status, output, error.count("\n")) == (2, "", 1)
    assert cause in error
    assert not Path("runs").exists()


def test_a_study_file_finds_its_files_beside_it_and_names_its_faults(cli):
    Path("study").mkdir()
    write_prices(random_bars(300), "study/own.csv")
    path = Path("study/one.toml")
    path.write_text('prices = "own.csv"\nmodels = "robust"\nto = 2021-01-29\n', encoding="utf-8-sig")
    assert mw.run(path).summary["instruments"]["own"]["test_to"] == "2021-01-29"
    for text, cause in [
        ("modles = 1", "Did you mean 'models'"),
        ("prices = ", "not a study"),
        ("format = 2", "later modewalk"),
    ]:
        path.write_text(text)
        assert cause in cli("run", path)[2]


def test_several_instruments_seeds_and_strategies(prices):
    other = write_prices(random_bars(400, 1), "two.csv")
    report = mw.run(prices=[prices, other], models="elm", seeds=3, strategies=["long-flat", "momentum"])
    summary = report.summary
    assert list(summary["benchmarks"]) == ["buy-and-hold 价格 one", "buy-and-hold two"]
    assert [(r["instrument"][-3:], r["strategy"]) for r in summary["results"][:4]] == [
        (n, s) for n in ("one", "two") for s in ("long-flat", "momentum")
    ]
    alone = [
        mw.run(prices=prices, models="elm", seed=seed).summary["results"][0]["accuracy"]["rmse"] for seed in range(3)
    ]
    assert summary["results"][0]["seeds"]["accuracy"]["rmse"] == pytest.approx(
        {"mean": np.mean(alone), "sd": np.std(alone, ddof=1)}
    )
    assert "RMSE (sd over seeds)" in report.tables["accuracy"]
    totals = [summary["results"][at]["investment"]["total_return"] for at in (0, 2)]
    assert summary["portfolio"]["elm / long-flat"]["total_return"] == pytest.approx(np.mean(totals))


def test_report_redraws_without_training_and_compare_ranks_on_common_days(cli, prices, monkeypatch):
    mw.run(prices=prices, models="elm", tearsheets=0, trials=7).save("a")
    mw.run(prices=prices, models="robust", tearsheets=0, test_days=60, start="2020-02-03").save("b")
    dearer = mw.run(prices=prices, models="elm", market="carbon", strategies="cost-aware", trials=8).summary["results"]
    Path(prices).unlink()
    monkeypatch.setattr("modewalk.app.pipeline.forecasting.run_walks", None)
    assert mw.open_run("a").summary["results"] == summary_of("a")["results"]
    status, output, _ = cli(
        "report", "a", "--market", "carbon", "--strategy", "cost-aware", "--lang", "zh", "--out", "c"
    )
    assert (status, summary_of("c")["results"]) == (0, dearer)
    assert "夏普比率" in output

    assert cli("compare", "a", "b", "--out", "both")[0] == 0
    summary = summary_of("both")
    ranked = summary["results"][:2]
    assert ({result["model"] for result in ranked}, summary["trials"]) == ({"a: elm", "b: robust"}, 8)
    assert [result["accuracy"]["days"] for result in ranked] == [60, 60]
    assert ranked[0]["investment"]["sharpe"] >= ranked[1]["investment"]["sharpe"]
    assert mw.open_run("both").summary["results"] == summary["results"]
    assert "not a finished run" in cli("compare", "a", "absent")[2]


def test_replicate_labels_the_leak_everywhere_and_gives_it_no_verdict(cli, prices):
    model = "vmd-gru:modes=5,window=64,units=16,epochs=60,rate=0.01"
    assert cli("replicate", "--prices", prices, "--model", model, "--out", "run", *QUICK)[0] == 0
    summary = summary_of("run")
    (leaking,), (default, same_form, *_) = summary["whole_series"], summary["results"]
    assert (
        leaking["accuracy"]["rmse_ratio"] < 0.85 < 0.95 < min(r["accuracy"]["rmse_ratio"] for r in (default, same_form))
    )
    assert (leaking["verdict"], leaking["protocol"], leaking["tests"]) == (None, "whole-series", {})
    for name in ("forecasts", "orders", "equity"):
        rows = pd.read_csv(f"run/{name}.csv")
        labelled = rows["model"].str.contains("uses future data")
        assert labelled.any()
        assert labelled.equals(rows["protocol"].eq("whole-series").fillna(False))
    assert Path("run/figures/leak.png").exists()
    assert "whole_series" not in mw.run("run/study.toml").summary
    assert mw.open_run("run").summary["whole_series"] == summary["whole_series"]
    assert cli("evaluate", "--prices", prices, "--forecasts", "run/forecasts.csv")[0] == 2


def test_published_figures_are_shown_for_the_papers_data_alone(prices):
    close = mw.read_prices(prices).close
    data = {
        "name": "theirs",
        "from": "2020-01-01",
        "to": "2021-07-13",
        "max": close.max(),
        "min": close.min(),
        "published": {"elm": {"rmse": 0.5}},
    }
    for source, shown in ((prices, True), (write_prices(random_bars(400, 1)), False)):
        table = mw.replicate(prices=source, models="elm", paper={"data": [data]}).tables["replication"]
        assert ("published (the paper's own figure)" in table["Form"].tolist()) == shown


def test_decompose(cli, prices):
    status, output, _ = cli("decompose", prices, "--method", "emd:window=100", "--out", "parts")
    parts = pd.read_csv("parts/components.csv", index_col="date")
    assert (status, output.count("Part ")) == (0, 6)
    np.testing.assert_allclose(parts.sum(axis=1), mw.read_prices(prices).close[-100:])
    assert {"components.png", "revisions.png"} <= {path.name for path in Path("parts/figures").iterdir()}


def test_decompose_gives_vmdpys_centres_from_before_the_test_and_labels_a_whole_sample(cli, prices):
    from vmdpy import VMD

    assert cli("decompose", prices, "--whole", "--test-days", 100, "--out", "parts")[0] == 0
    close, centres = mw.read_prices(prices).close, pd.read_csv("parts/tables/centres.csv", index_col="K")
    for modes in (2, 5):
        expected = VMD((close[:300] - close[:300].mean()) / close[:300].std(), 2000, 0, modes, 0, 1, 1e-7)[2][-1]
        np.testing.assert_allclose(centres.loc[modes].dropna(), np.sort(expected), atol=1e-4)
    whole = pd.read_csv("parts/whole_series.csv", index_col="date")
    assert (set(whole.pop("protocol")), Path("parts/figures/whole_series.png").exists()) == ({"whole-series"}, True)
    np.testing.assert_allclose(whole.sum(axis=1), close)
    before, after = (
        mw.decompose(bars, "emd+vmd").tables["centres"] for bars in (prices, level(mw.read_prices(prices), 319))
    )
    assert before.equals(after)
    assert before["ω1"][0] > 10 * centres["ω1"][2]  # of the fastest part


def test_models_and_cache(cli, prices):
    assert all(name in cli("models")[1] for name in ("ceemdan-se-gru", "cost-aware", "cn-etf", "index-bagging"))
    assert "modes=7" in cli("models", "vmd-bilstm-att")[1]
    mw.walk_forward(TINY, prices)
    assert "3 entries" in cli("cache")[1]
    assert cli("cache", "clear")[1].count(" 0 entries") == 4


@pytest.mark.parametrize("name", bundled_studies())
def test_each_bundled_study_runs_its_models_on_any_file(name):
    study = mw.Study.load(name)
    models = [f"{model}{',' if ':' in model else ':'}window=32,units=2" for model in study.models + study.baselines]
    study = study.updated(
        prices=write_prices(random_bars(200)),
        models=[m.replace("units=4,", "").replace("window=120,", "") for m in models],
        benchmarks=[],
        start=None,
        end=None,
        test_days=30,
    )
    results = mw.run(study).summary["results"]
    assert [result["model"] for result in results] == [*study.models, "no-change", "ar"]
    ratios = [result["accuracy"]["rmse_ratio"] for result in results[:-2]]
    assert len(set(ratios)) == len(models)
    assert all(0.8 < ratio < 1.5 and ratio != 1 for ratio in ratios)  # each learns something, and none sees the future
    assert {result["market"].partition(":")[0] for result in results} == {study.market.replace("auto", "index")}
    assert mw.Study.checked(tomllib.loads(study.to_toml()), "copy") == study


@needs_shared
@pytest.mark.parametrize(
    ("name", "file", "days", "measure", "expected"),
    [
        ("hubei-ceemdan", "hbea_wind_edb.xlsx", 432, "r2", 0.932),
        ("sse-emd", "sse_composite_baostock.csv", 487, "rmse", 34.77),
        ("carbon-drivers", "gdea_wind_edb.xlsx", 100, "rmse", 1.288),
        ("index-bagging", "hsi_yfinance_3row.csv", 100, "log_mae", 0.0095),
    ],
)
def test_each_bundled_study_finds_its_papers_column_and_test_days(name, file, days, measure, expected):
    """By no-change's error, which was worked out apart from this code."""
    report = mw.run(name, prices=SHARED / "series" / file, models="no-change")
    accuracy = report.summary["results"][0]["accuracy"]
    assert (accuracy["days"], accuracy[measure]) == (days, pytest.approx(expected, rel=0.005))


@needs_shared
def test_the_main_job_on_real_data():
    prices = SHARED / "series" / "csi_new_energy_000941_akshare.csv"
    model, no_change, _ = (
        r["accuracy"] for r in mw.run("carbon-neutral", prices=prices, benchmarks=[]).summary["results"]
    )
    assert (no_change["days"], round(no_change["rmse"], 2)) == (269, 78.43)
    assert 0.97 < model["rmse_ratio"] < 1.05


def test_no_model_goes_unreported_or_is_mistaken_for_another(prices):
    results = mw.run(prices=prices, models=["elm", "robust"], strategies="momentum").summary["results"]
    assert [result["name"] for result in results[:3]] == ["momentum", "elm / long-flat", "robust / long-flat"]
    one, other = (random_bars(300, seed) for seed in range(2))
    twins = [mw.backtest(one, mw.walk_forward("elm", one, seed=seed)) for seed in range(2)]
    assert mw.report(twins).tables["accuracy"]["Model"].tolist() == ["elm", "elm (2)", "no-change", "ar"]
    with pytest.raises(mw.InputError, match="its own name"):
        mw.report([twins[0], mw.backtest(other, mw.walk_forward("elm", other))])


def test_test_days_outranks_a_sources_own_first_test_day(prices):
    study = mw.Study.load(prices=[{"source": prices, "test_from": "2021-01-04"}], models="ar")
    assert mw.run(study, test_days=30).summary["results"][0]["accuracy"]["days"] == 30


@pytest.mark.parametrize("models", [["ar"], ["elm"], ["no-change"]])
def test_replicate_trades_the_models_beside_a_strategy_that_uses_none(prices, models):
    report = mw.replicate(prices=prices, models=models, strategies="momentum", tearsheets=0)
    assert models[0] in report.tables["replication"]["Model"].tolist()
    assert (report.summary["results"][0]["name"], report.summary["results"][0]["protocol"]) == (
        "momentum",
        "walk-forward",
    )
    assert (
        mw.open_run(report.save("run"), strategies="sma-cross").tables["replication"].shape
        == report.tables["replication"].shape
    )


def test_clark_west_is_for_models_that_are_known_to_nest_no_change(prices):
    Path("mine.py").write_text("def predict(history):\n    return history['close'].tail(2).mean()\n")
    bars = mw.read_prices(prices)
    models = ["elm", "elm:target=level", "mine.py", lambda history: history["close"].tail(2).mean()]
    report = mw.report([mw.backtest(bars, mw.walk_forward(model, bars)) for model in models], tearsheets=0)
    for results in (report.summary["results"], mw.open_run(report.save("run")).summary["results"]):
        assert [result["tests"]["clark_west"] is not None for result in results[:4]] == [True, False, False, False]
        assert results[2]["skill_reasons"] == results[3]["skill_reasons"]


def test_compare_trades_every_run_under_one_market_and_cash(cli, prices):
    mw.run(prices=prices, models="ar", market="index:commission=0.002", cash=5000, tearsheets=0).save("a")
    mw.run(prices=prices, models="ar", market="frictionless", tearsheets=0).save("b")
    assert "index:commission=0.002, from 5,000" in cli("compare", "a", "b", "--out", "both")[2]
    one, other = summary_of("both")["results"][:2]
    assert one["investment"] == other["investment"] == summary_of("a")["results"][0]["investment"]
    assert "market us, from 5,000" in mw.compare(["a", "b"], market="us").summary["notes"][0]
