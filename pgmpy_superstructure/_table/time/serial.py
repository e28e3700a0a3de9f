"""Whether rows that follow one another are alike, and what they are worth if so.

In a table that is sorted by a column, neighbours are alike too. That does no harm, since the column is there to explain
it. So only that likeness counts which is left once the *sorting keys* are allowed for.
"""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import fft, special, stats

from ..._core.constants import NONE
from ..._regression.bases import commonest_first, indicators
from .. import kinds
from ..column import Clustering, Column
from ..table import Table
from .calendar import innovations_of
from .grid import Grid, blocks_of
from .sorting_keys import SortingKeys, curves_in, residuals_of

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
_DRIFT_DEGREE = 3  # of a polynomial; normal scores bend a straight drift at both ends
_MOST_EXPLAINING_TERMS = 200  # of categories
_ROWS_A_TERM = 4
_MOST_GRADES = 5
_CORRELATION_OF_A_LAYOUT = 0.4  # at some lag, of states that lie in runs or take turns. Others are series themselves
_CORRELATION_OF_A_ROUGH_KEY = 0.8  # of neighbours; five bands of a normal column give about 0.9
_MOST_INDICATORS = 4  # of a category
_RIDGE = 1e-3  # on correlations, so that two copies stay related
_NOISE_BAND = 3  # in standard errors of an autocorrelation
_ROUNDING = 1e-9

# From row x term to term x term: the edges that a search finds.
SkeletonSearch = Callable[[np.ndarray], np.ndarray]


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
        keys = SortingKeys(np.column_stack([_codes_in_order(cells) for _, cells in frame.items()]), scores)
        scores = keys.allowed_for(scores, True, np.empty(0), np.empty(0))
    drift = np.polynomial.legendre.legvander(2 * grid.steps / grid.steps.max() - 1, _DRIFT_DEGREE)
    return int(_autocorrelated(residuals_of(scores, drift)).sum())


