"""The built-in strategies: each gives target weights at each decision. A new one is a class and a line here."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from ..core.errors import InputError
from ..core.spec import Settings
from ..core.texts import Text
from .execution.market_rules import compute_fee
from .market import Market

DEFAULT_BAND = 0.1
YEAR_OF_ROWS = 250


@dataclass(frozen=True)
class Outlook:
    """What is known at each decision. Arrays have a row for each, and a column for each instrument."""

    close: pd.DataFrame  # the holder's, on every day up to the last decision
    rows: np.ndarray  # of `close`, at which the decisions are made
    expected: np.ndarray  # the forecast return, or a score; NaN for none
    downside: np.ndarray  # from the forecast down to its interval's lower end, as a return
    is_member: np.ndarray
    has_traded: np.ndarray
    tie_keys: np.ndarray  # they order instruments with equal scores
    market: Market  # of the first instrument
    cash: float

    def at_decisions(self, daily: pd.DataFrame) -> np.ndarray:
        return np.asarray(daily.to_numpy()[self.rows])

    @property
    def equal_shares(self) -> np.ndarray:
        return np.asarray(self.is_member / np.maximum(self.is_member.sum(axis=1, keepdims=True), 1))

    def gain_over(self, days: int) -> np.ndarray:
        return self.at_decisions(self.close / self.close.shift(days) - 1)


class Rule(Settings):
    needs_universe: ClassVar[bool] = False

    @property
    def uses_forecasts(self) -> bool:
        return True

    @property
    def uses_sizes(self) -> bool:
        """Whether it needs more than the direction of each forecast."""
        return False

    @property
    def days_before(self) -> int:
        """How many closes before a decision it reads."""
        return 0

    def require_choice(self, instruments: int) -> None:
        """Refuse a default that makes no sense among so few."""

    def band_among(self, instruments: int) -> float:
        """A holding within this share of its target is left alone."""
        return DEFAULT_BAND if instruments > 1 else math.inf

    def weights(self, outlook: Outlook) -> np.ndarray:
        raise NotImplementedError


class Switch(Rule):
    """Long or flat. In a universe each member has an equal share of the account to switch."""

    def weights(self, outlook: Outlook) -> np.ndarray:
        return np.where(self.wants_long(outlook), outlook.equal_shares, 0.0)

    def wants_long(self, outlook: Outlook) -> np.ndarray:
        raise NotImplementedError


class Sized(Rule):
    band: float = Field(default=DEFAULT_BAND, ge=0, le=10)

    def band_among(self, instruments: int) -> float:
        return self.band


class LongFlat(Switch):
    """Long while the forecast return is above `threshold`."""

    threshold: float = Field(default=0, gt=-1, lt=1)

    @property
    def uses_sizes(self) -> bool:
        return self.threshold != 0

    def wants_long(self, outlook: Outlook) -> np.ndarray:
        return outlook.expected > self.threshold


class CostAware(Switch):
    """Buys when the forecast gain pays for buying, sells when the forecast loss pays for selling, and else stays."""

    margin: float = Field(default=1, ge=0, le=100)

    @property
    def uses_sizes(self) -> bool:
        return True

    def wants_long(self, outlook: Outlook) -> np.ndarray:
        market, cash, expected = outlook.market, outlook.cash, outlook.expected
        record = market.to_record()
        to_buy, to_sell = (
            self.margin * np.array([[market.slippage + compute_fee(record, levy, cash) / cash] for levy in levies])
            for levies in market.compute_levy_rates(outlook.close.index[outlook.rows])
        )
        decided = pd.DataFrame(np.select([expected > to_buy, expected < -to_sell], [1.0, 0.0], np.nan))
        return np.asarray((decided.ffill().to_numpy() > 0) & ~np.isnan(expected))


class Confident(Switch):
    """Long while the forecast gain exceeds `share` of the way down to the interval's lower end."""

    share: float = Field(default=0.1, ge=0, le=10)

    @property
    def uses_sizes(self) -> bool:
        return True

    def wants_long(self, outlook: Outlook) -> np.ndarray:
        if np.isnan(outlook.downside).all():
            raise InputError("The confident strategy needs intervals. Give the forecasts lower and upper columns.")
        return np.asarray(outlook.expected > self.share * outlook.downside)


class SmaCross(Switch):
    """Long while the fast moving average is above the slow one."""

    fast: int = Field(default=20, ge=1, le=10_000)
    slow: int = Field(default=60, ge=2, le=10_000)

    @model_validator(mode="after")
    def _fast_is_faster(self) -> SmaCross:
        if self.fast >= self.slow:
            raise ValueError("fast must be fewer days than slow")
        return self

    @property
    def uses_forecasts(self) -> bool:
        return False

    @property
    def days_before(self) -> int:
        return self.slow

    def wants_long(self, outlook: Outlook) -> np.ndarray:
        return outlook.at_decisions(outlook.close.rolling(self.fast).mean() > outlook.close.rolling(self.slow).mean())


