"""Whether rows that follow one another are alike, and what they are worth if so.

In a table that is sorted by a column, neighbours are alike too. That does no harm, since the column is there to explain
it. So only that likeness counts which is left once the *sorting keys* are allowed for.
"""

import math
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import fft, special, stats

from ..._core.constants import NONE
from ..._regression.dependence import orthonormal
from .. import kinds
from ..column import Clustering
from ..table import Table
from .calendar import innovations_of
from .grid import Grid, blocks_of

_FEWEST_ROWS = 20
_MOST_CELLS = 250_000  # that a first look takes in, from the first rows
_FEWEST_ROWS_OF_A_LOOK = 300
_LAGS = np.arange(1, 13)  # that are looked at, so that a short season shows too
_FALSE_ALARMS = 1e-3  # the chance that independent rows seem alike in some column
_FALSE_PAIRS = 0.05  # the chance that any two unrelated series pass for related
_LEAST_CORRELATION = 0.2  # of neighbours; with less, they are worth nearly as much as independent rows
_LEAST_DESIGN_EFFECT = 1.5  # of some pair of columns, for the rows to be discounted
_LEAST_ROWS_A_RUN = 4  # on average, for a key's runs to be blocks with means of their own
_MOST_RISING_KEYS = 2  # one may be a copy of the other. More columns that only rise are series that grow
_KEY_DEGREE = 5  # of the polynomial in the place within a block, which stands for a key with shorter runs
_MOST_EXPLAINING_TERMS = 40  # of categories
_NOISE_BAND = 3  # in standard errors of an autocorrelation
_ROUNDING = 1e-9


class Unrelated(NamedTuple):
    """The pairs of columns that may have no edge. It holds however a search numbers them."""

    variables: Mapping[Hashable, int]
    matrix: np.ndarray

    def among(self, names: list[Hashable]) -> np.ndarray:
        """Variable x variable, which may include hidden causes."""
        places = [self.variables.get(name, NONE) for name in names]
        return np.pad(self.matrix, (0, 1))[np.ix_(places, places)]


def scores_of(frame: pd.DataFrame) -> np.ndarray:
    """Row x column, with NaN in the gaps: normal scores, or the indicator of the commonest label."""
    values = np.full(frame.shape, np.nan)
    is_number = np.array([dtype.kind in "biuf" for dtype in frame.dtypes], bool)
    values[:, is_number] = frame.iloc[:, is_number].to_numpy(float, na_value=np.nan)
    for at in np.flatnonzero(~is_number):
        cells = kinds.with_plain_numbers(frame.iloc[:, at])
        if cells.dtype.kind in "biuf":
            values[:, at] = cells.to_numpy(float, na_value=np.nan)
        elif kinds.holds_labels(cells) or kinds.is_categorical(cells):
            codes = pd.factorize(cells)[0]
            values[:, at] = np.where(codes < 0, np.nan, codes == np.bincount(codes[codes >= 0], minlength=1).argmax())
    return _normal_scores(values)


def n_following_their_past(frame: pd.DataFrame, grid: Grid, allows_for_keys: bool) -> int:
    """Of the columns, whose rows are in the order of the grid. In a panel, beyond the level of each patient.

    Many columns that each follow it weakly count as two.
    """
    if len(grid) < _FEWEST_ROWS:
        return 0
    scores = scores_of(frame)
    if grid.n_series > 1:
        return int(np.count_nonzero(_are_closer_when_nearer(scores, grid)))
    if allows_for_keys:
        scores = _Keys(frame.apply(_codes_in_order).to_numpy(float), scores).allowed_for(scores, with_slopes=True)
    return _n_autocorrelated(scores)


