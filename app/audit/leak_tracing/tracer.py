"""Recording a baseline run, and comparing a run on perturbed bars with it.

A causal statement changes no earlier rows than its inputs do. One that does is a suspect, and restoring those rows lets
the run go on as if it were causal.
"""

from __future__ import annotations

import ast
import builtins
import json
import pickle
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

import numpy as np

from .instrumentation import TRACER_NAME, Instrumenter, Statement
from .snapshots import (
    NamedArray,
    RowChanges,
    compare_arrays,
    is_restorable,
    list_arrays,
    overwrite_value,
    restore_rows,
    serialize_value,
)

MIN_LOOP_EXECUTIONS = 20  # from which a statement is taken to run once for each row
MAX_BASELINE_BYTES = 2**30
MIN_ALIGNED_LENGTH_RATIO = 0.9  # a shorter result is a part or a summary of its inputs
REORDERING_CALLS = re.compile(r"\b(melt|sort_values|sort_index|concat)\(")


@dataclass(frozen=True)
class TraceConfig:
    baseline_path: str
    report_path: str
    is_baseline: bool = False
    perturbed_row_count: int | None = None  # at the end of the input table; None if they are not only there
    restored_keys: list[str] | None = None  # of the suspects to restore; None for all
    replaced_keys: list[str] = field(default_factory=list)  # of the statements that get their whole baseline value


@dataclass
class Observation:
    """How one statement compared with the baseline run."""

    statement: Statement
    is_loop: bool
    is_suspect: bool = False
    is_global: bool = False  # most of its rows changed
    type_names: str = ""  # of its value and of the object that it fits


@dataclass
class _Baseline:
    inputs: dict[tuple[str, int], bytes] = field(default_factory=dict)  # by statement key and execution index
    outputs: dict[tuple[str, int], tuple[bytes | None, bytes | None]] = field(default_factory=dict)
    execution_counts: dict[str, int] = field(default_factory=dict)


class _Execution(NamedTuple):
    key: str
    execution_index: int
    input_changes: list[RowChanges]  # of the inputs that changed


def _evaluate(getter: Callable[[], Any] | None) -> Any:
    """Return None where the expression fails, as one in a branch that is not taken may."""
    with suppress(Exception):
        return getter() if getter else None
    return None


