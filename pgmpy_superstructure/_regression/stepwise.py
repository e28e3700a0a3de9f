"""Stepwise selection of a regression's terms, from their sums of squares and products."""

import math
from collections.abc import Sequence

import numpy as np

_LEAST_NEW_SHARE = 1e-9  # of a term's variance, that the chosen terms leave. With less they fix it


def stepwise(
    products: np.ndarray,
    outcome: int,
    candidates: np.ndarray,
    least_gain: float,
    *,
    n_rows: int,
    given: Sequence[int] = (),
) -> list[int]:
    """The candidates that each add `least_gain` to the log-likelihood, beside the `given` terms and one another.

    `products` is term x term, of centred terms. They join one at a time, and then those leave that others replaced.
    """
    least_share = -math.expm1(-2 * least_gain / n_rows)  # of the residual variance, that a term must explain
    variances = np.diag(products).copy()  # what the terms so far leave of each, and likewise of the covariances
    covariances = products[outcome].copy()
    factors = np.empty((0, len(products)))  # Cholesky's, a row for each term so far
    is_open = np.isin(np.arange(len(products)), candidates)
    waiting = list(given)
    chosen: list[int] = []
    while len(chosen) < n_rows / 2 - len(given):
        is_new = variances > _LEAST_NEW_SHARE * np.diag(products)
        if not is_new[outcome]:
            break
        if waiting:
            term = waiting.pop()
            if not is_new[term]:
                continue
        else:
            explained = np.square(covariances) / np.where(is_open & is_new, variances, np.inf)
            term = int(explained.argmax())
            if explained[term] <= least_share * variances[outcome]:
                break
            chosen.append(term)
        factor = (products[term] - factors[:, term] @ factors) / math.sqrt(variances[term])
        factors = np.vstack([factors, factor])
        variances -= np.square(factor)
        covariances -= factor * factor[outcome]
    return _without_replaced(products, outcome, chosen, list(given), least_share)


def _without_replaced(
    products: np.ndarray, outcome: int, chosen: list[int], given: list[int], least_share: float
) -> list[int]:
    while len(chosen) > 1:
        terms = [*chosen, *given]
        inverse = np.linalg.pinv(products[np.ix_(terms, terms)], hermitian=True)
        slopes = inverse @ products[terms, outcome]
        residual = max(0.0, products[outcome, outcome] - slopes @ products[terms, outcome])
        explained = (np.square(slopes) / np.diag(inverse))[: len(chosen)]
        weakest = int(explained.argmin())
        if explained[weakest] > least_share * (residual + explained[weakest]):
            break
        del chosen[weakest]
    return chosen
