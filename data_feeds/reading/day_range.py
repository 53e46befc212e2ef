"""Checking each bar against itself."""

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.texts import Text
from ..bars import is_copy, is_within, iso
from .table import Column

DAY_RANGE = ("open", "high", "low")


def checked_range(
    frame: pd.DataFrame, used: dict[str, Column], source: str, notes: list[str]
) -> tuple[pd.DataFrame, np.ndarray]:
    """The bars with a usable open, high and low where the file has those columns, and the days without a range."""
    frame = frame.assign(**{name: frame[name].where(frame[name] > 0) for name in DAY_RANGE if name in frame})
    frame = frame.dropna(axis=1, how="all")
    for name in DAY_RANGE:
        if name in frame and (count := int(frame[name].isna().sum())):
            notes.append(Text("note.missing_price", source=source, column=Text(f"field.{name}"), count=count))
    close, has_range = frame["close"], np.zeros(len(frame), bool)
    opens = frame.get("open", close).fillna(close)  # the same day's close: an order then waits for it
    if {"high", "low"} <= set(frame):
        high, low = frame["high"], frame["low"]
        has_range = (high >= low).to_numpy()
        # A copied open is no typing error, and the broker has its own rule for it.
        stray = has_range & ~is_within(opens, low, high) & ~is_copy(opens, close.shift()) & (opens != close)
        faults = {
            "its high is below its low": high < low,
            "its open is outside its range": stray & (high > low),
            "its close is outside its range": (high > low) & ~is_within(close, low, high),
        }
        for fault, days in faults.items():
            if 2 * days.sum() > len(frame):
                columns = ", ".join(
                    f"{name} = {used[name].header!r}" for name in (*DAY_RANGE, "close") if name in frame
                )
                raise InputError(
                    f"{source} cannot be right: on most days {fault} ({columns}). Put the headers in the order of "
                    "their columns, or export the file again."
                )
        for key, days in (("note.inverted_range", high < low), ("note.stray_open", stray)):
            if days.any():
                notes.append(Text(key, source=source, count=int(days.sum()), day=iso(days.idxmax())))
        opens = opens.mask(stray, close)
        frame = frame.assign(high=high.mask(high < low), low=low.mask(high < low))
    stand_ins = {"open": opens, "high": np.maximum(opens, close), "low": np.minimum(opens, close)}
    mended = {
        name: opens if name == "open" else frame[name].fillna(stand_ins[name]) for name in DAY_RANGE if name in frame
    }
    return frame.assign(**mended), ~has_range
