"""Whether rows that follow one another are alike, and what they are worth if so.

In a table that is sorted by a column, neighbours are alike too. That does no harm, since the column is there to explain
it. So only that likeness counts which is left once the *sorting keys* are allowed for.
"""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special, stats

from ..._regression.bases import commonest_first, indicators
from .. import kinds
from ..column import Clustering, Column
from ..inference.group_signs import counts_visits
from ..table import Table
from .autocorrelation import (
    FALSE_ALARMS,
    LEAST_CORRELATION,
    autocorrelated,
    autocorrelations,
    clear_autocorrelations,
    design_effects_of,
    excesses_of,
    unit_length,
)
from .grid import Grid, blocks_of
from .sorting_keys import SortingKeys, curves_in, residuals_of
from .unrelated_pairs import LEAST_DESIGN_EFFECT, SkeletonSearch, Unrelated, unrelated_pairs

_FEWEST_ROWS = 20
_MOST_CELLS = 250_000  # that a first look takes in, from the first rows
_FEWEST_ROWS_OF_A_LOOK = 300
_MARKED_DESIGN_EFFECT = 2.0  # that two columns need to pass for series, if most others are independent from row to row
_MOST_CORRELATION = 0.9  # of two columns that are no copies of one another
_DRIFT_DEGREE = 3  # of a polynomial; normal scores bend a straight drift at both ends
_MOST_EXPLAINING_TERMS = 200  # of categories
_ROWS_A_TERM = 4
_MOST_GRADES = 5
_CORRELATION_OF_A_LAYOUT = 0.4  # at some lag, of states that lie in runs or take turns. Others are series themselves
_CORRELATION_OF_A_ROUGH_KEY = 0.8  # of neighbours; five bands of a normal column give about 0.9
_ROUNDING = 1e-9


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
        scores = keys.allowed_for(scores)
    drift = np.polynomial.legendre.legvander(2 * grid.steps / grid.steps.max() - 1, _DRIFT_DEGREE)
    return int(autocorrelated(residuals_of(scores, drift)).sum())


