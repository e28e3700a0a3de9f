"""From a recipe through its stages to a result. Every public learner is a thin layer over `learn`."""

from collections.abc import Callable, Hashable
from contextlib import nullcontext
from itertools import compress
from typing import NamedTuple, cast

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.base import DAG, PDAG

from .._core.constants import padded
from .._core.notices import Notice, issue
from .._core.runtime import Runtime
from .._network.graphs.learned import remember
from .._network.graphs.result import Result
from .._scores.gaussian.copies import refuse_collinear, refuse_copies
from .._search import effort, learners
from .._search.candidates.guide import Guide
from .._search.hill_climbing import climb
from .._search.problem import Problem
from .._table.causes import FEWEST_CHILDREN
from .._table.edge_matrices import undirected_graph
from .._table.table import Table
from .cautions import (
    about_chance,
    about_interventions,
    about_mixed_bic,
    about_search,
    about_time,
    about_time_for_causes,
)
from .drawn import as_drawn, held_to_network
from .experiments import shown_by_experiment
from .gap_cautions import warn_of_gaps
from .hidden.discovery import hidden_causes
from .input import Input, cleaned, read_input, runtime_for
from .preparation import allowed_edges, in_own_order, normalised_names, on_own_scales, origin_for, prior_of, problem_of
from .recipe import Recipe
from .series import read_for_search
from .structural_em import BorrowedDraws, StructuralEM
from .verification import verify

_LEARNERS = {"cos": learners.cos, "perm": learners.perm, "hill_climbing": learners.hill_climbing}


class Searched(NamedTuple):
    result: Result
    cautions: list[Notice]  # what the user should be told about it
    guide: Guide | None  # for a search on similar rows
    filling: StructuralEM | None  # of the gaps, if this search made it
    completed: Input  # what it searched last: on its own scales, with draws in any gaps
    parents: list[list[int]]  # among the variables of that


class Learned(NamedTuple):
    given: Input  # with any hidden causes, and with copies of the rows in place of any weights
    result: Result


def learn(data: pd.DataFrame, recipe: Recipe, keep: Callable[[Result], object] = lambda result: None) -> Result:
    """`keep` is given the result first, which after Ctrl-C in COS is the only way that it gets out."""
    with runtime_for(recipe) as runtime:
        given = read_for_search(*cleaned(data, recipe))
        warn_of_gaps(given.table)
        return learn_from(given, runtime, keep).result


def learn_from(given: Input, runtime: Runtime, keep: Callable[[Result], object] = lambda result: None) -> Learned:
    given = given.in_population()
    if given.recipe.network is not None:
        return Learned(*as_drawn(given, search(held_to_network(given), runtime).result))
    given, (result, cautions, *_) = search_with_causes(given, runtime)
    keep(result)
    if runtime.was_interrupted:
        raise KeyboardInterrupt
    for caution in [*cautions, *about_interventions(given, result.dag)]:
        issue(caution)
    return Learned(given, result)


def search_with_causes(given: Input, runtime: Runtime) -> tuple[Input, Searched]:
    """With those hidden causes that the recipe asks for and the rows show, and the input that has them."""
    plain = search(given, runtime)
    if not (given.recipe.hidden_causes and given.may_have_causes) or runtime.was_interrupted:
        return given, plain
    with runtime.time_share(effort.HIDDEN_CAUSES_SHARE):
        causes = None if runtime.is_late() else hidden_causes(plain.completed, plain.parents, runtime)
    if runtime.timed_out:
        plain.cautions.append(about_time_for_causes(given.recipe))
    idle: set[Hashable] = set()
    while causes is not None and len(idle) < len(causes.columns):
        with_causes = causes.added_to(given, left_out=idle)
        searched = search(with_causes, runtime)
        dag = searched.result.dag
        newly_idle = {name for name in dag.latents if dag.degree[name] < FEWEST_CHILDREN}
        if not newly_idle:
            return with_causes, searched
        idle |= newly_idle
    return given, plain


