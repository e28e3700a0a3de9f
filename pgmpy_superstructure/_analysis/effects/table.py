"""The table of an effect: a row for each contrast, in all rows and then in each subgroup."""

import numpy as np
import pandas as pd
from scipy import special

from .e_values import e_value, ratio_from_difference, ratio_of_time_lost
from .g_computation import Estimate
from .outcomes import Mean
from .pooling import LEVEL, Fits, Interval, pooled
from .sample import EffectSample
from .subgroups import p_of_difference


def effect_table(plain: EffectSample, fits: Fits) -> pd.DataFrame:
    """`plain` is the rows `with_both_ends`."""
    first, *others = plain.treatment.labels()
    subgroups = plain.subgroups.labels if plain.subgroups else ()
    table = pd.DataFrame({"from": [first] * len(others) * (1 + len(subgroups)), "to": others * (1 + len(subgroups))})
    difference = pooled(fits, "difference")
    table[["estimate", "low", "high"]] = np.transpose(difference)
    _add(table, "unadjusted", _unadjusted(plain))
    outcome = plain.outcome()
    if isinstance(outcome, Mean):
        ratios = [ratio_from_difference(part, outcome.deviation) for part in difference]
    else:
        ratios = list(pooled(fits, "log_ratio").exponential())
        _add(table, "ratio", Interval(*ratios))
        name = "odds_ratio" if outcome.horizon is None else "hazard_ratio"
        _add(table, name, pooled(fits, "score_difference").exponential())
    if outcome.horizon is not None:
        table["horizon"] = outcome.horizon
        time_lost = outcome.horizon - fits.weights @ [own.figures[:, 0] for own in fits.estimates]
        ratios = [ratio_of_time_lost(part, time_lost) for part in difference]
    ratio, *ends = ratios
    table["e_value"] = e_value(ratio)
    may_be_nothing = (difference.low <= 0) & (difference.high >= 0)
    table["e_value_limit"] = np.where(may_be_nothing, 1, e_value(np.clip(1, *np.sort(ends, axis=0))))

    table["outcome"] = pd.Series([plain.target.event] * len(table), dtype=object)
    table["among"] = plain.among
    table["subgroup"] = pd.Series([label for label in (None, *subgroups) for _ in others], dtype=object)
    if subgroups:
        table["p_interaction"] = np.tile(p_of_difference(_as_normal(difference), len(subgroups)), 1 + len(subgroups))
    _add_counts(table, plain)
    return table


def _add(table: pd.DataFrame, name: str, interval: Interval) -> None:
    table[[name, f"{name}_low", f"{name}_high"]] = np.transpose(interval)


def _unadjusted(plain: EffectSample) -> Interval:
    """That of all rows is not adjusted for the subgroups either."""
    plain = plain._replace(is_balanced=False, among="all")
    of_all = pooled(Fits.of_one(plain._replace(subgroups=None).estimates(frozenset())), "difference")
    if plain.subgroups is None:
        return of_all
    of_each = np.array(pooled(Fits.of_one(plain.estimates(frozenset())), "difference"))
    return Interval(*np.hstack([of_all, of_each[:, len(of_all.estimate) :]]))


def _as_normal(interval: Interval) -> Estimate:
    """With the error that gives this interval, which holds every kind of doubt."""
    errors = (interval.high - interval.low) / (2 * special.ndtri((1 + LEVEL) / 2))
    return Estimate(interval.estimate, errors, np.full(len(errors), np.inf))


def _add_counts(table: pd.DataFrame, plain: EffectSample) -> None:
    """They are of the rows as they were sampled. A dose has no arms, so its two parts are counted."""
    arms = plain.treatment.arms()
    members = [np.ones(plain.n_rows, bool)]
    if plain.subgroups:
        members += [plain.subgroups.values == code for code in range(len(plain.subgroups.labels))]
    is_counted = {"rows": members[0]}
    if plain.target.event is not None:
        is_counted["events"] = plain.target.has_event()
    for noun, rows in is_counted.items():
        counts = np.array([np.bincount(arms[own & rows], minlength=len(plain.treatment.levels)) for own in members])
        table[f"from_{noun}"] = np.repeat(counts[:, 0], counts.shape[1] - 1)
        table[f"to_{noun}"] = counts[:, 1:].ravel()
