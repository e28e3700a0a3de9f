"""Fit a whole network to the very rows and states that a learner sees."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace

import networkx as nx
import numpy as np

from .._core.messages import listed, warn
from .._data.scales import normalised
from .._data.schema import Column, Schema
from .._data.table import Table
from .completion import Completion, families_of
from .parameters import Parameters

_BURN_IN, _STEPS_IF_ALL_BLANK = 6, 40  # each step of EM leaves about the share of the error that is blank
_DRAWS = (10, 40)  # for the last steps, whose noise stays in the parameters
_LEAST_SMOOTHING = 1e-3  # with gaps; a draw could never leave a probability of 0


def fit_parameters(
    dag: nx.DiGraph,
    open_arcs: Collection[tuple[Hashable, Hashable]],
    table: Table,
    limits: Mapping[Hashable, list[float]],
    smoothing: float,
    rng: np.random.Generator,
) -> Parameters:
    """Of the graph's variables. Only a network of categories keeps those that are constant."""
    table = table.reordered(np.flatnonzero([name in dag for name in table.names]))
    if table.kind == "discrete":
        table = _with_constants_as_states(table)
    elif table.constant.any():
        constant = listed(table.names_of(np.flatnonzero(table.constant)))
        warn(f"The model leaves out {constant}, since a Gaussian variable cannot be constant.")
        table = table.reordered(np.flatnonzero(~table.constant))
    table, scales = normalised(table) if table.kind == "mixed" else (table, {})
    number = {name: v for v, name in enumerate(table.names)}
    families = families_of(table, [[number[u] for u in dag.pred[name] if u in number] for name in table.names])
    completion = Completion(table, rng)
    if table.blank is None or not table.blank.any():
        nodes = completion.fit(families, smoothing)
    else:
        smoothing = max(smoothing, _LEAST_SMOOTHING)
        for _ in range(_BURN_IN + round(_STEPS_IF_ALL_BLANK * table.blank.mean(axis=1).max() ** 2)):
            completion.redraw(nodes := completion.fit(families, max(smoothing, 1)))
        for n_draws in _DRAWS:
            nodes = completion.fit_to_many(families, nodes, smoothing, n_draws)
    columns = [Column(name, table.states[v], limits.get(name), scales.get(v)) for name, v in number.items()]
    return Parameters(
        Schema(columns), nodes, sorted((number[u], number[v]) for u, v in open_arcs if {u, v} <= number.keys())
    )


def _with_constants_as_states(table: Table) -> Table:
    pairs = list(zip(table.columns, table.states, strict=True))
    columns = [column if states else np.zeros(len(column), np.uint8) for column, states in pairs]
    return replace(table, columns=columns, states=[states or [column[0].item()] for column, states in pairs])
