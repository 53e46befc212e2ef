"""Is the net result better than buy-and-hold by more than luck explains?"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Annotated

import numpy as np
from arch.bootstrap import SPA
from scipy import stats

from ..numbers import P_VALUE, PERCENT, ROUGH_PERCENT, TWO_PLACES, defined
from .contrasts import compute_contrasts, estimate_reversion_bias, subtract_expanding_mean
from .resampling import DRAWS, SEED, SMALLEST_P, block_length, counted, resampled_sums, varies

TIMING_BATCH_SIZE = 250
MIN_TIMING_DRAWS = 2000
MAX_TIMING_DRAWS = 250_000  # its smallest p-value passes the verdict's level after 5,000 trials
MIN_EXCEEDANCE_COUNT = 10  # draws go on until that many match the sample
MIN_NORMAL_CHANGE_COUNT = 59  # entries and exits, from which a draw's sum is close to normal
CENTERED_BIAS_RATIO = 2.0  # of `estimate_reversion_bias`, for a statistic that is centred on the sample's mean
LEAST_CHANGE = 0.02  # of the account; whole lots and dust change it by less
ALL_IN_SHARE = 0.9  # of the largest weight, above which lots and drift explain the rest


@dataclass(frozen=True)
class Excess:
    """Over buy-and-hold, with 90% intervals."""

    excess_return: Annotated[float | None, PERCENT]
    excess_return_low: Annotated[float | None, PERCENT]
    excess_return_high: Annotated[float | None, PERCENT]
    excess_sharpe: Annotated[float | None, TWO_PLACES] = None
    excess_sharpe_low: Annotated[float | None, TWO_PLACES] = None
    excess_sharpe_high: Annotated[float | None, TWO_PLACES] = None


@dataclass(frozen=True)
class Alpha:
    """A regression of daily returns over the risk-free rate on the benchmark's. Returns are yearly means."""

    beta: Annotated[float, TWO_PLACES]
    beta_return: Annotated[float, PERCENT]  # the part of the excess return that is due to a beta other than 1
    alpha: Annotated[float, PERCENT]
    alpha_low: Annotated[float, PERCENT]  # the 90% interval
    alpha_high: Annotated[float, PERCENT]


@dataclass(frozen=True)
class Timing:
    rank: Annotated[float, ROUGH_PERCENT]
    p_value: Annotated[float, P_VALUE]


@dataclass(frozen=True)
class Superiority:
    p_value: Annotated[float, P_VALUE]
    strategies: int


@dataclass(frozen=True)
class DeflatedSharpe:
    probability: Annotated[float, ROUGH_PERCENT]
    trials: int


def excess_interval(
    returns: np.ndarray, held: np.ndarray, days_a_year: float, daily_rate: float, reversion_bias: float = 0.0
) -> Excess | None:
    """90% percentile intervals for annual return and Sharpe ratio over buy-and-hold, resampled in pairs.

    The lower bounds are extended by half of `reversion_bias`, in standard errors, which restores the coverage.
    """
    if not varies(returns - held):
        return None
    pair = np.column_stack([returns, held])
    moments = np.hstack([np.log1p(pair), pair - daily_rate, (pair - daily_rate) ** 2])
    days = len(pair)
    sums = resampled_sums(moments, _choose_block_length(returns - held))
    growth, mean, square = np.split(np.vstack([moments.sum(axis=0), sums]) / days, 3, axis=1)
    deviation = np.sqrt(np.maximum(square - mean**2, 0) * days / (days - 1))
    sharpe = np.sqrt(days_a_year) * mean / np.where(deviation > 1e-9, deviation, np.inf)
    annual = np.exp(np.minimum(growth * days_a_year, 700))
    quantiles = _compute_interval_quantiles(returns - held, reversion_bias)
    sharpe_interval = _lead_in(sharpe, quantiles) if varies(returns) else (None, None, None)
    return Excess(*_lead_in(annual, quantiles), *sharpe_interval)


