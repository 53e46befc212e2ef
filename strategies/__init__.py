"""`Bars`, `Forecasts` and a `Market` to a `Backtest`. The only folder that knows backtrader."""

from .backtesting import Backtest, backtest
from .market import Market
from .setup import Setup
from .strategy import Strategy

__all__ = ["Backtest", "Market", "Setup", "Strategy", "backtest"]
