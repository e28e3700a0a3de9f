"""Fit a pgmpy model to the very rows and states that the learner saw."""

import math

import networkx as nx
import numpy as np
from pgmpy.base import DAG
from pgmpy.factors.continuous import LinearGaussianCPD
from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork

from .._core.messages import listed, warn
from .._data.table import Table
from .pgmpy_models import Model, assemble, relabelled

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
    """pgmpy's own fit drops a parent whose spread is a millionth of another's."""
    if constant := [name for name, is_constant in zip(table.names, table.constant, strict=True) if is_constant]:
        warn(f"The model leaves out {listed(constant)}, since a Gaussian variable cannot be constant.")
    number, (standard, log_scales) = {name: v for v, name in enumerate(table.names)}, table.standardised()
    cpds = []
    for child in np.flatnonzero(~table.constant):
        parents = [number[name] for name in dag.pred[table.names[child]] if name not in constant]
        design = np.reshape([standard.columns[v] for v in parents], (len(parents), table.n_rows)).T
        weights = np.linalg.lstsq(design, standard.columns[child])[0]
        residuals = standard.columns[child] - design @ weights
        slopes = weights * np.exp(log_scales[child] - log_scales[parents])
        intercept = table.columns[child].mean() - slopes @ [table.columns[v].mean() for v in parents]
        deviation = residuals.std(ddof=min(len(parents) + 1, table.n_rows - 1)) * np.exp(log_scales[child])
        cpds.append(
            LinearGaussianCPD(table.names[child], [intercept, *slopes], deviation, [table.names[v] for v in parents])
        )
    return assemble(LinearGaussianBayesianNetwork, cpds)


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
