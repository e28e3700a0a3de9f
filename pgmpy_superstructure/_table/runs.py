"""Groups that no column names. A table that has lost its patients' ids still has each one's height in a run of rows.

A column that stays the same within each group is a *trait*. One that the table is sorted by lies in runs too, and so
does a slow series, but there each run follows from the one before.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from .clusters import FEWEST_CLUSTERS
from .table import Table
from .time.autocorrelation import autocorrelated

_FEWEST_RUNS = 20  # of a trait; with fewer, nothing tells groups from the stretches of a series
_LEAST_AGREEMENT = 1 / 4  # of neighbours; runs of two rows give 1/2
_LEAST_JUMP = 0.15  # the median between two runs, as a share of the ranks; a random order gives 0.29
_LEAST_SHARE_OF_TURNS = 1 / 2  # of the runs, that are a peak or a trough; a random order gives 2/3
_FEWEST_COARSE_TRAITS = 3


class Runs(NamedTuple):
    numbers: np.ndarray  # row: its run, from 0
    traits: list[int]  # the variables that mark them


def runs_of_traits(table: Table) -> Runs | None:
    """None if there are none, or if most rows of a run are copies, as in a table of counts that was expanded.

    One *fine* trait is enough: a number with many values. *Coarse* ones, such as sex, show the groups only together.
    """
    agreements = np.array([_agreement(table.observed(v)) for v in range(len(table.names))])
    in_runs = np.flatnonzero(agreements > _LEAST_AGREEMENT).tolist()
    coarse = [v for v in in_runs if table.columns[v].is_category or not _has_many_values(table.observed(v))]
    fine = [v for v in in_runs if v not in coarse and is_fine_trait(table.observed(v))]
    traits = [v for v in fine if not _belongs_to_a_category(table, v)] or _coarse_traits(table, coarse, agreements)
    if not traits:
        return None
    starts = _starts(table, traits)
    is_copy = np.all([values[1:] == values[:-1] for values in table.values], axis=0)  # of the row before
    return None if is_copy[~starts[1:]].mean() > 1 / 2 else Runs(starts.cumsum() - 1, traits)


def is_fine_trait(values: np.ndarray) -> bool:
    """Of a column's known numbers, in the order of the rows."""
    return _agreement(values) > _LEAST_AGREEMENT and _has_many_values(values) and _jumps_at_random(values)


def once_a_run(values: np.ndarray) -> np.ndarray:
    return values[np.append(True, values[1:] != values[:-1])]


def _coarse_traits(table: Table, variables: list[int], agreements: np.ndarray) -> list[int]:
    """Those with the longest runs, provided that each new run has states that owe nothing to the last one's."""
    if len(variables) < _FEWEST_COARSE_TRAITS:
        return []
    lengths = 1 / (1 - agreements[variables])  # for a trait, the rows of a group
    is_long = lengths > np.sort(lengths)[-_FEWEST_COARSE_TRAITS] / 2
    traits = np.array(variables)[is_long].tolist()
    starts = _starts(table, traits)
    return [] if autocorrelated(np.array([table.values[v][starts] for v in traits], float).T).any() else traits


def _starts(table: Table, traits: list[int]) -> np.ndarray:
    """Row: it is the first, or one of these variables changes there.

    One that changes across a gap has done so anywhere in it, so another variable's change there will do.
    """
    changes = []  # for each variable: the rows before its changes, and after them
    for v, is_blank in zip(traits, table.gaps(np.array(traits)), strict=True):
        rows = np.flatnonzero(~is_blank)
        at = np.flatnonzero(table.values[v][rows[1:]] != table.values[v][rows[:-1]])
        changes.append((rows[at], rows[at + 1]))
    starts = np.arange(table.n_rows) == 0
    for before, after in changes:
        starts[after[after == before + 1]] = True
    for before, after in changes:
        numbers = starts.cumsum()
        starts[after[numbers[before] == numbers[after]]] = True
    return starts


def _has_many_values(values: np.ndarray) -> bool:
    return len(np.unique(values)) >= FEWEST_CLUSTERS


def _agreement(values: np.ndarray) -> float:
    """Cohen's kappa of each value and the one before it. 0 if the runs are too few or too short to matter."""
    stays = values[1:] == values[:-1]
    if np.count_nonzero(~stays) + 1 < _FEWEST_RUNS or stays.mean() < _LEAST_AGREEMENT:
        return 0.0
    if _has_many_values(values):  # the zeros of a wage lie together in a table that is merely sorted by employment
        values = values[values != stats.mode(values).mode]
    by_chance = np.square(np.unique(values, return_counts=True)[1] / len(values)).sum()
    return float((np.mean(values[1:] == values[:-1]) - by_chance) / (1 - by_chance))


def _jumps_at_random(values: np.ndarray) -> bool:
    """From run to run. A slow series moves in small steps, and a sorting key keeps its direction."""
    ranks = stats.rankdata(once_a_run(values))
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