def are_neighbours_alike(table: Table) -> bool:
    """In two columns or more, at a first look, and for whatever reason."""
    varying = np.flatnonzero(~table.constant)
    if table.n_rows < _FEWEST_ROWS or len(varying) < 2:
        return False
    n_first = max(_FEWEST_ROWS_OF_A_LOOK, _MOST_CELLS // len(varying))
    return autocorrelated(_normal_scores(_values_of(table, varying, slice(n_first)))).sum() >= 2


def are_runs_alike(table: Table, runs: np.ndarray) -> bool:
    """Each run of rows is like the last, as the weeks of a slow series are. `runs` has the number of each row's.

    It does not count that they are sorted, as patients are by site and year.
    """
    varying = np.flatnonzero(~table.constant)
    grid = Grid(runs, np.arange(table.n_rows))
    means = grid.means(_normal_scores(_values_of(table, varying, slice(None))))
    keys = SortingKeys(np.array([table.values[v][grid.firsts] for v in varying], float).T, means)
    return autocorrelated(keys.allowed_for(means)).sum() >= 2


def unrelated_within(table: Table, runs: np.ndarray, skeleton_of: SkeletonSearch) -> Unrelated | None:
    """Among the columns that follow a pattern within these runs, as days do in weeks.

    None if a column counts the rows of each run, since it is there to explain the pattern.
    """
    varying = np.flatnonzero(~table.constant)
    scores = _normal_scores(_values_of(table, varying, slice(None)))
    patterned = varying[autocorrelated(Grid(runs, np.arange(table.n_rows)).centred(scores))]
    if len(patterned) < 2 or any(counts_visits(pd.Series(own), runs, np.bincount(runs)) for own in table.values):
        return None
    found = serial_dependence(table.with_variables(patterned), skeleton_of)
    return found[1] if found else None


def serial_dependence(table: Table, skeleton_of: SkeletonSearch) -> tuple[Table, Unrelated] | None:
    """None if the sorting keys explain why neighbours are alike. Else the table has stretches of rows as its clusters.

    The design effect of two columns is 1 + 2 Σ r(k) s(k), over their autocorrelations (Bartlett 1935). That is at most
    1 + the product of one number for each column, which is the form that clusters have.
    """
    varying = np.flatnonzero(~table.constant)
    scores = _normal_scores(_values_of(table, varying, slice(None)))
    keys = SortingKeys(np.array([table.values[v] for v in varying], float).T, scores)
    is_measured = np.array([_is_measured(table.columns[v]) for v in varying])
    is_laid_out = autocorrelations(unit_length(scores)).max(axis=0) > _CORRELATION_OF_A_LAYOUT
    states = _state_terms(table, varying[is_laid_out & ~is_measured])
    left = keys.less_states(keys.allowed_for(scores), states, is_measured)
    if not _are_series(_without_rough_key(left, is_measured, keys.has_ties), is_measured):
        return None

    within_blocks = keys.allowed_for(scores, with_rising_key=False)
    correlations = clear_autocorrelations(keys.less_states(within_blocks, states, is_measured))
    excesses = excesses_of(correlations)
    if not excesses.any():
        return None
    likenesses = np.sqrt(excesses / excesses.max())
    columns = {
        v: replace(table.schema[v], clustering=Clustering(float(likeness), float(1 + excesses.max())))
        for v, likeness in zip(varying.tolist(), likenesses, strict=True)
    }
    unrelated = unrelated_pairs(table, varying, scores, correlations, keys, skeleton_of)
    table = replace(table.with_columns(columns), clusters=blocks_of(table.n_rows, 2 * excesses.max()))
    return table, unrelated


def _is_measured(column: Column) -> bool:
    """Or counted, where that gives more values than a scale of grades has."""
    return column.is_measurement or (not column.is_category and column.n_states > _MOST_GRADES)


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


def _without_rough_key(scores: np.ndarray, is_measured: np.ndarray, has_ties: np.ndarray) -> np.ndarray:
    """The rows may be sorted by bands of one measurement, such as age. If so, take out what that explains.

    Beside another slow measurement, or where most columns follow their past, it is rather a series itself.
    """
    is_slow = is_measured & (autocorrelations(unit_length(scores))[0] > _CORRELATION_OF_A_ROUGH_KEY)
    if is_slow.sum() != 1 or not has_ties[is_slow].all():
        return scores
    key = unit_length(scores[:, is_slow])[:, 0] * math.sqrt(len(scores))
    left = residuals_of(scores, curves_in(key))
    return scores if (autocorrelated(left) | is_slow).mean() > 1 / 2 else left


def _are_series(scores: np.ndarray, is_measured: np.ndarray) -> bool:
    """Most columns follow their past, or else two measurements that are no copies do, and markedly.

    In many a table a few categories lie in runs, since it was put together region by region.
    """
    follows = autocorrelated(scores)
    is_general = follows.mean() > 1 / 2
    terms = unit_length(scores[:, follows if is_general else follows & is_measured][:, : kinds.MANY_STATES])
    correlations = clear_autocorrelations(terms)
    design_effects = np.triu(design_effects_of(correlations, correlations), 1)
    if is_general:
        return bool((design_effects > LEAST_DESIGN_EFFECT).any())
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
    is_marked = total > LEAST_CORRELATION / 2 * np.nansum(far, axis=0)
    return is_marked & (z_values > -special.ndtri(FALSE_ALARMS / scores.shape[1]))


def _state_terms(table: Table, variables: np.ndarray) -> np.ndarray:
    """Row x term: the indicators of these variables' commonest states, as many as the rows can bear."""
    most = min(_MOST_EXPLAINING_TERMS, table.n_rows // _ROWS_A_TERM) // max(1, len(variables))
    blocks = [indicators(table.values[v], commonest_first(table.values[v])[:most]) for v in variables.tolist()]
    return np.hstack([np.empty((table.n_rows, 0)), *blocks])
