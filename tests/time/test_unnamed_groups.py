"""Groups whose id is gone, but whose rows lie together."""

import html
import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from in_time import QUIET, following, learned

from pgmpy_superstructure import Notice, analyze, cross_validate


def visits(sizes, seed=0):
    """Twelve independent traits of 80 patients, and a dose that acts on a level at each visit."""
    rng = np.random.default_rng(seed)
    patients = np.repeat(np.arange(80), rng.choice(sizes, 80))
    dose, noise = rng.normal(size=(2, len(patients)))
    level = 0.7 * dose + rng.normal(size=80)[patients] + noise
    traits = pd.DataFrame(rng.normal(size=(80, 12))[patients])
    return traits, pd.DataFrame({"dose": dose, "level": level}), patients


def skeleton(data, **options):
    return set(map(frozenset, learned(data, **options).edges))


@pytest.mark.parametrize("sizes", [[2], [8], [1, 3, 12]], ids=str)
@pytest.mark.parametrize(
    "recorded",
    [
        lambda traits: traits,
        lambda traits: (10 * traits + 50).round(),
        lambda traits: traits > 0,
        lambda traits: traits.mask(np.random.default_rng(1).random(traits.shape) < 0.1),
    ],
    ids=["exactly", "rounded", "yes or no", "with gaps"],
)
def test_the_graph_is_that_with_the_id(sizes, recorded):
    traits, of_visits, patients = visits(sizes)
    data = recorded(traits).join(of_visits)
    with pytest.warns(Notice, match="runs, each with one value of"):
        found = skeleton(data)
    assert found == skeleton(data.assign(patient=patients), groups="patient")
    assert frozenset(("dose", "level")) in found and len(found) <= 2


@pytest.mark.notices("groups_inferred")
def test_an_interval_counts_the_runs():
    traits, of_visits, patients = visits([8])
    data = pd.DataFrame({"height": traits[0], "mass": traits[1], "level": of_visits["level"] + traits[0]})
    with_id = analyze(data.assign(patient=patients), groups="patient", n_replicates=0, **QUIET)
    pd.testing.assert_frame_equal(analyze(data, n_replicates=0, **QUIET).edges, with_id.edges)


@pytest.mark.notices("groups_inferred", "weights_inferred")
@pytest.mark.parametrize("case", ["few patients", "one yes or no", "weights", "a course over the visits"])
def test_harder_tables_get_no_more_edges_than_with_the_id(case):
    traits, of_visits, patients = visits([8])
    tables = {
        "few patients": traits.join(of_visits["dose"])[patients < 18],
        "one yes or no": traits.join(of_visits["level"] > 0),
        "weights": traits.assign(dose=of_visits["dose"], sampling_weight=np.exp(traits.pop(0) / 2)),
        "a course over the visits": traits.join(
            pd.DataFrame(np.random.default_rng(1).normal(np.arange(640) % 8, 2, (3, 640)).T).add_prefix("y")
        ),
    }
    data = tables[case]
    assert skeleton(data) <= skeleton(data.assign(patient=patients[: len(data)]), groups="patient")


