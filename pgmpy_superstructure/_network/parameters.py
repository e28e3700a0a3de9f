"""All that a fitted network holds."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import networkx as nx
import numpy as np
from pgmpy.factors.continuous import LinearGaussianCPD
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork

from .._core.messages import listed
from .._core.notices import InputError
from .._table.basis import ModelColumns
from .._table.column import Column
from .._table.constraints import between_roots
from .._table.schema import Schema
from .graphs.diagram import Diagram
from .nodes.family import Family
from .nodes.linear import LinearNode
from .nodes.node import Node
from .nodes.table import TableNode
from .pgmpy_models import Model, assemble, checked_cpds, table_cpd
from .tabulation import as_tables


class MissedEffect(NamedTuple):
    """A treatment's effect that the network does not reproduce, since its estimate allows for more than arcs can."""

    treatment: int
    target: int
    words: str  # both figures, and the likely cause


@dataclass(frozen=True, eq=False)
class Parameters:
    columns: ModelColumns
    nodes: list[Node]  # by variable
    open_arcs: list[tuple[int, int]]  # (parent, child) of those whose direction the data did not fix
    # By variable, for each group of its categorical parents: too few rows had it. Most variables have none.
    unseen: dict[int, np.ndarray] = field(default_factory=dict)
    # Where all columns hold numbers, but some have a scale, bins or a curved effect: a fit that pgmpy can hold, with
    # straight lines in the columns' own units.
    unscaled_nodes: list[Node] | None = None
    # The tiers that the learner was given, by variable; see `tier_numbers`. None if the graph is the caller's own.
    tiers: dict[int, int] | None = None
    missed_effect: MissedEffect | None = None
    pgmpy_roles: Mapping[str, list[int]] = field(default_factory=dict)  # such as "latents", of a model from pgmpy
    confounded: Sequence[tuple[int, int]] = ()  # (parent, child) of the arcs that stand for a hidden cause of both
    # Among the variables, if the caller's graph has hidden causes that no column measures. The nodes then have further
    # parents, which are no causes.
    diagram: Diagram | None = None

    @classmethod
    def of_pgmpy(cls, model: Model) -> "Parameters":
        """Such a model is the caller's own, and so is each of its directions."""
        cpds = checked_cpds(model)
        is_discrete = isinstance(model, DiscreteBayesianNetwork)
        columns = [
            Column(name, "category", tuple(cpd.state_names[name])) if is_discrete else Column(name, "measurement")
            for name, cpd in zip(model, cpds, strict=True)
        ]
        held = ModelColumns.plain(Schema(tuple(columns)))
        number = held.schema.variables.__getitem__
        nodes: list[Node] = []
        for v, cpd in enumerate(cpds):
            family = Family.of(held, v, map(number, cpd.variables[1:]))
            if is_discrete:
                nodes.append(TableNode(family, np.asarray(cpd.get_values(), float).T))
            else:
                nodes.append(LinearNode(family, np.asarray(cpd.beta, float), float(cpd.std)))
        roles = {role: sorted(map(number, names)) for role, names in sorted(model.get_role_dict().items())}
        return cls(held, nodes, [], pgmpy_roles=roles)

    @property
    def schema(self) -> Schema:
        return self.columns.schema

    @cached_property
    def graph(self) -> nx.DiGraph:
        graph = nx.empty_graph(len(self.nodes), nx.DiGraph)
        graph.add_edges_from((parent, v) for v, node in enumerate(self.nodes) for parent in node.family.parents)
        return graph

    @cached_property
    def inert_arcs(self) -> set[tuple[int, int]]:
        """Those that are confounded, or between two roots. They hold an association, and no action passes them."""
        return between_roots(self.graph.edges, self.tiers or {}).union(self.confounded)

    @cached_property
    def causal_graph(self) -> nx.DiGraph:
        return nx.DiGraph(nx.restricted_view(self.graph, [], self.inert_arcs))  # a view could not be pickled

    @cached_property
    def in_order(self) -> list[Node]:
        """Parents first."""
        return [self.nodes[v] for v in nx.topological_sort(self.graph)]

    @cached_property
    def kind(self) -> Literal["discrete", "linear-gaussian", "mixed"]:
        if not any(column.is_quantity and not column.is_hidden for column in self.columns):
            return "discrete"
        return "linear-gaussian" if self.unscaled_nodes is not None or is_linear_gaussian(self.nodes) else "mixed"

    @cached_property
    def has_zeros(self) -> bool:
        return any(isinstance(node, TableNode) and not node.table.all() for node in self.nodes)

    def draws(self, n_rows: int, rng: np.random.Generator) -> dict[int, np.ndarray]:
        values: dict[int, np.ndarray] = {}
        for node in self.in_order:
            values[node.family.child] = node.sample(values, rng.random(n_rows))
        return values

    def to_pgmpy(self, approximate: bool = False) -> Model:
        if self.diagram is not None and not approximate:
            pair = " and ".join(repr(self.schema.names[v]) for v in next(iter(self.diagram.bidirected.edges)))
            raise InputError(
                f"pgmpy has no model for a hidden cause that no column measures, such as that of {pair}, and would "
                "give wrong effects of actions. Use the FittedNetwork itself, which FittedNetwork.load reads, or pass "
                "approximate=True for a model that holds just the associations."
            )
        model = self._without_roles(approximate)
        if self.schema.causes:
            model.with_role("latents", [column.name for column in self.schema.causes], inplace=True)
        for role, members in self.pgmpy_roles.items():
            model.with_role(role, [self.schema.names[member] for member in members], inplace=True)
        return model

    def _without_roles(self, approximate: bool) -> Model:
        if self.schema.survival is not None:
            raise InputError(
                f"pgmpy has no model for a time to an event ({self.schema.names[self.schema.survival]!r}). Use the "
                "FittedNetwork itself, which FittedNetwork.load reads."
            )
        if self.kind == "mixed" and self.columns.is_context.any():
            terms = listed(column.name for column in self.columns if column.is_context)
            raise InputError(
                f"pgmpy has no model for states with a trend, a season or a patient's level ({terms}). Use the "
                "FittedNetwork itself, which FittedNetwork.load reads."
            )
        if self.kind == "mixed":
            measurements = listed(column.name for column in self.schema.without_causes().columns if column.is_quantity)
            raise InputError(
                f"pgmpy has no model for categories together with measurements ({measurements}). Use the "
                "FittedNetwork itself, which FittedNetwork.load reads, or bin the measurements."
            )
        if self.kind == "discrete":
            return assemble(DiscreteBayesianNetwork, self._table_cpds())
        if self.unscaled_nodes is not None and not approximate:
            bent = listed(node.family.column.name for node in self.nodes if not is_linear_gaussian([node]))
            raise InputError(
                f"pgmpy has only straight lines and normal noise, so it would give other answers about {bent}, which "
                "the model holds with a curve, a skewed scale or steps. Use the FittedNetwork itself, which "
                "FittedNetwork.load reads, or pass approximate=True for a fit with straight lines."
            )
        cpds = []
        for node in self.unscaled_nodes or self.nodes:
            *parents, name = self._names_in(node.family)
            stored = node.stored()
            cpds.append(LinearGaussianCPD(name, stored["beta"], stored["std"], parents))
        return assemble(LinearGaussianBayesianNetwork, cpds)

    def _table_cpds(self) -> list[TabularCPD]:
        tables = as_tables(self.nodes)
        states = {node.family.column.name: list(node.family.column.states) for node in tables}
        cpds = []
        for node in tables:
            *parents, name = self._names_in(node.family)
            cpds.append(table_cpd([name, *parents], node.table.T, states))
        return cpds

    def _names_in(self, family: Family) -> list[Hashable]:
        return [self.schema.names[member] for member in family.members]


def is_linear_gaussian(nodes: list[Node]) -> bool:
    """In the columns' own units."""
    return all(
        isinstance(node, LinearNode) and not (node.family.widths or node.family.column.basis.scale) for node in nodes
    )
