"""A book from file to page, beside qlib, and with ten times the instruments. Each is a whole process, with no cache.

    python -m venv qlib-env && qlib-env/bin/pip install pyqlib==0.9.7
    python benchmarks/book.py PANEL.parquet MEMBERS.csv INDEX.csv qlib-env/bin/python

qlib's conversion of the panel to its own format is not timed.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import measured

WORKFLOW = Path(__file__).with_name("qlib_workflow.py").absolute()
STUDY = "--model lightgbm:inputs=technical --test-from 2019-01-01 --refit 243 --strategy top:k=50 --no-cache"


def ours(panel: str, members: str, *more: str) -> list[str]:
    return [sys.executable, "-m", "modewalk", "run", "--universe", panel, "--members", members, *STUDY.split(), *more]


def tenfold(panel: str, members: str) -> tuple[str, str]:
    """The first 500 codes, ten times over. Each copy has its own volumes, so that their scores differ."""
    rows, spells, rng = pd.read_parquet(panel), pd.read_csv(members), np.random.default_rng(0)
    codes = sorted(rows["code"].unique())[:500]
    rows, copies = rows[rows["code"].isin(codes)], []
    for copy in range(10):
        names = {code: f"{code}-{copy}" for code in codes}
        volume = (rows["volume"] * rng.lognormal(0, 0.2, len(rows))).round()
        copies.append(
            (
                rows.assign(code=rows["code"].map(names), volume=volume),
                spells.assign(symbol=spells["symbol"].map(names)),
            )
        )
    pd.concat(table for table, _ in copies).to_parquet("tenfold.parquet", index=False)
    pd.concat(table for _, table in copies).dropna(subset="symbol").to_csv("tenfold.csv", index=False)
    return "tenfold.parquet", "tenfold.csv"


def main(panel: str, members: str, index: str, qlib_python: str) -> None:
    subprocess.run([qlib_python, WORKFLOW, "convert", panel, members, index, "qlib"], check=True)
    os.environ["MLFLOW_ALLOW_FILE_STORE"] = "true"  # where qlib keeps its records
    commands = {
        "qlib": [qlib_python, str(WORKFLOW), "run", "qlib", "2019", "2023"],
        "ours, a day ahead": ours(panel, members, "--benchmark", index),
        "ours, five days ahead": ours(panel, members, "--benchmark", index, "--horizon", "5"),
        "ours, a day ahead, 5,000 instruments": ours(*tenfold(panel, members), "--market", "cn-stock"),
    }
    for name, command in commands.items():
        seconds, gigabytes = measured(command)
        print(f"{name:<40}{seconds:>7.1f} s{gigabytes:>6.1f} GB", flush=True)


if __name__ == "__main__":
    paths = [str(Path(path).absolute()) for path in sys.argv[1:]]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(*paths)
