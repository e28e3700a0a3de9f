"""The effect that was asked for: against whom, in which rows, and under which design."""

import html

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from internals import with_effect
from pgmpy.causal_discovery import ExpertKnowledge
from scipy import special, stats
from typer.testing import CliRunner

from pgmpy_superstructure import InputError, Notice
from pgmpy_superstructure.cli import app

INTERVAL = ["estimate", "low", "high"]


def analysed(data, **options):
    baseline = [name for name in data if name in ("age", "frail")]
    return with_effect(data, expert_knowledge=ExpertKnowledge(temporal_order=[baseline, ["t"], ["y"]]), **options)


def patients(n_rows=2_000, confounding=0.7, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"age": rng.normal(size=n_rows), "frail": 1 * (rng.random(n_rows) < 0.4)})
    return data.assign(t=1 * (confounding * data["age"] + rng.logistic(size=n_rows) > 0)), rng


def trial(arms, outcomes):
    """The second arm halves the risk of the second outcome."""
    data, rng = patients(confounding=0)
    has_event = rng.random(len(data)) < 0.2 / (1 + data["t"])
    return pd.DataFrame({"t": np.array(arms)[data["t"]], "y": np.array(outcomes)[1 * has_event]})


@pytest.mark.parametrize(
    ("arms", "outcomes"),
    [
        (("placebo", "drug"), ("survived", "died")),
        (("Usual care", "Exercise"), ("no relapse", "early relapse")),
        (("Obs", "Lev"), ("control", "case")),
        (("non-smoker", "ex-smoker"), ("well", "ill")),
        (("standard", "tight control"), ("survivor", "non-survivor")),
        (("standard oxygen", "non-invasive ventilation"), ("not ill", "ill")),
        (("usual care", "hypertonic saline"), ("other", "died")),
        (("a", "b"), ("x", "z")),
    ],
)
def test_plain_words_settle_the_references(arms, outcomes):
    data = trial(arms, outcomes)
    found = with_effect(data, roots=["t"]).effect.iloc[0]
    assert (found["from"], found["to"], found["outcome"]) == (*arms, outcomes[1])
    counts = pd.crosstab(data["t"], data["y"]).loc[list(arms)]
    assert found[["from_rows", "to_rows"]].tolist() == counts.sum(axis=1).tolist()
    assert found[["from_events", "to_events"]].tolist() == counts[outcomes[1]].tolist()
    risks = counts[outcomes[1]] / counts.sum(axis=1)
    assert found["estimate"] == pytest.approx(risks.diff().iloc[1], abs=1e-3)


def test_a_declaration_overrules_plain_words():
    data = trial(("placebo", "drug"), ("survived", "died"))
    usual = with_effect(data, roots=["t"]).effect.iloc[0]
    analysis = with_effect(data, roots=["t"], reference={"t": "drug", "y": "died"})
    found = analysis.effect.iloc[0]
    assert (found["from"], found["outcome"]) == ("drug", "survived")
    assert found[INTERVAL].tolist() == pytest.approx(usual[INTERVAL].tolist())
    assert analysis.model.query("y", do={"t": "drug"})["died"] == pytest.approx(0.1, abs=0.02)
    in_order = data.astype({"t": pd.CategoricalDtype(["drug", "placebo"], ordered=True)})
    assert with_effect(in_order, roots=["t"]).effect["from"].tolist() == ["drug"]


def test_a_dose_may_be_compared_with_any_of_its_values():
    data, rng = patients()
    data = data.assign(t=rng.uniform(0, 8, len(data))).eval("y = 2 * t")
    data["y"] += rng.normal(size=len(data))
    found = analysed(data, reference={"t": 1}).effect.iloc[0]
    assert found["from"] == 1 and found["estimate"] == pytest.approx(2 * (found["to"] - 1), abs=0.2)


def test_the_odds_ratio_is_that_of_a_logistic_regression():
    data, rng = patients()
    data["y"] = 1 * (data.eval("age + t - 1") + rng.logistic(size=len(data)) > 0)
    fit = smf.logit("y ~ t + age + frail", data).fit(disp=False)
    expected = np.exp([fit.params["t"], *fit.conf_int().loc["t"]])
    np.testing.assert_allclose(analysed(data).effect.filter(like="odds_ratio").iloc[0], expected, rtol=0.01)


def test_a_weighted_interval_is_the_sandwichs():
    data, rng = patients()
    data = data.assign(y=data.eval("age + t") + rng.normal(size=len(data)), w=rng.lognormal(0, 0.6, len(data)))
    fit = smf.wls("y ~ t + age + frail", data, weights=data["w"]).fit(cov_type="HC2")
    estimate, low, high = analysed(data, weights="w").effect[INTERVAL].iloc[0]
    assert estimate == pytest.approx(fit.params["t"])
    assert (high - low) / 2 == pytest.approx(1.96 * fit.bse["t"], rel=0.05)


