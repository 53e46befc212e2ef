"""The two ways of posing the problem to a learner: the coming return, or the papers' coming level."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...data_feeds import Bars
from ..decomposition.method import Decomposition
from ..features import (
    VOLATILITY_DAYS,
    Decomposer,
    bounded,
    carried_forward,
    change_ahead,
    changes,
    following,
    summed,
    trailing,
    volatility,
)
from ..forecaster import Fit, Inputs, Samples

PRICES = ("high", "low", "open")
ACTIVITY = ("volume", "amount")


@dataclass(frozen=True)
class Framing:
    """Inputs are `own` (rows, components, lookback, columns) and `drivers` (rows, lookback, drivers)."""

    method: Decomposition | None
    window: int
    lookback: int
    all_columns: bool  # read high, low, open, percent change, volume and amount as well as the close
    log: bool
    per_component: bool  # whether the learner has a branch for each component
    horizon: int

    def samples(self, bars: Bars, decomposer: Decomposer) -> Samples:
        raise NotImplementedError

    def scaler(self, rows: Samples) -> Fit:
        return {}

    def scaled_inputs(self, scaler: Fit, inputs: Inputs) -> Inputs:
        return inputs

    def scaled_targets(self, scaler: Fit, targets: np.ndarray) -> np.ndarray:
        return targets

    def prices(self, scaler: Fit, outputs: np.ndarray, inputs: Inputs) -> np.ndarray:
        """From the learner's outputs, (rows, branches)."""
        raise NotImplementedError

    def components(self, values: np.ndarray, decomposer: Decomposer) -> np.ndarray:
        tails = decomposer.tails(values, self.method, self.window, self.lookback)
        return tails[:, -1:] if self.method and self.method.denoises else tails

    def other_columns(self, bars: Bars) -> list[str]:
        if not self.all_columns:
            return []
        return [name for name in (*PRICES, "change", *ACTIVITY) if name in bars.frame or name == "change"]

    def beside(self, values: np.ndarray, decomposer: Decomposer) -> np.ndarray:
        """Another column's last points, (rows, 1, lookback): cleaned too by a denoiser, and else as they are."""
        method = self.method if self.method and self.method.denoises else None
        return decomposer.tails(values, method, self.window, self.lookback)[:, -1:]

    def pack(self, own: list[np.ndarray], drivers: list[np.ndarray], bars: Bars, **more: np.ndarray) -> Inputs:
        first = self.window - 1
        lagged = [trailing(driver, self.lookback)[first:] for driver in drivers]
        return {
            "own": np.stack(np.broadcast_arrays(*own), axis=-1),
            "drivers": np.stack(lagged, axis=-1) if lagged else np.zeros((len(own[0]), self.lookback, 0)),
            "levels": bars.frame[["close", *bars.drivers]].to_numpy(np.float64)[first:],  # for screening
            **more,
        }


class ReturnFraming(Framing):
    """Everything is in units of recent volatility, from the last close, so a new high is not out of range."""

    def samples(self, bars: Bars, decomposer: Decomposer) -> Samples:
        first, days = self.window - 1, min(VOLATILITY_DAYS, self.window - 1)
        logs = np.log(bars.close)
        scale = volatility(logs, days)[first:]
        last, unit = logs[first:, None, None], scale[:, None, None]
        close = self.components(logs, decomposer).copy()
        close[:, self.method.level_slot if self.method else -1] -= last[:, 0]
        own = [close / unit]
        for name in self.other_columns(bars):
            if name in PRICES:
                own.append((self.beside(np.log(bars.column(name)), decomposer) - last) / unit)
            elif name in ACTIVITY:
                activity = np.log1p(np.maximum(carried_forward(bars.column(name)), 0))
                usual = trailing(activity, days).mean(axis=1)[first:, None, None]
                own.append((self.beside(activity, decomposer) - usual) / volatility(activity, days)[first:, None, None])
            else:
                own.append(self.beside(changes(logs), decomposer) / unit)
        # Differences, not returns, since a driver may be zero or negative.
        drivers = [bounded(changes(bars.column(name)) / volatility(bars.column(name), days)) for name in bars.drivers]
        reach = scale * np.sqrt(self.horizon)  # the size of a usual move to the target
        inputs = self.pack(
            [bounded(part).astype(np.float32) for part in own], drivers, bars, last=bars.close[first:], scale=reach
        )
        return Samples(inputs, bounded(change_ahead(logs, self.horizon)[first:] / reach)[:, None])

    def prices(self, scaler: Fit, outputs: np.ndarray, inputs: Inputs) -> np.ndarray:
        return np.asarray(inputs["last"] * np.exp(bounded(summed(outputs)) * inputs["scale"]))


class LevelFraming(Framing):
    """Each branch learns the last value of its component in the target day's window, min-max scaled to [-1, 1]."""

    def samples(self, bars: Bars, decomposer: Decomposer) -> Samples:
        first = self.window - 1
        series = np.log(bars.close) if self.log else bars.close
        close, carried = self.components(series, decomposer), np.zeros(len(bars) - first)
        if self.method and self.method.level_slot != -1:  # what the modes leave over is carried forward unchanged
            close, carried = close[:, :-1], close[:, -1, -1]
        has_branches = self.per_component and close.shape[1] > 1
        targets = (
            following(close[:, :, -1], self.horizon)
            if has_branches
            else (following(series, self.horizon)[first:] - carried)[:, None]
        )
        own = [close]
        for name in self.other_columns(bars):
            values = np.expm1(changes(np.log(bars.close))) if name == "change" else carried_forward(bars.column(name))
            own.append(self.beside(values, decomposer))
        drivers = [bars.column(name) for name in bars.drivers]
        if decomposer.whole_series:  # Mao explains a day's price by that same day's drivers
            drivers = [following(driver, self.horizon) for driver in drivers]
        return Samples(self.pack(own, drivers, bars, carried=carried), targets)

    def scaler(self, rows: Samples) -> Fit:
        tables: dict[str, tuple[np.ndarray, Any]] = {
            "own": (rows.inputs["own"], (0, 2)),
            "drivers": (rows.inputs["drivers"], (0, 1)),
            "targets": (rows.targets, 0),
        }
        scaler: Fit = {}
        for name, (values, axes) in tables.items():
            low, high = (reduce(values, axis=axes, keepdims=True) for reduce in (np.fmin.reduce, np.fmax.reduce))
            scaler |= {f"{name}_middle": (high + low) / 2, f"{name}_reach": (high - low) / 2}
        return scaler

    def scaled_inputs(self, scaler: Fit, inputs: Inputs) -> Inputs:
        return inputs | {name: _scaled(scaler, name, inputs[name]) for name in ("own", "drivers")}

    def scaled_targets(self, scaler: Fit, targets: np.ndarray) -> np.ndarray:
        return _scaled(scaler, "targets", targets)

    def prices(self, scaler: Fit, outputs: np.ndarray, inputs: Inputs) -> np.ndarray:
        total = summed(outputs * scaler["targets_reach"] + scaler["targets_middle"]) + inputs["carried"]
        return np.asarray(np.exp(total) if self.log else total)


def _scaled(scaler: Fit, name: str, values: np.ndarray) -> np.ndarray:
    """What never varied in training, or is missing, becomes zero."""
    reach = scaler[f"{name}_reach"]
    return np.asarray(np.nan_to_num((values - scaler[f"{name}_middle"]) / np.where(reach > 0, reach, np.inf)))
