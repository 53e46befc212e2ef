"""Tests of whether a universe's scores contain later returns. docs/portfolios.md states them in words."""

import numpy as np
from scipy import fft

from ....core.ranks import centred_ranks
from ....core.texts import Text
from .leak_signs import CONFIDENCE
from .score_look_ahead import LeadProducts, ResidualReturns, compute_unexplained_scores

MIN_ORIGIN_COUNT = 20
MIN_INSTRUMENT_COUNT = 5
SPAN_DAYS = (1, 3, 5, 10, 20, 40, 60, 120, 250)  # the look-aheads that are tried, each from the first execution
MIN_PREDICTIVE_Z = 3.0  # of a span, before its shape is tested
MIN_SINGLE_LEAD_Z = 4.5
LEAK_Z = 3.5
STRICT_LEAK_Z = 4.0  # of the detectors that try more shapes
MIN_FACTOR_VARIANCE_RATIO = 2.0  # below it, the returns have no common factors to test
# What a causal score may show: skill that grows with volatility, skill at skewness, and factor timing.
CAUSAL_TAIL_RATIO = 1.1
CAUSAL_TAIL_CORRELATION = 0.003  # at the first lead; it fades over the later ones
CAUSAL_FACTOR_CORRELATION = 0.1
CAUSAL_LATE_RATIO = 1.5  # of a later lead's correlation to the first leads'
CAUSAL_LATE_CORRELATION = 0.005
MAX_LEAK_VARIANCE_SHARE = 0.7  # of the returns' long-run variance, left in the errors
MAX_LEAK_VARIANCE_PRODUCT = 0.8  # of the two variance ratios: under 1, the returns' is the nearer to a random walk's
MAX_LEAK_VARIANCE_RATIO = 0.9  # the upper 99% bound of the errors'


def detect_score_leak(scores: np.ndarray, origins: np.ndarray, returns: ResidualReturns) -> str | None:
    """Return why `scores` appear to contain later returns, or None. `origins` are their rows in the panel."""
    origins = origins - returns.first_row
    has_outcome = origins < len(returns.values)
    origins, ranks = origins[has_outcome], centred_ranks(scores[has_outcome].astype(np.float32))
    if ((~np.isnan(ranks)).sum(axis=1) >= MIN_INSTRUMENT_COUNT).sum() < MIN_ORIGIN_COUNT or not returns.center.any():
        return None
    levels, innovations = compute_unexplained_scores(ranks, origins, returns)
    innovation_products = LeadProducts.from_scores(innovations, returns)
    return (
        _detect_window_end(innovation_products)
        or _detect_shock_dependence(LeadProducts.from_scores(levels, returns), returns)
        or _detect_shock_dependence(innovation_products, returns)
        or _detect_reverting_errors(levels[: origins[-1] + 1], returns.winsorized[: origins[-1] + 1])
    )


def _compute_z(daily_terms: np.ndarray, null_sum: np.ndarray | float = 0.0) -> np.ndarray:
    """Return the z-score of each column's sum against `null_sum`."""
    standard_errors = daily_terms.std(axis=0) * np.sqrt(len(daily_terms))
    return np.asarray((daily_terms.sum(axis=0) - null_sum) / standard_errors.clip(1e-12))


def _average_leads(products: np.ndarray, first_leads: np.ndarray, last_leads: np.ndarray) -> np.ndarray:
    """Return, by day and span, the mean of `products` from each first lead to its last, inclusive."""
    totals = np.pad(products, ((0, 0), (1, 0))).cumsum(axis=1)
    return np.asarray((totals[:, last_leads] - totals[:, first_leads - 1]) / (last_leads - first_leads + 1))


