"""EM for a linear Gaussian network with factors, against scikit-learn and the normal density."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from internals import Scores, fit_factors, padded, roots_of, sheared, with_factors
from scipy import stats
from sklearn.decomposition import FactorAnalysis

N_TERMS = 8


def terms_from(seed, n_factors, n_rows=800):
    """Standardised, as term x row."""
    rng = np.random.default_rng(seed)
    loadings = rng.uniform(0.3, 0.5, (N_TERMS, n_factors)) + np.eye(n_factors)[np.arange(N_TERMS) % n_factors]
    terms = loadings @ rng.normal(size=(n_factors, n_rows)) + rng.normal(size=(N_TERMS, n_rows))
    return stats.zscore(terms, axis=1)


def fitted(terms, parents):
    roots = roots_of(terms)
    empty = fit_factors(roots, padded([[]] * N_TERMS), Scores.of_none(N_TERMS), np.inf)
    start = with_factors(roots, empty, np.arange(N_TERMS), len(parents) - N_TERMS)
    return fit_factors(roots, padded(parents), start, 1e-10)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(1, 2))
def test_with_no_other_arc_it_is_factor_analysis(seed, n_factors):
    terms = terms_from(seed, n_factors)
    fit = fitted(terms, [list(range(N_TERMS, N_TERMS + n_factors))] * N_TERMS + [[]] * n_factors)
    oracle = FactorAnalysis(n_factors, tol=1e-8, svd_method="lapack").fit(terms.T)
    of_independent_terms = stats.norm.logpdf(terms).sum(axis=0).mean()
    assert fit.log_likelihood == pytest.approx(oracle.score(terms.T) - of_independent_terms, abs=1e-5)
    assert fit.variances[:N_TERMS] == pytest.approx(oracle.noise_variance_, abs=2e-3)


def test_with_arcs_the_rows_have_the_density_that_the_coefficients_imply():
    terms = terms_from(0, 2)
    parents = [[8], [9], [8, 0], [9], [8], [9, 2], [8], [9], [], [8]]
    fit = fitted(terms, parents)
    from_noise = np.linalg.inv(fit.to_noise().toarray())
    covariance = from_noise @ from_noise.T
    expected = stats.multivariate_normal(cov=covariance[:N_TERMS, :N_TERMS]).logpdf(terms.T)
    assert np.std(fit.log_likelihoods(terms) - expected) < 1e-3
    weights = np.linalg.solve(covariance[:N_TERMS, :N_TERMS], covariance[:N_TERMS, N_TERMS:]).T
    np.testing.assert_allclose(fit.scores.weights, weights, atol=1e-3)


def test_a_factor_is_freed_from_a_term_that_it_was_mixed_with():
    terms = terms_from(0, 1, 5_000)
    roots = roots_of(terms)
    true = fitted(terms, [[8]] * N_TERMS + [[]])
    mixed = true.scores.mixed(np.eye(1), roots, of_terms=0.8 * np.eye(N_TERMS)[:1])
    on_ridge = fit_factors(roots, padded([[8]] + [[8, 0]] * (N_TERMS - 1) + [[]]), mixed, np.inf)
    assert on_ridge.log_likelihood == pytest.approx(true.log_likelihood, abs=2e-3)
    np.testing.assert_allclose(sheared(roots, on_ridge, 1e-3).weights, true.scores.weights, atol=0.03)
