"""Copying, comparing and restoring the values of a user's program."""

from __future__ import annotations

import pickle
from contextlib import suppress
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

RELATIVE_TOLERANCE = 1e-10
MAX_CONTAINER_LENGTH = 20  # a longer list is one array


@dataclass(frozen=True)
class NamedArray:
    name: str | None  # of a pandas column
    values: np.ndarray

    @property
    def time_axis(self) -> int:
        return int(np.argmax(self.values.shape))


@dataclass(frozen=True)
class RowChanges:
    """Which rows of one array differ from the baseline run's."""

    name: str | None
    is_changed: np.ndarray

    @property
    def tail_length(self) -> int:
        """The number of rows from the first changed one to the end."""
        return len(self.is_changed) - int(self.is_changed.argmax()) if self.is_changed.any() else 0


def _is_frame(value: Any) -> bool:
    return hasattr(value, "columns") and hasattr(value, "iloc")


def _is_tensor(value: Any) -> bool:
    return hasattr(type(value), "detach") and hasattr(value, "requires_grad")


def _list_items(value: Any) -> list[Any] | None:
    """Return the items of a short container of arrays, or None for any other value."""
    if not isinstance(value, (dict, list, tuple)) or len(value) > MAX_CONTAINER_LENGTH:
        return None
    return list(value.values() if isinstance(value, dict) else value)


def list_arrays(value: Any) -> list[NamedArray]:
    """Return the numeric arrays in `value`, each of at least one dimension."""
    if (items := _list_items(value)) is not None:
        return [array for item in items for array in list_arrays(item)]
    if _is_frame(value):
        return [array for _, column in value.items() for array in list_arrays(column)]
    if _is_tensor(value):
        value = value.detach().cpu().numpy()
    if isinstance(value, (type, ModuleType)) or not (isinstance(value, (int, float, list)) or hasattr(value, "dtype")):
        return []
    with suppress(ValueError, TypeError, RuntimeError):
        array = np.atleast_1d(np.asarray(value))
        if array.dtype.kind in "biufc" and array.size:
            name = getattr(value, "name", None)
            return [NamedArray(None if name is None else str(name), array)]
    return []


def serialize_value(value: Any) -> bytes | None:
    """Return None for a value that cannot hold data, or cannot be copied."""
    if _is_tensor(value):
        value = value.detach().clone()  # a view would be pickled with its whole storage
    is_pandas_helper = type(value).__module__.startswith("pandas") and not hasattr(value, "iloc")
    if value is None or isinstance(value, (str, type, ModuleType)) or is_pandas_helper:
        return None
    try:
        return pickle.dumps(value)
    except Exception:
        return None


def compare_arrays(arrays: list[NamedArray], baseline_arrays: list[NamedArray]) -> list[RowChanges]:
    """Return the changes of each of `arrays`. One whose shape differs has changed in every row."""
    changes = []
    for index, array in enumerate(arrays):
        axis = array.time_axis
        is_changed = np.ones(array.values.shape[axis], bool)
        if len(arrays) == len(baseline_arrays) and array.values.shape == baseline_arrays[index].values.shape:
            baseline = baseline_arrays[index].values * 1.0
            tolerance = RELATIVE_TOLERANCE * np.abs(baseline[np.isfinite(baseline)]).max(initial=0)
            is_equal = np.isclose(array.values * 1.0, baseline, rtol=0, atol=tolerance, equal_nan=True)
            is_changed = ~np.moveaxis(is_equal, axis, 0).reshape(len(is_changed), -1).all(axis=1)
        changes.append(RowChanges(array.name, is_changed))
    return changes


def restore_rows(value: Any, baseline: Any, masks: list[np.ndarray]) -> Any:
    """Return `value` with the rows of `baseline` where `masks` are true. It takes a mask for each of `list_arrays`."""
    if (items := _list_items(value)) is not None:
        restored = [restore_rows(item, old, masks) for item, old in zip(items, _list_items(baseline) or [])]
        if isinstance(value, dict):
            return dict(zip(value, restored))
        return type(value)(*restored) if hasattr(value, "_fields") else type(value)(restored)
    if _is_frame(value):
        frame = value.copy()
        for index in range(value.shape[1]):
            frame.isetitem(index, restore_rows(value.iloc[:, index], baseline.iloc[:, index], masks))
        return frame
    if not (arrays := list_arrays(value)) or not (mask := masks.pop(0)).any():
        return value
    if mask.all():
        return baseline
    array = arrays[0]
    mask = np.expand_dims(mask, tuple(axis for axis in range(array.values.ndim) if axis != array.time_axis))
    merged = np.where(mask, list_arrays(baseline)[0].values, array.values)
    if _is_tensor(value):
        return value.new_tensor(merged)
    if hasattr(value, "iloc"):
        return type(value)(merged, value.index, name=value.name)
    return list(merged) if isinstance(value, list) else merged


def is_restorable(value: Any) -> bool:
    """A copy of a tensor with gradients would be cut off from its training."""
    return not any(_is_tensor(item) and item.requires_grad for item in _list_items(value) or [value])


def overwrite_value(target: Any, value: Any) -> None:
    """Give `target` the contents of `value`, in place."""
    if _is_frame(target):
        for index in range(target.shape[1]):
            target.isetitem(index, value.iloc[:, index])
    elif list_arrays(target):
        target[:] = value
    else:
        vars(target).update(vars(value))
