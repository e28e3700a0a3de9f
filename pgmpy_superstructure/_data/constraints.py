"""pgmpy's ExpertKnowledge, checked and turned into matrices. The caller's object is only read."""

from collections import Counter
from collections.abc import Hashable, Mapping, Set
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from pandas.api.types import is_list_like
from pgmpy.causal_discovery import ExpertKnowledge

from .._core.messages import listed, listed_arcs, require_columns, setting
from .edges import pair_matrix


class OneWay(NamedTuple):
    """The arcs that the constraints allow, but not turned round."""

    number: Mapping[Hashable, int] = {}
    matrix: np.ndarray = np.empty((0, 0), bool)  # [child, parent]

    def among(self, dag: nx.DiGraph) -> list[tuple[Hashable, Hashable]]:
        number = self.number
        return [(u, v) for u, v in dag.edges() if u in number and v in number and self.matrix[number[v], number[u]]]


class Constraints(NamedTuple):
    """Both are indexed [child, parent]."""

    allowed: np.ndarray
    required: np.ndarray

    def one_way(self, names: list[Hashable]) -> "OneWay":
        is_one_way = self.allowed > self.allowed.T
        return OneWay({name: v for v, name in enumerate(names)}, is_one_way) if is_one_way.any() else OneWay()


def read_constraints(knowledge: Any, names: list[Hashable], max_indegree: int | None) -> Constraints:
    allowed = ~np.eye(len(names), dtype=bool)
    if knowledge is None:
        return Constraints(allowed, np.zeros(allowed.shape, bool))
    if not isinstance(knowledge, ExpertKnowledge):
        raise TypeError(
            "expert_knowledge must be a pgmpy.causal_discovery.ExpertKnowledge, such as "
            f'ExpertKnowledge(required_edges=[("age", "risk")]), not {type(knowledge).__name__}.'
        )
    required = pair_matrix("required_edges", knowledge.required_edges, names).T
    bans = {
        "are also forbidden": pair_matrix("forbidden_edges", knowledge.forbidden_edges, names).T,
        "run from a later tier to an earlier one": _backwards(knowledge.temporal_order, names),
    }
    if knowledge.search_space:  # pgmpy stores "none given" as an empty set
        bans["are not in search_space"] = ~pair_matrix("search_space", knowledge.search_space, names).T
    for fault, banned in bans.items():
        if (required & banned).any():
            clashes = listed_arcs(_arcs(required & banned, names))
            raise ValueError(f"The required edges {clashes} {fault}. Remove one of the two constraints.")
        allowed &= ~banned
    _require_a_graph(nx.DiGraph(_arcs(required, names)), max_indegree)
    return Constraints(allowed & ~required.T, required)


def _arcs(matrix: np.ndarray, names: list[Hashable]) -> list[tuple[Hashable, Hashable]]:
    return [(names[parent], names[child]) for parent, child in np.argwhere(matrix.T).tolist()]


def _backwards(temporal_order: Any, names: list[Hashable]) -> np.ndarray:
    """A variable in no tier is free."""
    if isinstance(temporal_order, Mapping | Set):
        raise TypeError('temporal_order must be a list of tiers, earliest first, such as [["age", "sex"], ["risk"]].')
    tiers = [list(tier) if is_list_like(tier) else [tier] for tier in temporal_order]
    counts = Counter(name for tier in tiers for name in tier)
    require_columns("temporal_order", counts, names)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise ValueError(f"temporal_order lists {listed(repeated)} more than once. Give each one tier.")
    tier_of = {name: number for number, tier in enumerate(tiers) for name in tier}
    times = np.array([tier_of.get(name, np.nan) for name in names])
    return times[:, None] < times


def _require_a_graph(required: nx.DiGraph, max_indegree: int | None) -> None:
    if not nx.is_directed_acyclic_graph(required):
        raise ValueError(f"The required edges {listed_arcs(nx.find_cycle(required))} form a cycle. Remove one.")
    for child, count in required.in_degree:
        if max_indegree is not None and count > max_indegree:
            raise ValueError(
                f"The required edges {listed_arcs(required.in_edges(child))} give {child!r} more parents than "
                f"{setting('max_indegree', max_indegree)} allows. Raise the limit or remove an edge."
            )
