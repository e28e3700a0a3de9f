"""How alike the values of a column are in rows that lie near one another."""

import math

import numpy as np
from scipy import fft, special

_LAGS = np.arange(1, 13)  # that are looked at, so that a short season shows too
FALSE_ALARMS = 1e-3  # the chance that independent rows seem alike in some column
LEAST_CORRELATION = 0.2  # of neighbours; with less, they are worth nearly as much as independent rows
NOISE_BAND = 3  # in standard errors of an autocorrelation
_ROUNDING = 1e-9


def unit_length(scores: np.ndarray) -> np.ndarray:
    """Centred, with 0 in the gaps. A column that is constant, but for rounding, is all 0."""
    is_known = ~np.isnan(scores)
    centred = np.where(is_known, scores - np.nansum(scores, axis=0) / is_known.sum(axis=0).clip(min=1), 0)
    squares = np.square(centred).sum(axis=0)
    return centred / np.sqrt(np.where(squares > _ROUNDING * len(scores), squares, np.inf))


def autocorrelations(terms: np.ndarray) -> np.ndarray:
    """Lag x column, of columns of unit length."""
    return np.array([(terms[lag:] * terms[:-lag]).sum(axis=0) for lag in _LAGS])


def autocorrelated(scores: np.ndarray) -> np.ndarray:
    """Column: it is clearly so by itself or, where all together are, at least as much as they typically are."""
    terms = unit_length(scores)
    n_rows, n_columns = terms.shape
    correlations = autocorrelations(terms)
    is_marked = correlations > LEAST_CORRELATION
    z_values = correlations * np.sqrt(n_rows)
    is_clear = z_values > -special.ndtri(FALSE_ALARMS / correlations.size)
    # The autocorrelations of two columns are correlated by the square of the columns' own correlation.
    products = terms.T @ terms if n_columns < n_rows else terms @ terms.T
    together = z_values.sum(axis=1) / math.sqrt(max(1.0, np.square(products).sum()))
    are_all_clear = (together > -special.ndtri(FALSE_ALARMS / len(_LAGS))) & (is_marked.mean(axis=1) > 1 / 2)
    return (is_marked & (is_clear | are_all_clear[:, None])).any(axis=0)


def clear_autocorrelations(scores: np.ndarray) -> np.ndarray:
    """Lag x column, from lag 1, with 0 for those that chance would give."""
    terms = unit_length(scores)
    n_rows = len(terms)
    length = fft.next_fast_len(2 * n_rows, real=True)
    correlations = fft.irfft(np.square(np.abs(fft.rfft(terms, length, axis=0))), length, axis=0)[1:n_rows]
    is_in_first_run = np.logical_and.accumulate(correlations > 0)
    errors = np.sqrt((1 + 2 * np.square(correlations * is_in_first_run).sum(axis=0)) / n_rows)
    is_clear = np.abs(correlations) > NOISE_BAND * errors
    return correlations * (is_clear | is_in_first_run)


def excesses_of(correlations: np.ndarray) -> np.ndarray:
    """Column, from lag x column: its design effect with a column like itself, less 1."""
    return 2 * np.square(correlations).sum(axis=0)


def design_effects_of(ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Column x column, from two sets of autocorrelations, each lag x column (Bartlett 1935)."""
    return 1 + 2 * ones.T @ others
