"""The best graph known for one part of a problem, and the lowest bound proved for it."""

import numpy as np

from ..._candidates.best_parents import BestParents
from ..._candidates.parent_sets import ParentSets
from ..._core.constants import MIN_GAIN, NONE
from ..ordering.positions import Ordering


class Incumbent:
    def __init__(self, sets: ParentSets, position: np.ndarray) -> None:
        self.sets, self.f = sets, BestParents.of(sets)
        self.tolerance = MIN_GAIN * sets.n_variables
        self.choice = Ordering.of(self.f, position).choice
        self.position = position
        self.bound = float(sets.scores[sets.first_rows()[:-1]].sum())

    @property
    def score(self) -> float:
        return float(self.sets.scores[self.choice].sum())

    @property
    def gap(self) -> float:
        """0 once the graph is proved optimal."""
        return gap if (gap := self.bound - self.score) > self.tolerance else 0.0

    def offer(self, position: np.ndarray) -> bool:
        """Keep this ordering's graph if it is better. Returns whether the required arcs admit the ordering."""
        choice = Ordering.of(self.f, position).choice
        if self.f.scores[choice].sum() > self.score + MIN_GAIN / 100:
            self.choice, self.position = choice, position
        return NONE not in choice

    def tighten_bound(self, bound: float) -> None:
        self.bound = min(self.bound, bound)