class Momentum(Switch):
    """Long while the close is above the close `days` earlier."""

    days: int = Field(default=60, ge=1, le=10_000)

    @property
    def uses_forecasts(self) -> bool:
        return False

    @property
    def days_before(self) -> int:
        return self.days

    def wants_long(self, outlook: Outlook) -> np.ndarray:
        return outlook.gain_over(self.days) > 0


class Hold(Switch):
    @property
    def uses_forecasts(self) -> bool:
        return False

    def wants_long(self, outlook: Outlook) -> np.ndarray:
        return outlook.is_member


class HoldScored(Rule):
    """Equal weights in the members that have a score, or that had one when they last could have."""

    def weights(self, outlook: Outlook) -> np.ndarray:
        has_score = ~np.isnan(outlook.expected)
        could_have_score = outlook.has_traded & has_score.any(axis=1, keepdims=True)
        had_score = pd.DataFrame(np.where(could_have_score, has_score, np.nan)).ffill().to_numpy() == 1
        is_held = outlook.is_member & had_score
        return np.asarray(is_held / np.maximum(is_held.sum(axis=1, keepdims=True), 1))


class VolTarget(Sized):
    """Holds the yearly `target` over the volatility of the last `days`, at most all. `forecast=true` sits out falls."""

    target: float = Field(default=0.1, gt=0, le=2)
    days: int = Field(default=60, ge=2, le=10_000)
    forecast: bool = False

    @property
    def uses_forecasts(self) -> bool:
        return self.forecast

    @property
    def days_before(self) -> int:
        return self.days

    def weights(self, outlook: Outlook) -> np.ndarray:
        days, rows = outlook.close.index, outlook.rows
        back = np.maximum(rows - YEAR_OF_ROWS, 0)
        so_far = (rows - back) * 365.25 / np.maximum((days[rows] - days[back]).days.to_numpy(), 1)
        yearly = np.sqrt(np.reshape(outlook.market.days_a_year or so_far, (-1, 1)))
        volatility = yearly * outlook.at_decisions(outlook.close.pct_change().rolling(self.days).std())
        share = np.nan_to_num(self.target / np.maximum(volatility, self.target))
        return np.asarray(share * outlook.equal_shares * (outlook.expected > 0 if self.forecast else 1))


class EqualWeight(Sized):
    """Every member of a universe, in equal parts."""

    needs_universe: ClassVar[bool] = True

    @property
    def uses_forecasts(self) -> bool:
        return False

    def weights(self, outlook: Outlook) -> np.ndarray:
        return outlook.equal_shares


class Top(Sized):
    """The `k` best scores of a universe, each until its rank falls below `keep`. `momentum=DAYS` ranks by past gain."""

    k: int = Field(default=30, ge=1, le=5000)
    keep: int | None = Field(default=None, ge=1)  # None: three times `k`, but within the best third
    momentum: int | None = Field(default=None, ge=1, le=10_000)

    needs_universe: ClassVar[bool] = True

    @model_validator(mode="after")
    def _keeps_what_it_buys(self) -> Top:
        if self.keep and self.keep < self.k:
            raise ValueError(f"keep must be at least k, which is {self.k}")
        return self

    @property
    def uses_forecasts(self) -> bool:
        return not self.momentum

    @property
    def days_before(self) -> int:
        return self.momentum or 0

    def require_choice(self, instruments: int) -> None:
        if self.k >= instruments and "k" not in self.model_fields_set:
            raise InputError(Text("error.top_too_many", k=self.k, count=instruments))

    def weights(self, outlook: Outlook) -> np.ndarray:
        scores = outlook.gain_over(self.momentum) if self.momentum else outlook.expected
        scores = np.where(outlook.is_member & outlook.has_traded, scores, np.nan)
        weights, held = np.zeros(scores.shape), np.zeros(scores.shape[1], bool)
        for row, today in enumerate(scores):
            held &= outlook.is_member[row]
            if np.fmax.reduce(today) > np.fmin.reduce(today):  # or they tell no name from another
                held = self._chosen(today, held, outlook.has_traded[row], outlook.tie_keys[row])
            weights[row] = held / min(self.k, max(outlook.is_member[row].sum(), 1))
        return weights

    def _chosen(self, scores: np.ndarray, held: np.ndarray, has_traded: np.ndarray, tie_keys: np.ndarray) -> np.ndarray:
        """A suspended name cannot be sold, and keeps its place. Among equal scores, what is held comes first."""
        ranked = np.lexsort((tie_keys, ~held, -scores))[: np.count_nonzero(~np.isnan(scores))]
        keep = self.keep or max(self.k, min(3 * self.k, len(ranked) // 3))
        chosen = held & ~has_traded
        chosen[ranked[:keep]] = held[ranked[:keep]]
        chosen[ranked[~chosen[ranked]][: self.k - chosen.sum()]] = True
        return np.asarray(chosen)


RULES: dict[str, type[Rule]] = {
    "long-flat": LongFlat,
    "cost-aware": CostAware,
    "confident": Confident,
    "sma-cross": SmaCross,
    "momentum": Momentum,
    "vol-target": VolTarget,
    "top": Top,
    "equal-weight": EqualWeight,
}
