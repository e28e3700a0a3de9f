"""EM's expectation, as weighted rows to which each variable can be fitted as though nothing were blank.

Hidden categories are enumerated and hidden measurements integrated. A cluster is drawn only if it is too large for
that, or if a hidden measurement has a curved effect.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from ..._core.constants import NONE
from ..._table.basis import Evidence
from ..inference.cases import Cases, Factor, normalised
from ..inference.clusters import Clusters
from ..inference.integration import Network, Posterior, integrate, link_log_density
from ..inference.relevance import Part
from ..nodes.node import LinkNode, Node
from .completion import Completion

_EXACT_CELLS = 2**20  # for the clusters that cost more to enumerate than to draw; a tenth of a second for each step
_MOST_SLOTS = 128  # the measurements that are integrated together, at a cubic cost
_QUADRATURE_POINTS = {1: 24, 2: 10, 3: 6}  # on each axis, by the number of measurements under a link factor
_DRAWS = 32  # they add about a fifth of a standard error where half the information is missing
_MOST_DRAWN_CELLS = 2**24  # over all draws; beyond, there are fewer draws
_BURN_IN = 10  # sweeps
_LEAST_WEIGHT = 1e-9  # a lighter row costs time and changes nothing


class WeightedRows(NamedTuple):
    values: dict[int, np.ndarray]  # by member of the family
    weights: np.ndarray
    rows: np.ndarray  # of the table

    @classmethod
    def joined(cls, parts: list["WeightedRows"]) -> "WeightedRows":
        values = {member: np.concatenate([part.values[member] for part in parts]) for member in parts[0].values}
        weights = np.concatenate([part.weights for part in parts])
        return cls(values, weights, np.concatenate([part.rows for part in parts]))

    def where(self, is_kept: np.ndarray) -> "WeightedRows":
        values = {member: column[is_kept] for member, column in self.values.items()}
        return WeightedRows(values, self.weights[is_kept], self.rows[is_kept])


class Expected(NamedTuple):
    rows: dict[int, WeightedRows]  # by variable
    log_likelihood: float  # of the known cells. With drawn clusters, up to a constant that changes with the draws


class _Listed(NamedTuple):
    cases: Cases
    rows: np.ndarray  # cluster: its row of the table
    log_proposal: np.ndarray | float = 0.0  # of drawn cases: each one's log-density where it was drawn


class Expectation:
    """For `nodes`, which gaps tie together and to no others. Between two calls of `draw` it is deterministic."""

    def __init__(self, nodes: list[Node], evidence: Evidence, part: Part, weights: list[np.ndarray]) -> None:
        self._weights = weights  # for each variable: row
        self._of_rows = np.min([weights[node.family.child] for node in nodes], axis=0)
        self._evidence = evidence
        self._part = part
        self._clusters = clusters = Clusters.of(nodes, part)
        self._whole_rows = {}
        for family in (node.family for node in nodes):
            rows = np.flatnonzero(part.used[family.child] & (clusters.of_nodes[family.child] == NONE))
            values = {member: evidence.values[member][rows] for member in family.members}
            self._whole_rows[family.child] = WeightedRows(values, weights[family.child][rows], rows)

        n_points = np.ones(len(clusters.rows))
        n_points[clusters.has_link] = np.inf
        for n_slots, n_on_axis in _QUADRATURE_POINTS.items():
            n_points[clusters.has_link & (clusters.n_measurements == n_slots)] = n_on_axis**n_slots
        n_points[clusters.has_curve] = np.inf
        n_cases = clusters.n_configurations * n_points
        cells = n_cases * clusters.cells_a_case
        self._is_drawn = _beyond_budget(np.where(n_cases <= _DRAWS, 0, cells)) | (clusters.n_measurements > _MOST_SLOTS)
        batches = clusters.batches(~self._is_drawn, cells)
        self._enumerated = [
            _Listed(Cases.enumerated(nodes, evidence, clusters, own), clusters.rows[own]) for own in batches
        ]
        self._drawn: list[_Listed] = []

    @property
    def is_exact(self) -> bool:
        return not self._is_drawn.any()

    def draw(self, nodes: list[Node], completion: Completion) -> None:
        """Renew the draws of the large clusters. For other parameters than these, they are reweighted."""
        cells = self._clusters.part(self._is_drawn).hidden
        n_draws = int(np.clip(_MOST_DRAWN_CELLS // self._clusters.n_nodes[self._is_drawn].sum(), 2, _DRAWS))
        for _ in range(_BURN_IN):
            completion.redraw(nodes, self._part.used, cells)
        sweeps: dict[int, list[np.ndarray]] = {v: [] for v in np.flatnonzero(cells.any(axis=1)).tolist()}
        for _ in range(n_draws):
            completion.redraw(nodes, self._part.used, cells)
            for variable, columns in sweeps.items():
                columns.append(completion.values[variable].copy())
        draws = {variable: np.array(columns) for variable, columns in sweeps.items()}  # draw x row

        def filling(variable: int, rows: np.ndarray, numbers: np.ndarray) -> np.ndarray:
            return draws[variable][numbers, rows] if variable in draws else self._evidence.values[variable][rows]

        batch = np.flatnonzero(self._is_drawn)
        cases = Cases.of(nodes, self._clusters, batch, np.full(len(batch), n_draws), filling, 0)
        log_proposal = integrate({node.family.child: node for node in nodes}, cases).log_weights
        self._drawn = [_Listed(cases, self._clusters.rows[batch], log_proposal)]

    def under(self, nodes: list[Node]) -> Expected:
        network = {node.family.child: node for node in nodes}
        parts = defaultdict(list)
        log_likelihood = 0.0
        for child, rows in self._whole_rows.items():
            parts[child].append(rows)
            log_likelihood += rows.weights @ network[child].log_density(rows.values)
        for cases, cluster_rows, log_proposal in [*self._enumerated, *self._drawn]:
            posterior = integrate(network, cases)
            posterior = posterior._replace(log_weights=posterior.log_weights - log_proposal)
            batch = _Batch(network, cases, posterior)
            log_likelihood += self._of_rows[cluster_rows] @ batch.log_likelihoods
            for child, rows in batch.weighted_rows():
                rows = rows.where(rows.weights > _LEAST_WEIGHT)
                parts[child].append(rows._replace(weights=rows.weights * self._weights[child][rows.rows]))
        return Expected({child: WeightedRows.joined(rows) for child, rows in parts.items()}, log_likelihood)


def _beyond_budget(cells: np.ndarray) -> np.ndarray:
    """The smallest clusters are taken first."""
    order = np.argsort(cells, kind="stable")
    is_beyond = np.empty(len(cells), bool)
    is_beyond[order] = np.cumsum(cells[order]) > _EXACT_CELLS
    return is_beyond


class _Batch:
    """The posterior of a batch of cases, link factors included."""

    def __init__(self, network: Network, cases: Cases, posterior: Posterior) -> None:
        self._network = network
        self._cases = cases
        self._posterior = posterior
        if any(self._is_link(factor) for factor in cases.factors):
            self._apply_quadrature()
        self._weights, self.log_likelihoods = normalised(self._posterior.log_weights, cases.counts)

    def _is_link(self, factor: Factor) -> bool:
        return bool(factor.slots) and isinstance(self._network[factor.child], LinkNode)

    def _apply_quadrature(self) -> None:
        normals, log_weights = _gauss_hermite(self._cases.n_slots)
        self._points = self._posterior.points(normals)
        log_weights = log_weights + link_log_density(self._network, self._cases, self._points)
        shares, log_integrals = normalised(log_weights.ravel(), np.full(self._cases.size, len(normals)))
        self._point_shares = shares.reshape(log_weights.shape)
        means = (self._point_shares[..., None] * self._points).sum(axis=1)
        roots = np.sqrt(self._point_shares[..., None]) * (self._points - means[:, None])
        self._posterior = Posterior(self._posterior.log_weights + log_integrals, means, roots.transpose(0, 2, 1))

    def weighted_rows(self) -> Iterator[tuple[int, WeightedRows]]:
        for factor in self._cases.factors:
            weights = self._weights[factor.cases]
            if not factor.slots:
                yield factor.child, WeightedRows(factor.values, weights, factor.rows)
            elif self._is_link(factor):
                point_weights = weights[:, None] * self._point_shares[factor.cases]
                yield factor.child, _flattened(factor.filled(self._points), point_weights, factor.rows)
            else:
                yield factor.child, self._sigma_points(factor, weights)

    def _sigma_points(self, factor: Factor, weights: np.ndarray) -> WeightedRows:
        """A few points with the family's posterior mean and covariance, which are all that a regression reads."""
        slots = np.column_stack(list(factor.slots.values()))  # entry x measurement
        is_open = slots != NONE
        roots = np.where(is_open[..., None], self._posterior.roots[factor.cases[:, None], slots], 0)
        axes = roots.transpose(0, 2, 1)  # entry x axis x measurement
        if axes.shape[1] > axes.shape[2]:
            axes = np.linalg.qr(axes, mode="r")
        offsets = math.sqrt(axes.shape[1]) * np.concatenate([axes, -axes], axis=1)
        values = {member: column[:, None] for member, column in factor.values.items()}
        for place, member in enumerate(factor.slots):
            means = self._posterior.means[factor.cases, slots[:, place]]
            values[member] = np.where(is_open[:, place], means, factor.values[member])[:, None] + offsets[..., place]
        n_points = offsets.shape[1]
        return _flattened(values, np.repeat(weights[:, None] / n_points, n_points, axis=1), factor.rows)


def _flattened(values: dict[int, np.ndarray], weights: np.ndarray, rows: np.ndarray) -> WeightedRows:
    """From arrays of entry x point."""
    flat = {member: np.broadcast_to(column, weights.shape).ravel() for member, column in values.items()}
    return WeightedRows(flat, weights.ravel(), np.repeat(rows, weights.shape[1]))


@functools.cache
def _gauss_hermite(n_axes: int) -> tuple[np.ndarray, np.ndarray]:
    """Point x axis, and each point's log weight, for the standard normal distribution."""
    points, weights = np.polynomial.hermite_e.hermegauss(_QUADRATURE_POINTS[n_axes])
    log_weights = np.log(weights / weights.sum())
    return np.array([*product(points, repeat=n_axes)]), np.sum([*product(log_weights, repeat=n_axes)], axis=1)
