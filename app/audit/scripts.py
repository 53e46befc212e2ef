"""Someone's forecasting script, in any language, as the subject of an audit."""

import os
import re
import shlex
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from ...core.errors import InputError
from ...core.texts import Text
from ...data_feeds import Bars, Forecasts, Universe
from ...data_feeds.bars import PRICE_COLUMNS, iso
from ...data_feeds.reading.hints import Hints
from ...data_feeds.reading.predictions import Values, read_predictions
from ...data_feeds.reading.score_files import read_scores
from ..study.study import Study
from .alterations import altered
from .locating import LeakLocator, TracedRun, add_locations
from .outcome import Audit, Location
from .processes import run_program
from .reruns import Perturbation, audit_subject, by_origin, end_of_training, unless_too_good

PYTHON_INTERPRETER = re.compile(r"(python[\d.]*w?|py)(\.exe)?", re.IGNORECASE)
# The script's interpreter need not have modewalk installed.
TRACER_BOOTSTRAP = (
    f"import sys; sys.path.append({str(Path(__file__).parent)!r}); "
    "from leak_tracing.script_runner import main; sys.path.pop(); main()"
)


@dataclass(frozen=True)
class Script:
    command: str
    study: Study
    timeout: float

    def __call__(self, bars: Bars, last_origin: pd.Timestamp) -> pd.DataFrame:
        return by_origin(self._forecasts(bars))

    def _forecasts(self, bars: Bars, trace_config: Path | None = None) -> list[Forecasts]:
        with tempfile.TemporaryDirectory(prefix="modewalk-audit-", ignore_cleanup_errors=True) as directory:
            prices, forecasts = Path(directory, "prices.csv"), Path(directory, "forecasts.csv")
            _as_given(bars).to_csv(prices, index_label="date", date_format="%Y-%m-%d")
            arguments = self._arguments(prices, forecasts)
            if trace_config and (script_index := _find_python_script(arguments)):
                arguments[script_index:script_index] = ["-c", TRACER_BOOTSTRAP, str(trace_config)]
            self._run(arguments, Path(directory, "output.txt"))
            if not forecasts.exists():
                raise InputError(Text("audit.no_output"))
            hints = Hints.checked(self.study.hints, "the study")
            if isinstance(bars, Universe):
                return [*read_scores(forecasts, bars, self.study.dated, "score", hints, horizons=self.study.horizon)]
            return read_predictions(forecasts, bars, self.study.dated, None, hints, horizons=self.study.horizon)

    def audit(self, bars: Bars, cuts: int, show: Callable[[float], None]) -> Audit:
        since, runs = None, []
        if self.study.test_from:
            since = bars.days[max(int(bars.days.searchsorted(pd.Timestamp(self.study.test_from))) - 1, 0)]

        def subject(given: Bars, last_origin: pd.Timestamp) -> pd.DataFrame:
            runs.append(self(given, last_origin))
            if runs[0].loc[since:].empty:
                raise InputError(f"The script wrote no forecast from {self.study.test_from} on. Move --test-from.")
            return runs[-1]

        result = audit_subject(subject, bars, cuts, show, since)
        baseline = runs[0].loc[since:]
        if result.audit.outcome == "passed":
            return unless_too_good(result.audit, self._as_forecasts(baseline, bars), bars)
        if not result.leaking_perturbation:
            return result.audit
        if (last := end_of_training(self, bars, baseline)) is not None:
            first = iso(bars.days[bars.days.get_loc(last) + 1])
            return Audit("cannot-tell", Text("audit.training_rows", day=first))
        if not _find_python_script(self._arguments(Path(), Path())):
            return result.audit
        with tempfile.TemporaryDirectory(prefix="modewalk-trace-", ignore_cleanup_errors=True) as directory:
            locate = partial(self._locate_leaks, bars, result.leaking_perturbation, since, Path(directory))
            return add_locations(result.audit, locate)

    def _locate_leaks(
        self, bars: Bars, found: Perturbation, since: pd.Timestamp | None, directory: Path
    ) -> list[Location]:
        """Trace with a late cutoff, before which most rows lie, or else with the one at which a forecast moved."""

        def run_traced(run_bars: Bars, trace_config: Path) -> pd.DataFrame:
            return by_origin(self._forecasts(run_bars, trace_config))

        locator = LeakLocator(TracedRun(partial(run_traced, bars)), directory, since)
        late_row = int(bars.days.get_loc(locator.late_cutoff))
        for row, name in dict.fromkeys([Perturbation(late_row, "level"), found]):
            if name == "length":  # arrays of different lengths cannot be compared by row
                continue
            perturbed_bars = altered(altered(bars, row, name), row, "spread")  # so that every later return changes
            row_count = None if isinstance(bars, Universe) else len(bars) - 1 - row
            perturbed = TracedRun(partial(run_traced, perturbed_bars), bars.days[row], row_count)
            if locator.find_move(perturbed, restored_keys=[]) and (locations := locator.locate_leaks(perturbed)):
                return locations
        return []

    def _as_forecasts(self, written: pd.DataFrame, bars: Bars) -> Iterator[Forecasts]:
        """An audit takes numbers of any kind, so each column is read as the first kind that fits it."""
        if isinstance(bars, Universe):
            yield from (one.between(*written.index[[0, -1]]) for one in self._forecasts(bars))
            return
        kinds: tuple[Values, ...] = (self.study.values, "direction", "return")
        for _, column in written.items():
            table = column.dropna().rename("forecast").rename_axis("origin").reset_index()
            for values in kinds:
                with suppress(InputError):
                    yield from read_predictions(table, bars, "origin", values, Hints(), horizons=self.study.horizon)
                    break

    def _arguments(self, prices: Path, forecasts: Path) -> list[str]:
        if "{prices}" not in self.command or "{forecasts}" not in self.command:
            raise InputError("--command needs {prices} and {forecasts}, as in 'python theirs.py {prices} {forecasts}'.")
        try:
            # Split before the paths go in, and use no shell, so that spaces in them do no harm.
            words = shlex.split(self.command.replace("\\", "\\\\") if os.name == "nt" else self.command)
        except ValueError as error:
            raise InputError(f"--command cannot be split into words: {error}. Close its quotes.") from None
        return [word.replace("{prices}", str(prices)).replace("{forecasts}", str(forecasts)) for word in words]

    def _run(self, arguments: list[str], log: Path) -> None:
        run_program(arguments, log, self.timeout)


def _find_python_script(arguments: list[str]) -> int | None:
    """Return the index of the `.py` file that a Python interpreter among `arguments` is told to run."""
    has_interpreter = False
    for index, word in enumerate(arguments):
        if has_interpreter and word in ("-m", "-c"):
            return None
        if has_interpreter and word.lower().endswith(".py"):
            return index
        has_interpreter |= bool(PYTHON_INTERPRETER.fullmatch(Path(word).name))
    return None


def _as_given(bars: Bars) -> pd.DataFrame:
    """What a script reads. A universe has a row for each code and day, which says whether it was a member."""
    if isinstance(bars, Universe):
        is_member = pd.DataFrame(bars.panel.is_member.astype(int), bars.days, bars.panel.codes)
        each = [_as_given(one).assign(code=one.name, member=is_member[one.name]).dropna() for one in bars.instruments]
        return pd.concat(each).astype({"member": int})
    clean = pd.DataFrame({name: bars.frame.get(name, bars.frame["close"]) for name in PRICE_COLUMNS})
    return clean.assign(volume=bars.frame.get("volume", 0)).fillna(0)
