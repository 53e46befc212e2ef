"""A small chart for objects that show themselves in a notebook."""

import base64
import io

import pandas as pd


def chart_html(frame: pd.DataFrame) -> str:
    from matplotlib.figure import Figure

    figure, picture = Figure(figsize=(8, 2.8), layout="constrained"), io.BytesIO()
    axes = figure.subplots()
    axes.legend(axes.plot(frame.index, frame.to_numpy(), linewidth=1), list(frame))
    figure.savefig(picture, format="png")
    return f'<img alt="chart" src="data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}">'
