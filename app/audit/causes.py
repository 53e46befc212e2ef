"""The usual cause of a leak, from the statement at which it enters."""

import re
from typing import Literal

from .leak_tracing.tracer import Observation

Cause = Literal[
    "shuffled-split",
    "shift",
    "backward-fill",
    "centred-window",
    "decomposition",
    "scaler",
    "in-sample-fit",
    "alignment",
]

# The first match decides. They are searched in the statement's source, its function's name and its types.
CAUSE_PATTERNS: dict[Cause, str] = {
    "shuffled-split": r"train_test_split|shuffle(?!=False)|permutation|\.sample\(|KFold|cross_val|random_split",
    "shift": r"\b(shift|diff|pct_change)\((periods=)?-|\broll\(",
    "backward-fill": r"bfill|backfill|interpolate\(|\binterp\(",
    "centred-window": r"center=True|savgol|filtfilt|_filter(1d)?\(|medfilt|convolve|lowess|Spline|gradient\(",
    "decomposition": r"(vmd|emd|emdan|\bssa|\bstl|wave(let|dec|rec)|fft|decompos(?!ition)|hpfilter|\bsvd)\w*[(.]|pywt",
    "scaler": (
        r"sklearn\.(preprocessing|decomposition|feature_selection|impute)|fit_transform\(|Scaler\(|quantile|percentile"
    ),
    "in-sample-fit": (
        r"\.(partial_)?fit\(|\.train\(|polyfit|lstsq|\bOLS\(|ARIMA\(|(?-i:Dataset|Loader)\(|_error\(|loss.*torch"
    ),
}
LABEL_NAME = re.compile(r"target|label|\by\b|标签|目标", re.IGNORECASE)


def identify_cause(observation: Observation) -> Cause:
    statement = observation.statement
    text = f"{statement.source} {statement.function_name}( {observation.type_names}"
    for cause, pattern in CAUSE_PATTERNS.items():
        if re.search(pattern, text, re.IGNORECASE):
            return cause
    if not observation.is_suspect:
        return "alignment"
    if observation.is_global and re.search(r"\w\[[a-z_]*(idx|ind|perm|order)", statement.source):
        return "shuffled-split"
    return "scaler" if observation.is_global else "centred-window"


def is_label(observation: Observation) -> bool:
    """Whether it is a negative shift into a variable with a label's usual name."""
    return identify_cause(observation) == "shift" and bool(LABEL_NAME.search(observation.statement.variable))
