"""What a search found, and what it proved."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from pgmpy.base import DAG, PDAG

from ..._core.pgmpy_api import Arc, arcs_of, with_open_edges
from ..._table.constraints import OneWay
from ..._table.edge_matrices import undirected_graph
from .dot import shown_in_jupyter
from .learned import remember, reversible_arcs
from .marked import Network, network_of


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What a search found, and what it proved. It is the `result_` of a learner, and `hill_climb` returns one.

    Attributes
    ----------
    dag : pgmpy.base.DAG
        The network, whatever `return_type` was. Every column is a node, but for identifiers and those that name an
        event or the groups.
    pdag : pgmpy.base.PDAG
        The same, with the edges undirected that neither the data, the experiments nor the expert knowledge orients.
    score : float
        Its score, with the structure prior's log odds of each arc; higher is better.
    scoring_method : str
        The name of that score. Under "auto", of the one that was chosen.
    structure_prior : str
        "uniform" or "sparse", and how many arcs had probabilities of their own.
    normalised : list
        The skewed columns that "auto" replaced by their normal scores.
    super_structure : networkx.Graph
        The edges that the search could use. Refinement may add arcs outside it.
    upper_bound : float or None
        No graph within the super-structure, constraints and indegree limit scores higher. It is None if nothing was
        proved, as when a time limit cut the super-structure or the parent sets short.
    is_optimal : bool
        Whether `dag` is proved to be the best such graph. It says nothing of graphs outside them, and is False once
        refinement changes the graph.
    """

    dag: DAG
    score: float
    scoring_method: str
    upper_bound: float | None
    is_optimal: bool
    _allowed: np.ndarray
    _names: list
    _one_way: OneWay
    structure_prior: str
    normalised: list

    @cached_property
    def pdag(self) -> PDAG:
        pdag = with_open_edges(self.dag, reversible_arcs(self.dag))
        remember(pdag, self.dag._origin)
        return pdag

    @cached_property
    def super_structure(self) -> nx.Graph:
        return undirected_graph(self._allowed, self._names, self.dag)

    def __repr__(self) -> str:
        children, parents = np.divmod(np.flatnonzero(self._allowed), len(self._names))
        n_edges = len(children) - np.count_nonzero(self._allowed[parents, children]) // 2
        scope = f"within a super-structure of {n_edges:,} edges"
        if self.dag._origin.tiers is None:
            proof = "your own graph"
        elif self.is_optimal:
            proof = f"proved optimal {scope}"
        elif self.upper_bound is not None:
            proof = f"at most {self.upper_bound - self.score:,.2f} below the optimum {scope}"
        else:
            proof = f"searched {scope}, not proved optimal"
        prior = "" if self.structure_prior == "uniform" else f" (prior: {self.structure_prior})"
        size = f"{len(self.dag):,} variables, {self.dag.number_of_edges():,} arcs"
        return f"<Result: {size}, {self.scoring_method} {self.score:,.2f}{prior}; {proof}>"

    @property
    def _network(self) -> Network:
        return network_of(self.dag, set(arcs_of(self.pdag)[0]))

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return shown_in_jupyter(self.dag, lambda: self._network, repr(self), options)


class LearnedArcs(NamedTuple):
    """Just the graph of a result."""

    arcs: list[Arc]
    known: list[Arc]  # those whose direction the constraints or an experiment fixed

    @classmethod
    def of(cls, result: Result) -> "LearnedArcs":
        return cls(list(result.dag.edges), result._one_way.among(result.dag))
