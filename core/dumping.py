"""Typed values as the lists and dicts of JSON."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any


def dump(value: Any) -> Any:
    """Unlike `dataclasses.asdict`, it copies no text, so a `Text` can still be said in Chinese."""
    if is_dataclass(value):
        return {one.name: dump(getattr(value, one.name)) for one in fields(value)}
    if isinstance(value, Mapping):
        return {key: dump(item) for key, item in value.items()}
    return [dump(item) for item in value] if isinstance(value, list | tuple) else value
