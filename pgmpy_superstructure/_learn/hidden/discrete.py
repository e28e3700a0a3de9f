"""Hidden causes that have states, for a table of categories. They are added one at a time (Elidan et al. 2000)."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy import special

from ..._core.runtime import Runtime
from ..._network.fitting.classes import ClassFit, fit_classes
from ..._network.fitting.families import graph_of
from ..._network.nodes.family import Family
from ..._network.nodes.table import TableNode
from ..._table.causes import FEWEST_CHILDREN, MOST_TOLD_BY_A_COLUMN, Support, blank_causes, cause_names
from ..._table.table import Table
from .factor_search import MOST_CAUSES
from .places import with_causes
from .starts import dense_sets
from .trials import Trial

_MOST_STATES = 6
_MOST_SETS = 4  # that are tried in vain, before the search ends
_MOST_ROUNDS = 3  # of structural EM, from one set


class _Candidate(NamedTuple):
    trial: Trial
    fit: ClassFit  # of its last cause


def discrete_causes(plain: Trial, rng: np.random.Generator, runtime: Runtime) -> tuple[Trial, list[Support]] | None:
    """`plain` has no hidden cause. None if it needs none."""
    best = plain.scored(runtime)
    supports: list[Support] = []
    tried: set[frozenset[int]] = set()
    while len(supports) < MOST_CAUSES:
        for members in islice(_untried_sets(best, tried), _MOST_SETS):
            candidate = None if runtime.is_late() else _with_cause(best, members, rng, runtime)
            if candidate is not None:
                supports.append(Support.of(_row_gains(candidate, best), candidate.trial.score - best.score))
                best = candidate.trial
                break
        else:
            break
    return (best, supports) if supports else None


def _untried_sets(trial: Trial, tried: set[frozenset[int]]) -> Iterator[list[int]]:
    """The near-cliques, and then each column that has many neighbours, with those: it may stand in for their cause."""
    table = trial.given.table
    may_be_child = ~trial.given.precedes_causes & ~table.without_survival().constant
    may_be_child[table.causes] = False
    graph = nx.Graph(graph_of(trial.parents).subgraph(np.flatnonzero(may_be_child).tolist()))
    hubs = sorted((v for v in graph if len(graph[v]) >= FEWEST_CHILDREN), key=lambda v: (-len(graph[v]), v))
    for members in (*dense_sets(graph), *(frozenset([v, *graph[v]]) for v in hubs)):
        if members not in tried:
            tried.add(members)
            yield sorted(members)


def _with_cause(best: Trial, members: list[int], rng: np.random.Generator, runtime: Runtime) -> _Candidate | None:
    """With one more, behind these variables at first. None unless that does better."""
    required = set(map(tuple, best.given.constraints.required.tolist()))
    outer_parents = [
        [parent for parent in own if not {child, parent} <= set(members) or (child, parent) in required]
        for child, own in enumerate(best.parents)
    ]
    candidate = _started(best, [*outer_parents, []], members, rng)
    if candidate is None:
        return None
    trial, fit = candidate
    cause = len(best.parents)
    for _ in range(_MOST_ROUNDS):
        last_parents = trial.parents
        trial = trial.with_draws(*_drawn(trial.given.table, fit, rng)).searched(runtime)
        if sum(cause in own for own in trial.parents) < FEWEST_CHILDREN:
            return None
        fit = fit_classes(trial.given.table, _families(trial.given.table, trial.parents), cause, rng, has_start=True)
        if trial.parents == last_parents:
            break
    trial = trial._replace(log_density=trial.log_density + best.log_density, score=trial.score - best.log_density)
    is_better = trial.score > best.score + math.log(trial.given.table.n_rows) / 2
    return _Candidate(trial, fit) if is_better and not _merges_a_column(trial.given.table, fit) else None


def _started(best: Trial, parents: list[list[int]], members: list[int], rng: np.random.Generator) -> _Candidate | None:
    """With the number of states that BIC prefers. None if even that fits the members worse than their arcs do."""
    table = best.given.table
    cause = len(table.names)
    penalty = math.log(table.n_rows) / 2
    present = [family for family in _families(table, best.parents) if family.child in members]
    to_beat = _log_likelihoods(table, present).sum() - penalty * sum(map(TableNode.n_parameters, present))
    chosen, last_bic = None, -np.inf
    for n_states in range(2, _MOST_STATES + 1):
        given = with_causes(best.given, blank_causes(cause_names(table.schema, 1), table, n_states))
        families = [Family.of(given.table.columns, v, [*parents[v], cause]) for v in members]
        families.append(Family.of(given.table.columns, cause, []))
        fit = fit_classes(given.table, families, cause, rng)
        bic = fit.log_likelihoods.sum() - penalty * sum(map(TableNode.n_parameters, families))
        if bic < last_bic:
            break
        chosen, last_bic = _Candidate(Trial(given, parents), fit), bic
    return chosen if last_bic > to_beat else None


def _drawn(table: Table, fit: ClassFit, rng: np.random.Generator) -> tuple[Table, np.ndarray]:
    states, log_densities = fit.drawn(rng)
    return table.with_values({len(table.names) - 1: states}), log_densities


def _merges_a_column(table: Table, fit: ClassFit) -> bool:
    entropy = special.entr(fit.probabilities.mean(axis=1)).sum()
    for v in range(len(table.names) - 1):
        shares = np.array([np.bincount(table.values[v], own) for own in fit.probabilities]) / table.n_rows
        left = special.entr(shares).sum() - special.entr(shares.sum(axis=0)).sum()
        if left < (1 - MOST_TOLD_BY_A_COLUMN) * entropy:
            return True
    return False


def _row_gains(candidate: _Candidate, without: Trial) -> np.ndarray:
    table, old_table = candidate.trial.given.table, without.given.table
    others = [own for own in _families(table, candidate.trial.parents) if len(old_table.names) not in own.members]
    with_cause = candidate.fit.log_likelihoods + _log_likelihoods(table, others)
    return with_cause - _log_likelihoods(old_table, _families(old_table, without.parents))


def _families(table: Table, parents: list[list[int]]) -> list[Family]:
    """But for that of a time to an event, which is no table."""
    return [Family.of(table.columns, v, own) for v, own in enumerate(parents) if v != table.schema.survival]


def _log_likelihoods(table: Table, families: list[Family]) -> np.ndarray:
    """Row. A cell that was set has none."""
    logs = np.zeros(table.n_rows)
    for family in families:
        is_free = np.ones(table.n_rows, bool) if table.fixed is None else ~table.fixed[family.child]
        logs += np.where(
            is_free, TableNode.most_likely(family, table.values, is_free * 1.0).log_density(table.values), 0
        )
    return logs
