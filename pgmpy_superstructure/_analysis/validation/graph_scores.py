"""The score of a given graph, and what each of its arcs adds."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from ..._core.constants import padded
from ..._core.messages import listed, require_columns
from ..._core.notices import InputError, issue
from ..._core.options import Options
from ..._core.pgmpy_api import Arc
from ..._core.runtime import Runtime
from ..._learn.drawn import with_sampled_causes
from ..._learn.input import Input, read_input
from ..._learn.preparation import in_own_order, on_own_scales, problem_of
from ..._learn.recipe import Recipe
from ..._learn.roles import declared_roles
from ..._learn.series import with_series
from ..._network.fitting.series import context_arcs
from ..._network.graphs.given import GivenGraph
from ..._network.graphs.learned import Origin, causes_of, without_unmeasured
from ..._scores.protocols import LocalScore
from ..._scores.selection import takes_order
from ..._table.clusters import read_clusters, with_clusters
from ..._table.constraints import read_constraints
from ..._table.inference.lab_values import refuse_measurements_as_text
from ..._table.interventions import FEWEST_FREE_ROWS
from ..._table.survival import Survival
from ..._table.table import Table
from ..._table.time.timeline import plain_name, source_of

_Family = tuple[Hashable, list[Hashable]]  # a child and its parents


class GraphScore:
    def __init__(
        self, graph: GivenGraph, data: pd.DataFrame, scoring_method: Any, runtime: Runtime, takes_gaps: bool
    ) -> None:
        graph = graph.for_rows(data, None)
        graph.warn_of_other_columns(data, graph.groups)
        given = _read(graph, data, scoring_method, takes_gaps)
        dag = graph.dag
        if graph.time is not None:
            given, dag = _unrolled(graph, given, data)
        self._dag = without_unmeasured(dag, graph.origin, given.table.schema)[0]
        self._arcs = [arc for arc in graph.dag.edges if self._dag.has_edge(*arc)]
        given = on_own_scales(in_own_order(given.in_population()))
        if causes := causes_of(self._dag, graph.origin):
            given = with_sampled_causes(causes, given, self._dag, np.random.default_rng(0))
        self._given = given
        self._variables = given.table.schema.variables
        self._runtime = runtime

    def total(self) -> float:
        score = self._score_of(self._given)
        of_families = self._of_families(score, [(child, list(self._dag.pred[child])) for child in self._variables])
        offset = (score.offset - self._given.log_density_of_draws) / self._given.policy.copies_a_row
        return offset + float(of_families.sum())

    def gains(self) -> pd.DataFrame:
        """Largest first. Each is from the rows that have its child and all that child's parents."""
        table = self._given.table
        gaps = table.gaps()
        arcs_by_rows = defaultdict(list)
        for tail, head in self._arcs:
            arcs_by_rows[gaps[self._numbered([head, *self._dag.pred[head]])].any(axis=0).tobytes()].append((tail, head))
        gains: dict[Arc, float] = {}
        for lacking, arcs in arcs_by_rows.items():
            score = self._score_of(self._on_rows(np.flatnonzero(~np.frombuffer(lacking, bool)), arcs[0][1]))
            whole = [(head, list(self._dag.pred[head])) for _, head in arcs]
            without = [(head, [parent for parent in self._dag.pred[head] if parent != tail]) for tail, head in arcs]
            gains |= zip(arcs, self._of_families(score, whole) - self._of_families(score, without), strict=True)
        frame = pd.DataFrame([tuple(map(plain_name, arc)) for arc in self._arcs], columns=["from", "to"], dtype=object)
        frame["gain"] = np.array([gains[arc] for arc in self._arcs], float)
        return frame.sort_values("gain", ascending=False, kind="stable", ignore_index=True)

    def _on_rows(self, rows: np.ndarray, child: Hashable) -> Input:
        table = self._given.table
        if len(rows) == table.n_rows:
            return self._given
        if len(rows) < FEWEST_FREE_ROWS:
            raise InputError(
                f"Only {len(rows)} rows have {child!r} and its parents {listed(self._dag.pred[child])}, which is too "
                "few to weigh those arcs. Leave out the emptiest of these columns."
            )
        return self._given.on_part(replace(table.with_rows(rows), blank=None))

    def _score_of(self, given: Input) -> LocalScore:
        score = problem_of(given, self._runtime).score
        for caution in score.cautions([self._numbered(self._dag.pred[child]) for child in self._variables]):
            issue(caution)
        return score

    def _numbered(self, names: Iterable[Hashable]) -> list[int]:
        return sorted(self._variables[name] for name in names)

    def _of_families(self, score: LocalScore, families: list[_Family]) -> np.ndarray:
        children = np.array([self._variables[child] for child, _ in families])
        parent_sets = padded([self._numbered(parents) for _, parents in families])
        scores = score.families(children, parent_sets, self._runtime)[0]
        for (child, parents), own in zip(families, scores, strict=True):
            if not np.isfinite(own):
                raise InputError(
                    f"{score.name} cannot score {child!r} given {listed(parents)}: there are too few rows for "
                    "these parents, or they fit it exactly. Give it fewer parents, or choose another scoring_method."
                )
        return scores / self._given.policy.copies_a_row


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


