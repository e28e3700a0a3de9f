"""Whatever a user may pass as a network: a learner, its result, a bootstrap's outcome or a graph."""

from typing import Any

import networkx as nx
from pgmpy.base import PDAG

from ..._core.messages import listed, listed_arcs
from ..._core.notices import InputError, InputTypeError, notify
from ..._core.pgmpy_api import Arc, arcs_of, refuse_mixed_graph
from ..fitted import FittedNetwork
from .confidence import Confidence
from .equivalence import compelled_arcs, oriented
from .given import GivenGraph
from .learned import causes_of, origin_of, reversible_arcs
from .marked import Network, network_of, open_arcs
from .result import Result


def graph_of(source: Any, option: str = "network") -> nx.DiGraph:
    source = _unwrapped(source)
    if isinstance(source, Result):
        return source.dag
    if isinstance(source, Confidence):
        return source.consensus
    if isinstance(source, FittedNetwork):
        return source.dag
    if isinstance(source, nx.DiGraph):
        refuse_mixed_graph(option, source)
        return source
    raise InputTypeError(
        f"{option} must be a learner that has been run, its result_, the outcome of bootstrap, "
        f"or a pgmpy DAG, PDAG or model, not this {type(source).__name__}."
    )


def as_network(source: Any) -> Network:
    """With the directions that `source` stands for: a DAG or a model has them all."""
    graph = graph_of(source)
    source = _unwrapped(source)
    if isinstance(source, Result | Confidence):
        return source._network
    if isinstance(source, FittedNetwork):
        names = source._schema.names
        return network_of(graph, set(graph.edges) - {(names[u], names[v]) for u, v in source._parameters.open_arcs})
    return network_of(graph, set(arcs_of(graph)[0]))


def as_cpdag(source: Any, option: str, rival: Any) -> Network:
    """With only the directions shared by all equivalent DAGs that obey the constraints under which either it or
    its rival was learned. A PDAG is taken as it is. Hidden causes are left out, since their names are arbitrary."""
    graph = graph_of(source, option)
    if isinstance(graph, PDAG):
        return as_network(graph).among_columns()
    if not nx.is_directed_acyclic_graph(graph):
        raise InputError(f"{option} has the cycle {listed(nx.find_cycle(graph))}. Remove one of these arcs.")
    fixed_arcs = []
    for outcome in map(_unwrapped, (source, rival)):
        if isinstance(outcome, Result | Confidence):
            fixed_arcs += outcome._one_way.among(graph)
        elif isinstance(outcome, nx.DiGraph) and (origin := origin_of(outcome)):
            fixed_arcs += [arc for arc in origin.fixed_arcs if graph.has_edge(*arc)]
    fixed_arcs += graph.out_edges(cause.name for cause in causes_of(graph, origin_of(graph)))
    return network_of(graph, compelled_arcs(graph, fixed_arcs)).among_columns()


def as_given_graph(source: Any) -> GivenGraph:
    """A PDAG gives one of its DAGs."""
    graph = graph_of(source)
    origin = origin_of(graph)
    undecided = open_arcs(as_network(source))
    dag = nx.DiGraph(arcs_of(graph)[0])
    dag.add_nodes_from(graph)
    if not nx.is_directed_acyclic_graph(dag):
        raise InputError(f"network has the cycle {listed_arcs(nx.find_cycle(dag))}. Remove one of these arcs.")
    undirected = [arc for arc in undecided if not dag.has_edge(*arc)]
    if undirected:
        chosen = oriented(dag, dict.fromkeys(undirected, 0))
        dag.add_edges_from(chosen)
        _warn_of_new_colliders(dag, chosen)
        return GivenGraph(dag, set(chosen), origin)
    # A bare graph shows every arrow, so only its origin tells which are open.
    if graph is source and not isinstance(graph, PDAG):
        return GivenGraph(graph, reversible_arcs(graph), origin)
    return GivenGraph(graph, set(undecided), origin)


def _warn_of_new_colliders(dag: nx.DiGraph, chosen: list[Arc]) -> None:
    colliding = [(tail, head) for tail, head in chosen if set(dag.pred[head]) - {tail, *nx.all_neighbors(dag, tail)}]
    if colliding:
        notify(
            "arbitrary_directions",
            f"No DAG has just the colliders of this PDAG, so the directions {listed_arcs(colliding)} are arbitrary, "
            "and add some.",
            "To choose them yourself, pass a DAG.",
        )


def _unwrapped(source: Any) -> Any:
    """A learner stands for its result."""
    return getattr(source, "result_", source)
