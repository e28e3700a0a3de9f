"""Options to stages to result. Every public learner is a thin layer over `learn`."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd
from pgmpy import config
from pgmpy.base import DAG, PDAG

from ._data.edges import pair_matrix
from ._data.table import StateNames, Table, encode
from ._messages import warn
from ._options import Options, check_options
from ._result import Result
from ._runtime import Runtime
from ._search.exact import exact_search
from ._search.hill_climbing import climb
from ._search.parent_sets import candidate_parent_sets
from ._search.swap import swap_search
from ._statistics.protocols import LocalScore, padded
from ._statistics.selection import data_kind, make_score, make_test
from ._structure.mmpc import mmpc


@dataclass
class _Problem:
    score: LocalScore
    allowed: np.ndarray  # [child, parent]
    max_indegree: int
    rng: np.random.Generator
    runtime: Runtime


class _Found(NamedTuple):
    parents: list[list[int]]
    gap: float | None = None
    is_optimal: bool = False


class Learner(NamedTuple):
    search: Callable[[_Problem], _Found]
    methods: tuple[str, ...]


def _cos(problem: _Problem) -> _Found:
    runtime = problem.runtime
    with runtime.time_share(0.7):
        sets, complete = candidate_parent_sets(problem.score, problem.allowed, problem.max_indegree, runtime)
    choice, gap = exact_search(sets, problem.rng, runtime)
    return _Found(sets[choice].as_lists(), gap if complete else None, complete and gap is None)


def _perm(problem: _Problem) -> _Found:
    runtime, n = problem.runtime, problem.score.n_variables
    with runtime.time_share(0.7):
        sets, _ = candidate_parent_sets(problem.score, problem.allowed, problem.max_indegree, runtime)
    return _Found(sets[swap_search(sets, problem.rng.permutation(n), runtime)[0]].as_lists())


def _hill_climbing(problem: _Problem) -> _Found:
    empty = [()] * problem.score.n_variables
    return _Found(climb(problem.score, empty, problem.allowed, problem.max_indegree, problem.runtime))


COS = Learner(_cos, ("auto", "dp"))
PERM = Learner(_perm, ("auto", "swap"))
HILL_CLIMBING = Learner(_hill_climbing, ("auto",))


def learn(learner: Learner, data: pd.DataFrame, state_names: StateNames | None, options: Options) -> Result:
    check_options(options, learner.methods)
    with _runtime_for(options) as runtime:
        table = encode(data, state_names, options.missing, data_kind(options.scoring_method, options.ci_test))
        score = make_score(options.scoring_method, table, options.equivalent_sample_size, options.missing)
        with runtime.time_share(0.4):
            allowed = _super_structure(table, options, "either", runtime)
        n = len(table.names)
        max_indegree = n if options.max_indegree is None else int(options.max_indegree)
        possible = _possible_arcs(table)
        rng = np.random.default_rng(options.random_state)
        found = learner.search(_Problem(score, allowed & possible, max_indegree, rng, runtime))
        if (
            options.refine
            and (refined := climb(score, found.parents, possible, max_indegree, runtime)) != found.parents
        ):
            found = _Found(refined)
        with runtime.time_share(math.inf):
            total = score.offset + float(score.families(np.arange(n), padded(found.parents), runtime)[0].sum())
    if runtime.timed_out:
        warn(f"The search could not finish within time_limit={options.time_limit}. This is the best graph found.")
    dag = DAG()
    dag.add_nodes_from(table.names)
    dag.add_edges_from((table.names[u], table.names[v]) for v, parents in enumerate(found.parents) for u in parents)
    bound = total if found.is_optimal else None if found.gap is None else total + found.gap
    return Result(dag, total, score.name, bound, found.is_optimal, allowed, table.names)


def returned_graph(result: Result, return_type: str) -> DAG | PDAG:
    return result.dag.to_pdag() if return_type == "pdag" else result.dag


def super_structure_of(data: pd.DataFrame, state_names: StateNames | None, options: Options, rule: str) -> np.ndarray:
    check_options(options, ("auto",))
    with _runtime_for(options) as runtime:
        table = encode(data, state_names, options.missing, data_kind(None, options.ci_test))
        return _super_structure(table, options, rule, runtime)


_count_cores = functools.cache(joblib.cpu_count)  # honours a container's CPU quota, at the cost of reading files


def _runtime_for(options: Options) -> Runtime:
    cores, jobs = _count_cores(), options.n_jobs or 1
    threads = max(1, cores + 1 + jobs) if jobs < 0 else min(jobs, cores)
    return Runtime(threads, options.time_limit, options.show_progress and config.SHOW_PROGRESS)


def _possible_arcs(table: Table) -> np.ndarray:
    """A constant column depends on nothing and explains nothing."""
    return np.outer(~table.constant, ~table.constant) & ~np.eye(len(table.names), dtype=bool)


def _super_structure(table: Table, options: Options, rule: str, runtime: Runtime) -> np.ndarray:
    if not isinstance(options.super_structure, str):
        given = pair_matrix("super_structure", options.super_structure, table.names)
        return given | given.T
    if options.super_structure == "complete":
        return ~np.eye(len(table.names), dtype=bool)
    test = make_test(options.ci_test, table, options.missing)
    return mmpc(test, _possible_arcs(table), options.significance_level, options.max_cond_vars, rule, runtime)
