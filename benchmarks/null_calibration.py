"""Each reported test and interval under its null hypothesis: python benchmarks/null_calibration.py [RUNS]

A test's row is its rejection rate, and an interval's row is its coverage. `!` marks a rate above 1.5 times the level,
or a coverage outside 86% to 94%.
"""

import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import signal, stats
from score_samples import shift_rows, simulate_returns

from modewalk.core.ranks import rank_correlations
from modewalk.reports.evaluation.accuracy import directions, information_coefficient
from modewalk.reports.evaluation.significance import forecast_skill, investment_value
from modewalk.reports.evaluation.significance.confidence_set import compute_confidence_set
from modewalk.reports.evaluation.significance.contrasts import estimate_reversion_bias, subtract_standard_errors
from modewalk.reports.evaluation.significance.overlap import error_of_mean
from modewalk.reports.evaluation.significance.random_books import random_portfolios

HISTORY_DAYS = 250
VOLATILITY = 0.01
DAYS_A_YEAR = 250
COVERAGE = 0.9
INSTRUMENT_COUNT, HOLDING_COUNT = 60, 10
SERIES_SETTINGS = ((250, 1), (750, 5))  # test days and horizon
PORTFOLIO_SETTINGS = ((250, 5),)


def draw_autoregression(rng, shape, persistence):
    return signal.lfilter([np.sqrt(1 - persistence**2)], [1, -persistence], rng.normal(size=shape), axis=0)


def sum_past(returns, day_count):
    """Return the sum of the `day_count` rows before each row."""
    return pd.DataFrame(returns).rolling(day_count, min_periods=1).sum().shift().fillna(0).to_numpy().squeeze()


def sum_future(returns, day_count):
    return shift_rows(pd.DataFrame(returns).rolling(day_count).sum().to_numpy(), 1 - day_count).squeeze()


# Each gives the signal that is known before each row's return.
SERIES_SIGNALS = {
    "fresh": lambda rng, returns: rng.normal(size=returns.shape),
    "persistent": lambda rng, returns: draw_autoregression(rng, returns.shape, 0.98),
    "20-day trend": lambda rng, returns: sum_past(returns, 20) / (VOLATILITY * 20**0.5),
    "20-day reversion": lambda rng, returns: -sum_past(returns, 20) / (VOLATILITY * 20**0.5),
    "120-day reversion": lambda rng, returns: -sum_past(returns, 120) / (VOLATILITY * 120**0.5),
    "to an old price": lambda rng, returns: -(sum_past(returns, len(returns)) - returns[:HISTORY_DAYS].sum()) / 0.2,
}
PORTFOLIO_SIGNALS = {
    "fresh": SERIES_SIGNALS["fresh"],
    "persistent": SERIES_SIGNALS["persistent"],
    "20-day reversion": SERIES_SIGNALS["20-day reversion"],
    "120-day trend": lambda rng, returns: sum_past(returns, 120),
    "low volatility": lambda rng, returns: -sum_past(returns**2, 60),
    "one sector": lambda rng, returns: np.broadcast_to(np.corrcoef(returns[:HISTORY_DAYS].T)[0], returns.shape),
}


def record_test(name, level, test):
    return {(name, level): test.p_value <= level if test else False}


def record_interval(name, low, high):
    return {(name, COVERAGE): np.nan if low is None else low < 0 < high}


def average_offsets(weights, horizon):
    """Return the mean weights of the `horizon` schedules that trade every `horizon` days."""
    return pd.DataFrame(weights).rolling(horizon, min_periods=1).mean().to_numpy().reshape(weights.shape)