def compute_alpha(
    returns: np.ndarray, benchmark_returns: np.ndarray, days_a_year: float, daily_rate: float
) -> Alpha | None:
    """Return the regression with a percentile interval from the paired stationary bootstrap."""
    if not (varies(returns - benchmark_returns) and varies(benchmark_returns)):
        return None
    active, market = returns - benchmark_returns, benchmark_returns - daily_rate
    moments = np.column_stack([active, market, active * market, market**2])
    sums = np.vstack([moments.sum(axis=0), resampled_sums(moments, _choose_block_length(active))])
    active_mean, market_mean, product_mean, square_mean = sums.T / len(returns)
    active_beta = (product_mean - active_mean * market_mean) / (square_mean - market_mean**2).clip(1e-18)
    alphas = days_a_year * (active_mean - active_beta * market_mean)
    low, high = np.quantile(alphas[1:], _compute_interval_quantiles(active)).tolist()
    beta_return = float(days_a_year * active_beta[0] * market_mean[0])
    return Alpha(float(1 + active_beta[0]), beta_return, float(alphas[0]), low, high)


def _choose_block_length(active_returns: np.ndarray) -> int:
    """Return `block_length`, or 1 if single days spread the sum more, as they do where prices happened to revert."""
    blocks = sorted({1, block_length(active_returns)})
    return max(blocks, key=lambda block: resampled_sums(active_returns[:, None], block).std())


def _compute_interval_quantiles(active_returns: np.ndarray, bias: float = 0.0) -> np.ndarray:
    """Return the quantiles of a 90% percentile interval, expanded to Student's t where few days carry the variance."""
    effective_day_count = 3 * (active_returns**2).sum() ** 2 / (active_returns**4).sum()
    half_width = stats.t.isf(0.05, max(effective_day_count / 2, 2))
    return np.asarray(stats.norm.cdf([-half_width - bias / 2, half_width]))


def _lead_in(measure: np.ndarray, quantiles: np.ndarray) -> tuple[float | None, float | None, float | None]:
    """From a column for each side: the sample's difference, which is the first row, and the others' interval."""
    excess = measure[:, 0] - measure[:, 1]
    low, high = np.quantile(excess[1:], quantiles)
    return defined(excess[0]), defined(low), defined(high)


