"""A *case* gives values to some hidden cells of one cluster. The measurements that it leaves open are integrated."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..._core.constants import NONE
from ..._table.basis import Evidence
from ..nodes.family import Family
from ..nodes.node import Node
from .clusters import Clusters

Filling = Callable[[int, np.ndarray, np.ndarray], np.ndarray]
"""From a variable, and each case's row and number within its cluster, to the variable's value in each case."""


class Factor(NamedTuple):
    """One variable's distribution, in some cases. Each array has an entry for each of those."""

    child: int
    cases: np.ndarray
    rows: np.ndarray
    values: dict[int, np.ndarray]  # by member of the family; 0 where it is open
    slots: dict[int, np.ndarray]  # by measurement, NONE where it has a value. Empty if no entry has an open one

    def filled(self, points: np.ndarray) -> dict[int, np.ndarray]:
        """Entry x point, with the open measurements taken from `points`, which is case x point x slot."""
        values = {member: column[:, None] for member, column in self.values.items()}
        for member, slots in self.slots.items():
            values[member] = np.where(slots[:, None] == NONE, values[member], points[self.cases, :, slots])
        return values

    def at(self, entries: np.ndarray) -> "Factor":
        values = {member: column[entries] for member, column in self.values.items()}
        slots = {member: column[entries] for member, column in self.slots.items()}
        return Factor(self.child, self.cases[entries], self.rows[entries], values, slots)

    def picked(self, picks: np.ndarray, n_cases: int) -> "Factor":
        """For new cases, which are copies of the cases `picks`."""
        entry_of_case = np.full(n_cases, NONE)
        entry_of_case[self.cases] = np.arange(len(self.cases))
        entries = entry_of_case[picks]
        new_cases = np.flatnonzero(entries != NONE)
        return self.at(entries[new_cases])._replace(cases=new_cases)


class Cases(NamedTuple):
    """Those of a batch of clusters. A cluster's cases lie side by side, and all have as many open measurements."""

    counts: np.ndarray  # cluster of the batch
    n_slots: int
    factors: list[Factor]

    @classmethod
    def enumerated(cls, nodes: list[Node], evidence: Evidence, clusters: Clusters, batch: np.ndarray) -> "Cases":
        """Every configuration of the hidden categories, with all hidden measurements open."""
        n_states = {node.family.child: node.family.n_states for node in nodes if node.family.column.is_discrete}

        def filling(variable: int, rows: np.ndarray, numbers: np.ndarray) -> np.ndarray:
            values = evidence.values[variable][rows]
            if variable not in n_states:
                return values
            states = numbers // clusters.strides[variable, rows] % n_states[variable]
            return np.where(clusters.of_cells[variable, rows] == NONE, values, states)

        counts = clusters.n_configurations[batch].astype(np.intp)
        return cls.of(nodes, clusters, batch, counts, filling, int(clusters.n_measurements[batch[0]]))

    @classmethod
    def of(
        cls,
        nodes: list[Node],
        clusters: Clusters,
        batch: np.ndarray,
        counts: np.ndarray,
        filling: Filling,
        n_slots: int,
    ) -> "Cases":
        """With `n_slots` at 0, `filling` gives the hidden measurements too."""
        place_in_batch = np.full(len(clusters.rows) + 1, NONE)  # the last is for the cluster NONE
        place_in_batch[batch] = np.arange(len(batch))
        first_cases = np.cumsum(counts) - counts
        factors: list[Factor] = []
        for node in nodes:
            family = node.family
            places = place_in_batch[clusters.of_nodes[family.child]]
            places = places[places != NONE]
            if len(places):
                numbers = _counted_up(counts[places])
                places = np.repeat(places, counts[places])
                rows = clusters.rows[batch[places]]
                values = {member: filling(member, rows, numbers) for member in family.members}
                factor = Factor(family.child, first_cases[places] + numbers, rows, values, {})
                factors += _opened(factor, family, clusters) if n_slots else [factor]
        return cls(counts, n_slots, factors)

    @property
    def size(self) -> int:
        return int(self.counts.sum())

    def picked(self, picks: np.ndarray) -> "Cases":
        """`picks` is cluster x draw, and holds the cases to copy."""
        factors = [factor.picked(picks.ravel(), self.size) for factor in self.factors]
        return Cases(np.full(len(picks), picks.shape[1]), self.n_slots, factors)


def _counted_up(counts: np.ndarray) -> np.ndarray:
    """[2, 3] gives [0, 1, 0, 1, 2]."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def _opened(factor: Factor, family: Family, clusters: Clusters) -> Iterator[Factor]:
    """The factor in two: its entries without an open measurement, and those with one."""
    slots = {member: clusters.slots[member, factor.rows] for member in family.measured_members}
    values = dict(factor.values)
    is_open = np.zeros(len(factor.cases), bool)
    for member, member_slots in slots.items():
        values[member] = np.where(member_slots == NONE, values[member], 0.0)
        is_open |= member_slots != NONE
    if not is_open.all():
        yield factor.at(np.flatnonzero(~is_open))
    if is_open.any():
        yield factor._replace(values=values, slots=slots).at(np.flatnonzero(is_open))


def normalised(log_weights: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each case's share of its cluster's weight, and the log of each cluster's weight. Both stay 0 if that is 0."""
    starts = np.cumsum(counts) - counts
    largest = np.maximum.reduceat(log_weights, starts)
    weights = np.exp(log_weights - np.repeat(np.where(np.isfinite(largest), largest, 0), counts))
    totals = np.maximum(np.add.reduceat(weights, starts), 1)
    return weights / np.repeat(totals, counts), largest + np.log(totals)
