"""When a built-in rule decides, and what it then knows."""

from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import BeforeValidator

from ..data_feeds import Forecasts, Scores
from ..data_feeds.scores import nominal_return
from .rules import Outlook, Rule
from .targets import Targets
from .venue import Terms

PERIODS = {"weekly": "W", "monthly": "M"}
MAX_OFFSET_COUNT = 21
MIN_FRESH_FORECAST_SHARE = 0.5  # of an offset's rebalance dates, which must have a forecast


def _rebalance(value: object) -> object:
    if value not in PERIODS and not (str(value).isdecimal() and int(str(value)[:9]) > 0):
        raise ValueError("it should be a number of days, weekly or monthly")
    return value


Rebalance = Annotated[int | Literal["weekly", "monthly"], BeforeValidator(_rebalance)]


def targets_of(rule: Rule, terms: Terms, forecasts: Forecasts | None, rebalance: Rebalance, offset: int = 0) -> Targets:
    """Up to the last forecast, which for a signal is made at the last close."""
    panel = terms.venue.panel
    needed = find_signal_rows(terms, forecasts, uses_forecasts=rule.uses_forecasts)
    rows = deciding_rows(panel.days, needed, rebalance, offset)
    if isinstance(forecasts, Scores):  # a book stays as it is through a day without scores
        rows = np.intersect1d(rows, needed)
    expected = downside = np.full((len(rows), len(panel.codes)), np.nan)
    if isinstance(forecasts, Scores):
        expected = forecasts.table.reindex(panel.days[rows]).to_numpy(np.float64)
    elif forecasts is not None and rule.uses_forecasts:
        forecast_rows = _select_rows(forecasts, terms, terms.rows.stop)
        made = np.full((3, len(panel.days), 1), np.nan)
        made[:, needed, 0] = [forecast_rows[name].to_numpy(np.float64) for name in ("last_close", "forecast", "lower")]
        close, forecast, lower = made[:, rows]
        expected, downside = forecast / close - 1, (forecast - lower) / close
    close = pd.DataFrame(panel.close[: rows[-1] + 1], panel.days[: rows[-1] + 1], copy=False)
    outlook = Outlook(
        close,
        rows,
        expected,
        downside,
        panel.is_member[rows],
        panel.has_traded[rows],
        panel.tie_keys[rows],
        terms.venue.sessions[0].market,
        terms.cash,
    )
    return Targets(rows, rule.weights(outlook), np.full(len(rows), rule.band_among(len(panel.codes))))


def _select_rows(forecasts: Forecasts, terms: Terms, stop_row: int) -> pd.DataFrame:
    """Return the forecasts' `frame`, and their pending rows with origins before `stop_row` of the panel."""
    if forecasts.pending is None or terms.rule_version == 1:
        return forecasts.frame
    is_in_test = terms.venue.panel.days.get_indexer(forecasts.pending["origin"]) < stop_row
    return forecasts.all_rows.iloc[: len(forecasts) + int(is_in_test.sum())]


def find_signal_rows(terms: Terms, forecasts: Forecasts | None, *, uses_forecasts: bool) -> np.ndarray:
    """Return the panel's rows on which a rule has the inputs for a decision."""
    if forecasts is None:
        return np.array(terms.rows)
    origins = terms.venue.panel.days.get_indexer(_select_rows(forecasts, terms, terms.rows.stop)["origin"])
    return np.asarray(origins) if uses_forecasts else np.arange(origins[0], origins[-1] + 1)


def deciding_rows(days: pd.DatetimeIndex, origins: np.ndarray, rebalance: Rebalance, offset: int = 0) -> np.ndarray:
    """Every so many days, or on the first of each week or month. One without a forecast is followed by the next day.

    `offset` moves each of those dates that many sessions later.
    """
    if offset:
        scheduled_rows = np.append(_find_scheduled_rows(days, origins, rebalance) + offset, len(days) + offset)
        following = scheduled_rows[scheduled_rows.searchsorted(np.arange(len(days)), side="right")]
    elif isinstance(rebalance, str):
        periods = days.to_period(PERIODS[rebalance]).asi8
        following = periods.searchsorted(periods, side="right")
    else:
        following = np.arange(len(days)) + rebalance
    has_forecast, deciding, row = set(origins.tolist()), [], int(origins[0]) + offset
    while row <= origins[-1]:
        deciding.append(row)
        row = int(following[row]) if row in has_forecast else row + 1
    return np.array(deciding, int)


def _find_scheduled_rows(days: pd.DatetimeIndex, origins: np.ndarray, rebalance: Rebalance) -> np.ndarray:
    return np.intersect1d(deciding_rows(days, origins, rebalance), origins)


def list_rebalance_offsets(days: pd.DatetimeIndex, origins: np.ndarray, rebalance: Rebalance) -> list[int]:
    """Return the offsets, in sessions from 0, at which the schedule could start and have fresh forecasts.

    Past `MAX_OFFSET_COUNT`, they are evenly spaced. A schedule with a single rebalance date has only offset 0.
    """
    scheduled_rows = _find_scheduled_rows(days, origins, rebalance)
    if len(scheduled_rows) < 2:
        return [0]
    if isinstance(rebalance, str):
        period_sessions = int(np.median(np.unique(days.to_period(PERIODS[rebalance]).asi8, return_counts=True)[1]))
    else:
        period_sessions = rebalance
    offsets = []
    for offset in range(min(period_sessions, origins[-1] - origins[0])):
        shifted_rows = scheduled_rows[scheduled_rows + offset <= origins[-1]] + offset
        if np.isin(shifted_rows, origins).mean() > MIN_FRESH_FORECAST_SHARE:
            offsets.append(offset)
    offset_count = min(len(offsets), MAX_OFFSET_COUNT)
    return [offsets[index * len(offsets) // offset_count] for index in range(offset_count)]


def lines_of(forecasts: Forecasts, terms: Terms, delay: int) -> dict[str, np.ndarray]:
    """For a user's strategy, by day and instrument. A forecast that is held back keeps its return."""
    days, close = terms.venue.panel.days, terms.venue.panel.traded_close
    forecast_rows = _select_rows(forecasts, terms, terms.rows.stop + 1)
    if isinstance(forecasts, Scores):
        scores = forecasts.table.loc[forecast_rows["origin"]].reindex(days).shift(delay).to_numpy(np.float64)
        return {"score": scores, "forecast": close * (1 + nominal_return(scores))}
    if not forecasts.has_model:
        return {}
    made = forecast_rows.set_index("origin").reindex(days).shift(delay)
    moved = close / made[["last_close"]].to_numpy(np.float64) if delay else 1.0
    lines = {name: made[[name]].to_numpy(np.float64) * moved for name in ("forecast", "lower", "upper")}
    return lines | {"score": lines["forecast"] / close - 1}
