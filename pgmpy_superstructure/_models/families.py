"""From a graph over a table's columns to the families that are fitted."""

from collections.abc import Sequence

import networkx as nx
import numpy as np

from .._core.messages import option
from .._data.table import Table
from .estimation import may_be_logistic
from .nodes import Family

MAX_PROBABILITIES = 2_000_000


class TooManyProbabilities(ValueError):
    pass


def families_of(table: Table, parents: Sequence[Sequence[int]], is_mixed: np.ndarray) -> list[Family]:
    """Parents first. `is_mixed` says for each variable whether it may take the forms of a mixed network."""
    sizes = [len(states or ()) for states in table.states]
    families = [
        Family(child, tuple(members), tuple(sizes[parent] for parent in members), sizes[child])
        for child, members in enumerate(parents)
    ]
    cells = [
        0 if may_be_logistic(family, is_mixed[family.child]) else family.n_groups * family.n_states
        for family in families
    ]
    if sum(cells) > MAX_PROBABILITIES:
        largest = cells.index(max(cells))
        raise TooManyProbabilities(
            f"A model's tables may hold {MAX_PROBABILITIES:,} probabilities in all, and {table.names[largest]!r}, with "
            f"{len(parents[largest])} parents, alone needs {cells[largest]:,}. "
            f"Lower {option('max_indegree')}, or use fewer states."
        )
    return [families[child] for child in nx.topological_sort(graph_of(parents))]


def graph_of(parents: Sequence[Sequence[int]]) -> nx.DiGraph:
    graph = nx.empty_graph(len(parents), nx.DiGraph)
    graph.add_edges_from((parent, child) for child, members in enumerate(parents) for parent in members)
    return graph
