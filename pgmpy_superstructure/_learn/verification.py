"""An independent check of a learned graph, before it is returned."""

import networkx as nx
import numpy as np

from .._search.problem import Problem
from .input import Input


def verify(parents: list[list[int]], edges: np.ndarray, problem: Problem, given: Input) -> None:
    """Raise RuntimeError unless the graph is a DAG within `edges` that obeys every constraint.

    This shares no code with the searches, so that a fault in them or in a library cannot pass for a result.
    """
    arcs = {(parent, child) for child in range(len(parents)) for parent in parents[child]}
    required = {(parent, child) for child, parent in given.constraints.required.tolist()}

    def is_allowed(parent: int, child: int) -> bool:
        return problem.allowed[child, parent] and (edges[child, parent] or edges[parent, child])

    faults = []
    if not nx.is_directed_acyclic_graph(nx.DiGraph(arcs)):
        faults.append("has a cycle")
    if not all(is_allowed(parent, child) for parent, child in arcs):
        faults.append("has an arc that is not allowed")
    if not required <= arcs:
        faults.append("lacks a required arc")
    if max(map(len, parents)) > problem.max_indegree:
        faults.append("exceeds the limit on parents")
    if faults:
        raise RuntimeError(
            f"The search ended in a graph that {' and '.join(faults)}, so none is returned. This is a fault in "
            "pgmpy-superstructure or in a library under it. Please report it, with the output of `pip list`."
        )
