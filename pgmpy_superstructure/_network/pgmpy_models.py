"""Build, check and relabel pgmpy's fitted models."""

from collections.abc import Hashable, Mapping
from typing import Any, TypeAlias

import networkx as nx
import numpy as np
from pgmpy.factors.continuous import LinearGaussianCPD
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork

from .._core.messages import listed, listed_arcs
from .._core.notices import InputError, InputTypeError
from .._core.pgmpy_api import add_cpds

Model: TypeAlias = DiscreteBayesianNetwork | LinearGaussianBayesianNetwork


def checked_cpds(model: Any) -> list[Any]:
    """The CPD of each node, in the order of the nodes."""
    if not isinstance(model, Model):
        raise InputTypeError(
            f"A fitted DiscreteBayesianNetwork or LinearGaussianBayesianNetwork is needed, not {type(model).__name__}. "
            "For a learned DAG: fit_network(dag, data)."
        )
    if not nx.is_directed_acyclic_graph(model):
        raise InputError(f"The model has the cycle {listed_arcs(nx.find_cycle(model))}. Remove one of these arcs.")
    cpds = {cpd.variable: cpd for cpd in model.get_cpds()}
    if unfitted := [node for node in model if node not in cpds]:
        raise InputError(f"The model has no parameters for {listed(unfitted)}. Call model.fit(data) first.")
    for node in model:
        if not np.isfinite(_parameters(cpds[node])).all():
            raise InputError(f"The parameters of {node!r} hold NaN or infinity. Fit the model on more complete data.")
    model.check_model()
    return [cpds[node] for node in model]


def _parameters(cpd: Any) -> np.ndarray:
    if isinstance(cpd, TabularCPD):
        return np.asarray(cpd.values)
    if not isinstance(cpd, LinearGaussianCPD):
        raise InputTypeError(
            f"{cpd.variable!r} has a {type(cpd).__name__}. Only tables and linear Gaussians can be stored."
        )
    if np.shape(cpd.beta) != (len(cpd.variables),) or cpd.std < 0:
        raise InputError(f"{cpd.variable!r} needs an intercept, a coefficient for each parent and a std from 0.")
    return np.append(cpd.beta, cpd.std)


def table_cpd(family: list[Hashable], values: Any, states: Mapping[Hashable, list]) -> TabularCPD:
    """`family` is the child and then its parents."""
    child, *parents = family
    sizes = [len(states[parent]) for parent in parents]
    names = {member: list(states[member]) for member in family}
    return TabularCPD(child, len(states[child]), np.asarray(values), parents or None, sizes or None, names)


def assemble(kind: type[Model], cpds: list[Any]) -> Model:
    model = kind()
    model.add_nodes_from([cpd.variable for cpd in cpds])
    model.add_edges_from([(parent, cpd.variable) for cpd in cpds for parent in cpd.variables[1:]])
    add_cpds(model, cpds)
    return model


def relabelled(cpds: list[TabularCPD], names: Mapping[Any, Hashable], states: Mapping[Any, list]) -> Model:
    """A model of the same tables. `names` maps old names to new ones, and `states` is keyed by the new."""
    tables = [table_cpd([names[member] for member in cpd.variables], cpd.get_values(), states) for cpd in cpds]
    return assemble(DiscreteBayesianNetwork, tables)
