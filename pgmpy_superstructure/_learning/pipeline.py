"""Options to stages to result. Every public learner is a thin layer over `learn`."""

import functools
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import ExitStack
from typing import NamedTuple

import joblib
import networkx as nx
import numpy as np
import pandas as pd
from pgmpy import config
from pgmpy.base import DAG, PDAG

from .._core.messages import listed, warn
from .._core.runtime import Runtime
from .._data.constraints import Constraints, read_constraints
from .._data.edges import pair_matrix
from .._data.table import StateNames, Table, encode
from .._graphs.result import Result
from .._search.hill_climbing import climb
from .._search.problem import Problem
from .._statistics.mixed.exact_fits import exactly_fitted
from .._statistics.protocols import NONE, padded
from .._statistics.required import WithRequiredParents
from .._statistics.selection import data_kind, make_score, make_test
from .._structure.mmpc import mmpc
from . import learners as _learners
from .options import Options, changed_test_options, check_options, learns_super_structure, seed_of

_LEARNERS = {
    "cos": (_learners.cos, ("auto", "dp", "ilp")),
    "perm": (_learners.perm, ("auto", "swap")),
    "hill_climbing": (_learners.hill_climbing, ("auto",)),
}


class Input(NamedTuple):
    """What the caller gave, checked and encoded."""

    table: Table
    constraints: Constraints
    options: Options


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


def read_input(
    data: pd.DataFrame, state_names: StateNames | None, options: Options, continuous: Collection[Hashable] = ()
) -> Input:
    table = encode(data, state_names, options.missing, data_kind(options.scoring_method, options.ci_test), continuous)
    return Input(table, read_constraints(options.expert_knowledge, table.names, options.max_indegree), options)


def search(learner: str, given: Input, runtime: Runtime) -> tuple[Result, list[str]]:
    """The result, and what the user should be told about it."""
    run, options, whole = _LEARNERS[learner][0], given.options, _problem(given, runtime)
    with ExitStack() as stack:
        if learner == "cos":
            stack.enter_context(runtime.winding_up_on_interrupt())
        with runtime.time_share(0.4):
            edges = _super_structure(given, "either", runtime)
        if _is_named(options, "adaptive") or edges is None:
            found = run(whole, _learners.Request(options.method, True, edges))
        else:
            was_cut_short = runtime.timed_out
            found = run(whole._replace(allowed=whole.allowed & edges), _learners.Request(options.method, False))
            found = _learners.Found(found.parents, edges, None if was_cut_short else found.gap)
        _verify(found.parents, whole.allowed & (found.arcs | found.arcs.T), whole, given)
        cautions = list(_cautions(learner, whole, found))
        if options.refine and (refined := climb(whole, found.parents)) != found.parents:
            _verify(refined, whole.allowed, whole, given)
            found = _learners.Found(refined, found.arcs)
        result = _result(found, whole, given)
    if result.scoring_method.endswith(("-cg", "CondGauss")) and (
        fitted := [*exactly_fitted(given.table, found.parents)]
    ):
        cautions.append(
            f"The arcs into {listed(fitted)} may be spurious: {result.scoring_method} rewards a group of rows that is "
            "too small or too uniform to show any variance. Merge rare states, or bin the continuous columns."
        )
    # A proof does not make up for a super-structure that was cut short.
    if runtime.timed_out and (not result.is_optimal or learns_super_structure(options)):
        late = f"The search could not finish within time_limit={options.time_limit}. This is the best graph found."
        cautions.insert(0, late)
    return result, cautions


def _verify(parents: list[list[int]], allowed: np.ndarray, problem: Problem, given: Input) -> None:
    """Shares no code with the searches, so that a fault in them or in a library cannot pass for a result."""
    arcs = {(parent, child) for child, its in enumerate(parents) for parent in its}
    faults = {
        "has a cycle": not nx.is_directed_acyclic_graph(nx.DiGraph(arcs)),
        "has an arc that is not allowed": not all(allowed[child, parent] for parent, child in arcs),
        "lacks a required arc": not arcs.issuperset(
            map(tuple, np.argwhere(given.constraints.required)[:, ::-1].tolist())
        ),
        "exceeds the limit on parents": max(map(len, parents)) > problem.max_indegree,
    }
    if found := [fault for fault, applies in faults.items() if applies]:
        raise RuntimeError(
            f"The search ended in a graph that {' and '.join(found)}, so none is returned. This is a fault in "
            "pgmpy-superstructure or in a library under it. Please report it, with the output of `pip list`."
        )


