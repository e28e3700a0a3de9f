"""Which forms and scales a model gets: what the column's own part of the graph says, and nothing else."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from pgmpy.base import DAG

from pgmpy_superstructure import PERM, fit_network


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def learned(data, *arguments, **options):
    return fit_network(PERM(data).estimate(*arguments, **options), data)


@pytest.mark.slow
def test_a_straight_line_survives_hundreds_of_other_columns(rng):
    x = rng.lognormal(size=1_000)
    pair = pd.DataFrame({"x": x, "y": 2 * x + rng.normal(size=1_000)})
    data = pd.concat([pair, pd.DataFrame(rng.normal(size=(1_000, 210)))], axis=1)
    assert learned(data, "auto").query("y", {"x": 15.0})["mean"] == pytest.approx(30, abs=0.5)


def test_an_unrelated_column_of_the_other_kind_changes_no_learned_model(rng):
    a, b = rng.integers(3, size=(2, 600))
    categories = pd.DataFrame({"a": a, "b": b, "y": 1.2 * (a + b) - 1.5 * (a + b == 4) + rng.logistic(size=600) > 2.4})
    x = rng.normal(size=600)
    measurements = pd.DataFrame({"x": x, "y": np.exp(x + 0.5 * rng.normal(size=600))})
    for data, other, score, seen in ((categories, x, "auto", {"a": 2, "b": 2}), (measurements, a, None, {"x": 2.0})):
        allowed = list(combinations(data, 2))  # pgmpy's bic-cg would give the other column false arcs
        alone = learned(data, score, super_structure=allowed).query("y", seen)
        beside = learned(data.assign(other=other), score, super_structure=allowed).query("y", seen)
        assert beside.tolist() == pytest.approx(alone.tolist())


def test_a_pdag_remembers_its_scale(rng):
    x = rng.lognormal(size=800)
    data = pd.DataFrame({"x": x, "y": np.log(x) + 0.5 * rng.normal(size=800)})
    model = learned(data, "auto", return_type="pdag")
    assert model.query("y", {"x": 0.1})["mean"] == pytest.approx(np.log(0.1), abs=0.2)


def test_gaps_in_one_group_do_not_make_a_normal_column_skewed(rng):
    group = rng.random(4_000) < 0.5
    y = pd.Series(5 * group + rng.normal(size=4_000)).mask(group & (rng.random(4_000) < 0.9))
    model = fit_network(DAG([("group", "y")]), pd.DataFrame({"group": group, "y": y}))
    assert model.query("y", {"group": False})["97.5%"] == pytest.approx(1.96, abs=0.1)


def test_a_scale_from_a_biased_part_of_a_column_is_called_doubtful(rng):
    x = rng.normal(size=2_000)
    data = pd.DataFrame({"x": x, "y": np.where(x > 0, np.nan, np.exp(x + rng.normal(size=2_000)))})
    with pytest.warns(UserWarning, match="gaps of the skewed columns 'y' depend on other columns"):
        learned(data, "auto", missing="keep")
