"""What is put up for judgement: finished backtests, with those that they are measured against."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...core.texts import Text
from ...data_feeds import Forecasts, Scores
from ...strategies import Backtest, Strategy
from .leak_detection import detect_panel_leak, detect_series_leak
from .performance import Investment, investment
from .ranking import RankedDays
from .score_coverage import ScoreCoverage
from .significance.foresight import Foresight
from .trials import is_trial

MAX_FIXED_WEIGHT_RANGE = 0.02  # of equity, which whole lots can explain


def ranked_days(backtest: Backtest) -> RankedDays | None:
    scores = backtest.forecasts
    return RankedDays(scores, backtest.setup.venue) if isinstance(scores, Scores) else None


@dataclass(frozen=True, eq=False)
class Variant:
    """A strategy under other rules, and buy-and-hold under the same."""

    backtest: Backtest
    held: Backtest


@dataclass(frozen=True, eq=False)
class Entry:
    backtest: Backtest
    held: Backtest  # buy-and-hold, under its market and cash
    is_yardstick: bool = False
    reseeded: Sequence[Backtest] = ()  # the same model under further seeds
    variants: Mapping[str, Variant] = field(default_factory=dict)
    fractional: Variant | None = None  # without lots, if the market has them

    @property
    def strategy(self) -> Strategy:
        return self.backtest.setup.strategy

    @property
    def every_seed(self) -> list[Forecasts]:
        return [run.forecasts for run in (self.backtest, *self.reseeded) if run.forecasts is not None]

    @property
    def forecasts(self) -> Forecasts:
        return self.every_seed[0]

    @property
    def horizon(self) -> int:
        return self.forecasts.horizon

    @property
    def is_whole_series(self) -> bool:
        return self.forecasts.protocol == "whole-series"

    @property
    def is_trial(self) -> bool:
        return is_trial(self.forecasts, is_yardstick=self.is_yardstick)

    @cached_property
    def investment(self) -> Investment:
        return investment(self.backtest)

    @property
    def is_book(self) -> bool:
        return self.backtest.setup.is_book

    @property
    def held_name(self) -> Text:
        return Text("name.equal_weight" if self.is_book else "name.buy_and_hold")

    @property
    def uses_forecasts(self) -> bool:
        return self.strategy.uses_forecasts and self.forecasts.has_model

    @cached_property
    def ranked_days(self) -> RankedDays | None:
        return ranked_days(self.backtest)

    @cached_property
    def foresight(self) -> Foresight:
        return Foresight(self.forecasts, self.backtest.bars)

    @cached_property
    def leak(self) -> str | None:
        """Why its forecasts are suspected of a leak, if they are."""
        if self.forecasts.protocol == "pretrained":
            return self.forecasts.notes[0]
        if self.ranked_days:
            return detect_panel_leak(self.ranked_days)
        return detect_series_leak(self.foresight) if self.forecasts.has_model else None

    @cached_property
    def score_coverage(self) -> ScoreCoverage | None:
        """None unless it is a portfolio that trades on scores."""
        if self.ranked_days and self.strategy.mentions_forecasts:
            return ScoreCoverage(self.ranked_days.scores, self.ranked_days.venue.panel, self.ranked_days.origins)
        return None

    @cached_property
    def scored_benchmark(self) -> Backtest | None:
        """The scored members equally weighted, if too many members lack scores for `held` to be a fair benchmark."""
        if not (self.score_coverage and self.score_coverage.is_partial):
            return None
        return Backtest.from_simulation(self.backtest.setup.create_scored_benchmark())

    @cached_property
    def is_fixed_allocation(self) -> bool:
        """Whether a portfolio without scores keeps one set of target weights, so that it makes no selection."""
        if not self.is_book or self.score_coverage or self.strategy.is_benchmark:
            return False
        weights = self.backtest.ledger.targets.weights
        weights = weights[weights.any(axis=1)]
        if not len(weights):
            return False
        has_same_holdings = ((weights > 0) == (weights[0] > 0)).all()
        return bool(has_same_holdings and np.ptp(weights, axis=0).max() <= MAX_FIXED_WEIGHT_RANGE)

    @property
    def trades_on_a_leak(self) -> bool:
        return self.uses_forecasts and (self.is_whole_series or self.leak is not None)


@dataclass(frozen=True, eq=False)
class Contest:
    """One instrument's entries, all on the same days."""

    entries: Sequence[Entry]
    benchmarks: Mapping[str, Backtest] = field(default_factory=dict)  # each bought and held
