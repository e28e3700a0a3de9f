"""No answer depends on a column's unit or origin."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import GAUSSIAN_SCORES, gaussian_data, graph_score, mixed_data, skeleton
from pgmpy.structure_score import BICCondGauss
from pytest import approx

from pgmpy_superstructure import fit_network, learn_super_structure
from pgmpy_superstructure.causal_discovery import COS, PERM

units = st.tuples(st.integers(-9, 9).map(lambda power: 10.0**power), st.sampled_from([1, -1]), st.integers(-1000, 1000))


def converted(data, its_units):
    measures = zip(data.select_dtypes(float), its_units, strict=False)
    return data.assign(**{name: (data[name] + shift) * scale * sign for name, (scale, sign, shift) in measures})


@given(
    st.integers(0, 50),
    st.lists(units, min_size=5, max_size=5),
    st.sampled_from(GAUSSIAN_SCORES[:2]),
    st.sampled_from([COS, PERM]),
)
@pytest.mark.slow
def test_continuous_graphs_and_predictions(seed, its_units, score, cls):
    plain = gaussian_data(seed)
    other = converted(plain, its_units)
    dag = cls(score).fit(plain).causal_graph_
    assert set(cls(score).fit(other).result_.pdag.edges) == set(cls(score).fit(plain).result_.pdag.edges)

    def predicted(data):
        cpds = fit_network(dag, data).to_pgmpy().get_cpds()
        return pd.DataFrame({it.variable: it.beta[0] + data[it.evidence].to_numpy() @ it.beta[1:] for it in cpds})

    errors = (converted(predicted(plain)[list(plain)], its_units) - predicted(other)) / other.std()
    assert errors.abs().max(axis=None) < 1e-8


@settings(max_examples=8)
@given(
    st.lists(units, min_size=2, max_size=2), st.sampled_from(["bic-cg", "aic-cg", BICCondGauss, "bic-mixed", "auto"])
)
def test_mixed_graphs(its_units, score):
    def learned(data):
        return set(COS(score if isinstance(score, str) else score(data)).fit(data).result_.pdag.edges)

    assert learned(converted(mixed_data(), its_units)) == learned(mixed_data())


@pytest.mark.parametrize("ci_test", ["pillai", "pearsonr", "fisher_z", "gcm"])
def test_super_structures(ci_test):
    data = mixed_data() if ci_test == "pillai" else gaussian_data(0, 3)
    other = converted(data, [(1e-9, 1, 0), (1e7, -1, 300)])
    assert skeleton(learn_super_structure(other, ci_test=ci_test)) == skeleton(
        learn_super_structure(data, ci_test=ci_test)
    )


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.notices("score_quirk")
def test_the_mixed_score_is_pgmpys_where_that_is_right():
    data = converted(mixed_data(), [(2, 1, 5), (0.5, 1, 0)])
    result = COS("bic").fit(data).result_
    assert result.score == approx(graph_score(BICCondGauss(data).local_score, result.dag), abs=1e-3)


def test_a_group_with_no_variance_raises_no_numpy_warning(recwarn):
    data = mixed_data(40).assign(site=np.repeat(list("abcdefghijklmnopqrst"), 2))
    data.loc[:1, "dose"] = 1.5
    PERM().fit(data)
    assert {getattr(warning.message, "code", warning.category) for warning in recwarn} <= {"score_quirk"}