class Tracer:
    def __init__(self, config: TraceConfig) -> None:
        self.config = config
        self.statements: dict[str, Statement] = {}
        self.observations: dict[str, Observation] = {}  # of the statements that changed, in the order of that change
        self.execution_counts: dict[str, int] = {}
        self.baseline = _Baseline() if config.is_baseline else pickle.loads(Path(config.baseline_path).read_bytes())
        self._stored: dict[bytes, bytes] = {}
        self._stored_size = 0

    @staticmethod
    def select_columns(table: Any, index: Any) -> Any:
        """Return the columns that `index` names, or the whole `table` for an index of rows, which may reorder them."""
        names = index if isinstance(index, list) else [index]
        return table[index] if all(isinstance(name, str) for name in names) else table

    def enter(self, key: str, input_getters: tuple[Callable[[], Any], ...]) -> _Execution:
        index = self.execution_counts.get(key, 0)
        self.execution_counts[key] = index + 1
        changes: list[RowChanges] = []
        if index < MIN_LOOP_EXECUTIONS:
            inputs = [list_arrays(_evaluate(getter)) for getter in input_getters]
            if self.config.is_baseline:
                self.baseline.inputs[key, index] = pickle.dumps(inputs)
            elif (key, index) in self.baseline.inputs:
                baseline_inputs: list[list[NamedArray]] = pickle.loads(self.baseline.inputs[key, index])
                changes = [change for pair in zip(inputs, baseline_inputs) for change in compare_arrays(*pair)]
        return _Execution(key, index, [change for change in changes if change.tail_length])

    def leave(self, execution: _Execution, value: Any, mutated_getter: Callable[[], Any] | None) -> Any:
        mutated, address = _evaluate(mutated_getter), (execution.key, execution.execution_index)
        is_mutated_value = mutated is not None and value is mutated
        if self.config.is_baseline:
            self.baseline.outputs[address] = self._store(None if is_mutated_value else value), self._store(mutated)
            return value
        baseline_value, baseline_mutated = self.baseline.outputs.get(address, (None, None))
        restored = self._compare(execution, mutated, baseline_mutated)
        if restored is not mutated:
            overwrite_value(mutated, restored)
        elif execution.input_changes and mutated is not None:
            self._get_observation(execution.key, mutated)
        return self._compare(execution, value, baseline_value)

    def _store(self, value: Any) -> bytes | None:
        content = serialize_value(value) if self._stored_size < MAX_BASELINE_BYTES else None
        if content is not None and content not in self._stored:
            self._stored[content] = content
            self._stored_size += len(content)
        return self._stored[content] if content else None

    def _get_observation(self, key: str, value: Any) -> Observation:
        if key not in self.observations:
            is_loop = self.baseline.execution_counts[key] >= MIN_LOOP_EXECUTIONS
            self.observations[key] = Observation(self.statements[key], is_loop)
        observation, type_name = self.observations[key], f"{type(value).__module__}.{type(value).__name__} "
        if type_name not in observation.type_names:
            observation.type_names += type_name
        return observation

    def _compare(self, execution: _Execution, value: Any, baseline_content: bytes | None) -> Any:
        """Return `value`, with the baseline's rows where the configuration asks for them."""
        if baseline_content is None or serialize_value(value) == baseline_content:
            return value
        baseline = pickle.loads(baseline_content)
        arrays, baseline_arrays = list_arrays(value), list_arrays(baseline)
        changes = compare_arrays(arrays, baseline_arrays)
        # An object's bytes can differ by its addresses alone.
        is_changed_object = not arrays and (bool(execution.input_changes) or execution.execution_index > 0)
        if not (is_changed_object or any(change.tail_length for change in changes)):
            return value
        observation = self._get_observation(execution.key, value)
        if not is_restorable(value):
            return value
        if execution.key in self.config.replaced_keys:
            return baseline
        if observation.is_loop and execution.execution_index > 0:  # its first execution has decided
            return baseline if observation.is_suspect and self._should_restore(execution.key) else value
        masks = [self._find_leaked_rows(execution, change) for change in changes]
        if not (any(mask.any() for mask in masks) if arrays else self._is_leaking_object(execution, value, baseline)):
            return value
        observation.is_suspect = True
        observation.is_global = not arrays or any(2 * change.tail_length > len(change.is_changed) for change in changes)
        if not self._should_restore(execution.key):
            return value
        has_same_shapes = [array.values.shape for array in arrays] == [array.values.shape for array in baseline_arrays]
        return restore_rows(value, baseline, masks) if arrays and has_same_shapes else baseline

    def _is_leaking_object(self, execution: _Execution, value: Any, baseline: Any) -> bool:
        """Whether an object was fitted to changed inputs, as opposed to only holding them."""
        if not execution.input_changes or "fit" in self.statements[execution.key].source:
            return bool(execution.input_changes)
        arrays, baseline_arrays = (list_arrays(getattr(item, "__dict__", None)) for item in (value, baseline))
        changes = [change for change in compare_arrays(arrays, baseline_arrays) if change.tail_length]
        return not changes or any(self._find_leaked_rows(execution, change).any() for change in changes)

    def _should_restore(self, key: str) -> bool:
        return self.config.restored_keys is None or key in self.config.restored_keys

    def _find_leaked_rows(self, execution: _Execution, change: RowChanges) -> np.ndarray:
        """Return a mask of the rows to restore, which is empty if the changes of the inputs explain `change`."""
        row_count, perturbed_row_count = len(change.is_changed), self.config.perturbed_row_count
        same_column = [source for source in execution.input_changes if change.name and source.name == change.name]
        sources = same_column or execution.input_changes
        source_length = max((len(source.is_changed) for source in sources), default=row_count)
        causal_length = max((source.tail_length for source in sources), default=0)
        causal_length *= max(round(row_count / source_length), 1) if source_length > MIN_LOOP_EXECUTIONS else 1
        if not sources or source_length < MIN_ALIGNED_LENGTH_RATIO * row_count:
            causal_length = perturbed_row_count or causal_length
        is_whole = change.tail_length == row_count
        is_shorter = row_count < MIN_ALIGNED_LENGTH_RATIO * source_length
        has_unknown_order = REORDERING_CALLS.search(self.statements[execution.key].source) or not causal_length
        is_early = change.tail_length > causal_length and (is_whole or not has_unknown_order)
        if not (is_early or (is_whole and is_shorter)):
            return np.zeros(row_count, bool)
        if is_shorter:
            return np.ones(row_count, bool)
        aligned_masks = [source.is_changed for source in sources if len(source.is_changed) == row_count]
        if aligned_masks and not perturbed_row_count:
            return ~np.logical_or.reduce(aligned_masks)
        return np.arange(row_count) < row_count - causal_length

    def write_results(self) -> None:
        if self.config.is_baseline:
            self.baseline.execution_counts = self.execution_counts
            Path(self.config.baseline_path).write_bytes(pickle.dumps(self.baseline))
        observations = [asdict(observation) for observation in self.observations.values()]
        Path(self.config.report_path).write_text(json.dumps(observations), encoding="utf-8")


@contextmanager
def trace_directory(config_path: str, directory: Path) -> Iterator[None]:
    """Trace every Python file under `directory` that is loaded within the block, other than installed packages."""
    tracer = Tracer(TraceConfig(**json.loads(Path(config_path).read_bytes())))
    get_code, source_to_code = SourceFileLoader.get_code, SourceFileLoader.source_to_code

    def is_traced(loader: SourceFileLoader) -> bool:
        path = Path(loader.path).resolve()
        is_installed = "site-packages" in path.parts or loader.name.partition(".")[0] == "modewalk"
        return path.is_relative_to(directory) and not is_installed

    def compile_source(loader: SourceFileLoader, data: bytes, path: str, *arguments: Any, **options: Any) -> CodeType:
        if not is_traced(loader):
            return source_to_code(loader, data, path, *arguments, **options)
        tree = Instrumenter(str(Path(path).resolve()), tracer.statements).visit(ast.parse(data))
        return compile(tree, path, "exec", dont_inherit=True)

    def load_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        if not is_traced(loader):
            return get_code(loader, name)
        return compile_source(loader, loader.get_data(loader.path), loader.path)  # past the bytecode cache

    setattr(builtins, TRACER_NAME, tracer)
    for name, method in (("source_to_code", compile_source), ("get_code", load_code)):
        setattr(SourceFileLoader, name, method)
    try:
        yield
    finally:
        tracer.write_results()
