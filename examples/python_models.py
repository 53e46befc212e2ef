"""A function and a scikit-learn regressor, alone and behind a decomposition. Needs scikit-learn."""

import pandas as pd
from sklearn.linear_model import Ridge

import modewalk as mw


def drift(history: pd.DataFrame) -> float:
    close = history["close"]
    return close.iloc[-1] + close.tail(60).diff().mean()


def without_noise(history: pd.DataFrame) -> float:
    return history["close"].iloc[-1] - history["component_1"].iloc[-1]


if __name__ == "__main__":
    bars = mw.read_prices("sample:nasdaq", start="2015-01-01")
    forecasts = [
        mw.walk_forward(drift, bars),
        mw.walk_forward(without_noise, bars, decomposition="emd:window=120"),
        mw.walk_forward(Ridge(alpha=100), bars),
        mw.walk_forward(Ridge(alpha=100), bars, decomposition="vmd:modes=5,window=128"),
    ]
    report = mw.report([mw.backtest(bars, one) for one in forecasts])
    print(report.tables["accuracy"][["Model", "RMSE ratio"]])
    print(mw.audit(drift, bars).message)
