"""The possible confounders that a regression cannot take as they are: groups, identifiers and wide categories."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from .._core.notices import InputError
from .._data.constraints import comes_before
from .._data.identifiers import is_named_as_identifier
from .._data.kinds import MANY_STATES
from .._effects.adjustment import Question
from .._effects.rows import Rows
from .._effects.screening import fixes_treatment
from .._effects.variables import Variable
from .study import Study

_FEWEST_VARYING_GROUPS = 5  # with fewer, a comparison within them rests on next to nothing, as on a few crossovers


def with_strata(rows: Rows, places: np.ndarray, study: Study, question: Question) -> Rows:
    """So that rows are compared only within them. `places` are those of the rows in the study's table."""
    tiers = study.given.tiers
    wide = {
        column.name: _codes(pd.Series(column.values))
        for column in rows.columns
        if not column.has_order and len(np.unique(column.known)) > MANY_STATES
    }
    strata = {}
    if rows.units is not None and rows.treatment.n_varying(rows.units) >= _FEWEST_VARYING_GROUPS:
        strata[study.roles.groups] = rows.units
    for name, codes in wide.items():
        if rows.treatment.n_varying(codes):  # else it stays a column, and is found to fix the treatment
            strata[name] = codes
    for name in study.roles.identifiers.of_groups:
        codes = _codes(study.raw[name].iloc[places])
        if rows.treatment.n_varying(codes) < _FEWEST_VARYING_GROUPS:
            if not _lie_within(codes, rows.units):
                raise fixes_treatment(name, question.treatment)
        elif tiers.get(name, -np.inf) <= tiers.get(question.treatment, np.inf):
            strata[name] = codes
    rows = rows.with_columns([name for name in rows.names if name not in strata])._replace(strata=strata)
    return _with_declared_numberings(rows, places, study, question)


def _codes(cells: pd.Series) -> np.ndarray:
    """The blanks share a stratum."""
    return pd.factorize(cells, use_na_sentinel=False)[0]


def _lie_within(codes: np.ndarray, units: np.ndarray | None) -> bool:
    """Then the errors allow for them already."""
    return units is not None and pd.Series(units).groupby(codes).nunique().max() == 1


def _with_declared_numberings(rows: Rows, places: np.ndarray, study: Study, question: Question) -> Rows:
    """A patient's number is no node. But if it is declared to come first, it may stand for when she was enrolled."""
    for name, reason in _unmodelled(study).items():
        if not comes_before(name, question.treatment, study.given.tiers):
            continue
        cells = study.raw[name].iloc[places] if name in study.raw else None
        if cells is not None and cells.dtype.kind in "iuf":
            numbers = Variable(name, cells.to_numpy(float, na_value=np.nan))
            rows = rows._replace(columns=[*rows.columns, numbers], design_effects=np.append(rows.design_effects, 1))
        elif not (question.is_randomised or is_named_as_identifier(name)):
            raise InputError(
                f"Column {name!r} is declared to come before the treatment, but is {reason}, so the effect cannot be "
                "adjusted for it. Convert it to numbers or a few categories, or take it out of the tiers and roots."
            )
    return rows


def _unmodelled(study: Study) -> dict[Hashable, str]:
    """With what each is. A column that others fix is not among them, since those stand for it."""
    unusable = {name: study.set_aside[name] for name in study.unusable}
    return unusable | dict.fromkeys(study.roles.identifiers.of_rows, "an identifier or free text")
