"""Daily bars from Yahoo Finance, through yfinance."""

import pandas as pd

from ..calendars import closing_time
from .provider import TIMEOUT_SECONDS, Provider, Refused, Unavailable, finished_days

DELAY_HOURS = 0.5  # for the closing auction, and for quotes that Yahoo delays by up to 20 minutes
EVENING_SUFFIXES = (".F", ".SG", ".DU", ".HM", ".HA", ".MU", ".BE")  # German floors, which stay open after Xetra


def fetch(symbol: str, first: pd.Timestamp | None, last: pd.Timestamp, now: pd.Timestamp) -> pd.DataFrame:
    import yfinance
    from yfinance.exceptions import YFTickerMissingError

    yfinance.config.debug.hide_exceptions = False
    try:
        frame = yfinance.Ticker(symbol).history(
            start=f"{first or pd.Timestamp('1970-01-02'):%Y-%m-%d}",
            end=f"{last + pd.Timedelta(days=1):%Y-%m-%d}",  # exclusive
            auto_adjust=False,
            actions=False,
            timeout=TIMEOUT_SECONDS,
        )
    except YFTickerMissingError as error:
        raise Refused(str(error)) from None
    except Exception as error:  # yfinance passes on whatever its transport or its parser raised
        raise Unavailable(type(error).__name__) from None
    if frame.empty:
        raise Refused("the reply holds no days")
    zone = frame.index.tz
    # Futures and currencies, whose symbols hold "=", trade round the clock.
    close = None if "=" in symbol or symbol.upper().endswith(EVENING_SUFFIXES) else closing_time(str(zone))
    hour = close.hour + close.minute / 60 + DELAY_HOURS if close else 24
    return finished_days(frame.tz_localize(None), now.tz_convert(zone), hour)


YAHOO = Provider(fetch, "error.export_for_yahoo")
