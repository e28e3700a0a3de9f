"""Compare rows only within *strata*, such as hospitals, which may be too many to have a coefficient each.

A regression gets each term's mean in the row's stratum beside the term itself (Mundlak 1978). In least squares that
gives exactly the coefficients of a model with an intercept for each stratum. In a logistic or a hazard model it comes
close, and lacks the bias that such intercepts bring in small strata.
"""

from collections.abc import Collection

import numpy as np

from ..._regression.sandwich import membership

_LEAST_WITHIN_SHARE = 1e-9  # of a term's variance; with less, it is the same throughout each stratum
_MOST_SWEEPS = 100  # over several sets of strata, which cross one another
_LEAST_WEIGHT = 1e-9  # of a row with no record, which counts only in a stratum that has no other


def stratum_means(
    terms: np.ndarray, strata: Collection[np.ndarray], has_record: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Row x term: the part of the terms that the strata explain. Each of `strata` numbers the rows' strata from 0.

    A combination of terms that never varies within a stratum would only be its own mean, and gets none.
    """
    weights = np.where(has_record, weights / weights.mean(), _LEAST_WEIGHT)
    memberships = [membership(codes, codes.max() + 1) for codes in strata]
    within = terms.astype(float)
    for _ in range(_MOST_SWEEPS):
        before = within.copy()
        for codes, members in zip(strata, memberships, strict=True):
            totals = (members @ weights).clip(min=_LEAST_WEIGHT)
            within -= (members @ (within * weights[:, None]) / totals[:, None])[codes]
        if np.allclose(within, before):
            break
    variances, directions = np.linalg.eigh(within[has_record].T @ within[has_record])
    return (terms - within) @ directions[:, variances > _LEAST_WITHIN_SHARE * np.square(terms).sum()]


def means_of_others(terms: np.ndarray, codes: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """Row x term: the mean in the other known rows of the stratum, or 0 if there are none."""
    known_terms = np.where(is_known[:, None], terms, 0)
    n_others = np.bincount(codes, is_known)[codes] - is_known
    return ((membership(codes, codes.max() + 1) @ known_terms)[codes] - known_terms) / np.maximum(n_others, 1)[:, None]
