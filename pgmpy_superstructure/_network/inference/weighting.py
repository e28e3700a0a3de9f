"""Importance sampling, for clusters with no closed form.

All rows share their random numbers, so that a row's answer does not depend on the others.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import cast

import numpy as np
from scipy import special

from ..._core.constants import NONE
from ..._table.basis import Evidence
from ..nodes.node import CategoryNode, MeasurementNode, Node
from .cases import Cases, normalised
from .clusters import Clusters
from .conditionals import Children, drawn_states, gaussian_moments, state_probabilities
from .integration import Network, Posterior, integrate, link_factors, link_log_density, modes
from .intervals import Window
from .outcomes import Answers, Outcomes, Query
from .relevance import alike

_EVEN_SHARE = 0.1  # of the draws go to all configurations alike, so that a rare state does not get probability 0
_CELLS_AT_ONCE = 2**22
_GOOD_SHARE = 0.2  # of the draws; a smaller effective size is worth the slower sampler
_MOST_INTEGRATED_CELLS = 2**28  # over all draws of a row: some seconds
_MOST_KEPT_STREAMS = 32  # each of under a megabyte
_FOR_VARIABLES, _FOR_SLOTS = range(2)  # streams of random numbers


# The questions about one column after another use the same streams, so these are kept. No caller may change one.
@lru_cache(maxsize=_MOST_KEPT_STREAMS)
def _stratified(seed: tuple[int, ...], n_draws: int) -> np.ndarray:
    """Uniform numbers in a random order, one from each of as many equal strata."""
    rng = np.random.default_rng(seed)
    return ((rng.permutation(n_draws) + rng.random(n_draws)) / n_draws).clip(1e-12, 1 - 1e-12)


@lru_cache(maxsize=_MOST_KEPT_STREAMS)
def _stratified_normals(seed: tuple[int, ...], n_draws: int) -> np.ndarray:
    return special.ndtri(_stratified(seed, n_draws))


def sample_configurations(network: Network, cases: Cases, question: Query) -> Outcomes:
    """For enumerated cases with link factors. Each gets draws in proportion to its approximate weight."""
    posterior = integrate(network, cases)
    centres, heights = modes(network, cases, posterior)
    approximate = normalised(posterior.log_weights + heights, cases.counts)[0]
    shares = (1 - _EVEN_SHARE) * approximate + _EVEN_SHARE / np.repeat(cases.counts, cases.counts)

    grid = (np.arange(question.n_draws) + np.random.default_rng(question.seed).random()) / question.n_draws
    picks = np.empty((len(cases.counts), question.n_draws), np.intp)
    for cluster, stop in enumerate(np.cumsum(cases.counts)):
        first = stop - cases.counts[cluster]
        totals = np.cumsum(shares[first:stop])
        picks[cluster] = first + np.searchsorted(totals, grid * totals[-1])

    needed = {question.target, *question.unseen, *(factor.child for _, factor in link_factors(network, cases))}
    draws = cases._replace(factors=[factor for factor in cases.factors if factor.child in needed]).picked(picks)
    copied = picks.ravel()
    drawn = _draw_around(network, draws, posterior.at(copied), centres[copied], [question.seed])
    log_weights = drawn.log_weights - np.log(shares[copied] * question.n_draws)
    return Outcomes.of(network, draws, drawn._replace(log_weights=log_weights), question)


def sampled_log_weights(network: Network, cases: Cases, n_draws: int, seed: int) -> np.ndarray:
    """Case: the integral of its factors, link factors included, from so many draws of its own."""
    posterior = integrate(network, cases)
    centres = modes(network, cases, posterior)[0]
    copied = np.repeat(np.arange(cases.size), n_draws)
    draws = cases.picked(copied.reshape(cases.size, n_draws))
    drawn = _draw_around(network, draws, posterior.at(copied), centres[copied], [seed])
    return normalised(drawn.log_weights, draws.counts)[1] - math.log(n_draws)


def _draw_around(
    network: Network, draws: Cases, posterior: Posterior, centres: np.ndarray, seed: list[int]
) -> Posterior:
    """One value of the open measurements for each case, around its mode and weighted by the link factors."""
    by_slot = [_stratified_normals((*seed, _FOR_SLOTS, slot), int(draws.counts[0])) for slot in range(draws.n_slots)]
    offsets = np.tile(np.column_stack(by_slot), (len(draws.counts), 1))
    normals = centres + offsets
    points = posterior.points(normals[:, None])
    log_ratios = -np.einsum("cs,cs->c", centres, normals + offsets) / 2
    log_weights = posterior.log_weights + log_ratios + link_log_density(network, draws, points)[:, 0]
    return Posterior(log_weights, points[:, 0], np.empty((draws.size, draws.n_slots, 0)))


def sample_clusters(
    nodes: list[Node], evidence: Evidence, clusters: Clusters, chosen: np.ndarray, question: Query
) -> Iterator[tuple[np.ndarray, Answers]]:
    """For clusters with a curve, or too large to enumerate. Yields some rows at a time, and their clusters' answers."""
    rows = clusters.rows[chosen]
    hidden = clusters.of_cells[:, rows] == chosen  # variable x chosen cluster
    used = clusters.of_nodes[:, rows] == chosen
    for group in alike(np.vstack([hidden, used])):
        own_nodes = [node for node in nodes if used[node.family.child, group[0]]]
        own_hidden = set(np.flatnonzero(hidden[:, group[0]]).tolist())
        quick = _Sampler(own_nodes, own_hidden, set(), question)
        slow = _Sampler(own_nodes, own_hidden, _integrable(own_nodes, own_hidden), question)
        can_integrate = slow.integrated and slow.cells_a_draw * question.n_draws <= _MOST_INTEGRATED_CELLS
        for row in rows[group][:, None]:
            outcomes = quick.run(evidence.at(row))
            if can_integrate and outcomes.effective_draws()[0] < _GOOD_SHARE * question.n_draws:
                outcomes = max(outcomes, slow.run(evidence.at(row)), key=lambda tried: tried.effective_draws()[0])
            yield row, outcomes.answers(question, is_sampled=True)


