"""One of our walks as the subject of an audit."""

import pickle
import sys
import tempfile
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from ...core.cache import MemoryStore
from ...core.errors import InputError
from ...core.progress import no_progress
from ...core.texts import Text
from ...core.user_code import CodeFile, read_sources
from ...core.workspace import Workspace
from ...data_feeds import Bars, Forecasts
from ...data_feeds.bars import iso
from ...forecasters import Walk, run_walks
from . import model_runner
from .locating import LeakLocator, TracedRun, add_locations
from .model_runner import TABLE_READERS, ModelRun
from .outcome import Audit
from .processes import run_program
from .reruns import audit_subject, by_origin, unless_too_good


def audit_walk(walk: Walk, workspace: Workspace, cuts: int = 3) -> Audit:
    # Every feature is computed afresh. Fits are keyed by all that they see, so reusing them hides nothing.
    quiet = copy(workspace)
    quiet.store, quiet.progress = MemoryStore("fits", "forecasts"), no_progress
    made: list[Forecasts] = []

    def subject(bars: Bars, last_origin: pd.Timestamp) -> pd.DataFrame:
        if len(made) == 1:
            quiet.store = MemoryStore("fits", "forecasts")  # the repeat must really train again
        made.append(run_walks([replace(walk, bars=bars, schedule=schedule, last_origin=last_origin)], quiet)[0])
        return by_origin(made[-1:], ("forecast", "lower", "upper"))

    first_target = walk.bars.days[walk.first_target]
    schedule = walk.schedule.model_copy(update={"test_from": first_target.date()})
    with workspace.progress("auditing", 1) as show:
        rerun = audit_subject(subject, walk.bars, cuts, show)
    result = rerun.audit
    if rerun.is_repeatable and result.outcome != "leak":
        try:
            result = _audit_file_reads(replace(walk, schedule=schedule)) or result
        except InputError as error:
            result = Audit("cannot-tell", Text("audit.untraceable", error=error.args[0]))
    if result.outcome == "passed" and made[0].protocol == "pretrained":
        return replace(result, message=Text("audit.pretrained", passed=result.message, note=made[0].notes[0]))
    return unless_too_good(result, made[:1], walk.bars) if result.outcome == "passed" else result


def _audit_file_reads(walk: Walk) -> Audit | None:
    """Return a leak if a model file's forecasts move with the later rows of a table that it reads with pandas."""
    if not (file := CodeFile.named_by(walk.model.spec)):
        return None
    path = Path(file.path).resolve()
    if not any(reader.encode() in source for source in read_sources(path) for reader in TABLE_READERS):
        return None
    with tempfile.TemporaryDirectory(prefix="modewalk-trace-", ignore_cleanup_errors=True) as directory_name:
        directory = Path(directory_name)

        def run_traced(cutoff: pd.Timestamp | None, trace_config: Path) -> pd.DataFrame:
            run_path, forecasts_path = directory / "run.pickle", directory / "forecasts.pickle"
            run_path.write_bytes(
                pickle.dumps(ModelRun(walk.model.spec, path, walk.bars, walk.schedule, walk.seed, cutoff))
            )
            arguments = [sys.executable, "-P", "-m", model_runner.__name__, trace_config, run_path, forecasts_path]
            run_program(list(map(str, arguments)), directory / "output.txt", timeout=None)
            return pd.read_pickle(forecasts_path)

        locator = LeakLocator(TracedRun(partial(run_traced, None)), directory)
        for cutoff in (locator.late_cutoff, locator.baseline.index[0]):
            perturbed = TracedRun(partial(run_traced, cutoff), cutoff)
            if move := locator.find_move(perturbed, restored_keys=[]):
                leak = Audit("leak", Text("audit.file_leak", day=iso(cutoff), move=move))
                return add_locations(leak, partial(locator.locate_leaks, perturbed))
    return None
