"""The score of a given graph, and what each of its arcs adds."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from ..._core.constants import padded
from ..._core.messages import listed, require_columns
from ..._core.notices import InputError, issue
from ..._core.options import Options
from ..._core.runtime import Runtime
from ..._learn.hidden.places import with_causes
from ..._learn.input import Input, read_input
from ..._learn.preparation import in_own_order, on_own_scales, problem_of
from ..._learn.recipe import Recipe
from ..._learn.roles import declared_roles
from ..._learn.series import with_series
from ..._network.fitting.causes import with_drawn_causes
from ..._network.fitting.families import families_of
from ..._network.fitting.series import context_arcs
from ..._network.graphs.given import GivenGraph
from ..._network.graphs.learned import Origin, causes_of
from ..._scores.selection import takes_order
from ..._table.clusters import read_clusters, with_clusters
from ..._table.column import Column
from ..._table.constraints import read_constraints
from ..._table.survival import Survival
from ..._table.table import Table
from ..._table.time.timeline import source_of

_Family = tuple[Hashable, list[Hashable]]  # a child and its parents


class GraphScore:
    def __init__(self, graph: GivenGraph, data: pd.DataFrame, scoring_method: Any, runtime: Runtime) -> None:
        graph = graph.for_rows(data, None)
        graph.warn_of_other_columns(data, graph.groups)
        given = _read(graph, data, scoring_method)
        self._arcs = list(graph.dag.edges)
        self._dag = graph.dag
        if graph.time is not None:
            given, self._dag = _unrolled(graph, given, data)
        given = on_own_scales(in_own_order(given.in_population()))
        if causes := causes_of(graph.dag, graph.origin):
            given = _with_drawn(causes, given, self._dag)
        self._log_density_of_draws = given.log_density_of_draws
        self._variables = given.table.schema.variables
        self._runtime = runtime
        self._copies_a_row = given.policy.copies_a_row
        self._score = problem_of(given, runtime).score
        families = [(child, list(self._dag.pred[child])) for child in given.table.names]
        self._of_children = dict(zip(given.table.names, self._of_families(families), strict=True))
        for caution in self._score.cautions([self._numbered(parents) for _, parents in families]):
            issue(caution)

    def total(self) -> float:
        return (self._score.offset - self._log_density_of_draws) / self._copies_a_row + float(
            sum(self._of_children.values())
        )

    def gains(self) -> pd.DataFrame:
        """Largest first."""
        arcs = self._arcs
        without = [(head, [parent for parent in self._dag.pred[head] if parent != tail]) for tail, head in arcs]
        table = pd.DataFrame(arcs, columns=["from", "to"], dtype=object)
        table["gain"] = np.array([self._of_children[head] for _, head in arcs]) - self._of_families(without)
        return table.sort_values("gain", ascending=False, kind="stable", ignore_index=True)

    def _numbered(self, names: list[Hashable]) -> list[int]:
        return sorted(self._variables[name] for name in names)

    def _of_families(self, families: list[_Family]) -> np.ndarray:
        if not families:
            return np.empty(0)
        children = np.array([self._variables[child] for child, _ in families])
        parent_sets = padded([self._numbered(parents) for _, parents in families])
        scores = self._score.families(children, parent_sets, self._runtime)[0]
        for (child, parents), score in zip(families, scores, strict=True):
            if not np.isfinite(score):
                raise InputError(
                    f"{self._score.name} cannot score {child!r} given {listed(parents)}: there are too few rows for "
                    "these parents, or they fit it exactly. Give it fewer parents, or choose another scoring_method."
                )
        return scores / self._copies_a_row


def _unrolled(graph: GivenGraph, given: Input, data: pd.DataFrame) -> tuple[Input, nx.DiGraph]:
    """As a search has it, and the graph with the context that its discrete columns need."""
    if given.recipe.objects:
        raise InputError("The network has earlier values, which the scoring_method object's rows lack. Pass a name.")
    series = graph.series(given.table, data, given.recipe.is_auto, np.random.default_rng(0))
    given = with_series(given, replace(series, max_lag=max(source_of(name)[1] for name in graph.dag) or 1))
    dag = nx.DiGraph(graph.dag)
    dag.add_nodes_from(given.table.names)
    dag.add_edges_from(context_arcs(dag, given.table, series))
    return given, dag


def _with_drawn(causes: list[Column], given: Input, dag: nx.DiGraph) -> Input:
    if given.recipe.objects:
        raise InputError(
            f"The network has the hidden causes {listed(cause.name for cause in causes)}, which the scoring_method "
            "object's own rows lack. Pass a name instead, or learn with hidden_causes=False."
        )
    given = with_causes(given, causes)
    table = given.table
    if given.recipe.read_as not in ("mixed", table.without_survival().kind):
        raise InputError(f'This scoring_method cannot take the hidden cause {causes[0].name!r}. Pass "auto" or "bic".')
    parents = [sorted(table.schema.variables[parent] for parent in dag.pred[name]) for name in table.names]
    is_mixed = np.ones(len(table.names), bool)
    drawn = with_drawn_causes(table, families_of(table, parents, is_mixed), is_mixed, np.random.default_rng(0))
    return given.on_part(drawn.table)._replace(log_density_of_draws=float(drawn.log_densities.sum()))


def _read(graph: GivenGraph, data: pd.DataFrame, scoring_method: Any) -> Input:
    """The columns keep the kinds that the graph was learned with, if a search with this score could have had them.

    Otherwise they are read afresh, as that search would. The time to an event, groups and experiments stay either way.
    """
    data = graph.learned_codes.as_gaps(data)
    own = graph.own_columns(data, {})
    _refuse_gaps(own, graph.origin)
    if graph.groups is not None:
        require_columns("The network's groups", [graph.groups], data.columns)
    groups = graph.groups if graph.time is None else None  # series are laid out later
    options = Options(scoring_method, missing="category", groups=groups, weights=graph.weights)
    recipe = Recipe.of("perm", options, asked=graph.dates(own))
    # An object has its own reading, and "auto" guesses where no other score does.
    if graph.origin is not None and not recipe.objects and recipe.is_auto == graph.origin.was_auto:
        table = graph._replace(missing_codes=dict.fromkeys(own, ())).read(data, {}, None)  # it seeks no further codes
        if _can_score(recipe, table):
            if groups is not None:
                table = with_clusters(table, read_clusters(groups, data[groups]))
            return Input.of(table, read_constraints(None, table.names, None), recipe)

    roles = declared_roles(recipe)._replace(
        survival=_survival(graph)
    )  # whatever the graph has as a node is no identifier
    given = read_input(data.loc[:, [name in own or name == groups for name in data]], recipe, roles)
    return given._replace(table=replace(given.table, fixed=graph.cells_set_in(data, given.table.names, None)))


def _refuse_gaps(data: pd.DataFrame, origin: Origin | None) -> None:
    columns = [] if origin is None else origin.schema.columns
    have_blank_state = {column.name for column in columns if column.has_blank_state}
    with_gaps = [name for name, cells in data.items() if cells.hasnans and name not in have_blank_state]
    if with_gaps:
        raise InputError(
            f"Columns {listed(with_gaps)} have missing values, and a score needs complete rows. Pass data.dropna(), "
            "or use cross_validate, which takes gaps."
        )


def _survival(graph: GivenGraph) -> Survival | None:
    """As the graph was learned with it."""
    columns = [] if graph.origin is None else graph.origin.schema.columns
    return next((Survival.of(column) for column in columns if column.follow_up and column.name in graph.dag), None)


def _can_score(recipe: Recipe, table: Table) -> bool:
    needs_order = any(column.is_ordered or column.is_amount for column in table.columns)
    if needs_order:
        return takes_order(recipe.scoring_method)
    return recipe.read_as in ("mixed", table.without_survival().kind)
