"""Each edge's signed effect, and how the report shows it."""

import base64
import html
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from internals import effect_of, terms_of
from scipy import stats
from survey import clinic

from pgmpy_superstructure import analyze


def scores(cells):
    return stats.norm.ppf((cells.rank() - 0.5) / cells.count())


@settings(max_examples=12)
@given(st.permutations(["age", "pain", "visits", "cost", "sex"]), st.integers(0, 1))
def test_the_effect_is_the_partial_correlation_that_statsmodels_implies(names, n_others):
    data = clinic(400)
    parent, child, *others = names[: 2 + n_others]
    design = pd.DataFrame({"parent": scores(data[parent]), "constant": 1.0})
    for name in others:
        design["other"] = scores(data[name])
        if name != "sex":
            design["square"] = design["other"] ** 2
    fit = sm.OLS(scores(data[child]), design).fit()
    t = fit.tvalues["parent"]
    effect = effect_of(terms_of(data), parent, child, others)
    assert effect.estimate == pytest.approx(t / np.sqrt(t**2 + fit.df_resid))
    fisher = np.tanh(np.arctanh(effect.estimate) + np.array([-1, 1]) * 1.95996 / np.sqrt(fit.df_resid - 1))
    assert -1 < effect.low <= fisher[0] and fisher[1] <= effect.high < 1


def measurements(rng):
    other, parent, noise = rng.normal(size=(3, 150))
    return {"other": other, "parent": parent + other, "child": np.exp(parent + other + noise)}, np.sqrt(0.5)


def yes_or_no(rng):
    """Fisher's interval alone covers this in about two tables of three."""
    parent, noise, copies = rng.random((3, 500)) < [[0.1], [0.1], [0.5]]
    return {"parent": parent, "child": np.where(copies, parent, noise)}, 0.5


@pytest.mark.parametrize("draw", [measurements, yes_or_no])
@pytest.mark.notices("outlying_rows")
def test_the_interval_covers_the_truth_19_times_in_20(draw):
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(250):
        columns, truth = draw(rng)
        effect = effect_of(terms_of(pd.DataFrame(columns)), "parent", "child", list(columns)[:-2])
        covered.append(effect.low < truth < effect.high)
    assert 0.915 < np.mean(covered) < 0.985


def test_gaps_and_set_cells_are_left_out():
    parent, noise = np.random.default_rng(0).normal(size=(2, 4000))
    is_set = np.arange(4000) < 1500
    data = pd.DataFrame({"parent": parent, "child": np.where(is_set, np.sqrt(2) * noise, noise - parent)})
    data.loc[3000:, "parent"] = np.nan
    effect = effect_of(terms_of(data, interventions=pd.DataFrame({"child": is_set})), "parent", "child", [])
    assert effect.estimate == pytest.approx(-np.sqrt(0.5), abs=0.03)


def test_an_edge_with_no_one_sign_gets_no_number():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 1000))
    group = rng.random(1000) < 0.6
    columns = {"x": x, "group": group, "site": rng.choice(list("abc"), 1000), "u": x**2 + noise, "arch": noise - x**2}
    terms = terms_of(pd.DataFrame(columns | {"crossed": np.where(group, x, -x) + noise, "step": 2 * (x > 0.5) + noise}))
    expected = {
        ("site", "x"): ("unordered", "site"),
        ("x", "u"): ("U-shaped", "x"),
        ("u", "x"): ("U-shaped", "x"),
        ("x", "arch"): ("arched", "x"),
        ("x", "crossed"): ("interacting", "group"),
    }
    for arc, reason in expected.items():
        effect = effect_of(terms, *arc, ["group"])
        assert (effect.obstacle, effect.column) == reason and effect.sign == 0 and np.isnan(effect.estimate)
    assert effect_of(terms, "x", "step", ["group"]).sign == 1


