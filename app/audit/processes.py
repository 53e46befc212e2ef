"""Running an audited program in a process of its own."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from ...core.errors import InputError
from ...core.texts import Text


def run_program(arguments: list[str], log_path: Path, timeout: float | None) -> None:
    """Run it without a shell, for at most `timeout` seconds, and raise an `InputError` unless it succeeds."""
    with log_path.open("wb") as output:
        try:
            process = subprocess.Popen(
                arguments, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
            )
        except OSError as error:
            raise InputError(Text("audit.not_started", program=arguments[0], reason=error.strerror)) from None
        try:
            status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise InputError(Text("audit.timed_out", timeout=timeout)) from None
        finally:
            _kill_process_tree(process)
    if status:
        last_line = log_path.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2][-300:]
        raise InputError(Text("audit.failed", status=status, line=last_line or "(nothing)"))


def _kill_process_tree(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
        else:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
