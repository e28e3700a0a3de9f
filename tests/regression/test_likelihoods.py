"""The one solver with each likelihood, against scikit-learn, statsmodels and repeated rows."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, strategies
from internals import (
    INSTANT,
    CumulativeLogit,
    Exposures,
    FreeBaseline,
    KnownBaseline,
    Logistic,
    MultinomialLogit,
    Normal,
    OrderedProbit,
    Regression,
    held_out_loss,
)
from scipy import special
from sklearn import linear_model, metrics, model_selection
from statsmodels.miscmodels.ordinal_model import OrderedModel

N_ROWS = 120
TOLERANCE = 1e-7
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N_ROWS, 3))
LATENT = X @ [1, -0.5, 0] + RNG.logistic(size=N_ROWS)
TERMS = np.column_stack([np.ones(N_ROWS), X])
PENALTIES = np.array([0, 0.5, 4, 30])
SCALED = X / np.sqrt(PENALTIES[1:])  # on which scikit-learn's penalty of 1 is the same as ours
GRADES = np.searchsorted([-1.5, 0, 0.5, 2], LATENT)
IS_EVENT = (RNG.random(N_ROWS) < 0.7) & (GRADES < 4)
MET = RNG.exponential(size=N_ROWS)


def test_a_number_gets_ridge_regression_and_its_exact_loss_on_rows_left_out():
    regression = Regression(TERMS, Normal(LATENT), TOLERANCE)
    fit = regression.fit(PENALTIES)
    ridge = linear_model.Ridge(1)
    np.testing.assert_allclose(TERMS @ fit.coefficients[0], ridge.fit(SCALED, LATENT).predict(SCALED), atol=1e-8)
    left_out = model_selection.cross_val_predict(ridge, SCALED, LATENT, cv=model_selection.LeaveOneOut())
    expected = N_ROWS / 2 * np.log(metrics.mean_squared_error(LATENT, left_out))
    assert held_out_loss(fit) == pytest.approx(expected)


@pytest.mark.parametrize("limits", [[0], [-1, 1]])
def test_states_get_logistic_regression_and_nearly_its_loss_on_rows_left_out(limits):
    codes = np.searchsorted(limits, LATENT)
    likelihood = Logistic(codes) if len(limits) == 1 else MultinomialLogit(codes)
    regression = Regression(TERMS, likelihood, TOLERANCE)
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
    assert held_out_loss(fit) == pytest.approx(loss, abs=0.05 * optimism)


def test_grades_get_an_ordered_logit():
    codes = np.searchsorted([-1.5, 0, 0.5, 2], LATENT)
    fit = Regression(TERMS, CumulativeLogit(codes), TOLERANCE).fit(np.zeros(4))
    model = OrderedModel(codes, X, distr="logit")
    parameters = model.fit(method="bfgs", disp=False, gtol=1e-7).params
    intercept, *slopes = fit.coefficients[0]
    np.testing.assert_allclose(slopes, parameters[:3], atol=1e-3)
    cuts = model.transform_threshold_params(parameters)[1:-1]
    np.testing.assert_allclose(np.r_[0, fit.baseline] - intercept, cuts, atol=1e-3)


def test_grades_get_an_ordered_probit():
    fit = Regression(X, OrderedProbit(GRADES), TOLERANCE).fit(0)
    model = OrderedModel(GRADES, X, distr="probit")
    parameters = model.fit(method="bfgs", disp=False, gtol=1e-7).params
    np.testing.assert_allclose(fit.coefficients[0], parameters[:3], atol=1e-4)
    np.testing.assert_allclose(fit.baseline, model.transform_threshold_params(parameters)[1:-1], atol=1e-4)


def test_instant_events_get_a_poisson_regression():
    fit = Regression(TERMS, KnownBaseline(Exposures(MET, np.full(N_ROWS, INSTANT), IS_EVENT)), TOLERANCE).fit(0)
    expected = sm.GLM(IS_EVENT * 1, TERMS, sm.families.Poisson(), exposure=MET).fit()
    np.testing.assert_allclose(fit.coefficients[0], expected.params, atol=1e-6)
    np.testing.assert_allclose(np.linalg.inv(fit.factor @ fit.factor.T), expected.cov_params(), rtol=1e-3)


def test_a_free_baseline_is_a_complementary_log_log_regression_on_each_step_at_risk():
    fit = Regression(X, FreeBaseline(4, 0 * GRADES, GRADES, IS_EVENT, np.ones(N_ROWS)), TOLERANCE).fit(0)
    rows, steps = np.nonzero(np.arange(4) < (GRADES + IS_EVENT)[:, None])
    family = sm.families.Binomial(sm.families.links.CLogLog())
    expected = sm.GLM((steps == GRADES[rows]) * 1, np.hstack([X[rows], np.eye(4)[steps]]), family).fit(tol=1e-12)
    np.testing.assert_allclose(np.r_[fit.coefficients[0], fit.baseline], expected.params, atol=1e-5)


WEIGHTED = {
    "normal": (TERMS, lambda weights: Normal(LATENT, weights)),
    "logistic": (TERMS, lambda weights: Logistic(GRADES % 2, weights)),
    "cumulative": (TERMS, lambda weights: CumulativeLogit(GRADES, weights)),
    "two states": (TERMS, lambda weights: MultinomialLogit(GRADES % 2, weights)),
    "multinomial": (TERMS, lambda weights: MultinomialLogit(GRADES, weights)),
    "many states": (TERMS, lambda weights: MultinomialLogit(np.arange(N_ROWS) % 7, weights)),
    "probit": (X, lambda weights: OrderedProbit(GRADES, weights)),
    "known baseline": (TERMS, lambda weights: KnownBaseline(Exposures(MET, MET / 3, IS_EVENT), weights)),
    "free baseline": (X, lambda weights: FreeBaseline(4, GRADES // 3, GRADES, IS_EVENT, weights)),
}


@pytest.mark.parametrize("name", WEIGHTED)
@given(seed=strategies.integers(0, 2**32))
def test_a_weight_counts_as_so_many_copies_of_its_row(name, seed):
    terms, likelihood = WEIGHTED[name]
    counts = np.random.default_rng(seed).integers(0, 4, N_ROWS)
    copies = np.repeat(np.arange(N_ROWS), counts)
    weighted = Regression(terms, likelihood(counts * 1.0), TOLERANCE).fit(0.5)
    repeated = Regression(terms[copies], likelihood(np.ones(N_ROWS)).on_rows(copies), TOLERANCE).fit(0.5)
    for part in ("coefficients", "baseline", "factor"):
        np.testing.assert_allclose(getattr(weighted, part), getattr(repeated, part), atol=1e-7)


@pytest.mark.parametrize("name", WEIGHTED)
def test_the_hessian_is_the_curvature_of_the_loss(name):
    terms, likelihood = WEIGHTED[name]
    regression = Regression(terms, likelihood(MET), 1e-12)
    fit = regression.fit(0.5)
    shift = 1e-3 * np.random.default_rng(1).normal(size=fit.coefficients.shape)
    losses = [
        regression.loss(0.5, fit.as_start._replace(coefficients=fit.coefficients + at * shift)) for at in (-1, 0, 1)
    ]
    assert np.diff(losses, 2) == pytest.approx(np.square(shift.ravel() @ fit.factor).sum(), rel=1e-4)
