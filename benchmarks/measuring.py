"""The time and memory of a whole process (Linux)."""

import subprocess
import sys
import time
from contextlib import suppress
from tempfile import TemporaryFile

import psutil


def seconds_of(command: list[str]) -> float:
    """Without watching its memory, which takes time from a command that uses every core."""
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr.decode()[-2000:]}")
    return time.perf_counter() - started


def measured(command: list[str], **options: object) -> tuple[float, float]:
    """Seconds, and the peak GB of the command and its workers together. Pages that they share count once."""
    with TemporaryFile() as output:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=output, stderr=output, **options)
        while True:
            with suppress(psutil.TimeoutExpired):
                status = process.wait(0.25)
                break
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_full_info().pss for one in (process, *process.children(True))))
        if status:
            output.seek(0)
            sys.exit(f"{command} failed:\n{output.read().decode()[-2000:]}")
        return time.perf_counter() - started, peak / 2**30
