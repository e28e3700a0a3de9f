"""Learning with `survival`: the search, the reading of the pair, and the validation."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from internals import auto_scores
from pgmpy.causal_discovery import ExpertKnowledge
from pgmpy.structure_score import BIC
from sklearn.base import clone

from pgmpy_superstructure import COS, PERM, InputError, Notice, analyze, bootstrap, causal_discovery, hill_climb

PAIR = ("time", "status")
QUIET = {"n_jobs": 1, "show_progress": False}


def cohort(n_rows=600, n_noise=2, seed=0):
    """Age and a marker set the hazard. The year of entry sets only the censoring."""
    rng = np.random.default_rng(seed)
    age, entry, *noise = rng.normal(size=(2 + n_noise, n_rows))
    marker = 0.6 * age + rng.normal(size=n_rows)
    times = rng.exponential(size=n_rows) / np.exp(0.6 * age + 0.6 * marker)
    ends = np.exp(-entry)
    columns = {"age": age, "entry": entry, "marker": marker} | {f"x{at}": own for at, own in enumerate(noise)}
    return pd.DataFrame(columns | {"time": np.minimum(times, ends), "status": times <= ends})


@pytest.fixture(scope="module")
def data():
    return cohort()


@pytest.mark.parametrize("learner", [COS, PERM])
@pytest.mark.parametrize(
    "options",
    [
        {"scoring_method": "auto"},
        {},
        {"scoring_method": "bge", "structure_prior": "sparse"},
        {"scoring_method": "auto", "super_structure": "mmpc"},
    ],
)
def test_the_pair_is_one_childless_node_whose_parents_set_the_hazard(data, learner, options):
    before = data.copy()
    dag = learner(data).estimate(survival=PAIR, **options)
    assert "status" not in dag and not dag.succ["time"]
    assert set(dag.pred["time"]) == {"age", "marker"}
    assert data.equals(before)


def test_every_front_end_takes_it(data):
    twin = clone(causal_discovery.PERM("auto", survival=PAIR)).fit(data)
    assert twin.adjacency_matrix_["time"].to_dict() == {"age": 1, "entry": 0, "marker": 1, "x0": 0, "x1": 0, "time": 0}
    assert set(hill_climb(data, "auto", survival=PAIR).dag.pred["time"]) == {"age", "marker"}
    confidence = bootstrap(twin, data, 10, **QUIET)
    assert set(confidence.consensus.pred["time"]) == {"age", "marker"}


@pytest.mark.parametrize("options", [{"scoring_method": "auto"}, {"scoring_method": "bdeu", "super_structure": "mmpc"}])
def test_the_other_columns_may_all_be_categories(data, options):
    halves = (data[["age", "marker", "x0"]] > 0).join(data[list(PAIR)])
    assert set(PERM(halves).estimate(survival=PAIR, **options).pred["time"]) == {"age", "marker"}


def test_a_wide_table_keeps_its_true_parents():
    dag = PERM(cohort(400, n_noise=300)).estimate("auto", survival=PAIR)
    assert set(dag.pred["time"]) == {"age", "marker"}


def test_cos_finds_the_best_of_all_parent_sets(data):
    others = ["age", "entry", "marker", "x0", "x1"]
    sets = [list(own) for size in range(6) for own in combinations(others, size)]
    scores = auto_scores(data.head(90), [("time", own) for own in sets], survival=PAIR)
    learner = COS(data.head(90))
    dag = learner.estimate("auto", survival=PAIR, structure_prior="uniform", super_structure="complete")
    assert learner.result_.is_optimal and set(dag.pred["time"]) == set(sets[np.argmax(scores)])


@pytest.mark.parametrize("missing", ["keep", "drop"])
def test_gaps_may_be_in_any_column(data, missing):
    with_gaps = data.astype(float).mask(np.random.default_rng(0).random(data.shape) < 0.08)
    assert set(PERM(with_gaps).estimate("auto", survival=PAIR, missing=missing).pred["time"]) == {"age", "marker"}
    with pytest.raises(ValueError, match=r"rows lack 'time' or 'status'.*keep"):
        PERM(data.assign(status=with_gaps["status"])).estimate(survival=PAIR, missing="error")


@pytest.mark.parametrize(
    ("censored", "event", "code"),
    [(0, 1, None), (1, 2, None), ("alive", "Dead", None), (0.0, 1.0, None), (1, 0, 0), ("a", "b", "b"), (0, 2, "2")],
)
@pytest.mark.notices("event_code")
def test_codes_give_one_score(data, censored, event, code):
    def score(rows, survival):
        return hill_climb(rows, "auto", survival=survival).score

    coded = data.assign(status=np.where(data["status"], event, censored))
    assert score(coded, PAIR if code is None else (*PAIR, code)) == score(data, PAIR)


def test_a_doubtful_code_is_named(data):
    with pytest.warns(UserWarning, match="'status' = 2 is taken as the event"):
        hill_climb(data.assign(status=data["status"] + 1), survival=PAIR)


@pytest.mark.parametrize(
    ("changes", "options", "error", "message"),
    [
        ({}, {"survival": "time"}, TypeError, "must name the time and the event"),
        ({}, {"survival": ("time", "state")}, ValueError, "Did you mean 'status'"),
        ({}, {"survival": ("time", "time")}, ValueError, "both the time and the event"),
        ({}, {"survival": ("status", "time")}, ValueError, "has 600 different values"),
        ({}, {"survival": (*PAIR, 7)}, ValueError, "No row has the event's code 7"),
        ({"status": np.arange(600) % 3}, {}, ValueError, "nothing tells which of them is the event"),
        ({"status": np.arange(600) < 4}, {}, ValueError, "4 rows have 'status' = True"),
        ({"time": np.arange(600) - 1}, {}, ValueError, "holds -1"),
        ({"time": pd.to_timedelta(np.arange(600), "D")}, {}, ValueError, "as a number, such as days"),
        ({}, {"kinds": {"time": "measurement"}}, ValueError, "kinds names 'time'"),
        ({}, {"expert_knowledge": ExpertKnowledge(required_edges=[("time", "age")])}, ValueError, "no children"),
        ({}, {"expert_knowledge": ExpertKnowledge(required_edges=[("age", "status")])}, ValueError, "is no node"),
    ],
)
def test_bad_input_is_named(data, changes, options, error, message):
    with pytest.raises(error, match=message):
        PERM(data.assign(**changes)).estimate("auto", **({"survival": PAIR} | options))


def test_an_object_is_refused_and_tiers_may_list_the_status(data):
    halves = (data[["age"]] > 0).join(data[list(PAIR)])
    with pytest.raises(ValueError, match="survival cannot change the rows that the scoring_method object holds"):
        PERM(halves).estimate(BIC(halves), survival=PAIR)
    tiers = ExpertKnowledge(temporal_order=[["age"], ["marker"], ["time", "status"]])
    assert PERM(data).estimate("auto", survival=PAIR, expert_knowledge=tiers).has_edge("age", "marker")


@pytest.mark.parametrize("name", ["censored", "is_alive", "CNSR"])
def test_a_status_that_is_named_after_censoring_is_read_that_way(data, name):
    turned = data.drop(columns="status").assign(**{name: ~data["status"]})
    with pytest.warns(Notice, match=f"'{name}' = False is taken as the event"):
        assert hill_climb(turned, survival=("time", name)).score == hill_climb(data, survival=PAIR).score


def test_a_status_whose_name_may_mean_either_needs_its_code(data):
    with pytest.raises(InputError, match="nothing tells which of them is the event"):
        hill_climb(data.rename(columns={"status": "cens"}), survival=("time", "cens"))


def test_a_time_that_may_be_censored_is_no_target(data):
    unclear = data.assign(status=data["status"] + 1)
    with pytest.raises(InputError, match=r"survival=\('time', 'status', code\).*kinds="):
        analyze(unclear, target="time", n_replicates=0)
    assert not analyze(unclear, target="time", kinds={"time": "measurement"}, n_replicates=0, n_jobs=1).notices


def test_an_undeclared_pair_is_pointed_out(data):
    with pytest.warns(UserWarning, match="'os_months' and 'OS_event' look like a time to an event.*are read so"):
        hill_climb(data.rename(columns={"time": "os_months", "status": "OS_event"}), "auto")
    times = np.random.default_rng(0).exponential(size=len(data))
    with pytest.warns(UserWarning, match=r"survival=\('a', 'b', code"):
        hill_climb(data[["age"]].assign(a=times.clip(max=1.5), b=times < 1.5), "auto")
    hill_climb(data, "auto", survival=PAIR)
    hill_climb(data.rename(columns={"time": "years_of_school", "status": "marital_status"}), "auto")
    hill_climb(data[["age"]].assign(a=times.clip(max=1.5), b=times > 1), "auto")


@pytest.mark.slow
def test_validation_and_the_predictor_agree_with_cox(data, in_r):
    analysis = analyze(data, target="status", survival=PAIR, n_replicates=0, **QUIET)
    expected = in_r("coxph(Surv(time, status) ~ age + marker, d)$concordance['concordance']", data)[0]
    figures = analysis.validation["c_index"]
    assert figures.pop("no information") == 0.5
    assert figures.to_dict() == pytest.approx(
        dict.fromkeys(["network", "Cox regression", "predictor"], expected), abs=0.015
    )

    horizon = np.quantile(data["time"], 0.9, method="lower")
    fit = "coxph(Surv(time, status) ~ age + marker, d)"
    means = in_r(f"summary(survfit({fit}, d), rmean = {horizon})$table[, 'rmean']", data)
    for predicted in (analysis.predictor.predict(data), analysis.model.predict(data, "time")):
        assert np.abs(predicted - means).mean() < 0.03 * horizon
