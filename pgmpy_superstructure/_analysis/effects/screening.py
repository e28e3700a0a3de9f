"""The columns that cannot be adjusted for, whatever the graph says: each stops the analysis, or is left out."""

from collections.abc import Hashable

import numpy as np
from scipy import special

from ..._core.messages import listed, option
from ..._core.notices import InputError
from ..._regression.dependence import orthonormal
from ..._table.clusters import FEWEST_CLUSTERS
from .adjustment import EffectQuestion, Omissions
from .covariates import Covariate
from .g_computation import relevance
from .sample import EffectSample
from .treatment import Treatment

CROWDED_OUT = "is one of more columns than the rows can bear, and is not among those most related to the two"

_ROWS_A_TERM = 2.5  # independent ones. Adjusting for so many columns already widens the interval by up to 30%
_ROWS_A_SHARPENING_TERM = 10  # where the treatment was randomised, and no column is needed
_EVENTS_A_TERM = 1
_MOST_TERMS = 400
_FALSE_COLUMNS = 0.5  # the expected number of unrelated columns that pass for related, with each of the two
_LEAST_FREE_SHARE = 1e-6  # of a treatment's variance, given a column


def evidence_of(plain: EffectSample) -> np.ndarray:
    """Column: about the chi-squared of its relation with the treatment or with the target, whichever is greater.

    Here and below, `plain` is the rows `with_both_ends`.
    """
    blocks = [column.straight() for column in plain.columns]
    squared_correlations = relevance(plain.outcome(), plain.treatment, blocks)
    return plain.n_rows * squared_correlations.clip(min=0) / plain.design_effects


def require_adjustable(question: EffectQuestion, rows: EffectSample) -> None:
    """Stop, before the long work, where a column that may confound the effect could not be adjusted for."""
    for column in rows.columns:
        may_be_sites = (
            rows.clusters is None and not column.has_order and len(np.unique(column.known)) >= FEWEST_CLUSTERS
        )
        if (column.name not in question.later or may_be_sites) and _fixes_treatment(rows.treatment, column):
            raise fixes_treatment(column.name, question.treatment)
    is_declared = np.array([column.name in question.earlier for column in rows.columns], bool)
    plain = rows.with_both_ends()
    n_terms, rows_needed = _demands(plain, is_randomised=False)
    has_room = n_terms[is_declared].sum() <= _most_terms(plain) and rows_needed[is_declared].sum() <= plain.n_rows
    if not (has_room or question.is_randomised):
        names = [column.name for column in rows.columns if column.name in question.earlier]
        raise InputError(
            f"The effect of {question.treatment!r} must be adjusted for {listed(names)}, which come before it. That "
            f"takes {n_terms[is_declared].sum():,} terms, and there are too few rows or events for so many. Leave out "
            "those that you know to be irrelevant, merge their states, or take them out of the tiers and roots, so "
            "that the rows choose among them."
        )


def fixes_treatment(name: Hashable, treatment: Hashable) -> InputError:
    return InputError(
        f"Column {name!r} fixes the treatment {treatment!r}, so no two rows differ in the treatment alone. If it only "
        f"restates the treatment, leave it out. If it names sites that each treated all their rows alike, give it as "
        f"{option('groups')}."
    )


def _fixes_treatment(treatment: Treatment, column: Covariate) -> bool:
    """Or one of its arms, as the name of the drug fixes whether there was any."""
    given = treatment.variable.values
    has_both = ~np.isnan(given) & ~np.isnan(column.values)
    column = column.at(has_both)
    if not has_both.any() or (not column.has_order and len(np.unique(column.values)) > len(column.values) / 2):
        return False
    of_treatment = treatment.terms(given[has_both])
    shared = orthonormal(column.straight()).T @ orthonormal(of_treatment - of_treatment.mean(axis=0))
    return shared.size > 0 and np.linalg.norm(shared, 2) ** 2 > 1 - _LEAST_FREE_SHARE


def _demands(plain: EffectSample, is_randomised: bool) -> tuple[np.ndarray, np.ndarray]:
    """Column: its terms, and the rows that they need."""
    n_terms = np.array([column.straight().shape[1] for column in plain.columns], int)
    return n_terms, n_terms * plain.design_effects * (_ROWS_A_SHARPENING_TERM if is_randomised else _ROWS_A_TERM)


def _most_terms(plain: EffectSample) -> float:
    return min(_MOST_TERMS, plain.outcome().n_informative / _EVENTS_A_TERM)


def crowded_out(
    question: EffectQuestion, plain: EffectSample, evidence: np.ndarray, is_candidate: np.ndarray
) -> Omissions:
    """Among the candidates, which are the columns that some graph would adjust for.

    If they are too many, only those stay that were declared, or are clearly related to the treatment or the target.
    This is double selection (Belloni, Chernozhukov and Hansen 2014). To fill the room with the best of the others
    would fit noise, and make the interval too narrow.
    """
    n_terms, rows_needed = _demands(plain, question.is_randomised)
    terms_left = _most_terms(plain)
    rows_left = plain.n_rows
    if n_terms[is_candidate].sum() <= terms_left and rows_needed[is_candidate].sum() <= rows_left:
        return {}
    is_declared = np.array([column.name in question.earlier and not question.is_randomised for column in plain.columns])
    level = min(0.05, _FALSE_COLUMNS / is_candidate.sum())
    is_kept = is_candidate & (is_declared | (evidence > special.chdtri(1, level)))
    for at in np.lexsort((-evidence, ~is_declared)):
        is_kept[at] &= n_terms[at] <= terms_left and rows_needed[at] <= rows_left
        if is_kept[at]:
            terms_left -= n_terms[at]
            rows_left -= rows_needed[at]
    return {plain.columns[at].name: CROWDED_OUT for at in np.flatnonzero(is_candidate & ~is_kept)}
