"""Models by name: an optional decomposition, then a learner. A new learner is a new file and a line here."""

from dataclasses import replace

from ...core.errors import unknown
from ...data_feeds.forecasts import NO_MODEL
from ..decomposition.registry import MODEL_PREFIXES, Stages
from ..networks.stack import ENCODERS
from .baselines import Lightgbm, Ridge, Svr, Tcn, Transformer
from .chronos import Chronos
from .ensemble import Ensemble
from .linear import Ar, Arima, NoChange, NoModel
from .network import BaggedNetwork, Network
from .perceptron import Bp, CuckooBp, Elm, SwarmBp
from .recipe import Recipe
from .robust import Robust
from .windowed import Windowed

LEARNERS: dict[str, Recipe] = {
    "no-change": Recipe(NoChange),
    "ar": Recipe(Ar),
    "arima": Recipe(Arima),
    "robust": Recipe(Robust),
    "ensemble": Recipe(Ensemble),
    "elm": Recipe(Elm),
    "bp": Recipe(Bp),
    "pso-bp": Recipe(SwarmBp),
    "cs-bp": Recipe(CuckooBp),
    "ridge": Recipe(Ridge),
    "svr": Recipe(Svr),
    "lightgbm": Recipe(Lightgbm),
    "tcn": Recipe(Tcn),
    "transformer": Recipe(Transformer),
    "chronos": Recipe(Chronos),
    "bagging-gru": Recipe(BaggedNetwork, {"encoder": "gru", "attention": False}),
    **{name: Recipe(Network, {"encoder": name, "attention": False}) for name in ENCODERS},
    **{f"{name}-att": Recipe(Network, {"encoder": name, "attention": True}) for name in ENCODERS},
}
MODELS: dict[str, Recipe] = LEARNERS | {
    f"{prefix}-{name}": replace(recipe, stages=Stages((method,)))
    for prefix, method in MODEL_PREFIXES.items()
    for name, recipe in LEARNERS.items()
    if issubclass(recipe.kind, Windowed)
}


def recipe_named(name: str) -> Recipe:
    if name in MODELS:
        return MODELS[name]
    if name == NO_MODEL:
        return Recipe(NoModel)
    for learner in sorted(LEARNERS, key=len, reverse=True):
        if "+" in name and name.endswith(f"-{learner}"):
            return LEARNERS[learner].behind(Stages.of(name.removesuffix(f"-{learner}"))[0], learner)
    for prefix in MODEL_PREFIXES:
        if (learner := name.removeprefix(f"{prefix}-")) in LEARNERS:
            return LEARNERS[learner].behind(Stages.of(prefix)[0], learner)
    raise unknown("model", name, [*MODELS, "ceemdan+vmd-gru"])
