"""Whether the bars lack days that they should have by now."""

from datetime import datetime

import numpy as np

from ...core.errors import InputError, listed
from ...core.texts import Text
from ...data_feeds import Bars, Universe
from ...data_feeds.bars import iso
from ...data_feeds.calendars import NextDay

MOST_DAYS_NAMED = 5


def current_time() -> datetime:
    return datetime.now().astimezone()


def stale_days(bars: Bars, following: NextDay) -> int:
    """The age of the last bar in calendar days, once the session after it has closed; else zero."""
    now = current_time()
    return max((now.date() - bars.days[-1].date()).days, 1) if len(following.passed(now)) else 0


def calendar_notes(bars: Bars, following: NextDay, max_age: int | None) -> list[str]:
    notes = _lagging_notes(bars) if isinstance(bars, Universe) else []
    if age := stale_days(bars, following):
        passed = following.passed(current_time())
        missing = ", ".join(map(iso, passed[:MOST_DAYS_NAMED])) + ("…" if len(passed) > MOST_DAYS_NAMED else "")
        notes.append(Text("signal.stale", instrument=bars.name, origin=iso(bars.days[-1]), days=age, missing=missing))
        if max_age is not None and age > max_age:
            raise InputError(Text("error.too_stale", note=notes[-1], days=max_age))
    if not following.exchange:
        notes.append(Text("signal.guess", target=iso(following.day)))
    return notes


def _lagging_notes(universe: Universe) -> list[str]:
    """A member whose file was not updated would pass for a suspended one."""
    panel = universe.panel
    lagging = [panel.codes[column] for column in np.flatnonzero(panel.is_member[-1] & ~panel.has_row[-1])]
    note = Text("signal.lagging", codes=listed(lagging), origin=iso(universe.days[-1]))
    if 2 * len(lagging) > panel.is_member[-1].sum():
        raise InputError(Text("error.most_lag", day=iso(universe.days[-1]), codes=listed(lagging)))
    return [note] if lagging else []
