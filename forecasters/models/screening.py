"""Deng's grey relational grade, by which Mao chooses drivers."""

import numpy as np

RESOLUTION = 0.5


def grey_grades(price: np.ndarray, drivers: np.ndarray) -> np.ndarray:
    """How closely each driver follows the price once all are min-max scaled: from 1/3 to 1, or 0 if unknown."""
    table = np.column_stack([price, drivers])
    low, high = np.fmin.reduce(table), np.fmax.reduce(table)
    scaled = (table - low) / np.where(high > low, high - low, np.nan)
    gaps = np.abs(scaled[:, 1:] - scaled[:, :1])
    known = ~np.isnan(gaps)
    if not known.any():
        return np.zeros(drivers.shape[1])
    least, slack = gaps[known].min(), RESOLUTION * max(gaps[known].max(), 1e-300)
    return np.asarray(np.nansum((least + slack) / (gaps + slack), axis=0) / np.maximum(known.sum(axis=0), 1))


def screened(levels: np.ndarray, least_grade: float) -> np.ndarray:
    """A mask of the drivers graded above `least_grade`, or of the best one if none is. The price is column 0."""
    if levels.shape[1] == 1 or not least_grade:
        return np.ones(levels.shape[1] - 1, bool)
    grades = grey_grades(levels[:, 0], levels[:, 1:])
    return np.asarray((grades > least_grade) | (grades == grades.max()))
