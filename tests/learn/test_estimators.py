import inspect
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from oracles import discrete_data, gaussian_data, skeleton
from pgmpy.base import DAG, PDAG
from pgmpy.causal_discovery import ExpertKnowledge
from pgmpy.ci_tests import GSq
from pgmpy.metrics import CorrelationScore
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.structure_score import BDeu, BDs
from pytest import approx
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

import pgmpy_superstructure
from pgmpy_superstructure import (
    PERM,
    InputError,
    analyze,
    bootstrap,
    causal_discovery,
    hill_climb,
    learn_super_structure,
)

DATA = discrete_data(0, 5, 500)


@pytest.fixture(params=["COS", "PERM"])
def classic(request):
    return getattr(pgmpy_superstructure, request.param)


@pytest.fixture
def twin(classic):
    return getattr(causal_discovery, classic.__name__)


@pytest.fixture
def collider():
    """a -> c <- b, d - e, and a column on its own."""
    a, b, c, d, e, alone = np.random.default_rng(0).normal(size=(6, 1000))
    return pd.DataFrame({"a": a, "b": b, "c": a + b + c, "d": d, "e": d + e, "alone": alone})


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_pgmpy_estimator_whose_graph_pgmpy_can_fit(classic, bnlearn):
    from pgmpy.estimators import StructureEstimator

    data = bnlearn.dataset("learning.test")
    learner = classic(data)
    dag = learner.estimate()
    assert isinstance(learner, StructureEstimator)
    assert isinstance(dag, DAG)
    assert learner.variables == list(dag) == list(data)
    assert skeleton(dag) == set(map(frozenset, ["AB", "AD", "CD", "BE", "FE"]))
    assert DiscreteBayesianNetwork(dag.edges).fit(data).check_model()


def test_the_twins_have_the_same_options_and_defaults(classic, twin):
    parameters = list(inspect.signature(classic.estimate).parameters.values())[1:]
    assert twin().get_params() == {parameter.name: parameter.default for parameter in parameters}


@pytest.mark.parametrize(
    "options", [{}, {"scoring_method": "k2", "max_indegree": 1, "random_state": 3, "refine": True}]
)
def test_the_twins_learn_the_same_graph(classic, twin, options):
    learner, fitted = classic(DATA), twin(**options).fit(DATA)
    assert set(learner.estimate(**options).edges) == set(fitted.causal_graph_.edges) != set()
    assert learner.result_.score == fitted.result_.score


def test_fitted_attributes(twin):
    estimator = twin()
    assert estimator.fit(DATA) is estimator
    assert (estimator.n_features_in_, list(estimator.feature_names_in_)) == (5, list(DATA))
    matrix = estimator.adjacency_matrix_
    assert list(matrix.index) == list(matrix.columns) == list(DATA)
    assert {arc for arc, value in matrix.stack().items() if value} == set(estimator.causal_graph_.edges)


def test_an_array_gets_column_names(twin):
    data = gaussian_data(0)
    assert set(twin().fit(data.to_numpy()).causal_graph_.edges) == set(twin().fit(data).causal_graph_.edges)


def test_a_pdag_keeps_isolated_nodes(classic, twin, collider):
    options = {"return_type": "pdag", "super_structure": "complete"}
    learner, fitted = classic(collider), twin(**options).fit(collider)
    for pdag in (learner.estimate(**options), fitted.causal_graph_):
        assert isinstance(pdag, PDAG)
        assert set(pdag) == set(collider)
        assert set(pdag.directed_edges) == {("a", "c"), ("b", "c")}
        assert set(map(frozenset, pdag.undirected_edges)) == {frozenset("de")}
    assert isinstance(learner.result_.dag, DAG)
    arcs = {"".join(arc) for arc, value in fitted.adjacency_matrix_.stack().items() if value}
    assert arcs == {"ac", "bc", "de", "ed"}


def test_the_result_says_what_was_proved(collider):
    options = {"super_structure": "complete"}
    exact = causal_discovery.COS(**options).fit(collider).result_
    heuristic = causal_discovery.PERM(method="swap", **options).fit(collider).result_
    assert (exact.is_optimal, exact.upper_bound) == (True, exact.score)
    assert (heuristic.is_optimal, heuristic.upper_bound) == (False, None)
    for part in ("6 variables", "3 arcs", "bic-g", f"{exact.score:,.2f}", "; proved optimal", "15 edges"):
        assert part in repr(exact)
    assert "not proved optimal" in repr(heuristic)


def test_the_constructor_only_stores(twin):
    estimator = twin(max_indegree=-1)
    with pytest.raises(ValueError, match="max_indegree"):
        estimator.fit(DATA)
    assert estimator.set_params(max_indegree=0).fit(DATA).causal_graph_.number_of_edges() == 0


