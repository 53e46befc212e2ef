"""`audit`: whether a model or a script sees the future."""

from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...core.texts import Text
from ...core.workspace import Workspace
from ..audit.models import audit_walk
from ..audit.outcome import Audit
from ..audit.scripts import Script
from ..pipeline.forecasting import study_walks
from ..pipeline.walks import make_walk
from ..pipeline.workspaces import workspace
from ..study.dataset import load_instruments
from ..study.study import Study


def audit(model: Any, bars: Any, *, cuts: int = 3, jobs: int | None = None, **schedule: Any) -> Audit:
    """Change the bars after several `cuts`, forecast again, and see whether an earlier forecast moved.

    It takes what `walk_forward` takes. The result's `outcome` is `passed`, `leak` or `cannot-tell`, and its `message`
    says why. For a model file, `locations` has the `file`, `line`, `variable` and `cause` of each leak.
    """
    return audit_walk(make_walk(model, bars, **schedule), workspace(jobs=jobs, cache=False), cuts)


def audit_study(
    study: str | Path | None = None,
    *,
    workspace: Workspace,
    script: str | None = None,
    timeout: float = 300,
    cuts: int = 3,
    **overrides: Any,
) -> dict[str, Audit]:
    """By subject: the `script` on each of the study's instruments, or else each of its models."""
    settings = Study.load(study, **overrides)
    instruments = load_instruments(settings, workspace)
    audits: dict[str, Audit] = {}
    if script is None:
        for bars, walks in study_walks(settings, instruments, settings.models).items():
            for walk in walks:
                name = (
                    walk.model.name
                    if settings.horizon == [1]
                    else Text("name.ahead", name=walk.model.name, days=walk.horizon)
                )
                audits[f"{name} on {bars.name}"] = audit_walk(walk, workspace, cuts)
        return audits
    if len(settings.horizon) > 1:
        raise InputError("A script is audited at one horizon at a time. Give --horizon one number.")
    for bars in instruments:
        bars.require_positive()
        with workspace.progress("auditing", 1) as show:
            audits[bars.name] = Script(script, settings, timeout).audit(bars, cuts, show)
    return audits
