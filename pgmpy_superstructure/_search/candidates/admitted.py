"""The arcs that an adaptive search has admitted so far."""

import numpy as np

from ..._core.constants import NONE
from ..._core.jit import kernel


class AdmittedArcs:
    """A growing subset of `allowed[child, parent]`, held both as a matrix and as each child's list of candidates."""

    def __init__(self, allowed: np.ndarray) -> None:
        n_variables = len(allowed)
        self._allowed = allowed
        self.arcs = np.zeros((n_variables, n_variables), bool)  # [child, parent]
        self.candidates = np.empty((n_variables, n_variables), np.int16)  # each row in order of admission
        self.n_candidates = np.zeros(n_variables, np.int64)  # how much of each row is filled

    def admit(self, ones: np.ndarray, others: np.ndarray) -> None:
        """Admit the edge between each `ones[i]` and `others[i]`, in each direction that is allowed. NONE is skipped."""
        ends = np.array([ones, others], np.int64)  # (2, n_edges)
        _add_edges(ends, self._allowed, self.arcs, self.candidates, self.n_candidates)


@kernel
def _add_edges(
    ends: np.ndarray, allowed: np.ndarray, arcs: np.ndarray, candidates: np.ndarray, n_candidates: np.ndarray
) -> None:
    for edge in range(ends.shape[1]):
        for side in range(2):
            child = ends[side, edge]
            parent = ends[1 - side, edge]
            if child != NONE and parent != NONE and allowed[child, parent] and not arcs[child, parent]:
                arcs[child, parent] = True
                candidates[child, n_candidates[child]] = parent
                n_candidates[child] += 1
