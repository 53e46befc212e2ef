"""Signs in the forecasts themselves that they saw the future, or that their dates are off by a day."""

from collections.abc import Callable

import numpy as np
from scipy import fft, stats

from ....core.texts import Text
from ....data_feeds import Bars, Forecasts
from .foresight import MEMORY, Foresight, correlation, scores, z_score

PLAUSIBLE_CORRELATION = 0.3
HONEST_EDGE = 0.2  # the largest correlation that an honest call is allowed with what follows its target
CONFIDENCE = 2.33  # standard errors: one-sided 99%
FALSE_ALARMS = 0.001  # of each test over many leads, for a forecast with that edge
LEAD_BLOCKS = ((2, 2), (3, 3), (4, 5), (6, 10), (11, 20), (21, 40))
SWINGS = np.array([3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128])  # how many of the slowest cosines are summed
FEWEST_DAYS, FEWEST_FOR_LEADS = 8, 60


def plausible_correlation(days: int, own_pattern: float = 0) -> float:
    """The largest that an honest forecast of that many days may show with the next day's surprise."""
    # A series with a pattern has more of it than a linear fit finds.
    return float(np.tanh(np.arctanh(PLAUSIBLE_CORRELATION + own_pattern / 2) + CONFIDENCE / np.sqrt(days - 3)))


