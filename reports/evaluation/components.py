"""What each part of a decomposition is like."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd

from .numbers import ONE_PLACE, PRICE, ROUGH_PERCENT, TWO_PLACES


@dataclass(frozen=True)
class Component:
    latest: Annotated[float, PRICE]
    period: Annotated[float | None, ONE_PLACE]  # days
    variance_share: Annotated[float, ROUGH_PERCENT]
    entropy: Annotated[float, TWO_PLACES]
    revision: Annotated[float, TWO_PLACES]  # of its last value, in daily moves


@dataclass(frozen=True, eq=False)
class Decomposed:
    """Each table has a column a component."""

    subject: str
    components: pd.DataFrame  # of the latest window
    entropies: list[float]
    as_known: pd.DataFrame  # each day's last values, in the window that ends on it
    as_revised: pd.DataFrame  # the same days' values, in the window that ends `later` days on
    later: int
    centres: dict[int, list[float]]  # VMD's, by the number of modes
    whole: pd.DataFrame | None  # of the whole sample at once, which uses future data

    @property
    def measures(self) -> list[Component]:
        close = self.components.sum(axis=1)
        daily_move, found = close.diff().std() or np.nan, []
        for (name, values), entropy in zip(self.components.items(), self.entropies, strict=True):
            crossings = int((np.diff(np.sign(values - values.mean())) != 0).sum())
            found.append(
                Component(
                    latest=values.iloc[-1],
                    period=2 * len(values) / crossings if crossings else None,
                    variance_share=values.var() / (close.var() or np.nan),
                    entropy=entropy,
                    revision=np.sqrt(((self.as_revised[name] - self.as_known[name]) ** 2).mean()) / daily_move,
                )
            )
        return found