def with_serial_dependence(table: Table) -> Table:
    """With blocks of rows as its clusters, and each column's likeness within them, unless the rows are independent.

    The design effect of two columns is 1 + 2 Σ r(k) s(k), over their autocorrelations (Bartlett 1935). That is at most
    1 + the product of one number for each column, which is the form that clusters have.
    """
    varying = np.flatnonzero(~table.constant)
    if table.n_rows < _FEWEST_ROWS or len(varying) < 2:
        return table
    n_first = max(_FEWEST_ROWS_OF_A_LOOK, _MOST_CELLS // len(varying))
    if _n_autocorrelated(_normal_scores(_values_of(table, varying, slice(n_first)))) < 2:
        return table

    values = _values_of(table, varying, slice(None))
    scores = _normal_scores(values)
    keys = _Keys(np.array([table.values[v] for v in varying], float).T, scores)
    unexplained = _given_categories(keys.allowed_for(scores, with_slopes=True), table, varying)
    if _n_autocorrelated(unexplained) < 2 or _greatest_design_effect(unexplained) < _LEAST_DESIGN_EFFECT:
        return table

    excesses = 2 * np.square(_clear_autocorrelations(keys.allowed_for(scores, with_slopes=False))).sum(axis=0)
    likenesses = np.sqrt(excesses / excesses.max())
    columns = {
        v: replace(table.schema[v], clustering=Clustering(float(likeness), float(1 + excesses.max())))
        for v, likeness in zip(varying.tolist(), likenesses, strict=True)
    }
    return replace(table.with_columns(columns), clusters=blocks_of(table.n_rows, 2 * excesses.max()))


def unrelated_pairs(table: Table) -> Unrelated:
    """Both columns follow their past, and what is new in one says nothing of the other (Haugh 1976).

    Two series with one season or one trend can be so alike that no discount of their rows would part them.
    """
    is_unrelated = np.zeros((len(table.names),) * 2, bool)
    variables = np.flatnonzero([column.clustering.design_effect() > _LEAST_DESIGN_EFFECT for column in table.columns])
    if len(variables) > 1:
        grid = Grid(np.zeros(table.n_rows, np.intp), np.arange(table.n_rows))
        values = _unit_length(grid.interpolated(_values_of(table, variables, slice(None)))) * math.sqrt(table.n_rows)
        innovations, n_rows = innovations_of(values, grid)
        terms = _unit_length(innovations)
        level = _FALSE_PAIRS / math.comb(len(variables), 2)
        is_unrelated[np.ix_(variables, variables)] = n_rows * np.square(terms.T @ terms) < special.chdtri(1, level)
    return Unrelated(table.schema.variables, is_unrelated)


def _values_of(table: Table, variables: np.ndarray, rows: slice) -> np.ndarray:
    """Row x variable, with NaN in the gaps. A category has the indicator of its commonest state."""
    values = np.array([table.values[v][rows] for v in variables], float).T
    for at, v in enumerate(variables.tolist()):
        if table.columns[v].is_category:
            values[:, at] = values[:, at] == np.bincount(table.values[v]).argmax()
    return values if table.blank is None else np.where(table.blank[variables, rows].T, np.nan, values)


def _normal_scores(values: np.ndarray) -> np.ndarray:
    ranks = stats.rankdata(values, axis=0, nan_policy="omit" if np.isnan(values).any() else "propagate")
    return special.ndtri(ranks / (1 + np.count_nonzero(~np.isnan(values), axis=0)))


def _codes_in_order(cells: pd.Series) -> np.ndarray:
    if cells.dtype.kind in "biuf":
        return cells.ffill().bfill().to_numpy(float, na_value=0)
    return pd.factorize(cells.astype(str))[0]


def _unit_length(scores: np.ndarray) -> np.ndarray:
    """Centred, with 0 in the gaps. A column that is constant, but for rounding, is all 0."""
    is_known = ~np.isnan(scores)
    centred = np.where(is_known, scores - np.nansum(scores, axis=0) / is_known.sum(axis=0).clip(min=1), 0)
    squares = np.square(centred).sum(axis=0)
    return centred / np.sqrt(np.where(squares > _ROUNDING * len(scores), squares, np.inf))


def _n_autocorrelated(scores: np.ndarray) -> int:
    terms = _unit_length(scores)
    n_rows, n_columns = terms.shape
    correlations = np.array([(terms[lag:] * terms[:-lag]).sum(axis=0) for lag in _LAGS])  # lag x column
    z_values = correlations * np.sqrt(n_rows)
    is_clear = (z_values > -special.ndtri(_FALSE_ALARMS / correlations.size)) & (correlations > _LEAST_CORRELATION)
    # The autocorrelations of two independent columns are correlated by the square of the columns' own correlation.
    products = terms.T @ terms if n_columns < n_rows else terms @ terms.T
    together = z_values[0].sum() / math.sqrt(max(1.0, np.square(products).sum()))
    are_all_weakly = (
        together > -special.ndtri(_FALSE_ALARMS / len(_LAGS)) and correlations[0].mean() > _LEAST_CORRELATION
    )
    return max(int(is_clear.any(axis=0).sum()), 2 * are_all_weakly)


def _are_closer_when_nearer(scores: np.ndarray, grid: Grid) -> np.ndarray:
    """Column: a value is nearer to the last one than to the one before that, which no level would make it."""
    last, before = grid.earlier(1), grid.earlier(2)
    rows = np.flatnonzero((last >= 0) & (before >= 0))
    scores = scores - pd.DataFrame(scores).groupby(grid.depths).transform("mean").to_numpy()
    far, near, other = (
        np.square(scores[one] - scores[two])
        for one, two in ((rows, before[rows]), (rows, last[rows]), (last[rows], before[rows]))
    )
    excesses = np.nan_to_num(far - (near + other) / 2)
    total = excesses.sum(axis=0)
    # Neighbouring excesses share rows, and offset one another, so this error is on the safe side.
    z_values = total / np.sqrt(np.square(excesses).sum(axis=0) + _ROUNDING)
    is_marked = total > _LEAST_CORRELATION / 2 * np.nansum(far, axis=0)
    return is_marked & (z_values > -special.ndtri(_FALSE_ALARMS / scores.shape[1]))


def _clear_autocorrelations(scores: np.ndarray) -> np.ndarray:
    """Lag x column, from lag 1, with 0 for those that chance would give."""
    terms = _unit_length(scores)
    n_rows = len(terms)
    length = fft.next_fast_len(2 * n_rows, real=True)
    correlations = fft.irfft(np.square(np.abs(fft.rfft(terms, length, axis=0))), length, axis=0)[1:n_rows]
    is_in_first_run = np.logical_and.accumulate(correlations > 0)
    errors = np.sqrt((1 + 2 * np.square(correlations * is_in_first_run).sum(axis=0)) / n_rows)
    is_clear = np.abs(correlations) > _NOISE_BAND * errors
    return correlations * (is_clear | is_in_first_run)


def _greatest_design_effect(scores: np.ndarray) -> float:
    correlations = _clear_autocorrelations(scores)
    most_alike = correlations[:, np.argsort(-np.square(correlations).sum(axis=0), kind="stable")[: kinds.MANY_STATES]]
    return float(1 + 2 * np.triu(most_alike.T @ most_alike, 1).max())


def _given_categories(scores: np.ndarray, table: Table, variables: np.ndarray) -> np.ndarray:
    """The measurements less what the categories explain, as a sex that alternates explains a weight that does."""
    indicators = [
        table.values[v] == state
        for v in variables.tolist()
        if table.columns[v].is_category
        for state in range(1, table.columns[v].n_states)
    ]
    if not 0 < len(indicators) <= min(_MOST_EXPLAINING_TERMS, table.n_rows / _LEAST_ROWS_A_RUN):
        return scores
    known = orthonormal(np.column_stack([np.ones(table.n_rows), *indicators]))
    explained = known @ (known.T @ np.nan_to_num(scores))
    return scores - explained * [not table.columns[v].is_category for v in variables]


class _Keys:
    """The columns that the rows are sorted by, one within another, and those that repeat a pattern exactly."""

    def __init__(self, values: np.ndarray, scores: np.ndarray) -> None:
        """Both are row x column. `values` has codes or numbers in every cell."""
        self._blocks = np.zeros(len(values), np.intp)
        self._is_key = np.array([_repeats_exactly(column) for column in values.T])
        self._slopes: list[np.ndarray] = []
        is_sorting = np.zeros(values.shape[1], bool)
        while sorted_now := [at for at in np.flatnonzero(~is_sorting) if self._is_sorted(values[:, at])]:
            is_sorting[sorted_now] = True
            for at in sorted_now:
                starts = (np.diff(values[:, at], prepend=np.nan) != 0) | (np.diff(self._blocks, prepend=-1) != 0)
                if _LEAST_ROWS_A_RUN * starts.sum() <= len(values):
                    self._blocks = starts.cumsum() - 1
                else:
                    self._slopes.append(np.nan_to_num(scores[:, at]))
        self._is_in_runs = len(np.unique(values, axis=0)) == 1 + np.count_nonzero(np.diff(values, axis=0).any(axis=1))
        self._is_in_runs &= 2 * len(np.unique(values, axis=0)) <= len(values)

    def _is_sorted(self, values: np.ndarray) -> bool:
        """Within each block, it only rises or only falls, or the rows of each of its few values lie together."""
        changes = np.diff(values)[np.diff(self._blocks) == 0]
        if not changes.any():
            return False
        if (changes >= 0).all() or (changes <= 0).all():
            return True
        n_runs = np.count_nonzero(changes) + self._blocks[-1] + 1
        if _LEAST_ROWS_A_RUN * n_runs > len(values):
            return False
        return n_runs == len(np.unique(np.column_stack([self._blocks, values]), axis=0))

    def allowed_for(self, scores: np.ndarray, with_slopes: bool) -> np.ndarray:
        """The scores less the means of the blocks, and perhaps less a smooth curve in each key with many values."""
        if self._is_in_runs:  # as in a table of counts that was expanded
            return np.zeros_like(scores)
        grid = Grid(self._blocks, np.arange(len(scores)))
        left = grid.centred(scores) * ~self._is_key
        if with_slopes and 0 < len(self._slopes) <= _MOST_RISING_KEYS:
            key = self._slopes[0]
            curves = np.polynomial.legendre.legvander(2 * special.ndtr(key) - 1, _KEY_DEGREE)
            for rows in np.split(np.arange(len(left)), grid.firsts[1:]):
                known = orthonormal(np.column_stack([curves[rows], key[rows]]))
                left[rows] -= known @ (known.T @ np.nan_to_num(left[rows]))
        return left


def _repeats_exactly(values: np.ndarray) -> bool:
    """As the factors of a designed experiment do. Its first run comes again at the start of each cycle."""
    starts = np.flatnonzero((values[1:] == values[0]) & (values[:-1] != values[0])) + 1
    periods = starts[starts <= len(values) // 2][: kinds.MANY_STATES]
    return any(np.array_equal(values[period:], values[:-period]) for period in periods)
