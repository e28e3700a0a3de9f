"""What the known cells of a row say of its hidden causes, as one normal distribution.

A hidden cause is unknown in every row, and has many children. Those would make every row one large cluster. So the
families that are known but for such causes are *condensed* first. That is exact where their children are
measurements, and otherwise Laplace's approximation.
"""

import math
from typing import Any, NamedTuple, cast

import numpy as np

from ..._table.basis import Evidence, ModelColumn
from ..nodes.family import AtRows, Family
from ..nodes.grouped import GroupedNode
from ..nodes.node import LinkNode, MeasurementNode, Node
from .integration import LAST_STEP, LONGEST_STEPS
from .relevance import Part


class CausePosterior(NamedTuple):
    """The causes are `means + roots @ z`, for a standard normal z."""

    means: np.ndarray  # row x cause
    roots: np.ndarray  # row x cause x cause, lower triangular
    log_likelihoods: np.ndarray  # row: the integral of the families' densities

    @classmethod
    def of(cls, nodes: list[Node], causes: list[int], values: list[np.ndarray], used: np.ndarray) -> "CausePosterior":
        """Each node has one of the causes in its family. `used` is variable x row, and marks where a node counts."""
        n_rows = used.shape[1]
        means = np.zeros((len(causes), n_rows))
        at_means = list(values)
        for cause, own in zip(causes, means, strict=True):
            at_means[cause] = own  # a view, which follows the steps

        of_gaussians = _Expansion(causes, at_means, used, np.arange(n_rows))
        links = [node for node in nodes if isinstance(node, LinkNode)]
        of_gaussians.add([node for node in nodes if not isinstance(node, LinkNode)])
        precisions = np.empty((n_rows, len(causes), len(causes)))
        rows = np.arange(n_rows)
        for longest in LONGEST_STEPS if links else [np.inf]:
            expansion = _Expansion(causes, at_means, used, rows)
            expansion.add(links)
            of_rows = of_gaussians.information[..., rows]
            gradient = expansion.gradient + of_gaussians.gradient[:, rows] - (of_rows * means[:, rows]).sum(axis=1)
            precisions[rows] = (expansion.information + of_rows).T
            steps = np.linalg.solve(precisions[rows], gradient.T[..., None])[..., 0].T
            lengths = np.abs(steps).max(axis=0)
            means[:, rows] += steps / np.maximum(1, lengths / longest)
            rows = rows[lengths > LAST_STEP]
            if not len(rows):
                break

        roots = np.linalg.cholesky(np.linalg.inv(precisions))
        heights = sum(np.where(used[node.family.child], node.log_density(at_means), 0) for node in nodes)
        return cls(means.T, roots, heights - _log_peaks(roots))

    def around_means(
        self, nodes: list[Node], causes: list[int], values: list[np.ndarray], used: np.ndarray
    ) -> "CausePosterior":
        """One step from the modes towards the means and variances, as in a variational Gaussian approximation.

        The two differ where all of a row's grades are extreme, since its causes could then be far greater still.
        """
        if not any(isinstance(node, LinkNode) for node in nodes):
            return self
        at_modes = list(values)
        for cause, own in zip(causes, self.means.T, strict=True):
            at_modes[cause] = own
        expansion = _Expansion(causes, at_modes, used, np.arange(used.shape[1]))
        expansion.add(nodes, (self.roots @ self.roots.transpose(0, 2, 1)).T)
        covariances = np.linalg.inv(expansion.information.T)
        steps = np.einsum("rcd,dr->rc", covariances, expansion.gradient)
        return self._replace(means=self.means + steps, roots=np.linalg.cholesky(covariances))

    def at(self, normals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From z as cause x row: the causes in that shape, and each row's log-density there."""
        causes = self.means.T + np.einsum("rcz,zr->cr", self.roots, normals)
        return causes, _log_peaks(self.roots) - np.square(normals).sum(axis=0) / 2


def _log_peaks(roots: np.ndarray) -> np.ndarray:
    """Row: of a normal density."""
    return -np.log(np.diagonal(roots, axis1=1, axis2=2) * math.sqrt(2 * math.pi)).sum(axis=1)


class _Expansion:
    """The gradient in the causes of some nodes' log-densities, and minus its Hessian. Rows are the last axis."""

    def __init__(self, causes: list[int], values: list[np.ndarray], used: np.ndarray, rows: np.ndarray) -> None:
        self._places = {cause: place for place, cause in enumerate(causes)}
        self._values = AtRows(values, rows)
        self._used = used[:, rows]
        self.gradient = np.zeros((len(causes), len(rows)))
        self.information = np.zeros((len(causes), len(causes), len(rows)))

    def add(self, nodes: list[Any], covariances: np.ndarray | None = None) -> None:
        """With the causes' covariances, a link counts by its mean over one deviation of its predictor either way."""
        for node in nodes:
            causes = [member for member in node.family.members if member in self._places]
            if isinstance(node, LinkNode):
                self._add_link(node, causes, covariances)
            else:
                self._add_gaussian(node, causes)

    def _add_link(self, node: LinkNode, causes: list[int], covariances: np.ndarray | None) -> None:
        is_used = self._used[node.family.child]
        slopes = np.array([node.slopes(cause) for cause in causes])  # cause x predictor
        places = [self._places[cause] for cause in causes]
        if covariances is None:
            gradient, information = node.derivatives(self._values)
        else:
            values = {member: self._values[member][:, None] for member in node.family.members}
            for cause, offsets in zip(causes, _one_deviation(slopes, covariances[np.ix_(places, places)]), strict=True):
                values[cause] = values[cause] + np.outer(offsets, [-1, 1])
            gradient, information = (own.mean(axis=1) for own in node.derivatives(values))
        self.gradient[places] += is_used * (slopes @ gradient.T)
        self.information[np.ix_(places, places)] += is_used * np.einsum("cp,dq,rpq->cdr", slopes, slopes, information)

    def _add_gaussian(self, node: MeasurementNode, causes: list[int]) -> None:
        child = node.family.child
        mean, deviation = node.moments(self._values)
        unit = self._used[child] / deviation
        slopes = np.array([unit * (-1 if cause == child else node.slope(self._values, cause)) for cause in causes])
        places = [self._places[cause] for cause in causes]
        self.gradient[places] += slopes * (self._values[child] - mean) / deviation
        self.information[np.ix_(places, places)] += slopes[:, None] * slopes


def _one_deviation(slopes: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """Cause x row: their expected change when a link's predictors move by one deviation, in their main direction."""
    direction = np.linalg.svd(slopes)[0][:, 0]
    with_direction = np.einsum("cdr,d->cr", covariances, direction)
    return with_direction / np.sqrt(direction @ with_direction)


class Condensed(NamedTuple):
    """A network in which the causes have a distribution of their own in each row, given what was condensed."""

    nodes: list[Node]  # parents first
    evidence: Evidence  # with one more variable, which numbers the rows
    is_condensed: np.ndarray  # variable x row: its family has been taken in, and must not count again
    log_likelihoods: np.ndarray  # row: of those families

    @classmethod
    def of(cls, nodes: list[Node], evidence: Evidence, target: int | None) -> "Condensed":
        """For rows that `can_condense`."""
        causes = open_causes(nodes, evidence)
        touched = [node for node in nodes if not set(causes).isdisjoint(node.family.members)]
        is_condensed = np.zeros_like(evidence.known)
        for node in touched:
            is_condensed[node.family.child] = _knows_columns(node.family, causes, evidence)
        causes = _most_needed_first(causes, nodes, evidence, is_condensed, target)
        known = touched, causes, evidence.values, is_condensed
        posterior = CausePosterior.of(*known).around_means(*known)

        n_variables, n_rows = evidence.known.shape
        columns = {node.family.child: node.family.column for node in nodes}
        by_row = _nodes_by_row(posterior, {cause: columns[cause] for cause in causes}, row_number=n_variables)
        is_condensed[causes] = False
        return cls(
            [*by_row, *(node for node in nodes if node.family.child not in causes)],
            Evidence([*evidence.values, np.arange(n_rows)], np.vstack([evidence.known, np.ones(n_rows, bool)])),
            np.vstack([is_condensed, np.zeros(n_rows, bool)]),
            posterior.log_likelihoods,
        )


def open_causes(nodes: list[Node], evidence: Evidence) -> list[int]:
    """The hidden measurements that no row gives."""
    families = [node.family for node in nodes if node.family.column.is_hidden and node.family.column.is_measurement]
    return [family.child for family in families if not evidence.known[family.child].any()]


def can_condense(nodes: list[Node], evidence: Evidence) -> np.ndarray:
    """Row: it has open causes, and knows every column that is a parent of one."""
    causes = open_causes(nodes, evidence)
    knows = [_knows_columns(node.family, causes, evidence) for node in nodes if node.family.child in causes]
    return np.all(knows, axis=0) if causes else np.zeros(evidence.known.shape[1], bool)


def _knows_columns(family: Family, causes: list[int], evidence: Evidence) -> np.ndarray:
    return evidence.known[[member for member in family.members if member not in causes]].all(axis=0)


def _most_needed_first(
    causes: list[int], nodes: list[Node], evidence: Evidence, is_condensed: np.ndarray, target: int | None
) -> list[int]:
    """Each will depend on the earlier ones, so a row's question need not involve any after the last that it needs."""
    known_or_asked = evidence.known.copy()
    if target is not None:
        known_or_asked[target] = True
    families = [node.family for node in nodes]
    n_rows_used = Part.for_likelihood(families, known_or_asked, is_condensed).used.sum(axis=1)

    def need(cause: int) -> tuple[bool, int]:
        return cause == target, sum(n_rows_used[family.child] for family in families if cause in family.parents)

    return sorted(causes, key=need, reverse=True)


def _nodes_by_row(posterior: CausePosterior, causes: dict[int, ModelColumn], row_number: int) -> list[Node]:
    """Each cause as a regression on the earlier ones, in which every row is a group."""
    parents = {row_number: ModelColumn(None, "category", cast(tuple, range(len(posterior.means))))}
    to_normals = np.linalg.inv(posterior.roots)
    nodes: list[Node] = []
    for place, (cause, column) in enumerate(causes.items()):
        deviations = posterior.roots[:, place, place]
        slopes = -deviations[:, None] * to_normals[:, place, :place]
        intercepts = posterior.means[:, place] - (slopes * posterior.means[:, :place]).sum(axis=1)
        nodes.append(
            GroupedNode(Family(cause, column, dict(parents)), np.column_stack([intercepts, slopes]), deviations)
        )
        parents[cause] = column
    return nodes
