import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from oracles import discrete_data
from packaging.version import Version
from pgmpy.ci_tests import ChiSquare
from pgmpy.structure_score import BIC, BDeu
from sklearn.base import clone
from sklearn.model_selection import cross_validate
from sklearn.utils.estimator_checks import parametrize_with_checks

from pgmpy_superstructure import bootstrap
from pgmpy_superstructure.causal_discovery import COS, PERM

DATA = discrete_data(0)
EXPECTED_FAILURES = {"check_fit_score_takes_y": "The second argument of score is true_graph, as in pgmpy's learners"}
if Version(sklearn.__version__) < Version("1.8"):
    EXPECTED_FAILURES["check_positive_only_tag_during_fit"] = "The check itself fails on categorical input"


@pytest.mark.notices("serial_rows")  # iris, without the species that it is sorted by
@parametrize_with_checks([PERM(), COS()], expected_failed_checks=lambda _: EXPECTED_FAILURES)
def test_estimator_checks(estimator, check):
    check(estimator)


class Subclassed(BIC):
    pass


@pytest.mark.parametrize("cls", [BIC, Subclassed])
def test_each_fold_learns_from_its_own_rows(cls):
    def scores(learner):
        return cross_validate(learner, DATA, cv=3, scoring=lambda fitted, _: fitted.result_.score)["test_score"]

    assert scores(PERM(cls(DATA))) == pytest.approx(scores(PERM("bic-d")))


def test_an_object_that_cannot_be_rebuilt_is_refused_by_name():
    class Fixed(BIC):
        def __init__(self):
            super().__init__(DATA)

    with pytest.raises(ValueError, match="scoring_method object cannot be rebuilt"):
        PERM(Fixed()).fit(DATA[:100])


def test_a_clone_leaves_the_callers_objects_alone():
    score, test = BDeu(DATA, 10), ChiSquare(DATA)
    twin = clone(PERM(score, ci_test=test)).set_params(scoring_method__equivalent_sample_size=1).fit(DATA)
    assert (score.equivalent_sample_size, twin.scoring_method.equivalent_sample_size) == (10, 1)
    assert twin.ci_test is not test


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_a_generator_seeds(make):
    first, second = (bootstrap(PERM, DATA, 3, random_state=make(1), n_jobs=1).strengths for _ in range(2))
    assert first.equals(second)
    assert PERM(random_state=make(1)).fit(DATA).result_.score == pytest.approx(COS().fit(DATA).result_.score)


def test_the_pickled_state_is_scikit_learns():
    assert PERM().__getstate__() == vars(PERM())
    with pytest.warns(UserWarning, match="version 0.1"):
        type("Twin", (PERM,), {"__module__": "sklearn.twin"})().__setstate__({"_sklearn_version": "0.1"})


def test_a_bootstrap_runs_on_the_multiprocessing_backend():
    expected = bootstrap(PERM, DATA, 4, n_jobs=1).strengths
    with joblib.parallel_config(backend="multiprocessing"):
        assert bootstrap(PERM, DATA, 4, n_jobs=2).strengths.equals(expected)


@pytest.mark.parametrize("return_type", ["dag", "pdag"])
def test_the_causal_order_has_each_variable_after_its_parents(return_type):
    rng = np.random.default_rng(0)
    a, b, noise, more_noise = rng.normal(size=(4, 500))
    data = pd.DataFrame({"d": a + b + noise + more_noise, "c": a + b + noise, "b": b, "a": a, "id": np.arange(500)})
    twin = PERM(return_type=return_type).fit(data)
    assert set(twin.causal_order_[:2]) == {"a", "b"} and twin.causal_order_[2:] == ["c", "d"]
