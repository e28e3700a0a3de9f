"""Measurements that are linear functions of one another, which make a Gaussian score infinite."""

import math
from collections.abc import Hashable, Iterable, Iterator

import numpy as np

from ..._core.constants import COLLINEAR
from ..._core.messages import advice, listed
from ..._core.notices import InputError
from ..._regression.standardising import standardise
from ..._table.checks.outliers import outlying_rows
from ..._table.table import Table

_LEAST_OWN_VARIANCE = 1e-8  # as a share, once outlying rows are left out; with less, the columns are still collinear


class Redundant(InputError):
    """Some columns fix one another, and any one of them could go.

    `reasons` says for each what it would be set aside as, with the one that is least missed first.
    """

    def __init__(self, message: str, reasons: dict[Hashable, str] | None = None) -> None:
        super().__init__(message)
        self.reasons = reasons or {}


def collinear(table: Table, variables: Iterable[int]) -> InputError:
    """The error for these variables, which were found to be collinear."""
    members = np.array(list(variables))
    names = table.names_of(members)
    if is_due_to_outliers(table, members):
        return InputError(
            f"Columns {listed(names)} have nearly all their variance in {table.outliers[names[0]]}, so they cannot be "
            "told apart. Correct those values or, if they are codes for missing ones, "
            + advice("replace them with NaN.", "name them with --na.")
        )
    relation = "a copy of" if len(names) == 2 else "a linear function of"
    reasons = {
        name: f"{relation} {listed(other for other in names if other != name)}"
        for name in _totals_first(table, members)
    }
    return Redundant(
        f"Columns {listed(names)} are collinear: one is a linear function of the rest, "
        "which makes a Gaussian score infinite. Drop one of them.",
        reasons,
    )


def is_due_to_outliers(table: Table, variables: np.ndarray) -> bool:
    """Whether these collinear variables share their outlying rows, and are not collinear in the others."""
    places = {table.outliers.get(table.names[v]) for v in variables}
    if len(places) > 1 or None in places:
        return False
    values = _complete_rows(table, variables)
    usual_values = np.delete(values, outlying_rows(values[0]), axis=1)
    return bool(np.linalg.eigvalsh(_correlations(usual_values))[0] > _LEAST_OWN_VARIANCE)


def copies_among(unit_rows: np.ndarray, variables: np.ndarray) -> Iterator[np.ndarray]:
    """Pairs of these variables. `unit_rows` is variable x row, centred and of length 1.

    Copies lie side by side along any direction, so only neighbours along one need be compared.
    """
    direction = np.random.default_rng(0).normal(size=unit_rows.shape[1])
    projections = np.abs(unit_rows @ direction)
    order = variables[np.argsort(projections[variables])]
    for at in np.flatnonzero(np.diff(projections[order]) < 10 * math.sqrt(COLLINEAR)):
        if abs(unit_rows[order[at]] @ unit_rows[order[at + 1]]) > 1 - COLLINEAR / 2:
            yield order[at : at + 2]


def _totals_first(table: Table, variables: np.ndarray) -> list[Hashable]:
    """By their weights in the standardised relation, where a total outweighs its parts. Of equals, the later first."""
    relation = np.linalg.eigh(_correlations(_complete_rows(table, variables)))[1][:, 0]
    weights = dict(zip((table.names[v] for v in variables), np.abs(relation).round(6), strict=True))
    return sorted(table.names_of(variables), key=weights.__getitem__)[::-1]


def _complete_rows(table: Table, variables: np.ndarray) -> np.ndarray:
    """Variable x row."""
    is_complete = ~table.gaps(variables).any(axis=0)
    return np.array([table.values[v][is_complete] for v in variables])


def _correlations(values: np.ndarray) -> np.ndarray:
    standard_values = standardise(values).values
    return standard_values @ standard_values.T / values.shape[1]