def search(given: Input, runtime: Runtime) -> Searched:
    searched = _search(given, runtime)
    if given.precedence is None or not nx.has_path(searched.result.dag, *given.precedence[::-1]):
        return searched
    return _search(given, runtime, with_scaffold=True)


def prepared(given: Input) -> Input:
    """Ready for many searches on some of its rows."""
    if not _keeps_order(given.recipe):
        given = in_own_order(given)
    return on_own_scales(given)._replace(is_prepared=True)


def _keeps_order(recipe: Recipe) -> bool:
    """The published searches break ties by the order of the columns, and keep that."""
    return (recipe.learner == "hill_climbing" or recipe.method == "swap") and recipe.named_super_structure != "adaptive"


def _search(given: Input, runtime: Runtime, with_scaffold: bool = False) -> Searched:
    """No search can bar a path. So the *scaffold*, an arc in the direction of the precedence, bars it as a cycle."""
    recipe = given.recipe
    refuses_exact_fits = given.policy.refuses_exact_fits
    unscaled = given.table  # for refusing exact fits. A prepared table is scaled already, but it refuses none
    if not given.is_prepared:
        given = _checked_and_ordered(given, runtime, _keeps_order(recipe))
        unscaled = given.table
        given = on_own_scales(given)
    blank = given.table.blank
    own_constraints = given.constraints
    if with_scaffold:
        given = given._replace(constraints=own_constraints.requiring(*_scaffold(given)))
    filling = None
    with runtime.winding_up_on_interrupt() if recipe.learner == "cos" else nullcontext():
        if blank is None:
            whole = problem_of(given, runtime)
            found, cautions = _find(whole, given)
        else:
            source: StructuralEM | BorrowedDraws
            if given.completed is None:
                source = filling = StructuralEM(given, unscaled, runtime)
                filling.run()
            else:
                source = BorrowedDraws(given, given.completed, runtime)
            given = source.given
            whole = source.last_problem()
            with runtime.time_share(effort.COMPLETED_SEARCH_SHARE):
                found, cautions = _find(whole, given)
            found = found._replace(parents=source.supported(found.parents), gap=None)  # a proof would be of the draws
        if given.table.schema.causes:
            found = found._replace(gap=None)  # likewise
        if with_scaffold:
            given = given._replace(constraints=own_constraints)
            whole = problem_of(given, runtime)
            found = _without_idle_scaffold(found, whole, given)
        result = _result(found, whole, given, blank)
    if unscaled.blank is not None and refuses_exact_fits:
        _refuse_exact_neighbourhoods(unscaled, result.dag)
    cautions += [*whole.score.cautions(found.parents), *about_mixed_bic(given, found)]
    return Searched(result, [*about_time(whole, found, recipe), *cautions], found.guide, filling, given, found.parents)


def _scaffold(given: Input) -> tuple[int, int]:
    first, second = cast(tuple[Hashable, Hashable], given.precedence)
    return given.table.schema.variables[first], given.table.schema.variables[second]


def _without_idle_scaffold(found: learners.Found, problem: Problem, given: Input) -> learners.Found:
    """It stays if it is allowed and raises the score. Any proof was of other constraints."""
    parent, child = _scaffold(given)
    others = [member for member in found.parents[child] if member != parent]
    with problem.runtime.however_late():
        sets = padded([found.parents[child], others])
        with_arc, without = problem.score.families(np.array([child, child]), sets, problem.runtime)[0]
    parents = list(found.parents)
    if with_arc <= without or not problem.allowed[child, parent]:
        parents[child] = others
    return found._replace(parents=parents, gap=None)


def _refuse_exact_neighbourhoods(table: Table, dag: DAG) -> None:
    """The parts of a sum may be its children as well as its parents."""
    for child in dag:
        refuse_collinear(table, [table.schema.variables[name] for name in (child, *nx.all_neighbors(dag, child))])


