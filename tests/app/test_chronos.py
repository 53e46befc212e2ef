from pathlib import Path

import pytest
import torch
from helpers import QUICK, chronos_folder, random_bars, summary_of, write_prices

import modewalk as mw

BARS = random_bars(330, start="2023-11-01")
LABELLED = "chronos [pretrained: may have seen the test days]"


def test_it_gives_the_librarys_median_at_the_horizon():
    folder = chronos_folder()
    from chronos import BaseChronosPipeline

    context = torch.tensor(BARS.close[:-5], dtype=torch.float32)
    expected = BaseChronosPipeline.from_pretrained(folder).predict_quantiles(context, 5)[0][0, 4, 4]
    found = mw.walk_forward("chronos", BARS, test_days=5, horizon=5).column("forecast")
    assert found == pytest.approx([float(expected)], rel=1e-5)


def test_days_before_its_release_are_labelled_everywhere_and_earn_nothing(cli):
    chronos_folder()
    status, output, error = cli("run", "--prices", write_prices(BARS), "--model", "chronos", "--out", "run", *QUICK)
    assert (status, "--test-from 2024-11-27 is clean" in output, "2024-11-26" in error) == (0, True, True)
    for summary in (summary_of("run"), mw.open_run("run", market="frictionless").summary):
        result = summary["results"][0]
        assert (result["model"], result["protocol"], result["verdict"]) == (LABELLED, "pretrained", "suspected-leak")
    for file in Path("run").rglob("*.csv"):
        text = file.read_text(encoding="utf-8")
        assert text.count("chronos") == text.count(LABELLED), file
    assert cli("evaluate", "--prices", "prices.csv", "--forecasts", "run/forecasts.csv")[0] == 2


@pytest.mark.parametrize(
    ("keys", "test_from", "protocol"),
    [
        ("", "2024-11-26", "pretrained"),
        ("", "2024-11-27", "walk-forward"),
        (":released=2020-01-01", "2024-11-26", "pretrained"),
        (":model={folder}", "2025-01-20", "pretrained"),
        (":model={folder},released=2025-01-17", "2025-01-20", "walk-forward"),
    ],
)
def test_the_release_date_decides(keys, test_from, protocol):
    model = "chronos" + keys.format(folder=chronos_folder())
    assert mw.walk_forward(model, BARS, test_from=test_from).protocol == protocol


def test_missing_weights_or_library_are_named(monkeypatch):
    chronos_folder()
    Path("empty").mkdir()
    with pytest.raises(mw.InputError, match="Could not load the Chronos weights"):
        mw.walk_forward("chronos:model=empty", BARS)
    monkeypatch.setattr("modewalk.forecasters.models.chronos.find_spec", lambda name: None)
    with pytest.raises(mw.InputError, match="--extras chronos"):
        mw.walk_forward("chronos", BARS)
