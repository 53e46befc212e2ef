"""`tune`: choose a setting on earlier days, then score it once on the test."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...core.workspace import Workspace
from ...data_feeds import Bars
from ...data_feeds.forecasts import NO_MODEL
from ...forecasters import Model, Walk
from ...forecasters.walking import run_walks
from ...reports.evaluation.details import Details
from ...strategies import Strategy
from ..pipeline.contenders import Dealing, Seeded, contenders_of
from ..pipeline.forecasting import latest_decompositions, models_in_use, study_walks, surroundings_of, walked
from ..pipeline.judging import judged
from ..pipeline.model_tuning import tuned
from ..pipeline.outside import file_forecasts, from_the_test
from ..pipeline.report import Report
from ..pipeline.retuning import Practice, candidates_of, retuned
from ..pipeline.surroundings import checked_surroundings
from ..pipeline.workspaces import workspace as default_workspace
from ..pipeline.yardsticks import with_yardsticks
from ..study.dataset import load_instruments
from ..study.grid import Grid, parse_grid, settings_of
from ..study.study import Study

PRACTICE_SHARE = 0.2  # of the days before the test, or of a predictions file


def tune(
    study: str | Path | Study | None = None,
    *,
    grid: Sequence[str],
    halving: bool = False,
    retune: int | None = None,
    workspace: Workspace | None = None,
    **overrides: Any,
) -> Report:
    """Try every setting of `grid` (such as `["modes=4..8", "units=10..150/10"]`) on the study's model or its strategy.

    The choice is made on days before the test, and every setting counts as a trial. For a model, `halving` drops the
    worst two thirds after each of two cheap rounds. A strategy can be chosen again every `retune` days, into one curve.
    It otherwise takes what `run` takes.
    """
    axes, study = parse_grid([grid] if isinstance(grid, str) else grid), Study.load(study, **overrides)
    workspace, strategy = workspace or default_workspace(), Strategy.named(study.strategies[0])
    if len(study.models) > 1 and not study.forecasts:
        raise InputError("tune takes one model. Name it with --model.")
    has_model = not study.forecasts and models_in_use(study).models != [NO_MODEL]
    models_keys = Model.of(study.models[0]).keys if has_model else []
    of_strategy = [key for key in axes if key in strategy.keys and (retune or key not in models_keys)]
    if has_model and not retune and not of_strategy:
        return _tune_model(study, axes, halving, workspace)
    if others := [key for key in axes if key in models_keys and key not in of_strategy]:
        raise InputError(f"{others[0]} is a key of the model. Tune that first, alone and without --retune.")
    if halving or len(study.strategies) > 1 or len(study.horizon) > 1:
        raise InputError("A strategy is tuned alone, at one horizon and without --halving. Name it with --strategy.")
    if retune is not None and (not isinstance(retune, int) or retune < 1):
        raise InputError(f"retune must be a number of days, not {retune!r}.")
    return _tune_strategy(study, strategy, axes, retune, workspace)


def _tune_model(study: Study, axes: Grid, halving: bool, workspace: Workspace) -> Report:
    untuned = Model.of(study.models[0])
    candidates = [(untuned.updated(values), values) for values in settings_of(axes)]
    instruments = load_instruments(study, workspace)
    untuned_walks = study_walks(study, instruments, [untuned])
    benchmarks, rates = surroundings_of(study, untuned_walks, workspace.store)
    tests = [walk for own in untuned_walks.values() for walk in own]
    winner, tuning = tuned(candidates, axes, tests, halving=halving, workspace=workspace)
    study = study.having_tried(tuning.tried * len(study.strategies) * len(tests))
    models = [winner] if winner.name == untuned.name else [winner, untuned]
    study = study.model_copy(update={"models": models, "baselines": []})
    final = study_walks(study, instruments, study.models)
    contenders = with_yardsticks(contenders_of(walked(final, study.seeds, workspace), study, rates))
    details = Details(tuning=tuning, decompositions=latest_decompositions(final))
    return judged(contenders, benchmarks, study, workspace, "tune", details)


def _tune_strategy(study: Study, strategy: Strategy, axes: Grid, every: int | None, workspace: Workspace) -> Report:
    candidates = candidates_of(strategy, axes)
    study = study.model_copy(
        update={"strategies": [candidate.strategy.spec for candidate in candidates], "baselines": []}
    )
    instruments = load_instruments(study, workspace)
    if study.forecasts:
        bars = instruments[0]
        longer = file_forecasts(study.model_copy(update={"test_from": None}), bars)
        if len(longer) > 1:
            raise InputError("tune takes one model. Pick it with --forecasts FILE#NAME.")
        usual = bars.days[longer[0].rows_in(bars)[int(PRACTICE_SHARE * len(longer[0]))] + 1].date()
        study = study.model_copy(update={"test_from": study.test_from or usual, "models": [longer[0].model]})
        tested = from_the_test(study, bars, longer)
        models: dict[Bars, list[Seeded]] = {bars: [tested]}
        benchmarks, rates = checked_surroundings(study, {bars: tested[0].rows_in(bars)[0]}, workspace.store)
    else:
        study = models_in_use(study)
        walks = study_walks(study, instruments, study.models)
        benchmarks, rates = surroundings_of(study, walks, workspace.store)
        earlier = run_walks([_before_the_test(walk) for (walk,) in walks.values()], workspace)
        models = walked(walks, study.seeds, workspace)
        longer = [own[0][0].after(before) for own, before in zip(models.values(), earlier, strict=True)]
    accounts = {
        bars: Practice(longer[place], own[0][0].frame["origin"].iloc[0], Dealing.of(study, place, rates))
        for place, (bars, own) in enumerate(models.items())
    }
    chosen, tuning = retuned(candidates, axes, accounts, every, workspace)
    study = study.having_tried(len(candidates) * len(accounts)).model_copy(update={"strategies": [chosen.spec]})
    contenders = with_yardsticks(contenders_of(models, study, rates))
    return judged(contenders, benchmarks, study, workspace, "tune", Details(tuning=tuning))


def _before_the_test(walk: Walk) -> Walk:
    """A rule without a model needs no training rows, and gets half of the earlier days."""
    days, origin = walk.bars.days, walk.first_target - 1
    first = origin - int(origin * (PRACTICE_SHARE if walk.has_model else 0.5))
    schedule = walk.schedule.model_copy(update={"test_from": days[first + 1].date()})
    return replace(walk, schedule=schedule, last_origin=days[origin])
