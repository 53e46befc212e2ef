"""Comparing things within a day."""

import numpy as np


def centred_ranks(values: np.ndarray) -> np.ndarray:
    """Along the last axis, with a mean of 0 and, without ties, a deviation near 1. Ties share a rank, and NaN stays."""
    order = values.argsort(axis=-1)  # NaN goes last
    ordered, places = np.take_along_axis(values, order, axis=-1), np.arange(values.shape[-1], dtype=np.float32)
    differs = ordered[..., 1:] != ordered[..., :-1]
    first, last = np.zeros(values.shape, np.float32), np.full(values.shape, len(places) - 1, np.float32)
    first[..., 1:], last[..., :-1] = np.where(differs, places[1:], 0), np.where(differs, places[:-1], len(places) - 1)
    doubled = np.maximum.accumulate(first, axis=-1) + np.minimum.accumulate(last[..., ::-1], axis=-1)[..., ::-1]
    is_known, ranks = ~np.isnan(values), np.empty(values.shape, values.dtype)
    np.put_along_axis(ranks, order, doubled, axis=-1)
    count = np.maximum(is_known.sum(axis=-1, keepdims=True), 1).astype(values.dtype)
    return np.where(is_known, (ranks + 1 - count) * (3**0.5 / count), np.nan)


def correlations(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Of each row, where both have a value. NaN if either does not vary there."""
    both = ~np.isnan(one + other)
    count = np.maximum(both.sum(axis=1, keepdims=True), 1)
    one, other = (np.where(both, values, 0) for values in (one, other))
    one, other = (np.where(both, values - values.sum(axis=1, keepdims=True) / count, 0) for values in (one, other))
    spread = np.sqrt((one**2).sum(axis=1) * (other**2).sum(axis=1))
    return np.asarray((one * other).sum(axis=1) / np.where(spread > 1e-9, spread, np.nan))


def rank_correlations(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Spearman's, of each row."""
    lacking = np.isnan(one + other)
    return correlations(*(centred_ranks(np.where(lacking, np.nan, values)) for values in (one, other)))
