"""A hidden cause with states, as a latent class model: EM for one cause at a time, with all else taken as known."""

from typing import NamedTuple

import numpy as np

from ..._table.table import Table
from ..inference.conditionals import drawn_states
from ..nodes.family import AtRows, Family

_N_STARTS = 3
_MOST_STEPS = 100
_FEWEST_STEPS = 15  # a random start lies near a saddle, where the first steps gain little
_LEAST_GAIN = 0.02  # of a step, in log-likelihood
_PRIOR_ROWS = 0.05  # in each cell of a table


class ClassFit(NamedTuple):
    probabilities: np.ndarray  # state x row: given the rest of the row. The commonest state comes first
    log_likelihoods: np.ndarray  # row: of the cause's children

    def drawn(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A state for each row, and the log of its probability."""
        rows = np.arange(self.probabilities.shape[1])
        states = drawn_states(self.probabilities, rng.random(len(rows)))
        return states.astype(np.uint8), np.log(self.probabilities[states, rows].clip(min=np.finfo(float).tiny))


def fit_classes(
    table: Table, families: list[Family], cause: int, rng: np.random.Generator, has_start: bool = False
) -> ClassFit:
    """Of those tables that have the cause. It starts from the cause's values in the table, or from chance."""
    families = [family for family in families if cause in family.members and family.child != table.schema.survival]
    n_states = table.columns[cause].n_states
    patterns = _Patterns(table, families, cause)
    if has_start:
        is_in_state = table.values[cause] == np.arange(n_states)[:, None]
        counts = np.array([np.bincount(patterns.of_rows, own) for own in is_in_state]) + _PRIOR_ROWS
        starts = [counts / counts.sum(axis=0)]
    else:
        starts = [rng.dirichlet(np.ones(n_states), len(patterns.weights)).T for _ in range(_N_STARTS)]
    best = max(map(patterns.fitted, starts), key=lambda fit: patterns.weights @ fit.log_likelihoods)
    commonest_first = np.argsort(-best.probabilities @ patterns.weights, kind="stable")
    return ClassFit(best.probabilities[commonest_first][:, patterns.of_rows], best.log_likelihoods[patterns.of_rows])


class _Patterns:
    """The distinct rows of some families, with all their tables laid end to end."""

    def __init__(self, table: Table, families: list[Family], cause: int) -> None:
        gaps = table.gaps()
        counts_in = np.array([~gaps[list(family.members)].any(axis=0) for family in families])  # family x row
        if table.fixed is not None:
            counts_in &= ~table.fixed[[family.child for family in families]]
        members = sorted({member for family in families for member in family.members} - {cause})
        keys = np.column_stack([*(table.values[member] for member in members), *counts_in]).astype(np.uint16)
        as_bytes = keys.view(f"V{keys.itemsize * keys.shape[1]}").ravel()  # far quicker to sort than rows are
        _, first_rows, self.of_rows = np.unique(as_bytes, return_index=True, return_inverse=True)
        self.weights = np.bincount(self.of_rows, table.row_weights)
        self._counts_in = counts_in[:, None, first_rows]

        values = AtRows(table.values, first_rows)
        values[cause] = np.arange(table.columns[cause].n_states)[:, None]
        cells = []
        group_sizes: list[int] = []  # in cells
        for family in families:
            own = family.groups(values) * family.n_states + values[family.child]
            cells.append(sum(group_sizes) + np.broadcast_to(own, (len(values[cause]), len(first_rows))))
            group_sizes += [family.n_states] * family.n_groups
        self._cells = np.array(cells)  # family x state x pattern
        self._group_of_cell = np.repeat(np.arange(len(group_sizes)), group_sizes)

    def fitted(self, probabilities: np.ndarray) -> ClassFit:
        """From state x pattern, and for the patterns."""
        last_total = -np.inf
        for step in range(_MOST_STEPS):
            weights = self._counts_in * (probabilities * self.weights)
            counts = np.bincount(self._cells.ravel(), weights.ravel(), len(self._group_of_cell)) + _PRIOR_ROWS
            log_tables = np.log(counts / np.bincount(self._group_of_cell, counts)[self._group_of_cell])
            logs = (self._counts_in * log_tables[self._cells]).sum(axis=0)
            log_likelihoods = np.logaddexp.reduce(logs)
            probabilities = np.exp(logs - log_likelihoods)
            total = self.weights @ log_likelihoods
            if step >= _FEWEST_STEPS and total - last_total < _LEAST_GAIN:
                break
            last_total = total
        return ClassFit(probabilities, log_likelihoods)
