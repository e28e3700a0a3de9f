"""The last look at a graph before anyone gets it."""

import networkx as nx
import numpy as np

from .._search.problem import Problem
from .preparation import Input


def verify(parents: list[list[int]], edges: np.ndarray, problem: Problem, given: Input) -> None:
    """Shares no code with the searches, so that a fault in them or in a library cannot pass for a result."""
    arcs = {(parent, child) for child, its in enumerate(parents) for parent in its}
    faults = {
        "has a cycle": not nx.is_directed_acyclic_graph(nx.DiGraph(arcs)),
        "has an arc that is not allowed": not all(
            problem.allowed[v, u] and (edges[v, u] or edges[u, v]) for u, v in arcs
        ),
        "lacks a required arc": not all(
            (parent, child) in arcs for child, parent in given.constraints.required.tolist()
        ),
        "exceeds the limit on parents": max(map(len, parents)) > problem.max_indegree,
    }
    if found := [fault for fault, applies in faults.items() if applies]:
        raise RuntimeError(
            f"The search ended in a graph that {' and '.join(found)}, so none is returned. This is a fault in "
            "pgmpy-superstructure or in a library under it. Please report it, with the output of `pip list`."
        )
