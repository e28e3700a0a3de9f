"""A network of discrete series with links of lag 1, as pgmpy's `DynamicBayesianNetwork`."""

from collections.abc import Hashable

import networkx as nx
import numpy as np
from pgmpy.models import DiscreteBayesianNetwork, DynamicBayesianNetwork
from pgmpy.models.DynamicBayesianNetwork import DynamicNode

from .._table.basis import Evidence
from .inference.answers import answer
from .inference.outcomes import Query
from .parameters import Parameters
from .pgmpy_models import Model, table_cpd

_N_DRAWS = 100_000  # if a network is too wide to be summed over


def as_pgmpy(parameters: Parameters, approximate: bool) -> Model | DynamicBayesianNetwork:
    """The dynamic form if it has one. In any other, earlier values are plain nodes."""
    model = parameters.to_pgmpy(approximate)
    has_two_slices = parameters.schema.timeline is not None and all(column.lag <= 1 for column in parameters.columns)
    return _dynamic(model, parameters) if has_two_slices and isinstance(model, DiscreteBayesianNetwork) else model


def _dynamic(model: DiscreteBayesianNetwork, parameters: Parameters) -> DynamicBayesianNetwork:
    """Slice 1 has the links, and slice 0 is a step whose past is not known."""
    columns = parameters.schema.columns
    present = [column.name for column in columns if not column.lag]
    nodes = {column.name: (column.source, 0 if column.lag else 1) for column in columns}
    states: dict[Hashable, list] = {(own.source, slice_): list(own.states) for own in columns for slice_ in (0, 1)}
    dynamic = DynamicBayesianNetwork()
    # Its own method adds only slice 0, and a column with no link would lack the other.
    nx.DiGraph.add_nodes_from(dynamic, [DynamicNode(name, slice_) for name in present for slice_ in (0, 1)])
    cpds = []
    for name in present:
        cpd = model.get_cpds(name)
        parents = [nodes[parent] for parent in cpd.variables[1:]]
        values = cpd.get_values()
        if name in parameters.schema.traits:  # it stays as it is, whatever its parents are
            values = np.tile(np.eye(len(values)), values.shape[1])
            parents.append((name, 0))
        dynamic.add_edges_from([(parent, (name, 1)) for parent in parents])
        cpds.append(table_cpd([(name, 1), *parents], values, states))
        within = [parent for parent in cpd.variables[1:] if parent in present]
        cpds.append(table_cpd([(own, 0) for own in (name, *within)], _given_only(parameters, name, within), states))
    dynamic.add_cpds(*cpds)
    return dynamic


def _given_only(parameters: Parameters, name: Hashable, parents: list[Hashable]) -> np.ndarray:
    """State x group of these parents, with the last changing fastest."""
    columns = parameters.columns
    target, *given = (parameters.schema.variables[own] for own in (name, *parents))
    groups = np.array(list(np.ndindex(*columns.n_states[given])), np.intp)  # group x parent
    values = np.zeros((len(columns), len(groups)), np.intp)
    values[given] = groups.T
    known = np.zeros(values.shape, bool)
    known[given] = True
    question = Query(target, columns[target], _N_DRAWS, 0)
    answers = answer(parameters, parameters.in_order, Evidence(list(values), known), question)
    is_possible = answers.log_likelihoods > -np.inf
    return np.where(is_possible, answers.summaries.T, 1 / columns[target].n_states)