def _result(found: _learners.Found, problem: Problem, given: Input) -> Result:
    score, names, runtime = problem.score, given.table.names, problem.runtime
    with runtime.however_late():
        total = score.offset + float(score.families(np.arange(len(names)), padded(found.parents), runtime)[0].sum())
    arcs = [(parent, child) for child, parents in enumerate(found.parents) for parent in parents]
    dag = DAG()
    dag.add_nodes_from(names)
    dag.add_edges_from((names[u], names[v]) for u, v in arcs)
    bound = None if found.gap is None else total + found.gap
    return Result(dag, total, score.name, bound, found.gap == 0, found.arcs, names, given.constraints.one_way(names))


def _cautions(learner: str, problem: Problem, found: _learners.Found) -> Iterator[str]:
    if learner == "cos" and found.gap != 0 and not problem.runtime.timed_out:
        yield (
            "COS could not prove this graph optimal within its bounds on effort and memory. "
            "Pass a max_indegree or a sparser super_structure."
        )
    if problem.score.most_parents == max(map(len, found.parents)) < problem.max_indegree and found.gap != 0:
        yield (
            f"Some variables have {problem.score.most_parents} parents, where a heuristic search stops adding them. "
            "The score is probably fitting noise, as happens with few rows and many columns. Pass a max_indegree."
        )


def returned_graph(result: Result, return_type: str) -> DAG | PDAG:
    return result.pdag if return_type == "pdag" else result.dag


def super_structure_of(data: pd.DataFrame, state_names: StateNames | None, options: Options, rule: str) -> np.ndarray:
    check("perm", options)
    with runtime_for(options) as runtime:
        given = read_input(data, state_names, options)
        edges = _super_structure(given, rule, runtime)
        if _is_named(options, "adaptive") or edges is None:
            return _learners.adaptive_super_structure(_problem(given, runtime), edges)
        return edges


def _problem(given: Input, runtime: Runtime) -> Problem:
    """The problem with no super-structure."""
    table, constraints, options = given
    score = make_score(options.scoring_method, table, options.equivalent_sample_size, options.missing)
    required = np.empty((len(table.names), 0), np.int32)
    if constraints.required.any():
        score = WithRequiredParents(score, constraints.required)
        required = padded([np.flatnonzero(row).tolist() for row in constraints.required])
        with runtime.however_late():
            unscored = np.flatnonzero(np.isinf(score.families(np.arange(len(required)), required, runtime)[0]))
        if len(unscored):
            parents = listed(table.names[v] for v in required[unscored[0]] if v != NONE)
            raise ValueError(
                f"{score.name} cannot score {table.names[unscored[0]]!r} given its required parents {parents}: "
                "there are too few rows for them. Require fewer."
            )
    max_indegree = len(table.names) if options.max_indegree is None else int(options.max_indegree)
    allowed, rng = _possible_arcs(score.constant, constraints), np.random.default_rng(seed_of(options.random_state))
    return Problem(score, allowed, max_indegree, rng, runtime, required)


def _is_named(options: Options, name: str) -> bool:
    return isinstance(options.super_structure, str) and options.super_structure == name


_count_cores = functools.cache(joblib.cpu_count)  # honours a container's CPU quota, at the cost of reading files


def runtime_for(options: Options) -> Runtime:
    cores, jobs = _count_cores(), options.n_jobs or 1
    threads = max(1, cores + 1 + jobs) if jobs < 0 else min(jobs, cores)
    return Runtime(threads, options.time_limit, options.show_progress and config.SHOW_PROGRESS)


def _possible_arcs(constant: np.ndarray, constraints: Constraints) -> np.ndarray:
    """A constant column depends on nothing and explains nothing."""
    return (np.outer(~constant, ~constant) & constraints.allowed) | constraints.required


def _super_structure(given: Input, rule: str, runtime: Runtime) -> np.ndarray | None:
    """The allowed edges; for "adaptive", those to start from, if the options ask for tests."""
    table, constraints, options = given
    if not isinstance(options.super_structure, str):
        edges = pair_matrix("super_structure", options.super_structure, table.names)
    elif options.super_structure == "complete":
        edges = constraints.allowed
    elif options.super_structure == "adaptive" and rule == "either" and not changed_test_options(options):
        return None
    else:
        test, arcs = make_test(options.ci_test, table, options.missing), _possible_arcs(table.constant, constraints)
        edges = mmpc(test, arcs | arcs.T, options.significance_level, options.max_cond_vars, rule, runtime)
    arcs = ((edges | edges.T) & constraints.allowed) | constraints.required
    return arcs | arcs.T