def test_each_subgroup_has_its_own_effect_and_their_difference_is_tested():
    data, rng = patients()
    data["y"] = data.eval("age + t * (1 + 0.2 * frail)") + rng.normal(size=len(data))
    fit = smf.ols("y ~ t * frail + age", data).fit()
    table = analysed(data, by="frail").effect
    assert table["subgroup"].tolist() == [None, 0, 1]
    slope, further = fit.params[["t", "t:frail"]]
    assert table["estimate"].tolist() == pytest.approx([slope + further * data["frail"].mean(), slope, slope + further])
    assert stats.norm.isf(table["p_interaction"] / 2) == pytest.approx(abs(fit.tvalues["t:frail"]), rel=0.1)
    assert table["to_rows"].tolist() == [data["t"].sum(), *data.groupby("frail")["t"].sum()]
    halves = analysed(data, by="age").effect
    assert [label[0] for label in halves["subgroup"][1:]] == ["<", ">"]
    assert (halves["from_rows"] + halves["to_rows"]).tolist() == pytest.approx([2_000, 1_000, 1_000], abs=5)


@pytest.mark.notices("no_path")
def test_an_effect_that_goes_both_ways_is_told_beside_the_headline():
    data, rng = patients(confounding=0)
    data["y"] = rng.random(len(data)) < data.eval("0.4 + 0.2 * t * (2 * frail - 1)")
    with pytest.warns(Notice, match="clearly differs with 'frail'"):
        page = html.unescape(with_effect(data, roots=["t"])._repr_html_())
    assert page.index("clearly differs with frail") < page.index("What was adjusted for")


@pytest.mark.parametrize("seed", range(5))
def test_one_odds_ratio_for_all_is_no_difference(seed):
    data, rng = patients(5_000, seed=seed)
    assert not analysed(data.assign(y=data.eval("2 * age + t - 3") + rng.logistic(size=5_000) > 0)).notices


@pytest.mark.notices("effect_differs", "poor_overlap")
@pytest.mark.parametrize("among", ["all", "treated", "overlap"])
def test_among_chooses_whose_effect(among):
    data, rng = patients(20_000, confounding=1)
    data["t"] = 1 * (data["age"] - 1 + rng.logistic(size=20_000) > 0)
    chances = special.expit(data["age"] - 1)
    data["y"] = data.eval("age + t * (1 + 2 * age)") + rng.normal(size=20_000)
    shares = {"all": None, "treated": data["t"], "overlap": chances * (1 - chances)}[among]
    found = analysed(data, among=among).effect.iloc[0]
    assert found["among"] == among
    assert found["estimate"] == pytest.approx(np.average(1 + 2 * data["age"], weights=shares), abs=0.07)


@pytest.mark.notices("effect_differs")
def test_arms_that_hardly_overlap_are_compared_where_they_do():
    data, rng = patients(confounding=6)
    data["y"] = data["t"] + data["age"].abs() ** 1.5 * (1 - data["t"]) * 3 + rng.normal(size=len(data))
    with pytest.warns(Notice, match="for the rows that could have had either"):
        analysis = analysed(data)
    chances = special.expit(6 * data["age"])
    truth = np.average(1 - 3 * data["age"].abs() ** 1.5, weights=chances * (1 - chances))
    assert analysis.effect["among"].tolist() == ["overlap"]
    assert analysis.effect["low"].item() < truth < analysis.effect["high"].item()
    assert "among the rows that could have had either" in analysis._repr_html_()


def test_right_chances_make_up_for_a_wrong_regression():
    """No term of the regression can follow a product of three columns."""
    rng = np.random.default_rng(0)
    causes = pd.DataFrame(rng.normal(size=(20_000, 3)), columns=["a", "b", "c"])
    data = causes.assign(t=causes.eval("0.8 * (a + b + c)") + rng.logistic(size=20_000) > 0)
    data["y"] = data.eval("3 * a * b * c") + rng.normal(size=20_000)
    assert abs(smf.ols("y ~ t + a + b + c", data).fit().tvalues["t[T.True]"]) > 4
    found = with_effect(data, roots=list(causes)).effect.iloc[0]
    assert found["low"] < 0 < found["high"]


def test_balance_is_in_standardised_differences():
    data, rng = patients()
    page = html.unescape(analysed(data.assign(y=rng.normal(size=len(data))))._repr_html_())
    cells = (
        page[page.index("How alike the arms are") :]
        .split("<td>age</td>")[1]
        .split("</tr>")[0]
        .replace("\N{MINUS SIGN}", "-")
    )
    *means, before, after = (float(cell.split("<")[0]) for cell in cells.split('"number">')[1:])
    arms = data.groupby("t")["age"]
    assert means == pytest.approx(arms.mean()[::-1].tolist(), abs=1e-3)
    assert before == pytest.approx(arms.mean().diff()[1] / np.sqrt(arms.var().mean()), abs=0.01) and abs(after) < 0.05


