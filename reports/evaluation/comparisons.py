"""Forecasts against one another, and in parts of the test."""

import numpy as np
import pandas as pd

from ...data_feeds import Forecasts
from ...data_feeds.bars import iso
from .accuracy import Accuracy, accuracy
from .significance.forecast_skill import Significance, diebold_mariano

FEWEST_DAYS_BY_YEAR = 730  # calendar days; a shorter test is cut in three


def pairwise(one: Forecasts, other: Forecasts) -> Significance | None:
    """Diebold-Mariano on their common days. It is positive where `one` has the smaller errors, and two-sided."""
    origins = one.frame["origin"], other.frame["origin"]
    own, theirs = origins[0].isin(origins[1]).to_numpy(), origins[1].isin(origins[0]).to_numpy()
    prices = one.column("actual")[own], one.column("forecast")[own], other.column("forecast")[theirs]
    if not (test := diebold_mariano(*prices, max(one.overlap, other.overlap))):
        return None
    return Significance(test.statistic, 2 * min(test.p_value, 1 - test.p_value))


def periods_of(days: pd.DatetimeIndex) -> pd.Series:
    """For each day of a test, the name of its period: a calendar year, or else a third of the test."""
    if (days[-1] - days[0]).days >= FEWEST_DAYS_BY_YEAR:
        return pd.Series(days.year.astype(str), days)
    thirds = [rows for rows in np.array_split(np.arange(len(days)), 3) if len(rows)]
    names = [f"{iso(days[rows[0]])} – {iso(days[rows[-1]])}" for rows in thirds]
    return pd.Series(np.repeat(names, [len(rows) for rows in thirds]), days)


def accuracy_by_period(forecasts: Forecasts, days: pd.DatetimeIndex) -> dict[str, Accuracy]:
    """A forecast belongs to the period of its target."""
    periods = periods_of(days).reindex(forecasts.frame["target"]).to_numpy()
    return {str(period): accuracy(forecasts, periods == period) for period in pd.Series(periods).dropna().unique()}
