"""Validate a model of series as it will be used: learned from the steps so far, and asked about the next ones."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._core.constants import NONE
from ..._core.notices import InputError
from ..._network.fitted import FittedNetwork
from ..._table.column import Column
from ..._table.time.autoregression import longest_lag
from ..._table.time.grid import Grid
from ..._table.time.series import Series
from ..study import Study

LAST_TIME = "the same as last time"
AUTOREGRESSION = "autoregression"
_FIRST_SHARE = 0.5  # of the rows, which are only learned from
_FEWEST_STEPS = 3  # to learn from


class Split(NamedTuple):
    """Places in the table as it was read, in the order of its grid. Every `test` row is later than every other."""

    train: np.ndarray
    test: np.ndarray

    @property
    def so_far(self) -> np.ndarray:
        return np.concatenate(self)


def forward_splits(series: Series, n_folds: int) -> list[Split]:
    """The later half of the rows, in so many stretches of time, or in fewer if there are few steps."""
    steps = series.grid.steps
    distinct = np.unique(steps)
    if len(distinct) <= _FEWEST_STEPS:
        raise InputError(f"There are {len(distinct)} steps, and it takes {_FEWEST_STEPS + 1} to predict forwards.")
    shares = _FIRST_SHARE + (1 - _FIRST_SHARE) * np.arange(n_folds) / n_folds
    starts = np.unique(np.quantile(steps, shares, method="higher").clip(min=distinct[_FEWEST_STEPS]))
    ends = [*starts[1:], distinct[-1] + 1]
    return [
        Split(series.order[steps < start], series.order[(start <= steps) & (steps < end)])
        for start, end in zip(starts, ends, strict=True)
    ]


def study_before(study: Study, split: Split, target: Hashable = None) -> Study:
    """Of the earlier rows alone, with trends, seasons, levels and lags of their own."""
    given = study.as_read.given
    recipe = given.recipe.running_as(study.given.recipe)
    given = given._replace(recipe=recipe, deadline=study.given.deadline, may_have_causes=study.given.may_have_causes)
    return study.as_read._replace(given=given).with_rows(split.train, target).in_time()


def with_past(model: FittedNetwork, rows: pd.DataFrame, split: Split) -> pd.DataFrame:
    """The split's test rows, each with its earlier values."""
    timeline = model._schema.timeline
    assert timeline is not None
    unrolled = model._schema.new_rows(rows.iloc[split.so_far]).iloc[len(split.train) :]
    return unrolled.loc[:, [name != timeline.time for name in unrolled]]


class OwnPast:
    """What a column's own earlier values say of the split's test rows. Each baseline is fitted to the earlier rows."""

    def __init__(self, series: Series, split: Split) -> None:
        self._order = series.order
        self._grid: Grid = series.grid
        places = np.argsort(series.order)
        self._train, self._test = places[split.train], places[split.test]

    def _latest(self, is_known: np.ndarray, lag: int) -> np.ndarray:
        """Row: the last known one that is at least so many steps earlier, or NONE."""
        rows = self._grid.latest(self._grid.series, self._grid.steps - lag)
        return np.where(rows == NONE, NONE, self._grid.latest_known(is_known)[rows])

    def means(self, numbers: np.ndarray) -> dict[str, np.ndarray]:
        """`numbers` has the column's in every row, with NaN in the gaps. AIC chooses the autoregression's order."""
        numbers = numbers[self._order]
        is_known = ~np.isnan(numbers)
        train = self._train[is_known[self._train]]
        mean, deviation = numbers[train].mean(), numbers[train].std() or 1.0
        values = np.append((numbers - mean) / deviation, 0)  # NONE picks the mean
        longest = longest_lag(self._grid.with_rows(self._train), 1)
        terms = np.column_stack(
            [np.ones(len(numbers)), *(values[self._latest(is_known, 1 + lag)] for lag in range(longest))]
        )

        def fitted(n_lags: int, first_depth: int) -> tuple[np.ndarray, float]:
            rows = train[self._grid.depths[train] >= first_depth]
            slopes = np.linalg.lstsq(terms[rows, : 1 + n_lags], values[rows])[0]
            squares = np.square(values[rows] - terms[rows, : 1 + n_lags] @ slopes).sum()
            return slopes, len(rows) * np.log(max(squares, np.finfo(float).tiny)) + 2 * n_lags

        order = min(range(1, longest + 1), key=lambda n_lags: fitted(n_lags, longest)[1])
        predicted = {
            LAST_TIME: terms[self._test, 1],
            AUTOREGRESSION: terms[self._test, : 1 + order] @ fitted(order, order)[0],
        }
        return {name: mean + deviation * own for name, own in predicted.items()}

    def probabilities(self, column: Column, cells: pd.Series) -> dict[str, np.ndarray]:
        """Row x state. The last state stays as often as states did, and the autoregression is a Markov chain."""
        codes, is_known, _ = column.encode(cells.iloc[self._order])
        n_states = column.n_states
        last = np.append(codes, n_states)[self._latest(is_known, 1)]  # a further state stands for no past
        train = self._train[is_known[self._train]]
        shares = (np.bincount(codes[train], minlength=n_states) + 1 / n_states) / (len(train) + 1)
        counts = np.tile(shares, (n_states + 1, 1))
        np.add.at(counts, (last[train], codes[train]), 1)
        staying = np.trace(counts) / counts[:-1].sum()
        same = np.where(np.eye(n_states, dtype=bool), staying, (1 - staying) / (n_states - 1))
        return {
            LAST_TIME: np.vstack([same, shares])[last[self._test]],
            AUTOREGRESSION: (counts / counts.sum(axis=1, keepdims=True))[last[self._test]],
        }
