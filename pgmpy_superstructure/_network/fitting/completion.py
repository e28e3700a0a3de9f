"""A table whose gaps hold draws, which a Gibbs sampler renews."""

from dataclasses import replace

import numpy as np

from ..._table.table import Table
from ..inference.conditionals import Children, drawn_states, gaussian_moments, is_gaussian_in, state_probabilities
from ..nodes.family import AtRows
from ..nodes.node import MeasurementNode, Node


class Completion:
    """Starts with draws from each column's own values. The table itself is not changed."""

    def __init__(self, table: Table, rng: np.random.Generator) -> None:
        self._table = table
        self._rng = rng
        self.gaps = table.gaps()
        self.values = list(table.values)
        for v in np.flatnonzero(self.gaps.any(axis=1)).tolist():
            self.values[v] = table.values[v].copy()
            self.values[v][self.gaps[v]] = rng.choice(table.observed(v), self.gaps[v].sum())

    def table(self) -> Table:
        values = [drawn.copy() for drawn in self.values]
        return replace(self._table, values=values, blank=None)

    def redraw(self, nodes: list[Node], used: np.ndarray, cells: np.ndarray) -> None:
        """Draw each of these cells once, given the rest of its row. `nodes` has parents first.

        `used` and `cells` are variable x row. A child informs its parents only in the rows in which it is used.
        """
        children: dict[int, list[Node]] = {node.family.child: [] for node in nodes}
        for node in nodes:
            for parent in children.keys() & node.family.parents:
                children[parent].append(node)
        for node in nodes:
            variable = node.family.child
            rows = np.flatnonzero(cells[variable])
            if not len(rows):
                continue
            informing: Children = [(child, used[child.family.child, rows]) for child in children[variable]]
            values = AtRows(self.values, rows)
            if isinstance(node, MeasurementNode):
                self.values[variable][rows] = self._measurements(node, informing, values)
            else:
                probabilities = state_probabilities(node, informing, values, rows.shape)
                self.values[variable][rows] = drawn_states(probabilities, self._rng.random(len(rows)))

    def _measurements(self, node: MeasurementNode, children: Children, values: AtRows) -> np.ndarray:
        """Given the children that are Gaussian in it. The others accept or refuse that draw (Metropolis)."""
        old = values[node.family.child]
        mean, deviation = gaussian_moments(node, children, values)
        new = mean + deviation * self._rng.normal(size=len(old))
        values[node.family.child] = np.array([old, new])
        logs = np.zeros((2, len(old)))
        for child, is_used in children:
            if not is_gaussian_in(child, node.family.child):
                logs += is_used * child.log_density(values)
        return np.where(logs[0] - logs[1] < self._rng.exponential(size=len(old)), new, old)
