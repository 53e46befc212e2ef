"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from functools import cache, partial
from typing import Any

from .texts import Language, say

# Takes a key among the texts of `progress`, and a total. Gives a function that takes how much of the total is done.
Progress = Callable[[str, float], AbstractContextManager[Callable[[float], None]]]

FIRST_LINE_AFTER = 3.0  # seconds
LINE_EVERY = 20.0


def no_progress(label: str, total: float) -> AbstractContextManager[Callable[[float], None]]:
    return nullcontext(lambda done: None)


def progress_of(shown: bool, lang: Language = "en") -> Progress:
    return partial(progress_bar, lang=lang) if shown else no_progress


@cache
def _bars(lang: Language) -> Any:
    from rich import console, progress

    columns = (
        "{task.description}",
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        say("progress.left", lang),
    )
    return progress.Progress(
        *columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False, speed_estimate_period=600
    )


@contextmanager
def progress_bar(key: str, total: float, lang: Language) -> Iterator[Callable[[float], None]]:
    """Bars may nest."""
    bars, label = _bars(lang), say(f"progress.{key}", lang)
    if not (bars.console.is_terminal or bars.console.is_jupyter):
        yield _line_writer(label, total, lang)
        return
    bars.start()
    task = bars.add_task(label, total=total)
    try:
        yield lambda done: bars.update(task, completed=min(done, total))
    finally:
        bars.remove_task(task)
        if not bars.tasks:
            bars.stop()


def _line_writer(label: str, total: float, lang: Language) -> Callable[[float], None]:
    started, due = time.monotonic(), FIRST_LINE_AFTER

    def write(done: float) -> None:
        nonlocal started, due
        if not done:
            started = time.monotonic()  # compiling says nothing of the pace to come
        elapsed = time.monotonic() - started
        if elapsed >= due and 0 < done < total:
            left = timedelta(seconds=round(elapsed * (total - done) / done))
            print(say("progress.line", lang, label=label, done=done / total, left=left), file=sys.stderr)
            due = elapsed + LINE_EVERY

    return write
