"""From the graphs of the replicates to the strength of each edge, and their consensus."""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._core.notices import Notice, notify
from .._core.pgmpy_api import Arc
from .._core.progress import own_stage
from .._core.seeds import seed_of
from .._network.graphs.confidence import Averaging, Confidence
from .._network.graphs.consensus import CLEAR_DIRECTION, NumberedArc, Tally, Vote
from .._network.graphs.result import LearnedArcs
from .._table.interventions import regimes_of
from .._table.table import Table
from . import pipeline
from .input import Input, runtime_for
from .preparation import in_own_order, on_own_scales, origin_for
from .replicates import Replicate, Replicates

_NEARLY_CERTAIN = 0.999  # the prior probability of a strong edge; it outweighs a coefficient, but no large table
_SHARE_OF_REPLICATES = 0.8  # of the time to a deadline; the rest is for the consensus
_FEWEST_REPLICATES = 10  # that must finish in time; the strengths from fewer would be mostly chance

# Where the caller gives no number, replicates come in batches until the strengths are settled.
_BATCH_ENDS = (40, 60, 80, 100, 130, 160, 200)
USUAL_REPLICATES = 60
_SETTLED_ERROR = 0.04  # of a strength; docs/benchmarks.md sets what this gives beside 200 replicates
_LEAST_TELLING_STRENGTH = 0.2  # the many weaker edges are chance, and would only dilute the error of the others


class Resampled(NamedTuple):
    confidence: Confidence
    graphs: list[LearnedArcs]  # of each replicate, for what else is to be measured on it
    was_cut_short: bool  # by the deadline


def resample(
    given: Input, data: pd.DataFrame, n_replicates: int | None, threshold: float | None = None
) -> Resampled | None:
    """None if too few met the deadline.

    `given` has no weights, and has any hidden causes already. With no `n_replicates`, it stops once the strengths are
    settled.
    """
    table = given.table
    recipe = given.recipe
    tally = Tally(table.names, table.columns, table.n_rows)
    cautions = Counter[Notice]()
    batch_ends = _BATCH_ENDS if n_replicates is None else (n_replicates,)
    *seeds, last_seed = np.random.SeedSequence(seed_of(recipe.random_state)).spawn(batch_ends[-1] + 1)
    deadline = time.time() + _SHARE_OF_REPLICATES * (given.deadline - time.time())
    replicates: list[Replicate] = []
    with own_stage("Bootstrap", recipe.shows_bars) as stage:
        learner = Replicates(given._replace(deadline=deadline), data, n_replicates or USUAL_REPLICATES, stage)
        for batch_end in batch_ends:
            for replicate in learner.learn(seeds[len(replicates) : batch_end]):
                replicates.append(replicate)
                tally.add(_numbered(replicate.directed, table), _numbered(replicate.undirected, table))
                cautions.update(replicate.cautions)
            was_cut_short = len(replicates) < batch_end
            if was_cut_short or _are_settled(tally.votes(), batch_end):
                break
    n_replicates = len(replicates)
    if was_cut_short and n_replicates < _FEWEST_REPLICATES:
        return None
    for caution, count in cautions.items():
        finding = f"In {count:,} of {n_replicates:,} replicates: {caution.finding}"
        notify(caution.code, finding, caution.remedy, caution.columns)

    is_searched = threshold is None and recipe.is_auto
    threshold = tally.threshold() if threshold is None else float(threshold)
    searched = _search_among(tally.votes(), threshold, given, last_seed) if is_searched else None
    one_way = given.constraints.one_way(table.names)._replace(by_experiment=_clear_by_experiment(tally.votes(), table))
    averaging = Averaging(tally, recipe.max_indegree, origin_for(on_own_scales(in_own_order(given)), []), one_way)
    consensus = averaging.consensus(threshold, searched)
    confidence = Confidence(tally.strengths(), threshold, consensus, n_replicates, averaging)
    return Resampled(confidence, [replicate.graph for replicate in replicates], was_cut_short)


def _are_settled(votes: list[Vote], n_replicates: int) -> bool:
    """Whether the root mean square of the strengths' standard errors is small."""
    strengths = np.array([vote.strength for vote in votes if vote.strength >= _LEAST_TELLING_STRENGTH])
    return np.sum(strengths * (1 - strengths)) / n_replicates <= len(strengths) * _SETTLED_ERROR**2


def _search_among(
    votes: list[Vote], threshold: float, given: Input, seed: np.random.SeedSequence
) -> list[NumberedArc] | None:
    """The best graph for all rows that is led by the votes. None if time ran out.

    Where two edges can stand in for one another they split the vote, and both may miss the threshold. A model with
    neither predicts worse than any replicate. And a large table may need more rows than most subsamples give it. So
    any edge that a replicate found may join, if it earns its place.
    """
    names = given.table.names
    prior = dict(given.recipe.arc_probabilities)
    present = [column.name for column in given.table.columns if not column.is_past]
    edges = []
    for vote in votes:
        tail, head = names[vote.tail], names[vote.head]
        if vote.passes(threshold):
            prior[tail, head] = _NEARLY_CERTAIN
            if vote.may_turn:
                prior[head, tail] = _NEARLY_CERTAIN
        elif given.recipe.structure_prior == "uniform":
            prior[tail, head] = prior[head, tail] = 0.5
        edges.append((tail, head))
    edges += [(column.name, name) for column in given.table.columns if column.is_context for name in present]
    recipe = replace(
        given.recipe,
        learner="perm",
        structure_prior="sparse",
        arc_probabilities=prior,
        super_structure=edges,
        method="auto",
        refine=False,
        random_state=np.random.default_rng(seed),
    )
    policy = given.policy._replace(refuses_exact_fits=False)  # what the replicates accepted is not refused now
    with runtime_for(recipe, given.deadline) as runtime:
        dag = pipeline.search(given._replace(policy=policy, recipe=recipe), runtime).result.dag
    return None if runtime.timed_out else _numbered(dag.edges, given.table)


def _numbered(arcs: Iterable[Arc], table: Table) -> list[NumberedArc]:
    variables = table.schema.variables
    return [(variables[tail], variables[head]) for tail, head in arcs]


def _clear_by_experiment(votes: list[Vote], table: Table) -> frozenset[Arc]:
    """The arcs whose ends were set in different rows, and whose direction the replicates agree on."""
    if table.fixed is None:
        return frozenset()
    regimes = regimes_of(table.fixed)
    clear = [vote for vote in votes if vote.direction >= CLEAR_DIRECTION and regimes[vote.tail] != regimes[vote.head]]
    return frozenset((table.names[vote.tail], table.names[vote.head]) for vote in clear)
