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
from ..._regression.bases import commonest_first, indicators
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
_MARKED_DESIGN_EFFECT = 2.0  # the same, where most columns are independent from row to row
_MOST_CORRELATION = 0.9  # of two columns that are no copies of one another
_LEAST_SHARE_IN_ORDER = 0.85  # of the changes of a key
_FEWEST_CHANGES = 5
_LEAST_ROWS_A_RUN = 4  # on average, for a key's runs to be blocks with means of their own
_MOST_RISING_KEYS = 2  # one may be a copy of the other. More columns that only rise are series that grow
_DRIFT_DEGREE = 3  # of a polynomial; normal scores bend a straight drift at both ends
_KEY_DEGREE = 5  # of the polynomial in the place within a block, which stands for a key with shorter runs
_MOST_EXPLAINING_TERMS = 200  # of categories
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
    """Of the columns, whose rows are in the order of the grid.

    A patient's level does not count. Nor does a plain drift, which the time explains well enough as a variable.
    """
    if len(grid) < _FEWEST_ROWS:
        return 0
    scores = scores_of(frame)
    if grid.n_series > 1:
        return int(np.count_nonzero(_are_closer_when_nearer(scores, grid)))
    if allows_for_keys:
        keys = _Keys(np.column_stack([_codes_in_order(cells) for _, cells in frame.items()]), scores)
        scores = keys.allowed_for(scores, True, np.empty(0), np.empty(0))
    drift = np.polynomial.legendre.legvander(2 * grid.steps / grid.steps.max() - 1, _DRIFT_DEGREE)
    return int(_autocorrelated(_less(scores, drift)).sum())


