"""The parts of a decomposition, a panel each."""

import pandas as pd

from ...core.texts import Text
from ..evaluation.components import Decomposed
from .chart import GREYS, LEAK, PALETTE, Chart, Line


def components_chart(components: pd.DataFrame, subject: str, key: str = "components") -> Chart:
    lines = [
        Line(Text("name.component", number=k + 1), values, PALETTE[k % len(PALETTE)], panel=k)
        for k, (_, values) in enumerate(components.items())
    ]
    return Chart(key, subject, lines)


def component_charts(found: Decomposed) -> dict[str, Chart]:
    """By the name of their files."""
    revisions = [
        Line(name, values[column], colour, panel=panel)
        for panel, column in enumerate(found.as_known)
        for name, values, colour in (
            (Text("name.as_known"), found.as_known, GREYS[0]),
            (Text("name.as_revised", days=found.later), found.as_revised, LEAK),
        )
    ]
    charts = [components_chart(found.components, found.subject), Chart("revisions", found.subject, revisions)]
    if found.whole is not None:
        charts.append(components_chart(found.whole, found.subject, "whole_series"))
    return {chart.key: chart for chart in charts}
