"""What one command adds to its findings. A run's record keeps these, so their fields are part of its format."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from ...core.texts import Text
from .numbers import THREE_PLACES, TWO_PLACES, WHOLE

Kind = Literal["run", "evaluate", "replicate", "tune", "compare"]
Form = Literal["whole_series", "same_form", "default"]
Measure = Literal["rmse_ratio", "ic", "sharpe"]  # of which only the first is better when lower


@dataclass(frozen=True)
class TriedSetting:
    model: str
    values: dict[str, str]
    round: Annotated[int, WHOLE]  # the last of the halving that it reached
    validation_ratio: Annotated[float, THREE_PLACES]  # in that round
    first_round_ratio: Annotated[float, THREE_PLACES]


@dataclass(frozen=True)
class Choice:
    day: str  # from whose close it applies
    values: dict[str, str]
    sharpe: Annotated[float, TWO_PLACES]  # on the days up to then


@dataclass(frozen=True)
class Tuning:
    grid: dict[str, list[str]]
    halving: bool
    tried: int
    winner: str
    validation_from: str
    validation_to: str
    settings: list[TriedSetting]
    measure: Measure = "rmse_ratio"  # what the settings' ratios are
    choices: list[Choice] = field(default_factory=list)  # if a strategy was retuned

    @property
    def ranked(self) -> list[TriedSetting]:
        """The one chosen before the test comes first."""
        sign = 1 if self.measure == "rmse_ratio" else -1
        return sorted(self.settings, key=lambda setting: (-setting.round, sign * setting.validation_ratio))

    @property
    def summary(self) -> Text:
        values = {"count": self.tried, "first": self.validation_from, "last": self.validation_to, "winner": self.winner}
        return Text("page.retuned" if self.choices else "page.tuned", **values, times=len(self.choices))


@dataclass(frozen=True)
class Replication:
    measures: list[str]  # the fields of `Accuracy` that the paper reports
    forms: dict[str, dict[Form, str]]  # for each model, the name of each form's forecasts
    published: dict[str, dict[str, dict[str, float]]]  # by instrument, model and measure
    summary: dict[str, float]  # the paper's `Description` of its data


@dataclass(frozen=True)
class LastWindow:
    """The components of an instrument's last window."""

    model: str
    days: list[str]
    components: list[list[float]]


@dataclass(frozen=True)
class Details:
    tuning: Tuning | None = None
    replication: Replication | None = None
    decompositions: dict[str, LastWindow] = field(default_factory=dict)  # by instrument
