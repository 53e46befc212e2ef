"""The next trading day, and when it is over."""

from collections.abc import Iterator
from datetime import datetime, time
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.errors import unknown
from .bars import Bars
from .periods import MONTHLY, ONE_DAY, WEEKLY, is_dated_at_month_end, period_ends, spacing, usual_weekday

LIKELY_EXCHANGES = ("XSHG", "XNYS", "XHKG", "XETR", "XLON", "XTKS", "XPAR")
# They trade into the evening, in a zone that they share with a main exchange.
EVENING_VENUES = ("IEPA", "XDUS", "XEEE", "XEUR", "XHAM", "XSTU")
DAYS_COMPARED = 250


class NextDay(NamedTuple):
    day: pd.Timestamp
    exchange: str | None  # None where the day is a guess, from the file's own habits
    ends: pd.Series  # the time at which it is over, and likewise for a few sessions after it

    def passed(self, now: datetime) -> pd.DatetimeIndex:
        """The sessions that the bars should have by now."""
        return self.ends.index[self.ends <= now]


def next_trading_day(bars: Bars, exchange: str | None = None, likeliest: str = "XSHG", sessions: int = 1) -> NextDay:
    """The session after the last bar, on the named exchange or on the one whose holidays the bars share."""
    recent = bars.days[-DAYS_COMPARED:]
    if exchange:
        closes = _closes(exchange.upper(), recent, sessions)
    elif set(_usual_weekdays(recent)) <= set(range(5)):
        exchange, closes = _infer(recent, likeliest, sessions)
    if exchange and spacing(recent)[-1] < WEEKLY and len(later := closes[closes.index > recent[-1]]):
        return NextDay(later.index[0], exchange, later)
    day = _guess(recent)
    midnight = (period_ends(recent.append(pd.DatetimeIndex([day])))[-1] + ONE_DAY).to_pydatetime().astimezone()
    return NextDay(day, None, pd.Series([midnight], pd.DatetimeIndex([day])))


def days_after(bars: Bars, following: NextDay, count: int) -> list[pd.Timestamp]:
    """The next `count` sessions: the exchange's as far as they are at hand, and then guesses."""
    days = bars.days[-DAYS_COMPARED:].append(following.ends.index[:count])
    for _ in range(count - len(following.ends)):
        days = days.append(pd.DatetimeIndex([_guess(days)]))
    return list(days[-count:])


def _usual_weekdays(days: pd.DatetimeIndex) -> list[int]:
    counts = np.bincount(days.day_of_week, minlength=7)
    return list(np.flatnonzero(2 * counts > counts.max()))


def _guess(recent: pd.DatetimeIndex) -> pd.Timestamp:
    last, gap, weekdays = recent[-1], spacing(recent)[-1], _usual_weekdays(recent)
    if gap >= MONTHLY:
        day = last + pd.DateOffset(months=round(gap / 30.44))
        keeps_weekdays = pd.offsets.BDay(0) if (recent.day_of_week < 5).all() else pd.offsets.Day(0)
        if is_dated_at_month_end(recent):
            day += pd.offsets.MonthEnd(0)
            return pd.offsets.BDay().rollback(day) if (recent.day_of_week < 5).all() else day
        return day.replace(day=1 if np.median(recent.day) <= 7 else day.day) + keeps_weekdays
    if gap >= WEEKLY:  # a holiday may have moved the last row off its usual weekday
        day = last + ONE_DAY * 7 * round(gap / 7)
        return day + ONE_DAY * ((usual_weekday(recent) - day.weekday() + 3) % 7 - 3)
    return next(day for day in pd.date_range(last + ONE_DAY, periods=7) if day.weekday() in weekdays)


def _infer(recent: pd.DatetimeIndex, likeliest: str, ahead: int) -> tuple[str | None, pd.Series]:
    fits: list[tuple[int, int, str, pd.Series]] = []
    for exchange in dict.fromkeys((likeliest, *LIKELY_EXCHANGES)) if spacing(recent)[-1] < WEEKLY else ():
        closes = _closes(exchange, recent, ahead)
        if closes.empty:
            continue
        sessions = closes.index
        known = recent[recent <= sessions[-1]]
        # A thin market skips sessions, but none trades on many of its own holidays.
        on_holidays, skipped = len(known.difference(sessions)), len(sessions[sessions <= recent[-1]].difference(known))
        if on_holidays <= 1 + len(known) // 100:
            fits.append((5 * on_holidays + skipped, len(fits), exchange, closes))
        if on_holidays + skipped == 0:
            break
    return min(fits)[2:] if fits else (None, pd.Series(index=recent[:0]))


def _closes(exchange: str, recent: pd.DatetimeIndex, ahead: int) -> pd.Series:
    """The closing time of each session, from those days to well past `ahead` more."""
    import exchange_calendars

    if exchange not in exchange_calendars.get_calendar_names():
        raise unknown("calendar", exchange, exchange_calendars.get_calendar_names())
    first, last = recent[0], recent[-1] + pd.Timedelta(days=28 + 2 * ahead)
    try:
        return exchange_calendars.get_calendar(exchange, start=first, end=last).closes
    except ValueError:  # the span passes the years for which the holidays are known
        kind: Any = type(exchange_calendars.get_calendar(exchange))
        first, last = max(first, kind.bound_min() or first), min(last, kind.bound_max() or last)
        return (
            kind(start=first, end=last).closes if last - first > pd.Timedelta(days=14) else pd.Series(index=recent[:0])
        )


def closing_time(zone: str) -> time | None:
    """The usual close of the main exchanges in that time zone; the latest, if they differ."""
    from exchange_calendars import ExchangeCalendar

    def kinds(base: Any) -> Iterator[Any]:
        for kind in base.__subclasses__():
            yield from (kind, *kinds(kind))

    zone = {"Asia/Jerusalem": "Asia/Tel_Aviv", "Asia/Calcutta": "Asia/Kolkata"}.get(zone, zone)
    closes = [
        kind.close_times[-1][1]
        for kind in kinds(ExchangeCalendar)
        if str(kind.tz) == zone and isinstance(kind.close_times, tuple) and kind.name.isupper()
        if kind.name not in EVENING_VENUES
    ]
    return max(closes, default=None)
