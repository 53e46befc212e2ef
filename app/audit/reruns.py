"""`audit`: change the future, forecast again, and see whether the past moved."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.errors import listed
from ...core.texts import Text
from ...data_feeds import Bars, Forecasts, Scores
from ...data_feeds.bars import iso
from ...reports.evaluation.leak_detection import detect_panel_leak, detect_series_leak
from ...reports.evaluation.ranking import RankedDays
from ...reports.evaluation.significance.foresight import Foresight
from ...strategies.market import AUTO
from ...strategies.venue import Venue
from .alterations import ALTERATIONS, altered
from .outcome import Audit

# Takes bars and the last origin that matters; gives a column of forecasts for each model, by origin.
Subject = Callable[[Bars, pd.Timestamp], pd.DataFrame]

TOLERANCE = 1e-9
LENGTH_TOLERANCE = 1e-6  # float32 sums change in their last bits with the size of a batch
CUTS_IN_A_ROW = 10  # so that a leak on one weekday in five, or one day in ten, is met
SAME_LENGTH = [name for name in ALTERATIONS if name != "length"]


class Perturbation(NamedTuple):
    cutoff_row: int
    name: str  # a key of `ALTERATIONS`


@dataclass(frozen=True)
class RerunResult:
    audit: Audit
    leaking_perturbation: Perturbation | None = None
    is_repeatable: bool = True


def by_origin(every: list[Forecasts], columns: tuple[str, ...] = ("forecast",)) -> pd.DataFrame:
    """Return a table whose column names are translatable, such as "forecast of ridge"."""
    series: dict[str, pd.Series] = {}
    for forecasts in every:
        if isinstance(forecasts, Scores):
            for code, scores in forecasts.table.items():
                series[Text("audit.score", model=forecasts.model, code=code)] = scores
        else:
            for column in columns:
                series[Text(f"audit.{column}", model=forecasts.model)] = forecasts.frame.set_index("origin")[column]
    return pd.DataFrame(series, columns=pd.Index(series, dtype=object)).sort_index()


def first_move(before: pd.DataFrame, after: pd.DataFrame, tolerance: float = TOLERANCE) -> str | None:
    """The earliest value of `before` that is different in `after`. One that is missing there has not moved."""
    old, new = before.to_numpy(), after.reindex_like(before).to_numpy(np.float64)
    if not (both := ~np.isnan(old) & ~np.isnan(new)).any():
        return None
    moved = np.argwhere(both & ~np.isclose(new, old, rtol=tolerance, atol=tolerance * np.nanmean(np.abs(old))))
    if not len(moved):
        return None
    row, column = moved[0]
    was, now = float(old[row, column]), float(new[row, column])
    return Text(
        "audit.moved", column=before.columns[column], day=iso(before.index[row]), old=was, new=now, change=now - was
    )


def _trials(origins: np.ndarray, cuts: int) -> list[tuple[int, str]]:
    spaced = origins[np.linspace(0, max(len(origins) - 4, 0), cuts).astype(int)]
    middle = range(origins[len(origins) // 3], origins[-1] + 1)[:CUTS_IN_A_ROW]
    trials = [(int(cut), name) for name in ALTERATIONS for cut in spaced] + [(int(cut), "level") for cut in middle]
    return list(dict.fromkeys(trials))


def audit_subject(
    subject: Subject, bars: Bars, cuts: int, show: Callable[[float], None], since: pd.Timestamp | None = None
) -> RerunResult:
    """`show` takes the share that is done. Forecasts made before `since` are free to move."""
    end = bars.days[-1]
    written = subject(bars, end)
    baseline = written.loc[since:]
    if unsteady := first_move(baseline, subject(bars, end)):
        return _unrepeatable(unsteady)
    trials = _trials(bars.days.get_indexer(baseline.index), cuts)
    responds, caveat, chosen = False, "", None
    for done, (cut, name) in enumerate(trials):
        show(done / len(trials))
        other, day, last_origin = altered(bars, cut, name), bars.days[cut], bars.days[min(cut + 2, len(bars) - 1)]
        after, before = subject(other, last_origin), baseline.loc[:day]
        moved = first_move(before, after, LENGTH_TOLERANCE if name == "length" else TOLERANCE)
        # A split by share shows in where the forecasts start, or in its training days if they are written too.
        if name == "length" and (
            after.empty
            or after.index[0] != written.index[0]
            or (moved and first_move(written.drop(baseline.index), after, LENGTH_TOLERANCE))
        ):
            caveat = Text("audit.moving_split")
            continue
        if moved:
            if unsteady := first_move(after, subject(other, last_origin)) or first_move(baseline, subject(bars, end)):
                return _unrepeatable(unsteady)
            message = Text("audit.leak", alteration=Text(f"audit.{name}"), day=iso(day), move=moved)
            return RerunResult(Audit("leak", message), Perturbation(cut, name))
        if name != "length" and not before.index.equals(after.loc[since:day].index):
            chosen = day
        responds |= first_move(baseline, after) is not None
    if chosen is not None:
        return RerunResult(Audit("cannot-tell", Text("audit.days_depend", day=iso(chosen))))
    if not responds and len(baseline) > 1:
        return RerunResult(Audit("cannot-tell", Text("audit.ignores_input")))
    message = Text("audit.passed", reruns=len(trials), cuts=len({cut for cut, _ in trials}))
    return RerunResult(Audit("passed", append_sentence(message, caveat)))


def append_sentence(message: str, sentence: str) -> str:
    return Text("audit.sentences", first=message, second=sentence) if sentence else message


def end_of_training(subject: Subject, bars: Bars, baseline: pd.DataFrame) -> pd.Timestamp | None:
    """The origin from which nothing moves any more, if the rows before it move together, as fitted values do."""
    origins = bars.days.get_indexer(baseline.index)

    def moves(cut: int, names: Iterable[str], rows: slice) -> bool:
        return any(first_move(baseline[rows], subject(altered(bars, cut, name), bars.days[-1])) for name in names)

    moving, still = 0, len(origins) - CUTS_IN_A_ROW
    if still <= CUTS_IN_A_ROW or moves(origins[still], SAME_LENGTH, slice(still + 1)):
        return None
    # `level` goes down after a rise and up after a fall, and a scaler may follow only one of the extremes.
    has_risen = bars.close[origins[still:] + 1] > bars.close[origins[still:]]
    opposite_index = still + int((has_risen != has_risen[0]).argmax())
    if moves(origins[opposite_index], ["level"], slice(opposite_index + 1)):
        return None
    while still - moving > 1:
        middle = (moving + still) // 2
        moving, still = (middle, still) if moves(origins[middle], ["level"], slice(middle + 1)) else (moving, middle)
    # A peek at the next days moves only the rows near a cut.
    is_fitted = moving > CUTS_IN_A_ROW and moves(origins[moving], ["level"], slice(moving // 2))
    return baseline.index[still] if is_fitted else None


def unless_too_good(passed: Audit, every: Iterable[Forecasts], bars: Bars) -> Audit:
    """Changing the bars cannot reach a future that a model reads from elsewhere."""
    all_forecasts = list(every)
    if reason := next(filter(None, (_leak_sign(forecasts, bars) for forecasts in all_forecasts)), None):
        return Audit("cannot-tell", Text("audit.reads_elsewhere", reason=reason))
    if columns := dict.fromkeys(name for forecasts in all_forecasts for name in forecasts.input_columns):
        return Audit("passed", append_sentence(passed.message, Text("audit.unaudited", columns=listed(columns))))
    return passed


def _leak_sign(forecasts: Forecasts, bars: Bars) -> str | None:
    if isinstance(forecasts, Scores):
        return detect_panel_leak(RankedDays(forecasts, Venue.of(bars, AUTO)))
    return detect_series_leak(Foresight(forecasts, bars))


def _unrepeatable(move: str) -> RerunResult:
    return RerunResult(Audit("cannot-tell", Text("audit.unrepeatable", move=move)), is_repeatable=False)
