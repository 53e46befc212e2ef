"""Naming the columns of a table that has no header, as MetaTrader 4 writes it."""

from dataclasses import replace

import numpy as np

from .table import DatedTable

AGREEMENT = 0.9


def with_bar_headers(table: DatedTable) -> DatedTable:
    """The table with its first four numbers named, if they behave as open, high, low and close in any order."""
    numeric = [column for column in table.columns if column.is_numeric]
    if len(numeric) < 4 or len(table.lines) < 2 or any(column.labels for column in table.columns):
        return table
    prices = np.column_stack([table.numbers(column, strict=False) for column in numeric[:4]])[table.days().argsort()]
    prices = prices[np.isfinite(prices).all(axis=1)]
    if len(prices) < 2:
        return table
    highest, lowest = ((prices == edge(prices, axis=1, keepdims=True)).mean(axis=0) for edge in (np.max, np.min))
    high, low = int(highest.argmax()), int(lowest.argmax())
    if (
        high == low
        or min(highest[high], lowest[low]) < AGREEMENT
        or np.median(prices[:, high] - 1.25 * prices[:, low]) > 0
    ):
        return table
    first, last = (place for place in range(4) if place not in (high, low))
    # An open lies near the close before it, and a close lies two days' trading from the open before it.
    if np.abs(prices[1:, first] - prices[:-1, last]).sum() > np.abs(prices[1:, last] - prices[:-1, first]).sum():
        first, last = last, first
    names = {first: "open", high: "high", low: "low", last: "close"}
    if len(numeric) == 5:  # of several further columns, nothing tells which is the volume
        names[4] = "volume"
    named = {numeric[place].header: f"{name} ({numeric[place].header})" for place, name in names.items()}
    return replace(table, columns=[replace(c, header=named.get(c.header, c.header)) for c in table.columns])