def _detect_shock_dependence(products: LeadProducts, returns: ResidualReturns) -> str | None:
    """Detect scores that follow large moves, or the common factors, more than a shift of the returns explains."""
    lead_z = np.abs(_compute_z(products.center)[: len(products.center) // 2])
    single_leads = [2, int(lead_z.argmax()) + 1] if lead_z.max() > MIN_SINGLE_LEAD_Z else [2]
    first_leads, last_leads = np.array([1] * len(SPAN_DAYS) + single_leads), np.array([*SPAN_DAYS, *single_leads])
    span_days = last_leads - first_leads + 1
    center, winsorized, common = (
        _average_leads(table, first_leads, last_leads)
        for table in (products.center, products.winsorized, products.common)
    )
    signs = np.sign(center.sum(axis=0))  # a strategy can bet against its scores
    center, winsorized, common = signs * center, signs * winsorized, signs * common
    is_predictive = _compute_z(center) > MIN_PREDICTIVE_Z
    tail_z = _compute_z(winsorized - CAUSAL_TAIL_RATIO * center, CAUSAL_TAIL_CORRELATION * span_days**-0.25)
    tail_z = np.where(is_predictive, tail_z, -np.inf)

    # A causal score's slope is the same along the factors as elsewhere. A leak's is `factor_variance_ratio` times it.
    score_share, specific = products.common_score_share, center - common
    midpoint_ratio = np.sqrt(returns.factor_variance_ratio) * score_share / max(1 - score_share, 1e-6)
    factor_correlations = common.sum(axis=0) * np.sqrt(span_days / max(score_share * returns.common_share, 1e-12))
    can_test_factors = is_predictive & (_compute_z(specific) > MIN_PREDICTIVE_Z)
    can_test_factors &= factor_correlations > CAUSAL_FACTOR_CORRELATION
    can_test_factors &= returns.factor_variance_ratio >= MIN_FACTOR_VARIANCE_RATIO
    factor_z = np.where(can_test_factors, _compute_z(common - midpoint_ratio * specific), -np.inf)

    shock_z = np.maximum(tail_z, (tail_z + factor_z) / np.sqrt(2))
    if shock_z.max() > LEAK_Z:
        span = int(shock_z.argmax())
        ratio = float(winsorized[:, span].sum() / center[:, span].sum())
        return Text("verdict.follows_shocks", days=int(last_leads[span]), ratio=ratio)
    if factor_z.max() > STRICT_LEAK_Z:
        span = int(factor_z.argmax())
        correlation = min(float(factor_correlations[span]), 1.0)
        return Text("verdict.follows_factors", days=int(last_leads[span]), correlation=correlation)
    return None


def _detect_window_end(products: LeadProducts) -> str | None:
    """Detect a look-ahead window's end: innovations predict it better than the first days, and nothing after it."""
    table = products.center
    window_ends = np.arange(3, min(len(table) // 2, table.shape[1] * 3 // 4 - 1))
    early_leads = np.maximum(window_ends // 3, 2)
    for widths in (np.ones_like(window_ends), window_ends // 3):
        late = _average_leads(table, window_ends - widths + 1, window_ends)
        signs = np.sign(late.sum(axis=0))
        after = _average_leads(table, window_ends + 2, window_ends + 1 + widths)
        z_scores = [_compute_z(signs * (late - 2 * after)) + 1]
        for early in (table[:, :1], table[:, 1:2], _average_leads(table, np.ones_like(early_leads), early_leads), 0):
            z_scores.append(_compute_z(signs * (late - CAUSAL_LATE_RATIO * early), CAUSAL_LATE_CORRELATION))
        min_z = np.min(z_scores, axis=0)
        if (min_z > STRICT_LEAK_Z).any():
            return Text("verdict.window_end", days=int(window_ends[min_z.argmax()]))
    return None


def _detect_reverting_errors(daily_scores: np.ndarray, returns: np.ndarray) -> str | None:
    """Detect returns that are a random walk while the scores' errors are not. Under real skill it is the reverse."""
    day_count = len(returns)
    is_known = returns != 0
    instrument_count = is_known.sum() / day_count
    random_walk_variance = float(np.vdot(returns, returns)) / returns.size
    cosines = fft.idct(np.eye(max(day_count // 20, 1), day_count, dtype=np.float32), norm="ortho")
    slow_returns, score_totals = cosines @ returns, daily_scores.cumsum(axis=0)
    for span_days in (days for days in SPAN_DAYS if 5 <= days <= day_count / 3):
        predictor = (score_totals - np.pad(score_totals[:-span_days], ((span_days, 0), (0, 0)))) * is_known
        daily_products = np.einsum("ij,ij->i", predictor, returns)
        if abs(_compute_z(daily_products)) < STRICT_LEAK_Z:
            continue
        slow_errors = slow_returns - daily_products.sum() / np.vdot(predictor, predictor) * (cosines @ predictor)
        for cosine_count in {max(day_count // max(2 * span_days, 20), 1), max(day_count // 250, 1)}:
            return_ratio, error_ratio = (
                float((slow[:cosine_count] ** 2).mean()) / random_walk_variance for slow in (slow_returns, slow_errors)
            )
            upper_bound = error_ratio * (1 + CONFIDENCE * np.sqrt(2 / (cosine_count * instrument_count)))
            if (
                error_ratio < MAX_LEAK_VARIANCE_SHARE * return_ratio
                and error_ratio * return_ratio < MAX_LEAK_VARIANCE_PRODUCT
                and upper_bound < MAX_LEAK_VARIANCE_RATIO
            ):
                return Text("verdict.reverting_errors", share=1 - error_ratio / return_ratio)
    return None
