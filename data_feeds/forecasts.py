"""Forecasts of a later close, with the protocol that made them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from html import escape
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import AfterValidator, BeforeValidator, Field

from ..core import texts
from ..core.errors import InputError
from ..core.notebook import chart_html
from ..core.texts import Text
from .bars import Bars, iso, with_nulls

Protocol = Literal["walk-forward", "whole-series", "pretrained", "external"]
# What follows the name of forecasts that could not, or may not, have been made at the time.
LABELS: dict[Protocol, str] = {
    "whole-series": " [whole-series: uses future data]",
    "pretrained": " [pretrained: may have seen the test days]",
}

LONGEST_HORIZON = 250
NO_CHANGE = "no-change"
NO_MODEL = "none"
ONE_FIT = " (one fit)"
DATE_COLUMNS = ["origin", "target", "trained_through"]
COLUMNS = [*DATE_COLUMNS, "last_close", "forecast", "lower", "upper", "actual"]


def _as_horizons(value: Any) -> Any:
    if isinstance(value, str):
        return value.replace("，", ",").split(",")
    return list(value) if isinstance(value, Iterable) else [value]


Horizon = Annotated[int, Field(ge=1, le=LONGEST_HORIZON)]
# One, a list, or text such as 1,3,5.
Horizons = Annotated[
    list[Horizon],
    Field(min_length=1),
    BeforeValidator(_as_horizons),
    AfterValidator(lambda given: list(dict.fromkeys(given))),
]


def with_later_days(bars: Bars, later_days: Sequence[pd.Timestamp]) -> pd.DatetimeIndex:
    return bars.days.append(pd.DatetimeIndex(later_days, dtype=bars.days.dtype))


@dataclass(frozen=True, eq=False)
class Forecasts:
    """A row a forecast: made at the close of `origin`, for the close of `target`, `horizon` trading days later.

    Prices are those of one unit traded at the origin. Across an ex-date, `actual` is what that unit had become.
    """

    frame: pd.DataFrame
    model: str
    instrument: str
    protocol: Protocol = "walk-forward"
    signs_only: bool = False  # the source gave directions, so the size of each move means nothing
    notes: tuple[str, ...] = field(default=(), repr=False)
    made_with: dict[str, Any] = field(default_factory=dict, repr=False)  # the seed and the refit schedule
    nests_no_change: bool = field(default=False, repr=False)  # known to, and not merely possibly
    spec: str = field(default="", repr=False)  # how a study names the model, if it was walked here
    horizon: int = 1
    # Later rows whose targets are past the last bar. A strategy trades on them, and no accuracy measure counts them.
    pending: pd.DataFrame | None = field(default=None, repr=False)
    # The drivers and other columns of the user's that the model read. No audit can tell when their values were known.
    input_columns: tuple[str, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        rows = self.frame
        if rows.empty or not (rows["origin"] < rows["target"]).all():
            raise InputError(f"{self.model}: every forecast must be made before the day that it is for.")
        if not (rows["origin"].is_monotonic_increasing and rows["origin"].is_unique):
            raise InputError(f"{self.model}: forecasts must be in date order, one a day.")
        if self.protocol == "walk-forward" and not (rows["trained_through"] <= rows["origin"]).all():
            raise InputError(f"{self.model}: a walk-forward forecast cannot be trained on days after its origin.")
        broken = self.all_rows["origin"][~np.isfinite(self.all_rows["forecast"])]
        if len(broken):
            raise InputError(f"{self.model} gave no finite forecast on {broken.iloc[0]:%Y-%m-%d}. Check its settings.")

    @classmethod
    def at(
        cls,
        bars: Bars,
        origins: np.ndarray,
        model: str,
        protocol: Protocol,
        *,
        later_days: Sequence[pd.Timestamp] = (),
        horizon: int = 1,
        signs_only: bool = False,
        notes: tuple[str, ...] = (),
        made_with: dict[str, Any] | None = None,
        nests_no_change: bool = False,
        spec: str = "",
        input_columns: tuple[str, ...] = (),
        **columns: Any,
    ) -> Forecasts:
        """Forecasts made on the given rows of `bars`. `later_days` are the targets that lie past the last row."""
        days = with_later_days(bars, later_days)
        has_target = origins + horizon < len(days)
        frame = pd.DataFrame(
            {
                "origin": bars.days[origins],
                "target": days[np.where(has_target, origins + horizon, 0)].where(has_target),
                "trained_through": pd.Series(pd.NaT, index=range(len(origins)), dtype=bars.days.dtype),
                "last_close": bars.traded_close[origins],
                "actual": bars.as_traded(np.append(bars.close, np.full(horizon, np.nan))[origins + horizon], origins),
                **columns,
            }
        ).reindex(columns=COLUMNS)
        return cls(
            frame[has_target],
            model,
            bars.name,
            protocol,
            signs_only,
            notes,
            made_with or {},
            nests_no_change,
            spec,
            horizon,
            None if has_target.all() else frame[~has_target],
            input_columns,
        )

    @classmethod
    def none(cls, bars: Bars, origins: np.ndarray, horizon: int, later_days: Sequence[pd.Timestamp] = ()) -> Forecasts:
        """The days of a test alone, for a strategy that uses no model."""
        return cls.at(
            bars,
            origins,
            NO_MODEL,
            "walk-forward",
            later_days=later_days,
            horizon=horizon,
            signs_only=True,
            spec=NO_MODEL,
            forecast=bars.traded_close[origins],
            trained_through=bars.days[origins],
        )

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def all_rows(self) -> pd.DataFrame:
        """`frame` followed by `pending`."""
        return self.frame if self.pending is None else pd.concat([self.frame, self.pending], ignore_index=True)

    def select_tradable_rows(self, bars: Bars) -> pd.DataFrame:
        """Return `frame` and the pending rows on which an order could fill within `bars`."""
        rows = self.all_rows
        return rows[(np.arange(len(rows)) < len(self.frame)) | (rows["origin"] < bars.days[-1])]

    def column(self, name: str) -> np.ndarray:
        return self.frame[name].to_numpy(dtype=np.float64)

    def by_target(self, values: np.ndarray) -> pd.Series:
        return pd.Series(values, pd.DatetimeIndex(self.frame["target"]))

    @property
    def predicted_return(self) -> np.ndarray:
        return self.column("forecast") / self.column("last_close") - 1

    @property
    def actual_return(self) -> np.ndarray:
        return self.column("actual") / self.column("last_close") - 1

    @property
    def has_model(self) -> bool:
        return self.spec != NO_MODEL

    @property
    def is_no_change(self) -> bool:
        return not self.predicted_return.any()

    @cached_property
    def overlap(self) -> int:
        """How many forecasts usually await their outcome at once: the horizon, if there is one every day."""
        awaiting = self.frame["origin"].searchsorted(self.frame["target"]) - np.arange(len(self))
        return math.ceil(np.median(awaiting))

    @property
    def plain_name(self) -> str:
        """Without its label, and in a form that can be said in Chinese."""
        if self.model == self.spec and self.spec in (NO_CHANGE, "ar"):
            return Text(f"name.{self.spec}")
        name = self.model.removesuffix(LABELS.get(self.protocol, ""))
        return Text("name.one_fit", name=name.removesuffix(ONE_FIT)) if name.endswith(ONE_FIT) else name

    def labelled(self, name: str) -> str:
        """A name for these forecasts with their label, if they have one, in a form that can be said in Chinese."""
        return Text(f"label.{self.protocol}", name=name) if self.protocol in LABELS else name

    def rows_in(self, bars: Bars) -> np.ndarray:
        """The row of `bars` on which each forecast was made."""
        rows = bars.days.get_indexer(self.frame["origin"])
        if (rows < 0).any() or not np.allclose(bars.traded_close[rows], self.column("last_close"), rtol=1e-9, atol=0):
            raise InputError(
                f"The forecasts of {self.model} were not made on {bars.name}. Pass the bars they came from."
            )
        return np.asarray(rows)

    def between(self, first_origin: pd.Timestamp, last_origin: pd.Timestamp) -> Forecasts:
        def select(rows: pd.DataFrame) -> pd.DataFrame:
            return rows[rows["origin"].between(first_origin, last_origin)].reset_index(drop=True)

        return replace(self, frame=select(self.frame), pending=None if self.pending is None else select(self.pending))

    def after(self, earlier: Forecasts) -> Forecasts:
        """With those of the earlier forecasts that were made before its first."""
        before = earlier.frame[earlier.frame["origin"] < self.frame["origin"].iloc[0]]
        return replace(self, frame=pd.concat([before, self.frame], ignore_index=True))

    def until(self, last_target: pd.Timestamp) -> Forecasts:
        """Return these forecasts with those for later days pending, as if the bars ended on `last_target`."""
        rows = self.all_rows
        is_due = rows["target"] <= last_target
        return replace(self, frame=rows[is_due], pending=None if is_due.all() else rows[~is_due])

    def no_change(self) -> Forecasts:
        """The yardstick for these same days: the target equals the origin."""
        frame = self.frame.assign(
            forecast=self.frame["last_close"], trained_through=self.frame["origin"], lower=np.nan, upper=np.nan
        )
        return Forecasts(frame, NO_CHANGE, self.instrument, spec=NO_CHANGE, horizon=self.horizon)

    def to_json(self, bars: Bars) -> dict[str, Any]:
        """What `bars` does not already hold."""
        rows = self.all_rows
        trained = bars.days.get_indexer(rows["trained_through"])
        return {
            **{
                name: getattr(self, name)
                for name in ("model", "protocol", "signs_only", "made_with", "nests_no_change", "spec", "horizon")
            },
            "input_columns": list(self.input_columns),
            "notes": [texts.pack(note) for note in self.notes],
            "origins": bars.days.get_indexer(rows["origin"]).tolist(),
            "last_target": iso(self.frame["target"].iloc[-1]),
            "trained_through": trained.tolist() if (trained >= 0).all() else None,
            "columns": {name: with_nulls(rows[name].to_numpy(np.float64)) for name in ("forecast", "lower", "upper")},
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any], bars: Bars) -> Forecasts:
        trained = {"trained_through": bars.days[stored["trained_through"]]} if stored["trained_through"] else {}
        columns: dict[str, Any] = {name: np.array(one, dtype=np.float64) for name, one in stored["columns"].items()}
        return cls.at(
            bars,
            np.array(stored["origins"]),
            stored["model"],
            stored["protocol"],
            signs_only=stored["signs_only"],
            notes=tuple(map(texts.unpack, stored["notes"])),
            made_with=stored["made_with"],
            nests_no_change=stored["nests_no_change"],
            spec=stored["spec"],
            horizon=stored["horizon"],
            input_columns=tuple(stored.get("input_columns", ())),
            **columns,
            **trained,
        ).until(pd.Timestamp(stored["last_target"]))

    def _repr_html_(self) -> str:
        chart = chart_html(self.frame.set_index("target")[["actual", "forecast"]])
        return f"<p>{escape(self.model)} ({self.protocol})</p>{chart}{self.frame.to_html(max_rows=10, index=False)}"
