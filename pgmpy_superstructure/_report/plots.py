"""The report's plots, as SVG. Matplotlib takes a second to import, so that waits until one is drawn."""

import io
import textwrap
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._analysis.effects.propensity import Overlap
from .._analysis.validation.cross_validation import Validation
from .._core.text import printable

_BLUE, _ORANGE, _GREEN, _GREY = "#0072b2", "#d55e00", "#009e73", "#56616c"
_COLOURS = (_BLUE, _ORANGE, _GREEN, "#cc79a7", "#e69f00", "#56b4e9")
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)))  # so that a print in grey still tells them apart
MOST_CURVES = len(_COLOURS)
_MOST_LETTERS = 40  # of a label
_MOST_POINTS = 1_000  # of a curve


class Curve(NamedTuple):
    """The share that has not had the event after each time."""

    times: np.ndarray
    shares: np.ndarray
    end: float


class Band(NamedTuple):
    """A pointwise 95% interval around a curve, from each time until the next."""

    times: np.ndarray
    lows: np.ndarray
    highs: np.ndarray


class CurvePair(NamedTuple):
    label: str
    observed: Curve
    band: Band
    n_at_risk: Callable[[np.ndarray], np.ndarray]  # at some times
    modelled: Curve | None = None


class _Plot:
    svg = ""

    def __init__(self, axes: Any) -> None:
        self.axes = axes


