"""A user's code as it is now, in a form that a worker can run and the cache can tell apart."""

import io
import os
import pickletools
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import LazyImportType, ModuleType
from typing import Any

import cloudpickle

from .fingerprint import reach_of
from .lazy_imports import reduce_lazy_import
from .user_code import blamed_on, import_afresh_from


class Packed:
    """The user's own modules go by value, so a worker never runs an older copy of them, and needs no files."""

    def __init__(self, thing: Any, name: str | None = None) -> None:
        self.name = name or name_of(thing)
        reach = reach_of(thing)
        self.fingerprint, self._late_folders, self._home = reach.fingerprint, reach.late_folders, os.getpid()
        with blamed_on(f"Copying {self.name}"), _by_value(reach.modules):
            self._content = serialize_object(thing)

    def unpacked(self) -> Any:
        """A new copy each time."""
        if os.getpid() != self._home:
            for folder in self._late_folders:
                import_afresh_from(folder)
        with blamed_on(f"Loading {self.name}"):
            return cloudpickle.loads(self._content)

    def contains_string(self, text: str) -> bool:
        """Whether `text` is among the string constants and names of the serialised code."""
        return any(argument == text for _, argument, _ in pickletools.genops(self._content))

    def __repr__(self) -> str:
        return f"Packed({self.fingerprint})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Packed) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)


class _UserCodePickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        return reduce_lazy_import(value) if isinstance(value, LazyImportType) else super().reducer_override(value)


def serialize_object(value: Any) -> bytes:
    """Like `cloudpickle.dumps`, but `value` may refer to unresolved lazy imports."""
    stream = io.BytesIO()
    _UserCodePickler(stream).dump(value)
    return stream.getvalue()


def name_of(thing: object) -> str:
    return str(getattr(thing, "__name__", type(thing).__name__))


@contextmanager
def _by_value(modules: Mapping[str, ModuleType]) -> Iterator[None]:
    already = cloudpickle.list_registry_pickle_by_value()
    added = [module for name, module in modules.items() if name in sys.modules and name not in already]
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)
