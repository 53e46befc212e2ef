"""Which results count as trials."""

from ...data_feeds import Forecasts


def is_trial(forecasts: Forecasts, *, is_yardstick: bool) -> bool:
    """Whether a result is one of the user's tries, of which the best may have been lucky."""
    return not is_yardstick and forecasts.protocol != "whole-series"
