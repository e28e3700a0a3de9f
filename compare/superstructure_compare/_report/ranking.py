"""The methods' ranks over the networks, with Nemenyi's critical difference (Demšar 2006)."""

import functools
import math
import textwrap
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy import stats

from .._study.design import LEVEL
from .document import Chart, Table, listed
from .figures import BLUE, PAGE_WIDTH
from .measures import HIGHER_IS_BETTER, name_of
from .paired import ranks
from .runs import Runs


@functools.cache  # the quantile is a numerical integral, and every note, table and figure asks for it
def critical_difference(n_methods: int, n_networks: int) -> float:
    """Two mean ranks that are further apart differ significantly."""
    quantile = stats.studentized_range.ppf(1 - LEVEL, n_methods, math.inf)
    return quantile * math.sqrt(n_methods * (n_methods + 1) / (12 * n_networks))


class Ranking(NamedTuple):
    metric: str
    by_network: pd.DataFrame  # network x method
    left_out: list[str]  # the methods, or else the networks, that lack a result

    @classmethod
    def of(cls, runs: Runs, metric: str) -> "Ranking | None":
        """A network counts once, since its sizes are not independent evidence. None without two of each."""
        means = runs.values(metric).groupby(["network", "n_samples"]).mean().dropna(how="all").dropna(axis=1, how="all")
        complete = means.dropna(axis=1)
        left_out = means.columns.difference(complete.columns)
        if complete.shape[1] < 2:
            complete = means.dropna()
            left_out = means.index.unique("network").difference(complete.index.unique("network"))
        if len(complete.index.unique("network")) < 2 or complete.shape[1] < 2:
            return None
        by_size = ranks(complete, highest_first=HIGHER_IS_BETTER[metric], ties="average")
        by_network = ranks(by_size.groupby("network").mean(), highest_first=False, ties="average")
        return cls(metric, by_network, left_out.tolist())

    @property
    def mean_ranks(self) -> pd.Series:
        return self.by_network.mean().sort_values(kind="stable")

    @property
    def critical_difference(self) -> float:
        n_networks, n_methods = self.by_network.shape
        return critical_difference(n_methods, n_networks)

    @property
    def note(self) -> str:
        n_networks, n_methods = self.by_network.shape
        text = (
            "Methods are ranked by their mean at each size, and on each network by the mean of those ranks. Two that "
            f"are over {self.critical_difference:.2f} apart differ by Nemenyi's test at {LEVEL}."
        )
        if self.critical_difference >= n_methods - 1:
            text += f" With only {n_networks} networks, no two can be."
        if self.left_out:
            text += f" Left out for a missing result: {listed(self.left_out)}."
        return text

    def table(self) -> Table:
        frame = self.mean_ranks.rename_axis("method").reset_index(name="mean_rank")
        frame["critical_difference"] = self.critical_difference
        return Table(f"mean-ranks-{self.metric}", self._title, frame, self.note)

    def chart(self) -> Chart:
        note = (
            f"Each bar is one critical difference long, so methods differ where their bars do not overlap. {self.note}"
        )
        return Chart(f"mean-ranks-{self.metric}", self._title, self._draw, note)

    @property
    def _title(self) -> str:
        return f"Mean rank by {name_of(self.metric)} over {len(self.by_network):,} networks"

    def _draw(self) -> Figure:
        mean_ranks = self.mean_ranks
        labels = [textwrap.fill(method, 40, max_lines=3) for method in mean_ranks.index]
        row_height = 0.09 + 0.13 * max(label.count("\n") + 1 for label in labels)
        figure = Figure(figsize=(PAGE_WIDTH * 0.75, 0.9 + row_height * len(labels)), layout="constrained")
        axes = figure.subplots()
        places = range(len(labels))
        half = self.critical_difference / 2
        axes.errorbar(mean_ranks.to_numpy(), places, xerr=half, fmt="o", color=BLUE, markersize=4, lw=1, capsize=2)
        axes.axvspan(mean_ranks.iloc[0] - half, mean_ranks.iloc[0] + half, color=BLUE, alpha=0.08, linewidth=0)
        axes.set_yticks(places, labels)
        axes.set_ylim(len(labels) - 0.5, -0.5)
        whole_ranks = MaxNLocator(integer=True).tick_values(1, len(labels))
        axes.set_xticks([rank for rank in whole_ranks if 1 <= rank <= len(labels)])
        axes.set_xlabel(f"Mean rank by {name_of(self.metric)} (1 is best)")
        axes.set_title(f"Critical difference {self.critical_difference:.2f}")
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="x")
        return figure
