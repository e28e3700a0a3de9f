"""The first step of an adaptive round: choose which probes to make, and admit the parents that they find.

A *probe* scores one parent set of a variable, extended by each of many other variables in turn. `candidates/probes.py`
has its details, and the three sorts of new parent that it picks. A *preview* is a cheaper score, which thins those
extensions first.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..._core.constants import NONE
from ..._scores.protocols import Extensions
from ..candidates.admitted import AdmittedArcs
from ..candidates.contexts import Contexts
from ..candidates.parent_sets import ParentSets
from ..candidates.pool import Pool
from ..candidates.probes import N_CATEGORIES, Probe, absorb_probes, keep_likeliest, propose_probes
from ..problem import Problem

# What one probe may admit, of each sort. More would fill the lists with candidates that slow every later step, and
# fewer would take more rounds to find the true parents.
_PICKS_IN_FIRST_ROUND = 8
_PICKS_IN_LATER_ROUNDS = 2
_KEPT_AFTER_PREVIEW = 3  # of each sort; with fewer, the preview's errors lose good parents; more save less
_SAMPLED_VARIABLES = 96  # that are tried as stand-ins for a parent; more would find rare ones sooner, at more cost
_SAME_SCORE = 1e-9  # a family whose score has moved less since its last probe is taken to be unchanged

# Some parents help only together with others, and only random probes find those. Where a long search has found many,
# more are probably missing, so its random probes grow. In other searches that would cost time and gain nothing.
_ROUNDS_OF_A_LONG_SEARCH = 24
_MANY_ARCS_THAT_NEED_OTHERS = 0.1  # as a share of the graph's arcs


class _Request(NamedTuple):
    """A probe to make. The fields are those of `Probe`, and the variables that it is for."""

    number: int
    left_out: int
    share: float
    variables: np.ndarray


class Widener:
    """Makes each round's probes, and remembers what they showed."""

    def __init__(self, problem: Problem, admitted: AdmittedArcs) -> None:
        n_variables = problem.n_variables
        self._problem = problem
        self._plan = problem.score.plan
        self._admitted = admitted
        self._preview = problem.score.preview() if n_variables >= self._plan.fewest_variables_to_preview else None
        self._probed_scores = np.full(n_variables, np.inf)  # of each family, when it was last probed
        self._has_spare_gains = np.zeros(n_variables, bool)
        self._helps_alone = np.zeros((n_variables, n_variables), bool)  # [child, parent]

    def widen(self, pool: Pool, graph: ParentSets, contexts: Contexts, has_stalled: bool) -> None:
        """Admit the best new parents that probes find, and the edges between parents of one child."""
        requests = self._requests(graph, contexts.round_number, has_stalled)
        if not self._previews_round(contexts.round_number):  # a previewed round leaves every family to be probed again
            self._probed_scores = graph.scores
        for request in requests:
            self._probe_and_admit(pool, graph, contexts, request)
        one_place, other_place = np.triu_indices(graph.parents.shape[1], 1)
        self._admitted.admit(graph.parents[:, one_place].ravel(), graph.parents[:, other_place].ravel())

    def _previews_round(self, round_number: int) -> bool:
        return self._preview is not None and round_number == 0 and self._plan.previews_first_round

    def _requests(self, graph: ParentSets, round_number: int, has_stalled: bool) -> list[_Request]:
        """Return a probe of the changed families by all variables, and then the round's probes by a sample."""
        n_variables = self._problem.n_variables
        is_due = np.abs(self._probed_scores - graph.scores) > _SAME_SCORE
        if has_stalled:
            is_due |= self._has_spare_gains
        requests = [_Request(0, NONE, 1.0, np.flatnonzero(is_due))]

        if has_stalled:  # a parent may have a stand-in, which would free it to become a child
            share = min(1.0, _SAMPLED_VARIABLES / n_variables)
            for place, parents in enumerate(graph.parents.T):
                requests.append(_Request(0, place, share, np.flatnonzero(parents != NONE)))
        elif round_number > 0:
            growth = self._probe_factor(graph, round_number)
            share = min(1.0, growth * self._plan.n_sampled_variables / n_variables)
            for number in range(1, growth * self._plan.n_random_probes + 1):
                requests.append(_Request(number, NONE, share, np.arange(n_variables)))
        return requests

    def _probe_factor(self, graph: ParentSets, round_number: int) -> int:
        """Return the factor for their number, and for the size of their samples."""
        if round_number < _ROUNDS_OF_A_LONG_SEARCH:
            return 1
        children, parents = graph.members()
        helps_alone = self._helps_alone[children, parents] | self._helps_alone[parents, children]
        has_many = np.count_nonzero(~helps_alone) > _MANY_ARCS_THAT_NEED_OTHERS * len(children)
        return self._plan.late_growth_of_probes if has_many else 1

    def _probe_and_admit(self, pool: Pool, graph: ParentSets, contexts: Contexts, request: _Request) -> None:
        n_variables = self._problem.n_variables
        n_picks = _PICKS_IN_FIRST_ROUND if contexts.round_number == 0 else _PICKS_IN_LATER_ROUNDS
        probe = Probe(
            number=request.number,
            left_out=request.left_out,
            allowed=self._problem.allowed,
            parents=graph.parents,
            share=request.share,
            picks=np.full((n_variables, N_CATEGORIES, n_picks), NONE),
            has_spare_gains=self._has_spare_gains,
            helps_alone=self._helps_alone,
        )
        block_size = 1 + int(self._plan.probes_per_block / n_variables / request.share)
        try:
            self._problem.in_blocks(request.variables, block_size, partial(self._probe_block, pool, contexts, probe))
        finally:  # the pool may hold a pick even if time ran out
            children = np.repeat(np.arange(n_variables), N_CATEGORIES * n_picks)
            self._admitted.admit(children, probe.picks.ravel())

    def _probe_block(self, pool: Pool, contexts: Contexts, probe: Probe, variables: np.ndarray) -> None:
        n_variables = self._problem.n_variables
        runtime = self._problem.runtime
        n_bases = len(variables)
        buffer = Extensions.empty(n_bases, pool.width, n_bases * n_variables + 1)
        floors = np.empty(n_bases)
        propose_probes(pool, contexts, probe, variables, buffer, floors, np.empty(n_variables, bool))
        batch = buffer.first(n_bases)

        is_random = probe.number > 0
        wants_preview = is_random or self._plan.previews_every_probe or self._previews_round(contexts.round_number)
        if wants_preview and self._preview is not None:
            previews, _ = self._preview.evaluate(batch, runtime, floors)
            keep_likeliest(contexts, probe, batch, previews, np.empty((N_CATEGORIES, _KEPT_AFTER_PREVIEW), np.int64))
            batch = buffer.first(n_bases)

        scores, _ = self._problem.score.evaluate(batch, runtime, floors)
        absorb_probes(pool, contexts, probe, batch, floors, scores)