def _too_good(seen: Foresight) -> str | None:
    calls, is_open = stats.rankdata(seen.calls[seen.is_open]), seen.is_open
    days = max(len(calls) // seen.forecasts.overlap, 4)  # as many as do not overlap
    limit = plausible_correlation(days, seen.own_pattern)
    for lead, key in ((1, "verdict.too_correlated"), (2, "verdict.knows_later")):
        # Of either sign, since a strategy can bet against its forecasts.
        if abs(found := correlation(calls, stats.rankdata(seen.surprise(lead)[is_open]))) > limit:
            return Text(key, correlation=found, limit=limit)
    # Sizes can hide in a rank correlation what the directions give away.
    close, rows = seen.bars.close, seen.rows[is_open]
    moved, called = np.sign(close[rows + seen.horizon] - close[rows]), np.sign(seen.calls[is_open])
    if correlation(called, np.sign(seen.surprise(1)[is_open])) > 2 / np.pi * np.arcsin(limit) + 1.5 / np.sqrt(days):
        return Text(
            "verdict.too_many_hits", hits=float((moved * called > 0).sum() / max((moved * called != 0).sum(), 1))
        )
    return None


def _knows_one_later_day(seen: Foresight) -> str | None:
    """A centred window shows itself at its far end, where each new day enters it."""
    days = int(seen.usable.sum())
    for memory in (1, MEMORY):
        proofs = seen.by_lead(seen.news(memory))[1:].abs()
        if proofs.max() > max(stats.norm.isf(FALSE_ALARMS / len(proofs) / 2), HONEST_EDGE * np.sqrt(days) + 1.5):
            return Text("verdict.knows_day", days=int(proofs.idxmax()) - 1, correlation=proofs.max() / np.sqrt(days))
    return None


def _knows_later_weeks(seen: Foresight) -> str | None:
    days = int(seen.usable.sum())
    most = stats.ncx2.isf(FALSE_ALARMS, len(LEAD_BLOCKS), days * HONEST_EDGE**2)
    for memory in (1, 2):
        news = seen.news(memory)
        if (proof := sum(seen.over_leads(news, *block) ** 2 for block in LEAD_BLOCKS)) > most:
            return Text("verdict.knows_weeks", share=min((proof - len(LEAD_BLOCKS)) / days, 1))
    return None


def _is_right(seen: Foresight) -> bool:
    return seen.over_leads(scores(seen.calls), 1, 1) > 2


def _mirrors_the_past(seen: Foresight) -> str | None:
    """A two-sided smoother leans on the days ahead as it leans against the days behind, even through noise."""
    calls = scores(seen.calls)
    luck = (np.sqrt(seen.horizon) - 1) * CONFIDENCE / np.sqrt(len(calls))  # that overlap adds
    is_strong = correlation(calls, seen.surprise(1)) > HONEST_EDGE + seen.own_pattern + luck
    leans_both_ways = seen.contrariness > HONEST_EDGE and seen.over_leads(calls, 2, 5) > 2
    # A day's average lags its close, and honestly catches up over several days.
    is_marked = is_strong and leans_both_ways and seen.share_beyond_prices > 0.15 and not seen.bars.averaged
    return Text("verdict.two_sided") if is_marked else None


def _follows_a_drawn_curve(seen: Foresight) -> str | None:
    """A very smooth fit has no news to test: nothing enters it from day to day, and yet it is right."""
    # A curve that bends a little with each day gives itself away by being right after its target too.
    is_smooth = seen.freshness < (0.06 if seen.over_leads(scores(seen.calls), 2, 5) > 2 else 0.035)
    # Over few days, the earlier moves can mimic most of any curve.
    is_a_curve = (is_smooth or seen.roughness < 0.75) and seen.share_beyond_prices > min(len(seen.rows) / 7000, 0.1)
    return Text("verdict.drawn_curve") if is_a_curve and _is_right(seen) else None


def _leaves_no_swings(seen: Foresight) -> str | None:
    """Honest errors add up to a random walk. Those of a curve through the prices keep coming back to zero."""
    calls = np.where(seen.usable, seen.calls - seen.calls[seen.usable].mean(), 0)
    swings = SWINGS[len(seen.rows) / 8 >= SWINGS]
    # The noise in a day's average does come back.
    if seen.bars.averaged or not calls.any() or not _is_right(seen):
        return None
    errors = seen.returns - calls * (calls @ seen.returns) / (calls @ calls)
    whole, left = (np.cumsum(fft.dct(series, norm="ortho")[1:] ** 2)[swings - 1] for series in (seen.returns, errors))
    is_too_calm = (left < whole / 2) & (left < errors.var() * stats.chi2.ppf(0.005, swings))
    return Text("verdict.no_swings", share=1 - (left / whole)[is_too_calm].min()) if is_too_calm.any() else None


def _is_least_squares(seen: Foresight) -> str | None:
    """The errors of a fit to these very days sum to zero, as do their products with it. Luck seldom does both."""
    prices = np.array([seen.forecasts.column(name) for name in ("actual", "forecast", "last_close")])
    actual, forecast, last = prices[:, ~np.isnan(prices[0])]
    if seen.forecasts.signs_only or (forecast <= 0).any():
        return None
    scales: list[Callable[[np.ndarray], np.ndarray]] = [
        lambda price: price,
        np.log,
        lambda price: price - last,
        lambda price: price / last - 1,
        lambda price: np.log(price / last),
    ]
    for scale in scales:
        errors, fit = scale(actual) - scale(forecast), scale(forecast) - scale(forecast).mean()
        if (
            fit.std() > 0.01 * errors.std() > 0
            and max(abs(z_score(fit, errors)), abs(z_score(1 + 0 * fit, errors))) < 0.03
        ):
            return Text("verdict.least_squares")
    return None


def suspected_leak(seen: Foresight) -> str | None:
    """Why the forecasts seem to have seen the future, if they do. docs/verdict.md lists the signs."""
    if reason := detect_column_leak(seen):
        return reason
    if len(seen.rows) < FEWEST_DAYS or len(seen.forecasts) < FEWEST_FOR_LEADS or not seen.calls.any():
        return None
    signs = (_is_least_squares, _follows_a_drawn_curve, _mirrors_the_past, _leaves_no_swings)
    return next(filter(None, (sign(seen) for sign in signs)), None)


def detect_column_leak(seen: Foresight) -> str | None:
    """Return the first of the signs that apply to any series, whether or not it is a forecast."""
    if len(seen.rows) < FEWEST_DAYS or not seen.calls.any():
        return None
    if len(seen.forecasts) < FEWEST_FOR_LEADS:
        return _too_good(seen)
    return _too_good(seen) or _knows_one_later_day(seen) or _knows_later_weeks(seen)


def _closes_around(forecasts: Forecasts, bars: Bars, offset: int) -> np.ndarray:
    """The close `offset` days from each origin, in the terms of the forecast."""
    rows = forecasts.rows_in(bars)
    return bars.as_traded(np.pad(bars.close, abs(offset), constant_values=np.nan)[rows + offset + abs(offset)], rows)


def shift_note(forecasts: Forecasts, bars: Bars, name: str) -> str | None:
    """Honest price forecasts lie nearest the origin's close. Nearest another day's, their dates may be shifted."""
    if forecasts.signs_only or len(forecasts) < FEWEST_DAYS:
        return None
    distances = {
        offset: np.sqrt(np.nanmean((forecasts.column("forecast") - _closes_around(forecasts, bars, offset)) ** 2))
        for offset in (0, -1, 1, 2, -forecasts.horizon, forecasts.horizon)
    }
    nearest = min(distances, key=distances.__getitem__)
    if distances[nearest] >= 0.6 * distances[0]:
        return None
    return Text("note.dated_late" if nearest < 0 else "note.dated_early", model=name)
