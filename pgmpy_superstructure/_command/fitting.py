"""Fit a pgmpy model to the very rows and states that the learner saw."""

import math

import networkx as nx
import pandas as pd
from pgmpy.base import DAG
from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork

from .._data.table import Table
from .._messages import listed, warn
from .._output.models import Model, relabelled

MAX_PROBABILITIES = 2_000_000


def warn_if_mixed(table: Table) -> None:
    if table.kind == "mixed":
        continuous = [name for name, states in zip(table.names, table.states, strict=True) if states is None]
        warn(
            "No model will be written: pgmpy cannot fit categories together with continuous columns "
            f"({listed(continuous)}). To get one, bin those with --bins, as in --bins 3."
        )


def fit_model(dag: DAG, table: Table) -> Model | None:
    """By maximum likelihood. None, after a warning, if there can be no model."""
    if table.kind == "mixed":
        return None
    return _fit_tables(dag, table) if table.kind == "discrete" else _fit_gaussians(dag, table)


def _fit_gaussians(dag: DAG, table: Table) -> Model:
    frame = pd.DataFrame(dict(zip(table.names, table.columns, strict=True)))
    if constant := frame.columns[table.constant].tolist():
        warn(f"The model leaves out {listed(constant)}, since a Gaussian variable cannot be constant.")
    model = LinearGaussianBayesianNetwork(dag)
    model.remove_nodes_from(constant)
    return model.fit(frame)


def _fit_tables(dag: DAG, table: Table) -> Model | None:
    states = {
        name: its_states or [column[0].item()]  # a constant number
        for name, its_states, column in zip(table.names, table.states, table.columns, strict=True)
    }
    sizes = {node: math.prod(len(states[member]) for member in (node, *dag.pred[node])) for node in dag}
    if sum(sizes.values()) > MAX_PROBABILITIES:
        largest = max(sizes, key=sizes.__getitem__)
        warn(
            f"No model is written: its tables may hold {MAX_PROBABILITIES:,} probabilities in all, and {largest!r}, "
            f"with {len(dag.pred[largest])} parents, alone needs {sizes[largest]:,}. "
            "Lower --max-indegree, or use fewer states."
        )
        return None
    # pgmpy sorts states and passes names to pandas, so it is given codes and plain names.
    keys = {name: f"v{at}" for at, name in enumerate(table.names)}
    model = DiscreteBayesianNetwork(nx.relabel_nodes(nx.DiGraph(dag), keys)).fit(table.to_frame(list(keys.values())))
    return relabelled(model.get_cpds(), {key: name for name, key in keys.items()}, states)
