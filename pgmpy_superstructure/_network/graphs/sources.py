"""Whatever a user may pass as a network: an analysis, a learner, its result, a bootstrap's outcome or a graph."""

from os import PathLike
from typing import Any, NamedTuple

import networkx as nx
import pandas as pd
from pgmpy.base import ADMG, PDAG

from ..._core.messages import listed_arcs
from ..._core.notices import InputTypeError, notify
from ..._core.pgmpy_api import Arc, arcs_of, edges_of_admg, latents_of, mark_latents
from ..fitted import FittedNetwork
from .building import graph_of_frame, graph_with, require_acyclic
from .confidence import Confidence
from .equivalence import compelled_arcs, oriented
from .given import GivenGraph
from .learned import causes_of, origin_of, reversible_arcs
from .marked import CAUSE, CONFOUNDED, Network, network_of, open_arcs
from .result import Result


class Reported(NamedTuple):
    """What an analysis stands for."""

    dag: nx.DiGraph  # the graph of its model
    network: Network  # as its report draws it
    edges: pd.DataFrame
    model: FittedNetwork | None
    undecided: list[Arc]  # those arcs of the DAG whose direction is a guess


def graph_of(source: Any, option: str = "network") -> nx.DiGraph:
    source = unwrapped(source)
    if isinstance(source, Result | Reported):
        return source.dag
    if isinstance(source, Confidence):
        return source.consensus
    if isinstance(source, FittedNetwork):
        return source.dag
    if isinstance(source, nx.DiGraph) and not source.is_multigraph():
        return source
    advice = " To read a file, use read_network." if isinstance(source, str | PathLike) else ""
    raise InputTypeError(
        f"{option} must be an analysis, a learner that has been run, its result_, the outcome of bootstrap, an "
        f"adjacency frame, or a pgmpy DAG, PDAG, ADMG or model, not this {type(source).__name__}.{advice}"
    )


def as_network(source: Any) -> Network:
    """With the directions that `source` stands for: a DAG or a model has them all."""
    source = unwrapped(source)
    graph = graph_of(source)
    if isinstance(source, Reported):
        return source.network
    if isinstance(source, Result | Confidence):
        return source._network
    if isinstance(source, FittedNetwork):
        names = source._schema.names
        return network_of(graph, set(graph.edges) - {(names[u], names[v]) for u, v in source._parameters.open_arcs})
    return network_of(graph, set(arcs_of(graph)[0]))


def as_cpdag(source: Any, option: str, rival: Any) -> Network:
    """With only the directions shared by all equivalent DAGs that obey the constraints under which either it or
    its rival was learned. A PDAG is taken as it is. Hidden causes are left out, since their names are arbitrary."""
    source = unwrapped(source)
    whole = graph_of(source, option)
    hidden = {cause.name for cause in causes_of(whole, origin_of(whole))}
    graph = nx.DiGraph(nx.restricted_view(whole, hidden, [])) if hidden else whole
    if isinstance(whole, PDAG):
        return network_of(graph, set(arcs_of(graph)[0]))
    require_acyclic(graph, option)
    fixed_arcs = []
    for outcome in (source, unwrapped(rival)):
        if isinstance(outcome, Result | Confidence):
            fixed_arcs += outcome._one_way.among(graph)
        elif isinstance(outcome, nx.DiGraph | Reported) and (origin := origin_of(graph_of(outcome))):
            fixed_arcs += [arc for arc in origin.fixed_arcs if graph.has_edge(*arc)]
    return network_of(graph, compelled_arcs(graph, fixed_arcs))


def as_given_graph(source: Any) -> GivenGraph:
    """A PDAG gives one of its DAGs."""
    source = unwrapped(source)
    graph = graph_of(source)
    origin = origin_of(graph)
    undecided = source.undecided if isinstance(source, Reported) else open_arcs(as_network(source))
    dag = nx.DiGraph(arcs_of(graph)[0])
    dag.add_nodes_from(graph)
    mark_latents(dag, latents_of(graph))
    require_acyclic(dag, "network")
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


def unwrapped(source: Any) -> Any:
    """A learner stands for its result, and a frame or an ADMG for a graph whose hidden causes are latent nodes."""
    if isinstance(source, pd.DataFrame):
        return graph_of_frame(source)
    if isinstance(source, ADMG):
        directed, bidirected = edges_of_admg(source)
        edges = [*((*arc, CAUSE) for arc in directed), *((*arc, CONFOUNDED) for arc in bidirected)]
        return graph_with(source, edges, latents_of(source))
    for name in ("_reported", "result_", "causal_graph_"):  # of an analysis, our learners and pgmpy's
        if hasattr(source, name):
            return getattr(source, name)
    return source