def serial_dependence(table: Table, skeleton_of: SkeletonSearch) -> tuple[Table, Unrelated] | None:
    """None if the rows are independent. Else the table has stretches of rows as its clusters.

    The design effect of two columns is 1 + 2 Σ r(k) s(k), over their autocorrelations (Bartlett 1935). That is at most
    1 + the product of one number for each column, which is the form that clusters have.
    """
    varying = np.flatnonzero(~table.constant)
    if table.n_rows < _FEWEST_ROWS or len(varying) < 2:
        return None
    n_first = max(_FEWEST_ROWS_OF_A_LOOK, _MOST_CELLS // len(varying))
    if _autocorrelated(_normal_scores(_values_of(table, varying, slice(n_first)))).sum() < 2:
        return None

    scores = _normal_scores(_values_of(table, varying, slice(None)))
    keys = SortingKeys(np.array([table.values[v] for v in varying], float).T, scores)
    is_measured = np.array([_is_measured(table.columns[v]) for v in varying])
    is_laid_out = _autocorrelations(_unit_length(scores)).max(axis=0) > _CORRELATION_OF_A_LAYOUT
    states = _state_terms(table, varying[is_laid_out & ~is_measured])
    left = keys.allowed_for(scores, True, states, is_measured)
    if not _are_series(_without_rough_key(left, is_measured, keys.has_ties), is_measured):
        return None

    autocorrelations = _clear_autocorrelations(keys.allowed_for(scores, False, states, is_measured))
    excesses = 2 * np.square(autocorrelations).sum(axis=0)
    if not excesses.any():
        return None
    likenesses = np.sqrt(excesses / excesses.max())
    columns = {
        v: replace(table.schema[v], clustering=Clustering(float(likeness), float(1 + excesses.max())))
        for v, likeness in zip(varying.tolist(), likenesses, strict=True)
    }
    is_unrelated = np.zeros((len(table.names),) * 2, bool)
    is_unrelated[np.ix_(varying, varying)] = _unrelated(table, varying, scores, excesses, keys, skeleton_of)
    table = replace(table.with_columns(columns), clusters=blocks_of(table.n_rows, 2 * excesses.max()))
    return table, Unrelated(table.schema.variables, is_unrelated)


def _is_measured(column: Column) -> bool:
    """Or counted, where that gives more values than a scale of grades has."""
    return column.is_measurement or (not column.is_category and column.n_states > _MOST_GRADES)


def _unrelated(
    table: Table,
    variables: np.ndarray,
    scores: np.ndarray,
    excesses: np.ndarray,
    keys: SortingKeys,
    skeleton_of: SkeletonSearch,
) -> np.ndarray:
    """Variable x variable, among these: the pairs that the order of the rows alone could make alike.

    Two series with one season or one trend can be so alike that no discount of their rows would part them. So what is
    new in one must say something of what is new in the other (Haugh 1976), and the network of what is new must link
    the two. For a key whose runs are blocks, the series must jump where the key does.
    """
    of_order = 2 * np.square(_clear_autocorrelations(scores)).sum(axis=0)  # as the rows lie, keys included
    of_order += 2 * _NOISE_BAND**2 / table.n_rows  # one more may hide in the noise
    may_mislead = 1 + np.sqrt(np.outer(excesses, of_order)) > _LEAST_DESIGN_EFFECT
    may_mislead |= may_mislead.T
    places = np.flatnonzero(may_mislead.any(axis=0))
    if not len(places):
        return may_mislead
    grid = Grid(np.zeros(table.n_rows, np.intp), np.arange(table.n_rows))
    blocks = [_terms_of(table, v) for v in variables[places].tolist()]
    owners = np.repeat(places, [block.shape[1] for block in blocks])  # term: its column
    values = _unit_length(grid.interpolated(np.hstack(blocks))) * math.sqrt(table.n_rows)
    innovations, n_spare_rows = innovations_of(values, grid)
    first = table.n_rows - len(innovations)
    level = _FALSE_PAIRS / max(1, int(np.triu(may_mislead, 1).sum()))

    is_within = ~keys.starts.any(axis=1)[first:]
    terms = _unit_length(innovations[is_within])
    is_linked = _are_correlated(terms, n_spare_rows * is_within.mean(), level) & skeleton_of(terms)
    is_related = np.zeros_like(may_mislead)
    np.logical_or.at(is_related, (owners[:, None], owners), is_linked)
    variances = np.square(innovations[is_within]).mean(axis=0).clip(min=np.finfo(float).tiny)
    for key in np.flatnonzero(keys.starts.any(axis=0)):
        jumps = innovations[keys.starts[first:, key]]
        does_jump = np.square(jumps).sum(axis=0) > variances * special.chdtri(max(1, len(jumps)), level)
        is_related[key, owners[does_jump]] = is_related[owners[does_jump], key] = True
    return may_mislead & ~is_related


def _are_correlated(terms: np.ndarray, n_rows: float, level: float) -> np.ndarray:
    """Term x term, of unit length: clearly so by themselves, or given all the others.

    One cause can mask another with which it is correlated, and then only the second test shows that other.
    """
    correlations = terms.T @ terms
    is_clear = n_rows * np.square(correlations) > special.chdtri(1, level)
    if 2 * len(correlations) > n_rows:
        return is_clear
    precision = np.linalg.inv(correlations + _RIDGE * np.eye(len(correlations)))
    squares = np.square(precision) / np.outer(np.diag(precision), np.diag(precision))
    return is_clear | ((n_rows - len(correlations)) * squares > special.chdtri(1, level))


def _terms_of(table: Table, variable: int) -> np.ndarray:
    """Row x term, with NaN in the gaps."""
    values = table.values[variable]
    terms = values[:, None].astype(float)
    if table.columns[variable].is_category:
        terms = indicators(values, commonest_first(values)[:-1][:_MOST_INDICATORS])
    return np.where(table.gaps(np.array([variable])).T, np.nan, terms)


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


def _autocorrelations(terms: np.ndarray) -> np.ndarray:
    """Lag x column, of columns of unit length."""
    return np.array([(terms[lag:] * terms[:-lag]).sum(axis=0) for lag in _LAGS])


def _autocorrelated(scores: np.ndarray) -> np.ndarray:
    """Column: it is clearly so by itself or, where all together are, at least as much as they typically are."""
    terms = _unit_length(scores)
    n_rows, n_columns = terms.shape
    correlations = _autocorrelations(terms)
    is_marked = correlations > _LEAST_CORRELATION
    z_values = correlations * np.sqrt(n_rows)
    is_clear = z_values > -special.ndtri(_FALSE_ALARMS / correlations.size)
    # The autocorrelations of two columns are correlated by the square of the columns' own correlation.
    products = terms.T @ terms if n_columns < n_rows else terms @ terms.T
    together = z_values.sum(axis=1) / math.sqrt(max(1.0, np.square(products).sum()))
    are_all_clear = (together > -special.ndtri(_FALSE_ALARMS / len(_LAGS))) & (is_marked.mean(axis=1) > 1 / 2)
    return (is_marked & (is_clear | are_all_clear[:, None])).any(axis=0)


def _without_rough_key(scores: np.ndarray, is_measured: np.ndarray, has_ties: np.ndarray) -> np.ndarray:
    """The rows may be sorted by bands of one measurement, such as age. If so, take out what that explains.

    Beside another slow measurement, or where most columns follow their past, it is rather a series itself.
    """
    is_slow = is_measured & (_autocorrelations(_unit_length(scores))[0] > _CORRELATION_OF_A_ROUGH_KEY)
    if is_slow.sum() != 1 or not has_ties[is_slow].all():
        return scores
    key = _unit_length(scores[:, is_slow])[:, 0] * math.sqrt(len(scores))
    left = residuals_of(scores, curves_in(key))
    return scores if (_autocorrelated(left) | is_slow).mean() > 1 / 2 else left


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
    most = min(_MOST_EXPLAINING_TERMS, table.n_rows // _ROWS_A_TERM) // max(1, len(variables))
    blocks = [indicators(table.values[v], commonest_first(table.values[v])[:most]) for v in variables.tolist()]
    return np.hstack([np.empty((table.n_rows, 0)), *blocks])
