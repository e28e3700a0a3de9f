"""Exact inference over categories by variable elimination, for many rows at once.

Factors hold logarithms, since a product of hundreds of probabilities underflows. Rows are their last axis. The other
axes follow the order of elimination, so none is ever transposed.
"""

import functools
import math
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import networkx as nx
import numpy as np
from networkx.algorithms import approximation

from ..._core.constants import NONE
from ..._table.basis import Evidence
from ..nodes.node import Node
from .outcomes import Answers, Query
from .relevance import Part

_MOST_FOR_MIN_FILL = 150  # variables; the better heuristic is cubic
_CELLS_AT_ONCE = 2**18  # of the largest table, over all rows of a chunk
_NEGLIGIBLE_LOG = -60.0  # such a term adds nothing to a sum of at least 1, and NumPy is slow to exponentiate less


class _Table(NamedTuple):
    variables: list[int]
    cells: np.ndarray  # an axis for each variable, then the rows

    def spread_over(self, variables: list[int]) -> np.ndarray:
        """With an axis of length 1 for each of these variables that it lacks."""
        return np.expand_dims(self.cells, tuple(axis for axis, v in enumerate(variables) if v not in self.variables))

    def summed_to(self, variables: list[int]) -> "_Table":
        others = tuple(axis for axis, v in enumerate(self.variables) if v not in variables)
        return _Table(variables, self.cells.sum(axis=others))


