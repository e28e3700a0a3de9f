"""The possible confounders that a regression cannot take as they are: groups, identifiers and wide categories."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from ..._core.messages import advice
from ..._core.notices import InputError
from ..._regression.dependence import dependence
from ..._table.clusters import FEWEST_CLUSTERS
from ..._table.constraints import comes_before
from ..._table.dates import readings_in_days
from ..._table.inference.identifiers import names_people
from ..._table.kinds import MANY_STATES, holds_dates
from ..study import Study
from .adjustment import EffectQuestion
from .covariates import Covariate
from .g_computation import row_scores
from .sample import EffectSample
from .screening import fixes_treatment

_UNNAMED_GROUPS = "run of rows"
_FEWEST_VARYING_GROUPS = 5  # with fewer, a comparison within them rests on next to nothing, as on a few crossovers
_CLEAR_EVIDENCE = 15.0  # a chi-squared with one degree of freedom, which chance gives once in 10,000 times


def with_strata(rows: EffectSample, places: np.ndarray, study: Study, question: EffectQuestion) -> EffectSample:
    """So that rows are compared only within them. `places` are those of the rows in the study's table."""
    _require_placed(rows, places, study, question)
    roles = study.roles
    strata = {}
    for column in rows.columns:
        codes = _codes(pd.Series(column.values))
        is_wide = not column.has_order and len(np.unique(column.known)) > MANY_STATES
        if is_wide and rows.treatment.n_varying(codes):  # else it stays a column, and is found to fix the treatment
            strata[column.name] = codes
    groupings = {name: _codes(study.raw[name].iloc[places]) for name in roles.cluster_identifiers}
    # A patient's intervals are no rows to compare, and her series has its level among the columns.
    if rows.clusters is not None and study.given.has_groups and not rows.has_intervals and roles.time is None:
        groupings = {_UNNAMED_GROUPS if roles.groups is None else roles.groups: rows.clusters} | groupings
    for name, codes in groupings.items():
        if rows.treatment.n_varying(codes) >= _FEWEST_VARYING_GROUPS:
            if _may_confound(name, study, question):
                strata[name] = codes
        elif not _lie_within(
            codes, rows.clusters
        ):  # whole sites were treated alike, and the errors do not allow for it
            raise fixes_treatment(name, question.treatment)
    rows = rows.with_columns([name for name in rows.names if name not in strata])._replace(strata=strata)
    return _with_declared_numberings(rows, places, study, question)


def _may_confound(grouping: Hashable, study: Study, question: EffectQuestion) -> bool:
    """The caller's groups and a patient's identifier come first. What only looks like an identifier may not."""
    tiers = study.given.recipe.tiers
    is_declared = grouping == study.roles.groups and not study.roles.has_inferred_groups
    is_of_people = grouping == _UNNAMED_GROUPS or names_people(grouping)
    if is_declared or is_of_people or comes_before(grouping, question.treatment, tiers):
        return True
    return not question.is_randomised and not comes_before(question.treatment, grouping, tiers)


def _require_placed(rows: EffectSample, places: np.ndarray, study: Study, question: EffectQuestion) -> None:
    """Stop at a column that the effect depends on, and that no graph can place before or after the treatment.

    A date may be of enrolment or of discharge, and one that cannot be read is in no graph. The direction of an edge at
    a category of many states follows only from counting parameters.
    """
    if question.is_randomised:
        return
    dates = {column.name for column in study.given.table.columns if column.is_date}
    unplaced = [
        column
        for column in rows.columns
        if column.name in question.unsettled
        if column.name in dates or (not column.has_order and len(np.unique(column.known)) >= FEWEST_CLUSTERS)
    ]
    for name, cells in study.unusable.items():
        if holds_dates(cells):
            unplaced += [Covariate(name, days.to_numpy()[places]) for days in readings_in_days(cells)]
    plain = rows._replace(columns=unplaced).with_both_ends()
    treatment = plain.treatment.terms(plain.treatment.variable.values)
    target = row_scores(plain.outcome(), plain.n_rows)
    constant = np.ones((plain.n_rows, 1))
    for column in plain.columns:
        with_treatment = dependence(column.straight(), treatment, constant)
        with_target = dependence(column.straight(), target, np.hstack([constant, treatment]))
        if min(with_treatment, with_target) > _CLEAR_EVIDENCE:
            name = column.name
            in_two_ways = " Its dates could have the day or the month first, so write them as 2024-01-31 too."
            raise InputError(
                f"Column {name!r} is related to both {question.treatment!r} and {question.target!r}, and the rows "
                "cannot tell which came first. If it was known before the treatment, pass "
                f"{advice(f'roots=[{name!r}]', f'--root {name}')}, or put it in an earlier tier. If it came later, "
                "put it in a later tier, or leave it out."
                + (in_two_ways if [other.name for other in unplaced].count(name) > 1 else "")
            )


def _codes(cells: pd.Series) -> np.ndarray:
    """The blanks share a stratum."""
    return pd.factorize(cells, use_na_sentinel=False)[0]


def _lie_within(codes: np.ndarray, clusters: np.ndarray | None) -> bool:
    """Then the errors allow for them already."""
    return clusters is not None and pd.Series(clusters).groupby(codes).nunique().max() == 1


def _with_declared_numberings(
    rows: EffectSample, places: np.ndarray, study: Study, question: EffectQuestion
) -> EffectSample:
    """A patient's number is no node. But if it is declared to come first, it may stand for when she was enrolled."""
    for name, reason in _unmodelled(study).items():
        if not comes_before(name, question.treatment, study.given.recipe.tiers):
            continue
        numbers = _serial_numbers(study.raw[name].iloc[places]) if name in study.raw else None
        if numbers is not None:
            rows = rows._replace(
                columns=[*rows.columns, Covariate(name, numbers)], design_effects=np.append(rows.design_effects, 1)
            )
        elif not question.is_randomised:
            raise InputError(
                f"Column {name!r} is declared to come before the treatment, but is {reason}, so the effect cannot be "
                "adjusted for it. Convert it to numbers or a few categories, or take it out of the tiers and roots."
            )
    return rows


def _serial_numbers(cells: pd.Series) -> np.ndarray | None:
    """Such as 17 for "R0017". None unless all have the same prefix."""
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(float, na_value=np.nan)
    parts = cells.astype("string").str.extract(r"^(?P<prefix>\D*)(?P<number>\d+)$")
    is_serial = parts["number"].count() == cells.count() and parts["prefix"].nunique() == 1
    return parts["number"].astype(float).to_numpy() if is_serial else None


def _unmodelled(study: Study) -> dict[Hashable, str]:
    """With what each is. A column that others fix is not among them, since those stand for it."""
    unusable = {name: study.set_aside[name] for name in study.unusable}
    return unusable | dict.fromkeys(study.roles.row_identifiers, "an identifier or free text")