@contextmanager
def _plot(width: float, height: float) -> Iterator[_Plot]:
    """Its `svg` is set at the end. Users' labels are never read as formulas."""
    import matplotlib
    from matplotlib.figure import Figure

    settings: Any = {"svg.hashsalt": "report", "text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the reader's browser draws the text
        figure = Figure(figsize=(width, height), layout="constrained")
        plot = _Plot(figure.subplots())
        plot.axes.spines[["top", "right"]].set_visible(False)
        yield plot
        text = io.StringIO()
        figure.savefig(text, format="svg", metadata={"Date": None})
        plot.svg = text.getvalue()


def _label(text: object) -> str:
    text = printable(text)
    return text if len(text) <= _MOST_LETTERS else text[: _MOST_LETTERS - 1] + "…"


def calibration_plot(validation: Validation) -> str:
    with _plot(3.8, 3.6) as plot:
        axes = plot.axes
        axes.plot([0, 1], [0, 1], color="0.7", linewidth=1)
        looks = ((_BLUE, "o-"), (_ORANGE, "s--"), (_GREEN, "D-"))
        for (name, (observed, predicted)), (color, style) in zip(validation.curves.items(), looks, strict=True):
            axes.plot(predicted, observed, style, color=color, label=name, markersize=4, clip_on=False)
        axes.set(xlabel="Predicted probability", ylabel="Observed share", xlim=(0, 1), ylim=(0, 1), aspect=1)
        axes.legend(frameon=False, loc="upper left")
    return plot.svg


def baseline_plot(steps: np.ndarray, values: np.ndarray, steps_label: str, label: str) -> str:
    with _plot(4.2, 2.2) as plot:
        plot.axes.plot(steps, values, color=_BLUE, linewidth=1.2)
        plot.axes.set(xlabel=steps_label, title=_label(label))
    return plot.svg


def effect_plot(table: pd.DataFrame, labels: list[list[str]], measure: str) -> str:
    """Each contrast's adjusted estimate, above its unadjusted one. Each of `labels` holds a contrast's lines."""
    with _plot(6.5, 1.1 + 0.6 * len(table)) as plot:
        axes = plot.axes
        axes.axvline(0, color="0.7", linewidth=1)
        places = np.arange(len(table))
        lines = (
            ("Adjusted", ["estimate", "low", "high"], -0.15, _BLUE, "s"),
            ("Unadjusted", ["unadjusted", "unadjusted_low", "unadjusted_high"], 0.15, _GREY, "o"),
        )
        for label, columns, shift, color, marker in lines:
            estimates, lows, highs = table[columns].to_numpy().T
            axes.hlines(places + shift, lows, highs, color=color, linewidth=2)
            axes.plot(estimates, places + shift, marker, color=color, label=label)
        axes.set_yticks(places, ["\n".join(map(_label, lines)) for lines in labels])
        axes.set(ylim=(len(table) - 0.5, -0.5), xlabel=textwrap.fill(printable(measure), 70, max_lines=2))
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        axes.figure.legend(frameon=False, loc="outside upper right", ncols=2)
    return plot.svg


def overlap_plot(overlap: Overlap, arms: tuple[str, str]) -> str:
    """The second arm's rows stand above the axis, and the first's hang below it.

    Each is in shares of its own arm, so that a small arm shows as well as a large one.
    """
    with _plot(4.2, 2.8) as plot:
        axes = plot.axes
        limits = np.linspace(0, 1, 26)
        bars = []
        for is_in_arm, sign, color in ((overlap.is_second, 1, _BLUE), (~overlap.is_second, -1, _ORANGE)):
            amounts = np.histogram(overlap.propensities[is_in_arm], limits, weights=overlap.weights[is_in_arm])[0]
            bars.append(axes.stairs(sign * amounts / amounts.sum(), limits, fill=True, color=color))
        axes.axhline(0, color="white", linewidth=1)
        axes.yaxis.set_major_formatter(lambda share, _: f"{abs(share):.0%}")
        axes.set(xlim=(0, 1), xlabel=f"Probability of {_label(arms[1])}", ylabel="Share of the arm")
        labels = [f"Above: {_label(arms[1])}", f"Below: {_label(arms[0])}"]
        axes.figure.legend(bars, labels, frameon=False, loc="outside upper right")
    return plot.svg


def survival_plot(pairs: list[CurvePair], time: object, as_incidence: bool) -> str:
    """The rows' own curves in their bands, above the numbers at risk. A model's curve is dashed."""

    def shown(shares: np.ndarray) -> np.ndarray:
        return 1 - shares if as_incidence else shares

    with _plot(4.6, 3.6 + 0.2 * len(pairs)) as plot:
        axes = plot.axes
        handles = []
        for pair, color, dashes in zip(pairs, _COLOURS, _DASHES, strict=False):
            times, *ends = pair.band
            axes.fill_between(times, *map(shown, ends), step="post", color=color, alpha=0.15, linewidth=0)
            handles += _steps(axes, pair.observed, shown, color=color, linestyle="-" if pair.modelled else dashes)
            if pair.modelled:
                _steps(axes, pair.modelled, shown, color="black", linestyle="--", linewidth=1)
        labels = [f" {_label(pair.label)}" for pair in pairs]  # Matplotlib 3.9 hides one that starts with "_"
        if pairs[0].modelled:
            handles.append(axes.lines[-1])
            labels.append("The network")
        axes.set(xlim=(0, None), ylim=(0, None if as_incidence else 1.02), xlabel=_label(time))
        axes.set_ylabel("Share who have had the event" if as_incidence else "Share free of the event")
        _write_numbers_at_risk(axes, pairs)
        axes.figure.legend(handles, labels, frameon=False, loc="outside upper right", ncols=2)
    return plot.svg


def _write_numbers_at_risk(axes: Any, pairs: list[CurvePair]) -> None:
    """Below the axis: a line for each curve, in the order of the legend."""
    axes.locator_params(axis="x", nbins=6)
    times = np.array([tick for tick in axes.get_xticks() if 0 <= tick <= axes.get_xlim()[1]])

    def write(text: str, time: float, line: int, **looks: Any) -> None:
        place = {"xycoords": ("data", "axes fraction"), "xytext": (0, -44 - 12 * line), "textcoords": "offset points"}
        axes.annotate(text, (time, 0), fontsize="small", annotation_clip=False, **place, **looks)

    write("Number at risk", 0, 0, color=_GREY)
    for line, (pair, color) in enumerate(zip(pairs, _COLOURS, strict=False), 1):
        for time, count in zip(times, pair.n_at_risk(times), strict=True):
            write(f"{count:,.0f}", time, line, color=color, ha="center")


def _steps(axes: Any, curve: Curve, shown: Callable[[np.ndarray], np.ndarray], **looks: Any) -> list[Any]:
    stride = 1 + len(curve.times) // _MOST_POINTS
    times = np.concatenate([[0], curve.times[::stride], [curve.end]])
    shares = np.append(1, curve.shares[::stride])
    return axes.step(times, shown(np.append(shares, shares[-1])), where="post", **looks)
