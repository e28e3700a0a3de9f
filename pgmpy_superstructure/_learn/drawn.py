"""What becomes of a search when the user drew the graph: constraints that leave just that one."""

from collections.abc import Hashable
from dataclasses import replace
from typing import cast

import networkx as nx
import numpy as np

from .._core.messages import listed, listed_arcs, option
from .._core.notices import InputError
from .._core.options import Options
from .._core.seeds import generator_of
from .._network.fitting.causes import with_drawn_causes
from .._network.fitting.families import families_of
from .._network.graphs.drawn import DrawnGraph
from .._network.graphs.given import GivenGraph
from .._network.graphs.learned import Origin, causes_of, origin_of, remember, without_unmeasured
from .._network.graphs.result import Result
from .._table.column import Column
from .._table.constraints import Constraints
from .._table.edge_matrices import pair_matrix
from .._table.survival import Survival
from .hidden.places import with_causes
from .input import Input
from .preparation import on_own_scales
from .recipe import Recipe

_OPTIONS_OF_A_SEARCH = (
    "super_structure",
    "ci_test",
    "significance_level",
    "max_cond_vars",
    "max_indegree",
    "method",
    "refine",
)


def with_network(recipe: Recipe, graph: GivenGraph, header: list[Hashable], n_replicates: int) -> Recipe:
    """A learned graph brings the roles of its columns, unless the options name others."""
    defaults = {"learner": "perm"} | {name: getattr(Options, name) for name in _OPTIONS_OF_A_SEARCH}
    for name, default in defaults.items():
        if not n_replicates and not _is_default(getattr(recipe, name), default):
            raise InputError(f"{option(name)} is for a search, and {option('network')} needs none. Leave one out.")
    network = DrawnGraph.of(graph, header)
    learned = {name: getattr(graph, name) for name in ("groups", "weights", "time") if getattr(recipe, name) is None}
    recipe = replace(recipe, **{name: column for name, column in learned.items() if column in header})
    for column in graph.origin.schema.columns if graph.origin and recipe.survival is None else ():
        if column.follow_up and column.name in network.dag:
            survival = Survival.of(column)
            censoring, entry = recipe.censoring or survival.censoring, recipe.entry or survival.entry
            recipe = replace(recipe, survival=survival, censoring=censoring, entry=entry)
    if recipe.max_lag is None and (network.lags or recipe.time is not None):
        recipe = replace(recipe, max_lag=max(1, network.max_lag))
    return replace(recipe, network=network, finds_time=bool(network.lags), hidden_causes=False)


def _is_default(value: object, default: object) -> bool:
    return isinstance(value, str | float | int | None) and value == default


def require_fitting(given: Input) -> None:
    """The drawn graph must suit its table, and whatever else the options say of the arcs."""
    network = cast(DrawnGraph, given.recipe.network)
    table = given.table
    variables = table.schema.variables
    if absent := [name for name in network.lags if name not in variables]:
        raise InputError(
            f"{option('network')} has {listed(absent)}, which the rows lack: the column never changes, or the lag is "
            f"beyond {option('max_lag')}. Draw that edge from the column itself, or raise the limit."
        )
    allowed = given.constraints.allowed  # [child, parent]
    barred = [
        (tail, head)
        for tail, head in network.dag.subgraph(variables).edges
        if not allowed[variables[head], variables[tail]]
        if (tail, head) not in network.undecided or not allowed[variables[tail], variables[head]]
    ]
    if barred:
        raise InputError(
            f"{option('network')} has the arcs {listed_arcs(barred)}, which a root, a tier, a forbidden edge or an "
            "experiment rules out. Change one of the two."
        )
    required = [(table.names[parent], table.names[child]) for child, parent in given.constraints.required]
    if lacking := [arc for arc in required if not network.dag.has_edge(*arc)]:
        raise InputError(f"{option('network')} lacks the required edges {listed_arcs(lacking)}. Draw them in it.")


def held_to_network(given: Input) -> Input:
    table = given.table
    arcs = cast(DrawnGraph, given.recipe.network).dag.subgraph(table.names).edges
    is_drawn = pair_matrix("network", list(arcs), table.names).T  # [child, parent]
    allowed = is_drawn | given.constraints.allowed & table.columns.is_context
    recipe = replace(given.recipe, learner="perm", super_structure="complete", method="auto", max_indegree=None)
    return given._replace(constraints=Constraints(allowed, np.argwhere(is_drawn), is_free=False), recipe=recipe)


def as_drawn(given: Input, result: Result) -> tuple[Input, Result]:
    """The result with the graph's latent nodes, and the input with draws of those that the columns measure."""
    network = cast(DrawnGraph, given.recipe.network)
    dag = network.dag.copy()
    origin = cast(Origin, origin_of(result.dag))
    remember(dag, origin._replace(tiers=None, open_arcs=network.undecided))
    fitted = without_unmeasured(dag, None, given.table.schema)[0]
    if causes := causes_of(fitted, None):
        rng = generator_of(given.recipe.random_state)
        sampled = with_sampled_causes(causes, on_own_scales(given), fitted, rng).table
        given = with_causes(given, causes)._replace(table=given.table.with_causes_of(sampled))
    return given, replace(result, dag=dag, is_optimal=False, upper_bound=None)


def with_sampled_causes(causes: list[Column], given: Input, dag: nx.DiGraph, rng: np.random.Generator) -> Input:
    """With these hidden causes of a graph that is already there. The input is on its own scales."""
    if given.recipe.objects:
        raise InputError(
            f"The network has the hidden causes {listed(cause.name for cause in causes)}, which the scoring_method "
            "object's own rows lack. Pass a name instead, or learn with hidden_causes=False."
        )
    given = with_causes(given, causes)
    table = given.table
    if given.recipe.read_as not in ("mixed", table.without_survival().kind):
        raise InputError(f'This scoring_method cannot take the hidden cause {causes[0].name!r}. Pass "auto" or "bic".')
    variables = table.schema.variables
    parents = [sorted(variables[parent] for parent in dag.pred.get(name, ())) for name in table.names]
    is_mixed = np.ones(len(table.names), bool)
    drawn = with_drawn_causes(table, families_of(table, parents, is_mixed), is_mixed, rng)
    return given.on_part(drawn.table)._replace(log_density_of_draws=float(drawn.log_densities.sum()))
