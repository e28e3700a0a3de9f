"""Options to stages to result. Every public learner is a thin layer over `learn`."""

import functools
from collections.abc import Callable
from contextlib import ExitStack

import joblib
import numpy as np
import pandas as pd
from pgmpy import config
from pgmpy.base import DAG, PDAG

from . import _learners
from ._data.edges import pair_matrix
from ._data.table import StateNames, Table, encode
from ._messages import warn
from ._options import Options, changed_test_options, check_options
from ._result import Result
from ._runtime import Runtime
from ._search.hill_climbing import climb
from ._search.problem import Problem
from ._statistics.protocols import padded
from ._statistics.selection import data_kind, make_score, make_test
from ._structure.mmpc import mmpc

_LEARNERS = {
    "cos": (_learners.cos, ("auto", "dp", "ilp")),
    "perm": (_learners.perm, ("auto", "swap")),
    "hill_climbing": (_learners.hill_climbing, ("auto",)),
}


def learn(
    learner: str,
    data: pd.DataFrame,
    state_names: StateNames | None,
    options: Options,
    keep: Callable[[Result], object] = lambda result: None,
) -> Result:
    """`keep` is given the result first, which after Ctrl-C in COS is the only way that it gets out."""
    search, methods = _LEARNERS[learner]
    check_options(options, methods)
    with _runtime_for(options) as runtime, ExitStack() as stack:
        table = encode(data, state_names, options.missing, data_kind(options.scoring_method, options.ci_test))
        whole, is_adaptive = _problem(table, options, runtime), _is_named(options, "adaptive")
        if learner == "cos":
            stack.enter_context(runtime.winding_up_on_interrupt())
        with runtime.time_share(0.4):
            edges = _super_structure(table, options, "either", runtime)
        if is_adaptive or edges is None:
            found = search(whole, _learners.Request(options.method, True, edges))
            edges = found.arcs
        else:
            found = search(whole._replace(allowed=whole.allowed & edges), _learners.Request(options.method, False))
        is_proved = found.gap == 0
        if options.refine and (refined := climb(whole, found.parents)) != found.parents:
            found = _learners.Found(refined, found.arcs)
        score, parents = whole.score, padded(found.parents)
        with runtime.however_late():
            total = score.offset + float(score.families(np.arange(len(parents)), parents, runtime)[0].sum())
    dag = DAG()
    dag.add_nodes_from(table.names)
    dag.add_edges_from((table.names[u], table.names[v]) for v, its in enumerate(found.parents) for u in its)
    bound = None if found.gap is None else total + found.gap
    keep(result := Result(dag, total, score.name, bound, found.gap == 0, edges, table.names))
    if runtime.was_interrupted:
        raise KeyboardInterrupt
    if runtime.timed_out and not result.is_optimal:
        warn(f"The search could not finish within time_limit={options.time_limit}. This is the best graph found.")
    elif learner == "cos" and not is_proved:
        warn(
            "COS could not prove this graph optimal within its bounds on effort and memory. "
            "Pass a max_indegree or a sparser super_structure."
        )
    if score.most_parents == parents.shape[1] < whole.max_indegree and not is_proved:
        warn(
            f"Some variables have {score.most_parents} parents, where a heuristic search stops adding them. The score "
            "is probably fitting noise, as happens with few rows and many columns. Pass a max_indegree."
        )
    return result


def returned_graph(result: Result, return_type: str) -> DAG | PDAG:
    return result.dag.to_pdag() if return_type == "pdag" else result.dag


def super_structure_of(data: pd.DataFrame, state_names: StateNames | None, options: Options, rule: str) -> np.ndarray:
    check_options(options, ("auto",))
    with _runtime_for(options) as runtime:
        table = encode(data, state_names, options.missing, data_kind(options.scoring_method, options.ci_test))
        edges = _super_structure(table, options, rule, runtime)
        if _is_named(options, "adaptive") or edges is None:
            return _learners.adaptive_super_structure(_problem(table, options, runtime), edges)
        return edges


def _problem(table: Table, options: Options, runtime: Runtime) -> Problem:
    """The problem with no super-structure."""
    score = make_score(options.scoring_method, table, options.equivalent_sample_size, options.missing)
    max_indegree = len(table.names) if options.max_indegree is None else int(options.max_indegree)
    return Problem(
        score, _possible_arcs(score.constant), max_indegree, np.random.default_rng(options.random_state), runtime
    )


def _is_named(options: Options, name: str) -> bool:
    return isinstance(options.super_structure, str) and options.super_structure == name


_count_cores = functools.cache(joblib.cpu_count)  # honours a container's CPU quota, at the cost of reading files


def _runtime_for(options: Options) -> Runtime:
    cores, jobs = _count_cores(), options.n_jobs or 1
    threads = max(1, cores + 1 + jobs) if jobs < 0 else min(jobs, cores)
    return Runtime(threads, options.time_limit, options.show_progress and config.SHOW_PROGRESS)


def _possible_arcs(constant: np.ndarray) -> np.ndarray:
    """A constant column depends on nothing and explains nothing."""
    return np.outer(~constant, ~constant) & ~np.eye(len(constant), dtype=bool)


def _super_structure(table: Table, options: Options, rule: str, runtime: Runtime) -> np.ndarray | None:
    """The allowed edges; for "adaptive", those to start from, if the options ask for tests."""
    if not isinstance(options.super_structure, str):
        given = pair_matrix("super_structure", options.super_structure, table.names)
        return given | given.T
    if options.super_structure == "complete":
        return ~np.eye(len(table.names), dtype=bool)
    if options.super_structure == "adaptive" and rule == "either" and not changed_test_options(options):
        return None
    test = make_test(options.ci_test, table, options.missing)
    return mmpc(test, _possible_arcs(table.constant), options.significance_level, options.max_cond_vars, rule, runtime)
