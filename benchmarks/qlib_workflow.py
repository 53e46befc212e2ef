"""qlib's Alpha158 and LightGBM workflow on a panel. It runs in an environment of its own, with pyqlib 0.9.7.

python qlib_workflow.py convert PANEL MEMBERS INDEX FOLDER
python qlib_workflow.py run FOLDER FIRST_YEAR LAST_YEAR
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

INDEX = "SH000300"
# Those of qlib's own benchmark for this model.
LIGHTGBM = {
    "colsample_bytree": 0.8879,
    "learning_rate": 0.2,
    "subsample": 0.8789,
    "lambda_l1": 205.6999,
    "lambda_l2": 580.9768,
    "max_depth": 8,
    "num_leaves": 210,
    "num_threads": 2,
}
EXCHANGE = {"limit_threshold": 0.095, "deal_price": "close", "open_cost": 0.0005, "close_cost": 0.0015, "min_cost": 5}


def convert(panel: str, members: str, index: str, folder: str) -> None:
    """To qlib's binary files: a float for the first day's place in the calendar, then one for each day."""
    rows, root = pd.read_parquet(panel), Path(folder)
    days = pd.DatetimeIndex(rows["date"].unique()).sort_values()
    benchmark = pd.read_csv(index, parse_dates=["date"]).assign(
        code=INDEX, pre_close=lambda bars: bars["close"].shift()
    )
    for code, bars in pd.concat([rows, benchmark[benchmark["date"].isin(days)]]).groupby("code"):
        bars = bars.set_index("date").reindex(days[days >= bars["date"].min()])
        factor = (bars["close"].shift() / bars["pre_close"]).fillna(1).cumprod()
        volume = bars["volume"].astype(float)
        fields = {name: bars[name] * factor for name in ("open", "high", "low", "close")}
        fields |= {"volume": volume / factor, "factor": factor, "change": bars["close"] / bars["pre_close"] - 1}
        (root / "features" / code.lower()).mkdir(parents=True)
        for name, values in fields.items():
            stored = np.append(days.get_loc(bars.index[0]), values.where(volume > 0)).astype("<f4")
            stored.tofile(root / "features" / code.lower() / f"{name}.day.bin")
    spells = pd.read_csv(members, parse_dates=["opt-in", "opt-out"])
    spells = spells[spells["symbol"].isin(rows["code"])].fillna({"opt-in": days[0]})
    spells["last"] = (spells["opt-out"] - pd.Timedelta(days=1)).fillna(days[-1])
    (root / "calendars").mkdir()
    (root / "instruments").mkdir()
    (root / "calendars" / "day.txt").write_text("\n".join(days.strftime("%Y-%m-%d")))
    spells[["symbol", "opt-in", "last"]].to_csv(root / "instruments" / "all.txt", sep="\t", header=False, index=False)


def run(folder: str, first_year: str, last_year: str) -> None:
    import qlib
    from qlib.contrib.data.handler import Alpha158
    from qlib.contrib.evaluate import backtest_daily, risk_analysis
    from qlib.contrib.model.gbdt import LGBModel
    from qlib.contrib.strategy import TopkDropoutStrategy
    from qlib.data import D
    from qlib.data.dataset import DatasetH

    qlib.init(provider_uri=folder, region="cn", kernels=2)
    days, scores = D.calendar(), []
    handler = Alpha158("all", days[0], days[-1], fit_start_time=days[0], fit_end_time=f"{int(first_year) - 1}-12-31")
    for year in range(int(first_year), int(last_year) + 1):
        segments = {
            "train": (days[0], f"{year - 2}-12-31"),
            "valid": (f"{year - 1}-01-01", f"{year - 1}-12-25"),
            "test": (f"{year}-01-01", f"{year}-12-31"),
        }
        dataset, model = DatasetH(handler, segments), LGBModel(**LIGHTGBM)
        model.fit(dataset, verbose_eval=0)
        scores.append(model.predict(dataset))
    strategy = TopkDropoutStrategy(signal=pd.concat(scores), topk=50, n_drop=5)
    report, _ = backtest_daily(f"{first_year}-01-01", days[-2], strategy, benchmark=INDEX, exchange_kwargs=EXCHANGE)
    print(risk_analysis(report["return"] - report["bench"] - report["cost"]))


if __name__ == "__main__":
    {"convert": convert, "run": run}[sys.argv[1]](*sys.argv[2:])
