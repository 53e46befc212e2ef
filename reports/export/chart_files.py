"""Charts as PNG and PDF, for a thesis."""

import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...core.texts import Language, say, translated
from ..charts.chart import Chart, HeatMap
from .drawing import Drawing

CHINESE_FONTS = (
    *(
        "Microsoft YaHei",
        "SimHei",
        "PingFang SC",
        "Hiragino Sans GB",
        "Heiti SC",
        "Arial Unicode MS",
        "Noto Sans CJK SC",
    ),
    *("Noto Sans SC", "Source Han Sans SC", "Noto Sans CJK JP", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei", "SimSun"),
)
PRINTED_CHARTS = (
    "leak",
    "heat_map",
    "ic_map",
    "sharpe_map",
    "equity",
    "portfolio",
    "drawdown",
    "levels",
    "returns",
    "error_saved",
    "foresight",
    "components",
    "lead",
    "daily_ic",
    "quintiles",
)
FONT_ADVICE = (
    "No Chinese font was found, so the figures are in English and Chinese names in them are boxes. Install Noto Sans "
    "CJK SC (the package fonts-noto-cjk on Debian and Ubuntu), delete matplotlib's cache folder, and run `modewalk "
    "report`."
)
STYLES: dict[str, dict[str, Any]] = {
    "line": {},
    "dashed": {"linestyle": "--"},
    "dotted": {"linestyle": ":"},
    "buy": {"linestyle": "", "marker": "^", "markersize": 4},
    "sell": {"linestyle": "", "marker": "v", "markersize": 4},
}


def printed(charts: Sequence[Chart]) -> dict[str, Chart]:
    """Those that a thesis would use, by the name of their files."""
    named: dict[str, Chart] = {}
    for chart in charts:
        if chart.key in PRINTED_CHARTS:
            earlier = sum(other.key == chart.key for other in named.values())
            named[f"{chart.key}-{earlier + 1}" if earlier else chart.key] = chart
    return named


def chart_drawings(charts: Mapping[str, Chart], folder: Path, lang: Language) -> list[Drawing]:
    return [partial(save_chart, chart, folder.absolute() / name, lang) for name, chart in charts.items()]


def save_chart(chart: Chart, stem: Path, lang: Language) -> list[str]:
    """Write it as PNG and PDF. Returns advice, if a font is missing."""
    import matplotlib
    from matplotlib import font_manager

    stem.parent.mkdir(exist_ok=True)
    installed = {font.name for font in font_manager.fontManager.ttflist}
    fonts = [name for name in CHINESE_FONTS if name in installed][:1]
    words = str(chart.subject) + "".join(line.name for line in chart.lines)
    needs_font = lang == "zh" or any("\u3400" <= letter <= "\u9fff" for letter in words)
    family = ["DejaVu Sans", *fonts] if needs_font else ["DejaVu Sans"]
    settings: Any = {"font.family": family, "font.size": 9, "text.parse_math": False}  # a $ in a name is no formula
    with matplotlib.rc_context(), _without_font_complaints():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(settings)
        figure = _draw(chart, lang if fonts else "en")
        figure.get_layout_engine().execute(figure)
        figure.set_layout_engine(None)  # or each file is drawn twice
        figure.savefig(stem.with_suffix(".png"), pil_kwargs={"compress_level": 1})
        figure.savefig(stem.with_suffix(".pdf"))
    return [FONT_ADVICE] if needs_font and not fonts else []


@contextmanager
def _without_font_complaints() -> Iterator[None]:
    """We give our own advice. This may be the caller's process, so all is put back."""
    log = logging.getLogger("matplotlib.font_manager")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            yield
    finally:
        log.setLevel(level)


def _draw(chart: Chart, lang: Language) -> Any:
    from matplotlib import dates, ticker
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, max(3.8, 0.9 * chart.panels)), dpi=200, layout="constrained")
    panels = figure.subplots(chart.panels, sharex=True, squeeze=False)[:, 0]
    panels[0].set_title(chart.title(lang)[:110], loc="left", y=1)
    if chart.heat_map:
        _draw_grid(panels[0], chart.heat_map)
        return figure
    shown = [line for line in chart.lines if not line.hidden]
    handles = [
        panels[line.panel].bar(line.values.index, line.values.to_numpy(), color=line.colour)
        if line.style == "bars"
        else panels[line.panel].plot(
            line.values.index, line.values.to_numpy(), color=line.colour, linewidth=1, **STYLES[line.style]
        )[0]
        for line in shown
    ]
    names = [str(translated(line.name, lang))[:90] for line in shown]
    # A panel is a component. Where it has several lines, each panel repeats the first one's lines.
    per_panel = len(shown) // chart.panels
    if chart.panels == 1 or per_panel > 1:
        figure.legend(
            handles[:per_panel],
            names[:per_panel],
            loc="outside lower center",
            ncols=max(1, min(4, 95 // (6 + max(map(len, names))))),
            frameon=False,
        )
    for place, axes in enumerate(panels):
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        axes.set_yscale("log" if chart.logarithmic else "linear")
        axes.yaxis.set_major_formatter(
            ticker.PercentFormatter(1) if chart.percent else ticker.StrMethodFormatter("{x:,.10g}")
        )
        if chart.logarithmic:
            axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
            axes.yaxis.set_minor_formatter(ticker.NullFormatter())
        if chart.panels > 1:
            axes.set_ylabel(say("name.component", lang, number=place + 1))
    if chart.x_title:
        panels[-1].set_xlabel(translated(chart.x_title, lang))
    else:
        panels[-1].xaxis.set_major_locator(dates.AutoDateLocator(minticks=3, maxticks=8))
    return figure


def _draw_grid(axes: Any, grid: HeatMap) -> None:
    reach = max(np.nanmax(np.abs(grid.values - grid.centre)), 1e-3)
    colours = "RdBu" if grid.is_higher_better else "RdBu_r"
    axes.figure.colorbar(
        axes.imshow(
            grid.values, cmap=colours, vmin=grid.centre - reach, vmax=grid.centre + reach, aspect="auto", origin="lower"
        )
    )
    (row, column), side = grid.chosen, np.array([-0.5, 0.5])
    axes.plot(column + side[[0, 1, 1, 0, 0]], row + side[[0, 0, 1, 1, 0]], color="black", linewidth=2, clip_on=False)
    axes.set(xlabel=grid.x_title, ylabel=grid.y_title)
    axes.set_xticks(range(len(grid.x)), grid.x)
    axes.set_yticks(range(len(grid.y)), grid.y)
    if len(grid.x) <= 16 and len(grid.y) <= 16:
        for (row, column), value in np.ndenumerate(grid.values):
            axes.text(
                column,
                row,
                f"{value:.3f}",
                ha="center",
                va="center",
                fontsize=6,
                color="white" if abs(value - grid.centre) > 0.6 * reach else "black",
            )
