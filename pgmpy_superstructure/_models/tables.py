"""Estimate a table of probabilities. Where rows are few, it leans on the family with one parent less."""

import math

import numpy as np
from scipy import special

from .._core.constants import MIN_GAIN
from .nodes import Family, TableNode, Values

PLENTY_OF_ROWS = 20  # a group with so many has the plain BDeu prior, whose direction then hardly matters
_MOST_PARENTS_FOR_TIES = 4  # with more, following every tie could take factorial time


def fit_table(family: Family, values: Values, weights: np.ndarray, smoothing: float) -> TableNode:
    """`smoothing` is the equivalent sample size. With 0, a group that has no rows is uniform, as in pgmpy."""
    cells = family.groups(values) * family.n_states + values[family.child]
    counts = np.bincount(cells, weights, family.n_groups * family.n_states)
    shape = [size for size in family.sizes if size > 1]
    table = _probabilities(counts.reshape(*shape, family.n_states), smoothing)
    return TableNode(family, table.reshape(-1, family.n_states))


def _probabilities(counts: np.ndarray, smoothing: float) -> np.ndarray:
    """`counts` has an axis for each parent, of length 1 once that is dropped, and then the child's states."""
    totals = counts.sum(axis=-1, keepdims=True)
    prior = np.full(counts.shape, smoothing / counts.size)
    parents = [axis for axis, size in enumerate(counts.shape[:-1]) if size > 1]
    if smoothing and parents and totals.min() < PLENTY_OF_ROWS:
        # Half the sample size is what BDeu gives a group in the smallest table with a parent.
        simpler_prior = smoothing / 2 * _simpler_probabilities(counts, parents, smoothing)
        thinness = (1 - totals / PLENTY_OF_ROWS).clip(min=0)
        prior = (1 - thinness) * prior + thinness * simpler_prior
    smoothed = counts + prior
    smoothed[smoothed.sum(axis=-1) == 0] = 1
    return smoothed / smoothed.sum(axis=-1, keepdims=True)


def _simpler_probabilities(counts: np.ndarray, parents: list[int], smoothing: float) -> np.ndarray:
    """Without the parent that BIC misses least. Where parents tie, as copies do, their tables are averaged."""
    candidates = [counts.sum(axis=parent, keepdims=True) for parent in parents]
    scores = [_bic(candidate) for candidate in candidates]
    best = [candidate for candidate, score in zip(candidates, scores, strict=True) if score > max(scores) - MIN_GAIN]
    if len(parents) > _MOST_PARENTS_FOR_TIES:
        best = best[:1]
    return np.mean([np.broadcast_to(_probabilities(table, smoothing), counts.shape) for table in best], axis=0)


def _bic(counts: np.ndarray) -> float:
    totals = counts.sum(axis=-1)
    log_likelihood = special.xlogy(counts, counts).sum() - special.xlogy(totals, totals).sum()
    return log_likelihood - math.log(max(totals.sum(), 1)) / 2 * (counts.size - totals.size)
