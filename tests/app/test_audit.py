import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, TINY, random_bars, write_prices

import modewalk as mw
from modewalk.app.audit.reruns import audit_subject
from modewalk.app.audit.scripts import Script

BARS = random_bars(260)


def whole_vmd(close):
    return pd.Series(mw.rolling_decompose(close, "vmd:modes=3", len(close), len(close))[0, -2], close.index)


def rolling_vmd(close):
    return pd.Series(mw.rolling_decompose(close, "vmd:modes=3", 64, 1)[:, -2, 0], close.index[63:])


def scaled_by(close, rows):
    return close + ((close - rows.min()) / (rows.max() - rows.min()) - 0.5) / 10


def with_gaps(close):
    return close.where(np.arange(len(close)) % 10 != 3)


TWINS = {
    "vmd": (whole_vmd, rolling_vmd),
    "scaler": (lambda close: scaled_by(close, close), lambda close: scaled_by(close, close[:100])),
    "average": (
        lambda close: close.rolling(3, center=True, min_periods=1).mean(),
        lambda close: close.rolling(3).mean(),
    ),
    "fill": (lambda close: with_gaps(close).bfill(), lambda close: with_gaps(close).ffill()),
    "direction": (lambda close: np.sign(close.diff(-1)), lambda close: np.sign(close.diff())),
    "seed": (
        lambda close: close + np.random.default_rng(len(close)).normal(size=len(close)),
        lambda close: close + np.random.default_rng(0).normal(size=len(close)),
    ),
}


def outcome(forecast):
    return audit_subject(
        lambda bars, _: forecast(bars.frame["close"])[100:-1].to_frame("forecast"), BARS, 3, lambda _: None
    ).audit.outcome


@pytest.mark.parametrize("name", TWINS)
def test_each_leak_is_caught_and_its_honest_twin_passes(name):
    assert [outcome(forecast) for forecast in TWINS[name]] == ["leak", "passed"]


def test_what_does_not_repeat_or_ignores_its_input_cannot_be_judged():
    rng = np.random.default_rng(0)
    assert outcome(lambda close: close + rng.normal(size=len(close))) == "cannot-tell"
    assert outcome(lambda close: BARS.frame["close"].shift(-1)) == "cannot-tell"
    tomorrow = BARS.frame["close"].pct_change().shift(-1).fillna(0)
    assert (
        mw.audit(lambda history: history["close"].iloc[-1] * (1 + tomorrow[history.index[-1]]), BARS).outcome
        == "cannot-tell"
    )


def test_a_split_by_share_of_the_file_is_no_false_alarm():
    def subject(bars, _):
        close, split = bars.frame["close"], int(0.8 * len(bars))
        return scaled_by(close, close[:split])[split:-1].to_frame("forecast")

    assert audit_subject(subject, BARS, 3, lambda _: None).audit.outcome == "passed"


@pytest.mark.parametrize("model", [TINY, ROOT / "examples" / "my_model.py"])
def test_honest_models_pass_from_the_command_line(cli, model):
    status, output, _ = cli("audit", "--prices", write_prices(BARS), "--model", model, "--out", "kept")
    assert status == 0
    assert "No forecast moved" in output
    assert json.loads(Path("kept/audit.json").read_bytes())[f"{model} on prices"]["outcome"] == "passed"


@pytest.mark.parametrize(
    ("source", "flags", "status", "message"),
    [
        (None, "", 0, "No forecast moved"),
        (None, "--leaky", 1, "made on 2020-05-20 moved from"),
        ("raise SystemExit('no licence')", "", 2, "failed with exit status 1. Its last line was: no licence"),
        ("import time; time.sleep(60)", "", 2, "hangs"),
        ("pass", "", 2, "without writing"),
    ],
)
def test_scripts(cli, monkeypatch, source, flags, status, message):
    monkeypatch.setattr("tempfile.tempdir", str(Path.cwd()))  # so that the script's files have a space in their paths
    Path("their script.py").write_text(source or (ROOT / "examples" / "my_script.py").read_text(encoding="utf-8"))
    command = f'"{sys.executable}" "their script.py" {{prices}} {{forecasts}} {flags}'
    found, output, error = cli(
        "audit",
        "--prices",
        write_prices(BARS),
        "--command",
        command,
        "--dated",
        "target",
        "--timeout",
        1 if message == "hangs" else 60,
    )
    assert found == status
    assert message in output + error


SCRIPT = """
import sys
import pandas as pd
close = pd.read_csv(sys.argv[1], index_col="date")["close"]
move, split = close.pct_change(), int(0.8 * len(close))
forecast = (close * (1 + move[:split].autocorr() * move)).shift()
steady = (close * (1 + 0.1 * move)).shift()
saved = pd.read_csv("saved.csv", index_col="date")["close"].pct_change().reindex(close.index)
({}).rename("forecast").to_csv(sys.argv[2])
"""
SPLIT = str(BARS.days[int(0.8 * len(BARS))].date())


@pytest.mark.parametrize(
    ("written", "test_from", "outcome", "message"),
    [
        ("close.shift()[split:] * (1 + saved + 0.1 * move.shift())", None, "cannot-tell", "elsewhere"),
        ("(saved + 0.1 * move.shift())[split:]", None, "cannot-tell", "elsewhere"),
        ("forecast[split:]", SPLIT, "passed", "lengths could not be compared"),
        ("steady[100:-4]", None, "passed", "No forecast moved"),
        ("steady[move > 0][50:]", None, "cannot-tell", "which days"),
        ("forecast[2:]", None, "cannot-tell", f"--test-from {SPLIT}"),
        ("forecast[2:]", SPLIT, "passed", "lengths could not be compared"),
        ("steady[2:] + 0.001 * close.mean()", None, "leak", "Leak"),
        ("steady[2:] + 0.001 * close.mean()", SPLIT, "leak", "Leak"),
        ("steady.where(pd.Series(range(len(close)), close.index) > split, close)[2:]", None, "leak", "Leak"),
    ],
)
def test_scripts_that_split_drop_or_keep_a_copy(monkeypatch, written, test_from, outcome, message):
    def run_here(self, arguments, log):
        monkeypatch.setattr(sys, "argv", arguments)
        exec(SCRIPT.format(written), {})

    monkeypatch.setattr(Script, "_run", run_here)
    BARS.frame.to_csv("saved.csv", index_label="date")
    study = mw.Study().updated(dated="target", test_from=test_from)
    result = Script("script {prices} {forecasts}", study, 60).audit(BARS, 3, lambda _: None)
    assert result.outcome == outcome
    assert message in result.message