def _integrable(nodes: list[Node], hidden: set[int]) -> set[int]:
    """The hidden measurements that have no curved effect, and that no other cell needs in order to be drawn."""
    drawn = set()
    for node in reversed(nodes):
        child = node.family.child
        drawn.update(hidden.intersection(node.family.curved))
        if child in hidden and (node.family.column.is_discrete or child in drawn):
            drawn.update(hidden.intersection(node.family.members))
    return hidden - drawn


class _Sampler:
    """Likelihood weighting for one row. Each variable is drawn given its parents, and given the known children whose
    other parents have values by then. The `integrated` measurements are not drawn."""

    def __init__(self, nodes: list[Node], hidden: set[int], integrated: set[int], question: Query) -> None:
        self._nodes = nodes
        self._network = {node.family.child: node for node in nodes}
        self._question = question
        self._windows = {node.family.parents[0]: node for node in nodes if isinstance(node, Window)}
        self.integrated = integrated
        self.cells_a_draw = len(nodes) * (len(integrated) + 1)
        drawn = [child for child in self._network if child in hidden - integrated]
        self._children: dict[int, Children] = {variable: [] for variable in drawn}  # in the order of drawing
        turn = {variable: number for number, variable in enumerate(drawn)}
        for node in nodes:
            parents = hidden.intersection(node.family.parents)
            if node.family.child not in hidden and parents.isdisjoint(integrated):
                self._children[max(parents, key=turn.__getitem__)].append((node, True))

    def run(self, evidence: Evidence) -> Outcomes:
        n_draws = self._question.n_draws
        of_cells = np.full(evidence.known.shape, NONE)
        of_cells[list(self.integrated)] = 0
        of_nodes = np.full(evidence.known.shape, NONE)
        of_nodes[list(self._network)] = 0
        cluster = Clusters(self._nodes, of_cells, of_nodes)
        blocks = np.array_split(np.arange(n_draws), math.ceil(n_draws * self.cells_a_draw / _CELLS_AT_ONCE))
        parts = [self._block(evidence, cluster, number, len(block)) for number, block in enumerate(blocks)]
        return Outcomes(
            np.array([n_draws]),
            np.concatenate([part.log_weights for part in parts]) - math.log(n_draws),
            np.concatenate([part.centres for part in parts]),
            np.concatenate([part.deviations for part in parts]),
            {child: np.concatenate([part.is_unseen[child] for part in parts]) for child in parts[0].is_unseen},
        )

    def _block(self, evidence: Evidence, cluster: Clusters, number: int, n_draws: int) -> Outcomes:
        seed = [self._question.seed, number]
        values, log_proposal = self._propose(evidence, seed, n_draws)

        def filling(variable: int, rows: np.ndarray, numbers: np.ndarray) -> np.ndarray:
            return np.broadcast_to(values[variable], n_draws)

        draws = Cases.of(self._nodes, cluster, np.array([0]), np.array([n_draws]), filling, len(self.integrated))
        posterior = integrate(self._network, draws)
        if link_factors(self._network, draws):
            centres = modes(self._network, draws, posterior)[0]
            posterior = _draw_around(self._network, draws, posterior, centres, seed)
        posterior = posterior._replace(log_weights=posterior.log_weights - log_proposal)
        return Outcomes.of(self._network, draws, posterior, self._question)

    def _propose(self, evidence: Evidence, seed: list[int], n_draws: int) -> tuple[list[np.ndarray], np.ndarray]:
        """The row's values with the draws filled in, and the log of each draw's density."""
        values = list(evidence.values)
        log_proposal = np.zeros(n_draws)
        for variable, children in self._children.items():
            node = self._network[variable]
            stream = (*seed, _FOR_VARIABLES, variable)
            uniforms = _stratified(stream, n_draws)
            if variable in self._windows:
                moments = gaussian_moments(cast(MeasurementNode, node), children, values)
                values[variable], log_densities = self._windows[variable].draw(*moments, uniforms)
                log_proposal += log_densities
            elif isinstance(node, MeasurementNode):
                mean, deviation = gaussian_moments(node, children, values)
                normals = _stratified_normals(stream, n_draws)
                values[variable] = mean + deviation * normals
                log_proposal -= np.square(normals) / 2 + np.log(deviation * math.sqrt(2 * math.pi))
            else:
                if children:
                    probabilities = state_probabilities(node, children, values, (n_draws,))
                else:  # far quicker for the many steps of a curve
                    own = cast(CategoryNode, node).probabilities(values)
                    probabilities = np.broadcast_to(own, (n_draws, node.family.n_states)).T
                values[variable] = drawn_states(probabilities, uniforms)
                log_proposal += np.log(probabilities[values[variable], np.arange(n_draws)])
        return values, log_proposal