def simulate_series(create_signal, day_count, horizon, seed):
    rng = np.random.default_rng(seed)
    shape = HISTORY_DAYS + day_count + horizon
    test_rows = slice(HISTORY_DAYS, HISTORY_DAYS + day_count)

    def draw_returns():
        volatility = VOLATILITY * np.exp(0.3 * draw_autoregression(rng, shape, 0.97))
        return volatility * rng.standard_t(5, shape) * 0.6**0.5

    all_returns = draw_returns()
    signals = create_signal(rng, all_returns)[test_rows]
    returns, outcomes = all_returns[test_rows], sum_future(all_returns, horizon)[test_rows]
    predicted, last = 0.1 * VOLATILITY * horizon**0.5 * signals, np.ones(day_count)
    weights = average_offsets(1.0 * (signals > 0), horizon)
    drifting_returns = returns + 0.0004
    other_returns = draw_returns()
    other_weights = 1.0 * (create_signal(rng, other_returns)[test_rows] > 0)
    rivals = [predicted * rng.choice([-1, 1], day_count if index else 1) for index in range(4)]
    losses = pd.DataFrame({str(index): (100 * (outcomes - rival)) ** 2 for index, rival in enumerate(rivals)})
    bias = estimate_reversion_bias(weights, returns)
    excess = investment_value.excess_interval(np.expm1(weights * returns), np.expm1(returns), DAYS_A_YEAR, 0, bias)
    deflated = investment_value.deflated_sharpe(subtract_standard_errors(weights * returns, bias), 1)
    rival_weights = [weights, *(np.roll(weights, lag) * (np.arange(day_count) >= lag) for lag in (20, 40))]
    rival_gains = [
        subtract_standard_errors((part - 1) * returns, estimate_reversion_bias(part, returns)) for part in rival_weights
    ]
    joint_timing = investment_value.joint_timing(
        np.array([weights, other_weights]), np.array([drifting_returns, other_returns[test_rows]])
    )
    # Errors are equal in expectation where the forecast is twice the true mean.
    diebold_mariano = forecast_skill.diebold_mariano(1 + outcomes + predicted / 2, 1 + predicted, last, horizon)
    return {
        **record_test("Diebold-Mariano", 0.05, diebold_mariano),
        **record_test("Clark-West", 0.05, forecast_skill.clark_west(1 + outcomes, 1 + predicted, last, horizon)),
        **record_test(
            "Pesaran-Timmermann", 0.05, forecast_skill.pesaran_timmermann(*directions(outcomes, predicted), horizon)
        ),
        **record_test("model confidence set", 0.1, compute_confidence_set(losses, horizon).get("0")),
        **record_test("random timing", 0.025, investment_value.random_timing(weights, drifting_returns)),
        **record_test("joint timing", 0.025, joint_timing),
        **record_test("SPA", 0.05, investment_value.superior_predictive_ability(rival_gains)),
        ("deflated Sharpe", 0.05): bool(deflated and deflated.probability >= 0.95),
        **record_interval("IC", *information_coefficient(predicted, outcomes, horizon)[1:]),
        **record_interval(
            "excess return", *((excess.excess_return_low, excess.excess_return_high) if excess else (None, None))
        ),
        **record_interval(
            "excess Sharpe", *((excess.excess_sharpe_low, excess.excess_sharpe_high) if excess else (None, None))
        ),
    }


def simulate_portfolio(create_signal, day_count, horizon, seed):
    rng = np.random.default_rng(seed)
    all_returns = simulate_returns(rng, HISTORY_DAYS + day_count + horizon, INSTRUMENT_COUNT)
    test_rows = slice(HISTORY_DAYS, HISTORY_DAYS + day_count)
    scores = create_signal(rng, all_returns)[test_rows]
    returns, outcomes = all_returns[test_rows], sum_future(all_returns, horizon)[test_rows]
    ranks = (-scores).argsort(axis=1).argsort(axis=1)
    weights = average_offsets((ranks < HOLDING_COUNT) / HOLDING_COUNT, horizon).round(12)
    portfolio_returns, benchmark_returns = (weights * returns).sum(axis=1), returns.mean(axis=1)
    excess = investment_value.excess_interval(portfolio_returns, benchmark_returns, DAYS_A_YEAR, 0)
    alpha = investment_value.compute_alpha(portfolio_returns, benchmark_returns, DAYS_A_YEAR, 0)
    ics = rank_correlations(scores, outcomes)
    ic_error = error_of_mean(ics, horizon)
    half_width = stats.t.isf(0.05, ic_error.freedom) * ic_error.error
    is_scored = ranks < INSTRUMENT_COUNT // 2
    return_gaps = (returns * np.where(is_scored, 1, -1)).mean(axis=1)
    return {
        **record_test("random portfolios", 0.025, random_portfolios(weights, returns, np.ones(returns.shape, bool))),
        **record_test("rank IC", 0.05, forecast_skill.above_zero(ics, horizon)),
        **record_test("score coverage", 0.025, forecast_skill.above_zero(return_gaps, horizon)),
        **record_interval("rank IC", ics.mean() - half_width, ics.mean() + half_width),
        **record_interval("excess return", excess.excess_return_low, excess.excess_return_high),
        **record_interval("excess Sharpe", excess.excess_sharpe_low, excess.excess_sharpe_high),
        **record_interval("alpha", alpha.alpha_low, alpha.alpha_high),
    }


def format_rate(rate, level):
    is_calibrated = 0.86 <= rate <= 0.94 if level == COVERAGE else rate <= 1.5 * level
    return f"{rate:.1%}{' ' if is_calibrated else '!'}"


def print_rates(simulate, signals, settings, run_count):
    for day_count, horizon in settings:
        columns = {}
        for name, create_signal in signals.items():
            runs = Parallel(-1)(delayed(simulate)(create_signal, day_count, horizon, seed) for seed in range(run_count))
            rates = pd.DataFrame(runs, dtype=float).mean()
            columns[name] = {f"{test} ({level:.1%})": format_rate(rate, level) for (test, level), rate in rates.items()}
        print(f"\n{day_count} days, horizon {horizon}\n{pd.DataFrame(columns).to_string()}", flush=True)


if __name__ == "__main__":
    run_count = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    print_rates(simulate_series, SERIES_SIGNALS, SERIES_SETTINGS, run_count)
    print_rates(simulate_portfolio, PORTFOLIO_SIGNALS, PORTFOLIO_SETTINGS, run_count)
