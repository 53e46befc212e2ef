"""What a test needs beside its forecasts. It is checked first, since bad input must cost no training."""

from collections.abc import Mapping
from typing import NamedTuple

from ...core.cache import Store
from ...data_feeds import Bars
from ...data_feeds.forecasts import NO_MODEL
from ...strategies import Market, Strategy
from ...strategies.setup import require_sound
from ...strategies.venue import Venue
from ..study.dataset import load_benchmarks, load_rates
from ..study.study import Study
from .contenders import strategies_of


class Surroundings(NamedTuple):
    benchmarks: dict[str, Bars]
    rates: Bars | None


def require_ready(
    study: Study, strategies: list[Strategy], bars: Bars, market: str | Market, first_origin: int, rates: Bars | None
) -> None:
    for strategy in strategies:
        strategy.require_fit_for(bars)
    days_before = 0 if study.models == [NO_MODEL] else first_origin
    require_sound(Venue.of(bars, market), range(first_origin, len(bars) - 1), rates, days_before=days_before)


def checked_surroundings(study: Study, first_origins: Mapping[Bars, int], store: Store) -> Surroundings:
    strategies, rates = strategies_of(study, len(first_origins)), load_rates(study, store)
    for place, (bars, first) in enumerate(first_origins.items()):
        require_ready(study, strategies, bars, study.market_of(study.source_at(place)), first, rates)
    tests = [(bars, bars.days[first], bars.days[-1]) for bars, first in first_origins.items()]
    return Surroundings(load_benchmarks(study, tests, store), rates)
