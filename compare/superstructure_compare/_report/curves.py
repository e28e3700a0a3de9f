"""A measure against the sample size."""

import math
import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator
from scipy import stats

from .figures import PAGE_WIDTH, plain_numbers
from .measures import range_of

# Okabe and Ito's colours, with markers and lines that tell the methods apart in grey print too.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "osD^vP"
_LINES = ("-", "--", "-.", ":")
_MOST_COLUMNS = 3
_SPREAD = 0.06  # of the axis, over which the methods stand side by side at one size


def means_with_intervals(values: pd.Series, metric: str) -> pd.DataFrame:
    """For each size: the `mean`, and the `low` and `high` ends of its 95% t interval, within the measure's range."""
    by_size = values.dropna().groupby("n_samples")
    mean, half_width = by_size.mean(), by_size.sem() * stats.t.ppf(0.975, by_size.count() - 1)
    return pd.DataFrame({"mean": mean, "low": mean - half_width, "high": mean + half_width}).clip(*range_of(metric))


def curves(panels: dict[str, pd.DataFrame], label: str, metric: str) -> Figure:
    """A panel for each network. Its frame has a row for each sample, and a column for each method."""
    methods = list(next(iter(panels.values())))
    names = [textwrap.fill(method, 48, max_lines=3) for method in methods]
    n_columns = min(len(panels), _MOST_COLUMNS)
    n_rows = math.ceil(len(panels) / n_columns)
    n_legend_columns = max(1, min(len(names), 90 // (8 + max(map(len, "\n".join(names).splitlines())))))
    legend_height = 0.17 * math.ceil(len(names) / n_legend_columns) * max(name.count("\n") + 1 for name in names)
    figure = Figure(figsize=(PAGE_WIDTH, 0.2 + 2.4 * n_rows + legend_height), layout="constrained")
    for place, (network, values) in enumerate(panels.items()):
        axes = figure.add_subplot(n_rows, n_columns, place + 1)
        _panel(axes, values, metric)
        axes.set_title(textwrap.fill(network, 30, max_lines=2))
        axes.set_ylabel(label if place % n_columns == 0 else "")
    handles = [Line2D([], [], **_style(number)) for number in range(len(methods))]
    # Matplotlib passes over a label that starts with an underscore.
    figure.legend(
        handles, [f" {name}" for name in names], loc="outside lower center", ncols=n_legend_columns, frameon=False
    )
    return figure


def _style(number: int) -> dict:
    return {
        "color": _COLOURS[number % len(_COLOURS)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "linestyle": _LINES[number % len(_LINES)],
        "markersize": 3.5,
        "linewidth": 1,
    }


def _panel(axes: Axes, values: pd.DataFrame, metric: str) -> None:
    sizes = values.index.get_level_values("n_samples").unique().sort_values()
    offsets = np.linspace(-_SPREAD / 2, _SPREAD / 2, values.shape[1]) if values.shape[1] > 1 else [0]
    for number, (_, own) in enumerate(values.items()):
        points = means_with_intervals(own, metric)
        places = points.index.to_numpy(float) * (sizes[-1] / sizes[0]) ** offsets[number]
        mean, low, high = points.to_numpy(float).T
        axes.errorbar(places, mean, [mean - low, high - mean], **_style(number))
    axes.set_xscale("log")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes], rotation=45 if len(sizes) > 4 else 0)
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel("Rows")
    if metric == "seconds" and values.max(axis=None) > 20 * values.min(axis=None) > 0:
        axes.set_yscale("log")
        axes.set_ylim(values.min(axis=None) / 1.5, values.max(axis=None) * 1.5)  # an interval may reach 0
        axes.yaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(plain_numbers())
    axes.grid(axis="y")
