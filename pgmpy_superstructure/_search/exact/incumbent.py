"""The best graph known for one part of a problem, and the lowest bound proved for it."""

import numpy as np

from ..._core.constants import MIN_GAIN, NONE
from ..candidates.best_parents import BestParents
from ..candidates.parent_sets import ParentSets
from ..ordering.positions import Ordering

_ROUNDING = MIN_GAIN / 100  # a graph must gain more than this to replace the incumbent


class Incumbent:
    """`choice` is each variable's row of `sets` in the best graph so far, and no graph scores above `bound`."""

    def __init__(self, sets: ParentSets, position: np.ndarray) -> None:
        self.sets = sets
        self.lookup = BestParents.of(sets)
        self.tolerance = MIN_GAIN * sets.n_variables  # a gap this small counts as a proof
        self.choice = Ordering.of(self.lookup, position).choice
        self.position = position
        best_rows = sets.first_rows()[:-1]
        self.bound = float(sets.scores[best_rows].sum())

    @property
    def score(self) -> float:
        return float(self.sets.scores[self.choice].sum())

    @property
    def gap(self) -> float:
        """How much higher the optimum may score, which is 0 once the graph is proved optimal."""
        gap = self.bound - self.score
        return gap if gap > self.tolerance else 0.0

    def offer(self, position: np.ndarray) -> bool:
        """Keep this ordering's graph if it is better. Return whether the ordering suits the required arcs."""
        choice = Ordering.of(self.lookup, position).choice
        if self.lookup.scores[choice].sum() > self.score + _ROUNDING:
            self.choice = choice
            self.position = position
        return NONE not in choice

    def tighten_bound(self, bound: float) -> None:
        self.bound = min(self.bound, bound)
