"""Grids of settings: `modes=4..8`, `units=10..150/10`, `window=15,30,60`."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from itertools import product

from ...core.errors import InputError

MOST_SETTINGS = 5000
_NUMBER = r"\s*(-?\d{1,12}(?:\.\d{1,12})?)\s*"
_RANGE = re.compile(rf"{_NUMBER}\.\.{_NUMBER}(?:/{_NUMBER})?")

Grid = dict[str, list[str]]


def parse_grid(axes: Iterable[str]) -> Grid:
    grid: Grid = {}
    for axis in axes:
        key, _, text = (part.strip() for part in axis.partition("="))
        if not key or not text or key in grid:
            raise InputError(
                f"--grid {axis!r} must name a key once, with its values: modes=4..8, units=10..150/10 or window=30,60."
            )
        values: list[str] = []
        for part in text.split(","):
            values += _values(part.strip(), axis)
            _refuse_too_many(len(values))
        grid[key] = list(dict.fromkeys(values))
    if not grid:
        raise InputError("tune needs a grid, such as --grid modes=4..8.")
    _refuse_too_many(math.prod(map(len, grid.values())))
    return grid


def _values(part: str, axis: str) -> list[str]:
    if part and ".." not in part:
        return [part]
    if match := _RANGE.fullmatch(part):
        first, last, step = map(Decimal, match.groups("1"))
        if step > 0 and last >= first:
            count = int((last - first) / step) + 1
            _refuse_too_many(count)
            return [f"{(first + place * step).normalize():f}" for place in range(count)]
    raise InputError(
        f"{part!r} in --grid {axis!r} is not a value or a rising range. Write FIRST..LAST or FIRST..LAST/STEP."
    )


def _refuse_too_many(count: int) -> None:
    if count > MOST_SETTINGS:
        raise InputError(
            f"The grid has {count:,} settings or more, past the limit of {MOST_SETTINGS:,}. Take larger steps."
        )


def settings_of(grid: Grid) -> list[dict[str, str]]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
