"""A chart as data. `charts.js` draws it on the page and `chart_files.py` for print."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from ...core.texts import Language, say

Style = Literal["line", "dashed", "dotted", "buy", "sell", "bars", "stacked"]

PALETTE = (
    "#1f5fbf",
    "#e07b00",
    "#138a6b",
    "#8a4fc7",
    "#00a0c6",
    "#a08400",
    "#c74f9b",
    "#5b8f00",
    "#7a4a2b",
    "#3b3f9e",
    "#f0a878",
    "#6fb7a6",
)
GREYS = ("#1c2430", "#8b95a3", "#5d6673", "#b5bcc6")
LEAK, GAIN = "#c62828", "#138a4b"


@dataclass(frozen=True)
class Line:
    name: str
    values: pd.Series  # by date, or by number if the chart has an `x_title`
    colour: str
    style: Style = "line"
    hidden: bool = False  # until its legend entry is clicked; left out of print
    panel: int = 0


@dataclass(frozen=True)
class HeatMap:
    x_title: str
    y_title: str
    x: list[str]
    y: list[str]
    values: np.ndarray  # (y, x)
    centre: float = 1.0
    is_higher_better: bool = False
    chosen: tuple[int, int] = (0, 0)  # (y, x)


@dataclass(frozen=True)
class Chart:
    key: str  # names its file, and its title and help in the table of texts
    subject: str = ""
    lines: list[Line] = field(default_factory=list)
    percent: bool = False
    logarithmic: bool = False
    heat_map: HeatMap | None = None
    x_title: str = ""

    @property
    def panels(self) -> int:
        return max((line.panel for line in self.lines), default=0) + 1

    def title(self, lang: Language) -> str:
        title = say(f"title.{self.key}", lang)
        title = say("name.logarithmic", lang, title=title) if self.logarithmic else title
        return say("name.titled", lang, title=title, subject=self.subject) if self.subject else title
