"""Fit a whole network to the very rows and states that a learner sees."""

import math
import time
from collections.abc import Collection, Hashable, Mapping

import networkx as nx
import numpy as np

from ..._core.blas import one_blas_thread
from ..._core.messages import listed, listed_arcs, option
from ..._core.notices import notify
from ..._core.pgmpy_api import Arc
from ..._table.basis import Basis
from ..._table.column import Column, Span
from ..._table.scales import Scale
from ..._table.shaping import rescaled, with_knots, with_trends
from ..._table.table import Table
from ..graphs.learned import Origin, causes_of, without_unmeasured
from ..nodes.family import Family
from ..nodes.table import PLENTY_OF_ROWS
from ..parameters import Parameters, is_linear_gaussian
from .causes import with_drawn_causes
from .em import fit_nodes
from .families import families_of, graph_of
from .rescaling import on_model_scales

_FEWEST_SHARED_ROWS = 3  # any two lie on a line


@one_blas_thread
def fit_parameters(
    dag: nx.DiGraph,
    origin: Origin | None,
    open_arcs: Collection[Arc],
    table: Table,
    smoothing: float,
    rng: np.random.Generator,
    keeps_units: bool = False,
    deadline: float = math.inf,
    straight: Collection[Hashable] = (),
    scales: Mapping[Hashable, Scale] = {},
) -> Parameters:
    """Of the graph's variables. Only a network of categories keeps those that are constant.

    With `keeps_units`, no skewed measurement becomes normal scores. Nor does one that is `straight`, whose effects do
    not curve either, though it may be given one of the `scales`.
    EM stops at the `deadline`, by `time.time`.
    """
    table = _without_unusable(table.with_variables(np.flatnonzero([name in dag for name in table.names])))
    dag, diagram = without_unmeasured(dag, origin, table.schema)
    table = _with_first_draws(table, causes_of(dag, origin), rng)
    variables = table.schema.variables
    parents = [[variables[parent] for parent in dag.pred[name] if parent in variables] for name in table.names]
    stepped = with_trends(table)
    is_in_mixed_part = _in_mixed_parts(stepped, parents)
    has_all_forms = is_in_mixed_part.copy()  # variable: it is not held to the forms that pgmpy has
    if origin is not None and stepped.score_kind == "mixed":  # its score may have counted on a logistic form
        has_all_forms |= _has_thin_table(stepped, parents)
    families = families_of(stepped, parents, has_all_forms)
    _warn_of_unobserved_arcs(stepped, families)

    scaled = stepped
    may_bend = np.array([name not in straight for name in table.names])
    if not keeps_units:
        scaled = on_model_scales(stepped, families, may_bend & _may_be_scaled(table, origin, is_in_mixed_part))
    scaled = rescaled(scaled, {variables[name]: scale for name, scale in scales.items()})
    may_curve = may_bend & _may_curve(origin, is_in_mixed_part)
    may_curve[table.causes] = False
    shaped = _with_spans(with_knots(scaled, may_curve), table.without_causes())
    families = families_of(shaped, parents, has_all_forms)
    if table.schema.causes:
        shaped = with_drawn_causes(shaped, families, has_all_forms, rng).table
        table = table.without_causes().with_causes_of(shaped)

    fit = fit_nodes(shaped, families, smoothing, has_all_forms, rng, deadline)
    if fit.unsettled and time.time() > deadline:
        names = table.names_of(fit.unsettled)
        finding = f"Time ran out before the parameters of {listed(names)} converged, so they may be off."
        notify("out_of_time", finding, f"Raise {option('time_limit')}.", names)
    elif fit.unsettled:
        notify(
            "not_converged",
            f"The parameters of {listed(table.names_of(fit.unsettled))} did not converge, so they may be off. Too few "
            "rows have these columns together.",
            "Leave out the emptiest of them, or give them fewer parents.",
            columns=table.names_of(fit.unsettled),
        )
    unscaled_nodes = None
    if table.kind == "continuous" and not is_linear_gaussian(fit.nodes):
        unscaled_nodes = fit_nodes(
            table, families_of(table, parents, has_all_forms), smoothing, has_all_forms, rng, deadline
        ).nodes

    def numbered(arcs: Collection[Arc]) -> list[tuple[int, int]]:
        return sorted(
            (variables[u], variables[v]) for u, v in arcs if {u, v} <= variables.keys() and dag.has_edge(u, v)
        )

    tiers = None
    if origin is not None and origin.tiers is not None:
        tiers = {variables[name]: tier for name, tier in origin.tiers.items() if name in variables}
    confounded = numbered(origin.confounded) if origin else []
    return Parameters(
        shaped.columns,
        fit.nodes,
        numbered(open_arcs),
        fit.unseen,
        unscaled_nodes,
        tiers,
        confounded=confounded,
        diagram=diagram and diagram.renamed(variables),
    )


