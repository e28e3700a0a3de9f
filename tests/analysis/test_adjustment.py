"""What an effect is adjusted for, what the user is told of it, and what is refused."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from internals import adjustment_of, with_effect
from pgmpy.causal_discovery import ExpertKnowledge
from scipy import special

from pgmpy_superstructure import InputError


def observed(n_rows, direct=0.3, seed=0):
    """With two confounders, a mediator and a collider. The total effect is `direct` + 0.4."""
    rng = np.random.default_rng(seed)
    a, b, *noise = rng.normal(size=(5, n_rows))
    t = rng.random(n_rows) < special.expit(a + b)
    mediator = 0.8 * t + noise[0]
    y = direct * t + 0.5 * mediator + 0.7 * (a + b) + noise[1]
    return pd.DataFrame({"a": a, "b": b, "t": t, "mediator": mediator, "y": y, "collider": t + y + noise[2]})


def coefficient(data, formula):
    return smf.ols(formula, data).fit().params["t[T.True]"]


@pytest.mark.notices("learned_directions")
def test_enough_rows_tell_confounders_from_a_mediator_and_a_collider():
    data = observed(5_000)
    analysis = with_effect(data, n_replicates=5)
    assert analysis.effect["estimate"][0] == pytest.approx(coefficient(data, "y ~ t + a + b"))
    reasons = adjustment_of(analysis).reasons
    assert reasons == {"mediator": "lies between the treatment and the target", "collider": "follows from the target"}


@pytest.mark.notices("learned_directions")
def test_the_interval_holds_both_readings_of_a_column_that_the_rows_cannot_place():
    data = observed(3_000)[["a", "t", "y"]]
    found = with_effect(data, n_replicates=5).effect.iloc[0]
    assert found["low"] < coefficient(data, "y ~ t + a") and coefficient(data, "y ~ t") < found["high"]


def test_the_estimate_does_not_depend_on_the_edge():
    data = observed(500, direct=0.1)[["a", "b", "t", "y"]].assign(y=lambda rows: rows["y"] - 0.3 * rows["t"])
    tiers = [["a", "b"], ["t"], ["y"]]
    estimates = []
    for knowledge in ({"required_edges": [("t", "y")]}, {"forbidden_edges": [("t", "y")]}):
        analysis = with_effect(data, expert_knowledge=ExpertKnowledge(temporal_order=tiers, **knowledge))
        estimates.append(analysis.effect["estimate"][0])
    assert estimates == pytest.approx([coefficient(data, "y ~ t + a + b")] * 2)


@pytest.mark.parametrize("learner", ["perm", "cos"])
@pytest.mark.notices("learned_directions", "poor_overlap")
def test_no_path_leads_from_the_target_to_the_treatment(learner):
    """Here the rows say that one does, through a collider."""
    rng = np.random.default_rng(0)
    y, other, *noise = rng.normal(size=(4, 1_000))
    middle = y + other + noise[0]
    data = pd.DataFrame({"y": y, "other": other, "middle": middle, "t": middle + noise[1]})
    analysis = with_effect(data, n_replicates=3, learner=learner)
    assert not nx.has_path(analysis.result.dag, "y", "t") and not nx.has_path(analysis.model.dag, "y", "t")


def test_a_later_tier_is_never_adjusted_for_and_a_root_always_is():
    data = observed(300)
    tiers = ExpertKnowledge(temporal_order=[["t"], ["mediator", "y", "collider"]])
    analysis = with_effect(data, n_replicates=3, roots=["a", "b"], expert_knowledge=tiers)
    assert adjustment_of(analysis).frequencies == {"a": 1, "b": 1, "mediator": 0, "collider": 0}


@pytest.mark.notices("learned_directions", "poor_overlap")
def test_no_path_through_a_free_column_overrules_the_tiers():
    rng = np.random.default_rng(0)
    free, *noise = rng.normal(size=(5, 600))
    data = pd.DataFrame({"free": free, "t": free + noise[0] > 0, "x": free + noise[1]})
    data = data.assign(y=data["x"] + noise[2], z=data["x"] + noise[2] + noise[3])
    with_first = with_effect(data, 3, expert_knowledge=ExpertKnowledge(temporal_order=[["x"], ["t"], ["y"]]))
    assert adjustment_of(with_first).frequencies["x"] == 1
    with_last = with_effect(data, 3, expert_knowledge=ExpertKnowledge(temporal_order=[["y"], ["z"]]))
    assert adjustment_of(with_last).frequencies["z"] == 0


def test_a_confounder_that_cannot_be_adjusted_for_stops_the_analysis():
    data = observed(200)[["a", "t", "y"]]
    with pytest.raises(InputError, match="'drug' fixes the treatment"):
        with_effect(data.assign(drug=np.where(data["t"], ["p", "q"] * 100, "none")), roots=["a", "drug"])
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(200, 100))).add_prefix("x")
    with pytest.raises(InputError, match=r"must be adjusted for.*too few rows"):
        with_effect(data.join(noise), roots=["a", *noise])


def test_rows_in_which_the_target_was_set_are_left_out():
    data = observed(600)[["t", "y"]]
    is_set = np.arange(600) < 200
    analysis = with_effect(data.assign(y=data["y"].mask(is_set, 9.0)), interventions=pd.DataFrame({"y": is_set}))
    assert analysis.effect["estimate"][0] == pytest.approx(coefficient(data[~is_set], "y ~ t"))


@pytest.mark.notices("learned_directions")
def test_doubts_are_named():
    data = observed(2_000)
    with pytest.warns(UserWarning, match="rests on directions that were learned.*Say which come first"):
        with_effect(data, n_replicates=2)
    with pytest.warns(UserWarning, match="comes from one graph"):
        with_effect(data)
    known = data[["a", "b", "t", "y"]]
    with pytest.warns(UserWarning, match=r"rests on extrapolation: \d+% of the rows"):
        with_effect(known.assign(t=data["a"] > 0), roots=["a", "b"], among="all")
    with pytest.warns(UserWarning, match="fewer than 5 events"):
        with_effect(known.assign(y=(data["y"] > 0) & data["t"]), roots=["a", "b"])
    with pytest.warns(UserWarning, match="Fewer than 3 rows have 't' = 'Yes'"):
        typo = np.where(data["t"], "yes", "no").astype(object)
        typo[0] = "Yes"
        assert with_effect(known.assign(t=typo), roots=["a", "b"]).effect["from"].tolist() == ["no"]


def test_known_confounders_leave_no_doubt(notices):
    with_effect(observed(2_000)[["a", "b", "t", "y"]], roots=["a", "b"])
    assert notices() == []


def test_overlap_is_that_of_a_logistic_regression():
    data = observed(3_000)[["a", "b", "t", "y"]]
    overlap = adjustment_of(with_effect(data, roots=["a", "b"])).overlap
    expected = smf.logit("t ~ a + b", data.astype(float)).fit(disp=False).predict()
    np.testing.assert_allclose(overlap.propensities, expected, atol=2e-3)
    shifts = special.logit(expected) - special.logit(data["t"].mean())
    assert overlap.lopsided_share == pytest.approx(np.mean(np.abs(shifts) > np.log(20)), abs=3e-3)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"target": None}, "treatment needs a target"),
        ({}, {"treatment": "tt"}, "treatment names 'tt'"),
        ({}, {"treatment": "y"}, "both the treatment and the target"),
        ({"t": 1}, {}, "hardly varies"),
        ({"t": [f"P{at}" for at in range(100)]}, {}, "is an identifier"),
        ({"t": [f"arm {at % 25}" for at in range(100)]}, {}, "has 25 states, and may have 20"),
        ({"y": list("abcd") * 25}, {}, "in no order"),
        ({}, {"roots": ["y"]}, "put the target first"),
        ({}, {"expert_knowledge": ExpertKnowledge(temporal_order=[["y"], ["t"]])}, "put the target first"),
        ({}, {"expert_knowledge": ExpertKnowledge(required_edges=[("y", "a"), ("a", "t")])}, "put the target first"),
        ({"a": np.arange(100) // 5, "t": np.arange(100) < 5}, {"groups": "a"}, "Only one group has 't' = True"),
        ({"t": np.arange(100) // 5}, {"groups": "t"}, "names the groups"),
        ({"a": np.arange(100.0)}, {"survival": ("a", "t")}, "has no effects"),
        ({"y": 1, "a": np.arange(100) < 40}, {"survival": ("y", "a")}, "make the status a plain target"),
        ({"a": np.arange(100.0)}, {"survival": ("a", "t"), "treatment": "a"}, "has no effects"),
    ],
)
def test_a_question_with_no_answer_is_refused(changes, options, message):
    with pytest.raises(ValueError, match=message):
        with_effect(observed(100).assign(**changes), **options)
