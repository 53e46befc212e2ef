"""Files and downloads as checked `Bars`, `Universe` and `Forecasts`."""

from .bars import Bars
from .forecasts import Forecasts
from .scores import Scores
from .sources import read_driver, read_forecasts, read_prices, read_universe
from .universe import Universe

__all__ = ["Bars", "Forecasts", "Scores", "Universe", "read_driver", "read_forecasts", "read_prices", "read_universe"]
