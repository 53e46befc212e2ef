import json
import sys
from pathlib import Path

import pytest
from helpers import random_bars, write_prices

import modewalk as mw

BARS = random_bars(200)
SCRIPT = """import sys
import numpy as np
import pandas as pd
table = pd.read_csv(sys.argv[1])
close = table["close"]
label = close.pct_change().shift(-1).fillna(0).to_numpy()
{feature}
inputs = np.nan_to_num(np.c_[close.pct_change(), feature])
weights = np.linalg.lstsq(inputs[:{training_rows}], label[:{training_rows}])[0]
output = pd.DataFrame({{"date": table["date"].shift(-1), "forecast": close * (1 + inputs @ weights)}})
output[150:-1].to_csv(sys.argv[2])
"""
MODEL = """import pandas as pd
CLOSE = pd.read_csv("prices.csv", index_col="date", parse_dates=True)["close"]
SMOOTH = CLOSE.rolling(5, center={is_centered}, min_periods=1).mean()

def predict(history):
    return (SMOOTH[history.index[-1]] + history["close"].iloc[-1]) / 2
"""


def audit_script(cli, feature, training_rows=150, *flags):
    Path("script.py").write_text(SCRIPT.format(feature=feature, training_rows=training_rows))
    command = f'"{sys.executable}" -u script.py {{prices}} {{forecasts}}'
    arguments = "--prices", write_prices(BARS), "--command", command, "--dated", "target", "--out", "audit", *flags
    status, output, _ = cli("audit", *arguments)
    (audit,) = json.loads(Path("audit/audit.json").read_bytes()).values()
    assert status == 1
    return [tuple(location.values()) for location in audit["locations"]], output


def test_two_leaks_are_located_in_order_and_explained_in_chinese(cli):
    feature = "scaled = (close - close.mean()) / close.std()\nfeature = scaled - scaled.rolling(5, center=True).mean()"
    locations, output = audit_script(cli, feature, 150, "--lang", "zh")
    assert locations == [("script.py", 7, "scaled", "scaler"), ("script.py", 8, "feature", "centred-window")]
    assert "存在泄漏" in output
    assert "script.py 第 7 行，scaled：归一化" in output


def test_an_in_sample_fit_is_located_and_its_label_is_not_blamed(cli):
    locations, output = audit_script(cli, "feature = close.pct_change(5)", 200)
    assert locations == [("script.py", 9, "weights", "in-sample-fit")]
    assert "script.py, line 9, weights: The model is fitted" in output


def test_a_leak_is_located_in_an_imported_module(cli):
    Path("indicators.py").write_text(
        "def compute_gap(close):\n    tomorrow = close.shift(-1)\n    return tomorrow / close\n"
    )
    locations, _ = audit_script(cli, "from indicators import compute_gap\nfeature = compute_gap(close)")
    assert locations == [("indicators.py", 2, "tomorrow", "shift")]


def test_a_maximum_of_all_rows_is_not_taken_for_a_models_training_days(cli):
    rises_at_cutoff = BARS.close[-11] < BARS.close[-10]
    extreme = "max" if rises_at_cutoff else "min"
    locations, _ = audit_script(cli, f"extreme = close.{extreme}()\nfeature = np.sin(close / extreme)")
    assert locations == [("script.py", 7, "extreme", "scaler")]


@pytest.mark.parametrize(("is_centered", "expected"), [(True, [("model.py", 3, "SMOOTH")]), (False, [])])
def test_a_model_file_is_audited_through_the_table_that_it_reads(is_centered, expected):
    Path("model.py").write_text(MODEL.format(is_centered=is_centered))
    audit = mw.audit("model.py", write_prices(BARS), cuts=1, test_days=30)
    assert [(location.file, location.line, location.variable) for location in audit.locations] == expected
    assert audit.outcome == ("leak" if is_centered else "passed")
