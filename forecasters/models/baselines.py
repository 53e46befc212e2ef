"""The baselines that examiners ask for, each on its own library. Their defaults were set before any was scored."""

import math
from typing import Any

import numpy as np
from pydantic import Field

from ...core.errors import InputError
from ...data_feeds import Bars
from .built import Module, Regressor

MOST_SVR_DAYS = 20_000


def _standardised(estimator: Any) -> Any:
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), estimator)


class Ridge(Regressor):
    penalty: float | None = Field(default=None, ge=0)  # None: by leave-one-out on the training rows

    def build(self) -> Any:
        from sklearn import linear_model

        if self.penalty is None:
            return _standardised(linear_model.RidgeCV(np.logspace(-2, 6, 17)))
        return _standardised(linear_model.Ridge(self.penalty))


class Svr(Regressor):
    """With a radial kernel."""

    c: float = Field(default=0.1, gt=0, le=1e4)
    epsilon: float = Field(default=0.1, ge=0, le=10)
    gamma: float | None = Field(default=None, gt=0)  # None: one over the number of inputs
    pool: int = Field(default=5000, ge=100, le=MOST_SVR_DAYS)

    def check(self, bars: Bars) -> None:
        super().check(bars)
        if len(bars) > MOST_SVR_DAYS:
            raise InputError(
                f"svr takes at most {MOST_SVR_DAYS:,} days, as its time grows with their square. Use --from."
            )

    def build(self) -> Any:
        from sklearn.svm import SVR

        return _standardised(SVR(C=self.c, epsilon=self.epsilon, gamma=self.gamma or "auto"))


class Lightgbm(Regressor):
    trees: int = Field(default=200, ge=1, le=10_000)
    rate: float | None = Field(default=None, gt=0, le=1)  # None: 0.02, and 0.04 in a universe
    leaves: int = Field(default=7, ge=2, le=1024)
    leaf_rows: int = Field(default=30, ge=1)  # the fewest in a leaf
    columns: float | None = Field(default=None, gt=0, le=1)  # the share that a tree may use. None: 0.8, or 0.3

    def build(self) -> Any:
        from lightgbm import LGBMRegressor

        return LGBMRegressor(
            n_estimators=self.trees,
            learning_rate=self.rate or (0.04 if self.pooled else 0.02),
            num_leaves=self.leaves,
            min_child_samples=self.leaf_rows,
            colsample_bytree=self.columns or (0.3 if self.pooled else 0.8),
            max_bin=31 if self.pooled else 255,  # ranks need no more
            subsample_for_bin=5000 if self.pooled else 200_000,
            n_jobs=1,
            deterministic=True,
            force_col_wise=True,  # or it would choose by timing both ways
            verbose=-1,
        )


class Tcn(Module):
    """Bai, Kolter and Koltun (2018), with as many blocks as cover the lookback."""

    units: int = Field(default=32, ge=1, le=512)
    kernel: int = Field(default=3, ge=2, le=16)
    dropout: float = Field(default=0.1, ge=0, lt=1)

    def build(self, inputs: int) -> Any:
        from ..networks.stock_baselines import TemporalConvolutions

        return TemporalConvolutions(self.lookback, inputs, self.units, self.kernel, self.dropout)


class Transformer(Module):
    """An encoder (Vaswani et al., 2017) with learnt positions, read at the last day."""

    units: int = Field(default=32, ge=1, le=512)  # rounded up to a multiple of `heads`
    heads: int = Field(default=4, ge=1, le=16)
    layers: int = Field(default=1, ge=1, le=8)
    dropout: float = Field(default=0.1, ge=0, lt=1)

    def build(self, inputs: int) -> Any:
        from ..networks.stock_baselines import SelfAttention

        width = math.ceil(self.units / self.heads) * self.heads
        return SelfAttention(self.lookback, inputs, width, self.heads, self.layers, self.dropout)
