"""One backtest's measures, tests and verdict. They rest on no other result, so they can be found anywhere."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import lru_cache

import numpy as np
import pandas as pd

from ...core.texts import Text
from ...data_feeds import Forecasts
from ...strategies import Backtest
from ...strategies.conditions import why_untradable
from . import timing, verdict
from .accuracy import Accuracy, accuracy
from .comparisons import accuracy_by_period
from .conflicts import explain_skill_conflicts, explain_verdict_conflicts
from .entry import Entry, ranked_days
from .numbers import defined
from .performance import Investment, cost_share, daily_rate, investment, relative, year_of
from .ranking import RankedDays
from .result_tests import compute_intervals, run_randomization_test, run_tests
from .results import Assessment, Curve, Judgement, Seeds, Spread, Tests, Verdict
from .sensitivity import sensitivity
from .series import LeadProfile, lead_profile
from .significance import leak_signs
from .significance.power import Power, power
from .significance.resampling import level_for, varies
from .tranches import Tranches


def assess(entry: Entry, benchmarks: Sequence[Curve], trials: int) -> Assessment:
    equities = {str(entry.held_name): entry.held.equity} | {curve.name: curve.equity for curve in benchmarks}
    against = {name: relative(entry.backtest.equity, held, *year_of(entry.backtest)) for name, held in equities.items()}
    measured = _accuracy(entry.forecasts, entry.ranked_days)
    has_periods = entry.uses_forecasts and not entry.is_book
    beside = [verdict.against_benchmark(curve, against[curve.name]) for curve in benchmarks]
    tranches = Tranches.from_backtests(entry.backtest, entry.scored_benchmark or entry.held)
    return Assessment(
        accuracy=measured if entry.forecasts.has_model else None,
        by_period=accuracy_by_period(entry.forecasts, entry.backtest.returns.index) if has_periods else {},
        ranking=entry.ranked_days.ranking(year_of(entry.backtest)[0]) if entry.ranked_days else None,
        investment=entry.investment,
        tranches=tranches,
        seeds=_seeds(entry),
        relative=against,
        leak=entry.leak,
        is_tainted=entry.trades_on_a_leak,
        lead_profile=_lead_profile(entry),
        judgement=None if entry.is_whole_series else _judgement(entry, tranches, measured, beside, trials),
    )


def _lead_profile(entry: Entry) -> LeadProfile | None:
    if entry.is_book or not (entry.is_trial and entry.uses_forecasts):
        return None
    has_enough = len(entry.forecasts) >= leak_signs.FEWEST_FOR_LEADS and entry.foresight.calls.any()
    return lead_profile(entry.foresight) if has_enough else None


@lru_cache(maxsize=1)  # an instrument's results follow one another, and mostly share it
def _power(held: Backtest, horizon: int, trials: int) -> Power | None:
    """None where it cannot be worked out, as when a fill at the close being forecast has missed its move."""
    if held.setup.is_book:
        return None
    rows, (days_a_year, risk_free) = held.setup.rows, year_of(held)
    decisions = np.arange(0, len(rows), horizon)
    moves = np.add.reduceat(timing.moves_of(held), decisions)
    if len(rows) < verdict.FEWEST_DAYS or held.market.fill != "next-open" or not varies(moves):
        return None
    if why_untradable(held.setup.venue, rows, held.ledger):
        return None
    returns = np.add.reduceat(np.diff(np.log(held.bars.close[rows.start : rows.stop + 1])), decisions)
    found = power(returns, moves, horizon * daily_rate(risk_free, days_a_year), level_for(verdict.TIMING_LEVEL, trials))
    return replace(found, days=len(rows))


def _accuracy(forecasts: Forecasts, ranked: RankedDays | None) -> Accuracy:
    return ranked.accuracy() if ranked else accuracy(forecasts)


def _seeds(entry: Entry) -> Seeds | None:
    if not entry.reseeded:
        return None

    def spreads(runs: Sequence[Accuracy | Investment]) -> dict[str, Spread]:
        table = pd.DataFrame([asdict(run) for run in runs], dtype=float)
        return {name: Spread(defined(column.mean()), defined(column.std())) for name, column in table.items()}

    accuracies = [
        _accuracy(*seed)
        for seed in zip(entry.every_seed, map(ranked_days, (entry.backtest, *entry.reseeded)), strict=True)
    ]
    return Seeds(len(accuracies), spreads(accuracies), spreads([entry.investment, *map(investment, entry.reseeded)]))


def _judgement(
    entry: Entry, tranches: Tranches, measured: Accuracy, beside_benchmarks: list[str], trials: int
) -> Judgement:
    backtest, forecasts, shown = entry.backtest, entry.forecasts, _power(entry.held, entry.horizon, trials)
    tests = run_tests(entry, tranches, shown, trials)
    untradable = why_untradable(backtest.setup.venue, backtest.setup.rows, backtest.ledger)
    skill, skill_reasons = verdict.forecast_skill(entry, measured, tests, trials) if forecasts.has_model else (None, [])
    case = verdict.Case(
        own=tranches.total_return,
        other=tranches.benchmark_total_return,
        days=len(backtest.returns),
        luck=tests.random_portfolios or tests.random_timing,
        lead=tests.bootstrap,
        is_invested=entry.investment.exposure > 0,
        return_reasons=_describe_tested_returns(entry, tranches, tests),
        leak=verdict.leak_reasons(entry),
        untradable=untradable,
        is_book=entry.is_book,
        is_fixed_allocation=entry.is_fixed_allocation,
        alpha=tests.alpha,
    )
    value, reasons = verdict.investment_value(case, trials)
    if value in ("adds-value", "no-evidence"):
        value, reasons = _apply_fractional_verdict(entry, case, value, reasons, trials)
    found = sensitivity(entry) if entry.is_trial else None
    if entry.is_book and found and value in ("adds-value", "no-evidence") and case.is_invested:
        reasons += verdict.what_costs_took(entry, found, tests.detectable_ic)
    elif value == "no-evidence" and entry.uses_forecasts and not untradable:
        is_binary = len(np.unique(forecasts.predicted_return.round(12))) <= 3
        if shown or entry.horizon == 1:
            reasons.append(verdict.what_was_shown(measured, shown, cost_share(backtest), is_binary=is_binary))
    if not entry.trades_on_a_leak:
        reasons += beside_benchmarks
    reasons += explain_verdict_conflicts(value, skill if entry.uses_forecasts else None, tests, trials)
    skill_reasons += explain_skill_conflicts(skill, measured, tests)
    headline = verdict.headline(value, entry)
    return Judgement(value, headline, reasons, skill, skill_reasons, tests, found)


def _describe_tested_returns(entry: Entry, tranches: Tranches, tests: Tests) -> list[str]:
    """Return the sentence on the requested schedule's return, and those on what the tests use instead."""
    reasons = [verdict.describe_returns(entry)]
    if entry.score_coverage and entry.scored_benchmark:
        coverage, other = entry.score_coverage.fraction, entry.scored_benchmark.total_return
        reasons.append(Text("book.score_coverage", coverage=coverage, other=other))
    if tests.score_coverage and tests.score_coverage.p_value <= verdict.TIMING_LEVEL:
        reasons.append(Text("book.coverage_predicts_returns", p=max(tests.score_coverage.p_value, 0.001)))
    excess_returns = [part.excess_return for part in tranches.offset_returns if part.excess_return is not None]
    if len(excess_returns) > 1 and entry.investment.exposure > 0:
        mean = Text("verdict.tranches", own=tranches.total_return, other=tranches.benchmark_total_return)
        low, high = min(excess_returns), max(excess_returns)
        reasons.append(Text("verdict.offsets", count=len(excess_returns), low=low, high=high, mean=mean))
    return reasons


