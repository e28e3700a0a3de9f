"""From how often each edge was found, to a threshold and one acyclic network."""

from collections import Counter
from collections.abc import Hashable

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.base import DAG
from scipy import optimize

from .._core.messages import listed_arcs, warn
from .equivalence import oriented


class Tally:
    """How many equivalence classes hold each edge, and in which form. Variables are numbers."""

    def __init__(self, names: list[Hashable]) -> None:
        self._names, self._n_graphs = names, 0
        self._directed: Counter[tuple[int, int]] = Counter()
        self._undirected: Counter[tuple[int, int]] = Counter()  # under both orders of the pair

    def add(self, directed: list[tuple[int, int]], undirected: list[tuple[int, int]]) -> None:
        self._n_graphs += 1
        self._directed.update(directed)
        self._undirected.update(undirected + [(v, u) for u, v in undirected])

    def _edges(self) -> list[tuple[int, int, float, float]]:
        """Tail, head, strength and direction, strongest first, each edge pointing its more frequent way."""
        edges = []
        for u, v in sorted({(min(arc), max(arc)) for arc in self._directed + self._undirected}):
            tail, head = (u, v) if self._directed[u, v] >= self._directed[v, u] else (v, u)
            count = self._directed[u, v] + self._directed[v, u] + self._undirected[u, v]
            forwards = self._directed[tail, head] + self._undirected[u, v] / 2
            edges.append((tail, head, count / self._n_graphs, forwards / count))
        return sorted(edges, key=lambda edge: (-edge[2], -edge[3]))

    def strengths(self) -> pd.DataFrame:
        rows = [(self._names[u], self._names[v], *shares) for u, v, *shares in self._edges()]
        table = pd.DataFrame(rows, columns=["from", "to", "strength", "direction"], dtype=object)
        return table.astype({"strength": float, "direction": float})

    def threshold(self) -> float:
        strengths, n = [edge[2] for edge in self._edges()], len(self._names)
        return estimated_threshold(np.pad(strengths, (0, max(1, n * (n - 1) // 2) - len(strengths))))

    def consensus(self, threshold: float, max_indegree: int | None) -> DAG:
        """An edge points its more frequent way. One that was more often undirected may turn, to avoid a collider."""
        edges = [(u, v) for u, v, strength, _ in self._edges() if strength > threshold or strength == 1]
        leads = {(u, v): self._directed[u, v] - self._directed[v, u] for u, v in edges}
        undirected = {edge: leads[edge] for edge in edges if self._undirected[edge] > self._directed[edge]}
        directed = nx.empty_graph(len(self._names), nx.DiGraph)
        for u, v in edges:
            if (u, v) not in undirected and not nx.has_path(directed, v, u):
                directed.add_edge(u, v)
        arcs, dag, left_out = {*directed.edges, *oriented(directed, undirected)}, DAG(), []
        dag.add_nodes_from(self._names)
        for u, v in edges:
            tail, head = (self._names[end] for end in ((v, u) if (v, u) in arcs else (u, v)))
            if arcs.isdisjoint([(u, v), (v, u)]) or dag.in_degree[head] == max_indegree:
                left_out.append((tail, head))
            else:
                dag.add_edge(tail, head)
        if left_out:
            warn(
                f"The consensus leaves out {listed_arcs(left_out)}, which would close a cycle of stronger edges "
                "or exceed the limit on parents."
            )
        return dag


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
