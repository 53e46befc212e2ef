"""What judging finds. summary.json is the dump of these."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

import pandas as pd

from ...core.texts import Text
from ...data_feeds import Bars
from ...data_feeds.bars import iso
from ...data_feeds.forecasts import LABELS
from ...strategies import Backtest
from .accuracy import Accuracy
from .entry import Entry
from .numbers import THREE_PLACES
from .performance import Investment, Relative
from .ranking import Ranking
from .sensitivity import Sensitivity
from .series import LeadProfile
from .significance.confidence_set import Membership
from .significance.forecast_skill import Significance
from .significance.investment_value import Alpha, DeflatedSharpe, Excess, Superiority, Timing
from .tranches import Tranches

Verdict = Literal["adds-value", "no-evidence", "too-little-data", "suspected-leak"]
Skill = Literal["skill", "no-evidence", "too-little-data", "suspected-leak"]


@dataclass(frozen=True)
class Tests:
    """Each is None where it cannot be computed."""

    diebold_mariano: Significance | None
    clark_west: Significance | None
    pesaran_timmermann: Significance | None
    bootstrap: Excess | None
    random_timing: Timing | None
    deflated_sharpe: DeflatedSharpe | None
    model_confidence_set: Membership | None
    spa: Superiority | None
    detectable_ic: Annotated[float | None, THREE_PLACES]
    rank_ic: Significance | None = None  # of a universe's scores
    random_portfolios: Timing | None = None  # a book's, in place of `random_timing`
    alpha: Alpha | None = None  # a portfolio's
    score_coverage: Significance | None = None  # whether scored members beat the others, where many lack scores


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    headline: Text
    reasons: list[str]
    forecast_skill: Skill | None  # None without a model
    skill_reasons: list[str]
    tests: Tests
    sensitivity: Sensitivity | None  # of a trial alone


@dataclass(frozen=True)
class Spread:
    mean: float | None
    sd: float | None


@dataclass(frozen=True)
class Seeds:
    """Each measure over all the seeds, by its name."""

    count: int
    accuracy: dict[str, Spread]
    investment: dict[str, Spread]


@dataclass(frozen=True, eq=False)
class Assessment:
    """What was found of one entry. It holds none of its prices or orders."""

    accuracy: Accuracy | None  # None without a model
    by_period: dict[str, Accuracy]  # none for a universe
    ranking: Ranking | None  # of a universe's scores
    investment: Investment
    tranches: Tranches
    seeds: Seeds | None
    relative: dict[str, Relative]  # by benchmark
    leak: str | None  # why its forecasts are suspected of one
    is_tainted: bool  # its trades rest on future data, or may
    lead_profile: LeadProfile | None  # of a trial's forecasts, if they are enough
    judgement: Judgement | None  # None for whole-series forecasts, which get no verdict


@dataclass(frozen=True, eq=False)
class Result(Assessment):
    entry: Entry
    name: str

    @property
    def backtest(self) -> Backtest:
        return self.entry.backtest

    @property
    def instrument(self) -> str:
        return self.backtest.bars.name

    @property
    def model(self) -> str:
        return self.entry.forecasts.model

    @property
    def adds_value(self) -> bool:
        return self.judgement is not None and self.judgement.verdict == "adds-value"

    @property
    def merit_order(self) -> tuple[bool, float]:
        """A sort key: by Sharpe ratio, then those that never traded, and suspected leaks last."""
        sharpe = self.investment.sharpe
        return self.is_tainted, math.inf if sharpe is None else -sharpe

    @property
    def shown_name(self) -> str:
        return self._marked(self.name) if self.is_tainted else self.name

    @property
    def shown_model(self) -> str:
        forecasts = self.entry.forecasts
        name = forecasts.labelled(forecasts.plain_name)
        return self._marked(name) if self.leak else name

    def _marked(self, name: str) -> str:
        """As suspected of a leak. The names of known leaks have their marks already."""
        return name if self.entry.forecasts.protocol in LABELS else Text("label.suspected", name=name)

    @property
    def dates(self) -> tuple[str, str]:
        """The first and last day of its test."""
        return iso(self.backtest.equity.index[1]), iso(self.backtest.equity.index[-1])

    @property
    def uses_forecasts(self) -> bool:
        return self.entry.uses_forecasts


@dataclass(frozen=True, eq=False)
class Curve:
    """Buy-and-hold of the instrument or of a benchmark, on the instrument's days."""

    name: str
    backtest: Backtest
    equity: pd.Series
    investment: Investment


@dataclass(frozen=True, eq=False)
class Section:
    """Everything about one instrument."""

    bars: Bars
    results: list[Result]
    benchmarks: list[Curve]  # buy-and-hold first
    notes: list[str]

    @property
    def is_book(self) -> bool:
        return self.results[0].entry.is_book

    @property
    def horizons(self) -> list[int]:
        return list(dict.fromkeys(result.entry.horizon for result in self.results))

    def by_model(self, horizon: int) -> dict[str, Result]:
        """Each model's result at that horizon, under the first strategy that uses it."""
        found: dict[str, Result] = {}
        for result in self.results:
            if result.entry.horizon == horizon and result.uses_forecasts:
                found.setdefault(result.model, result)
        return found
