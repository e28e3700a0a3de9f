"""All that a fitted network holds."""

from dataclasses import dataclass, field
from functools import cached_property

import networkx as nx
import numpy as np
from pgmpy.factors.continuous import LinearGaussianCPD
from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork

from .._core.messages import listed
from .._data.schema import Schema
from .._forms.linear import LinearNode
from .._forms.node import Node
from .._forms.table import TableNode
from .pgmpy_models import Model, assemble, table_cpd


@dataclass(frozen=True, eq=False)
class Parameters:
    schema: Schema
    nodes: list[Node]  # by variable
    open_arcs: list[tuple[int, int]]  # (parent, child) of those whose direction the data did not fix
    # By variable, for each group of its categorical parents: too few rows had it. Most variables have none.
    unseen: dict[int, np.ndarray] = field(default_factory=dict)
    # Where all columns are measurements and some have a scale: the fit in the columns' own units, which pgmpy can hold.
    unscaled_nodes: list[Node] | None = None

    @cached_property
    def graph(self) -> nx.DiGraph:
        graph = nx.empty_graph(len(self.nodes), nx.DiGraph)
        graph.add_edges_from((parent, v) for v, node in enumerate(self.nodes) for parent in node.family.parents)
        return graph

    @cached_property
    def in_order(self) -> list[Node]:
        """Parents first."""
        return [self.nodes[v] for v in nx.topological_sort(self.graph)]

    @cached_property
    def kind(self) -> str:
        if all(isinstance(node, TableNode) for node in self.nodes):
            return "discrete"
        is_linear = all(isinstance(node, LinearNode) for node in self.nodes)
        has_own_units = self.unscaled_nodes is not None or not any(column.scale for column in self.schema.columns)
        return "linear-gaussian" if is_linear and has_own_units else "mixed"

    @cached_property
    def has_zeros(self) -> bool:
        return any(isinstance(node, TableNode) and not node.table.all() for node in self.nodes)

    def to_pgmpy(self) -> Model:
        names = self.schema.names
        if self.kind == "mixed":
            measurements = listed(column.name for column in self.schema.columns if column.is_measurement)
            raise ValueError(
                f"pgmpy has no model for categories together with measurements ({measurements}). Use the "
                "FittedNetwork itself, which FittedNetwork.load reads, or bin the measurements."
            )
        states = {column.name: list(column.states) for column in self.schema.columns}
        cpds = []
        for name, node in zip(names, self.unscaled_nodes or self.nodes, strict=True):
            parents = [names[parent] for parent in node.family.parents]
            stored = node.stored()
            if self.kind == "discrete":
                cpds.append(table_cpd([name, *parents], np.array(stored["table"]), states))
            else:
                cpds.append(LinearGaussianCPD(name, stored["beta"], stored["std"], parents))
        return assemble(DiscreteBayesianNetwork if self.kind == "discrete" else LinearGaussianBayesianNetwork, cpds)
