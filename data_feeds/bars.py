"""One instrument's days."""

from dataclasses import asdict, dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import BeforeValidator

from ..core import texts
from ..core.cache import content_key
from ..core.errors import InputError
from ..core.texts import Text
from .instrument import Instrument, parse_instrument
from .periods import compute_publication_lags, period_ends, spacing
from .reading.dates import split_date

PRICE_COLUMNS = ("open", "high", "low", "close")
OWN_COLUMNS = (*PRICE_COLUMNS, "volume", "amount")
MOST_DAYS = 100_000
ROUNDING = 1e-6  # by which two prices may differ and be the same; Yahoo keeps seven digits
EXPORT_ADVICE = Text("error.export")
LONG_WEEKEND = 4  # days
MAX_DRIVER_LAG_DAYS = 730
DRIVER_STALE_DAYS = 100  # long enough for quarterly series

Day = str | date | datetime
# What is true of some days.
Mark = Literal[
    "suspended",
    "special",  # an ST share, with its narrower limit
    "limit-up",  # the day's high is its limit
    "limit-down",
    "no-range",  # the file has no usable high or low, and the open and close stand in
    "real-jump",  # the user says that its move is a true one
    "relisted",  # another company has taken the code, and its prices are linked to the earlier ones without a return
]


def as_day(value: Day) -> pd.Timestamp:
    """A day that the user typed. Only year-first spellings are taken, as the others can be misread."""
    if isinstance(value, date):
        return pd.Timestamp(value.year, value.month, value.day)
    parts = split_date(str(value))
    try:
        if parts and parts.order == "ymd":
            return pd.Timestamp(*parts.numbers)
    except ValueError:
        pass
    raise InputError(Text("error.not_a_day", value=value))


Date = Annotated[date, BeforeValidator(lambda value: as_day(value).date())]


def iso(day: Any) -> str:
    return str(pd.Timestamp(day).date())


