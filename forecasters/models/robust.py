"""A robust linear model of how far the price stands from where it usually is. It suits thin markets."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from ...data_feeds import Bars
from ..features import Decomposer, bounded, change_ahead, changes, row_products, trailing, volatility
from ..forecaster import Fit, FitContext, Forecaster, Inputs, Samples

MEDIAN_DAYS = (2, 3, 5, 10, 20)
HUBER = 1.345
RIDGE = 0.01


class Robust(Forecaster):
    """Huber regression of the coming log return on the gaps to five rolling medians and to each driver."""

    span: int = Field(default=500, ge=50, le=100_000)

    is_random: ClassVar[bool] = False
    can_pool: ClassVar[bool] = False

    @property
    def first_row(self) -> int:
        return max(MEDIAN_DAYS)

    @property
    def nests_no_change(self) -> bool:
        return True

    def samples(self, bars: Bars, decomposer: Decomposer) -> Samples:
        logs = np.log(bars.close)
        columns = [np.median(trailing(logs, days), axis=1) - logs for days in MEDIAN_DAYS]
        scale = volatility(logs)
        for driver in map(bars.column, bars.drivers):
            columns.append(scale * bounded(changes(driver) / volatility(driver)))
            gap = np.log(np.where(driver > 0, driver, np.nan)) - logs
            columns.append(np.nan_to_num(gap - np.median(trailing(gap, max(MEDIAN_DAYS)), axis=1)))
        return Samples({"gaps": np.column_stack(columns), "last": bars.close}, change_ahead(logs, self.horizon))[
            self.first_row :
        ]

    def fit(self, training: Samples, context: FitContext) -> Fit:
        gaps, returns = training.inputs["gaps"][-self.span :], training.targets[-self.span :]
        trust = np.ones(len(returns))
        for _ in range(30):
            normal = gaps.T @ (gaps * trust[:, None])
            weights = np.linalg.lstsq(normal + RIDGE * np.diag(np.diag(normal)), gaps.T @ (returns * trust))[0]
            errors = np.abs(returns - gaps @ weights)
            # The mean error keeps the threshold above zero where the price stands still on most days.
            threshold = HUBER * max(np.median(errors) / 0.6745, errors.mean() / 2, 1e-12)
            trust = threshold / np.maximum(errors, threshold)
        return {"weights": weights}

    def predict(self, fit: Fit, inputs: Inputs) -> np.ndarray:
        return np.asarray(inputs["last"] * np.exp(row_products(inputs["gaps"], fit["weights"])[:, 0]))
