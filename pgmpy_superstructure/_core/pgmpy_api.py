"""What we assume of pgmpy beyond its documented classes and their plain use. Look here first when its version rises.

pyproject.toml keeps pgmpy below 1.2. Its development branch changes `ExpertKnowledge`, `PDAG` and `ADMG`, as noted
below. Two assumptions cannot live here: `estimators.py` subclasses `StructureEstimator`, which 1.3 is to remove, and
the harness builds and reads a `PDAG` itself, since it uses only our public names.
"""

import copy
import functools
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence, Set
from typing import Any, NamedTuple

import networkx as nx
from pandas.api.types import is_list_like
from pgmpy import config
from pgmpy.base import ADMG, PDAG
from pgmpy.causal_discovery import ExpertKnowledge
from pgmpy.structure_score import BaseStructureScore

from .notices import InputError, InputTypeError

Arc = tuple[Hashable, Hashable]  # (tail, head)
_CACHED_FAMILIES = 10_000  # as in pgmpy's own scores


class Knowledge(NamedTuple):
    """What an `ExpertKnowledge` says. pgmpy's own learners change that object, and we only read it."""

    required: Collection[Arc] = ()
    forbidden: Collection[Arc] = ()
    tiers: Sequence[Sequence[Hashable]] = ()  # earliest first
    search_space: Collection[Arc] = ()  # the only arcs that are allowed; none stands for all

    @classmethod
    def of(cls, given: Any) -> "Knowledge":
        """After 1.1.2, `temporal_order` may be None, and `search_space` the name of a method."""
        if not isinstance(given, ExpertKnowledge):
            raise InputTypeError(
                "expert_knowledge must be a pgmpy.causal_discovery.ExpertKnowledge, such as "
                f'ExpertKnowledge(required_edges=[("age", "risk")]), not {type(given).__name__}.'
            )
        if isinstance(given.temporal_order, Mapping | Set):
            raise InputTypeError(
                'temporal_order must be a list of tiers, earliest first, such as [["age", "sex"], ["risk"]].'
            )
        if isinstance(given.search_space, str):
            raise InputError(
                f"search_space must list arcs, and is {given.search_space!r}. To have tests choose the edges, pass "
                'super_structure="mmpc".'
            )
        order = () if given.temporal_order is None else given.temporal_order
        tiers = [list(tier) if is_list_like(tier) else [tier] for tier in order]
        return cls(given.required_edges, given.forbidden_edges, tiers, given.search_space or ())

    def as_pgmpy(self) -> ExpertKnowledge:
        return ExpertKnowledge(
            required_edges=self.required,
            forbidden_edges=self.forbidden,
            temporal_order=self.tiers or None,
            search_space=self.search_space or None,
        )


def with_open_edges(dag: nx.DiGraph, open_arcs: Collection[Arc]) -> PDAG:
    """Return the PDAG in which these arcs are undirected.

    In 1.1.2 a PDAG is a directed graph that has each open edge both ways. Later it is an undirected multigraph, which
    takes an `edge_list`. So its edges are read only through `arcs_of`.
    """
    pdag = PDAG(set(dag.edges()).difference(open_arcs), open_arcs)
    # pgmpy fills the graph from sets, so its order would follow the hash seed.
    pdag.clear()
    pdag.add_nodes_from(dag)
    pdag.add_edges_from(dag.edges())
    pdag.add_edges_from([(head, tail) for tail, head in dag.edges() if (tail, head) in open_arcs])
    return pdag


def arcs_of(graph: nx.DiGraph) -> tuple[list[Arc], list[Arc]]:
    """Of a DAG or a PDAG: those that have a direction, and the open edges, each both ways."""
    is_open = {(tail, head): tail != head and graph.has_edge(head, tail) for tail, head in graph.edges}
    return [arc for arc in is_open if not is_open[arc]], [arc for arc in is_open if is_open[arc]]


def edges_of_admg(graph: ADMG) -> tuple[list[Arc], list[Arc]]:
    """The directed edges, and the bidirected ones. In 1.1.2 each arc has a `type`, and a bidirected edge is two."""
    typed = list(graph.edges(data="type"))
    directed, bidirected = ([(u, v) for u, v, own in typed if own == kind] for kind in ("directed", "bidirected"))
    return directed, bidirected


def latents_of(graph: nx.Graph) -> list[Hashable]:
    """pgmpy keeps a node's roles among its attributes, so a plain copy of the graph has them too."""
    return [name for name, roles in graph.nodes(data="roles") if roles and "latents" in roles]


def mark_latents(graph: nx.Graph, names: Iterable[Hashable]) -> None:
    for name in names:
        graph.nodes[name]["roles"] = {*graph.nodes[name].get("roles", ()), "latents"}


def add_cpds(model: Any, cpds: list[Any]) -> None:
    """For a model that has none yet. Its own method takes quadratic time."""
    model.cpds.extend(cpds)


def without_cache(supplied: Any) -> Any:
    """A copy of a score that can be pickled, which its cache cannot. Anything else is returned as it is."""
    if not isinstance(supplied, BaseStructureScore):
        return supplied
    duplicate = copy.copy(supplied)
    duplicate._cached_local_score = None
    return duplicate


def with_fresh_cache(supplied: Any) -> Any:
    """Give a copied score a cache of its own, and return the score. pgmpy binds a cache to the original object."""
    if isinstance(supplied, BaseStructureScore):
        supplied._cached_local_score = functools.lru_cache(maxsize=_CACHED_FAMILIES)(supplied._local_score)
    return supplied


def classes_by_name(module: Any) -> dict[str, type]:
    """The classes of one of pgmpy's modules that have a name tag of their own, and not just an inherited one."""
    classes = {}
    for value in map(vars(module).get, module.__all__):
        name = vars(value).get("_tags", {}).get("name") if isinstance(value, type) else None
        if name and isinstance(value, type):
            classes[name] = value
    return classes


def shows_progress() -> bool:
    """pgmpy's own switch hides our bars too."""
    return config.SHOW_PROGRESS
