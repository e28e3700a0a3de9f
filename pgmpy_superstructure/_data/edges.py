"""Between graphs over column names and matrices over variable numbers."""

from collections.abc import Hashable, Iterable
from typing import Any

import networkx as nx
import numpy as np

from .._core.messages import require_columns


def pair_matrix(option: str, pairs: Any, names: list[Hashable]) -> np.ndarray:
    """`[u, v]` is True for each pair (u, v) of a networkx graph or an iterable."""
    if isinstance(pairs, nx.Graph):
        require_columns(option, pairs.nodes, names)
        pairs = pairs.edges()
    if not isinstance(pairs, Iterable):
        raise TypeError(f"{option} must be a networkx graph or an iterable of pairs of column names, not {pairs!r}.")
    checked = []
    for pair in pairs:
        ends = () if isinstance(pair, str) or not isinstance(pair, Iterable) else tuple(pair)
        if len(ends) != 2 or ends[0] == ends[1]:
            raise ValueError(f"{option} holds {pair!r}. Each edge must be a pair of two different column names.")
        checked.append(ends)
    require_columns(option, (name for pair in checked for name in pair), names)
    number = {name: variable for variable, name in enumerate(names)}
    matrix = np.zeros((len(names), len(names)), bool)
    for u, v in checked:
        matrix[number[u], number[v]] = True
    return matrix


def undirected_graph(matrix: np.ndarray, names: list[Hashable]) -> nx.Graph:
    graph = nx.Graph()
    graph.add_nodes_from(names)
    graph.add_edges_from((names[u], names[v]) for u, v in np.argwhere(np.triu(matrix | matrix.T)).tolist())
    return graph
