"""All that decides a backtest, before it is run. Equal setups give equal ledgers."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import pandas as pd

from ..core.errors import InputError
from ..core.texts import Text, gathered
from ..data_feeds import Bars, Forecasts, Universe
from . import engine
from .conditions import fill_notes, price_notes, require_tradable, settled
from .deciding import Rebalance, find_signal_rows, lines_of, list_rebalance_offsets, targets_of
from .interest import cash_growth, require_rates, steady_rate
from .market import Market
from .own import OwnStrategy
from .rules import Rule
from .scenarios import Scenario
from .sessions import Sessions
from .strategy import BUY_AND_HOLD, EQUAL_WEIGHT, SCORED_EQUAL_WEIGHT, Strategy
from .targets import Targets
from .venue import Terms, Venue, usual_market


@dataclass(frozen=True)
class Setup:
    bars: Bars = field(repr=False)
    forecasts: Forecasts | None = field(repr=False)
    strategy: Strategy
    asked: str | Market  # a SPEC in a universe, where each instrument's board has its say
    cash: float
    rows: range  # of the bars, at whose closes decisions are made
    rebalance: Rebalance = 1
    rates: Bars | None = field(default=None, repr=False)
    scenario: Scenario = field(default_factory=Scenario)
    rebalance_offset: int = 0  # sessions by which the whole schedule is moved later; it holds cash until then
    # A scenario shares the targets of the backtest that it varies.
    shared_targets: Targets | None = field(default=None, repr=False, compare=False)

    @classmethod
    def checked(
        cls,
        bars: Bars,
        forecasts: Forecasts,
        market: str | Market,
        strategy: Any,
        cash: float,
        rebalance: Rebalance | None = None,
        rates: Bars | None = None,
    ) -> Setup:
        if not (isinstance(cash, int | float) and math.isfinite(cash) and 0 < cash <= 1e15):
            raise InputError(f"The cash must be an amount above zero, not {cash!r}.")
        chosen, origins, is_book = Strategy.named(strategy), forecasts.rows_in(bars), isinstance(bars, Universe)
        chosen.require_fit_for(bars, forecasts)
        rows = range(origins[0], min(origins[-1] + forecasts.horizon, len(bars) - 1))
        asked = market if is_book else Market.named(market, bars.instrument)
        setup = cls(bars, forecasts, chosen, asked, float(cash), rows, rebalance or forecasts.horizon, rates)
        learned_here = forecasts.protocol != "external" and not forecasts.is_no_change
        require_sound(setup.venue, rows, rates, days_before=rows.start if learned_here else chosen.days_before)
        return setup

    @property
    def is_book(self) -> bool:
        return isinstance(self.bars, Universe)

    @cached_property
    def asked_market(self) -> Market:
        return usual_market(self.bars, self.asked)

    @cached_property
    def venue(self) -> Venue:
        return Venue.of(self.bars, self.asked)

    @property
    def sessions(self) -> Sessions:
        """Of a single instrument."""
        (only,) = self.venue.sessions
        return only

    @cached_property
    def market(self) -> Market:
        """With what the data settles: the usual fill, the limit, the year's length and the rate."""
        market = settled(self.asked_market, self.venue, self.rows)
        return market.changed(risk_free=steady_rate(self.days, self.asked_market, self.rates))

    @property
    def days(self) -> pd.DatetimeIndex:
        """From the first decision to the last target."""
        return self.bars.days[self.rows.start : self.rows.stop + 1]

    @cached_property
    def notes(self) -> tuple[str, ...]:
        each = [
            [*price_notes(sessions, rows), *fill_notes(sessions, rows)]
            for sessions, rows in self.venue.tested(self.rows)
        ]
        rate = [Text("note.rates", name=self.rates.name, rate=self.market.risk_free)] if self.rates else []
        return (*gathered(each), *rate)

    def holding(self) -> Setup:
        """Buy-and-hold, or a universe's members equally weighted, with the same first fill and costs."""
        strategy, rebalance = (EQUAL_WEIGHT, self.rebalance) if self.is_book else (BUY_AND_HOLD, len(self.rows))
        scenario = replace(self.scenario, delay=0, is_fractional=self.scenario.is_fractional and not self.is_book)
        return replace(
            self, forecasts=None, strategy=strategy, rebalance=rebalance, scenario=scenario, shared_targets=None
        )

    def create_scored_benchmark(self) -> Setup:
        """Return the equally weighted benchmark of the members that have scores."""
        return replace(self.holding(), forecasts=self.forecasts, strategy=SCORED_EQUAL_WEIGHT)

    def list_rebalance_offsets(self) -> list[int]:
        """Return the values that `rebalance_offset` can take. A user's strategy sets its own schedule."""
        if self.rebalance == 1 or not self.strategy.is_built_in:
            return [0]
        rows = find_signal_rows(self.terms, self.forecasts, uses_forecasts=self.strategy.uses_forecasts)
        return list_rebalance_offsets(self.venue.panel.days, rows, self.rebalance)

    def with_scenario(self, scenario: Scenario) -> Setup:
        """Return the same signals under `scenario`, which is this setup if it changes nothing."""
        markets, is_at_open = self.venue.market_records, self.venue.get_session_table(self.rows)["is_at_open"][1:]
        has_same_fill = scenario.fill in (None, self.market.fill) and (
            not scenario.fill or is_at_open.all() == is_at_open.any()
        )
        if has_same_fill and not scenario.delay and (scenario.apply_to_markets(markets) == markets).all():
            return self
        is_custom = isinstance(self.strategy.logic, OwnStrategy)
        return replace(self, scenario=scenario, shared_targets=None if is_custom else self.targets)

    @property
    def terms(self) -> Terms:
        markets = self.scenario.apply_to_markets(self.venue.market_records)
        if self.strategy.is_benchmark:
            markets["participation"] = markets["impact"] = 0
        if self.strategy.is_benchmark and self.is_book:  # no amount of cash should hold it back
            markets["lot"] = markets["min_units"] = markets["min_commission"] = 0
        growth = cash_growth(self.days, self.venue.sessions[0].market, self.rates)
        return Terms(self.venue, markets, self.rows, self.cash, growth, self.scenario.fill)

    def trade(self) -> engine.Ledger:
        """Run backtrader."""
        if not isinstance(self.strategy.logic, OwnStrategy):
            return engine.follow(self.targets.delayed(self.scenario.delay), self.terms)
        assert self.forecasts is not None
        terms = self.terms
        lines = lines_of(self.forecasts, terms, self.scenario.delay)
        return engine.run_own(self.strategy.logic, terms, lines, is_one_of_several=self.strategy.is_one_of_several)

    def simulate(self) -> engine.Ledger:
        """Return what `trade` returns: from the array loop, unless the strategy is a user's backtrader strategy."""
        if isinstance(self.strategy.logic, OwnStrategy):
            return self.trade()
        return engine.simulate(self.targets.delayed(self.scenario.delay), self.terms)

    @cached_property
    def targets(self) -> Targets:
        """The strategy's target weights, before any delay."""
        logic = self.strategy.logic
        if self.shared_targets is not None:
            return self.shared_targets
        if isinstance(logic, OwnStrategy):
            return self.trade().targets
        if isinstance(logic, Rule):
            return targets_of(logic, self.terms, self.forecasts, self.rebalance, self.rebalance_offset)
        starts = [
            self.rows.start,
            *(max(int(self.bars.days.searchsorted(day)), self.rows.start) for day, _ in logic[1:]),
        ]
        turns = zip((one for _, one in logic), pairwise([*starts, len(self.bars)]), strict=True)
        spans = [(one, range(*span)) for one, span in turns if range(*span)]
        each, several = {one.spec: one for one, _ in spans}, self.strategy.is_one_of_several
        targets = {
            spec: replace(self, strategy=replace(one, is_one_of_several=several)).targets for spec, one in each.items()
        }
        return Targets.joined([targets[one.spec].during(span) for one, span in spans])


def require_sound(venue: Venue, rows: range, rates: Bars | None, *, days_before: int) -> None:
    """Refuse prices or rates on which a test over `rows` would be wrong."""
    tests = [(sessions.bars, sessions.market, own_rows) for sessions, own_rows in venue.tested(rows)]
    require_tradable(tests, days_before=days_before, is_universe=len(venue.sessions) > 1)
    if rates:
        require_rates(rates, venue.panel.days[rows.start : rows.stop + 1])
