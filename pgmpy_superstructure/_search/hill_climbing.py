"""Steepest ascent over graphs, by adding, removing or reversing one arc: HC in Perrier et al., and their "+" step."""

import contextlib
from collections.abc import Iterable, Sequence

import numpy as np

from .._core.constants import MIN_GAIN, NONE, padded
from .._core.runtime import OutOfTime
from .._scores.protocols import Extensions
from .problem import Problem

_Arc = tuple[int, int]  # (child, parent)


def climb(problem: Problem, start: Sequence[Sequence[int]] | None = None) -> list[list[int]]:
    """Return each variable's parents in a graph that no allowed change improves.

    The climb begins from the parents in `start`, or else from the required ones.
    """
    if not start:
        start = [row[row != NONE].tolist() for row in problem.required]
    climber = _Climber(problem, start)
    with contextlib.suppress(OutOfTime), problem.runtime.progress("Hill climbing", "steps") as bar:
        changed: Sequence[int] = range(len(start))
        while changed:
            climber.rescore(changed)
            changed = climber.step()
            bar.update()
    return [sorted(parents) for parents in climber.parents]


class _Climber:
    """A graph, with the gain of adding or removing each arc."""

    def __init__(self, problem: Problem, start: Sequence[Sequence[int]]) -> None:
        n_variables = len(start)
        self._problem = problem
        self.parents: list[set[int]] = [set() for _ in range(n_variables)]
        self._children: list[set[int]] = [set() for _ in range(n_variables)]
        self._removal_gains: dict[_Arc, float] = {}
        self._addition_gains = np.full((n_variables, n_variables), -np.inf)  # [child, parent]; cycles are not checked
        self._addition_ceilings = np.full(n_variables, np.inf)  # at least each child's best gain that closes no cycle
        for child, parents in enumerate(start):
            for parent in parents:
                self._toggle(child, parent)

    def rescore(self, changed: Iterable[int]) -> None:
        """Work out the gains of the arcs into these variables."""
        problem = self._problem
        for child in changed:
            parents = sorted(self.parents[child])
            n_parents = len(parents)
            can_add = problem.allowed[child] & (n_parents < problem.max_indegree)
            can_add[parents] = False
            others = np.flatnonzero(can_add)

            # Base i lacks parent i. The last base is the family as it is, and then with each other variable.
            bases = padded([parents] * (n_parents + 1))
            bases[np.arange(n_parents), np.arange(n_parents)] = NONE
            extra = np.concatenate([np.full(n_parents + 1, NONE), others])
            base_of_extra = np.minimum(np.arange(len(extra)), n_parents)
            batch = Extensions.of(np.full(len(bases), child), bases, base_of_extra, extra)
            scores = problem.score.evaluate(batch, problem.runtime)[0]
            gains = scores - scores[n_parents]

            for parent, gain in zip(parents, gains[:n_parents].tolist(), strict=True):
                self._removal_gains[child, parent] = gain
            self._addition_gains[child] = -np.inf
            self._addition_gains[child, others] = gains[n_parents + 1 :]
            self._addition_ceilings[child] = self._addition_gains[child].max()

    def step(self) -> list[int]:
        """Make the best change that closes no cycle. Return the variables whose parents changed."""
        toggled, to_beat = self._best_removal_or_reversal()
        addition = self._best_addition(to_beat)
        if addition is not None:
            toggled = [addition]
        for child, parent in toggled:
            self._toggle(child, parent)
        return [child for child, _ in toggled]

    def _best_removal_or_reversal(self) -> tuple[list[_Arc], float]:
        """Return the arcs to toggle, and the gain that an addition must exceed to be better.

        A change must beat an earlier one by more than rounding, since equivalent arcs tie.
        """
        toggled = []
        to_beat = MIN_GAIN
        for (child, parent), removal_gain in self._removal_gains.items():
            if removal_gain > to_beat:
                toggled = [(child, parent)]
                to_beat = removal_gain + MIN_GAIN
            reversal_gain = removal_gain + self._addition_gains[parent, child]
            if reversal_gain > to_beat and child not in self._descendants(self._children[parent] - {child}):
                toggled = [(child, parent), (parent, child)]
                to_beat = reversal_gain + MIN_GAIN
        return toggled, to_beat

    def _best_addition(self, to_beat: float) -> _Arc | None:
        """Return the best arc to add, if it gains more than this. Cycles are checked only for the leading child."""
        while True:
            top = self._addition_ceilings.max()
            if not top > to_beat:
                return None
            tie_limit = max(top - MIN_GAIN, to_beat)  # among the gains above this, the column order decides
            child = int(np.flatnonzero(self._addition_ceilings > tie_limit)[-1])
            legal_gains = self._addition_gains[child].copy()
            legal_gains[list(self._descendants({child}))] = -np.inf
            if self._addition_ceilings[child] == legal_gains.max():
                return child, int(np.argmax(legal_gains > tie_limit))
            self._addition_ceilings[child] = legal_gains.max()

    def _toggle(self, child: int, parent: int) -> None:
        """Remove the arc if the graph has it, and otherwise add it."""
        if (child, parent) in self._removal_gains:
            del self._removal_gains[child, parent]
            self._addition_ceilings = self._addition_gains.max(axis=1)  # a path is gone, so more arcs may be legal
        self.parents[child] ^= {parent}
        self._children[parent] ^= {child}

    def _descendants(self, variables: set[int]) -> set[int]:
        """Return these variables and all that descend from them."""
        reached = set(variables)
        frontier = variables
        while frontier:
            frontier = set().union(*(self._children[variable] for variable in frontier)) - reached
            reached |= frontier
        return reached
