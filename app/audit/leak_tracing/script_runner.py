"""Running a Python script under the tracer."""

from __future__ import annotations

import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from .tracer import trace_directory


def main() -> None:
    """The command line is the path of a `TraceConfig`, the script, and the script's arguments."""
    config_path, *arguments = sys.argv[1:]
    script = Path(arguments[0]).resolve()
    sys.argv = arguments
    sys.path[0] = str(script.parent)
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = str(script)
    with trace_directory(config_path, script.parent):
        SourceFileLoader("__main__", str(script)).exec_module(module)
