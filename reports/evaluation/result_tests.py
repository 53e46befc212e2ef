"""The statistical tests of one result. Those among results are in `rivals`."""

from dataclasses import replace

from . import timing
from .accuracy import directions
from .entry import Entry
from .performance import daily_rate, year_of
from .results import Tests
from .significance import forecast_skill, investment_value
from .significance.investment_value import Alpha, Excess, Timing
from .significance.power import Power
from .significance.random_books import detectable_ic, random_portfolios
from .significance.resampling import level_for
from .tranches import Tranches
from .verdict import TIMING_LEVEL


def run_tests(entry: Entry, tranches: Tranches, power: Power | None, trial_count: int) -> Tests:
    forecasts = entry.forecasts
    prices = forecasts.column("actual"), forecasts.column("forecast"), forecasts.column("last_close")
    overlap = forecasts.overlap
    days_a_year, risk_free = year_of(entry.backtest)
    returns_over_cash = tranches.compute_gains_over_cash(daily_rate(risk_free, days_a_year))
    has_fills = len(entry.backtest.ledger.fills) > 0
    excess, alpha = compute_intervals(entry, tranches)
    randomization = run_randomization_test(entry, tranches)
    tests = Tests(
        diebold_mariano=None if forecasts.signs_only else forecast_skill.diebold_mariano(*prices, overlap),
        clark_west=forecast_skill.clark_west(*prices, overlap) if forecasts.nests_no_change else None,
        pesaran_timmermann=forecast_skill.pesaran_timmermann(
            *directions(forecasts.actual_return, forecasts.predicted_return), overlap
        ),
        bootstrap=excess,
        random_timing=None if entry.is_book else randomization,
        deflated_sharpe=investment_value.deflated_sharpe(returns_over_cash, trial_count) if has_fills else None,
        model_confidence_set=None,
        spa=None,
        detectable_ic=power.detectable_ic if power else None,
        random_portfolios=randomization if entry.is_book else None,
        alpha=alpha,
    )
    return _add_score_tests(tests, entry, trial_count)


def _add_score_tests(tests: Tests, entry: Entry, trial_count: int) -> Tests:
    backtest, ranked, coverage = entry.backtest, entry.ranked_days, entry.score_coverage
    if not ranked:
        return tests
    overlap, coverage_test = ranked.scores.overlap, None
    if coverage and coverage.is_partial:
        return_gaps = coverage.compute_return_gaps(backtest.setup.rows, timing.gains_of(backtest))
        coverage_test = forecast_skill.above_zero(return_gaps, overlap)
    holding_count, level = backtest.frame["names"].median(), level_for(TIMING_LEVEL, trial_count)
    return replace(
        tests,
        rank_ic=ranked.test(),
        detectable_ic=detectable_ic(ranked.outcomes[::overlap], holding_count, level),
        score_coverage=coverage_test,
    )


def compute_intervals(entry: Entry, tranches: Tranches) -> tuple[Excess | None, Alpha | None]:
    """Return the bootstrap intervals over the benchmark. Only a portfolio has an alpha."""
    days_a_year, risk_free = year_of(entry.backtest)
    returns = tranches.returns.to_numpy(), tranches.benchmark_returns.to_numpy()
    arguments = *returns, days_a_year, daily_rate(risk_free, days_a_year)
    alpha = investment_value.compute_alpha(*arguments) if entry.is_book else None
    return investment_value.excess_interval(*arguments, tranches.estimate_reversion_bias()), alpha


def run_randomization_test(entry: Entry, tranches: Tranches) -> Timing | None:
    """Rank a portfolio among random portfolios, or one instrument's strategy among random timings."""
    backtest, weights = entry.backtest, tranches.weights
    if not entry.is_book:
        return investment_value.random_timing(weights[:, 0], timing.moves_of(backtest), tranches.fill_gain)
    if entry.is_fixed_allocation:
        return None
    panel, rows = backtest.setup.venue.panel, backtest.setup.rows
    is_candidate = panel.is_member[rows]
    if entry.score_coverage:
        is_candidate = is_candidate & (~entry.score_coverage.find_omitted(rows) | (weights > 0))
    column_order = panel.tie_keys[rows.stop].argsort()  # so that the draws do not depend on the codes
    return random_portfolios(*(array[:, column_order] for array in (weights, timing.gains_of(backtest), is_candidate)))
