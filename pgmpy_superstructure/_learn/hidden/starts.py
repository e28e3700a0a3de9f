"""Where a hidden cause may lie: the traces that one leaves in a graph without it, and in the partial correlations."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import networkx as nx
import numpy as np

from ..._table.causes import FEWEST_CHILDREN

_NEIGHBOURHOOD = 16  # variables, among which one trace is sought; with 12, causes behind ten columns were missed
_SEEDING_NEIGHBOURS = 6  # the closest, whose pairs each seed a trace
_LEAST_SEEDING_Z = 2.5
_CAP = 9.0  # on a pair's squared z. More counts as an arc, which costs the same however strong it is
_ROBUST_SCALE = 6.0  # of a squared z that a trace leaves unexplained; a pair with this much has a quarter of the weight
_ROBUST_STEPS = 6
_SAME_TRACE = 0.8  # the cosine of two traces
_RIDGE = 1e-6


def dense_sets(graph: nx.Graph) -> list[frozenset[int]]:
    """Near-cliques (Elidan et al. 2000), densest first. Each grows from a triangle, and none is mostly in another."""
    grown = {_grown(graph, {one, other}) for one, other in graph.edges if set(graph[one]) & set(graph[other])}

    def n_spare_edges(members: frozenset[int]) -> int:
        return sum(len(members.intersection(graph[member])) for member in members) // 2 - len(members)

    chosen: list[frozenset[int]] = []
    for members in sorted(grown, key=lambda members: (-n_spare_edges(members), sorted(members))):
        if all(2 * len(members & other) <= len(members) for other in chosen):
            chosen.append(members)
    return chosen


def _grown(graph: nx.Graph, members: set[int]) -> frozenset[int]:
    """By one node at a time, which must be joined to most of the members."""
    n_links = Counter(neighbour for member in members for neighbour in graph[member])
    while joining := [node for node, count in n_links.items() if 2 * count > len(members) and node not in members]:
        best = max(joining, key=lambda node: (n_links[node], len(graph[node]), -node))
        members.add(best)
        n_links.update(iter(graph[best]))
    return frozenset(members)


class Trace(NamedTuple):
    """A cause would be this sum of some variables, plus noise of variance 1."""

    members: np.ndarray
    weights: np.ndarray


def traces(roots: np.ndarray, n_terms: int, n_rows: float) -> Iterator[Trace]:
    """Clearest first. `roots` is variable x root, of the terms and then of the causes that were found.

    A hidden cause takes a matrix of rank one from the precision matrix (Chandrasekaran et al. 2012), while an arc
    changes only a few entries. So such a matrix is fitted around each term, in a way that passes over those entries.
    """
    precision = np.linalg.inv(roots @ roots.T + _RIDGE * np.eye(len(roots)))
    scales = np.sqrt(np.diag(precision))
    z_values = -precision / np.outer(scales, scales) * np.sqrt(n_rows)  # of the partial correlations
    np.fill_diagonal(z_values, np.inf)
    neighbourhoods = np.argsort(-np.abs(z_values[:n_terms]), axis=1, kind="stable")[:, :_NEIGHBOURHOOD]
    np.fill_diagonal(z_values, 0)
    blocks = z_values[neighbourhoods[:, :, None], neighbourhoods[:, None, :]]

    pivots, vectors = _seeds(blocks)
    vectors, gains = _fitted(blocks[pivots], vectors)
    directions: list[np.ndarray] = []
    for seed in np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]:
        is_member = vectors[seed] != 0
        members, own = neighbourhoods[pivots[seed], is_member], vectors[seed, is_member]
        direction = np.bincount(members, own / np.linalg.norm(own), len(roots))
        if len(members) >= FEWEST_CHILDREN and all(abs(direction @ other) < _SAME_TRACE for other in directions):
            directions.append(direction)
            yield Trace(members, own * scales[members] / n_rows**0.25)


def _seeds(blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each seed's block, and a vector whose products fit one triangle at the block's first variable exactly."""
    seconds, thirds = np.add(np.triu_indices(min(blocks.shape[1] - 1, _SEEDING_NEIGHBOURS), 1), 1)
    sides = np.array([blocks[:, 0, seconds], blocks[:, 0, thirds], blocks[:, seconds, thirds]])
    pivots, pairs = np.nonzero((sides.prod(axis=0) > 0) & (np.abs(sides).min(axis=0) > _LEAST_SEEDING_Z))
    to_second, to_third, between = sides[:, pivots, pairs]
    of_first = np.sqrt(to_second * to_third / between)
    corners = np.array([np.zeros_like(pairs), seconds[pairs], thirds[pairs]])  # corner x seed
    of_corners = np.array([of_first, to_second / of_first, to_third / of_first])
    vectors = np.median(blocks[pivots, corners] / of_corners[..., None], axis=0)
    vectors[np.arange(len(pivots)), corners] = of_corners
    return pivots, vectors


def _fitted(blocks: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The vectors, with 0 for each variable that adds too little, and what each vector gains."""
    is_pair = 1 - np.eye(blocks.shape[1])

    def squared_misfits() -> np.ndarray:
        return np.square(blocks - vectors[:, :, None] * vectors[:, None, :])

    def gains_by_variable() -> np.ndarray:
        return ((np.square(blocks).clip(max=_CAP) - squared_misfits().clip(max=_CAP)) * is_pair).sum(axis=2)

    for _ in range(_ROBUST_STEPS):
        weights = is_pair / np.square(1 + squared_misfits() / _ROBUST_SCALE)
        products = np.einsum("sij,sj->si", weights * blocks, vectors)
        vectors = (vectors + products / (np.einsum("sij,sj->si", weights, np.square(vectors)) + _RIDGE)) / 2
    for _ in range(2):  # one variable's going lowers the gains of the others
        vectors = vectors * (gains_by_variable() > _CAP / 2)
    return vectors, gains_by_variable().sum(axis=1) / 2 - _CAP * np.count_nonzero(vectors, axis=1)
