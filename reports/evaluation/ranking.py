"""How well scores ranked a universe's members, from fill to fill."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
import pandas as pd
from scipy import stats

from ...core.ranks import centred_ranks, correlations, rank_correlations
from ...core.texts import Text
from ...data_feeds import Scores
from ...strategies.venue import Venue
from .accuracy import Accuracy
from .numbers import ROUGH_PERCENT, TWO_PLACES, defined, quotient
from .significance.forecast_skill import Significance, above_zero
from .significance.overlap import error_of_mean

LEADS = 20  # days over which the decay is followed
PLAUSIBLE_IC = 0.25  # several times the best that is published for daily scores
LATER_MARGIN = 0.08  # by which a later day's IC may pass that of the days forecast
CONFIDENCE = 2.33  # standard errors: one-sided 99%
FEWEST_DAYS = 8


@dataclass(frozen=True)
class Ranking:
    ic_ratio: Annotated[float | None, TWO_PLACES]  # the daily IC's mean over its deviation
    ic_positive: Annotated[float | None, ROUGH_PERCENT]  # the share of days
    decay: list[float | None]  # the IC with each single day's move, from the first fill on
    quintiles: list[float | None]  # yearly returns over the members' mean, before costs, from the lowest scores up


@dataclass(frozen=True, eq=False)
class RankedDays:
    """Scores beside what followed them."""

    scores: Scores
    venue: Venue

    @cached_property
    def origins(self) -> np.ndarray:
        return np.asarray(self.venue.panel.days.get_indexer(self.scores.frame["origin"]))

    def _gains(self, prices: np.ndarray, wait: int, days: int) -> np.ndarray:
        """From `wait` days after each origin, and NaN past the last day."""
        ends = self.origins + wait + days
        gains = prices.take(ends, axis=0, mode="clip") / prices.take(ends - days, axis=0, mode="clip") - 1
        return np.where((ends < len(prices))[:, None], gains.round(12), np.nan)  # or rounding would break ties

    @cached_property
    def outcomes(self) -> np.ndarray:
        return np.where(np.isnan(self.scores.values), np.nan, self._gains(self.venue.quotes, 1, self.scores.horizon))

    @cached_property
    def daily(self) -> pd.Series:
        """The rank IC, by origin."""
        ics = rank_correlations(self.scores.values, self.outcomes)
        return pd.Series(ics, self.venue.panel.days[self.origins]).dropna()

    @cached_property
    def _by_lead(self) -> pd.DataFrame:
        """The daily IC with one day's move. Each day is ranked once, among its own members."""
        panel, quotes, first = self.venue.panel, self.venue.quotes, self.origins[0]
        moves = np.where(panel.is_member[first:-2], (quotes[first + 2 :] / quotes[first + 1 : -1]).round(12), np.nan)
        moves = np.pad(centred_ranks(moves.astype(np.float32)), ((0, LEADS + 2), (0, 0)), constant_values=np.nan)
        ranks = centred_ranks(self.scores.values).astype(np.float32)
        ics = {lead + 1: correlations(ranks, moves[self.origins - first + lead]) for lead in range(LEADS)}
        return pd.DataFrame(ics, dtype=np.float64)

    def accuracy(self, days: slice | np.ndarray = slice(None)) -> Accuracy:
        ics = self.daily.to_numpy()[days]
        ic, low, high = defined(ics.mean()) if len(ics) else None, None, None
        if ic is not None and (found := error_of_mean(ics, self.scores.overlap)):
            reach = stats.t.isf(0.05, found.freedom) * found.error
            low, high = max(float(ic - reach), -1.0), min(float(ic + reach), 1.0)
        return Accuracy(days=len(ics), direction=None, always_up=None, ic=ic, ic_low=low, ic_high=high, coverage=None)

    def test(self) -> Significance | None:
        return above_zero(self.daily.to_numpy(), self.scores.overlap)

    def ranking(self, days_a_year: float) -> Ranking:
        ranks = centred_ranks(np.where(np.isnan(self.outcomes), np.nan, self.scores.values))
        fifths = np.where(
            (~np.isnan(ranks)).sum(axis=1, keepdims=True) >= 5, np.floor(2.5 + 5 * ranks / 12**0.5), np.nan
        )
        outcomes = pd.DataFrame(self.outcomes)
        leads = [outcomes.where(fifths == fifth).mean(axis=1) - outcomes.mean(axis=1) for fifth in range(5)]
        return Ranking(
            ic_ratio=quotient(self.daily.mean(), self.daily.std()),
            ic_positive=defined((self.daily > 0).mean()),
            decay=list(map(defined, self._by_lead.mean())),
            quintiles=[defined(lead.mean() * days_a_year / self.scores.horizon) for lead in leads],
        )

    def suspected_leak(self) -> str | None:
        """Why the scores seem to have seen the future, if they do."""
        if len(self.daily) < FEWEST_DAYS:
            return None
        closes = self._gains(self.venue.panel.close, 0, self.scores.horizon)
        for ics in (self.daily, pd.Series(rank_correlations(self.scores.values, closes))):
            if _surely(ics, self.scores.overlap) > PLAUSIBLE_IC:
                return Text("verdict.ranks_too_well", ic=float(ics.mean()), limit=PLAUSIBLE_IC)
        # What is known of a later day can only fade from what is known of the first ones.
        early = self._by_lead.iloc[:, : self.scores.horizon].mean().abs().max()
        for lead, ics in self._by_lead.iloc[:, self.scores.horizon :].items():
            if _surely(ics, 2) > early + LATER_MARGIN:
                return Text("verdict.ranks_later_day", days=int(lead), ic=float(ics.mean()))
        return None


def _surely(ics: pd.Series, overlap: int) -> float:
    """The least size that their mean can have."""
    return float(abs(ics.mean()) - CONFIDENCE * ics.sem() * overlap**0.5)
