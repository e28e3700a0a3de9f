"""Continue some series, by drawing many paths from their network.

Where the last rows have gaps, the paths start some steps earlier, and those that fit the known cells are kept: a
particle filter. The draws of each step are spread evenly, so the mean of a linear Gaussian network is exact.
"""

from collections.abc import Hashable
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import special

from .._core.notices import InputError
from .._table.basis import Evidence, ModelColumn
from .._table.dates import from_days
from .._table.time.timeline import History, Timeline, frame_of
from .nodes.node import CategoryNode, Node
from .parameters import Parameters

_N_PATHS = 1_000
_MOST_STEPS_BACK = 30  # beyond the longest lag, in search of rows with no gap
_MOST_CELLS = 10_000_000  # of the paths that are held at a time
_MOST_ROWS = 1_000_000


def forecast_of(parameters: Parameters, given: pd.DataFrame, n_steps: int, rng: np.random.Generator) -> pd.DataFrame:
    """The `given` rows have the model's names."""
    schema = parameters.schema
    rows = schema.in_own_terms(given)
    timeline = cast(Timeline, schema.timeline)
    history = History(timeline, rows, schema.columns)
    n_series = history.grid.n_series
    if n_series * n_steps > _MOST_ROWS:
        raise InputError(f"A forecast may have {_MOST_ROWS:,} rows, and this one has {n_series * n_steps:,}.")
    batch_size = max(1, _MOST_CELLS // (len(schema) * max(_N_PATHS, n_steps)))
    batches = np.array_split(np.arange(n_series), -(-n_series // batch_size))
    found = [_continued(parameters, history, batch, n_steps, rng) for batch in batches]

    lasts = np.repeat(history.order[history.grid.lasts], n_steps)
    frame: dict[Hashable, Any] = {}
    if timeline.groups is not None:
        frame[timeline.groups] = rows[timeline.groups].array[lasts]
    series = history.grid.series[np.argsort(history.order)]
    ahead = np.tile(np.arange(1, n_steps + 1), n_series)
    frame[timeline.time] = timeline.clock.later(rows[timeline.time], series, lasts, ahead)
    for v in found[0]:
        column = parameters.columns[v]
        figures = np.concatenate([own[v] for own in found]).ravel()
        frame[column.name] = figures if column.is_quantity else column.decode(figures)
        if column.is_date and column.name in given:
            frame[column.name] = from_days(figures, like=given[column.name])
    in_given_order = np.argsort(
        np.repeat(np.minimum.reduceat(history.order, history.grid.firsts), n_steps), kind="stable"
    )
    return frame_of(frame, pd.RangeIndex(len(lasts))).iloc[in_given_order].reset_index(drop=True)


def _continued(
    parameters: Parameters, history: History, series: np.ndarray, n_steps: int, rng: np.random.Generator
) -> dict[int, np.ndarray]:
    """By variable of the present, for series x step: the mean, or the code of the likeliest state."""
    columns = parameters.columns
    ends = history.grid.steps[history.grid.lasts[series]]
    offsets = np.arange(-_MOST_STEPS_BACK, n_steps + 1)
    cells = history.at(np.repeat(series, len(offsets)), (ends[:, None] + offsets).ravel())
    evidence = columns.encode(cells)
    known = evidence.known.reshape(len(columns), len(series), len(offsets))
    for v, column in enumerate(columns):
        if not (column.is_context or column.name in parameters.schema.traits):
            known[v, :, offsets > column.lag] = False  # even where a blank is one of the column's states
    has_whole_past = known[[column.lag > 0 for column in columns]].all(axis=(0, 1)) & (offsets <= 1)
    first = max(np.flatnonzero(has_whole_past), default=0)

    shown = [v for v, column in enumerate(columns) if not (column.is_past or column.is_hidden)]
    figures: dict[int, list[np.ndarray]] = {v: [] for v in shown}
    paths = _Paths(parameters, len(series), rng)
    for at in range(first, len(offsets)):
        now = evidence.at(np.arange(len(series)) * len(offsets) + at)._replace(known=known[:, :, at])
        paths.advance(now, is_observed=offsets[at] <= 0)
        for v in shown if offsets[at] > 0 else ():
            figures[v].append(paths.summary(v, now.known[v]))
    return {v: np.column_stack(own) for v, own in figures.items()}


class _Paths:
    """Each variable's values in the latest step, as series x path, on the model's scale."""

    def __init__(self, parameters: Parameters, n_series: int, rng: np.random.Generator) -> None:
        self._parameters = parameters
        self._rng = rng
        self._shape = n_series, _N_PATHS
        self._values: dict[int, np.ndarray] = {}

    def advance(self, evidence: Evidence, is_observed: bool) -> None:
        """By a step. `evidence` has a row for each series."""
        before, self._values = self._values, {}
        log_weights = np.zeros(self._shape)
        for node in self._parameters.in_order:
            v = node.family.child
            column, is_known = node.family.column, evidence.known[v]
            values = np.broadcast_to(evidence.values[v][:, None], self._shape)
            is_carried = bool(column.lag and before)
            if not is_known.all():
                drawn = self._carried(before, column) if is_carried else node.sample(self._values, self._uniforms())
                values = np.where(is_known[:, None], values, drawn)
            self._values[v] = values
            if is_observed and not is_carried:
                log_weights += np.where(is_known[:, None], node.log_density(self._values), 0)
        if is_observed:
            self._resample(log_weights)

    def _carried(self, before: dict[int, np.ndarray], column: ModelColumn) -> np.ndarray:
        """From the variable that held this value a step ago, whose scale or bins may differ a little."""
        v = self._parameters.schema.variables[column.successor]
        source = self._parameters.columns[v]
        if not column.is_quantity:
            return before[v]
        numbers = self._numbers(source, before[v])
        return column.encode(pd.Series(numbers.ravel())).values.reshape(self._shape)

    def _numbers(self, column: ModelColumn, values: np.ndarray) -> np.ndarray:
        """In the column's own unit."""
        flat = values.ravel()
        numbers = column.decode_draws(flat, self._rng) if column.basis.bins else column.decode(flat)
        return numbers.reshape(self._shape)

    def _uniforms(self) -> np.ndarray:
        return self._rng.permuted(np.broadcast_to((np.arange(_N_PATHS) + 0.5) / _N_PATHS, self._shape), axis=1)

    def _resample(self, log_weights: np.ndarray) -> None:
        """Systematically, so that paths of equal weight all stay."""
        totals = special.softmax(np.nan_to_num(log_weights), axis=1).cumsum(axis=1)
        kept = np.array([np.searchsorted(own, (np.arange(_N_PATHS) + 0.5) / _N_PATHS) for own in totals])
        self._values = {v: np.take_along_axis(own, kept, axis=1) for v, own in self._values.items()}

    def summary(self, v: int, is_known: np.ndarray) -> np.ndarray:
        """Series: the mean, or the code of the likeliest state."""
        node: Node = self._parameters.nodes[v]
        column = node.family.column
        if column.is_quantity:
            return self._numbers(column, self._values[v]).mean(axis=1)
        probabilities = cast(CategoryNode, node).probabilities(self._values)
        likeliest = np.broadcast_to(probabilities, (*self._shape, column.n_states)).mean(axis=1).argmax(axis=1)
        return np.where(is_known, self._values[v][:, 0], likeliest)