def test_the_report_and_the_files_show_signs_and_only_supported_arrows(tmp_path):
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(600, 3)).cumsum(axis=1)
    ill = rng.random(600) < 0.5
    columns = {"E2": np.digitize(latent[:, 0], [-1, 0, 1]), "<b>E3": np.digitize(-latent[:, 1], [-1, 0, 1])}
    columns |= {"load": latent[:, 2], "ill": np.where(ill, "yes", "no"), "fever": ill + rng.normal(size=600)}
    analysis = analyze(pd.DataFrame(columns), n_replicates=0, n_jobs=1, roots=["ill"])
    analysis.save(tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    words = " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())
    fever = analysis.edges.set_index("to").loc["fever"]
    assert f"ill o→ fever your knowledge {fever.effect:+.2f} ({fever.low:+.2f} to {fever.high:+.2f})" in words
    assert "ill = yes goes with higher fever." in words and "count as high: ill = yes." in words
    assert re.search("Higher (E2 goes with lower <b>E3|<b>E3 goes with lower E2)", words)
    assert "Directions worth settling" in words and "does not allow for the edge having been chosen" in words
    assert words.count("→") == 3 and "likely where" not in words and "<b>" not in page

    drawing = base64.b64decode(re.search('base64,([^"]*)', page)[1]).decode()
    assert "negative: high goes with low" in drawing and "Filled arrowhead: from your knowledge" in drawing
    lines = [line for line in (tmp_path / "network.dot").read_text("utf-8").splitlines() if " -> " in line]
    assert sorted(("dashed" in line, "#d55e00" in line, "dir=none" in line) for line in lines) == [
        (False, False, False),
        (True, True, True),
        (True, True, True),
    ]
    graph = nx.read_graphml(tmp_path / "network.graphml")
    assert [(tail, head) for tail, head, oriented in graph.edges(data="oriented") if oriented] == [("ill", "fever")]


@pytest.mark.parametrize("labels", [None, ["none", "mild", "bad", "dire"]])
def test_a_grade_is_compared_by_its_mean_or_its_upper_half(labels):
    rng = np.random.default_rng(0)
    ill = rng.random(3000) < 0.5
    grades = np.digitize(ill + rng.normal(size=3000), [-0.5, 0.5, 1.5])
    data = pd.DataFrame({"ill": ill, "pain": pd.Categorical.from_codes(grades, labels, True) if labels else grades})
    page = html.unescape(analyze(data, n_replicates=0, roots=["ill"])._repr_html_())
    claim = "pain = bad to dire is more likely" if labels else r"pain is on average \S+ higher"
    figures = re.search(rf"{claim} where ill is True than where it is False: ([\d.]+)%? against ([\d.]*\d)", page)
    observed = 100.0 * (grades >= 2) if labels else grades
    expected = [observed[ill].mean(), observed[~ill].mean()]
    assert list(map(float, figures.groups())) == pytest.approx(expected, rel=0.04)


@pytest.mark.parametrize("seed", range(4))
def test_the_sign_of_an_edge_with_no_arrow_owes_nothing_to_the_searchs_guess(seed):
    """Alone, x and y rise together. Given z, their partial correlation is -1 / sqrt(5)."""
    z, x, y = np.random.default_rng(seed).normal(size=(3, 2_000))
    data = pd.DataFrame({"z": z, "x": z + x, "y": 2 * z - 0.5 * (z + x) + y})
    edges = analyze(data, n_replicates=0, random_state=seed).edges
    effect = edges.loc[(edges["from"] != "z") & (edges["to"] != "z"), "effect"].item()
    assert effect == pytest.approx(-(5**-0.5), abs=0.06)


def test_columns_that_only_rise_keep_the_sign_of_their_regression():
    """A series with momentum: given last month's level, a higher one before it means less growth."""
    growth = 1 + np.sin(np.arange(400) / 25) / 2 + np.random.default_rng(0).normal(0, 0.02, 400)
    level = growth.cumsum()
    data = pd.DataFrame({"now": level[2:], "last": level[1:-1], "before": level[:-2]})
    fit = sm.OLS(data["now"], sm.add_constant(data[["last", "before"]])).fit()
    t = fit.tvalues["before"]
    effect = effect_of(terms_of(data), "before", "now", ["last"])
    assert effect.sign == -1 and effect.estimate == pytest.approx(t / np.sqrt(t**2 + fit.df_resid), abs=0.01)


@pytest.mark.parametrize("scoring_method", ["auto", "bic-cg"])
def test_an_ordered_categorical_has_an_effect_under_any_score_unless_it_is_declared_a_category(scoring_method):
    rng = np.random.default_rng(0)
    grades = rng.integers(3, size=300)
    pain = pd.Categorical.from_codes(grades, ["none", "mild", "bad"], ordered=True)
    data = pd.DataFrame({"pain": pain, "pulse": grades + rng.normal(size=300)})
    options = {"scoring_method": scoring_method, "n_replicates": 0}
    expected = scores(pd.Series(grades)), scores(data["pulse"])
    assert analyze(data, **options).edges["effect"].item() == pytest.approx(np.corrcoef(*expected)[0, 1])
    assert analyze(data, kinds={"pain": "category"}, **options).edges["effect"].isna().item()


@pytest.mark.parametrize(("kinds", "sign"), [(None, 1), ({"pain": "ordered"}, -1)])
def test_state_names_overrule_the_order_of_a_categorical_only_if_they_are_declared_to(kinds, sign):
    rng = np.random.default_rng(0)
    grades = rng.integers(3, size=300)
    pain = pd.Categorical.from_codes(grades, ["none", "mild", "bad"], ordered=True)
    data = pd.DataFrame({"pain": pain, "pulse": grades + rng.normal(size=300)})
    analysis = analyze(data, state_names={"pain": ["bad", "mild", "none"]}, kinds=kinds, n_replicates=0)
    expected = np.corrcoef(scores(pd.Series(grades)), scores(data["pulse"]))[0, 1]
    assert analysis.edges["effect"].item() == pytest.approx(sign * expected)
