"""What every provider of daily bars has in common."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

TIMEOUT_SECONDS = 20


class Unavailable(Exception):
    """The provider failed in a way that another try may mend."""


class Refused(Exception):
    """The provider answered, and another try would give the same answer."""


@dataclass(frozen=True)
class Provider:
    # Takes a symbol, a first day, a last day and the time; gives finished days alone, with a zone-free index.
    fetch: Callable[[str, pd.Timestamp | None, pd.Timestamp, pd.Timestamp], pd.DataFrame]
    export_advice: str  # the key of a text that says where to get the file by hand


def finished_days(frame: pd.DataFrame, local_now: pd.Timestamp, final_at_hour: float) -> pd.DataFrame:
    """Drop today's bar until the exchange has closed, since providers serve it as if it were final."""
    last = (local_now.tz_localize(None) - pd.Timedelta(hours=final_at_hour)).normalize()
    return frame[frame.index <= last]
