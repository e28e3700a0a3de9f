"""Which columns with heavy ties must stay measurements, because another column follows their exact values.

An amount acts on its children by its step alone. That would blur a precise straight relation, such as that of a blood
level with a dose that is often 0, and leave false edges among the children to make up for it.
"""

import math

import numpy as np
from scipy import stats

from .associations import evenly_spaced
from .bases import WIDTHS, trend_of, trend_terms
from .pairwise import squared_correlations
from .scales import Scale
from .steps import Steps
from .table import Table

_MOST_PARTNERS = 3  # that are tried, the most closely correlated first
_FEWEST_SHARED_ROWS = 30
_LEAST_GAIN = 10  # in log-likelihood; with less, the steps lose too little to earn a false edge
_TAIL_FREEDOM = 4  # of the t distribution of residuals, under which no single row can decide


def exact_follower(table: Table, amount: int, measurements: np.ndarray) -> int | None:
    """One of the measurements, if a line in the amount's own unit fits it clearly better than the steps can."""
    if not len(measurements):
        return None
    rows = evenly_spaced(np.arange(table.n_rows))
    values = table.standardised_with_gaps(np.array([amount]))[:, rows]
    partners = table.standardised_with_gaps(measurements)[:, rows]
    closeness = squared_correlations(values, partners)[0][0]
    for place in np.argsort(-closeness)[:_MOST_PARTNERS]:
        shared = ~np.isnan(values[0] + partners[place])
        is_testable = shared.sum() >= _FEWEST_SHARED_ROWS and closeness[place] > 0
        if is_testable and _gain_of_line(values[0, shared], partners[place, shared]) > _LEAST_GAIN:
            return int(measurements[place])
    return None


def _gain_of_line(values: np.ndarray, outcomes: np.ndarray) -> float:
    """Over the steps in their best shape, with the outcomes as they are or as normal scores."""
    steps = Steps.of(values).step_of(values)
    terms = trend_terms(trend_of(np.bincount(steps)))[steps]  # row x term
    penalty = math.log(len(values)) / 2

    def of_steps(scaled: np.ndarray) -> float:
        return max(_log_likelihood(_residuals(terms[:, :width], scaled)) - penalty * (width - 1) for width in WIDTHS)

    best = of_steps(outcomes)
    scale = Scale.of(outcomes)
    if len(scale.raw) > 1:
        best = max(best, of_steps(scale.forward(outcomes)) + scale.log_slope(outcomes).sum())
    return _log_likelihood(_residuals(values[:, None], outcomes)) - best


def _residuals(terms: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    design = np.column_stack([np.ones(len(terms)), terms])
    return outcomes - design @ np.linalg.lstsq(design, outcomes)[0]


def _log_likelihood(residuals: np.ndarray) -> float:
    scale = max(np.abs(residuals).mean(), np.finfo(float).eps)
    return stats.t.logpdf(residuals, _TAIL_FREEDOM, scale=scale).sum()
