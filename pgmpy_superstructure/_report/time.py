"""The report's section on time: the steps, the lags, and what was taken out of each column."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from .._analysis.findings import Findings
from .._table.time.baselines import Baseline
from .._table.time.clock import Clock
from .._table.time.series import Series
from .plots import baseline_plot

CONTEXT = "trends, seasons or levels"
_MOST_PLOTS = 6


class TimeSection(NamedTuple):
    steps: str
    lags: str
    taken_out: dict[Hashable, str]  # by column, for those that had something
    traits: list[Hashable]
    in_logs: list[Hashable]
    plots: dict[Hashable, str]


def time_section(findings: Findings) -> TimeSection | None:
    series = findings.study.series
    if series is None:
        return None
    names = series.table.names
    baselines = series.baselines.by_variable
    words = {names[v]: _baseline_in_words(own, series.timeline.clock) for v, own in baselines.items()}
    followers = [v for v, own in baselines.items() if own.follows_calendar and not series.table.columns[v].is_category]
    followers.sort(key=lambda v: -baselines[v].share_of_calendar)
    return TimeSection(
        steps=steps_in_words(series),
        lags=lags_in_words(findings, series),
        taken_out={name: words[name] for name in names if words.get(name)},
        traits=list(series.timeline.traits),
        in_logs=series.table.names_of(series.in_logs),
        plots={names[v]: _plot(series, v) for v in followers[:_MOST_PLOTS]},
    )


def steps_in_words(series: Series) -> str:
    grid, timeline = series.grid, series.timeline
    n_absent = int((grid.depths[grid.lasts] + 1).sum()) - len(grid)
    words = f"{timeline.time}, in steps of {timeline.clock.step_in_words}"
    if timeline.groups is not None:
        words += f", with {grid.n_series:,} series by {timeline.groups}"
    return words + (f"; {n_absent:,} absent steps are gaps" if n_absent else "")


def lags_in_words(findings: Findings, series: Series) -> str:
    chosen = ", as the rows chose" if findings.study.given.recipe.max_lag is None else ""
    return f"up to {series.max_lag} {'step' if series.max_lag == 1 else 'steps'}{chosen}"


def _baseline_in_words(baseline: Baseline, clock: Clock) -> str:
    named = {period: name for name, period in clock.natural_periods.items()}
    parts = ["a trend"] if baseline.n_trend_terms else []
    parts += [f"a {named[own]} season" if own in named else f"a season of {own:.4g} steps" for own in baseline.periods]
    return "; ".join([*parts, *(["a level for each series"] if baseline.levels else [])])


def _plot(series: Series, variable: int) -> str:
    """It is a regression on the time alone, and shows no row."""
    steps, rows = np.unique(series.grid.steps, return_index=True)
    column = series.table.columns[variable]
    label = str(column.name) if column.is_measurement else f"{column.name}, as a grade from 0"
    part, observed = series.baselines.by_variable[variable].of_calendar[rows], series.table.observed(variable)
    values = np.exp(part + np.log(observed).mean()) if variable in series.in_logs else part + observed.mean()
    return baseline_plot(steps, values, f"Steps of {series.timeline.clock.step_in_words}", label)
