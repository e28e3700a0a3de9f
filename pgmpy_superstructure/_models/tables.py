"""Estimate a table of probabilities. Where rows are few, it leans on the family with one parent less."""

import math

import numpy as np
from scipy import special

from .nodes import Family, TableNode, Values

_PLENTY_OF_ROWS = 20  # a group with so many has the plain BDeu prior, whose direction then hardly matters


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
    if smoothing and parents and totals.min() < _PLENTY_OF_ROWS:
        simpler_counts = max((counts.sum(axis=parent, keepdims=True) for parent in parents), key=_bic)
        # Half the sample size is what BDeu gives a group in the smallest table with a parent.
        simpler_prior = smoothing / 2 * _probabilities(simpler_counts, smoothing)
        thinness = (1 - totals / _PLENTY_OF_ROWS).clip(min=0)
        prior = (1 - thinness) * prior + thinness * simpler_prior
    smoothed = counts + prior
    smoothed[smoothed.sum(axis=-1) == 0] = 1
    return smoothed / smoothed.sum(axis=-1, keepdims=True)


def _bic(counts: np.ndarray) -> float:
    totals = counts.sum(axis=-1)
    log_likelihood = special.xlogy(counts, counts).sum() - special.xlogy(totals, totals).sum()
    return log_likelihood - math.log(max(totals.sum(), 1)) / 2 * (counts.size - totals.size)
