"""Between graphs over column names and matrices over variable numbers."""

from collections.abc import Hashable, Iterable
from typing import Any

import networkx as nx
import numpy as np

from .._core.messages import require_columns
from .._core.notices import InputError, InputTypeError


def numbered_pairs(option: str, pairs: Any, names: list[Hashable]) -> np.ndarray:
    """A row for each pair of a networkx graph or an iterable."""
    if isinstance(pairs, nx.Graph):
        require_columns(option, pairs.nodes, names)
        pairs = pairs.edges()
    if not isinstance(pairs, Iterable):
        raise InputTypeError(
            f"{option} must be a networkx graph or an iterable of pairs of column names, not {pairs!r}."
        )
    checked = []
    for pair in pairs:
        ends = () if isinstance(pair, str) or not isinstance(pair, Iterable) else tuple(pair)
        if len(ends) != 2 or ends[0] == ends[1]:
            raise InputError(f"{option} holds {pair!r}. Each edge must be a pair of two different column names.")
        checked.append(ends)
    require_columns(option, (name for pair in checked for name in pair), names)
    number = {name: variable for variable, name in enumerate(names)}
    return np.array([(number[u], number[v]) for u, v in checked], np.int64).reshape(-1, 2)


def pair_matrix(option: str, pairs: Any, names: list[Hashable]) -> np.ndarray:
    """`[u, v]` is True for each pair (u, v)."""
    matrix = np.zeros((len(names), len(names)), bool)
    matrix[*numbered_pairs(option, pairs, names).T] = True
    return matrix


def undirected_graph(matrix: np.ndarray, names: list[Hashable], nodes: Iterable[Hashable] = ()) -> nx.Graph:
    """With an edge wherever the matrix has an arc either way. `nodes`, if given, sets the order of the nodes."""
    graph = nx.Graph()
    graph.add_nodes_from([*nodes, *names])
    nodes = list(graph)
    place_of_node = {node: place for place, node in enumerate(nodes)}
    places = np.array([place_of_node[name] for name in names])  # variable
    ends = places[np.array(np.divmod(np.flatnonzero(matrix), len(names)))]  # 2 x arc
    # One number for each edge, so that sorting also drops the second direction.
    edge_numbers = np.unique(ends.min(axis=0) * len(names) + ends.max(axis=0))
    firsts, seconds = np.divmod(edge_numbers, len(names))
    graph.add_edges_from((nodes[u], nodes[v]) for u, v in zip(firsts.tolist(), seconds.tolist(), strict=True))
    return graph
