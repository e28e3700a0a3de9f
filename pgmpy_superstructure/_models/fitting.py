"""Fit a whole network to the very rows and states that a learner sees."""

import math
from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from typing import NamedTuple

import networkx as nx
import numpy as np

from .._core.messages import listed, listed_arcs, warn
from .._data.scales import Scale
from .._data.schema import Column, Schema, Span
from .._data.table import Table
from .._graphs.origin import Origin
from .em import fit_nodes
from .families import families_of, graph_of
from .nodes import Family
from .parameters import Parameters
from .rescaling import on_model_scales
from .tables import PLENTY_OF_ROWS

_FEWEST_SHARED_ROWS = 3  # any two lie on a line


class Bins(NamedTuple):
    limits: list[float]
    span: Span  # of the numbers that were cut


def fit_parameters(
    dag: nx.DiGraph,
    origin: Origin | None,
    open_arcs: Collection[tuple[Hashable, Hashable]],
    table: Table,
    bins: Mapping[Hashable, Bins],
    smoothing: float,
    rng: np.random.Generator,
) -> Parameters:
    """Of the graph's variables. Only a network of categories keeps those that are constant."""
    table = _without_unusable(table.reordered(np.flatnonzero([name in dag for name in table.names])))
    number = {name: v for v, name in enumerate(table.names)}
    parents = [[number[u] for u in dag.pred[name] if u in number] for name in table.names]
    is_in_mixed_part = _in_mixed_parts(table, parents)
    is_mixed = is_in_mixed_part.copy()
    if origin is not None and table.kind == "mixed":  # its score may have counted on a logistic form
        is_mixed |= _has_thin_table(table, parents)
    families = families_of(table, parents, is_mixed)
    _warn_of_unobserved_arcs(table, families)
    scaled, scales = on_model_scales(table, families, is_in_mixed_part | (origin is not None and origin.is_auto))

    fit = fit_nodes(scaled, families, smoothing, is_mixed, rng)
    if fit.unsettled:
        warn(
            f"The parameters of {listed(table.names_of(fit.unsettled))} did not converge, so they may be off. Too few "
            "rows have these columns together. Leave out the emptiest of them, or give them fewer parents."
        )
    unscaled_nodes = None
    if scales and table.kind == "continuous":
        unscaled_nodes = fit_nodes(table, families, smoothing, is_mixed, rng).nodes
    columns = [_column(table, v, bins.get(name), scales.get(v)) for name, v in number.items()]
    numbered_arcs = sorted((number[u], number[v]) for u, v in open_arcs if {u, v} <= number.keys())
    return Parameters(Schema(columns), fit.nodes, numbered_arcs, fit.unseen, unscaled_nodes)


def _without_unusable(table: Table) -> Table:
    if table.kind == "discrete":
        return _with_constants_as_states(table)
    if table.constant.any():
        constant = listed(table.names_of(np.flatnonzero(table.constant)))
        warn(f"The model leaves out {constant}, since a Gaussian variable cannot be constant.")
        return table.reordered(np.flatnonzero(~table.constant))
    return table


def _with_constants_as_states(table: Table) -> Table:
    pairs = list(zip(table.columns, table.states, strict=True))
    columns = [column if states else np.zeros(len(column), np.uint8) for column, states in pairs]
    return replace(table, columns=columns, states=[states or [column[0].item()] for column, states in pairs])


def _in_mixed_parts(table: Table, parents: list[list[int]]) -> np.ndarray:
    """Variable: its connected part of the graph has both kinds. So an unrelated column changes no other's form."""
    is_mixed = np.zeros(len(parents), bool)
    for part in nx.weakly_connected_components(graph_of(parents)):
        is_mixed[list(part)] = len({table.states[v] is None for v in part}) == 2
    return is_mixed


def _has_thin_table(table: Table, parents: list[list[int]]) -> np.ndarray:
    n_groups = [math.prod(len(table.states[parent] or [0]) for parent in members) for members in parents]
    return np.array([count * PLENTY_OF_ROWS > table.n_rows for count in n_groups])


def _warn_of_unobserved_arcs(table: Table, families: list[Family]) -> None:
    if table.blank is None:
        return
    known = ~table.gaps()
    arcs = [
        (table.names[parent], table.names[family.child])
        for family in families
        for parent in family.parents
        if (known[parent] & known[family.child]).sum() < min(_FEWEST_SHARED_ROWS, table.n_rows)
    ]
    if arcs:
        warn(
            f"Fewer than {_FEWEST_SHARED_ROWS} rows have both ends of {listed_arcs(arcs)}, so what the model says of "
            "these effects may be arbitrary. Remove the arcs, or add rows that have both columns."
        )


def _column(table: Table, variable: int, bins: Bins | None, scale: Scale | None) -> Column:
    name, states = table.names[variable], table.states[variable]
    if bins is not None:
        return Column(name, states, bins.limits, span=bins.span)
    if states is None:
        return Column(name, None, scale=scale, span=Span.of(table.observed(variable)))
    return Column(name, states)