def with_serial_dependence(table: Table) -> Table:
    """With blocks of rows as its clusters, and each column's likeness within them, unless the rows are independent.

    The design effect of two columns is 1 + 2 Σ r(k) s(k), over their autocorrelations (Bartlett 1935). That is at most
    1 + the product of one number for each column, which is the form that clusters have.
    """
    varying = np.flatnonzero(~table.constant)
    if table.n_rows < _FEWEST_ROWS or len(varying) < 2:
        return table
    n_first = max(_FEWEST_ROWS_OF_A_LOOK, _MOST_CELLS // len(varying))
    if _autocorrelated(_normal_scores(_values_of(table, varying, slice(n_first)))).sum() < 2:
        return table

    scores = _normal_scores(_values_of(table, varying, slice(None)))
    keys = _Keys(np.array([table.values[v] for v in varying], float).T, scores)
    is_measured = np.array([column.is_measurement and not column.is_amount for column in table.columns])[varying]
    states = _state_terms(table, varying[~is_measured])
    if not _are_series(keys.allowed_for(scores, True, states, is_measured), is_measured):
        return table

    autocorrelations = _clear_autocorrelations(keys.allowed_for(scores, False, states, is_measured))
    excesses = 2 * np.square(autocorrelations).sum(axis=0)
    if not excesses.any():
        return table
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


def _autocorrelated(scores: np.ndarray) -> np.ndarray:
    """Column: it is clearly so by itself or, where all together are, at least as much as they typically are."""
    terms = _unit_length(scores)
    n_rows, n_columns = terms.shape
    correlations = np.array([(terms[lag:] * terms[:-lag]).sum(axis=0) for lag in _LAGS])  # lag x column
    is_marked = correlations > _LEAST_CORRELATION
    z_values = correlations * np.sqrt(n_rows)
    is_clear = z_values > -special.ndtri(_FALSE_ALARMS / correlations.size)
    # The autocorrelations of two columns are correlated by the square of the columns' own correlation.
    products = terms.T @ terms if n_columns < n_rows else terms @ terms.T
    together = z_values.sum(axis=1) / math.sqrt(max(1.0, np.square(products).sum()))
    are_all_clear = (together > -special.ndtri(_FALSE_ALARMS / len(_LAGS))) & (is_marked.mean(axis=1) > 1 / 2)
    return (is_marked & (is_clear | are_all_clear[:, None])).any(axis=0)


def _are_series(scores: np.ndarray, is_measured: np.ndarray) -> bool:
    """Most columns follow their past, or else two measurements that are no copies do, and markedly.

    In many a table a few categories lie in runs, since it was put together region by region.
    """
    follows = _autocorrelated(scores)
    is_general = follows.mean() > 1 / 2
    terms = _unit_length(scores[:, follows if is_general else follows & is_measured][:, : kinds.MANY_STATES])
    autocorrelations = _clear_autocorrelations(terms)
    design_effects = np.triu(1 + 2 * autocorrelations.T @ autocorrelations, 1)
    if is_general:
        return bool((design_effects > _LEAST_DESIGN_EFFECT).any())
    return bool(((design_effects > _MARKED_DESIGN_EFFECT) & (np.abs(terms.T @ terms) < _MOST_CORRELATION)).any())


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


def _state_terms(table: Table, variables: np.ndarray) -> np.ndarray:
    """Row x term: the indicators of these variables' commonest states, as many as the rows can bear."""
    most = min(_MOST_EXPLAINING_TERMS, table.n_rows // _LEAST_ROWS_A_RUN) // max(1, len(variables))
    blocks = [indicators(table.values[v], commonest_first(table.values[v])[:most]) for v in variables.tolist()]
    return np.hstack([np.empty((table.n_rows, 0)), *blocks])


class _Keys:
    """The columns that the rows are sorted by, one within another, and those that repeat a pattern exactly."""

    def __init__(self, values: np.ndarray, scores: np.ndarray) -> None:
        """Both are row x column. `values` has codes or numbers in every cell."""
        self._blocks = np.zeros(len(values), np.intp)  # row: its run of the keys that have long runs
        self._is_pattern = np.array([_repeats_exactly(column) for column in values.T])
        while found := [column for column in values.T if self._makes_blocks(column)]:
            starts = np.diff([self._blocks, *found], prepend=np.nan).any(axis=0)
            self._blocks = starts.cumsum() - 1

        # A key with many values may start afresh now and then, where a table was put together from sorted parts.
        shares = np.array([self._share_in_order(column) for column in values.T])
        has_rising_key = shares.max() >= _LEAST_SHARE_IN_ORDER and np.count_nonzero(shares == 1) <= _MOST_RISING_KEYS
        self._rising = np.nan_to_num(scores[:, shares.argmax()]) if has_rising_key else None

        # So it is in a table of counts that was expanded.
        n_distinct = len(np.unique(values, axis=0))
        n_runs = 1 + np.count_nonzero(np.diff(values, axis=0).any(axis=1))
        self._explain_all = n_distinct == n_runs <= len(values) / 2

    def _changes(self, values: np.ndarray) -> np.ndarray:
        """Within the blocks."""
        changes = np.diff(values)[np.diff(self._blocks) == 0]
        return changes[changes != 0]

    def _makes_blocks(self, values: np.ndarray) -> bool:
        """Within each block, the rows of each of its few values lie together."""
        n_changes = len(self._changes(values))
        n_runs = n_changes + self._blocks[-1] + 1
        if not n_changes or _LEAST_ROWS_A_RUN * n_runs > len(values):
            return False
        return n_runs == len(np.unique(np.column_stack([self._blocks, values]), axis=0))

    def _share_in_order(self, values: np.ndarray) -> float:
        """Of its changes, those that go the usual way."""
        rises = self._changes(values) > 0
        return float(max(rises.mean(), 1 - rises.mean())) if len(rises) >= _FEWEST_CHANGES else 0.0

    def allowed_for(
        self, scores: np.ndarray, with_rising_key: bool, states: np.ndarray, is_measured: np.ndarray
    ) -> np.ndarray:
        """The scores less the means of the blocks, and perhaps less a smooth curve in the key with many values.

        The measurements also lose what the terms of some `states` explain, as a sex that alternates explains a weight
        that does.
        """
        if self._explain_all:
            return np.zeros_like(scores)
        grid = Grid(self._blocks, np.arange(len(scores)))
        left = grid.centred(scores) * ~self._is_pattern
        if with_rising_key and self._rising is not None:
            curves = np.polynomial.legendre.legvander(2 * special.ndtr(self._rising) - 1, _KEY_DEGREE)
            for rows in np.split(np.arange(len(left)), grid.firsts[1:]):
                left[rows] = _less(left[rows], np.column_stack([curves[rows], self._rising[rows]]))
        if states.size:
            left[:, is_measured] = _less(left[:, is_measured], grid.centred(states))
        return left


def _less(scores: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """What a regression on the terms leaves. A gap stays one."""
    known = orthonormal(terms)
    return scores - known @ (known.T @ np.nan_to_num(scores))


def _repeats_exactly(values: np.ndarray) -> bool:
    """As the factors of a designed experiment do. Its first run comes again at the start of each cycle."""
    starts = np.flatnonzero((values[1:] == values[0]) & (values[:-1] != values[0])) + 1
    periods = starts[starts <= len(values) // 2][: kinds.MANY_STATES]
    return any(np.array_equal(values[period:], values[:-period]) for period in periods)
