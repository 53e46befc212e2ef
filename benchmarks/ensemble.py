"""The ensemble's accuracy, its intervals, and each strategy on it: python benchmarks/ensemble.py [run options]

Prints one row of the tables in docs/results.md for each --prices.
"""

import json
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

from modewalk.app.cli import main

STRATEGIES = ("long-flat", "cost-aware", "confident", "sma-cross", "momentum")

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        flags = [word for name in STRATEGIES for word in ("--strategy", name)]
        with redirect_stdout(sys.stderr):
            if status := main(
                ["run", "--model", "ensemble", *flags, "--tearsheets", "0", "--out", folder, *sys.argv[1:]]
            ):
                sys.exit(status)
        summary = json.loads(Path(folder, "summary.json").read_text(encoding="utf-8"))
    for name, held in zip(summary["instruments"], summary["benchmarks"].values(), strict=True):
        results = [result for result in summary["results"] if result["instrument"] == name][: len(STRATEGIES)]
        accuracy = "{days} | {rmse_ratio:.4f} | {r2:.4f} | {coverage:.1%}".format(**results[0]["accuracy"])
        traded = ["{total_return:+.1%} ({turnover:.0f})".format(**result["investment"]) for result in results]
        print(
            f"| {name} | {accuracy} |", " | ".join(traded), f"| {held['total_return']:+.1%} | {results[0]['verdict']}"
        )
