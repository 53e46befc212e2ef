"""One row a date."""

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.texts import Text
from ..bars import iso
from .table import DatedTable


def one_row_a_day(frame: pd.DataFrame, usable: np.ndarray, table: DatedTable, notes: list[str]) -> np.ndarray:
    """The `usable` rows to keep, in date order. Two different rows for one date need the user's word."""
    rows, frame = np.flatnonzero(usable), frame[usable]
    if not frame.index.is_unique:
        repeat = frame.reset_index().duplicated(keep=table.hints.duplicates or "first").to_numpy()
        if repeat.any():
            notes.append(Text("note.repeats", source=table.source, count=int(repeat.sum())))
        frame, rows = frame[~repeat], rows[~repeat]
        clash = frame.index.duplicated(keep=table.hints.duplicates or "first")
        if clash.any():
            day = frame.index[clash][0]
            if not table.hints.duplicates:
                one, other = (table.lines[row] for row in rows[frame.index == day][:2])
                raise InputError(Text("error.two_rows", source=table.source, day=iso(day), one=one, other=other))
            notes.append(Text("note.clashes", source=table.source, count=int(clash.sum()), day=iso(day)))
            frame, rows = frame[~clash], rows[~clash]
    return np.asarray(rows[frame.index.argsort()])
