"""A table's gaps, filled by draws from a network that is fitted to it in turn: stochastic EM with a Gibbs sampler."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._core.messages import option
from .._data.table import Table
from .estimation import fit_node, may_be_logistic
from .nodes import Family, MeasurementNode, Node

MAX_PROBABILITIES = 2_000_000
_MOST_STACKED_CELLS = 2**25


class TooManyProbabilities(ValueError):
    pass


def families_of(table: Table, parents: Sequence[Sequence[int]]) -> list[Family]:
    sizes = [len(states or ()) for states in table.states]
    families = [Family(v, tuple(its), tuple(sizes[u] for u in its), sizes[v]) for v, its in enumerate(parents)]
    is_mixed = table.kind == "mixed"
    cells = [0 if may_be_logistic(it, is_mixed) else it.n_groups * it.n_states for it in families]
    if sum(cells) > MAX_PROBABILITIES:
        largest = cells.index(max(cells))
        raise TooManyProbabilities(
            f"A model's tables may hold {MAX_PROBABILITIES:,} probabilities in all, and {table.names[largest]!r}, with "
            f"{len(parents[largest])} parents, alone needs {cells[largest]:,}. "
            f"Lower {option('max_indegree')}, or use fewer states."
        )
    return families


class _AtRows(dict):
    """The columns at these rows, gathered when first asked for."""

    def __init__(self, columns: list[np.ndarray], rows: np.ndarray | slice) -> None:
        self._columns, self._rows = columns, rows

    def __missing__(self, variable: int) -> np.ndarray:
        return self.setdefault(variable, self._columns[variable][self._rows])


class Completion:
    """Starts with draws from each column's own values. The table itself is not changed."""

    def __init__(self, table: Table, rng: np.random.Generator) -> None:
        self._table, self._rng, self._is_mixed = table, rng, table.kind == "mixed"
        blank = () if table.blank is None else table.blank
        self._gaps = {
            v: np.flatnonzero(cells) for v, cells in enumerate(blank) if cells.any() and not table.constant[v]
        }
        self.columns = list(table.columns)
        for v, rows in self._gaps.items():
            self.columns[v] = table.columns[v].copy()
            self.columns[v][rows] = rng.choice(table.observed(v), len(rows))

    def table(self) -> Table:
        return replace(
            self._table.with_columns([column.copy() for column in self.columns]), constant=self._table.constant
        )

    def fit(self, families: list[Family], smoothing: float) -> list[Node]:
        return self._fit(families, self.columns, np.arange(self._table.n_rows), np.ones(self._table.n_rows), smoothing)

    def fit_to_many(self, families: list[Family], nodes: list[Node], smoothing: float, n_draws: int) -> list[Node]:
        """One step of EM, with the mean over several draws for its expectation."""
        is_open = np.asarray(self._table.blank).any(axis=0)
        whole, open_rows = np.flatnonzero(~is_open), np.flatnonzero(is_open)
        n_draws = max(1, min(n_draws, _MOST_STACKED_CELLS // max(1, len(open_rows) * len(families))))
        parts = [[column[whole]] for column in self.columns]
        for _ in range(n_draws):
            self.redraw(nodes)
            for its_parts, column in zip(parts, self.columns, strict=True):
                its_parts.append(column[open_rows])
        rows = np.append(whole, np.tile(open_rows, n_draws))
        weights = np.where(is_open[rows], 1 / n_draws, 1.0)
        return self._fit(families, list(map(np.concatenate, parts)), rows, weights, smoothing)

    def _fit(
        self, families: list[Family], columns: list[np.ndarray], rows: np.ndarray, weights: np.ndarray, smoothing: float
    ) -> list[Node]:
        """A cell that was set says nothing of its own distribution, unless no other cell does."""
        nodes, fixed = [], self._table.fixed
        for family in families:
            is_free = slice(None) if fixed is None or fixed[family.child].all() else ~fixed[family.child, rows]
            nodes.append(fit_node(family, _AtRows(columns, is_free), weights[is_free], smoothing, self._is_mixed))
        return nodes

    def redraw(self, nodes: list[Node]) -> None:
        """Draw each gap once, given the rest of its row."""
        children: dict[int, list[Node]] = {v: [] for v in self._gaps}
        for node in nodes:
            for parent in children.keys() & node.family.parents:
                children[parent].append(node)
        for v, rows in self._gaps.items():
            fixed, own = self._table.fixed, nodes[v]
            heeded = [(child, 1.0 if fixed is None else ~fixed[child.family.child, rows]) for child in children[v]]
            values = _AtRows(self.columns, rows)
            if isinstance(own, MeasurementNode):
                self.columns[v][rows] = self._measurements(own, heeded, values)
            else:
                values[v] = np.arange(own.family.n_states)[:, None]
                logs = own.log_density(values) + sum(child.log_density(values) * heed for child, heed in heeded)
                self.columns[v][rows] = (logs + self._rng.gumbel(size=(len(logs), len(rows)))).argmax(axis=0)

    def _measurements(self, own: MeasurementNode, heeded: list[tuple], values: _AtRows) -> np.ndarray:
        """Gaussian given the measured children. The others accept or refuse that draw, as in Metropolis' method."""
        v, (mean, deviation) = own.family.child, own.moments(values)
        old = values[v]
        precision, pull = 1.0, (mean - old) / deviation  # in units of the deviation
        for child, heed in heeded:
            if isinstance(child, MeasurementNode):
                its_mean, its_deviation = child.moments(values)
                slope = heed * child.slope(values, v) * deviation / its_deviation
                precision, pull = (
                    precision + slope**2,
                    pull + slope * (values[child.family.child] - its_mean) / its_deviation,
                )
        new = old + deviation * (pull / precision + self._rng.normal(size=len(old)) / np.sqrt(precision))
        values[v] = np.array([old, new])
        others = [child.log_density(values) * heed for child, heed in heeded if not isinstance(child, MeasurementNode)]
        if not others:
            return new
        before, after = sum(others, np.zeros((2, len(old))))
        return np.where(before - after < self._rng.exponential(size=len(old)), new, old)
