"""Separate accounts taken together: equal money in each on their first common day, never rebalanced."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from ...core.texts import Text
from ...data_feeds.bars import iso
from ...strategies.conditions import why_untradable
from . import timing
from .performance import Performance, daily_rate, performance, year_of
from .results import Result, Section, Verdict
from .significance.investment_value import excess_interval, joint_timing
from .verdict import Case, investment_value


@dataclass(frozen=True, eq=False)
class Portfolio:
    shown_name: str
    equity: pd.Series
    performance: Performance
    verdict: Verdict | None = None  # None for buy-and-hold
    reasons: list[str] = field(default_factory=list)

    @property
    def dates(self) -> dict[str, str]:
        return {"test_from": iso(self.equity.index[1]), "test_to": iso(self.equity.index[-1])}


def _common_days(sections: Sequence[Section]) -> pd.DatetimeIndex:
    each = [section.benchmarks[0].equity.index for section in sections]
    days = each[0].append(each[1:]).unique().sort_values()
    return days[(days >= max(own[0] for own in each)) & (days <= min(own[-1] for own in each))]


def _list_currencies(sections: Sequence[Section]) -> list[str]:
    currencies = {
        section.bars.instrument.currency or section.results[0].backtest.market.currency for section in sections
    }
    return sorted(currencies - {""})


def why_not_combined(sections: Sequence[Section]) -> str:
    if len(currencies := _list_currencies(sections)) > 1:
        return Text("note.different_currencies", currencies=", ".join(currencies))
    return Text("note.no_common_days" if len(_common_days(sections)) < 2 else "note.no_common_result")


def combined(sections: Sequence[Section], trials: int) -> dict[str, Portfolio]:
    """For each result that every instrument has, and then for buy-and-hold."""
    days, alike = _common_days(sections), dict[str, list[Result]]()
    for result in (result for section in sections for result in section.results if result.entry.is_trial):
        alike.setdefault(result.name, []).append(result)
    alike = {name: own for name, own in alike.items() if len(own) == len(sections) > 1}
    if len(days) < 2 or not alike or len(_list_currencies(sections)) > 1:
        return {}
    lead = sections[0].benchmarks[0]
    days_a_year, risk_free = year_of(lead.backtest)
    # Several calendars together have more days in a year than any one of them.
    days_a_year *= (len(days) - 1) / max(len(lead.equity.loc[days[0] : days[-1]]) - 1, 1)

    def summed(equities: Sequence[pd.Series]) -> pd.Series:
        return lead.backtest.cash * _combine_equities(equities, days)

    held, portfolios = summed([section.benchmarks[0].backtest.equity for section in sections]), {}
    for name, own in alike.items():
        equity = summed([result.backtest.equity for result in own])
        case = _case(own, equity, held, days_a_year, daily_rate(risk_free, days_a_year))
        label = next((result.shown_name for result in own if result.is_tainted), name)
        portfolios[name] = Portfolio(
            label, equity, performance(equity, days_a_year, risk_free), *investment_value(case, trials)
        )
    return portfolios | {lead.name: Portfolio(lead.name, held, performance(held, days_a_year, risk_free))}


def _combine_equities(equities: Sequence[pd.Series], days: pd.DatetimeIndex) -> pd.Series:
    """Return the value on `days` of 1 split equally among the `equities` on the first."""
    table = pd.DataFrame(dict(enumerate(equity.reindex(days, method="ffill").fillna(1) for equity in equities)))
    return (table / table.iloc[0]).mean(axis=1)


def _case(results: Sequence[Result], equity: pd.Series, held: pd.Series, days_a_year: float, rate: float) -> Case:
    days, backtests = equity.index[1:], [result.backtest for result in results]
    tranches = [result.tranches for result in results]
    weights = [pd.Series(part.weights[:, 0], part.returns.index).reindex(days, method="ffill") for part in tranches]
    moves = [pd.Series(timing.moves_of(one), one.returns.index).reindex(days) for one in backtests]
    tested_equity = _combine_equities([(1 + part.returns).cumprod() for part in tranches], equity.index)
    tested_benchmark = _combine_equities([(1 + part.benchmark_returns).cumprod() for part in tranches], equity.index)
    own, other = (curve.pct_change().iloc[1:].to_numpy() for curve in (tested_equity, tested_benchmark))
    tested_returns = {"own": float(tested_equity.iloc[-1] - 1), "other": float(tested_benchmark.iloc[-1] - 1)}
    total_returns = [float(curve.iloc[-1] / curve.iloc[0] - 1) for curve in (equity, held)]
    return_reasons = [Text("verdict.returns", own=total_returns[0], other=total_returns[1])]
    if any(len(part.offset_returns) > 1 for part in tranches):
        return_reasons.append(Text("verdict.tranches", **tested_returns))
    untradable = (why_untradable(one.setup.venue, one.setup.rows, one.ledger) for one in backtests)
    return Case(
        own=tested_returns["own"],
        other=tested_returns["other"],
        return_reasons=return_reasons,
        days=len(days),
        luck=joint_timing(*(pd.DataFrame(rows).fillna(0).to_numpy() for rows in (weights, moves))),
        lead=excess_interval(own, other, days_a_year, rate),
        is_invested=any(row.any() for row in weights),
        leak=next((one.judgement.reasons for one in results if one.is_tainted and one.judgement), []),
        untradable=next(filter(None, untradable), None),
    )
