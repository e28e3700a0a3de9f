"""The drawings. Sizes are those of a printed page, in inches."""

import textwrap
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import colormaps, style
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from .columns import COLUMNS
from .document import Chart
from .measures import HIGHER_IS_BETTER, direction_of
from .published import PROCEDURES, RESTRICTS, SEARCHES, hybrid

PAGE_WIDTH = 7.2
BLUE, _ORANGE = "#0072b2", "#d55e00"  # distinct in every kind of colour blindness
_STYLE = {
    "font.size": 8,
    "axes.titlesize": 9,
    "figure.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e6e6e6",
    "text.parse_math": False,  # a dollar in a user's name is a dollar
    "pdf.fonttype": 42,  # journals refuse Type 3
}


def save(chart: Chart, folder: Path) -> tuple[Path, float]:
    """Write PDF and PNG, the same bytes whatever the date or the caller's style. Returns the PNG and its width."""
    png = folder / f"{chart.name}.png"
    with style.context(["default", _STYLE]):
        figure = chart.draw()
        figure.savefig(png, dpi=200)
        figure.set_layout_engine("none")  # it is laid out already
        figure.savefig(png.with_suffix(".pdf"), metadata={"CreationDate": None})
    return png, figure.get_figwidth()


def plain_numbers() -> FuncFormatter:
    """With no offset or power of ten."""
    return FuncFormatter(lambda number, _: f"{number:z,.10g}".replace("-", "\N{MINUS SIGN}"))


def _nothing(title: str) -> Figure:
    figure = Figure(figsize=(PAGE_WIDTH / 2, 0.8))
    figure.text(0.5, 0.5, textwrap.fill(f"{title}: no results to draw", 50), ha="center", va="center")
    return figure


def hybrid_lines(distances: pd.DataFrame, title: str) -> Figure:
    figure = Figure(figsize=(PAGE_WIDTH / 2, 3), layout="constrained")
    axes = figure.subplots()
    lines = [(procedure, search) for procedure in PROCEDURES for search in SEARCHES]
    for shift, (procedure, search) in zip(np.linspace(-0.09, 0.09, len(lines)), lines, strict=True):
        values = distances.reindex(columns=[hybrid(search, restrict, procedure) for restrict in RESTRICTS])
        if values.count().any():
            colour, is_stock = BLUE if search == "hc" else _ORANGE, procedure == "stock"
            axes.errorbar(
                np.arange(len(RESTRICTS)) + shift,
                values.mean().to_numpy(),
                values.sem().to_numpy(),
                fmt=("o" if search == "hc" else "s") + ("--" if is_stock else "-"),
                color=colour,
                markerfacecolor="white" if is_stock else colour,
                markersize=4,
                linewidth=1,
                label=f"{search.upper()}, {procedure}",
            )
    if not axes.containers:
        return _nothing(title)
    axes.set_xticks(range(len(RESTRICTS)), [restrict.upper() for restrict in RESTRICTS])
    axes.set(title=title, xlabel="Restrict method", ylabel="Mean SHD", xlim=(-0.3, len(RESTRICTS) - 0.7))
    axes.grid(axis="y")
    figure.legend(loc="outside lower center", ncols=2, frameon=False, handlelength=3)
    return figure


def overview(values: dict[str, pd.DataFrame], title: str, highlighted: list[str]) -> Figure:
    """A panel for each metric, with the methods sorted by the first."""
    if not values:
        return _nothing(title)
    first_metric, first = next(iter(values.items()))
    methods = first.mean().dropna().sort_values(ascending=not HIGHER_IS_BETTER[first_metric], kind="stable").index
    if methods.empty:
        return _nothing(title)
    labels = [
        textwrap.fill(name if count == len(first) else f"{name} [{count}]", 36, max_lines=3)
        for name, count in first[methods].count().items()
    ]
    row_height = 0.04 + 0.13 * max(label.count("\n") + 1 for label in labels)
    figure = Figure(figsize=(PAGE_WIDTH, 1.1 + row_height * len(methods)), layout="constrained")
    panels = figure.subplots(1, len(values), sharey=True, squeeze=False, width_ratios=[1.4] + [1] * (len(values) - 1))[
        0
    ]
    for axes, (metric, frame) in zip(panels, values.items(), strict=True):
        _dots(axes, frame[methods], metric, methods.isin(highlighted))
    panels[0].set_yticks(range(len(methods)), labels)
    panels[0].set_ylim(len(methods) - 0.5, -0.5)
    for tick, method in zip(panels[0].get_yticklabels(), methods, strict=True):
        tick.set_fontweight("bold" if method in highlighted else "normal")
    figure.suptitle(textwrap.fill(title, 80, max_lines=2))
    return figure


