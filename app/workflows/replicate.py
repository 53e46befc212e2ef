"""`replicate`: the paper's way beside the honest way. No other command decomposes or scales a whole series."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import InputError
from ...core.texts import Text
from ...core.workspace import Workspace
from ...data_feeds import Bars
from ...data_feeds.forecasts import ONE_FIT
from ...forecasters import Model, Walk
from ...forecasters.models.history import HistoryModel
from ...forecasters.models.windowed import Windowed
from ...reports.evaluation.details import Details, Form, Replication
from ..pipeline.contenders import Contender, by_instrument, contenders_of
from ..pipeline.forecasting import latest_decompositions, study_walks, surroundings_of, walked
from ..pipeline.judging import judged
from ..pipeline.report import Report
from ..pipeline.workspaces import workspace as default_workspace
from ..pipeline.yardsticks import with_yardsticks
from ..study.dataset import load_instruments, paper_data
from ..study.study import Paper, PaperData, Study

PAPER_FORM = {"target": "level", "patience": 0}
LONGEST_WHOLE_SERIES = 20_000


class _Form(NamedTuple):
    model: str
    kind: Form
    walk: Walk


def replicate(
    study: str | Path | Study | None = None, *, workspace: Workspace | None = None, **overrides: Any
) -> Report:
    """Run each model of a study whole-series, in that same form walk-forward, and in our default form.

    It takes what `run` takes, as in `replicate("carbon-neutral", prices="931755.csv")`. The whole-series results use
    future data, as the papers' do: they are labelled so and get no verdict.
    """
    study, workspace = Study.load(study, **overrides), workspace or default_workspace()
    if study.universe:
        raise InputError("The papers that replicate follows forecast one series. Give it --prices, or use run.")
    instruments, unlagged = (load_instruments(study, workspace, unlagged=leak) for leak in (False, True))
    if max(map(len, instruments)) > LONGEST_WHOLE_SERIES:
        raise InputError(f"A whole series can have at most {LONGEST_WHOLE_SERIES:,} days. Shorten it with --from.")
    papers_data = [_papers_data(study, bars) for bars in instruments]
    if study.paper and study.paper.data:
        instruments = [
            bars if data else replace(bars, notes=(*bars.notes, Text("note.not_papers_data", name=bars.name)))
            for bars, data in zip(instruments, papers_data, strict=True)
        ]
    models = [Model.of(model) for model in dict.fromkeys([*study.models, *study.baselines])]
    reasons = [_why_one_form(model) for model in models if not isinstance(model.learner, Windowed)]
    instruments = [replace(bars, notes=(*bars.notes, *reasons)) for bars in instruments]
    defaults = study_walks(study, instruments, models)
    benchmarks, rates = surroundings_of(study, defaults, workspace.store)
    forms = {bars: _forms(defaults[bars], leaking) for bars, leaking in zip(instruments, unlagged, strict=True)}
    walks = {bars: [form.walk for form in own] for bars, own in forms.items()}
    contenders = with_yardsticks(
        contenders_of(walked(walks, study.seeds, workspace), study, rates, trades_every_model=True)
    )
    published = {
        bars.name: data.published
        for bars, data in zip(instruments, papers_data, strict=True)
        if data and data.test_days in (None, len(bars) - defaults[bars][0].first_target)
    }
    paper = study.paper or Paper()
    replication = Replication(
        measures=list(paper.measures),
        forms=_names_of(forms[instruments[0]], by_instrument(contenders)[0]),
        published=published,
        summary=next((data.summary for data in paper.data if data.summary), {}),
    )
    details = Details(replication=replication, decompositions=latest_decompositions(walks))
    return judged(contenders, benchmarks, study, workspace, "replicate", details)


def _papers_data(study: Study, bars: Bars) -> PaperData | None:
    data = paper_data(study, bars)
    is_same_span = data and all(
        abs((day.date() - own).days) < 7 for day, own in ((bars.days[0], data.start), (bars.days[-1], data.end))
    )
    return data if is_same_span else None


def _forms(defaults: list[Walk], unlagged: Bars) -> list[_Form]:
    """The default forms first, so that an honest result leads the report."""
    windowed = [walk for walk in defaults if isinstance(walk.model.learner, Windowed)]
    return [
        *(_Form(walk.model.name, "default", walk) for walk in defaults),
        *(_Form(walk.model.name, "same_form", _same_form(walk)) for walk in windowed),
        *(_Form(walk.model.name, "whole_series", _whole_series(walk, unlagged)) for walk in windowed),
    ]


def _in_papers_form(model: Model) -> Model:
    return model.updated(model.learner.known(PAPER_FORM))


def _why_one_form(model: Model) -> Text:
    learner = model.learner
    reason = "history" if isinstance(learner, HistoryModel) else "blend" if len(learner.walked()) > 1 else "plain"
    return Text("note.one_form", model=model.name, reason=Text(f"name.no_form_{reason}"))


def _same_form(default: Walk) -> Walk:
    """Both paper forms are fitted once, so that they differ only in what they could see."""
    model = _in_papers_form(default.model)
    if model.name == default.model.name:
        model = model.varied(model.name + ONE_FIT)
    return replace(default, model=model, schedule=default.schedule.fitted_once(), intervals=False)


def _whole_series(default: Walk, unlagged: Bars) -> Walk:
    model = _in_papers_form(default.model)
    assert isinstance(model.learner, Windowed)
    # With no rolling window to fill, the paper trains on every row that has a lookback.
    model = model.varied(window=max(model.learner.lookback, 2))
    return replace(_same_form(default), model=model, bars=unlagged, whole_series=True)


def _names_of(forms: list[_Form], contenders: list[Contender]) -> dict[str, dict[Form, str]]:
    """For each model, the name under which the report has each of its forms, the paper's first."""
    horizon = forms[0].walk.horizon  # the names are the same at each
    forms = [form for form in forms if form.walk.horizon == horizon]
    reported = dict.fromkeys(
        one.forecasts for one in contenders if not one.is_yardstick and one.forecasts.horizon == horizon
    )
    names: dict[str, dict[Form, str]] = {}
    for form, forecasts in zip(forms, reported, strict=True):
        names[form.model] = {form.kind: forecasts.model} | names.get(form.model, {})
    return names
