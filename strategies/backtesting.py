"""`Bars`, `Forecasts` and a `Market` as a `Backtest`."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import InputError
from ..core.notebook import chart_html
from ..core.spec import Settings
from ..data_feeds import Bars, Forecasts, Universe
from ..data_feeds.sources import read_driver
from . import engine
from .deciding import Rebalance
from .execution.records import FILLED
from .market import AUTO, Market
from .setup import Setup
from .strategy import default_strategy

DEFAULT_CASH = 1_000_000.0


class _Timing(Settings):
    rebalance: Rebalance | None


@dataclass(frozen=True, eq=False)
class Backtest:
    """One strategy's finished run: its `equity`, `returns`, `orders` and `trades`.

    A position still open at the end is valued at the last close.
    """

    setup: Setup
    ledger: engine.Ledger = field(repr=False)
    _equity_by_offset: dict[int, pd.Series] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, setup: Setup) -> Backtest:
        return cls(setup, setup.trade())

    @classmethod
    def from_simulation(cls, setup: Setup) -> Backtest:
        """Return the backtest of `Setup.simulate`, which uses the array loop for a built-in strategy."""
        return cls(setup, setup.simulate())

    @property
    def bars(self) -> Bars:
        return self.setup.bars

    @property
    def forecasts(self) -> Forecasts | None:
        return self.setup.forecasts

    @property
    def market(self) -> Market:
        return self.setup.market

    @property
    def cash(self) -> float:
        """At the start."""
        return self.setup.cash

    @property
    def notes(self) -> tuple[str, ...]:
        return self.setup.notes

    @property
    def equity(self) -> pd.Series:
        """The account's worth at each close, from the first decision on."""
        return self.ledger.equity

    @cached_property
    def orders(self) -> pd.DataFrame:
        """Every order, with the reason if it was not filled as placed. A book's have their `instrument`."""
        orders = self.ledger.orders
        return (
            orders.assign(instrument=np.array(self.codes)[self.ledger.log["column"]]) if self.setup.is_book else orders
        )

    @property
    def codes(self) -> list[str]:
        return self.setup.venue.panel.codes

    @cached_property
    def fills(self) -> pd.DataFrame:
        """The filled orders, with the units `held` after each and the worth of the `account` as they met it."""
        fills, held = self.orders[self.ledger.log["status"] == FILLED], self.ledger.fills["held"]
        if self.setup.is_book:
            return fills.assign(held=held, account=self.equity.shift().fillna(self.cash)[fills["day"]].to_numpy())
        cash, price, fee = (fills[name].to_numpy() for name in ("cash", "price", "fee"))
        return fills.assign(held=held, account=cash + held * price + fee)

    @property
    def frame(self) -> pd.DataFrame:
        """Daily equity, the units held or else how many names, and the share of equity invested."""
        values = self.ledger.values
        if self.setup.is_book:
            held = {"names": np.count_nonzero(values, axis=1)}
        else:
            held = {"units": (values[:, 0] / self.bars.traded["close"][self.equity.index]).round(9)}
        return pd.DataFrame({"equity": self.equity, **held, "invested": values.sum(axis=1) / self.equity})

    @cached_property
    def invested_fractions(self) -> np.ndarray:
        """The fraction of equity that is invested at each close after the first."""
        return np.asarray(self.ledger.values[1:].sum(axis=1) / self.equity.to_numpy()[1:])

    @property
    def weights(self) -> pd.DataFrame:
        """Each instrument's share of equity at each close."""
        return pd.DataFrame(self.ledger.values, self.equity.index, self.codes).div(self.equity, axis=0)

    @property
    def holdings(self) -> pd.DataFrame:
        """The target weights at each decision."""
        targets = self.ledger.targets
        decisions, columns = np.nonzero(targets.weights * (targets.rows <= self.setup.rows.stop)[:, None])
        return pd.DataFrame(
            {
                "date": self.bars.days[targets.rows[decisions]],
                "instrument": np.array(self.codes)[columns],
                "weight": targets.weights[decisions, columns],
            }
        )

    @cached_property
    def returns(self) -> pd.Series:
        return self.equity.pct_change().iloc[1:]

    @cached_property
    def trades(self) -> pd.DataFrame:
        """Closed round trips, from flat to flat, with their profit after costs."""
        fills, trades = self.fills, []
        open_trips: dict[int, tuple[pd.Timestamp, float, float]] = {}
        flows = np.where(fills["side"] == "buy", -1, 1) * fills["units"] * fills["price"] - fills["fee"]
        columns = self.ledger.fills["column"]
        for column, day, flow, held, account in zip(
            columns, fills["day"], flows, fills["held"], fills["account"], strict=True
        ):
            opened, before, profit = open_trips.pop(column, (day, account, 0.0))
            if held:
                open_trips[column] = opened, before, profit + flow
            else:
                trades.append((opened, day, profit + flow, (profit + flow) / before))
        return pd.DataFrame(trades, columns=["opened", "closed", "profit", "return"])

    @property
    def total_return(self) -> float:
        return float(self.equity.iloc[-1] / self.cash - 1)

    def holding(self) -> Backtest:
        """Run buy-and-hold of the same instrument, or a universe's members equally weighted."""
        return Backtest.of(self.setup.holding())

    def simulate_offset(self, offset: int) -> Backtest:
        """Return the backtest whose schedule starts `offset` sessions later."""
        if not offset:
            return self
        return Backtest.from_simulation(replace(self.setup, rebalance_offset=offset, shared_targets=None))

    def get_offset_equity(self, offset: int) -> pd.Series:
        """Return the equity of `simulate_offset`, which is kept for the results that share this benchmark."""
        if offset not in self._equity_by_offset:
            self._equity_by_offset[offset] = self.simulate_offset(offset).equity
        return self._equity_by_offset[offset]

    def equity_on(self, days: pd.DatetimeIndex) -> pd.Series:
        """The latest equity at each of `days`, so that no return moves to an earlier day."""
        equity = self.equity.reindex(days, method="ffill").fillna(self.cash)
        return equity.where(days != days[0], self.cash)

    def _repr_html_(self) -> str:
        heading = (
            f"{self.setup.strategy.label} on {self.bars.name}: {self.total_return:+.2%} over {len(self.returns)} days"
        )
        chart = chart_html(self.equity.to_frame("equity"))
        return f"<p>{escape(heading)}</p>{chart}{self.orders.to_html(max_rows=10, index=False)}"


