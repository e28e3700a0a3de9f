"""Groups that no column names. A table that has lost its patients' ids still has each one's height in a run of rows.

A column that stays the same within each group is a *trait*. One that the table is sorted by lies in runs too, and so
does a slow series, but there each run follows from the one before.
"""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from . import kinds
from .clusters import FEWEST_CLUSTERS
from .column import Column, numbers_among
from .dates import readings_in_days
from .schema import Schema
from .table import Table
from .time.autocorrelation import autocorrelated

_LEAST_AGREEMENT = 1 / 4  # of neighbours; runs of two rows give 1/2
_LEAST_JUMP = 0.15  # the median between two runs, as a share of the ranks; a random order gives 0.29
_LEAST_SHARE_OF_TURNS = 1 / 2  # of the runs, that are a peak or a trough; a random order gives 2/3
_LEAST_SHARE_TOGETHER = 0.9  # of one trait's changes, that fall on another's
_FEWEST_COARSE_TRAITS = 3


class Runs(NamedTuple):
    numbers: np.ndarray  # row: its run, from 0
    traits: list[Hashable]  # the columns that mark them


def runs_of_traits(table: Table) -> Runs | None:
    """None if the table shows no groups. One column in runs does not, since many a table was entered course by course.

    A *fine* trait is a number with many values, and one other trait beside it is enough. *Coarse* ones, such as sex,
    must be several.
    """
    agreements = np.array([_agreement(table.observed(v)) for v in range(len(table.names))])
    in_runs = np.flatnonzero(agreements > _LEAST_AGREEMENT).tolist()
    coarse = [v for v in in_runs if table.columns[v].is_category or not _has_many_values(table.observed(v))]
    fine = [v for v in in_runs if v not in coarse and is_fine_trait(table.observed(v))]
    fine = [v for v in fine if not _belongs_to_a_category(table, v)]
    traits = _fine_traits(table, fine, in_runs) or _coarse_traits(table, coarse, agreements)
    if not traits:
        return None
    numbers = _starts(table, traits).cumsum() - 1
    shares = np.bincount(numbers) / table.n_rows
    are_few = 1 / np.square(shares).sum() < FEWEST_CLUSTERS  # in effect, as when a few runs hold most rows
    return None if are_few or _are_expanded_counts(table, numbers) else Runs(numbers, [table.names[v] for v in traits])


def runs_in_frame(data: pd.DataFrame) -> Runs | None:
    """`runs_of_traits` for columns that no table holds. The identifiers of rows do not count."""
    columns, values = [], []
    for name, raw in data.items():
        in_days = readings_in_days(raw) if kinds.holds_dates(raw) else []
        cells = in_days[0] if in_days else kinds.with_plain_numbers(raw)
        if cells.dtype.kind in "biuf" and cells.count() and not kinds.is_numbering(cells):
            columns.append(Column(name, "measurement"))
            values.append(numbers_among(cells))
        elif (kinds.holds_labels(cells) or kinds.is_categorical(cells)) and not kinds.differs_in_every_row(cells):
            codes, labels = pd.factorize(cells)
            columns.append(Column(name, "category", tuple(labels)))
            values.append(np.where(codes < 0, np.nan, codes))
    if not columns:
        return None
    is_blank = ~np.isfinite(values)
    return runs_of_traits(Table.of(Schema(tuple(columns)), list(np.where(is_blank, 0, values)), is_blank))


def is_fine_trait(values: np.ndarray) -> bool:
    """Of a column's known numbers, in the order of the rows."""
    return _agreement(values) > _LEAST_AGREEMENT and _has_many_values(values) and _jumps_at_random(values)


def _fine_traits(table: Table, variables: list[int], in_runs: list[int]) -> list[int]:
    """Those whose runs another column shares, provided that most runs then have values of their own, as people do."""
    traits = [v for v in variables if any(_shares_runs(table, other, v) for other in in_runs if other != v)]
    if not traits:
        return []
    starts = _starts(table, traits)
    shared = [v for v in in_runs if v in traits or any(_shares_runs(table, v, trait) for trait in traits)]
    return traits if 2 * len(np.unique(_at(starts, table, shared), axis=0)) > starts.sum() else []


