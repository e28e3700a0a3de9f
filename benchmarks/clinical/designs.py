"""`analysis.effect` under real studies' designs: coverage by simulation, double robustness, and published cases."""

import warnings
from collections.abc import Callable
from typing import Any
from unittest import mock

import joblib
import numpy as np
import pandas as pd
import statsmodels.api as sm
from common import QUIET, from_r, show
from pgmpy.causal_discovery import ExpertKnowledge
from real_tables.tables import load
from scipy import special

from pgmpy_superstructure import analyze
from pgmpy_superstructure._analysis import findings
from pgmpy_superstructure.analysis import Analysis

N_ROWS = 1_000
N_STUDIES = 400
FIRST_SEED = 1_000  # the method was chosen on seeds below 1,000
_N_FOR_TRUTH = 2_000_000
_HORIZON = 5.0

Study = tuple[pd.DataFrame, dict[str, Any], dict[tuple[Any, str], float]]
"""The rows, the options, and the truth by subgroup and by the effect's column."""


def analysed(data: pd.DataFrame, baseline: list[str], treatment: str, target: str, **options: Any) -> Analysis:
    """With the baseline columns in a first tier. Then neither replicates nor the predictor bear on the effect."""
    tiers = ExpertKnowledge(temporal_order=[baseline, [treatment], [target]])
    data = data.sample(frac=1, axis=1, random_state=0)
    with warnings.catch_warnings(), mock.patch.object(findings, "predictor_for", return_value=None):
        warnings.simplefilter("ignore", UserWarning)
        return analyze(
            data, target=target, treatment=treatment, expert_knowledge=tiers, n_replicates=0, **options, **QUIET
        )