def backtest(
    bars: Bars,
    forecasts: Forecasts,
    market: str | Market = AUTO,
    strategy: Any = None,
    cash: float = DEFAULT_CASH,
    *,
    rebalance: int | str | None = None,
    rates: Any = None,
) -> Backtest:
    """Trade the forecasts: decide at each origin's close, fill by the market's rule, and pay its costs.

    `market` is a SPEC such as `cn-stock:commission=0.0001`; by default the prices' code chooses it.
    `strategy` is a SPEC, a `backtrader.Strategy` or a `.py` file that defines one; by default `long-flat`, or
    `top` in a universe. A built-in one trades every `rebalance` days, `weekly` or `monthly`. Idle cash earns `rates`,
    a series in percent a year.
    """
    if not isinstance(bars, Bars) or not isinstance(forecasts, Forecasts):
        raise InputError("backtest takes the Bars from read_prices, then the Forecasts of one model.")
    when = _Timing.checked({"rebalance": rebalance}, "backtest").rebalance
    strategy = strategy or default_strategy(is_book=isinstance(bars, Universe))
    setup = Setup.checked(bars, forecasts, market, strategy, cash, when, None if rates is None else read_driver(rates))
    if not setup.rows:
        raise InputError(f"No forecast of {forecasts.model} has a known outcome yet.")
    return Backtest.of(setup)
