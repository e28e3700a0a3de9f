"""cross_validate, against bnlearn's bn.cv and closed forms."""

import numpy as np
import pandas as pd
import pytest
from pgmpy.base import DAG
from pgmpy.causal_discovery import PC
from pgmpy.structure_score import BIC
from pytest import approx
from survey import clinic

from pgmpy_superstructure import PERM, causal_discovery, cross_validate


def held_out_rows(data, n_folds=5, **options):
    """Of each fold, as a function that is cross-validated can tell them."""
    folds = []

    def no_arcs(rows):
        folds.append(data.index.difference(rows.index))
        dag = DAG()
        dag.add_nodes_from(rows.columns.drop(options.get("groups", [])))
        return dag

    cross_validate(no_arcs, data, n_folds, **options)
    return folds


def losses_in_r(example, network):
    fold_of_row = pd.concat([pd.Series(number, rows) for number, rows in enumerate(held_out_rows(example.data))])
    code = f"""folds <- split(seq_len(nrow(d)), scan(text = ..1, quiet = TRUE))
        sapply(bn.cv(d, {network}, method = "custom-folds", folds = folds), function(fold) fold$loss)"""
    return -np.array(example.in_r(code, " ".join(map(str, fold_of_row.sort_index()))))


def test_a_fixed_graph_equals_bnlearn(example):
    """bnlearn's tables have no smoothing, and ours that of one row."""
    ours = cross_validate(example.dag, example.data)
    assert list(ours.index) == [1, 2, 3, 4, 5]
    assert ours.tolist() == approx(losses_in_r(example, "g"), abs=1e-4)


@pytest.mark.parametrize("name", ["learning.test", "gaussian.test"])
def test_a_learner_equals_bnlearn_where_both_find_the_same_graphs(examples, name):
    example = examples[name]
    assert cross_validate(PERM, example.data).tolist() == approx(losses_in_r(example, '"tabu"'), abs=1e-3)


def test_a_state_in_one_row_counts():
    data = pd.DataFrame({"x": ["common"] * 9 + ["rare"]})
    dag = DAG()
    dag.add_node("x")
    expected = [np.log(0.5 / 10)] + [np.log(8.5 / 10)] * 9
    for source in (dag, PERM, lambda rows: PERM(rows).estimate()):
        assert sorted(cross_validate(source, data, 10)) == approx(expected)


def test_a_learner_that_was_run_learns_again():
    """On noise, arcs that were chosen on all rows look better than they are."""
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 25)))
    learner = PERM(data)
    learner.estimate("aic-g", max_indegree=2)
    afresh = cross_validate(learner, data)
    assert afresh.equals(cross_validate(causal_discovery.PERM("aic-g"), data, max_indegree=2))
    assert (
        afresh.mean() < cross_validate(PERM, data, max_indegree=0).mean() < cross_validate(learner.result_, data).mean()
    )


def test_groups_stay_whole_and_a_learned_graph_remembers_them():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(20), 5)
    data = pd.DataFrame({"patient": patient, "x": rng.normal(size=20)[patient] + rng.normal(size=100)})
    folds = held_out_rows(data, 4, groups="patient")
    assert [data.loc[rows, "patient"].value_counts().tolist() for rows in folds] == [[5] * 5] * 4
    by_learner = cross_validate(PERM, data, 4, groups="patient")
    assert cross_validate(PERM(data).estimate(groups="patient"), data, 4).tolist() == approx(by_learner.tolist())
    with pytest.raises(ValueError, match="only 20 groups"):
        cross_validate(PERM, data, 21, groups="patient")


def test_gaps_are_summed_out_and_units_only_shift_the_figure(examples):
    _, data, dag, _ = examples["gaussian.test"]
    data = data[:300].assign(C=data["C"].mask(data.index % 4 == 0))
    plain = cross_validate(dag, data)
    assert cross_validate(dag, data.assign(A=data["A"] * 1e6)).tolist() == approx(list(plain - np.log(1e6)), abs=1e-4)
    assert cross_validate(PERM, data, scoring_method="auto", missing="keep").mean() == approx(plain.mean(), abs=0.1)
    assert not cross_validate(dag, data, random_state=1).equals(plain)


def test_bad_input_is_named(examples):
    _, data, dag, _ = examples["learning.test"]
    with pytest.raises(ValueError, match="n_folds must be a whole number from 2"):
        cross_validate(dag, data, 1)
    with pytest.raises(ValueError, match="'max_indegree' is not known"):
        cross_validate(dag, data, max_indegree=2)
    with pytest.raises(ValueError, match="object holds all rows"):
        cross_validate(PERM, data, scoring_method=BIC(data))
    with pytest.raises(ValueError, match="takes no interventions"):
        cross_validate(PERM, data, interventions=pd.DataFrame({"A": data.index < 100}))
    with pytest.raises(TypeError, match="Pass a function"):
        cross_validate(PC, data)
    with pytest.warns(UserWarning, match="lacks the columns 'C'") as caught:
        cross_validate(DAG([("A", "B")]), data)
    assert len(caught) == 1


def test_a_false_arc_to_a_skewed_column_gains_next_to_nothing():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"level": np.exp(rng.normal(size=600)), "site": rng.choice(["u", "v"], 600)})
    none = DAG()
    none.add_nodes_from(data)
    expected = cross_validate(none, data).mean()
    assert cross_validate(DAG([("site", "level")]), data).mean() == approx(expected, abs=0.1)
    for score in (None, "auto"):
        assert cross_validate(PERM, data, scoring_method=score).mean() == approx(expected, abs=0.1)


def test_a_learner_that_reads_a_column_in_its_own_way_says_so():
    data = clinic(300)[["age", "cost"]]
    with pytest.warns(UserWarning, match="'cost' are not read as"):
        cross_validate(PERM, data, scoring_method="bic")
    kinds = {"cost": "measurement"}
    assert cross_validate(PERM, data, kinds=kinds).mean() == approx(
        cross_validate(DAG([("age", "cost")]), data, kinds=kinds).mean()
    )
