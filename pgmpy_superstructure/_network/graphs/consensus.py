"""From how often each edge was found, to a threshold and one acyclic network."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.base import DAG
from scipy import optimize

from ..._core.messages import listed_arcs
from ..._core.notices import notify
from ..._table.basis import ModelColumns
from ..._table.time.timeline import plain_name
from ..nodes.family import Family
from ..nodes.table import TableNode
from .equivalence import oriented

# From here on, the replicates that point an edge one way lead those that point it the other way by half of all.
CLEAR_DIRECTION = 0.75
_ROWS_A_GROUP = 5  # on average, for each combination of parents; with fewer, a table is mostly guesswork
_NEARLY_ALL = 0.9  # an edge so strong stays, even if a search on all rows does without it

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
        """Whether it is better reversed than left out. Some replicate allowed the other way, so the constraints do."""
        return self.direction < CLEAR_DIRECTION or (self.strength == 1 and self.direction < 1)


class Tally:
    """How many equivalence classes hold each edge, and in which form. Variables are numbers.

    Without their `columns`, no table is taken to be too large for the rows.
    """

    def __init__(self, names: list[Hashable], columns: ModelColumns | None = None, n_rows: int = 0) -> None:
        self._names = names
        self._columns = columns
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
        names = list(map(plain_name, self._names))
        rows = [(names[u], names[v], *shares) for u, v, *shares in self.votes()]
        table = pd.DataFrame(rows, columns=["from", "to", "strength", "direction"], dtype=object)
        return table.astype({"strength": float, "direction": float})

    def threshold(self) -> float:
        strengths = [vote.strength for vote in self.votes()]
        n_pairs = max(1, math.comb(len(self._names), 2))
        return estimated_threshold(np.pad(strengths, (0, n_pairs - len(strengths))))

    def consensus(
        self, threshold: float, max_indegree: int | None, searched: Collection[NumberedArc] | None = None
    ) -> DAG:
        """The edges above the threshold, directed by the votes; or the acyclic arcs that a search chose by them."""
        strong = [vote for vote in self.votes() if vote.passes(threshold)]
        graph = nx.empty_graph(len(self._names), nx.DiGraph)
        if searched is None:
            graph.add_edges_from(self._voted_arcs(threshold))
        else:
            graph.add_edges_from(searched)
            for vote in strong:
                if vote.strength >= _NEARLY_ALL and not _arc_in(graph, vote):
                    _add_without_cycle(graph, vote)
        self._make_room(graph, max_indegree)

        dag = DAG()
        dag.add_nodes_from(self._names)
        arcs = filter(None, (_arc_in(graph, vote) for vote in self.votes()))
        dag.add_edges_from([(self._names[tail], self._names[head]) for tail, head in arcs])
        left_out = [(self._names[vote.tail], self._names[vote.head]) for vote in strong if not _arc_in(graph, vote)]
        if left_out and searched is None:  # a search is meant to drop the edges that others explain
            reasons = "close a cycle of stronger edges, exceed the limit on parents, or make a table too large to fill"
            notify("edges_left_out", f"The consensus leaves out {listed_arcs(left_out)}, which would {reasons}.")
        return dag

    def _make_room(self, graph: nx.DiGraph, max_indegree: int | None) -> None:
        """Strongest first, an arc that its head has no room for is turned if it may be, and else removed."""
        admitted: list[set[int]] = [set() for _ in self._names]  # each variable's parents so far

        def has_room(tail: int, head: int) -> bool:
            return len(admitted[head]) != max_indegree and self._can_be_filled(head, admitted[head] | {tail})

        for vote in self.votes():
            arc = _arc_in(graph, vote)
            if arc is None:
                continue
            tail, head = arc
            if has_room(tail, head):
                admitted[head].add(tail)
                continue
            graph.remove_edge(tail, head)
            if vote.may_turn and has_room(head, tail) and not nx.has_path(graph, tail, head):
                graph.add_edge(head, tail)
                admitted[tail].add(head)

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
            else:
                _add_without_cycle(directed, vote)
        return [*directed.edges, *oriented(directed, leads)]  # type: ignore[list-item]

    def _can_be_filled(self, child: int, parents: set[int]) -> bool:
        """Whether the rows suffice for the child's table, or some replicate found that they do."""
        if self._columns is None or len(parents) == 1:
            return True
        family = Family.of(self._columns, child, parents)
        if not TableNode.takes(family) or family.n_groups * _ROWS_A_GROUP <= self._n_rows:
            return True
        return any(parents <= found for found in self._parent_sets[child])


def _arc_in(graph: nx.DiGraph, vote: Vote) -> NumberedArc | None:
    """The edge as the graph has it, if it does."""
    arcs = ((vote.tail, vote.head), (vote.head, vote.tail))
    return next((arc for arc in arcs if graph.has_edge(*arc)), None)


def _add_without_cycle(graph: nx.DiGraph, vote: Vote) -> None:
    if not nx.has_path(graph, vote.head, vote.tail):
        graph.add_edge(vote.tail, vote.head)
    elif vote.may_turn:
        graph.add_edge(vote.head, vote.tail)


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
