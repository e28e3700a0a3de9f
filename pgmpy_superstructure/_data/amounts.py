"""Which columns with heavy ties must stay measurements, because another column follows their exact values.

An amount acts on its children by its step alone. That would blur a precise straight relation, such as that of a blood
level with a dose that is often 0, and leave false edges among the children to make up for it.
"""

import math

import numpy as np

from .associations import evenly_spaced
from .bases import WIDTHS, trend_of, trend_terms
from .pairwise import squared_correlations
from .scales import Scale
from .steps import limits_between_steps
from .table import Table

_MOST_PARTNERS = 3  # that are tried, the most closely correlated first
_FEWEST_SHARED_ROWS = 30
_LEAST_GAIN = 10  # in log-likelihood; with less, the steps lose too little to earn a false edge
_TAIL_FREEDOM = 4  # of the t distribution of residuals, under which no single row can decide


def followed_exactly(table: Table, amounts: list[int], measurements: list[int]) -> list[int]:
    """The amounts in whose own unit a line fits one of the measurements clearly better than their steps can."""
    if not (amounts and measurements):
        return []
    rows = evenly_spaced(np.arange(table.n_rows))
    partners = table.standardised_with_gaps(np.array(measurements))[:, rows]
    all_values = table.standardised_with_gaps(np.array(amounts))[:, rows]
    return [v for v, values in zip(amounts, all_values, strict=True) if _has_follower(values, partners)]


def _has_follower(values: np.ndarray, partners: np.ndarray) -> bool:
    """`partners` is measurement x row. Both have NaN in their gaps."""
    closeness = squared_correlations(values[None], partners)[0][0]
    for place in np.argsort(-closeness)[:_MOST_PARTNERS]:
        shared = ~np.isnan(values + partners[place])
        is_testable = shared.sum() >= _FEWEST_SHARED_ROWS and closeness[place] > 0
        if is_testable and _line_beats_steps(values[shared], partners[place, shared]):
            return True
    return False


def _line_beats_steps(values: np.ndarray, outcomes: np.ndarray) -> bool:
    """In any shape, with the outcomes as they are or as normal scores."""
    to_beat = _log_likelihood(_residuals(values[:, None], outcomes)) - _LEAST_GAIN
    if _log_likelihood(outcomes - outcomes.mean()) >= to_beat:
        return False
    steps = np.searchsorted(limits_between_steps(values), values)
    terms = trend_terms(trend_of(np.bincount(steps)))[steps]  # row x term
    penalty = math.log(len(values)) / 2

    def steps_reach(goal: float, scaled: np.ndarray) -> bool:
        fits = (_log_likelihood(_residuals(terms[:, :width], scaled)) - penalty * (width - 1) for width in WIDTHS)
        return any(fit >= goal for fit in fits)

    if steps_reach(to_beat, outcomes):
        return False
    scale = Scale.of(outcomes)
    return len(scale.raw) < 2 or not steps_reach(to_beat - scale.log_slope(outcomes).sum(), scale.forward(outcomes))


def _residuals(terms: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    design = np.column_stack([np.ones(len(terms)), terms])
    return outcomes - design @ np.linalg.lstsq(design, outcomes)[0]


def _log_likelihood(residuals: np.ndarray) -> float:
    """Under the t distribution, up to a constant."""
    scale = max(np.abs(residuals).mean(), np.finfo(float).eps)
    misfit = np.log1p(np.square(residuals / scale) / _TAIL_FREEDOM).sum()
    return -len(residuals) * math.log(scale) - (_TAIL_FREEDOM + 1) / 2 * misfit