def _coarse_traits(table: Table, variables: list[int], agreements: np.ndarray) -> list[int]:
    """Those with the longest runs, provided that each new run has states that owe nothing to the last one's."""
    if len(variables) < _FEWEST_COARSE_TRAITS:
        return []
    group_sizes = 1 / (1 - agreements[variables])  # that would give each column its agreement, if it were a trait
    # A column that changes far more often than the steadiest ones does so within the groups, and would split them.
    is_steady = group_sizes > np.sort(group_sizes)[-_FEWEST_COARSE_TRAITS] / 2
    traits = np.array(variables)[is_steady].tolist()
    states = _at(_starts(table, traits), table, traits)
    # The dummies of a region, or the factors of a design beside their combination, are only one trait.
    are_several = len(np.unique(states, axis=0)) > max(FEWEST_CLUSTERS, *(len(np.unique(own)) for own in states.T))
    return traits if are_several and not autocorrelated(states).any() else []


def _at(rows: np.ndarray, table: Table, variables: list[int]) -> np.ndarray:
    """Row x variable."""
    return np.array([table.values[v][rows] for v in variables], float).T


def _starts(table: Table, traits: list[int]) -> np.ndarray:
    """Row: it is the first, or one of these variables changes there."""
    changes = []  # for each variable: the rows before its changes, and after them
    for v, is_blank in zip(traits, table.gaps(np.array(traits)), strict=True):
        rows = np.flatnonzero(~is_blank)
        at = np.flatnonzero(table.values[v][rows[1:]] != table.values[v][rows[:-1]])
        changes.append((rows[at], rows[at + 1]))
    starts = np.arange(table.n_rows) == 0
    for before, after in changes:
        starts[after[after == before + 1]] = True
    # A change across a gap may lie anywhere in the gap. It needs a start of its own only if none lies there yet.
    for before, after in changes:
        numbers = starts.cumsum()
        starts[after[numbers[before] == numbers[after]]] = True
    return starts


def _shares_runs(table: Table, variable: int, trait: int) -> bool:
    """It changes only where the trait does, and there it owes nothing to its last value.

    A few other changes are allowed, since two patients in a row may be of one age.
    """
    rows = ~table.gaps(np.array([variable, trait])).any(axis=0)
    values = table.values[variable][rows]
    changes, starts = np.diff(values) != 0, np.diff(table.values[trait][rows]) != 0
    if np.count_nonzero(changes & starts) <= _LEAST_SHARE_TOGETHER * np.count_nonzero(changes):
        return False
    return _kappa(values[np.append(True, starts)]) < _LEAST_AGREEMENT


def _are_expanded_counts(table: Table, runs: np.ndarray) -> bool:
    """Most rows are copies of the row before, and all equal rows of a run lie together.

    Visits with a yes or no have many copies too, but there a "no" can come back after a "yes".
    """
    rows = pd.DataFrame(dict(enumerate([runs, *table.values])))
    is_copy = (rows == rows.shift()).all(axis=1)
    n_later_rows = np.count_nonzero(np.diff(runs) == 0)  # that are not the first of their run
    return bool(is_copy.sum() > n_later_rows / 2 and is_copy.equals(rows.duplicated()))


def _has_many_values(values: np.ndarray) -> bool:
    return len(np.unique(values)) >= FEWEST_CLUSTERS


def _agreement(values: np.ndarray) -> float:
    """Of neighbouring rows, as a kappa. 0 if the runs are too few or too short to matter."""
    stays = values[1:] == values[:-1]
    if np.count_nonzero(~stays) + 1 < FEWEST_CLUSTERS or stays.mean() < _LEAST_AGREEMENT:
        return 0.0
    if _has_many_values(values):  # the zeros of a wage lie together in a table that is merely sorted by employment
        values = values[values != stats.mode(values).mode]
    return _kappa(values)


def _kappa(values: np.ndarray) -> float:
    """Cohen's, of each value and the one before it."""
    by_chance = np.square(np.unique(values, return_counts=True)[1] / len(values)).sum()
    return float((np.mean(values[1:] == values[:-1]) - by_chance) / (1 - by_chance))


def _jumps_at_random(values: np.ndarray) -> bool:
    """From run to run. A slow series moves in small steps, and a sorting key keeps its direction."""
    ranks = stats.rankdata(values[np.append(True, values[1:] != values[:-1])])
    jumps = np.diff(ranks)
    turns = jumps[1:] * jumps[:-1] < 0
    return bool(turns.mean() > _LEAST_SHARE_OF_TURNS and np.median(np.abs(jumps)) > _LEAST_JUMP * len(ranks))


def _belongs_to_a_category(table: Table, variable: int) -> bool:
    """As a price does to a drug. Its runs then only show that the table is sorted by that category."""
    n_distinct = len(np.unique(table.observed(variable)))
    for v, column in enumerate(table.columns):
        if column.is_category and column.n_states >= n_distinct:
            rows = ~table.gaps(np.array([variable, v])).any(axis=0)
            if pd.Series(table.values[variable][rows]).groupby(table.values[v][rows]).nunique().max() == 1:
                return True
    return False