def _checked_and_ordered(given: Input, runtime: Runtime, keeps_order: bool = False) -> Input:
    if given.table.blank is not None and given.policy.refuses_exact_fits:
        refuse_copies(given.table, runtime)
    return given if keeps_order else in_own_order(given)


def _find(whole: Problem, given: Input) -> tuple[learners.Found, list[Notice]]:
    run = _LEARNERS[given.recipe.learner]
    recipe = given.recipe
    runtime = whole.runtime
    with runtime.time_share(effort.MMPC_SHARE):
        edges = allowed_edges(given, "either", runtime)
    if recipe.named_super_structure == "adaptive" or edges is None:
        found = run(whole, learners.Strategy(recipe.method, True, edges))
    else:
        was_cut_short = runtime.timed_out
        found = run(whole.within(edges), learners.Strategy(recipe.method, False))
        found = found._replace(arcs=edges, gap=None if was_cut_short else found.gap)
    verify(found.parents, found.arcs, whole, given)
    cautions = [*about_search(recipe.learner, whole, found), *about_chance(given, found)]
    refined = climb(whole, found.parents) if recipe.refine else found.parents
    if refined != found.parents:
        verify(refined, whole.allowed, whole, given)
        found = found._replace(parents=refined, gap=None)
    return found, cautions


def _result(found: learners.Found, problem: Problem, given: Input, blank: np.ndarray | None) -> Result:
    """`blank` marks the cells of the given table that hold draws."""
    table = given.table
    variables = np.arange(len(table.names))
    with problem.runtime.however_late():
        family_scores = problem.score.families(variables, padded(found.parents), problem.runtime)[0]
    score = (problem.score.offset + float(family_scores.sum()) - given.log_density_of_draws) / given.policy.copies_a_row

    dag = DAG()
    dag.add_nodes_from(table.names_of(variables))
    parents_of = dict(zip(table.names, map(table.names_of, found.parents), strict=True))
    dag.add_edges_from([(parent, child) for child in dag for parent in parents_of[child]])
    is_node = ~table.columns.is_context
    dag.remove_nodes_from(table.names_of(np.flatnonzero(~is_node)))
    one_way = given.constraints.one_way(table.names)
    if table.fixed is not None:
        one_way = one_way._replace(by_experiment=shown_by_experiment(dag, one_way, given, blank, problem.runtime))
    remember(dag, origin_for(given, one_way.among(dag)))
    return Result(
        dag=dag,
        score=score,
        scoring_method=problem.score.name,
        upper_bound=None if found.gap is None else score + found.gap / given.policy.copies_a_row,
        is_optimal=found.gap == 0,
        _allowed=found.arcs[np.ix_(is_node, is_node)] if not is_node.all() else found.arcs,
        _names=list(compress(table.names, is_node)),
        _one_way=one_way,
        structure_prior=prior_of(given).name,
        normalised=normalised_names(table),
    )


def returned_graph(result: Result, return_type: str) -> DAG | PDAG:
    return result.pdag if return_type == "pdag" else result.dag


def super_structure_of(data: pd.DataFrame, recipe: Recipe, rule: str) -> nx.Graph:
    with runtime_for(recipe) as runtime:
        given = read_input(*cleaned(data, recipe))
        warn_of_gaps(given.table)
        given = _checked_and_ordered(given.in_population(), runtime)
        unscaled = given.table
        given = on_own_scales(given)
        if given.table.blank is not None:
            filling = StructuralEM(given, unscaled, runtime)
            filling.run()
            given = filling.given
        edges = allowed_edges(given, rule, runtime)
        if recipe.named_super_structure == "adaptive" or edges is None:
            edges = learners.adaptive_super_structure(problem_of(given, runtime), edges)
        return undirected_graph(edges, given.table.names, given.table.names_of(range(len(edges))))
