"""The columns that cannot be adjusted for, whatever the graph says."""

import numpy as np
from scipy import special

from .._edges.dependence import orthonormal
from .adjustment import Omissions
from .rows import Rows
from .standardisation import relevance

FIXES_TREATMENT = "fixes the treatment, so no two rows differ in the treatment alone"
CROWDED_OUT = "is one of more columns than the rows can bear, and is not among those most related to the two"

_ROWS_A_TERM = 2.5  # independent ones. Adjusting for so many columns already widens the interval by up to 30%
_ROWS_A_SHARPENING_TERM = 10  # where the treatment was randomised, and no column is needed
_EVENTS_A_TERM = 1
_MOST_TERMS = 400
_FALSE_COLUMNS = 0.5  # the expected number of unrelated columns that pass for related, with each of the two
_LEAST_FREE_SHARE = 1e-6  # of a treatment's variance, given a column


def evidence_of(plain: Rows) -> np.ndarray:
    """Column: about the chi-squared of its relation with the treatment or with the target, whichever is greater.

    Here and below, `plain` is the rows `with_both_ends`.
    """
    blocks = [column.straight() for column in plain.columns]
    squared_correlations = relevance(plain.target.outcome(), plain.treatment, blocks)
    return plain.n_rows * squared_correlations.clip(min=0) / plain.design_effects


def screened_out(
    rows: Rows, plain: Rows, evidence: np.ndarray, is_candidate: np.ndarray, is_randomised: bool
) -> Omissions:
    """Among the candidates, which are the columns that some graph would adjust for."""
    is_fixing = np.zeros_like(is_candidate)
    for at in np.flatnonzero(is_candidate).tolist():
        is_fixing[at] = _fixes_treatment(rows, at)
    is_crowded_out = _crowded_out(plain, evidence, is_candidate & ~is_fixing, is_randomised)
    reasons = {rows.columns[at].name: FIXES_TREATMENT for at in np.flatnonzero(is_fixing)}
    return reasons | {rows.columns[at].name: CROWDED_OUT for at in np.flatnonzero(is_crowded_out)}


def _fixes_treatment(rows: Rows, place: int) -> bool:
    """Or one of its arms, as the name of the drug fixes whether there was any."""
    given = rows.treatment.variable.values
    has_both = ~np.isnan(given) & ~np.isnan(rows.columns[place].values)
    column = rows.columns[place].at(has_both)
    if not has_both.any() or (not column.has_order and len(np.unique(column.values)) > len(column.values) / 2):
        return False
    of_treatment = rows.treatment.terms(given[has_both])
    shared = orthonormal(column.straight()).T @ orthonormal(of_treatment - of_treatment.mean(axis=0))
    return shared.size > 0 and np.linalg.norm(shared, 2) ** 2 > 1 - _LEAST_FREE_SHARE


def _crowded_out(rows: Rows, evidence: np.ndarray, is_candidate: np.ndarray, is_randomised: bool) -> np.ndarray:
    """If the candidates are too many, only those stay that are clearly related to the treatment or the target.

    This is double selection (Belloni, Chernozhukov and Hansen 2014). To fill the room with the best of the others
    would fit noise, and make the interval too narrow.
    """
    n_terms = np.array([column.straight().shape[1] for column in rows.columns], int) * is_candidate
    most_terms = min(_MOST_TERMS, rows.target.outcome().n_informative / _EVENTS_A_TERM)
    rows_needed = n_terms * rows.design_effects * (_ROWS_A_SHARPENING_TERM if is_randomised else _ROWS_A_TERM)
    if n_terms.sum() <= most_terms and rows_needed.sum() <= rows.n_rows:
        return np.zeros_like(is_candidate)
    level = min(0.05, _FALSE_COLUMNS / is_candidate.sum())
    is_kept = is_candidate & (evidence > special.chdtri(1, level))
    terms_left = most_terms
    rows_left = rows.n_rows
    for at in np.argsort(-evidence, kind="stable"):
        is_kept[at] &= n_terms[at] <= terms_left and rows_needed[at] <= rows_left
        if is_kept[at]:
            terms_left -= n_terms[at]
            rows_left -= rows_needed[at]
    return is_candidate & ~is_kept
