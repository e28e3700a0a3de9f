"""The predictor's regressions, against scikit-learn and statsmodels."""

import numpy as np
import pytest
from internals import CumulativeLogit, MultinomialLogit, Normal, Regression
from scipy import special
from sklearn import linear_model, metrics, model_selection
from statsmodels.miscmodels.ordinal_model import OrderedModel

N_ROWS = 120
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N_ROWS, 3))
LATENT = X @ [1, -0.5, 0] + RNG.logistic(size=N_ROWS)
TERMS = np.column_stack([np.ones(N_ROWS), X])
PENALTIES = np.array([0, 0.5, 4, 30])
SCALED = X / np.sqrt(PENALTIES[1:])  # on which scikit-learn's penalty of 1 is the same as ours


def test_a_number_gets_ridge_regression_and_its_exact_loss_on_rows_left_out():
    regression = Regression(TERMS, Normal(LATENT))
    fit = regression.fit(PENALTIES)
    ridge = linear_model.Ridge(1)
    np.testing.assert_allclose(TERMS @ fit.coefficients[0], ridge.fit(SCALED, LATENT).predict(SCALED), atol=1e-8)
    left_out = model_selection.cross_val_predict(ridge, SCALED, LATENT, cv=model_selection.LeaveOneOut())
    expected = N_ROWS / 2 * np.log(metrics.mean_squared_error(LATENT, left_out))
    assert regression.held_out_loss(fit) == pytest.approx(expected)


@pytest.mark.parametrize("limits", [[0], [-1, 1]])
def test_states_get_logistic_regression_and_nearly_its_loss_on_rows_left_out(limits):
    codes = np.searchsorted(limits, LATENT)
    likelihood = CumulativeLogit(codes) if len(limits) == 1 else MultinomialLogit(codes)
    regression = Regression(TERMS, likelihood)
    fit = regression.fit(PENALTIES)
    scores = TERMS @ fit.coefficients.T
    logits = scores * [0, 1] if len(limits) == 1 else scores @ likelihood.contrasts
    logistic = linear_model.LogisticRegression(tol=1e-8)
    expected = logistic.fit(SCALED, codes).predict_proba(SCALED)
    np.testing.assert_allclose(special.softmax(logits, axis=1), expected, atol=1e-3)

    each_row = model_selection.LeaveOneOut()
    left_out = model_selection.cross_val_predict(logistic, SCALED, codes, cv=each_row, method="predict_proba")
    loss = metrics.log_loss(codes, left_out, normalize=False)
    optimism = loss - metrics.log_loss(codes, expected, normalize=False)
    assert regression.held_out_loss(fit) == pytest.approx(loss, abs=0.05 * optimism)


def test_grades_get_an_ordered_logit():
    codes = np.searchsorted([-1.5, 0, 0.5, 2], LATENT)
    fit = Regression(TERMS, CumulativeLogit(codes)).fit(np.zeros(4))
    model = OrderedModel(codes, X, distr="logit")
    parameters = model.fit(method="bfgs", disp=False, gtol=1e-7).params
    intercept, *slopes = fit.coefficients[0]
    np.testing.assert_allclose(slopes, parameters[:3], atol=1e-3)
    cuts = model.transform_threshold_params(parameters)[1:-1]
    np.testing.assert_allclose(np.r_[0, fit.cuts] - intercept, cuts, atol=1e-3)
