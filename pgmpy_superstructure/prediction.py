"""Give a network parameters, so that it can predict and answer questions."""

from collections.abc import Hashable
from dataclasses import replace
from numbers import Real
from typing import Any

import networkx as nx
import pandas as pd

from ._core.messages import listed_arcs, require_columns
from ._core.seeds import RandomState, generator_of
from ._data.declared import Kinds, check_kinds
from ._data.encoding import encode
from ._data.frames import as_frame, check_frame
from ._data.interventions import Experiment, read_interventions
from ._data.reuse import encode_like
from ._data.schema import Schema
from ._graphs.equivalence import Arc, oriented
from ._graphs.network import open_arcs
from ._graphs.origin import origin_of, reversible_arcs
from ._models.fitted import FittedNetwork
from ._models.fitting import fit_parameters, with_plain_tables
from ._output.sources import as_network, graph_of

__all__ = ["FittedNetwork", "fit_network"]


def fit_network(
    network: Any,
    data: pd.DataFrame,
    *,
    equivalent_sample_size: float = 1,
    kinds: Kinds | None = None,
    interventions: pd.DataFrame | None = None,
    random_state: RandomState = 0,
) -> FittedNetwork:
    """Fit a network of categories, ordered columns and measurements. Gaps are allowed, and handled by EM.

    Parameters
    ----------
    network : a learner that has been run, its `result_`, the outcome of `bootstrap`, or a pgmpy DAG, PDAG or model
        Columns keep the kinds, states, bins and scales that they were learned with, and a blank that was a state stays
        one. For another graph they are read as under "auto".
    equivalent_sample_size : float
        The weight of the prior, in rows, which keeps probabilities off 0 and 1. A combination of parents with few rows
        leans on the table with one parent less. With 0 it is maximum likelihood.
    kinds : dict, optional
        Overrides the reading of some columns, as in `estimate`: "category", "ordered" or "measurement".
    interventions : pandas.DataFrame, optional
        True where an experiment set the value. Such a cell is left out of its own variable's fit. By default those
        that the network was learned with.

    Examples
    --------
    >>> import pandas as pd
    >>> from pgmpy.base import DAG
    >>> data = pd.DataFrame({"ward": ["a", "a", "b", "b"] * 10, "icu": [0, 1, 0, 0] * 10})
    >>> fit_network(DAG([("ward", "icu")]), data).query("icu", given={"ward": "a"}).round(2).tolist()
    [0.5, 0.5]
    """
    smoothing = equivalent_sample_size
    if not isinstance(smoothing, Real) or not 0 <= smoothing <= 1e6:
        raise ValueError(f"equivalent_sample_size must be a number from 0 to 1,000,000, not {smoothing!r}.")
    check_kinds(kinds)
    rng = generator_of(random_state)
    data = as_frame(data)
    check_frame(data)
    dag, undecided = _dag_of(network)
    require_columns("network", dag, data.columns)
    origin = network._origin if isinstance(network, FittedNetwork) else origin_of(graph_of(network))
    events = [] if origin is None else _events_in(dag, origin.schema, kinds or {})
    require_columns("The network's time to an event", events, data.columns)
    used = data.loc[:, [name in dag or name in events for name in data]]
    require_columns("kinds", kinds or {}, data.columns)
    declared = {name: kind for name, kind in (kinds or {}).items() if name in dag}
    if origin is None:
        table = with_plain_tables(encode(used, missing="keep", guesses=True, declared_kinds=declared), dag, declared)
    else:
        table = encode_like(used, origin.schema, declared)
    if interventions is None and origin is not None and origin.experiment is not None:
        fixed = origin.experiment.cells_set_in(data, table.names)
    else:
        fixed = read_interventions(interventions, data.index, table.names)
    parameters = fit_parameters(dag, origin, undecided, replace(table, fixed=fixed), float(smoothing), rng)
    return FittedNetwork(parameters, None if fixed is None else Experiment.of(used.drop(columns=events), fixed))


def _events_in(dag: nx.DiGraph, learned: Schema, kinds: Kinds) -> list[Hashable]:
    """The column of events that goes with the graph's time to an event, if it has one."""
    events = []
    for event, v in learned.events.items():
        time = learned.names[v]
        if time in dag and (event in dag or dag.succ[time] or time in kinds):
            raise ValueError(
                f"{time!r} was learned as a time to an event. It can have no children and no other kind, and "
                f"{event!r} can be no node. Undo that change, or learn without survival."
            )
        if time in dag:
            events.append(event)
    return events


def _dag_of(network: Any) -> tuple[nx.DiGraph, set[Arc]]:
    """With the arcs whose direction is open."""
    graph = graph_of(network)
    undecided = open_arcs(as_network(network))
    dag = nx.DiGraph((u, v) for u, v in graph.edges if u == v or not graph.has_edge(v, u))  # a PDAG has some both ways
    dag.add_nodes_from(graph)
    if not nx.is_directed_acyclic_graph(dag):
        raise ValueError(f"network has the cycle {listed_arcs(nx.find_cycle(dag))}. Remove one of these arcs.")
    undirected = [arc for arc in undecided if not dag.has_edge(*arc)]
    if undirected:
        chosen = oriented(dag, dict.fromkeys(undirected, 0))
        dag.add_edges_from(chosen)
        return dag, set(chosen)
    if graph is network:  # a bare graph shows every arrow, so only its origin tells which are open
        return graph, reversible_arcs(graph)
    return graph, set(undecided)
