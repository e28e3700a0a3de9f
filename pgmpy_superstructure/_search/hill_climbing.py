"""Steepest ascent over graphs, by adding, removing or reversing one arc: the paper's HC, and its "+" step."""

import contextlib
from collections.abc import Iterable, Sequence

import numpy as np

from .._core.constants import MIN_GAIN, NONE, padded
from .._core.runtime import OutOfTime
from .._statistics.protocols import Extensions
from .problem import Problem


def climb(problem: Problem, start: Sequence[Sequence[int]] | None = None) -> list[list[int]]:
    """From each variable's parents in `start`, or the required ones, to a graph that no allowed change improves."""
    start = start or [row[row != NONE].tolist() for row in problem.required]
    climber = _Climber(problem, start)
    with contextlib.suppress(OutOfTime), problem.runtime.progress("Hill climbing", "steps") as bar:
        changed: Sequence[int] = range(len(start))
        while changed:
            climber.rescore(changed)
            changed = climber.step()
            bar.update()
    return [sorted(parents) for parents in climber.parents]


class _Climber:
    def __init__(self, problem: Problem, start: Sequence[Sequence[int]]) -> None:
        self.problem = problem
        n = len(start)
        self.parents: list[set[int]] = [set() for _ in range(n)]
        self.children: list[set[int]] = [set() for _ in range(n)]
        self.adding = np.full((n, n), -np.inf)  # [child, parent]
        self.removing: dict[tuple[int, int], float] = {}
        self.best_adding = np.full(n, np.inf)  # at least the child's best legal gain
        for child, parents in enumerate(start):
            for parent in parents:
                self._toggle(child, parent)

    def rescore(self, changed: Iterable[int]) -> None:
        for child in changed:
            parents = sorted(self.parents[child])
            is_open = self.problem.allowed[child] & (len(parents) < self.problem.max_indegree)
            is_open[parents] = False
            others = np.flatnonzero(is_open)
            n_parents = len(parents)
            bases = padded([parents] * (n_parents + 1))
            bases[np.arange(n_parents), np.arange(n_parents)] = NONE
            base_of = np.minimum(np.arange(n_parents + 1 + len(others)), n_parents)
            extra = np.concatenate([np.full(n_parents + 1, NONE), others])
            scores = self.problem.score.evaluate(
                Extensions.of(np.full(len(bases), child), bases, base_of, extra), self.problem.runtime
            )[0]
            gains = scores - scores[n_parents]
            self.removing.update({(child, parent): gain for parent, gain in zip(parents, gains.tolist(), strict=False)})
            self.adding[child] = -np.inf
            self.adding[child, others] = gains[n_parents + 1 :]
            self.best_adding[child] = self.adding[child].max()

    def step(self) -> list[int]:
        """Make the best legal change. Returns the variables whose parents changed."""
        # A change must beat an earlier one by more than rounding, since equivalent arcs tie.
        to_beat, toggles = MIN_GAIN, []
        for (child, parent), gain in self.removing.items():
            if gain > to_beat:
                to_beat, toggles = gain + MIN_GAIN, [(child, parent)]
            gain += self.adding[parent, child]
            if gain > to_beat and child not in self._descendants(self.children[parent] - {child}):
                to_beat, toggles = gain + MIN_GAIN, [(child, parent), (parent, child)]
        while (top := self.best_adding.max()) > to_beat:
            tied = max(top - MIN_GAIN, to_beat)
            child = int(np.flatnonzero(self.best_adding > tied)[-1])
            legal = self.adding[child].copy()
            legal[list(self._descendants({child}))] = -np.inf
            if self.best_adding[child] == legal.max():
                toggles = [(child, int(np.argmax(legal > tied)))]
                break
            self.best_adding[child] = legal.max()
        for child, parent in toggles:
            self._toggle(child, parent)
        return [child for child, _ in toggles]

    def _toggle(self, child: int, parent: int) -> None:
        if self.removing.pop((child, parent), None) is not None:
            self.best_adding = self.adding.max(axis=1)  # a path is gone, so barred arcs may be legal again
        self.parents[child] ^= {parent}
        self.children[parent] ^= {child}

    def _descendants(self, variables: set[int]) -> set[int]:
        """These variables and all below them."""
        reached, frontier = set(variables), variables
        while frontier:
            frontier = set().union(*(self.children[variable] for variable in frontier)) - reached
            reached |= frontier
        return reached
