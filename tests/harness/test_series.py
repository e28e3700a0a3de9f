"""The families of series, and how their links are counted."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from internals import SeriesScorer, source_of
from superstructure_compare import run_study

QUIET = {"workers": 1, "show_progress": False}
pytestmark = pytest.mark.filterwarnings("ignore:Too few replicates")


def test_a_sample_has_the_networks_slopes():
    network = source_of("series-5-2")._draw(np.random.default_rng(0))
    data = network.sample(5_000)
    for name, parents in network.parents.items():
        terms = np.column_stack(
            [data[own] if own in network.states else data[own[0]].shift(-own[1]) for own in parents]
        )
        slopes = sm.OLS(data[name].to_numpy(), terms, missing="drop").fit().params
        assert slopes == pytest.approx(network.weights[name][0], abs=0.05)


def test_a_lag_has_a_direction_and_a_wrong_lag_is_two_errors():
    truth = nx.DiGraph([(("a", -1), "a"), ("a", "b"), (("b", -2), "c")])
    scorer = SeriesScorer(truth, pd.DataFrame(columns=list("abc")))
    assert scorer.measure(list(truth.edges), None)["shd"] == 0
    assert scorer.measure([(("a", -1), "a"), ("b", "a"), (("b", -2), "c")], None)["shd"] == 1
    assert scorer.measure([(("a", -1), "a"), ("a", "b"), (("b", -1), "c")], None)["shd"] == 2


def test_a_study_of_series(tmp_path):
    networks = ["series-6-2", "mixedseries-6-2+visits10+mcar5"]
    methods = ["perm-auto", "analyze(n_replicates=0)"]
    results = run_study(tmp_path, networks, methods, replicates=2, n_samples=1_000, **QUIET).results
    assert set(results["status"]) == {"ok"} and results["recall"].mean() > 0.8 and results["false_arcs"].mean() < 1
    assert "series-6-2" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gaussian-5-2+visits8", "Only series"),
        ("series-5-2+visits2", "at least 3"),
        ("series-5-2+hide1", "cannot hide"),
    ],
)
def test_what_is_no_family_is_refused(name, message):
    with pytest.raises(ValueError, match=message):
        source_of(name)
