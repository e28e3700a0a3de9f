"""Coverage, width and error of `analysis.effect` on simulated studies, beside a regression on the true set."""

import warnings
from typing import Any
from unittest import mock

import joblib
import numpy as np
import pandas as pd
import statsmodels.api as sm
from common import QUIET, show
from pgmpy.causal_discovery import ExpertKnowledge

from pgmpy_superstructure import analyze
from pgmpy_superstructure._analysis import findings

from .simulation import TARGETS, Simulation

N_ROWS = 800
N_STUDIES = 100
N_REPLICATES = 25
FIRST_SEED = 1_000  # the method was chosen on seeds below 100
_COX_RESAMPLES = 40


def effect_of(data: pd.DataFrame, n_replicates: int = N_REPLICATES, **options: Any) -> tuple[pd.Series, list[str]]:
    """And the warnings about it. The predictor and its validation are skipped, since they have no bearing on it."""
    with (
        warnings.catch_warnings(record=True) as caught,
        mock.patch.object(findings, "predictor_for", return_value=None),
    ):
        warnings.simplefilter("always")
        effect = analyze(data, n_replicates=n_replicates, **options, **QUIET).effect
    return effect.iloc[0], [str(warning.message) for warning in caught if "The effect of" in str(warning.message)]


def with_true_set(study: Simulation, data: pd.DataFrame, horizon: float) -> tuple[float, float]:
    """The estimate and its standard error, by statsmodels: linear, or a standardised logistic or Cox model."""
    terms = data[["treated", *study.true_set]].astype(float)
    if study.kind == "continuous":
        fit = sm.OLS(data["y"], sm.add_constant(terms)).fit()
        return fit.params["treated"], fit.bse["treated"]
    if study.kind == "binary":
        margins = sm.Logit(data["y"].astype(float), sm.add_constant(terms)).fit(disp=False).get_margeff(dummy=True)
        return margins.margeff[0], margins.margeff_se[0]
    resamples = np.random.default_rng(0).integers(len(data), size=(_COX_RESAMPLES, len(data)))
    again = [_by_cox(data.iloc[rows], terms.to_numpy()[rows], horizon) for rows in resamples]
    return _by_cox(data, terms.to_numpy(), horizon), np.std(again, ddof=1)


def _by_cox(data: pd.DataFrame, terms: np.ndarray, horizon: float) -> float:
    fit = sm.PHReg(data["y"].to_numpy(), terms, data["status"].to_numpy(int)).fit()
    times, hazards_before, _ = fit.baseline_cumulative_hazard[0]
    durations = np.diff(times.clip(max=horizon), prepend=0)  # before each time
    means = []
    for arm in (0, 1):
        risks = np.exp(arm * fit.params[0] + terms[:, 1:] @ fit.params[1:])
        means.append((np.exp(-np.outer(risks, hazards_before)) @ durations).mean())
    return means[1] - means[0]


def one_study(
    kind: str, seed: int, n_replicates: int = N_REPLICATES, blank_share: float = 0, with_instrument: bool = False
) -> list[dict[str, Any]]:
    study = Simulation.random(kind, seed, with_instrument)
    rng = np.random.default_rng(seed)
    complete = study.rows(N_ROWS, rng)
    may_be_blank = ~complete.columns.isin(["treated", "y", "status"])
    data = complete.mask((rng.random(complete.shape) < blank_share) & may_be_blank).convert_dtypes()
    options = {"target": "y", "treatment": "treated", "survival": ("y", "status") if kind == "survival" else None}
    later = [name for name in data if name not in (*study.baseline, "treated")]
    tiers = ExpertKnowledge(temporal_order=[study.baseline, ["treated"], later])
    found = {
        "tiers": effect_of(data, n_replicates, expert_knowledge=tiers, **options),
        "none": effect_of(data, n_replicates, **options),
    }
    horizon = found["tiers"][0].get("horizon", np.nan)
    truth = study.true_effect(horizon)
    best, best_error = with_true_set(study, complete, horizon)
    return [
        {
            "target": kind,
            "knowledge": knowledge,
            "seed": seed,
            "is_null": study.direct == 0,
            "is_covered": effect["low"] <= truth <= effect["high"],
            "is_warned": bool(cautions),
            "width": (effect["high"] - effect["low"]) / (2 * 1.96 * best_error),
            "error": effect["estimate"] - truth,
            "true set": best - truth,
            "unadjusted": effect["unadjusted"] - truth,
        }
        for knowledge, (effect, cautions) in found.items()
    ]


def studies(seeds: range, **settings: Any) -> pd.DataFrame:
    tasks = [joblib.delayed(one_study)(kind, seed, **settings) for kind in TARGETS for seed in seeds]
    return pd.DataFrame([row for rows in joblib.Parallel(-1)(tasks) for row in rows])


def summary(results: pd.DataFrame) -> list[dict[str, Any]]:
    rows = []
    for (kind, knowledge), part in results.groupby(["target", "knowledge"], sort=False):
        rmse = np.sqrt(np.square(part[["error", "true set", "unadjusted"]]).mean())
        rows.append(
            {
                "target": kind,
                "knowledge": knowledge,
                "coverage": part["is_covered"].mean(),
                "of nulls": part.loc[part["is_null"], "is_covered"].mean(),
                "missed with no warning": (~part["is_covered"] & ~part["is_warned"]).mean(),
                "width / true set's": part["width"].mean(),
                "RMSE / true set's": rmse["error"] / rmse["true set"],
                "unadjusted RMSE / true set's": rmse["unadjusted"] / rmse["true set"],
            }
        )
    return rows


def run() -> None:
    seeds = range(FIRST_SEED, FIRST_SEED + N_STUDIES)
    show(f"Effects: {N_STUDIES} studies of {N_ROWS} rows for each target", summary(studies(seeds)))
    fewer = {"seeds": seeds[: N_STUDIES // 2], "n_replicates": 10}
    show("With 15% of the other columns' cells blank", summary(studies(**fewer, blank_share=0.15)))
    show("With a strong instrument among the baseline columns", summary(studies(**fewer, with_instrument=True)))