def _apply_fractional_verdict(
    entry: Entry, case: verdict.Case, value: Verdict, reasons: list[str], trials: int
) -> tuple[Verdict, list[str]]:
    """Return the verdict and reasons, given that `adds-value` must also hold in fractional units."""
    if not entry.fractional:
        return value, reasons
    # A portfolio's benchmark is fractional already.
    benchmark = (entry.scored_benchmark or entry.held) if entry.is_book else entry.fractional.held
    tranches = Tranches.from_backtests(entry.fractional.backtest, benchmark)
    returns = {"own": tranches.total_return, "other": tranches.benchmark_total_return}
    fractional_case = replace(case, own=returns["own"], other=returns["other"], luck=None)
    if fractional_case.own > fractional_case.other:
        excess, alpha = compute_intervals(entry, tranches)
        fractional_case = replace(fractional_case, lead=excess, alpha=alpha)
        if (verdict.get_excess_bounds(fractional_case)[0] or 0) > 0:  # the randomization test is the slow part
            fractional_case = replace(fractional_case, luck=run_randomization_test(entry, tranches))
    fractional_value, _ = verdict.investment_value(fractional_case, trials)
    if fractional_value == value:
        return value, reasons
    key = "verdict.won_by_lots" if value == "adds-value" else "verdict.lost_by_lots"
    return "no-evidence", [Text(key, **returns), *reasons]