@pytest.mark.notices("groups_inferred", "one_graph", "set_aside")
@pytest.mark.parametrize("case", ["plain", "sorted by site", "a date of birth", "a graph without the traits"])
def test_an_effect_is_compared_within_the_runs(case):
    traits, of_visits, patients = visits([8])
    frailty, rng = traits.pop(0), np.random.default_rng(1)
    data = traits.assign(treated=frailty + of_visits["dose"] > 0, y=2 * frailty + rng.normal(size=len(patients)))
    question = {"treatment": "treated", "target": "y", "n_replicates": 0, **QUIET}
    if case == "sorted by site":
        data = data.assign(site=(patients // 10).astype(str), country=(patients // 40).astype(str))
    if case == "a date of birth":
        data = data[[1, "treated", "y"]].assign(dob=pd.Timestamp("1950") + pd.to_timedelta(traits[2] * 999, "D"))
    if case == "a graph without the traits":
        question["network"] = nx.DiGraph([("treated", "y")])
        data = data.assign(treated=frailty / 3 + of_visits["dose"] > 0).astype(dict.fromkeys(traits, object))
    with_id = analyze(data.assign(patient=patients), groups="patient", **question).effect
    effect = analyze(data, **question).effect
    assert effect["estimate"].item() == pytest.approx(with_id["estimate"].item())
    assert effect["low"].item() < 0 < effect["high"].item()


@pytest.mark.notices("not_comparable")
@pytest.mark.parametrize("arcs", [[(0, 1), ("dose", "level")], [("dose", "level")]])
@pytest.mark.parametrize("is_function", [False, True])
def test_the_folds_of_a_graph_keep_the_runs_whole(arcs, is_function):
    traits, of_visits, patients = visits([8])
    data = traits[[0, 1]].join(of_visits)
    graph = (lambda rows: nx.DiGraph(arcs)) if is_function else nx.DiGraph(arcs)
    with_id = cross_validate(graph, data.assign(patient=patients), groups="patient", random_state=0)
    pd.testing.assert_series_equal(cross_validate(graph, data, random_state=0), with_id)


@pytest.mark.notices("groups_inferred")
def test_the_report_counts_the_runs(tmp_path):
    traits, of_visits, _ = visits([8])
    analyze(of_visits.assign(height=traits[0], mass=traits[1]), n_replicates=0, **QUIET).save(tmp_path)
    assert "80 runs that repeat the same 'height', 'mass'" in html.unescape(
        (tmp_path / "report.html").read_text("utf-8")
    )


def test_the_oldest_patients_age_is_no_code_for_missing():
    _, of_visits, patients = visits([12])
    ages = np.random.default_rng(0).integers(40, 82, 80)
    data = of_visits.assign(patient=patients)
    with warnings.catch_warnings(action="error", category=Notice):
        learned(data.assign(age=np.where(patients == 7, 88, ages[patients])), groups="patient")
    for code in (-9, 99, 99.9, 99999):
        with pytest.warns(Notice, match=f"{code} in 'age'"):
            learned(data.assign(age=np.where(patients == 7, code, ages[patients])), groups="patient")


@pytest.mark.parametrize("n_waves", [1, 2])
def test_numbered_batches_that_lie_together_are_still_a_category(n_waves):
    rng = np.random.default_rng(0)
    batches = np.concatenate([rng.permutation(30) for _ in range(n_waves)]).repeat(20 // n_waves)
    data = pd.DataFrame(rng.normal(size=(30, 4))[batches] + rng.normal(size=(600, 4))).assign(run=batches)
    with pytest.warns(Notice, match="'run' are read as the codes"):
        assert all("run" in edge for edge in learned(data, roots=["run"]).edges)


def independent_rows(n_rows=2_000):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.random((n_rows, 8)) < 0.5, columns=list("abcdefgh"))
    drug, age = rng.integers(30, size=n_rows), rng.integers(40, 70, n_rows)
    wage = data["a"] * rng.lognormal(3, 0.3, n_rows)
    columns = {
        "age": age,
        "wage": wage,
        "price": rng.integers(1, 16, 30)[drug],
        "y": age / 30 + rng.normal(size=n_rows),
    }
    return data.assign(treatment=pd.Categorical(drug), **columns)


@pytest.mark.parametrize("keys", [list("abcdefgh"), ["b", "c", "age"], ["b", "c", "a"], ["treatment"]], ids="".join)
def test_the_runs_of_a_sorted_table_are_no_groups(keys):
    data, kinds = independent_rows(), {"treatment": "category"}
    assert skeleton(data.sort_values(keys), kinds=kinds) == skeleton(data, kinds=kinds)


def test_a_table_of_counts_that_was_expanded_has_no_groups():
    cells = independent_rows(100)[["a", "b", "c", "age"]].drop_duplicates().sort_values(["a", "b", "c"])
    data = cells.loc[cells.index.repeat(5)]
    assert skeleton(data) == skeleton(data.sample(frac=1, random_state=0))


def test_series_beside_a_weekly_price_are_still_series():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(following(1, rng.normal(size=(700, 5)))).assign(price=rng.normal(size=100).repeat(7))
    with pytest.warns(Notice, match="follow one another"):
        assert not learned(data).edges


@pytest.mark.notices("serial_rows", "groups_inferred")
@pytest.mark.parametrize("n_prices", [1, 2])
def test_a_weekend_links_no_columns_beside_weekly_prices(n_prices):
    rng = np.random.default_rng(0)
    days = pd.DataFrame(3 * (np.arange(700) % 7 > 4)[:, None] + rng.normal(size=(700, 5)))
    weeks = pd.DataFrame(rng.normal(size=(100, n_prices)).repeat(7, axis=0)).add_prefix("price")
    assert not learned(days.join(weeks)).edges


@pytest.mark.notices("serial_rows")
def test_a_course_and_its_dummies_are_no_groups():
    rng = np.random.default_rng(0)
    courses = rng.integers(4, size=150).repeat(4)
    data = pd.get_dummies(courses, drop_first=True).assign(y=courses + rng.normal(size=600))
    assert skeleton(data) == skeleton(data.sample(frac=1, random_state=0))
