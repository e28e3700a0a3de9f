"""A column with a long tail of labels stays a variable, and no rare label is stored."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pgmpy.causal_discovery import ExpertKnowledge

from pgmpy_superstructure import (
    PERM,
    FittedNetwork,
    InputError,
    analyze,
    arc_strengths,
    cross_validate,
    fit_network,
    score_network,
)

QUICK = {"n_replicates": 0, "n_jobs": 1, "show_progress": False}
NOTES = [f"seen with Mr Name{number:03}son" for number in range(200)]


def diagnosed():
    """Having any diagnosis confounds the treatment."""
    rng = np.random.default_rng(0)
    labels = ["none"] * 400 + ["asthma"] * 30 + NOTES[:40] + NOTES[:15]
    data = pd.DataFrame({"diagnosis": rng.permutation(labels), "age": rng.normal(size=len(labels))})
    is_ill = data["diagnosis"] != "none"
    data["treated"] = (rng.random(len(data)) < 0.25 + 0.5 * is_ill).astype(int)
    return data.assign(y=data["treated"] + 3 * is_ill + rng.normal(size=len(data)))


def by_hand(data):
    return data.assign(diagnosis=data["diagnosis"].where(data["diagnosis"].isin(["none", "asthma"]), "(rare)"))


def files_with_names(folder):
    return [path.name for path in folder.glob("[!.]*") if "Mr Name" in path.read_text("utf-8")]


@pytest.mark.notices("one_graph")
def test_the_usual_labels_still_adjust_an_effect(tmp_path):
    data = diagnosed()
    tiers = ExpertKnowledge(temporal_order=[["diagnosis", "age"], ["treated"], ["y"]])
    analysis = analyze(data, target="y", treatment="treated", expert_knowledge=tiers, **QUICK)
    expected = smf.ols("y ~ treated + diagnosis", by_hand(data)).fit().params["treated"]
    assert analysis.effect["estimate"].item() == pytest.approx(expected, abs=0.05)
    analysis.save(tmp_path)
    assert not files_with_names(tmp_path)
    pd.testing.assert_frame_equal(data, diagnosed())


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_new_rows_are_read_as_the_first_were(dtype, tmp_path):
    data = diagnosed().astype({"diagnosis": dtype})
    analysis = analyze(data, target="y", **QUICK)
    analysis.save(tmp_path)
    rows = data[:60].astype({"diagnosis": object})
    rows.loc[0, "diagnosis"] = "never seen"
    expected = analyze(by_hand(diagnosed()), target="y", **QUICK)
    for model in (FittedNetwork.load(tmp_path), fit_network(analysis.result.dag, data)):
        assert set(model.query("diagnosis").index) == {"none", "asthma", "(rare)"}
        assert np.allclose(model.predict(rows, "y"), expected.model.predict(by_hand(rows), "y"), atol=0.02)
    assert np.allclose(analysis.predictor.predict(rows), expected.predictor.predict(by_hand(rows)))


def test_filling_gaps_keeps_the_rare_labels_and_a_query_refuses_them():
    data = diagnosed()
    model = analyze(data, **QUICK).model
    filled = model.impute(data.assign(y=np.nan))
    assert filled["diagnosis"].tolist() == data["diagnosis"].tolist()
    assert np.allclose(filled["y"], model.impute(by_hand(data).assign(y=np.nan))["y"])
    with pytest.raises(InputError, match=r"\(rare\)"):
        model.query("y", {"diagnosis": "astma"})


def test_notes_beside_several_stock_phrases_reach_no_file(tmp_path):
    rng = np.random.default_rng(0)
    remarks = rng.permutation(NOTES[:100] + NOTES[:25] + ["none"] * 400 + ["stable"] * 80)
    analyze(pd.DataFrame({"x": rng.normal(size=len(remarks)), "remark": remarks}), **QUICK).save(tmp_path)
    assert not files_with_names(tmp_path)


@pytest.mark.parametrize(("name", "n_visits"), [("patient_id", 4), ("patient_id", 25), ("record_id", 6)])
def test_a_note_that_is_copied_from_visit_to_visit_reaches_no_file(name, n_visits, tmp_path):
    rng = np.random.default_rng(0)
    people = rng.permutation(np.repeat(np.arange(60), n_visits))
    notes = np.array(NOTES[:15] + ["none"] * 45)[people]
    analyze(pd.DataFrame({name: people, "x": rng.normal(size=len(people)), "notes": notes}), **QUICK).save(tmp_path)
    assert not files_with_names(tmp_path)


@pytest.mark.parametrize(
    "remarks",
    [
        ["none"] * 192 + [f"Smithson{letter} 555 010{at} (wife)" for at, letter in enumerate("abcdefgh")],
        ["none"] * 14 + 2 * [f"call her son Smithson{letter} first" for letter in "abcdefgh"],
        ["none"] * 192 + [f"call 555 010{at}" for at in range(8)],
        ["none"] * 192 + [f"Smithson 06 12 34 56 7{at}" for at in range(8)],
    ],
    ids=["with phones", "in a small table", "a phone alone", "a phone in pairs"],
)
def test_a_few_remarks_are_not_kept(remarks):
    data = pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(remarks)), "remark": remarks})
    assert set(analyze(data, **QUICK).model.query("remark").index) == {"none", "(rare)"}


@pytest.mark.notices("groups_inferred")
def test_a_note_that_is_copied_over_visits_with_no_id_reaches_no_file(tmp_path):
    rng = np.random.default_rng(0)
    people = np.arange(60).repeat(8)
    notes = pd.Series(rng.permutation(NOTES[:8] + ["none"] * 52)[people]).mask(np.arange(480) % 8 == 3)
    analyze(pd.DataFrame(rng.normal(size=(60, 2))[people]).assign(notes=notes), **QUICK).save(tmp_path)
    assert not files_with_names(tmp_path)


@pytest.mark.parametrize(
    "labels",
    [
        np.repeat([f"cancer of the {letter}" for letter in "abcdefg"], [100, 8, 8, 8, 8, 8, 8]),
        [own for letter in "abcdefghijkl" for own in [f"compound {letter} high dose"] * 12 + ["vehicle"] * 4],
        np.repeat([f"agree by degree {letter}" for letter in "abcdef"], [12, 4, 4, 3, 3, 2]),
    ],
    ids=["sorted", "in blocks between controls", "a scale in a small table"],
)
def test_long_labels_that_are_states_stay(labels):
    data = pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(labels)), "finding": labels})
    assert set(analyze(data, **QUICK).model.query("finding").index) == set(labels)


@pytest.mark.parametrize("seed", range(3))
def test_many_diagnoses_of_falling_frequency_are_a_variable(seed):
    rng = np.random.default_rng(seed)
    shares = np.arange(1, 51) ** -0.8
    codes = rng.choice(50, 500, p=shares / shares.sum())
    data = pd.DataFrame(
        {"diagnosis": np.array(NOTES)[codes], "y": 2 * rng.normal(size=50)[codes] + rng.normal(size=500)}
    )
    assert PERM(data).estimate(show_progress=False).to_undirected().has_edge("diagnosis", "y")


def test_a_declared_kind_keeps_every_label():
    data = diagnosed()
    model = analyze(data, kinds={"diagnosis": "category"}, **QUICK).model
    assert set(model.query("diagnosis").index) == set(data["diagnosis"])


@pytest.mark.parametrize("way", ["root", "drawn", "learned"])
@pytest.mark.notices("one_graph")
def test_naming_a_column_of_remarks_stores_no_name(way, tmp_path):
    data = diagnosed()
    options = {
        "root": {"roots": ["diagnosis"]},
        "drawn": {"network": nx.DiGraph([("diagnosis", "treated"), ("diagnosis", "y"), ("treated", "y")])},
        "learned": {"network": PERM(data).estimate(show_progress=False)},
    }
    analyze(data, target="y", **options[way], **QUICK).save(tmp_path)
    assert not files_with_names(tmp_path)


def test_a_root_of_many_small_batches_keeps_them():
    data = pd.DataFrame({"batch": np.repeat([f"b{own}" for own in range(25)], 4)})
    data["x"] = np.random.default_rng(0).normal(size=100)
    assert len(analyze(data, roots=["batch"], **QUICK).model.query("batch")) == 25


def test_a_graph_is_scored_and_fitted_as_on_rows_pooled_by_hand():
    data = diagnosed()
    learned = PERM(data).estimate(show_progress=False)
    pd.testing.assert_frame_equal(arc_strengths(learned, data), arc_strengths(learned, by_hand(data)))
    shares = fit_network(nx.DiGraph([("diagnosis", "y")]), data).query("diagnosis")
    assert shares.to_dict() == pytest.approx(
        by_hand(data)["diagnosis"].value_counts(normalize=True).to_dict(), abs=0.01
    )


@pytest.mark.parametrize(
    ("usual", "rare"),
    [
        (["none"] * 250 + ["C509"] * 40, [f"C{100 + 7 * own}" for own in range(50)]),
        (["none"] * 250 + ["38341003"] * 40, [str(44054006 + 7 * own) for own in range(50)]),
        (list("abcdef") * 50, [f"other{own}" for own in range(30)]),
        (["none"] * 300, NOTES[:9]),
    ],
)
def test_the_usual_labels_stay_under_any_name(usual, rare):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"history": rng.permutation(usual + rare), "x": rng.normal(size=len(usual + rare))})
    assert set(analyze(data, **QUICK).model.query("history").index) == {*usual, "(rare)"}


@pytest.mark.parametrize("spelling", ["level {} of education", "{} to 24"])
@pytest.mark.notices("extrapolation")
def test_the_few_long_labels_of_a_small_table_stay(spelling):
    levels = np.tile(range(6), 4)
    data = pd.DataFrame({"level": [spelling.format(own) for own in levels], "is_high": levels > 2})
    model = fit_network(nx.DiGraph([("level", "is_high")]), data, equivalent_sample_size=0)
    assert model.query("is_high", {"level": spelling.format(5)})[True] == 1
    assert "level" in PERM(data).estimate(show_progress=False)


def test_free_text_is_pooled_for_auto_and_not_for_plain_bic():
    data, graph = diagnosed()[["diagnosis", "treated"]], nx.DiGraph([("diagnosis", "treated")])
    assert score_network(graph, data, "auto") == pytest.approx(score_network(graph, by_hand(data), "auto"))
    assert score_network(graph, data) < score_network(graph, by_hand(data))


def test_columns_of_arrow_types_are_read_as_the_usual_ones():
    data = diagnosed()
    in_arrow = data.convert_dtypes(dtype_backend="pyarrow")
    graph = nx.DiGraph([("diagnosis", "y"), ("age", "y"), ("treated", "y")])
    assert set(PERM(in_arrow).estimate(show_progress=False).edges) == set(
        PERM(data).estimate(show_progress=False).edges
    )
    pd.testing.assert_series_equal(cross_validate(graph, in_arrow), cross_validate(graph, data))
    model = analyze(in_arrow, **QUICK).model
    assert set(model.query("diagnosis").index) == {"none", "asthma", "(rare)"}
    assert np.allclose(model.predict(in_arrow, "y"), model.predict(data, "y"))
    assert isinstance(in_arrow["diagnosis"].dtype, pd.ArrowDtype)


@pytest.mark.parametrize("has_id", [False, True])
def test_a_copied_note_is_pooled_by_what_lies_outside_a_given_graph(has_id):
    rng = np.random.default_rng(0)
    people = np.arange(60).repeat(8)
    data = pd.DataFrame({"patient": people} if has_id else rng.normal(size=(60, 2))[people])
    data = data.assign(notes=rng.permutation(NOTES[:8] + ["none"] * 52)[people], y=rng.normal(size=480))
    assert set(fit_network(nx.DiGraph([("notes", "y")]), data).query("notes").index) == {"none", "(rare)"}