def random_timing(weights: np.ndarray, moves: np.ndarray, slipped: float = 0.0) -> Timing | None:
    """The rank among timings with the strategy's own exposure and trades, hence its costs, on other days.

    `weights` are the shares invested during each of the `moves`. `slipped` is what orders that filled away from the
    start of a move gained by that.
    """
    if not (varies(moves) and np.ptp(weights * 1.0) > LEAST_CHANGE):
        return None
    is_all_or_nothing = ((weights < LEAST_CHANGE) | (weights > ALL_IN_SHARE * weights.max())).all()
    if not (is_all_or_nothing and weights.min() < LEAST_CHANGE):
        return _run_sign_flip_test(weights[None], moves[None], slipped)
    is_long = weights > LEAST_CHANGE
    earned = moves[is_long].sum() + slipped / weights[is_long].mean()
    # Shuffles move a bet on reversion onto the very days that it reacts to.
    standard_error = np.sqrt(len(moves)) * is_long.std() * moves.std()
    earned -= CENTERED_BIAS_RATIO * estimate_reversion_bias(1.0 * is_long, moves) * standard_error
    is_normal = int(np.diff(is_long).sum()) >= MIN_NORMAL_CHANGE_COUNT
    batches, exceedance_count = [], 0
    for batch in islice(_shuffle_spells(is_long, moves), MAX_TIMING_DRAWS // TIMING_BATCH_SIZE):
        batches.append(batch)
        exceedance_count += int((batch >= earned - 1e-12).sum())
        is_resolved = exceedance_count >= MIN_EXCEEDANCE_COUNT or (is_normal and not exceedance_count)
        if is_resolved and len(batches) * TIMING_BATCH_SIZE >= MIN_TIMING_DRAWS:
            break
    return rank_among(earned, np.concatenate(batches), is_normal=is_normal)


def joint_timing(weights: np.ndarray, moves: np.ndarray) -> Timing | None:
    """For several accounts, a row each. A day's sign is flipped for all together, as their markets move together."""
    if not (varies(moves.sum(axis=0)) and np.ptp(weights, axis=1).max() > LEAST_CHANGE):
        return None
    return _run_sign_flip_test(weights, moves)


def _run_sign_flip_test(weights: np.ndarray, moves: np.ndarray, fill_gain: float = 0.0) -> Timing | None:
    """Rank the gain from changes of `weights` among those with each day's sign at random, by the normal approximation.

    Both arrays have a row for each account. No weight is shifted to an earlier day, whose move it may have seen.
    """
    contrasts = compute_contrasts(subtract_expanding_mean(weights))
    daily_gains = (contrasts * (moves - moves.mean(axis=1, keepdims=True))).sum(axis=0)
    if not (standard_error := np.sqrt((daily_gains**2).sum())):
        return None
    p_value = max(float(stats.norm.sf((daily_gains.sum() + fill_gain) / standard_error)), SMALLEST_P)
    return Timing(1 - p_value, p_value)


def rank_among(earned: float, drawn: np.ndarray, *, is_normal: bool) -> Timing:
    """`is_normal`: each draw sums so many parts that a p-value past all of them can be read off the normal tail."""
    as_good = int((drawn >= earned - 1e-12).sum())
    p_value = (as_good + 1) / (len(drawn) + 1)
    if as_good == 0 and is_normal:
        p_value = min(p_value, max(float(stats.norm.sf((earned - drawn.mean()) / drawn.std())), SMALLEST_P))
    return Timing(1 - as_good / len(drawn), p_value)


def _shuffle_spells(is_long: np.ndarray, moves: np.ndarray) -> Iterator[np.ndarray]:
    """Yield batches of what the same spells in and out of the market earn when shuffled and started on a random day."""
    days, rng = len(moves), np.random.default_rng(SEED)
    # On a circle, long and flat spells alternate and are equal in number.
    entries, exits = np.flatnonzero(is_long & ~np.roll(is_long, 1)), np.flatnonzero(~is_long & np.roll(is_long, 1))
    exits = np.roll(exits, -1) if exits[0] < entries[0] else exits
    long_spells, flat_spells = (exits - entries) % days, (np.roll(entries, -1) - exits) % days
    running = np.concatenate([[0], np.tile(moves, 2).cumsum()])
    while True:
        longs, flats = (
            rng.permuted(np.tile(spells, (TIMING_BATCH_SIZE, 1)), axis=1) for spells in (long_spells, flat_spells)
        )
        ends = (longs + flats).cumsum(axis=1) + rng.integers(days, size=(TIMING_BATCH_SIZE, 1))
        yield (running[ends] - running[ends - longs]).sum(axis=1)


def superior_predictive_ability(excess_returns: list[np.ndarray]) -> Superiority | None:
    """Hansen (2005): does the best of all these strategies, given as daily log excess returns, beat its benchmark?"""
    rivals = [series for series in excess_returns if varies(series)]
    if not rivals:
        return None
    table = np.column_stack(rivals)
    block_size = _choose_block_length(max(rivals, key=lambda series: series.mean() / series.std()))
    test = SPA(np.zeros(len(table)), -table, block_size=block_size, reps=DRAWS, seed=SEED)
    test.compute()
    return Superiority(counted(test.pvalues["consistent"]), len(rivals))


def deflated_sharpe(excess_returns: np.ndarray, trials: int) -> DeflatedSharpe | None:
    """Bailey and López de Prado (2014): the chance that the Sharpe ratio beats the best of `trials` useless ones."""
    if not varies(excess_returns):
        return None
    days, sharpe = len(excess_returns), excess_returns.mean() / excess_returns.std(ddof=1)
    expected_best = 0.0
    if trials > 1:
        quantiles = stats.norm.isf([1 / trials, 1 / (trials * np.e)])
        expected_best = np.dot([1 - np.euler_gamma, np.euler_gamma], quantiles) / np.sqrt(days - 1)
    variance = (
        1 - stats.skew(excess_returns) * sharpe + (stats.kurtosis(excess_returns, fisher=False) - 1) / 4 * sharpe**2
    )
    probability = stats.norm.cdf((sharpe - expected_best) * np.sqrt((days - 1) / max(variance, 1e-12)))
    return DeflatedSharpe(float(probability), trials)
