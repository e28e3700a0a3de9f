"""An effect's figures, where knowledge leaves no doubt about what to adjust for."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from internals import with_effect
from pgmpy.causal_discovery import ExpertKnowledge
from scipy import special, stats

INTERVAL = ["estimate", "low", "high"]
UNADJUSTED = ["unadjusted", "unadjusted_low", "unadjusted_high"]


def study(n_rows=600, seed=0):
    """The baseline, a treatment that it confounds, and the random numbers for a target."""
    rng = np.random.default_rng(seed)
    age = rng.normal(size=n_rows)
    site = rng.choice(list("abc"), n_rows)
    treated = rng.random(n_rows) < special.expit(0.8 * age + (site == "c") - 0.3)
    data = pd.DataFrame({"age": age, "site": site, "t": treated})
    return data, 0.5 * treated + 0.7 * age + 0.5 * (site == "c"), rng


def effect(data, later=(), **options):
    baseline = [name for name in data if name not in ("t", "y", "status", "patient", *later)]
    tiers = ExpertKnowledge(temporal_order=[baseline, ["t"], ["y", *later]])
    return with_effect(data, expert_knowledge=tiers, **options).effect


def test_a_difference_of_means_equals_least_squares():
    data, scores, rng = study()
    data["y"] = 100 + 20 * (scores + rng.normal(size=600))
    found = effect(data).iloc[0]
    assert (found["from"], found["to"]) == (False, True)
    for columns, formula in ((INTERVAL, "y ~ t + age + site"), (UNADJUSTED, "y ~ t")):
        fit = smf.ols(formula, data).fit()
        estimate = fit.params["t[T.True]"]
        margin = max(fit.bse["t[T.True]"], fit.HC2_se["t[T.True]"]) * stats.t.ppf(0.975, fit.df_resid)
        assert found[columns].tolist() == pytest.approx([estimate, estimate - margin, estimate + margin])
    for name, difference in (("e_value", found["estimate"]), ("e_value_limit", found["low"])):
        ratio = math.exp(0.91 * difference / data["y"].std(ddof=0))
        assert found[name] == pytest.approx(ratio + math.sqrt(ratio * (ratio - 1)))


def test_a_difference_of_risks_equals_a_standardised_logistic_regression():
    data, scores, rng = study(3_000)
    data["y"] = np.where(rng.random(3_000) < special.expit(scores - 1), "sick", "fine")
    found = effect(data).iloc[0]
    numbers = data.assign(y=(data["y"] == "sick").astype(int), t=data["t"].astype(int))
    fit = smf.logit("y ~ t + age + site", numbers).fit(disp=False)
    margins = fit.get_margeff(dummy=True).summary_frame().loc["t"]
    assert found[INTERVAL].tolist() == pytest.approx(margins.iloc[[0, 4, 5]].tolist(), abs=1e-3)
    ratio = fit.predict(numbers.assign(t=1)).mean() / fit.predict(numbers.assign(t=0)).mean()
    assert found["ratio"] == pytest.approx(ratio, abs=5e-3)
    assert found["e_value"] == pytest.approx(found["ratio"] + math.sqrt(found["ratio"] * (found["ratio"] - 1)))


@given(st.integers(0, 10**6), st.floats(0.15, 0.6))
@settings(max_examples=15)
def test_a_randomised_treatment_gets_the_plain_comparison(seed, risk):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"t": np.arange(400) % 2, "y": rng.random(400) < risk})
    data["marker"] = data["y"] + rng.normal(size=400)
    found = with_effect(data, interventions=pd.DataFrame({"t": True}, index=data.index)).effect.iloc[0]
    risks = data.groupby("t")["y"].mean()
    difference = risks[1] - risks[0]
    margin = 1.96 * math.sqrt((risks * (1 - risks) / 200).sum())
    assert found[INTERVAL].tolist() == pytest.approx([difference, difference - margin, difference + margin], abs=1e-3)
    log_margin = 1.96 * math.sqrt(((1 - risks) / risks / 200).sum())
    limits = risks[1] / risks[0] * np.exp([0, -log_margin, log_margin])
    assert found[["ratio", "ratio_low", "ratio_high"]].tolist() == pytest.approx(limits, rel=0.01)
    assert (found["e_value_limit"] == 1) == (found["low"] < 0 < found["high"])


@pytest.mark.parametrize(("shape", "decimals"), [(1, 6), (2.5, 6), (1, 0)], ids=["proportional", "crossing", "tied"])
def test_a_difference_of_restricted_means_equals_kaplan_meiers(in_r, shape, decimals):
    rng = np.random.default_rng(0)
    treated = np.arange(1_500) % 2
    times = np.where(treated, 4 * rng.weibull(shape, 1_500), 3 * rng.weibull(1, 1_500))
    ends = rng.uniform(1, 9, 1_500)
    data = pd.DataFrame({"t": treated, "y": np.minimum(times, ends).round(decimals), "status": times <= ends})
    found = with_effect(data, survival=("y", "status")).effect.iloc[0]
    table = f"summary(survfit(Surv(y, status) ~ t, d), rmean = {found['horizon']})$table[, c('rmean', 'se(rmean)')]"
    untreated, treated, *errors = in_r(table, data)
    error = math.hypot(*errors)
    expected = treated - untreated + np.array([0, -1.96, 1.96]) * error
    assert found[INTERVAL].tolist() == pytest.approx(expected, abs=0.3 * error)


def test_the_hazard_ratio_is_coxs(in_r):
    data, scores, rng = study(2_000)
    times = rng.exponential(size=2_000) / np.exp(scores)
    data = data.assign(y=times.clip(max=1), status=times < 1, site=data["site"] == "c")
    found = effect(data, survival=("y", "status")).iloc[0]
    expected = in_r("summary(coxph(Surv(y, status) ~ t + age + site, d))$conf.int[1, -2]", data)
    assert found.filter(like="hazard_ratio").tolist() == pytest.approx(expected, rel=0.02)
    assert found["horizon"] == 1 and found["high"] < 0


@pytest.mark.notices("poor_overlap")
def test_arms_are_compared_with_the_first_and_a_dose_between_its_quartiles():
    data, _, rng = study()
    grades = pd.CategoricalDtype(["none", "low", "high"], ordered=True)
    data["t"] = pd.Categorical.from_codes(
        np.searchsorted([-0.5, 0.5], data["age"] + rng.normal(size=600)), dtype=grades
    )
    data["y"] = data["t"].cat.codes ** 2 + data["age"] + rng.normal(size=600)
    found = effect(data, among="all")
    assert found[["from", "to"]].to_numpy().tolist() == [["none", "low"], ["none", "high"]]
    expected = smf.ols("y ~ t + age + site", data).fit().params[["t[T.low]", "t[T.high]"]]
    assert found["estimate"].tolist() == pytest.approx(expected.tolist())

    data["t"] = data["age"] + rng.normal(size=600)
    data["y"] = data["t"] + data["age"] + rng.normal(size=600)
    found = effect(data).iloc[0]
    assert [found["from"], found["to"]] == data["t"].quantile([0.25, 0.75], "nearest").tolist()
    slope = smf.ols("y ~ t + age + site", data).fit().params["t"]
    assert found["estimate"] == pytest.approx(slope * (found["to"] - found["from"]))


def test_an_ordered_target_goes_by_its_mean_grade():
    data, scores, rng = study()
    codes = np.searchsorted([0, 1], scores + rng.normal(size=600))
    labelled = pd.Categorical.from_codes(codes, ["mild", "bad", "worst"], ordered=True)
    assert effect(data.assign(y=labelled))[INTERVAL].equals(effect(data.assign(y=codes))[INTERVAL])


@pytest.mark.parametrize("kind", ["curved", "uneven", "curved dose"])
@pytest.mark.notices("effect_differs")
def test_curves_and_uneven_effects_do_not_bias_it(kind):
    rng = np.random.default_rng(0)
    age, noise = rng.normal(size=(2, 3_000))
    t = rng.random(3_000) < special.expit(age**2 - 1 if kind == "curved" else age + 1.5)
    if kind == "curved dose":
        t = np.exp(age / 2 + rng.normal(size=3_000))
    y = {"curved": t + age**2, "uneven": t * (1 + age), "curved dose": np.log(t + 1e-9) + age}[kind] + noise
    found = effect(pd.DataFrame({"age": age, "t": t, "y": y})).iloc[0]
    truth = math.log(found["to"] / found["from"]) if kind == "curved dose" else 1
    assert found["low"] < truth < found["high"] < found["low"] + 0.3


@pytest.mark.notices("groups_inferred")
def test_a_confounder_may_have_many_states():
    rng = np.random.default_rng(0)
    sites = np.repeat(np.arange(120), 10)
    shifts = rng.normal(size=120)[sites]
    data = pd.DataFrame({"site": sites.astype(str), "t": shifts + rng.logistic(size=1_200) > 0})
    data = data.assign(site="site " + data["site"], y=2 * shifts + rng.normal(size=1_200))
    assert effect(data)["estimate"][0] == pytest.approx(smf.ols("y ~ t + site", data).fit().params["t[T.True]"])


@pytest.mark.notices("effect_differs")
def test_a_row_with_no_target_is_predicted_and_not_filled():
    rng = np.random.default_rng(0)
    age, noise = rng.normal(size=(2, 1_000))
    data = pd.DataFrame({"age": age, "t": np.arange(1_000) % 2})
    data["y"] = (2 * age * data["t"] + noise).mask(rng.random(1_000) < special.expit(2 * age))
    fit = smf.ols("y ~ t * age", data).fit()
    assert effect(data)["estimate"][0] == pytest.approx(fit.params["t"] + fit.params["t:age"] * age.mean())


def test_a_crossover_with_gaps_keeps_its_pairing():
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(60), 2)
    data = pd.DataFrame({"patient": patients, "t": np.arange(120) % 2})
    data["y"] = 0.5 * data["t"] + 4 * rng.normal(size=60)[patients] + rng.normal(size=120) / 2
    pairs = data.pivot(index="patient", columns="t", values="y")
    low, high = stats.ttest_rel(pairs[1], pairs[0]).confidence_interval()
    assert effect(data, groups="patient").iloc[0][["low", "high"]].tolist() == pytest.approx([low, high])
    found = effect(data.assign(y=data["y"].mask(rng.random(120) < 0.15)), groups="patient").iloc[0]
    assert low < found["estimate"] < high and 1 < (found["high"] - found["low"]) / (high - low) < 2


def test_two_visits_give_the_plain_difference():
    rng = np.random.default_rng(0)
    treated = np.arange(20_000) % 2
    visits = rng.geometric(np.where(treated, 0.3, 0.55))
    data = pd.DataFrame({"t": treated, "y": visits.clip(max=2), "status": visits <= 2})
    found = with_effect(data, survival=("y", "status")).effect.iloc[0]
    assert found["estimate"] == pytest.approx(data.groupby("t")["y"].mean().diff()[1], abs=1e-4)


@pytest.mark.parametrize("blank", ["age", "site", "t", "y"])
def test_gaps_that_depend_on_other_cells_do_not_bias_it(blank):
    data, scores, rng = study(4_000)
    data["y"] = scores + rng.normal(size=4_000)
    data["later"] = data["y"] + rng.normal(size=4_000) / 2
    expected = effect(data, later=["later"]).iloc[0]
    is_blank = rng.random(4_000) < special.expit(2 * data["later"] - 2)
    found = effect(data.assign(**{blank: data[blank].mask(is_blank)}), later=["later"]).iloc[0]
    assert found["estimate"] == pytest.approx(expected["estimate"], abs=0.05)
    assert found["high"] - found["low"] > 0.98 * (expected["high"] - expected["low"])


def test_groups_give_the_interval_of_their_means():
    """With equal groups and a treatment by group, CR2 is the HC2 of the groups' means. Its degrees of freedom
    have a closed form (Imbens and Kolesár 2016)."""
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(40), 8)
    y = rng.normal(size=40)[patients] + rng.normal(size=320)
    data = pd.DataFrame({"patient": patients, "t": patients % 3 == 0, "y": y})
    fit = smf.ols("y ~ t", data.groupby("patient").mean()).fit(cov_type="HC2")
    freedom = 40**2 * 13 * 25 / (14**2 * 13 + 26**2 * 25)
    expected = fit.params["t"] + np.array([0, -1, 1]) * fit.bse["t"] * stats.t.ppf(0.975, freedom)
    assert effect(data, groups="patient").iloc[0][INTERVAL].tolist() == pytest.approx(expected)


@pytest.mark.notices("one_graph", "too_many_confounders")
def test_among_more_columns_than_rows_only_the_related_are_adjusted_for():
    data, scores, rng = study(200)
    data["y"] = scores + rng.normal(size=200)
    noise = pd.DataFrame(rng.normal(size=(200, 250))).add_prefix("x")
    tiers = ExpertKnowledge(temporal_order=[["age", "site"], ["t"], ["y"]])
    expected, found = (with_effect(rows, expert_knowledge=tiers).effect.iloc[0] for rows in (data, data.join(noise)))
    assert found["estimate"] == pytest.approx(expected["estimate"], abs=0.12)
    assert 0.9 < (found["high"] - found["low"]) / (expected["high"] - expected["low"]) < 1.15


@given(st.sampled_from([1e-12, 1e12]), st.permutations(["age", "site", "t", "y"]))
@settings(max_examples=6)
@pytest.mark.notices("learned_directions")
def test_no_figure_depends_on_a_unit_or_on_the_order_of_the_columns(unit, order):
    data, scores, rng = study(300)
    data["y"] = scores + rng.normal(size=300)
    expected = with_effect(data, n_replicates=3).effect[INTERVAL]
    converted = data.assign(age=(data["age"] + 50) * unit, y=data["y"] * unit)[order]
    np.testing.assert_allclose(with_effect(converted, n_replicates=3).effect[INTERVAL] / unit, expected, rtol=1e-6)


@pytest.mark.notices("serial_rows")  # protime and alk.phos drift in the order of enrolment
def test_adjusting_sharpens_the_pbc_trial_despite_its_extreme_rows(in_r):
    names = [
        "trt",
        "time",
        "status",
        "age",
        "edema",
        "bili",
        "albumin",
        "copper",
        "alk.phos",
        "ast",
        "protime",
        "stage",
    ]
    cells = in_r(f"as.matrix(pbc[1:312, c{tuple(names)}])", pd.DataFrame({"unused": [0]})).reshape(len(names), -1)
    data = pd.DataFrame(cells.T, columns=names).rename(columns={"trt": "t", "time": "y"})
    found = effect(data, survival=("y", "status", 2), censoring=[0, 1]).iloc[0]
    assert found["unadjusted_low"] - found["unadjusted_high"] < found["low"] - found["high"]
    assert found["low"] < 0 < found["high"]
