"""From a graph over a table's columns to the families that are fitted."""

from collections.abc import Sequence

import networkx as nx
import numpy as np

from ..._core.messages import option
from ..._core.notices import InputError
from ..._table.table import Table
from ..nodes.choice import possible_forms
from ..nodes.family import Family
from ..nodes.table import TableNode

MAX_PROBABILITIES = 2_000_000


class TooManyProbabilities(InputError):
    pass


def families_of(table: Table, parents: Sequence[Sequence[int]], is_mixed: np.ndarray) -> list[Family]:
    """Parents first. `is_mixed` says for each variable whether it may take the forms of a mixed network."""
    families = [Family.of(table.columns, child, members) for child, members in enumerate(parents)]
    tables = [family for family in families if possible_forms(family, is_mixed[family.child]) == [TableNode]]
    require_small_tables(tables)
    return [families[child] for child in nx.topological_sort(graph_of(parents))]


def require_small_tables(families: list[Family]) -> None:
    n_probabilities = {family: family.n_groups * family.n_states for family in families}
    if sum(n_probabilities.values()) > MAX_PROBABILITIES:
        largest = max(n_probabilities, key=n_probabilities.__getitem__)
        raise TooManyProbabilities(
            f"A model's tables may hold {MAX_PROBABILITIES:,} probabilities in all, and {largest.column.name!r}, with "
            f"{len(largest.parents)} parents, alone needs {n_probabilities[largest]:,}. "
            f"Lower {option('max_indegree')}, or use fewer states."
        )


def graph_of(parents: Sequence[Sequence[int]]) -> nx.DiGraph:
    graph = nx.empty_graph(len(parents), nx.DiGraph)
    graph.add_edges_from((parent, child) for child, members in enumerate(parents) for parent in members)
    return graph