class Elimination:
    """Sums the product of the factors of a part of the network, whose hidden cells are all categories."""

    def __init__(self, nodes: list[Node], part: Part, question: Query) -> None:
        is_used = part.used.any(axis=1)
        is_hidden = part.hidden.any(axis=1)
        self._nodes = [node for node in nodes if is_used[node.family.child]]
        self._part = part
        self._question = question
        self._sizes = {node.family.child: node.family.n_states for node in self._nodes if is_hidden[node.family.child]}
        tree = self._junction_tree()
        target = question.target
        root = next(bag for bag in tree if target is None or target in bag)
        bags = nx.dfs_preorder_nodes(tree, root)
        from_root = [v for bag in bags for v in sorted(bag, key=lambda v: (v != target, v))]
        self._order = list(dict.fromkeys(from_root))[::-1]  # the target is last
        self._rank = {v: rank for rank, v in enumerate(self._order)}
        self.cells = max(math.prod(self._sizes[v] for v in bag) for bag in tree)
        """Of the largest table, for each row."""

    def _junction_tree(self) -> nx.Graph:
        graph = nx.empty_graph(self._sizes)
        for node in self._nodes:
            graph.add_edges_from(combinations([v for v in node.family.members if v in self._sizes], 2))
        if len(graph) <= _MOST_FOR_MIN_FILL:
            return approximation.treewidth_min_fill_in(graph)[1]
        return approximation.treewidth_min_degree(graph)[1]

    def run(self, evidence: Evidence) -> Answers:
        n_rows = evidence.known.shape[1]
        answers = Answers.empty(n_rows, self._question)
        for rows in self._chunks(n_rows):
            with np.errstate(divide="ignore", invalid="ignore"):  # impossible evidence ends as minus infinity
                answers.include(rows, self._run(evidence.at(rows), self._part.at(rows)))
        return answers

    def likeliest(self, evidence: Evidence) -> dict[int, np.ndarray]:
        """By variable, for each row: its state in the likeliest combination of hidden cells; NONE if not hidden."""
        n_rows = evidence.known.shape[1]
        states = {v: np.full(n_rows, NONE) for v in self._order}
        for rows in self._chunks(n_rows):
            part = self._part.at(rows)
            for v, found in self._maximise(evidence.at(rows), part).items():
                states[v][rows] = np.where(part.hidden[v], found, NONE)
        return states

    def _chunks(self, n_rows: int) -> Iterator[np.ndarray]:
        chunk_size = max(1, _CELLS_AT_ONCE // self.cells)
        for first in range(0, n_rows, chunk_size):
            yield np.arange(first, min(n_rows, first + chunk_size))

    def _buckets(self, evidence: Evidence, part: Part) -> dict[int, list[_Table]]:
        """In the order of elimination. A factor lies in the bucket of the first of its variables."""
        buckets: dict[int, list[_Table]] = {v: [] for v in self._order}
        for v, bucket in buckets.items():
            if not part.hidden[v].all():  # in the other rows it keeps its value
                is_possible = part.hidden[v] | (np.arange(self._sizes[v])[:, None] == evidence.values[v])
                bucket.append(_Table([v], np.where(is_possible, 0.0, -np.inf)))
        for node in self._nodes:
            variables, values = self._grid(node, evidence)
            logs = np.where(part.used[node.family.child], node.log_density(values), 0.0)
            buckets[variables[0]].append(_Table(variables, logs))
        return buckets

    def _maximise(self, evidence: Evidence, part: Part) -> dict[int, np.ndarray]:
        """Eliminate by the greatest term in place of the sum, and then trace the choices back."""
        buckets = self._buckets(evidence, part)
        best_states = {}  # of each variable, given the others in its bucket
        for v, bucket in buckets.items():
            product = self._product(bucket)
            others = product.variables[1:]
            best_states[v] = _Table(others, product.cells.argmax(axis=0).astype(np.uint16))
            if others:
                buckets[others[0]].append(_Table(others, product.cells.max(axis=0)))
        rows = np.arange(evidence.known.shape[1])
        states: dict[int, np.ndarray] = {}
        for v, best in reversed(best_states.items()):
            states[v] = best.cells[*(states[other] for other in best.variables), rows].astype(np.intp)
        return states

    def _run(self, evidence: Evidence, part: Part) -> Answers:
        answers = Answers.empty(evidence.known.shape[1], self._question)
        buckets = self._buckets(evidence, part)
        conditionals = {}  # of each variable, given the others in its bucket
        for v, bucket in buckets.items():
            product = self._product(bucket)
            message, shares = _log_sum_and_shares(product.cells)
            if self._question.unseen:
                conditionals[v] = _Table(product.variables, shares)
            if len(product.variables) > 1:
                buckets[product.variables[1]].append(_Table(product.variables[1:], message))
            else:
                answers.log_likelihoods[:] += message
            if v == self._question.target:
                answers.summaries[:] = np.exp(product.cells - message).T
        answers.unseen.update(self._unseen_shares(conditionals, evidence, part))
        return answers

    def _grid(self, node: Node, evidence: Evidence) -> tuple[list[int], dict[int, np.ndarray]]:
        """The family's hidden variables, and its values with an axis for each of them."""
        variables = sorted((v for v in node.family.members if v in self._sizes), key=self._rank.__getitem__)
        values = {v: evidence.values[v] for v in node.family.members}
        for axis, v in enumerate(variables):
            values[v] = np.arange(self._sizes[v]).reshape([-1] + [1] * (len(variables) - axis))
        return variables, values

    def _product(self, bucket: list[_Table]) -> _Table:
        variables = sorted({v for table in bucket for v in table.variables}, key=self._rank.__getitem__)
        terms = sorted((table.spread_over(variables) for table in bucket), key=np.size)
        return _Table(variables, functools.reduce(np.add, terms))

    def _unseen_shares(self, conditionals: dict[int, _Table], evidence: Evidence, part: Part) -> dict[int, np.ndarray]:
        """For the variables that the question watches: the probability in each row that the parents are unseen."""
        watched: dict[int, dict[int, _Table]] = {}  # by the variable of the factor's bucket, and then by the child
        for node in self._nodes:
            child = node.family.child
            if child in self._question.unseen:
                variables, values = self._grid(node, evidence)
                is_unseen = self._question.unseen[child][node.family.groups(values)] & part.used[child]
                shape = [*(self._sizes[v] for v in variables), evidence.known.shape[1]]
                watched.setdefault(variables[0], {})[child] = _Table(variables, np.broadcast_to(is_unseen, shape))
        shares = {}
        posteriors: dict[int, _Table] = {}
        for v, flags in watched.items():
            for child, is_unseen in flags.items():
                posterior = _posterior(v, conditionals, posteriors).summed_to(is_unseen.variables)
                shares[child] = _Table(is_unseen.variables, posterior.cells * is_unseen.cells).summed_to([]).cells
        return shares


def _posterior(variable: int, conditionals: dict[int, _Table], found: dict[int, _Table]) -> _Table:
    """The joint probabilities of a bucket's variables: its own given the rest, times the rest's from the bucket that
    took its message. `found` keeps those that were worked out."""
    waiting = []
    while variable not in found:
        conditional = conditionals[variable]
        if len(conditional.variables) == 1:
            found[variable] = conditional
        else:
            waiting.append(conditional)
            variable = conditional.variables[1]
    for conditional in reversed(waiting):
        rest = found[variable].summed_to(conditional.variables[1:])
        variable = conditional.variables[0]
        found[variable] = _Table(conditional.variables, conditional.cells * rest.cells)
    return found[variable]


def _log_sum_and_shares(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Over the first axis. SciPy's `logsumexp` and `softmax` take several times as long."""
    largest = logs.max(axis=0)
    shares = logs - largest
    np.fmax(shares, _NEGLIGIBLE_LOG, out=shares)  # also replaces the NaN where every term is impossible
    np.exp(shares, out=shares)
    totals = shares.sum(axis=0)
    shares /= totals
    return largest + np.log(totals), shares