def _dots(axes: Axes, values: pd.DataFrame, metric: str, is_highlighted: np.ndarray) -> None:
    means, errors = values.mean().to_numpy(), values.sem().to_numpy()
    for chosen, marker, colour in ((~is_highlighted, "o", BLUE), (is_highlighted, "D", _ORANGE)):
        places = np.flatnonzero(chosen)
        axes.errorbar(means[places], places, xerr=errors[places], fmt=marker, color=colour, markersize=3.5, lw=1)
    if metric == "seconds" and means.max() > 20 * means.min() > 0:
        axes.set_xscale("log")
        low, high = axes.get_xlim()
        if np.floor(np.log10(high)) <= np.ceil(np.log10(low)):  # one tick gives no scale
            axes.set_xlim(left=10 ** np.floor(np.log10(low)))
        axes.xaxis.set_major_locator(LogLocator(numticks=5))
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(plain_numbers())
    axes.set_xlabel(f"{COLUMNS[metric].heading}\n({direction_of(metric)})")
    axes.tick_params(axis="y", length=0)
    axes.grid()


def rank_map(cell_ranks: pd.DataFrame, measure: str) -> Figure:
    """A panel for each method, with a row for each network shape and a column for each sample size."""
    if cell_ranks.dropna().empty:
        return _nothing(f"Ranks by {measure}")
    grids = {method: its.unstack("n_samples") for method, its in cell_ranks.items()}
    shapes, sizes = next(iter(grids.values())).axes
    figure = Figure(figsize=(PAGE_WIDTH, 1.6 + 0.17 * len(shapes)), layout="constrained")
    panels = figure.subplots(1, len(grids), sharey=True, squeeze=False)[0]
    colours = colormaps["YlGnBu"]
    scale = BoundaryNorm(np.arange(max(len(grids), 2) + 1) + 0.5, colours.N)
    block_ends = np.cumsum([len(list(block)) for _, block in groupby(nodes for nodes, _ in shapes)])
    for axes, (method, grid) in zip(panels, grids.items(), strict=True):
        mesh = axes.pcolormesh(grid.to_numpy(), cmap=colours, norm=scale)
        for (row, column), rank in np.ndenumerate(grid.to_numpy()):
            if not np.isnan(rank):
                ink = "white" if scale(rank) > colours.N * 0.55 else "black"
                axes.text(
                    column + 0.5,
                    row + 0.55,
                    f"{rank:.0f}",
                    ha="center",
                    va="center",
                    color=ink,
                    size=7,
                    in_layout=False,
                )
        axes.hlines(block_ends[:-1], 0, len(sizes), color="white", linewidth=2)
        axes.set_xticks(np.arange(len(sizes)) + 0.5, [f"{size:,}" for size in sizes], rotation=90)
        axes.set_title(method)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    panels[0].set_yticks(np.arange(len(shapes)) + 0.5, [f"{nodes}, {degree}" for nodes, degree in shapes])
    panels[0].set_ylim(len(shapes), 0)
    panels[0].set_ylabel("Nodes, mean degree")
    figure.supxlabel("Rows in a sample", size=8)
    key = figure.colorbar(mesh, ax=panels, ticks=range(1, len(grids) + 1), fraction=0.025, pad=0.02, aspect=40)
    key.set_label(f"Rank by {measure} (1 is best)")
    key.minorticks_off()
    key.ax.invert_yaxis()
    return figure
