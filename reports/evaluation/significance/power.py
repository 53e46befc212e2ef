"""What edge these days could have shown.

The edge is planted: a forecast with a given correlation to each day's return, and fresh noise every day, traded
long/flat. On the real days its profit is a sum of independent terms, so its chance of passing each rule is normal.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from .foresight import scores

POWER = 0.8
CORRELATIONS = np.geomspace(0.004, 0.95, 70)
ICS = 6 / np.pi * np.arcsin(CORRELATIONS / 2)  # as rank correlations


@dataclass(frozen=True)
class Power:
    """Arrays with a value for each of `ICS`."""

    days: int
    chances: np.ndarray  # of passing every test of investment value, before costs
    gains: np.ndarray  # log return over a random timing's

    @property
    def detectable_ic(self) -> float | None:
        return _first_reaching(self.chances, POWER)

    def days_to_show(self, ic: float) -> int | None:
        """About how many such days an edge of that size needs."""
        shown = self.detectable_ic
        return None if shown is None else int(float(f"{self.days * (shown / ic) ** 2:.2g}"))

    def ic_that_pays(self, costs: float) -> float | None:
        return _first_reaching(self.gains, costs)


def _first_reaching(values: np.ndarray, level: float) -> float | None:
    if not (values >= level).any():
        return None
    last = int((values >= level).argmax())
    return float(np.interp(level, values[max(last - 1, 0) : last + 1], ICS[max(last - 1, 0) : last + 1]))


def power(returns: np.ndarray, moves: np.ndarray, daily_rate: float, timing_level: float) -> Power:
    """`returns` are what is forecast, and `moves` the log returns from each day's fill to the next."""
    days, target, earned, centred = len(moves), scores(returns), np.expm1(moves), moves - moves.mean()
    timing_bar = stats.norm.isf(timing_level) * np.sqrt(centred @ centred) / 2
    held_sharpe = (earned.mean() - daily_rate) / earned.std()
    chances, gains = [], []
    interval_reach = stats.norm.isf(0.05)
    for correlation in CORRELATIONS:
        long = special.ndtr(correlation * target / np.sqrt(1 - correlation**2))  # the chance of being long
        size = np.sqrt(days * (long @ earned**2 - (long @ earned) ** 2 / days))
        # Jobson and Korkie's standard error of a difference of Sharpe ratios.
        sharpe_error = np.sqrt(2 * (1 - np.sqrt(long @ earned**2 / (earned @ earned))) / days)
        margins = (
            long @ centred - timing_bar,
            long @ moves - moves.sum(),
            long @ earned - days * daily_rate - (held_sharpe + interval_reach * sharpe_error) * size,
        )
        chances.append(special.ndtr(min(margins) / np.sqrt((long * (1 - long)) @ moves**2)))
        gains.append(long @ centred)
    return Power(days, np.array(chances), np.array(gains))
