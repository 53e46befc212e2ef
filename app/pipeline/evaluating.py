"""A predictions file, traded and judged. That loads no model code."""

from ...core.workspace import Workspace
from ..study.dataset import load_benchmarks, load_instruments, load_rates
from ..study.study import Study
from .contenders import contenders_of
from .judging import judged
from .outside import file_forecasts, on_common_days
from .report import Report
from .yardsticks import with_yardsticks


def judged_file(study: Study, workspace: Workspace) -> Report:
    """The report on a study's predictions file."""
    bars = load_instruments(study, workspace)[0]
    models = on_common_days(file_forecasts(study, bars))
    frame = models[0].frame
    benchmarks = load_benchmarks(study, [(bars, frame["origin"].iloc[0], frame["target"].iloc[-1])], workspace.store)
    contenders = contenders_of({bars: [[one] for one in models]}, study, load_rates(study, workspace.store))
    study = study.model_copy(update={"models": list(dict.fromkeys(forecasts.model for forecasts in models))})
    return judged(with_yardsticks(contenders), benchmarks, study, workspace, "evaluate")
