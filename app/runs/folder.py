"""Where output goes: a folder that appears whole or not at all, and never replaces another."""

import re
import shutil
import time
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from ...core.errors import InputError
from ...core.texts import Text

RUNS = Path("runs")
FINISHED = "summary.json"
ABANDONED_AFTER = 6 * 3600  # seconds; no report takes nearly so long to write
PAUSES = (0.1, 0.3, 1.0, 3.0)  # seconds between tries of a rename
OUR_NAMES = (
    FINISHED,
    "report.html",
    "study.toml",
    "record.json",
    "forecasts.csv",
    "seed_forecasts.csv",
    "orders.csv",
    "equity.csv",
    "holdings.csv",
    "panels",
    "components.csv",
    "whole_series.csv",
    "audit.json",
    "tables",
    "figures",
    "tearsheets",
)


def slug(name: str) -> str:
    return re.sub(r"\W+", "-", name)[:40].strip("-") or "run"


def require_free(out: str | Path | None) -> None:
    """Refuse, before any work, a folder that could not take the results."""
    folder = Path(out or RUNS)
    if out and (taken := _taken(folder)):
        what = Text("error.finished_run") if FINISHED in taken else taken[0]
        raise InputError(Text("error.folder_taken", folder=folder, what=what))
    require_writable(folder)


def require_writable(folder: Path) -> None:
    """Not through `tempfile`, which on Windows answers a refusal by trying another name, billions of times."""
    probe = _hidden_in(next(path for path in (folder, *folder.absolute().parents) if path.exists()))
    try:
        probe.mkdir()
    except OSError as error:
        raise InputError(Text("error.unwritable", folder=folder, reason=error.strerror)) from None
    shutil.rmtree(probe, ignore_errors=True)


def _hidden_in(folder: Path) -> Path:
    return folder / f".unfinished-{uuid.uuid4().hex[:8]}"


def _taken(folder: Path) -> list[str]:
    return [name for name in OUR_NAMES if (folder / name).exists()]


def publish(write: Callable[[Path], object], out: str | Path | None, subject: str) -> Path:
    """Let `write` fill a hidden folder, then move it into place. Returns where it went."""
    require_free(out)
    wanted = Path(out) if out else RUNS / f"{datetime.now():%Y%m%d-%H%M%S}-{slug(subject)}"
    staging = _hidden_in(wanted if out and wanted.is_dir() else wanted.parent)
    _clear_abandoned(staging.parent)
    try:
        staging.mkdir(parents=True)
        write(staging)
    except BaseException:
        shutil.rmtree(staging, ignore_errors=True)
        raise
    try:
        # Another run may have taken the name meanwhile, and neither may be lost.
        folder = next(folder for folder in _names(wanted) if _claim(folder, staging))
    except OSError as error:
        raise InputError(Text("error.not_moved", staging=staging, folder=wanted, reason=error.strerror)) from None
    shutil.rmtree(staging, ignore_errors=True)
    return folder


def _clear_abandoned(folder: Path) -> None:
    """What runs that were killed outright left behind."""
    for staging in folder.glob(".unfinished-" + "[0-9a-f]" * 8):
        with suppress(OSError):
            if time.time() - staging.stat().st_mtime > ABANDONED_AFTER and not (staging / FINISHED).exists():
                shutil.rmtree(staging)


def _names(wanted: Path) -> Iterable[Path]:
    yield wanted
    for copy in count(2):
        yield wanted.resolve().with_name(f"{wanted.resolve().name}-{copy}")


def _claim(folder: Path, staging: Path) -> bool:
    if _taken(folder):
        return False
    if staging.parent != folder:
        return _moved(staging, folder)
    # The figures go first, as the lock, and the summary last, as it marks a finished run.
    first, *others = sorted(staging.iterdir(), key=lambda entry: (entry.name == FINISHED, entry.name != "figures"))
    if not _moved(first, folder / first.name):
        return False
    for entry in others:
        _rename(entry, folder / entry.name)
    return True


def _moved(source: Path, target: Path) -> bool:
    """Renaming a folder onto one that holds files fails, which makes this a lock."""
    try:
        _rename(source, target)
    except OSError:
        if not target.exists():
            raise
        return False
    return True


def _rename(source: Path, target: Path) -> None:
    """Windows refuses while another program has a file open, as an antivirus has with each new one."""
    for pause in PAUSES:
        with suppress(PermissionError):
            source.rename(target)
            return
        time.sleep(pause)
    source.rename(target)