OPTIONS = {
    "names": lambda: {"scoring_method": "bdeu", "equivalent_sample_size": 2, "super_structure": [("x0", "x1")]},
    "compiled objects": lambda: {"scoring_method": BDeu(DATA, 2), "ci_test": GSq(DATA), "super_structure": "mmpc"},
    "an adapted object": lambda: {"scoring_method": BDs(DATA, 2), "max_indegree": 1},
}


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.notices("score_quirk")
def test_clone_and_pickle(twin, options):
    fitted = twin(**OPTIONS[options]()).fit(DATA)
    cloned, restored = clone(fitted), pickle.loads(pickle.dumps(fitted))
    assert not hasattr(cloned, "result_")
    assert set(restored.causal_graph_.edges) == set(fitted.causal_graph_.edges)
    assert skeleton(restored.result_.super_structure) == skeleton(fitted.result_.super_structure)
    score = fitted.result_.score
    assert [estimator.fit(DATA).result_.score for estimator in (cloned, restored, fitted)] == [score] * 3


def test_a_second_fit_sees_the_same_super_structure(twin):
    data = gaussian_data(0, 3, density=1)
    estimator = twin(super_structure=zip(["x0", "x1"], ["x1", "x2"], strict=True))
    try:
        estimator.fit(data)
        edges = skeleton(estimator.fit(data).result_.super_structure)
    except (TypeError, ValueError) as error:  # refusing a one-shot iterator is as good as keeping its pairs
        assert "super_structure" in str(error)
    else:
        assert edges == {frozenset(["x0", "x1"]), frozenset(["x1", "x2"])}


def test_the_classic_estimator_pickles(classic):
    learner = classic(DATA)
    dag = learner.estimate()
    restored = pickle.loads(pickle.dumps(learner))
    assert set(restored.result_.dag.edges) == set(restored.estimate().edges) == set(dag.edges)


def test_score_against_a_graph_or_data(twin):
    fitted = twin().fit(DATA)
    dag = fitted.causal_graph_
    fewer = DAG(list(dag.edges)[1:])
    fewer.add_nodes_from(dag)
    assert (fitted.score(true_graph=dag), fitted.score(true_graph=fewer, metric="SHD")) == (0, 1)
    expected = CorrelationScore().evaluate(DATA, dag)
    assert [fitted.score(DATA), fitted.score(DATA, metric=CorrelationScore())] == approx([expected] * 2)


def test_misuse_of_score(twin):
    with pytest.raises(NotFittedError):
        twin().score(DATA)
    fitted = twin().fit(DATA)
    with pytest.raises(ValueError, match="either X or true_graph"):
        fitted.score()
    with pytest.raises(ValueError, match=r"metric='best'.*Choose"):
        fitted.score(DATA, metric="best")


def test_grid_search(collider):
    search = GridSearchCV(causal_discovery.COS(), {"max_indegree": [0, 2]}, cv=2, error_score="raise")
    assert search.fit(collider).best_params_ == {"max_indegree": 2}
    assert search.best_estimator_.causal_graph_.number_of_edges() == 3
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()


WARDS = pd.DataFrame({"ward": [1, 2, 3] * 30, "icu": [0, 1, 0] * 30})
CALLS = {
    "estimate": lambda **options: PERM(WARDS).estimate(**options),
    "twin": causal_discovery.PERM,
    "set_params": causal_discovery.PERM().set_params,
    "hill_climb": partial(hill_climb, WARDS),
    "learn_super_structure": partial(learn_super_structure, WARDS),
    "bootstrap": partial(bootstrap, PERM, WARDS),
    "analyze": partial(analyze, WARDS),
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("name", "words"),
    [("tabu_length", "no tabu list"), ("max_iter", "time_limit"), ("seed", "'random_state'|'n_jobs'")],
)
def test_an_option_of_another_learner_gets_a_remedy(call, name, words):
    with pytest.raises(TypeError, match=words) as refusal:
        CALLS[call](**{name: 10})
    assert isinstance(refusal.value, InputError) and name in str(refusal.value)


def test_knowledge_in_the_shapes_of_later_pgmpy():
    knowledge = ExpertKnowledge(required_edges=[("icu", "ward")])
    knowledge.temporal_order = knowledge.search_space = None
    assert list(PERM(WARDS).estimate(expert_knowledge=knowledge).edges) == [("icu", "ward")]
    knowledge.search_space = "marginally_dependent"
    with pytest.raises(InputError, match="search_space must list arcs"):
        PERM(WARDS).estimate(expert_knowledge=knowledge)