@dataclass(frozen=True, eq=False)
class Bars:
    """One instrument, as `read_prices` gives it: ascending, unique, zone-free days with a close.

    `frame` has the holder's prices: what one unit held since the file's first day is worth, with its dividends
    reinvested. `traded` has the prices at which orders were filled. Further columns are drivers.
    """

    frame: pd.DataFrame
    name: str = "prices"
    notes: tuple[str, ...] = field(default=(), repr=False)
    averaged: bool = False  # the close is a day's average or settlement price, at which no order can be placed
    instrument: Instrument = field(default_factory=Instrument)  # empty unless the file itself has a code
    # By day of a dividend or share issue, how many traded units that one unit has become.
    growth: pd.Series | None = field(default=None, repr=False)
    has_reference: bool = field(default=False, repr=False)  # the source accounts for them, so each jump left is real
    adjusted_close: pd.Series | None = field(default=None, repr=False)  # the file's own, where it was the price column
    marks: dict[Mark, pd.DatetimeIndex] = field(default_factory=dict, repr=False)
    is_vouched: bool = field(default=False, repr=False)  # no check of its adjustment may refuse it
    # The source's other columns of numbers, by day. A model reads only those that its `inputs` name.
    extras: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    volume_unit: float | None = field(default=None, repr=False)  # shares per unit of volume, if its header says
    delisting_dates: tuple[pd.Timestamp, ...] = field(default=(), repr=False)  # the last day of each listing

    def __post_init__(self) -> None:
        days = self.frame.index
        if not isinstance(days, pd.DatetimeIndex) or days.tz is not None or "close" not in self.frame:
            raise InputError("Bars need zone-free dates and a close. Build them with read_prices().")
        if not (days.is_monotonic_increasing and days.is_unique and np.isfinite(self.close).all()):
            raise InputError("Bars need ascending, unique dates and finite closes. Build them with read_prices().")
        if not 0 < len(days) <= MOST_DAYS:
            raise InputError(f"{self.name} has {len(days):,} days. From 1 to {MOST_DAYS:,} are supported.")

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def days(self) -> pd.DatetimeIndex:
        return self.frame.index

    @cached_property
    def close(self) -> np.ndarray:
        return self.column("close")

    @property
    def drivers(self) -> list[str]:
        return [name for name in self.frame if name not in OWN_COLUMNS]

    def join_extras(self) -> pd.DataFrame:
        """Return `frame` with the columns of `extras` beside it."""
        return self.frame.join(self.extras.drop(columns=list(self.frame), errors="ignore").reindex(self.days))

    @property
    def span(self) -> str:
        return Text("name.span", first=iso(self.days[0]), last=iso(self.days[-1]))

    def column(self, name: str) -> np.ndarray:
        return self.frame[name].to_numpy(dtype=np.float64)

    def marked(self, mark: Mark) -> np.ndarray:
        return np.asarray(self.days.isin(self.marks.get(mark, ())))

    @property
    def code(self) -> str:
        return self.instrument.code

    @cached_property
    def factor(self) -> np.ndarray:
        """The holder's price over the traded one."""
        if self.growth is None:
            return np.ones(len(self))
        return np.append(1.0, self.growth)[self.growth.index.searchsorted(self.days, side="right")]

    @cached_property
    def traded(self) -> pd.DataFrame:
        prices = self.frame[[name for name in PRICE_COLUMNS if name in self.frame]]
        factor = self.factor[:, None]
        # Rounding restores the file's digits, which multiplying and dividing may have blurred.
        return pd.DataFrame(
            np.where(factor == 1, prices, (prices.to_numpy() / factor).round(9)), self.days, prices.columns
        )

    @cached_property
    def traded_close(self) -> np.ndarray:
        return self.traded["close"].to_numpy(dtype=np.float64)

    def as_traded(self, prices: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Holder's prices in the terms of the traded close on each of `rows`."""
        return np.where(self.factor[rows] == 1, prices, self.traded_close[rows] * (prices / self.close[rows]))

    def with_actions(self, steps: np.ndarray) -> Bars:
        """Bars of traded prices as the holder's. `steps` is what one unit became overnight: 1 on most days."""
        if (steps == 1).all():
            return self
        factor = steps.cumprod()
        frame = self.frame.assign(**{name: self.frame[name] * factor for name in self.traded})
        growth = pd.Series(factor * self.factor, self.days)
        return replace(self, frame=frame, growth=growth[growth != growth.shift(fill_value=1.0)])

    def between(self, first: Day | None = None, last: Day | None = None) -> Bars:
        frame = self.frame.loc[as_day(first) if first else None : as_day(last) if last else None]
        if frame.empty:
            asked = Text(
                "name.span",
                first=str(first) if first else Text("name.its_start"),
                last=str(last) if last else Text("name.its_end"),
            )
            raise InputError(Text("error.no_day_between", name=self.name, span=self.span, asked=asked))
        return replace(self, frame=frame)

    def require_positive(self) -> None:
        """Returns and logarithms need prices above zero; only a driver may go below."""
        bad = self.frame["close"][self.close <= 0]
        if len(bad):
            raise InputError(
                Text(
                    "error.not_positive", name=self.name, close=bad.iloc[0], day=iso(bad.index[0]), advice=EXPORT_ADVICE
                )
            )

    def at_period_ends(self) -> Bars:
        """Each row dated on the day by which it must have been known. That moves no row of a daily series."""
        ends = period_ends(self.days)
        if ends.equals(self.days):
            return self
        return replace(
            self,
            frame=self.frame.set_axis(ends)[~ends.duplicated(keep="last")],
            marks={mark: ends[self.marked(mark)] for mark in self.marks},
            notes=(*self.notes, Text("note.period_ends", name=self.name)),
        )

    def shift_to_publication_dates(self, lag_days: int | None) -> Bars:
        """Date monthly and slower rows `lag_days` after their period's end, or after the usual lag if that is None."""
        period_bars = self.at_period_ends()
        lags = compute_publication_lags(period_bars.days, lag_days)
        if not lags.any():
            return period_bars
        days = day_index(np.maximum.accumulate(period_bars.days.to_numpy("datetime64[D]") + lags.astype("m8[D]")))
        return replace(
            period_bars,
            frame=period_bars.frame.set_axis(days)[~days.duplicated(keep="last")],
            notes=(*period_bars.notes, Text("note.publication_lag", name=self.name, days=int(lags.max()))),
        )

    def with_driver(self, driver: Bars, *, same_day: bool = False, lag: int | None = None) -> Bars:
        """Add the driver's latest value as of each close: from an earlier date, unless `same_day` is declared.

        `lag` is the publication lag of a monthly or slower driver in calendar days, and by default the usual one.
        """
        if lag is not None and not (isinstance(lag, int) and 0 <= lag <= MAX_DRIVER_LAG_DAYS):
            raise InputError(Text("error.driver_lag", lag=lag, limit=MAX_DRIVER_LAG_DAYS))
        driver = driver if same_day else driver.shift_to_publication_dates(lag)
        latest = driver.days.searchsorted(self.days, side="right" if same_day else "left") - 1
        known = (latest >= 0) & ((self.days - driver.days[latest]).days <= DRIVER_STALE_DAYS)
        if not known.any():
            raise InputError(
                Text("error.driver_misses", driver=driver.name, its_span=driver.span, name=self.name, span=self.span)
            )
        name = driver.name
        while name in self.frame or name in OWN_COLUMNS:
            name += "'"
        frame = self.frame.copy()
        frame[name] = np.where(known, driver.close[latest], np.nan)
        notes = [*driver.notes, Text("note.same_day_driver" if same_day else "note.lagged_driver", name=name)]
        if not known.all():
            notes.append(Text("note.driver_gaps", name=name, count=int((~known).sum())))
        if (age := (self.days[-1] - driver.days[latest[-1]]).days) > spacing(driver.days)[latest[-1]] + LONG_WEEKEND:
            notes.append(Text("note.stale_driver", name=name, day=iso(driver.days[latest[-1]]), days=age))
        return replace(self, frame=frame, notes=(*self.notes, *notes))

    def fingerprint(self) -> str:
        parts = [self.days.to_numpy("datetime64[D]"), list(self.frame), self.frame.to_numpy(np.float64)]
        if (self.factor != 1).any():
            parts.append(self.factor)
        return content_key(*parts)

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "averaged": self.averaged,
            "notes": [texts.pack(note) for note in self.notes],
            **self.dump_identity(),
            "growth": _series_json(self.growth),
            "has_reference": self.has_reference,
            "is_vouched": self.is_vouched,
            "adjusted_close": _series_json(
                None if self.adjusted_close is None else self.adjusted_close.reindex(self.days)
            ),
            "marks": {mark: _iso_days(self.days[self.marked(mark)]) for mark in self.marks},
            "days": _iso_days(self.days),
            "columns": {name: with_nulls(self.column(name)) for name in self.frame},
            "extras": {name: with_nulls(values.to_numpy()) for name, values in self.extras.reindex(self.days).items()},
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Bars:
        frame = pd.DataFrame(stored["columns"], index=day_index(stored["days"]), dtype=np.float64)
        return cls(
            frame,
            stored["name"],
            tuple(map(texts.unpack, stored["notes"])),
            stored["averaged"],
            growth=_series_of(stored["growth"]),
            has_reference=stored["has_reference"],
            adjusted_close=_series_of(stored["adjusted_close"]),
            marks={mark: day_index(days) for mark, days in stored["marks"].items()},
            is_vouched=stored["is_vouched"],
            extras=pd.DataFrame(stored.get("extras"), frame.index, dtype=np.float64),  # the earlier formats have none
            **load_identity(stored),
        )

    def dump_identity(self) -> dict[str, Any]:
        """Return the instrument, the volume unit and the delisting dates as JSON values."""
        return {
            "identity": asdict(self.instrument),
            "volume_unit": self.volume_unit,
            "delisting_dates": [iso(day) for day in self.delisting_dates],
        }

    def _repr_html_(self) -> str:
        return str(self.frame.to_html(max_rows=10))


def load_identity(stored: dict[str, Any]) -> dict[str, Any]:
    """Return the `Bars` fields that `dump_identity` wrote. A signal's history of 0.2.0 has only a `code`."""
    return {
        "instrument": Instrument(**stored["identity"]) if "identity" in stored else parse_instrument(stored["code"]),
        "volume_unit": stored.get("volume_unit"),
        "delisting_dates": tuple(map(pd.Timestamp, stored.get("delisting_dates", ()))),
    }


def day_before(values: np.ndarray) -> np.ndarray:
    """Each row's value on the row before. The first keeps its own."""
    return np.append(values[:1], values[:-1])


def is_copy(opens: Any, previous_close: Any) -> Any:
    return np.isclose(opens, previous_close, rtol=ROUNDING, atol=0)


def is_within(price: Any, low: Any, high: Any) -> Any:
    return (price >= low * (1 - ROUNDING)) & (price <= high * (1 + ROUNDING))


def _iso_days(days: pd.DatetimeIndex) -> list[str]:
    return list(days.to_numpy("datetime64[D]").astype(str).tolist())


def _series_json(series: pd.Series | None) -> dict[str, float | None] | None:
    return None if series is None else dict(zip(_iso_days(series.index), with_nulls(series.to_numpy()), strict=True))


def _series_of(stored: dict[str, float | None] | None) -> pd.Series | None:
    return None if stored is None else pd.Series(list(stored.values()), day_index(list(stored)), dtype=np.float64)


def with_nulls(values: np.ndarray) -> list[float | None]:
    """JSON has no NaN."""
    return [None if value != value else value for value in values.tolist()]


def day_index(days: Any) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(np.asarray(days, dtype="datetime64[D]").astype("datetime64[us]"), name="date")
