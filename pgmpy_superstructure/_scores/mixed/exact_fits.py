"""Where pgmpy's conditional Gaussian scores go wrong: a continuous column with no variance left."""

from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

from ..._core.messages import listed
from ..._table.table import Table
from ..gaussian.collinearity import Redundant
from ..gaussian.correlations import Correlations
from ..protocols import Policy

_FIRST_ROWS = 100  # they clear nearly every column


def refuse_exact_fits(table: Table, policy: Policy) -> None:
    """A conditional Gaussian score grows without limit where a continuous column has no variance left."""
    if not policy.refuses_exact_fits or not len(table.measurements):
        return
    Correlations(table, refuses_exact_fits=True)
    measurements = table.measurements
    first_values = np.array([table.values[v][:_FIRST_ROWS] for v in measurements])  # measurement x row
    for column, codes in zip(table.columns, table.values, strict=True):
        if column.is_measurement or column.n_states > table.n_rows / 2:
            continue
        suspects = measurements[_is_fixed_by(first_values, codes[:_FIRST_ROWS])]
        fixed = table.names_of(v for v in suspects if _is_fixed_by(table.values[v], codes))
        if fixed:
            raise Redundant(
                f"Continuous columns {listed(fixed)} are fixed by the state of {column.name!r}, "
                "which makes a Gaussian score infinite. Drop one or the other.",
                {
                    fixed[0]: f"fixed by the state of {column.name!r}",
                    column.name: f"a category that fixes {fixed[0]!r}",
                },
            )


def _is_fixed_by(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Whether rows of the same state have the same value. Rows are the last axis."""
    _, first_rows, state_of_row = np.unique(codes, return_index=True, return_inverse=True)
    return (values == values[..., first_rows[state_of_row]]).all(axis=-1)


def exactly_fitted(table: Table, parents: list[list[int]]) -> Iterator[Hashable]:
    """The children whose family has a group of rows with a singular covariance, which such a score rewards."""
    for child, own_parents in enumerate(parents):
        members = (child, *own_parents)
        measurements = [table.values[v] for v in members if table.columns[v].is_measurement and not table.constant[v]]
        categories = [table.values[v] for v in members if table.columns[v].is_discrete]
        if not (measurements and categories):
            continue
        frame = pd.DataFrame(np.column_stack(measurements))
        groups = (rows for _, rows in (frame / frame.std()).groupby(categories))
        # pgmpy gives a group with fewer rows than columns a unit covariance, which rewards nothing.
        large_groups = (rows for rows in groups if len(rows) >= max(2, len(measurements)))
        if any(np.linalg.matrix_rank(rows - rows.mean(), tol=1e-8) < len(measurements) for rows in large_groups):
            yield table.names[child]
