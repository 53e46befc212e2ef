"""The tests among an instrument's results. A leak would win them, and so decide them for the honest ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from .conflicts import explain_spa_conflict
from .results import Result
from .significance.confidence_set import Membership, compute_confidence_set
from .significance.investment_value import Superiority, superior_predictive_ability
from .significance.resampling import varies


@dataclass(frozen=True)
class Standing:
    confidence_sets: dict[int, dict[str, Membership]]  # by horizon and model
    spa: Superiority | None

    def added_to(self, result: Result) -> Result:
        if not result.judgement:
            return result
        tests = replace(
            result.judgement.tests,
            model_confidence_set=self.confidence_sets[result.entry.horizon].get(result.model),
            spa=None if result.is_tainted else self.spa,
        )
        reasons = [*result.judgement.reasons, *explain_spa_conflict(result.judgement.verdict, tests.spa)]
        return replace(result, judgement=replace(result.judgement, tests=tests, reasons=reasons))


class _Losses(NamedTuple):
    by_model: pd.DataFrame  # squared errors as returns
    overlap: int


@dataclass(frozen=True, eq=False)
class Rivals:
    """Only the numbers that the tests need, so that little is sent to another process."""

    losses: dict[int, _Losses]  # by horizon
    excess_returns: list[np.ndarray]  # daily, in logs, each over its own benchmark's

    @classmethod
    def among(cls, results: Sequence[Result]) -> Rivals:
        honest = [result for result in results if not result.is_tainted]
        return cls(
            {horizon: _losses(honest, horizon) for horizon in dict.fromkeys(one.entry.horizon for one in results)},
            [
                result.tranches.compute_gains_over_benchmark()
                for result in honest
                if varies(result.tranches.returns.to_numpy())
            ],
        )

    def standing(self) -> Standing:
        return Standing(
            {horizon: compute_confidence_set(*losses) for horizon, losses in self.losses.items()},
            superior_predictive_ability(self.excess_returns),
        )


def _losses(results: Sequence[Result], horizon: int) -> _Losses:
    every = [result.entry.forecasts for result in results if result.entry.horizon == horizon and not result.leak]
    sized = [forecasts for forecasts in every if not forecasts.signs_only]
    losses = {f.model: f.by_target((100 * (f.predicted_return - f.actual_return)) ** 2) for f in sized}
    return _Losses(pd.DataFrame(losses), max((forecasts.overlap for forecasts in sized), default=1))
