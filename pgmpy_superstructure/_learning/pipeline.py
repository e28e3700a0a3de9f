"""Options to stages to result. Every public learner is a thin layer over `learn`."""

from collections.abc import Callable
from contextlib import ExitStack

import numpy as np
import pandas as pd
from pgmpy.base import DAG, PDAG

from .._core.constants import padded
from .._core.messages import warn
from .._core.runtime import Runtime
from .._data.table import StateNames
from .._graphs.result import Result
from .._search import effort
from .._search.hill_climbing import climb
from .._search.problem import Problem
from . import learners
from .cautions import about_search, about_time
from .options import Options, check_options
from .preparation import Input, allowed_edges, is_named, problem_of, read_input, runtime_for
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
    run, options, whole = _LEARNERS[learner][0], given.options, problem_of(given, runtime)
    with ExitStack() as stack:
        if learner == "cos":
            stack.enter_context(runtime.winding_up_on_interrupt())
        with runtime.time_share(effort.MMPC_SHARE):
            edges = allowed_edges(given, "either", runtime)
        if is_named(options, "adaptive") or edges is None:
            found = run(whole, learners.Request(options.method, True, edges))
        else:
            was_cut_short = runtime.timed_out
            found = run(whole._replace(allowed=whole.allowed & edges), learners.Request(options.method, False))
            found = learners.Found(found.parents, edges, None if was_cut_short else found.gap)
        verify(found.parents, whole.allowed & (found.arcs | found.arcs.T), whole, given)
        cautions = list(about_search(learner, whole, found))
        if options.refine and (refined := climb(whole, found.parents)) != found.parents:
            verify(refined, whole.allowed, whole, given)
            found = learners.Found(refined, found.arcs)
        result = _result(found, whole, given)
    return result, [*about_time(whole, found, options), *cautions, *whole.score.cautions(found.parents)]


def _result(found: learners.Found, problem: Problem, given: Input) -> Result:
    score, names, runtime = problem.score, given.table.names, problem.runtime
    with runtime.however_late():
        total = score.offset + float(score.families(np.arange(len(names)), padded(found.parents), runtime)[0].sum())
    arcs = [(parent, child) for child, parents in enumerate(found.parents) for parent in parents]
    dag = DAG()
    dag.add_nodes_from(names)
    dag.add_edges_from((names[u], names[v]) for u, v in arcs)
    bound = None if found.gap is None else total + found.gap
    return Result(dag, total, score.name, bound, found.gap == 0, found.arcs, names, given.constraints.one_way(names))


def returned_graph(result: Result, return_type: str) -> DAG | PDAG:
    return result.pdag if return_type == "pdag" else result.dag


def super_structure_of(data: pd.DataFrame, state_names: StateNames | None, options: Options, rule: str) -> np.ndarray:
    check("perm", options)
    with runtime_for(options) as runtime:
        given = read_input(data, state_names, options)
        edges = allowed_edges(given, rule, runtime)
        if is_named(options, "adaptive") or edges is None:
            return learners.adaptive_super_structure(problem_of(given, runtime), edges)
        return edges
