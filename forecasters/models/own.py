"""Which kind of model a user's object or file is."""

from functools import partial
from types import ModuleType
from typing import Any

from ...core.packing import Packed, name_of
from ...core.signatures import keys_named_by, parameters_of, positional, takes_any_key
from ...core.user_code import CodeFile
from .built import Own, afresh, is_module
from .history import HistoryModel
from .recipe import OwnKeys, Recipe


def own_recipe(thing: Any, name: str, file: CodeFile | None = None) -> Recipe:
    """`thing` is a loaded file, a `build` function, a ready regressor or module, or a model of the history."""
    if isinstance(thing, ModuleType) and not hasattr(thing, "predict") and hasattr(thing, "build"):
        return _built_by(thing.build, name)
    if _is_builder(thing):
        return _built_by(thing, name)
    if (hasattr(thing, "fit") and _takes_targets(thing.fit)) or (is_module(thing) and not hasattr(thing, "predict")):
        return Recipe(Own, {"maker": Packed(partial(afresh, thing), name)})
    functions = getattr(thing, "predict", thing), getattr(thing, "fit", None)
    keys = [key for function in functions for key in keys_named_by(function) if key != "horizon"]
    own = OwnKeys(keys, False, lambda passed: {"passed": passed}, ["passed"])
    return Recipe(HistoryModel, {"source": file or thing, "caller": name}, own=own)


def _built_by(build: Any, name: str) -> Recipe:
    def as_settings(passed: dict[str, Any]) -> dict[str, Any]:
        return {"maker": Packed(partial(build, **passed), name)}

    return Recipe(Own, own=OwnKeys(keys_named_by(build, given=2), takes_any_key(build), as_settings, ["maker"]))


def _is_builder(thing: Any) -> bool:
    """Whether it is `build(lookback, inputs)`, or a class that takes those, rather than `predict(history)`."""
    if not isinstance(thing, type) and (hasattr(thing, "predict") or is_module(thing)):
        return False
    first_two = positional(thing)[:2]
    names = [one.name for one in first_two]
    if len(names) < 2 or names[0] == "history" or names[1] == "horizon":
        return False
    return names[0] == "lookback" or name_of(thing) == "build" or first_two[1].default is first_two[1].empty


def _takes_targets(fit: Any) -> bool:
    """Whether it is `fit(X, y)` rather than `fit(history)`. Either may have further options."""
    named, takes_more = positional(fit), any(one.kind is one.VAR_POSITIONAL for one in parameters_of(fit))
    if not named:  # a wrapper, which hands on whatever it gets
        return takes_more
    first, *others = named
    if not others or first.name == "history":
        return first.name.lower() == "x" and takes_more
    return others[0].default is others[0].empty or first.name.lower() == "x" or others[0].name.lower() == "y"
