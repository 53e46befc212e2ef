"""Your own model as a file: modewalk run --prices FILE --model examples/my_model.py"""

import numpy as np
import pandas as pd

slope = 0.0


def fit(history: pd.DataFrame) -> None:
    """Optional. Called at each refit, with the days that the fit may see."""
    global slope
    returns = np.diff(np.log(history["close"]))
    slope = np.polyfit(returns[:-1], returns[1:], 1)[0]


def predict(history: pd.DataFrame) -> float:
    """The next close. `history` ends at the day on which the forecast is made."""
    yesterday, today = history["close"].iloc[-2:]
    return today * (today / yesterday) ** slope