@pytest.mark.notices("competing_events")
def test_risks_with_competing_events_and_late_entries_are_survfits(in_r):
    data, rng = patients(confounding=0)
    entry = rng.uniform(-2, 2, len(data)).clip(min=0)
    waits = np.array(
        [rng.uniform(1, 8, len(data)), rng.exponential(5 + 3 * data["t"]), rng.exponential(7 - 3 * data["t"])]
    )
    data = data[["t"]].assign(entry=entry, y=entry + waits.min(axis=0), status=waits.argmin(axis=0))
    analysis = with_effect(data, roots=["t"], survival=("y", "status", 1), entry="entry", horizon=4)
    found = analysis.effect.iloc[0]
    fit = "survfit(Surv(entry, y, factor(status)) ~ t, d, id = seq_len(nrow(d)))"
    risks = in_r(f"summary({fit}, times = 4)$pstate[, 2]", data)
    time_lost = in_r(f"summary({fit}, rmean = 4)$table[3:4, 'rmean']", data)
    assert found["horizon"] == 4 and found["ratio"] == pytest.approx(risks[1] / risks[0], rel=0.04)
    assert found["estimate"] == pytest.approx(time_lost[0] - time_lost[1], abs=0.03)
    cox = in_r("exp(coef(coxph(Surv(entry, pmin(y, 4), status == 1 & y <= 4) ~ t, d)))", data)[0]
    assert found["hazard_ratio"] == pytest.approx(cox, rel=0.03)
    assert "Cause-specific hazard ratio" in analysis._repr_html_()


def test_a_treatment_that_starts_late_has_coxs_hazard_ratio(in_r):
    rng = np.random.default_rng(0)
    death, start = rng.exponential(5, 1_000), rng.exponential(4, 1_000)
    end = death.clip(max=8)
    waiting = pd.DataFrame({"start": 0.0, "y": np.minimum(start, end), "t": 0, "died": death < np.minimum(start, 8)})
    treated = pd.DataFrame({"start": start, "y": end, "t": 1, "died": death < 8})[start < end]
    data = pd.concat([waiting, treated]).reset_index(names="id")
    found = with_effect(data, survival=("y", "died"), entry="start", groups="id").effect.filter(like="hazard_ratio")
    expected = in_r("summary(coxph(Surv(start, y, died) ~ t, d, cluster = id))$conf.int[c(1, 3, 4)]", data)
    np.testing.assert_allclose(found.iloc[0], expected, rtol=0.06)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": {"t": 5}}, "Choose one of 0, 1"),
        ({"reference": {"age": 1}}, "reference names 'age'"),
        ({"reference": {"y": 1}}, "does not have just two states"),
        ({"by": "t"}, "other than the treatment"),
        ({"by": "agee"}, "Did you mean 'age'"),
        ({"by": "rare"}, "'rare' = True, an arm of 't' has fewer than 3 rows"),
        ({"among": "some"}, "among"),
        ({"among": "treated", "treatment": "age"}, "needs a treatment with a few arms"),
        ({"horizon": 3}, "horizon is for a time to an event"),
        ({"by": "frail", "treatment": None}, "by is for the effect of a treatment"),
    ],
)
def test_a_question_that_cannot_be_answered_stops(options, message):
    data, rng = patients(200)
    with pytest.raises(InputError, match=message):
        with_effect(data.assign(y=rng.normal(size=200), rare=data.index < 4), **options)


@pytest.mark.slow
def test_the_command_takes_the_design_and_the_question(tmp_path):
    data, rng = patients(800)
    waits = np.array([rng.uniform(1, 8, 800), rng.exponential(5 + 3 * data["t"]), rng.exponential(7, 800)])
    began = rng.uniform(-2, 1, 800).clip(min=0)
    data = data.assign(
        began=began, y=began + waits.min(axis=0), end=waits.argmin(axis=0) + 1, w=1 + data["frail"] * data["age"] ** 2
    )
    data.to_csv(tmp_path / "t.csv", index=False)
    flags = (
        "--target y --treatment t --survival-time y --event end=2 --censoring 1 --entry began --weights w --by frail"
    )
    flags += " --among treated --horizon 4 --reference t=1 --tier age,frail --tier t --tier y --bootstrap 0"
    done = CliRunner().invoke(app, ["analyze", str(tmp_path / "t.csv"), "--out", str(tmp_path), *flags.split()])
    assert "Cause-specific hazard ratio" in done.stdout and "3 competes with it" in done.stdout
    design = {"survival": ("y", "end", 2), "censoring": [1], "entry": "began", "weights": "w"}
    expected = analysed(data, **design, by="frail", among="treated", horizon=4, reference={"t": 1}).effect
    np.testing.assert_allclose(pd.read_csv(tmp_path / "effect.csv")[INTERVAL], expected[INTERVAL], rtol=1e-6)
    assert "equal rows" in (tmp_path / "report.html").read_text("utf-8")
