"""Choose the penalties by leave-one-out cross-validation."""

from typing import NamedTuple

import numpy as np

from ..._regression.held_out import held_out_loss
from ..._regression.likelihood import Start
from ..._regression.newton import Fit, Regression
from .terms import Group

# A setting holds the decimal logarithms of the four parts' penalties, and of the factor by which they are heavier
# outside the target's Markov blanket.
_OUTSIDE = 4
_USUAL = np.array([1.0, 2.0, 3.0, 2.5, 0.5])  # where the search starts, and stays unless the rows speak against it
_LEAST = np.array([-3.0, -3.0, -3.0, -3.0, 0.0])  # here a part is as good as free
_GREATEST = 6.0  # here a part is as good as absent
_SPREAD = 0.5  # of a normal prior around the usual setting. With a wider one, small tables follow their noise
_STRIDES = (1.0, 0.5)  # a finer one would hardly change the predictions
_LEAST_GAIN = 0.01  # of log-likelihood, for a move. Less may be the error of the fit


class Choice(NamedTuple):
    penalties: np.ndarray  # term
    fit: Fit
    cost: float  # the held-out loss, and a charge for an unusual setting


def choose_penalties(
    regression: Regression, groups: list[Group], sizes: list[int], clusters: np.ndarray | None
) -> Choice:
    """Move one penalty at a time for as long as that helps. `sizes` holds each group's number of terms."""

    def tried(setting: np.ndarray, start: Start | None) -> Choice:
        logs = [setting[group.part] + (0 if group.is_near else setting[_OUTSIDE]) for group in groups]
        penalties = np.concatenate([[0], np.repeat(np.power(10.0, logs), sizes)])  # the intercept is free
        fit = regression.fit(penalties, start)
        charge = np.square((setting - _USUAL) / _SPREAD).sum() / 2
        return Choice(penalties, fit, held_out_loss(fit, clusters) + charge)

    axes = sorted({group.part for group in groups})
    if len({group.is_near for group in groups}) > 1:
        axes.append(_OUTSIDE)
    setting = _USUAL
    best = tried(setting, None)
    visited = {tuple(setting)}
    for stride in _STRIDES:
        moves = [sign * stride * np.eye(len(_USUAL))[axis] for axis in axes for sign in (1, -1)]
        has_moved = True
        while has_moved:
            has_moved = False
            for move in moves:
                while True:
                    candidate = np.clip(setting + move, _LEAST, _GREATEST)
                    if tuple(candidate) in visited:
                        break
                    visited.add(tuple(candidate))
                    choice = tried(candidate, best.fit.as_start)
                    if not choice.cost < best.cost - _LEAST_GAIN:
                        break
                    setting = candidate
                    best = choice
                    has_moved = True
    return best
