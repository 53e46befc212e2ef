"""Did a book pick better than chance? It is ranked among portfolios that make its very trades in random members."""

import numpy as np
from scipy import stats

from .foresight import scores as normal_scores
from .investment_value import Timing, rank_among
from .power import POWER
from .resampling import DRAWS, SEED, varies

MIN_NORMAL_DAY_COUNT = 60  # from which a t-statistic's tail is close to normal


def random_portfolios(weights: np.ndarray, moves: np.ndarray, is_member: np.ndarray) -> Timing | None:
    """`weights` are held during the `moves`, and were chosen among `is_member`. All are by day and instrument.

    In each draw every name has a stand-in, drawn from the members not held whenever the name is bought. So a draw has
    the book's own size, weights and turnover, and hence its costs. The portfolios are ranked by the t-statistic of
    their alpha, so that neither a beta nor the risk of a lasting tilt counts as selection.
    """
    rng, draws = np.random.default_rng(SEED), np.arange(DRAWS)
    stand_ins = np.repeat(np.arange(weights.shape[1])[:, None], DRAWS, axis=1)
    was_held = was_member = np.zeros(weights.shape[1], bool)
    drawn_returns = np.empty((len(weights), DRAWS))
    for row, (shares, move, members) in enumerate(zip(weights, moves, is_member, strict=True)):
        for leaver in np.flatnonzero(was_member & ~members):  # it stands for itself alone from now on
            stand_ins[(stand_ins == leaver).argmax(axis=0), draws] = stand_ins[leaver]
            stand_ins[leaver] = leaver
        is_held = shares > 0
        is_free = members & ~(is_held & was_held)
        for name in np.flatnonzero(is_held & is_free):
            free = np.flatnonzero(is_free)
            others = free[rng.integers(len(free), size=DRAWS)]
            stand_ins[name], stand_ins[others, draws] = stand_ins[others, draws], stand_ins[name].copy()
            is_free[name] = False
        drawn_returns[row] = shares[is_held] @ move[stand_ins[is_held]]
        was_held, was_member = is_held, members
    if np.ptp(drawn_returns.sum(axis=0)) < 1e-9:
        return None
    market_returns = weights.sum(axis=1) * (moves * is_member).sum(axis=1) / np.maximum(is_member.sum(axis=1), 1)
    returns = np.column_stack([(weights * moves).sum(axis=1), drawn_returns])
    t_statistics = _compute_alpha_t_statistics(returns, market_returns)
    return rank_among(float(t_statistics[0]), t_statistics[1:], is_normal=len(weights) >= MIN_NORMAL_DAY_COUNT)


def _compute_alpha_t_statistics(returns: np.ndarray, market_returns: np.ndarray) -> np.ndarray:
    """Return the t-statistic of the mean of each column of `returns`, net of its beta to `market_returns`."""
    deviations = market_returns - market_returns.mean()
    betas = deviations @ returns / (deviations @ deviations) if varies(market_returns) else np.ones(returns.shape[1])
    residuals = returns - np.outer(market_returns, betas)
    return np.asarray(residuals.mean(axis=0) * np.sqrt(len(returns)) / residuals.std(axis=0).clip(1e-9))


def detectable_ic(outcomes: np.ndarray, held: float, level: float) -> float | None:
    """The IC of fresh scores at which holding the best `held` names would pass four times in five, before costs.

    `outcomes` are the members' returns over periods that do not overlap, and NaN for the others.
    """
    gain, variance = 0.0, 0.0
    for period in outcomes:
        returns = period[~np.isnan(period)]
        if 0 < held < len(returns) and returns.std() > 0:
            share = held / len(returns)
            gain += np.mean(normal_scores(returns) * returns) * stats.norm.pdf(stats.norm.isf(share)) / share
            variance += returns.var(ddof=1) * (1 - share) / held
    correlation = (stats.norm.isf(level) + stats.norm.ppf(POWER)) * np.sqrt(variance) / gain if gain else np.inf
    return float(6 / np.pi * np.arcsin(correlation / 2)) if correlation < 1 else None
