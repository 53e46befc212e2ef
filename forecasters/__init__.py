"""`Bars` to `Forecasts`: decompositions, networks, the models and the walk-forward loop."""

from .decomposition import rolling_decompose
from .forecaster import Forecaster
from .model import Model
from .models.registry import MODELS
from .schedule import Schedule
from .walk import Walk
from .walking import run_walks

__all__ = ["MODELS", "Forecaster", "Model", "Schedule", "Walk", "rolling_decompose", "run_walks"]