def _with_first_draws(table: Table, causes: list[Column], rng: np.random.Generator) -> Table:
    """With these hidden causes as mere noise, so that they pass through the choice of bases as any column does."""
    table = table.with_causes(causes)
    measured = [v for v in table.causes.tolist() if table.columns[v].is_measurement]
    return table.with_values({v: rng.normal(size=table.n_rows) for v in measured})


def _may_be_scaled(table: Table, origin: Origin | None, is_in_mixed_part: np.ndarray) -> np.ndarray:
    """Variable: it may be held as normal scores. Under "auto" the search has decided that."""
    if origin is None or origin.normalised is None:
        return is_in_mixed_part
    return np.array([column.source in origin.normalised for column in table.columns])


def _may_curve(origin: Origin | None, is_in_mixed_part: np.ndarray) -> np.ndarray:
    """Variable: its effects may curve. Here a curve can turn no arc round, so more may than in the search."""
    if origin is None:
        return is_in_mixed_part
    return (origin.was_auto & is_in_mixed_part) | origin.has_curves


def _without_unusable(table: Table) -> Table:
    if table.kind == "discrete":
        return _with_constants_as_states(table)
    if table.constant.any():
        constant = table.names_of(np.flatnonzero(table.constant))
        notify(
            "set_aside",
            f"The model leaves out {listed(constant)}, since a Gaussian variable cannot be constant.",
            columns=constant,
        )
        return table.with_variables(np.flatnonzero(~table.constant))
    return table


def _with_constants_as_states(table: Table) -> Table:
    constants = np.flatnonzero(table.columns.is_measurement).tolist()
    table = table.with_bases({v: Basis(only_value=table.values[v][0].item()) for v in constants})
    return table.with_values({v: np.zeros(table.n_rows, np.uint8) for v in constants})


def _in_mixed_parts(table: Table, parents: list[list[int]]) -> np.ndarray:
    """Variable: its connected part of the graph is neither all categories nor all measurements.

    So an unrelated column changes no other's form.
    """
    is_mixed = np.zeros(len(parents), bool)
    for part in nx.weakly_connected_components(graph_of(parents)):
        is_mixed[list(part)] = {table.columns[v].kind for v in part} not in ({"category"}, {"measurement"})
    return is_mixed


def _has_thin_table(table: Table, parents: list[list[int]]) -> np.ndarray:
    """Variable: a table would have too few rows for each group of its parents, so a regression may do better."""
    families = [Family.of(table.columns, child, members) for child, members in enumerate(parents)]
    return np.array([family.n_groups * PLENTY_OF_ROWS > table.n_rows for family in families])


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
        notify(
            "few_known_rows",
            f"Fewer than {_FEWEST_SHARED_ROWS} rows have both ends of {listed_arcs(arcs)}, so what the model says of "
            "these effects may be arbitrary.",
            "Remove the arcs, or add rows that have both columns.",
            columns=dict.fromkeys(end for arc in arcs for end in arc),
        )


def _with_spans(table: Table, raw: Table) -> Table:
    """With the range of each measurement in its own unit."""
    measurements = [v for v in range(len(raw.names)) if table.columns[v].is_measurement]
    return table.with_bases({v: table.columns[v].basis._replace(span=Span.of(raw.observed(v))) for v in measurements})
