"""Does this forecasting model have investment value?

Names are loaded on first use, so that importing the package, and `--help`, cost nothing.
"""

import gc
from importlib import import_module
from typing import TYPE_CHECKING, Any

from modewalk.core.version import __version__ as __version__

if TYPE_CHECKING:
    from modewalk.app.pipeline.report import Report as Report
    from modewalk.app.pipeline.workspaces import workspace as workspace
    from modewalk.app.study.study import Study as Study
    from modewalk.app.workflows.audit import audit as audit
    from modewalk.app.workflows.compare import compare as compare
    from modewalk.app.workflows.decompose import decompose as decompose
    from modewalk.app.workflows.evaluate import evaluate as evaluate
    from modewalk.app.workflows.reopen import open_run as open_run
    from modewalk.app.workflows.replicate import replicate as replicate
    from modewalk.app.workflows.report import report as report
    from modewalk.app.workflows.run import run as run
    from modewalk.app.workflows.signal import signal as signal
    from modewalk.app.workflows.tune import tune as tune
    from modewalk.app.workflows.walk_forward import walk_forward as walk_forward
    from modewalk.core.errors import InputError as InputError
    from modewalk.data_feeds import Bars as Bars
    from modewalk.data_feeds import Forecasts as Forecasts
    from modewalk.data_feeds import Universe as Universe
    from modewalk.data_feeds import read_driver as read_driver
    from modewalk.data_feeds import read_forecasts as read_forecasts
    from modewalk.data_feeds import read_prices as read_prices
    from modewalk.data_feeds import read_universe as read_universe
    from modewalk.forecasters import Forecaster as Forecaster
    from modewalk.forecasters import Model as Model
    from modewalk.forecasters import rolling_decompose as rolling_decompose
    from modewalk.strategies import Backtest as Backtest
    from modewalk.strategies import Market as Market
    from modewalk.strategies import backtest as backtest

_HOMES = {
    "Backtest": "strategies",
    "Bars": "data_feeds",
    "Forecaster": "forecasters",
    "Forecasts": "data_feeds",
    "InputError": "core.errors",
    "Market": "strategies",
    "Model": "forecasters",
    "Report": "app.pipeline.report",
    "Study": "app.study.study",
    "Universe": "data_feeds",
    "audit": "app.workflows.audit",
    "backtest": "strategies",
    "compare": "app.workflows.compare",
    "decompose": "app.workflows.decompose",
    "evaluate": "app.workflows.evaluate",
    "open_run": "app.workflows.reopen",
    "read_driver": "data_feeds",
    "read_forecasts": "data_feeds",
    "read_prices": "data_feeds",
    "read_universe": "data_feeds",
    "replicate": "app.workflows.replicate",
    "report": "app.workflows.report",
    "rolling_decompose": "forecasters",
    "run": "app.workflows.run",
    "signal": "app.workflows.signal",
    "tune": "app.workflows.tune",
    "walk_forward": "app.workflows.walk_forward",
    "workspace": "app.pipeline.workspaces",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'modewalk' has no attribute {name!r}")
    was_collecting = gc.isenabled()
    gc.disable()  # collecting while the libraries load would add a fifth to the wait
    try:
        return getattr(import_module(f"modewalk.{_HOMES[name]}"), name)
    finally:
        if was_collecting:
            gc.enable()


def __dir__() -> list[str]:
    return __all__
