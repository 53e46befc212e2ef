"""Finding the statements through which later data reaches earlier forecasts."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import pandas as pd

from ...core.errors import InputError
from ...core.texts import Text
from .causes import identify_cause, is_label
from .leak_tracing.instrumentation import Statement
from .leak_tracing.tracer import Observation, TraceConfig
from .outcome import Audit, Location
from .reruns import append_sentence, first_move

LATE_CUTOFF_ORIGINS = 6  # from the last
MAX_ALIGNMENT_RUNS = 8
# Statements that choose rows or columns, in the order in which they are tried.
ALIGNMENT_PATTERNS = (
    r"\[[^\[\]]*\w \+ \w[^\[\]]*\]",  # an index that is counted forwards
    r"\[[^\[\]]*:[^\[\]]*\].* for |append\(.*:|sliding_window|\[\w+ - \w+:",  # a window
    r"\[\[|\[\w*(feat|col)\w*\]|\.drop\(",  # a choice of columns
)


@dataclass(frozen=True)
class TracedRun:
    """A program on one set of inputs. `run` takes the path of a `TraceConfig`, and returns the forecasts by origin."""

    run: Callable[[Path], pd.DataFrame]
    cutoff: pd.Timestamp | None = None  # after which the inputs are perturbed
    perturbed_row_count: int | None = None


class LeakLocator:
    def __init__(self, baseline_run: TracedRun, directory: Path, since: pd.Timestamp | None = None) -> None:
        """Record the baseline in `directory`. Forecasts made before `since` are free to move."""
        self.directory = directory
        self.config = TraceConfig(str(directory / "baseline.pickle"), str(directory / "observations.json"))
        self.baseline = self._run(baseline_run, replace(self.config, is_baseline=True)).loc[since:]

    @property
    def late_cutoff(self) -> pd.Timestamp:
        """The origin that is `LATE_CUTOFF_ORIGINS` from the end, so that most rows lie before it."""
        return self.baseline.index[max(len(self.baseline) - LATE_CUTOFF_ORIGINS, 0)]

    def _run(self, traced_run: TracedRun, config: TraceConfig) -> pd.DataFrame:
        path = self.directory / "trace.json"
        path.write_text(json.dumps(asdict(config)), encoding="utf-8")
        return traced_run.run(path)

    def find_move(
        self, perturbed: TracedRun, restored_keys: list[str] | None, replaced_keys: Sequence[str] = ()
    ) -> str | None:
        """Return the first forecast up to the cutoff that moves, with those statements restored or replaced."""
        config = replace(
            self.config,
            perturbed_row_count=perturbed.perturbed_row_count,
            restored_keys=restored_keys,
            replaced_keys=list(replaced_keys),
        )
        return first_move(self.baseline.loc[: perturbed.cutoff], self._run(perturbed, config))

    def _is_leak_stopped(self, perturbed: TracedRun, observations: Sequence[Observation]) -> bool:
        restored_keys = [observation.statement.key for observation in observations if observation.is_suspect]
        replaced_keys = [observation.statement.key for observation in observations if not observation.is_suspect]
        try:
            return not self.find_move(perturbed, restored_keys, replaced_keys)
        except InputError:  # the program cannot go on from the restored values
            return False

    def locate_leaks(self, perturbed: TracedRun) -> list[Location]:
        """Return a minimal set of statements whose restoring stops the forecasts from moving, first cause first."""
        is_stopped = not self.find_move(perturbed, None)
        observations = self._read_observations()
        suspects = [observation for observation in observations if observation.is_suspect]
        fits = [observation for observation in observations if identify_cause(observation) == "in-sample-fit"]
        # A refit inside a loop is no suspect, since the later refits may change.
        refits = [fit for fit in fits if fit.is_loop and not fit.is_suspect]
        additions = [refits] if refits else []
        if not is_stopped:
            additions += [[alignment] for alignment in _list_alignments(observations, suspects)]
        addition = next((added for added in additions if self._is_leak_stopped(perturbed, suspects + added)), [])
        if not (is_stopped or addition):
            return []
        suspects += addition
        # Of two that suffice, the earlier is the cause, except that a label may look ahead until a fit sees it.
        removal_order = [item for item in reversed(suspects) if item not in fits]
        removal_order += [item for item in reversed(suspects) if item in fits]
        causes = self._remove_unneeded(perturbed, suspects, removal_order)
        # A label also looks needed where a whole table, the label included, passes through another leak.
        causes = [item for item in causes if not is_label(item)] or causes
        return [_create_location(_trace_to_fit(item, observations)) for item in observations if item in causes]

    def _read_observations(self) -> list[Observation]:
        records = json.loads(Path(self.config.report_path).read_bytes())
        return [Observation(**record | {"statement": Statement(**record["statement"])}) for record in records]

    def _remove_unneeded(
        self, perturbed: TracedRun, kept: list[Observation], removals: list[Observation]
    ) -> list[Observation]:
        """Return `kept` without those of `removals` that are not needed to stop the leak, trying them in halves."""
        remaining = [observation for observation in kept if observation not in removals]
        if remaining and self._is_leak_stopped(perturbed, remaining):
            return remaining
        if len(removals) <= 1:
            return kept
        middle = len(removals) // 2
        kept = self._remove_unneeded(perturbed, kept, removals[:middle])
        return self._remove_unneeded(perturbed, kept, removals[middle:])


def add_locations(audit: Audit, locate: Callable[[], list[Location]]) -> Audit:
    """Return `audit` with what `locate` finds, or with a sentence that says it found nothing."""
    with suppress(InputError):  # the program fails under the tracer, as one that starts worker processes does
        if locations := locate():
            return replace(audit, locations=locations)
    return replace(audit, message=append_sentence(audit.message, Text("audit.not_located")))


def _list_alignments(observations: list[Observation], suspects: list[Observation]) -> list[Observation]:
    """Return the statements that may pair rows with the wrong days, which no single statement's values can show."""
    others = [observation for observation in observations if observation not in suspects]

    def find_matches() -> Iterator[Observation]:
        for pattern in ALIGNMENT_PATTERNS:
            yield from (observation for observation in others if re.search(pattern, observation.statement.source))

    by_key = {observation.statement.key: observation for observation in find_matches()}
    return list(by_key.values())[:MAX_ALIGNMENT_RUNS]


def _trace_to_fit(cause: Observation, observations: list[Observation]) -> Observation:
    """Return the training statement behind a prediction, whose model could not be restored. Any other is returned."""
    if not (cause.is_global and re.search(r"predict|\b(model|net)\(", cause.statement.source)):
        return cause
    if identify_cause(cause) == "in-sample-fit":
        return cause
    earlier = observations[: observations.index(cause)]
    return next((observation for observation in earlier if identify_cause(observation) == "in-sample-fit"), cause)


def _create_location(observation: Observation) -> Location:
    statement = observation.statement
    path = Path(statement.file)
    file = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return Location(str(file), statement.line, statement.variable, identify_cause(observation))
