"""From how often each edge was found, to a threshold and one acyclic network."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.base import DAG
from scipy import optimize

from .._core.messages import listed_arcs, warn
from .confidence import CLEAR_DIRECTION
from .equivalence import oriented

_ROWS_A_GROUP = 5  # on average, for each combination of parents; with fewer, a table is mostly guesswork

NumberedArc = tuple[int, int]


class Vote(NamedTuple):
    """An edge, pointing its more frequent way."""

    tail: int
    head: int
    strength: float
    direction: float

    def passes(self, threshold: float) -> bool:
        return self.strength > threshold or self.strength == 1

    @property
    def may_turn(self) -> bool:
        """Rather than be left out. Some replicate allowed the other way, so the constraints do."""
        return self.direction < CLEAR_DIRECTION or (self.strength == 1 and self.direction < 1)


class Tally:
    """How many equivalence classes hold each edge, and in which form. Variables are numbers.

    `n_states` has 0 for a measurement. Without it, no table is taken to be too large for the rows.
    """

    def __init__(self, names: list[Hashable], n_states: Sequence[int] | None = None, n_rows: int = 0) -> None:
        self._names = names
        self._n_states = [0] * len(names) if n_states is None else n_states
        self._n_rows = n_rows
        self._n_graphs = 0
        self._directed: Counter[NumberedArc] = Counter()
        self._undirected: Counter[NumberedArc] = Counter()  # under both orders of the pair
        self._parent_sets: dict[int, set[frozenset[int]]] = defaultdict(set)

    def add(self, directed: list[NumberedArc], undirected: list[NumberedArc]) -> None:
        """One replicate's arcs: those that its equivalence class shares, and the others."""
        self._n_graphs += 1
        self._directed.update(directed)
        self._undirected.update(undirected + [(v, u) for u, v in undirected])
        for child, parents in nx.DiGraph(directed + undirected).pred.items():
            self._parent_sets[child].add(frozenset(parents))

    def votes(self) -> list[Vote]:
        """Strongest first."""
        votes = []
        for u, v in sorted({(min(arc), max(arc)) for arc in self._directed + self._undirected}):
            tail, head = (u, v) if self._directed[u, v] >= self._directed[v, u] else (v, u)
            count = self._directed[u, v] + self._directed[v, u] + self._undirected[u, v]
            forwards = self._directed[tail, head] + self._undirected[u, v] / 2
            votes.append(Vote(tail, head, count / self._n_graphs, forwards / count))
        return sorted(votes, key=lambda vote: (-vote.strength, -vote.direction))

    def strengths(self) -> pd.DataFrame:
        rows = [(self._names[u], self._names[v], *shares) for u, v, *shares in self.votes()]
        table = pd.DataFrame(rows, columns=["from", "to", "strength", "direction"], dtype=object)
        return table.astype({"strength": float, "direction": float})

    def threshold(self) -> float:
        strengths, n = [vote.strength for vote in self.votes()], len(self._names)
        return estimated_threshold(np.pad(strengths, (0, max(1, n * (n - 1) // 2) - len(strengths))))

    def consensus(
        self, threshold: float, max_indegree: int | None, searched: Collection[NumberedArc] | None = None
    ) -> DAG:
        """The edges above the threshold, directed by the votes; or the acyclic arcs that a search chose by them.

        Strongest first, an arc that its head has no room for is turned if it may be, and else left out.
        """
        votes = self.votes()
        planned = nx.empty_graph(len(self._names), nx.DiGraph)
        planned.add_edges_from(self._voted_arcs(threshold) if searched is None else searched)
        parents: list[set[int]] = [set() for _ in self._names]
        dag = DAG()
        dag.add_nodes_from(self._names)
        left_out = []

        def has_room(tail: int, head: int) -> bool:
            return len(parents[head]) != max_indegree and self._can_be_filled(head, parents[head] | {tail})

        for vote in votes:
            tail, head = (vote.head, vote.tail) if planned.has_edge(vote.head, vote.tail) else (vote.tail, vote.head)
            if planned.has_edge(tail, head) and not has_room(tail, head):
                planned.remove_edge(tail, head)
                if vote.may_turn and has_room(head, tail) and not nx.has_path(planned, tail, head):
                    tail, head = head, tail
                    planned.add_edge(tail, head)
            if planned.has_edge(tail, head):
                parents[head].add(tail)
                dag.add_edge(self._names[tail], self._names[head])
            elif vote.passes(threshold):
                left_out.append((self._names[tail], self._names[head]))
        if left_out:
            warn(
                f"The consensus leaves out {listed_arcs(left_out)}, which would close a cycle of stronger edges, "
                "exceed the limit on parents, or need more parameters than the rows bear."
            )
        return dag

    def _voted_arcs(self, threshold: float) -> list[NumberedArc]:
        """An edge points its more frequent way, the clear ones first. A toss-up turns to avoid a cycle, and an edge
        that was more often undirected turns to avoid a collider too."""
        votes = [vote for vote in self.votes() if vote.passes(threshold)]
        directed = nx.empty_graph(len(self._names), nx.DiGraph)
        leads = {}  # of the undirected ones
        for vote in sorted(votes, key=lambda vote: vote.direction < CLEAR_DIRECTION):
            tail, head = vote.tail, vote.head
            if self._undirected[tail, head] > self._directed[tail, head]:
                leads[tail, head] = self._directed[tail, head] - self._directed[head, tail]
            elif not nx.has_path(directed, head, tail):
                directed.add_edge(tail, head)
            elif vote.may_turn:
                directed.add_edge(head, tail)
        return [*directed.edges, *oriented(directed, leads)]  # type: ignore[list-item]

    def _can_be_filled(self, child: int, parents: set[int]) -> bool:
        """Whether the rows suffice for the child's table, or some replicate found that they do."""
        sizes = [self._n_states[parent] for parent in parents]
        is_table = self._n_states[child] and all(sizes)
        if not is_table or len(parents) == 1 or math.prod(sizes) * _ROWS_A_GROUP <= self._n_rows:
            return True
        return any(parents <= found for found in self._parent_sets[child])


def estimated_threshold(strengths: np.ndarray) -> float:
    """Scutari and Nagarajan (2013), from the strengths of all pairs of variables.

    Ideally some share of them would be 0 and the rest 1. The share whose distribution function lies nearest to the
    observed one, in L1, is taken as noise, and the threshold is that quantile.
    """
    steps = np.union1d(strengths, [0, 1])
    heights = np.searchsorted(np.sort(strengths), steps[:-1], side="right") / len(strengths)

    def distance(share: float) -> float:
        return float((np.diff(steps) * np.abs(heights - share)).sum())

    # The minimum lies where the quantile jumps, so only R's optimiser at R's tolerance gives bnlearn's side of it.
    nearest = optimize.fminbound(distance, 0, 1, xtol=np.finfo(float).eps ** 0.25)
    return float(np.quantile(strengths, min(nearest, 1, 0, key=distance), method="inverted_cdf"))
