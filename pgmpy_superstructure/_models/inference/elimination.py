"""Exact inference over categories by variable elimination, for many rows at once.

Rows are the last axis of every factor. Its other axes follow the order of elimination, so none is ever transposed.
"""

import functools
import math
from itertools import combinations

import networkx as nx
import numpy as np
from networkx.algorithms import approximation

from ..._data.schema import Evidence
from ..nodes import Node

_MOST_FOR_MIN_FILL = 150  # variables; the better heuristic is cubic
_CELLS_AT_ONCE = 2**18  # of the largest table, over all rows of a chunk


class Elimination:
    """Sums the product of the nodes' distributions over the categories that some row does not know."""

    def __init__(self, nodes: list[Node], known: np.ndarray, target: int | None) -> None:
        self._nodes, self._target, graph = nodes, target, nx.Graph()
        is_open = ~known.all(axis=1)
        self._sizes = {v: size for node in nodes for v, size in _members(node) if size and is_open[v]}
        graph.add_nodes_from(self._sizes)
        for node in nodes:
            graph.add_edges_from(combinations([v for v in node.family.members if v in self._sizes], 2))
        decompose = (
            approximation.treewidth_min_fill_in
            if len(graph) <= _MOST_FOR_MIN_FILL
            else approximation.treewidth_min_degree
        )
        tree = decompose(graph)[1]
        root = next(bag for bag in tree if target is None or target in bag)
        from_root = [
            v for bag in nx.dfs_preorder_nodes(tree, root) for v in sorted(bag, key=lambda v: (v != target, v))
        ]
        self._order = list(dict.fromkeys(from_root))[::-1]
        self._rank = {v: rank for rank, v in enumerate(self._order)}
        self.cells = max(math.prod(self._sizes[v] for v in bag) for bag in tree)
        """Of the largest table, for each row."""

    def run(self, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
        """Row x state: the target's probabilities. And each row's log-likelihood under these nodes."""
        n_rows, step = evidence.known.shape[1], max(1, _CELLS_AT_ONCE // self.cells)
        with np.errstate(divide="ignore", invalid="ignore"):  # impossible evidence ends as minus infinity
            parts = [
                self._run(evidence.at(np.arange(first, min(n_rows, first + step)))) for first in range(0, n_rows, step)
            ]
        return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])

    def _run(self, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
        log_total, buckets = np.zeros(evidence.known.shape[1]), [list[tuple]() for _ in self._order]

        def put(variables: list[int], factor: np.ndarray) -> None:
            """Scaled to at most 1, so that a product of many cannot underflow."""
            top = factor.reshape(-1, factor.shape[-1]).max(axis=0)
            log_total[:] += np.log(top)
            if variables:
                buckets[self._rank[variables[0]]].append((variables, factor / np.where(top > 0, top, 1)))

        for node in self._nodes:
            variables, logs = self._log_factor(node, evidence)
            top = logs.reshape(-1, logs.shape[-1]).max(axis=0)
            log_total += top
            put(variables, np.exp(logs - np.where(np.isfinite(top), top, 0)))
        for v, bucket in zip(self._order, buckets, strict=True):
            if evidence.known[v].any():
                fits = (np.arange(self._sizes[v])[:, None] == evidence.values[v]) | ~evidence.known[v]
                bucket.append(([v], fits))
            variables = sorted({u for its, _ in bucket for u in its}, key=self._rank.__getitem__)
            shaped = [it.reshape([self._sizes[u] if u in its else 1 for u in variables] + [-1]) for its, it in bucket]
            product = functools.reduce(np.multiply, sorted(shaped, key=np.size))
            put(variables[1:], product.sum(axis=0))
            if v == self._target:
                return np.broadcast_to(product / product.sum(axis=0), (len(product), len(log_total))).T, log_total
        return np.empty((len(log_total), 0)), log_total

    def _log_factor(self, node: Node, evidence: Evidence) -> tuple[list[int], np.ndarray]:
        """Where a measurement of the family is unknown, the node has no bearing on the answer, and is uniform."""
        variables = sorted((v for v in node.family.members if v in self._sizes), key=self._rank.__getitem__)
        values = {v: evidence.values[v] for v in node.family.members}
        for axis, v in enumerate(variables):
            values[v] = np.arange(self._sizes[v]).reshape([-1] + [1] * (len(variables) - axis))
        logs = node.log_density(values)
        if measurements := [v for v, size in _members(node) if not size]:
            logs = np.where(evidence.known[measurements].all(axis=0), logs, -math.log(node.family.n_states or 1))
        return variables, logs


def _members(node: Node) -> zip:
    return zip(node.family.members, (*node.family.sizes, node.family.n_states), strict=True)
