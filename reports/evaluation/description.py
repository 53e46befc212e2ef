"""The summary that papers give of their data."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from .numbers import MONEY, TWO_PLACES, WHOLE, defined


@dataclass(frozen=True)
class Description:
    days: Annotated[int, WHOLE]
    max: Annotated[float, MONEY]
    min: Annotated[float, MONEY]
    median: Annotated[float, MONEY]
    mean: Annotated[float, MONEY]
    sd: Annotated[float, MONEY]
    skew: Annotated[float | None, TWO_PLACES]
    kurtosis: Annotated[float | None, TWO_PLACES]  # not excess


def describe(values: np.ndarray) -> Description:
    spread = values.std()
    standard = (values - values.mean()) / spread if spread else np.full(len(values), np.nan)
    return Description(
        days=len(values),
        max=float(values.max()),
        min=float(values.min()),
        median=float(np.median(values)),
        mean=float(values.mean()),
        sd=float(values.std(ddof=1)),
        skew=defined((standard**3).mean()),
        kurtosis=defined((standard**4).mean()),
    )
