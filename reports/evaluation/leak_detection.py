"""Running the leak detectors on a model's input columns, and on its scores or forecasts."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from ...core.texts import Text
from ...data_feeds import Bars, Forecasts
from ...strategies.venue import Venue
from .ranking import RankedDays
from .significance import leak_signs
from .significance.foresight import Foresight
from .significance.score_leak_detectors import detect_score_leak
from .significance.score_look_ahead import MAX_LEAD_DAYS, ResidualReturns

MIN_COLUMN_DAYS = 500  # a shorter test is extended backwards, since a column has values before it
COLUMN_RETURN_SCALE = 0.01  # of the forecast returns that stand for a column


def detect_panel_leak(ranked: RankedDays) -> str | None:
    """Return why a model's input columns, or else its scores, appear to contain later prices."""
    panel, rows = ranked.venue.panel, _extend_backwards(ranked.origins)
    for name in ranked.scores.input_columns:
        columns = [bars.join_extras().reindex(columns=[name])[name].to_numpy(np.float64) for bars in panel.instruments]
        values = panel.carried(columns)
        values = np.where(panel.is_ranked & np.isfinite(values), values, np.nan)
        as_scores = replace(ranked.scores, table=pd.DataFrame(values, panel.days, panel.codes))
        if reason := RankedDays(as_scores, ranked.venue).suspected_leak() or _detect_look_ahead(
            values[rows], np.array(rows), ranked.venue
        ):
            return Text("verdict.column_leaks", column=name, reason=reason)
    return ranked.suspected_leak() or _detect_look_ahead(ranked.scores.values, ranked.origins, ranked.venue)


def detect_series_leak(foresight: Foresight) -> str | None:
    """Return why a model's input columns, or else its forecasts, appear to contain later prices."""
    for name in foresight.forecasts.input_columns if len(foresight.rows) else ():
        if reason := _detect_series_column_leak(foresight.bars, name, _extend_backwards(foresight.rows)):
            return Text("verdict.column_leaks", column=name, reason=reason)
    return leak_signs.suspected_leak(foresight)


def _extend_backwards(origins: np.ndarray) -> range:
    return range(max(min(origins[0], origins[-1] - MIN_COLUMN_DAYS), 0), origins[-1] + 1)


def _detect_look_ahead(scores: np.ndarray, origins: np.ndarray, venue: Venue) -> str | None:
    return detect_score_leak(scores, origins, _get_residual_returns(venue, int(origins[0]), int(origins[-1])))


@lru_cache(maxsize=2)  # a universe's models share one for their scores, and one for their columns
def _get_residual_returns(venue: Venue, first_origin: int, last_origin: int) -> ResidualReturns:
    rows = slice(last_origin + MAX_LEAD_DAYS + 2)
    return ResidualReturns(venue.panel.close[rows], venue.quotes[rows], venue.panel.is_ranked[rows], first_origin)


@lru_cache(maxsize=64)  # an instrument's models share their columns
def _detect_series_column_leak(bars: Bars, name: str, rows: range) -> str | None:
    """Take the column's level, and then its daily change, for a forecast of the next day's return."""
    column = bars.join_extras()[name].replace([np.inf, -np.inf], np.nan).ffill()
    for series in (column, column.diff()):
        values = series.iloc[rows.start : rows.stop]
        if not values.std() > 0:
            continue
        predicted_returns = COLUMN_RETURN_SCALE * ((values - values.mean()) / values.std()).fillna(0).to_numpy()
        prices = bars.traded_close[rows] * (1 + predicted_returns)
        forecasts = Forecasts.at(bars, np.array(rows), name, "external", forecast=prices)
        if reason := leak_signs.detect_column_leak(Foresight(forecasts, bars)):
            return reason
    return None