def patients(n_rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """The older and the frail get the drug more often."""
    age, frail = rng.normal(size=n_rows), 1 * (rng.random(n_rows) < 0.3)
    drug = 1 * (0.6 * age + 0.7 * frail + rng.logistic(size=n_rows) > 0.2)
    return pd.DataFrame({"age": age, "frail": frail, "noise": rng.normal(size=n_rows), "drug": drug})


def weighted(rng: np.random.Generator) -> Study:
    """The frail gain more, and they and those with a high outcome are sampled more often."""
    data = patients(20 * N_ROWS, rng)
    data["y"] = data.eval("age + frail + drug * (1 + 3 * frail)") + rng.normal(0, 2, len(data))
    chance = 0.02 * (1 + 3 * data["frail"]) * np.where(data["y"] > 3, 1.5, 1)
    sample = data.assign(w=1 / chance)[rng.random(len(data)) < chance]
    return sample, {"weights": "w"}, {(None, "estimate"): 1 + 3 * 0.3}


def entering(rng: np.random.Generator) -> Study:
    """The treated enter later, and only if they are still alive."""
    data = patients(2 * N_ROWS, rng)
    death = 6 * (rng.exponential(size=len(data)) / np.exp(data.eval("0.5 * age + 0.5 * frail - 0.4 * drug"))) ** 0.7
    began = (rng.uniform(-1, 3, len(data)) + data["drug"] * rng.uniform(0, 1, len(data))).clip(lower=0)
    end = began + rng.uniform(2, 8, len(data))
    data = data.assign(began=began, y=np.minimum(death, end), died=1 * (death < end))[death > began]
    return data, {"survival": ("y", "died"), "entry": "began"}, {(None, "hazard_ratio"): np.exp(-0.4)}


def _hazards(data: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Of relapse, and of death before it. The drug lowers the first, and raises the second."""
    return 0.12 * np.exp(data.eval("0.4 * age - 0.4 * drug")), 0.1 * np.exp(data.eval("0.7 * frail + 0.3 * drug"))


def competing(rng: np.random.Generator) -> Study:
    data = patients(N_ROWS, rng)
    ends = np.array([rng.uniform(2, 12, N_ROWS), *(rng.exponential(1 / hazard) for hazard in _hazards(data))])
    options = {"survival": ("y", "status", 1), "horizon": _HORIZON}
    return data.assign(y=ends.min(axis=0), status=ends.argmin(axis=0)), options, _COMPETING_TRUTH


def _competing_truth() -> dict[tuple[Any, str], float]:
    everyone = patients(_N_FOR_TRUTH, np.random.default_rng(0))
    risks, times_lost = [], []
    for arm in (0, 1):
        relapse, death = _hazards(everyone.assign(drug=arm))
        either = relapse + death
        ended = -np.expm1(-either * _HORIZON)
        risks.append((relapse / either * ended).mean())
        times_lost.append((relapse / either * (_HORIZON - ended / either)).mean())
    truths = {"estimate": times_lost[0] - times_lost[1], "ratio": risks[1] / risks[0], "hazard_ratio": np.exp(-0.4)}
    return {(None, column): truth for column, truth in truths.items()}


_COMPETING_TRUTH = _competing_truth()


def in_subgroups(rng: np.random.Generator) -> Study:
    """The drug helps the frail, and harms the others."""

    def risks(rows: pd.DataFrame) -> np.ndarray:
        return special.expit(rows.eval("0.6 * age + frail - 1 + drug * (0.5 - 1.2 * frail)"))

    data = patients(N_ROWS, rng)
    ages = pd.DataFrame({"age": special.ndtri(np.linspace(0, 1, 2_001)[1:-1])})
    truths = {
        (frail, "estimate"): (risks(ages.assign(frail=frail, drug=1)) - risks(ages.assign(frail=frail, drug=0))).mean()
        for frail in (0, 1)
    }
    return data.assign(y=rng.random(N_ROWS) < risks(data)), {"by": "frail"}, truths


def covered(design: Callable[[np.random.Generator], Study], seed: int) -> list[dict[str, Any]]:
    data, options, truths = design(np.random.default_rng(seed))
    table = analysed(data, ["age", "frail", "noise"], "drug", "y", **options).effect
    rows = []
    for (subgroup, column), truth in truths.items():
        (row,) = [own for own in table.to_dict("records") if own["subgroup"] == subgroup]
        low, high = (row[end if column == "estimate" else f"{column}_{end}"] for end in ("low", "high"))
        figure = column if subgroup is None else f"{column}, frail = {subgroup}"
        rows.append({"design": design.__name__, "figure": figure, "truth": truth, "mean": row[column]})
        rows[-1]["coverage"] = low <= truth <= high
    return rows


def kang_and_schafer(seed: int, right: str) -> list[dict[str, Any]]:
    """Their design of 2007, in which the treatment has no effect. The table has only curved functions of the causes.

    The `right` model is straight in those functions, and any other in the causes.
    """
    rng = np.random.default_rng(seed)
    causes = z1, z2, z3, z4 = rng.normal(size=(4, N_ROWS))
    curved = np.array([np.exp(z1 / 2), z2 / (1 + np.exp(z1)) + 10, (z1 * z3 / 25 + 0.6) ** 3, (z2 + z4 + 20) ** 2])
    curved = (curved - curved.mean(axis=1, keepdims=True)) / curved.std(axis=1, keepdims=True)
    of_treatment, of_target = (curved if right == own else causes for own in ("treatment's", "target's"))
    treated = [-1, 0.5, -0.25, -0.1] @ of_treatment + rng.logistic(size=N_ROWS) > 0
    y = 210 + [27.4, 13.7, 13.7, 13.7] @ of_target + rng.normal(size=N_ROWS)
    data = pd.DataFrame(curved.T).add_prefix("x")
    row = analysed(data.assign(drug=treated, y=y), list(data), "drug", "y").effect.iloc[0]
    found = {"ours": (row["estimate"], row["low"] <= 0 <= row["high"])} | _standard_estimators(data, treated, y)
    return [
        {"right model": right, "estimator": name, "bias": estimate, "RMSE": estimate**2, "coverage": is_covered}
        for name, (estimate, is_covered) in found.items()
    ]


def _standard_estimators(data: pd.DataFrame, treated: np.ndarray, y: np.ndarray) -> dict[str, tuple[float, bool]]:
    terms = sm.add_constant(data.to_numpy())
    chances = sm.Logit(1 * treated, terms).fit(disp=False).predict()
    weights = np.where(treated, 1 / chances, 1 / (1 - chances))
    found = {}
    for name, fit_weights in {"augmented weighting": np.ones(len(y)), "weighted regression": weights}.items():
        parts = []
        for is_in_arm in (~treated, treated):
            predicted = sm.WLS(y[is_in_arm], terms[is_in_arm], fit_weights[is_in_arm]).fit().predict(terms)
            parts.append(predicted + is_in_arm * weights * (y - predicted))
        influences = parts[1] - parts[0]
        found[name] = influences.mean(), abs(influences.mean()) <= 1.96 * influences.std() / np.sqrt(len(y))
    return found


def published() -> list[dict[str, Any]]:
    rows = []

    def add(study: str, analysis: str, figures: Any) -> None:
        rows.append(
            {"study": study, "analysis": analysis} | dict(zip(["estimate", "low", "high"], figures, strict=False))
        )

    waiting = load("transplant", "survival", "")
    fit = "survival::survfit(survival::Surv(futime, event) ~ 1, survival::transplant)"
    ends = from_r(f"with(summary({fit}, times = 730), cbind(pstate[, 2], lower[, 2], upper[, 2]))")
    add("transplant: dead by day 730", "Aalen-Johansen", ends.iloc[0])
    model = analyze(waiting, survival=("futime", "event", "death"), **QUIET).model
    add("transplant: dead by day 730", "ours", 1 - model.survival([730]))

    cox = "survival::coxph(survival::Surv(start, stop, event) ~ transplant + age + year + surgery, survival::heart)"
    add("heart: hazard ratio", "Cox", from_r(f"summary({cox})$conf.int").iloc[0, [0, 2, 3]])
    effect = analyze(load("heart", "survival", ""), target="stop", treatment="transplant", **QUIET).effect
    add("heart: hazard ratio", "ours, with no options", effect.filter(like="hazard_ratio").iloc[0])

    deaths = load("colon", "survival", "study").query("etype == 2").drop(columns="etype")
    cox = "survival::coxph(survival::Surv(time, status) ~ rx, subset(survival::colon, etype == 2))"
    add("colon: Lev+5FU against Obs", "Cox", from_r(f"summary({cox})$conf.int").iloc[1, [0, 2, 3]])
    effect = analyze(deaths, target="time", treatment="rx", roots=["rx"], **QUIET).effect.set_index(["from", "to"])
    add("colon: Lev+5FU against Obs", "ours", effect.filter(like="hazard_ratio").loc["Obs", "Lev+5FU"])

    trained = load("nswdemo", "DAAG", "").query("trt == 1").dropna()
    men = pd.concat([trained, load("psid1", "DAAG", "")], ignore_index=True)
    for among in (None, "treated"):
        effect = analysed(men, list(men.columns.drop(["trt", "re78"])), "trt", "re78", among=among).effect.iloc[0]
        add("LaLonde", f"ours, among {effect['among']}", effect[["estimate", "low", "high"]])
    effect = analyze(men, target="re78", treatment="trt", **QUIET).effect.iloc[0]
    add("LaLonde", f"ours with no tiers, among {effect['among']}", effect[["estimate", "low", "high"]])
    return rows


def _gathered(task: Callable[..., list[dict[str, Any]]], settings: list[tuple]) -> pd.DataFrame:
    return pd.DataFrame(
        [row for rows in joblib.Parallel(-1)(joblib.delayed(task)(*own) for own in settings) for row in rows]
    )


def coverage(seeds: range) -> pd.DataFrame:
    settings = [(design, seed) for design in (weighted, entering, competing, in_subgroups) for seed in seeds]
    return _gathered(covered, settings).groupby(["design", "figure"], sort=False).mean().reset_index()


def robustness(seeds: range) -> pd.DataFrame:
    settings = [(seed, right) for right in ("neither", "treatment's", "target's") for seed in seeds]
    means = _gathered(kang_and_schafer, settings).groupby(["right model", "estimator"], sort=False).mean()
    return means.assign(RMSE=np.sqrt(means["RMSE"])).reset_index()


def run() -> None:
    seeds = range(FIRST_SEED, FIRST_SEED + N_STUDIES)
    show(f"Coverage in {N_STUDIES} studies of each design", coverage(seeds))
    show("Kang and Schafer's design", robustness(seeds[:100]))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        show("Published studies", published())
