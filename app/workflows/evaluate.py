"""`evaluate`: the whole report for someone's predictions file."""

from pathlib import Path
from typing import Any

from ...core.workspace import Workspace
from ..pipeline.evaluating import judged_file
from ..pipeline.report import Report
from ..pipeline.workspaces import workspace as default_workspace
from ..study.study import Study


def evaluate(
    study: str | Path | Study | None = None, *, workspace: Workspace | None = None, **overrides: Any
) -> Report:
    """Judge a predictions file: `evaluate(prices="prices.csv", forecasts="theirs.csv", dated="target")`.

    `dated` says whether a row's date is the day predicted or the day of the forecast, and `values` whether the numbers
    are prices, returns, directions or scores. Pass `trials` if more models were tried than the file has.
    """
    return judged_file(Study.load(study or Study(), **overrides), workspace or default_workspace())
