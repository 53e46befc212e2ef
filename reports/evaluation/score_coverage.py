"""Which members a model scored, and whether being scored predicts later returns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...data_feeds import Scores
from ...data_feeds.panel import Panel

MIN_FULL_COVERAGE = 0.98  # below it, a result is tested against the scored members


@dataclass(frozen=True, eq=False)
class ScoreCoverage:
    scores: Scores
    panel: Panel
    origins: np.ndarray  # the panel's row of each row of `scores`

    @cached_property
    def _could_have_score(self) -> np.ndarray:
        """By origin and instrument: a member that traded, on a day with scores."""
        return np.asarray(self.panel.is_ranked[self.origins] & ~np.isnan(self.scores.values).all(axis=1, keepdims=True))

    @cached_property
    def fraction(self) -> float:
        """The scored fraction of the members that could be ranked, on the days with scores."""
        could_have_score = self._could_have_score
        return float((could_have_score & ~np.isnan(self.scores.values)).sum() / max(could_have_score.sum(), 1))

    @property
    def is_partial(self) -> bool:
        return self.fraction < MIN_FULL_COVERAGE

    def find_omitted(self, rows: range) -> np.ndarray:
        """Return, for `rows` and each instrument, whether it lacked a score when it last could have had one."""
        is_omitted = np.full(self.panel.is_member.shape, np.nan, np.float32)
        is_omitted[self.origins] = np.where(self._could_have_score, np.isnan(self.scores.values), np.nan)
        return np.asarray(pd.DataFrame(is_omitted).ffill().to_numpy()[rows] == 1)

    def compute_return_gaps(self, rows: range, returns: np.ndarray) -> np.ndarray:
        """Return the scored members' mean return less the others', by day. `returns` follow the decisions at `rows`."""
        member_returns = pd.DataFrame(returns).where(self.panel.is_member[rows])
        is_omitted = self.find_omitted(rows)
        gaps = member_returns.mask(is_omitted).mean(axis=1) - member_returns.where(is_omitted).mean(axis=1)
        return np.asarray(gaps.dropna())