def _read(graph: GivenGraph, data: pd.DataFrame, scoring_method: Any, takes_gaps: bool) -> Input:
    """The columns keep the kinds that the graph was learned with, if a search with this score could have had them.

    Otherwise they are read afresh, as that search would. The time to an event, groups and experiments stay either way.
    """
    data = graph.learned_codes.as_gaps(data)
    own = graph.own_columns(data, {})
    with_gaps = _columns_with_gaps(own, graph.origin)
    if with_gaps and not takes_gaps:
        raise InputError(
            f"Columns {listed(with_gaps)} have missing values, and this score needs complete rows. Pass data.dropna(), "
            "or use cross_validate, which takes gaps."
        )
    if graph.groups is not None:
        require_columns("The network's groups", [graph.groups], data.columns)
    groups = graph.groups if graph.time is None else None  # series are laid out later
    options = Options(scoring_method, missing="keep" if with_gaps else "category", groups=groups, weights=graph.weights)
    recipe = Recipe.of("perm", options, asked=graph.dates(own))
    # An object has its own reading, and "auto" guesses where no other score does.
    if graph.origin is not None and not recipe.objects and recipe.is_auto == graph.origin.was_auto:
        table = graph._replace(missing_codes=dict.fromkeys(own, ())).read(data, {}, None)  # it seeks no further codes
        if _can_score(recipe, table):
            if groups is not None:
                table = with_clusters(table, read_clusters(groups, data[groups]))
            return Input.of(table, read_constraints(None, table.names, None), recipe)

    if recipe.is_auto and graph.origin is None:
        refuse_measurements_as_text(own)
    is_plain = graph.origin is None and not recipe.is_auto  # so the score is the one that pgmpy and bnlearn give
    usual_labels = {} if is_plain else graph.usual_labels(data, own.columns)
    # Whatever the graph has as a node is no identifier.
    roles = declared_roles(recipe)._replace(survival=_survival(graph), usual_labels=usual_labels)
    given = read_input(data.loc[:, [name in own or name == groups for name in data]], recipe, roles)
    return given._replace(table=replace(given.table, fixed=graph.cells_set_in(data, given.table.names, None)))


def _columns_with_gaps(data: pd.DataFrame, origin: Origin | None) -> list[Hashable]:
    columns = [] if origin is None else origin.schema.columns
    have_blank_state = {column.name for column in columns if column.has_blank_state}
    return [name for name, cells in data.items() if cells.hasnans and name not in have_blank_state]


def _survival(graph: GivenGraph) -> Survival | None:
    """As the graph was learned with it."""
    columns = [] if graph.origin is None else graph.origin.schema.columns
    return next((Survival.of(column) for column in columns if column.follow_up and column.name in graph.dag), None)


def _can_score(recipe: Recipe, table: Table) -> bool:
    needs_order = any(column.is_ordered or column.is_amount for column in table.columns)
    if needs_order:
        return takes_order(recipe.scoring_method)
    return recipe.read_as in ("mixed", table.without_survival().kind)
