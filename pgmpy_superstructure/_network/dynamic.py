"""A network of discrete series with links of lag 1, as pgmpy's `DynamicBayesianNetwork`."""

from collections.abc import Hashable

import numpy as np
from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork, DynamicBayesianNetwork

from .._table.schema import Schema
from .pgmpy_models import table_cpd


def as_dynamic(model: DiscreteBayesianNetwork, schema: Schema) -> DynamicBayesianNetwork:
    """From the network of one step and its past. Slice 1 has the links, and slice 0 is a step with an unknown past."""
    present = [column.name for column in schema.columns if not column.lag]
    nodes = {column.name: (column.source, 0 if column.lag else 1) for column in schema.columns}
    states: dict[Hashable, list] = {
        (name, slice_): list(schema[schema.variables[name]].states) for name in present for slice_ in (0, 1)
    }
    dynamic = DynamicBayesianNetwork()
    dynamic.add_nodes_from(present)
    cpds = []
    for name in present:
        cpd = model.get_cpds(name)
        parents = [nodes[parent] for parent in cpd.variables[1:]]
        values = cpd.get_values()
        if name in schema.traits:  # it stays as it is, whatever its parents are
            values = np.tile(np.eye(len(values)), values.shape[1])
            parents.append((name, 0))
        dynamic.add_edges_from((parent, (name, 1)) for parent in parents)
        cpds.append(table_cpd([(name, 1), *parents], values, states))
        within = [parent for parent in cpd.variables[1:] if parent in present]
        cpds.append(table_cpd([(own, 0) for own in (name, *within)], _given_only(model, name, within), states))
    dynamic.add_cpds(*cpds)
    return dynamic


def _given_only(model: DiscreteBayesianNetwork, name: Hashable, parents: list[Hashable]) -> np.ndarray:
    """State x group of these parents."""
    joint = VariableElimination(model).query([name, *parents], show_progress=False)
    values = joint.values.transpose([joint.variables.index(own) for own in (name, *parents)])
    values = values.reshape(len(values), -1) + np.finfo(float).tiny  # a group that cannot occur is uniform
    return values / values.sum(axis=0)
