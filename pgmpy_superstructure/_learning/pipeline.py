"""Options to stages to result. Every public learner is a thin layer over `learn`."""

from collections.abc import Callable, Hashable
from contextlib import ExitStack

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.base import DAG, PDAG

from .._core.constants import padded
from .._core.messages import warn
from .._core.runtime import Runtime
from .._data.edges import undirected_graph
from .._data.scales import normalised
from .._data.table import StateNames, Table
from .._graphs.origin import remember
from .._graphs.result import Result
from .._search import effort
from .._search.hill_climbing import climb
from .._search.problem import Problem
from .._statistics.gaussian.copies import refuse_collinear, refuse_copies
from .._statistics.selection import is_auto
from . import learners
from .cautions import about_chance, about_default_score, about_search, about_time
from .experiments import shown_by_experiment
from .gaps import LAST_ROUNDS, StructuralEM
from .options import Options, check_options
from .preparation import Input, allowed_edges, in_own_order, is_named, prior_of, problem_of, read_input, runtime_for
from .verification import verify

_LEARNERS = {
    "cos": (learners.cos, ("auto", "dp", "ilp")),
    "perm": (learners.perm, ("auto", "swap")),
    "hill_climbing": (learners.hill_climbing, ("auto",)),
}


def learn(
    learner: str,
    data: pd.DataFrame,
    state_names: StateNames | None,
    options: Options,
    keep: Callable[[Result], object] = lambda result: None,
) -> Result:
    """`keep` is given the result first, which after Ctrl-C in COS is the only way that it gets out."""
    check(learner, options)
    with runtime_for(options) as runtime:
        return learn_from(learner, read_input(data, state_names, options), runtime, keep)


def learn_from(
    learner: str, given: Input, runtime: Runtime, keep: Callable[[Result], object] = lambda result: None
) -> Result:
    result, cautions = search(learner, given, runtime)
    keep(result)
    if runtime.was_interrupted:
        raise KeyboardInterrupt
    for caution in cautions:
        warn(caution)
    return result


def check(learner: str, options: Options) -> None:
    check_options(options, _LEARNERS[learner][1])


def search(learner: str, given: Input, runtime: Runtime) -> tuple[Result, list[str]]:
    """The result, and what the user should be told about it."""
    options = given.options
    is_papers = (
        learner == "hill_climbing" or options.method == "swap"
    )  # these keep their ties, which follow the columns
    as_given = given.table
    given, rescaled = _prepared(given, runtime, reorders=is_named(options, "adaptive") or not is_papers)
    with ExitStack() as stack:
        if learner == "cos":
            stack.enter_context(runtime.winding_up_on_interrupt())
        blank = given.table.blank
        if blank is None:
            whole = problem_of(given, runtime)
            found, cautions = _find(learner, whole, given)
        else:
            filling = StructuralEM(given, runtime)
            filling.run()
            given, whole = filling.given, filling.problem()
            with runtime.time_share(effort.COMPLETED_SEARCH_SHARE):
                found, cautions = _find(learner, whole._replace(most_rounds=LAST_ROUNDS), given)
            found = learners.Found(filling.supported(found.parents), found.arcs)  # a proof would be of the draws
        result = _result(found, whole, given, blank, rescaled)
    if as_given.blank is not None and not as_given.is_resample:
        _refuse_exact_families(as_given, result.dag)
    cautions += [*whole.score.cautions(found.parents), *about_default_score(given, found)]
    return result, [*about_time(whole, found, options), *cautions]


def _refuse_exact_families(table: Table, dag: DAG) -> None:
    """A sum of columns shows only on the rows that have them all, so it is sought where the graph points to one."""
    number = {name: v for v, name in enumerate(table.names)}
    for child in dag:
        refuse_collinear(table, [number[name] for name in (child, *nx.all_neighbors(dag, child))])


def _prepared(given: Input, runtime: Runtime, reorders: bool) -> tuple[Input, list[Hashable]]:
    if given.table.blank is not None and not given.table.is_resample:
        refuse_copies(given.table, runtime)
    given = in_own_order(given) if reorders else given
    if not is_auto(given.options.scoring_method):
        return given, []
    table, scales = normalised(given.table)
    return given._replace(table=table), table.names_of(scales)


def _find(learner: str, whole: Problem, given: Input) -> tuple[learners.Found, list[str]]:
    run, options, runtime = _LEARNERS[learner][0], given.options, whole.runtime
    with runtime.time_share(effort.MMPC_SHARE):
        edges = allowed_edges(given, "either", runtime)
    if is_named(options, "adaptive") or edges is None:
        found = run(whole, learners.Request(options.method, True, edges))
    else:
        was_cut_short = runtime.timed_out
        found = run(whole.within(edges), learners.Request(options.method, False))
        found = learners.Found(found.parents, edges, None if was_cut_short else found.gap)
    verify(found.parents, found.arcs, whole, given)
    cautions = [*about_search(learner, whole, found), *about_chance(given, found)]
    if options.refine and (refined := climb(whole, found.parents)) != found.parents:
        verify(refined, whole.allowed, whole, given)
        found = learners.Found(refined, found.arcs)
    return found, cautions


def _result(
    found: learners.Found, problem: Problem, given: Input, blank: np.ndarray | None, rescaled: list[Hashable]
) -> Result:
    """`blank` marks the cells of the given table that hold draws."""
    score, names, runtime = problem.score, given.table.names, problem.runtime
    with runtime.however_late():
        total = score.offset + float(score.families(np.arange(len(names)), padded(found.parents), runtime)[0].sum())
    dag = DAG()
    dag.add_nodes_from(given.table.names_of(range(len(names))))
    parents_of = dict(zip(names, map(given.table.names_of, found.parents), strict=True))
    dag.add_edges_from([(parent, child) for child in dag for parent in parents_of[child]])
    bound = None if found.gap is None else total + found.gap
    one_way = given.constraints.one_way(names)
    if given.table.fixed is not None:
        one_way = one_way._replace(by_experiment=shown_by_experiment(dag, one_way, given, blank, runtime))
    remember(dag, one_way, given.table, is_auto(given.options.scoring_method))
    return Result(
        dag, total, score.name, bound, found.gap == 0, found.arcs, names, one_way, prior_of(given).name, rescaled
    )


def returned_graph(result: Result, return_type: str) -> DAG | PDAG:
    return result.pdag if return_type == "pdag" else result.dag


def super_structure_of(data: pd.DataFrame, state_names: StateNames | None, options: Options, rule: str) -> nx.Graph:
    check("perm", options)
    with runtime_for(options) as runtime:
        given = _prepared(read_input(data, state_names, options), runtime, reorders=True)[0]
        if given.table.blank is not None:
            filling = StructuralEM(given, runtime)
            filling.run()
            given = filling.given
        edges = allowed_edges(given, rule, runtime)
        if is_named(options, "adaptive") or edges is None:
            edges = learners.adaptive_super_structure(problem_of(given, runtime), edges)
        return undirected_graph(edges, given.table.names, data.columns)
