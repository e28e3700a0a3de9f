"""The compiled score and the fitted model rest on the same forms."""

import json
import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from internals import FORMS, MeasurementNode, family_in, fit_node, local_scores
from oracles import random_dag, sample_mixed, subsets
from pgmpy.base import DAG

from pgmpy_superstructure import PERM, FittedNetwork, fit_network, save_model

N_ROWS = 600


@pytest.fixture(scope="module")
def data():
    """Each form is the best one for some column. The site "rare" is too small for a regression of its own."""
    rng = np.random.default_rng(0)
    site = np.array(["rare"] * 4 + ["a", "b"] * (N_ROWS // 2 - 2))
    sign = np.where(site == "a", 1, -1)
    dose = rng.normal(size=N_ROWS)
    sex = rng.random(N_ROWS) < 0.5
    columns = {
        "beta": 1e6 * (dose + sign + rng.normal(size=N_ROWS)),
        "betas": sign * dose + rng.normal(size=N_ROWS),
        "logistic": np.searchsorted([-1, 1], dose + sign + rng.logistic(size=N_ROWS)),
        "table": rng.random(N_ROWS) < np.where(sex == (site == "a"), 0.9, 0.2),
    }
    return pd.DataFrame({"site": site, "dose": dose, "sex": sex} | columns)


@pytest.mark.parametrize(
    "form",
    [form for form in FORMS if form.stored_key not in ("probit", "log_hazard_ratios", "competing")],
    ids=lambda f: f.__name__,
)
def test_the_scores_likelihood_is_the_fitted_nodes(form, data):
    """test_ordered.py does this for the ordered regression, and the tests of survival for the hazards."""
    child = form.stored_key
    parents = ["site", "sex"] if child == "table" else ["site", "dose"]
    family, values, weights = family_in(data, child, parents)
    penalty = math.log(N_ROWS) / 2 * form.n_parameters(family)
    of_score = local_scores(data, "bic-mixed", [(child, parents)])[0] + penalty
    assert form.most_likely(family, values, weights).log_density(values).sum() == pytest.approx(of_score, abs=2e-3)

    node = fit_node(family, values, weights, smoothing=0, is_mixed=True)
    assert type(node) is form
    # A model's variances are the unbiased ones, which costs about p² / 4n for p coefficients on n rows.
    assert node.log_density(values).sum() == pytest.approx(of_score, abs=0.02)


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.sampled_from([25, 60, 300]))
@pytest.mark.notices("outlying_rows")
def test_every_family_is_fitted_in_the_form_that_was_scored(seed, n_rows):
    rng = np.random.default_rng(seed)
    data = sample_mixed(rng, random_dag(rng, 5), n_rows)
    data["x3"] *= 1 + 2 * data["x0"].cat.codes * data["x1"]
    families = [(child, parents) for child in data for parents in subsets(data.columns.drop(child), 3)]
    for (child, parents), score in zip(families, local_scores(data, "bic-mixed", families), strict=True):
        rows = family_in(data, child, parents)
        form = type(fit_node(*rows, smoothing=1, is_mixed=True))
        assert form.bic(*rows) == pytest.approx(score, abs=0.05)


def test_a_small_group_leans_on_the_common_regression_when_smoothed(data):
    spread = np.where(data["site"] == "a", 3, 0.3)
    data = data.assign(y=5 * data["dose"] + spread * np.random.default_rng(1).normal(size=N_ROWS))
    model = fit_network(DAG([("site", "y"), ("dose", "y")]), data)
    assert model.query("y", {"site": "b", "dose": 1.0})["std"] == pytest.approx(0.3, abs=0.05)
    assert model.query("y", {"site": "rare", "dose": 2.0})["mean"] > 7


@dataclass(frozen=True, eq=False)
class Sum(MeasurementNode):
    """The sum of the parents, plus noise."""

    deviation: float
    stored_key = "noise"

    @classmethod
    def takes(cls, family):
        return family.column.is_measurement and bool(family.measurements) and not family.categories

    @classmethod
    def n_parameters(cls, family):
        return 1

    @classmethod
    def fit(cls, family, values, weights, smoothing):
        residuals = values[family.child] - sum(values[parent] for parent in family.parents)
        return cls(family, math.sqrt(np.average(residuals**2, weights=weights)))

    def moments(self, values):
        return sum(values[parent] for parent in self.family.parents), self.deviation

    def slope(self, values, parent):
        return 1.0

    def coordinates(self):
        return np.log([self.deviation])

    def at_coordinates(self, coordinates):
        return replace(self, deviation=math.exp(coordinates[0]))

    def labelled(self):
        return pd.DataFrame({self.family.column.name: {"(std)": self.deviation}})

    def stored(self):
        return {"noise": self.deviation}

    @classmethod
    def restored(cls, family, stored):
        return cls(family, stored["noise"])


@pytest.fixture
def with_sum():
    FORMS.append(Sum)
    yield
    FORMS.remove(Sum)


def test_one_class_brings_a_new_form_to_the_score_the_fit_and_the_file(data, with_sum, tmp_path):
    noise = np.random.default_rng(2).normal(size=N_ROWS)
    data = data[["site", "dose", "beta"]].assign(y=data["dose"] + noise)
    expected = -N_ROWS / 2 * (math.log(2 * math.pi * np.mean(noise**2)) + 1) - math.log(N_ROWS) / 2
    assert local_scores(data, "bic-mixed", [("y", ["dose"])]) == pytest.approx([expected])
    dag = PERM(data).estimate("bic-mixed")
    save_model(fit_network(dag, data.assign(dose=data["dose"].mask(data.index < 50))), tmp_path)
    assert "noise" in json.loads((tmp_path / "model.json").read_text())["nodes"][-1]
    assert FittedNetwork.load(tmp_path).query("y", {"dose": 1.5})["mean"] == pytest.approx(1.5)
