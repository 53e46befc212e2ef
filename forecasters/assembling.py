"""A walk's raw forecasts as `Forecasts`: blended and given intervals, from outcomes known at the time."""

from datetime import date, timedelta
from typing import Any

import numpy as np

from ..core.texts import Text
from ..data_feeds import Forecasts, Scores, Universe
from ..data_feeds.forecasts import LABELS
from ..data_feeds.universe import panel_of
from .features import following, volatility
from .intervals import half_widths
from .walk import Walk


def assembled(walk: Walk, by_member: np.ndarray) -> Forecasts:
    """`by_member` has each learner's forecasts by origin and instrument: holder's prices, or a universe's scores."""
    bars, origins, model = walk.bars, walk.origins, walk.model
    if not walk.has_model:
        return Forecasts.none(bars, origins, walk.horizon, walk.later_days)
    if isinstance(bars, Universe):
        return Scores.of(bars, origins, by_member[0], **_particulars(walk))
    by_member = by_member[:, :, 0]
    last, actual = bars.close[origins], following(bars.close, walk.horizon)[origins]
    scales = last * volatility(np.log(bars.close))[origins] * np.sqrt(walk.horizon)
    forecast = by_member[0]
    if len(by_member) > 1:
        forecast = last + scales * _blended(walk, ((by_member - last) / scales).T, (actual - last) / scales)

    rehearsed = walk.first_target - 1 - origins[0]
    tested = origins[rehearsed:]
    columns: dict[str, Any] = {"forecast": bars.as_traded(forecast, origins)[rehearsed:]}
    if walk.whole_series:
        return Forecasts.at(
            bars, tested, model.name + LABELS["whole-series"], "whole-series", horizon=walk.horizon, **columns
        )
    if walk.intervals and np.isfinite(forecast).all():
        width = half_widths(actual - forecast, scales, rehearsed, walk.horizon) / bars.factor[tested]
        columns |= {"lower": np.maximum(columns["forecast"] - width, 0), "upper": columns["forecast"] + width}
    return Forecasts.at(bars, tested, **_particulars(walk), **columns)


def _particulars(walk: Walk) -> dict[str, Any]:
    """What forecasts say of how they were made."""
    model, seen = walk.model, _seen_in_pretraining(walk)
    bars = panel_of(walk.bars).instruments[0]
    refits = [segment.origins for segment in walk.segments if not segment.rehearsal]
    return {
        "model": model.name + LABELS["pretrained"] if seen else model.name,
        "protocol": "pretrained" if seen else "walk-forward",
        "later_days": walk.later_days,
        "horizon": walk.horizon,
        "notes": (*seen, *(note for member in walk.members for note in member.notes(model.name))),
        "spec": model.spec,
        "input_columns": tuple(
            dict.fromkeys(name for member in walk.members for name in member.list_input_columns(bars))
        ),
        "made_with": {"seed": walk.seed, "refit": walk.schedule.refit, "span": walk.schedule.span},
        "nests_no_change": model.learner.nests_no_change and not walk.is_pooled,
        "trained_through": walk.bars.days[[refit.start for refit in refits]].repeat([len(refit) for refit in refits]),
    }


def _seen_in_pretraining(walk: Walk) -> list[str]:
    """A note, if the test starts before the model's weights were released. A signal is about days yet to come."""
    last_seen, name = walk.model.learner.may_have_seen, walk.model.name
    if last_seen is None or walk.later_days or walk.bars.days[walk.first_target].date() > last_seen:
        return []
    if last_seen == date.max:
        return [Text("note.pretrained_unknown", model=name)]
    return [Text("note.pretrained", model=name, released=str(last_seen), clean=str(last_seen + timedelta(days=1)))]


def _blended(walk: Walk, moves: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    blend = np.empty(len(moves))
    for day in range(len(moves)):
        known = slice(max(day - walk.horizon + 1, 0))
        blend[day] = sum(walk.model.learner.weigh(moves[known], outcomes[known], walk.horizon) * moves[day])
    return blend
