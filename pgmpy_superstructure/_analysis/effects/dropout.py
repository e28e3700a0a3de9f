"""The columns that explain who left follow-up early. Unless they are allowed for, censoring is informative."""

import numpy as np
from scipy import special, stats

from ..._regression.dependence import dependence
from ..._table.kinds import MANY_STATES
from ..._table.spells import sums_over_risk_sets
from .covariates import Covariate
from .outcomes import RestrictedMean

_FALSE_ALARM = 0.01  # the chance that dropout, or a target's gaps, seem to depend on some column when they do not
# A column that was recorded during follow-up, such as the number of visits, tells when that ended and not why.
_MOST_CORRELATION_WITH_TIME = 0.8
_FEWEST_TELLING_DROPOUTS = 10  # in a state that has no event


def related_to(signal: np.ndarray, given: list[Covariate], candidates: list[Covariate]) -> list[Covariate]:
    """The candidates that clearly tell of the signal, which has a number for each row, beyond the given columns."""
    terms = np.hstack([np.ones((len(signal), 1)), *(column.with_usual_value().straight() for column in given)])
    least = special.chdtri(1, _FALSE_ALARM / max(1, len(candidates)))
    return [own for own in candidates if dependence(signal[:, None], own.with_usual_value().straight(), terms) > least]


def dropout_predictors(outcome: RestrictedMean, given: list[Covariate], candidates: list[Covariate]) -> list[Covariate]:
    """Among the candidates, by the martingale residuals of dropping out."""
    if not outcome.has_dropped_out.any():
        return []
    n_times = outcome.n_survived.max() + 1
    n_at_risk = sums_over_risk_sets(outcome.n_before, outcome.n_survived + 1, np.ones(len(outcome.n_before)), n_times)
    passed = np.append(0, np.cumsum(np.bincount(outcome.n_survived, outcome.has_dropped_out) / n_at_risk.clip(min=1)))
    residuals = outcome.has_dropped_out - passed[outcome.n_survived + 1] + passed[outcome.n_before]
    related = related_to(residuals, given, candidates)
    return [column for column in related if not _records_follow_up(outcome, column.with_usual_value())]


def _records_follow_up(outcome: RestrictedMean, column: Covariate) -> bool:
    if column.has_order:
        correlation = stats.spearmanr(column.values, outcome.n_survived).statistic
        if abs(correlation) > _MOST_CORRELATION_WITH_TIME:
            return True
    states = np.unique(column.values, return_inverse=True)[1]
    n_events = np.bincount(states[outcome.rows], outcome.observed, states.max() + 1)
    n_dropouts = np.bincount(states, outcome.has_dropped_out)
    return len(n_events) <= MANY_STATES and bool(((n_events == 0) & (n_dropouts >= _FEWEST_TELLING_DROPOUTS)).any())
