"""The feeds that backtrader runs on."""

import datetime as dt
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import backtrader as bt
import numpy as np
import pandas as pd

from .venue import Venue

FORECAST_LINES = ("forecast", "lower", "upper", "score")
PRICE_LINES = ("open", "high", "low", "close")


class Feed(bt.feed.DataBase):
    lines: Any = (*FORECAST_LINES, "factor", "member")
    params = (("table", None), ("warm_up", 0), ("hidden", 0))

    def __init__(self, **params: Any) -> None:
        # An exponential average would otherwise start from a NaN, and stay there.
        self.updateminperiod(self.p.hidden + 1)
        for line in self.lines:
            line.updateminperiod(self.p.hidden + 1)
        for name in FORECAST_LINES:
            getattr(self.lines, name).updateminperiod(self.p.warm_up + 1)

    def start(self) -> None:
        super().start()
        self._lines = [getattr(self.lines, name) for name in self.p.table]
        self._rows = map(np.ndarray.tolist, np.column_stack(list(self.p.table.values())))

    def _tick_fill(self, force: bool = False) -> None:
        """Daily bars have no ticks, and copying each bar into them is a tenth of a run."""

    def _load(self) -> bool:
        row = next(self._rows, None)
        for line, value in zip(self._lines, row or (), strict=False):
            line[0] = value
        return row is not None


class Clock:
    """A feed's line of dates, which stands at the broker's day."""

    def __init__(self, broker: Any, days: pd.DatetimeIndex) -> None:
        self.broker, self.ordinals = broker, ordinals(days).tolist()

    def __getitem__(self, ago: int) -> float:
        return float(self.ordinals[self.broker.row + ago])

    def datetime(self, ago: int = 0) -> dt.datetime:
        return dt.datetime.fromordinal(int(self[ago]))


class StandIn:
    """What an order needs of a feed, for rules that read none. Real ones would take most of a run."""

    p = SimpleNamespace(sessionend=dt.time())
    close = (np.nan,)
    _compensate = None

    def __init__(self, clock: Clock) -> None:
        self.datetime = clock

    def __len__(self) -> int:
        return int(self.datetime.broker.row) + 1

    def date2num(self, moment: dt.datetime) -> float:
        return moment.toordinal()


def ordinals(days: pd.DatetimeIndex) -> np.ndarray:
    return np.asarray(days.to_numpy("datetime64[D]").astype(float) + pd.Timestamp(0).toordinal())


def full_feed(venue: Venue, column: int, shown: slice, warm_up: int, lines: Mapping[str, np.ndarray]) -> Any:
    """Flat on days without a row, and NaN until it joins. `lines` are by the days shown, in each day's traded terms."""
    panel, sessions = venue.panel, venue.sessions[column]
    rows, has_row, is_member = panel.rows[shown, column], panel.has_row[shown, column], panel.is_member[shown, column]
    factor = sessions.bars.factor
    worth = factor[rows] / factor[max(rows[warm_up], 0)]
    prices = {name: np.where(has_row, getattr(sessions, name)[rows], sessions.close[rows]) for name in PRICE_LINES}
    table = {name: values if name == "score" else values * worth for name, values in {**prices, **lines}.items()}
    volume = sessions.bars.column("volume")[rows] if "volume" in sessions.bars.frame else np.nan
    table |= {"volume": np.where(has_row, volume, 0), "factor": worth}
    joins = int(is_member[warm_up:].argmax())
    hidden = warm_up + joins if joins else int((rows < 0).sum())
    table = {name: np.where(np.arange(len(rows)) < hidden, np.nan, values) for name, values in table.items()}
    table |= {"member": is_member, "datetime": ordinals(panel.days[shown])}
    return Feed(table=table, warm_up=warm_up, hidden=hidden)
